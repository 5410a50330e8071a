//! Automatic mode: a pass over the instructions that inserts waits and chooses metadata, between two layouts.

use gpuas_objfmt::{Object, SectionId};
use gpuas_syntax::SourceMap;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::directive::{DirectiveSet, directive_set, each};
use super::instruction::Alternative;
use super::section::TailKind;
use super::{Arguments, Context, Expr, Messages, Values, list_of, object, quoted, suggest_among};
use crate::backend::Backend;
use crate::hazard::{self, Edit, Mode, Report};

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: false;
    ".hazards" => |cx, arguments, _| {
        if arguments.is_empty() {
            return Err(arguments.missing(&list_of(Mode::WORDS.iter().copied(), "or")));
        }
        each(cx, arguments, set_mode)
    },
};

pub(super) const UNSETTLED: &str = "E0902";

#[derive(Default)]
pub struct Automatic {
    /// What `.hazards` has chosen here.
    pub mode: Mode,
    is_used: bool,
    /// The expression values that were needed before any instructions had been inserted.
    assumed: Vec<(Expr, i64)>,
    /// The values of those expressions after layout. If any changed, the next pass over the source starts from these.
    pub(super) settled: Vec<i64>,
}

fn set_mode(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let (word, span) = arguments.word()?;
    if !cx.automatic.mode.set(word) {
        let words = || Mode::WORDS.iter().copied();
        return Err(Diagnostic::error("E0321", span, format!("`.hazards` does not take {}", quoted(word)))
            .label(format!("expected {}", list_of(words(), "or")))
            .did_you_mean(suggest_among(word, words())));
    }
    cx.automatic.is_used |= cx.automatic.mode.automatic;
    Ok(())
}

impl Context {
    /// From here on, instructions get reuse flags also where their control codes are written.
    pub fn set_reuse_flags(&mut self) {
        self.automatic.mode.sets_reuse = true;
    }

    /// The value of an expression if automatic mode inserts nothing and no branch is padded. It is checked after layout.
    pub(super) fn assume(&mut self, expr: Expr) -> Option<i64> {
        let round = u32::MAX - self.automatic.assumed.len() as u32;
        let machine = self.selection.machine;
        let may_pad = (machine.isa.hooks.padded_branch)(machine.chip).is_some();
        let may_insert = may_pad || self.automatic.is_used && self.selection.target.waits_are_instructions;
        let value = may_insert.then(|| Values { round, ..self.values() }.evaluate_number(expr).ok())??;
        let value = self.automatic.settled.get(self.automatic.assumed.len()).copied().unwrap_or(value);
        self.automatic.assumed.push((expr, value));
        Some(value)
    }
}

/// Computes the edits on a trial object, and reserves space for the instructions that they insert. Returns `None` if
/// there is nothing to work on.
pub(super) fn plan(
    cx: &mut Context,
    backend: &mut dyn Backend,
    flat: &[SectionId],
    sources: &SourceMap,
) -> Option<Report> {
    let is_used = cx.automatic.is_used || cx.automatic.mode.sets_reuse || cx.plan.has_blocks();
    if !is_used || cx.messages.has_errors() {
        return None;
    }
    // Discard these messages, since building the real object reports them again.
    let mut messages = Messages::default();
    let object = object::build(cx, backend, flat, Vec::new(), &mut messages).object;
    cx.settle_kernels();
    let instructions = cx.sections.placed();
    let program = cx.program(&object, &instructions, sources);
    let report = (!messages.has_errors()).then(|| hazard::plan(backend, &program));
    let sections = &mut cx.sections;
    for edit in report.iter().flat_map(|report| &report.edits).filter(|edit| !edit.before.is_empty()) {
        let (position, start) = (sections.records.get(edit.instruction).position, sections.alternatives.len() as u32);
        sections.alternatives.extend(edit.before.iter().map(|added| Alternative {
            word: added.word,
            bytes: added.bytes,
            operands: 0..0,
        }));
        let room = &mut sections.parts[position.part as usize].tails[position.tails as usize - 1];
        room.kind = TailKind::Inserted(start..sections.alternatives.len() as u32);
        room.size = edit.before.iter().map(|added| u64::from(added.bytes)).sum();
    }
    // Start a new round, so that the errors found in the trial are found again.
    sections.round += 1;
    report
}

/// Sets the bits that the edits chose.
pub(super) fn store(cx: &Context, edits: &[Edit], object: &mut Object) {
    for edit in edits.iter().filter(|edit| !edit.set.mask.is_empty()) {
        let (section, offset) = cx.sections.locate(cx.sections.records.get(edit.instruction).position);
        if let Some(code) = object.section_mut(section).bytes_mut() {
            cx.selection.machine.store(code, offset as usize, edit.set);
        }
    }
}

pub(super) fn check_assumptions(cx: &mut Context) {
    cx.automatic.settled.clear();
    for (expr, assumed) in std::mem::take(&mut cx.automatic.assumed) {
        let value = cx.values().evaluate_number(expr).unwrap_or(assumed);
        cx.automatic.settled.push(value);
        if value != assumed {
            let message = "this value and the instructions that automatic mode adds keep changing each other";
            let error = Diagnostic::error(UNSETTLED, cx.symbols.span_of(expr), message);
            cx.messages.report(error.label(format!("it was {assumed}, and is now {value}")));
        }
    }
}
