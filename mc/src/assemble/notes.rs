//! Records facts about an instruction while its text is still available.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Instruction, Text, Tree};

use super::named_registers::Named;
use super::plan::Notes;
use super::session::Session;
use crate::flow::{Cells, Effects};
use crate::isa::{Value, Word, leading_name};
use crate::lint::OFFSETS;

impl Session {
    /// The effects of the instruction that was just encoded.
    fn effects(&self, cells: &Cells) -> Option<Effects> {
        let inst = self.cx.selection.machine.decode(self.encoder.encodings().first()?.word, Word::MAX_BYTES.into())?;
        Some(cells.effects(&inst))
    }

    /// Retries a line that does not match with the first stand-ins. If no others match, the encoder is left unchanged.
    #[cold]
    pub fn place_shuffled(&mut self, tree: &mut Tree, text: Text, instruction: &Instruction) -> Option<Result<()>> {
        const TRIES: u8 = 64;
        let named = &self.cx.symbols.named;
        let has_stand_ins = named.is_probing() && named.line.borrow().iter().any(Named::is_declared);
        let fits = |&shuffle: &u8| {
            named.shuffle.set(shuffle);
            self.encoder.encode(tree, text, instruction, &self.cx.values()).is_ok()
        };
        (0..=TRIES).rev().filter(|_| has_stand_ins).find(fits)?;
        let placed = self.place(tree, text, instruction);
        self.cx.symbols.named.shuffle.set(0);
        Some(placed)
    }

    /// Encodes the instruction again, if its registers have no numbers yet.
    pub fn notes(&mut self, tree: &mut Tree, text: Text, instruction: &Instruction) -> Result<Notes> {
        self.check_parameters(text);
        let named = &self.cx.symbols.named;
        let names = named.line.take();
        if !named.declarations.is_empty() {
            self.cx.trace.add_line(named.line_digest.take());
        }
        let has_stand_ins = named.is_probing() && names.iter().any(Named::is_declared);
        if !has_stand_ins && self.cx.block.is_none() {
            return Ok(Notes { effects: None, names });
        }
        let cells = Cells::new(&self.cx.selection);
        let mut effects = self.effects(&cells);
        if has_stand_ins {
            named.is_second_probe.set(true);
            let encoded = self.encoder.encode(tree, text, instruction, &self.cx.values());
            named.is_second_probe.set(false);
            named.line.take();
            let second = encoded.ok().and_then(|()| self.effects(&cells));
            let both = effects.zip(second).filter(|(first, second)| {
                let moved =
                    || first.touches.iter().zip(&second.touches).filter(|(own, other)| own.cells != other.cells);
                let is_seen = |named: &Named| moved().any(|(touch, _)| touch.cells.start == cells.of(named.real).start);
                first.touches.len() == second.touches.len()
                    && names.iter().filter(|named| named.is_declared()).all(is_seen)
            });
            let (first, second) = both.ok_or_else(|| {
                Diagnostic::error("E0372", instruction.span, "registers cannot be chosen for this instruction")
                    .label("it takes only certain ones; name those with `.alias`")
            })?;
            effects = Some(named.unprobed(&cells, &names, first, &second)?);
        }
        Ok(Notes { effects, names })
    }

    /// Warns when a parameter's offset is used where its value must have been meant.
    fn check_parameters(&mut self, text: Text) {
        let Some(kernel) = self.cx.kernel.as_ref().filter(|_| self.cx.messages.wants(OFFSETS)) else { return };
        let mut depth = 0;
        for atom in self.encoder.atoms() {
            let written = atom.text(text);
            depth += i32::from(written == "[") - i32::from(written == "]");
            let name = leading_name(written);
            if depth != 0
                || text.is_before_bracket(atom.span)
                || !matches!(atom.value, Value::Int { literal: false, .. })
                || !written.trim_end_matches(')').ends_with(name)
            {
                continue;
            }
            let Some(parameter) = kernel.parameters.iter().find(|parameter| parameter.name == name) else { continue };
            if self.effects(&Cells::new(&self.cx.selection)).is_some_and(|effects| effects.behaviour.queues() == 0) {
                let message = format!("`{name}` is the offset of a parameter, not its value");
                let warning = Diagnostic::warning("W0387", OFFSETS, atom.span, message).label("used as a number here");
                let note = format!("load the value from that offset, or write `{written} + 0` if the offset is meant");
                self.cx.messages.report(warning.also(parameter.span, "the parameter").note(note));
            }
        }
    }
}
