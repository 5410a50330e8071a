//! Builds the section contents after layout: joins parts and tails, and applies fixups.

use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Contents, SectionId};
use gpuas_syntax::diag::Diagnostic;

use super::eval::{Fault, Term};
use super::fixup::{Fixup, Outcome, Resolver, Slot};
use super::instruction::Alternative;
use super::object::ObjectBuilder;
use super::report::TRUNCATION;
use super::section::{Position, Tail, TailKind};
use super::{emit, layout};
use crate::isa::{Integer, Spelling, Word};

fn put(bytes: &mut [u8], word: Word, length: u8) {
    bytes.iter_mut().zip(word.to_le_bytes()).take(length.into()).for_each(|(byte, bits)| *byte |= bits);
}

impl ObjectBuilder<'_> {
    /// Returns a section's contents, and adds the fixups of its tails to `fixups`. `out` holds any bytes that were
    /// taken from the start of the section.
    pub(super) fn contents(&mut self, id: SectionId, mut out: Vec<u8>, fixups: &mut Vec<Fixup>) -> Contents {
        let sections = self.values.sections;
        let (size, reserved) = (sections[id].size, sections[id].header.kind == sht::NOBITS);
        let mut taken = out.len();
        out.reserve_exact(if reserved { 0 } else { size as usize - taken });
        for &part in sections[id].parts.values() {
            let (mut bytes, mut copied) = (&sections.parts[part as usize].bytes[..], std::mem::take(&mut taken));
            for (tails, tail) in (0..).zip(&sections.parts[part as usize].tails) {
                let length = tail.at as usize - std::mem::replace(&mut copied, tail.at as usize);
                out.extend_from_slice(bytes.split_off(..length).unwrap_or_default());
                let start = out.len();
                out.resize(if reserved { start } else { start + tail.size as usize }, 0);
                if let Err(fault) =
                    self.fill_tail(tail, Position { part, tails, at: tail.at }, &mut out[start..], fixups)
                {
                    self.messages.report_fault(&self.values, fault);
                }
            }
            out.extend_from_slice(bytes);
        }
        if reserved { Contents::Reserved(size) } else { Contents::Bytes(out) }
    }

    fn fill_tail(
        &mut self,
        tail: &Tail,
        position: Position,
        mut gap: &mut [u8],
        fixups: &mut Vec<Fixup>,
    ) -> Result<(), Fault> {
        let (values, sections) = (self.values, self.values.sections);
        let (offset, dialect) = (sections.offset(position), values.selection.dialect());
        match tail.kind {
            TailKind::Fill { count, pattern } => match count.map(|count| values.evaluate_number(count)).transpose()? {
                Some(count @ ..0) => return Err(emit::negative_size(tail.span, count).into()),
                _ => pattern.fill(gap),
            },
            TailKind::Align { pattern: None, .. } => self.writer.pad(offset, gap),
            TailKind::Align { pattern: Some(pattern), .. } => {
                emit::check_pattern(tail.size, Some(pattern), tail.span)?;
                pattern.fill(gap);
            }
            TailKind::Org { target, pattern, .. } => match values.org_offset(target, position)? {
                target if target < offset as i64 => return Err(emit::backwards(tail.span, target, offset).into()),
                _ => pattern.fill(gap),
            },
            TailKind::Leb { value, signed } => {
                let bytes = emit::leb128(values.evaluate_number(value)?, signed, gap.len());
                gap.iter_mut().zip(bytes).for_each(|(byte, value)| *byte = value);
            }
            TailKind::Boundary { to, after } => self.messages.report_misaligned(dialect, offset, to, after, tail.span),
            TailKind::Inserted(ref range) => {
                for &Alternative { word, bytes, .. } in &sections.alternatives[range.start as usize..range.end as usize]
                {
                    put(gap.split_off_mut(..bytes.into()).unwrap_or_default(), word, bytes);
                }
            }
            TailKind::Instruction(choice) => {
                let chosen = choice.chosen(&sections.alternatives);
                put(gap, chosen.word, chosen.bytes);
                fixups.extend(sections.fixups_of(chosen, position));
                if let Some(to) = layout::alignment(tail, values.selection.machine.isa.pairs) {
                    self.messages.report_misaligned(dialect, offset, to, choice.after, tail.span);
                }
            }
        }
        Ok(())
    }

    /// `is_flat` selects the sections that are output as raw bytes, which cannot have relocations.
    pub(super) fn apply_fixups<'f>(
        &mut self,
        fixups: impl Iterator<Item = &'f Fixup>,
        is_flat: &dyn Fn(SectionId) -> bool,
    ) {
        let mut ruled = Vec::new();
        for fixup in fixups {
            match self.apply_fixup(fixup, is_flat) {
                Ok(is_final) => ruled.extend(fixup.rule.filter(|_| is_final).map(|rule| (fixup, rule))),
                Err(fault) => self.messages.report_fault(&self.values, fault),
            }
        }
        // A rule may read several fields, so all are filled first.
        for (fixup, rule) in ruled {
            let Slot::Field(_, length) = fixup.slot else { continue };
            let word = Word::from_le_bytes(self.bytes_at(fixup.position)) & Word::mask_of_bytes(length);
            if let Some(warning) = self.values.selection.machine.late_breach(rule, word, fixup.span, TRUNCATION) {
                self.messages.report(warning);
            }
        }
    }

    fn bytes_at(&mut self, position: Position) -> &mut [u8] {
        let (section, offset) = self.values.sections.locate(position);
        self.object
            .section_mut(section)
            .bytes_mut()
            .and_then(|bytes| bytes.get_mut(offset as usize..))
            .unwrap_or_default()
    }

    /// Returns false if the fixup became a relocation.
    fn apply_fixup(&mut self, fixup: &Fixup, is_flat: &dyn Fn(SectionId) -> bool) -> Result<bool, Fault> {
        let Outcome { number, relocation } = Resolver { values: self.values, writer: self.writer }.outcome(fixup)?;
        let is_final = relocation.is_none();
        if let Some((relocation, term)) = relocation {
            self.check_reference(fixup, term, is_flat(relocation.section))?;
            self.relocations.push(relocation);
        }
        let (bits, length) = fixup.bits(number)?;
        let integer = Integer { value: number, spelling: Spelling::Computed };
        if let Slot::Field(field, _) = fixup.slot
            && let Some((group, message)) = self.values.selection.machine.misread(field, integer).filter(|_| is_final)
        {
            self.messages.report(Diagnostic::warning("W0101", group, fixup.span, message));
        }
        put(self.bytes_at(fixup.position), bits, length);
        Ok(is_final)
    }

    /// Checks a reference that is left to the linker.
    fn check_reference(&mut self, fixup: &Fixup, term: Term, is_flat: bool) -> Result<(), Fault> {
        let (values, symbols) = (self.values, self.values.symbols);
        if is_flat {
            let error = Diagnostic::error(
                "E0334",
                fixup.span,
                "this needs a relocation, and bare bytes cannot hold one",
            )
            .label("only the linker knows this value")
            .note("write an ELF object, or subtract a label of the same section, or give the address with `--base`");
            return Err(if symbols.is_defined(term.symbol) { error.into() } else { Fault::Undefined(term) });
        }
        let is_unmarked = || {
            symbols.attributes(term.symbol) == Default::default()
                && values.evaluate(fixup.value).is_ok_and(|value| value.specifier.is_none())
        };
        let is_expected = values.selection.target.externals.contains(&symbols.name(term.symbol));
        if !symbols.is_defined(term.symbol) && !is_expected && matches!(fixup.slot, Slot::Field(..)) && is_unmarked() {
            values.warn_external(self.messages, term);
        }
        Ok(())
    }
}
