//! The wait states after matrix instructions and dot products, whose results and addends are in use for some passes.

use gpuas_mc::flow::{Graph, NodeId, Step};
use gpuas_mc::isa::{Chip, Reg};

use super::facts::{Facts, Touch, overlap, stand_in};
use super::wait_states::{ELSEWHERE, Shortfall};
use crate::table::generation::{CDNA1, CDNA2, CDNA3, CDNA4};
use crate::table::{class, inst, name, tag};

/// No rule needs more wait states.
const LONGEST: u8 = 20;
const MEMORY: u64 = tag::VMEM | tag::DS | tag::EXPORT;
/// In the mode that `s_set_gpr_idx_on` starts, a vector instruction may use any register.
const VECTOR: u64 = tag::VALU | tag::SETS_INDEX_MODE;

/// What a later instruction does with registers of a matrix instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Later {
    /// It uses exactly the same registers as the addend of a matrix instruction.
    AddsAll,
    AddsPart,
    Multiplies,
    Reads,
    Stores,
    Overwrites,
}

/// A matrix instruction on one chip.
#[derive(Clone, Copy)]
struct Product<'a> {
    generation: u8,
    facts: &'a Facts<'a>,
}

impl Product<'_> {
    fn passes(self) -> u8 {
        self.facts.number as u8
    }

    /// Before CDNA3 the matrix core also multiplies floats.
    fn is_xdl(self, facts: &Facts) -> bool {
        facts.has(tag::XDL) || self.generation < CDNA3 && !facts.has(tag::DOUBLES)
    }

    /// The wait states until `then` may use the result in this way.
    fn after_result(self, later: Later, then: &Facts) -> u8 {
        let passes = self.passes();
        match later {
            Later::AddsAll | Later::AddsPart if self.generation == CDNA1 => 2 * u8::from(later == Later::AddsPart),
            Later::Multiplies if self.generation == CDNA1 => 4,
            Later::Overwrites if self.generation == CDNA1 => passes - 1,
            _ if self.generation == CDNA1 => passes + 2,
            _ if self.facts.has(tag::DOUBLES) => self.after_doubles(later, then),
            Later::AddsAll => 2 * u8::from(self.generation >= CDNA3 && passes == 2),
            Later::AddsPart if self.generation == CDNA2 => passes + u8::from(then.has(tag::DOUBLES)),
            Later::AddsPart if !self.is_xdl(self.facts) => passes * u8::from(!self.is_xdl(then)),
            Later::AddsPart => passes + 1 + u8::from(self.generation >= CDNA4 && (passes > 2 || self.is_xdl(then))),
            _ if !self.is_xdl(self.facts) => passes + 2,
            _ => passes + 3 + u8::from(self.generation >= CDNA4 && passes > 2),
        }
    }

    fn after_doubles(self, later: Later, then: &Facts) -> u8 {
        let by_size = |small, large| if self.passes() == 4 { small } else { large };
        match later {
            Later::AddsAll => 4 * u8::from(self.passes() == 4 && then.id == self.facts.id),
            Later::AddsPart if self.is_xdl(then) => 0,
            Later::AddsPart => by_size(4, self.passes() + 1),
            Later::Multiplies | Later::Reads => by_size(6, self.passes() + 3),
            Later::Stores => by_size(9, 18),
            Later::Overwrites => by_size(6, 11),
        }
    }

    /// The wait states until the addend may be overwritten.
    fn after_addend(self) -> u8 {
        match self.generation {
            CDNA1 => self.passes().saturating_sub(3),
            _ if self.is_xdl(self.facts) => self.passes() - 1,
            _ => 0,
        }
    }

    fn check(self, result: Option<Reg>, then: &Facts, mut need: impl FnMut(u8, Reg, (&'static str, &'static str))) {
        const WRITES: &str = "a matrix instruction writes";
        let addend = self.facts.uses.iter().find(|used| is_addend(self.facts, used)).map(|used| used.reg);
        for used in then.uses.iter().filter(|used| used.is_vector()) {
            let writes = used.writes && !then.has(tag::MATRIX);
            if let Some(reg) = result.and_then(|result| overlap(result, used.reg)) {
                let (read, text) = match () {
                    _ if is_addend(then, used) && Some(used.reg) == result => {
                        (Later::AddsAll, "a matrix instruction adds to")
                    }
                    _ if is_addend(then, used) => (Later::AddsPart, "a matrix instruction adds to"),
                    _ if then.has(tag::MATRIX) => (Later::Multiplies, "a matrix instruction multiplies"),
                    _ if then.has(MEMORY) => (Later::Stores, "a memory instruction reads"),
                    _ => (Later::Reads, "a vector instruction reads"),
                };
                if used.reads {
                    need(self.after_result(read, then), reg, (WRITES, text));
                }
                if writes {
                    need(self.after_result(Later::Overwrites, then), reg, (WRITES, "an instruction overwrites"));
                }
            }
            if let Some(reg) = addend.filter(|_| writes).and_then(|addend| overlap(addend, used.reg)) {
                need(self.after_addend(), reg, ("a matrix instruction adds", "an instruction overwrites"));
            }
        }
        if self.facts.has(tag::DOUBLES) && matches!(then.id, inst::V_FMA_F64 | inst::V_FMAC_F64) {
            need(2, Reg::new(stand_in::DOUBLE_UNIT, 0, 1), ("a matrix instruction takes", "a multiply-add uses"));
        }
    }
}

