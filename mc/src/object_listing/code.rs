//! Instructions, with labels for their targets and expressions for their relocations.

use std::cell::Cell;
use std::fmt::Write;
use std::ops::Range;

use gpuas_objfmt::{Relocation, SectionId};

use super::{Listing, Operand};
use crate::disassemble::{Drafts, Item, Kind, Names, Target};
use crate::isa::Field;

/// Where the comments of [`super::Options::addresses`] begin.
const COMMENT_COLUMN: usize = 64;

/// What one instruction calls its numbers.
#[derive(Default)]
struct Operands {
    target: Option<(u64, String)>,
    /// With their bits counted from the start of the instruction, and whether a field has taken each.
    relocations: Vec<(Operand, Cell<bool>)>,
}

impl Names for Operands {
    fn label(&self, Target { address, .. }: Target) -> Option<&str> {
        self.target.as_ref().filter(|target| target.0 == address).map(|target| &*target.1)
    }

    fn relocation(&self, _: usize, field: &'static Field) -> Option<&str> {
        let (operand, is_taken) = self.relocations.iter().find(|(operand, _)| operand.bits & field.mask() != 0)?;
        is_taken.set(true);
        Some(&operand.text)
    }

    fn relocates(&self, _: usize, mask: u128) -> bool {
        self.relocations.iter().any(|(operand, _)| operand.bits & mask != 0)
    }
}

/// A section, a range of it, and the next symbol in that.
pub(super) type Bounds = (SectionId, Range<u64>, u64);

/// The lines from the start of a range to the next symbol.
pub(super) struct Stretch {
    drafts: Drafts,
    /// The lines from this offset on do not see the code after the symbol.
    cut: usize,
}

impl Listing<'_> {
    fn draft(&mut self, (id, range, next_symbol): &Bounds) -> Stretch {
        let mut code = &self.object.section(*id).bytes()[..range.end as usize];
        let (mut drafts, mut cut) = (Drafts::new(range.start as usize), usize::MAX);
        while drafts.end() < code.len() && (drafts.end() as u64) < *next_symbol {
            let start = drafts.end();
            if drafts.push(&mut self.printer, code) == Kind::Implied {
                // No label can stand between implied bytes and their instruction.
                if drafts.end() < code.len() {
                    drafts.push(&mut self.printer, code);
                }
            } else if drafts.end() as u64 > *next_symbol
                && next_symbol.is_multiple_of(self.selection.machine.isa.unit.into())
            {
                // What is no instruction must not swallow the start of a function.
                drafts.pop();
                (code, cut) = (&code[..*next_symbol as usize], start);
            }
        }
        Stretch { drafts, cut }
    }

    /// Lists from the start of the range until it reaches `next_symbol`, and returns where it stopped.
    pub(super) fn code(&mut self, id: SectionId, range: Range<u64>, next_symbol: u64) -> u64 {
        let (bytes, bounds) = (self.object.section(id).bytes(), (id, range.clone(), next_symbol));
        let stretch = self.stretches.remove(&bounds).unwrap_or_else(|| self.draft(&bounds));
        let (mut at, mut next_label, mut line) = (range.start, range.start, String::new());
        let relocations = self.relocations_in(id, at..stretch.drafts.end() as u64).to_vec();
        let (mut drafts, mut later) = (stretch.drafts.lines(), &relocations[..]);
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
            if !self.instruction(id, code, draft, relocations, &mut line) {
                self.explicit_relocations(id, at..item.offset as u64, ".");
                let mark = self.mark(id, item.offset as u64).map_or(".".into(), |mark| self.mention(&mark));
                self.explicit_relocations(id, item.offset as u64..end, &mark);
                self.instruction(id, code, draft, &[], &mut line);
            }
            if has_labels {
                self.define_inside(id, at..end);
                next_label = self.next_label(id, end - 1);
            }
            if let Some(&number) = self.index(id).marks.get(&(item.offset as u64)) {
                self.out += &format!("{}:", self.label_name(number));
            }
            self.out.push_str(&line);
            at = end;
        }
        drop(drafts);
        if self.is_planning {
            self.stretches.insert(bounds, stretch);
        }
        at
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
        let (start, lister) = (item.offset as u64, self.lister);
        let mut operands = Operands::default();
        for relocation in relocations {
            let distance = relocation.offset.checked_sub(start);
            let Some((mut operand, distance)) = lister.operand(self, id, relocation, true).zip(distance) else {
                return false;
            };
            operand.bits = operand.bits.unbounded_shl(8 * distance as u32);
            operands.relocations.push((operand, Cell::new(false)));
        }
        let is_relocated = !operands.relocations.is_empty();
        // A label in place of an address would bring a relocation that the object does not have.
        let can_name = |target: &Target| !is_relocated && (!target.is_absolute || lister.fixes_addresses(self.object));
        if let Some(Target { address, .. }) = item.target.filter(can_name) {
            operands.target = self.label(id, address).map(|label| (address, label));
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
