//! Instructions, with labels for their targets and expressions for their relocations.

use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;

use gpuas_objfmt::{Relocation, SectionId};

use super::check::Run;
use super::division::bundle_start;
use super::{Listing, Relocated, Remarks};
use crate::disassemble::{Destination, Item, Kind, Names};
use crate::isa::{Field, Word};

/// Where the comments of [`super::Options::addresses`] begin.
const COMMENT_COLUMN: usize = 64;

/// What one instruction calls its numbers.
#[derive(Default)]
struct Operands {
    target: Option<(u64, String)>,
    /// With their bits counted from the start of the instruction, and whether a field has taken each.
    relocations: Vec<(Relocated, Cell<bool>)>,
}

impl Names for Operands {
    fn label(&self, Destination { address, .. }: Destination) -> Option<&str> {
        self.target.as_ref().filter(|target| target.0 == address).map(|target| &*target.1)
    }

    fn relocation(&self, _: usize, field: &'static Field) -> Option<&str> {
        let (operand, is_taken) = self.relocations.iter().find(|(operand, _)| operand.bits.overlaps(field.mask()))?;
        is_taken.set(true);
        Some(&operand.text)
    }

    fn relocates(&self, _: usize, mask: Word) -> bool {
        self.relocations.iter().any(|(operand, _)| operand.bits.overlaps(mask))
    }
}

#[cold]
fn add_remarks<'a>(remarks: impl Iterator<Item = &'a Remarks>, out: &mut String, line: &mut String) {
    for Remarks { above, beside } in remarks {
        above.iter().for_each(|text| _ = writeln!(out, "\t//{text}"));
        for text in beside {
            line.truncate(line.trim_end().len());
            _ = writeln!(line, "{:1$} //{text}", "", COMMENT_COLUMN.saturating_sub(line.len()));
        }
    }
}

