//! The state of a warp.

use gpuas_mc::emulate::{Cause, Contents, Fault, Fill, Group, Memory, RegisterMap, Step, Threads, merge_lanes};
use gpuas_mc::isa::Reg;

use super::flow::Token;
use super::lower::lanes;
use super::{Kernel, first_at};
use crate::maxwell::bundle::WORD;
use crate::sass::{self, class};

pub const LANES: usize = 32;
pub type Lanes<T = u32> = [T; LANES];

pub const ZERO: usize = sass::ZERO as usize;
pub const TRUE: usize = sass::TRUE as usize;
/// After the zero register come enough zeros for a run, and then the place where its results go.
const LONGEST_RUN: usize = 4;
pub const DISCARDED: usize = ZERO + LONGEST_RUN;
const FLAGS: usize = ZERO + TRUE;

/// The general registers, the predicates and the condition code.
pub const REGISTERS: RegisterMap = RegisterMap {
    count: FLAGS + 1,
    first_scalar: FLAGS + 1,
    halves: |reg| {
        let (first, end) = match reg.class {
            class::GPR => (0, ZERO),
            class::PRED => (ZERO, FLAGS),
            class::CC => (FLAGS, FLAGS + 1),
            _ => return None,
        };
        let start = first + usize::from(reg.index);
        (start < end).then(|| 2 * start..2 * end.min(start + usize::from(reg.count)))
    },
    name: |index| match index {
        ..ZERO => Some(Reg::new(class::GPR, index as u16, 1)),
        FLAGS => Some(Reg::new(class::CC, 0, 1)),
        _ => Some(Reg::new(class::PRED, (index - ZERO) as u16, 1)),
    },
};

/// The bits of the condition code.
pub mod flag {
    pub const ZERO: u32 = 1;
    pub const SIGN: u32 = 2;
    pub const CARRY: u32 = 4;
    pub const OVERFLOW: u32 = 8;
    /// A sum of three can carry twice. How the hardware keeps that is not known.
    pub const SECOND_CARRY: u32 = 16;

    /// Those that a result has by itself.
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

pub struct Warp<'a> {
    pub kernel: &'a Kernel<'a>,
    pub threads: Threads,
    pub pc: usize,
    /// Where the instruction that is running leads.
    pub next: usize,
    pub registers: Vec<Lanes>,
    pub predicates: [u32; TRUE + 1],
    pub flags: Lanes,
    pub active: u32,
    /// The lanes that the instruction which is running acts on.
    pub acting: u32,
    pub stack: Vec<Token>,
    /// Of the last barrier: how it combines, its true predicates, and its threads.
    pub reduction: [u32; 3],
    /// Instructions so far, which stand in for the clocks.
    pub time: u64,
}

impl<'a> Warp<'a> {
    pub fn new(kernel: &'a Kernel, threads: Threads, fill: Fill) -> Self {
        let mut registers = vec![[0; LANES]; DISCARDED + LONGEST_RUN];
        registers
            .iter_mut()
            .take(kernel.start.registers)
            .enumerate()
            .for_each(|(index, lanes)| *lanes = fill.lanes(index));
        Self {
            kernel,
            threads,
            pc: first_at(kernel.start.entry),
            next: 0,
            registers,
            predicates: std::array::from_fn(|index| if index == TRUE { u32::MAX } else { fill.mask() as u32 }),
            flags: [fill.mask() as u32 & 15; LANES],
            active: threads.present() as u32,
            acting: 0,
            stack: Vec::new(),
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

    /// Of a register pair, or zero-extended.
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
        merge_lanes(&mut self.registers[index], values, self.acting.into());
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
        if predicate != TRUE {
            self.predicates[predicate] = self.predicates[predicate] & !self.acting | lanes & self.acting;
        }
    }
}

impl Group for Warp<'_> {
    #[inline(always)]
    fn step(&mut self, memory: &mut Memory) -> Result<Step, Fault> {
        let decoded = self.kernel.at(self.pc).ok_or_else(|| Fault::new(Cause::Trap, "the code ends with no `EXIT`"))?;
        let op = decoded.op.as_ref().map_err(Fault::clone)?;
        (self.acting, self.next, self.time) =
            (self.active & self.test(op.guard), self.pc + WORD as usize, self.time + 1);
        if self.acting == 0 {
            self.pc = first_at(self.next);
            return Ok(Step::Next);
        }
        let outcome = op.run.as_ref().map_err(Fault::clone)?(self, memory);
        Step::taken(outcome, || self.pc = first_at(self.next))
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
        match index {
            ..ZERO => (index < self.kernel.start.registers).then(|| Contents::Lanes(&self.registers[index])),
            FLAGS => Some(Contents::Lanes(&self.flags)),
            _ => Some(Contents::Mask(self.predicates[index - ZERO].into())),
        }
    }

    fn leave_barrier(&mut self, votes: u32, threads: u32) {
        self.reduction = [self.reduction[0], votes, threads];
    }
}
