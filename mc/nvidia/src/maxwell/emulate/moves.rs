//! Moves between registers, predicates, special registers and the threads of a warp.

use super::flow::flag_test;
use super::{Lowered, Lowering};
use crate::emulate::lower::boolean;
use crate::maxwell::table::{inst, name};

impl Lowering<'_> {
    pub fn moves(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::MOV | inst::MOV32I if self.fields.number(name::MASK) != 15 => {
                Err(self.refused(" with a mask of lanes"))
            }
            inst::MOV | inst::MOV32I => self.plain(|_, b, _| b),
            inst::SEL => {
                let condition = self.predicate(name::TAKE_A);
                self.selection(move |warp| warp.test(condition))
            }
            inst::S2R | inst::CS2R => self.special(),
            inst::LEPC => {
                let pc = self.pc as u32;
                self.plain(move |_, _, _| pc)
            }
            inst::PSET | inst::PSETP => {
                let (a, b, operation) = (self.predicate(name::A), self.predicate(name::B), self.own(name::OPERATION));
                self.outcome(move |warp| boolean(operation, warp.test(a), warp.test(b)))
            }
            inst::CSET | inst::CSETP => flag_test(self).and_then(|test| self.outcome(test)),
            inst::P2R => self.packed_predicates(true, name::SOURCE),
            inst::R2P => self.packed_predicates(false, name::D),
            inst::VOTE if self.inst.operand(name::A).is_some() => self.vote(),
            inst::SHFL => self.shuffle(),
            _ => return None,
        })
    }
}
