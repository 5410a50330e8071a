//! The operations that finish in their own time, and the `s_waitcnt` that each needs.
//!
//! A counter says how many of its operations are outstanding. Operations of one kind finish in order, so waiting until
//! at most `n` are left covers one that has `n` of its kind after it.

use super::facts::{Facts, Use, describe, overlap};
use super::wait_states::is_global;
use crate::hazard::{DISPUTED, HAZARDS, Hazard, NodeId, Remedy, Step};
use crate::isa::{Inst, OperandValue, Reg};
use crate::target::gfx6::codecs::COUNTERS;
use crate::target::gfx6::registers::{VCC, VCCZ};
use crate::target::gfx6::table::{class, name, tag};
use gpuas_objfmt::Order;

const VM: usize = 0;
const EXP: usize = 1;
const LGKM: usize = 2;

/// A kind of operation on one counter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    Memory,
    StoreData,
    GlobalData,
    Pixels,
    Positions,
    Parameters,
    Local,
    Global,
    /// Scalar loads alone finish in any order.
    Scalar,
    Messages,
}

impl Queue {
    fn counter(self) -> usize {
        match self {
            Self::Memory => VM,
            Self::StoreData | Self::GlobalData | Self::Pixels | Self::Positions | Self::Parameters => EXP,
            Self::Local | Self::Global | Self::Scalar | Self::Messages => LGKM,
        }
    }

    const fn bit(self) -> u16 {
        1 << self as u16
    }
}

/// The queues of each counter.
const QUEUES: [u16; 3] = [
    Queue::Memory.bit(),
    Queue::StoreData.bit()
        | Queue::GlobalData.bit()
        | Queue::Pixels.bit()
        | Queue::Positions.bit()
        | Queue::Parameters.bit(),
    Queue::Local.bit() | Queue::Global.bit() | Queue::Scalar.bit() | Queue::Messages.bit(),
];

/// What an instruction leaves outstanding.
#[derive(Clone, Copy)]
pub struct Event {
    /// Counts it until it has finished, and its results have arrived.
    finishes: Option<Queue>,
    /// Counts it until it has read its data.
    reads: Option<Queue>,
    /// Loads through the sampler may overtake the others on the way to the registers, and the reverse.
    samples: bool,
}

impl Event {
    pub fn of(inst: &Inst) -> Option<Self> {
        let has = |tags| inst.tags & tags != 0;
        let operand = |name| inst.operands.iter().find(|operand| operand.name == name).map(|operand| operand.value);
        let (finishes, reads) = match () {
            // The cache instructions are not counted, by either compiler.
            _ if has(tag::VMEM) && operand(name::RESOURCE).is_some() => {
                (Some(Queue::Memory), has(tag::STORE).then_some(Queue::StoreData))
            }
            _ if has(tag::SMEM) => (Some(Queue::Scalar), None),
            _ if has(tag::DS) && is_global(inst) => (Some(Queue::Global), Some(Queue::GlobalData)),
            _ if has(tag::DS) => (Some(Queue::Local), None),
            _ if has(tag::MESSAGE) => (Some(Queue::Messages), None),
            _ if has(tag::EXPORT) => match operand(name::TARGET) {
                Some(OperandValue::Choice(32..)) => (None, Some(Queue::Parameters)),
                Some(OperandValue::Choice(12..)) => (None, Some(Queue::Positions)),
                _ => (None, Some(Queue::Pixels)),
            },
            _ => return None,
        };
        Some(Self { finishes, reads, samples: operand(name::SAMPLER).is_some() })
    }
}

/// Registers that an operation has yet to write, or on `expcnt` to read.
#[derive(Clone, Copy)]
struct Pending {
    reg: Reg,
    queue: Queue,
    samples: bool,
    /// The fewest operations of its kind that have come after it, on any path.
    later: u8,
    /// A wait has covered it for one compiler and not for the other.
    disputed: bool,
    node: NodeId,
}

#[derive(Clone, Default)]
pub struct Outstanding {
    pending: Vec<Pending>,
    /// The queues that may not be empty.
    busy: u16,
    /// The last scalar load, if one may be in flight.
    scalar_load: Option<NodeId>,
    /// A scalar load that has been in flight since `vcc` was last written.
    spoils_vccz: Option<NodeId>,
    /// The last LDS instruction, if one may be in flight.
    local_access: Option<NodeId>,
}

/// A limit for each counter.
type Wait = [u8; 3];
const NO_WAIT: Wait = [COUNTERS[VM].max, COUNTERS[EXP].max, COUNTERS[LGKM].max];
const ALL_LGKM: Wait = [NO_WAIT[VM], NO_WAIT[EXP], 0];

