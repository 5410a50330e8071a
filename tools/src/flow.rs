//! The control-flow graph of raw machine code.

use std::ops::Range;

use gpuas_mc::flow::{self, EdgeKind};

use crate::Disassembler;

/// A basic block: instructions that are entered only at the first and left only at the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    range: Range<usize>,
    successors: Vec<(usize, Edge)>,
}

/// How one [`Block`] leads to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// By falling through, including after a call returns.
    Next,
    /// By a branch, or by popping an address that an earlier instruction pushed.
    Jump,
    /// Into a subroutine.
    Call,
}

impl Block {
    /// Where it lies in the code.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The successor blocks, as indexes into [`Disassembler::blocks`]. Returns and indirect jumps have no successors.
    pub fn successors(&self) -> impl Iterator<Item = (usize, Edge)> {
        self.successors.iter().copied()
    }
}

impl Disassembler {
    /// The basic blocks of the code, in order.
    pub fn blocks(&self, code: &[u8]) -> Vec<Block> {
        self.blocks_from(code, 0)
    }

    /// Like [`blocks`](Self::blocks), but starts from the instruction at offset `start`.
    #[doc(hidden)]
    pub fn blocks_from(&self, code: &[u8], start: usize) -> Vec<Block> {
        let edge = |edge: flow::Edge| match edge.kind {
            EdgeKind::Jump | EdgeKind::Return | EdgeKind::Pop | EdgeKind::OverPush => (edge.to as usize, Edge::Jump),
            EdgeKind::Call => (edge.to as usize, Edge::Call),
            EdgeKind::Next | EdgeKind::OverCall => (edge.to as usize, Edge::Next),
        };
        let blocks = flow::blocks(&self.0, code, start).into_iter();
        blocks.map(|(range, edges)| Block { range, successors: edges.into_iter().map(edge).collect() }).collect()
    }
}
