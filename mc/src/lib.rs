//! The machine-code layer: instruction tables, symbols, layout and targets. It does no I/O.

mod allocate;
mod assemble;
mod assembly;
pub mod backend;
pub mod describe;
pub mod disassemble;
pub mod emulate;
pub mod flow;
pub mod hazard;
pub mod isa;
mod lint;
pub mod object_listing;
mod options;
pub mod parallel;
mod reorder;
pub mod report;

pub use allocate::Pool;
pub use assemble::{
    Arguments, Attributes, Builder, Context, Encoded, Expr, Finished, Includes, Kernel, Labels, Messages, Operand,
    Override, Parameter, Position, Refused, Sections, Streamer, SymbolRef, Symbols, Upcoming, Values, assemble,
    check_defines, directives, list_of, quoted, reported, suggest_among,
};
pub use assembly::{Assembly, Comment, Definition, Label, ListingRow, Meaning, Placed};
use gpuas_syntax::diag::Group;
pub use options::{Options, Output, Warnings};

/// Every group of warnings, once each.
pub fn groups(targets: backend::Targets) -> Vec<Group> {
    let targets = targets.iter().flat_map(|target| target.groups);
    let mut groups: Vec<Group> = assemble::GROUPS
        .iter()
        .chain(hazard::GROUPS)
        .chain(lint::GROUPS)
        .chain([&isa::FLOAT_PRECISION])
        .chain(targets)
        .copied()
        .collect();
    groups.sort_by_key(|group| group.name);
    groups.dedup();
    groups
}

/// The contents of every `codes.md` in this crate.
pub const CODES: &[&str] = &[isa::CODES, assemble::CODES, allocate::CODES, hazard::CODES, lint::CODES, emulate::CODES];
