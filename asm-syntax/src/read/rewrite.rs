//! Rewrites text before it is read: `\(expression)` in a body, and the markup of other assemblers.

use super::cursor::Cursor;
use super::frames::FrameKind;
use super::{Action, Reader, over_budget};
use crate::diag::Result;
use crate::lex::{self, Fault, Token, TokenKind};
use crate::source::{Origin, Substitution};
use crate::tree::Bracket;
use crate::{Host, Span};

/// The cost of each rewrite against the expansion limit, in addition to the length of its text.
const COST: u64 = 64;

impl<H: Host> Reader<'_, H> {
    /// Makes the reader read `whole` with the given pieces replaced. The pieces must be in order.
    fn rewritten(&mut self, cursor: &Cursor, whole: Span, pieces: &[(Span, String)]) -> Action {
        let (out, mut copied) = (&mut self.expansion, whole.start);
        out.text.clear();
        out.substitutions.clear();
        out.arguments.clear();
        for (piece, text) in pieces {
            out.text.push_str(cursor.text.at(Span::new(copied, piece.start)));
            let start = out.text.len() as u32;
            out.text.push_str(text);
            let end = out.text.len() as u32;
            out.substitutions.push(Substitution { start, end, parameter: *piece, argument: Substitution::COMPUTED });
            copied = piece.end;
        }
        out.text.push_str(cursor.text.at(Span::new(copied, whole.end)));
        match self.budget.checked_sub(COST + out.text.len() as u64) {
            Some(left) => self.budget = left,
            None => return Action::Abandon(over_budget(whole)),
        }
        Action::Rewrite(Origin { body: whole.start, call: whole })
    }

    /// Lets the host change the line that begins at the cursor.
    #[inline]
    pub(super) fn translate_line(&mut self, cursor: &mut Cursor) -> Option<Action> {
        let (before, rest) = cursor.text.text.split_at_checked(cursor.offset)?;
        if !matches!(before.as_bytes().last(), None | Some(b'\n')) {
            return None;
        }
        let start = cursor.position();
        let pieces = self.host.rewrite(crate::tree::Text { text: rest, base: start });
        pieces.first()?;
        cursor.offset += rest.find('\n').unwrap_or(rest.len());
        Some(self.rewritten(cursor, Span::new(start, cursor.position()), &pieces))
    }

    /// Puts the value of each `\(expression)` in its place.
    #[inline]
    pub(super) fn paste(&mut self, cursor: &Cursor, tokens: &[Token]) -> Result<Option<Action>> {
        let is_body =
            matches!(self.frames.last().map(|frame| &frame.kind), Some(FrameKind::Macro(_) | FrameKind::Repetition(_)));
        if is_body
            && tokens.iter().any(|token| token.kind == TokenKind::Bad(Fault::Parameter))
            && cursor.keyword(tokens).is_none()
        {
            return self.paste_values(cursor, tokens);
        }
        Ok(None)
    }

    #[cold]
    fn paste_values(&mut self, cursor: &Cursor, tokens: &[Token]) -> Result<Option<Action>> {
        let (mut pieces, mut rest) = (Vec::new(), tokens);
        while let [mark, open, inside @ ..] = rest {
            if cursor.text.at(mark.span.to(open.span)) != "\\(" {
                rest = &rest[1..];
                continue;
            }
            let mut depth = 1;
            let closes = |token: &Token| {
                depth += i32::from(token.kind == TokenKind::Open(Bracket::Round));
                depth -= i32::from(token.kind == TokenKind::Close(Bracket::Round));
                depth == 0
            };
            let end =
                inside.iter().position(closes).ok_or_else(|| cursor.expected(&[], "`)`", lex::extent(rest, 0)))?;
            let value = self.evaluate(cursor, &inside[..end], open.span)?;
            pieces.push((mark.span.to(inside[end].span), value.to_string()));
            rest = &inside[end + 1..];
        }
        Ok((!pieces.is_empty()).then(|| self.rewritten(cursor, lex::extent(tokens, 0), &pieces)))
    }
}
