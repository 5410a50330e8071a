//! Loads, stores and atomics.

use gpuas_mc::emulate::atomic::{Atomic, Number, Operation};
use gpuas_mc::emulate::{Access, Fault, Space, each_lane};

use super::integer::extend;
use super::launch::{LOCAL_WINDOW, SHARED_WINDOW, WINDOW_BYTES};
use super::lower::{Lowered, Lowering, lanes, mask, op};
use super::warp::{LANES, Lanes, Source, Warp, ZERO};
use crate::maxwell::table::{inst, name};

#[derive(Clone, Copy)]
struct Address {
    /// None for a generic address, which leads to any.
    space: Option<Space>,
    base: Source,
    is_pair: bool,
    offset: u64,
    bytes: usize,
}

impl Address {
    /// Calls `run` for each space that some lanes go to.
    #[inline]
    fn each_access(
        self,
        warp: &mut Warp,
        mut run: impl FnMut(&mut Warp, Access) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (bases, kept) =
            (warp.read_wide(self.base, self.is_pair), if self.is_pair { u64::MAX } else { u32::MAX.into() });
        let addresses = lanes(|lane| bases[lane].wrapping_add(self.offset) & kept);
        let mut rest = warp.acting;
        for (window, space) in [(SHARED_WINDOW, Space::Threadgroup), (LOCAL_WINDOW, Space::Private)]
            .into_iter()
            .filter(|_| self.space.is_none())
        {
            let offsets = addresses.map(|address| address.wrapping_sub(window));
            let inside = rest & mask(|lane| offsets[lane] < WINDOW_BYTES);
            run(warp, Access::new(space, inside.into(), &offsets, self.bytes).aligned(self.bytes)?)?;
            rest &= !inside;
        }
        run(
            warp,
            Access::new(self.space.unwrap_or(Space::Device), rest.into(), &addresses, self.bytes)
                .aligned(self.bytes)?,
        )
    }
}

fn operation_numbered(number: u64) -> Option<Operation> {
    use Operation::*;
    [Add, Minimum, Maximum, Increment, Decrement, And, Or, Xor, Exchange].get(number as usize).copied()
}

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
            inst::LD | inst::LDG | inst::LDS | inst::LDL => self.load(space),
            inst::ST | inst::STG | inst::STS | inst::STL => self.store(space),
            inst::ATOM | inst::ATOMS | inst::RED => self.atomic(space),
            inst::LDC => self.load_constant(),
            _ => return None,
        })
    }

    /// The bytes of the data in a field, and whether it is signed.
    fn size(&self, field: u16) -> (usize, bool) {
        match self.fields.part(name::SIZE, name::SIZE) {
            Some(size @ ..4) => (1 << (size / 2), size % 2 == 1),
            _ => (4 * self.count(field), false),
        }
    }

    fn address(&self, field: u16, space: Option<Space>, bytes: usize) -> Lowered<Address> {
        let (base, offset) =
            (self.register(field)?.unwrap_or(ZERO), self.fields.part(field, name::OFFSET).unwrap_or(0));
        Ok(Address { space, base: Source::Register(base), is_pair: self.is(name::E), offset, bytes })
    }

    fn load(&self, space: Option<Space>) -> Lowered {
        const VOLATILE: u64 = 3;
        let (result, (bytes, is_signed), is_coherent) =
            (self.result()?, self.size(name::D), self.own(name::CACHE) == VOLATILE);
        let address = self.address(name::ADDRESS, space, bytes)?;
        op(move |warp, memory| {
            address.each_access(warp, |warp, access| {
                memory.load(Access { is_coherent, ..access }, warp.registers[result..].as_flattened_mut())
            })?;
            if is_signed {
                warp.write(result, &warp.registers[result].map(|value| extend(value, 8 * bytes as u32, true) as u32));
            }
            Ok(())
        })
    }

    fn store(&self, space: Option<Space>) -> Lowered {
        let (data, address) =
            (self.register(name::B)?.unwrap_or(ZERO), self.address(name::ADDRESS, space, self.size(name::B).0)?);
        op(move |warp, memory| {
            address.each_access(warp, |warp, access| memory.store(access, warp.registers[data..].as_flattened()))
        })
    }

    fn load_constant(&self) -> Lowered {
        self.without(name::INDEXING, " with this way to index")?;
        let (result, (bytes, is_signed), bank) = (self.result()?, self.size(name::D), self.fields.number(name::BANK));
        let Address { base, offset, .. } = self.address(name::SOURCE, None, bytes)?;
        op(move |warp, _| {
            let (bases, mut values) = (warp.read(base), [0; LANES]);
            for lane in each_lane(warp.acting.into()) {
                let value =
                    warp.kernel.start.constant(bank, u64::from(bases[lane]).wrapping_add(offset) & 0xffff, bytes);
                let value = value.map_err(|fault| fault.in_lane(lane))?;
                values[lane] =
                    if is_signed { extend(value as u32, 8 * bytes as u32, true).cast_unsigned() } else { value };
            }
            warp.write_wide(result, &values, bytes == 8);
            Ok(())
        })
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
        let (result, words) = (self.result()?, self.count(if self.inst.id == inst::RED { name::B } else { name::D }));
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
        let (address, reports_success) =
            (self.address(name::ADDRESS, space, atomic.bytes)?, self.fields.flag(name::REPORTS_SUCCESS));
        let returns = result < ZERO;
        op(move |warp, memory| {
            let [values, compared]: [Lanes<u64>; 2] = operands.map(|source| warp.read_wide(source, words == 2));
            address.each_access(warp, |warp, access| {
                let old = returns.then(|| warp.registers[result..].as_flattened_mut());
                memory.update(access, old, |lane, old| atomic.apply(old, values[lane], compared[lane]))
            })?;
            if reports_success {
                let old = warp.read_wide(Source::Register(result), words == 2);
                warp.write_wide(result, &lanes(|lane| (old[lane] == compared[lane]).into()), words == 2);
            }
            Ok(())
        })
    }
}
