//! The results and sources of variable-latency instructions, and the barriers that cover them.

use super::facts::{Guard, MEMORY, Register};
use super::{Code, Issued};
use crate::hazard::{DISPUTED, HAZARDS, Hazard, NodeId, Remedy};
use crate::target::maxwell::control::Control;
use crate::target::maxwell::table::tag;

const BARRIERS: usize = Control::BARRIERS as usize;
const ARITHMETIC: u64 = tag::DOUBLE | tag::HALF | tag::MULTIPLIER;
/// Mesa's library takes it that after so many cycles a conversion or `MUFU` has read its source.
const SURELY_READ: u8 = 60;

/// How much may be taken for granted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    /// Only that a barrier covers the instruction that set it.
    Barriers,
    /// Also what ptxas relies on: a unit works in order, and opposite guards never meet.
    Compilers,
}

/// A register that an earlier instruction has yet to write or to read.
#[derive(Clone, Copy, Debug)]
pub struct Pending {
    pub register: Register,
    pub is_result: bool,
    pub node: NodeId,
    /// A wait for any of these barriers ends it.
    pub barriers: u8,
    /// For each of them, how many instructions have set it since.
    later: [u8; BARRIERS],
    /// Stall cycles since it issued, up to [`SURELY_READ`].
    age: u8,
    unit: u8,
    guard: Guard,
}

impl Pending {
    fn is_like(&self, other: &Self) -> bool {
        let key = |entry: &Self| (entry.register, entry.is_result, entry.barriers, entry.unit, entry.guard);
        key(self) == key(other)
    }

    fn blocks(&self, issued: Issued, trust: Trust) -> bool {
        let facts = issued.facts;
        // ptxas lets a unit overwrite its own pending registers, unless that unit does arithmetic.
        let is_queued_behind =
            || trust == Trust::Compilers && facts.unit() == self.unit && facts.keeps_order() && !facts.has(ARITHMETIC);
        let is_used = facts.writes.contains(&self.register) && !is_queued_behind()
            || self.is_result && facts.reads.contains(&self.register);
        is_used && !self.guard.excludes(facts.guard)
    }
}

pub fn bit(barrier: Option<u8>) -> u8 {
    barrier.filter(|&number| number < Control::BARRIERS).map_or(0, |number| 1 << number)
}

#[derive(Clone, Default)]
pub struct InFlight(Vec<Pending>);

impl InFlight {
    pub fn all(&self) -> &[Pending] {
        &self.0
    }

    pub fn wait(&mut self, mask: u8) {
        if mask != 0 {
            self.0.retain(|entry| entry.barriers & mask == 0);
        }
    }

    pub fn forget(&mut self, entry: Pending) {
        self.0.retain(|other| !other.is_like(&entry));
    }

    /// What `issued` must wait for, results first.
    pub fn blocker(&self, issued: Issued, trust: Trust) -> Option<Pending> {
        self.0
            .iter()
            .filter(|entry| entry.blocks(issued, trust))
            .max_by_key(|entry| (entry.is_result, entry.node))
            .copied()
    }

    /// Makes the waits of `issued`, and reports those that it lacks.
    pub fn check(&mut self, code: &Code, issued: Issued, found: &mut Vec<Hazard>) {
        self.wait(issued.control.wait | issued.facts.waits);
        if let Some((barrier, left)) = issued.facts.partial_wait {
            self.0.retain(|entry| entry.barriers & 1 << barrier == 0 || entry.later[usize::from(barrier)] < left);
        }
        let mut mended = issued;
        while let Some(entry) = self.blocker(issued, Trust::Compilers) {
            let Some(cause) = code.issued(entry.node) else { break };
            found.push(self.hazard(code, &mut mended, cause, entry));
            self.wait(bit(own_barrier(cause, entry)));
            self.0.retain(|other| other.node != entry.node);
        }
        // Memory has taken its sources by the time that a barrier or a fence lets the thread go on.
        if issued.facts.has(tag::BARRIER | tag::FENCE) {
            self.0.retain(|entry| entry.is_result || 1 << entry.unit & MEMORY == 0);
        }
    }

