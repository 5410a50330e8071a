//! The comments around a statement, for a host that keeps them.

use super::cursor::Cursor;
use super::{Action, Reader};
use crate::diag::Result;
use crate::lex::{self, Token};
use crate::{Event, Host, Span};

impl<H: Host> Reader<'_, H> {
    /// Reads the next statements, and then reports their comments.
    #[cold]
    pub(super) fn commented_statements(&mut self, cursor: &mut Cursor, tokens: &mut Vec<Token>) -> Result<Action> {
        let start = cursor.position();
        cursor.scan(tokens)?;
        let (whole, has_code) = (Span::new(start, cursor.position()), !tokens.is_empty());
        let code = lex::extent(tokens, whole.end);
        let action = self.statements(cursor, tokens);
        let is_filler = |next: char| {
            next.is_whitespace() || "{}".contains(next) || next == ';' && !cursor.dialect.semicolon_comments
        };
        for around in [Span::new(whole.start, code.start), Span::new(code.end, whole.end)] {
            let text = cursor.text.at(around).trim_start_matches(is_filler);
            let start = around.end - text.len() as u32;
            let before = cursor.text.at(Span::new(cursor.text.base, start)).trim_end_matches([' ', '\t']);
            if !text.is_empty() {
                let span = Span::new(start, start + text.trim_end().len() as u32);
                let is_trailing = has_code || !before.is_empty() && !before.ends_with('\n');
                self.host.observe(cursor.sources, Event::Comment { span, is_trailing });
            }
        }
        action
    }
}
