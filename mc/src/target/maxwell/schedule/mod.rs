//! Checks control codes against what the instructions read and write, and works out those that were left out.

mod advice;
mod assign;
mod barriers;
mod facts;
mod issue;
mod stalls;

use facts::Facts;

use super::bundle;
use super::control::Control;
use super::table::syntax;
use crate::hazard::{DISPUTED, Graph, Hazard, NodeId, Program, Report, Rules, Step, solve};
use crate::isa::Machine;

pub const CODES: &str = include_str!("codes.md");

/// In [`crate::Placed::extra`]: the instruction's control code is for automatic mode to choose.
pub const IS_OPEN: u8 = 1;

pub fn run(program: &Program, report: &mut Report) {
    let is_open = program.instructions.iter().any(|placed| placed.extra & IS_OPEN != 0);
    // Only SASS steps over a control word that no `sched` line stands for.
    let has_implied_words = program.instructions.iter().any(|placed| placed.mode.automatic);
    let machine = program.selection.machine;
    let machine = if has_implied_words { Machine { syntax: syntax::SASS, ..machine } } else { machine };
    let graph = Graph::new(program, machine, Facts::of);
    let mut code = Code::new(program, &graph);
    let hazards = if is_open && !report.is_last() {
        report.edits = assign::edits(&mut code);
        Vec::new()
    } else {
        solve(program, &graph, &Checker { code: &code, is_strict: program.options.warnings.enabled(DISPUTED) })
    };
    report.add(program, &graph, hazards);
}

/// A program's instructions with their control codes.
struct Code<'a> {
    program: &'a Program<'a>,
    graph: &'a Graph<Facts>,
    /// For each node; None for a control word.
    controls: Vec<Option<Control>>,
}

impl<'a> Code<'a> {
    fn new(program: &'a Program<'a>, graph: &'a Graph<Facts>) -> Self {
        let controls = graph.nodes.iter().map(|node| {
            let section = program.object.section(program.instructions[node.instruction as usize].section);
            bundle::instruction_at(section.bytes(), node.offset as usize).and_then(bundle::control_of)
        });
        Self { program, graph, controls: controls.collect() }
    }

    fn issued(&self, node: NodeId) -> Option<Issued<'a>> {
        self.controls[node as usize].map(|control| Issued { node, facts: self.graph.facts(node), control })
    }
}

#[derive(Clone, Copy)]
struct Issued<'a> {
    node: NodeId,
    facts: &'a Facts,
    control: Control,
}

impl Issued<'_> {
    /// Whether nouveau's code for "not scheduled" stands on it.
    fn is_unscheduled(&self) -> bool {
        self.control == Control::UNSCHEDULED
    }

    /// Until the next instruction issues. A stall of 0 with the yield hint is the longest there is.
    fn cycles(&self) -> u8 {
        if self.control.stall == 0 && !self.control.keep_running { facts::LONGEST_STALL } else { self.control.stall }
    }
}

struct Checker<'a> {
    code: &'a Code<'a>,
    /// Whether code that is not scheduled needs barriers too.
    is_strict: bool,
}

#[derive(Clone, Default)]
struct State {
    in_flight: barriers::InFlight,
    recent: stalls::Recent,
    previous: issue::Previous,
}

impl Rules for Checker<'_> {
    type Facts = Facts;
    type State = State;

    fn step(&self, state: &mut State, step: Step<Facts>, found: &mut Vec<Hazard>) {
        let Some(issued) = self.code.issued(step.node) else { return };
        state.in_flight.check(self.code, issued, found);
        if self.is_strict || !issued.is_unscheduled() {
            state.in_flight.start(issued, barriers::Trust::Compilers);
        }
        state.recent.step(self.code, issued, found);
        state.previous.step(self.code, issued, found);
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        into.in_flight.join(&from.in_flight) | into.recent.join(&from.recent) | into.previous.join(&from.previous)
    }
}
