//! The counters of outstanding operations, and the instructions that wait on them.

use gpuas_mc::hazard::Insertion;
use gpuas_mc::isa::{Chip, Inst, OperandValue};

use crate::codecs::counters;
use crate::registers::NULL;
use crate::table::{generation, inst, name};

/// Loads, and before GFX10 stores too.
pub const VM: usize = 0;
pub const EXP: usize = 1;
/// LDS, and before GFX12 scalar loads and messages too.
pub const LGKM: usize = 2;
pub const STORES: usize = 3;
// These start with GFX12.
pub const KM: usize = 4;
pub const SAMPLES: usize = 5;
pub const RAYS: usize = 6;
pub const COUNTERS: usize = 7;

/// A limit for each counter.
pub type Wait = [u8; COUNTERS];
pub const NO_WAIT: Wait = [u8::MAX; COUNTERS];

/// The counters of GFX12: the name, the largest value, and the instruction that waits on it alone.
const SPLIT: [(&str, u8, u16); COUNTERS] = [
    ("loadcnt", 63, inst::S_WAIT_LOADCNT),
    ("expcnt", 7, inst::S_WAIT_EXPCNT),
    ("dscnt", 63, inst::S_WAIT_DSCNT),
    ("storecnt", 63, inst::S_WAIT_STORECNT),
    ("kmcnt", 31, inst::S_WAIT_KMCNT),
    ("samplecnt", 63, inst::S_WAIT_SAMPLECNT),
    ("bvhcnt", 7, inst::S_WAIT_BVHCNT),
];
/// Each waits on [`LGKM`] with its low byte, and on this counter with its high one.
const PAIRED: [(usize, u16); 2] = [(VM, inst::S_WAIT_LOADCNT_DSCNT), (STORES, inst::S_WAIT_STORECNT_DSCNT)];
/// The instructions of GFX10 and GFX11 that wait on a single counter.
const SINGLE: [u16; 4] =
    [inst::S_WAITCNT_VMCNT, inst::S_WAITCNT_EXPCNT, inst::S_WAITCNT_LGKMCNT, inst::S_WAITCNT_VSCNT];

pub fn are_split(chip: &Chip) -> bool {
    chip.is_since(generation::GFX12)
}

fn name_and_max(chip: &Chip, counter: usize) -> (&'static str, u8) {
    match counters(chip).get(counter) {
        _ if are_split(chip) => (SPLIT[counter].0, SPLIT[counter].1),
        Some(own) => (own.name, own.max),
        None => ("vscnt", SPLIT[STORES].1),
    }
}

pub fn name_of(chip: &Chip, counter: usize) -> &'static str {
    name_and_max(chip, counter).0
}

pub fn max_of(chip: &Chip, counter: usize) -> u8 {
    name_and_max(chip, counter).1
}

/// What an instruction waits for before it does anything else.
pub fn limits(chip: &Chip, inst: &Inst) -> Wait {
    let number = |field| match inst.operand(field) {
        Some(OperandValue::Int(value)) => Some(value as u64 & 0xffff),
        Some(OperandValue::Coded(bits)) => Some(bits),
        _ => None,
    };
    let mut wait = NO_WAIT;
    let mut set = |counter: usize, limit: u64| {
        let max = max_of(chip, counter);
        wait[counter] = Some(limit as u8 & max).filter(|&limit| limit != max).unwrap_or(NO_WAIT[counter]);
    };
    match (inst.id, number(name::VALUE)) {
        (inst::S_WAITCNT, _) if !are_split(chip) => {
            let bits = number(name::COUNTERS).unwrap_or(u64::MAX);
            counters(chip).iter().enumerate().for_each(|(counter, own)| set(counter, own.limit(bits).into()));
        }
        (inst::S_WAITCNT | inst::S_WAIT_IDLE, _) => return [0; COUNTERS],
        // A register adds to the limit.
        _ if inst.operand(name::A).is_some_and(|added| added != OperandValue::Reg(NULL))
            && SINGLE.contains(&inst.id) => {}
        (id, Some(value)) => {
            let alone = SPLIT.iter().position(|own| own.2 == id).or_else(|| SINGLE.iter().position(|&own| own == id));
            alone.into_iter().for_each(|counter| set(counter, value));
            if let Some(&(counter, _)) = PAIRED.iter().find(|own| own.1 == id) {
                set(counter, value >> 8);
                set(LGKM, value);
            }
        }
        _ => number(name::WAIT_EXP).into_iter().for_each(|limit| set(EXP, limit)),
    }
    wait
}

/// Builds a wait on a single counter, for GFX10 and GFX11.
pub fn single_wait(counter: usize, limit: u8) -> Insertion {
    Insertion(SINGLE[counter], vec![(name::A, OperandValue::Reg(NULL)), (name::VALUE, OperandValue::Int(limit.into()))])
}

pub fn wait_for(chip: &Chip, mut wait: Wait) -> Vec<Insertion> {
    let waits_on = |wait: &Wait, counter: usize| wait[counter] != NO_WAIT[counter];
    let mut lines = Vec::new();
    if !are_split(chip) {
        let bits = counters(chip).iter().zip(wait).map(|(counter, limit)| counter.place(limit.min(counter.max))).sum();
        let joint = Insertion(inst::S_WAITCNT, vec![(name::COUNTERS, OperandValue::Coded(bits))]);
        lines.extend([VM, EXP, LGKM].into_iter().any(|counter| waits_on(&wait, counter)).then_some(joint));
        lines.extend(waits_on(&wait, STORES).then(|| single_wait(STORES, wait[STORES])));
        return lines;
    }
    let line = |id, value: i64| Insertion(id, vec![(name::VALUE, OperandValue::Int(value))]);
    if let Some(&(counter, id)) = PAIRED.iter().find(|own| waits_on(&wait, own.0) && waits_on(&wait, LGKM)) {
        lines.push(line(id, i64::from(wait[counter]) << 8 | i64::from(wait[LGKM])));
        (wait[counter], wait[LGKM]) = (NO_WAIT[counter], NO_WAIT[LGKM]);
    }
    let rest = (0..COUNTERS).filter(|&counter| waits_on(&wait, counter));
    lines.extend(rest.map(|counter| line(SPLIT[counter].2, wait[counter].into())));
    lines
}
