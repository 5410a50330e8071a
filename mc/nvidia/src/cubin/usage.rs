//! What some code needs in order to run, read from its instructions.

use gpuas_mc::flow::RegisterCounts;
use gpuas_mc::isa::{BulkDecoder, Inst, Machine, OperandValue, Word, WordCache};
use gpuas_mc::{Finished, parallel};
use gpuas_objfmt::{Object, Section, SectionId};
use gpuas_syntax::Span;
use rustc_hash::FxHashMap;

use super::stage::Ability;
use crate::Architecture;
use crate::sass::{ZERO, class, tag};

pub const MOST_REGISTERS: u32 = ZERO as u32;
pub const MOST_BARRIERS: u32 = 16;
pub const MOST_THREADS: u32 = 1024;
pub const WARP: u32 = 32;
/// `SR_CTAID.X` to `SR_CTAID.Z`
const BLOCK_INDEX: std::ops::RangeInclusive<u64> = 37..=39;

#[derive(Clone, Default)]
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

/// Each instruction's offset and bits, without its control code.
fn words(machine: Machine, code: &[u8]) -> impl Iterator<Item = (u64, Word)> {
    let architecture = Architecture::of(&machine);
    let all = (0..).step_by(architecture.word as usize).zip(code.chunks_exact(architecture.word as usize));
    let kept = !architecture.target.pipeline.control_code;
    all.filter(|&(offset, _)| !architecture.is_control_word(offset))
        .map(move |(offset, bytes)| (offset, Word::from_le_bytes(bytes) & kept))
}

/// Passes each known instruction and its offset to `visit`.
pub fn each_instruction(machine: Machine, code: &[u8], visit: impl FnMut(u64, &Inst)) {
    each_wanted(machine, code, |_, _| true, visit);
}

/// Does the same, but decodes only the words that may be an instruction whose id and own tags are wanted.
pub fn each_wanted(
    machine: Machine,
    code: &[u8],
    is_wanted: impl Fn(u16, u64) -> bool,
    mut visit: impl FnMut(u64, &Inst),
) {
    let mut decoder = BulkDecoder::new(machine);
    for (offset, word) in words(machine, code).filter(|&(_, word)| machine.may_be(word, &is_wanted)) {
        if let Some(instruction) = decoder.decode(word, Word::MAX_BYTES.into()) {
            visit(offset, instruction);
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

/// The usage of each section of code in an object.
pub struct Usages {
    code: FxHashMap<SectionId, Usage>,
    nothing: Usage,
}

impl Usages {
    pub fn of(machine: Machine, object: &Object) -> Self {
        let code: Vec<_> = object.each_section().filter(|(_, section)| section.is_code()).collect();
        let bytes = code.iter().map(|(_, section)| section.bytes().len()).sum();
        let read = |reader: &mut Reader, (id, section): &(SectionId, &Section)| (*id, reader.read(section.bytes()));
        let usages = parallel::map(&code, bytes >= parallel::LARGE_CODE_BYTES, || Reader::new(machine, bytes), read);
        Self { code: usages.into_iter().collect(), nothing: Usage::default() }
    }

    pub fn get(&self, section: SectionId) -> &Usage {
        self.code.get(&section).unwrap_or(&self.nothing)
    }
}

struct Reader {
    machine: Machine,
    decoder: BulkDecoder,
    /// The tags and the count of registers of the words that need nothing else.
    plain: WordCache<(u64, u32)>,
}

impl Reader {
    fn new(machine: Machine, bytes: usize) -> Self {
        Self {
            machine,
            decoder: BulkDecoder::new(machine),
            plain: WordCache::new(bytes / Architecture::of(&machine).word as usize),
        }
    }

    fn read(&mut self, code: &[u8]) -> Usage {
        let mut usage = Usage::default();
        for (offset, word) in words(self.machine, code) {
            if let Some(needs) = self.plain.get(word) {
                usage.add_plain(needs);
            } else if let Some(instruction) = self.decoder.decode(word, Word::MAX_BYTES.into())
                && let Some(needs) = usage.add(&self.machine, offset as u32, instruction)
            {
                self.plain.insert(word, needs);
            }
        }
        usage
    }
}

impl Usage {
    pub fn of(machine: Machine, code: &[u8]) -> Self {
        Reader::new(machine, code.len()).read(code)
    }

    fn add_plain(&mut self, (tags, registers): (u64, u32)) {
        (self.tags, self.registers) = (self.tags | tags, self.registers.max(registers));
    }

    /// Gives the instruction's tags and its count of registers, if it needs nothing else.
    pub fn add(&mut self, machine: &Machine, offset: u32, instruction: &Inst) -> Option<(u64, u32)> {
        let architecture = Architecture::of(machine);
        self.pushes += u32::from(architecture.has_call_stack && instruction.has(tag::PUSH | tag::CALL));
        if instruction.has(tag::BRANCH) {
            self.last_branch = offset;
        }
        let mut counts = RegisterCounts::default();
        counts.add(machine, instruction);
        let needs = (instruction.tags, MOST_REGISTERS.min(counts.of(class::GPR) + architecture.reserved_registers));
        self.add_plain(needs);
        let is_noted = (architecture.note_usage)(self, offset, instruction);
        (!is_noted && !instruction.has(tag::PUSH | tag::CALL | tag::BRANCH)).then_some(needs)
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
