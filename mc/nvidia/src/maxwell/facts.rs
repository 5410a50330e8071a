//! What the scheduler needs to know about an instruction.

use gpuas_mc::isa::{Inst, Machine};

use super::bundle;
use super::logic::logic_of;
use super::table::{generation, inst, name, tag};
use crate::sass::operands::choice;
use crate::schedule::{Facts, Unit};

pub fn of(machine: &Machine, inst: &Inst) -> Facts {
    let mut facts = Facts::new(machine, inst, bundle::reuse_of);
    facts.logic = logic_of(inst);
    facts.is_unanimous = inst.has(tag::BRANCH) && choice(inst, name::U, name::U) == Some(1);
    match inst.id {
        inst::DEPBAR => facts.add_waits(inst),
        inst::DSET | inst::DSETP | inst::DMNMX => facts.queue = Unit::Multiplier,
        inst::CSET | inst::CSETP => facts.reads_early = true,
        inst::P2R | inst::R2P => facts.packs_predicates = true,
        inst::OUT => facts.emits_vertex = true,
        _ => {}
    }
    (facts.read_queue, facts.may_be_followed) = (facts.queue, !facts.queue.may_be_fast());
    if machine.chip.generation < generation::PASCAL {
        facts.unit = facts.queue;
    }
    // A generic address may lie in shared memory.
    facts.lateness = lateness(if matches!(inst.id, inst::LD | inst::ST) { Unit::Shared } else { facts.unit });
    facts
}

fn lateness(unit: Unit) -> u8 {
    match unit {
        Unit::Memory | Unit::Conversion => 4,
        Unit::Shared | Unit::Constant | Unit::Attribute | Unit::Multiplier => 2,
        _ => 0,
    }
}