impl Listing<'_> {
    /// Adds a line to the open run, or begins one with it. A run starts and ends between pairs and bundles.
    #[inline]
    fn extend_run(&mut self, open: &mut Option<Run>, line: Run) {
        let (machine, code) = (self.selection.machine, self.object.section(line.section).bytes());
        let is_boundary = |offset: u64| {
            (machine.isa.pairs == 0 || offset.is_multiple_of(machine.isa.pairs.into()))
                && bundle_start(machine, code, offset).is_none()
        };
        match open {
            Some(run) if run.text.end == line.text.start => {
                (run.text.end, run.bytes.end) = (line.text.end, line.bytes.end)
            }
            _ => *open = is_boundary(line.bytes.start).then(|| line.clone()),
        }
        let Some(run) = open.as_ref().filter(|run| is_boundary(run.bytes.end)) else { return };
        match self.runs.last_mut() {
            Some(shorter) if shorter.text.start == run.text.start => *shorter = run.clone(),
            _ => self.runs.push(run.clone()),
        }
    }

    /// Lists from the start of the range until it reaches `next_symbol`, and returns where it stopped.
    pub(super) fn code(&mut self, id: SectionId, range: Range<u64>, next_symbol: u64) -> u64 {
        let (bytes, bounds) = (self.object.section(id).bytes(), (id, range.clone(), next_symbol));
        self.printer.origin = self.index(id).origin();
        let stretch = self.take_stretch(&bounds);
        let (mut at, mut next_label, mut line) = (range.start, range.start, String::new());
        let relocations = self.relocations_in(id, at..stretch.drafts.end() as u64).to_vec();
        let (mut drafts, mut later) = (stretch.drafts.lines(), &relocations[..]);
        let (mut run, remarks) = (None, self.options.remarks.get(&self.object.section(id).name));
        while let Some(mut draft) = drafts.next() {
            if draft.0.kind == Kind::Implied {
                draft = drafts.next().unwrap_or(draft);
            }
            let item = draft.0;
            let code = &bytes[..if item.offset < stretch.cut { range.end } else { next_symbol } as usize];
            let end = (item.offset + item.length) as u64;
            let has_labels = end > next_label.min(next_symbol);
            if has_labels && at != range.start {
                self.define_ends(id, at);
                self.define_starts(id, at);
            }
            let relocations;
            (relocations, later) =
                later.split_at(later.iter().take_while(|relocation| relocation.offset < end).count());
            // Planning only looks for what needs a label, and most lines have nothing.
            if self.is_planning && !has_labels && relocations.is_empty() && item.target.is_none() {
                at = end;
                continue;
            }
            if !self.instruction(id, code, draft, relocations, &mut line) {
                self.relocations_beside(id, at, item, relocations);
                self.instruction(id, code, draft, &[], &mut line);
            }
            if has_labels {
                self.define_inside(id, at..end);
                next_label = self.next_label(id, end - 1);
            }
            if let Some(remarks) = remarks {
                add_remarks(remarks.range(at..end).map(|(_, remarks)| remarks), &mut self.out, &mut line);
            }
            let mark = self.index(id).marks.get(&(item.offset as u64)).copied();
            if let Some(number) = mark {
                self.out += &format!("{}:", self.label_name(number));
            }
            let text = self.out.len()..self.out.len() + line.len();
            self.out.push_str(&line);
            if self.keeps_runs && mark.is_none() && relocations.is_empty() && item.target.is_none() {
                self.extend_run(&mut run, Run { text, section: id, bytes: at..end });
            }
            at = end;
        }
        drop(drafts);
        if self.is_planning {
            self.stretches.insert(bounds, stretch);
        }
        at
    }

    /// Writes `.reloc` for the relocations of an item whose line starts at `at`, before any implied bytes.
    fn relocations_beside(&mut self, id: SectionId, at: u64, item: Item, relocations: &[&Relocation]) {
        let start = item.offset as u64;
        // A mark stands before the implied bytes, and only a relocation of an instruction moves past them by itself.
        let is_of_instruction =
            |relocation: &&Relocation| relocation.offset == start && self.operand(id, relocation, false).is_none();
        let from = if at != start && relocations.iter().all(is_of_instruction) { start } else { at };
        let mark = self.mark(id, start).map_or(".".into(), |mark| self.mention(&mark));
        self.explicit_relocations(id, from..start + item.length as u64, &mark);
    }

    /// `None` if a label in place of the target would bring a relocation that the object does not have.
    fn target_offset(&self, id: SectionId, Destination { address, is_absolute }: Destination) -> Option<u64> {
        if self.index(id).has_base {
            return address.checked_sub(self.index(id).address);
        }
        (!is_absolute || self.lister.fixes_addresses(self.object)).then_some(address)
    }

    /// Makes the line of an item. False if the item has a relocation that none of its operands can carry.
    fn instruction(
        &mut self,
        id: SectionId,
        code: &[u8],
        (item, draft): (Item, &str),
        relocations: &[&Relocation],
        line: &mut String,
    ) -> bool {
        let (start, unit) = (item.offset as u64, self.selection.machine.isa.unit.into());
        let mut operands = Operands::default();
        for relocation in relocations {
            let distance = relocation.offset.checked_sub(start).filter(|distance| distance.is_multiple_of(unit));
            let Some((mut operand, distance)) = self.operand(id, relocation, true).zip(distance) else {
                return false;
            };
            operand.bits = Word::placed(operand.bits.at(0), 8 * distance as u8);
            operands.relocations.push((operand, Cell::new(false)));
        }
        let is_relocated = !operands.relocations.is_empty();
        if let Some(target) = item.target.filter(|_| !is_relocated) {
            let label = self.target_offset(id, target).and_then(|offset| self.label(id, offset));
            operands.target = label.map(|label| (target.address, label));
        }
        line.clear();
        if item.kind == Kind::Implied || self.is_planning && !is_relocated {
            return !is_relocated;
        }
        line.push('\t');
        let named = (is_relocated || operands.target.is_some())
            .then(|| self.printer.line(code, item.offset, &operands))
            .filter(|(named, _)| named.length == item.length);
        line.push_str(named.map_or(draft, |(_, text)| text.as_str()));
        let is_named = named.is_some_and(|(named, _)| named.kind == Kind::Instruction);
        if self.options.addresses {
            let (padding, address) =
                (COMMENT_COLUMN.saturating_sub(line.len()), self.index(id).address.wrapping_add(start));
            _ = write!(line, "{:padding$} // {address:04x}:", "");
            code[item.offset..][..item.length].iter().for_each(|byte| _ = write!(line, " {byte:02x}"));
        }
        line.push('\n');
        operands.relocations.iter().all(|(_, is_taken)| is_taken.get() && is_named)
    }
}
