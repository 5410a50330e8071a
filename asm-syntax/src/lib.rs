//! Turns source text into generic syntax trees. This crate knows no mnemonics, registers or targets.
//!
//! [`read`] walks the files of a [`SourceMap`], expands macros and hands statements to a [`Host`].
//! [`Parser`] parses one line by itself.

pub mod diag;
pub mod dialect;
mod host;
mod lex;
pub mod limits;
pub mod literal;
mod parse;
mod read;
pub mod source;
mod span;
pub mod suggest;
pub mod tree;

pub use dialect::Dialect;
pub use host::{Context, Directive, Event, Flow, Host, Statement};
pub use lex::names;
pub use parse::Parser;
pub use read::{DIRECTIVES, read};
pub use source::{FileId, SourceMap, decode};
pub use span::Span;

pub const OCTAL: diag::Group = diag::Group { name: "octal", by_default: true };

/// Whether a byte may stand in a name that has no quotes.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// The explanations of this crate's message codes.
pub const CODES: &str = include_str!("codes.md");
