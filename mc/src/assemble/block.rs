//! `.schedule` blocks, whose instructions are held back until their order is chosen.

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::directive::{DirectiveSet, directive_set};
use super::plan::Notes;
use super::{Context, Position, SymbolRef};
use crate::backend::pipeline::Kind;
use crate::hazard::Mode;
use crate::isa::Encoding;
use crate::reorder::{self, Item};

/// The scheduler's time grows with the square of this.
const MOST_INSTRUCTIONS: usize = 16_384;

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: true;
    ".schedule" => |cx, arguments, _| {
        cx.expect_no_block("another", arguments.span)?;
        cx.block = Some(Block { span: arguments.span, start: cx.sections.here(), held: Vec::new(), ordered: None });
        Ok(())
    },
    ".endschedule" => |cx, arguments, _| cx.end_block(arguments.span),
    ".ordered" => |cx, arguments, _| {
        let block = cx.block.as_mut().filter(|block| block.ordered.is_none());
        let block = block.ok_or_else(|| misplaced(arguments.span, "`.ordered` cannot begin here", "expected once, inside `.schedule`"))?;
        block.ordered = Some((arguments.span, block.held.len()));
        Ok(())
    },
    ".endordered" => |cx, arguments, _| {
        let open = cx.block.as_mut().and_then(|block| block.ordered.take());
        open.map(drop).ok_or_else(|| misplaced(arguments.span, "there is no `.ordered` to end", "none is open here"))
    },
};

pub(super) struct Block {
    pub span: Span,
    start: Position,
    held: Vec<Held>,
    /// The open `.ordered`, and how many instructions came before it.
    ordered: Option<(Span, usize)>,
}

pub(super) struct Held {
    pub encodings: Vec<Encoding>,
    pub span: Span,
    pub notes: Notes,
    pub mode: Mode,
    /// The uses of `.` in the block.
    pub dots: Vec<SymbolRef>,
    follows_previous: bool,
}

fn misplaced(span: Span, message: &str, label: &str) -> Diagnostic {
    Diagnostic::error("E0374", span, message).label(label)
}

impl Context {
    pub(super) fn expect_no_block(&self, what: &str, span: Span) -> Result<()> {
        self.block.as_ref().map_or(Ok(()), |block| {
            let error =
                misplaced(span, &format!("a `.schedule` block cannot hold {what}"), "end the block before this");
            Err(error.also(block.span, "it begins here"))
        })
    }

    pub(super) fn hold(&mut self, encodings: &[Encoding], span: Span, notes: Notes) -> Result<()> {
        if notes.effects.as_ref().is_none_or(|effects| effects.behaviour.kind == Kind::Metadata) {
            self.expect_no_block("the control codes of other instructions", span)?;
        }
        if self.block.as_ref().is_some_and(|block| block.held.len() == MOST_INSTRUCTIONS) {
            self.expect_no_block(&format!("more than {MOST_INSTRUCTIONS} instructions"), span)?;
        }
        let (mode, dots) =
            (Mode { is_scheduled: true, sets_reuse: true, ..self.automatic.mode }, std::mem::take(&mut self.dots));
        if let Some(Block { held, ordered, .. }) = &mut self.block {
            let follows_previous = ordered.is_some_and(|(_, first)| held.len() > first);
            held.push(Held { encodings: encodings.into(), span, notes, mode, dots, follows_previous });
        }
        Ok(())
    }

    fn end_block(&mut self, span: Span) -> Result<()> {
        let block =
            self.block.take().ok_or_else(|| misplaced(span, "there is no `.schedule` to end", "none is open here"))?;
        if let Some((open, _)) = block.ordered {
            self.messages.report(misplaced(
                open,
                "this `.ordered` is never ended",
                "expected `.endordered` within the block",
            ));
        }
        // A line with an error leaves bytes in its place.
        if block.start != self.sections.here() && !self.messages.has_faults() {
            let error =
                misplaced(block.span, "this block holds data or a change of section", "it can hold only instructions");
            return Err(error.also(span, "it ends here"));
        }
        let order = self.plan.order(block.held.len(), self.symbols.named.numbers.is_some(), &|| {
            // An instruction with a fixup must not move, since the value may depend on its position.
            let items = block.held.iter().filter_map(|held| {
                let is_fence = !held.encodings[0].fixups.is_empty();
                Some(Item { effects: held.notes.effects.as_ref()?, is_fence, follows_previous: held.follows_previous })
            });
            reorder::order(&items.collect::<Vec<_>>())
        });
        let mut held: Vec<_> = block.held.into_iter().map(Some).collect();
        self.released = order.iter().rev().filter_map(|&index| held[index as usize].take()).collect();
        Ok(())
    }

    pub(super) fn close_block(&mut self) {
        if let Some(block) = self.block.take() {
            self.messages.report(misplaced(block.span, "this `.schedule` is never ended", "it has no `.endschedule`"));
        }
    }
}
