//! The data transfer of a vector memory instruction, independent of its address space.

use gpuas_mc::emulate::atomic::{Atomic, Number, Operation};
use gpuas_mc::emulate::{Access, Fault, Group, Memory, Space, each_lane};

use super::lower::{Lowered, Lowering};
use super::vector::Part;
use super::wave::{LANES, Lanes, M0, Wave};
use crate::table::generation::{CDNA3, GFX6, GFX9, GFX11};
use crate::table::{name, tag};
use crate::uses::{returns_vector, scope};

/// The data of one lane.
#[derive(Clone, Copy)]
pub struct Element {
    pub bytes: usize,
    pub is_signed: bool,
    /// The part of a register that it comes from or goes to.
    pub part: Part,
}

impl Element {
    /// From the end of a name, such as `sbyte_d16_hi`, `dwordx2` or `b128`.
    pub fn named(name: &str) -> Option<Self> {
        let (kind, half) = name.split_once('_').unwrap_or((name, ""));
        let bytes = match kind.trim_start_matches('u') {
            "byte" | "sbyte" => 1,
            "short" | "sshort" => 2,
            "dword" => 4,
            kind if kind.starts_with("dwordx") => 4 * kind["dwordx".len()..].parse::<usize>().ok()?,
            bits => bits.trim_start_matches(['b', 'i']).parse::<usize>().ok()? / 8,
        };
        let part = match half {
            "" => Part::WHOLE,
            "d16" | "d16_hi" => Part::half(half == "d16_hi"),
            _ => return None,
        };
        Some(Self { bytes, is_signed: matches!(kind, "sbyte" | "sshort" | "i8" | "i16"), part })
    }

    pub fn extended(self, value: u32) -> u32 {
        let spare = 32 - 8 * self.bytes.min(4);
        if self.is_signed { ((value << spare).cast_signed() >> spare).cast_unsigned() } else { value }
    }
}

/// From the end of a name, such as `smax_x2`, `cmpst_rtn_f32` or `pk_add_f16`.
pub fn atomic_named(name: &str) -> Option<Atomic> {
    let name = name.replace("sub_clamp", "csub").replace("cond_sub", "condsub");
    let words: Vec<&str> = name.split('_').filter(|&word| word != "rtn").collect();
    let (verb, kind) = match words[..] {
        ["pk", verb, kind] | [verb, kind] => (verb, kind),
        [verb] => (verb, ""),
        _ => return None,
    };
    let operation = match verb {
        "add" => Operation::Add,
        "sub" => Operation::Subtract,
        "rsub" => Operation::SubtractFrom,
        "min" | "smin" | "umin" | "fmin" => Operation::Minimum,
        "max" | "smax" | "umax" | "fmax" => Operation::Maximum,
        "inc" => Operation::Increment,
        "dec" => Operation::Decrement,
        "and" => Operation::And,
        "or" => Operation::Or,
        "xor" => Operation::Xor,
        "swap" | "wrxchg" | "wrxchg2" | "wrxchg2st64" => Operation::Exchange,
        "cmpswap" | "fcmpswap" | "cmpst" | "cmpstore" => Operation::CompareAndSwap,
        "mskor" => Operation::MaskAndOr,
        "csub" => Operation::SubtractOrZero,
        "condsub" => Operation::SubtractOrKeep,
        "wrap" => Operation::Wrap,
        _ => return None,
    };
    let number = match kind {
        "f16" => Number::Halves,
        "bf16" => Number::Bfloats,
        _ if kind.starts_with('f') || verb.starts_with('f') => Number::Float { flushes: false },
        _ if kind.starts_with('i') || matches!(verb, "smin" | "smax") => Number::Signed,
        _ => Number::Unsigned,
    };
    Some(Atomic { operation, number, bytes: if kind == "x2" || kind.ends_with("64") { 8 } else { 4 } })
}

/// Registers are given by their indexes.
#[derive(Clone, Copy)]
pub enum Action {
    Load {
        into: usize,
        element: Element,
    },
    Store {
        from: usize,
        element: Element,
    },
    /// To LDS at m0 plus `offset`.
    LoadToShared {
        element: Element,
        offset: u32,
    },
    Update {
        atomic: Atomic,
        operands: [usize; 2],
        into: Option<usize>,
    },
}

#[derive(Clone, Copy)]
pub struct Transfer {
    pub action: Action,
    pub is_coherent: bool,
    pub generation: u8,
}

impl Transfer {
    pub fn bytes(&self) -> usize {
        match self.action {
            Action::Load { element, .. } | Action::Store { element, .. } | Action::LoadToShared { element, .. } => {
                element.bytes
            }
            Action::Update { atomic, .. } => atomic.bytes,
        }
    }

    /// The alignment that the hardware needs as HSA configures it. It ignores the low bits of a misaligned address.
    fn alignment(&self, space: Space, bytes: usize) -> usize {
        match space {
            Space::Threadgroup if self.generation < GFX9 => bytes.next_power_of_two(),
            Space::Private if self.generation < GFX9 => bytes.min(4),
            Space::Device if self.generation == GFX6 => bytes.min(4),
            _ => 1,
        }
    }

