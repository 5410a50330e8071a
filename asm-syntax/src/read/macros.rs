//! Defining and calling macros.

use std::cell::Cell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::arguments::{self, Argument};
use super::cursor::Cursor;
use super::keyword::Keyword;
use super::template::{Counters, Style, Template};
use super::{Action, Reader, over_budget};
use crate::diag::{Diagnostic, Result};
use crate::lex::{self, Atom, Token, TokenKind};
use crate::parse::errors::quoted;
use crate::source::Origin;
use crate::suggest::nearest;
use crate::tree::{BinaryOp, Joint, Text};
use crate::{Event, Host, Span, limits};

pub struct Parameter {
    pub name: Box<str>,
    span: Span,
    default: Option<Argument>,
    required: bool,
    takes_rest: bool,
}

pub struct Macro {
    pub name: Box<str>,
    pub span: Span,
    pub parameters: Vec<Parameter>,
    /// The text of the default arguments.
    defaults: String,
    /// A copy, so that a call need not search the source map.
    body: Box<str>,
    /// The body's template, cached for the style of the last call.
    template: Cell<Option<Box<Template>>>,
    body_start: u32,
    calls: Cell<u64>,
    /// The `.macro` line had an error, so calls are skipped without further errors.
    broken: bool,
}

#[derive(Default)]
pub struct Macros {
    by_name: FxHashMap<Box<str>, Rc<Macro>>,
    /// The [`name_bit`] of every macro name so far. This filter lets most instructions skip the lookup.
    bits: u64,
}

#[inline]
fn name_bit(name: &[u8]) -> u64 {
    1 << ((name.len() + name.first().map_or(0, |&first| usize::from(first))) % 64)
}

impl Macros {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(|name| &**name)
    }

    #[inline(always)]
    pub(super) fn get(&self, text: Text, name: Span) -> Option<&Rc<Macro>> {
        if self.bits & name_bit(text.bytes(name)) != 0 { self.by_name.get(text.at(name)) } else { None }
    }
}

