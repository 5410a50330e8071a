//! The stack of files, macro calls and repetitions that are being read.

use std::ops::Range;
use std::rc::Rc;

use super::macros::Macro;
use super::repeat::Repetition;
use super::{Action, Reader, over_budget};
use crate::diag::{Diagnostic, Result};
use crate::source::{BufferId, Origin, TooLarge};
use crate::{Event, Host, SourceMap, Span, limits};

pub enum FrameKind {
    File,
    Macro(Rc<Macro>),
    Repetition(Box<Repetition>),
    Rewritten,
}

pub struct Frame {
    pub kind: FrameKind,
    pub buffer: BufferId,
    /// The bytes of the buffer that are still to be read.
    pub unread: Range<usize>,
    /// How many conditions were open when the frame began.
    pub conditions: usize,
}

impl<H: Host> Reader<'_, H> {
    pub(super) fn push(&mut self, sources: &SourceMap, kind: FrameKind, buffer: BufferId) {
        let unread = 0..sources.buffer_text(buffer).text.len();
        self.frames.push(Frame { kind, buffer, unread, conditions: self.conditions.len() });
    }

    /// Drops the frame at `index` and those inside it.
    pub(super) fn leave(&mut self, index: usize) {
        if let Some(frame) = self.frames.get(index) {
            self.conditions.truncate(frame.conditions);
        }
        self.frames.truncate(index);
    }

    /// Applies an action that was deferred until the text was no longer borrowed. An error drops all frames but the
    /// first.
    pub(super) fn apply(&mut self, sources: &mut SourceMap, action: Action) -> Result<()> {
        match action {
            Action::Continue => {}
            Action::Stop => self.leave(0),
            Action::Leave(index) => self.leave(index),
            Action::Abandon(error) => return Err(error),
            Action::Mark(position, line, name) => sources.add_marker(position, line, name),
            Action::Finish => self.finish(sources)?,
            Action::Call(origin, called) => {
                self.check_depth(origin.call)?;
                let buffer = self.store_expansion(sources, origin)?;
                self.push(sources, FrameKind::Macro(called), buffer);
            }
            Action::Rewrite(origin) => {
                let buffer = self.store_expansion(sources, origin)?;
                self.push(sources, FrameKind::Rewritten, buffer);
            }
            Action::Repeat(repetition) => {
                self.check_depth(repetition.at)?;
                let Some(&Frame { buffer, .. }) = self.frames.last() else { return Ok(()) };
                self.turn(sources, repetition, buffer)?;
            }
            Action::Include(name, path, bytes) => {
                self.check_depth(name)?;
                self.includes += 1;
                if self.includes > limits::INCLUDES {
                    return Err(Diagnostic::error("E0209", name, "too many includes")
                        .label(format!("the limit is {}", limits::INCLUDES)));
                }
                let file = sources.add_included(path, bytes, Some(name)).map_err(|error| too_large(error, name))?;
                self.host.observe(sources, Event::Include { name, file });
                self.push(sources, FrameKind::File, sources.buffer_of(file));
            }
        }
        Ok(())
    }

    fn finish(&mut self, sources: &mut SourceMap) -> Result<()> {
        let Some(frame) = self.frames.pop() else { return Ok(()) };
        self.conditions.truncate(frame.conditions);
        match (frame.kind, self.frames.last()) {
            (FrameKind::Repetition(repetition), Some(parent)) if !repetition.is_finished() => {
                self.turn(sources, repetition, parent.buffer)
            }
            _ => Ok(()),
        }
    }

    /// `home` is the buffer that holds the body.
    fn turn(&mut self, sources: &mut SourceMap, mut repetition: Box<Repetition>, home: BufferId) -> Result<()> {
        let text = sources.buffer_text(home);
        if !repetition.next_turn(text, &mut self.budget, &mut self.expansion) {
            return Err(over_budget(repetition.at));
        }
        let body = repetition.template.body;
        if repetition.template.is_constant() {
            let unread = (body.start - text.base) as usize..(body.end - text.base) as usize;
            let kind = FrameKind::Repetition(repetition);
            self.frames.push(Frame { kind, buffer: home, unread, conditions: self.conditions.len() });
        } else {
            let buffer = self.store_expansion(sources, Origin { body: body.start, call: repetition.at })?;
            self.push(sources, FrameKind::Repetition(repetition), buffer);
        }
        Ok(())
    }

    fn store_expansion(&self, sources: &mut SourceMap, origin: Origin) -> Result<BufferId> {
        let stored = sources.add_expansion(origin, &self.expansion);
        stored.map_err(|error| too_large(error, origin.call))
    }

    fn check_depth(&self, at: Span) -> Result<()> {
        if self.frames.len() <= limits::EXPANSION_DEPTH {
            return Ok(());
        }
        Err(Diagnostic::error("E0208", at, "macros, repetitions and includes are nested too deeply")
            .label(format!("this passes the limit of {} levels", limits::EXPANSION_DEPTH))
            .note("a macro that calls itself, or a file that includes itself, needs an `.if` to stop it"))
    }
}

fn too_large(error: TooLarge, at: Span) -> Diagnostic {
    Diagnostic::error("E0209", at, error.to_string()).label("this passes the limit")
}
