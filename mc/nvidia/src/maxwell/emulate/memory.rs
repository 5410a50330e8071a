//! Loads, stores and atomics.

use gpuas_mc::emulate::Space;
use gpuas_mc::emulate::atomic::{Atomic, Number, Operation};

use super::{Lowered, Lowering};
use crate::emulate::memory::{Address, operation_numbered};
use crate::emulate::warp::{Source, ZERO};
use crate::maxwell::table::{inst, name};

const VOLATILE: u64 = 3;

impl Lowering<'_> {
    pub fn memory(&self) -> Option<Lowered> {
        let space = match self.inst.id {
            inst::LDG | inst::STG | inst::RED => Some(Space::Device),
            inst::LDS | inst::STS | inst::ATOMS => Some(Space::Threadgroup),
            inst::LDL | inst::STL => Some(Space::Private),
            _ => None,
        };
        Some(match self.inst.id {
            inst::LDG | inst::ATOM if self.fields.register(name::P).is_some() => Err(self.refused(" with a predicate")),
            inst::LD | inst::LDG | inst::LDS | inst::LDL => {
                self.address(name::ADDRESS, space).and_then(|from| self.load(from, self.own(name::CACHE) == VOLATILE))
            }
            inst::ST | inst::STG | inst::STS | inst::STL => {
                self.address(name::ADDRESS, space).and_then(|to| self.store(to))
            }
            inst::ATOM | inst::ATOMS | inst::RED => self.atomic(space),
            inst::LDC => self
                .without(name::INDEXING, " with this way to index")
                .and_then(|()| self.load_constant(self.address(name::SOURCE, None)?)),
            _ => return None,
        })
    }

    fn address(&self, field: u16, space: Option<Space>) -> Lowered<Address> {
        let (base, offset) =
            (self.register(field)?.unwrap_or(ZERO), self.fields.part(field, name::OFFSET).unwrap_or(0));
        Ok(Address { is_pair: self.is(name::E), is_wide: self.is(name::E), ..Address::new(space, base, offset) })
    }

    /// The operand, and for a swap what it compares with.
    fn atomic_operands(&self, words: usize, is_swap: bool) -> Lowered<[Source; 2]> {
        let (first, count) = (self.register(name::B)?.unwrap_or(ZERO), self.count(name::B));
        let zero_is_first = self.fields.has_part(name::B, name::COMPARES_WITH_ZERO);
        let operands = match () {
            _ if !is_swap || zero_is_first => [first, ZERO],
            _ if count == words || first == ZERO => [ZERO, first],
            _ => [first + words, first],
        };
        Ok(operands.map(Source::Register))
    }

    fn atomic(&self, space: Option<Space>) -> Lowered {
        let words = self.count(if self.inst.id == inst::RED { name::B } else { name::D });
        let named = self.fields.part(name::OPERATION, name::OPERATION);
        let operation = named
            .map_or(Some(Operation::CompareAndSwap), operation_numbered)
            .filter(|_| words <= 2)
            .ok_or_else(|| self.refused(" of this kind"))?;
        let signed_types = if self.inst.id == inst::ATOMS { [1, 3] } else { [1, 5] };
        let number = match self.fields.find(name::FLOAT_BITS) {
            Some(16) => Number::Halves,
            Some(bits) => Number::Float { flushes: bits == 32 },
            None if signed_types.contains(&self.fields.number(name::TYPE)) => Number::Signed,
            None => Number::Unsigned,
        };
        let (atomic, operands) =
            (Atomic { operation, number, bytes: 4 * words }, self.atomic_operands(words, named.is_none())?);
        self.update(self.address(name::ADDRESS, space)?, atomic, operands, self.fields.flag(name::REPORTS_SUCCESS))
    }
}
