//! Reads and writes object files. This crate knows nothing of instructions or source spans.

pub mod compare;
pub mod compression;
pub mod container;
pub mod elf;
mod layout;
mod model;
mod note;

pub use layout::{Layout, Numbering, Position, SegmentSizes, Slot, TableHeader};
pub use model::{
    Class, Contents, Extent, Header, Link, Object, Place, Relocation, Section, SectionId, Segment, Symbol, SymbolId,
};
pub use note::Note;

/// Why a file cannot be read, written or linked, as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Error { message: message.into() }
    }
}
