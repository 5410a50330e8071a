//! Hands each statement to the part of the reader that obeys it, or has it parsed for the host.

use super::cursor::{Cursor, line_marker};
use super::frames::FrameKind;
use super::keyword::Keyword;
use super::{Action, Reader};
use crate::diag::{Diagnostic, Result};
use crate::dialect::Hash;
use crate::lex::{self, Atom, Token, TokenKind};
use crate::parse::{self, Opening, errors};
use crate::suggest::nearest;
use crate::{Context, Directive, Flow, Host, Span, Statement, literal};

impl<H: Host> Reader<'_, H> {
    /// Takes the labels of a line and the statement after them.
    #[inline]
    pub(super) fn statements(&mut self, cursor: &mut Cursor, mut tokens: &mut [Token]) -> Result<Action> {
        if let [Token { kind: TokenKind::Marker, span }] = *tokens {
            let marker = line_marker(cursor.text.at(span));
            if marker.is_some() || cursor.dialect.hash != Hash::MarksSymbols {
                return Ok(marker.map_or(Action::Continue, |(line, name)| Action::Mark(span.start, line, name)));
            }
        }
        if self.skipping() {
            if let Some((keyword, at, rest)) = cursor.keyword(tokens) {
                self.conditional(cursor, keyword, at, &tokens[rest..])?;
            }
            return Ok(Action::Continue);
        }
        if let Some(action) = self.paste(cursor, tokens)? {
            return Ok(action);
        }
        while !tokens.is_empty() {
            let opening = Opening::of(cursor.dialect, cursor.text, tokens);
            let length = match opening {
                Opening::Label(name) => name.tokens + 1,
                Opening::Directive(word) if let Some(keyword) = Keyword::of(cursor.text.at(word.span)) => {
                    return self.keyword(cursor, keyword, word.span, &tokens[word.tokens..]);
                }
                Opening::Directive(word) | Opening::Instruction(Some(word))
                    if let Some(called) = self.macros.get(cursor.text, word.span) =>
                {
                    return self.call(cursor, called.clone(), word.span, &tokens[word.tokens..]);
                }
                _ => tokens.len(),
            };
            let (own, rest) = tokens.split_at_mut(length);
            match self.statement(cursor, opening, own)? {
                Action::Continue => tokens = rest,
                action => return Ok(action),
            }
        }
        Ok(Action::Continue)
    }

    #[inline(always)]
    fn statement(&mut self, cursor: &mut Cursor, opening: Opening, tokens: &mut [Token]) -> Result<Action> {
        let span = lex::extent(tokens, 0);
        let (first, rest) = match opening {
            Opening::Directive(name) => (name.span, lex::extent(&tokens[name.tokens..], name.span.end)),
            _ => (tokens[0].span, span),
        };
        self.tree.clear();
        let statement = match parse::statement(cursor.dialect, cursor.text, opening, tokens, &mut self.tree) {
            Ok(statement) => statement,
            Err(error) => {
                let error = self.explain_parameter(cursor, error);
                match opening {
                    Opening::Label(_) => return Err(error),
                    Opening::Directive(_) => Statement::Directive(Directive {
                        name: cursor.text.at(first),
                        name_span: first,
                        rest,
                        arguments: Err(error),
                    }),
                    _ if !self.host.report(error) => return Ok(Action::Stop),
                    Opening::Assignment(name) => Statement::BrokenAssignment(name.span),
                    Opening::Instruction(_) => Statement::BrokenInstruction(span),
                }
            }
        };
        self.warn_of_octal(cursor);
        let (host, mut context) = self.context(cursor, span);
        match host.statement(&mut context, statement) {
            Flow::Continue => Ok(Action::Continue),
            Flow::Stop => Ok(Action::Stop),
            Flow::RawUntil(closer) => self.raw_block(cursor, closer, first),
        }
    }

    #[inline(never)]
    fn keyword(&mut self, cursor: &mut Cursor, keyword: Keyword, at: Span, rest: &[Token]) -> Result<Action> {
        let stray = |opener: &str| {
            Diagnostic::error("E0202", at, format!("`{}` without {opener}", cursor.text.at(at)))
                .label("nothing is open here")
        };
        match keyword {
            Keyword::If(_) | Keyword::ElseIf | Keyword::Else | Keyword::EndIf => {
                self.conditional(cursor, keyword, at, rest)?
            }
            Keyword::Macro => self.define(cursor, at, rest)?,
            Keyword::Purge => self.purge(cursor, at, rest)?,
            Keyword::Alternate(on) => {
                self.alternate = on;
                cursor.expect_end(rest)?;
            }
            Keyword::Repeat | Keyword::ForEach | Keyword::ForEachCharacter => {
                return self.repeat(cursor, keyword, at, rest);
            }
            Keyword::EndMacro => return Err(stray("`.macro`")),
            Keyword::EndRepeat => return Err(stray("`.rept`, `.irp` or `.irpc`")),
            Keyword::ExitMacro => {
                cursor.expect_end(rest)?;
                let frame = self
                    .frames
                    .iter()
                    .rposition(|frame| matches!(frame.kind, FrameKind::Macro(_) | FrameKind::Repetition(_)));
                return frame.map(Action::Leave).ok_or_else(|| stray("a macro or a repetition to leave"));
            }
            Keyword::Include => return self.include(cursor, at, rest),
        }
        Ok(Action::Continue)
    }

    fn include(&mut self, cursor: &Cursor, at: Span, rest: &[Token]) -> Result<Action> {
        let [Token { kind: TokenKind::Atom(Atom::Str), span }, ref extra @ ..] = *rest else {
            return Err(cursor.expected(rest, "a file name in double quotes", at));
        };
        cursor.expect_end(extra)?;
        let name = literal::string(cursor.text.at(span), span)?;
        let (path, bytes) = self.host.include(cursor.sources, &String::from_utf8_lossy(&name), span)?;
        Ok(Action::Include(span, path, bytes))
    }

    /// `before` is blamed if there are no tokens.
    pub(super) fn evaluate(&mut self, cursor: &Cursor, tokens: &[Token], before: Span) -> Result<i64> {
        let span = before.to(lex::extent(tokens, before.end));
        self.tree.clear();
        let expression = parse::expression(cursor.dialect, cursor.text, tokens, &mut self.tree, before)?;
        self.warn_of_octal(cursor);
        let (host, mut context) = self.context(cursor, span);
        host.evaluate(&mut context, expression)
    }

    #[inline]
    fn context<'a>(&'a mut self, cursor: &Cursor<'a>, span: Span) -> (&'a mut H, Context<'a>) {
        let Self { host, tree, macros, frames, .. } = self;
        (host, Context { tree, text: cursor.text, sources: cursor.sources, span, depth: frames.len() - 1, macros })
    }

    #[inline]
    fn warn_of_octal(&mut self, cursor: &Cursor) {
        if let Some(span) = self.tree.doubtful_octal.take() {
            self.host.report(errors::doubtful_octal(cursor.text.at(span), span));
        }
    }

    #[cold]
    fn raw_block(&mut self, cursor: &mut Cursor, closer: &str, opened_at: Span) -> Result<Action> {
        let (lines, end) = cursor.raw_lines(closer, opened_at)?;
        let (host, mut context) = self.context(cursor, lines);
        host.raw_block(&mut context, end);
        Ok(Action::Continue)
    }

    /// Improves the error for a `\name` that was not replaced, if it is inside something with parameters.
    #[cold]
    pub(super) fn explain_parameter(&self, cursor: &Cursor, error: Diagnostic) -> Diagnostic {
        if error.code != errors::STRAY_PARAMETER {
            return error;
        }
        let (mut owner, mut names) = (None, Vec::new());
        for frame in self.frames.iter().rev() {
            match &frame.kind {
                FrameKind::File => break,
                FrameKind::Rewritten => {}
                FrameKind::Repetition(repetition) => names.extend(repetition.parameter.as_deref()),
                FrameKind::Macro(called) => {
                    names.extend(called.parameters.iter().map(|parameter| &*parameter.name));
                    owner = Some(called);
                    break;
                }
            }
        }
        let owner = match owner {
            Some(called) => errors::quoted(&called.name),
            None if names.is_empty() => return error,
            None => "this repetition".to_owned(),
        };
        let span = error.primary.span;
        let written = cursor.text.at(span).trim_start_matches('\\');
        let error =
            Diagnostic::error(error.code, span, format!("{owner} has no parameter {}", errors::quoted(written)));
        let pasted = names
            .iter()
            .filter_map(|name| Some((name, written.strip_prefix(name)?)))
            .max_by_key(|(name, _)| name.len());
        match (pasted, nearest(written, names.iter().copied())) {
            (Some((name, rest)), near) if near.is_none() || rest.starts_with(['_', '.']) => {
                let meant = format!("\\{name}\\(){rest}");
                error
                    .label(format!("did you mean `{meant}`?"))
                    .fix(span, meant)
                    .note("`\\()` ends the name of a parameter")
            }
            (_, Some(name)) => error.did_you_mean(Some(&format!("\\{name}"))),
            _ if names.is_empty() => error.label("it has no parameters"),
            _ => error.label(format!("expected one of `{}`", names.join("`, `"))),
        }
    }
}
