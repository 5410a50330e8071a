//! Collects messages: filters warnings, drops repeats, caps the number and sorts.

use gpuas_syntax::diag::{Diagnostic, Group, Result, Severity};
use gpuas_syntax::{SourceMap, Span, suggest};

use super::Context;

pub const MAX_ERRORS: usize = 100;
pub const MAX_WARNINGS: usize = 100;
/// An error in a repetition is shown once, but takes its time in every turn.
const MAX_REPEATS: usize = 1000;

pub const EXTERNAL_SYMBOLS: Group = Group { name: "external-symbols", by_default: true };
pub const MISALIGNED: Group = Group { name: "misaligned", by_default: true };
pub const LEFT_OUT: Group = Group { name: "left-out", by_default: true };
pub const TRUNCATION: Group = Group { name: "truncation", by_default: true };
pub const USER: Group = Group { name: "user", by_default: true };

/// Stands for an error that has been reported already. It is never shown.
pub fn reported() -> Diagnostic {
    Diagnostic::error("", Span::default(), "")
}

/// Like [`suggest::nearest`], with a result that does not depend on the order of the candidates.
pub(crate) fn suggest_among<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut near: Vec<&str> =
        candidates.into_iter().filter(|&other| suggest::nearest(word, [other]).is_some()).collect();
    near.sort_unstable();
    suggest::nearest(word, near)
}

/// "`a`, `b` or `c`".
pub(crate) fn list_of<'a>(names: impl IntoIterator<Item = &'a str>, conjunction: &str) -> String {
    let mut names: Vec<String> = names.into_iter().map(quoted).collect();
    match names.pop() {
        None => "none".into(),
        Some(only) if names.is_empty() => only,
        Some(last) => format!("{} {conjunction} {last}", names.join(", ")),
    }
}

/// Source text for a message, cut if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}

#[derive(Default)]
pub(super) struct Messages {
    list: Vec<Diagnostic>,
    errors: usize,
    warnings: usize,
    /// How often an error has come up again.
    repeats: usize,
}

impl Messages {
    pub fn is_full(&self) -> bool {
        self.errors >= MAX_ERRORS || self.repeats >= MAX_REPEATS
    }

    pub fn has(&self, code: &str, span: Span) -> bool {
        self.list.iter().any(|message| message.primary.span == span && message.code == code)
    }

    pub fn into_sorted(mut self, sources: &SourceMap) -> Vec<Diagnostic> {
        self.list.sort_by_cached_key(|message| sources.reading_order(message.primary.span));
        // A fault in a macro's body is one mistake, however often the macro is called.
        let mut seen = rustc_hash::FxHashSet::default();
        self.list.retain(|message| seen.insert((sources.place(message.primary.span), message.message.clone())));
        let full = [
            (self.errors >= MAX_ERRORS, MAX_ERRORS, "errors"),
            (self.warnings >= MAX_WARNINGS, MAX_WARNINGS, "warnings"),
        ];
        if let (Some(last), Some((_, cap, what))) = (self.list.last_mut(), full.into_iter().find(|full| full.0)) {
            last.notes.push(format!("no more than {cap} {what} are reported"));
        }
        if let Some(last) = self.list.last_mut().filter(|_| self.repeats >= MAX_REPEATS) {
            last.notes.push(format!("errors came up again {MAX_REPEATS} times, so the rest was not checked"));
        }
        self.list
    }
}

impl Context {
    pub fn report(&mut self, mut message: Diagnostic) {
        if message.code.is_empty() || message.group.is_some_and(|group| !self.wants(group)) || self.messages.is_full() {
            return;
        }
        let repeats =
            |other: &&Diagnostic| other.primary.span == message.primary.span && other.message == message.message;
        if let Some(first) = self.messages.list.iter().find(repeats) {
            self.messages.repeats += usize::from(first.severity == Severity::Error);
            return;
        }
        if message.severity == Severity::Warning && self.options.warnings.deny {
            message.severity = Severity::Error;
        }
        match message.severity {
            Severity::Error => self.messages.errors += 1,
            _ => self.messages.warnings += 1,
        }
        self.messages.list.push(message);
    }

    /// For a line that did not parse, whose error is the last one.
    pub(super) fn recognize_last(&mut self, line: &str, span: Span) {
        let is_inside = |error: &mut Diagnostic| {
            (span.start..=span.end).contains(&error.primary.span.start) && error.notes.is_empty()
        };
        if let Some(error) = self.messages.list.pop_if(is_inside) {
            let error = self.recognize(error, line);
            self.messages.list.push(error);
        }
    }

    /// Whether a warning of this group would be shown, and so is worth working out.
    pub fn wants(&self, group: Group) -> bool {
        self.options.warnings.enabled(group) && self.messages.warnings < MAX_WARNINGS && !self.messages.is_full()
    }

    pub fn has_failed(&self) -> bool {
        self.messages.errors > 0
    }

    /// Runs `step`, and reports its error if it has one.
    #[inline]
    pub fn attempt(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = step(self) {
            self.report(error);
        }
    }
}
