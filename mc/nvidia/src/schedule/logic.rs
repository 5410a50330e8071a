//! Describes the logic with which an instruction computes its predicate results.

use super::operands::{Guard, Register};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    And,
    Or,
    Xor,
}

/// A test of a register against a number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Comparison {
    pub register: Register,
    pub number: i64,
    pub is_signed: bool,
    /// The outcomes that pass, as a set of the three below.
    pub passes: u8,
}

impl Comparison {
    const LESS: u8 = 1;
    const EQUAL: u8 = 2;
    const GREATER: u8 = 4;

    pub fn opposite(self) -> Self {
        Self { passes: self.passes ^ (Self::LESS | Self::EQUAL | Self::GREATER), ..self }
    }

    /// Whether no value passes both.
    pub fn excludes(self, other: Self) -> bool {
        let (low, high) = if self.number <= other.number { (self, other) } else { (other, self) };
        let overlap = if low.number == high.number {
            low.passes & high.passes
        } else {
            low.passes & Self::GREATER | high.passes & Self::LESS
        };
        (self.register, self.is_signed) == (other.register, other.is_signed) && overlap == 0
    }
}

#[derive(Clone, Copy)]
pub enum Term {
    Unknown,
    Predicates(Guard, Operation, Guard),
    Comparison(Comparison),
}

/// The predicate `second` gets `!term operation other`, and every other that is written gets `term operation other`.
#[derive(Clone, Copy)]
pub struct Logic {
    pub first: Guard,
    pub second: Guard,
    pub term: Term,
    pub operation: Operation,
    pub other: Guard,
}

impl Logic {
    /// What its first result, or the opposite of that, says about a register.
    pub fn bounds(&self) -> impl Iterator<Item = (Guard, Comparison)> {
        let both = match (self.term, self.operation) {
            (Term::Comparison(comparison), Operation::And) if self.first != Guard::ALWAYS => {
                Some([(self.first, comparison), (self.first.opposite(), comparison.opposite())])
            }
            _ => None,
        };
        both.into_iter().flatten().take(if self.other == Guard::ALWAYS { 2 } else { 1 })
    }

    /// The results that cannot both be true, both ways round.
    pub fn exclusions(&self) -> impl Iterator<Item = (Guard, Guard)> {
        let are_exclusive = self.operation == Operation::And && ![self.first, self.second].contains(&Guard::ALWAYS);
        are_exclusive.then_some([(self.first, self.second), (self.second, self.first)]).into_iter().flatten()
    }
}
