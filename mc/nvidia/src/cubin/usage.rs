//! What some code needs in order to run, read from its instructions.

use gpuas_mc::Finished;
use gpuas_mc::flow::RegisterCounts;
use gpuas_mc::isa::{Inst, LineBuffer, Machine, OperandValue, Word};
use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;

use super::stage::Ability;
use crate::Architecture;
use crate::sass::{ZERO, class, tag};

pub const MOST_REGISTERS: u32 = ZERO as u32;
pub const MOST_BARRIERS: u32 = 16;
pub const MOST_THREADS: u32 = 1024;
pub const WARP: u32 = 32;
/// `SR_CTAID.X` to `SR_CTAID.Z`
const BLOCK_INDEX: std::ops::RangeInclusive<u64> = 37..=39;

#[derive(Default)]
pub struct Usage {
    pub registers: u32,
    /// Whether warps hand registers to each other, so that the code may name more than it is launched with.
    pub takes_more_registers: bool,
    pub barriers: u32,
    /// The offsets of each `EXIT`.
    pub exits: Vec<u32>,
    /// The offsets of each `S2R` of the block's index.
    pub block_index_reads: Vec<u32>,
    pub reads_block_z: bool,
    /// The instructions that push on the call and reconvergence stack.
    pub pushes: u32,
    /// The offset of the last branch.
    pub last_branch: u32,
    /// The stage-specific abilities that the code needs, each with the offset of the first instruction that needs it.
    pub abilities: Vec<(Ability, u32)>,
    /// The tags of all instructions together.
    pub tags: u64,
}

/// Passes each known instruction and its offset to `visit`.
pub fn each_instruction(machine: Machine, code: &[u8], mut visit: impl FnMut(u64, &Inst)) {
    let (mut instruction, mut scratch) = (Inst::default(), LineBuffer::default());
    let architecture = Architecture::of(&machine);
    for (bytes, offset) in code.chunks_exact(architecture.word as usize).zip((0..).step_by(architecture.word as usize))
    {
        if !architecture.is_control_word(offset)
            && machine.decode_into(Word::from_le_bytes(bytes), bytes.len(), &mut instruction, &mut scratch)
        {
            visit(offset, &instruction);
        }
    }
}

pub fn is_set(instruction: &Inst, name: u16, flag: u16) -> bool {
    matches!(instruction.part(name, flag), Some(OperandValue::Choice(1) | OperandValue::Int(1)))
}

pub fn span_at(cx: &Finished, section: SectionId, offset: u32) -> Option<Span> {
    cx.instruction_at(section, offset).map(|placed| placed.span)
}

/// Room on the call and reconvergence stack for some entries, and for each thread of a warp to diverge.
pub fn stack_bytes(entries: u32) -> u32 {
    const ENTRY: u32 = 16;
    (WARP + entries.min(1 << 16)) * ENTRY
}

impl Usage {
    pub fn of(machine: Machine, code: &[u8]) -> Self {
        let mut usage = Usage::default();
        each_instruction(machine, code, |offset, instruction| usage.add(&machine, offset as u32, instruction));
        usage
    }

    pub fn add(&mut self, machine: &Machine, offset: u32, instruction: &Inst) {
        self.tags |= instruction.tags;
        let architecture = Architecture::of(machine);
        self.pushes += u32::from(architecture.has_call_stack && instruction.has(tag::PUSH | tag::CALL));
        if instruction.has(tag::BRANCH) {
            self.last_branch = offset;
        }
        let mut counts = RegisterCounts::default();
        counts.add(machine, instruction);
        self.registers =
            self.registers.max(MOST_REGISTERS.min(counts.of(class::GPR) + architecture.reserved_registers));
        (architecture.note_usage)(self, offset, instruction);
    }

    /// Records the barrier that a `BAR` uses.
    pub fn note_barrier(&mut self, barrier: OperandValue) {
        let count = match barrier {
            OperandValue::Int(number) => number as u32 + 1,
            OperandValue::Reg(register) if register.index == ZERO => 1,
            _ => MOST_BARRIERS,
        };
        self.barriers = self.barriers.max(count.min(MOST_BARRIERS));
    }

    /// Records the source of an `S2R`, and its offset if the driver needs it.
    pub fn note_special(&mut self, offset: Option<u32>, special: OperandValue) {
        if let OperandValue::Choice(special) = special
            && BLOCK_INDEX.contains(&special)
        {
            self.block_index_reads.extend(offset);
            self.reads_block_z |= special == *BLOCK_INDEX.end();
        }
    }

    pub fn has(&self, tags: u64) -> bool {
        self.tags & tags != 0
    }

    /// The registers that a thread must have from the start.
    pub fn at_launch(&self) -> u32 {
        if self.takes_more_registers { 0 } else { self.registers }
    }

    /// Declared counts of registers and barriers, raised to what the code uses. A barrier in a register could be any.
    pub fn raise(&self, registers: u32, barriers: u32) -> (u32, u32) {
        (
            registers.max(self.at_launch()),
            if self.barriers < MOST_BARRIERS { barriers.max(self.barriers) } else { barriers },
        )
    }

    /// Room for every push once.
    pub fn call_stack_bytes(&self) -> u32 {
        if self.pushes == 0 { 0 } else { stack_bytes(self.pushes) }
    }
}
