//! What the scheduler needs to know about an instruction.

use gpuas_mc::isa::{Inst, Machine, Reg};

use super::matrix::{self, Product};
use super::table::{class, generation, inst, name, tag};
use super::word;
use crate::sass::operands::{choice, combined, comparison};
use crate::schedule::{Counting, Facts, Logic, Term, Unit};

pub fn of(machine: &Machine, inst: &Inst) -> Facts {
    let (mut facts, generation) = (Facts::new(machine, inst, word::reuse_of), machine.chip.generation);
    facts.logic = logic_of(inst);
    facts.counting = counting(&facts, generation);
    facts.latency = matrix::product(inst).map_or(0, |product| product_latency(inst, product, generation));
    facts.is_unanimous = inst.has(tag::BRANCH) && inst.part(name::TEST, name::ANY).is_some();
    facts.may_skip_waits = facts.is_unanimous;
    facts.needs_own_barrier = facts.unit != Unit::Matrix;
    facts.follows_counted = facts.unit != Unit::Memory || matches!(inst.id, inst::LD | inst::ATOM);
    if inst.has(tag::MATRIX | tag::TEXTURE | tag::SURFACE) {
        let is_misaligned = |run: &Reg| {
            run.class == class::GPR && !run.index.is_multiple_of(run.count.next_power_of_two().min(4).into())
        };
        facts.misaligned = machine.uses(inst).iter().map(|used| used.reg).find(is_misaligned);
    }
    // All accesses pass through one unit, which fetches their sources.
    if facts.unit == Unit::Shared {
        facts.read_queue = Unit::Memory;
    }
    match inst.id {
        inst::S2UR => facts.queue = Unit::Uniform,
        inst::DEPBAR => facts.add_waits(inst),
        inst::LDGDEPBAR | inst::UTMACMDFLUSH => facts.closes_group = true,
        inst::FENCE | inst::USETMAXREG | inst::USETSHMSZ => facts.holds_up_next = true,
        inst::SYNCS => facts.holds_up_next = inst.has(tag::UNIFORM),
        _ => {}
    }
    facts
}

/// Code for one chip also runs on the later ones of its major version, where a unit may be slower and shared.
fn counting(facts: &Facts, generation: u8) -> Counting {
    match facts.unit {
        Unit::Double if generation == generation::HOPPER => Counting::Needless,
        Unit::Half if generation == generation::TURING => Counting::Advisable,
        Unit::Matrix if facts.id == inst::DMMA => Counting::Advisable,
        Unit::Matrix if generation < generation::AMPERE => Counting::Advisable,
        Unit::Matrix => Counting::Needless,
        Unit::Barrier => Counting::Advisable,
        _ => facts.counting,
    }
}

/// The cycles that ptxas leaves between two dependent matrix products.
fn product_latency(inst: &Inst, Product { m, k, bits: [bits, _] }: Product, generation: u8) -> u8 {
    let kept = if inst.part(name::SPARSITY, name::R).is_some() { k / 2 } else { k };
    match (inst.id, m * kept * bits / (32 * 32)) {
        (inst::DMMA, _) if generation < generation::HOPPER => 26,
        (inst::DMMA, registers) => 16.max(4 * registers as u8),
        (_, ..=1) if generation < generation::AMPERE => 10,
        _ if generation < generation::AMPERE => 14,
        (_, ..=1) => 13,
        (_, 2) => 16,
        _ => 24,
    }
}

fn logic_of(inst: &Inst) -> Option<Logic> {
    let term = match inst.id {
        inst::ISETP if choice(inst, name::EX, name::EX) != Some(1) => {
            comparison(inst).map_or(Term::Unknown, Term::Comparison)
        }
        inst::ISETP | inst::UISETP | inst::FSETP | inst::DSETP => Term::Unknown,
        _ => return None,
    };
    combined(inst, term)
}
