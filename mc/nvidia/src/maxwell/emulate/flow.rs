//! Branches, the reconvergence stack, and barriers.

use gpuas_mc::emulate::{Cause, Fault, Step, each_lane};

use super::{Lowered, Lowering, Warp};
use crate::emulate::barrier::Arrival;
use crate::emulate::lower::{mask, op, simple, stepping};
use crate::emulate::warp::flag;
use crate::maxwell::bundle::WORD;
use crate::maxwell::table::{inst, name, tag};

const DEEPEST_STACK: usize = 1 << 16;

#[derive(Default)]
pub struct Stack(Vec<Token>);

/// A reconvergence stack entry: lanes that resume at an address once all later entries have been popped.
struct Token {
    /// The instruction that pops this entry, or `BRA` for the other side of a divergent branch.
    taken_by: u16,
    lanes: u32,
    address: usize,
}

/// The lanes whose condition code passes the instruction's test.
pub fn flag_test(lowering: &Lowering) -> Lowered<impl Fn(&Warp) -> u32 + Copy + use<>> {
    const ALWAYS: u64 = 15;
    let test = lowering.fields.find(name::TEST).unwrap_or(ALWAYS) as usize;
    if (24..30).contains(&test) {
        return Err(lowering.refused(" with this test"));
    }
    let passes = |flags: u32| {
        let [zero, sign, carry, overflow] =
            [flag::ZERO, flag::SIGN, flag::CARRY, flag::OVERFLOW].map(|bit| flags & bit != 0);
        // The second eight tests negate the first eight. In the third group, tests mirrored about its middle negate
        // each other.
        let first = [
            false,
            (sign && !zero) != overflow,
            !sign && zero,
            sign != (zero || overflow),
            sign == overflow && !zero,
            !zero,
            sign == overflow,
            !(sign && zero),
        ];
        let third = [!overflow, !carry, !sign, zero || !carry];
        match test {
            ..8 => first[test],
            8..16 => !first[15 - test],
            16..20 => third[test - 16],
            20..24 => !third[23 - test],
            _ => (sign || zero) == (test == 30),
        }
    };
    let table = mask(|flags| passes(flags as u32));
    Ok(
        move |warp: &Warp| {
            if table == u32::MAX { table } else { mask(|lane| table >> (warp.flags[lane] % 32) & 1 == 1) }
        },
    )
}

impl Warp<'_> {
    fn push(&mut self, taken_by: u16, lanes: u32, address: usize) -> Result<(), Fault> {
        if self.divergence.0.len() == DEEPEST_STACK {
            return Err(Fault::new(
                Cause::Trap,
                format!("the stack of calls and branches is more than {DEEPEST_STACK} deep"),
            ));
        }
        self.divergence.0.push(Token { taken_by, lanes, address });
        Ok(())
    }

    /// Each target but the last waits on the stack, above the lanes that do not branch.
    fn branch(&mut self, mut taken: u32, targets: impl Fn(usize) -> i64) -> Result<(), Fault> {
        while let Some(first) = each_lane(taken.into()).next() {
            let same = taken & mask(|lane| targets(lane) == targets(first));
            let target = self.kernel.code.landing(targets(first)).map_err(|fault| fault.in_lane(first))?;
            if self.active & !taken != 0 {
                self.push(inst::BRA, self.active & !taken, self.next)?;
            }
            (self.active, self.next) = (taken, target);
            taken &= !same;
        }
        Ok(())
    }

    /// Sends lanes to the last token for this instruction. With none, `EXIT` and `RET` end them.
    fn leave(&mut self, id: u16, leaving: u32) -> Result<Step, Fault> {
        let own = self.divergence.0.iter().rposition(|token| token.taken_by == id);
        if own.is_none() && leaving != 0 && !matches!(id, inst::EXIT | inst::RET) {
            return Err(Fault::new(Cause::Trap, "nothing has pushed an address for this instruction to go to"));
        }
        self.divergence.0[own.map_or(0, |own| own + 1)..].iter_mut().for_each(|token| token.lanes &= !leaving);
        self.active &= !leaving;
        while self.active == 0 {
            let Some(token) = self.divergence.0.pop() else { return Ok(Step::Stop) };
            (self.active, self.next) = (token.lanes, token.address);
        }
        Ok(Step::Next)
    }
}

