//! The reader's position in the text, with methods that skip text without parsing it.

use super::keyword::Keyword;
use crate::diag::{Diagnostic, Result};
use crate::lex::{self, Token};
use crate::parse::{Name, Opening, errors};
use crate::tree::Text;
use crate::{Dialect, SourceMap, Span};

pub const OPEN_BLOCK: &str = "E0201";

pub struct Cursor<'a> {
    pub sources: &'a SourceMap,
    pub text: Text<'a>,
    /// Where the next statement starts.
    pub offset: usize,
    pub dialect: &'static Dialect,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn at_end(&self) -> bool {
        self.offset >= self.text.text.len()
    }

    pub fn position(&self) -> u32 {
        self.text.base + self.offset as u32
    }

    #[inline]
    pub fn scan(&mut self, tokens: &mut Vec<Token>) -> Result<()> {
        lex::statement(self.dialect, self.text, &mut self.offset, tokens)
    }

    /// Skips the newline after a closing `;`, to avoid scanning an empty statement.
    #[inline]
    pub fn pass_line_end(&mut self) {
        self.offset += usize::from(self.text.text.as_bytes().get(self.offset) == Some(&b'\n'));
    }

    /// In text that is being skipped, moves past the lines that cannot hold a directive, line marker or comment.
    pub fn pass_plain_lines(&mut self) {
        let bytes = self.text.text.as_bytes();
        let mut rest = &bytes[self.offset..];
        while let Some(stop) = rest.iter().position(|byte| matches!(byte, b'\n' | b'.' | b'/' | b'#')) {
            let (stop, after) = (rest[stop], &rest[stop + 1..]);
            match (stop, after) {
                (b'\n', _) => self.offset = bytes.len() - after.len(),
                (b'.', [b'0'..=b'9', ..]) => {}
                _ => return,
            }
            rest = after;
        }
    }

    pub fn word(&self, tokens: &[Token]) -> Option<Name> {
        Name::bare(self.dialect, self.text, tokens)
    }

    /// A word or a quoted name.
    #[inline]
    pub fn name(&self, tokens: &[Token]) -> Option<Name> {
        self.word(tokens).or_else(|| Name::quoted(tokens))
    }

    /// Finds a reader directive in a statement that is being skipped. Returns it with its span and the next token's
    /// index.
    pub fn keyword(&self, tokens: &[Token]) -> Option<(Keyword, Span, usize)> {
        let mut start = 0;
        while start < tokens.len()
            && let Opening::Label(label) = Opening::of(self.dialect, self.text, &tokens[start..])
        {
            start += label.tokens + 1;
        }
        let word = self.word(&tokens[start..])?;
        Some((Keyword::of(self.text.at(word.span))?, word.span, start + word.tokens))
    }

    pub fn expected(&self, tokens: &[Token], wanted: &str, before: Span) -> Diagnostic {
        errors::expected(self.text, tokens.first().copied(), wanted, before)
    }

    pub fn expect_end(&self, tokens: &[Token]) -> Result<()> {
        match tokens {
            [] => Ok(()),
            _ => Err(self.expected(tokens, "the end of the statement", Span::default())),
        }
    }

    /// Moves past the directive that closes `opener`, and gives the span of the body and of that directive.
    pub fn body(&mut self, opener: Keyword, opened_at: Span, tokens: &mut Vec<Token>) -> Result<(Span, Span)> {
        let (closer, closer_name) =
            if opener.repeats() { (Keyword::EndRepeat, ".endr") } else { (Keyword::EndMacro, ".endm") };
        let start = self.position();
        let mut depth = 0_usize;
        let mut near_miss = None;
        while !self.at_end() {
            self.pass_plain_lines();
            self.scan(tokens)?;
            let Some((keyword, span, rest)) = self.keyword(tokens) else { continue };
            if keyword == closer && depth == 0 {
                self.expect_end(&tokens[rest..])?;
                return Ok((Span::new(start, span.start), span));
            } else if keyword == closer {
                depth -= 1;
                near_miss = Some((span, "this one closes an inner block"));
            } else if keyword == opener || keyword.repeats() && opener.repeats() {
                depth += 1;
            } else if keyword == Keyword::EndMacro {
                near_miss = near_miss.or(Some((span, "this closes a macro")));
            }
        }
        let error = self.unclosed(opened_at, closer_name);
        Err(near_miss.into_iter().fold(error, |error, (span, text)| error.also(span, text)))
    }

    /// Moves past the line that starts with `closer`, and gives the span of the lines before it and of the directive.
    pub fn raw_lines(&mut self, closer: &str, opened_at: Span) -> Result<(Span, Span)> {
        let start = self.position();
        for line in self.text.text[self.offset..].split_inclusive('\n') {
            let line_start = self.position();
            self.offset += line.len();
            let trimmed = line.trim_ascii_start();
            if let Some((word, rest)) = trimmed.split_at_checked(closer.len())
                && word.eq_ignore_ascii_case(closer)
                && !rest.starts_with(|next: char| next.is_ascii_alphanumeric() || next == '_')
            {
                let at = line_start + (line.len() - trimmed.len()) as u32;
                return Ok((Span::new(start, line_start), Span::new(at, at + closer.len() as u32)));
            }
        }
        Err(self.unclosed(opened_at, closer))
    }

    pub fn unclosed(&self, opened_at: Span, closer: &str) -> Diagnostic {
        let end = self.text.base + self.text.text.trim_ascii_end().len() as u32;
        Diagnostic::error(OPEN_BLOCK, opened_at, format!("this `{}` has no `{closer}`", self.text.at(opened_at)))
            .label("opened here")
            .also(Span::new(end, end), format!("expected `{closer}` by here"))
    }
}

/// The line number and file name of `# 7 "k.S" 2` or `#line 7`.
pub fn line_marker(line: &str) -> Option<(u32, Option<String>)> {
    let explicit = line.strip_prefix("#line");
    let rest = explicit.unwrap_or(&line[1..]).trim_ascii();
    let (number, name) = rest.split_once(' ').unwrap_or((rest, ""));
    let name = name.trim_ascii_start().strip_prefix('"').and_then(|name| Some(name.rsplit_once('"')?.0));
    let name = name.map(|name| name.replace("\\\\", "\\").replace("\\\"", "\""));
    (name.is_some() || explicit.is_some()).then_some((number.parse().ok()?, name))
}
