//! Walks the source statement by statement, and deals with macros, repetition, conditions and includes.

use crate::{FileId, Host, SourceMap};

/// The directives that the reader handles itself.
pub const DIRECTIVES: &[&str] = &[];

pub(crate) struct Macros;

impl Macros {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }
}

/// Reads `file` to its end, or until the host stops it.
pub fn read(_: &mut SourceMap, _: FileId, _: &mut impl Host) {}
