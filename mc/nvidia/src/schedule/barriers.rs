//! Tracks the pending results and sources of variable-latency instructions, and the scoreboard barriers that cover
//! them.

use std::hash::Hash;

use gpuas_mc::flow::NodeId;
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Remedy};
use rustc_hash::FxHashMap;

use super::facts::{Counting, Facts};
use super::operands::{Guard, Register};
use super::predicates::{Condition, Known};
use super::unit::Unit;
use super::{Code, Issued};
use crate::control::Control;
use crate::sass::tag;

const BARRIERS: usize = Control::BARRIERS as usize;
const MEMORY: u64 = tag::GLOBAL_MEMORY | tag::LOCAL_MEMORY | tag::SHARED_MEMORY;
/// The maximum latency that nouveau assumes for a conversion.
const CONVERTED: u8 = 15;
/// Mesa's library assumes that a conversion or `MUFU` has read its source after this many cycles.
const SURELY_READ: u8 = 60;

/// Which assumptions the analysis may make.
#[derive(Clone, Copy)]
pub enum Trust<'a> {
    /// Assume only that a barrier covers the instruction that set it.
    Barriers,
    /// Also assume what ptxas does: a unit works in order, and two instructions conflict only if some thread runs both.
    Compilers(&'a Known),
}

/// A register that an earlier instruction has yet to write or to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    pub register: Register,
    pub is_result: bool,
    pub node: NodeId,
    /// A wait for any of these barriers resolves the entry.
    pub barriers: u8,
    /// A wait for any of these shows that the instruction has read its sources. All bits are set once it has.
    read_by: u8,
    /// For each barrier, how many instructions have set it since.
    later: [u8; BARRIERS],
    /// Stall cycles since it issued, up to [`SURELY_READ`].
    age: u8,
    queue: Unit,
    /// Whether a later instruction of the same queue may overwrite the register without a wait.
    may_be_followed: bool,
    /// Whether a barrier of a later instruction of its queue counts for it.
    inherits: bool,
    /// If it does not inherit, the barriers that would have covered it. All bits are set once one has been waited for.
    implied_by: u8,
    /// Whether every path here includes a branch that hand-written code uses to skip the wait.
    is_doubtful: bool,
    /// The calls that it may have come through into this subroutine, as [`call_bit`]s.
    calls: u64,
    /// Its guard, for as long as that holds. It keeps apart the entries whose conditions differ.
    guard: Guard,
    /// The predicate condition that holds in the threads that ran it.
    condition: Condition,
}

impl Pending {
    /// Entries with the same key are merged.
    fn key(&self) -> impl Eq + Hash + use<> {
        (self.register.0, self.is_result, self.barriers, self.queue as u8, self.guard.index())
    }

    fn is_like(&self, other: &Self) -> bool {
        self.key() == other.key()
    }

    #[inline]
    fn blocks(&self, issued: Issued, trust: Trust) -> bool {
        let facts = issued.facts;
        let is_read = self.is_result && issued.needs(self.register);
        if !is_read && !facts.writes.contains(&self.register) {
            return false;
        }
        let Trust::Compilers(known) = trust else { return true };
        let is_queued_behind = facts.queue_for(self.is_result) == self.queue
            && facts.keeps_order()
            && self.may_be_followed
            && (self.inherits || !self.is_result || facts.follows_counted);
        (is_read || !is_queued_behind) && !self.condition.excludes(known.when_using(facts, self.register))
    }

    /// Whether hand-written code that is known to work assumes that the access has finished by now.
    fn is_surely_over(&self, cause: &Facts) -> bool {
        if cause.unit == Unit::Matrix {
            return self.age == SURELY_READ;
        }
        if cause.needs_own_barrier {
            return self.is_doubtful || self.implied_by == !0 && self.age == SURELY_READ;
        }
        let has_passed =
            if self.is_result { self.read_by == !0 && self.age >= CONVERTED } else { self.age == SURELY_READ };
        self.queue == Unit::Conversion && has_passed
    }

