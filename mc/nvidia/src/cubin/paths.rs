//! Follows the paths through some code, to find how deep its stack gets and whether it can run off its end.

use std::cell::Cell;

use gpuas_mc::Finished;
use gpuas_mc::flow::{Block, Data, Dataflow, Edge, EdgeKind, Graph, NodeId, Step, Transfer, solve};
use gpuas_mc::hazard::RUNS_OFF_END;
use gpuas_mc::isa::Machine;
use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;

use super::usage::{self, Usage};
use crate::Architecture;
use crate::sass::tag;

/// The part of the call and reconvergence stack that is in memory comes in multiples of this.
pub const STACK_UNIT: u32 = 512;
/// Ends the search where a loop or a recursion makes the stack grow.
const RAISES_PER_BLOCK: usize = 32;
const UNBOUNDED: u32 = u32::MAX;

pub struct Paths {
    /// The most entries on the call and reconvergence stack. Unless it is exact, the number of pushes.
    depth: u32,
    is_exact: bool,
    /// False if a loop or a recursion makes the stack grow.
    pub is_bounded: bool,
    /// The offset of an instruction that leads to the end.
    way_out: Option<u32>,
}

/// The maximum stack depth at each instruction. A pop needs no edge of its own, since it goes to its push's target with
/// the stack as it was before the push.
struct Depths<'a> {
    /// With the tags of each instruction.
    graph: &'a Graph<u64>,
    raises_left: Cell<usize>,
}

impl Dataflow for Depths<'_> {
    type Facts = u64;
    /// None where no path leads.
    type State = Option<u32>;
    /// For each transfer of control, and for the last instruction.
    type Finding = (NodeId, u32);

    fn step(&self, state: &mut Option<u32>, Step { node, .. }: Step<u64>, found: &mut Vec<(NodeId, u32)>) {
        let is_wanted = self.graph.flow(node).transfer != Transfer::None || node as usize + 1 == self.graph.nodes.len();
        found.extend(state.filter(|_| is_wanted).map(|depth| (node, depth)));
    }

    fn join(&self, into: &mut Option<u32>, from: &Option<u32>) -> bool {
        let is_raised = from > into;
        if is_raised {
            let left = self.raises_left.replace(self.raises_left.get().saturating_sub(1));
            *into = if left == 0 && into.is_some() { Some(UNBOUNDED) } else { *from };
        }
        is_raised
    }

    fn follows(&self, edge: EdgeKind) -> bool {
        !matches!(edge, EdgeKind::Return | EdgeKind::Pop)
    }

    fn start(&self, block: u32) -> Option<u32> {
        (block == 0).then_some(0)
    }

    fn cross(&self, state: &Option<u32>, from: &Block, edge: Edge) -> Option<Option<u32>> {
        let last = from.nodes.end - 1;
        match (edge.kind, self.graph.flow(last).transfer) {
            (EdgeKind::Jump | EdgeKind::Call, _) if self.graph.facts(last) & tag::ABSOLUTE != 0 => Some(None),
            (EdgeKind::Call, _) | (EdgeKind::Next, Transfer::Push(_)) => {
                Some(state.map(|depth| depth.saturating_add(1)))
            }
            _ => None,
        }
    }
}

impl Paths {
    pub fn of(machine: Machine, code: &[u8], usage: &Usage) -> Self {
        let architecture = Architecture::of(&machine);
        let mut offsets = (0..code.len() as u64 / architecture.word).map(|word| word * architecture.word);
        let last = offsets.rfind(|&offset| !architecture.is_control_word(offset));
        let end = last.map_or(0, |last| last + architecture.word);
        let graph =
            Graph::of_code(&architecture.selection(machine), &code[..end as usize], 0, Data::IsPassed, |inst| {
                inst.tags
            });
        let last = last.map(|last| last as u32);
        let mut paths =
            Paths { depth: 0, is_exact: true, is_bounded: true, way_out: last.filter(|_| graph.nodes.is_empty()) };
        for (node, depth) in
            solve(&graph, &Depths { graph: &graph, raises_left: Cell::new(RAISES_PER_BLOCK * graph.blocks.len()) })
        {
            let (flow, tags, offset) = (graph.flow(node), graph.facts(node), graph.nodes[node as usize].offset);
            paths.is_bounded &= depth != UNBOUNDED;
            paths.depth = paths.depth.max(depth.saturating_add((tags & (tag::PUSH | tag::CALL) != 0).into()));
            match graph.target_offset(node, 0).filter(|_| tags & tag::ABSOLUTE == 0) {
                _ if !matches!(flow.transfer, Transfer::Jump | Transfer::Call | Transfer::Push(_)) => {}
                Some(target) if target >= end => paths.way_out = Some(offset),
                target => paths.is_exact &= target.and(graph.target(node)).is_some(),
            }
            // A call or a trap may never come back, so that nothing needs to follow it.
            let may_stop = tags & (tag::CALL | tag::TRAP) != 0 && Some(offset) == last;
            if node as usize + 1 == graph.nodes.len() && flow.goes_on() && !may_stop {
                paths.way_out = last;
            }
        }
        paths.is_exact &= paths.is_bounded;
        if !paths.is_exact {
            paths.depth = usage.pushes;
        }
        paths
    }

    /// Analyses a kernel or a function, without the final branch that gpuas adds.
    pub fn of_kernel(machine: Machine, code: &[u8], usage: &Usage) -> Self {
        Self::of(machine, &code[..usage.last_branch as usize], usage)
    }

    /// The memory that a warp's stack needs beyond what the chip holds, as NAK gives it.
    pub fn stack_bytes(&self) -> u32 {
        match self.depth {
            ..=16 => 0,
            17..=32 => 2 * STACK_UNIT,
            depth => usage::stack_bytes(depth).next_multiple_of(STACK_UNIT),
        }
    }

    /// The least stack size that a source may declare. It is 0 if the depth is only an estimate.
    pub fn least_stack_bytes(&self) -> u32 {
        if self.is_exact { self.stack_bytes() } else { 0 }
    }

    /// `what` names the program that `owner` begins.
    pub fn check_end(&self, cx: &mut Finished, section: SectionId, what: &str, owner: Span) {
        let Some(offset) = self.way_out.filter(|_| cx.messages.wants(RUNS_OFF_END)) else { return };
        let placed = cx.instruction_at(section, offset);
        if !placed.is_some_and(|placed| placed.mode.silent) {
            let (span, message) = (placed.map_or(owner, |placed| placed.span), format!("{what} can run off its end"));
            let warning = Diagnostic::warning("W0900", RUNS_OFF_END, span, message);
            cx.messages.report(
                warning.label("after this, the GPU hangs or runs whatever follows").note("end every path with `EXIT`"),
            );
        }
    }
}
