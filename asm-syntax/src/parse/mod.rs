//! From the tokens of one statement to its tree.

use crate::diag::{Diagnostic, Result};
use crate::tree::{Instruction, List, NodeId, Text, Tree};
use crate::{Dialect, Span};

/// Parses single lines, with no labels or macros. Keeps its buffers from one line to the next.
#[derive(Debug, Default)]
pub struct Parser {}

impl Parser {
    pub fn new() -> Self {
        Self::default()
    }

    /// Clears `tree` and parses the one instruction in `text`.
    pub fn instruction(&mut self, _: Dialect, _: Text, _: &mut Tree) -> Result<Instruction> {
        Err(Diagnostic::error("E0001", Span::default(), "no grammar yet"))
    }

    /// Adds to `tree` the list in `text`, read as the arguments of a directive.
    pub fn arguments(&mut self, _: Dialect, _: Text, _: &mut Tree) -> Result<List> {
        Err(Diagnostic::error("E0001", Span::default(), "no grammar yet"))
    }

    /// Adds to `tree` the one expression in `text`.
    pub fn expression(&mut self, _: Dialect, _: Text, _: &mut Tree) -> Result<NodeId> {
        Err(Diagnostic::error("E0001", Span::default(), "no grammar yet"))
    }
}
