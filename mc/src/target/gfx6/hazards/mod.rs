//! GFX6's hazards: the counters that `s_waitcnt` waits on, and the wait states between some pairs of instructions.

mod counters;
mod facts;
mod wait_states;

use facts::Facts;

use super::table::tag;
use crate::hazard::{Flow, Hazard, Program, Remedy, Report, Rules, Step, Transfer};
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
    /// How many more instructions may be those that add an offset to the result of `s_getpc_b64`.
    offset_adds: u8,
}

impl Rules for Model {
    type Facts = Facts;
    type State = State;

    fn step(&self, state: &mut State, step: Step<Facts>, found: &mut Vec<Hazard>) {
        let (facts, earlier) = (step.facts, found.len());
        let inserted = state.counters.step(&step, found);
        state.recent.pass(inserted);
        state.recent.step(&step, found);
        // Their offsets, as in `table@rel32@hi+12`, count bytes from there, so nothing may come between.
        let adds_offset = state.offset_adds > 0 && facts.has(tag::SALU) && facts.bytes == 8;
        for hazard in found[earlier..].iter_mut().filter(|_| adds_offset) {
            if let Remedy::Insert(lines) = &hazard.remedy {
                let advice = format!("insert `{}` before the `s_getpc_b64`", lines.join("` and `"));
                hazard.remedy = Remedy::Change(advice, None);
            }
        }
        state.offset_adds = if facts.has(tag::READS_PC) { 2 } else { state.offset_adds.saturating_sub(1) };
        // By the calling convention a function waits for everything, on entry and before it returns.
        if facts.has(tag::CALL) {
            *state = State::default();
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        let grows = from.offset_adds > into.offset_adds;
        into.offset_adds = into.offset_adds.max(from.offset_adds);
        grows | into.counters.join(&from.counters) | into.recent.join(&from.recent)
    }
}
