//! Runs all the checks along the paths of a program.

use gpuas_mc::flow::{Block, Dataflow, Edge, EdgeKind, NodeId, Step, Transfer};
use gpuas_mc::hazard::Hazard;

use super::barriers::{InFlight, Trust};
use super::facts::Facts;
use super::operands::Guard;
use super::predicates::{Condition, Known};
use super::{Code, issue, stalls};
use crate::sass::tag;

pub(super) struct Checker<'a> {
    pub code: &'a Code<'a>,
    /// Whether code that is not scheduled needs barriers too.
    pub is_strict: bool,
}

#[derive(Clone, Default)]
pub struct State {
    known: Known,
    in_flight: InFlight,
    recent: stalls::Recent,
    previous: issue::Previous,
}

impl State {
    fn restate(&mut self, new: impl Fn(Condition) -> Condition) {
        self.in_flight.restate(&new);
        self.recent.restate(&new);
    }
}

impl Checker<'_> {
    /// The guard that holds for the threads that leave `transfer` by an edge of this kind.
    fn passed(&self, transfer: NodeId, edge: EdgeKind) -> Option<Guard> {
        let graph = self.code.graph;
        let facts = graph.facts(transfer);
        if facts.guard == Guard::ALWAYS || graph.flow(transfer).transfer == Transfer::None {
            return None;
        }
        // `BRA.U` falls through with all threads unless all of them would branch. At the end of a loop it is useful
        // only if they always agree.
        let may_keep_all = facts.is_unanimous && graph.target(transfer).is_none_or(|target| target > transfer);
        match edge {
            EdgeKind::Next if may_keep_all || facts.has(tag::CONDITIONAL) => None,
            EdgeKind::Next => Some(facts.guard.opposite()),
            _ => Some(facts.guard),
        }
    }
}

impl Dataflow for Checker<'_> {
    type Finding = Hazard;
    type Facts = Facts;
    type State = State;

    fn step(&self, state: &mut State, step: Step<Facts>, found: &mut Vec<Hazard>) {
        let Some(issued) = self.code.issued(step.node) else { return };
        state.in_flight.check(self.code, issued, &state.known, found);
        if self.is_strict || !issued.is_unscheduled() {
            state.in_flight.start(issued, Trust::Compilers(&state.known));
        }
        state.recent.step(self.code, issued, &state.known, found);
        state.previous.step(self.code, issued, found);
        if let Some(change) = state.known.step(issued.facts) {
            state.restate(|condition| change.apply(condition));
        }
        // An unknown function may write any predicate.
        if self.code.calls_unseen(step.node) {
            state.known = Known::nothing();
            state.restate(|_| Condition::ALWAYS);
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        into.known.join(&from.known)
            | into.in_flight.join(&from.in_flight)
            | into.recent.join(&from.recent)
            | into.previous.join(&from.previous)
    }

    fn start(&self, _: u32) -> State {
        State { known: Known::nothing(), ..State::default() }
    }

    fn cross(&self, state: &State, from: &Block, edge: Edge) -> Option<State> {
        let changed = |change: &dyn Fn(&mut State)| {
            let mut state = state.clone();
            change(&mut state);
            Some(state)
        };
        match from.nodes.clone().next_back() {
            // This edge leads from a subroutine's merged returns to the block after one of its calls.
            None => changed(&|state| state.in_flight.return_to(edge.to - 1)),
            Some(call) if edge.kind == EdgeKind::Call => {
                changed(&|state| state.in_flight.call_from(self.code.graph.block_of(call)))
            }
            Some(last) => {
                let guard = self.passed(last, edge.kind)?;
                changed(&|state| {
                    let given = state.known.assume(guard);
                    state.restate(|condition| condition.and(given));
                    let graph = self.code.graph;
                    if edge.kind == EdgeKind::Jump
                        && graph.facts(last).may_skip_waits
                        && graph.target(last) > Some(last)
                    {
                        state.in_flight.doubt_results();
                    }
                })
            }
        }
    }
}
