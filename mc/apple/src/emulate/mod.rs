//! The emulator's semantics for G13 instructions.

mod float;
mod flow;
mod formats;
mod integer;
mod lanes;
mod lower;
mod memory;
mod operands;

use std::collections::VecDeque;

use gpuas_mc::emulate::{
    Barrier, Cause, Code, Contents, Decoded, Facts, Fault, Fill, Group, Late, Memory, Model, Program, RegisterMap,
    Step, Threads, Wait,
};
use gpuas_mc::isa::{Inst, Reg};

use self::lower::Op;
use self::memory::Stack;
use self::operands::{Lanes, RegisterFile};
use super::registers::Halves;
use super::{MAX_SHARED_BYTES, MAX_THREADS, REGISTERS, UNIFORMS};
use crate::fields::Fields;
use crate::registers;
use crate::table::{class, inst, name, tag};

const LANES: usize = 32;

pub static MODEL: Model = Model {
    target: &crate::TARGET,
    lanes: LANES,
    registers: RegisterMap {
        count: REGISTERS,
        first_scalar: REGISTERS,
        halves: |reg| Halves::of(reg).filter(|halves| !halves.uniform).map(|halves| halves.start..halves.end),
        name: |index| Some(Reg::new(class::FULL, index as u16, 1)),
    },
    uniform_bytes: 4 * UNIFORMS,
    uniform: |name| {
        let halves = Halves::of(registers::register(name.as_bytes())?)?;
        halves.uniform.then_some(2 * halves.start..2 * halves.end)
    },
    state_prefixes: Some(["r", "u"]),
    max_threadgroup_threads: MAX_THREADS,
    max_threadgroup_bytes: |_| MAX_SHARED_BYTES,
    has_lenient_barriers: false,
    for_kernel: None,
    kernels: super::note::signatures,
    image: None,
    launch: |launch, _| {
        let code = Code::new(launch.machine, &MODEL.registers, &launch.image.bytes);
        Ok(Box::new(Shader { code, entry: launch.entry }))
    },
};

struct Shader<'a> {
    code: Code<'a, Op>,
    entry: usize,
}

impl Shader<'_> {
    #[inline]
    fn at(&self, pc: usize) -> Option<&Decoded<Op>> {
        self.code.at(pc, |inst, facts| {
            add_waits(inst, facts);
            lower::lower(self.code.machine, inst)
        })
    }
}

fn add_waits(inst: &Inst, facts: &mut Facts) {
    let counter = Fields(inst).number(name::GROUP) as u8;
    let remedy = if counter == 0 { "`wait 0`" } else { "`wait 1`" };
    facts.late =
        inst.has(tag::LATE).then_some(Late { queue: None, counter: Some(counter), other_counter: None, remedy });
    facts.waits.extend((inst.id == inst::WAIT).then_some(Wait { counter, limit: 0 }));
}

impl Program for Shader<'_> {
    fn spawn(&self, threads: Threads, fill: Fill) -> Box<dyn Group + '_> {
        let exec = threads.present() & if let Fill::Given(given) = fill { given.exec } else { u64::MAX };
        Box::new(Simd {
            shader: self,
            threads,
            pc: self.entry,
            file: RegisterFile { values: std::array::from_fn(|register| fill.lanes(register)), exec: exec as u32 },
            stack: Stack::default(),
            returns: VecDeque::new(),
        })
    }

    fn facts(&self, pc: usize) -> Option<&Facts> {
        Some(&self.at(pc)?.facts)
    }

    fn changes_uniforms(&self) -> bool {
        let mut everywhere = (0..self.code.bytes.len()).step_by(2).filter_map(|pc| self.code.inst(pc));
        everywhere.any(|inst| inst.id == inst::UNIFORM_STORE)
    }
}

struct Simd<'a> {
    shader: &'a Shader<'a>,
    threads: Threads,
    pc: usize,
    file: RegisterFile,
    stack: Stack,
    /// Where the latest calls return to. Only a `ret` with no active lane needs this.
    returns: VecDeque<usize>,
}

impl Group for Simd<'_> {
    fn step(&mut self, memory: &mut Memory) -> Result<Step, Fault> {
        let Some(decoded) = self.shader.at(self.pc) else { return Ok(Step::End) };
        let mut next = self.pc + decoded.bytes;
        let mut step = Step::Next;
        let (file, uniforms) = (&mut self.file, &memory.uniforms[..]);
        match decoded.op.as_ref().map_err(Fault::clone)? {
            Op::Integer(op) => op.run(file, uniforms),
            Op::Float(op) => op.run(file, uniforms),
            Op::Convert(op) => op.run(file, uniforms),
            Op::Select(op) => op.run(file, uniforms),
            Op::Mask(op) => op.run(file, uniforms, self.threads.present() as u32),
            Op::Ballot(op) => op.run(file, uniforms),
            Op::Shuffle(op) => op.run(file, uniforms),
            Op::Reduce(op) => op.run(file, uniforms),
            Op::Special(dst, read) => {
                let values: Lanes<u32> = std::array::from_fn(|lane| read(&self.threads, file.exec, lane));
                file.write(*dst, &values);
            }
            Op::Transfer(op) => op.run(file, memory, &mut self.stack)?,
            Op::Atomic(op) => op.run(file, memory)?,
            Op::AdjustStack(words) => self.stack.adjust(file.exec, &file.read(*words, uniforms))?,
            Op::Jump(op) => next = self.jump(op, next)?,
            Op::Nothing => {}
            Op::Barrier => step = self.barrier()?,
            Op::Stop => step = Step::Stop,
        }
        self.pc = next;
        Ok(step)
    }

    fn pc(&self) -> usize {
        self.pc
    }

    fn exec(&self) -> u64 {
        self.file.exec.into()
    }

    fn register(&self, index: usize) -> Option<Contents<'_>> {
        Some(Contents::Lanes(&self.file.values[index]))
    }
}

impl Simd<'_> {
    fn barrier(&self) -> Result<Step, Fault> {
        match self.threads.present() & !self.exec() {
            0 => Ok(Step::Barrier(Barrier { pc: self.pc as u32, ..Barrier::default() })),
            // No thread takes the branch that the barrier is in.
            _ if self.exec() == 0 => Ok(Step::Next),
            inactive => {
                let fault = Fault::new(Cause::Barrier, "not all threads reach this barrier: some are inactive");
                Err(fault.in_lane(inactive.trailing_zeros() as usize))
            }
        }
    }
}
