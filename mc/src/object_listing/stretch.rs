//! Prints the code between two symbols before its labels are known. A large object is printed on several threads.

use std::ops::Range;

use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::stt;

use super::Listing;
use super::division::bundle_start;
use crate::disassemble::{Drafts, Kind, Lister};
use crate::isa::Machine;
use crate::parallel;

/// A section, a range of it, and the next symbol in that.
pub(super) type Bounds = (SectionId, Range<u64>, u64);

/// The lines from the start of a range to the next symbol.
pub(super) struct Stretch {
    pub drafts: Drafts,
    /// The lines from this offset on do not see the code after the symbol.
    pub cut: usize,
}

impl Stretch {
    fn print(machine: Machine, printer: &mut Lister, section: &[u8], (_, range, next_symbol): &Bounds) -> Self {
        let mut code = &section[..range.end as usize];
        let (mut drafts, mut cut) = (Drafts::new(range.start as usize), usize::MAX);
        while drafts.end() < code.len() && (drafts.end() as u64) < *next_symbol {
            let start = drafts.end();
            if drafts.push(printer, code) == Kind::Implied {
                // No label can stand between implied bytes and their instruction.
                if drafts.end() < code.len() {
                    drafts.push(printer, code);
                }
            } else if drafts.end() as u64 > *next_symbol && next_symbol.is_multiple_of(machine.isa.unit.into()) {
                // A word that is no instruction must not swallow the start of a function.
                drafts.pop();
                (code, cut) = (&code[..*next_symbol as usize], start);
            }
        }
        Self { drafts, cut }
    }

    /// Makes the lines that were printed up to the next symbol serve bounds that may end sooner, as they do before
    /// padding. None if the shorter code might be printed otherwise.
    fn shortened(mut self, machine: Machine, section: &[u8], (_, range, next_symbol): &Bounds) -> Option<Self> {
        let end = range.end.min(*next_symbol);
        while self.drafts.end() as u64 > end {
            self.drafts.pop();
        }
        let splits_bundle = [end, range.end].iter().any(|&end| bundle_start(machine, section, end).is_some());
        (self.drafts.end() as u64 == end && self.cut == usize::MAX && !splits_bundle).then_some(self)
    }
}

impl Listing<'_> {
    /// Prints from each symbol in code to the next, which is where nearly every stretch lies.
    pub(super) fn print_ahead(&mut self) {
        let (object, machine, mut all) = (self.object, self.selection.machine, Vec::new());
        for (id, section) in object.each_section().filter(|(_, section)| section.is_code()) {
            let (symbols, size) = (&self.index(id).symbols, section.bytes().len() as u64);
            for same in symbols.chunk_by(|a, b| a.0 == b.0).filter(|same| same[0].0 < size) {
                let start = same[0].0;
                let next = symbols.get(symbols.partition_point(|symbol| symbol.0 <= start));
                if same.iter().all(|&(_, symbol)| object.symbol(symbol).kind != stt::OBJECT) {
                    all.push(((id, start..size, next.map_or(u64::MAX, |next| next.0)), self.index(id).origin()));
                }
            }
        }
        let bytes = all.iter().map(|((_, range, next), _)| (range.end.min(*next) - range.start) as usize).sum();
        if bytes < parallel::LARGE_CODE_BYTES {
            return;
        }
        let print = |printer: &mut Lister, (bounds, origin): &(Bounds, u64)| {
            printer.origin = *origin;
            let stretch = Stretch::print(machine, printer, object.section(bounds.0).bytes(), bounds);
            ((bounds.0, bounds.1.start), (bounds.clone(), stretch))
        };
        self.printed_ahead =
            parallel::map(&all, true, || Lister::for_code(machine, bytes), print).into_iter().collect();
    }

    pub(super) fn take_stretch(&mut self, bounds: &Bounds) -> Stretch {
        let (machine, section) = (self.selection.machine, self.object.section(bounds.0).bytes());
        let known = match self.printed_ahead.remove(&(bounds.0, bounds.1.start)) {
            Some((own, stretch)) if own == *bounds => Some(stretch),
            Some((_, stretch)) => stretch.shortened(machine, section, bounds),
            None => self.stretches.remove(bounds),
        };
        known.unwrap_or_else(|| Stretch::print(machine, &mut self.printer, section, bounds))
    }
}
