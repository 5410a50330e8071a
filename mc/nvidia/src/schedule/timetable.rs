//! How soon automatic mode lets an instruction issue.

use gpuas_mc::isa::Chip;

use super::Issued;
use super::facts::{BARRIER_LATENCY, Facts};
use super::operands::Register;
use super::timing::Timing;
use crate::control::Control;

/// The earliest cycle at which each register and barrier may be used, given the instructions so far.
pub struct Timetable<'a> {
    timing: &'static Timing,
    chip: &'static Chip,
    /// For each register, the last instruction to write it, and when that issued. NAK holds back the next write too.
    written: [Option<(&'a Facts, u64)>; Register::COUNT],
    /// For each register, when it has been read.
    free: [u64; Register::COUNT],
    /// For each barrier, when a wait can see it.
    visible: [u64; 8],
    /// The cycle at which all results and barriers are ready.
    pub settled: u64,
}

impl<'a> Timetable<'a> {
    pub fn new(timing: &'static Timing, chip: &'static Chip) -> Self {
        Self { timing, chip, written: [None; _], free: [0; _], visible: [0; 8], settled: 0 }
    }

    pub(super) fn earliest(&self, Issued { facts, control, .. }: Issued) -> u64 {
        let waited = (0..Control::BARRIERS).filter(|barrier| (control.wait | facts.waits) >> barrier & 1 == 1);
        let barriers = waited.map(|barrier| self.visible[usize::from(barrier)]);
        let results = facts.reads.iter().chain(&facts.writes).filter_map(|&used| {
            let (cause, then) = self.written[usize::from(used.0)]?;
            Some(then + u64::from((self.timing.spacing)(self.chip, cause, used, Some(facts))))
        });
        let sources = facts.writes.iter().map(|written| self.free[usize::from(written.0)]);
        // maxas keeps `R2P` behind the writes of the predicates outside its mask too.
        let packed = facts.packs_predicates.then_some(self.settled);
        barriers.chain(results).chain(sources).chain(packed).max().unwrap_or(0)
    }

    pub(super) fn add(&mut self, Issued { facts, control, .. }: Issued<'a>, now: u64) {
        let mut after = |cycles: u8| {
            self.settled = self.settled.max(now + u64::from(cycles));
            now + u64::from(cycles)
        };
        for &register in &facts.writes {
            after((self.timing.spacing)(self.chip, facts, register, None));
            self.written[usize::from(register.0)] = Some((facts, now));
        }
        for barrier in control.barriers() {
            self.visible[usize::from(barrier)] = after(BARRIER_LATENCY);
        }
        for register in facts.sources().filter(|_| !facts.is_variable()) {
            self.free[usize::from(register.0)] = now + u64::from((self.timing.read_within)(facts));
        }
    }
}
