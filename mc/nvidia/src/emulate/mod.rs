//! What the emulators of Maxwell and of the later chips share: the warp, the launch, and the operations that both have.

pub mod barrier;
pub mod bits;
pub mod convert;
pub mod float;
pub mod launch;
pub mod lower;
pub mod memory;
mod moves;
pub mod warp;

use gpuas_mc::backend::Target;
use gpuas_mc::emulate::{Code, Decoded, Facts, Fill, Group, Launch, Model, Program, RegisterMap, Threads};
use gpuas_mc::isa::Machine;

use self::launch::Start;
use self::lower::{Lowered, Lowering, Op, Run};
use self::warp::Warp;
use crate::Architecture;
use crate::cubin::usage::MOST_THREADS;

/// An architecture's semantics. The implementing type is its state for warp divergence and reconvergence.
pub trait Semantics: Default + Sized + 'static {
    const ARCHITECTURE: &'static Architecture;
    const REGISTERS: &'static RegisterMap;
    const HAS_UNIFORMS: bool;
    /// Where generic addresses lead to shared and to local memory.
    const SHARED_WINDOW: u64;
    const LOCAL_WINDOW: u64;

    /// The words at the start of constant bank 0.
    fn driver_constants(launch: &Launch, local_bytes: u32) -> Vec<u32>;
    /// None for an instruction that is not modelled.
    fn lower(lowering: &Lowering<Self>) -> Option<Lowered<Run<Self>>>;
    /// The instruction that is run from an address.
    fn first_at(address: usize) -> usize;
}

pub const fn model<A: Semantics>(target: &'static Target, max_threadgroup_bytes: fn(Machine) -> u32) -> Model {
    Model {
        target,
        lanes: warp::LANES,
        registers: warp::register_map::<A>(),
        uniform_bytes: 4096,
        uniform: |_| None,
        state_prefixes: None,
        max_threadgroup_threads: MOST_THREADS,
        max_threadgroup_bytes,
        has_lenient_barriers: true,
        for_kernel: None,
        kernels: launch::signatures,
        image: Some(launch::image),
        launch: |launch, buffers| {
            let code = Code::new(launch.machine, A::REGISTERS, &launch.image.bytes);
            Ok(Box::new(Kernel::<A> { code, start: Start::new::<A>(launch, buffers)? }))
        },
    }
}

pub struct Kernel<'a, A: Semantics> {
    pub code: Code<'a, Op<A>>,
    pub start: Start,
}

impl<A: Semantics> Kernel<'_, A> {
    #[inline]
    fn at(&self, pc: usize) -> Option<&Decoded<Op<A>>> {
        self.code.at(pc, |inst, facts| Lowering::new(self, inst, pc).lower(facts))
    }
}

impl<A: Semantics> Program for Kernel<'_, A> {
    fn spawn(&self, threads: Threads, fill: Fill) -> Box<dyn Group + '_> {
        Box::new(Warp::new(self, threads, fill))
    }

    fn facts(&self, pc: usize) -> Option<&Facts> {
        Some(&self.at(pc)?.facts)
    }

    fn first_at(&self, address: usize) -> usize {
        A::first_at(address)
    }

    fn private_bytes(&self) -> u32 {
        self.start.local_bytes
    }
}
