//! Decodes code into a [`Graph`].

use std::ops::Range;

use gpuas_objfmt::{Object, Relocation, SectionId};

use super::graph::{Destination, Meaning};
use super::{Block, Edge, EdgeKind, Flow, Graph, Node, NodeId, Transfer, stacks};
use crate::Placed;
use crate::backend::Selection;
use crate::hazard::{Part, Program};
use crate::isa::{BulkDecoder, Chip, Inst, Machine, OperandValue, Slot, Word, WordCache};

/// More bytes than this between two instructions are taken to be data, which no path crosses.
const LONGEST_GAP: usize = 4096;

/// What a word that is no instruction does to control.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Data {
    EndsPaths,
    IsPassed,
}

impl<F> Graph<F> {
    /// The instructions of a program, and whatever decodes in the data and padding that they run into. The `ignored`
    /// bits of each word are cleared first, so that more words share their facts.
    pub fn of_program(program: &Program, ignored: Word, facts: impl FnMut(&Inst) -> F) -> Self {
        let &Program { selection, object, instructions: placed, part, .. } = program;
        let mut order: Vec<u32> = (0..placed.len() as u32).collect();
        order.sort_by_key(|&index| (placed[index as usize].section, placed[index as usize].offset));
        let mut builder = GraphBuilder { part, ignored, ..GraphBuilder::new(selection, order.len(), facts) };
        builder.graph.nodes.reserve(order.len());
        builder.graph.meanings.reserve(order.len().min(1 << 14));
        for run in order.chunk_by(|&a, &b| placed[a as usize].section == placed[b as usize].section) {
            let id = placed[run[0] as usize].section;
            let section = object.section(id);
            let code = section.bytes();
            for (position, &index) in run.iter().enumerate() {
                let here = &placed[index as usize];
                let end = run.get(position + 1).map_or(code.len(), |&next| placed[next as usize].offset as usize);
                let (start, limit) = (here.offset as usize, here.offset as usize + LONGEST_GAP);
                builder.run(code, start..end.min(limit), index, Some(here));
                if end > limit {
                    builder.stop(end);
                }
            }
            builder.end_section(id.0, code, section.address, &section.relocations);
        }
        builder.finish()
    }

    /// Of an object's sections of code. Decoding begins anew at each of `starts`, which are in order.
    pub fn of_object(
        selection: &Selection,
        object: &Object,
        starts: &[(SectionId, u64)],
        facts: impl FnMut(&Inst) -> F,
    ) -> Self {
        let bytes: usize =
            object.sections.iter().filter(|section| section.is_code()).map(|code| code.bytes().len()).sum();
        let mut builder = GraphBuilder::new(selection, bytes / usize::from(selection.machine.isa.unit), facts);
        for (id, section) in object.each_section().filter(|(_, section)| section.is_code()) {
            let (code, mut offset) = (section.bytes(), 0);
            let own = starts[starts.partition_point(|start| start.0 < id)..].iter().take_while(|start| start.0 == id);
            for end in own.map(|start| code.len().min(start.1 as usize)).chain([code.len()]) {
                while offset < end {
                    offset = builder.run(code, offset..end, 0, None);
                }
                offset = end;
            }
            builder.end_section(id.0, code, section.address, &section.relocations);
        }
        builder.finish()
    }

    /// Of bare code from `start` on, which lies at address 0.
    pub fn of_code(
        selection: &Selection,
        code: &[u8],
        start: usize,
        data: Data,
        facts: impl FnMut(&Inst) -> F,
    ) -> Self {
        let (mut builder, mut offset) =
            (GraphBuilder::new(selection, code.len() / usize::from(selection.machine.isa.unit), facts), start);
        while offset < code.len() {
            offset = builder.run(code, offset..code.len(), 0, None);
        }
        if data == Data::IsPassed {
            builder.detached.clear();
        }
        builder.end_section(0, code, 0, &[]);
        builder.finish()
    }
}

/// What a node has from its word.
#[derive(Clone, Copy)]
struct Decoded {
    meaning: u32,
    bytes: u8,
    is_plain: bool,
}

