//! What the instructions of Maxwell and Pascal do.

mod bits;
mod convert;
mod float;
mod flow;
mod half;
mod integer;
mod launch;
mod lower;
mod memory;
mod moves;
mod video;
mod warp;

use gpuas_mc::emulate::{Code, Decoded, Facts, Fill, Group, Model, Program, Threads};

use self::launch::Start;
use self::lower::{Lowering, Op};
use self::warp::{LANES, Warp};
use super::bundle::{BUNDLE, WORD};
use crate::cubin::kernel::MOST_SHARED_BYTES;

pub static MODEL: Model = Model {
    target: &super::TARGET,
    lanes: LANES,
    registers: warp::REGISTERS,
    uniform_bytes: 4096,
    uniform: |_| None,
    state_prefixes: None,
    max_threadgroup_threads: 1024,
    max_threadgroup_bytes: |_| MOST_SHARED_BYTES,
    has_lenient_barriers: true,
    kernels: launch::signatures,
    image: Some(launch::image),
    launch: |launch, buffers| {
        let code = Code::new(launch.machine, &MODEL.registers, &launch.image.bytes);
        Ok(Box::new(Kernel { code, start: Start::new(launch, buffers)? }))
    },
};

struct Kernel<'a> {
    code: Code<'a, Op>,
    start: Start,
}

impl Kernel<'_> {
    #[inline]
    fn at(&self, pc: usize) -> Option<&Decoded<Op>> {
        self.code.at(pc, |inst, facts| Lowering::new(self, inst, pc).lower(facts))
    }
}

/// Passes over a control word.
#[inline]
fn first_at(address: usize) -> usize {
    if address.is_multiple_of(BUNDLE as usize) { address + WORD as usize } else { address }
}

impl Program for Kernel<'_> {
    fn spawn(&self, threads: Threads, fill: Fill) -> Box<dyn Group + '_> {
        Box::new(Warp::new(self, threads, fill))
    }

    fn facts(&self, pc: usize) -> Option<&Facts> {
        Some(&self.at(pc)?.facts)
    }

    fn first_at(&self, address: usize) -> usize {
        first_at(address)
    }

    fn private_bytes(&self) -> u32 {
        self.start.local_bytes
    }
}
