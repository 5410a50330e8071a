//! `.rept`, `.irp` and `.irpc`.

use super::arguments::{self, Argument};
use super::cursor::Cursor;
use super::keyword::Keyword;
use super::template::{Counters, Style, Template};
use super::{Action, Reader, over_budget};
use crate::diag::{Diagnostic, Result};
use crate::lex::{self, Token, TokenKind};
use crate::source::Expansion;
use crate::tree::Text;
use crate::{Host, Span};

pub struct Repetition {
    /// The directive's name.
    pub at: Span,
    pub template: Template,
    pub parameter: Option<Box<str>>,
    values: Values,
    store: String,
    turns: u64,
    counters: Counters,
}

/// What a repetition's parameter stands for in each iteration.
enum Values {
    List(Vec<Argument>),
    /// The first number, and the step.
    Series(i64, i64),
}

/// There is at least one part.
fn split_at_commas(tokens: &[Token]) -> Vec<&[Token]> {
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth +=
            i32::from(matches!(token.kind, TokenKind::Open(_))) - i32::from(matches!(token.kind, TokenKind::Close(_)));
        depth == 0 && token.kind == TokenKind::Comma
    };
    tokens.split(is_separator).collect()
}

impl Repetition {
    pub fn is_finished(&self) -> bool {
        self.counters.turn == self.turns
    }

    /// Writes the next iteration to `out`, unless the body can be read in place. Returns false if the budget runs out.
    pub fn next_turn(&mut self, body: Text, budget: &mut u64, out: &mut Expansion) -> bool {
        let counters = self.counters;
        self.counters.turn += 1;
        if self.template.is_constant() {
            return budget.checked_sub(self.template.cost()).map(|left| *budget = left).is_some();
        }
        if let Values::Series(first, step) = self.values {
            self.store = first.wrapping_add(step.wrapping_mul(counters.turn as i64)).to_string();
        }
        let value = |_| match &self.values {
            Values::List(values) => {
                (values[counters.turn as usize].text(&self.store), values[counters.turn as usize].span)
            }
            Values::Series(..) => (self.store.as_str(), Span::default()),
        };
        self.template.expand(body, value, counters, budget, out)
    }
}

impl<H: Host> Reader<'_, H> {
    pub(super) fn repeat(&mut self, cursor: &mut Cursor, keyword: Keyword, at: Span, rest: &[Token]) -> Result<Action> {
        let (body, end) = cursor.body(keyword, at, &mut self.body_tokens)?;
        self.host.repetition(at.to(end));
        let body = cursor.text.slice(body);
        let style = Style { suffixes: cursor.dialect.suffixes, alternate: self.alternate };
        self.store.clear();
        let (parameter, values, turns, template);
        if keyword == Keyword::Repeat {
            let parts = split_at_commas(rest);
            let span = lex::extent(parts[0], at.end);
            let count = self.evaluate(cursor, parts[0], at)?;
            turns = u64::try_from(count).map_err(|_| {
                Diagnostic::error("E0207", span, format!("cannot repeat {count} times"))
                    .label("the count must be 0 or more")
            })?;
            let name = parts.get(1).map(|tokens| self.counter(cursor, tokens, span, at.to(end))).transpose()?;
            cursor.expect_end(parts.get(4).copied().unwrap_or_default())?;
            let mut number =
                |index: usize, usual| parts.get(index).map_or(Ok(usual), |tokens| self.evaluate(cursor, tokens, span));
            let series = (number(2, 0)?, number(3, 1)?);
            (parameter, values) = (name.map(Into::into), Values::Series(series.0, series.1));
            template = Template::new(body, style, |word| (Some(word) == name).then_some(0)).without_call_counter();
        } else {
            let name = cursor.word(rest).ok_or_else(|| cursor.expected(rest, "the name of a parameter", at))?;
            let list = match &rest[name.tokens..] {
                [Token { kind: TokenKind::Comma, .. }, list @ ..] => list,
                other => return Err(cursor.expected(other, "a comma", name.span)),
            };
            let list = match keyword {
                Keyword::ForEach => self.values(cursor, list)?,
                _ => self.characters(cursor, list)?,
            };
            (turns, values) = (list.len() as u64, Values::List(list));
            self.host.observe(cursor.sources, crate::Event::Parameter { name: name.span, whole: at.to(end) });
            let name = cursor.text.at(name.span);
            parameter = Some(name.into());
            template = Template::new(body, style, |word| (word == name).then_some(0));
        }
        if turns == 0 || body.text.trim_ascii().is_empty() {
            return Ok(Action::Continue);
        }
        if turns.saturating_mul(template.cost()) > self.budget {
            return Ok(Action::Abandon(over_budget(at)));
        }
        let (store, counters) = (self.store.clone(), Counters { calls: self.calls, turn: 0 });
        Ok(Action::Repeat(Box::new(Repetition { at, template, parameter, values, store, turns, counters })))
    }

    /// The name in `.rept count, name`.
    fn counter<'a>(&mut self, cursor: &Cursor<'a>, tokens: &[Token], before: Span, whole: Span) -> Result<&'a str> {
        let name = cursor.word(tokens).ok_or_else(|| cursor.expected(tokens, "the name of a parameter", before))?;
        cursor.expect_end(&tokens[name.tokens..])?;
        self.host.observe(cursor.sources, crate::Event::Parameter { name: name.span, whole });
        Ok(cursor.text.at(name.span))
    }

    /// An empty value gets an iteration, but trailing empty values do not.
    fn values(&mut self, cursor: &Cursor, mut list: &[Token]) -> Result<Vec<Argument>> {
        let mut values = Vec::new();
        let mut turns = 0;
        while !list.is_empty() {
            let (value, length) = self.argument(cursor, list, false)?;
            values.push(value.unwrap_or_else(|| Argument::verbatim(&mut self.store, "", Span::default())));
            if value.is_some() {
                turns = values.len();
            }
            list = arguments::advance(list, length);
        }
        values.truncate(turns);
        Ok(values)
    }

    fn characters(&mut self, cursor: &Cursor, list: &[Token]) -> Result<Vec<Argument>> {
        let (word, length) = self.argument(cursor, list, false)?;
        cursor.expect_end(&list[length..])?;
        Ok(word.map_or_else(Vec::new, |word| word.characters(&self.store)))
    }
}
