//! Fences: the points at which operations must have finished, whatever registers they use.

use gpuas_mc::isa::Chip;

use super::facts::{Facts, mark};
use super::queues::{ALL_QUEUES, LOADS, QUEUES, Queue, QueueSet};
use super::waits::KM;
use crate::codecs::is_geometry_done;
use crate::table::{feature, generation, inst, tag};

pub struct Fence {
    pub queues: QueueSet,
    /// Whether both LLVM and Mesa follow this rule.
    pub agreed: bool,
    /// Ends the sentence "an operation may still be in flight ...".
    pub place: &'static str,
    pub label: &'static str,
}

const BARRIER: Fence = Fence {
    queues: ALL_QUEUES,
    agreed: false,
    place: "at this barrier",
    label: "the other wavefronts go on from here",
};

/// From CDNA2 on, loads from memory may stay in flight, which is how a loop fetches its next tile.
const LOCAL_BARRIER: Fence =
    Fence { queues: Queue::Local.bit() | Queue::Global.bit() | Queue::FlatLocal.bit(), ..BARRIER };

/// The waves of an RDNA workgroup may be on two compute units, so nothing keeps their accesses to memory in order.
const WIDE_BARRIER: Fence = Fence { queues: LOCAL_BARRIER.queues | LOADS | Queue::Stores.bit(), ..BARRIER };

const SYSTEM_STORE: Fence = Fence {
    queues: LOADS | Queue::Stores.bit() | QUEUES[KM],
    agreed: false,
    place: "at this store to the system",
    label: "LLVM waits for all memory before one",
};

const INVALIDATION: Fence = Fence {
    queues: LOADS,
    agreed: false,
    place: "when the cache is invalidated",
    label: "this does not wait for earlier accesses",
};

const GEOMETRY_DONE: Fence = Fence {
    queues: Queue::Memory.bit(),
    agreed: true,
    place: "when the geometry shader says that it is done",
    label: "the next stage reads the vertices from here on",
};

const BEFORE_WAVE_SYNC: Fence = Fence {
    queues: Queue::Global.bit(),
    agreed: false,
    place: "when other wavefronts get their turn",
    label: "this does not wait for earlier GDS accesses",
};

const AFTER_ORDERED_COUNT: Fence = Fence {
    queues: Queue::Global.bit(),
    agreed: false,
    place: "after `ds_ordered_count`",
    label: "a wait must follow that at once",
};

const AFTER_WAVE_SYNC: Fence =
    Fence { queues: ALL_QUEUES, place: "after a `ds_gws` instruction", ..AFTER_ORDERED_COUNT };

/// The store counter carries over from one function to the next.
pub const LEAVING: Fence = Fence {
    queues: ALL_QUEUES & !Queue::Stores.bit(),
    agreed: false,
    place: "when other code takes over",
    label: "the code that this leads to does not know of it",
};

pub const ENTERING: Fence = Fence {
    queues: LEAVING.queues,
    agreed: false,
    place: "when this function is called",
    label: "LLVM leaves this wait to the function",
};

impl Fence {
    pub fn before(chip: &Chip, facts: &Facts) -> Option<&'static Self> {
        Some(match () {
            _ if facts.has(tag::BARRIER) && chip.has(feature::RDNA) => {
                let arrives = [inst::S_BARRIER, inst::S_BARRIER_SIGNAL, inst::S_BARRIER_SIGNAL_ISFIRST];
                arrives.contains(&facts.id).then_some(&WIDE_BARRIER)?
            }
            _ if facts.has(tag::BARRIER) && chip.is_since(generation::CDNA2) => &LOCAL_BARRIER,
            _ if facts.has(tag::BARRIER) => &BARRIER,
            _ if facts.has(tag::INVALIDATES) => {
                (!matches!(facts.id, inst::BUFFER_WBL2 | inst::GLOBAL_WB)).then_some(&INVALIDATION)?
            }
            _ if facts.is(mark::STORES_TO_SYSTEM) => &SYSTEM_STORE,
            _ if facts.has(tag::MESSAGE) && is_geometry_done(chip, facts.number.into()) => &GEOMETRY_DONE,
            _ if facts.has(tag::ORDERED | tag::WAVE_SYNC) => &BEFORE_WAVE_SYNC,
            _ if facts.has(tag::INDIRECT) => &LEAVING,
            _ => return None,
        })
    }

    /// The fence that applies to the instruction after this one.
    pub fn after(facts: &Facts) -> Option<&'static Self> {
        match () {
            _ if facts.has(tag::ORDERED) => Some(&AFTER_ORDERED_COUNT),
            _ if facts.has(tag::WAVE_SYNC) => Some(&AFTER_WAVE_SYNC),
            _ => None,
        }
    }
}
