//! The emulator's semantics for Maxwell and Pascal instructions.

mod bits;
mod convert;
mod float;
mod flow;
mod half;
mod integer;
mod memory;
mod moves;
mod video;

use gpuas_mc::emulate::{Launch, Model, RegisterMap};

use self::flow::Stack;
use super::bundle::{BUNDLE, WORD};
use crate::Architecture;
use crate::cubin::kernel::MOST_SHARED_BYTES;
use crate::emulate::lower::{self, Run};
use crate::emulate::warp::{self, register_map};
use crate::emulate::{Semantics, model};

type Warp<'a> = warp::Warp<'a, Stack>;
type Lowering<'a> = lower::Lowering<'a, Stack>;
type Lowered<T = Run<Stack>> = lower::Lowered<T>;

pub static MODEL: Model = model::<Stack>(&super::TARGET, |_| MOST_SHARED_BYTES);

impl Semantics for Stack {
    const ARCHITECTURE: &'static Architecture = &super::ARCHITECTURE;
    const REGISTERS: &'static RegisterMap = &register_map::<Self>();
    const HAS_UNIFORMS: bool = false;
    const SHARED_WINDOW: u64 = 1 << 28;
    const LOCAL_WINDOW: u64 = 2 << 28;

    fn driver_constants(Launch { grid, .. }: &Launch, local_bytes: u32) -> Vec<u32> {
        let windows = [Self::SHARED_WINDOW as u32, Self::LOCAL_WINDOW as u32];
        [windows.as_slice(), &grid.threadgroup, &grid.threadgroups(), &[local_bytes]].concat()
    }

    /// Passes over a control word.
    #[inline]
    fn first_at(address: usize) -> usize {
        if address.is_multiple_of(BUNDLE as usize) { address + WORD as usize } else { address }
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
            Lowering::video,
        ]
        .into_iter()
        .find_map(|kind| kind(lowering))
    }
}
