//! Turns hazards into warnings, or into edits.

use std::rc::Rc;

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};
use rustc_hash::FxHashMap;

use super::{Program, RUNS_OFF_END, ends};
use crate::flow::{Graph, NodeId};
use crate::isa::tables::Pattern;
use crate::isa::{Machine, OperandValue, Word};

/// An instruction that comes too soon after others.
#[derive(Clone, Debug)]
pub struct Hazard {
    pub node: NodeId,
    pub code: &'static str,
    pub group: Group,
    pub message: String,
    /// The text under the instruction.
    pub label: String,
    /// The earlier instructions, each with the text under it.
    pub causes: Vec<(NodeId, String)>,
    pub remedy: Remedy,
}

#[derive(Clone, Debug)]
pub enum Remedy {
    /// Instructions to insert before the hazard. Automatic mode inserts them.
    Insert(Vec<Insertion>),
    /// Instructions to insert before a different instruction, which the string names.
    InsertBefore(&'static str, Vec<Insertion>),
    /// What to change, as a sentence, and perhaps new text for a span.
    Change(String, Option<(Span, String)>),
}

/// An instruction as [`Machine::build`] takes it. Most are never needed, so it is built only when it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Insertion(pub u16, pub Vec<(u16, OperandValue)>);

/// What automatic mode does to one instruction.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// The instruction's index in the source.
    pub instruction: usize,
    pub before: Vec<Rc<Added>>,
    /// Bits to set in its word, or beside it.
    pub set: Pattern,
    /// The listing's note about those bits.
    pub note: String,
}

#[derive(Clone, Debug)]
pub struct Added {
    pub word: Word,
    pub bytes: u8,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// In order of instruction, one for each at most.
    pub edits: Vec<Edit>,
    /// False for the finished code.
    pub takes_edits: bool,
    /// Whether the code cannot be judged by one [`super::Part`] of it.
    pub needs_whole: bool,
    /// Each branch with its target, as sorted instruction indexes. Insertions must not change these pairs.
    pub(super) branches: Option<Vec<(usize, usize)>>,
}

impl Report {
    pub(super) fn taking_edits() -> Self {
        Self { takes_edits: true, ..Self::default() }
    }

    pub(crate) fn inserts(&self) -> bool {
        self.edits.iter().any(|edit| !edit.before.is_empty())
    }

    /// Takes all the hazards of a program. Edits that are already there are kept.
    pub fn add<F>(&mut self, program: &Program, graph: &Graph<F>, hazards: Vec<Hazard>) {
        self.needs_whole |= graph.leaves_part;
        let mut built = Built { machine: program.selection.machine, known: FxHashMap::default() };
        let may_insert = self.takes_edits && program.selection.target.waits_are_instructions;
        for hazard in hazards {
            let node = graph.nodes[hazard.node as usize];
            if let Remedy::Insert(insertions) = &hazard.remedy
                && may_insert
                && node.mode.automatic
                && node.written
            {
                let instruction = node.instruction as usize;
                self.edits.push(Edit { instruction, before: built.all(insertions), ..Edit::default() });
            } else if !node.mode.silent && program.options.warnings.enabled(hazard.group) {
                self.diagnostics.push(warning(program, graph, hazard, &mut built));
            }
        }
        self.edits.sort_by_key(|edit| edit.instruction);
        self.edits.dedup_by(|later, earlier| {
            let same = later.instruction == earlier.instruction;
            if same {
                earlier.before.append(&mut later.before);
            }
            same
        });
        if program.options.warnings.enabled(RUNS_OFF_END) {
            ends::check(program, graph, &mut self.diagnostics);
        }
        let place = |node: NodeId| {
            Some(graph.nodes[node as usize]).filter(|node| node.written).map(|node| node.instruction as usize)
        };
        let mut branches: Vec<_> = graph.branches.iter().filter_map(|&(from, to)| place(from).zip(place(to))).collect();
        branches.sort_unstable();
        self.branches = Some(branches);
    }

