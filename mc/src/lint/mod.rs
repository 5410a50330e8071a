//! Checks of a whole kernel against what it declares.

mod aliases;
mod declared;
mod survey;
mod unwritten;

pub use aliases::Mention;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};
pub use survey::{Detail, Reached, Survey};
pub use unwritten::written_since_launch;

use crate::Options;
use crate::allocate::OVERLAP;
use crate::backend::common::RESOURCES;
use crate::flow::{Code, NodeId};
use crate::hazard::{Divided, Program};

pub const UNWRITTEN: Group = Group { name: "unwritten", by_default: true };
pub const OFFSETS: Group = Group { name: "offsets", by_default: true };
pub const GROUPS: &[Group] = &[UNWRITTEN, OFFSETS, OVERLAP, RESOURCES];
pub const CODES: &str = include_str!("codes.md");

pub const UNWRITTEN_REGISTER: &str = "W0384";

pub fn wanted(options: &Options) -> bool {
    GROUPS.iter().any(|&group| options.warnings.enabled(group))
}

/// Checks every kernel. `mentions` are those of names that may stand for the same register. The survey of the whole
/// program comes with the findings if it `is_kept`.
pub fn check(code: &Divided, mentions: &[Mention], is_kept: bool) -> (Vec<Diagnostic>, Option<Survey>) {
    let entries = code.program.entries();
    if entries.is_empty() && mentions.is_empty() {
        return (Vec::new(), None);
    }
    let survey = |program: &Program| {
        let own = entries.iter().filter(|entry| program.part.holds((entry.section, entry.offset)));
        Survey::new(program, own.cloned().collect(), if mentions.is_empty() { Detail::Outline } else { Detail::Full })
    };
    let check_part = |part: &Program| Some(survey(part)).filter(|own| !own.leaves_part).map(|own| own.check(part, &[]));
    if mentions.is_empty()
        && !is_kept
        && let Some(found) = code.in_parts(check_part)
    {
        return (found, None);
    }
    let whole = survey(&code.whole());
    (whole.check(&code.whole(), mentions), is_kept.then_some(whole))
}

struct Checker<'a> {
    program: &'a Program<'a>,
    code: Code<'a>,
    found: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn span(&self, node: NodeId) -> Span {
        self.program.instructions[self.code.graph.nodes[node as usize].instruction as usize].span
    }

    /// Reports nothing under `.hazards off`.
    fn warn(
        &mut self,
        code: &'static str,
        group: Group,
        node: NodeId,
        message: String,
        label: &str,
    ) -> Option<&mut Diagnostic> {
        let warning = Diagnostic::warning(code, group, self.span(node), message).label(label);
        (!self.code.graph.nodes[node as usize].mode.silent).then(|| self.found.push_mut(warning))
    }
}

impl Survey {
    fn check(&self, program: &Program, mentions: &[Mention]) -> Vec<Diagnostic> {
        let effects = |node| self.graph.facts(node);
        let mut checker = Checker {
            program,
            code: Code { cells: &self.cells, graph: &self.graph, effects: &effects },
            found: Vec::new(),
        };
        for kernel in &self.kernels {
            checker.check_registers(kernel, &self.counts(kernel));
            checker.check_launch(kernel);
            checker.check_offsets(kernel);
        }
        checker.check_unwritten(&self.kernels);
        if !mentions.is_empty() {
            checker.check_aliases(mentions);
        }
        checker.found
    }
}
