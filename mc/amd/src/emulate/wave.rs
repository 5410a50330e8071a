//! The state of a wavefront.

use gpuas_mc::emulate::float::Rounding;
use gpuas_mc::emulate::{Cause, Contents, Fault, Fill, Group, Memory, RegisterMap, Step, Threads, merge_lanes};
use gpuas_mc::isa::Reg;

use super::Kernel;
use super::vector::Workspace;
use crate::table::{class, constant};

/// A wave of 32 leaves the upper half inactive.
pub const LANES: usize = 64;
pub type Lanes<T = u32> = [T; LANES];

const FILE: usize = 256;
/// Each class of scalar registers, where it begins, and how many there can be.
const SCALARS: [(u8, usize, usize); 8] = [
    (class::SGPR, 0, VCC),
    (class::VCC, VCC, 2),
    (class::EXEC, EXEC, 2),
    (class::FLAT_SCRATCH, FLAT_SCRATCH, 2),
    (class::XNACK_MASK, 112, 2),
    (class::TRAP, 114, 4),
    (class::TTMP, TTMP, 16),
    (class::M0, M0, 1),
];
pub const VCC: usize = 106;
pub const EXEC: usize = 108;
pub const FLAT_SCRATCH: usize = 110;
pub const TTMP: usize = 118;
pub const M0: usize = 134;
const SCC: usize = 135;

pub fn scalar_index(reg: Reg) -> Option<usize> {
    let index = usize::from(reg.index);
    let own = SCALARS.iter().find(|&&(class, _, count)| class == reg.class && index + usize::from(reg.count) <= count);
    own.map(|(_, first, _)| first + index)
}

const SCC_BIT: Reg = Reg::new(class::STATUS, constant::SCC as u16, 1);

/// The vector registers, the accumulator registers, and then the scalar ones.
pub const REGISTERS: RegisterMap = RegisterMap {
    count: 2 * FILE + SCC + 1,
    first_scalar: 2 * FILE,
    halves: |reg| {
        let first = match reg.class {
            class::VGPR => reg.index.into(),
            class::AGPR => FILE + usize::from(reg.index),
            _ if reg == SCC_BIT => 2 * FILE + SCC,
            _ => 2 * FILE + scalar_index(reg)?,
        };
        Some(2 * first..2 * (first + usize::from(reg.count)))
    },
    name: |index| match (index / FILE, index % FILE) {
        (0, index) => Some(Reg::new(class::VGPR, index as u16, 1)),
        (1, index) => Some(Reg::new(class::AGPR, index as u16, 1)),
        (_, SCC) => Some(SCC_BIT),
        (_, index) => {
            let &(class, first, _) =
                SCALARS.iter().find(|(_, first, count)| (*first..first + count).contains(&index))?;
            Some(Reg::new(class, (index - first) as u16, 1))
        }
    },
};

/// How many vector and accumulator registers a kernel has been given.
#[derive(Clone, Copy)]
pub struct Allocation {
    pub vgprs: usize,
    pub agprs: usize,
}

impl Allocation {
    pub const ALL: Self = Self { vgprs: FILE, agprs: FILE };

    /// The place of a run in [`Wave::vectors`].
    pub fn index(self, reg: Reg) -> Option<usize> {
        let (first, count) = if reg.class == class::AGPR { (self.vgprs, self.agprs) } else { (0, self.vgprs) };
        (usize::from(reg.index) + usize::from(reg.count) <= count).then_some(first + usize::from(reg.index))
    }
}

/// The hardware register MODE.
#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    pub const INDEXING: u32 = 1 << 27;
    pub const SKIPS_VECTORS: u32 = 1 << 28;

    /// Floats of 32 bits have one field of each pair, and the others share the next.
    fn pair(self, first: u32, bits: u32) -> u32 {
        self.0 >> (first + if bits == 32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, bits: u32) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::Zero][self.pair(0, bits) as usize]
    }

    pub fn flushes_sources(self, bits: u32) -> bool {
        self.pair(4, bits) & 1 == 0
    }

    pub fn flushes_results(self, bits: u32) -> bool {
        self.pair(4, bits) & 2 == 0
    }

    pub fn clamps_nan(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    pub fn is_ieee(self) -> bool {
        self.0 & 1 << 9 != 0
    }

    /// Whether a half that overflows becomes the largest number.
    pub fn limits_halves(self) -> bool {
        self.0 & 1 << 23 != 0
    }
}

/// A source of the scalar unit.
#[derive(Clone, Copy)]
pub enum Scalar {
    Word(usize),
    Pair(usize),
    Constant(u64),
    Status(u64),
}

