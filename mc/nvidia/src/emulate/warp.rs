//! The state of a warp.

use std::ops::Range;

use gpuas_mc::emulate::{Cause, Contents, Fault, Fill, Group, Memory, RegisterMap, Step, Threads, merge_lanes};
use gpuas_mc::isa::Reg;

use super::lower::lanes;
use super::{Kernel, Semantics};
use crate::sass::{self, class};

pub const LANES: usize = 32;
pub type Lanes<T = u32> = [T; LANES];

pub const ZERO: usize = sass::ZERO as usize;
pub const TRUE: usize = sass::TRUE as usize;
/// The zero register is followed by enough zeros for the longest range, and then by the slots that receive discarded
/// results.
const LONGEST_RUN: usize = 4;
pub const DISCARDED: usize = ZERO + LONGEST_RUN;
/// A uniform register is one whose lanes all agree, and so is a uniform predicate.
pub const UNIFORM: usize = DISCARDED + LONGEST_RUN;
pub const UNIFORM_PREDICATES: usize = TRUE + 1;
const UNIFORM_ZERO: usize = sass::UNIFORM_ZERO as usize;

/// The classes in the order of a [`RegisterMap`], each with its count.
const fn classes(has_uniforms: bool) -> &'static [(u8, usize)] {
    if has_uniforms {
        &[(class::GPR, ZERO), (class::PRED, TRUE), (class::UGPR, UNIFORM_ZERO), (class::UPRED, TRUE)]
    } else {
        &[(class::GPR, ZERO), (class::PRED, TRUE), (class::CC, 1)]
    }
}

fn numbered<A: Semantics>() -> impl Iterator<Item = (u8, Range<usize>)> {
    classes(A::HAS_UNIFORMS).iter().scan(0, |end, &(class, count)| {
        *end += count;
        Some((class, *end - count..*end))
    })
}

#[inline]
fn named<A: Semantics>(index: usize) -> Option<Reg> {
    numbered::<A>()
        .find(|(_, all)| all.contains(&index))
        .map(|(class, all)| Reg::new(class, (index - all.start) as u16, 1))
}

pub const fn register_map<A: Semantics>() -> RegisterMap {
    let count = ZERO + TRUE + if A::HAS_UNIFORMS { UNIFORM_ZERO + TRUE } else { 1 };
    RegisterMap {
        count,
        first_scalar: if A::HAS_UNIFORMS { ZERO + TRUE } else { count },
        halves: |reg| {
            let (_, all) = numbered::<A>().find(|(class, _)| *class == reg.class)?;
            let start = all.start + usize::from(reg.index);
            (start < all.end).then(|| 2 * start..2 * all.end.min(start + usize::from(reg.count)))
        },
        name: named::<A>,
    }
}

/// The bits of the condition code.
pub mod flag {
    pub const ZERO: u32 = 1;
    pub const SIGN: u32 = 2;
    pub const CARRY: u32 = 4;
    pub const OVERFLOW: u32 = 8;
    /// A sum of three can carry twice. How the hardware keeps that is not known.
    pub const SECOND_CARRY: u32 = 16;

    /// The flags that depend only on the result.
    #[inline]
    pub fn of(result: u32) -> u32 {
        u32::from(result == 0) | result >> 31 << 1
    }
}

#[derive(Clone, Copy)]
pub struct Predicate {
    pub index: usize,
    pub is_negated: bool,
}

/// Constants do not change, so they are read when an instruction is decoded.
#[derive(Clone, Copy)]
pub enum Source {
    Register(usize),
    Value(u64),
}

pub struct Warp<'a, A: Semantics> {
    pub kernel: &'a Kernel<'a, A>,
    pub threads: Threads,
    pub pc: usize,
    /// The address of the next instruction to run.
    pub next: usize,
    pub registers: Vec<Lanes>,
    pub predicates: [u32; 2 * UNIFORM_PREDICATES],
    pub flags: Lanes,
    pub active: u32,
    /// The lanes that the instruction which is running acts on.
    pub acting: u32,
    pub divergence: A,
    /// The last barrier's reduction: its operation, its count of true predicates, and its thread count.
    pub reduction: [u32; 3],
    /// The count of instructions run, which stands in for the clocks.
    pub time: u64,
}

