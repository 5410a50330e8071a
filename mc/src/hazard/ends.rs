//! Finds the kernels that can run off their end.

use gpuas_syntax::diag::Diagnostic;

use super::{Program, RUNS_OFF_END};
use crate::Kernel;
use crate::flow::{EdgeKind, Graph, NodeId, Transfer};

pub(super) fn check<F>(program: &Program, graph: &Graph<F>, diagnostics: &mut Vec<Diagnostic>) {
    let mut kernels: Vec<_> = program.kernels.iter().collect();
    kernels.sort_by_key(|kernel| (kernel.section, kernel.offset));
    let mut seen = vec![false; graph.blocks.len()];
    for (index, kernel) in
        kernels.iter().enumerate().filter(|(_, kernel)| program.part.holds((kernel.section, kernel.offset)))
    {
        let next = kernels.get(index + 1).filter(|next| next.section == kernel.section).map(|next| next.offset);
        let end = (kernel.size > 0).then(|| kernel.offset.saturating_add(kernel.size)).or(next);
        let Some(node) = way_out(program, graph, kernel, end, &mut seen) else { continue };
        let placed = program.instructions[graph.nodes[node as usize].instruction as usize];
        if !placed.mode.silent {
            let message = format!("kernel `{}` can run off its end", kernel.name);
            diagnostics.push(
                Diagnostic::warning("W0900", RUNS_OFF_END, placed.span, message)
                    .label("after this, the GPU may run whatever follows in memory")
                    .also(kernel.span, "this kernel")
                    .note("end every path with the instruction that stops the program"),
            );
        }
    }
}

/// Finds an instruction that is reachable from the kernel's start and passes control to `end`.
fn way_out<F>(
    program: &Program,
    graph: &Graph<F>,
    kernel: &Kernel,
    end: Option<u64>,
    seen: &mut [bool],
) -> Option<NodeId> {
    let (_, nodes) = &graph.sections[graph.sections.binary_search_by_key(&kernel.section.0, |&(id, _)| id).ok()?];
    let section = program.object.section(kernel.section);
    let end = end.unwrap_or(section.bytes().len() as u64);
    let inside = graph.first_from(nodes, kernel.offset)..graph.first_from(nodes, end);
    let mut pending = Vec::from_iter((!inside.is_empty()).then(|| graph.block_of(inside.start)));
    while let Some(index) = pending.pop() {
        let block = &graph.blocks[index as usize];
        let last =
            block.nodes.end.min(inside.end).checked_sub(1).filter(|&last| last >= block.nodes.start.max(inside.start));
        let Some(last) = last else { continue };
        let (node, flow) = (graph.nodes[last as usize], graph.flow(last));
        // The callee may never return.
        let falls =
            flow.goes_on() && flow.transfer != Transfer::Call && u64::from(node.offset) + u64::from(node.bytes) == end;
        // What follows a kernel may be a subroutine that it jumps to.
        let jumps = flow.transfer == Transfer::Jump && graph.target(last).is_none();
        if falls || jumps && graph.target_offset(last, section.address) == Some(end) {
            return Some(last);
        }
        if !std::mem::replace(&mut seen[index as usize], true) {
            pending.extend(
                graph
                    .edges(block)
                    .iter()
                    .filter(|edge| !matches!(edge.kind, EdgeKind::Return | EdgeKind::OverPush))
                    .map(|edge| edge.to),
            );
        }
    }
    None
}
