//! The operations that are in flight, and the `s_waitcnt` that each needs.
//!
//! A counter says how many of its operations are outstanding. Operations of one kind finish in order, so waiting until
//! at most `n` are left covers one that has `n` of its kind after it.

use gpuas_mc::flow::{NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Remedy};
use gpuas_mc::isa::{Chip, Reg};

use super::facts::{Facts, Touch, describe, overlap, stand_in};
use super::fences::Fence;
use super::queues::{ALL_QUEUES, EXP, Event, LGKM, NO_WAIT, QUEUES, Queue, QueueSet, VM, Wait, draining, wait_for};
use crate::codecs::counters;
use crate::table::{class, name};

/// Registers that an operation has yet to write, or to read.
#[derive(Clone, Copy)]
struct Pending {
    reg: Reg,
    queue: Queue,
    samples: bool,
    /// The fewest operations of its kind that have come after it, on any path.
    later: u8,
    /// Only one of the compilers would still wait for it.
    disputed: bool,
    node: NodeId,
}

impl Pending {
    fn is_read(&self) -> bool {
        self.queue.counter() == EXP || self.reg.class == stand_in::MEMORY
    }
}

#[derive(Clone, Default)]
pub struct Outstanding {
    pending: Vec<Pending>,
    /// The queues that may not be empty.
    busy: QueueSet,
    /// The last operation of each busy queue.
    last: [NodeId; Queue::ALL.len()],
}

/// An operand that meets a pending operation.
struct Conflict {
    pending: Pending,
    reg: Reg,
    reads: bool,
    disputed: bool,
}

impl Outstanding {
    pub fn last(&self, queue: Queue) -> Option<NodeId> {
        (self.busy & queue.bit() != 0).then_some(self.last[queue as usize])
    }

    /// For the start of a function, whose caller may have left anything in flight.
    pub fn assume_busy(&mut self, node: NodeId) {
        (self.busy, self.last) = (ALL_QUEUES, [node; _]);
    }

    /// Gives the number of instructions that the remedy adds before this one, as does [`Self::check_fence`].
    pub fn check_operands(&mut self, chip: &Chip, step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        let meets = |pending: &Pending| step.facts.uses.iter().any(|used| overlap(used.reg, pending.reg).is_some());
        if self.pending.iter().any(meets) { self.resolve(chip, self.conflicts(step.facts), step, found) } else { 0 }
    }

    pub fn check_fence(&mut self, chip: &Chip, fence: &Fence, step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        let busy = self.busy & fence.queues;
        if busy == 0 {
            return 0;
        }
        let mut queues: Vec<_> = Queue::ALL.into_iter().filter(|queue| busy & queue.bit() != 0).collect();
        // A store is on two counters, and is named once.
        queues.sort_by_key(|&queue| self.last[queue as usize]);
        queues.dedup_by_key(|queue| self.last[*queue as usize]);
        let cause = |queue: Queue| {
            let counter = counters(chip)[queue.counter()].name;
            (self.last[queue as usize], format!("this finishes some time later, counted by {counter}"))
        };
        found.push(Hazard {
            node: step.node,
            code: "W0914",
            group: if fence.agreed { HAZARDS } else { DISPUTED },
            message: format!("an operation may still be in flight {}", fence.place),
            label: fence.label.into(),
            causes: queues.into_iter().map(cause).collect(),
            remedy: Remedy::Insert(vec![wait_for(chip, draining(busy))]),
        });
        let is_binding = fence.agreed || step.mode.automatic;
        if is_binding {
            self.wait(draining(busy));
        }
        is_binding.into()
    }

    /// LLVM holds that a counter with several kinds outstanding counts down in any order; Mesa does not.
    fn is_mixed(&self, counter: usize) -> bool {
        (self.busy & QUEUES[counter]).count_ones() > 1
    }

    pub fn wait(&mut self, limits: Wait) {
        let mixed = [VM, EXP, LGKM].map(|counter| self.is_mixed(counter));
        self.pending.retain_mut(|pending| {
            let counter = pending.queue.counter();
            let covered = limits[counter] <= pending.later;
            pending.disputed |= covered;
            !covered || mixed[counter] && limits[counter] > 0
        });
        for counter in [VM, EXP, LGKM].into_iter().filter(|&counter| limits[counter] == 0) {
            self.busy &= !QUEUES[counter];
        }
    }

    pub fn start(&mut self, chip: &Chip, event: Event, step: &Step<Facts>) {
        for queue in event.queues() {
            let (counter, is_data) = (queue.counter(), queue.counter() == EXP);
            let holds = |used: &&Touch| match queue {
                Queue::StoreData => used.name == name::DATA,
                _ if is_data => matches!(used.reg.class, class::VGPR | class::EXEC | class::M0) && used.reads,
                _ if used.reg.class == stand_in::MEMORY => used.reads,
                _ => used.writes,
            };
            let held = || step.facts.uses.iter().filter(holds);
            let max = counters(chip)[counter].max;
            self.busy |= queue.bit();
            self.last[queue as usize] = step.node;
            self.pending.retain_mut(|pending| {
                if pending.queue != queue || !queue.keeps_order() {
                    return true;
                }
                // LLVM holds that `expcnt` stalls when it is full, so that the oldest operation is done by then.
                pending.disputed |= is_data && pending.later + 1 == max;
                pending.later = (pending.later + 1).min(max - 1);
                !held().any(|used| used.reg == pending.reg && pending.samples == event.samples)
            });
            let new = |used: &Touch| Pending {
                reg: used.reg,
                queue,
                samples: event.samples,
                later: 0,
                // Only Mesa holds that GDS reads `m0` late. LLVM may know that a FLAT address leads to memory.
                disputed: used.reg.class == class::M0 || queue.is_flat(),
                node: step.node,
            };
            self.pending.extend(held().map(new));
        }
    }

