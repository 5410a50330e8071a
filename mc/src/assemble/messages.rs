//! Collects the diagnostics of one assembly: one for each mistake, in source order, up to a readable number.

use gpuas_syntax::diag::{Diagnostic, Group, Label, Result, Severity};
use gpuas_syntax::source::{Place, StepKind};
use gpuas_syntax::{SourceMap, Span};

use super::eval::{Fault, Values};
use super::hindsight::Clues;
use super::report::USER;
use crate::Warnings;

const MAX_ERRORS: usize = 100;
const MAX_WARNINGS: usize = 100;
/// An error in a repetition is shown once, but costs time in every iteration, so repeats are limited too.
const MAX_REPEATS: usize = 1000;
/// When this many calls fail in the same way at an argument, the mistake is more likely in the macro than in the calls.
const ALIKE_CALLS: usize = 3;

/// The key that identifies one mistake across several expansions.
#[derive(PartialEq)]
struct Mistake {
    /// Where the text was written, or where a body uses the argument that holds it.
    place: Place,
    is_argument: bool,
    code: &'static str,
    /// The message without its numbers and quoted text.
    wording: String,
}

impl Mistake {
    fn of(message: &Diagnostic, sources: &SourceMap) -> Option<Self> {
        let resolved = sources.resolve(message.primary.span)?;
        let parameter = resolved.trail.into_iter().find(|step| step.kind == StepKind::Parameter);
        let is_users_text = message.group == Some(USER) || message.code == "E0325";
        let wording = match is_users_text {
            true => message.message.clone(),
            false => message.message.split('`').step_by(2).flat_map(str::chars).filter(|c| c.is_alphabetic()).collect(),
        };
        let is_argument = parameter.is_some();
        Some(Self {
            place: parameter.map_or(resolved.place, |step| step.place),
            is_argument,
            code: message.code,
            wording,
        })
    }
}

#[derive(Default)]
pub struct Messages {
    choices: Warnings,
    pub(super) clues: Clues,
    pub(super) list: Vec<Diagnostic>,
    /// The mistake of each message that has been checked for duplicates.
    mistakes: Vec<Option<Mistake>>,
    errors: usize,
    warnings: usize,
    /// How often an error has come up again.
    repeats: usize,
    /// Set after a fatal error.
    is_abandoned: bool,
}

impl Messages {
    /// Reports a fatal error, after which the rest of the source cannot be understood.
    pub fn abandon(&mut self, error: Diagnostic) {
        self.report(error);
        self.is_abandoned = true;
    }

    pub(super) fn new(choices: &Warnings) -> Self {
        Self { choices: choices.clone(), ..Self::default() }
    }

    pub fn report(&mut self, mut message: Diagnostic) {
        if message.code.is_empty() || message.group.is_some_and(|group| !self.wants(group)) || self.is_full() {
            return;
        }
        if message.severity == Severity::Warning && self.choices.deny {
            message.severity = Severity::Error;
        }
        self.add(message);
    }

    /// Whether a warning of this group would be shown, and so is worth working out.
    pub fn wants(&self, group: Group) -> bool {
        self.choices.enabled(group) && self.takes_warnings()
    }