    pub fn start(&mut self, issued: Issued, trust: Trust) {
        let Issued { node, facts, control } = issued;
        for entry in &mut self.0 {
            entry.guard = entry.guard.after(&facts.writes);
            entry.age = SURELY_READ.min(entry.age + issued.cycles());
        }
        if !has_variable_latency(issued) {
            return;
        }
        let (written, unit) = (bit(control.write_barrier), facts.unit());
        let covering = |is_result| if is_result { written } else { written | bit(control.read_barrier) };
        for entry in self.0.iter_mut().filter(|_| trust == Trust::Compilers) {
            for barrier in control.barriers().filter(|&barrier| entry.barriers & bit(Some(barrier)) != 0) {
                entry.later[usize::from(barrier)] = entry.later[usize::from(barrier)].saturating_add(1);
            }
            if entry.unit == unit && facts.keeps_order() {
                entry.barriers |= covering(entry.is_result);
            }
        }
        let guard = if trust == Trust::Compilers { facts.guard.after(&facts.writes) } else { Guard::ALWAYS };
        let results = facts.writes.iter().map(|&register| (register, true));
        for (register, is_result) in results.chain(facts.general_reads().map(|register| (register, false))) {
            let entry = Pending {
                register,
                is_result,
                node,
                barriers: covering(is_result),
                later: [0; BARRIERS],
                age: issued.cycles(),
                unit,
                guard,
            };
            // Whatever ends the new one ends such an older one too.
            self.0.retain(|old| !Pending { barriers: old.barriers & entry.barriers, ..*old }.is_like(&entry));
            self.0.push(entry);
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for entry in &other.0 {
            let Some(known) = self.0.iter_mut().find(|known| known.is_like(entry)) else {
                self.0.push(*entry);
                has_changed = true;
                continue;
            };
            let fewest = std::array::from_fn(|barrier| known.later[barrier].min(entry.later[barrier]));
            has_changed |= std::mem::replace(&mut known.later, fewest) != fewest || entry.age < known.age;
            known.age = known.age.min(entry.age);
        }
        has_changed
    }

    /// `user` gains the wait, so that the advice of its next hazard has both.
    fn hazard(&self, code: &Code, user: &mut Issued, cause: Issued, entry: Pending) -> Hazard {
        let name = code.name(entry.register);
        let own = own_barrier(cause, entry);
        let busy = self.0.iter().fold(0, |all, entry| all | entry.barriers);
        let barrier = own.unwrap_or((busy.trailing_ones() as u8).min(Control::BARRIERS - 1));
        user.control.wait |= 1 << barrier;
        let remedy = if own.is_some() {
            code.change(*user, "wait for that barrier: change this control code")
        } else {
            let mut control = Control { stall: cause.control.stall.max(2), ..cause.control };
            *(if entry.is_result { &mut control.write_barrier } else { &mut control.read_barrier }) = Some(barrier);
            let (there, here) = (code.spell(control), code.spell(user.control));
            Remedy::Change(format!("set a barrier there with `{there}`, and wait for it here with `{here}`"), None)
        };
        let is_long_ago =
            !entry.is_result && entry.age == SURELY_READ && cause.facts.has(tag::CONVERSION | tag::TRANSCENDENTAL);
        let is_read = entry.is_result && user.facts.reads.contains(&entry.register);
        let (code_name, message) = match (entry.is_result, is_read) {
            (true, true) => ("W0930", format!("`{name}` is read before the wait for its value")),
            (true, false) => ("W0930", format!("`{name}` is overwritten while an earlier result for it is on its way")),
            (false, _) => ("W0931", format!("`{name}` is overwritten before an earlier instruction has read it")),
        };
        let counted = own.map_or("and sets no barrier for that".into(), |number| {
            format!("counted by {}", code.barrier_name(number))
        });
        Hazard {
            node: user.node,
            code: code_name,
            group: if cause.is_unscheduled() || is_long_ago { DISPUTED } else { HAZARDS },
            message,
            label: format!("{} `{name}`", if is_read { "reads" } else { "writes" }),
            causes: vec![(
                cause.node,
                format!("{} `{name}` some time later, {counted}", if entry.is_result { "writes" } else { "reads" }),
            )],
            remedy,
        }
    }
}

pub fn has_variable_latency(issued: Issued) -> bool {
    issued.facts.is_variable() && !(issued.facts.may_go_without_barrier() && issued.control.barriers().next().is_none())
}

/// The barrier of its own instruction that ends `entry` soonest.
pub fn own_barrier(cause: Issued, entry: Pending) -> Option<u8> {
    let Control { read_barrier, write_barrier, .. } = cause.control;
    read_barrier.filter(|_| !entry.is_result).or(write_barrier).filter(|&number| number < Control::BARRIERS)
}
