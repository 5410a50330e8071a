//! Independent thread scheduling. The threads of a warp diverge at branches, and each part runs until it waits or
//! yields.

use gpuas_mc::emulate::{Barrier, Cause, Fault, Memory, Step, each_lane};

use super::Warp;
use crate::emulate::lower::mask;
use crate::emulate::warp::{LANES, Lanes};

/// Threads that yield this many times with no others ready must be waiting for threads that are blocked at a `BSYNC`.
const PATIENCE: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    None,
    /// Waits for the threads of a convergence barrier.
    Convergence(usize),
    /// Waits for the threads of a mask. A collective needs them all at the same instruction.
    Threads {
        mask: u32,
        is_collective: bool,
    },
    Block(Barrier),
}

/// Threads that are not running.
#[derive(Clone, Copy)]
struct Part {
    lanes: u32,
    pc: usize,
    wait: Wait,
}

#[derive(Default)]
pub struct Divergence {
    /// Of those that are ready, the last runs next.
    parts: Vec<Part>,
    /// For each convergence barrier, its threads as each lane knows them.
    pub barriers: [Lanes; 16],
    vain_yields: u32,
}

impl Divergence {
    fn lanes_where(&self, holds: impl Fn(&Part) -> bool) -> u32 {
        self.parts.iter().filter(|part| holds(part)).fold(0, |lanes, part| lanes | part.lanes)
    }

    pub fn leave(&mut self, barrier: usize, lanes: u32) {
        self.barriers[barrier].iter_mut().for_each(|members| *members &= !lanes);
    }

    /// Makes these threads ready, and merges those at the same address. Returns the number of distinct addresses.
    fn release(&mut self, lanes: u32) -> usize {
        let mut joined: Vec<Part> = Vec::new();
        for part in self.parts.extract_if(.., |part| part.lanes & lanes != 0) {
            match joined.iter_mut().find(|other| other.pc == part.pc) {
                Some(other) => other.lanes |= part.lanes,
                None => joined.push(Part { wait: Wait::None, ..part }),
            }
        }
        self.parts.extend(&joined);
        joined.len()
    }

    /// The threads that `part` waits for, if all of them have arrived.
    fn complete(&self, part: Part, living: u32) -> Option<u32> {
        let wanted = match part.wait {
            Wait::Convergence(number) => self.barriers[number][part.lanes.trailing_zeros() as usize % LANES],
            Wait::Threads { mask, .. } => mask,
            Wait::None | Wait::Block(_) => return None,
        };
        let wanted = wanted & living | part.lanes;
        let arrived = self.lanes_where(|other| other.wait == part.wait && other.lanes & wanted != 0);
        (wanted & !arrived == 0).then_some(arrived)
    }

    /// Releases the threads that have waited longest at a `BSYNC`, as the hardware does to guarantee forward progress.
    fn give_up(&mut self) -> bool {
        let waiting = self
            .parts
            .iter()
            .find_map(|part| if let Wait::Convergence(number) = part.wait { Some((number, part.lanes)) } else { None });
        waiting
            .inspect(|&(number, lanes)| {
                self.leave(number, lanes);
                self.release(lanes);
            })
            .is_some()
    }
}

impl Warp<'_> {
    /// The threads that have not ended.
    pub fn living(&self) -> u32 {
        self.active | self.divergence.lanes_where(|_| true)
    }

    /// The threads that do not branch run after those that do.
    pub fn branch(&mut self, mut taken: u32, targets: impl Fn(usize) -> i64) -> Result<(), Fault> {
        while let Some(first) = each_lane(taken.into()).next() {
            let target = self.kernel.code.landing(targets(first)).map_err(|fault| fault.in_lane(first))?;
            if self.active & !taken != 0 {
                self.divergence.parts.push(Part { lanes: self.active & !taken, pc: self.next, wait: Wait::None });
            }
            (self.active, self.next) = (taken, target);
            taken &= !mask(|lane| targets(lane) == targets(first));
        }
        Ok(())
    }

    /// Suspends some active threads until `wait` is over, or ends them if there is no wait.
    pub fn stop(&mut self, lanes: u32, wait: Option<Wait>, memory: &Memory) -> Result<Step, Fault> {
        self.divergence.parts.extend(wait.filter(|_| lanes != 0).map(|wait| Part { lanes, pc: self.next, wait }));
        self.active &= !lanes;
        if self.active == 0 { self.switch(memory) } else { Ok(Step::Next) }
    }

    pub fn give_way(&mut self, memory: &Memory) -> Result<Step, Fault> {
        let state = &mut self.divergence;
        state.vain_yields =
            if state.lanes_where(|part| part.wait == Wait::None) == 0 { state.vain_yields + 1 } else { 0 };
        if state.vain_yields == PATIENCE {
            state.vain_yields = 0;
            state.give_up();
        }
        state.parts.insert(0, Part { lanes: std::mem::take(&mut self.active), pc: self.next, wait: Wait::None });
        self.switch(memory)
    }

    /// Chooses the threads that run next, when none are active.
    fn switch(&mut self, memory: &Memory) -> Result<Step, Fault> {
        let (living, mut step) = (self.living(), Step::Next);
        loop {
            let state = &mut self.divergence;
            while let Some((wait, lanes)) =
                state.parts.iter().find_map(|&part| Some((part.wait, state.complete(part, living)?)))
            {
                if state.release(lanes) > 1 && matches!(wait, Wait::Threads { is_collective: true, .. }) {
                    return Err(Fault::not_modelled("a collective whose threads stand at different instructions"));
                }
            }
            if let Some(ready) = state.parts.iter().rposition(|part| part.wait == Wait::None) {
                let Part { lanes, pc, .. } = state.parts.remove(ready);
                (self.active, self.next) = (lanes, pc);
                return Ok(step);
            }
            let at_barrier = |part: &Part| if let Wait::Block(barrier) = part.wait { Some(barrier) } else { None };
            match state.parts.iter().map(at_barrier).collect::<Option<Vec<_>>>().as_deref() {
                Some([]) => return Ok(Step::Stop),
                Some(all @ [first, ..]) if all.iter().all(|other| other.number == first.number) => {
                    let votes = all.iter().map(|barrier| barrier.votes).sum();
                    state.release(living);
                    step = Step::Barrier(self.check_arrival(Barrier { votes, ..*first }, living, memory)?);
                }
                _ if state.give_up() => {}
                _ => {
                    return Err(Fault::new(
                        Cause::Barrier,
                        "the threads of this warp wait for each other at different barriers",
                    ));
                }
            }
        }
    }
}
