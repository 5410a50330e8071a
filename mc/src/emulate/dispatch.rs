//! Runs a grid: threadgroups one after another, and the SIMD groups of each in turn from barrier to barrier.

use super::trace::traced_step;
use super::{Cause, Event, Failure, Fault, Group, Memory, Model, Program, Step};

/// The threads of one SIMD group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Threads {
    /// The position of the threadgroup, counted in threadgroups.
    pub threadgroup: [u32; 3],
    /// As dispatched.
    pub full_size: [u32; 3],
    /// Smaller at the far edges of the grid.
    pub size: [u32; 3],
    /// Of this SIMD group, within the threadgroup.
    pub index: u32,
    /// The index of lane 0 within the threadgroup.
    pub first: u32,
    /// The lanes from this one on have no thread.
    pub count: usize,
}

impl Threads {
    pub fn position_in_threadgroup(&self, lane: usize) -> [u32; 3] {
        let (index, [width, height, _]) = (self.first + lane as u32, self.size);
        [index % width, index / width % height, index / width / height]
    }

    pub fn position_in_grid(&self, lane: usize) -> [u32; 3] {
        let local = self.position_in_threadgroup(lane);
        [0, 1, 2].map(|axis| (self.threadgroup[axis] * self.full_size[axis]).wrapping_add(local[axis]))
    }

    /// A bit for each lane that has a thread.
    pub fn present(&self) -> u64 {
        u64::MAX >> (64 - self.count)
    }
}

/// What a SIMD group holds, in the layout of [`Group::registers`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registers {
    pub values: Vec<u32>,
    pub exec: u64,
}

pub struct Dispatch<'a> {
    pub model: &'a Model,
    pub entry: usize,
    /// In threads. No side is 0.
    pub grid: [u32; 3],
    /// No side is 0.
    pub threadgroup: [u32; 3],
    pub threadgroup_bytes: u32,
    /// For each SIMD group.
    pub step_limit: u64,
    /// What every SIMD group starts with, in place of zeros.
    pub start: Option<&'a Registers>,
    /// Sees each instruction, until it returns false.
    pub observer: Option<&'a mut dyn FnMut(&Event) -> bool>,
}

#[derive(Clone, Debug)]
pub struct Finished {
    /// Instructions, each counted once for its SIMD group.
    pub steps: u64,
    /// Of the last SIMD group.
    pub registers: Registers,
}

struct Running<'a> {
    threads: Threads,
    group: Box<dyn Group + 'a>,
    steps: u64,
    /// The address of the barrier that it waits at.
    barrier: Option<usize>,
}

impl Running<'_> {
    fn failure(&self, pc: usize, fault: Fault) -> Failure {
        let lane = fault.lane.unwrap_or(self.group.exec().trailing_zeros() as usize % 64);
        Failure { cause: fault.cause, message: fault.message, pc, threads: self.threads, lane }
    }
}

impl Dispatch<'_> {
    pub fn run(&mut self, program: &dyn Program, memory: &mut Memory) -> Result<Finished, Failure> {
        let [width, height, depth] = [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.threadgroup[axis]));
        let (mut steps, mut groups) = (0, Vec::new());
        for position in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
            memory.threadgroup.clear();
            memory.threadgroup.resize(self.threadgroup_bytes as usize, 0);
            groups.clear();
            groups.extend(self.threads_of(position).map(|threads| self.spawn(program, threads)));
            while self.run_to_barrier(&mut groups, memory)? {}
            steps += groups.iter().map(|running| running.steps).sum::<u64>();
        }
        let (values, exec) =
            groups.last_mut().map(|last| (last.group.registers().to_vec(), last.group.exec())).unwrap_or_default();
        Ok(Finished { steps, registers: Registers { values, exec } })
    }

    fn threads_of(&self, threadgroup: [u32; 3]) -> impl Iterator<Item = Threads> + use<> {
        let (full_size, lanes) = (self.threadgroup, self.model.lanes as u32);
        let size = [0, 1, 2].map(|axis| full_size[axis].min(self.grid[axis] - threadgroup[axis] * full_size[axis]));
        let total: u32 = size.iter().product();
        (0..total.div_ceil(lanes)).map(move |index| {
            let first = index * lanes;
            Threads { threadgroup, full_size, size, index, first, count: lanes.min(total - first) as usize }
        })
    }

    fn spawn<'p>(&self, program: &'p dyn Program, threads: Threads) -> Running<'p> {
        let mut group = program.spawn(threads, self.entry);
        if let Some(start) = self.start {
            group.registers().copy_from_slice(&start.values);
            group.set_exec(start.exec & threads.present());
        }
        Running { threads, group, steps: 0, barrier: None }
    }

    /// True if all groups have come to one barrier, false if all have stopped.
    fn run_to_barrier(&mut self, groups: &mut [Running], memory: &mut Memory) -> Result<bool, Failure> {
        for running in groups.iter_mut() {
            running.barrier = self.run_group(running, memory)?;
        }
        let Some(barrier) = groups.iter().find_map(|running| running.barrier) else { return Ok(false) };
        let Some(absent) = groups.iter().find(|running| running.barrier != Some(barrier)) else { return Ok(true) };
        let instead = if absent.barrier.is_some() { "wait at another" } else { "have stopped" };
        let message = format!("not all threads reach this barrier: some {instead}");
        Err(absent.failure(barrier, Fault::new(Cause::Barrier, message)))
    }

    /// Gives the address of the barrier at which the group comes to rest.
    fn run_group(&mut self, running: &mut Running, memory: &mut Memory) -> Result<Option<usize>, Failure> {
        loop {
            let pc = running.group.pc();
            let step = match &mut self.observer {
                None => running.group.step(memory),
                Some(observer) => {
                    let (step, go_on) = traced_step(self.model, running.threads, &mut *running.group, memory, observer);
                    if !go_on {
                        self.observer = None;
                    }
                    step
                }
            };
            let step = step.map_err(|fault| running.failure(pc, fault))?;
            running.steps += u64::from(step != Step::End);
            if running.steps > self.step_limit {
                let message = format!("the step limit of {} instructions has been passed", self.step_limit);
                return Err(running.failure(pc, Fault::new(Cause::StepLimit, message)));
            }
            match step {
                Step::Next => {}
                Step::Stop | Step::End => return Ok(None),
                // No thread takes the branch that the barrier is in.
                Step::Barrier if running.group.exec() == 0 => {}
                Step::Barrier => {
                    let inactive = running.threads.present() & !running.group.exec();
                    if inactive == 0 {
                        return Ok(Some(pc));
                    }
                    let fault = Fault::new(Cause::Barrier, "not all threads reach this barrier: some are inactive");
                    return Err(running.failure(pc, fault.in_lane(inactive.trailing_zeros() as usize)));
                }
            }
        }
    }
}
