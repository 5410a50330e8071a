//! What particular instructions need in order to run.

use gpuas_mc::isa::{Chip, Inst};

use super::table::{generation, inst, name};
use crate::cubin::info::{self, Record};
use crate::cubin::usage::Usage;

pub fn note(usage: &mut Usage, offset: u32, instruction: &Inst) -> bool {
    match (instruction.id, instruction.operand(name::A), instruction.operand(name::B)) {
        (inst::EXIT, ..) => usage.exits.push(offset),
        (inst::BAR, Some(barrier), _) => usage.note_barrier(barrier),
        (inst::S2R | inst::S2UR, _, Some(special)) => usage.note_special(None, special),
        (inst::USETMAXREG, ..) => usage.takes_more_registers = true,
        _ => return false,
    }
    true
}

/// As ptxas 12.9 writes them.
pub fn records(chip: &Chip, usage: &Usage) -> Vec<Record> {
    let mut records = match chip.generation {
        generation::VOLTA | generation::TURING => vec![(info::SW_WAR, vec![1])],
        generation::AMPERE | generation::GA10X => vec![(info::SW2861232_WAR, Vec::new())],
        generation::ADA => Vec::new(),
        _ => vec![(info::SW_WAR, vec![8]), (info::SPARSE_MMA_MASK, vec![0])],
    };
    records.extend(usage.takes_more_registers.then_some((info::REG_RECONFIG, Vec::new())));
    records
}
