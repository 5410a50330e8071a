//! The actions of the lexers' rules.
//!
//! A lexer stores the common tokens itself and goes straight on, so that a usual statement takes one call. It returns
//! nothing but the fact that it stopped: with any larger result, the calls between its states would not become jumps.

use logos::{Filter, Lexer, Logos};

use super::{Token, TokenKind};
use crate::Span;

/// The most tokens that a lexer stores itself. Without optimisation, each takes some stack.
const MOST_KEPT: usize = 32;

pub struct Sink {
    pub tokens: Vec<Token>,
    /// The position of the lexer's first byte.
    pub base: u32,
    /// The token at which the lexer stopped.
    pub last: TokenKind,
    /// The bytes that were matched after it.
    pub spaces: u8,
}

/// Leaves the token to the scanner.
#[inline]
pub fn stop<'a, L: Logos<'a, Extras = Sink>>(lexer: &mut Lexer<'a, L>, kind: TokenKind) {
    (lexer.extras.last, lexer.extras.spaces) = (kind, 0);
}

#[inline]
pub fn keep<'a, L: Logos<'a, Extras = Sink>>(lexer: &mut Lexer<'a, L>, kind: TokenKind) -> Filter<()> {
    keep_or_stop(lexer, kind, 0)
}

/// For a second rule that takes the space after a token, which is cheaper than skipping it.
///
/// Its match is the longer, so a rule that outranks the first, such as that for `INF`, needs a second as well.
#[inline]
pub fn keep_spaced<'a, L: Logos<'a, Extras = Sink>>(lexer: &mut Lexer<'a, L>, kind: TokenKind) -> Filter<()> {
    keep_or_stop(lexer, kind, 1)
}

/// Never grows the vector, since a state that can call anything must save registers.
#[inline]
fn keep_or_stop<'a, L: Logos<'a, Extras = Sink>>(lexer: &mut Lexer<'a, L>, kind: TokenKind, spaces: u8) -> Filter<()> {
    let span = span(lexer, spaces);
    let sink = &mut lexer.extras;
    if sink.tokens.len() >= MOST_KEPT || sink.tokens.len() == sink.tokens.capacity() {
        std::hint::cold_path();
        (sink.last, sink.spaces) = (kind, spaces);
        return Filter::Emit(());
    }
    sink.tokens.push(Token { kind, span });
    Filter::Skip
}

/// The span of the match, without its last `spaces` bytes.
#[inline]
pub fn span<'a, L: Logos<'a, Extras = Sink>>(lexer: &Lexer<'a, L>, spaces: u8) -> Span {
    let (base, matched) = (lexer.extras.base, lexer.span());
    Span::new(base + matched.start as u32, base + matched.end as u32 - u32::from(spaces))
}
