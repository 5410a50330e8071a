//! Finds reads of registers that no path has written, and pops with no matching push on any path.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Checker, Reached, UNWRITTEN, UNWRITTEN_REGISTER};
use crate::flow::{Code, Touch, Transfer, Written};

/// Assumes that code outside the graph writes every register, and so does a launch with unknown initial state.
pub fn written_since_launch(code: Code, kernels: &[Reached]) -> Written {
    let launches: FxHashMap<_, _> = kernels.iter().map(|kernel| (kernel.start, &kernel.entry.filled)).collect();
    let (lost, count) = (code.graph.ways_out_of_sight(), code.cells.count() as usize);
    let is_special: FixedBitSet = launches.keys().chain(&lost).map(|&node| node as usize).collect();
    Written::of(code, &|node, state: &mut FixedBitSet| {
        if !is_special.contains(node as usize) {
            return;
        }
        let launch = launches.get(&node);
        if launch.is_some_and(|filled| filled.is_none()) || lost.binary_search(&node).is_ok() {
            state.grow(count);
            state.insert_range(..count);
        }
        let filled = launch.into_iter().copied().flatten().flatten().flat_map(|&reg| code.cells.of(reg));
        filled.for_each(|cell| state.grow_and_insert(cell as usize));
    })
}

impl Checker<'_> {
    pub(super) fn check_unwritten(&mut self, kernels: &[Reached]) {
        let (graph, cells) = (self.code.graph, self.code.cells);
        if kernels.is_empty() {
            return;
        }
        let (written, lost) = (written_since_launch(self.code, kernels), graph.ways_out_of_sight());
        let pipeline = self.program.selection.target.pipeline;
        let is_watched = |class| pipeline.file(class).is_some() || pipeline.watched.contains(&class);
        for Reached { entry, start, nodes } in kernels {
            // Such a jump may lead anywhere in the kernel, with anything written.
            let jumps_anywhere =
                |node| graph.flow(node).transfer == Transfer::Jump && lost.binary_search(&node).is_ok();
            if nodes.iter().copied().any(jumps_anywhere) || entry.filled.is_none() {
                continue;
            }
            // Compilers read uninitialised registers for don't-care values, but only registers that they also use
            // elsewhere or that complete a range.
            let mut excused = FixedBitSet::with_capacity(cells.count() as usize);
            let bits = |touch: &Touch| touch.cells.start as usize..touch.cells.end as usize;
            if !entry.is_block {
                let touches = || nodes.iter().flat_map(|&node| &graph.facts(node).touches);
                touches().filter(|touch| touch.writes).for_each(|touch| excused.insert_range(bits(touch)));
                let used = excused.clone();
                let partly_used =
                    touches().filter(|touch| touch.cells.len() > 1 && used.contains_any_in_range(bits(touch)));
                partly_used.for_each(|touch| excused.insert_range(bits(touch)));
            }
            let (first, last) = (nodes.first().unwrap_or(start), nodes.last().unwrap_or(start));
            for &(node, cell) in
                written.first_uses_in(*first..last + 1).iter().filter(|(node, _)| nodes.binary_search(node).is_ok())
            {
                let effects = graph.facts(node);

                let (code, message, label) = match cells.register(cell) {
                    None => {
                        ("W0385", "no path pushes the address that this pops".into(), "the stack has no such entry")
                    }
                    Some(reg) if is_watched(reg.class) && effects.needs(cell) && !excused.put(cell as usize) => (
                        UNWRITTEN_REGISTER,
                        format!("`{}` is read, and nothing has written it", cells.name(cell)),
                        "on no path from the launch",
                    ),
                    Some(_) => continue,
                };
                // One warning covers a whole register range.
                effects
                    .touches
                    .iter()
                    .filter(|touch| touch.cells.contains(&cell))
                    .for_each(|touch| excused.insert_range(bits(touch)));
                let launch = self.span(*start);
                if let Some(warning) = self.warn(code, UNWRITTEN, node, message, label).filter(|_| node != *start) {
                    *warning = warning.clone().also(launch, format!("kernel `{}` begins here", entry.name));
                }
            }
        }
    }
}