impl Lowering<'_> {
    pub fn flow(&self) -> Option<Lowered> {
        let id = self.inst.id;
        Some(match id {
            inst::NOP | inst::DEPBAR | inst::MEMBAR | inst::CCTL | inst::CCTLL | inst::CCTLT => simple(|_| {}),
            inst::BRA | inst::JMP | inst::BRX | inst::JMX => self.jump(),
            inst::CAL | inst::JCAL => self.target().and_then(|target| {
                op(move |warp, _| {
                    warp.push(inst::RET, warp.active, warp.next)?;
                    warp.branch(warp.active, |_| target)
                })
            }),
            inst::SSY => self.pushing(inst::SYNC),
            inst::PBK => self.pushing(inst::BRK),
            inst::PCNT => self.pushing(inst::CONT),
            inst::PRET => self.pushing(inst::RET),
            inst::PEXIT => self.pushing(inst::EXIT),
            inst::PLONGJMP => self.pushing(inst::LONGJMP),
            inst::SYNC | inst::BRK | inst::CONT | inst::RET | inst::EXIT | inst::LONGJMP => {
                flag_test(self).and_then(|test| stepping(move |warp, _| warp.leave(id, warp.acting & test(warp))))
            }
            inst::BPT => Err(Fault::new(Cause::Trap, "the program has run into a `BPT`")),
            inst::BAR => self.barrier(),
            inst::B2R if self.inst.operand(name::P).is_some() => self.barrier_result(),
            _ => return None,
        })
    }

    /// The branch target, not counting the register of an indirect jump.
    fn target(&self) -> Lowered<i64> {
        let is_absolute = self.inst.has(tag::ABSOLUTE) || self.inst.id == inst::JMX;
        let origin = if is_absolute { 0 } else { (self.pc as u64 + WORD).cast_signed() };
        match self.inst.target(self.kernel.code.machine.isa, self.pc as u64) {
            Some(address) => Ok(address.cast_signed()),
            None if self.inst.operand(name::ADDRESS).is_some() => Err(self.refused(" through an indexed constant")),
            None if self.inst.has(tag::READS_CONSTANT) => {
                let (bank, offset) = (self.fields.number(name::BANK), self.fields.number(name::OFFSET) & 0xffff);
                Ok(origin + i64::from(self.kernel.start.constant(bank, offset, 4)? as i32))
            }
            None => Ok(origin + self.own(name::OFFSET).cast_signed()),
        }
    }

    fn jump(&self) -> Lowered {
        let (test, target, register, is_unanimous) =
            (flag_test(self)?, self.target()?, self.register(name::A)?, self.is(name::U));
        op(move |warp, _| {
            let taken =
                Some(warp.acting & test(warp)).filter(|&taken| !is_unanimous || taken == warp.active).unwrap_or(0);
            match register.map(|index| warp.registers[index]) {
                Some(offsets) => warp.branch(taken, |lane| target + i64::from(offsets[lane].cast_signed())),
                None => warp.branch(taken, |_| target),
            }
        })
    }

    fn pushing(&self, taken_by: u16) -> Lowered {
        let address = self.kernel.code.landing(self.target()?)?;
        op(move |warp, _| warp.push(taken_by, warp.active, address))
    }

    fn barrier(&self) -> Lowered {
        let operation = self.fields.part(name::OPERATION, name::OPERATION);
        if operation.is_none() && self.inst.operand(name::P).is_some() {
            return Err(self.refused(" with a scan"));
        }
        let arrival = Arrival {
            number: self.source(name::A)?,
            count: self.source(name::COUNT)?,
            vote: self.predicate(name::P),
            operation: operation.unwrap_or(0),
            only_arrives: self.is(name::ONLY_ARRIVES),
        };
        stepping(move |warp: &mut Warp, memory| {
            let barrier = warp.arrive(arrival);
            warp.check_arrival(barrier, warp.acting, memory).map(Step::Barrier)
        })
    }
}
