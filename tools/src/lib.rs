//! Assembles and disassembles machine code for AMD GCN, CDNA and RDNA, NVIDIA Tesla and Maxwell to Hopper, and Apple G13 GPUs.
//!
//! ```
//! use gpuas::{Assembler, Disassembler, Target};
//!
//! let target = Target::new().cpu("gfx600");
//! let object = Assembler::new(target.clone()).assemble("add.s", "v_add_f32 v0, v1, v2\ns_endpgm")?;
//! let code = object.section(".text").unwrap().bytes();
//! assert_eq!(code, [0x01, 0x05, 0x00, 0x06, 0x00, 0x00, 0x81, 0xbf]);
//!
//! let first = Disassembler::new(&target)?.decode(code, 0).unwrap();
//! assert_eq!(first.text(), Some("v_add_f32_e32 v0, v1, v2"));
//! # Ok::<(), gpuas::Error>(())
//! ```
//!
//! An error holds the diagnostics for every mistake in the source:
//!
//! ```
//! let error = gpuas::Assembler::default().assemble("k.s", ".cpu gfx600\nv_ad_f32 v0, v1, v2").unwrap_err();
//! let mistake = &error.diagnostics()[0];
//! assert_eq!((mistake.code(), mistake.spans()[0].line()), ("E0101", 2));
//! assert_eq!(mistake.fix().unwrap().replacement(), "v_add_f32");
//! eprint!("{}", error.render(false));
//! ```
//!
//! The library has no global state, and reads files only through [`Includes`].

#![warn(missing_docs)]

#[cfg(feature = "cli")]
mod assembled_source;
mod assembler;
mod binary;
mod builder;
mod c_header;
#[cfg(feature = "cli")]
mod cli;
mod diagnostic;
mod disassembler;
mod emu;
mod explain;
mod families;
mod flow;
mod form;
mod format;
mod image;
mod include;
mod inspect;
#[cfg(feature = "cli")]
mod lsp;
mod object;
mod open;
mod reference;
mod register;
mod report;
mod streamer;
mod target;

pub use assembler::{Assembler, warning_groups};
pub use binary::{Binary, Code};
pub use builder::Builder;
pub use diagnostic::{Diagnostic, Error, Fix, Severity, Span};
pub use disassembler::{Disassembler, Field, Instruction};
pub use emu::Emulator;
pub use explain::explain;
pub use flow::{Block, Edge};
pub use form::{Form, Reference, Value};
pub use format::Format;
pub use image::Image;
pub use include::{FileIncludes, Includes};
pub use inspect::Flow;
pub use object::{Kernel, Label, Object, Parameter, Relocation, Section, Statement, Symbol};
pub use reference::describe;
pub use register::Register;
pub use report::ReportStyle;
pub use streamer::{Operand, Operands, Streamer};
pub use target::Target;

/// Internals for this package's own programs. Like all hidden items, they may change without notice.
#[doc(hidden)]
pub mod programs {
    pub use crate::binary::warning;
    #[cfg(feature = "cli")]
    pub use crate::cli::{gpuas::main as gpuas, gpudis::main as gpudis, gpuemu::main as gpuemu};
    pub use crate::disassembler::Line;
    pub use crate::emu::{Debugging, Notation};
    pub use crate::explain::explanations;
    pub use crate::families::{BUNDLES, LISTERS, TARGETS};
    #[cfg(feature = "cli")]
    pub use crate::lsp::serve_lsp;
    pub use crate::reference::reference_page;
}
