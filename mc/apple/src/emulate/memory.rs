//! Loads, stores, atomics and the stack. Each takes effect at once, lane 0 first.

use gpuas_mc::emulate::atomic::{self, Number, Operation};
use gpuas_mc::emulate::{Access, Cause, Fault, Memory, Space, each_lane};

use super::LANES;
use super::formats::Format;
use super::operands::{Lanes, Register, RegisterFile, Source, lanes};

/// `base + offset * stride`, rounded down to the size of the access.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub space: Space,
    pub base: Source,
    pub offset: Source,
    pub stride: i64,
}

impl Address {
    fn evaluate(&self, file: &RegisterFile, memory: &Memory, size: usize) -> Result<Lanes<u64>, Fault> {
        let [base, offset] = [self.base, self.offset].map(|source| file.read_wide(source, &memory.uniforms));
        let addresses = lanes(|lane| base[lane].wrapping_add(offset[lane] * self.stride) as u64);
        if memory.has_checks() {
            Access::new(self.space, file.exec.into(), &addresses, size).aligned(size)?;
        }
        Ok(addresses.map(|address| address & !(size as u64 - 1)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub store: bool,
    pub address: Address,
    pub format: Format,
    /// Whether all channels are in one element.
    pub packed: bool,
    /// A gap in the mask skips memory, not registers.
    pub mask: u64,
    pub data: Register,
}

impl Transfer {
    pub fn run(&self, file: &mut RegisterFile, memory: &mut Memory, stack: &mut Stack) -> Result<(), Fault> {
        let (space, size, bits) = (self.address.space, self.format.bytes(), self.data.bits);
        let addresses = self.address.evaluate(file, memory, size)?;
        let step = if self.packed { 0 } else { size as u64 };
        let channels = || each_lane(self.mask).enumerate().map(|(place, channel)| (channel, self.data.after(place)));
        let mut values = [[0; LANES]; 4];
        if self.store {
            channels().for_each(|(channel, register)| values[channel] = file.read(register.into(), &[]));
        }
        let elements = if self.store && self.packed { 1 } else { self.mask };
        for channel in each_lane(elements) {
            let addresses = addresses.map(|address| address.wrapping_add(channel as u64 * step));
            let access = Access::new(space, file.exec.into(), &addresses, size);
            if self.store {
                let raw = lanes(|lane| self.format.pack(values.each_ref().map(|values| values[lane]), channel, bits));
                if space == Space::Stack { stack.store(access, &raw, memory) } else { memory.store(access, &raw) }?;
            } else {
                let mut raw = [0; LANES];
                if space == Space::Stack { stack.load(access, &mut raw) } else { memory.load(access, &mut raw) }?;
                values[channel] = raw.map(|raw| self.format.unpack(raw, channel, bits));
            }
        }
        if !self.store {
            channels().for_each(|(channel, register)| file.write(register, &values[channel]));
        }
        Ok(())
    }
}

pub fn atomic_update(code: u64) -> Option<atomic::Atomic> {
    use crate::table::choice::atomic_operation::*;
    let operation = match code {
        ADD => Operation::Add,
        SUB => Operation::Subtract,
        XCHG => Operation::Exchange,
        CMPXCHG => Operation::CompareAndSwap,
        UMIN | IMIN => Operation::Minimum,
        UMAX | IMAX => Operation::Maximum,
        AND => Operation::And,
        OR => Operation::Or,
        XOR => Operation::Xor,
        _ => return None,
    };
    let number = if matches!(code, IMIN | IMAX) { Number::Signed } else { Number::Unsigned };
    Some(atomic::Atomic { operation, number, bytes: 4 })
}

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub address: Address,
    pub update: atomic::Atomic,
    /// For `cmpxchg` a pair: the new value, then the expected one.
    pub data: Source,
    pub dst: Option<Register>,
}

impl Atomic {
    pub fn run(&self, file: &mut RegisterFile, memory: &mut Memory) -> Result<(), Fault> {
        let addresses = self.address.evaluate(file, memory, 4)?;
        let data = file.read_wide(self.data, &memory.uniforms).map(i64::cast_unsigned);
        let mut old = [0; LANES];
        let access = Access::new(self.address.space, file.exec.into(), &addresses, 4);
        let new = |lane: usize, old| self.update.apply(old, data[lane] & 0xffff_ffff, data[lane] >> 32);
        memory.update(access, self.dst.map(|_| &mut old[..]), new)?;
        if let Some(dst) = self.dst {
            file.write(dst, &old);
        }
        Ok(())
    }
}

/// What a thread may use before its first `stack_adjust`.
const FIRST_FRAME: usize = 1024;
const MAX_STACK: usize = 1 << 20;

/// Each thread's stack grows downward, and offsets count up from its pointer.
#[derive(Default)]
pub struct Stack {
    /// How far each lane's pointer has moved.
    grown: Lanes<usize>,
    /// From the bottom of the stack to its top, which is the reverse of address order.
    bytes: Lanes<Vec<u8>>,
}

impl Stack {
    pub fn adjust(&mut self, exec: u32, words: &Lanes<u32>) -> Result<(), Fault> {
        for lane in each_lane(exec.into()) {
            let grown = self.grown[lane] as i64 + 4 * i64::from(words[lane] as i32);
            self.grown[lane] = usize::try_from(grown).ok().filter(|&grown| grown <= MAX_STACK).ok_or_else(|| {
                let message = format!("the stack would be {grown} bytes deep, which is outside 0 to {MAX_STACK}");
                Fault::new(Cause::BadAccess, message).in_lane(lane)
            })?;
        }
        Ok(())
    }

    /// The bytes of a stack element, most significant first.
    fn element(&mut self, lane: usize, offset: u64, size: usize) -> Result<&mut [u8], Fault> {
        let depth = FIRST_FRAME + self.grown[lane];
        let Some(start) = usize::try_from(offset).ok().and_then(|offset| depth.checked_sub(offset)?.checked_sub(size))
        else {
            let message =
                format!("a {size}-byte access at stack{:+} is outside the {depth} bytes of stack", offset as i64);
            return Err(Fault::new(Cause::BadAccess, message).in_lane(lane));
        };
        let bytes = &mut self.bytes[lane];
        bytes.resize(bytes.len().max(depth), 0);
        Ok(&mut bytes[start..start + size])
    }

    fn load(&mut self, access: Access, values: &mut Lanes<u32>) -> Result<(), Fault> {
        for lane in each_lane(access.lanes) {
            let bytes = self.element(lane, access.addresses[lane], access.bytes)?;
            values[lane] = bytes.iter().fold(0, |value, &byte| value << 8 | u32::from(byte));
        }
        Ok(())
    }

    fn store(&mut self, access: Access, values: &Lanes<u32>, memory: &mut Memory) -> Result<(), Fault> {
        for lane in each_lane(access.lanes) {
            let (offset, size) = (access.addresses[lane], access.bytes);
            self.element(lane, offset, size)?.copy_from_slice(&values[lane].to_be_bytes()[4 - size..]);
            memory.record(Space::Stack, offset, lane, size, values[lane]);
        }
        Ok(())
    }
}
