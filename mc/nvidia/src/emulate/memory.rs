//! Loads, stores and atomics.

use gpuas_mc::emulate::atomic::{Atomic, Operation};
use gpuas_mc::emulate::{Access, Fault, Space, each_lane};

use super::Semantics;
use super::bits::extend;
use super::launch::WINDOW_BYTES;
use super::lower::{Lowered, Lowering, Run, lanes, mask, op};
use super::warp::{LANES, Lanes, Source, Warp, ZERO};
use crate::sass::name;

#[derive(Clone, Copy)]
pub struct Address {
    /// `None` for a generic address, which may refer to any space.
    pub space: Option<Space>,
    pub base: usize,
    pub is_pair: bool,
    /// What the base is shifted left by.
    pub scale: u32,
    /// A register that is as wide as the address.
    pub uniform: usize,
    pub offset: u64,
    pub is_wide: bool,
}

impl Address {
    pub fn new(space: Option<Space>, base: usize, offset: u64) -> Self {
        Self { space, base, is_pair: false, scale: 0, uniform: ZERO, offset, is_wide: false }
    }

    #[inline]
    pub fn in_lanes<A: Semantics>(self, warp: &Warp<A>) -> Lanes<u64> {
        let bases = warp.read_wide(Source::Register(self.base), self.is_pair);
        let uniform = |word: usize| u64::from(warp.registers[self.uniform + word][0]) << (32 * word);
        let offset = self.offset.wrapping_add(uniform(0) | uniform(1));
        let kept = if self.is_wide { u64::MAX } else { u32::MAX.into() };
        lanes(|lane| (bases[lane] << self.scale).wrapping_add(offset) & kept)
    }

    /// Calls `run` for each space that some lanes go to.
    #[inline]
    pub fn each_access<A: Semantics>(
        self,
        warp: &mut Warp<A>,
        bytes: usize,
        mut run: impl FnMut(&mut Warp<A>, Access) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (addresses, mut rest) = (self.in_lanes(warp), warp.acting);
        let windows = [(A::SHARED_WINDOW, Space::Threadgroup), (A::LOCAL_WINDOW, Space::Private)];
        for (window, space) in windows.into_iter().filter(|_| self.space.is_none()) {
            let offsets = addresses.map(|address| address.wrapping_sub(window));
            let inside = rest & mask(|lane| offsets[lane] < WINDOW_BYTES);
            run(warp, Access::new(space, inside.into(), &offsets, bytes).aligned(bytes)?)?;
            rest &= !inside;
        }
        run(warp, Access::new(self.space.unwrap_or(Space::Device), rest.into(), &addresses, bytes).aligned(bytes)?)
    }
}

pub fn operation_numbered(number: u64) -> Option<Operation> {
    use Operation::*;
    [Add, Minimum, Maximum, Increment, Decrement, And, Or, Xor, Exchange].get(number as usize).copied()
}

impl<A: Semantics> Lowering<'_, A> {
    /// The bytes of the data in a field, and whether it is signed.
    fn size(&self, field: u16) -> (usize, bool) {
        match self.fields.part(name::SIZE, name::SIZE) {
            Some(size @ ..4) => (1 << (size / 2), size % 2 == 1),
            _ => (4 * self.count(field), false),
        }
    }

    pub fn load(&self, address: Address, is_coherent: bool) -> Lowered<Run<A>> {
        let (result, (bytes, is_signed)) = (self.result()?, self.size(name::D));
        op(move |warp, memory| {
            address.each_access(warp, bytes, |warp, access| {
                memory.load(Access { is_coherent, ..access }, warp.registers[result..].as_flattened_mut())
            })?;
            if is_signed {
                warp.write(result, &warp.registers[result].map(|value| extend(value, 8 * bytes as u32, true) as u32));
            }
            Ok(())
        })
    }

    pub fn store(&self, address: Address) -> Lowered<Run<A>> {
        let (data, (bytes, _)) = (self.register(name::B)?.unwrap_or(ZERO), self.size(name::B));
        op(move |warp, memory| {
            address.each_access(warp, bytes, |warp, access| memory.store(access, warp.registers[data..].as_flattened()))
        })
    }

    pub fn load_constant(&self, Address { base, offset, .. }: Address) -> Lowered<Run<A>> {
        let (result, (bytes, is_signed), bank) = (self.result()?, self.size(name::D), self.fields.number(name::BANK));
        op(move |warp, _| {
            let (bases, mut values) = (warp.registers[base], [0; LANES]);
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

    /// `operands` are the value, and for a swap what it compares with.
    pub fn update(
        &self,
        address: Address,
        atomic: Atomic,
        operands: [Source; 2],
        reports_success: bool,
    ) -> Lowered<Run<A>> {
        let (result, is_pair) = (self.result()?, atomic.bytes == 8);
        let returns = result < ZERO;
        op(move |warp, memory| {
            let [values, compared]: [Lanes<u64>; 2] = operands.map(|source| warp.read_wide(source, is_pair));
            address.each_access(warp, atomic.bytes, |warp, access| {
                let old = returns.then(|| warp.registers[result..].as_flattened_mut());
                memory.update(access, old, |lane, old| atomic.apply(old, values[lane], compared[lane]))
            })?;
            if reports_success {
                let old = warp.read_wide(Source::Register(result), is_pair);
                warp.write_wide(result, &lanes(|lane| (old[lane] == compared[lane]).into()), is_pair);
            }
            Ok(())
        })
    }
}
