//! Reads the arguments of a directive, one after another.

use std::ops::RangeInclusive;

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Kind, List, NodeId, Text, Tree, UnaryOp};
use gpuas_syntax::{Dialect, Directive, Flow, Span, literal};

use super::expr::{Expr, name_of};
use super::{Context, quoted};
use crate::isa::{Reg, TextEncoder};

pub struct Arguments<'a> {
    pub(super) tree: &'a mut Tree,
    pub(super) text: Text<'a>,
    /// The span of the directive's name.
    pub span: Span,
    /// The span of everything after the name.
    rest: Span,
    /// An error is kept until an argument is asked for, since the directive may read its text by itself.
    next: Result<Option<NodeId>>,
    taken: usize,
    needs_commas: bool,
    pub(super) flow: Flow,
}

/// What an argument is, for a directive that takes several kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upcoming<'a> {
    Word(&'a str),
    /// A name that is marked as a symbol, or contains dots.
    Name,
    String,
    Float {
        negative: bool,
        digits: &'a str,
    },
    Other,
}

impl<'a> Arguments<'a> {
    pub(super) fn new(tree: &'a mut Tree, text: Text<'a>, directive: Directive, dialect: &'static Dialect) -> Self {
        let next = directive.arguments.map(List::first);
        let (span, rest, needs_commas) = (directive.name_span, directive.rest, !dialect.blanks_separate);
        Self { tree, text, span, rest, next, taken: 0, needs_commas, flow: Flow::Continue }
    }

