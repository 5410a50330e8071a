//! Describes the logic with which an instruction computes its predicate results.

use gpuas_mc::isa::Inst;

use super::table::{inst, name};
use crate::sass::operands::{choice, combined, comparison, guard, is_zero, operation};
use crate::schedule::{Guard, Logic, Operation, Term};

pub fn logic_of(inst: &Inst) -> Option<Logic> {
    let term = match inst.id {
        inst::R2P if is_zero(inst, name::A) => {
            let (first, second, other) = (Guard::ALWAYS, Guard::ALWAYS, Guard::ALWAYS.opposite());
            return Some(Logic { first, second, term: Term::Unknown, operation: Operation::And, other });
        }
        inst::PSETP => {
            Term::Predicates(guard(inst, name::A)?, operation(inst, name::OPERATION)?, guard(inst, name::B)?)
        }
        inst::ISETP if choice(inst, name::X, name::X) == Some(0) => {
            comparison(inst).map_or(Term::Unknown, Term::Comparison)
        }
        inst::ISETP | inst::FSETP | inst::DSETP | inst::CSETP | inst::VSETP => Term::Unknown,
        _ => return None,
    };
    combined(inst, term)
}