/// An operand that meets a pending operation.
struct Conflict {
    pending: Pending,
    reg: Reg,
    reads: bool,
    disputed: bool,
}

impl Outstanding {
    /// Gives the number of instructions that the remedies add before this one.
    pub fn step(&mut self, step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        let facts = step.facts;
        if facts.has(tag::WAIT) {
            self.wait(COUNTERS.map(|counter| counter.limit(facts.number.into())));
            return 0;
        }
        let mut inserted = 0;
        if self.spoils_vccz.is_some() {
            inserted += self.check_vccz(step, found);
        }
        if facts.has(tag::BARRIER) {
            inserted += self.check_barrier(step, found);
        }
        // Automatic mode cannot see the code at the other end of a call or a return, so it leaves nothing in flight.
        if step.mode.automatic && step.written && facts.has(tag::CALL | tag::INDIRECT) {
            let all = self.pending.iter().map(|&pending| Conflict {
                pending,
                reg: pending.reg,
                reads: false,
                disputed: false,
            });
            inserted += self.resolve(all.collect(), step, found);
        } else if self
            .pending
            .iter()
            .any(|pending| facts.uses.iter().any(|used| overlap(used.reg, pending.reg).is_some()))
        {
            inserted += self.resolve(self.conflicts(facts), step, found);
        }
        if let Some(event) = facts.event {
            self.start(event, step);
        }
        inserted
    }

    /// LLVM holds that a counter with several kinds outstanding counts down in any order; Mesa does not.
    fn is_mixed(&self, counter: usize) -> bool {
        (self.busy & QUEUES[counter]).count_ones() > 1
    }

    fn wait(&mut self, limits: Wait) {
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
        if limits[LGKM] == 0 {
            (self.scalar_load, self.local_access) = (None, None);
        }
    }

    fn start(&mut self, event: Event, step: &Step<Facts>) {
        for queue in [event.finishes, event.reads].into_iter().flatten() {
            let (counter, is_data) = (queue.counter(), queue.counter() == EXP);
            let holds = |used: &&Use| match queue {
                Queue::StoreData => used.name == name::DATA,
                _ if is_data => used.reads && used.reg.class == class::VGPR,
                _ => used.writes,
            };
            let held = || step.facts.uses.iter().filter(holds);
            let max = COUNTERS[counter].max;
            self.busy |= queue.bit();
            self.pending.retain_mut(|pending| {
                if pending.queue != queue || queue == Queue::Scalar {
                    return true;
                }
                // LLVM holds that `expcnt` stalls when it is full, so that the oldest operation is done by then.
                pending.disputed |= is_data && pending.later + 1 == max;
                pending.later = (pending.later + 1).min(max - 1);
                !held().any(|used| used.reg == pending.reg && pending.samples == event.samples)
            });
            let new = |used: &Use| Pending {
                reg: used.reg,
                queue,
                samples: event.samples,
                later: 0,
                disputed: false,
                node: step.node,
            };
            self.pending.extend(held().map(new));
        }
        match event.finishes {
            Some(Queue::Scalar) => (self.scalar_load, self.spoils_vccz) = (Some(step.node), Some(step.node)),
            Some(Queue::Local) => self.local_access = Some(step.node),
            _ => {}
        }
    }

