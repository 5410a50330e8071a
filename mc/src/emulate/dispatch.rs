//! Runs a grid, with its threadgroups spread over the host's threads.

use std::sync::Mutex;

use super::races::Shadow;
use super::storage::Device;
use super::threadgroup::Threadgroup;
use super::turns::Turns;
use super::{Buffers, Failure, Grid, Group, Memory, Model, Program, Threads, Written};
use crate::isa::Machine;
use crate::parallel;

/// What a SIMD group holds: every lane of register 0, then of register 1, and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub values: Vec<u32>,
    pub exec: u64,
}

/// Follows a run from the thread that started it.
pub trait Observer {
    /// Whether it may want to see instructions, which then all run on its thread.
    fn is_tracing(&self) -> bool;
    fn watches(&self, threads: &Threads) -> bool;
    fn before(&mut self, threads: &Threads, group: &dyn Group);
    /// Called after each instruction, including one that faults.
    fn after(&mut self, threads: &Threads, pc: usize, group: &dyn Group, written: &[Written]);
    /// Reports progress in threadgroups. It is called often.
    fn progress(&mut self, done: u32, total: u32);
}

pub struct Dispatch<'a> {
    pub model: &'a Model,
    pub machine: Machine,
    pub program: &'a dyn Program,
    /// With at most [`Grid::MOST_GROUPS`].
    pub grid: Grid,
    pub threadgroup_bytes: u32,
    /// For each SIMD group.
    pub step_limit: u64,
    /// What every SIMD group starts with, in place of zeros.
    pub start: Option<&'a Registers>,
    pub checks: bool,
    /// The maximum number of host threads.
    pub workers: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Finished {
    /// Instructions, each counted once for its SIMD group.
    pub steps: u64,
    /// The registers of the last SIMD group.
    pub registers: Registers,
}

/// What all threadgroups use.
pub(super) struct Shared<'a> {
    pub grid: Grid,
    /// As they were at the start.
    pub buffers: &'a Buffers,
    pub device: Device,
    /// The shadow memory for race detection, one for each span of device memory.
    pub shadows: Mutex<Vec<Shadow>>,
    pub turns: Turns,
}

/// What one of the host's threads has done.
#[derive(Default)]
struct Share {
    steps: u64,
    /// The registers and the uniforms, if it ran the last threadgroup.
    last: Option<(Registers, Vec<u8>)>,
    failure: Option<(u32, Failure)>,
}

impl Dispatch<'_> {
    fn threadgroups(&self) -> u32 {
        self.grid.threadgroups().iter().product()
    }

    fn worker_count(&self) -> usize {
        if self.program.changes_uniforms() { 1 } else { self.workers.clamp(1, self.threadgroups() as usize) }
    }

    /// About how many bytes of the host's memory a run takes, with its buffers.
    pub fn footprint(&self, buffers: &Buffers) -> u128 {
        let device: u128 = buffers.spans().map(|(_, bytes)| bytes.len() as u128).sum();
        let threads = u128::from(self.grid.groups_in_each() * self.grid.lanes);
        let each_thread = u128::from(self.program.private_bytes()) + 4 * self.model.registers.count as u128;
        let local = self.worker_count() as u128 * (threads * each_thread + u128::from(self.threadgroup_bytes));
        if self.checks { device * (2 + u128::from(Shadow::OVERHEAD)) + 2 * local } else { 2 * device + local }
    }

    pub fn run(&self, buffers: &mut Buffers, observer: &mut dyn Observer) -> Result<Finished, Box<Failure>> {
        let shadows = Mutex::new(buffers.spans().map(|_| Shadow::default()).collect());
        let (device, turns) = (Device::new(buffers), Turns::new(self.threadgroups()));
        let shared = Shared { grid: self.grid, buffers, device, shadows, turns };
        let helpers = if observer.is_tracing() { 0 } else { self.worker_count() - 1 };
        let shares: Vec<Share> = std::thread::scope(|scope| {
            let helpers = parallel::spawn(scope, helpers, || self.work(&shared, None));
            let own = self.work(&shared, Some(observer));
            helpers.into_iter().map(parallel::join).chain([own]).collect()
        });
        shared.device.copy_to(buffers);
        let (mut finished, mut failures) = (Finished::default(), Vec::new());
        for share in shares {
            finished.steps += share.steps;
            failures.extend(share.failure);
            if let Some(last) = share.last {
                (finished.registers, buffers.uniforms) = last;
            }
        }
        failures.into_iter().min_by_key(|&(number, _)| number).map_or(Ok(finished), |(_, failure)| Err(failure.into()))
    }

    fn work(&self, shared: &Shared, mut observer: Option<&mut dyn Observer>) -> Share {
        let (mut share, mut memory) = (Share::default(), Memory::new(shared, self.checks));
        while let Some(number) = shared.turns.take() {
            let mut turn = Turn { turns: &shared.turns, number, has_failed: true };
            let mut threadgroup = Threadgroup::new(self, &shared.turns, number, &mut memory);
            if let Err(failure) = threadgroup.run(&mut observer) {
                share.failure = Some((number, *failure));
                break;
            }
            turn.has_failed = false;
            share.steps += threadgroup.steps();
            let last = (number + 1 == shared.turns.total).then(|| threadgroup.last_registers());
            drop(threadgroup);
            share.last = last.map(|registers| (registers, memory.uniforms.clone()));
        }
        share
    }
}

/// A guard that always ends a threadgroup's turn, so that no other threadgroup waits for ever.
struct Turn<'a> {
    turns: &'a Turns,
    number: u32,
    has_failed: bool,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.end(self.number, self.has_failed);
    }
}