    /// Refuses the branches that no longer lead where they did before the edits of `first`.
    pub(super) fn compare(&mut self, program: &Program, first: &Report) {
        let (Some(before), Some(after)) = (&first.branches, &self.branches) else { return };
        let totals = first.edits.iter().scan(0, |total, edit| {
            *total += edit.before.len();
            Some(*total)
        });
        let totals: Vec<_> = std::iter::once(0).chain(totals).collect();
        let added_before = |end: usize| totals[first.edits.partition_point(|edit| edit.instruction < end)];
        for &(from, to) in before {
            let moved = (from + added_before(from + 1), to + added_before(to));
            if after.binary_search(&moved).is_err() {
                let (branch, target) = (program.instructions[moved.0].span, program.instructions[moved.1].span);
                let error = Diagnostic::error("E0901", branch, "automatic mode moved the target of this branch");
                self.diagnostics.push(error.label("write a label here, not a number").also(target, "its target"));
            }
        }
    }
}

/// Builds each instruction once.
struct Built {
    machine: Machine,
    known: FxHashMap<Insertion, Option<Rc<Added>>>,
}

impl Built {
    /// If one cannot be built, the check of the finished code still finds the hazard.
    fn all(&mut self, insertions: &[Insertion]) -> Vec<Rc<Added>> {
        let machine = self.machine;
        let build = |Insertion(id, values): &Insertion| {
            let inst = machine.build(*id, values)?;
            let encoding = machine.encode(&inst, Span::default()).ok()?;
            Some(Rc::new(Added { word: encoding.word, bytes: encoding.bytes, text: machine.text(&inst)? }))
        };
        insertions
            .iter()
            .filter_map(|insertion| self.known.entry(insertion.clone()).or_insert_with_key(build).clone())
            .collect()
    }

    fn lines(&mut self, insertions: &[Insertion]) -> Vec<String> {
        self.all(insertions).iter().map(|added| added.text.clone()).collect()
    }
}

fn warning<F>(program: &Program, graph: &Graph<F>, hazard: Hazard, built: &mut Built) -> Diagnostic {
    let locate = |node: NodeId, text: String| {
        let node = graph.nodes[node as usize];
        let text = if node.written { text } else { format!("in the data after this instruction: {text}") };
        (program.instructions[node.instruction as usize].span, text)
    };
    let (span, label) = locate(hazard.node, hazard.label);
    let mut warning = Diagnostic::warning(hazard.code, hazard.group, span, hazard.message).label(label);
    for (cause, text) in hazard.causes {
        let (span, text) = locate(cause, text);
        warning =
            warning.also(span, if cause >= hazard.node { format!("{text}, before a branch leads back") } else { text });
    }
    match hazard.remedy {
        Remedy::InsertBefore(place, insertions) => {
            warning.note(format!("insert `{}` before {place}", built.lines(&insertions).join("` and `")))
        }
        Remedy::Insert(insertions) => {
            let lines = built.lines(&insertions);
            warning = warning.note(format!("insert `{}` before it", lines.join("` and `")));
            if !graph.nodes[hazard.node as usize].written {
                return warning;
            }
            let separator = format!("\n{}", indentation(program, span));
            warning.fix(span, [&lines.join(&separator), program.sources.text(span)].join(&separator))
        }
        Remedy::Change(advice, Some((span, text))) => warning.note(advice).fix(span, text),
        Remedy::Change(advice, None) => warning.note(advice),
    }
}

/// The blanks at the start of the line of `span`.
fn indentation<'a>(program: &Program<'a>, span: Span) -> &'a str {
    let around = program.sources.text_around(span);
    let before = around.at(Span::new(around.base, span.start));
    let blanks = before.len() - before.trim_end_matches([' ', '\t']).len();
    &before[before.len() - blanks..]
}
