//! AMD GCN, CDNA and RDNA: their instructions, messages and hazards.

#[path = "amd/advice.rs"]
mod advice;
#[path = "amd/automatic.rs"]
mod automatic;
#[path = "amd/encodings.rs"]
mod encodings;
#[path = "amd/gfx7.rs"]
mod gfx7;
#[path = "amd/gfx9.rs"]
mod gfx9;
#[path = "amd/gfx9_hazards.rs"]
mod gfx9_hazards;
#[path = "amd/hazards.rs"]
mod hazards;
#[path = "amd/model.rs"]
mod model;
#[path = "amd/rdna.rs"]
mod rdna;
#[path = "amd/rdna_hazards.rs"]
mod rdna_hazards;
#[path = "amd/values.rs"]
mod values;

use gpuas::{Assembler, Diagnostic, Format};

const GFX600: &str = "--cpu gfx600";

fn code(source: &str) -> Vec<u8> {
    gpuas_tests::assemble(GFX600, source).unwrap_or_else(|error| panic!("{}", error.render(false)))
}

/// The warnings that `switches`, such as `all`, give.
fn warnings(switches: &[&str], source: &str) -> Vec<Diagnostic> {
    let assembler = Assembler::new(gpuas_tests::target(GFX600)).format(Format::BIN);
    let assembler = switches.iter().fold(assembler, |assembler, switch| assembler.warnings(switch).unwrap());
    assembler.assemble("k.s", source).unwrap_or_else(|error| panic!("{}", error.render(false))).warnings().to_vec()
}
