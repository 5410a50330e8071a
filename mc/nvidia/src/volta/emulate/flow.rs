//! Branches, calls and barriers.

use gpuas_mc::emulate::{Cause, Fault, Memory, Step, each_lane, merge_lanes};

use super::threads::Wait;
use super::{Lowered, Lowering, Warp};
use crate::emulate::barrier::Arrival;
use crate::emulate::lower::{mask, op, simple, stepping};
use crate::emulate::warp::{LANES, Source, ZERO};
use crate::volta::table::{class, inst, name, tag};
use crate::volta::word;

impl Lowering<'_> {
    pub fn flow(&self) -> Option<Lowered> {
        let also = self.predicate(name::ALSO);
        let chosen = move |warp: &Warp| warp.acting & warp.test(also);
        let barrier = self.convergence_barrier(name::BARRIER).unwrap_or(0);
        Some(match self.inst.id {
            inst::NOP
            | inst::DEPBAR
            | inst::LDGDEPBAR
            | inst::MEMBAR
            | inst::FENCE
            | inst::ERRBAR
            | inst::CGAERRBAR => simple(|_| {}),
            inst::CCTL | inst::CCTLL | inst::CCTLT | inst::ENDCOLLECTIVE | inst::PMTRIG => simple(|_| {}),
            _ if self.inst.has(tag::BRANCH | tag::CALL | tag::RETURNS) && self.inst.id != inst::RTT => self.jump(),
            inst::EXIT => stepping(move |warp: &mut Warp, memory| warp.stop(chosen(warp), None, memory)),
            inst::BPT => Err(Fault::new(Cause::Trap, "the program has run into a `BPT`")),
            inst::BSSY => simple(move |warp: &mut Warp| {
                let lanes = chosen(warp);
                merge_lanes(&mut warp.divergence.barriers[barrier], &[lanes; LANES], lanes.into());
            }),
            inst::BREAK => simple(move |warp: &mut Warp| warp.divergence.leave(barrier, chosen(warp))),
            inst::BSYNC => stepping(move |warp: &mut Warp, memory| {
                warp.stop(chosen(warp), Some(Wait::Convergence(barrier)), memory)
            }),
            inst::WARPSYNC => self.source(name::B).and_then(|source| {
                let source = if self.inst.operand(name::B).is_some() { source } else { Source::Value(u64::MAX) };
                let is_collective = self.inst.operand(name::END).is_some();
                stepping(move |warp: &mut Warp, memory| meet(warp, chosen(warp), source, is_collective, memory))
            }),
            inst::YIELD | inst::NANOSLEEP => {
                stepping(
                    move |warp: &mut Warp, memory| {
                        if chosen(warp) == 0 { Ok(Step::Next) } else { warp.give_way(memory) }
                    },
                )
            }
            inst::BMOV => return self.barrier_move(),
            inst::BAR => self.barrier(),
            inst::B2R if self.inst.operand(name::P).is_some() => self.barrier_result(),
            _ => return None,
        })
    }

    fn convergence_barrier(&self, field: u16) -> Option<usize> {
        self.fields.register(field).filter(|reg| reg.class == class::CONVERGENCE).map(|reg| reg.index.into())
    }

    /// The branch target, not counting the register of an indirect jump.
    fn target(&self) -> Lowered<i64> {
        let next = if self.inst.has(tag::ABSOLUTE) { 0 } else { self.pc as u64 + word::BYTES };
        match self.inst.target(self.kernel.code.machine.isa, self.pc as u64) {
            Some(address) => Ok(address.cast_signed()),
            None if self.inst.has(tag::READS_CONSTANT) => match self.sized_source(name::TARGET, 8)? {
                Source::Value(address) => Ok(address.cast_signed()),
                Source::Register(_) => Err(self.refused("")),
            },
            None => Ok(next.wrapping_add(self.fields.number(name::OFFSET)).cast_signed()),
        }
    }

    fn jump(&self) -> Lowered {
        const UNANIMOUS: u64 = 1;
        const DIVERGED: u64 = 2;
        const CONVERGED: u64 = 3;
        let (target, register) = (self.target()?, self.register(name::A)?.unwrap_or(ZERO));
        let conditions = [name::ALSO, name::UNIFORM].map(|field| self.predicate(field));
        let (any, named) = (self.fields.part(name::TEST, name::ANY), self.fields.part(name::TEST, name::TEST));
        let test = match named {
            Some(test) if matches!(self.inst.id, inst::BRA | inst::JMP) => DIVERGED + test,
            _ => named.or(any.map(|_| UNANIMOUS)).unwrap_or(0),
        };
        let among =
            self.register(name::MASK)?.map(|row| (row, u32::from(self.marked(name::MASK, name::NEG)).wrapping_neg()));
        op(move |warp: &mut Warp, _| {
            let taken = warp.acting & warp.test(conditions[0]) & warp.test(conditions[1]);
            let absent =
                || among.map_or(u32::MAX, |(row, flip)| warp.registers[row][0] ^ flip) & warp.living() & !warp.active;
            let taken = match test {
                UNANIMOUS if any == Some(1) && taken != 0 => warp.active,
                UNANIMOUS if taken != warp.active => 0,
                DIVERGED | CONVERGED if (absent() != 0) != (test == DIVERGED) => 0,
                _ => taken,
            };
            if register == ZERO {
                return warp.branch(taken, |_| target);
            }
            let offsets = warp.read_wide(Source::Register(register), true);
            warp.branch(taken, |lane| target.wrapping_add_unsigned(offsets[lane]))
        })
    }

    /// Only moves between a convergence barrier and a register are modelled.
    fn barrier_move(&self) -> Option<Lowered> {
        let clears = self.is(name::CLEAR);
        Some(match (self.convergence_barrier(name::D), self.convergence_barrier(name::B)) {
            (Some(to), None) if !self.fields.flag(name::STATE) => self.source(name::B).and_then(|source| {
                simple(move |warp: &mut Warp| {
                    let values = warp.read(source);
                    merge_lanes(&mut warp.divergence.barriers[to], &values, warp.acting.into());
                })
            }),
            (None, Some(from)) if self.fields.register(name::D).is_some() => self.result().and_then(|result| {
                simple(move |warp: &mut Warp| {
                    warp.write(result, &warp.divergence.barriers[from].clone());
                    merge_lanes(
                        &mut warp.divergence.barriers[from],
                        &[0; LANES],
                        if clears { warp.acting.into() } else { 0 },
                    );
                })
            }),
            _ => return None,
        })
    }

    fn barrier(&self) -> Lowered {
        let operation = self.fields.part(name::OPERATION, name::OPERATION);
        let is_one_register = [name::A, name::B].iter().all(|&field| self.fields.register(field).is_some());
        if operation.is_none() && self.inst.operand(name::VOTE).is_some()
            || self.inst.operand(name::A).is_none()
            || is_one_register
        {
            return Err(self.refused(" of this kind"));
        }
        let arrival = Arrival {
            number: self.source(name::A)?,
            count: self.source(name::B)?,
            vote: self.predicate(name::VOTE),
            operation: operation.unwrap_or(0),
            only_arrives: self.is(name::ONLY_ARRIVES),
        };
        stepping(move |warp: &mut Warp, memory| {
            let barrier = warp.arrive(arrival);
            warp.stop(warp.acting, Some(Wait::Block(barrier)), memory)
        })
    }
}

/// `WARPSYNC`. Each of the threads may name another mask.
fn meet(warp: &mut Warp, mut lanes: u32, masks: Source, is_collective: bool, memory: &Memory) -> Result<Step, Fault> {
    let (masks, mut step) = (warp.read(masks), Step::Next);
    while let Some(first) = each_lane(lanes.into()).next() {
        let alike = lanes & mask(|lane| masks[lane] == masks[first]);
        step = warp.stop(alike, Some(Wait::Threads { mask: masks[first], is_collective }), memory)?;
        lanes &= !alike;
    }
    Ok(step)
}
