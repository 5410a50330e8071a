//! Splits the rest of a statement into macro arguments.

use std::fmt::Write;

use super::cursor::Cursor;
use crate::diag::Result;
use crate::lex::{self, Token, TokenKind};
use crate::parse::errors;
use crate::tree::{BinaryOp, Bracket, Joint};
use crate::{Dialect, Span};

/// The text that replaces a parameter.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// Where the text lies in the string that holds a call's arguments.
    start: usize,
    end: usize,
    /// Where it was written.
    pub span: Span,
}

impl Argument {
    #[inline]
    pub fn text(self, store: &str) -> &str {
        &store[self.start..self.end]
    }

    fn written(store: &mut String, span: Span, write: impl FnOnce(&mut String)) -> Self {
        let start = store.len();
        write(store);
        Self { start, end: store.len(), span }
    }

    #[inline]
    pub fn verbatim(store: &mut String, text: &str, span: Span) -> Self {
        Self::written(store, span, |store| store.push_str(text))
    }

    pub fn number(store: &mut String, value: i64, span: Span) -> Self {
        Self::written(store, span, |store| _ = write!(store, "{value}"))
    }

    /// The text of `tokens`, with the quotes of strings removed.
    pub fn unquoted(store: &mut String, cursor: &Cursor, tokens: &[Token]) -> Self {
        let inside = |token: Token| token.string_contents().unwrap_or(token.span);
        if let [only] = *tokens {
            return Self::verbatim(store, cursor.text.at(inside(only)), inside(only));
        }
        let whole = lex::extent(tokens, 0);
        Self::written(store, whole, |store| {
            let (mut depth, mut end) = (0, whole.start);
            for &token in tokens {
                if depth > 0 || !cursor.dialect.terse_macro_arguments {
                    store.push_str(cursor.text.at(Span::new(end, token.span.start)));
                }
                store.push_str(cursor.text.at(inside(token)));
                depth += nesting(cursor.dialect, token);
                end = token.span.end;
            }
        })
    }

    /// One argument for each character of this one.
    pub fn characters(self, store: &str) -> Vec<Self> {
        let verbatim = self.end - self.start == (self.span.end - self.span.start) as usize;
        let argument = |(offset, character): (usize, char)| {
            let end = offset + character.len_utf8();
            let own = Span::new(self.span.start + offset as u32, self.span.start + end as u32);
            Self { start: self.start + offset, end: self.start + end, span: if verbatim { own } else { self.span } }
        };
        self.text(store).char_indices().map(argument).collect()
    }

    /// `.altmacro`'s `<text>`, in which `!` escapes, and how many tokens it covers.
    pub fn angled(store: &mut String, cursor: &Cursor, tokens: &[Token]) -> Option<(Self, usize)> {
        let rest = lex::extent(tokens, 0);
        let mut characters = cursor.text.at(rest).strip_prefix('<')?.char_indices();
        let start = store.len();
        while let Some((offset, character)) = characters.next() {
            match character {
                '!' => store.extend(characters.next().map(|(_, escaped)| escaped)),
                '>' => {
                    let span = Span::new(rest.start + 1, rest.start + 1 + offset as u32);
                    let covered = tokens.partition_point(|token| token.span.start <= span.end);
                    return Some((Self { start, end: store.len(), span }, covered));
                }
                _ => store.push(character),
            }
        }
        store.truncate(start);
        None
    }
}

fn nesting(dialect: &'static Dialect, token: Token) -> isize {
    match token.kind {
        TokenKind::Open(bracket) if bracket == Bracket::Round || !dialect.terse_macro_arguments => 1,
        TokenKind::Close(bracket) if bracket == Bracket::Round || !dialect.terse_macro_arguments => -1,
        _ => 0,
    }
}

/// How many tokens the first argument takes: it ends at a comma or a blank, but not in brackets or beside an operator.
///
/// `%` counts as an operator only in an argument that is going to be evaluated.
pub fn length(cursor: &Cursor, tokens: &[Token], evaluated: bool) -> Result<usize> {
    let is_operator = |token: Token| match token.kind {
        TokenKind::Binary(BinaryOp::Remainder) => evaluated,
        TokenKind::Binary(_) | TokenKind::Prefix(_) | TokenKind::Joint(Joint::Equals) => true,
        _ => false,
    };
    // Where blanks separate, `a -b` and `a ~b` are two operands.
    let leads = |index: usize| {
        cursor.dialect.blanks_separate
            && matches!(
                tokens[index].kind,
                TokenKind::Prefix(_) | TokenKind::Binary(BinaryOp::Subtract | BinaryOp::OrNot)
            )
            && tokens.get(index + 1).is_some_and(|&next| tokens[index].touches(next))
    };
    let mut depth = 0;
    for (index, &token) in tokens.iter().enumerate() {
        if depth == 0 {
            let apart = |previous: &Token| !previous.touches(token) && !is_operator(*previous);
            if token.kind == TokenKind::Comma
                || tokens[..index].last().is_some_and(apart) && (!is_operator(token) || leads(index))
            {
                return Ok(index);
            }
        }
        depth = (depth + nesting(cursor.dialect, token)).max(0);
    }
    match depth {
        0 => Ok(tokens.len()),
        _ => errors::unbalanced(cursor.text, tokens).map_or(Ok(tokens.len()), Err),
    }
}

/// Drops the tokens of an argument, and the comma after it.
#[inline]
pub fn advance(tokens: &[Token], length: usize) -> &[Token] {
    let comma = tokens.get(length).is_some_and(|token| token.kind == TokenKind::Comma);
    &tokens[length + usize::from(comma)..]
}
