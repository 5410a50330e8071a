//! AMD's hazards: the counters of operations in flight, the wait states of GCN, and the workarounds of RDNA.

mod clauses;
mod counters;
mod facts;
mod fences;
mod functions;
mod matrix;
mod queues;
mod rdna;
mod rules;
mod vccz;
mod wait_states;
pub mod waits;

use facts::Facts;
pub use facts::passes;
use fences::Fence;
use gpuas_mc::flow::{Dataflow, Flow, Graph, NodeId, Step, Transfer, solve};
use gpuas_mc::hazard::{DISPUTED, Hazard, Program, Remedy, Report};
use gpuas_mc::isa::{Chip, Inst};
pub use queues::Event;
use queues::{Queue, queues_of};
pub use rdna::delays::{SCALAR_CYCLES, TRANSCENDENTAL_CYCLES, VECTOR_CYCLES};
use rules::Rules;
use wait_states::Shortfall;

use super::object::may_replay;
use super::registers::VCC;
use super::table::{class, generation, inst, tag};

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
    let workarounds = rdna::Workarounds::of(machine.chip, &graph);
    // Some disputed workarounds are followed only if an instruction anywhere in the program needs them.
    report.needs_whole = wants_disputed && workarounds.is_some();
    let model = Model { chip: machine.chip, graph: &graph, rules, workarounds, functions, wants_disputed, may_replay };
    let mut hazards = solve(&graph, &model);
    if automatic && report.takes_edits && machine.chip.is_since(generation::GFX11) {
        hazards.append(&mut rdna::delays::plan(&graph, &hazards));
    }
    report.add(program, &graph, hazards);
}

struct Model<'a> {
    chip: &'a Chip,
    graph: &'a Graph<Facts<'a>>,
    rules: Rules,
    /// None before GFX10.
    workarounds: Option<rdna::Workarounds<'a>>,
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
    rdna: rdna::State,
}

impl Model<'_> {
    /// Whether automatic mode cannot see the code that comes next, so that it must leave nothing unfinished.
    fn loses_sight(&self, step: &Step<Facts>) -> bool {
        let is_far_branch = || step.facts.has(tag::BRANCH) && self.graph.target(step.node).is_none();
        step.mode.automatic && step.written && (step.facts.has(tag::CALL) || is_far_branch())
    }

    /// Whether all that guards registers must end before it.
    fn leaves(&self, step: &Step<Facts>) -> bool {
        let keeps_all = self.wants_disputed || step.mode.automatic;
        self.loses_sight(step) || keeps_all && step.facts.has(tag::CALL | tag::INDIRECT)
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
        let inserted = if facts.id == inst::S_CLAUSE && step.mode.automatic {
            // A wait cannot stand within a clause.
            let members: Vec<_> = clause_members(self.graph, step.node).map(|node| self.graph.facts(node)).collect();
            state.counters.check_operands(self.chip, &members, step, found)
        } else {
            state.counters.check_operands(self.chip, &[facts], step, found)
        };
        self.pass(state, inserted);
        self.check_wait_states(state, step, self.leaves(step), found);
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
            state.counters.assume_busy(queues_of(self.chip), step.node);
            state.fence = Some(&fences::ENTERING);
            self.workarounds.iter().for_each(|all| all.enter(&mut state.rdna));
        }
        facts.wait.inspect(|&wait| state.counters.wait(wait));
        if self.workarounds.is_some()
            && matches!(facts.id, inst::S_ANDN2_B32 | inst::S_ANDN2_B64)
            && facts.writes(class::EXEC)
        {
            state.counters.switch_lanes();
        }
        if facts.id == inst::S_BARRIER_WAIT {
            state.counters.receive_status();
        }
        if facts.has(tag::WAIT) {
            self.pass(state, 1);
        } else {
            self.check_waits(state, &step, found);
            if self.workarounds.is_none() {
                let wait_states = self.wait_states(&step);
                state.recent.step(&self.rules, &step, wait_states);
                state.matrix.step(self.chip, self.graph, &step, wait_states);
            }
            if self.may_replay {
                state.clause.step(self.graph, &step);
            }
            if let Some(event) = facts.event {
                state.counters.start(self.chip, event, &step);
            }
            if self.workarounds.is_none() {
                state.vccz.update(self.chip, &state.counters, &step);
            }
            state.fence = Fence::after(facts);
        }
        if found.len() > earlier && is_within_address(self.graph, step.node) {
            found[earlier..].iter_mut().for_each(move_before_getpc);
        }
        self.workarounds.iter().for_each(|all| all.step(&mut state.rdna, &step, self.leaves(&step), found));
        // By the calling convention a function waits for everything but its stores, on entry and before it returns.
        if facts.has(tag::CALL) {
            *state = State::default();
            state.counters.assume_busy(queues_of(self.chip) & Queue::Stores.bit(), step.node);
            self.workarounds.iter().for_each(|all| all.enter(&mut state.rdna));
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        // Of two such fences, one covers the queues of the other.
        let queues = |state: &State| state.fence.map_or(0, |fence| fence.queues);
        let is_wider = queues(from) > queues(into);
        if is_wider {
            into.fence = from.fence;
        }

        is_wider
            | into.rdna.join(&from.rdna)
            | into.counters.join(&from.counters)
            | into.recent.join(&from.recent)
            | into.matrix.join(&from.matrix)
            | into.clause.join(from.clause)
            | into.vccz.join(from.vccz)
    }
}

/// The instructions that an `s_clause` keeps together. None for another instruction.
fn clause_members(graph: &Graph<Facts>, node: NodeId) -> std::ops::Range<NodeId> {
    let facts = graph.facts(node);
    let count = if facts.id == inst::S_CLAUSE { NodeId::from(facts.number % 64) + 1 } else { 0 };
    node + 1..(node + 1 + count).min(graph.nodes.len() as NodeId)
}

/// Whether an instruction is after an `s_getpc_b64`, and no later than the second addition to its result.
fn is_within_address(graph: &Graph<Facts>, node: NodeId) -> bool {
    const LONGEST: NodeId = 6;
    let adds = |node: &NodeId| graph.facts(*node).has(tag::SALU) && graph.facts(*node).bytes == 8;
    let belongs = |node: &NodeId| {
        adds(node) || graph.facts(*node).has(tag::WAIT) || graph.facts(*node).id == inst::S_SEXT_I32_I16
    };
    (node.saturating_sub(LONGEST)..node).rfind(|&before| graph.facts(before).has(tag::READS_PC)).is_some_and(|start| {
        let following = (start + 1..graph.nodes.len() as NodeId).take(LONGEST as usize).take_while(belongs);
        following.filter(adds).take(2).any(|addition| addition >= node)
    })
}

/// An offset such as `table@rel32@hi+12` counts bytes from the `s_getpc_b64`, so nothing may come between.
fn move_before_getpc(hazard: &mut Hazard) {
    if let Remedy::Insert(insertions) = &hazard.remedy {
        hazard.remedy = Remedy::InsertBefore("the `s_getpc_b64`", insertions.clone());
    }
}
