//! A kernel as its loader sees it.

use std::ops::{Range, RangeInclusive};

use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;

use super::common::threads;
use crate::Kernel;
use crate::isa::Reg;

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub section: SectionId,
    /// The offset of its first instruction.
    pub offset: u64,
    /// Whether it was written as a `.kernel` block. Any other may be a compiler's.
    pub is_block: bool,
    pub needs: Needs,
    /// Where a block declares its size.
    pub workgroup_span: Option<Span>,
    pub scratch_bytes: u32,
    /// For some classes, how many registers are declared.
    pub room: Vec<(u8, u32)>,
    /// The registers that are initialised at launch, if known.
    pub filled: Option<Vec<Reg>>,
    /// The offsets of the parameters, if they are known.
    pub parameters: Option<Range<i64>>,
    /// The register that holds the base address of the parameters at launch.
    pub parameter_pointer: Option<Reg>,
    /// A sentence for each contradiction between the kernel's records.
    pub contradictions: Vec<String>,
}

/// What decides a kernel's occupancy.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The counts of per-lane registers and of per-wave registers.
    pub registers: [u32; 2],
    pub shared_bytes: u32,
    /// The sizes that a workgroup may have, if any are declared.
    pub threads: Option<RangeInclusive<u32>>,
}

impl Needs {
    /// The numbers of waves that a workgroup may have.
    pub fn waves(&self, lanes: u32, most_threads: u32) -> RangeInclusive<u32> {
        let (least, most) = self.threads.clone().map_or((1, most_threads), RangeInclusive::into_inner);
        least.clamp(1, most_threads).div_ceil(lanes)..=most.clamp(1, most_threads).div_ceil(lanes)
    }

    pub fn exactly(size: [u32; 3]) -> RangeInclusive<u32> {
        let count = threads(size).try_into().unwrap_or(u32::MAX);
        count..=count
    }
}

impl Entry {
    /// Creates an entry with no known properties.
    pub fn new(name: &str, section: SectionId, offset: u64) -> Self {
        Self {
            name: name.into(),
            section,
            offset,
            is_block: false,
            needs: Needs::default(),
            workgroup_span: None,
            scratch_bytes: 0,
            room: Vec::new(),
            filled: None,
            parameters: None,
            parameter_pointer: None,
            contradictions: Vec::new(),
        }
    }

    /// Creates an entry from the declarations that `.kernel` blocks have on every target.
    pub fn of_block(kernel: &Kernel) -> Self {
        let fact = |name| kernel.fact(name).unwrap_or(0) as u32;
        let threads = kernel.workgroup_size.map(|(size, _)| Needs::exactly(size));
        Self {
            is_block: true,
            needs: Needs { registers: [fact("registers"), 0], shared_bytes: fact("shared_bytes"), threads },
            workgroup_span: kernel.workgroup_size.map(|(_, span)| span),
            scratch_bytes: fact("scratch_bytes"),
            ..Self::new(&kernel.name, kernel.section, kernel.offset)
        }
    }
}