impl<'a, A: Semantics> Warp<'a, A> {
    pub fn new(kernel: &'a Kernel<'a, A>, threads: Threads, fill: Fill) -> Self {
        let mut registers = vec![[0; LANES]; DISCARDED + LONGEST_RUN];
        registers
            .iter_mut()
            .take(kernel.start.registers)
            .enumerate()
            .for_each(|(index, lanes)| *lanes = fill.lanes(index));
        if A::HAS_UNIFORMS {
            registers.extend((UNIFORM..UNIFORM + UNIFORM_ZERO).map(|index| [fill.word(index); LANES]));
            registers.extend([[0; LANES]; LONGEST_RUN]);
        }
        Self {
            kernel,
            threads,
            pc: A::first_at(kernel.start.entry),
            next: 0,
            registers,
            predicates: std::array::from_fn(|index| if index == TRUE { u32::MAX } else { fill.mask() as u32 }),
            flags: [fill.mask() as u32 & 15; LANES],
            active: threads.present() as u32,
            acting: 0,
            divergence: A::default(),
            reduction: [0; 3],
            time: 0,
        }
    }

    #[inline]
    pub fn read(&self, source: Source) -> Lanes {
        match source {
            Source::Register(index) => self.registers[index],
            Source::Value(value) => [value as u32; LANES],
        }
    }

    /// Reads a register pair, or a zero-extended single source.
    #[inline]
    pub fn read_wide(&self, source: Source, is_pair: bool) -> Lanes<u64> {
        match source {
            Source::Register(index) if is_pair => {
                let (low, high) = (&self.registers[index], &self.registers[index + 1]);
                lanes(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
            }
            Source::Value(value) if is_pair => [value; LANES],
            _ => {
                let low = self.read(source);
                lanes(|lane| low[lane].into())
            }
        }
    }

    #[inline]
    pub fn write(&mut self, index: usize, values: &Lanes) {
        if A::HAS_UNIFORMS && index >= UNIFORM {
            self.registers[index] = [values[self.first()]; LANES];
        } else {
            merge_lanes(&mut self.registers[index], values, self.acting.into());
        }
    }

    /// The first lane that the instruction acts on.
    #[inline]
    pub fn first(&self) -> usize {
        self.acting.trailing_zeros() as usize % LANES
    }

    #[inline]
    pub fn write_wide(&mut self, index: usize, values: &Lanes<u64>, is_pair: bool) {
        self.write(index, &values.map(|value| value as u32));
        if is_pair {
            self.write(index + 1, &values.map(|value| (value >> 32) as u32));
        }
    }

    pub fn write_flags(&mut self, flags: &Lanes) {
        merge_lanes(&mut self.flags, flags, self.acting.into());
    }

    #[inline]
    pub fn test(&self, Predicate { index, is_negated }: Predicate) -> u32 {
        if is_negated { !self.predicates[index] } else { self.predicates[index] }
    }

    #[inline]
    pub fn set(&mut self, predicate: usize, lanes: u32) {
        if A::HAS_UNIFORMS && predicate > TRUE {
            self.predicates[predicate] = (lanes >> self.first() & 1).wrapping_neg();
        } else if predicate != TRUE {
            self.predicates[predicate] = self.predicates[predicate] & !self.acting | lanes & self.acting;
        }
    }
}

impl<A: Semantics> Group for Warp<'_, A> {
    #[inline(always)]
    fn step(&mut self, memory: &mut Memory) -> Result<Step, Fault> {
        let decoded = self.kernel.at(self.pc).ok_or_else(|| Fault::new(Cause::Trap, "the code ends with no `EXIT`"))?;
        let op = decoded.op.as_ref().map_err(Fault::clone)?;
        (self.acting, self.next, self.time) =
            (self.active & self.test(op.guard), self.pc + A::ARCHITECTURE.word as usize, self.time + 1);
        if self.acting == 0 {
            self.pc = A::first_at(self.next);
            return Ok(Step::Next);
        }
        let outcome = op.run.as_ref().map_err(Fault::clone)?(self, memory);
        Step::taken(outcome, || self.pc = A::first_at(self.next))
    }

    fn pc(&self) -> usize {
        self.pc
    }

    fn exec(&self) -> u64 {
        self.active.into()
    }

    fn acting(&self) -> u64 {
        let op = self.kernel.at(self.pc).and_then(|decoded| decoded.op.as_ref().ok());
        (self.active & op.map_or(u32::MAX, |op| self.test(op.guard))).into()
    }

    fn register(&self, index: usize) -> Option<Contents<'_>> {
        if index < ZERO {
            return (index < self.kernel.start.registers).then(|| Contents::Lanes(&self.registers[index]));
        }
        let reg = named::<A>(index)?;
        let index = usize::from(reg.index);
        Some(match reg.class {
            class::CC => Contents::Lanes(&self.flags),
            class::UGPR => Contents::Scalar(self.registers[UNIFORM + index][0]),
            class::UPRED => Contents::Scalar(self.predicates[UNIFORM_PREDICATES + index] & 1),
            _ => Contents::Mask(self.predicates[index].into()),
        })
    }

    fn leave_barrier(&mut self, votes: u32, threads: u32) {
        self.reduction = [self.reduction[0], votes, threads];
    }
}
