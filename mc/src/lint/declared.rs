//! Finds code that needs more than its kernel declares, and kernels that cannot launch.

use gpuas_syntax::diag::Diagnostic;

use super::{Checker, OFFSETS, Reached};
use crate::backend::Needs;
use crate::backend::common::RESOURCES;
use crate::backend::pipeline::{Offset, Space};
use crate::flow::{RegisterCounts, Transfer};

impl Checker<'_> {
    pub(super) fn check_registers(&mut self, Reached { entry, start, nodes }: &Reached, counts: &RegisterCounts) {
        let (cells, selection) = (self.code.cells, self.program.selection);
        for &(class, room) in &entry.room {
            let (named, reserved) = (counts.of(class), (selection.target.pipeline.reserved)(selection, class, counts));
            if named == 0 || named + reserved <= room {
                continue;
            }
            let last = cells.of_class(class).start + named - 1;
            let uses_last =
                |&&node: &&_| self.code.graph.facts(node).touches.iter().any(|touch| touch.cells.contains(&last));
            let (node, noun) =
                (*nodes.iter().find(uses_last).unwrap_or(start), selection.machine.chip.class(class).noun);
            let message = format!("kernel `{}` needs {} {noun}s, and has {room}", entry.name, named + reserved);
            let warning = self.warn("W0380", RESOURCES, node, message, &format!("uses `{}`", cells.name(last)));
            if let Some(warning) = warning.filter(|_| reserved != 0) {
                warning.notes.push(format!("the hardware takes {reserved} after those that the code names"));
            }
        }
        for contradiction in &entry.contradictions {
            let message = format!("the records of kernel `{}` disagree", entry.name);
            let warning = self.warn("W0381", RESOURCES, *start, message, "it begins here");
            warning.into_iter().for_each(|warning| warning.notes.push(contradiction.clone()));
        }
    }

    pub(super) fn check_launch(&mut self, Reached { entry, start, .. }: &Reached) {
        let Some(&threads) = entry.needs.threads.as_ref().map(|sizes| sizes.end()) else { return };
        let (selection, pipeline) = (self.program.selection, self.program.selection.target.pipeline);
        let needs = Needs { threads: Some(threads..=threads), ..entry.needs.clone() };
        let fits = |&count: &u32| {
            let needs = Needs { registers: [count, needs.registers[1]], ..needs.clone() };
            (pipeline.occupancy)(selection.machine.chip, &needs) != 0
        };
        let count = needs.registers[0];
        if fits(&count) {
            return;
        }
        let noun = pipeline.register_nouns[0];
        let label = match (1..count.min(1 << 10)).rfind(fits) {
            Some(most) => format!("each has {count} {noun}; at most {most} would fit"),
            None => format!("it has {} bytes of shared memory", needs.shared_bytes),
        };
        let span = entry.workgroup_span.unwrap_or(self.span(*start));
        let message =
            format!("a workgroup of {threads} threads of kernel `{}` cannot launch on {}", entry.name, selection.cpu());
        self.found.push(Diagnostic::warning("W0382", RESOURCES, span, message).label(label));
    }

    pub(super) fn check_offsets(&mut self, Reached { entry, start, nodes }: &Reached) {
        let (graph, cells) = (self.code.graph, self.code.cells);
        // The parameter pointer keeps its launch value until something writes it, or a loop that writes it begins.
        let pointer = entry.parameter_pointer.map_or(0..0, |pointer| cells.of(pointer));
        let moves_pointer =
            |&&node: &&_| !pointer.is_empty() && graph.facts(node).writes().any(|cell| pointer.contains(&cell));
        let mut steady = *start..nodes.iter().find(moves_pointer).map_or(u32::MAX, |&node| node + 1);
        for (from, to) in nodes.iter().filter_map(|&node| Some((node, graph.target(node)?))) {
            if from + 1 >= steady.end {
                steady.end = steady.end.min(to);
            }
        }
        // A function may have any value in those registers.
        let calls = |&&node: &&_| graph.flow(node).transfer == Transfer::Call && !pointer.is_empty();
        steady.end = steady.end.min(nodes.iter().find(calls).map_or(u32::MAX, |&node| node));
        for &node in nodes {
            let Some(Offset { space, bytes, base, align }) = graph.facts(node).behaviour.offset else { continue };
            let shared = i64::from(entry.needs.shared_bytes);
            let (message, label) = match (space, &entry.parameters) {
                _ if base.is_none() && bytes % i64::from(align) != 0 => {
                    (format!("the address {bytes:#x} is misaligned"), format!("expected a multiple of {align}"))
                }
                (Space::Parameters, Some(own))
                    if base == entry.parameter_pointer && steady.contains(&node) && bytes >= own.end =>
                {
                    (
                        format!("this reads past the parameters of kernel `{}`", entry.name),
                        format!("at byte {} of {}", bytes - own.start, own.end - own.start),
                    )
                }
                // A compiler's kernel may have more at launch, and may add its offsets to a negative number.
                (Space::Shared, _) if entry.is_block && shared != 0 && bytes >= shared => (
                    format!("this offset is past the shared memory of kernel `{}`", entry.name),
                    format!("at byte {bytes} of {shared}"),
                ),
                _ => continue,
            };
            self.warn("W0383", OFFSETS, node, message, &label);
        }
    }
}
