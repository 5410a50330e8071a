//! Tracks the operations in flight, and computes the `s_waitcnt` that each needs.
//!
//! A counter says how many of its operations are outstanding. Operations of one kind finish in order, so waiting until
//! at most `n` are left covers one that has `n` of its kind after it.

use gpuas_mc::flow::{NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Remedy};
use gpuas_mc::isa::{Chip, Reg};

use super::facts::{Facts, Touch, describe, overlap, stand_in};
use super::fences::Fence;
use super::queues::{Event, LOADS, Path, QUEUES, Queue, QueueSet, draining};
use super::waits::{COUNTERS, NO_WAIT, Wait, are_split, max_of, name_of, wait_for};
use crate::table::{class, feature, name};

/// Registers that an operation has yet to write, or to read.
#[derive(Clone, Copy)]
struct Pending {
    reg: Reg,
    queue: Queue,
    path: Path,
    is_high: Option<bool>,
    /// The minimum number of later operations of its kind, over all paths.
    later: u8,
    /// Whether only one of LLVM and Mesa would still wait for it.
    disputed: bool,
    /// Whether `exec` has since switched to the other lanes. Mesa lets those lanes use the register without a wait.
    is_for_other_lanes: bool,
    node: NodeId,
}

impl Pending {
    fn is_read(&self) -> bool {
        self.queue.counts_reads() || self.reg.class == stand_in::MEMORY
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

/// An operand that overlaps a pending operation's register.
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

    /// Marks queues as busy with operations that other code may have left in flight.
    pub fn assume_busy(&mut self, queues: QueueSet, node: NodeId) {
        (self.busy, self.last) = (queues, [node; _]);
    }

    /// For an instruction that goes from one side of a divergent `if` to the other.
    pub fn switch_lanes(&mut self) {
        let results = self.pending.iter_mut().filter(|pending| pending.reg.class == class::VGPR && !pending.is_read());
        results.for_each(|pending| pending.is_for_other_lanes = true);
    }

    /// `s_barrier_wait` also waits for the answer of `s_barrier_signal_isfirst`.
    pub fn receive_status(&mut self) {
        self.pending.retain(|pending| pending.reg.class != class::STATUS);
    }

    /// Checks the waits that these `users` need before `step`. Like [`Self::check_fence`], it returns the number of
    /// instructions that the remedy adds.
    pub fn check_operands(&mut self, chip: &Chip, users: &[&Facts], step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        let uses = || users.iter().flat_map(|facts| facts.uses);
        if !self.pending.iter().any(|pending| uses().any(|used| overlap(used.reg, pending.reg).is_some())) {
            return 0;
        }
        self.resolve(chip, users.iter().flat_map(|facts| self.conflicts(chip, facts)).collect(), step, found)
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
            let counter = name_of(chip, queue.counter());
            (self.last[queue as usize], format!("this finishes some time later, counted by {counter}"))
        };
        found.push(Hazard {
            node: step.node,
            code: "W0914",
            group: if fence.agreed { HAZARDS } else { DISPUTED },
            message: format!("an operation may still be in flight {}", fence.place),
            label: fence.label.into(),
            causes: queues.into_iter().map(cause).collect(),
            remedy: Remedy::Insert(wait_for(chip, draining(busy))),
        });
        let is_binding = fence.agreed || step.mode.automatic;
        if is_binding {
            self.wait(draining(busy));
        }
        is_binding.into()
    }

    /// LLVM assumes that a counter with several kinds outstanding counts down in any order; Mesa does not.
    fn is_mixed(&self, counter: usize) -> bool {
        (self.busy & QUEUES[counter]).count_ones() > 1
    }

    pub fn wait(&mut self, limits: Wait) {
        let mixed: [bool; COUNTERS] = std::array::from_fn(|counter| self.is_mixed(counter));
        self.pending.retain_mut(|pending| {
            let counter = pending.queue.counter();
            let covered = limits[counter] <= pending.later;
            pending.disputed |= covered;
            !covered || mixed[counter] && limits[counter] > 0
        });
        for counter in (0..COUNTERS).filter(|&counter| limits[counter] == 0) {
            self.busy &= !QUEUES[counter];
        }
    }