    #[inline]
    pub fn run(
        &self,
        wave: &mut Wave,
        memory: &mut Memory,
        space: Space,
        lanes: u64,
        addresses: &Lanes<u64>,
    ) -> Result<(), Fault> {
        let access = Access { is_coherent: self.is_coherent, ..Access::new(space, lanes, addresses, self.bytes()) };
        let access = access.aligned(self.alignment(space, access.bytes))?;
        match self.action {
            Action::Load { into, element } if element.bytes >= 4 => memory.load(access, wave.run_from(into)),
            Action::Store { from, element } if element.part == Part::WHOLE => memory.store(access, wave.run_from(from)),
            Action::Store { from, element } => {
                memory.store(access, &wave.vectors[from].map(|value| value >> element.part.shift))
            }
            Action::Load { into, element } => {
                let mut values = [0; LANES];
                memory.load(access, &mut values)?;
                set_part(&mut wave.vectors[into], lanes, element.part, &values.map(|value| element.extended(value)));
                Ok(())
            }
            Action::LoadToShared { element, offset } => {
                let mut values = [0; 4 * LANES];
                memory.load(access, &mut values)?;
                store_shared(wave, memory, lanes, element, offset, &values.map(|value| element.extended(value)))
            }
            Action::Update { atomic, operands, into } => {
                let read = |index: usize| {
                    if atomic.bytes == 8 { wave.wide(index) } else { wave.vectors[index].map(u64::from) }
                };
                let [first, second] = operands.map(read);
                memory.update(access, into.map(|into| wave.run_from(into)), |lane, old| {
                    atomic.apply(old, first[lane], second[lane])
                })
            }
        }
    }

    /// For lanes that are outside their buffer: a store is dropped, and a load gives zeros.
    pub fn miss(&self, wave: &mut Wave, memory: &mut Memory, lanes: u64) -> Result<(), Fault> {
        let (into, part) = match self.action {
            Action::Load { into, element } => (into, element.part),
            Action::Update { into: Some(into), .. } => (into, Part::WHOLE),
            Action::LoadToShared { element, offset } => {
                return store_shared(wave, memory, lanes, element, offset, &[0; 4 * LANES]);
            }
            _ => return Ok(()),
        };
        wave.vectors[into..][..self.bytes().div_ceil(4)]
            .iter_mut()
            .for_each(|register| set_part(register, lanes, part, &[0; LANES]));
        Ok(())
    }

    /// The transfer of a single dword of a multi-dword load or store.
    pub fn dword(&self, number: usize) -> Option<Self> {
        let action = match self.action {
            Action::Load { into, element } if element.bytes > 4 => {
                Action::Load { into: into + number, element: Element { bytes: 4, ..element } }
            }
            Action::Store { from, element } if element.bytes > 4 => {
                Action::Store { from: from + number, element: Element { bytes: 4, ..element } }
            }
            _ => return None,
        };
        Some(Self { action, ..*self })
    }
}

fn set_part(register: &mut Lanes, lanes: u64, part: Part, values: &Lanes) {
    let mask = u32::MAX >> (32 - part.bits) << part.shift;
    each_lane(lanes).for_each(|lane| register[lane] = register[lane] & !mask | values[lane] << part.shift & mask);
}

fn store_shared(
    wave: &Wave,
    memory: &mut Memory,
    lanes: u64,
    element: Element,
    offset: u32,
    values: &[u32],
) -> Result<(), Fault> {
    let (start, stride) = ((wave.scalars[M0] & 0x3_ffff).wrapping_add(offset), if element.bytes > 4 { 16 } else { 4 });
    let addresses: Lanes<u64> = std::array::from_fn(|lane| start.wrapping_add(stride * lane as u32).into());
    memory.store(Access::new(Space::Threadgroup, lanes & wave.exec(), &addresses, element.bytes.max(4)), values)
}

impl Lowering<'_> {
    pub fn transfer_of(&self, action: Action) -> Transfer {
        // From CDNA3 on, either bit gives a load a wider scope.
        let is_coherent =
            self.fields.flag(name::GLC) || self.is_since(CDNA3) && self.fields.flag(name::SCC) || scope(self.inst) != 0;
        Transfer {
            action,
            is_coherent: is_coherent && matches!(action, Action::Load { .. }),
            generation: self.generation(),
        }
    }

    /// For a buffer or FLAT instruction. `result` is the field that a load writes.
    pub fn transfer(&self, result: u16) -> Lowered<Transfer> {
        let [_, verb, rest] = self.name.splitn(3, '_').collect::<Vec<_>>()[..] else { return Err(self.unknown()) };
        let element = || {
            Element::named(rest.strip_prefix("lds_").filter(|_| verb == "load").unwrap_or(rest))
                .ok_or_else(|| self.unknown())
        };
        Ok(self.transfer_of(match verb {
            "load" if self.inst.has(tag::LOADS_LDS) => {
                Action::LoadToShared { element: element()?, offset: self.fields.number(name::OFFSET) as u32 }
            }
            "load" => Action::Load { element: element()?, into: self.vector_at(result)? },
            "store" => Action::Store { element: element()?, from: self.vector_at(name::DATA)? },
            _ => {
                let (atomic, data) = (atomic_named(rest).ok_or_else(|| self.unknown())?, self.vector_at(name::DATA)?);
                let second = data + if atomic.operation == Operation::CompareAndSwap { atomic.bytes / 4 } else { 0 };
                let into = returns_vector(self.inst).then(|| self.vector_at(result)).transpose()?;
                // Before GFX11 the caches add floats without denormals.
                let flushes = rest == "add_f32" && !self.is_since(GFX11);
                let atomic = if flushes { Atomic { number: Number::Float { flushes }, ..atomic } } else { atomic };
                Action::Update { atomic, operands: [data, second], into }
            }
        }))
    }
}
