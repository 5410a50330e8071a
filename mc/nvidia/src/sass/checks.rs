//! Warnings for code that the hardware accepts, but that is almost surely a mistake.

use gpuas_mc::backend::common::require;
use gpuas_mc::isa::{Chip, Violation};
use gpuas_syntax::diag::Group;

use crate::cubin::usage::{MOST_BARRIERS, MOST_THREADS, WARP};
use crate::sass::{UNIFORM_ZERO, ZERO};

pub const ALIGNMENT: Group = Group { name: "alignment", by_default: true };
pub const BARRIERS: Group = Group { name: "barriers", by_default: true };

pub const DESCRIPTORS: Group = Group { name: "descriptors", by_default: true };

const NO_INSTRUCTION: &str = "no instruction can start at this address";

fn warn(message: &'static str, label: &'static str) -> Result<(), Violation> {
    require(false, Some(ALIGNMENT), message, label)
}

/// Takes the first register of a run, and the run's length.
pub fn aligned(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [first, _] if first == u64::from(ZERO) => Ok(()),
        [first, 2] if first % 2 != 0 => warn("this register pair is misaligned", "a pair starts at an even register"),
        [first, count] if count > 2 && first % 4 != 0 => {
            warn("this run of registers is misaligned", "a run of three or more starts at a multiple of 4")
        }
        [first, count] if first + count > u64::from(ZERO) => {
            warn("this run of registers goes past the last one", "register 255 is the zero register")
        }
        _ => Ok(()),
    }
}

/// Takes the first register of a run, and a mask with a bit for each register.
pub fn aligned_for_mask(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [first, mask] => aligned(chip, &[first, mask.count_ones().into()]),
        _ => Ok(()),
    }
}

/// Takes the first of a pair of uniform registers.
pub fn uniform_aligned(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [first] if first % 2 != 0 && first != u64::from(UNIFORM_ZERO) => {
            warn("this register pair is misaligned", "a pair starts at an even register")
        }
        _ => Ok(()),
    }
}

pub fn aligned_target(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [target] if target % 8 != 0 => warn(NO_INSTRUCTION, "not a multiple of 8"),
        _ => Ok(()),
    }
}

/// Takes a target that counts words of 4 bytes, among instructions of 16.
pub fn aligned_in_words(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [target] if target % 4 != 0 => warn(NO_INSTRUCTION, "not a multiple of 16"),
        _ => Ok(()),
    }
}

pub fn unnamed_descriptor(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    let label = "it is taken to be in `UR4` and `UR5`; name it, as in `desc[UR4][R2.64]`";
    require(false, Some(DESCRIPTORS), "this address has a descriptor that its text does not show", label)
}

pub fn barrier_exists(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let exists = arguments.iter().all(|&number| number < MOST_BARRIERS.into());
    require(exists, Some(BARRIERS), "there is no such barrier", "expected 0 to 15")
}

/// Takes the number of threads that a barrier waits for.
pub fn whole_warps(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let is_whole = arguments.iter().all(|&count| count.is_multiple_of(WARP.into()) && count <= MOST_THREADS.into());
    let label = "expected a multiple of 32, up to 1024";
    require(is_whole, Some(BARRIERS), "a barrier cannot wait for this many threads", label)
}
