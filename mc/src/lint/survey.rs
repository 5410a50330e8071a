//! The kernels of a program, with the code that each can run.

use fixedbitset::FixedBitSet;

use crate::backend::Entry;
use crate::flow::{Cell, Cells, Effects, Graph, NodeId, Reach, RegisterCounts};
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
    /// Whether the code can lead out of the part of the program that was surveyed.
    pub(super) leaves_part: bool,
}

/// How much is worked out about each instruction.
#[derive(Clone, Copy)]
pub enum Detail {
    Full,
    /// Nothing about its timing or its guard.
    Outline,
}

impl Program<'_> {
    pub(crate) fn effects(&self, cells: &Cells, detail: Detail) -> Graph<Effects> {
        let program = Program { selection: &self.selection.for_analysis(), ..*self };
        match detail {
            Detail::Full => program.graph(|inst| cells.effects(inst)),
            Detail::Outline => {
                Graph::of_program(&program, self.selection.target.pipeline.control_code, |inst| cells.outline(inst))
            }
        }
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        (self.selection.target.pipeline.entries)(self.selection, self.object, self.kernels)
    }
}

impl Survey {
    /// Leaves out the entries that have no code.
    pub fn new(program: &Program, entries: Vec<Entry>, detail: Detail) -> Self {
        let cells = Cells::new(program.selection);
        let graph = program.effects(&cells, detail);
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
        let mut is_last = FixedBitSet::with_capacity(self.cells.count() as usize);
        let touches = kernel.nodes.iter().flat_map(|&node| &self.graph.facts(node).touches);
        touches.for_each(|touch| is_last.insert(touch.cells.end as usize - 1));
        is_last.ones().filter_map(|cell| self.cells.register(cell as Cell)).for_each(|reg| counts.raise(reg));
        counts
    }
}
