//! The control-flow graph of decoded code.

use std::ops::Range;

use super::{Data, Flow};
use crate::backend::Selection;
use crate::hazard::Mode;

/// A place in [`Graph::nodes`].
pub type NodeId = u32;

#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// In its section.
    pub offset: u32,
    pub bytes: u8,
    /// False if it was written as data, or is padding.
    pub written: bool,
    /// Of the instruction in [`Self::instruction`].
    pub mode: Mode,
    /// Its place among the program's instructions, or else that of the last one before it.
    pub instruction: u32,
    pub(super) meaning: u32,
    /// Whether it has no branch target and simply goes on, which spares most nodes a look at their meaning.
    pub(super) is_plain: bool,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Empty for the block in which a subroutine's returns meet.
    pub nodes: Range<NodeId>,
    pub(super) edges: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// A place in [`Graph::blocks`].
    pub to: u32,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EdgeKind {
    Next,
    Jump,
    /// Into a subroutine.
    Call,
    /// From a subroutine's returns to after each call of it.
    Return,
    /// From a call to the next instruction, as a short cut for the way through a subroutine that is in the graph.
    OverCall,
    /// From a pop to the target of its push.
    Pop,
    /// From a push to its target, as a short cut for the way through a pop.
    OverPush,
}

/// What is known about one word, wherever it stands.
pub(super) struct Meaning<F> {
    pub flow: Flow,
    pub target: Option<Destination>,
    pub facts: F,
}

#[derive(Clone, Copy)]
pub(super) enum Destination {
    Distance(i64),
    Address(i64),
}

/// `F` is what an analysis wants to know about each instruction.
pub struct Graph<F> {
    /// Section by section, in order of address.
    pub nodes: Vec<Node>,
    /// In the order of their nodes.
    pub blocks: Vec<Block>,
    pub(super) edges: Vec<Edge>,
    pub(super) meanings: Vec<Meaning<F>>,
    /// Each instruction whose branch target is an instruction, with that one.
    pub(crate) branches: Vec<(NodeId, NodeId)>,
    /// The nodes of each section, in order of section.
    pub(crate) sections: Vec<(u32, Range<NodeId>)>,
    /// Whether a branch leads out of the part of a program that the graph was made of.
    pub(crate) leaves_part: bool,
}

impl<F> Graph<F> {
    pub fn facts(&self, node: NodeId) -> &F {
        &self.meaning(node).facts
    }

    pub fn flow(&self, node: NodeId) -> Flow {
        if self.nodes[node as usize].is_plain { Flow::NEXT } else { self.meaning(node).flow }
    }

    pub fn edges(&self, block: &Block) -> &[Edge] {
        &self.edges[block.edges.start as usize..block.edges.end as usize]
    }

    /// The instruction that a node's branch target names.
    pub fn target(&self, node: NodeId) -> Option<NodeId> {
        (!self.nodes[node as usize].is_plain).then_some(())?;
        self.branches.binary_search_by_key(&node, |&(from, _)| from).ok().map(|index| self.branches[index].1)
    }

    pub fn block_of(&self, node: NodeId) -> u32 {
        self.blocks.partition_point(|block| block.nodes.end <= node) as u32
    }

    fn meaning(&self, node: NodeId) -> &Meaning<F> {
        &self.meanings[self.nodes[node as usize].meaning as usize]
    }

    /// Where a node's branch target is, in a section that is loaded at `address`.
    pub fn target_offset(&self, node: NodeId, address: u64) -> Option<u64> {
        Some(match self.meaning(node).target? {
            Destination::Distance(distance) => {
                u64::from(self.nodes[node as usize].offset).wrapping_add_signed(distance)
            }
            Destination::Address(to) => to.cast_unsigned().wrapping_sub(address),
        })
    }

    /// The first of `nodes` that is not before `offset`.
    pub(crate) fn first_from(&self, nodes: &Range<NodeId>, offset: u64) -> NodeId {
        let within = &self.nodes[nodes.start as usize..nodes.end as usize];
        nodes.start + within.partition_point(|node| u64::from(node.offset) < offset) as u32
    }
}

/// The basic blocks of bare code: their bytes, and the blocks that can follow each. Returns lead nowhere.
pub fn blocks(selection: &Selection, code: &[u8], start: usize) -> Vec<(Range<usize>, Vec<Edge>)> {
    let graph = Graph::of_code(selection, code, start, Data::EndsPaths, |_| ());
    let describe = |block: &Block| {
        let (first, last) = (graph.nodes[block.nodes.start as usize], graph.nodes[block.nodes.end as usize - 1]);
        let edges =
            graph.edges(block).iter().filter(|edge| !matches!(edge.kind, EdgeKind::Return | EdgeKind::OverPush));
        (first.offset as usize..last.offset as usize + usize::from(last.bytes), edges.copied().collect())
    };
    graph.blocks.iter().filter(|block| !block.nodes.is_empty()).map(describe).collect()
}
