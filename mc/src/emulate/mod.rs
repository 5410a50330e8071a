//! The emulator core: memory, dispatch and the checks. A target supplies the semantics as a [`Model`].

mod access;
pub mod atomic;
mod buffers;
mod code;
mod dispatch;
mod fault;
pub mod float;
mod grid;
mod lanes;
mod memory;
mod ordering;
mod races;
mod storage;
mod threadgroup;
mod turns;
mod undefined;
mod waits;

use std::ops::Range;

pub use access::{Access, Space};
pub use buffers::Buffers;
pub use code::{Code, Decoded, Facts, Fields, Touch};
pub use dispatch::{Dispatch, Finished, Observer, Registers};
pub use fault::{Cause, Failure, Fault, Site};
use gpuas_objfmt::Object;
pub use grid::{Grid, Threads};
pub use lanes::{each_lane, in_lanes, lanes_where, merge_lanes, vectorized};
pub use memory::{Memory, Written};
pub use undefined::Fill;
pub use waits::{Late, Wait};

use crate::backend::{Image, Target};
use crate::isa::{Machine, Reg};

/// The explanations of the faults.
pub const CODES: &str = include_str!("codes.md");

/// What the machine needs to know about a target.
pub struct Model {
    /// The target whose code this model runs.
    pub target: &'static Target,
    /// In a SIMD group; at most 64.
    pub lanes: usize,
    pub registers: RegisterMap,
    /// The room for a kernel's parameters.
    pub uniform_bytes: usize,
    /// The bytes of the uniforms that a name such as `u2_u3` stands for.
    pub uniform: fn(name: &str) -> Option<Range<usize>>,
    /// The prefixes of register and uniform names in a state file, if registers and uniforms hold the whole state.
    pub state_prefixes: Option<[&'static str; 2]>,
    pub max_threadgroup_threads: u32,
    pub max_threadgroup_bytes: fn(Machine) -> u32,
    /// Whether the hardware lets a barrier pass without the SIMD groups that have stopped or wait at another.
    pub has_lenient_barriers: bool,
    /// For a target whose SIMD groups come in more than one size.
    pub for_kernel: Option<ChooseModel>,
    /// The kernels of an object, unless its records are damaged.
    pub kernels: fn(&Object) -> Option<Vec<Signature>>,
    /// Lays an object out as its loader would. With none, only the section of the entry is run.
    pub image: Option<MakeImage>,
    /// Adds what the driver would to the buffers. The error is a sentence for the user.
    pub launch: MakeProgram,
}

pub type MakeProgram = for<'a> fn(&Launch<'a>, &mut Buffers) -> Result<Box<dyn Program + 'a>, String>;
/// Chooses the model and machine for a kernel of an object, or for raw code.
type ChooseModel = fn(Machine, kernel: Option<(&Object, &str)>) -> (&'static Model, Machine);
pub type MakeImage = fn(&Object) -> Result<Image, gpuas_objfmt::Error>;

/// Numbers the registers of a SIMD group, in units of 32 bits.
#[derive(Clone, Copy)]
pub struct RegisterMap {
    pub count: usize,
    /// Registers from this index on are scalar: they have one value for all lanes.
    pub first_scalar: usize,
    /// The halves of registers that a run takes up, counted from register 0.
    pub halves: fn(Reg) -> Option<Range<usize>>,
    pub name: fn(index: usize) -> Option<Reg>,
}

/// What an object records about a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub threadgroup: Option<[u32; 3]>,
    pub threadgroup_bytes: u32,
    /// The other counts, such as that of registers.
    pub facts: Vec<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The name, or the argument's index if it has none.
    pub name: String,
    /// As `.param` names it, or empty.
    pub kind: String,
    /// Within the uniforms.
    pub bytes: Range<usize>,
}

/// What is to be run.
pub struct Launch<'a> {
    pub machine: Machine,
    pub object: Option<&'a Object>,
    pub image: &'a Image,
    /// The name of the kernel, unless the entry is only a place in the code.
    pub kernel: Option<&'a str>,
    /// An offset in the image, as every pc is.
    pub entry: usize,
    pub grid: Grid,
    pub threadgroup_bytes: u32,
    /// The uniforms, up to the end of the last parameter.
    pub parameters: &'a [u8],
}

/// Code, with whatever has been decoded of it.
pub trait Program: Sync {
    /// A SIMD group as the hardware starts it. `fill` is in the registers that the launch gives no value.
    fn spawn(&self, threads: Threads, fill: Fill) -> Box<dyn Group + '_>;
    fn facts(&self, pc: usize) -> Option<&Facts>;
    /// The first instruction that is run from an address.
    fn first_at(&self, address: usize) -> usize {
        address
    }
    /// The size of each thread's private memory.
    fn private_bytes(&self) -> u32 {
        0
    }
    /// Whether a threadgroup may leave something in the uniforms for the next.
    fn changes_uniforms(&self) -> bool {
        false
    }
}

/// A SIMD group.
pub trait Group {
    /// Runs one instruction. After a fault, [`Group::pc`] is still its address.
    fn step(&mut self, memory: &mut Memory) -> Result<Step, Fault>;
    fn pc(&self) -> usize;
    /// A bit for each active lane.
    fn exec(&self) -> u64;
    /// By its number in the [`RegisterMap`]. None if the kernel has not been given it.
    fn register(&self, index: usize) -> Option<Contents<'_>>;

    /// The lanes that the next instruction acts on.
    fn acting(&self) -> u64 {
        self.exec()
    }

    /// Called when a barrier releases, with the number of threads that arrived and how many had a true predicate.
    fn leave_barrier(&mut self, _votes: u32, _threads: u32) {}

    /// Steps until `steps` is `until`, or something other than the next instruction follows.
    fn run(&mut self, memory: &mut Memory, steps: &mut u64, until: u64) -> Result<Step, Fault> {
        while *steps < until {
            match self.step(memory) {
                Ok(Step::Next) => *steps += 1,
                other => return other.inspect(|&step| *steps += u64::from(step != Step::End)),
            }
        }
        Ok(Step::Next)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents<'a> {
    Lanes(&'a [u32]),
    Scalar(u32),
    /// A bit for each lane.
    Mask(u64),
}

impl Contents<'_> {
    pub fn in_lane(self, lane: usize) -> u32 {
        match self {
            Self::Lanes(values) => values[lane],
            Self::Scalar(value) => value,
            Self::Mask(bits) => (bits >> lane & 1) as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Next,
    Barrier(Barrier),
    Stop,
    /// There was no instruction left to run.
    End,
}

impl Step {
    /// Calls `advance` unless there was a fault. The common result is constructed afresh, because copying all its bytes
    /// stalls the host CPU.
    #[inline(always)]
    pub fn taken(outcome: Result<Self, Fault>, advance: impl FnOnce()) -> Result<Self, Fault> {
        if let Ok(Self::Next) = outcome {
            advance();
            return Ok(Self::Next);
        }
        outcome.inspect(|_| advance())
    }
}

/// The default is the one barrier of a whole threadgroup.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    /// The address of the barrier instruction.
    pub pc: u32,
    pub number: u8,
    /// How many threads it waits for, if not all.
    pub threads: Option<u16>,
    /// The SIMD group counts as arrived, but does not wait.
    pub only_arrives: bool,
    /// The lanes whose predicate is true.
    pub votes: u8,
}