struct GraphBuilder<F, G> {
    graph: Graph<F>,
    part: Part,
    ignored: Word,
    machine: Machine,
    flow: fn(&Chip, &Inst) -> Flow,
    facts: G,
    recent: WordCache<Decoded>,
    /// The nodes that the one before them does not run into.
    detached: Vec<NodeId>,
    decoder: BulkDecoder,
}

impl<F, G: FnMut(&Inst) -> F> GraphBuilder<F, G> {
    fn new(selection: &Selection, size: usize, facts: G) -> Self {
        let (nodes, blocks, edges, meanings, branches, sections) = Default::default();
        let graph = Graph { nodes, blocks, edges, meanings, branches, sections, leaves_part: false };
        let (detached, decoder) = (Vec::new(), BulkDecoder::new(selection.machine));
        let recent = WordCache::new(size);
        Self {
            graph,
            part: Part::WHOLE,
            ignored: Word::EMPTY,
            machine: selection.machine,
            flow: selection.target.flow,
            facts,
            recent,
            detached,
            decoder,
        }
    }

    /// Adds the instruction at the start of `range` and those that it runs into there. Returns where it stopped.
    fn run(&mut self, code: &[u8], range: Range<usize>, instruction: u32, mut placed: Option<&Placed>) -> usize {
        let (mut offset, mode) = (range.start, placed.map(|placed| placed.mode).unwrap_or_default());
        while offset < range.end {
            let (word, unknown) = match self.machine.fetch(code, offset) {
                Slot::Word { word, unknown } => {
                    (word | self.machine.isa.word_of_metadata(placed.map_or(0, |placed| placed.metadata)), unknown)
                }
                Slot::Implied(bytes) => {
                    (offset, placed) = (offset + bytes.max(1), None);
                    continue;
                }
                Slot::Data(bytes) => return self.stop(offset + bytes.max(1)),
            };
            let Some(Decoded { meaning, bytes, is_plain }) = self.decode(word, range.end - offset) else {
                return self.stop(offset + usize::from(unknown.max(1)));
            };
            let (id, written) = (self.graph.nodes.len() as NodeId, placed.take().is_some());
            self.graph.nodes.push(Node { offset: offset as u32, bytes, written, mode, instruction, meaning, is_plain });
            offset += usize::from(bytes);
            if !self.graph.flow(id).goes_on() {
                break;
            }
        }
        offset
    }

    fn stop(&mut self, offset: usize) -> usize {
        self.detached.push(self.graph.nodes.len() as NodeId);
        offset
    }

    fn decode(&mut self, word: Word, available: usize) -> Option<Decoded> {
        let word = self.machine.isa.cut(word & !self.ignored, available.min(Word::MAX_BYTES.into()) as u8);
        if let Some(known) = self.recent.get(word) {
            return Some(known).filter(|known| usize::from(known.bytes) <= available);
        }
        let inst = self.decoder.decode(word, available)?;
        let target = inst.operands.iter().find_map(|operand| match operand.value {
            OperandValue::Target(to) if self.machine.isa.field(operand.field).origin.is_some() => {
                Some(Destination::Distance(to))
            }
            OperandValue::Target(to) => Some(Destination::Address(to)),
            _ => None,
        });
        let (flow, meaning) = ((self.flow)(self.machine.chip, inst), self.graph.meanings.len() as u32);
        let (flow, target) = match flow.transfer {
            Transfer::IndirectCall => (Flow { transfer: Transfer::Call, ..flow }, None),
            Transfer::Return => (flow, None),
            _ => (flow, target),
        };
        self.graph.meanings.push(Meaning { flow, target, facts: (self.facts)(inst) });
        let is_plain = flow == Flow::NEXT && target.is_none();
        let decoded = Decoded { meaning, bytes: inst.bytes, is_plain };
        self.recent.insert(word, decoded);
        Some(decoded)
    }

