//! What a kernel needs and how it is likely to run: its occupancy, its mix of instructions, and the cycles of its loops.

mod cycles;
mod occupancy;

use std::collections::BTreeMap;
use std::ops::Range;

pub use cycles::Estimate;
use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;
pub use occupancy::{Limit, Occupancy, Resource};

use crate::backend::pipeline::Kind;
use crate::backend::{Entry, Needs};
use crate::flow::{Code, Liveness, NodeId, banks};
use crate::hazard::{Part, Program};
use crate::lint::{Detail, Reached, Survey, written_since_launch};
use crate::{Assembly, Options};

pub struct KernelReport {
    pub name: String,
    /// The span of its first instruction.
    pub span: Span,
    /// For each file that it uses or that decides its occupancy.
    pub registers: Vec<(&'static str, u32)>,
    pub needs: Needs,
    pub scratch_bytes: u32,
    pub occupancy: Occupancy,
    pub mix: BTreeMap<Kind, u32>,
    /// None if the target has no banks.
    pub bank_conflicts: Option<u32>,
    pub loops: Vec<Loop>,
    /// The kernel's own instructions and those of its callees, in address order.
    pub lines: Vec<Line>,
}

pub struct Loop {
    /// A range of the kernel's `lines`.
    pub lines: Range<usize>,
    /// How many loops lie around it.
    pub depth: usize,
    pub estimate: Estimate,
    pub bank_conflicts: u32,
}

pub struct Line {
    pub section: SectionId,
    pub offset: u32,
    pub span: Span,
    /// For each file, how many registers are live after it.
    pub live: Vec<u16>,
    pub bank_conflicts: u8,
}

/// Needs [`Options::instructions`]. Where there is no kernel, each section of code is taken as one.
pub fn report(assembly: &Assembly) -> Vec<KernelReport> {
    let Some(selection) = assembly.selection.as_ref().filter(|_| !assembly.failed()) else { return Vec::new() };
    let Assembly { instructions, kernels, sources, .. } = assembly;
    let program = Program {
        selection,
        options: &Options::default(),
        object: assembly.code_object(),
        instructions,
        kernels,
        sources,
        part: Part::WHOLE,
    };
    let mut entries = program.entries();
    let is_bare = entries.is_empty();
    if is_bare {
        let starts: BTreeMap<_, _> = instructions.iter().rev().map(|placed| (placed.section, placed.offset)).collect();
        entries.extend(
            starts.into_iter().map(|(id, offset)| Entry::new(&program.object.section(id).name, id, offset.into())),
        );
    }
    let mut survey = Survey::new(&program, entries, Detail::Full);
    for index in (0..survey.kernels.len()).filter(|_| is_bare) {
        let section = survey.kernels[index].entry.section.0;
        survey.kernels[index].nodes =
            survey.graph.sections.iter().filter(|own| own.0 == section).flat_map(|own| own.1.clone()).collect();
        let counts = survey.counts(&survey.kernels[index]);
        let count = |file: usize| selection.target.pipeline.files.get(file).map_or(0, |file| counts.of(file.class));
        survey.kernels[index].entry.needs.registers = [count(0), count(1)];
    }
    let effects = |node| survey.graph.facts(node);
    let code = Code { cells: &survey.cells, graph: &survey.graph, effects: &effects };
    let analysis = Analysis {
        live: live_counts(code, &survey.kernels),
        conflicts: bank_conflicts(code),
        loops: survey.graph.loops(),
        program,
        survey: &survey,
    };
    survey.kernels.iter().map(|kernel| analysis.kernel(kernel)).collect()
}

fn live_counts(code: Code, kernels: &[Reached]) -> Vec<Vec<u16>> {
    let (written, files) = (written_since_launch(code, kernels), code.cells.selection.target.pipeline.files);
    let mut counts = vec![Vec::new(); code.graph.nodes.len()];
    let effects = |node| (code.effects)(node);
    Liveness::of(Code { effects: &effects, ..code }, &written, &|_, _| ()).walk(&mut |node, live| {
        let count = |class| live.cells().filter(|cell| code.cells.of_class(class).contains(cell)).count() as u16;
        counts[node as usize] = files.iter().map(|file| count(file.class)).collect();
    });
    counts
}

/// For each node, how many sources wait for another in their bank.
fn bank_conflicts(code: Code) -> Vec<u8> {
    let (mut conflicts, mut last) = (vec![0; code.graph.nodes.len()], None);
    let bank = |cell| banks::bank(code, cell);
    banks::each_pair(code, &|_| false, &mut |node, earlier, source| {
        if bank(source).is_some()
            && bank(source) == bank(earlier)
            && last.replace((node, source)) != Some((node, source))
        {
            conflicts[node as usize] += 1;
        }
    });
    conflicts
}

struct Analysis<'a> {
    program: Program<'a>,
    survey: &'a Survey,
    live: Vec<Vec<u16>>,
    conflicts: Vec<u8>,
    loops: Vec<Range<NodeId>>,
}

