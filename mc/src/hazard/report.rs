//! Turns hazards into warnings, or into edits.

use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::tree::{Text, Tree};
use gpuas_syntax::{Parser, Span};
use rustc_hash::FxHashMap;

use super::{Graph, NodeId, Program, RUNS_OFF_END, ends};
use crate::isa::{Encoder, NoNames};
use gpuas_objfmt::Order;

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
    /// The text of instructions to put before it. Automatic mode does so.
    Insert(Vec<String>),
    /// What to change, as a sentence, and perhaps new text for a span.
    Change(String, Option<(Span, String)>),
}

/// What automatic mode does to one instruction.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// Its place among the instructions of the first assembly.
    pub instruction: usize,
    pub before: Vec<Added>,
    /// Bits to flip in its word, `beside` bits too.
    pub flip: u128,
    /// What the listing says about `flip`.
    pub note: String,
}

#[derive(Clone, Debug)]
pub struct Added {
    pub word: u128,
    pub bytes: u8,
    pub text: String,
}

#[derive(Debug, Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// In order of instruction, one for each at most.
    pub edits: Vec<Edit>,
    /// Whether the edits have been made already.
    last: bool,
    shape: Option<Shape>,
}

/// What inserting instructions must not disturb.
#[derive(Debug)]
struct Shape {
    instructions: usize,
    /// Each branch with its target, as places among the instructions, in order.
    branches: Vec<(usize, usize)>,
}

impl Report {
    pub(super) fn last() -> Self {
        Self { last: true, ..Self::default() }
    }

    /// True in the second assembly of automatic mode, when edits are no longer taken.
    pub fn is_last(&self) -> bool {
        self.last
    }

    pub(super) fn has_seen_graph(&self) -> bool {
        self.shape.is_some()
    }

    /// Takes all the hazards of a program. Edits that are already there are kept.
    pub fn add<F>(&mut self, program: &Program, graph: &Graph<F>, hazards: Vec<Hazard>) {
        let mut encoded = FxHashMap::default();
        for hazard in hazards {
            let node = graph.nodes[hazard.node as usize];
            let mode = program.instructions[node.instruction as usize].mode;
            if let Remedy::Insert(lines) = &hazard.remedy
                && mode.automatic
                && node.written
                && !self.last
                && let Some(before) = lines.iter().map(|line| encode(program, line, &mut encoded)).collect()
            {
                self.edits.push(Edit { instruction: node.instruction as usize, before, ..Edit::default() });
            } else if !mode.silent && program.options.warnings.enabled(hazard.group) {
                self.diagnostics.push(warning(program, graph, hazard));
            }
        }
        self.edits.order_by_key(|edit| edit.instruction);
        self.edits.dedup_by(|later, earlier| {
            let same = later.instruction == earlier.instruction;
            if same {
                earlier.before.append(&mut later.before);
                earlier.flip ^= later.flip;
                earlier.note.push_str(&later.note);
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
        self.shape = Some(Shape { instructions: program.instructions.len(), branches });
    }

    /// Refuses a second assembly that is not the first with its edits.
    pub(super) fn compare(&mut self, program: &Program, first: &Report) {
        let (Some(before), Some(after)) = (&first.shape, &self.shape) else { return };
        let totals = first.edits.iter().scan(0, |total, edit| {
            *total += edit.before.len();
            Some(*total)
        });
        let totals: Vec<_> = std::iter::once(0).chain(totals).collect();
        let added_before = |end: usize| totals[first.edits.partition_point(|edit| edit.instruction < end)];
        if before.instructions + added_before(usize::MAX) != after.instructions {
            let span = program.instructions.iter().find(|placed| placed.mode.automatic).map(|placed| placed.span);
            let message = "the instructions that automatic mode added changed which lines are assembled";
            let error =
                Diagnostic::error("E0902", span.unwrap_or_default(), message).label("automatic mode starts here");
            self.diagnostics.push(error.note("a condition or a repeat count depends on the size of this code"));
            return;
        }
        for &(from, to) in &before.branches {
            let moved = (from + added_before(from + 1), to + added_before(to));
            if after.branches.binary_search(&moved).is_err() {
                let (branch, target) = (program.instructions[moved.0].span, program.instructions[moved.1].span);
                let error = Diagnostic::error("E0901", branch, "automatic mode moved the target of this branch");
                self.diagnostics.push(error.label("write a label here, not a number").also(target, "its target"));
            }
        }
    }
}

fn encode(program: &Program, line: &str, known: &mut FxHashMap<String, Option<Added>>) -> Option<Added> {
    let encode = || {
        let (machine, text, mut tree) = (program.selection.machine, Text { text: line, base: 0 }, Tree::default());
        let instruction = Parser::new().instruction(machine.spelling().dialect, text, &mut tree).ok()?;
        let mut encoder = Encoder::new(machine);
        encoder.encode(&mut tree, text, &instruction, &NoNames).ok()?;
        let encoding = encoder.encodings().first()?;
        Some(Added { word: encoding.word, bytes: encoding.bytes, text: line.into() })
    };
    known.entry(line.into()).or_insert_with(encode).clone()
}

fn warning<F>(program: &Program, graph: &Graph<F>, hazard: Hazard) -> Diagnostic {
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
        Remedy::Insert(lines) => {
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