    pub fn start(&mut self, chip: &Chip, event: Event, step: &Step<Facts>) {
        for queue in event.queues() {
            let (counter, is_data) = (queue.counter(), queue.counts_reads());
            let holds = |used: &&Touch| match queue {
                Queue::StoreData => used.name == name::DATA,
                _ if is_data => matches!(used.reg.class, class::VGPR | class::EXEC | class::M0) && used.reads,
                _ if used.reg.class == stand_in::MEMORY => used.reads,
                _ => used.writes,
            };
            let held = || step.facts.uses.iter().filter(holds);
            let max = max_of(chip, counter);
            // LLVM may know that a FLAT address leads to memory.
            let is_doubtful = event.flat.contains(&queue);
            self.busy |= queue.bit();
            self.last[queue as usize] = step.node;
            self.pending.retain_mut(|pending| {
                if pending.queue != queue || !queue.keeps_order() {
                    return true;
                }
                // LLVM assumes that `expcnt` stalls when it is full, so that the oldest operation is done by then.
                pending.disputed |= counter == super::waits::EXP && pending.later + 1 == max;
                pending.later = (pending.later + 1).min(max - 1);
                !held().any(|used| {
                    (used.reg, used.is_high) == (pending.reg, pending.is_high) && pending.path == event.path
                }) || is_doubtful && !pending.disputed
            });
            let new = |used: &Touch| Pending {
                reg: used.reg,
                queue,
                path: event.path,
                is_high: used.is_high,
                later: 0,
                // Only Mesa assumes that GDS reads `m0` late.
                disputed: used.reg.class == class::M0 || is_doubtful,
                is_for_other_lanes: false,
                node: step.node,
            };
            self.pending.extend(held().map(new));
        }
    }

    fn conflicts(&self, chip: &Chip, facts: &Facts) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for (&pending, used) in
            self.pending.iter().flat_map(|pending| facts.uses.iter().map(move |used| (pending, used)))
        {
            let Some(reg) = overlap(used.reg, pending.reg) else { continue };
            let reads = used.reads && !pending.is_read();
            let follows = |event: Event| event.finishes == Some(pending.queue) && pending.queue.keeps_order();
            let disputed = match facts.event.filter(|&event| !reads && follows(event)) {
                _ if !reads && !used.writes => continue,
                // Mesa assumes that a result from a data share cannot overtake an earlier one; LLVM waits.
                Some(_) if pending.queue.bit() & LOADS == 0 => true,
                Some(event) if event.path != pending.path || !event.flat.is_empty() || are_split(chip) => {
                    pending.disputed
                }
                // LLVM assumes that RDNA3.5 may send a sample down the path of a plain load.
                Some(event) if event.path == Path::Sampler && chip.has(feature::RDNA3_5) => true,
                // Before GFX12, a load cannot overtake an earlier one of its kind.
                Some(_) => continue,
                _ => pending.disputed,
            };
            let is_other_half = pending.is_high.zip(used.is_high).is_some_and(|(loaded, used)| loaded != used);
            conflicts.push(Conflict {
                pending,
                reg,
                reads,
                disputed: disputed || !used.certain || is_other_half || pending.is_for_other_lanes,
            });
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
        // Automatic mode obeys disputed rules too.
        let binding = |conflict: &Conflict| !conflict.disputed || step.mode.automatic;
        let is_binding = conflicts.iter().any(binding);
        conflicts.retain(|conflict| binding(conflict) == is_binding);
        // For each counter, keep the operation that needs the lowest limit.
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
        let key = |pending: &Pending| {
            (pending.reg, pending.queue, pending.path, pending.is_high, pending.disputed, pending.is_for_other_lanes)
        };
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
        let text = format!("{does} {} some time later, counted by {}", describe(conflict.reg), name_of(chip, counter));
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
        remedy: Remedy::Insert(wait_for(chip, wait)),
    }
}
