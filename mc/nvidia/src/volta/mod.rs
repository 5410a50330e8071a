//! NVIDIA Volta, Turing, Ampere, Ada and Hopper.

mod advice;
mod backend;
mod codecs;
mod emulate;
mod facts;
mod flow;
mod matrix;
mod nvdisasm;
mod pipeline;
mod registers;
mod relocations;
mod texture;
mod timing;
mod usage;
mod word;

pub mod table {
    include!(concat!(env!("OUT_DIR"), "/volta.rs"));
}

pub use emulate::MODEL as EMULATOR;
use gpuas_mc::backend::Target;

use crate::cubin::lister::Idioms;
use crate::sass::checks;
use crate::{Architecture, cubin};

pub static TARGET: Target = Target {
    directives: backend::DIRECTIVES,
    specifiers: cubin::relocation::SPECIFIERS,
    overrides: cubin::kernel::OVERRIDES,
    relocations: &relocations::NAMES,
    waits_are_instructions: true,
    load: |object, address, resolve| cubin::LOADER.relocate(object, address, resolve),
    flow: |_, instruction| flow::flow(instruction),
    missing: |_, mnemonic| advice::missing(mnemonic),
    groups: &[
        checks::ALIGNMENT,
        checks::BARRIERS,
        checks::DESCRIPTORS,
        nvdisasm::PASTED,
        cubin::RESOURCES,
        cubin::stage::SHADERS,
    ],
    ..Target::new("NVIDIA Volta to Hopper", &table::ISA, &pipeline::PIPELINE, backend::new)
};

pub(crate) static ARCHITECTURE: Architecture = Architecture {
    target: &TARGET,
    word: word::BYTES,
    bundle: word::BYTES,
    code_block: word::CODE_BLOCK,
    parameters: |chip| if chip.generation < table::generation::HOPPER { 0x160 } else { 0x210 },
    // The reserved registers hold a thread's address while it waits for other threads.
    reserved_registers: 2,
    may_omit_register_count: true,
    reserved_shared: |chip| if chip.generation < table::generation::HOPPER { 0 } else { 0x400 },
    has_call_stack: false,
    has_late_relocations: |chip| chip.generation >= table::generation::HOPPER,
    records: usage::records,
    relocations: &relocations::TYPES,
    note_usage: usage::note,
    timing: &timing::TIMING,
    facts: facts::of,
    control_at: |code, offset| word::at(code, offset).and_then(word::control_of),
    control_bits: word::control_bits,
    filler: Some(word::nop),
    sass: table::syntax::SASS,
};

pub(crate) static IDIOMS: Idioms = Idioms {
    architecture: &ARCHITECTURE,
    begins_indirect_call: |inst| {
        inst.id == table::inst::CALL && inst.has(table::tag::INDIRECT) && !inst.has(table::tag::ABSOLUTE)
    },
    sets_return_address: Some(table::inst::MOV),
};
