//! The kinds of operation that finish in their own time, and the counters of `s_waitcnt` that count them.

use gpuas_mc::hazard::Insertion;
use gpuas_mc::isa::{Chip, Inst, OperandValue};

use crate::codecs::counters;
use crate::table::{generation, inst, name, tag};
use crate::uses::is_global;

pub const VM: usize = 0;
pub const EXP: usize = 1;
pub const LGKM: usize = 2;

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
    /// A FLAT access is on two counters, as it may go to memory or to LDS, and then in no order with the others.
    FlatMemory,
    FlatLocal,
}

/// One bit for each queue.
pub type QueueSet = u16;

impl Queue {
    pub const ALL: [Self; 12] = {
        use Queue::*;
        [
            Memory, StoreData, GlobalData, Pixels, Positions, Parameters, Local, Global, Scalar, Messages, FlatMemory,
            FlatLocal,
        ]
    };

    pub const fn counter(self) -> usize {
        match self {
            Self::Memory | Self::FlatMemory => VM,
            Self::StoreData | Self::GlobalData | Self::Pixels | Self::Positions | Self::Parameters => EXP,
            Self::Local | Self::Global | Self::Scalar | Self::Messages | Self::FlatLocal => LGKM,
        }
    }

    pub fn is_flat(self) -> bool {
        matches!(self, Self::FlatMemory | Self::FlatLocal)
    }

    pub fn keeps_order(self) -> bool {
        self != Self::Scalar && !self.is_flat()
    }

    pub const fn bit(self) -> QueueSet {
        1 << self as u16
    }
}

pub const ALL_QUEUES: QueueSet = (1 << Queue::ALL.len()) - 1;

/// The queues of each counter.
pub const QUEUES: [QueueSet; 3] = {
    let (mut sets, mut index) = ([0; 3], 0);
    while index < Queue::ALL.len() {
        sets[Queue::ALL[index].counter()] |= Queue::ALL[index].bit();
        index += 1;
    }
    sets
};

/// What an instruction leaves outstanding.
#[derive(Clone, Copy)]
pub struct Event {
    /// Counts it until it has finished, and its results have arrived.
    pub finishes: Option<Queue>,
    /// Counts it until it has read its data.
    pub reads: Option<Queue>,
    /// Loads through the sampler may overtake the others on the way to the registers, and the reverse.
    pub samples: bool,
    pub is_flat: bool,
}

impl Event {
    pub fn of(chip: &Chip, inst: &Inst) -> Option<Self> {
        let has = |tags| inst.tags & tags != 0;
        let reads_late = has(tag::STORE) && chip.generation == generation::GFX6;
        let (finishes, reads) = match () {
            // Neither compiler counts these.
            _ if has(tag::INVALIDATES) => return None,
            _ if has(tag::VMEM) => (Some(Queue::Memory), reads_late.then_some(Queue::StoreData)),
            _ if has(tag::SMEM) => (Some(Queue::Scalar), None),
            _ if has(tag::DS) && is_global(inst) => (Some(Queue::Global), Some(Queue::GlobalData)),
            _ if has(tag::DS) => (Some(Queue::Local), None),
            _ if has(tag::MESSAGE) => (Some(Queue::Messages), None),
            _ if has(tag::EXPORT) => match inst.operand(name::TARGET) {
                Some(OperandValue::Choice(32..)) => (None, Some(Queue::Parameters)),
                Some(OperandValue::Choice(12..)) => (None, Some(Queue::Positions)),
                _ => (None, Some(Queue::Pixels)),
            },
            _ => return None,
        };
        Some(Self { finishes, reads, samples: inst.operand(name::SAMPLER).is_some(), is_flat: has(tag::FLAT) })
    }

    pub fn queues(self) -> impl Iterator<Item = Queue> {
        let flat = self.is_flat.then_some([Queue::FlatMemory, Queue::FlatLocal]);
        self.finishes.into_iter().chain(self.reads).chain(flat.into_iter().flatten())
    }
}

/// A limit for each counter.
pub type Wait = [u8; 3];
pub const NO_WAIT: Wait = [u8::MAX; 3];

/// The weakest wait after which these queues are empty.
pub fn draining(queues: QueueSet) -> Wait {
    [VM, EXP, LGKM].map(|counter| if queues & QUEUES[counter] == 0 { NO_WAIT[counter] } else { 0 })
}

pub fn wait_for(chip: &Chip, wait: Wait) -> Insertion {
    let bits = counters(chip).iter().zip(wait).map(|(counter, limit)| counter.place(limit.min(counter.max))).sum();
    Insertion(inst::S_WAITCNT, vec![(name::COUNTERS, OperandValue::Coded(bits))])
}
