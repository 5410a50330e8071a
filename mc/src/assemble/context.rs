//! The assembler state that directives and a target's backend use while the source is read.

use gpuas_syntax::Parser;
use gpuas_syntax::diag::Result;

use super::automatic::Automatic;
use super::block::{Block, Held};
use super::debug::Debug;
use super::object::Extras;
use super::plan::{Plan, Trace};
use super::{Kernel, Messages, Sections, SymbolRef, Symbols, Values};
use crate::Options;
use crate::backend::Selection;
use crate::object_listing::LineProgram;

/// Its own methods emit at the current position. It has no access to layout or to the final object.
pub struct Context {
    pub options: Options,
    pub selection: Selection,
    pub symbols: Symbols,
    pub sections: Sections,
    pub messages: Messages,
    /// The open kernel. It is moved out while the hooks that begin and end it run.
    pub kernel: Option<Kernel>,
    /// The finished kernels.
    pub kernels: Vec<Kernel>,
    pub automatic: Automatic,
    /// Whether the source has said `.raise_counts`.
    pub raises_counts: bool,
    /// Whether the source can be read a second time. This is false for a streamer.
    pub(super) can_read_again: bool,
    pub(super) plan: Plan,
    pub(super) trace: Trace,
    pub(super) block: Option<Block>,
    /// The instructions of a `.schedule` block that has just ended, in reverse order.
    pub(super) released: Vec<Held>,
    pub(super) line_program: Option<LineProgram>,
    pub(super) debug: Debug,
    pub(super) extras: Extras,
    pub(super) parser: Parser,
    /// The uses of `.` in the instruction that is being placed.
    pub(super) dots: Vec<SymbolRef>,
}

impl Context {
    pub(super) fn new(selection: Selection, options: &Options) -> Self {
        Self {
            options: options.clone(),
            selection,
            symbols: Symbols::new(options.definitions),
            sections: Sections::new(selection.machine.isa.unit, options.listing),
            messages: Messages::new(&options.warnings),
            kernel: None,
            kernels: Vec::new(),
            automatic: Automatic::default(),
            raises_counts: false,
            can_read_again: false,
            plan: Plan::default(),
            trace: Trace::default(),
            block: None,
            released: Vec::new(),
            line_program: None,
            debug: Debug::new(options.debug_info),
            extras: Extras::default(),
            parser: Parser::default(),
            dots: Vec::new(),
        }
    }

    #[inline]
    pub fn values(&self) -> Values<'_> {
        let Self { symbols, sections, selection, options, .. } = self;
        Values {
            symbols,
            sections,
            selection,
            options,
            round: sections.round,
            takes_warnings: self.messages.takes_warnings(),
        }
    }

    /// Runs `step`, and reports its error if it has one.
    #[inline]
    pub fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) {
        let result = step(self);
        self.messages.attempt(result);
    }
}
