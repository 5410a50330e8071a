//! Loads, stores, atomics and copies.

use gpuas_mc::emulate::Space;
use gpuas_mc::emulate::atomic::{Atomic, Number, Operation};

use super::{Lowered, Lowering, Warp};
use crate::emulate::lower::op;
use crate::emulate::memory::{Address, operation_numbered};
use crate::emulate::warp::{LANES, Source, TRUE, ZERO};
use crate::volta::table::{class, generation, inst, name};

impl Lowering<'_> {
    pub fn memory(&self) -> Option<Lowered> {
        let space = match self.inst.id {
            inst::LDG | inst::STG | inst::ATOMG | inst::REDG => Some(Space::Device),
            inst::LDS | inst::STS | inst::ATOMS => Some(Space::Threadgroup),
            inst::LDL | inst::STL => Some(Space::Private),
            _ => None,
        };
        let address = || self.address(name::ADDRESS, space);
        let has_predicate = self.predicate(name::P).index != TRUE || self.inst.operand(name::WANTED).is_some();
        Some(match self.inst.id {
            inst::LD | inst::LDG | inst::LDS | inst::ATOM | inst::ATOMG | inst::ULDC if has_predicate => {
                Err(self.refused(" with a predicate"))
            }
            inst::LD | inst::LDG | inst::LDS | inst::LDL => {
                address().and_then(|from| self.load(from, self.is_strong()))
            }
            inst::ST | inst::STG | inst::STS | inst::STL => address().and_then(|to| self.store(to)),
            inst::ATOM | inst::ATOMG | inst::ATOMS | inst::RED | inst::REDG => address().and_then(|at| self.atomic(at)),
            inst::LDC | inst::ULDC if self.inst.operand(name::BANK).is_some() && !self.is(name::MODE) => {
                let base = self.register(if self.inst.id == inst::LDC { name::INDEX } else { name::BASE });
                base.and_then(|base| {
                    self.load_constant(Address::new(None, base.unwrap_or(ZERO), self.fields.number(name::OFFSET)))
                })
            }
            inst::LDGSTS => self.copy(),
            _ => return None,
        })
    }

    pub fn address(&self, field: u16, space: Option<Space>) -> Lowered<Address> {
        let of_class = |class| self.fields.registers(field).find(|reg| reg.class == class);
        let base = of_class(class::GPR);
        let uniform = of_class(class::UGPR).filter(|_| !self.marked(field, name::HAS_DESCRIPTOR));
        let [base_row, uniform] = [base, uniform].map(|reg| reg.map_or(Ok(ZERO), |reg| self.row(reg)));
        Ok(Address {
            is_pair: base.is_some_and(|base| base.count == 2),
            scale: [0, 2, 3, 4][self.fields.part(field, name::SCALE).unwrap_or(0) as usize % 4],
            uniform: uniform?,
            is_wide: self.is(name::E) || self.inst.id == inst::LDGSTS && field == name::ADDRESS,
            ..Address::new(space, base_row?, self.fields.part(field, name::OFFSET).unwrap_or(0))
        })
    }

    /// Whether a load bypasses the caches.
    fn is_strong(&self) -> bool {
        let strength = self.fields.part(name::ORDER, name::STRENGTH);
        strength.map_or(matches!(self.own(name::ORDER), 5..=8 | 10 | 12), |strength| strength > 1)
    }

    fn atomic_number(&self) -> Option<Number> {
        let kind = self.fields.number(name::TYPE);
        Some(match (self.is(name::IS_FLOAT), self.kernel.code.machine.chip.generation == generation::HOPPER, kind) {
            (true, _, 0) | (false, false, 4) => Number::Halves,
            (true, _, 3) => Number::Bfloats,
            (true, _, 9) | (false, false, 3) => Number::Float { flushes: true },
            (true, _, 12 | 15) | (false, false, 6) => Number::Float { flushes: false },
            (false, _, 0 | 2) => Number::Unsigned,
            (false, _, 1) | (false, false, 5) | (false, true, 3) => Number::Signed,
            _ => return None,
        })
    }

    fn atomic(&self, address: Address) -> Lowered {
        let ([_, b, c], named) = (self.sources()?, self.fields.part(name::OPERATION, name::OPERATION));
        let (operation, operands) = match named {
            Some(number) => (operation_numbered(number), [b, c]),
            None if self.is(name::COUNTS_THREADS) => (Some(Operation::Add), [Source::Value(1), c]),
            None => (self.inst.operand(name::C).map(|_| Operation::CompareAndSwap), [c, b]),
        };
        let (operation, number) = operation.zip(self.atomic_number()).ok_or_else(|| self.refused(" of this kind"))?;
        let atomic = Atomic { operation, number, bytes: 4 * self.count(name::B) };
        self.update(address, atomic, operands, self.fields.flag(name::REPORTS_SUCCESS))
    }

    /// The copy completes immediately, so a missing `DEPBAR` goes unnoticed.
    fn copy(&self) -> Lowered {
        self.without(name::ZFILL, " with `ZFILL`")?;
        let (to, from) =
            (self.address(name::TO, Some(Space::Threadgroup))?, self.address(name::ADDRESS, Some(Space::Device))?);
        let (bytes, wanted) = (1 << (self.own(name::SIZE) - 2), self.predicate(name::WANTED));
        op(move |warp: &mut Warp, memory| {
            let (mut values, wanted) = ([0; 4 * LANES], warp.test(wanted));
            let acting = warp.acting;
            warp.acting = acting & wanted;
            from.each_access(warp, bytes, |_, access| memory.load(access, &mut values))?;
            warp.acting = acting;
            to.each_access(warp, bytes, |_, access| memory.store(access, &values))
        })
    }
}
