//! The kinds of variable-latency operation, and the counter that tracks each.

use gpuas_mc::isa::{Chip, Inst, OperandValue};

use super::waits::{COUNTERS, EXP, KM, LGKM, NO_WAIT, RAYS, SAMPLES, STORES, VM, Wait, are_split};
use crate::table::{feature, generation, inst, name, tag};
use crate::uses::{is_global, returns_vector};

/// A kind of operation on one counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Memory,
    StoreData,
    GlobalData,
    Pixels,
    Positions,
    Parameters,
    Local,
    Global,
    /// Scalar loads finish in any order.
    Scalar,
    Messages,
    /// Before GFX10 a FLAT access, which may go to memory or to LDS, is unordered with respect to other operations on
    /// either counter.
    FlatMemory,
    FlatLocal,
    // RDNA
    Stores,
    ParameterLoads,
    // GFX12
    SplitScalar,
    SplitMessages,
    Samples,
    Rays,
}

/// One bit for each queue.
pub type QueueSet = u32;

impl Queue {
    pub const ALL: [Self; 18] = {
        use Queue::*;
        [
            Memory,
            StoreData,
            GlobalData,
            Pixels,
            Positions,
            Parameters,
            Local,
            Global,
            Scalar,
            Messages,
            FlatMemory,
            FlatLocal,
            Stores,
            ParameterLoads,
            SplitScalar,
            SplitMessages,
            Samples,
            Rays,
        ]
    };

    pub const fn counter(self) -> usize {
        match self {
            Self::Memory | Self::FlatMemory => VM,
            Self::StoreData | Self::GlobalData | Self::Pixels | Self::Positions | Self::Parameters => EXP,
            Self::ParameterLoads => EXP,
            Self::Local | Self::Global | Self::Scalar | Self::Messages | Self::FlatLocal => LGKM,
            Self::Stores => STORES,
            Self::SplitScalar | Self::SplitMessages => KM,
            Self::Samples => SAMPLES,
            Self::Rays => RAYS,
        }
    }

    pub fn is_flat(self) -> bool {
        matches!(self, Self::FlatMemory | Self::FlatLocal)
    }

    /// Whether it counts an operation until that has read its registers, and not until it has written them.
    pub fn counts_reads(self) -> bool {
        self.counter() == EXP && self != Self::ParameterLoads
    }

    pub fn keeps_order(self) -> bool {
        !matches!(self, Self::Scalar | Self::SplitScalar) && !self.is_flat()
    }

    pub const fn bit(self) -> QueueSet {
        1 << self as u32
    }
}

pub const ALL_QUEUES: QueueSet = (1 << Queue::ALL.len()) - 1;
pub const LOADS: QueueSet = Queue::Memory.bit() | Queue::Samples.bit() | Queue::Rays.bit();

/// The queues of each counter.
pub const QUEUES: [QueueSet; COUNTERS] = {
    let (mut sets, mut index) = ([0; COUNTERS], 0);
    while index < Queue::ALL.len() {
        sets[Queue::ALL[index].counter()] |= Queue::ALL[index].bit();
        index += 1;
    }
    sets
};

/// The queues whose counters the chip has.
pub fn queues_of(chip: &Chip) -> QueueSet {
    let last = match () {
        _ if are_split(chip) => RAYS,
        _ if chip.has(feature::RDNA) => STORES,
        _ => LGKM,
    };
    QUEUES[..=last].iter().sum()
}

/// The path of a load through the texture unit. A load may overtake one on a different path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Path {
    Plain,
    Sampler,
    Rays,
}

/// What an instruction leaves outstanding.
#[derive(Clone, Copy)]
pub struct Event {
    /// The queue that tracks it until its results have arrived.
    pub finishes: Option<Queue>,
    /// The queue that tracks it until it has read its data.
    pub reads: Option<Queue>,
    pub path: Path,
    /// The queues that a FLAT access is in as well.
    pub flat: &'static [Queue],
}

impl Event {
    pub fn of(chip: &Chip, inst: &Inst) -> Option<Self> {
        let (has, is_rdna, is_split) = (|tags| inst.tags & tags != 0, chip.has(feature::RDNA), are_split(chip));
        let reads_late = has(tag::STORE) && chip.generation == generation::GFX6;
        let path = match () {
            _ if has(tag::TRACES_RAYS) => Path::Rays,
            _ if has(tag::IMAGE) && (has(tag::SAMPLES) || inst.operand(name::SAMPLER).is_some()) => Path::Sampler,
            _ => Path::Plain,
        };
        let either = |joint, split| Some(if is_split { split } else { joint });
        let (finishes, reads) = match () {
            // Neither compiler counts these.
            _ if has(tag::INVALIDATES) && !is_split || has(tag::PREFETCH) => return None,
            _ if inst.id == inst::DS_NOP && is_rdna => return None,
            _ if has(tag::VMEM) && has(tag::STORE) && is_rdna && !returns_vector(inst) => (Some(Queue::Stores), None),
            _ if path == Path::Sampler => (either(Queue::Memory, Queue::Samples), None),
            _ if path == Path::Rays => (either(Queue::Memory, Queue::Rays), None),
            _ if has(tag::VMEM) => (Some(Queue::Memory), reads_late.then_some(Queue::StoreData)),
            _ if has(tag::SMEM) || inst.id == inst::S_GET_BARRIER_STATE => {
                (either(Queue::Scalar, Queue::SplitScalar), None)
            }
            _ if has(tag::DS) && is_global(inst) => (Some(Queue::Global), Some(Queue::GlobalData)),
            _ if has(tag::DS) => (Some(Queue::Local), None),
            _ if has(tag::LOADS_PARAMETER) => (Some(Queue::ParameterLoads), None),
            _ if has(tag::MESSAGE) || inst.id == inst::S_BARRIER_SIGNAL_ISFIRST => {
                (either(Queue::Messages, Queue::SplitMessages), None)
            }
            _ if has(tag::EXPORT) => match inst.operand(name::TARGET) {
                Some(OperandValue::Choice(32..)) => (None, Some(Queue::Parameters)),
                Some(OperandValue::Choice(12..=16)) => (None, Some(Queue::Positions)),
                _ => (None, Some(Queue::Pixels)),
            },
            _ => return None,
        };
        let flat: &[Queue] = match () {
            _ if !has(tag::FLAT) => &[],
            _ if is_rdna => &[Queue::Local],
            _ => &[Queue::FlatMemory, Queue::FlatLocal],
        };
        Some(Self { finishes, reads, path, flat })
    }

    pub fn queues(self) -> impl Iterator<Item = Queue> {
        self.finishes.into_iter().chain(self.reads).chain(self.flat.iter().copied())
    }
}

/// The weakest wait after which these queues are empty.
pub fn draining(queues: QueueSet) -> Wait {
    std::array::from_fn(|counter| if queues & QUEUES[counter] == 0 { NO_WAIT[counter] } else { 0 })
}
