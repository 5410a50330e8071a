//! The RDNA hardware hazards that compilers work around, and the delays that let other waves run while one would stall.

mod cure;
pub mod delays;
mod forwarding;
mod neighbours;
mod pairs;
mod scalar_reads;
mod watch;

use gpuas_mc::flow::{Graph, NodeId, Step};
use gpuas_mc::hazard::{Hazard, Remedy};
use gpuas_mc::isa::Chip;

use self::cure::Finding;
use self::pairs::{PAIRS, Pair};
use super::facts::Facts;
use super::is_within_address;
use crate::table::{feature, generation, tag};

/// The workarounds for one chip.
pub struct Workarounds<'a> {
    chip: &'a Chip,
    graph: &'a Graph<Facts<'a>>,
    pairs: Vec<&'static Pair>,
}

#[derive(Clone, Default)]
pub struct State {
    watch: watch::Watch,
    scalar_reads: scalar_reads::ScalarReads,
    forwarding: forwarding::Results,
}

/// Whether this chip runs a vector instruction in two passes, and so has the hazards that come with that.
fn has_double_pass(chip: &Chip) -> bool {
    chip.generation == generation::GFX11 && chip.has(feature::WAVE64)
}

impl<'a> Workarounds<'a> {
    pub fn of(chip: &'a Chip, graph: &'a Graph<Facts<'a>>) -> Option<Self> {
        let tags = || (0..graph.nodes.len() as NodeId).fold(0, |tags, node| tags | graph.facts(node).tags);
        let present = chip.has(feature::RDNA).then(tags)?;
        let pairs = PAIRS.iter().filter(|pair| (pair.chips)(chip) && present & pair.only_with != 0).collect();
        Some(Self { chip, graph, pairs })
    }

    /// Sets the state at a point that unknown code can reach.
    pub fn enter(&self, state: &mut State) {
        state.scalar_reads.assume_any(self.chip);
    }

    /// An instruction that `leaves` for unknown code must resolve every open hazard.
    pub fn step(&self, state: &mut State, step: &Step<Facts>, leaves: bool, found: &mut Vec<Hazard>) {
        let (chip, facts) = (self.chip, step.facts);
        neighbours::check(chip, self.graph, step, found);
        found.extend(state.scalar_reads.forget_before_address(chip, self.graph, step));

        if facts.has(tag::LOADS_PARAMETER) {
            state.watch.pass(&self.pairs, &Facts { uses: &[], ..*facts });
        }
        let mut findings = state.watch.check(&self.pairs, facts, leaves);
        findings.extend(state.forwarding.check(facts));
        if let Some((mut hazard, added)) = Finding::resolve(chip, findings, step) {
            for added in added {
                state.watch.pass(&self.pairs, &added);
                state.forwarding.step(&added, step.node);
            }
            if is_within_address(self.graph, step.node) {
                hazard.remedy = Remedy::Change(ADDRESS_ADVICE.into(), None);
            }
            found.push(hazard);
        }

        state.watch.pass(&self.pairs, facts);
        let reads = state.scalar_reads.step(chip, self.graph, step);
        state.watch.open(&self.pairs, step, reads);
        if has_double_pass(chip) {
            state.forwarding.step(facts, step.node);
        }
    }
}

const ADDRESS_ADVICE: &str = "put a wait before it, and add 4 to the offsets that count from the `s_getpc_b64` above";

impl State {
    pub fn join(&mut self, other: &Self) -> bool {
        self.watch.join(&other.watch)
            | self.scalar_reads.join(other.scalar_reads)
            | self.forwarding.join(&other.forwarding)
    }
}