    fn conflicts(&self, facts: &Facts) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for (&pending, used) in
            self.pending.iter().flat_map(|pending| facts.uses.iter().map(move |used| (pending, used)))
        {
            let Some(reg) = overlap(used.reg, pending.reg) else { continue };
            let reads = used.reads && !pending.is_read();
            let follows = |event: Event| event.finishes == Some(pending.queue) && pending.queue.keeps_order();
            let disputed = match facts.event.filter(|&event| !reads && follows(event)) {
                _ if !reads && !used.writes => continue,
                // A result cannot overtake an earlier one of its kind.
                Some(event) if pending.queue == Queue::Memory && event.samples == pending.samples && !event.is_flat => {
                    continue;
                }
                // Mesa holds the same of the data shares; LLVM waits.
                Some(_) if pending.queue != Queue::Memory => true,
                _ => pending.disputed,
            };
            conflicts.push(Conflict { pending, reg, reads, disputed: disputed || !used.certain });
        }
        conflicts
    }

    fn resolve(
        &mut self,
        chip: &Chip,
        mut conflicts: Vec<Conflict>,
        step: &Step<Facts>,
        found: &mut Vec<Hazard>,
    ) -> u8 {
        // Automatic mode keeps to every rule.
        let binding = |conflict: &Conflict| !conflict.disputed || step.mode.automatic;
        let is_binding = conflicts.iter().any(binding);
        conflicts.retain(|conflict| binding(conflict) == is_binding);
        // Of each counter, the operation that needs the lowest limit.
        conflicts.sort_by_key(|conflict| (conflict.pending.queue.counter(), conflict.pending.later, !conflict.reads));
        conflicts.dedup_by_key(|conflict| conflict.pending.queue.counter());
        let mut wait = NO_WAIT;
        for Conflict { pending, .. } in &conflicts {
            let counter = pending.queue.counter();
            wait[counter] = if self.is_mixed(counter) { 0 } else { pending.later };
        }
        let Some(main) = conflicts.iter().min_by_key(|conflict| !conflict.reads) else { return 0 };
        found.push(hazard(chip, step.node, main, &conflicts, wait));
        if is_binding {
            self.wait(wait);
        } else {
            self.pending
                .retain(|pending| !pending.disputed || conflicts.iter().all(|met| met.pending.node != pending.node));
        }
        is_binding.into()
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let fresh = other.busy & !self.busy;
        for queue in Queue::ALL.into_iter().filter(|queue| fresh & queue.bit() != 0) {
            self.last[queue as usize] = other.last[queue as usize];
        }
        self.busy |= fresh;
        let mut changed = fresh != 0;
        let key = |pending: &Pending| (pending.reg, pending.queue, pending.samples, pending.disputed);
        let (known, mut start) = (self.pending.len(), 0);
        for new in &other.pending {
            // The lists are mostly in the same order, so each search starts where the last one ended.
            let found = (start..known).chain(0..start).find(|&index| key(&self.pending[index]) == key(new));
            start = found.unwrap_or(start);
            match found.map(|index| &mut self.pending[index]) {
                Some(old) if old.later <= new.later => continue,
                Some(old) => *old = *new,
                None => self.pending.push(*new),
            }
            changed = true;
        }
        changed
    }
}

fn hazard(chip: &Chip, node: NodeId, main: &Conflict, all: &[Conflict], wait: Wait) -> Hazard {
    let register = describe(main.reg);
    let is_lds = main.reg.class == stand_in::LDS;
    let (code, message) = match () {
        _ if is_lds => ("W0910", "LDS is used while a load into it may be in flight".into()),
        _ if main.pending.is_read() => {
            ("W0911", format!("{register} is overwritten while an earlier instruction may still read it"))
        }
        _ if main.reads => ("W0910", format!("{register} is read before the wait for its value")),
        _ => ("W0910", format!("{register} is overwritten while an earlier result is on its way to it")),
    };
    let cause = |conflict: &Conflict| {
        let counter = conflict.pending.queue.counter();
        let does = if conflict.pending.is_read() { "reads" } else { "writes" };
        let text =
            format!("{does} {} some time later, counted by {}", describe(conflict.reg), counters(chip)[counter].name);
        (conflict.pending.node, text)
    };
    Hazard {
        node,
        code,
        group: if main.disputed { DISPUTED } else { HAZARDS },
        message,
        label: format!(
            "{} {register}",
            if is_lds {
                "uses"
            } else if main.reads {
                "reads"
            } else {
                "overwrites"
            }
        ),
        causes: all.iter().map(cause).collect(),
        remedy: Remedy::Insert(vec![wait_for(chip, wait)]),
    }
}
