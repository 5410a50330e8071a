//! A dataflow analysis of predicate values, so that two instructions that no thread runs both of are not treated as
//! conflicting.
//!
//! Hand-written loops rely on this: they guard a load with a predicate that implies the loop branch's predicate.

use arrayvec::ArrayVec;

use super::facts::Facts;
use super::logic::{Comparison, Operation, Term};
use super::operands::{Guard, Register};

/// Guards that all hold, with a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(u32);

impl Condition {
    pub const ALWAYS: Self = Self(Guard::ALWAYS.bit());
    pub const NEVER: Self = Self(!0);

    fn of(guard: Guard) -> Self {
        Self::ALWAYS.and(Self(guard.bit()))
    }

    pub fn and(self, other: Self) -> Self {
        let both = self.0 | other.0;
        // A guard and its opposite lie 16 bits apart.
        if both & both.rotate_left(16) == 0 { Self(both) } else { Self::NEVER }
    }

    /// What holds in either case.
    pub fn or(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn implies(self, guard: Guard) -> bool {
        self.0 & guard.bit() != 0
    }

    pub fn excludes(self, other: Self) -> bool {
        self.and(other) == Self::NEVER
    }
}

/// What follows from a value being true, and from its being false.
#[derive(Clone, Copy)]
struct Cases {
    if_true: Condition,
    if_false: Condition,
}

impl Cases {
    const UNKNOWN: Self = Self { if_true: Condition::ALWAYS, if_false: Condition::ALWAYS };

    fn combine(self, operation: Operation, other: Self) -> Self {
        match operation {
            Operation::And => {
                Self { if_true: self.if_true.and(other.if_true), if_false: self.if_false.or(other.if_false) }
            }
            Operation::Or => {
                Self { if_true: self.if_true.or(other.if_true), if_false: self.if_false.and(other.if_false) }
            }
            Operation::Xor => Self::UNKNOWN,
        }
    }
}

/// The predicates that an instruction writes, each with what its new value says about the old ones.
pub struct Change(ArrayVec<(Guard, Cases), 7>);

impl Change {
    /// Rewrites a condition on the old predicate values in terms of the new values.
    pub fn apply(&self, old: Condition) -> Condition {
        if old == Condition::NEVER {
            return old;
        }
        self.0.iter().fold(old, |new, &(predicate, cases)| {
            let rest = Condition(new.0 & !(predicate.bit() | predicate.opposite().bit()));
            match (old.excludes(cases.if_true), old.excludes(cases.if_false)) {
                (true, _) => rest.and(Condition::of(predicate.opposite())),
                (_, true) => rest.and(Condition::of(predicate)),
                _ => rest,
            }
        })
    }
}

#[derive(Clone)]
pub struct Known {
    /// For each guard, the condition that holds in a thread that gets here and passes it.
    implied: [Condition; Guard::COUNT],
    /// What some guards say about a register.
    bounds: Vec<(Guard, Comparison)>,
    /// False until some path gets here.
    is_reached: bool,
}

impl Default for Known {
    fn default() -> Self {
        Self { implied: [Condition::NEVER; Guard::COUNT], bounds: Vec::new(), is_reached: false }
    }
}

impl Known {
    pub fn nothing() -> Self {
        let implied = std::array::from_fn(|index| Condition::of(Guard::numbered(index)));
        Self { implied, bounds: Vec::new(), is_reached: true }
    }

    pub fn given(&self, guard: Guard) -> Condition {
        self.implied[guard.index()]
    }

    /// The condition that holds in the threads in which an instruction uses `register`. All of them test its guard.
    pub fn when_using(&self, facts: &Facts, register: Register) -> Condition {
        self.given(if register == facts.guard.predicate() { Guard::ALWAYS } else { facts.guard })
    }

    /// Keeps only the threads that pass `guard`, and returns the condition that holds in them.
    pub fn assume(&mut self, guard: Guard) -> Condition {
        let given = self.given(guard);
        self.implied = self.implied.map(|condition| condition.and(given));
        given
    }

    /// None if the instruction writes no predicate.
    pub fn step(&mut self, facts: &Facts) -> Option<Change> {
        let change = facts.written_predicates().next().map(|_| self.write_predicates(facts));
        let is_written = |register: Register| facts.writes.contains(&register);
        self.bounds.retain(|(guard, comparison)| !is_written(guard.predicate()) && !is_written(comparison.register));
        if let Some(logic) = facts.logic.as_ref().filter(|_| facts.guard == Guard::ALWAYS) {
            self.bounds.extend(logic.bounds());
            for (guard, other) in logic.exclusions() {
                self.implied[guard.index()] = self.given(guard).and(Condition::of(other.opposite()));
            }
        }
        change
    }

    fn write_predicates(&mut self, facts: &Facts) -> Change {
        let change = Change(facts.written_predicates().map(|written| (written, self.result(facts, written))).collect());
        self.implied = self.implied.map(|condition| change.apply(condition));
        for &(predicate, cases) in &change.0 {
            for (guard, old) in [(predicate, cases.if_true), (predicate.opposite(), cases.if_false)] {
                self.implied[guard.index()] = change.apply(old).and(Condition::of(guard));
            }
        }
        change
    }

    pub fn join(&mut self, other: &Self) -> bool {
        if !self.is_reached {
            self.clone_from(other);
            return other.is_reached;
        }
        let (implied, bounds) = (self.implied, self.bounds.len());
        if other.is_reached {
            self.implied = std::array::from_fn(|index| implied[index].or(other.implied[index]));
            self.bounds.retain(|bound| other.bounds.contains(bound));
        }
        self.implied != implied || self.bounds.len() != bounds
    }

    fn cases(&self, guard: Guard) -> Cases {
        Cases { if_true: self.given(guard), if_false: self.given(guard.opposite()) }
    }

    /// A comparison that holds rules out the guards whose comparisons contradict it.
    fn compared(&self, comparison: Comparison) -> Condition {
        let ruled_out = self.bounds.iter().filter(|(_, earlier)| earlier.excludes(comparison));
        ruled_out.fold(Condition::ALWAYS, |all, (guard, _)| all.and(self.given(guard.opposite())))
    }

    fn result(&self, facts: &Facts, predicate: Guard) -> Cases {
        let new = facts.logic.map_or(Cases::UNKNOWN, |logic| {
            let term = match logic.term {
                Term::Unknown => Cases::UNKNOWN,
                Term::Predicates(a, operation, b) => self.cases(a).combine(operation, self.cases(b)),
                Term::Comparison(comparison) => {
                    Cases { if_true: self.compared(comparison), if_false: self.compared(comparison.opposite()) }
                }
            };
            let term =
                if predicate == logic.second { Cases { if_true: term.if_false, if_false: term.if_true } } else { term };
            term.combine(logic.operation, self.cases(logic.other))
        });
        // Threads that fail the guard keep the old value.
        let (guard, old) = (self.cases(facts.guard), self.cases(predicate));
        let either = |new: Condition, old: Condition| new.and(guard.if_true).or(old.and(guard.if_false));
        Cases { if_true: either(new.if_true, old.if_true), if_false: either(new.if_false, old.if_false) }
    }
}
