//! What register allocation, scheduling, the checks of a kernel and the report need to know about a target.

use arrayvec::ArrayVec;
use gpuas_objfmt::{Object, SectionId};

use super::{Entry, Needs, Selection};
use crate::Kernel;
use crate::flow::RegisterCounts;
use crate::isa::{Chip, Inst, Machine, Reg, Word};

pub const REUSE_SLOTS: usize = 3;
/// The most counters or barriers that a target has for operations in flight.
pub const COUNTERS: usize = 7;

/// Written as `Pipeline { syntax: .., ..Pipeline::new(..) }`.
#[allow(clippy::type_complexity)]
pub struct Pipeline {
    pub files: &'static [File],
    /// The other register classes whose contents are undefined until they are written.
    pub watched: &'static [u8],
    pub behaviour: fn(&Machine, &Inst) -> Behaviour,
    /// The entry points of a finished object, given the `.kernel` blocks that it was made of.
    pub entries: fn(&Selection, &Object, &[Kernel]) -> Vec<Entry>,
    /// Whether `entries` also works without `.kernel` blocks. If not, the entries come from the object's listing.
    pub reads_entries: bool,
    /// How many waves can be resident, and 0 if a workgroup cannot launch.
    pub occupancy: fn(&Chip, &Needs) -> u32,
    /// The unit of `occupancy`, such as "waves for each SIMD".
    pub occupancy_unit: &'static str,
    /// What the two counts of [`Needs::registers`] are called.
    pub register_nouns: [&'static str; 2],
    /// How many registers of a class the hardware takes beyond those that some code names.
    pub reserved: fn(&Selection, u8, &RegisterCounts) -> u32,
    /// The code address that the instruction at an offset computes, or that a relocation makes it refer to.
    pub far_target: fn(&Machine, &Object, SectionId, u64) -> Option<(SectionId, u64)>,
    /// The syntax that decodes each instruction with its metadata, if not all do.
    pub syntax: Option<u8>,
    /// Whether the hardware waits for a result by itself.
    pub interlocks: bool,
    /// The bits of a word that hold its control code, which decides only when the instruction runs.
    pub control_code: Word,
    /// A quicker [`Self::behaviour`] for the checks of a kernel, which read only `offset`, `merges` and `may_lead_far`.
    pub outline: Option<fn(&Machine, &Inst) -> Behaviour>,
}

impl Pipeline {
    pub const fn new(
        files: &'static [File],
        behaviour: fn(&Machine, &Inst) -> Behaviour,
        entries: fn(&Selection, &Object, &[Kernel]) -> Vec<Entry>,
        occupancy: fn(&Chip, &Needs) -> u32,
    ) -> Self {
        Self {
            files,
            behaviour,
            entries,
            occupancy,
            reads_entries: true,
            watched: &[],
            occupancy_unit: "warps for each multiprocessor",
            register_nouns: ["registers", ""],
            reserved: |_, _, _| 0,
            far_target: |_, _, _, _| None,
            syntax: None,
            interlocks: false,
            control_code: Word::EMPTY,
            outline: None,
        }
    }

    pub fn file(&self, class: u8) -> Option<&'static File> {
        self.files.iter().find(|file| file.class == class)
    }
}

impl Selection {
    /// The same target, as analyses decode it.
    pub fn for_analysis(&self) -> Self {
        let syntax = self.target.pipeline.syntax.unwrap_or(self.machine.syntax);
        Self { machine: Machine { syntax, ..self.machine }, ..*self }
    }
}

/// Registers that hold a program's values, and so can be allocated.
pub struct File {
    /// The name used in reports, such as "vgprs".
    pub name: &'static str,
    pub class: u8,
    /// The class that names their halves.
    pub halves: Option<u8>,
    /// How many a kernel can have.
    pub usable: fn(&Chip) -> u16,
    /// The alignment of a range of `count` registers in one operand: 1, 2 or 4.
    pub alignment: fn(&Chip, count: u8) -> u8,
    /// A register's bank is its number modulo this. 0 if there are no banks.
    pub banks: u8,
    /// The number of read ports of a bank: 1 or 2.
    pub ports: u8,
    /// Whether a write leaves the inactive lanes as they were.
    pub is_masked: bool,
}

