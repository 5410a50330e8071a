//! Liveness analysis: finds the registers whose values may still be read.
//!
//! A write under a guard or a lane mask leaves the old value in some threads. It still ends that value's live range if
//! none of those threads can read it, that is, if the reads have the same guard or come before the mask changes.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Cell, Code, NodeId, Written};
use crate::backend::pipeline::Guard;

/// A predicate and its value.
type Condition = (Cell, bool);

/// The threads that may read a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Readers {
    /// The active threads in which these conditions hold. Dropping a condition is conservative.
    Active([Option<Condition>; 2]),
    All,
}

impl Readers {
    fn meet(self, condition: Condition) -> bool {
        matches!(self, Self::Active(known) if known.contains(&Some(condition)))
    }

    fn keeping(self, holds: impl Fn(Condition) -> bool) -> Self {
        match self {
            Self::Active(known) => Self::Active(known.map(|known| known.filter(|&known| holds(known)))),
            Self::All => self,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Live(FxHashMap<Cell, Readers>);

impl Live {
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell> + '_ {
        self.0.keys().copied()
    }

    pub fn contains(&self, cell: Cell) -> bool {
        self.0.contains_key(&cell)
    }

    pub fn insert(&mut self, cell: Cell) {
        self.add(cell, Readers::All);
    }

    /// Returns whether the set changed.
    fn add(&mut self, cell: Cell, readers: Readers) -> bool {
        let old = self.0.get(&cell).copied();
        let new = match old {
            Some(old) if readers != Readers::All => old.keeping(|condition| readers.meet(condition)),
            _ => readers,
        };
        self.0.insert(cell, new) != Some(new)
    }
}

pub struct Liveness<'a> {
    code: Code<'a>,
    written: &'a Written,
    /// Adds the cells that code outside the graph may read after a node.
    unseen: &'a dyn Fn(NodeId, &mut Live),
    /// The cells that some instruction has as its guard.
    predicates: FixedBitSet,
    /// For each node, whether some lanes may be switched off there.
    is_narrowed: Vec<bool>,
    /// The live-out set of each block.
    after: Vec<Live>,
}

impl<'a> Liveness<'a> {
    pub fn of(code: Code<'a>, written: &'a Written, unseen: &'a dyn Fn(NodeId, &mut Live)) -> Self {
        let (graph, mut predicates) = (code.graph, FixedBitSet::new());
        for node in 0..graph.nodes.len() as NodeId {
            if let Guard::When(cell, _) = (code.effects)(node).guard {
                predicates.grow_and_insert(cell as usize);
            }
        }
        let after = vec![Live::default(); graph.blocks.len()];
        let mut liveness = Self { code, written, unseen, predicates, is_narrowed: narrowed(code), after };
        let mut sources = vec![Vec::new(); graph.blocks.len()];
        for (from, block) in graph.blocks.iter().enumerate() {
            graph.edges(block).iter().for_each(|edge| sources[edge.to as usize].push(from));
        }
        let mut waiting: BTreeSet<usize> = (0..graph.blocks.len()).collect();
        while let Some(block) = waiting.pop_last() {
            let before = liveness.walk_block(block, &mut |_, _| ());
            for &from in &sources[block] {
                let may_hold = |cell: Cell| written.after[from].as_ref().is_none_or(|set| set.contains(cell as usize));
                for (&cell, &readers) in before.0.iter().filter(|(cell, _)| may_hold(**cell)) {
                    if liveness.after[from].add(cell, readers) {
                        waiting.insert(from);
                    }
                }
            }
        }
        liveness
    }

    /// Gives each node with what is live after it, each block from its end.
    pub fn walk(&self, visit: &mut dyn FnMut(NodeId, &Live)) {
        (0..self.after.len()).for_each(|block| _ = self.walk_block(block, visit));
    }

    fn walk_block(&self, block: usize, visit: &mut dyn FnMut(NodeId, &Live)) -> Live {
        let mut live = self.after[block].clone();
        for node in self.code.graph.blocks[block].nodes.clone().rev() {
            (self.unseen)(node, &mut live);
            visit(node, &live);
            self.step_back(node, &mut live);
        }
        live
    }

    fn step_back(&self, node: NodeId, live: &mut Live) {
        let effects = (self.code.effects)(node);
        for cell in effects.writes().filter(|&cell| self.predicates.contains(cell as usize)) {
            live.0.values_mut().for_each(|readers| *readers = readers.keeping(|(own, _)| own != cell));
        }
        if effects.behaviour.changes_lanes {
            live.0.values_mut().for_each(|readers| *readers = Readers::All);
        }
        for touch in effects.touches.iter().filter(|touch| touch.writes && !touch.is_partial) {
            for cell in touch.cells.clone() {
                let Some(&readers) = live.0.get(&cell) else { continue };
                let left = match (effects.guard, readers) {
                    (_, Readers::All) if touch.is_masked && self.is_narrowed[node as usize] => Some(readers),
                    (Guard::Always, _) => None,
                    (Guard::When(own, value), _) if readers.meet((own, value)) => None,
                    (Guard::When(own, value), Readers::Active([first, _]))
                        if !effects.writes().any(|written| written == own) =>
                    {
                        Some(Readers::Active([first.or(Some((own, !value))), Some((own, !value))]))
                    }
                    _ => Some(readers),
                };
                _ = match left {
                    Some(left) => live.0.insert(cell, left),
                    None => live.0.remove(&cell),
                };
            }
        }
        for cell in effects.reads() {
            let readers = match effects.guard {
                _ if effects.behaviour.crosses_lanes => Readers::All,
                Guard::When(own, value) if own != cell => Readers::Active([Some((own, value)), None]),
                _ => Readers::Active([None; 2]),
            };
            live.add(cell, readers);
        }
        self.written.first_uses_at(node).for_each(|cell| _ = live.0.remove(&cell));
    }
}

/// Marks every node that is reachable from a change of the active lanes.
fn narrowed(Code { graph, effects, .. }: Code) -> Vec<bool> {
    let mut is_narrowed = vec![false; graph.nodes.len()];
    let mut is_left = vec![false; graph.blocks.len()];
    let changes = (0..graph.nodes.len() as NodeId).filter(|&node| effects(node).behaviour.changes_lanes);
    let mut pending: Vec<(u32, NodeId)> = changes.map(|node| (graph.block_of(node), node)).collect();
    while let Some((index, from)) = pending.pop() {
        let block = &graph.blocks[index as usize];
        let rest = is_narrowed[from as usize..block.nodes.end as usize].iter_mut();
        rest.take_while(|is_narrowed| !**is_narrowed).for_each(|is_narrowed| *is_narrowed = true);
        if !std::mem::replace(&mut is_left[index as usize], true) {
            pending.extend(graph.edges(block).iter().map(|edge| (edge.to, graph.blocks[edge.to as usize].nodes.start)));
        }
    }
    is_narrowed
}
