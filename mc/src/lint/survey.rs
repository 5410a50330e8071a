//! The kernels of a program, with the code that each can run.

use crate::backend::Entry;
use crate::flow::{Cells, Effects, Graph, NodeId, Reach, RegisterCounts};
use crate::hazard::Program;
use crate::isa::Word;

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
    /// Whether the code can lead out of the part of the program that was surveyed.
    pub(super) leaves_part: bool,
}

impl Program<'_> {
    pub(crate) fn effects(&self, cells: &Cells, ignored: Word) -> Graph<Effects> {
        let program = Program { selection: &self.selection.for_analysis(), ..*self };
        Graph::of_program(&program, ignored, |inst| cells.effects(inst))
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        (self.selection.target.pipeline.entries)(self.selection, self.object, self.kernels)
    }
}

impl Survey {
    /// Leaves out the entries that have no code. The `ignored` bits of each instruction are not decoded.
    pub fn new(program: &Program, entries: Vec<Entry>, ignored: Word) -> Self {
        let cells = Cells::new(program.selection);
        let graph = program.effects(&cells, ignored);
        let reach = Reach::new(program.selection, program.object, &graph, |effects| effects.behaviour.may_lead_far);
        let reached = |entry: Entry| {
            let start = graph.node_at((entry.section, entry.offset))?;
            Some(Reached { entry, start, nodes: reach.from(start) })
        };
        let leaves_part = graph.leaves_part || !reach.elsewhere.iter().all(|&place| program.part.holds(place));
        Self { kernels: entries.into_iter().filter_map(reached).collect(), cells, graph, leaves_part }
    }

    pub fn counts(&self, kernel: &Reached) -> RegisterCounts {
        let mut counts = RegisterCounts::default();
        kernel.nodes.iter().for_each(|&node| self.cells.add_counts(&mut counts, self.graph.facts(node)));
        counts
    }
}
