//! The cycles that must pass between instructions.

use super::table::tag;
use crate::schedule::{Facts, LONGEST_STALL, Register, TRANSFER_STALL, Timing, Unit};

const REGISTER: u8 = 6;
const PREDICATE: u8 = 13;
/// What ptxas leaves after doubles.
const DOUBLE: u8 = 8;
/// What nouveau and NAK give a branch.
const BRANCH_STALL: u8 = 13;

pub static TIMING: Timing = Timing {
    distance: |_, cause, register, user| if cause.is_variable() { 0 } else { distance(register, user) },
    spacing: |_, cause, register, user| spacing(cause, register, user),
    least_stall,
    // This follows NAK.
    read_within: |_| 4,
    has_dual_issue: true,
};

fn distance(register: Register, user: Option<&Facts>) -> u8 {
    match user {
        _ if register.is_general() => REGISTER - user.map_or(0, |user| user.lateness),
        Some(user) if register.is_flags() && !user.reads_early => REGISTER,
        _ => PREDICATE,
    }
}

/// Doubles and halves have a fixed latency on the chips that do them at full rate, so ptxas counts cycles for them as well.
fn spacing(cause: &Facts, register: Register, user: Option<&Facts>) -> u8 {
    let usual = match cause.unit {
        _ if !register.is_general() && cause.is_variable() => LONGEST_STALL,
        Unit::Double | Unit::Multiplier | Unit::Conversion => DOUBLE,
        _ if register.is_general() || register.is_flags() => REGISTER,
        _ => PREDICATE,
    };
    let is_early = user.map_or(register.is_flags(), |user| user.reads_early && user.reads.contains(&register));
    if is_early { usual.max(PREDICATE) } else { usual }
}

fn least_stall(facts: &Facts, unsettled: u8, is_scheduled: bool) -> u8 {
    let always_leaves =
        facts.has(tag::BRANCH | tag::CALL | tag::RETURNS | tag::POP) && !facts.has(tag::GUARDED | tag::CONDITIONAL);
    match () {
        _ if is_scheduled && facts.has(tag::BARRIER) => TRANSFER_STALL,
        _ if is_scheduled && facts.has(tag::BRANCH) => TRANSFER_STALL.max(unsettled),
        _ if always_leaves => BRANCH_STALL.max(unsettled),
        // NAK gives these 13 cycles, and 2 more in a NOP.
        _ if facts.has(tag::FLOW | tag::BARRIER | tag::FENCE | tag::CACHE_CONTROL) => LONGEST_STALL,
        _ => 1,
    }
}
