//! Checks that involve several operands, and the messages for common mistakes.

mod bus;
mod dual;

pub use dual::kept_apart;

pub use bus::*;
pub use dual::dual_banks;
use gpuas_mc::isa::{Chip, Violation};
use gpuas_syntax::diag::Group;

use crate::table::{constant, feature, generation};

pub(super) const LATER_CHIP: Group = Group { name: "later-chip", by_default: true };

/// Blames the first argument, and points at the second too if `other` has a text for it.
fn mistake(message: &'static str, label: &'static str, other: Option<&'static str>) -> Result<(), Violation> {
    Err(Violation { message, blame: (0, label), other: other.map(|text| (1, text)), warning: None })
}

pub fn three_dwords(chip: &Chip, _: &[u64]) -> Result<(), Violation> {
    if chip.generation >= generation::GFX7 {
        return Ok(());
    }

    let label = "LLVM's compiler never does this on GFX6; use 2 dwords and 1, or 4";
    mistake("buffer accesses of 3 dwords may not work before GFX7", label, None)
        .map_err(|violation| Violation { warning: Some(LATER_CHIP), ..violation })
}

pub fn no_room_for_literal(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    let label =
        "load it into a register, or use an inline constant: -16 to 64, or 0.5, 1.0, 2.0 or 4.0 with either sign";
    mistake("this constant needs a literal, and the encoding has no room for one here", label, None)
}

pub fn vector_in_scalar(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    mistake(
        "a scalar instruction cannot read a vector register",
        "`v_readfirstlane_b32` copies one to a scalar register",
        None,
    )
}

pub fn half_constant(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    mistake(
        "a half cannot be a constant in the long encoding",
        "load it into a register; only `_e32` takes a constant",
        None,
    )
}

pub fn integer_source(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    mistake("`neg` and `abs` go only on a float source", "this source is not a float", None)
}

pub fn integer_result(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    mistake("this instruction does not take this modifier", "its result is not a float", None)
}

pub fn whole_result(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match arguments {
        [constant::DWORD] => Ok(()),
        _ => mistake("this instruction adds to all of its destination", "only `DWORD` can be selected", None),
    }
}

/// Takes the code of a matrix instruction's addend, its first result register, and the length of both.
pub fn whole_overlap(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let &[addend, result, length] = arguments else { return Ok(()) };
    let distance = addend.checked_sub(constant::VGPR).map_or(0, |addend| addend.abs_diff(result));
    if length <= 4 || !(1..length).contains(&distance) {
        return Ok(());
    }
    let message = "a matrix of more than 4 registers cannot partly overlap the result";
    mistake(message, "this must be the result's registers, or none of them", Some("the result"))
}

pub fn matrix_format(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    let message = "a matrix takes 8 registers in the formats 0 and 1, 6 in the formats 2 and 3, and 4 in the format 4";
    mistake(message, "wrong number of registers", Some("this is its format"))
}

pub fn offset_from_base(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    let message = "with a scalar base, the address is a 32-bit offset from it";
    mistake(message, "expected one vector register", Some("the base"))
}

pub fn two_scratch_addresses(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    let message = "on this chip a scratch address is in a vector register or in a scalar one";
    mistake(message, "write `off` here, or for the other", Some("the other"))
}

/// Takes the offset of a `flat_` instruction.
pub fn flat_offset_works(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    if !chip.has(feature::RDNA1) || arguments == [0] {
        return Ok(());
    }
    mistake("RDNA1 ignores the offset of a `flat_` access that leads to global memory", "add it to the address", None)
        .map_err(|violation| Violation { warning: Some(LATER_CHIP), ..violation })
}

/// Takes the code of the second source.
pub fn beside_dpp(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match arguments {
        [..constant::VGPR] if !chip.has(feature::SINCE_RDNA3_5) => {
            mistake("before RDNA3.5 the second source of DPP is a vector register", "copy this to one", None)
        }
        _ => Ok(()),
    }
}

pub fn address_count(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    let message = "the address must have the registers that the instruction, `dim` and `a16` call for";
    mistake(message, "wrong number of registers", Some("this says how many coordinates there are"))
}

pub fn half_a_mask(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    mistake("a comparison gives a 64-bit mask", "expected `vcc` or a scalar register pair", None)
}

pub fn no_data_with_lds(_: &Chip, _: &[u64]) -> Result<(), Violation> {
    mistake("a load with `lds` has no data operand", "remove this", Some("this sends the data to LDS"))
}

/// Takes the number of registers written, the address, and the bits of `offen`, `idxen` and `addr64`.
pub fn address_mode(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let (message, label) = match *arguments {
        [_, _, 5..=7] => {
            ("`addr64` cannot go with `offen` or `idxen`", "this holds an address, or an index and an offset")
        }
        [1, _, 0] => ("an address register needs `offen` or `idxen`", "say what this holds, or write `off`"),
        [_, _, 0 | 3] if chip.generation >= generation::GFX8 => {
            ("two address registers go with `idxen offen`", "an index and an offset take a pair of vector registers")
        }
        [_, _, 0] => ("two address registers need `addr64`, or `idxen offen`", "say what these hold, or write `off`"),
        [_, _, 1 | 2] => ("`offen` or `idxen` alone takes one address register", "expected one vector register"),
        _ => ("`addr64`, like `idxen offen`, takes two address registers", "expected a pair of vector registers"),
    };
    Err(Violation { message, blame: (1, label), other: None, warning: None })
}

/// Takes the data and the bit of `tfe`.
pub fn status_register(_: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match arguments {
        [_, 0] => mistake("the data has one register too many", "only `tfe` adds a register", None),
        _ => mistake("the data has one register too few", "expected one more", Some("this adds a register")),
    }
}

const ONE_FOR_EACH: &str = "the data must have one register for each bit of `dmask`, and one more with `tfe`";
const OR_HALF: &str = "the data must have one register for each bit of `dmask`, or with `d16` for each two";

/// This and the next three take the data, `dmask` and the bit of `d16`.
pub fn image_data(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let is_packed = chip.has(feature::PACKED_D16) && arguments.get(2) == Some(&1);
    mistake(
        if is_packed { OR_HALF } else { ONE_FOR_EACH },
        "wrong number of registers",
        Some("this chooses the components"),
    )
}

pub fn gather_data(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match arguments {
        [_, 1 | 2 | 4 | 8, 1] if chip.has(feature::PACKED_D16) => {
            mistake("a gather with `d16` has 2 data registers, or 3 with `tfe`", "wrong number of registers", None)
        }
        [_, 1 | 2 | 4 | 8, _] => {
            mistake("a gather has 4 data registers, or 5 with `tfe`", "wrong number of registers", None)
        }
        _ => Err(wrong_mask("a gather reads one component", "`dmask` must be 1, 2, 4 or 8")),
    }
}

pub fn atomic_texel_data(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match arguments {
        [_, 1 | 3, _] => image_data(chip, arguments),
        _ => Err(wrong_mask("an atomic works on 32 or 64 bits", "`dmask` must be 1 or 3")),
    }
}

pub fn compared_data(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match arguments {
        [_, 3 | 15, _] => image_data(chip, arguments),
        _ => Err(wrong_mask("a compare and swap has two values of 32 or 64 bits", "`dmask` must be 3 or 15")),
    }
}

fn wrong_mask(message: &'static str, label: &'static str) -> Violation {
    Violation { message, blame: (1, label), other: None, warning: None }
}
