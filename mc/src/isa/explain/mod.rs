//! Turns the near misses of a failed line into one message.

mod misfit;
mod mnemonic;
mod unexpected;

use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::tree::Text;
use gpuas_tables::Op;

use super::matcher::Matcher;
use super::miss::{Culprit, Log, Reason};
use super::retrace::retrace;
use super::{Atom, Field, Machine, Reg, Value, repair};

pub(super) fn failure(machine: Machine, atoms: &[Atom], text: Text) -> Diagnostic {
    /// Explaining tries many readings of the line, so it is skipped for lines longer than any real instruction.
    const LONGEST: usize = 128;
    if atoms.len() > LONGEST {
        return failure(machine, &[&atoms[..LONGEST - 1], &atoms[atoms.len() - 1..]].concat(), text);
    }
    let line = Line { machine, atoms, text };
    line.unknown_instruction()
        .or_else(|| line.missing_register())
        .or_else(|| line.other_variant())
        .or_else(|| repair::modifier_order(machine, atoms, text, line.mnemonic()))
        .unwrap_or_else(|| line.near_miss())
}

/// The error for a register past the end of its class.
pub(super) fn missing_register(machine: Machine, reg: Reg, written: &str, span: Span) -> Option<Diagnostic> {
    let class = machine.chip.class(reg.class);
    // Another chip may have the class.
    (class.size != 0 && u32::from(reg.index) + u32::from(reg.count) * u32::from(class.step) > class.size.into()).then(
        || {
            let last = machine.register_name(Reg::new(reg.class, class.size - u16::from(class.step), 1));
            Diagnostic::error("E0103", span, format!("there is no `{written}`"))
                .label(format!("the last {} is `{last}`", class.noun))
        },
    )
}

pub(super) fn broken_rule(
    atoms: &[Atom],
    message: &str,
    blame: &(Culprit, &str),
    other: Option<&(Culprit, &str)>,
) -> Diagnostic {
    let error =
        Diagnostic::error("E0110", cover(atoms, blame.0.clone().unwrap_or(0..atoms.len())), message).label(blame.1);
    match other {
        Some((Some(place), label)) => error.also(cover(atoms, place.clone()), *label),
        Some((None, label)) if !label.is_empty() => error.note(*label),
        _ => error,
    }
}

fn cover(atoms: &[Atom], range: std::ops::Range<usize>) -> Span {
    atoms[range.clone()].iter().fold(atoms[range.start].span, |span, atom| span.to(atom.span))
}

fn offer(error: Diagnostic, written: &str, candidate: Option<&str>) -> Diagnostic {
    let mut error = error.did_you_mean(candidate);
    error.settle_guess(written);
    error
}

/// "a, b or c"
fn either(items: &[String]) -> String {
    const SHOWN: usize = 12;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > SHOWN => {
            format!("{} or one of {} more", items[..SHOWN - 1].join(", "), items.len() - SHOWN + 1)
        }
        [rest @ .., last] => format!("{} or {last}", rest.join(", ")),
    }
}

fn unique<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut all = Vec::new();
    for item in items {
        if !all.contains(&item) {
            all.push(item);
        }
    }
    all
}

struct Line<'a> {
    machine: Machine,
    atoms: &'a [Atom],
    text: Text<'a>,
}

