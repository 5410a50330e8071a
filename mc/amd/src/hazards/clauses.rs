//! A sequence of scalar or of vector memory instructions is a clause. After a page fault XNACK replays the whole
//! clause, so a clause must not overwrite a register that it reads.

use gpuas_mc::flow::{Graph, NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard};
use gpuas_mc::isa::{Chip, Reg};

use super::facts::{Facts, Touch, describe, overlap, stand_in};
use super::wait_states::nops;
use crate::table::{feature, tag};

const KINDS: u64 = tag::SMEM | tag::VMEM;
/// How far LLVM looks back, and how far automatic mode does.
const AGREED_LENGTH: u8 = 5;
const LONGEST: u8 = 64;

/// How many instructions just before this one are a clause.
#[derive(Clone, Copy, Default)]
pub struct Clause(u8);

fn registers<'a>(graph: &'a Graph<Facts>, node: NodeId) -> impl Iterator<Item = &'a Touch> {
    graph.facts(node).uses.iter().filter(|used| used.reg.class < stand_in::FIRST)
}

/// A register that `writer` writes and `reader` reads.
fn overwritten(graph: &Graph<Facts>, writer: NodeId, reader: NodeId) -> Option<Reg> {
    let mut written = registers(graph, writer).filter(|used| used.writes);
    written.find_map(|write| {
        registers(graph, reader).filter(|used| used.reads).find_map(|read| overlap(write.reg, read.reg))
    })
}

impl Clause {
    fn before(self, graph: &Graph<Facts>, step: &Step<Facts>) -> u8 {
        if self.0 != 0 && graph.facts(step.node - 1).has(step.facts.tags & KINDS) { self.0 } else { 0 }
    }

    /// Returns the hazard, and whether LLVM and Mesa agree on it.
    pub fn check(self, chip: &Chip, graph: &Graph<Facts>, step: &Step<Facts>) -> Option<(Hazard, bool)> {
        let (node, length) = (step.node, self.before(graph, step));
        // On RDNA1 only LLVM has this rule, and only for scalar loads.
        let is_rdna = chip.has(feature::RDNA);
        (!is_rdna || step.facts.has(tag::SMEM)).then_some(())?;
        let mut members = (1..=length).map(|distance| node - NodeId::from(distance));
        let load = members.clone().find(|&member| registers(graph, member).any(|used| used.writes))?;
        let clash = |member| {
            let mut pairs = [(node, member), (member, node), (member, member)].into_iter();
            pairs.find_map(|(writer, reader)| overwritten(graph, writer, reader)).map(|reg| (member, reg))
        };
        let clash = overwritten(graph, node, node).map(|reg| (load, reg)).or_else(|| members.find_map(clash));
        let (member, message, agreed) = match clash {
            Some((member, reg)) => {
                let message = format!("this run of memory instructions reads and overwrites {}", describe(reg));
                (
                    member,
                    message,
                    !is_rdna && node - member <= AGREED_LENGTH.into() && node - load <= AGREED_LENGTH.into(),
                )
            }
            None if step.facts.has(tag::STORE) => {
                (load, "this store may change what its run of memory instructions loads".into(), false)
            }
            None => return None,
        };
        let hazard = Hazard {
            node,
            code: "W0915",
            group: if agreed { HAZARDS } else { DISPUTED },
            message,
            label: "unless the cpu has `:xnack-`, a page fault repeats the whole run".into(),
            causes: vec![(member, "this is in the same run".into())],
            remedy: nops(chip, 1),
        };
        Some((hazard, agreed))
    }

    pub fn step(&mut self, graph: &Graph<Facts>, step: &Step<Facts>) {
        self.0 = if step.facts.has(KINDS) { (self.before(graph, step) + 1).min(LONGEST) } else { 0 };
    }

    pub fn join(&mut self, other: Self) -> bool {
        let is_longer = other.0 > self.0;
        self.0 = self.0.max(other.0);
        is_longer
    }
}
