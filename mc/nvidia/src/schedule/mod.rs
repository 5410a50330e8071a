//! Checks control codes against what the instructions read and write, and works out those that were left out.

mod advice;
mod assign;
mod barriers;
mod behaviour;
mod checker;
mod facts;
mod issue;
mod logic;
mod operands;
mod predicates;
mod sharing;
mod stalls;
mod timetable;
mod timing;
mod unit;

use checker::Checker;
pub use facts::{Counting, Facts, LONGEST_STALL};
use gpuas_mc::flow::{Graph, NodeId, solve};
use gpuas_mc::hazard::{DISPUTED, Program, Report};
use gpuas_mc::isa::{Chip, Machine};
pub use issue::TRANSFER_STALL;
pub use logic::{Comparison, Logic, Operation, Term};
pub use operands::{Guard, Register};
pub use timing::Timing;
pub use unit::Unit;

use crate::Architecture;
use crate::control::Control;
use crate::sass::{ZERO, tag};

/// The hardware reads the first `outputs` registers when the program exits.
pub fn run(program: &Program, outputs: u32, report: &mut Report) {
    let (machine, architecture) = (program.selection.machine, Architecture::of(&program.selection.machine));
    // Only SASS steps over a control word that no `sched` line stands for.
    let has_implied_words = program.instructions.iter().any(|placed| placed.mode.automatic);
    let machine = if has_implied_words { Machine { syntax: architecture.sass, ..machine } } else { machine };
    let mut emits_vertices = false;
    let graph = Program { selection: &architecture.selection(machine), ..*program }.graph(|inst| {
        let facts = (architecture.facts)(&machine, inst);
        emits_vertices |= facts.emits_vertex;
        facts
    });
    // A geometry shader leaves its last output handle in R0.
    report.needs_whole = emits_vertices;
    let mut code = Code::new(architecture, program, &graph, outputs.max(emits_vertices.into()) as u16);
    let hazards =
        if report.takes_edits && program.instructions.iter().any(|placed| placed.is_open || placed.mode.sets_reuse) {
            report.edits = assign::edits(&mut code);
            Vec::new()
        } else {
            solve(&graph, &Checker { code: &code, is_strict: program.options.warnings.enabled(DISPUTED) })
        };
    report.add(program, &graph, hazards);
}

/// A program's instructions with their control codes.
struct Code<'a> {
    architecture: &'static Architecture,
    program: &'a Program<'a>,
    graph: &'a Graph<Facts>,
    /// For each node; None for a control word.
    controls: Vec<Option<Control>>,
    outputs: u16,
}

impl<'a> Code<'a> {
    fn new(
        architecture: &'static Architecture,
        program: &'a Program<'a>,
        graph: &'a Graph<Facts>,
        outputs: u16,
    ) -> Self {
        let controls = graph.nodes.iter().map(|node| {
            let section = program.object.section(program.instructions[node.instruction as usize].section);
            (architecture.control_at)(section.bytes(), node.offset as usize)
        });
        Self { architecture, program, graph, controls: controls.collect(), outputs }
    }

    fn chip(&self) -> &'static Chip {
        self.program.selection.machine.chip
    }

    fn issued(&self, node: NodeId) -> Option<Issued<'a>> {
        let (control, facts) = (self.controls[node as usize]?, self.graph.facts(node));
        let handed_over = match () {
            _ if facts.has(tag::EXITS) => self.outputs,
            _ if self.calls_unseen(node) => ZERO,
            _ => 0,
        };
        Some(Issued { node, facts, control, handed_over })
    }

    /// Whether it calls a function that is elsewhere. In raw code that was never linked, such a call goes to address 0.
    fn calls_unseen(&self, node: NodeId) -> bool {
        let facts = self.graph.facts(node);
        let is_at_start = |target: NodeId| {
            u64::from(self.graph.nodes[target as usize].offset) <= self.architecture.instruction_from(0)
        };
        facts.has(tag::CALL) && self.graph.target(node).is_none_or(|to| facts.has(tag::ABSOLUTE) && is_at_start(to))
    }
}

#[derive(Clone, Copy)]
struct Issued<'a> {
    node: NodeId,
    facts: &'a Facts,
    control: Control,
    /// How many registers, from R0, it leaves to the hardware or to an unseen function to read.
    handed_over: u16,
}

impl Issued<'_> {
    /// Whether a variable-latency result in `register` must have arrived.
    fn needs(&self, register: Register) -> bool {
        self.facts.reads.contains(&register) || register.0 < self.handed_over
    }

    /// Whether it has nouveau's control code for "not scheduled".
    fn is_unscheduled(&self) -> bool {
        self.control == Control::UNSCHEDULED
    }

    /// The cycles until the next instruction issues. A stall of 0 with the yield hint is the longest stall.
    fn cycles(&self) -> u8 {
        if self.control.stall == 0 && !self.control.keep_running { facts::LONGEST_STALL } else { self.control.stall }
    }
}
