//! Finds the functions that other code calls.

use gpuas_mc::flow::{Graph, Transfer};
use gpuas_mc::hazard::Program;
use gpuas_objfmt::Place;
use gpuas_objfmt::elf::stt;
use rustc_hash::FxHashSet;

use super::facts::Facts;
use crate::table::tag;

/// Marks the first instruction of each function symbol that has a way to return. A shader or a kernel has none.
pub fn entries(program: &Program, graph: &Graph<Facts>) -> Vec<bool> {
    let functions = program.object.symbols.iter().filter(|symbol| symbol.kind == stt::FUNC);
    let mut starts: Vec<_> = functions
        .filter_map(
            |symbol| if let Place::Section(section) = symbol.place { Some((section, symbol.value)) } else { None },
        )
        .collect();
    starts.sort_unstable();
    let mut starts = starts.into_iter().peekable();
    let kernels: FxHashSet<_> = program.kernels.iter().map(|kernel| (kernel.section, kernel.offset)).collect();
    let (mut entries, mut open) = (vec![false; graph.nodes.len()], None);
    for (id, node) in (0..).zip(&graph.nodes) {
        let section = program.instructions[node.instruction as usize].section;
        let here = (section, u64::from(node.offset));
        while starts.next_if(|&start| start < here).is_some() {}
        if starts.peek() == Some(&here) {
            open = (!kernels.contains(&here)).then_some((section, id));
        }
        // The first test avoids loading the facts of most nodes.
        if graph.flow(id).transfer == Transfer::Jump
            && graph.facts(id).has(tag::INDIRECT)
            && let Some((_, entry)) = open.take().filter(|&(home, _)| home == section)
        {
            entries[entry as usize] = true;
        }
    }
    entries
}
