//! Checks of a whole kernel against what it declares.

mod aliases;
mod declared;
mod survey;
mod unwritten;

pub use aliases::Mention;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};
pub use survey::{Reached, Survey};
pub use unwritten::written_since_launch;

use crate::Options;
use crate::allocate::OVERLAP;
use crate::backend::common::RESOURCES;
use crate::flow::{Code, NodeId};
use crate::hazard::Program;

pub const UNWRITTEN: Group = Group { name: "unwritten", by_default: true };
pub const OFFSETS: Group = Group { name: "offsets", by_default: true };
pub const GROUPS: &[Group] = &[UNWRITTEN, OFFSETS, OVERLAP, RESOURCES];
pub const CODES: &str = include_str!("codes.md");

pub const UNWRITTEN_REGISTER: &str = "W0384";

pub fn wanted(options: &Options) -> bool {
    GROUPS.iter().any(|&group| options.warnings.enabled(group))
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
    /// `mentions` are those of names that may stand for the same register.
    pub fn check(&self, program: &Program, mentions: &[Mention]) -> Vec<Diagnostic> {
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
        checker.check_aliases(mentions);
        checker.found
    }
}
