//! Rules that involve several operands.
//!
//! A vector instruction gets scalar values over the constant bus, which carries one for each instruction. The rules
//! about it take pairs of arguments: a source's code, and its width in registers.

use gpuas_syntax::diag::Group;

use crate::isa::Violation;

pub(super) const LATER_CHIP: Group = Group { name: "later-chip", by_default: true };

const VCC: [u64; 2] = [106, 2];
const M0: [u64; 2] = [124, 1];
const LITERAL: [u64; 2] = [255, 1];

/// The sources that use the bus, each with the place of its code among the arguments.
fn on_the_bus(arguments: &[u64]) -> impl Iterator<Item = (usize, [u64; 2])> {
    arguments.chunks_exact(2).enumerate().filter_map(|(index, source)| match source[0] {
        code @ 0..128 => Some((2 * index, [code, source[1]])),
        code @ (251..=253 | 255) => Some((2 * index, [code, 1])),
        _ => None,
    })
}

pub fn constant_bus(arguments: &[u64]) -> Result<(), Violation> {
    let mut sources = on_the_bus(arguments);
    let Some((first, value)) = sources.next() else { return Ok(()) };
    sources.find(|&(_, other)| other != value).map_or(Ok(()), |(second, _)| Err(two_values(first, second)))
}

fn two_values(first: usize, second: usize) -> Violation {
    Violation {
        message: "a vector instruction can read only one scalar value (the constant bus rule)",
        blame: (second, "a second scalar value; copy one of the two to a vector register"),
        other: Some((first, "the first scalar value")),
        warning: None,
    }
}

/// For an instruction that has put `value` on the bus by itself.
fn bus_holds(value: [u64; 2], message: &'static str, arguments: &[u64]) -> Result<(), Violation> {
    on_the_bus(arguments).find(|&(_, other)| other != value).map_or(Ok(()), |(second, _)| {
        let blame = (second, "a second scalar value; copy it to a vector register");
        Err(Violation { message, blame, other: None, warning: None })
    })
}

pub fn bus_holds_vcc(arguments: &[u64]) -> Result<(), Violation> {
    bus_holds(
        VCC,
        "this instruction reads `vcc`, and can read only one scalar value (the constant bus rule)",
        arguments,
    )
}

pub fn bus_holds_m0(arguments: &[u64]) -> Result<(), Violation> {
    bus_holds(M0, "this instruction reads `m0`, and can read only one scalar value (the constant bus rule)", arguments)
}

pub fn bus_holds_literal(arguments: &[u64]) -> Result<(), Violation> {
    let message = "this instruction has a literal, and can read only one scalar value (the constant bus rule)";
    bus_holds(LITERAL, message, arguments)
}

/// Takes the codes of the value and the lane. Beside another scalar value, `m0` does not count.
pub fn write_lane_bus(arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [value, lane] if value != M0[0] && lane != M0[0] => constant_bus(&[value, 1, lane, 1]).map_err(|_| Violation {
            blame: (1, "a second scalar value; use `m0` or an inline constant for one of the two"),
            ..two_values(0, 1)
        }),
        _ => Ok(()),
    }
}

pub fn three_dwords(_: &[u64]) -> Result<(), Violation> {
    Err(Violation {
        message: "buffer accesses of 3 dwords may not work before GFX7",
        blame: (0, "LLVM's compiler never does this on GFX6; use 2 dwords and 1, or 4"),
        other: None,
        warning: Some(LATER_CHIP),
    })
}
