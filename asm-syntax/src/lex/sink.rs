//! The actions of the lexers' rules.
//!
//! A lexer stores the common tokens itself and continues, so a typical statement takes one call. It returns only the
//! fact that it stopped, because with a larger result the calls between its states would not compile to jumps.

use logos::{Filter, Lexer, Logos};

use super::{Token, TokenKind};
use crate::Span;

/// The most tokens that a lexer stores in one call. In an unoptimised build, each token uses some stack.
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

/// The action of a second rule that also matches the space after a token, which is cheaper than skipping the space.
///
/// Such a rule matches more text, so any rule that outranks the plain rule (as `INF` does) needs a spaced rule too.
#[inline]
pub fn keep_spaced<'a, L: Logos<'a, Extras = Sink>>(lexer: &mut Lexer<'a, L>, kind: TokenKind) -> Filter<()> {
    keep_or_stop(lexer, kind, 1)
}

/// Never grows the vector, because a lexer state that contains a call has to save registers.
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
