//! Conditional assembly: `.if` and the related directives.

use super::Reader;
use super::cursor::Cursor;
use super::keyword::{Keyword, NOT_ZERO, Test};
use crate::diag::{Diagnostic, Result};
use crate::lex::{self, Atom, Token, TokenKind};
use crate::{Host, Span, parse};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Taking,
    /// No branch has been taken yet.
    Seeking,
    /// No later branch will be taken.
    Done,
}

pub struct Condition {
    pub opened_at: Span,
    otherwise: Option<Span>,
    state: State,
}

impl<H: Host> Reader<'_, H> {
    #[inline]
    pub(super) fn skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| condition.state != State::Taking)
    }

    /// Obeys a conditional directive, and ignores any other.
    pub(super) fn conditional(&mut self, cursor: &Cursor, keyword: Keyword, at: Span, rest: &[Token]) -> Result<()> {
        if let Keyword::If(test) = keyword {
            let skipped = self.skipping();
            self.conditions.push(Condition { opened_at: at, otherwise: None, state: State::Done });
            return if skipped { Ok(()) } else { self.decide(cursor, test, at, rest) };
        }
        if !matches!(keyword, Keyword::ElseIf | Keyword::Else | Keyword::EndIf) {
            return Ok(());
        }
        let name = cursor.text.at(at);
        let outside = self.frames.last().map_or(0, |frame| frame.conditions);
        let Some(condition) = self.conditions[outside..].last_mut() else {
            let error =
                Diagnostic::error("E0202", at, format!("`{name}` without `.if`")).label("no `.if` is open here");
            return Err(match self.conditions.last() {
                Some(outer) => error.also(outer.opened_at, "this one is outside the macro, repetition or file"),
                None => error,
            });
        };
        if keyword == Keyword::EndIf {
            self.conditions.pop();
            return cursor.expect_end(rest);
        }
        let seeking = std::mem::replace(&mut condition.state, State::Done) == State::Seeking;
        if let Some(first) = condition.otherwise {
            return Err(Diagnostic::error("E0202", at, format!("`{name}` after `.else`"))
                .label("expected `.endif`")
                .also(first, "the last branch starts here"));
        }
        if keyword == Keyword::ElseIf {
            return if seeking { self.decide(cursor, NOT_ZERO, at, rest) } else { Ok(()) };
        }
        condition.otherwise = Some(at);
        if seeking {
            condition.state = State::Taking;
        }
        cursor.expect_end(rest)
    }

    /// After an error no branch is taken.
    fn decide(&mut self, cursor: &Cursor, test: Test, at: Span, rest: &[Token]) -> Result<()> {
        let text = |tokens: &[Token]| cursor.text.at(lex::extent(tokens, 0));
        let holds = match test {
            Test::Sign(signs) => signs[(self.evaluate(cursor, rest, at)?.signum() + 1) as usize],
            Test::Defined(wanted) => self.host.is_defined(cursor.text.at(symbol(cursor, rest, at)?)) == wanted,
            Test::Blank(wanted) => rest.is_empty() == wanted,
            Test::SameText(wanted) => {
                let (left, right) = split_at_comma(cursor, rest, at)?;
                (text(left) == text(right)) == wanted
            }
            Test::SameString(wanted) => {
                let (left, right) = split_at_comma(cursor, rest, at)?;
                (only_string(cursor, left, at)? == only_string(cursor, right, at)?) == wanted
            }
        };
        if let Some(condition) = self.conditions.last_mut() {
            condition.state = if holds { State::Taking } else { State::Seeking };
        }
        Ok(())
    }
}

fn symbol(cursor: &Cursor, tokens: &[Token], before: Span) -> Result<Span> {
    if let [Token { kind: TokenKind::Atom(Atom::Symbol), span }] = *tokens {
        return Ok(parse::symbol_name(cursor.text.at(span), span));
    }
    let name = cursor.name(tokens).ok_or_else(|| cursor.expected(tokens, "the name of a symbol", before))?;
    cursor.expect_end(&tokens[name.tokens..])?;
    Ok(name.span)
}

fn split_at_comma<'t>(cursor: &Cursor, tokens: &'t [Token], before: Span) -> Result<(&'t [Token], &'t [Token])> {
    match tokens.iter().position(|token| token.kind == TokenKind::Comma) {
        Some(comma) => Ok((&tokens[..comma], &tokens[comma + 1..])),
        None => Err(cursor.expected(&[], "a comma and a second text", tokens.last().map_or(before, |last| last.span))),
    }
}

fn only_string<'a>(cursor: &Cursor<'a>, tokens: &[Token], before: Span) -> Result<&'a str> {
    let contents = tokens.first().copied().and_then(Token::string_contents);
    let contents = contents.ok_or_else(|| cursor.expected(tokens, "a string in double quotes", before))?;
    cursor.expect_end(&tokens[1..])?;
    Ok(cursor.text.at(contents))
}
