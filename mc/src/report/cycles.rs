//! Estimates the cycles of one loop iteration for a wave that runs alone, assuming that each instruction runs once.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::backend::pipeline::COUNTERS;
use crate::flow::{Cell, Effects};

/// The number of iterations simulated. By then the operations in flight between iterations reach a steady state.
const TURNS: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub cycles: u64,
    /// The cycles in which nothing issues.
    pub stalls: u64,
}

#[derive(Default)]
struct Wave {
    now: u64,
    /// For each counter, when its operations finish, the oldest first.
    counters: [VecDeque<u64>; COUNTERS],
    ready: FxHashMap<Cell, u64>,
}

impl Wave {
    /// Gives the cycles for which the instruction is issuing.
    fn run(&mut self, effects: &Effects, conflicts: u8, interlocks: bool) -> u64 {
        let behaviour = &effects.behaviour;
        for (pending, left) in
            self.counters.iter_mut().zip(behaviour.waits).filter_map(|(pending, wait)| Some((pending, wait?)))
        {
            self.now = pending.drain(..pending.len().saturating_sub(left.into())).fold(self.now, u64::max);
        }
        if interlocks {
            self.now = effects.reads().filter_map(|cell| self.ready.get(&cell).copied()).fold(self.now, u64::max);
            self.ready.extend(effects.writes().map(|cell| (cell, self.now + u64::from(behaviour.latency))));
        }
        behaviour
            .signals
            .iter()
            .for_each(|&(counter, cycles)| self.counters[usize::from(counter)].push_back(self.now + u64::from(cycles)));
        let cycles = behaviour.stall.map_or(behaviour.issue, u16::from);
        self.now += u64::from(cycles) + u64::from(conflicts);
        cycles.min(behaviour.issue).into()
    }
}

impl Estimate {
    /// `body` has each instruction with its bank conflicts.
    pub(super) fn of<'a>(body: impl Iterator<Item = (&'a Effects, u8)> + Clone, interlocks: bool) -> Self {
        let mut wave = Wave::default();
        let turn = |_| {
            let start = wave.now;
            let issuing: u64 = body.clone().map(|(effects, conflicts)| wave.run(effects, conflicts, interlocks)).sum();
            Self { cycles: wave.now - start, stalls: wave.now - start - issuing }
        };
        (0..TURNS).map(turn).fold(Self::default(), |_, last| last)
    }
}