    /// Reports the error, if there is one.
    #[inline]
    pub fn attempt(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.report(error);
        }
    }

    /// Explaining may search all the symbols, so it is skipped once the message limit is reached.
    pub(super) fn report_fault(&mut self, values: &Values, fault: Fault) {
        if !self.is_full() {
            self.report(values.explain(fault));
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.errors >= MAX_ERRORS || self.repeats >= MAX_REPEATS || self.is_abandoned
    }

    pub(super) fn takes_warnings(&self) -> bool {
        self.warnings < MAX_WARNINGS && !self.is_full()
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether there is a real error, as opposed to a warning promoted to an error.
    pub(super) fn has_faults(&self) -> bool {
        self.list.iter().any(|message| message.severity == Severity::Error && message.group.is_none())
    }

    pub(super) fn has(&self, code: &str, span: Span) -> bool {
        self.list.iter().any(|message| message.primary.span == span && message.code == code)
    }

    fn count_of(&mut self, severity: Severity) -> &mut usize {
        if severity == Severity::Error { &mut self.errors } else { &mut self.warnings }
    }

    pub(super) fn add(&mut self, message: Diagnostic) {
        let is_same =
            |other: &Diagnostic| other.primary.span == message.primary.span && other.message == message.message;
        if self.list.iter().any(is_same) {
            self.repeats += usize::from(message.severity == Severity::Error && message.group.is_none());
        } else {
            *self.count_of(message.severity) += 1;
            self.list.push(message);
        }
    }

    /// Drops the new messages that repeat a mistake, so that they leave room for others.
    #[inline]
    pub(super) fn sift(&mut self, sources: &SourceMap) {
        if self.mistakes.len() < self.list.len() {
            self.sift_new(sources);
        }
    }

    #[cold]
    fn sift_new(&mut self, sources: &SourceMap) {
        let old = self.mistakes.len();
        for message in self.list.split_off(old) {
            let mistake = Mistake::of(&message, sources);
            // One statement can legitimately get two messages of the same kind.
            let is_elsewhere = |&at: &usize| at < old || self.list[at].primary.span != message.primary.span;
            let earlier = (0..self.list.len()).filter(is_elsewhere).filter(|&at| self.mistakes[at] == mistake).count();
            if mistake.as_ref().is_some_and(|mistake| earlier >= if mistake.is_argument { ALIKE_CALLS } else { 1 }) {
                *self.count_of(message.severity) -= 1;
                self.repeats += usize::from(message.severity == Severity::Error && message.group.is_none());
            } else {
                self.list.push(message);
                self.mistakes.push(mistake);
            }
        }
    }

    /// Merges the messages about a macro's arguments into one, if all or many of its calls fail in the same way.
    fn merge_calls(&mut self, sources: &SourceMap) {
        let mut first = 0;
        while first < self.list.len() {
            let is_argument = self.mistakes[first].as_ref().is_some_and(|mistake| mistake.is_argument);
            let is_alike = |&at: &usize| is_argument && self.mistakes[at] == self.mistakes[first];
            let others: Vec<usize> = (first + 1..self.list.len()).filter(is_alike).collect();
            let calls = others.len() + 1;
            if calls >= ALIKE_CALLS || calls > 1 && calls == sources.expansions_like(self.list[first].primary.span) {
                let at = self.list[first].secondary.len();
                for &other in others.iter().rev() {
                    self.mistakes.remove(other);
                    let span = self.list.remove(other).primary.span;
                    self.list[first].secondary.insert(at, Label { span, text: "the same with this argument".into() });
                }
            }
            first += 1;
        }
    }

    pub(super) fn into_sorted(mut self, sources: &SourceMap) -> Vec<Diagnostic> {
        let (was_full, had_room) = (self.errors >= MAX_ERRORS, self.warnings < MAX_WARNINGS);
        self.sift(sources);
        self.merge_calls(sources);
        self.list.sort_by_cached_key(|message| sources.reading_order(message.primary.span));
        for message in &mut self.list {
            message.settle_guess(sources.text(message.primary.span));
        }
        let note = match () {
            _ if self.errors >= MAX_ERRORS => format!("no more than {MAX_ERRORS} errors are reported"),
            _ if self.warnings >= MAX_WARNINGS => format!("no more than {MAX_WARNINGS} warnings are reported"),
            _ if self.repeats >= MAX_REPEATS => {
                format!("errors came up again {MAX_REPEATS} times, so the rest was not checked")
            }
            _ if was_full || !had_room => "messages came up again so often that the rest was not checked".into(),
            _ => return self.list,
        };
        self.list.last_mut().into_iter().for_each(|last| last.notes.push(note.clone()));
        self.list
    }
}
