//! The emulator's semantics for the instructions of Volta to Hopper.

mod bits;
mod convert;
mod float;
mod flow;
mod half;
mod integer;
mod matrix;
mod memory;
mod moves;
mod threads;

use gpuas_mc::emulate::{Launch, Model, RegisterMap};

use self::threads::Divergence;
use super::pipeline::shared_bytes;
use crate::Architecture;
use crate::emulate::lower::{self, Run};
use crate::emulate::warp::{self, register_map};
use crate::emulate::{Semantics, model};

type Warp<'a> = warp::Warp<'a, Divergence>;
type Lowering<'a> = lower::Lowering<'a, Divergence>;
type Lowered<T = Run<Divergence>> = lower::Lowered<T>;

pub static MODEL: Model = model::<Divergence>(&super::TARGET, |machine| shared_bytes(machine.chip));

impl Semantics for Divergence {
    const ARCHITECTURE: &'static Architecture = &super::ARCHITECTURE;
    const REGISTERS: &'static RegisterMap = &register_map::<Self>();
    const HAS_UNIFORMS: bool = true;
    // Hopper's code assumes that the low word of a window's address is zero.
    const SHARED_WINDOW: u64 = 0x7ff0 << 32;
    const LOCAL_WINDOW: u64 = 0x7ff1 << 32;

    fn driver_constants(Launch { grid, .. }: &Launch, local_bytes: u32) -> Vec<u32> {
        let windows = [Self::SHARED_WINDOW, Self::LOCAL_WINDOW].map(|window| [window as u32, (window >> 32) as u32]);
        [grid.threadgroup.as_slice(), &grid.threadgroups(), windows.as_flattened(), &[local_bytes]].concat()
    }

    #[inline]
    fn first_at(address: usize) -> usize {
        address
    }

    fn lower(lowering: &Lowering) -> Option<Lowered> {
        [
            Lowering::integer,
            Lowering::bits,
            Lowering::float,
            Lowering::half,
            Lowering::conversion,
            Lowering::moves,
            Lowering::memory,
            Lowering::flow,
            Lowering::matrix,
        ]
        .into_iter()
        .find_map(|kind| kind(lowering))
    }
}
