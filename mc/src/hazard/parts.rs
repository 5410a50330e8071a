//! Divides a large program between its functions, so that each part can be analysed alone, on its own thread.
//!
//! No instruction runs on into another part. A branch into one is found only when the graph is built, and the program
//! is then analysed whole. So the findings never depend on the division.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::stt;

use super::Program;
use crate::flow::place_of;
use crate::isa::{Slot, Word};
use crate::{Placed, parallel};

/// In instructions. A smaller part decodes too many words anew, and a larger one needs too much memory.
const PART_SIZES: Range<usize> = 1 << 13..1 << 16;

type Place = (SectionId, u64);

/// A range of a program's addresses.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    /// The indexes of its instructions, in order of address.
    pub(crate) order: &'a [u32],
    start: Place,
    end: Place,
}

impl Part<'_> {
    pub fn holds(&self, place: Place) -> bool {
        (self.start..self.end).contains(&place)
    }
}

impl Placed {
    fn place(&self) -> Place {
        (self.section, self.offset.into())
    }
}

/// The indexes of some instructions, in order of address.
pub(crate) fn by_address(instructions: &[Placed]) -> Vec<u32> {
    let mut order: Vec<u32> = (0..instructions.len() as u32).collect();
    if !instructions.is_sorted_by_key(Placed::place) {
        order.sort_by_key(|&index| instructions[index as usize].place());
    }
    order
}

impl<'a> Program<'a> {
    /// The instructions of the part, or all of them.
    pub fn placed(&self) -> impl Iterator<Item = &'a Placed> {
        let (all, order) = (self.instructions, self.part.map(|part| part.order));
        (0..order.map_or(all.len(), <[u32]>::len)).map(move |at| &all[order.map_or(at, |order| order[at] as usize)])
    }

    pub fn holds(&self, place: Place) -> bool {
        self.part.is_none_or(|part| part.holds(place))
    }

    /// Analyses each part, and gives the results in order. None if the program has to be analysed whole: it is small,
    /// or automatic mode changes it, or `analyse` gives None because control leaves a part.
    pub(crate) fn in_parts<R: Send>(&self, analyse: impl Fn(&Program) -> Option<R> + Sync) -> Option<Vec<R>> {
        let is_edited = |placed: &Placed| placed.mode.automatic || placed.mode.sets_reuse;
        if self.instructions.len() < 2 * PART_SIZES.start || self.instructions.iter().any(is_edited) {
            return None;
        }
        let (order, is_abandoned) = (by_address(self.instructions), AtomicBool::new(false));
        let parts = Some(self.divide(&order)).filter(|parts| parts.len() > 1)?;
        let work = |_: &mut (), &part: &Part| {
            let is_wanted = !is_abandoned.load(Ordering::Relaxed);
            let result = is_wanted.then(|| analyse(&Program { part: Some(part), ..*self })).flatten();
            is_abandoned.fetch_or(result.is_none(), Ordering::Relaxed);
            result
        };
        parallel::map(&parts, true, || (), work).into_iter().collect()
    }

    fn divide<'b>(&self, mut order: &'b [u32]) -> Vec<Part<'b>> {
        let functions = self.object.symbols.iter().filter(|symbol| symbol.kind == stt::FUNC);
        let mut starts: Vec<Place> = functions.filter_map(|symbol| place_of(self.object, symbol)).collect();
        starts.sort_unstable();
        let size = (order.len() / parallel::threads()).clamp(PART_SIZES.start, PART_SIZES.end);
        let (mut parts, mut start) = (Vec::new(), (SectionId(0), 0));
        let placed = |index: u32| &self.instructions[index as usize];
        for end in starts {
            if order.get(size).is_none_or(|&index| placed(index).place() >= end) {
                continue;
            }
            let (before, after) = order.split_at(order.partition_point(|&index| placed(index).place() < end));
            let last = placed(before[before.len() - 1]);
            if last.section != end.0 && end.1 == 0 || self.stops_at(last) {
                parts.push(Part { order: before, start, end });
                (order, start) = (after, end);
            }
        }
        parts.push(Part { order, start, end: (SectionId(u32::MAX), u64::MAX) });
        parts
    }

    fn stops_at(&self, placed: &Placed) -> bool {
        let machine = self.selection.machine;
        let code = self.object.section(placed.section).bytes();
        let Slot::Word { word, .. } = machine.fetch(code, placed.offset as usize) else { return false };
        let inst = machine.decode(word, Word::MAX_BYTES.into());
        inst.is_some_and(|inst| !(self.selection.target.flow)(machine.chip, &inst).goes_on())
    }
}
