//! Adds the implicit control-flow edges whose targets come from a hardware stack.

use super::{Edge, EdgeKind, Graph, Transfer};

/// No GPU's stack is this deep in practice, and the bound keeps the search linear.
const DEEPEST: usize = 256;

#[derive(Clone, Copy)]
struct Entry {
    kind: u8,
    block: Option<u32>,
    below: Option<usize>,
}

/// Adds an edge from each pop to the target of its push. It assumes that all paths reach a block with the same stack.
pub(super) fn add_pops<F>(graph: &Graph<F>, edges: &mut Vec<(u32, Edge)>) {
    let (mut entries, mut seen, mut pending) = (Vec::<Entry>::new(), vec![false; graph.blocks.len()], Vec::new());
    for root in 0..graph.blocks.len() as u32 {
        pending.push((root, None));
        while let Some((from, mut top)) = pending.pop() {
            if std::mem::replace(&mut seen[from as usize], true) {
                continue;
            }
            let block = &graph.blocks[from as usize];
            let last = block.nodes.end - 1;
            match graph.flow(last).transfer {
                Transfer::Push(kind) => {
                    entries.push(Entry { kind, block: graph.target(last).map(|to| graph.block_of(to)), below: top });
                    top = Some(entries.len() - 1);
                }
                Transfer::Pop(kind) => {
                    let stack = std::iter::successors(top.map(|top| entries[top]), |entry| Some(entries[entry.below?]));
                    if let Some(Entry { block: Some(to), below, .. }) = stack.take(DEEPEST).find(|e| e.kind == kind) {
                        edges.push((from, Edge { to, kind: EdgeKind::Pop }));
                        pending.push((to, below));
                    }
                }
                _ => {}
            }
            pending
                .extend(graph.edges(block).iter().map(|edge| (edge.to, top.filter(|_| edge.kind != EdgeKind::Call))));
        }
    }
}

pub(super) fn add_pushes<F>(graph: &Graph<F>, edges: &mut Vec<(u32, Edge)>) {
    let pushes = graph.branches.iter().filter(|&&(from, _)| matches!(graph.flow(from).transfer, Transfer::Push(_)));
    edges.extend(
        pushes.map(|&(from, to)| (graph.block_of(from), Edge { to: graph.block_of(to), kind: EdgeKind::OverPush })),
    );
}

/// Links each subroutine's returns to a new empty block, and that block to the instruction after each call. Returns the
/// number of new blocks.
pub(super) fn add_returns<F>(graph: &Graph<F>, edges: &mut Vec<(u32, Edge)>) -> u32 {
    let calls: Vec<_> =
        edges.iter().filter(|(_, edge)| edge.kind == EdgeKind::Call).map(|&(from, edge)| (from, edge.to)).collect();
    if calls.is_empty() {
        return 0;
    }
    // A subroutine is a set of blocks that are connected without using call edges.
    let count = graph.blocks.len() as u32;
    let mut parents: Vec<u32> = (0..count).collect();
    for (from, edge) in edges.iter().filter(|(_, edge)| edge.kind != EdgeKind::Call) {
        let (a, b) = (root(&mut parents, *from), root(&mut parents, edge.to));
        parents[a.max(b) as usize] = a.min(b);
    }
    let (mut meeting_places, mut added) = (vec![None; count as usize], 0);
    for (call, callee) in calls {
        let meeting = *meeting_places[root(&mut parents, callee) as usize].get_or_insert_with(|| {
            added += 1;
            count + added - 1
        });
        if graph.edges(&graph.blocks[call as usize]).iter().any(|edge| edge.kind != EdgeKind::Call) {
            edges.push((meeting, Edge { to: call + 1, kind: EdgeKind::Return }));
        }
    }
    for (from, block) in (0..).zip(&graph.blocks) {
        if graph.flow(block.nodes.end - 1).transfer == Transfer::Return
            && let Some(to) = meeting_places[root(&mut parents, from) as usize]
        {
            edges.push((from, Edge { to, kind: EdgeKind::Return }));
        }
    }
    added
}

fn root(parents: &mut [u32], mut block: u32) -> u32 {
    while parents[block as usize] != block {
        parents[block as usize] = parents[parents[block as usize] as usize];
        block = parents[block as usize];
    }
    block
}
