//! Parses the tokens of one statement into a tree.

mod build;
mod depth;
pub(crate) mod errors;
mod opening;
mod roles;
mod statements;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused)]
    grammar,
    "/parse/grammar.rs"
);

use std::convert::Infallible;

use build::TreeBuilder;
pub(crate) use build::symbol_name;
use lalrpop_util::ParseError;
pub(crate) use opening::{Name, Opening};
use roles::Mode;

use crate::diag::{Diagnostic, Result};
use crate::lex::{self, Token, TokenKind};
use crate::tree::{Instruction, List, NodeId, Text, Tree};
use crate::{Dialect, Directive, Span, Statement, limits};

/// Parses single lines, with no labels or macros. Keeps its buffers from one line to the next.
#[derive(Debug, Default)]
pub struct Parser {
    tokens: Vec<Token>,
    rest: Vec<Token>,
}

impl Parser {
    /// Clears `tree` and parses the one instruction in `text`.
    pub fn instruction(&mut self, dialect: &'static Dialect, text: Text, tree: &mut Tree) -> Result<Instruction> {
        tree.clear();
        let whole = self.scan(dialect, text)?;
        match (!self.tokens.is_empty())
            .then(|| statement(dialect, text, Opening::Instruction(None), &mut self.tokens, tree))
            .transpose()?
        {
            Some(Statement::Instruction(instruction)) => Ok(instruction),
            _ => Err(errors::expected(text, None, "an instruction", whole)),
        }
    }

    /// Parses a line that holds one instruction, has no label and draws no message. It also gives the first word, which
    /// would make the line a call if a macro had that name.
    #[inline]
    pub fn plain_line(
        &mut self,
        dialect: &'static Dialect,
        text: Text,
        tree: &mut Tree,
    ) -> Option<(Instruction, Span)> {
        tree.clear();
        self.scan(dialect, text).ok().filter(|_| !self.tokens.is_empty())?;
        let opening @ Opening::Instruction(name) = Opening::of(dialect, text, &self.tokens) else { return None };
        let parsed = statement(dialect, text, opening, &mut self.tokens, tree);
        match (parsed, tree.doubtful_octal.take()) {
            (Ok(Statement::Instruction(instruction)), None) => {
                Some((instruction, name.map_or(Span::new(text.base, text.base), |name| name.span)))
            }
            _ => None,
        }
    }

    /// Adds to `tree` the list in `text`, read as the arguments of a directive.
    pub fn arguments(&mut self, dialect: &'static Dialect, text: Text, tree: &mut Tree) -> Result<List> {
        self.scan(dialect, text)?;
        arguments(dialect, text, &self.tokens, tree, Span::default())
    }

    /// Adds to `tree` the one expression in `text`.
    pub fn expression(&mut self, dialect: &'static Dialect, text: Text, tree: &mut Tree) -> Result<NodeId> {
        let whole = self.scan(dialect, text)?;
        expression(dialect, text, &self.tokens, tree, whole)
    }

    fn scan(&mut self, dialect: &'static Dialect, text: Text) -> Result<Span> {
        let mut offset = 0;
        lex::statement(dialect, text, &mut offset, &mut self.tokens)?;
        while offset < text.text.len() {
            lex::statement(dialect, text, &mut offset, &mut self.rest)?;
            if let Some(&extra) = self.rest.first() {
                return Err(errors::expected(text, Some(extra), "only one statement", extra.span));
            }
        }
        Ok(Span::new(text.base, text.base + offset as u32))
    }
}

/// Inlined, so that the large result is built where it is used.
#[inline(always)]
pub(crate) fn statement<'a>(
    dialect: &'static Dialect,
    text: Text<'a>,
    opening: Opening,
    tokens: &mut [Token],
    tree: &mut Tree,
) -> Result<Statement<'a>> {
    let mut builder =
        TreeBuilder { tree, text, dialect, statement: None, bits: None, error: None, is_malformed: false };
    parse(&mut builder, opening, tokens)?;
    Ok(builder.statement.expect("every rule for a statement makes one, or else an error"))
}

#[inline(never)]
fn parse(builder: &mut TreeBuilder, opening: Opening, tokens: &mut [Token]) -> Result<()> {
    let (dialect, text) = (builder.dialect, builder.text);
    // Each mode has its own loop over the tokens.
    let tokens = match opening.mark(tokens) {
        (tokens, 0) => {
            let length = roles::assign(dialect, Mode::Instruction, &text, tokens);
            &tokens[..length]
        }
        (tokens, head) => {
            let length = roles::assign(dialect, Mode::Arguments, &text, &mut tokens[head..]);
            &tokens[..head + length]
        }
    };
    if tokens.len() > limits::NESTING {
        depth::check_nesting(tokens)?;
    }
    grammar::StatementParser::new().parse(builder, tokens).map_err(|error| stuck(text, tokens, error))?;
    if builder.is_malformed {
        return Err(errors::explain(text, tokens, None));
    }
    if tokens.len() > limits::TREE_DEPTH {
        depth::check_height(builder.tree, builder.statement.as_ref().map_or(List::EMPTY, Statement::items))?;
    }
    builder.error.take().map_or(Ok(()), Err)
}

/// Parses some tokens as if a directive at `before` had them for its arguments.
fn arguments(dialect: &'static Dialect, text: Text, tokens: &[Token], tree: &mut Tree, before: Span) -> Result<List> {
    let mut tokens =
        [&[Token { kind: TokenKind::Directive, span: Span::new(before.start, before.start) }], tokens].concat();
    match statement(dialect, text, Opening::Directive(Name { span: before, tokens: 1 }), &mut tokens, tree)? {
        Statement::Directive(Directive { arguments, .. }) => arguments,
        _ => Ok(List::EMPTY),
    }
}

/// The error points at `before` if there are no tokens.
pub(crate) fn expression(
    dialect: &'static Dialect,
    text: Text,
    tokens: &[Token],
    tree: &mut Tree,
    before: Span,
) -> Result<NodeId> {
    let items = arguments(dialect, text, tokens, tree, before)?;
    statements::only_value(text, tree, items, before)
}

#[cold]
fn stuck(text: Text, tokens: &[Token], error: ParseError<(), &Token, Infallible>) -> Diagnostic {
    let at = match error {
        ParseError::UnrecognizedToken { token, .. } | ParseError::ExtraToken { token } => Some(token.1.span.start),
        _ => None,
    };
    errors::explain(text, tokens, at)
}
