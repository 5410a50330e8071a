//! The emulator's semantics for GCN, CDNA and RDNA instructions.
//!
//! Most are looked up by the parts of their names, so `v_add_f16`, `v_pk_add_f16` and `v_add_f64` share one definition.

mod buffer;
mod data_share;
mod dual;
mod flat;
mod floats;
mod formats;
mod integers;
mod lanes;
mod launch;
mod lower;
mod matrix;
mod meaning;
mod mixed;
mod program_flow;
mod scalar;
mod scalar_floats;
mod scalar_memory;
mod signatures;
mod transfer;
mod vector;
mod wave;
mod wave_matrix;

use gpuas_mc::emulate::{Code, Decoded, Facts, Fill, Group, Model, Program, Threads};

use self::launch::Start;
use self::lower::{Lowering, Op};
use self::wave::{LANES, Wave};
use crate::object::allocation::lanes;
use crate::object::with_lanes;
use crate::table::property;
use gpuas_mc::isa::Machine;
use gpuas_objfmt::Object;

pub static MODEL: Model = Model {
    target: &crate::TARGET,
    lanes: LANES,
    registers: wave::REGISTERS,
    uniform_bytes: 1 << 16,
    uniform: |_| None,
    state_prefixes: None,
    max_threadgroup_threads: 1024,
    max_threadgroup_bytes: |machine| machine.chip.get(property::LDS_BYTES),
    has_lenient_barriers: true,
    for_kernel: Some(for_kernel),
    kernels: signatures::signatures,
    image: Some(|object| (crate::TARGET.load)(object, launch::CODE_ADDRESS, &mut |_| None)),
    launch: |launch, buffers| {
        let code = Code::new(launch.machine, &MODEL.registers, &launch.image.bytes);
        Ok(Box::new(Kernel { code, start: Start::new(launch, buffers)? }))
    },
};

static WAVE32: Model = Model { lanes: 32, ..MODEL };

/// The descriptor's wave size takes priority over the cpu's.
fn for_kernel(machine: Machine, kernel: Option<(&Object, &str)>) -> (&'static Model, Machine) {
    let descriptor = kernel.and_then(|(object, name)| signatures::descriptor_of(object, name));
    let lanes = descriptor.map_or(lanes(machine.chip), |descriptor| descriptor.lanes(machine.chip));
    (if lanes == 32 { &WAVE32 } else { &MODEL }, Machine { chip: with_lanes(machine.chip, lanes), ..machine })
}

struct Kernel<'a> {
    code: Code<'a, Op>,
    start: Start,
}

impl Kernel<'_> {
    #[inline]
    fn at(&self, pc: usize) -> Option<&Decoded<Op>> {
        self.code.at(pc, |inst, facts| Lowering::new(self.code.machine, self.start.allocation, inst, pc).lower(facts))
    }
}

impl Program for Kernel<'_> {
    fn spawn(&self, threads: Threads, fill: Fill) -> Box<dyn Group + '_> {
        let mut wave = Box::new(Wave::new(self, threads, fill));
        self.start.set_up(&mut wave);
        wave
    }

    fn facts(&self, pc: usize) -> Option<&Facts> {
        Some(&self.at(pc)?.facts)
    }

    fn private_bytes(&self) -> u32 {
        self.start.scratch_bytes
    }
}
