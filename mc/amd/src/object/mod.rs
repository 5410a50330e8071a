//! AMD's object files: everything that the family adds to the shared language apart from its instructions.

pub mod allocation;
mod backend;
mod code_end;
mod code_header;
mod declared;
pub mod descriptor;
mod descriptor_block;
mod entries;
mod far;
mod flavour;
mod functions;
mod inputs;
mod kernel;
mod listing;
mod metadata;
mod notes;
mod pixel_inputs;
mod preload;
mod radeonsi;
mod raise;
mod record;
mod relocations;
mod reserved;
mod resources;
mod settings;
mod stage;

pub use code_end::nop;
pub use entries::entries;
pub use far::far_target;
use gpuas_mc::Assembly;
use gpuas_mc::backend::{Format, Image, Resolve, Target};
use gpuas_mc::isa::Isa;
use gpuas_objfmt::{Error, Object};
pub use notes::kernel_metadata;
pub use radeonsi::RADEONSI;
pub use settings::{may_replay, with_lanes};

use crate::elf;

pub const CODES: &str = include_str!("codes.md");

const SHARED_FORMAT: &str = "shared";

/// The target, for its instruction set's module to complete.
pub const fn target(name: &'static str, isa: &'static Isa) -> Target {
    Target {
        triples: Some(flavour::TRIPLES),
        settings: &settings::SETTINGS,
        implied: Some(settings::IMPLIED),
        directives: &[&backend::DIRECTIVES],
        specifiers: relocations::SPECIFIERS,
        functions: functions::FUNCTIONS,
        externals: &relocations::SCRATCH_SYMBOLS,
        relocations: &relocations::NAMES,
        load,
        overrides: &resources::OVERRIDES,
        formats: &[Format { name: SHARED_FORMAT, summary: "a linked AMD code object (.hsaco)", write: write_shared }],
        flat_at_zero: false,
        ..Target::new(name, isa, &crate::pipeline::PIPELINE, backend::new)
    }
}

fn load(object: &Object, address: u64, resolve: Resolve) -> Result<Image, Error> {
    let elf::Image { bytes, symbols, sections, lds_size } = elf::relocate(object, address, resolve)?;
    Ok(Image { bytes, symbols, sections, shared_bytes: lds_size })
}

fn write_shared(assembly: &Assembly) -> Result<Vec<u8>, String> {
    elf::link_shared(&assembly.object)
        .and_then(|linked| gpuas_objfmt::elf::write(&linked))
        .map_err(|error| error.message)
}

pub const LISTERS: &[&dyn gpuas_mc::object_listing::Lister] = &[&listing::AmdLister];
