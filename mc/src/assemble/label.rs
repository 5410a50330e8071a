//! Defines labels and register aliases.

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::symbol::{Definition, is_underscore_local};
use super::{Context, SymbolRef};
use crate::Meaning;
use crate::isa::{Reg, leading_name};

impl Context {
    /// Defines a label at the current position.
    pub fn define_label(&mut self, symbol: SymbolRef, span: Span) -> Result<()> {
        let position = self.sections.here();
        self.symbols.define(symbol, Definition::Label(position), span)?;
        if self.options.labels {
            self.symbols.labels.push(symbol);
        }
        Ok(())
    }

    /// Whether the last label that was defined stands at the current position.
    pub fn has_label_here(&mut self) -> bool {
        Some(self.sections.here()) == self.symbols.last_label
    }

    pub(super) fn label(&mut self, name: &str, span: Span) -> Result<()> {
        self.expect_no_block("a label", span)?;
        self.symbols.expect_no_register(name, span)?;
        let symbol = self.symbols.mention(name, span);
        if self.selection.dialect().underscore_locals && !is_underscore_local(name) {
            self.symbols.parent = Some(symbol);
        }
        self.define_label(symbol, span)
    }

    pub fn names_a_register(&self, name: &str) -> bool {
        self.values().is_register(name) || self.symbols.register(name).is_some()
    }

    /// Gives a register or a run of them a name, until the end of the open kernel. `source` is how it was written.
    pub fn name_register(&mut self, name: &str, register: Reg, span: Span, source: &str) -> Result<()> {
        let taken = |what: &str| Diagnostic::error("E0341", span, format!("`{name}` is already {what}"));
        let is_taken = |&symbol: &SymbolRef| {
            !matches!(self.symbols[symbol].definition, Definition::Undefined | Definition::Broken)
        };
        if self.values().is_register(name) {
            return Err(taken("a register").label("choose another name"));
        }
        if let Some(symbol) = self.symbols.find(name).filter(is_taken) {
            let error = taken("a symbol").label("choose another name");
            return Err(error.also(self.symbols[symbol].span, "the symbol is defined here"));
        }
        self.symbols.note_name(register, span, leading_name(source));
        self.symbols.set_register(name, Some((register, span)));
        self.symbols.note_definition(name, span, Meaning::Register(register));
        Ok(())
    }
}
