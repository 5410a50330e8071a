//! Walks the source statement by statement, and deals with macros, repetition, conditions and includes.

mod arguments;
mod comments;
mod conditions;
mod cursor;
mod frames;
mod keyword;
mod macros;
mod repeat;
mod rewrite;
mod statement;
mod template;

use std::rc::Rc;

use arguments::Argument;
use conditions::Condition;
use cursor::Cursor;
use frames::{Frame, FrameKind};
pub use keyword::DIRECTIVES;
use macros::Macro;
pub(crate) use macros::Macros;
use repeat::Repetition;

use crate::diag::Diagnostic;
use crate::lex::{self, Token};
use crate::source::{Expansion, Origin};
use crate::tree::Tree;
use crate::{FileId, Flow, Host, SourceMap, Span, limits};

/// Reads `file` to its end, or until the host stops it.
pub fn read(sources: &mut SourceMap, file: FileId, host: &mut impl Host) {
    let mut reader = Reader {
        host,
        tree: Tree::default(),
        frames: Vec::new(),
        conditions: Vec::new(),
        macros: Macros::default(),
        alternate: false,
        calls: 0,
        includes: 0,
        budget: limits::EXPANSION_BYTES,
        body_tokens: Vec::new(),
        store: String::new(),
        bound: Vec::new(),
        expansion: Expansion::default(),
    };
    let mut tokens = Vec::new();
    reader.push(sources, FrameKind::File, sources.buffer_of(file));
    while !reader.frames.is_empty() {
        let action = reader.run(sources, &mut tokens);
        if let Err(error) = reader.apply(sources, action) {
            let goes_on = reader.host.report(error);
            reader.leave(usize::from(goes_on));
        }
    }
}

struct Reader<'h, H> {
    host: &'h mut H,
    tree: Tree,
    frames: Vec<Frame>,
    conditions: Vec<Condition>,
    macros: Macros,
    /// `.altmacro`
    alternate: bool,
    /// Macro calls begun so far.
    calls: u64,
    includes: usize,
    /// What is left of [`limits::EXPANSION_BYTES`].
    budget: u64,

    // Buffers, kept so that a call allocates nothing.
    body_tokens: Vec<Token>,
    /// The text of the arguments being read.
    store: String,
    bound: Vec<Option<Argument>>,
    expansion: Expansion,
}

/// What follows a statement. All but `Continue` change the frames or the source map.
enum Action {
    Continue,
    /// The innermost frame has been read to its end.
    Finish,
    Stop,
    /// `.exitm`, with the frame that it leaves.
    Leave(usize),
    /// A limit was passed.
    Abandon(Diagnostic),
    Call(Origin, Rc<Macro>),
    Repeat(Box<Repetition>),
    /// A statement or a line is read from [`Reader::expansion`] instead.
    Rewrite(Origin),
    Include(Span, String, Vec<u8>),
    Mark(u32, u32, Option<String>),
}

impl<H: Host> Reader<'_, H> {
    /// Reads the innermost frame until something else must be done.
    fn run(&mut self, sources: &SourceMap, tokens: &mut Vec<Token>) -> Action {
        let index = self.frames.len() - 1;
        let frame = &self.frames[index];
        let mut text = sources.buffer_text(frame.buffer);
        text.text = &text.text[..frame.unread.end];
        let mut cursor = Cursor { sources, text, offset: frame.unread.start, dialect: self.host.dialect() };
        let (is_rewritten, keeps_comments) = (matches!(frame.kind, FrameKind::Rewritten), self.host.keeps_comments());
        while !cursor.at_end() {
            cursor.dialect = self.host.dialect();
            let is_skipping = self.skipping();
            if is_skipping {
                cursor.pass_plain_lines();
            } else {
                cursor.pass_line_end();
            }
            let may_translate = cursor.dialect.has_markup && !is_skipping && !is_rewritten;
            let result = match may_translate.then(|| self.translate_line(&mut cursor)).flatten() {
                Some(action) => Ok(action),
                None if keeps_comments && !is_skipping => self.commented_statements(&mut cursor, tokens),
                None if !is_skipping && let Some(action) = self.offer_line(&mut cursor) => Ok(action),
                None => cursor.scan(tokens).and_then(|()| self.statements(&mut cursor, tokens)),
            };
            match result {
                Ok(Action::Continue) => {}
                Ok(action) => {
                    self.frames[index].unread.start = cursor.offset;
                    return action;
                }
                Err(error) => {
                    // An open comment or block has swallowed any `.endif`.
                    let swallowed = error.code == lex::OPEN_COMMENT || error.code == cursor::OPEN_BLOCK;
                    if !self.host.report(self.explain_parameter(&cursor, error)) {
                        return Action::Stop;
                    } else if swallowed {
                        return Action::Finish;
                    }
                }
            }
        }
        let open = &self.conditions[self.frames[index].conditions..];
        match open.last() {
            Some(condition) if !self.host.report(cursor.unclosed(condition.opened_at, ".endif")) => Action::Stop,
            _ => Action::Finish,
        }
    }

    #[inline]
    fn offer_line(&mut self, cursor: &mut Cursor) -> Option<Action> {
        let is_macro = |name| self.macros.get(cursor.text, name).is_some();
        let (end, flow) = self.host.take_line(cursor.sources, cursor.position(), is_macro)?;
        cursor.offset = (end - cursor.text.base) as usize;
        Some(if flow == Flow::Stop { Action::Stop } else { Action::Continue })
    }
}

fn over_budget(at: Span) -> Diagnostic {
    Diagnostic::error("E0209", at, "macros and repetitions produce too much text")
        .label(format!("this passes the limit of {} MiB", limits::EXPANSION_BYTES >> 20))
}
