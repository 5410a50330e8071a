//! AMD's GPUs: GCN from GFX6 to GFX9, the CDNA accelerators, and RDNA 1 to 4.

mod checks;
mod codecs;
pub mod elf;
mod emulate;
mod hazards;
pub mod metadata;
mod mnemonics;
mod object;
mod offload_bundle;
mod other_chips;
mod pipeline;
mod registers;
mod uses;
mod table {
    include!(concat!(env!("OUT_DIR"), "/amdgcn.rs"));
}

pub use emulate::MODEL as EMULATOR;
use gpuas_mc::backend::{Target, common};
pub use object::LISTERS;
pub use offload_bundle::OFFLOAD_BUNDLE;

pub const CODES: &[&str] = &[include_str!("hazards/codes.md"), object::CODES];

pub static TARGET: Target = Target {
    waits_are_instructions: true,
    flow: hazards::flow,
    missing: other_chips::missing,
    misplaced: other_chips::misplaced,
    groups: &[checks::LATER_CHIP, codecs::MISREAD, object::RADEONSI, common::RESOURCES],
    ..object::target("AMD GCN", &table::ISA)
};
