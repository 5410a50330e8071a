//! `s_delay_alu`, which tells the hardware that an instruction needs a recent result.
//!
//! Without it the instruction stalls the vector unit, where another wave could have run. A delay that is missing or
//! needless costs only time, so each block is analysed separately.

use gpuas_mc::flow::{Graph, NodeId};
use gpuas_mc::hazard::{DISPUTED, Hazard, Insertion, Remedy};
use gpuas_mc::isa::{OperandValue, Reg};
use rustc_hash::FxHashMap;

use crate::codecs::{Delay, Delays};
use crate::hazards::facts::{Facts, overlap};
use crate::hazards::{clause_members, is_within_address};
use crate::table::{class, inst, name, tag};

// The cycles until a result is available, as LLVM counts them.
pub const VECTOR_CYCLES: u32 = 5;
pub const TRANSCENDENTAL_CYCLES: u32 = 10;
pub const SCALAR_CYCLES: u32 = 2;

/// A result that is not available yet.
struct Coming {
    reg: Reg,
    /// What a reader would wait for now.
    delay: Delay,
    ready_at: u32,
}

#[derive(Default)]
struct Block {
    coming: Vec<Coming>,
    cycle: u32,
}

impl Block {
    /// The delays that an instruction needs. A unit finishes in order, so only its latest result needs one.
    fn needs(&mut self, facts: &Facts) -> Vec<Delay> {
        let reads =
            |coming: &&Coming| facts.uses.iter().any(|used| used.reads && overlap(used.reg, coming.reg).is_some());
        let mut needs: Vec<&Coming> = Vec::new();
        for coming in self.coming.iter().rev().filter(reads) {
            let unit = std::mem::discriminant(&coming.delay);
            needs.extend(needs.iter().all(|known| std::mem::discriminant(&known.delay) != unit).then_some(coming));
        }
        self.cycle = needs.iter().map(|need| need.ready_at).fold(self.cycle, u32::max);
        needs.iter().map(|need| need.delay).collect()
    }

    fn step(&mut self, facts: &Facts) {
        let own = match () {
            _ if facts.has(tag::TRANSCENDENTAL) => Some((Delay::Transcendental(1), TRANSCENDENTAL_CYCLES)),
            _ if facts.has(tag::VALU) => Some((Delay::Vector(1), VECTOR_CYCLES)),
            _ => facts.has(tag::SALU).then_some((Delay::Scalar(1), SCALAR_CYCLES)),
        };
        let (start, is_drained) = (self.cycle, facts.vector_limit() == Some(0));
        self.cycle += 1 + if facts.has(tag::NOP) { u32::from(facts.number % 16) } else { 0 };
        self.coming.retain_mut(|coming| {
            coming.delay = match (coming.delay, own) {
                (Delay::Vector(4), Some((Delay::Vector(_), _))) => return false,
                (Delay::Transcendental(3), Some((Delay::Transcendental(_), _))) => return false,
                (Delay::Vector(back), Some((Delay::Vector(_), _))) => Delay::Vector(back + 1),
                (Delay::Transcendental(back), Some((Delay::Transcendental(_), _))) => Delay::Transcendental(back + 1),
                (delay, _) => delay,
            };
            coming.ready_at > self.cycle && !is_drained
        });
        let results = facts.uses.iter().filter(|used| used.writes && used.reg.class != class::STATUS);
        let coming = |reg| own.map(|(delay, cycles)| Coming { reg, delay, ready_at: start + cycles });
        self.coming.extend(results.filter_map(|used| coming(used.reg)));
    }
}

/// The delays for the instructions in automatic mode. They stand after what the `others` put before each.
pub fn plan(graph: &Graph<Facts>, others: &[Hazard]) -> Vec<Hazard> {
    let mut added: FxHashMap<NodeId, Vec<&Insertion>> = FxHashMap::default();
    for hazard in others {
        if let Remedy::Insert(lines) = &hazard.remedy {
            added.entry(hazard.node).or_default().extend(lines);
        }
    }
    let mut planned: Vec<(NodeId, Delays)> = Vec::new();
    for nodes in graph.blocks.iter().map(|block| block.nodes.clone()) {
        let mut block = Block::default();
        // How many instructions have begun since the last delay, while that has room for a second.
        let mut since_open: Option<usize> = None;
        // The instructions that an explicit delay covers, and the last one before which nothing may be inserted.
        let (mut served, mut closed_through) = ([None; 2], None);
        for node in nodes {
            let (facts, place) = (graph.facts(node), graph.nodes[node as usize]);
            for Insertion(id, values) in added.get(&node).into_iter().flatten() {
                let number = if let [(_, OperandValue::Coded(bits))] = values[..] { bits as u16 } else { 0 };
                let tags = if matches!(*id, inst::V_NOP | inst::V_MOV_B32) { tag::VALU } else { 0 };
                block.step(&Facts { number, ..Facts::added(*id, tags) });
                since_open = since_open.map(|count| count + 1);
            }
            if facts.id == inst::S_DELAY_ALU {
                (served, since_open) =
                    ([0, Delays::skip_of(facts.number.into())].map(|skip| Some(node + 1 + NodeId::from(skip))), None);
                continue;
            }
            let needs = if facts.has(tag::VALU | tag::SALU) { block.needs(facts) } else { Vec::new() };
            let is_free = place.mode.automatic && place.written && !served.contains(&Some(node));
            let skip =
                since_open.and_then(|count| u8::try_from(count).ok()).filter(|&skip| skip <= Delays::MOST_SKIPPED);
            match (&needs[..], skip, planned.last_mut()) {
                ([], ..) => {}
                _ if !is_free => {}
                (&[only], Some(skip), Some((_, Delays(_, second)))) => {
                    (*second, since_open) = (Some((skip, only)), None)
                }
                _ if Some(node) <= closed_through || is_within_address(graph, node) => {}
                (&[first, ref rest @ ..], ..) => {
                    planned.push((node, Delays(first, rest.first().map(|&second| (0, second)))));
                    since_open = rest.is_empty().then_some(0);
                }
            }
            block.step(facts);
            since_open = since_open.map(|count| count + 1);
            closed_through = closed_through.max(clause_members(graph, node).last());
        }
    }
    let hazard = |(node, delays): (NodeId, Delays)| Hazard {
        node,
        code: "W0916",
        group: DISPUTED,
        message: String::new(),
        label: String::new(),
        causes: Vec::new(),
        remedy: Remedy::Insert(vec![Insertion(
            inst::S_DELAY_ALU,
            vec![(name::DELAYS, OperandValue::Coded(delays.operand()))],
        )]),
    };
    planned.into_iter().map(hazard).collect()
}
