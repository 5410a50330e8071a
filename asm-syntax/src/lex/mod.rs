//! Cuts text into statements, and a statement into tokens.

mod dialects;
mod token;

use logos::Logos;
pub use token::{Atom, Fault, Token, TokenKind};

use crate::diag::{Diagnostic, Result};
use crate::tree::{Joint, Text};
use crate::{Dialect, Span, limits};

/// Replaces `tokens` with those of the statement at `offset`, and moves past it, also on an error.
///
/// A fault in a token is no error yet, since the statement may be skipped or be part of a macro.
pub fn statement(dialect: Dialect, text: Text, offset: &mut usize, tokens: &mut Vec<Token>) -> Result<()> {
    tokens.clear();
    let start = *offset;
    match dialect {
        Dialect::Llvm => scan::<dialects::Llvm>(dialect, text, offset, tokens),
        Dialect::Envy => scan::<dialects::Envy>(dialect, text, offset, tokens),
        Dialect::Sass => scan::<dialects::Sass>(dialect, text, offset, tokens),
        Dialect::Cudasm => scan::<dialects::Cudasm>(dialect, text, offset, tokens),
        Dialect::Applegpu => scan::<dialects::Applegpu>(dialect, text, offset, tokens),
    }?;
    if *offset - start > limits::WORD_BYTES { check_lengths(tokens) } else { Ok(()) }
}

fn scan<'a, L>(dialect: Dialect, text: Text<'a>, offset: &mut usize, tokens: &mut Vec<Token>) -> Result<()>
where
    L: Logos<'a, Source = [u8], Extras = ()> + Into<TokenKind>,
{
    let base = text.base + *offset as u32;
    let mut lexer = L::lexer(&text.text.as_bytes()[*offset..]);
    let mut result = Ok(());
    while let Some(token) = lexer.next() {
        let mut kind = token.map_or(TokenKind::Bad(Fault::Character), Into::into);
        let span =
            |lexer: &logos::Lexer<'a, L>| Span::new(base + lexer.span().start as u32, base + lexer.span().end as u32);
        match kind {
            TokenKind::End => break,
            TokenKind::Annotation => continue,
            TokenKind::LineComment => {
                lexer.bump(line_length(lexer.remainder()));
                continue;
            }
            TokenKind::BlockComment | TokenKind::NestingComment => {
                let length = comment_length(kind, lexer.remainder());
                if length.is_none() {
                    result = Err(open_comment(kind, span(&lexer)));
                }
                lexer.bump(length.unwrap_or(lexer.remainder().len()));
                continue;
            }
            TokenKind::Hash => {
                let rest = lexer.remainder();
                kind = if tokens.is_empty() && looks_like_marker(rest) {
                    lexer.bump(line_length(rest));
                    TokenKind::Marker
                } else if dialect == Dialect::Envy {
                    TokenKind::Atom(Atom::Punct)
                } else if dialect == Dialect::Cudasm || only_labels(tokens) {
                    lexer.bump(line_length(rest));
                    continue;
                } else {
                    TokenKind::Bad(Fault::Character)
                };
            }
            TokenKind::Bad(Fault::OpenString) => lexer.bump(line_length(lexer.remainder())),
            TokenKind::Bad(Fault::Character) => {
                let end = *offset + lexer.span().end;
                lexer.bump(text.text.ceil_char_boundary(end) - end);
            }
            _ => {}
        }
        if tokens.len() == limits::STATEMENT_TOKENS {
            result = Err(too_long(tokens[0].span, "statement", format!("{} tokens", limits::STATEMENT_TOKENS)));
            lexer.bump(line_length(lexer.remainder()));
            break;
        }
        tokens.push(Token { kind, span: span(&lexer) });
    }
    *offset += lexer.span().end;
    result
}

fn line_length(rest: &[u8]) -> usize {
    memchr::memchr(b'\n', rest).unwrap_or(rest.len())
}

/// How much of `rest` belongs to the comment that was just opened.
fn comment_length(opener: TokenKind, rest: &[u8]) -> Option<usize> {
    if opener == TokenKind::BlockComment {
        return memchr::memmem::find(rest, b"*/").map(|end| end + 2);
    }
    let (mut depth, mut length) = (1_usize, 0);
    while depth > 0 {
        (depth, length) = match rest.get(length..length + 2)? {
            b"/+" => (depth + 1, length + 2),
            b"+/" => (depth - 1, length + 2),
            _ => (depth, length + 1),
        };
    }
    Some(length)
}

fn looks_like_marker(after_hash: &[u8]) -> bool {
    let rest = after_hash.strip_prefix(b"line").unwrap_or(after_hash);
    matches!(rest, [b' ', b'0'..=b'9', ..])
}

fn only_labels(tokens: &[Token]) -> bool {
    tokens.last().is_none_or(|last| last.kind == TokenKind::Joint(Joint::Colon))
}

/// How many tokens at the start make one name, such as `a.b` in a dialect with suffixes.
#[inline]
pub fn name_length(text: Text, tokens: &[Token]) -> usize {
    match tokens.first().map(|token| token.kind) {
        Some(TokenKind::Atom(Atom::Word) | TokenKind::Dotted) => {
            1 + tokens.windows(2).take_while(|pair| is_suffix(text, pair[0], pair[1])).count()
        }
        _ => 0,
    }
}

#[inline]
pub fn is_suffix(text: Text, previous: Token, token: Token) -> bool {
    previous.touches(token)
        && match token.kind {
            TokenKind::Dotted => true,
            TokenKind::Atom(Atom::Float) => text.at(token.span).starts_with('.'),
            _ => false,
        }
}

/// The span of some tokens, or an empty one at `otherwise`.
#[inline]
pub fn extent(tokens: &[Token], otherwise: u32) -> Span {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => Span::new(first.span.start, last.span.end),
        _ => Span::new(otherwise, otherwise),
    }
}

#[cold]
fn check_lengths(tokens: &[Token]) -> Result<()> {
    let length = |span: Span| (span.end - span.start) as usize;
    let whole = extent(tokens, 0);
    if length(whole) > limits::STATEMENT_BYTES {
        return Err(too_long(whole, "statement", format!("{} MiB", limits::STATEMENT_BYTES >> 20)));
    }
    let is_string =
        |token: &Token| matches!(token.kind, TokenKind::Atom(Atom::Str) | TokenKind::Bad(Fault::OpenString));
    match tokens.iter().find(|token| length(token.span) > limits::WORD_BYTES && !is_string(token)) {
        Some(token) => Err(too_long(token.span, "word", format!("{} bytes", limits::WORD_BYTES))),
        None => Ok(()),
    }
}

#[cold]
fn too_long(span: Span, what: &str, limit: String) -> Diagnostic {
    Diagnostic::error("E0010", Span::new(span.start, span.start + 1), format!("this {what} is too long"))
        .label(format!("it starts here and passes the limit of {limit}"))
}

pub const OPEN_COMMENT: &str = "E0004";

#[cold]
fn open_comment(opener: TokenKind, span: Span) -> Diagnostic {
    let closer = if opener == TokenKind::BlockComment { "*/" } else { "+/" };
    Diagnostic::error(OPEN_COMMENT, span, "this comment is never closed").label(format!("no `{closer}` follows"))
}