    /// The directive's name as written.
    pub fn directive(&self) -> &'a str {
        self.text.at(self.span)
    }

    /// The directive with its arguments.
    pub fn whole(&self) -> Span {
        if self.rest.start < self.rest.end { self.span.to(self.rest) } else { self.span }
    }

    /// Lets blanks alone separate the arguments from here on.
    pub fn allow_blanks(&mut self) {
        self.needs_commas = false;
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.next, Ok(None))
    }

    pub(super) fn peek(&self) -> Option<NodeId> {
        *self.next.as_ref().ok()?
    }

    pub fn upcoming(&self) -> Upcoming<'a> {
        let Some(node) = self.peek() else { return Upcoming::Other };
        let (negative, bare) = self.without_sign(node);
        let text = self.text.at(self.tree[bare].span);
        match self.tree[node].kind {
            Kind::Word => Upcoming::Word(text),
            Kind::Symbol(_) | Kind::Suffix(..) => Upcoming::Name,
            Kind::Str => Upcoming::String,
            _ if self.tree[bare].kind == Kind::Float => Upcoming::Float { negative, digits: text },
            _ => Upcoming::Other,
        }
    }

    /// Whether there is a minus, and the node after any sign.
    pub(super) fn without_sign(&self, node: NodeId) -> (bool, NodeId) {
        match self.tree[node].kind {
            Kind::Unary(sign @ (UnaryOp::Plus | UnaryOp::Minus), bare) => (sign == UnaryOp::Minus, bare),
            _ => (false, node),
        }
    }

    /// Skips an argument that [`Self::upcoming`] has shown.
    pub fn skip(&mut self) -> Result<Span> {
        self.node().map(|node| self.tree[node].span)
    }

    /// Whether the optional argument that comes next is there. It is skipped if it was left out between commas.
    pub fn is_given(&mut self) -> bool {
        match self.peek().filter(|&node| self.tree[node].kind == Kind::Punct(b',')) {
            Some(gap) => {
                self.pass(gap);
                false
            }
            None => !self.is_empty(),
        }
    }

    fn pass(&mut self, node: NodeId) {
        self.next = Ok(self.tree.next(node));
        self.taken += 1;
    }

    /// The error for a line that ends before the expected `what`.
    pub fn missing(&self, what: &str) -> Diagnostic {
        Diagnostic::error("E0321", self.whole(), format!("`{}` needs {what}", self.directive()))
            .label(format!("expected {what} after this"))
    }

    /// The error for something other than a `what` at `span`.
    pub fn expected(&self, what: &str, span: Span) -> Diagnostic {
        let found = Some(self.text.at(span)).filter(|text| !text.is_empty()).map_or("nothing".into(), quoted);
        Diagnostic::error("E0321", span, format!("expected {what} for `{}`, found {found}", self.directive()))
            .label(format!("expected {what}"))
    }

    /// The next argument, which messages call `what`.
    pub(super) fn take(&mut self, what: &str) -> Result<NodeId> {
        let node = self.next.clone()?.ok_or_else(|| self.missing(what))?;
        let span = self.tree[node].span;
        if self.tree[node].kind == Kind::Punct(b',') {
            return Err(Diagnostic::error("E0321", span, format!("an argument of `{}` is empty", self.directive()))
                .label(format!("expected {what}")));
        }
        if self.needs_commas && self.taken > 0 && !self.tree[node].after_comma {
            let message = format!("expected a comma before {}", quoted(self.text.at(span)));
            let error = Diagnostic::error("E0321", span, message).label("arguments are separated by commas");
            return Err(error.fix(Span::new(span.start, span.start), ", "));
        }
        self.pass(node);
        Ok(node)
    }

    pub(super) fn node(&mut self) -> Result<NodeId> {
        self.take("a value")
    }

    /// A value that must be known now.
    pub fn constant(&mut self, cx: &mut Context) -> Result<(i64, Span)> {
        let node = self.node()?;
        Ok((cx.known(self.tree, self.text, node)?, self.tree[node].span))
    }

    pub fn bounded(&mut self, cx: &mut Context, range: RangeInclusive<i64>) -> Result<i64> {
        let (value, span) = self.constant(cx)?;
        self.within(value, span, range)
    }

    pub fn within(&self, value: i64, span: Span, range: RangeInclusive<i64>) -> Result<i64> {
        if range.contains(&value) {
            return Ok(value);
        }
        Err(Diagnostic::error("E0301", span, format!("{value} is out of range for `{}`", self.directive()))
            .label(format!("expected {} to {}", range.start(), range.end())))
    }

    /// A value that may be known only later.
    pub fn expr(&mut self, cx: &mut Context) -> Result<Expr> {
        let node = self.node()?;
        cx.store(self.tree, self.text, node)
    }

    /// A name: bare, quoted, or marked as a symbol.
    pub fn word(&mut self) -> Result<(&'a str, Span)> {
        let node = self.take("a name")?;
        let span = self.tree[node].span;
        Ok((name_of(self.tree, self.text, node).ok_or_else(|| self.expected("a name", span))?, span))
    }

    pub fn name(&mut self) -> Result<(String, Span)> {
        self.word().map(|(name, span)| (name.to_owned(), span))
    }

    pub fn string(&mut self) -> Result<(Vec<u8>, Span)> {
        const WHAT: &str = "a string in double quotes";
        let node = self.take(WHAT)?;
        let span = self.tree[node].span;
        if self.tree[node].kind != Kind::Str {
            return Err(self.expected(WHAT, span));
        }
        Ok((literal::string(self.text.at(span), span)?, span))
    }

    /// A string that is a name or a message, and not data.
    pub fn text_string(&mut self) -> Result<(String, Span)> {
        self.string().map(|(bytes, span)| (String::from_utf8_lossy(&bytes).into_owned(), span))
    }

    pub fn register(&mut self, cx: &mut Context) -> Result<(Reg, Span)> {
        let node = self.take("a register")?;
        let register = TextEncoder::new(cx.selection.machine).register(self.tree, self.text, node, &cx.values())?;
        Ok((register, self.tree[node].span))
    }

    /// Takes all the text after the directive's name, unparsed.
    pub fn raw(&mut self) -> (&'a str, Span) {
        self.next = Ok(None);
        (self.text.at(self.rest), self.rest)
    }

    /// Takes all the text, cut at each `separator` outside quotes and parentheses, and trimmed.
    pub(super) fn fields(&mut self, separator: fn(char) -> bool) -> Vec<(&'a str, Span)> {
        let (text, span) = self.raw();
        let (mut is_quoted, mut is_escaped, mut depth) = (false, false, 0);
        let pieces = text.split(|next| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            match next {
                '\\' if is_quoted => is_escaped = !was_escaped,
                '"' if !was_escaped => is_quoted = !is_quoted,
                '(' if !is_quoted => depth += 1,
                ')' if !is_quoted => depth -= 1,
                _ => {}
            }
            !is_quoted && depth <= 0 && next.is_ascii() && separator(next)
        });
        let mut at = span.start;
        let fields = pieces.map(|piece| {
            let start = at + (piece.len() - piece.trim_start().len()) as u32;
            at += piece.len() as u32 + 1;
            (piece.trim(), Span::new(start, start + piece.trim().len() as u32))
        });
        fields.filter(|_| !text.is_empty()).collect()
    }

    /// Parses a piece of the raw text as an expression.
    pub(super) fn parse(&mut self, cx: &mut Context, span: Span) -> Result<NodeId> {
        if span.start == span.end {
            return Err(self.missing("a value"));
        }
        let dialect = cx.selection.dialect();
        cx.parser.expression(dialect, Text { text: self.text.at(span), base: span.start }, self.tree)
    }

    /// The value of a piece of the raw text.
    pub fn bounded_at(&mut self, cx: &mut Context, span: Span, range: RangeInclusive<i64>) -> Result<i64> {
        let node = self.parse(cx, span)?;
        let value = cx.known(self.tree, self.text, node)?;
        self.within(value, span, range)
    }

    /// Requests that the lines up to the directive `end` be passed unparsed to [`crate::backend::Emitter::block`].
    pub fn block(&mut self, end: &'static str) {
        self.flow = Flow::RawUntil(end);
    }

    /// Refuses arguments that are left over.
    pub fn end(&self) -> Result<()> {
        let Some(extra) = self.next.clone()? else { return Ok(()) };
        let takes = match self.taken {
            0 => "no arguments".into(),
            1 => "only one argument".into(),
            count => format!("only {count} arguments"),
        };
        let span = self.tree[extra].span;
        Err(Diagnostic::error("E0321", span, format!("`{}` takes {takes} here", self.directive()))
            .label(format!("expected the end of the line, found {}", quoted(self.text.at(span)))))
    }
}
