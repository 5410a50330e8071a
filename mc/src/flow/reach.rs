//! The code that a kernel runs: its own, and what it calls or jumps to.

use std::ops::Range;

use gpuas_objfmt::elf::{et, stt};
use gpuas_objfmt::{Object, Place, SectionId, Symbol};
use rustc_hash::FxHashSet;

use super::{EdgeKind, Graph, NodeId, Transfer};
use crate::backend::Selection;

/// Where a symbol stands in its section.
pub fn place_of(object: &Object, symbol: &Symbol) -> Option<(SectionId, u64)> {
    let Place::Section(id) = symbol.place else { return None };
    let base = if object.header.kind == et::DYN { object.sections.get(id.0 as usize)?.address } else { 0 };
    Some((id, symbol.value.checked_sub(base)?))
}

pub struct Reach<'a, F> {
    graph: &'a Graph<F>,
    /// Each node that refers to code without a graph edge, paired with that target. The list is sorted.
    far: Vec<(NodeId, NodeId)>,
    /// The function entries, sorted. Code that falls through into one must have ended in a call that never returns.
    functions: Vec<NodeId>,
    /// The places in code that a node leads to, and that the graph does not hold.
    pub(crate) elsewhere: Vec<(SectionId, u64)>,
}

impl<'a, F> Reach<'a, F> {
    pub fn new(selection: &Selection, object: &Object, graph: &'a Graph<F>, may_lead_far: fn(&F) -> bool) -> Self {
        let (mut far, mut elsewhere) = (Vec::new(), Vec::new());
        for (id, nodes) in &graph.sections {
            for node in nodes.clone().filter(|&node| may_lead_far(graph.facts(node)) && graph.target(node).is_none()) {
                let offset = graph.nodes[node as usize].offset.into();
                let place = (selection.target.pipeline.far_target)(&selection.machine, object, SectionId(*id), offset);
                match place.and_then(|place| graph.node_at(place)) {
                    Some(to) => far.push((node, to)),
                    None => elsewhere.extend(place.filter(|&(home, _)| object.section(home).is_code())),
                }
            }
        }
        let symbols = object.symbols.iter().filter(|symbol| symbol.kind == stt::FUNC);
        let mut functions: Vec<_> = symbols.filter_map(|symbol| graph.node_at(place_of(object, symbol)?)).collect();
        functions.sort_unstable();
        Self { graph, far, functions, elsewhere }
    }

    /// The nodes reachable from `start`, sorted and without duplicates.
    pub fn from(&self, start: NodeId) -> Vec<NodeId> {
        let (graph, mut seen, mut pending) = (self.graph, FxHashSet::default(), vec![start]);
        let mut nodes = Vec::new();
        while let Some(first) = pending.pop() {
            if !seen.insert(first) {
                continue;
            }
            let block = &graph.blocks[graph.block_of(first) as usize];
            let next_function = self.functions.get(self.functions.partition_point(|&at| at <= first)).copied();
            let run: Range<NodeId> = first..next_function.map_or(block.nodes.end, |at| at.min(block.nodes.end));
            let far = &self.far[self.far.partition_point(|&(from, _)| from < first)..];
            pending.extend(far.iter().take_while(|(from, _)| run.contains(from)).map(|&(_, to)| to));
            for edge in graph.edges(block).iter().filter(|_| run.end == block.nodes.end) {
                let to = graph.blocks[edge.to as usize].nodes.start;
                match edge.kind {
                    EdgeKind::Return => {}
                    EdgeKind::Next | EdgeKind::OverCall if next_function == Some(to) => {}
                    _ => pending.push(to),
                }
            }
            nodes.extend(run);
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }
}

impl<F> Graph<F> {
    /// The instruction at a place, or after the metadata that stands there.
    pub fn node_at(&self, (section, offset): (SectionId, u64)) -> Option<NodeId> {
        const LONGEST_METADATA: u64 = 8;
        let (_, nodes) = &self.sections[self.sections.binary_search_by_key(&section.0, |&(id, _)| id).ok()?];
        let node = self.first_from(nodes, offset);
        (node < nodes.end && u64::from(self.nodes[node as usize].offset) - offset <= LONGEST_METADATA).then_some(node)
    }

    /// The calls and jumps whose continuation is not in the graph, in order.
    pub fn ways_out_of_sight(&self) -> Vec<NodeId> {
        let returns = self.edges.iter().filter(|edge| edge.kind == EdgeKind::Return);
        let returned_to: FxHashSet<u32> = returns.map(|edge| edge.to).collect();
        let lasts =
            (0..).zip(&self.blocks).filter_map(|(index, block)| Some((index, block.nodes.clone().next_back()?)));
        let is_lost = |&(index, last): &(u32, NodeId)| match self.flow(last).transfer {
            Transfer::Call => !returned_to.contains(&(index + 1)),
            Transfer::Jump => self.target(last).is_none(),
            _ => false,
        };
        lasts.filter(is_lost).map(|(_, last)| last).collect()
    }

    /// The loops, sorted by start. Each runs from the target of a backward jump to the last jump to that target.
    pub fn loops(&self) -> Vec<Range<NodeId>> {
        let backward =
            self.branches.iter().filter(|&&(from, to)| to < from && self.flow(from).transfer == Transfer::Jump);
        let mut ends = std::collections::BTreeMap::new();
        ends.extend(backward.map(|&(from, to)| (to, from + 1)));
        ends.into_iter().map(|(start, end)| start..end).collect()
    }
}