    /// Resolves the branches of the nodes since the last section.
    fn end_section(&mut self, id: u32, code: &[u8], address: u64, relocations: &[Relocation]) {
        let mut relocated: Vec<_> = relocations.iter().map(|relocation| relocation.offset).collect();
        relocated.sort_unstable();
        let graph = &mut self.graph;
        let nodes = graph.sections.last().map_or(0, |(_, nodes)| nodes.end)..graph.nodes.len() as NodeId;
        for from in nodes.clone() {
            let Node { offset, bytes, is_plain: false, .. } = graph.nodes[from as usize] else { continue };
            let Some(mut target) = graph.target_offset(from, address) else { continue };
            let next = relocated.get(relocated.partition_point(|&at| at < offset.into()));
            if target >= code.len() as u64 || next.is_some_and(|&at| at < u64::from(offset) + u64::from(bytes)) {
                continue;
            }
            if let Slot::Implied(bytes) = self.machine.fetch(code, target as usize) {
                target += bytes as u64;
            }
            graph.leaves_part |= !self.part.holds((SectionId(id), target));
            // Most branches are short, and no node is shorter than a byte.
            let reach = target.abs_diff(offset.into()) as u32;
            let near = from.saturating_sub(reach).max(nodes.start)..from.saturating_add(reach).min(nodes.end);
            let to = graph.first_from(&near, target);
            if to < nodes.end && u64::from(graph.nodes[to as usize].offset) == target {
                graph.branches.push((from, to));
            }
        }
        self.detached.push(nodes.end);
        graph.sections.push((id, nodes));
    }

    fn finish(self) -> Graph<F> {
        let Self { mut graph, detached, .. } = self;
        let count = graph.nodes.len() as NodeId;
        let mut leads = vec![false; count as usize + 1];
        for node in graph.branches.iter().map(|&(_, to)| to).chain(detached.iter().copied()) {
            leads[node as usize] = true;
        }
        let (mut edges, mut start) = (Vec::new(), 0);
        for node in 0..count {
            if leads[node as usize + 1] || graph.flow(node).transfer != Transfer::None {
                graph.blocks.push(Block { nodes: start..node + 1, edges: 0..0 });
                start = node + 1;
            }
        }
        for (from, block) in (0..).zip(&graph.blocks) {
            let last = block.nodes.end - 1;
            let (flow, target) = (graph.flow(last), graph.target(last).map(|target| graph.block_of(target)));
            let over_call = flow.transfer == Transfer::Call && target.is_some() && !flow.conditional;
            if flow.goes_on() && detached.binary_search(&block.nodes.end).is_err() {
                edges.push((
                    from,
                    Edge { to: from + 1, kind: if over_call { EdgeKind::OverCall } else { EdgeKind::Next } },
                ));
            }
            match (flow.transfer, target) {
                (Transfer::Jump, Some(to)) => edges.push((from, Edge { to, kind: EdgeKind::Jump })),
                (Transfer::Call, Some(to)) => edges.push((from, Edge { to, kind: EdgeKind::Call })),
                _ => {}
            }
        }
        graph.connect(edges.clone());
        let known = edges.len();
        let has_stack =
            graph.blocks.iter().any(|block| matches!(graph.flow(block.nodes.end - 1).transfer, Transfer::Push(_)));
        if has_stack {
            stacks::add_pops(&graph, &mut edges);
        }
        let meeting_places = stacks::add_returns(&graph, &mut edges);
        if has_stack {
            stacks::add_pushes(&graph, &mut edges);
        }
        if edges.len() > known {
            graph.blocks.extend((0..meeting_places).map(|_| Block { nodes: count..count, edges: 0..0 }));
            graph.connect(edges);
        }
        graph
    }
}

impl<F> Graph<F> {
    fn connect(&mut self, mut edges: Vec<(u32, Edge)>) {
        edges.sort_by_key(|&(from, _)| from);
        let mut start = 0;
        for run in edges.chunk_by(|a, b| a.0 == b.0) {
            self.blocks[run[0].0 as usize].edges = start..start + run.len() as u32;
            start += run.len() as u32;
        }
        self.edges = edges.into_iter().map(|(_, edge)| edge).collect();
    }
}
