//! The view that a target's backend gets after layout.

use gpuas_objfmt::{SectionId, SymbolId};
use gpuas_syntax::Span;

use super::fixup::Relocation;
use super::{Kernel, Messages, Sections, SymbolRef, Symbols, Values};
use crate::backend::Selection;
use crate::{Options, Placed};

/// Every value is final, and nothing more can be put in a section.
pub struct Finished<'a> {
    pub options: &'a Options,
    pub selection: Selection,
    pub symbols: &'a Symbols,
    pub sections: &'a Sections,
    pub messages: &'a mut Messages,
    pub kernels: Vec<Kernel>,
    /// As in [`super::Context::raises_counts`].
    pub raises_counts: bool,
    pub(super) values: Values<'a>,
    pub(super) relocations: &'a [Relocation],
    pub(super) object_symbols: &'a [Option<SymbolId>],
}

impl<'a> Finished<'a> {
    pub fn values(&self) -> Values<'a> {
        self.values
    }

    /// The instruction that lies at an offset. It searches them all, so it is for messages.
    pub fn instruction_at(&self, section: SectionId, offset: u32) -> Option<Placed> {
        self.sections.placed().into_iter().find(|placed| (placed.section, placed.offset) == (section, offset))
    }

    /// The source span that caused a relocation.
    pub fn relocation_span(&self, section: SectionId, offset: u64) -> Span {
        let found = self
            .relocations
            .binary_search_by_key(&(section, offset), |relocation| (relocation.section, relocation.offset));
        found.map_or(Span::default(), |index| self.relocations[index].span)
    }

    /// A symbol's place in the object, if it has one.
    pub fn object_symbol(&self, symbol: SymbolRef) -> Option<SymbolId> {
        self.object_symbols.get(symbol.0 as usize).copied().flatten()
    }
}
