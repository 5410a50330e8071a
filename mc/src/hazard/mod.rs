//! Finds missing waits and other hazards in assembled code, and works out what automatic mode must add.
//!
//! A target's rules are a [`Dataflow`] over the code's [`Graph`]. Each [`Hazard`] that they find becomes a warning, or in
//! automatic mode an [`Edit`].

mod ends;
mod parts;
mod report;

use gpuas_objfmt::Object;
use gpuas_syntax::SourceMap;
use gpuas_syntax::diag::{Diagnostic, Group};
pub(crate) use parts::Divided;
pub use parts::Part;
pub use report::{Added, Edit, Hazard, Insertion, Remedy, Report};

use crate::backend::{Backend, Selection};
use crate::flow::{Dataflow, Graph, solve};
use crate::isa::{Inst, Word};
use crate::{Kernel, Options, Placed};

pub const HAZARDS: Group = Group { name: "hazards", by_default: true };
/// The rules on which the compilers for a GPU disagree.
pub const DISPUTED: Group = Group { name: "disputed-hazards", by_default: false };
pub const RUNS_OFF_END: Group = Group { name: "runs-off-end", by_default: true };
pub const GROUPS: &[Group] = &[HAZARDS, DISPUTED, RUNS_OFF_END];
pub const CODES: &str = include_str!("codes.md");

/// What `.hazards` and `.schedule` have chosen for a region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    pub silent: bool,
    pub automatic: bool,
    /// In a `.schedule` block.
    pub is_scheduled: bool,
    /// Reuse flags are added also where the control codes are written.
    pub sets_reuse: bool,
}

impl Mode {
    pub const WORDS: &[&str] = &["off", "on", "auto", "manual"];

    /// False if the word is none of [`Self::WORDS`].
    pub fn set(&mut self, word: &str) -> bool {
        match word {
            "off" | "on" => self.silent = word == "off",
            "auto" | "manual" => self.automatic = word == "auto",
            _ => return false,
        }
        true
    }
}

/// Whether any warning that the source can draw is asked for.
pub fn wanted(options: &Options, kernels: &[Kernel]) -> bool {
    GROUPS.iter().any(|&group| options.warnings.enabled(group) && (group != RUNS_OFF_END || !kernels.is_empty()))
}

/// A target's check of a program, or of a part of one.
pub type Check = Box<dyn Fn(&Program, &mut Report) + Sync>;

/// A source that has been laid out without errors.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub selection: &'a Selection,
    pub options: &'a Options,
    pub object: &'a Object,
    pub instructions: &'a [Placed],
    pub kernels: &'a [Kernel],
    pub sources: &'a SourceMap,
    /// The addresses that the instructions are all of.
    pub part: Part,
}

impl Program<'_> {
    pub fn graph<F>(&self, facts: impl FnMut(&Inst) -> F) -> Graph<F> {
        Graph::of_program(self, Word::EMPTY, facts)
    }

    /// Everything that a target with no scheduler of its own has to do.
    pub fn check<R: Dataflow<Finding = Hazard>>(
        &self,
        rules: &R,
        facts: impl FnMut(&Inst) -> R::Facts,
        report: &mut Report,
    ) {
        let graph = self.graph(facts);
        report.add(self, &graph, solve(&graph, rules));
    }
}

/// Works out the edits of automatic mode.
pub(crate) fn plan(backend: &dyn Backend, program: &Program) -> Report {
    run(&backend.hazards(), program, Report::taking_edits())
}

/// Checks the finished code, which has the edits of `plan`. Whatever is still wrong is a warning.
pub(crate) fn check(backend: &dyn Backend, code: &Divided, plan: Option<&mut Report>) -> Vec<Diagnostic> {
    let rules = backend.hazards();
    let check = |program: &Program| run(&rules, program, Report::default());
    match plan {
        Some(plan) if plan.edits.is_empty() => std::mem::take(&mut plan.diagnostics),
        Some(plan) => {
            let mut report = check(&code.whole());
            report.compare(&code.whole(), plan);
            report.diagnostics
        }
        None if !wanted(code.program.options, code.program.kernels) => Vec::new(),
        None => code
            .in_parts(|part| Some(check(part)).filter(|report| !report.needs_whole).map(|report| report.diagnostics))
            .unwrap_or_else(|| check(&code.whole()).diagnostics),
    }
}

fn run(rules: &Check, program: &Program, mut report: Report) -> Report {
    let warnings = &program.options.warnings;
    let automatic = || program.instructions.iter().any(|placed| placed.mode.automatic || placed.mode.sets_reuse);
    if warnings.enabled(HAZARDS) || warnings.enabled(DISPUTED) || automatic() {
        rules(program, &mut report);
    }
    if report.branches.is_none() && warnings.enabled(RUNS_OFF_END) && !program.kernels.is_empty() {
        report.add(program, &program.graph(|_| ()), Vec::new());
    }
    report
}