pub struct Wave<'a> {
    pub kernel: &'a Kernel<'a>,
    pub threads: Threads,
    pub pc: usize,
    /// The address of the next instruction to run.
    pub next: usize,
    pub vectors: Vec<Lanes>,
    pub scalars: [u32; SCC],
    pub scc: bool,
    pub mode: Mode,
    /// A bit for each lane that it has.
    lanes: u64,
    /// Whether it has signalled the barrier, and has yet to wait for it.
    pub has_signalled: bool,
    /// The count of instructions run, which stands in for the clocks.
    pub time: u64,
    pub workspace: Workspace,
}

impl<'a> Wave<'a> {
    pub fn new(kernel: &'a Kernel, threads: Threads, fill: Fill) -> Self {
        let Allocation { vgprs, agprs } = kernel.start.allocation;
        Self {
            kernel,
            threads,
            pc: 0,
            next: 0,
            vectors: (0..vgprs + agprs).map(|register| fill.lanes(register)).collect(),
            scalars: fill.lanes(2 * FILE),
            scc: fill.mask() != 0,
            mode: Mode(0),
            lanes: u64::MAX >> (64 - crate::object::allocation::lanes(kernel.code.machine.chip)),
            has_signalled: false,
            time: 0,
            workspace: Workspace::default(),
        }
    }

    #[inline]
    pub fn pair(&self, index: usize) -> u64 {
        u64::from(self.scalars[index + 1]) << 32 | u64::from(self.scalars[index])
    }

    #[inline]
    pub fn set_pair(&mut self, index: usize, value: u64) {
        (self.scalars[index], self.scalars[index + 1]) = (value as u32, (value >> 32) as u32);
    }

    #[inline]
    pub fn read(&self, source: Scalar) -> u64 {
        match source {
            Scalar::Word(index) => self.scalars[index].into(),
            Scalar::Pair(index) => self.pair(index),
            Scalar::Constant(value) => value,
            Scalar::Status(constant::VCCZ) => (self.pair(VCC) & self.lanes == 0).into(),
            Scalar::Status(constant::EXECZ) => (self.exec() == 0).into(),
            Scalar::Status(_) => self.scc.into(),
        }
    }

    #[inline]
    pub fn write(&mut self, place: Scalar, value: u64) {
        match place {
            Scalar::Word(index) => self.scalars[index] = value as u32,
            Scalar::Pair(index) => self.set_pair(index, value),
            Scalar::Constant(_) | Scalar::Status(_) => {}
        }
    }

    /// Writes the active lanes.
    pub fn set_vector(&mut self, index: usize, values: &Lanes) {
        let exec = self.exec();
        merge_lanes(&mut self.vectors[index], values, exec);
    }

    /// Reads a pair of vector registers.
    pub fn wide(&self, index: usize) -> Lanes<u64> {
        let (low, high) = (&self.vectors[index], &self.vectors[index + 1]);
        std::array::from_fn(|lane| u64::from(high[lane]) << 32 | u64::from(low[lane]))
    }

    /// Every lane of a register, and of those after it.
    pub fn run_from(&mut self, index: usize) -> &mut [u32] {
        self.vectors[index..].as_flattened_mut()
    }
}

impl Group for Wave<'_> {
    #[inline]
    fn step(&mut self, memory: &mut Memory) -> Result<Step, Fault> {
        let ended = || Fault::new(Cause::Trap, "the code ends with no `s_endpgm`");
        let decoded = self.kernel.at(self.pc).ok_or_else(ended)?;
        (self.next, self.time) = (self.pc + decoded.bytes, self.time + 1);
        let outcome = decoded.op.as_ref().map_err(Fault::clone)?(self, memory);
        Step::taken(outcome, || self.pc = self.next)
    }

    fn pc(&self) -> usize {
        self.pc
    }

    #[inline]
    fn exec(&self) -> u64 {
        self.pair(EXEC) & self.lanes
    }

    fn register(&self, index: usize) -> Option<Contents<'_>> {
        let Allocation { vgprs, agprs } = self.kernel.start.allocation;
        match (index / FILE, index % FILE) {
            (0, index) => self.vectors[..vgprs].get(index).map(|lanes| Contents::Lanes(lanes)),
            (1, index) => self.vectors[vgprs..][..agprs].get(index).map(|lanes| Contents::Lanes(lanes)),
            (_, SCC) => Some(Contents::Scalar(self.scc.into())),
            (_, index) if (self.kernel.start.sgprs..VCC).contains(&index) => None,
            (_, index) => (index & !1 != EXEC).then(|| Contents::Scalar(self.scalars[index])),
        }
    }
}
