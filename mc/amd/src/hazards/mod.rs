//! AMD's hazards: the counters that `s_waitcnt` waits on, and the wait states between some pairs of instructions.

mod clauses;
mod counters;
mod facts;
mod fences;
mod functions;
mod matrix;
mod queues;
mod rules;
mod vccz;
mod wait_states;

use facts::Facts;
pub use facts::passes;
use fences::Fence;
use gpuas_mc::flow::{Dataflow, Flow, Graph, Step, Transfer, solve};
use gpuas_mc::hazard::{DISPUTED, Hazard, Program, Remedy, Report};
use gpuas_mc::isa::{Chip, Inst};
pub use queues::{EXP, Event};
use rules::Rules;
use wait_states::Shortfall;

use super::codecs::counters;
use super::object::may_replay;
use super::registers::VCC;
use super::table::tag;

pub fn flow(_: &Chip, inst: &Inst) -> Flow {
    let has = |tags| inst.tags & tags != 0;
    let transfer = match () {
        _ if has(tag::BRANCH | tag::INDIRECT) => Transfer::Jump,
        _ if has(tag::CALL | tag::TRAP) => Transfer::Call,
        _ if has(tag::EXIT) => Transfer::Exit,
        _ => Transfer::None,
    };
    Flow { transfer, conditional: has(tag::CONDITIONAL) }
}

pub fn check(program: &Program, report: &mut Report) {
    let automatic = program.instructions.iter().any(|placed| placed.mode.automatic);
    let (machine, wants_disputed) = (&program.selection.machine, program.options.warnings.enabled(DISPUTED));
    let arena = bumpalo::Bump::new();
    let rules = Rules::of(machine.chip, automatic || wants_disputed);
    let graph = program.graph(|inst| Facts::of(machine, inst, &rules, &arena));
    let functions = if automatic { functions::entries(program, &graph) } else { Vec::new() };
    let may_replay = may_replay(program.selection);
    let model = Model { chip: machine.chip, graph: &graph, rules, functions, wants_disputed, may_replay };
    report.add(program, &graph, solve(&graph, &model));
}

struct Model<'a> {
    chip: &'a Chip,
    graph: &'a Graph<Facts<'a>>,
    rules: Rules,
    /// For each node, whether a function begins there.
    functions: Vec<bool>,
    wants_disputed: bool,
    may_replay: bool,
}

#[derive(Clone, Default)]
struct State {
    counters: counters::Outstanding,
    recent: wait_states::Recent,
    matrix: matrix::InFlight,
    clause: clauses::Clause,
    vccz: vccz::Staleness,
    /// What holds for the next instruction that is no wait.
    fence: Option<&'static Fence>,
    /// How many more instructions may be those that add an offset to the result of `s_getpc_b64`.
    offset_adds: u8,
}

