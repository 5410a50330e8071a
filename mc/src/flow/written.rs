//! A dataflow analysis that finds the registers that may have been written at each point.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::{Cell, Cells, Dataflow, EdgeKind, Effects, Graph, NodeId, Step, Touch, Transfer, solve};

/// A graph, and what each of its nodes does. That may differ from the graph's own facts.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub cells: &'a Cells,
    pub graph: &'a Graph<Effects>,
    pub effects: &'a dyn Fn(NodeId) -> &'a Effects,
}

pub struct Written {
    /// Each instruction with a cell that it uses, and that no path has written before.
    pub first_uses: Vec<(NodeId, Cell)>,
    /// At the end of each block that has nodes.
    pub after: Vec<Option<FixedBitSet>>,
}

enum Finding {
    FirstUse(NodeId, Cell),
    End(NodeId, FixedBitSet),
}

struct Rules<'a> {
    code: Code<'a>,
    given: &'a dyn Fn(NodeId, &mut FixedBitSet),
    /// Whether a block ends with each node.
    ends: Vec<bool>,
}

impl Dataflow for Rules<'_> {
    type Facts = Effects;
    type Finding = Finding;
    type State = FixedBitSet;

    fn step(&self, state: &mut FixedBitSet, Step { node, .. }: Step<Effects>, found: &mut Vec<Finding>) {
        (self.given)(node, state);
        let (effects, stack) = ((self.code.effects)(node), |kind| Some(self.code.cells.stack(kind)));
        let (popped, pushed) = match self.code.graph.flow(node).transfer {
            Transfer::Pop(kind) => (stack(kind), None),
            Transfer::Push(kind) => (None, stack(kind)),
            _ => (None, None),
        };
        // Most instructions touch only registers that have been written.
        let is_new = |touch: &Touch| !touch.cells.clone().all(|cell| state.contains(cell as usize));
        if popped.is_some() || pushed.is_some() || effects.touches.iter().any(is_new) {
            let used = effects.touches.iter().flat_map(|touch| touch.cells.clone()).chain(popped);
            found.extend(used.filter(|&cell| !state.contains(cell as usize)).map(|cell| Finding::FirstUse(node, cell)));
            effects.writes().chain(pushed).for_each(|cell| state.grow_and_insert(cell as usize));
        }
        if self.ends[node as usize] {
            found.push(Finding::End(node, state.clone()));
        }
    }

    fn join(&self, into: &mut FixedBitSet, from: &FixedBitSet) -> bool {
        let is_new = !from.is_subset(into);
        into.union_with(from);
        is_new
    }

    fn follows(&self, _: EdgeKind) -> bool {
        true
    }
}

impl Written {
    /// `given` adds the cells that are initialised before a node even though no instruction in the graph wrote them.
    pub fn of(code: Code, given: &dyn Fn(NodeId, &mut FixedBitSet)) -> Self {
        let graph = code.graph;
        let mut ends = vec![false; graph.nodes.len()];
        graph
            .blocks
            .iter()
            .filter_map(|block| block.nodes.clone().next_back())
            .for_each(|last| ends[last as usize] = true);
        let mut written = Self { first_uses: Vec::new(), after: vec![None; graph.blocks.len()] };
        let effects = |node| (code.effects)(node);
        for finding in solve(graph, &Rules { code: Code { effects: &effects, ..code }, given, ends }) {
            match finding {
                Finding::FirstUse(node, cell) => written.first_uses.push((node, cell)),
                Finding::End(node, state) => written.after[graph.block_of(node) as usize] = Some(state),
            }
        }
        written
    }

    pub fn first_uses_in(&self, nodes: Range<NodeId>) -> &[(NodeId, Cell)] {
        let before = |node| self.first_uses.partition_point(|&(at, _)| at < node);
        &self.first_uses[before(nodes.start)..before(nodes.end)]
    }

    pub fn first_uses_at(&self, node: NodeId) -> impl Iterator<Item = Cell> + '_ {
        self.first_uses_in(node..node + 1).iter().map(|&(_, cell)| cell)
    }
}
