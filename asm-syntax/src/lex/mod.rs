//! Splits text into statements, and a statement into tokens.

pub mod lexers;
mod sink;
mod token;

use logos::Logos;
use sink::Sink;
pub use token::{Atom, Fault, Token, TokenKind};

use crate::diag::{Diagnostic, Result};
use crate::dialect::{Braces, Hash};
use crate::tree::{Bracket, Joint, Text};
use crate::{Dialect, Span, limits};

/// Replaces `tokens` with those of the statement at `offset`, and moves past it, also on an error.
///
/// A malformed token is not an error yet, since the statement may be skipped or be part of a macro.
#[inline]
pub fn statement(dialect: &'static Dialect, text: Text, offset: &mut usize, tokens: &mut Vec<Token>) -> Result<()> {
    tokens.clear();
    let start = *offset;
    (dialect.scan)(dialect, text, offset, tokens)?;
    if *offset - start > limits::WORD_BYTES { check_lengths(tokens) } else { Ok(()) }
}

pub type Scanner = fn(&'static Dialect, Text, &mut usize, &mut Vec<Token>) -> Result<()>;

pub fn scan<L>(dialect: &'static Dialect, text: Text, offset: &mut usize, tokens: &mut Vec<Token>) -> Result<()>
where
    L: for<'a> Logos<'a, Source = [u8], Extras = Sink>,
{
    let base = text.base + *offset as u32;
    let sink = Sink { tokens: std::mem::take(tokens), base, last: TokenKind::End, spaces: 0 };
    let mut lexer = L::lexer_with_extras(&text.text.as_bytes()[*offset..], sink);
    let mut result = Ok(());
    while let Some(matched) = lexer.next() {
        if matched.is_err() {
            sink::stop(&mut lexer, TokenKind::Bad(Fault::Character));
        } else if lexer.extras.last == TokenKind::End {
            break;
        }
        let mut token = Token { kind: lexer.extras.last, span: sink::span(&lexer, lexer.extras.spaces) };
        let (kind, length) = complete(dialect, token, lexer.remainder(), &lexer.extras.tokens, &mut result);
        lexer.bump(length);
        let Some(kind) = kind else { continue };
        if lexer.extras.tokens.len() == limits::STATEMENT_TOKENS {
            result = Err(too_many(&lexer.extras.tokens));
            lexer.bump(line_length(lexer.remainder()));
            break;
        }
        (token.kind, token.span.end) = (kind, token.span.end + length as u32);
        lexer.extras.tokens.push(token);
    }
    *offset += lexer.span().end;
    *tokens = lexer.extras.tokens;
    result
}

/// Completes a token whose start the lexer matched. Returns the token, unless it is a comment, and how many bytes of
/// `rest` it takes.
fn complete(
    dialect: &'static Dialect,
    start: Token,
    rest: &[u8],
    before: &[Token],
    result: &mut Result<()>,
) -> (Option<TokenKind>, usize) {
    match start.kind {
        TokenKind::Annotation => (None, 0),
        TokenKind::LineComment => (None, line_length(rest)),
        TokenKind::BlockComment | TokenKind::NestingComment => {
            let length = comment_length(start.kind, rest);
            if length.is_none() {
                *result = Err(open_comment(start.kind, start.span));
            }
            (None, length.unwrap_or(rest.len()))
        }
        kind if dialect.braces == Braces::DualIssue && marks_dual_issue(kind, before) => (None, 0),
        TokenKind::Hash if before.is_empty() && looks_like_marker(rest) => (Some(TokenKind::Marker), line_length(rest)),
        TokenKind::Hash if dialect.hash == Hash::MarksSymbols => (Some(TokenKind::Atom(Atom::Punct)), 0),
        TokenKind::Hash if dialect.hash == Hash::Comment || only_labels(before) => (None, line_length(rest)),
        TokenKind::Hash => (Some(TokenKind::Bad(Fault::Character)), 0),
        TokenKind::Bad(Fault::OpenString) => (Some(start.kind), line_length(rest)),
        TokenKind::Bad(Fault::Character) => {
            let continues_character = |byte: &&u8| matches!(byte, 0x80..0xc0);
            (Some(start.kind), rest.iter().take_while(continues_character).count())
        }
        kind => (Some(kind), 0),
    }
}

fn marks_dual_issue(kind: TokenKind, before: &[Token]) -> bool {
    /// An upper bound on the number of tokens in a set of barriers.
    const LONGEST_SET: usize = 32;
    const OPEN: TokenKind = TokenKind::Open(Bracket::Curly);
    match kind {
        OPEN => only_labels(before) || before.last().is_some_and(|last| last.kind == TokenKind::Atom(Atom::Raw)),
        TokenKind::Close(Bracket::Curly) => {
            let mut braces =
                before.iter().rev().take(LONGEST_SET).filter(|token| token.kind == OPEN || token.kind == kind);
            braces.next().is_none_or(|brace| brace.kind != OPEN)
        }
        _ => false,
    }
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
            TokenKind::MaybeFloat => text.bytes(token.span).starts_with(b"."),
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
fn too_many(tokens: &[Token]) -> Diagnostic {
    too_long(tokens[0].span, "statement", format!("{} tokens", limits::STATEMENT_TOKENS))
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

/// Every name in `text` outside comments and strings, with its dotted parts and without the marks of a symbol.
pub fn names(dialect: &'static Dialect, text: Text) -> Vec<Span> {
    let (mut names, mut tokens, mut offset) = (Vec::new(), Vec::new(), 0);
    while offset < text.text.len() {
        _ = statement(dialect, text, &mut offset, &mut tokens);
        let mut rest = &tokens[..];
        while let Some(first) = rest.first() {
            let length = name_length(text, rest);
            match first.kind {
                TokenKind::Atom(Atom::Symbol) => names.push(crate::parse::symbol_name(text.at(first.span), first.span)),
                _ => names.extend((length > 0).then(|| extent(&rest[..length], 0))),
            }
            rest = &rest[length.max(1)..];
        }
    }
    names
}
