//! Tracks the scalar registers that a vector instruction has read, since a later write to them needs a wait.
//!
//! On GFX11 only a read as the lane mask of a wave of 64 counts. On GFX12 any read counts, of either register of a
//! pair.

use gpuas_mc::flow::{Graph, Step};
use gpuas_mc::hazard::{DISPUTED, Hazard, Insertion, Remedy};
use gpuas_mc::isa::Chip;

use super::has_double_pass;
use crate::hazards::facts::{Facts, Touch};
use crate::object::allocation::lanes;
use crate::table::{class, generation, inst, name, tag};

/// As [`Touch::scalar_bits`], by each compiler's rule.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ScalarReads {
    llvm: u128,
    mesa: u128,
}

/// How many `ds_nop` in a row make GFX12 forget them all.
fn nops_to_forget(chip: &Chip) -> u32 {
    lanes(chip) as u32 / 8
}

fn bits(facts: &Facts, counts: impl Fn(&Touch) -> bool) -> u128 {
    facts.uses.iter().filter(|used| counts(used)).fold(0, |all, used| all | used.scalar_bits())
}

impl ScalarReads {
    /// Whether LLVM and Mesa both consider these registers read, or `None` if neither does.
    pub fn agree_on(self, used: &Touch) -> Option<bool> {
        let [llvm, mesa] = [self.llvm, self.mesa].map(|read| read & used.scalar_bits() != 0);
        (llvm || mesa).then_some(llvm && mesa)
    }

    pub fn assume_any(&mut self, chip: &Chip) {
        self.llvm |= if chip.is_since(generation::GFX12) { u128::MAX } else { 0 };
    }

    /// No wait can be inserted after `s_getpc_b64`, since offsets count from there. So automatic mode ensures
    /// beforehand that none is needed.
    pub fn forget_before_address(&mut self, chip: &Chip, graph: &Graph<Facts>, step: &Step<Facts>) -> Option<Hazard> {
        let is_waited_for = || step.node as usize + 1 < graph.nodes.len() && graph.facts(step.node + 1).has(tag::WAIT);
        let is_exposed = step.mode.automatic
            && step.facts.has(tag::READS_PC)
            && chip.is_since(generation::GFX12)
            && step.facts.uses.iter().any(|used| self.agree_on(used).is_some());
        (is_exposed && !is_waited_for()).then(|| {
            *self = Self::default();
            Hazard {
                node: step.node,
                code: "W0916",
                group: DISPUTED,
                message: "a vector instruction has read the registers for this address".into(),
                label: "the additions that follow would each need a wait".into(),
                causes: Vec::new(),
                remedy: Remedy::Insert(vec![Insertion(inst::DS_NOP, Vec::new()); nops_to_forget(chip) as usize]),
            }
        })
    }

    /// Advances the state, and returns the reads that apply to the instruction's own writes.
    pub fn step(&mut self, chip: &Chip, graph: &Graph<Facts>, step: &Step<Facts>) -> Self {
        const EVEN: u128 = u128::MAX / 3;
        let (facts, is_vector) = (step.facts, step.facts.has(tag::VALU));
        if has_double_pass(chip) {
            let reads_scalar = |used: &Touch| used.reads && used.is_scalar() && used.reg.class != class::EXEC;
            self.mesa = if is_vector && facts.uses.iter().any(reads_scalar) { 0 } else { self.mesa };
            let (before, masks) = (*self, bits(facts, |used| is_vector && used.name == name::MASK));
            *self = Self { llvm: self.llvm & !bits(facts, |used| used.writes) | masks, mesa: self.mesa | masks };
            return before;
        }
        if chip.is_since(generation::GFX12) {
            let read = bits(facts, |used| is_vector && used.reads);
            let pairs = ((read | read >> 1) & EVEN) * 3;
            let is_nop = |back| step.node.checked_sub(back).is_some_and(|node| graph.facts(node).id == inst::DS_NOP);
            let forgets = (0..nops_to_forget(chip)).all(is_nop);
            *self = if forgets { Self::default() } else { Self { llvm: self.llvm | pairs, mesa: self.mesa | pairs } };
        }
        *self
    }

    pub fn join(&mut self, other: Self) -> bool {
        let joined = Self { llvm: self.llvm | other.llvm, mesa: self.mesa | other.mesa };
        std::mem::replace(self, joined) != joined
    }
}