impl File {
    /// The usual [`Self::alignment`]: a run starts at a multiple of its size, or of 4 if it is longer.
    pub fn aligned_to_size(_: &Chip, count: u8) -> u8 {
        count.next_power_of_two().min(4)
    }

    pub const fn new(name: &'static str, class: u8, usable: fn(&Chip) -> u16) -> Self {
        Self { name, class, halves: None, usable, alignment: |_, _| 1, banks: 0, ports: 1, is_masked: false }
    }
}

/// The groups of a report's instruction mix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    #[default]
    Arithmetic,
    Scalar,
    /// Transcendental functions, conversions and doubles.
    Slow,
    Matrix,
    Global,
    Shared,
    Constant,
    Texture,
    Barrier,
    Wait,
    Control,
    /// Its effects are not all among its operands.
    Other,
    /// It holds the control codes of other instructions.
    Metadata,
}

impl Kind {
    /// A bit for each memory queue in which instructions of this kind must stay in order.
    pub fn queues(self) -> u8 {
        match self {
            Self::Global | Self::Texture => 1,
            Self::Shared => 2,
            Self::Constant => 4,
            Self::Barrier => 7,
            _ => 0,
        }
    }
}

/// The threads in which an instruction runs. `R` is a register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guard<R> {
    #[default]
    Always,
    /// Where a predicate has this value.
    When(R, bool),
    Sometimes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Parameters,
    Shared,
}

/// The part of an address that an instruction holds, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Offset {
    pub space: Space,
    pub bytes: i64,
    /// The base register that the offset is added to.
    pub base: Option<Reg>,
    /// What the address must be a multiple of.
    pub align: u8,
}

/// An instruction's position in a dual-issued pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pairing {
    #[default]
    Alone,
    First,
    Second,
}

/// What an instruction does beyond reading and writing its registers. Times are in cycles of one wave.
#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    pub kind: Kind,
    /// Memory queues in addition to those of its kind, as when an address may lie in either of two spaces.
    pub other_queues: u8,
    pub guard: Guard<Reg>,
    pub changes_lanes: bool,
    /// Whether it may read a lane that is inactive.
    pub crosses_lanes: bool,
    /// Whether it reads its destination only to preserve part of it.
    pub merges: bool,
    /// Whether it uses registers that its operands do not show, as when it adds a value to their numbers.
    pub is_indexed: bool,
    /// Whether [`Pipeline::far_target`] may know where it leads.
    pub may_lead_far: bool,
    pub offset: Option<Offset>,
    /// The cycles until the next instruction can issue.
    pub issue: u16,
    /// The cycles until its results are available.
    pub latency: u16,
    /// The cycles until its sources may be overwritten.
    pub hold: u16,
    /// Whether it has variable latency, so that only a counter shows when it has finished.
    pub is_late: bool,
    pub pairing: Pairing,
    /// The sources that the reuse cache can keep.
    pub slots: [Option<Reg>; REUSE_SLOTS],
    /// Registers whose numbers must differ modulo some number.
    pub apart: ArrayVec<([Reg; 2], u8), 4>,
    /// A bit for each slot whose reuse flag is set.
    pub keeps: u8,
    /// The stall count of its control code, if it has one.
    pub stall: Option<u8>,
    /// The counters that it increments, each with the cycles until it is decremented.
    pub signals: ArrayVec<(u8, u16), 3>,
    /// For each counter that it waits on, how many operations may be left.
    pub waits: [Option<u8>; COUNTERS],
}

impl Behaviour {
    pub fn new(kind: Kind, issue: u16, latency: u16) -> Self {
        Self { kind, issue, latency, ..Self::default() }
    }

    pub fn queues(&self) -> u8 {
        self.kind.queues() | self.other_queues
    }
}
