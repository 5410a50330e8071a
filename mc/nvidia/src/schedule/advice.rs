//! Formats control codes, barriers and registers for messages, in the source's syntax.

use gpuas_mc::hazard::Remedy;
use gpuas_mc::isa::LineBuffer;
use gpuas_syntax::Span;

use super::operands::Register;
use super::{Code, Issued};
use crate::control::Control;

impl Code<'_> {
    fn is_sass(&self) -> bool {
        self.program.selection.machine.syntax == self.architecture.sass
    }

    pub(super) fn name(&self, register: Register) -> String {
        self.program.selection.machine.register_name(register.reg())
    }

    /// A prefix counts barriers from 1, and `sched` from 0.
    pub(super) fn barrier_name(&self, number: u8) -> String {
        format!("barrier {}", number + u8::from(self.is_sass()))
    }

    pub(super) fn spell(&self, control: Control) -> String {
        if self.is_sass() {
            let mut text = LineBuffer::default();
            control.print(&mut text);
            return text.as_str().into();
        }
        let mut text = String::new();
        let Control { stall, keep_running, write_barrier, read_barrier, wait, reuse } = control;
        let unless_zero = |mask| Some(mask).filter(|&mask| mask != 0);
        let fields =
            [("wr", write_barrier), ("rd", read_barrier), ("wt", unless_zero(wait)), ("ru", unless_zero(reuse))];
        text.extend(fields.into_iter().filter_map(|(word, value)| Some(format!(" {word} {:#x}", value?))));
        format!("(st {stall:#x}{}{text})", if keep_running { " yl" } else { "" })
    }

    /// Suggests the control code of `mended`, with a fix that replaces the prefix if there is one.
    pub(super) fn change(&self, mended: Issued, advice: &str) -> Remedy {
        let (node, text) = (self.graph.nodes[mended.node as usize], self.spell(mended.control));
        let line = self.program.instructions[node.instruction as usize].span;
        let prefix = Span::new(line.start, line.end.min(line.start + text.len() as u32));
        let has_prefix = node.written
            && self.program.sources.text(line).get(..text.len()).is_some_and(|old| Control::parse(old, true).is_ok());
        Remedy::Change(format!("{advice} to `{text}`"), has_prefix.then_some((prefix, text)))
    }
}