fn is_addend(facts: &Facts, used: &Touch) -> bool {
    facts.has(tag::MATRIX) && used.name == if facts.has(tag::SPARSE) { name::D } else { name::C }
}

fn result_of(facts: &Facts) -> Option<Reg> {
    facts.uses.iter().find(|used| used.writes && used.is_vector()).map(|used| used.reg)
}

/// A dot product can pass its result on only as the addend of the same instruction.
fn check_dot(first: &Facts, result: Reg, then: &Facts, mut need: impl FnMut(u8, Reg, (&'static str, &'static str))) {
    let is_chained = |used: &Touch| then.id == first.id && matches!(used.name, name::C | name::D);
    for used in then.uses.iter().filter(|used| !then.has(tag::MATRIX) && !is_chained(used)) {
        let text = if used.reads { "an instruction reads" } else { "an instruction overwrites" };
        overlap(result, used.reg).inspect(|&reg| need(3, reg, ("a dot product writes", text)));
    }
}

/// The matrix and dot-product instructions that may still be running.
#[derive(Clone, Default)]
pub struct InFlight(Vec<Running>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Running {
    node: NodeId,
    /// The wait states that have passed since it issued.
    passed: u8,
    /// A later instruction of its kind has taken over all of its result.
    is_replaced: bool,
}

impl InFlight {
    /// An instruction that `leaves` for unknown code must wait for all of them to finish.
    pub fn check(
        &self,
        chip: &Chip,
        graph: &Graph<Facts>,
        then: &Facts,
        leaves: bool,
        found: &mut impl FnMut(Shortfall),
    ) {
        for &Running { node, passed, is_replaced } in self.0.iter().filter(|_| leaves || then.has(VECTOR | MEMORY)) {
            let first = graph.facts(node);
            let (result, product) =
                (result_of(first).filter(|_| !is_replaced), Product { generation: chip.generation, facts: first });
            let mut need = |needed, reg, text| {
                let agreed = !leaves && !then.has(tag::SETS_INDEX_MODE);
                found(Shortfall { needed, passed, agreed, reg, first: node, text });
            };
            match result {
                Some(reg) if leaves && first.has(tag::MATRIX) => {
                    let longest = [Later::Reads, Later::Stores].map(|later| product.after_result(later, then));
                    need(longest[0].max(longest[1]) - 1, reg, ("a matrix instruction writes", ELSEWHERE));
                }
                _ if first.has(tag::MATRIX) => product.check(result, then, need),
                Some(reg) if first.has(tag::DOT) && chip.generation >= CDNA2 && leaves => {
                    need(2, reg, ("a dot product writes", ELSEWHERE))
                }
                Some(reg) if first.has(tag::DOT) && chip.generation >= CDNA2 => check_dot(first, reg, then, need),
                _ => {}
            }
        }
        if then.has(tag::VMEM | tag::DS) {
            self.check_lost_interlock(chip, graph, then, found);
        }
    }

    /// The hardware interlocks a memory instruction with the vector instruction that writes its operand, except when
    /// certain instructions come between them.
    fn check_lost_interlock(&self, chip: &Chip, graph: &Graph<Facts>, then: &Facts, found: &mut impl FnMut(Shortfall)) {
        let hides = match chip.generation {
            CDNA1 => tag::MOVES_ACCUMULATOR,
            CDNA2 => tag::DOUBLES,
            _ => return,
        };
        if !self.0.iter().any(|last| last.passed == 0 && graph.facts(last.node).has(hides)) {
            return;
        }
        for before in self.0.iter().filter(|before| before.passed == 1) {
            let written =
                result_of(graph.facts(before.node)).filter(|reg| chip.generation > CDNA1 || reg.class == class::VGPR);
            for reg in then.uses.iter().filter(|used| used.reads).filter_map(|used| overlap(written?, used.reg)) {
                let text = ("a vector instruction writes", "a memory instruction reads");
                found(Shortfall { needed: 2, passed: 1, agreed: true, reg, first: before.node, text });
            }
        }
    }

    /// Advances past an instruction that takes `wait_states` wait states.
    pub fn step(&mut self, chip: &Chip, graph: &Graph<Facts>, step: &Step<Facts>, wait_states: u8) {
        self.pass(graph, wait_states);
        let kind = step.facts.tags & (tag::MATRIX | tag::DOT);
        if let Some(new) = result_of(step.facts).filter(|_| kind != 0) {
            for earlier in self.0.iter_mut().filter(|earlier| graph.facts(earlier.node).has(kind)) {
                earlier.is_replaced |=
                    result_of(graph.facts(earlier.node)).is_some_and(|old| overlap(old, new) == Some(old));
            }
        }
        let is_followed = match chip.generation {
            CDNA1 | CDNA2 => step.facts.has(tag::VALU),
            generation => generation >= CDNA3 && kind != 0,
        };
        if is_followed {
            self.0.push(Running { node: step.node, passed: 0, is_replaced: false });
        }
    }

    pub fn pass(&mut self, graph: &Graph<Facts>, wait_states: u8) {
        self.0.retain_mut(|running| {
            running.passed += wait_states;
            running.passed < if graph.facts(running.node).has(tag::MATRIX) { LONGEST } else { 3 }
        });
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let known = self.0.len();
        for new in &other.0 {
            if !self.0.contains(new) {
                self.0.push(*new);
            }
        }
        self.0.len() > known
    }
}
