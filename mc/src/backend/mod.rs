//! The interface that a family implements for the assembler, and the helpers that families share.

pub mod bits;
pub mod common;
mod entry;
mod hooks;
mod image;
pub mod pipeline;
mod select;
mod settings;
mod target;

pub use entry::{Entry, Needs};
pub use hooks::{Addend, Backend, Emitter, KernelAbi, ObjectWriter, Reference, Relocate, Site};
pub use image::{Image, Loader, Resolve};
pub use select::{Flags, Selection};
pub(crate) use select::{Key, Unresolved};
pub use settings::{Implied, Setting, Settings, split_cpu};
pub use target::{Format, Function, Missing, Specifier, Target, Targets, Triples};
