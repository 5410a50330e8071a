//! NVIDIA Maxwell and Pascal.

mod advice;
mod backend;
pub mod bundle;
mod codecs;
pub(crate) mod dksh;
mod emulate;
pub mod ending;
mod facts;
mod flow;
mod logic;
mod packer;
mod pipeline;
mod registers;
mod relocations;
pub(crate) mod shader;
mod timing;
mod usage;
mod uses;

pub mod table {
    include!(concat!(env!("OUT_DIR"), "/maxwell.rs"));
}

pub use emulate::MODEL as EMULATOR;
use gpuas_mc::backend::{Format, Target};

use crate::cubin::info;
use crate::cubin::lister::Idioms;
use crate::sass::checks;
use crate::{Architecture, cubin};

pub static TARGET: Target = Target {
    directives: backend::DIRECTIVES,
    specifiers: cubin::relocation::SPECIFIERS,
    overrides: cubin::kernel::OVERRIDES,
    formats: &[
        Format { name: dksh::NAME, summary: "A shader module for deko3d", write: dksh::write },
        Format { name: "sph", summary: "A Maxwell shader's program header, then its code", write: dksh::write_bare },
    ],
    relocations: &relocations::NAMES,
    load: |object, address, resolve| cubin::LOADER.relocate(object, address, resolve),
    flow: |_, instruction| flow::flow(instruction),
    missing: |_, mnemonic| advice::missing(mnemonic),
    wider: |_, mnemonic| advice::wider(mnemonic),
    misplaced: |_, operand| advice::misplaced(operand),
    groups: &[checks::ALIGNMENT, checks::BARRIERS, cubin::RESOURCES, cubin::stage::SHADERS],
    ..Target::new("NVIDIA Maxwell and Pascal", &table::ISA, &pipeline::PIPELINE, backend::new)
};

pub(crate) static ARCHITECTURE: Architecture = Architecture {
    target: &TARGET,
    word: bundle::WORD,
    bundle: bundle::BUNDLE,
    code_block: ending::CODE_BLOCK,
    parameters: |_| 0x140,
    reserved_registers: 0,
    may_omit_register_count: false,
    reserved_shared: |_| 0,
    has_call_stack: true,
    has_late_relocations: |_| false,
    records: |_, _| vec![(info::SW2393858_WAR, Vec::new()), (info::SW1850030_WAR, Vec::new())],
    relocations: &relocations::TYPES,
    note_usage: usage::note,
    timing: &timing::TIMING,
    facts: facts::of,
    control_at: |code, offset| bundle::instruction_at(code, offset).and_then(bundle::control_of),
    control_bits: bundle::control_bits,
    filler: None,
    sass: table::syntax::SASS,
};

pub(crate) static IDIOMS: Idioms = Idioms {
    architecture: &ARCHITECTURE,
    begins_indirect_call: |inst| inst.id == table::inst::PRET,
    sets_return_address: None,
};
static CUBINS: cubin::Lister = cubin::Lister(&[&IDIOMS]);
