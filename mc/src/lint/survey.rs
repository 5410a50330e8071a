//! The kernels of a program, with the code that each can run.

use crate::backend::Entry;
use crate::flow::{Cells, Effects, Graph, NodeId, Reach, RegisterCounts};
use crate::hazard::Program;

pub struct Reached {
    pub entry: Entry,
    pub start: NodeId,
    /// In order.
    pub nodes: Vec<NodeId>,
}

pub struct Survey {
    pub cells: Cells,
    pub graph: Graph<Effects>,
    pub kernels: Vec<Reached>,
}

impl Program<'_> {
    pub(crate) fn effects(&self, cells: &Cells) -> Graph<Effects> {
        Graph::of_program(&self.selection.for_analysis(), self.object, self.instructions, |inst| cells.effects(inst))
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        (self.selection.target.pipeline.entries)(self.selection, self.object, self.kernels)
    }
}

impl Survey {
    /// None if there is no kernel, unless the graph is wanted `anyway`.
    pub fn of(program: &Program, anyway: bool) -> Option<Self> {
        Some(program.entries())
            .filter(|entries| anyway || !entries.is_empty())
            .map(|entries| Self::with(program, entries))
    }

    /// Leaves out the entries that have no code.
    pub fn with(program: &Program, entries: Vec<Entry>) -> Self {
        let cells = Cells::new(program.selection);
        let graph = program.effects(&cells);
        let reach = Reach::new(program.selection, program.object, &graph, |effects| effects.behaviour.may_lead_far);
        let reached = |entry: Entry| {
            let start = graph.node_at((entry.section, entry.offset))?;
            Some(Reached { entry, start, nodes: reach.from(start) })
        };
        Self { kernels: entries.into_iter().filter_map(reached).collect(), cells, graph }
    }

    pub fn counts(&self, kernel: &Reached) -> RegisterCounts {
        let mut counts = RegisterCounts::default();
        kernel.nodes.iter().for_each(|&node| self.cells.add_counts(&mut counts, self.graph.facts(node)));
        counts
    }
}
