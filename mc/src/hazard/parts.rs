//! Divides a large program between its functions, so that each part is analysed alone, in little memory and on any thread.
//!
//! No instruction runs on into another part. A branch into one is found only when the graph is built, and the program
//! is then analysed whole. So the findings never depend on the division.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::stt;

use super::Program;
use crate::flow::place_of;
use crate::isa::{Slot, Word};
use crate::{Placed, parallel};

/// In instructions. A smaller part decodes too many words anew, and a larger one needs too much memory.
const PART_SIZES: Range<usize> = 1 << 14..1 << 15;
/// With fewer parts, one thread may be left to work alone at the end.
const WANTED_PARTS: usize = 32;

type Place = (SectionId, u64);

/// A range of a program's addresses.
#[derive(Clone, Copy)]
pub struct Part {
    start: Place,
    end: Place,
}

impl Part {
    pub const WHOLE: Self = Self { start: (SectionId(0), 0), end: (SectionId(u32::MAX), u64::MAX) };

    pub fn holds(&self, place: Place) -> bool {
        (self.start..self.end).contains(&place)
    }
}

/// Gives some of the instructions, which it counts in order of address.
type ByAddress<'a> = Box<dyn Fn(Range<usize>) -> Vec<Placed> + Sync + 'a>;

/// Each part, with the indexes of its instructions in order of address.
type Parts = Vec<(Part, Range<usize>)>;

/// A program whose instructions are listed only when an analysis needs them.
pub(crate) struct Divided<'a> {
    /// It has no instructions.
    pub program: Program<'a>,
    /// Gives all the instructions, in source order.
    list: &'a dyn Fn() -> Vec<Placed>,
    listed: OnceCell<Vec<Placed>>,
    parts: Option<(Parts, ByAddress<'a>)>,
}

impl<'a> Divided<'a> {
    /// Makes one that is analysed whole.
    pub fn new(program: Program<'a>, list: &'a dyn Fn() -> Vec<Placed>) -> Self {
        Self { program, list, listed: OnceCell::new(), parts: None }
    }

    /// Divides a program of `count` instructions, if it is large.
    pub fn divide(&mut self, count: usize, by_address: impl FnOnce() -> ByAddress<'a>) {
        if count >= 2 * PART_SIZES.start {
            let by_address = by_address();
            let parts = self.program.parts(count, &|index| by_address(index..index + 1)[0]);
            self.parts = (parts.len() > 1).then_some((parts, by_address));
        }
    }

    pub fn whole(&self) -> Program<'_> {
        Program { instructions: self.listed.get_or_init(self.list), ..self.program }
    }

    pub fn into_instructions(self) -> Vec<Placed> {
        self.listed.into_inner().unwrap_or_else(self.list)
    }

    /// Analyses each part, and joins the findings. None if the program has to be analysed whole, because it was not
    /// divided or because `analyse` gives None for a part that control can leave.
    pub fn in_parts<T: Send>(&self, analyse: impl Fn(&Program) -> Option<Vec<T>> + Sync) -> Option<Vec<T>> {
        let ((parts, by_address), program, is_abandoned) = (self.parts.as_ref()?, self.program, AtomicBool::new(false));
        let work = |_: &mut (), (part, indexes): &(Part, Range<usize>)| {
            let instructions = (!is_abandoned.load(Ordering::Relaxed)).then(|| by_address(indexes.clone()))?;
            let found = analyse(&Program { part: *part, instructions: &instructions, ..program });
            is_abandoned.fetch_or(found.is_none(), Ordering::Relaxed);
            found
        };
        let found: Option<Vec<_>> = parallel::map(parts, true, || (), work).into_iter().collect();
        Some(found?.into_iter().flatten().collect())
    }
}

impl Program<'_> {
    fn parts(&self, count: usize, instruction: &dyn Fn(usize) -> Placed) -> Parts {
        let functions = self.object.symbols.iter().filter(|symbol| symbol.kind == stt::FUNC);
        let mut functions: Vec<Place> = functions.filter_map(|symbol| place_of(self.object, symbol)).collect();
        functions.sort_unstable();
        let place = |index| {
            let Placed { section, offset, .. } = instruction(index);
            (section, u64::from(offset))
        };
        let size = (count / WANTED_PARTS).clamp(PART_SIZES.start, PART_SIZES.end);
        let (mut parts, mut start, mut first, mut next) = (Vec::new(), Part::WHOLE.start, 0, size);
        while next < count {
            let least = place(next);
            let Some(&end) = functions.get(functions.partition_point(|&at| at < least)) else { break };
            let after = first_where(next..count, |index| place(index) >= end);
            let last = instruction(after - 1);
            next = after + 1;
            // Functions in one section often call each other, so the start of a section is better if one is near.
            let is_mid_section = || instruction((after + size / 2).min(count - 1)).section == last.section;
            if after < count && (last.section != end.0 && end.1 == 0 || is_mid_section() && self.stops_at(&last)) {
                parts.push((Part { start, end }, first..after));
                (start, first, next) = (end, after, after + size);
            }
        }
        parts.push((Part { start, ..Part::WHOLE }, first..count));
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

/// Binary search, for a test that holds from some index on.
fn first_where(mut range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if holds(middle) { range.start..middle } else { middle + 1..range.end };
    }
    range.start
}