impl<H: Host> Reader<'_, H> {
    pub(super) fn define(&mut self, cursor: &mut Cursor, at: Span, rest: &[Token]) -> Result<()> {
        let (body, end) = cursor.body(Keyword::Macro, at, &mut self.body_tokens)?;
        let name = cursor.name(rest).ok_or_else(|| cursor.expected(rest, "a name for the macro", at))?;
        let text = cursor.text.at(name.span);
        if let Some(first) = self.macros.get(cursor.text, name.span) {
            return Err(Diagnostic::error(
                "E0203",
                name.span,
                format!("the macro {} is already defined", quoted(text)),
            )
            .label("defined again here")
            .also(first.span, "first defined here")
            .note("`.purgem` removes a macro"));
        }
        let mut defaults = String::new();
        let (parameters, error) = match parameters(cursor, arguments::advance(rest, name.tokens), &mut defaults) {
            Ok(parameters) => (parameters, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        for parameter in &parameters {
            self.host.observe(cursor.sources, Event::Parameter { name: parameter.span, whole: at.to(end) });
        }
        let definition = Macro {
            name: text.into(),
            span: name.span,
            parameters,
            defaults,
            body: cursor.text.at(body).into(),
            template: Cell::new(None),
            body_start: body.start,
            calls: Cell::new(0),
            broken: error.is_some(),
        };
        self.macros.bits |= name_bit(text.as_bytes());
        self.macros.by_name.insert(text.into(), Rc::new(definition));
        self.host.observe(cursor.sources, Event::MacroDefinition { name: name.span, whole: at.to(end) });
        error.map_or(Ok(()), Err)
    }

    pub(super) fn purge(&mut self, cursor: &Cursor, at: Span, rest: &[Token]) -> Result<()> {
        let name = cursor.name(rest).ok_or_else(|| cursor.expected(rest, "the name of a macro", at))?;
        cursor.expect_end(&rest[name.tokens..])?;
        let text = cursor.text.at(name.span);
        self.macros.by_name.remove(text).map(drop).ok_or_else(|| {
            Diagnostic::error("E0204", name.span, format!("there is no macro {}", quoted(text)))
                .label("not defined at this point")
                .did_you_mean(nearest(text, self.macros.names()))
        })
    }

    /// Leaves the expansion in `self.expansion`.
    #[inline(never)]
    pub(super) fn call(&mut self, cursor: &Cursor, called: Rc<Macro>, name: Span, rest: &[Token]) -> Result<Action> {
        if called.broken {
            return Ok(Action::Continue);
        }
        let whole = name.to(lex::extent(rest, name.end));
        self.bind(cursor, &called, name, rest)?;
        let body = Text { text: &called.body, base: called.body_start };
        let style = Style { suffixes: cursor.dialect.suffixes, alternate: self.alternate };
        let template = called.template.take().filter(|template| template.style == style).unwrap_or_else(|| {
            let index = |name: &str| called.parameters.iter().position(|parameter| *parameter.name == *name);
            Box::new(Template::new(body, style, index))
        });
        let argument = |index: usize| match (self.bound[index], called.parameters[index].default) {
            (Some(given), _) => (given.text(&self.store), given.span),
            (None, Some(default)) => (default.text(&called.defaults), default.span),
            (None, None) => ("", Span::default()),
        };
        let counters = Counters { calls: self.calls, turn: called.calls.replace(called.calls.get() + 1) };
        self.calls += 1;
        self.budget = self.budget.saturating_sub(called.parameters.len() as u64);
        let fits = template.expand(body, argument, counters, &mut self.budget, &mut self.expansion);
        called.template.set(Some(template));
        if !fits {
            return Ok(Action::Abandon(over_budget(name)));
        }
        self.host.observe(cursor.sources, Event::MacroCall { name, whole, definition: called.span });
        Ok(Action::Call(Origin { body: called.body_start, call: name }, called))
    }

    /// Fills `self.bound` with the argument of each parameter.
    fn bind(&mut self, cursor: &Cursor, called: &Macro, name: Span, mut rest: &[Token]) -> Result<()> {
        self.store.clear();
        self.bound.clear();
        self.bound.resize(called.parameters.len(), None);
        let mut first_named = None;
        let mut position = 0;
        while !rest.is_empty() {
            let mut index = position;
            let is_named = |key: &crate::parse::Name| {
                rest.get(key.tokens).is_some_and(|token| token.kind == TokenKind::Joint(Joint::Equals))
            };
            if let Some(key) = cursor.word(rest).filter(is_named) {
                index = called.parameter(cursor.text.at(key.span), key.span)?;
                first_named.get_or_insert(key.span);
                rest = &rest[key.tokens + 1..];
            } else if let Some(named) = first_named {
                return Err(Diagnostic::error("E0205", rest[0].span, "an argument without a name follows a named one")
                    .label("expected `name=value`")
                    .also(named, "the first named argument"));
            }
            let takes_rest = called.parameters.get(position).is_some_and(|parameter| parameter.takes_rest);
            let (argument, length) = self.argument(cursor, rest, takes_rest)?;
            match (argument, self.bound.get_mut(index)) {
                (None, _) => {}
                (Some(_), Some(slot)) => *slot = argument,
                (Some(extra), None) => return Err(called.too_many(extra.span)),
            }
            rest = arguments::advance(rest, length);
            position += 1;
        }
        match called.parameters.iter().zip(&self.bound).find(|(parameter, given)| parameter.required && given.is_none())
        {
            Some((missing, _)) => {
                let message =
                    format!("{} needs a value for its parameter {}", quoted(&called.name), quoted(&missing.name));
                Err(Diagnostic::error("E0205", name, message)
                    .label(format!("no value for {}", quoted(&missing.name)))
                    .also(missing.span, "required here"))
            }
            None => Ok(()),
        }
    }

    /// The first argument in `tokens`, unless it is empty, and how many tokens it takes.
    #[inline(always)]
    pub(super) fn argument(
        &mut self,
        cursor: &Cursor,
        tokens: &[Token],
        takes_rest: bool,
    ) -> Result<(Option<Argument>, usize)> {
        match *tokens {
            [Token { kind: TokenKind::Atom(Atom::Word | Atom::Int), span }, ref rest @ ..]
                if !takes_rest && matches!(rest, [] | [Token { kind: TokenKind::Comma, .. }, ..]) =>
            {
                Ok((Some(Argument::verbatim(&mut self.store, cursor.text.at(span), span)), 1))
            }
            _ => self.compound_argument(cursor, tokens, takes_rest),
        }
    }

    fn compound_argument(
        &mut self,
        cursor: &Cursor,
        tokens: &[Token],
        takes_rest: bool,
    ) -> Result<(Option<Argument>, usize)> {
        if self.alternate {
            if let [percent, expression @ ..] = tokens
                && percent.kind == TokenKind::Binary(BinaryOp::Remainder)
            {
                let length = arguments::length(cursor, expression, true)?;
                let span = percent.span.to(lex::extent(&expression[..length], percent.span.end));
                let value = self.evaluate(cursor, &expression[..length], percent.span)?;
                return Ok((Some(Argument::number(&mut self.store, value, span)), length + 1));
            }
            if tokens.first().is_some_and(|first| cursor.text.at(first.span).starts_with('<')) {
                let (argument, length) = Argument::angled(&mut self.store, cursor, tokens).ok_or_else(|| {
                    Diagnostic::error("E0003", tokens[0].span, "this `<` is never closed").label("no `>` follows")
                })?;
                return Ok((Some(argument), length));
            }
        }
        let length = if takes_rest { tokens.len() } else { arguments::length(cursor, tokens, false)? };
        let span = lex::extent(tokens, 0);
        let argument = (length > 0).then(|| match takes_rest {
            true => Argument::verbatim(&mut self.store, cursor.text.at(span), span),
            false => Argument::unquoted(&mut self.store, cursor, &tokens[..length]),
        });
        Ok((argument, length))
    }
}

impl Macro {
    fn parameter(&self, name: &str, span: Span) -> Result<usize> {
        self.parameters.iter().position(|parameter| *parameter.name == *name).ok_or_else(|| {
            Diagnostic::error("E0205", span, format!("{} has no parameter {}", quoted(&self.name), quoted(name)))
                .label("unknown parameter")
                .did_you_mean(nearest(name, self.parameters.iter().map(|parameter| &*parameter.name)))
                .also(self.span, "defined here")
        })
    }

    fn too_many(&self, extra: Span) -> Diagnostic {
        let takes = match self.parameters.len() {
            0 => "no arguments".to_owned(),
            1 => "1 argument".to_owned(),
            count => format!("{count} arguments"),
        };
        Diagnostic::error("E0205", extra, format!("too many arguments: {} takes {takes}", quoted(&self.name)))
            .label("no parameter is left for this one")
            .also(self.span, "defined here")
            .note("blanks separate arguments, as commas do; put an argument that holds either in double quotes")
    }
}

/// `a, b=default, c:req, d:vararg`
fn parameters(cursor: &Cursor, mut rest: &[Token], defaults: &mut String) -> Result<Vec<Parameter>> {
    let mut parameters = Vec::<Parameter>::new();
    let starts_with =
        |tokens: &[Token], joint| tokens.first().is_some_and(|token| token.kind == TokenKind::Joint(joint));
    while !rest.is_empty() {
        let word = cursor
            .word(rest)
            .filter(|word| !cursor.text.at(word.span).starts_with(|first: char| first.is_ascii_digit()));
        let word = word.ok_or_else(|| cursor.expected(rest, "the name of a parameter", Span::default()))?;
        let (name, span) = (cursor.text.at(word.span), word.span);
        let error = |message: String| Diagnostic::error("E0206", span, message);
        if let Some(first) = parameters.iter().find(|parameter| *parameter.name == *name) {
            let message = format!("the parameter {} is named twice", quoted(name));
            return Err(error(message).label("named again here").also(first.span, "first named here"));
        }
        if let Some(last) = parameters.last().filter(|last| last.takes_rest) {
            let message = "a `:vararg` parameter must be the last".to_owned();
            return Err(error(message)
                .label("no argument is left for this one")
                .also(last.span, "this takes the rest"));
        }
        if parameters.len() == limits::MACRO_PARAMETERS {
            return Err(error("too many parameters".into()).label(format!("the limit is {}", limits::MACRO_PARAMETERS)));
        }
        let mut parameter = Parameter { name: name.into(), span, default: None, required: false, takes_rest: false };
        rest = &rest[word.tokens..];
        if starts_with(rest, Joint::Colon) {
            match rest.get(1).map_or("", |token| cursor.text.at(token.span)) {
                "req" => parameter.required = true,
                "vararg" => parameter.takes_rest = true,
                other => {
                    let error = cursor.expected(&rest[1..], "`req` or `vararg`", rest[0].span);
                    return Err(error.did_you_mean(nearest(other, ["req", "vararg"])));
                }
            }
            rest = &rest[2..];
        }
        let mut length = 0;
        if starts_with(rest, Joint::Equals) {
            rest = &rest[1..];
            length = arguments::length(cursor, rest, false)?;
            parameter.default = Some(match parameter.takes_rest {
                true => {
                    let span = lex::extent(&rest[..length], 0);
                    Argument::verbatim(defaults, cursor.text.at(span), span)
                }
                false => Argument::unquoted(defaults, cursor, &rest[..length]),
            });
        }
        rest = arguments::advance(rest, length);
        parameters.push(parameter);
    }
    Ok(parameters)
}
