//! Guesses from a line's text which target and syntax it was written for.

use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::source::File;
use gpuas_syntax::tree::{Text, Tree};
use gpuas_syntax::{Parser, Span};

use super::Context;
use crate::backend::{Flags, Selection, Target, Targets};
use crate::isa::{NoNames, TextEncoder};

/// The number of lines sampled to recognise a file.
const SAMPLE_LINES: usize = 60;
const LONGEST_LINE: usize = 300;

/// How many of the lines are instructions for a selection.
fn accepted(selection: Selection, lines: &[&str]) -> usize {
    let has_mnemonic = |line: &&&str| {
        let is_mnemonic = |word: &str| selection.machine.is_mnemonic(word);
        line.split_whitespace().any(|word| is_mnemonic(word) || word.split(['.', ';']).next().is_some_and(is_mnemonic))
    };
    let (mut parser, mut tree, mut encoder) = (Parser::default(), Tree::default(), TextEncoder::new(selection.machine));
    let is_accepted = |line: &&&str| {
        let text = Text { text: line, base: 1 };
        let parsed = parser.instruction(selection.dialect(), text, &mut tree);
        parsed.and_then(|instruction| encoder.encode(&mut tree, text, &instruction, &NoNames)).is_ok()
    };
    lines.iter().filter(has_mnemonic).filter(is_accepted).count()
}

/// The selections that accept the most lines, the first cpu of each target and syntax only.
fn best(targets: Targets, lines: &[&str], is_candidate: impl Fn(&Selection) -> bool) -> Vec<Selection> {
    let candidates = targets.iter().flat_map(Selection::variants).filter(is_candidate);
    let scored: Vec<(usize, Selection)> = candidates.map(|selection| (accepted(selection, lines), selection)).collect();
    let top = scored.iter().map(|&(score, _)| score).max().unwrap_or(0).max(1);
    let mut best: Vec<Selection> =
        scored.into_iter().filter(|&(score, _)| score == top).map(|(_, selection)| selection).collect();
    best.dedup_by_key(|selection| (selection.target.name, selection.machine.syntax));
    best
}

/// A line without a label before it.
fn without_label(line: &str) -> &str {
    let is_name = |name: &str| name.chars().all(|next| next.is_alphanumeric() || "_.$".contains(next));
    match line.trim().split_once(':') {
        Some((name, rest)) if is_name(name) && (rest.is_empty() || rest.starts_with([' ', '\t'])) => rest.trim(),
        _ => line.trim(),
    }
}

pub(super) fn no_target(targets: Targets, file: &File, flags: &Flags) -> Diagnostic {
    let is_code = |line: &&str| (1..LONGEST_LINE).contains(&line.len()) && !line.starts_with(['.', ';', '#', '/', '*']);
    let lines: Vec<&str> = file.text().lines().map(without_label).filter(is_code).take(SAMPLE_LINES).collect();
    let likely =
        best(targets, &lines, |selection| flags.syntax.as_ref().is_none_or(|syntax| syntax == selection.syntax()));
    let first_line = file.text().lines().next().unwrap_or_default();
    let error =
        Diagnostic::error("E0350", file.span(0..first_line.floor_char_boundary(LONGEST_LINE)), "no cpu is named");
    let [likely] = likely[..] else {
        let fits = |target: &&Target| likely.is_empty() || likely.iter().any(|own| std::ptr::eq(own.target, *target));
        let cpus = targets
            .iter()
            .filter(fits)
            .map(|target| format!("`{}` ({})", target.cpus().next().unwrap_or_default(), target.name));
        let which = if likely.is_empty() { "cpus" } else { "cpus that take this code" };
        return error
            .label("add a line `.cpu NAME` before this, or pass `--cpu NAME`")
            .note(format!("{which} include {}", cpus.collect::<Vec<_>>().join(", ")));
    };
    let header = likely.short_header();
    let start = file.span(0..0);
    error
        .label(format!(
            "add `{}` before this, or pass `--cpu {}`",
            header.trim_end().replace('\n', "` and `"),
            likely.cpu()
        ))
        .note(format!("the code looks like {} in {} syntax", likely.target.name, likely.syntax()))
        .fix(start, header)
}

/// Adds a note to the error if another target or syntax would accept the line.
pub(super) fn recognize(cx: &Context, error: Diagnostic, line: &str) -> Diagnostic {
    if error.code.is_empty() || cx.messages.is_full() || line.len() > LONGEST_LINE {
        return error;
    }
    let own = cx.selection;
    let is_same_target = |other: &Selection| std::ptr::eq(other.target, own.target);
    // A single word such as `nop` is too little evidence to override a likely typo.
    if error.fix.is_some() && !line.contains(' ') {
        return error;
    }
    let others =
        best(cx.options.targets, &[line], |other| !is_same_target(other) || other.machine.syntax != own.machine.syntax);
    match others.iter().find(|other| is_same_target(other)).or(others.first()) {
        Some(other) if is_same_target(other) => error.note(format!(
            "this line is in {0} syntax, and the source is read as {1}; `.syntax {0}` or `--syntax {0}` selects that",
            other.syntax(),
            own.syntax()
        )),
        Some(other) => error.note(format!(
            "this line is {} code in {} syntax (`.cpu {}`), and the cpu here is {}",
            other.target.name,
            other.syntax(),
            other.cpu(),
            own.cpu()
        )),
        None => error,
    }
}

/// For a line that did not parse, whose error is the last one.
pub(super) fn recognize_last(cx: &mut Context, line: &str, span: Span) {
    let is_inside =
        |error: &mut Diagnostic| (span.start..=span.end).contains(&error.primary.span.start) && error.notes.is_empty();
    if let Some(error) = cx.messages.list.pop_if(is_inside) {
        let error = recognize(cx, error, line);
        cx.messages.list.push(error);
    }
}
