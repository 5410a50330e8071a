//! From the tokens of one statement to its tree.

mod build;
mod depth;
pub(crate) mod errors;
mod roles;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused)]
    grammar,
    "/parse/grammar.rs"
);

use build::Builder;
pub(crate) use build::{label_number, symbol_name};
use lalrpop_util::ParseError;
use roles::Mode;

use crate::diag::Result;
use crate::lex::{self, Atom, Token, TokenKind};
use crate::tree::{Bracket, Instruction, List, NodeId, Text, Tree};
use crate::{Dialect, Span, limits, literal};

/// Parses single lines, with no labels or macros. Keeps its buffers from one line to the next.
#[derive(Debug, Default)]
pub struct Parser {
    tokens: Vec<Token>,
    rest: Vec<Token>,
}

impl Parser {
    pub fn new() -> Self {
        Self::default()
    }

    /// Clears `tree` and parses the one instruction in `text`.
    pub fn instruction(&mut self, dialect: Dialect, text: Text, tree: &mut Tree) -> Result<Instruction> {
        tree.clear();
        let whole = self.scan(dialect, text)?;
        if self.tokens.is_empty() {
            return Err(errors::expected(text, None, "an instruction", whole));
        }
        instruction(dialect, text, &mut self.tokens, tree)
    }

    /// Adds to `tree` the list in `text`, read as the arguments of a directive.
    pub fn arguments(&mut self, dialect: Dialect, text: Text, tree: &mut Tree) -> Result<List> {
        self.scan(dialect, text)?;
        arguments(dialect, text, &mut self.tokens, tree)
    }

    /// Adds to `tree` the one expression in `text`.
    pub fn expression(&mut self, dialect: Dialect, text: Text, tree: &mut Tree) -> Result<NodeId> {
        let whole = self.scan(dialect, text)?;
        expression(dialect, text, &mut self.tokens, tree, whole)
    }

    fn scan(&mut self, dialect: Dialect, text: Text) -> Result<Span> {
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

#[inline]
pub(crate) fn instruction(dialect: Dialect, text: Text, tokens: &mut [Token], tree: &mut Tree) -> Result<Instruction> {
    let bits = trailing_bits(text, tokens);
    let length = tokens.len() - if bits.is_some() { BITS_TOKENS } else { 0 };
    let tokens = &mut tokens[..length];
    let span = lex::extent(tokens, 0);
    Ok(Instruction { items: items(dialect, Mode::Instruction, text, tokens, tree)?, span, bits })
}

pub(crate) fn arguments(dialect: Dialect, text: Text, tokens: &mut [Token], tree: &mut Tree) -> Result<List> {
    if tokens.is_empty() { Ok(List::EMPTY) } else { items(dialect, Mode::Arguments, text, tokens, tree) }
}

/// `before` is blamed if there are no tokens.
pub(crate) fn expression(
    dialect: Dialect,
    text: Text,
    tokens: &mut [Token],
    tree: &mut Tree,
    before: Span,
) -> Result<NodeId> {
    let list = arguments(dialect, text, tokens, tree)?;
    let first = list.first().ok_or_else(|| errors::expected(text, None, "a value", before))?;
    match tree.next(first) {
        None => Ok(first),
        Some(extra) => {
            let found = Token { kind: TokenKind::Atom(Atom::Word), span: tree[extra].span };
            let wanted =
                if tree[extra].after_comma { "only one value" } else { "an operator or the end of the statement" };
            Err(errors::expected(text, Some(found), wanted, before))
        }
    }
}

const BITS_TOKENS: usize = 5;

#[inline]
fn trailing_bits(text: Text, tokens: &[Token]) -> Option<(u128, Span)> {
    use TokenKind::{At, Close, Open};
    let [_, .., at, word, open, mask, close] = tokens else { return None };
    if at.kind != At
        || [open.kind, mask.kind, close.kind]
            != [Open(Bracket::Round), TokenKind::Atom(Atom::Int), Close(Bracket::Round)]
        || text.at(at.span.to(word.span)) != "@bits"
    {
        return None;
    }
    Some((literal::big_integer(text.at(mask.span))?, at.span.to(close.span)))
}

fn items(dialect: Dialect, mode: Mode, text: Text, tokens: &mut [Token], tree: &mut Tree) -> Result<List> {
    roles::assign(dialect, mode, text, tokens);
    if tokens.len() > limits::NESTING {
        depth::check_nesting(tokens)?;
    }
    let mut builder = Builder { tree, text, dialect, error: None, mismatched: false };
    let stream = tokens.iter().filter(|token| token.kind != TokenKind::Absorbed);
    let list = match grammar::ItemsParser::new().parse(&mut builder, stream) {
        Ok(list) if !builder.mismatched => list,
        Err(ParseError::UnrecognizedToken { token, .. } | ParseError::ExtraToken { token }) => {
            return Err(errors::explain(text, tokens, Some(token.1.span.start)));
        }
        _ => return Err(errors::explain(text, tokens, None)),
    };
    if let Some(error) = builder.error {
        return Err(error);
    }
    if tokens.len() > limits::TREE_DEPTH {
        depth::check_height(tree, list)?;
    }
    Ok(list)
}