    /// Joins `other` into this entry conservatively, and returns whether that changed it.
    fn join(&mut self, other: &Self) -> bool {
        let before = *self;
        self.later = std::array::from_fn(|barrier| self.later[barrier].min(other.later[barrier]));
        self.age = self.age.min(other.age);
        self.read_by &= other.read_by;
        self.may_be_followed &= other.may_be_followed;
        self.inherits |= other.inherits;
        self.implied_by &= other.implied_by;
        self.is_doubtful &= other.is_doubtful;
        self.calls |= other.calls;
        self.condition = self.condition.or(other.condition);
        *self != before
    }
}

/// A bit that identifies a call site. Calls that share a bit only cost precision.
fn call_bit(block: u32) -> u64 {
    1 << (block % u64::BITS)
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
            self.0.retain_mut(|entry| {
                entry.read_by |= if entry.read_by & mask == 0 { 0 } else { !0 };
                entry.implied_by |= if entry.implied_by & mask == 0 { 0 } else { !0 };
                entry.barriers & mask == 0
            });
        }
    }

    pub fn forget(&mut self, entry: Pending) {
        self.0.retain(|other| !other.is_like(&entry));
    }

    /// Rewrites the conditions, and drops what no thread here has run.
    pub fn restate(&mut self, new: impl Fn(Condition) -> Condition) {
        self.0.retain_mut(|entry| {
            entry.condition = new(entry.condition);
            if !entry.condition.implies(entry.guard) {
                entry.guard = Guard::ALWAYS;
            }
            entry.condition != Condition::NEVER
        });
    }

    pub fn doubt_results(&mut self) {
        self.0.iter_mut().for_each(|entry| entry.is_doubtful |= entry.is_result);
    }

    pub fn call_from(&mut self, block: u32) {
        self.0.iter_mut().for_each(|entry| entry.calls = call_bit(block));
    }

    /// Drops what only another call brought into the subroutine.
    pub fn return_to(&mut self, block: u32) {
        self.0.retain_mut(|entry| std::mem::replace(&mut entry.calls, !0) & call_bit(block) != 0);
    }

    /// What `issued` must wait for, results first.
    pub fn blocker(&self, issued: Issued, trust: Trust) -> Option<Pending> {
        self.0
            .iter()
            .filter(|entry| entry.blocks(issued, trust))
            .max_by_key(|entry| (entry.is_result, entry.node))
            .copied()
    }

    /// Applies the waits of `issued`, and reports the waits that it lacks.
    pub fn check(&mut self, code: &Code, issued: Issued, known: &Known, found: &mut Vec<Hazard>) {
        self.wait(issued.control.wait | issued.facts.waits);
        if let Some((barrier, left)) = issued.facts.partial_wait {
            self.0.retain(|entry| entry.barriers & 1 << barrier == 0 || entry.later[usize::from(barrier)] < left);
        }
        let mut mended = issued;
        while let Some(entry) = self.blocker(issued, Trust::Compilers(known)) {
            let Some(cause) = code.issued(entry.node) else { break };
            found.push(self.hazard(code, &mut mended, cause, entry));
            self.wait(bit(own_barrier(cause, entry)));
            self.0.retain(|other| other.node != entry.node);
        }
        // Memory instructions have read their sources by the time that a barrier or a fence releases the thread.
        if issued.facts.has(tag::BARRIER | tag::FENCE) {
            let is_taken = |entry: &Pending| !entry.is_result && code.graph.facts(entry.node).has(MEMORY);
            self.0.retain(|entry| !is_taken(entry) || !entry.inherits);
            self.0.iter_mut().filter(|entry| is_taken(entry)).for_each(|entry| entry.implied_by = !0);
        }
    }

    pub fn start(&mut self, issued: Issued, trust: Trust) {
        let Issued { node, facts, control, .. } = issued;
        for entry in &mut self.0 {
            entry.age = SURELY_READ.min(entry.age + issued.cycles());
        }
        let is_trusting = matches!(trust, Trust::Compilers(_));
        let is_demanded = facts.counting == Counting::Required || facts.counting == Counting::Advisable && !is_trusting;
        if !is_demanded && (facts.counting == Counting::Never || control.barriers().next().is_none()) {
            return;
        }
        let written = bit(control.write_barrier);
        let covering = |is_result| if is_result { written } else { written | bit(control.read_barrier) };
        for entry in self.0.iter_mut().filter(|_| is_trusting) {
            for barrier in control.barriers().filter(|&barrier| entry.barriers & bit(Some(barrier)) != 0) {
                entry.later[usize::from(barrier)] = entry.later[usize::from(barrier)].saturating_add(1);
            }
            if entry.queue == facts.queue_for(entry.is_result) && facts.keeps_order() {
                *(if entry.inherits { &mut entry.barriers } else { &mut entry.implied_by }) |=
                    covering(entry.is_result);
                entry.read_by |= covering(false);
            }
        }
        let (guard, condition) = match trust {
            Trust::Barriers => (Guard::ALWAYS, Condition::ALWAYS),
            Trust::Compilers(known) => (facts.guard, known.given(facts.guard)),
        };
        // ptxas assumes that predicates and the carry are read at issue, and NAK does not.
        let sources = facts.sources().filter(|source| source.is_general() || !is_trusting);
        let results = facts.writes.iter().map(|&register| (register, true));
        let all = results.chain(sources.map(|register| (register, false)));
        for (register, is_result) in all.filter(|&(_, is_result)| is_demanded || covering(is_result) != 0) {
            // ptxas assumes that an access's predicate result is ready once its address has been read.
            let is_early =
                is_trusting && facts.unit == Unit::Memory && facts.needs_own_barrier && !register.is_general();
            let entry = Pending {
                register,
                is_result,
                node,
                barriers: covering(is_result && !is_early),
                read_by: covering(false),
                later: [0; BARRIERS],
                age: issued.cycles(),
                queue: facts.queue_for(is_result),
                may_be_followed: facts.may_be_followed || control.barriers().next().is_none(),
                inherits: !facts.needs_own_barrier
                    || if is_result { control.write_barrier } else { control.read_barrier }.is_none(),
                is_doubtful: false,
                implied_by: 0,
                calls: !0,
                guard,
                condition,
            };
            // Merge older entries that are resolved by whatever resolves the new one.
            let is_covered =
                |old: &mut Pending| Pending { barriers: old.barriers & entry.barriers, ..*old }.is_like(&entry);
            let condition = self.0.extract_if(.., is_covered).fold(condition, |either, old| either.or(old.condition));
            self.0.push(Pending { condition, ..entry });
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        let mut places: FxHashMap<_, _> = self.0.iter().map(Pending::key).zip(0..).collect();
        for entry in &other.0 {
            let place = *places.entry(entry.key()).or_insert(self.0.len());
            if let Some(known) = self.0.get_mut(place) {
                has_changed |= known.join(entry);
            } else {
                self.0.push(*entry);
                has_changed = true;
            }
        }
        has_changed
    }

    /// Builds the hazard, and adds the wait to `user` so that the advice for its next hazard includes both.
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
        let is_read = entry.is_result && user.needs(entry.register);
        let (code_name, message) = match (entry.is_result, is_read) {
            (true, true) => ("W0930", format!("`{name}` is read before the wait for its value")),
            (true, false) => ("W0930", format!("`{name}` is overwritten while an earlier result for it is on its way")),
            (false, _) => ("W0931", format!("`{name}` is overwritten before an earlier instruction has read it")),
        };
        let counted = own.map_or("and sets no barrier for that".into(), |number| {
            format!("counted by {}", code.barrier_name(number))
        });
        let label = match () {
            _ if !is_read => format!("writes `{name}`"),
            _ if user.facts.has(tag::EXITS) && entry.register.is_general() => format!("hands `{name}` on as an output"),
            _ if user.facts.has(tag::CALL) => format!("calls a function that may read `{name}`"),
            _ => format!("reads `{name}`"),
        };
        Hazard {
            node: user.node,
            code: code_name,
            group: if cause.is_unscheduled() || entry.is_surely_over(cause.facts) { DISPUTED } else { HAZARDS },
            message,
            label,
            causes: vec![(
                cause.node,
                format!("{} `{name}` some time later, {counted}", if entry.is_result { "writes" } else { "reads" }),
            )],
            remedy,
        }
    }
}

/// The barrier of its own instruction that ends `entry` soonest.
pub fn own_barrier(cause: Issued, entry: Pending) -> Option<u8> {
    let Control { read_barrier, write_barrier, .. } = cause.control;
    read_barrier.filter(|_| !entry.is_result).or(write_barrier).filter(|&number| number < Control::BARRIERS)
}
