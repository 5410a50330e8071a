//! Finds the registers that a variable-latency instruction may still read or write, from the barriers in the source.
//!
//! Automatic mode would add a wait before such a register is used again. Where the source has its own control codes,
//! the register must be left alone instead.

use std::collections::BTreeMap;

use super::Problem;
use crate::backend::pipeline::Kind;
use crate::flow::{Cell, Dataflow, Effects, Step, solve};

struct Rules<'a, 'b>(&'a Problem<'b>);

impl Dataflow for Rules<'_, '_> {
    type Facts = Effects;
    /// A cell that is written, and one that is in flight.
    type Finding = (Cell, Cell);
    /// For each cell, the barriers that cover it (waiting for any one is enough), and its queues.
    type State = BTreeMap<Cell, (u8, u8)>;

    fn step(&self, state: &mut Self::State, Step { node, .. }: Step<Effects>, found: &mut Vec<(Cell, Cell)>) {
        let effects = (self.0.code.effects)(node);
        let behaviour = &effects.behaviour;
        let waited = behaviour.waits.iter().rev().fold(0, |mask, wait| mask << 1 | u8::from(wait.is_some()));
        let is_sure = behaviour.kind == Kind::Barrier || self.0.placed(node).is_open && behaviour.is_late;
        state.retain(|_, &mut (barriers, _)| barriers & waited == 0 && (barriers != 0 || !is_sure));
        found.extend(effects.writes().flat_map(|cell| state.keys().map(move |&busy| (cell, busy))));
        if behaviour.is_late && behaviour.stall.is_some() && !self.0.placed(node).is_open {
            let barriers = behaviour.signals.iter().fold(0, |mask, &(barrier, _)| mask | 1 << barrier);
            let same_unit = state.values_mut().filter(|(_, queues)| *queues == behaviour.queues());
            same_unit.for_each(|(covering, _)| *covering |= barriers);
            let cells = effects.touches.iter().flat_map(|touch| touch.cells.clone());
            state.extend(cells.map(|cell| (cell, (barriers, behaviour.queues()))));
        }
    }

    fn join(&self, into: &mut Self::State, from: &Self::State) -> bool {
        let mut has_changed = false;
        for (&cell, &(barriers, queues)) in from {
            let joined = into.get(&cell).map_or((barriers, queues), |&(known, own)| (known & barriers, own));
            has_changed |= into.insert(cell, joined) != Some(joined);
        }
        has_changed
    }
}

pub(super) fn clashes(problem: &Problem) -> Vec<(Cell, Cell)> {
    solve(problem.code.graph, &Rules(problem))
}
