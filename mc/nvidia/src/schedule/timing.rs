//! What an architecture says about the cycles between instructions.

use gpuas_mc::isa::Chip;

use super::facts::Facts;
use super::operands::Register;

/// The cycles from an instruction that writes a register to one that uses it. With no user, the most that any needs.
pub type Cycles = fn(&Chip, cause: &Facts, Register, user: Option<&Facts>) -> u8;

pub struct Timing {
    /// What the stall counts must add up to before a result is read. It is 0 if only a barrier protects the result.
    pub distance: Cycles,
    /// What automatic mode leaves before a result is read or overwritten, whether or not a barrier covers it.
    pub spacing: Cycles,
    /// The stall count that automatic mode starts from. All results so far are ready after `unsettled` cycles.
    pub least_stall: fn(&Facts, unsettled: u8, is_scheduled: bool) -> u8,
    /// The cycles within which a fixed-latency instruction has read its sources.
    pub read_within: fn(&Facts) -> u8,
    pub has_dual_issue: bool,
}
