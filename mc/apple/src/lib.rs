//! Apple G13 (M1).

mod checks;
mod codecs;
mod emulate;
mod fields;
mod hazards;
mod kernel;
mod listing;
mod note;
mod pipeline;
mod registers;

mod table {
    include!(concat!(env!("OUT_DIR"), "/g13.rs"));
}

pub use emulate::MODEL as EMULATOR;
use gpuas_mc::backend::Target;

pub const LISTERS: &[&dyn gpuas_mc::object_listing::Lister] = &[&listing::Objects];
pub const CODES: &[&str] = &[include_str!("codes.md")];

pub static TARGET: Target = Target {
    overrides: &[kernel::REGISTERS, kernel::UNIFORMS, kernel::SCRATCH_BYTES],
    groups: &[checks::UNUSUAL_ENCODING],
    flow: hazards::flow,
    waits_are_instructions: true,
    ..Target::new("Apple G13", &table::ISA, &pipeline::PIPELINE, |_, _| Box::<kernel::Kernels>::default())
};

/// The number of 32-bit registers.
const REGISTERS: usize = 128;
const UNIFORMS: usize = 256;
/// The most threads in a threadgroup.
const MAX_THREADS: u32 = 1024;
const MAX_SHARED_BYTES: u32 = 32 << 10;