impl Line<'_> {
    fn written(&self, position: usize) -> &str {
        const LONGEST: usize = 60;
        let text = self.atoms[position].text(self.text);
        &text[..text.floor_char_boundary(LONGEST)]
    }

    fn register_in(&self, field: &Field, index: i128) -> String {
        self.machine.register_name(Reg::new(field.class, index as u16, field.count))
    }

    /// The first word outside brackets that is not part of a prefix.
    fn mnemonic(&self) -> usize {
        let (mut depth, before) = (0, self.machine.spelling().before_mnemonic);
        let mut outside = self.atoms.iter().enumerate().filter(|(position, atom)| {
            depth += i32::from(b"([{".contains(&atom.mark)) - i32::from(b")]}".contains(&atom.mark));
            depth == 0
                && !matches!(atom.value, Value::Reg(_) | Value::Raw)
                && self.written(*position).starts_with(char::is_alphabetic)
        });
        outside
            .find(|(_, atom)| !before.contains(&atom.word) || self.machine.readers(atom.word).len() > 0)
            .map_or(0, |(position, _)| position)
    }

    fn missing_register(&self) -> Option<Diagnostic> {
        self.atoms.iter().enumerate().find_map(|(position, atom)| match atom.value {
            Value::Reg(reg) => missing_register(self.machine, reg, self.written(position), atom.span),
            _ => None,
        })
    }

    fn explain(&self, lenient_at: Option<usize>) -> (bool, Log) {
        let mut log = Log { mnemonic: Some(self.atoms[self.mnemonic()].word), lenient_at, ..Log::default() };
        (retrace(self.machine, self.atoms, self.text, &mut log).is_some(), log)
    }

    fn matches(&self, machine: Machine, atoms: &[Atom]) -> bool {
        Matcher::default().search(machine, atoms, self.text)
    }

    /// A guard or other prefix without which the line would be right.
    fn needless_prefix(&self, log: &Log) -> Option<Diagnostic> {
        let mnemonic = self.mnemonic();
        let runs = (1..=mnemonic).flat_map(|length| (0..=mnemonic - length).map(move |start| start..start + length));
        let without = |run: &std::ops::Range<usize>| [&self.atoms[..run.start], &self.atoms[run.end..]].concat();
        let run = runs.into_iter().find(|run| self.matches(self.machine, &without(run)))?;
        // Some other form took the prefix, and failed later; or else none did.
        let blocked = (log.position > mnemonic && log.position + 1 < self.atoms.len()).then_some(log.position);
        if blocked.is_none() && log.position > run.start && log.position < mnemonic {
            return None;
        }
        let span = cover(self.atoms, run);
        let (prefix, name) = (self.text.at(span), self.written(mnemonic));
        Some(match blocked {
            Some(operand) => Diagnostic::error(
                "E0117",
                self.atoms[operand].span,
                format!("no form of `{name}` takes both `{prefix}` and `{}`", self.written(operand)),
            )
            .label("the form for this operand has no room for a prefix or modifier")
            .also(span, "this needs another form"),
            None if log.misses.iter().any(|miss| {
                miss.reason != Reason::Expected(Op::Word(self.atoms[mnemonic].word))
                    && !matches!(miss.reason, Reason::Expected(_))
            }) =>
            {
                return None;
            }
            None => Diagnostic::error("E0117", span, format!("`{prefix}` cannot stand before `{name}`"))
                .label("the line is right without this"),
        })
    }

    fn near_miss(&self) -> Diagnostic {
        let log = self.explain(None).1;
        let reasons = || log.misses.iter().map(|miss| &miss.reason);
        let position = log.position.min(self.atoms.len() - 1);
        let specific = reasons().find_map(|reason| match reason {
            Reason::Broken(message, blame, other) => Some(broken_rule(self.atoms, message, blame, other.as_ref())),
            Reason::Wrong(span, message) => Some(Diagnostic::error("E0112", *span, message)),
            _ => None,
        });
        let clash = || {
            reasons().find_map(|reason| match reason {
                Reason::Clash(atoms, other, why) => Some(self.clash(cover(self.atoms, atoms.clone()), other, *why)),
                _ => None,
            })
        };
        specific
            .or_else(clash)
            .or_else(|| self.misfit(position, &log.misses))
            .or_else(|| self.needless_prefix(&log))
            .or_else(|| self.earlier_misfit(&log))
            .unwrap_or_else(|| self.unexpected(position, &log))
    }

    /// `why` is the description's own sentence for it, if it has one.
    fn clash(&self, span: Span, other: &Culprit, why: Option<&str>) -> Diagnostic {
        let (written, other) = (self.text.at(span), other.clone().map(|atoms| cover(self.atoms, atoms)));
        let (what, label) = match other {
            Some(other) => (
                format!("`{written}` cannot be encoded together with `{}`", self.text.at(other)),
                "this needs the same bits of the instruction",
            ),
            None => (
                format!("this form of `{}` cannot take `{written}`", self.written(self.mnemonic())),
                "the rest of the line rules this out",
            ),
        };
        let (message, label) = why.map_or((what.as_str(), label), |why| (why, &what));
        let error = Diagnostic::error("E0113", span, message).label(label);
        other.into_iter().fold(error, |error, other| error.also(other, "this has already set them"))
    }
}