    fn conflicts(&self, facts: &Facts) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for (&pending, used) in
            self.pending.iter().flat_map(|pending| facts.uses.iter().map(move |used| (pending, used)))
        {
            let Some(reg) = overlap(used.reg, pending.reg) else { continue };
            let reads = used.reads && pending.queue.counter() != EXP;
            let follows = |event: Event| event.finishes == Some(pending.queue) && pending.queue != Queue::Scalar;
            let disputed = match facts.event.filter(|&event| !reads && follows(event)) {
                _ if !reads && !used.writes => continue,
                // A result cannot overtake an earlier one of its kind.
                Some(event) if pending.queue == Queue::Memory && event.samples == pending.samples => continue,
                // Mesa holds the same of the data shares; LLVM waits.
                Some(_) if pending.queue != Queue::Memory => true,
                _ => pending.disputed,
            };
            conflicts.push(Conflict { pending, reg, reads, disputed });
        }
        conflicts
    }

    fn resolve(&mut self, mut conflicts: Vec<Conflict>, step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        // Automatic mode keeps to every rule.
        let binding = |conflict: &Conflict| !conflict.disputed || step.mode.automatic;
        let is_binding = conflicts.iter().any(binding);
        conflicts.retain(|conflict| binding(conflict) == is_binding);
        // Of each counter, the operation that needs the lowest limit.
        conflicts.order_by_key(|conflict| (conflict.pending.queue.counter(), conflict.pending.later, !conflict.reads));
        conflicts.dedup_by_key(|conflict| conflict.pending.queue.counter());
        let mut wait = NO_WAIT;
        for Conflict { pending, .. } in &conflicts {
            let counter = pending.queue.counter();
            wait[counter] = if self.is_mixed(counter) { 0 } else { pending.later };
        }
        let Some(main) = conflicts.iter().min_by_key(|conflict| !conflict.reads) else { return 0 };
        found.push(hazard(step.node, main, &conflicts, wait));
        if is_binding {
            self.wait(wait);
        } else {
            self.pending
                .retain(|pending| !pending.disputed || conflicts.iter().all(|met| met.pending.node != pending.node));
        }
        is_binding.into()
    }

    fn check_barrier(&mut self, step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        let Some(access) = self.local_access.take() else { return 0 };
        found.push(Hazard {
            node: step.node,
            code: "W0914",
            group: DISPUTED,
            message: "an LDS access may still be in flight at this barrier".into(),
            label: "the other wavefronts go on from here".into(),
            causes: vec![(access, "this finishes some time later, counted by lgkmcnt".into())],
            remedy: Remedy::Insert(vec![wait_text(ALL_LGKM)]),
        });
        if step.mode.automatic {
            self.wait(ALL_LGKM);
        }
        step.mode.automatic.into()
    }

    fn check_vccz(&mut self, step: &Step<Facts>, found: &mut Vec<Hazard>) -> u8 {
        let mut inserted = 0;
        if let Some(load) = self.spoils_vccz.filter(|_| step.facts.uses.iter().any(|used| used.reg == VCCZ)) {
            let wait = self.scalar_load.map(|_| ALL_LGKM);
            let lines: Vec<_> = wait.map(wait_text).into_iter().chain(["s_mov_b64 vcc, vcc".into()]).collect();
            if step.mode.automatic {
                inserted = lines.len() as u8;
                self.wait(wait.unwrap_or(NO_WAIT));
            }
            found.push(Hazard {
                node: step.node,
                code: "W0913",
                group: DISPUTED,
                message: "a scalar load may have corrupted `vccz`".into(),
                label: "tests `vccz`".into(),
                causes: vec![(load, "this load was in flight after `vcc` was last written".into())],
                remedy: Remedy::Insert(lines),
            });
            self.spoils_vccz = None;
        }
        if step.facts.uses.iter().any(|used| used.writes && used.reg == VCC) {
            self.spoils_vccz = self.scalar_load;
        }
        inserted
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let mut changed = other.busy & !self.busy != 0;
        self.busy |= other.busy;
        for (own, new) in [
            (&mut self.scalar_load, other.scalar_load),
            (&mut self.spoils_vccz, other.spoils_vccz),
            (&mut self.local_access, other.local_access),
        ] {
            changed |= own.is_none() && new.is_some();
            *own = own.or(new);
        }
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

fn wait_text(wait: Wait) -> String {
    let limits = COUNTERS.iter().zip(wait).filter(|(counter, limit)| *limit < counter.max);
    limits.fold("s_waitcnt".into(), |text, (counter, limit)| format!("{text} {}({limit})", counter.name))
}

fn hazard(node: NodeId, main: &Conflict, all: &[Conflict], wait: Wait) -> Hazard {
    let register = describe(main.reg);
    let (code, message) = match main.pending.queue.counter() {
        EXP => ("W0911", format!("{register} is overwritten while an earlier instruction may still read it")),
        _ if main.reads => ("W0910", format!("{register} is read before the wait for its value")),
        _ => ("W0910", format!("{register} is overwritten while an earlier result is on its way to it")),
    };
    let cause = |conflict: &Conflict| {
        let counter = conflict.pending.queue.counter();
        let does = if counter == EXP { "reads" } else { "writes" };
        let text = format!("{does} {} some time later, counted by {}", describe(conflict.reg), COUNTERS[counter].name);
        (conflict.pending.node, text)
    };
    Hazard {
        node,
        code,
        group: if main.disputed { DISPUTED } else { HAZARDS },
        message,
        label: format!("{} {register}", if main.reads { "reads" } else { "overwrites" }),
        causes: all.iter().map(cause).collect(),
        remedy: Remedy::Insert(vec![wait_text(wait)]),
    }
}
