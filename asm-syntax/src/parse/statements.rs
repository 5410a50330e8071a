//! The grammar's actions for whole statements.

use super::build::{TreeBuilder, label_number};
use super::errors;
use crate::diag::Result;
use crate::lex::{Atom, Token, TokenKind};
use crate::tree::{Instruction, List, NodeId, Text, Tree};
use crate::{Directive, Span, Statement, literal};

impl TreeBuilder<'_, '_> {
    pub fn label(&mut self, name: &Token) {
        self.finish(self.symbol_name(name).map(Statement::Label));
    }

    pub fn numeric_label(&mut self, &Token { span, .. }: &Token) {
        self.finish(label_number(self.text.at(span), span).map(|number| Statement::NumericLabel(number, span)));
    }

    pub fn assignment(&mut self, name: &Token, items: List) {
        let value = only_value(self.text, self.tree, items, name.span);
        self.finish(self.symbol_name(name).and_then(|name| Ok(Statement::Assignment { name, value: value? })));
    }

    pub fn directive(&mut self, name: &Token, arguments: List) {
        let rest = self.tree.extent(arguments).unwrap_or(Span::new(name.span.end, name.span.end));
        let directive =
            Directive { name: self.text.at(name.span), name_span: name.span, rest, arguments: Ok(arguments) };
        self.statement = Some(Statement::Directive(directive));
    }

    #[inline]
    pub fn instruction(&mut self, items: List, has_spare_comma: bool) {
        self.is_malformed |= has_spare_comma && (!self.dialect.spare_comma || items.only().is_some());
        let span = self.tree.extent(items).unwrap_or_default();
        self.statement = Some(Statement::Instruction(Instruction { items, span, bits: self.bits }));
    }

    #[cold]
    pub fn bits(&mut self, word: &Token, mask: &Token, close: &Token) {
        match literal::big_integer(self.text.at(mask.span)) {
            Some(mask) => self.bits = Some((mask, word.span.to(close.span))),
            None => self.finish(Err(errors::bad_bits(word.span))),
        }
    }

    fn finish(&mut self, statement: Result<Statement<'static>>) {
        match statement {
            Ok(statement) => self.statement = Some(statement),
            Err(error) => _ = self.error.get_or_insert(error),
        }
    }

    /// Rejects a name that is a valid word in the dialect but not a valid symbol name.
    fn symbol_name(&self, &token: &Token) -> Result<Span> {
        let (span, written) = (token.span, self.text.at(token.span));
        match written.as_bytes() {
            [b'0'..=b'9', ..] => Err(errors::bad_number(written, span)),
            b"\"\"" => Err(errors::expected(self.text, Some(token), "a name", span)),
            [b'"', ..] => Ok(Span::new(span.start + 1, span.end - 1)),
            _ => Ok(span),
        }
    }
}

/// Returns the only item. The error points at `before` if there is none.
pub fn only_value(text: Text, tree: &Tree, items: List, before: Span) -> Result<NodeId> {
    let first = items.first().ok_or_else(|| errors::expected(text, None, "a value", before))?;
    let Some(extra) = tree.next(first) else { return Ok(first) };
    let found = Token { kind: TokenKind::Atom(Atom::Word), span: tree[extra].span };
    let wanted = if tree[extra].after_comma { "only one value" } else { "an operator or the end of the statement" };
    Err(errors::expected(text, Some(found), wanted, before))
}