impl Analysis<'_> {
    fn line(&self, node: NodeId) -> Line {
        let place = self.survey.graph.nodes[node as usize];
        let placed = &self.program.instructions[place.instruction as usize];
        let (live, bank_conflicts) = (self.live[node as usize].clone(), self.conflicts[node as usize]);
        Line { section: placed.section, offset: place.offset, span: placed.span, live, bank_conflicts }
    }

    fn loops(&self, nodes: &[NodeId]) -> Vec<Loop> {
        let (mut found, mut around) = (Vec::new(), Vec::<NodeId>::new());
        let near = &self.loops[self.loops.partition_point(|own| Some(&own.start) < nodes.first())..];
        for own in near.iter().take_while(|own| Some(&own.start) <= nodes.last()) {
            let (Ok(first), Ok(last)) = (nodes.binary_search(&own.start), nodes.binary_search(&(own.end - 1))) else {
                continue;
            };
            around.retain(|&end| end > own.start);
            let body =
                nodes[first..=last].iter().map(|&node| (self.survey.graph.facts(node), self.conflicts[node as usize]));
            let (bank_conflicts, interlocks) = (
                body.clone().map(|(_, count)| u32::from(count)).sum(),
                self.program.selection.target.pipeline.interlocks,
            );
            found.push(Loop {
                lines: first..last + 1,
                depth: around.len(),
                estimate: Estimate::of(body, interlocks),
                bank_conflicts,
            });
            around.push(own.end);
        }
        found
    }

    fn kernel(&self, kernel: &Reached) -> KernelReport {
        let (Reached { entry, start, nodes }, selection) = (kernel, self.program.selection);
        let (pipeline, counts) = (selection.target.pipeline, self.survey.counts(kernel));
        let mut registers = Vec::new();
        for (index, file) in pipeline.files.iter().enumerate() {
            let declared = pipeline
                .register_nouns
                .get(index)
                .filter(|noun| !noun.is_empty())
                .map(|_| entry.needs.registers[index]);
            registers.extend(
                declared.or(Some(counts.of(file.class)).filter(|&count| count != 0)).map(|count| (file.name, count)),
            );
        }
        let mut mix = BTreeMap::new();
        nodes.iter().for_each(|&node| *mix.entry(self.survey.graph.facts(node).behaviour.kind).or_default() += 1);
        let lines: Vec<Line> = nodes.iter().map(|&node| self.line(node)).collect();
        let has_banks = pipeline.files.iter().any(|file| file.banks != 0);
        KernelReport {
            name: entry.name.clone(),
            span: self.line(*start).span,
            registers,
            needs: entry.needs.clone(),
            scratch_bytes: entry.scratch_bytes,
            occupancy: Occupancy::of(selection, &entry.needs),
            mix,
            bank_conflicts: has_banks.then(|| lines.iter().map(|line| u32::from(line.bank_conflicts)).sum()),
            loops: self.loops(nodes),
            lines,
        }
    }
}
