//! GFX6's hazards: the counters that `s_waitcnt` waits on, and the wait states between some pairs of instructions.

mod counters;
mod facts;
mod wait_states;

use facts::Facts;

use super::table::tag;
use crate::hazard::{Flow, Hazard, Program, Report, Rules, Step, Transfer};
use crate::isa::Inst;

pub fn flow(inst: &Inst) -> Flow {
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
    program.check(&Model, Facts::of, report);
}

struct Model;

#[derive(Clone, Default)]
struct State {
    counters: counters::Outstanding,
    recent: wait_states::Recent,
}

impl Rules for Model {
    type Facts = Facts;
    type State = State;

    fn step(&self, state: &mut State, step: Step<Facts>, found: &mut Vec<Hazard>) {
        let inserted = state.counters.step(&step, found);
        state.recent.pass(inserted);
        state.recent.step(&step, found);
        // By the calling convention a function waits for everything, on entry and before it returns.
        if step.facts.has(tag::CALL) {
            *state = State::default();
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        into.counters.join(&from.counters) | into.recent.join(&from.recent)
    }
}