impl Model<'_> {
    /// Whether automatic mode cannot see the code that comes next, so that it must leave nothing unfinished.
    fn loses_sight(&self, step: &Step<Facts>) -> bool {
        let is_far_branch = || step.facts.has(tag::BRANCH) && self.graph.target(step.node).is_none();
        step.mode.automatic && step.written && (step.facts.has(tag::CALL) || is_far_branch())
    }

    /// For wait states that no instruction of the graph gives.
    fn pass(&self, state: &mut State, wait_states: u8) {
        if wait_states != 0 {
            state.recent.pass(&self.rules, wait_states);
            state.matrix.pass(self.graph, wait_states);
            state.clause = Default::default();
        }
    }

    fn check_waits(&self, state: &mut State, step: &Step<Facts>, found: &mut Vec<Hazard>) {
        let (facts, keeps_all) = (step.facts, self.wants_disputed || step.mode.automatic);
        let loses_sight = self.loses_sight(step);
        let fences = [loses_sight.then_some(&fences::LEAVING), Fence::before(self.chip, facts), state.fence];
        for fence in fences.into_iter().flatten().filter(|fence| fence.agreed || keeps_all) {
            let inserted = state.counters.check_fence(self.chip, fence, step, found);
            self.pass(state, inserted);
        }
        if let inserted @ 1.. = state.vccz.check(self.chip, &mut state.counters, step, found) {
            self.pass(state, inserted);
            state.recent.note_scalar_write(&self.rules, VCC, step.node);
        }
        let inserted = state.counters.check_operands(self.chip, step, found);
        self.pass(state, inserted);
        self.check_wait_states(state, step, loses_sight || keeps_all && facts.has(tag::CALL | tag::INDIRECT), found);
        if let Some((hazard, agreed)) = state.clause.check(self.chip, self.graph, step) {
            found.push(hazard);
            self.pass(state, (agreed || step.mode.automatic).into());
        }
    }

    fn check_wait_states(&self, state: &mut State, step: &Step<Facts>, leaves: bool, found: &mut Vec<Hazard>) {
        // Automatic mode keeps to every rule.
        let weight = |shortfall: &Shortfall| (shortfall.agreed || step.mode.automatic, shortfall.missing());
        let mut worst: Option<Shortfall> = None;
        let mut note = |new: Shortfall| {
            if new.missing() > 0 && worst.is_none_or(|old| weight(&new) > weight(&old)) {
                worst = Some(new);
            }
        };
        state.recent.check(&self.rules, step.facts, leaves, &mut note);
        state.matrix.check(self.chip, self.graph, step.facts, leaves, &mut note);
        let Some(worst) = worst else { return };
        found.push(worst.hazard(self.chip, step.node));
        if let (true, missing) = weight(&worst) {
            self.pass(state, missing);
        }
    }

    fn wait_states(&self, step: &Step<Facts>) -> u8 {
        match step.facts.has(tag::NOP) {
            true if !step.written && step.mode.automatic => 0,
            true => step.facts.number as u8 % wait_states::longest_nop(self.chip) + 1,
            false => 1,
        }
    }
}

impl<'a> Dataflow for Model<'a> {
    type Finding = Hazard;
    type Facts = Facts<'a>;
    type State = State;

    fn step(&self, state: &mut State, step: Step<Facts>, found: &mut Vec<Hazard>) {
        let (facts, earlier) = (step.facts, found.len());
        if step.mode.automatic && self.functions[step.node as usize] {
            state.counters.assume_busy(step.node);
            state.fence = Some(&fences::ENTERING);
        }
        if facts.has(tag::WAIT) {
            state.counters.wait(counters(self.chip).map(|counter| counter.limit(facts.number.into())));
            self.pass(state, 1);
        } else {
            self.check_waits(state, &step, found);
            let wait_states = self.wait_states(&step);
            state.recent.step(&self.rules, &step, wait_states);
            state.matrix.step(self.chip, self.graph, &step, wait_states);
            if self.may_replay {
                state.clause.step(self.graph, &step);
            }
            if let Some(event) = facts.event {
                state.counters.start(self.chip, event, &step);
            }
            state.vccz.update(self.chip, &state.counters, &step);
            state.fence = Fence::after(facts);
        }
        if state.offset_adds > 0 && facts.has(tag::SALU) && facts.bytes == 8 {
            found[earlier..].iter_mut().for_each(move_before_getpc);
        }
        state.offset_adds = if facts.has(tag::READS_PC) { 2 } else { state.offset_adds.saturating_sub(1) };
        // By the calling convention a function waits for everything, on entry and before it returns.
        if facts.has(tag::CALL) {
            *state = State::default();
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        // Of two such fences, one covers the queues of the other.
        let queues = |state: &State| state.fence.map_or(0, |fence| fence.queues);
        let (is_wider, is_longer) = (queues(from) > queues(into), from.offset_adds > into.offset_adds);
        if is_wider {
            into.fence = from.fence;
        }
        into.offset_adds = into.offset_adds.max(from.offset_adds);
        is_wider
            | is_longer
            | into.counters.join(&from.counters)
            | into.recent.join(&from.recent)
            | into.matrix.join(&from.matrix)
            | into.clause.join(from.clause)
            | into.vccz.join(from.vccz)
    }
}

/// An offset such as `table@rel32@hi+12` counts bytes from the `s_getpc_b64`, so nothing may come between.
fn move_before_getpc(hazard: &mut Hazard) {
    if let Remedy::Insert(insertions) = &hazard.remedy {
        hazard.remedy = Remedy::InsertBefore("the `s_getpc_b64`", insertions.clone());
    }
}
