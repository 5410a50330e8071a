//! Moves between registers, predicates, special registers and the threads of a warp.

use gpuas_mc::emulate::each_lane;

use super::{Lowered, Lowering, Warp};
use crate::emulate::bits::extend;
use crate::emulate::lower::{lanes, mask, simple};
use crate::emulate::warp::LANES;
use crate::volta::table::{inst, name};

impl Lowering<'_> {
    pub fn moves(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::MOV if self.fields.number(name::MASK) != 15 => Err(self.refused(" with a mask of lanes")),
            inst::MOV | inst::UMOV => self.plain(|_, b, _| b),
            inst::SEL | inst::USEL => {
                let condition = self.predicate(name::CHOOSE);
                self.selection(move |warp| warp.test(condition))
            }
            inst::S2R | inst::S2UR | inst::CS2R => self.special(),
            inst::P2R | inst::UP2UR => self.packed_predicates(true, name::ALL),
            inst::R2P | inst::UR2UP => self.packed_predicates(false, name::ALL),
            inst::R2UR if !self.is(name::OR) => self.to_uniform(),
            inst::VOTE | inst::VOTEU => self.vote(),
            inst::SHFL => self.shuffle(),
            inst::MATCH => self.matching(),
            inst::REDUX => self.reduction(),
            inst::ELECT if self.inst.operand(name::AMONG).is_some() => self.election(),
            inst::LEPC | inst::ULEPC => self.result().and_then(|result| {
                let address = self.inst.target(self.kernel.code.machine.isa, self.pc as u64).unwrap_or(self.pc as u64);
                simple(move |warp: &mut Warp| warp.write_wide(result, &[address; LANES], true))
            }),
            _ => return None,
        })
    }

    fn to_uniform(&self) -> Lowered {
        let (result, a, differs) = (self.result()?, self.source(name::A)?, self.predicate(name::P).index);
        simple(move |warp: &mut Warp| {
            let (values, first) = (warp.read(a), warp.first());
            warp.write(result, &values);
            warp.set(differs, mask(|lane| values[lane] != values[first]));
        })
    }

    fn matching(&self) -> Lowered {
        let (result, a, is_pair) = (self.result()?, self.source(name::A)?, self.count(name::A) == 2);
        let (needs_all, outcome) = (self.inst.operand(name::P).is_some(), self.predicate(name::P).index);
        simple(move |warp: &mut Warp| {
            let (values, acting) = (warp.read_wide(a, is_pair), warp.acting);
            let alike = lanes(|lane| acting & mask(|other| values[other] == values[lane]));
            warp.write(result, &alike.map(|alike| if needs_all && alike != acting { 0 } else { alike }));
            warp.set(outcome, mask(|lane| alike[lane] == acting));
        })
    }

    fn reduction(&self) -> Lowered {
        let operations: [fn(i64, i64) -> i64; 6] =
            [|a, b| a & b, |a, b| a | b, |a, b| a ^ b, i64::wrapping_add, i64::min, i64::max];
        let (result, a, is_signed) = (self.result()?, self.source(name::A)?, self.is(name::TYPE));
        let operation = operations[self.own(name::OPERATION) as usize];
        simple(move |warp: &mut Warp| {
            let values = warp.read(a);
            let total = each_lane(warp.acting.into()).map(|lane| extend(values[lane], 32, is_signed)).reduce(operation);
            warp.write(result, &[total.unwrap_or(0) as u32; LANES]);
        })
    }

    fn election(&self) -> Lowered {
        let (result, among, elected) = (self.result()?, self.predicate(name::AMONG), self.predicate(name::P).index);
        simple(move |warp: &mut Warp| {
            let lane = (warp.acting & warp.test(among)).trailing_zeros();
            warp.write(result, &[lane; LANES]);
            warp.set(elected, 1_u32.unbounded_shl(lane));
        })
    }
}
