//! How soon automatic mode lets an instruction issue.

use super::Issued;
use super::facts::{BARRIER_LATENCY, Facts, LONGEST_STALL, Latencies};
use super::operands::Register;
use super::unit::Unit;
use crate::control::Control;

/// NAK takes it that an instruction of fixed latency has read its sources after so many cycles.
pub const READ_WITHIN: u64 = 4;

/// When the instructions so far allow each thing, in cycles from the start.
pub struct Timetable {
    /// For each register, when its last result is there. NAK holds back the next write until then too.
    ready: [u64; Register::COUNT],
    /// The same for an instruction that [`Facts::reads_early`].
    early: [u64; Register::COUNT],
    /// For each register, when it has been read.
    free: [u64; Register::COUNT],
    /// For each barrier, when a wait can see it.
    visible: [u64; 8],
    /// When all results and barriers are there.
    pub settled: u64,
}

impl Timetable {
    pub fn new() -> Self {
        let past = [0; Register::COUNT];
        Self { ready: past, early: past, free: past, visible: [0; 8], settled: 0 }
    }

    pub(super) fn earliest(&self, Issued { facts, control, .. }: Issued) -> u64 {
        let waited = (0..Control::BARRIERS).filter(|barrier| (control.wait | facts.waits) >> barrier & 1 == 1);
        let barriers = waited.map(|barrier| self.visible[usize::from(barrier)]);
        let results = facts.reads.iter().chain(&facts.writes).map(|used| self.ready[usize::from(used.0)]);
        let sources = facts.writes.iter().map(|written| self.free[usize::from(written.0)]);
        // maxas keeps `R2P` behind the writes of the predicates outside its mask too.
        let packed = facts.packs_predicates.then_some(self.settled);
        let early = facts.reads.iter().filter(|_| facts.reads_early).map(|read| self.early[usize::from(read.0)]);
        barriers.chain(results).chain(sources).chain(packed).chain(early).max().unwrap_or(0)
    }

    pub(super) fn add(&mut self, Issued { facts, control, .. }: Issued, latencies: Latencies, now: u64) {
        let mut after = |cycles: u8| {
            self.settled = self.settled.max(now + u64::from(cycles));
            now + u64::from(cycles)
        };
        for &register in &facts.writes {
            self.ready[usize::from(register.0)] = after(latency(facts, register, latencies));
            if register.is_flags() {
                after(latencies.predicate);
            }
            self.early[usize::from(register.0)] = now + u64::from(latencies.predicate);
        }
        for barrier in control.barriers() {
            self.visible[usize::from(barrier)] = after(BARRIER_LATENCY);
        }
        for register in facts.sources().filter(|_| !facts.is_variable()) {
            self.free[usize::from(register.0)] = now + READ_WITHIN;
        }
    }
}

/// The stall cycles to leave after a result, whether or not a barrier covers it.
///
/// Doubles and halves have a fixed latency on the chips that do them at full rate, so ptxas counts cycles for them as well.
fn latency(facts: &Facts, register: Register, latencies: Latencies) -> u8 {
    match facts.unit {
        _ if !register.is_general() && facts.is_variable() => LONGEST_STALL,
        Unit::Double | Unit::Multiplier | Unit::Conversion => latencies.double,
        _ if register.is_general() || register.is_flags() => latencies.register,
        _ => latencies.predicate,
    }
}
