//! Checks the constant bus limit. A vector instruction reads scalar values over this bus, which carries one value per
//! instruction, or two from GFX10 on. The rules take pairs of arguments: a source's code, and its width in registers (0
//! for a lane mask).

use arrayvec::ArrayVec;
use gpuas_mc::isa::{Check, Chip, Violation};

use crate::table::{constant, feature, generation, property};

type Scalar = [u64; 2];

const LITERAL: Scalar = [constant::LITERAL, 1];
const COPY_IT: &str = "a second scalar value; copy it to a vector register";

fn mask_width(chip: &Chip) -> u64 {
    if chip.has(feature::WAVE32) { 1 } else { 2 }
}

fn m0(chip: &Chip) -> u64 {
    chip.get(property::M0_CODE).into()
}

/// The sources that use the bus, each with the index of its code among the arguments.
fn on_the_bus<'a>(chip: &'a Chip, arguments: &'a [u64]) -> impl Iterator<Item = (usize, Scalar)> + 'a {
    let is_null = |code| chip.is_since(generation::GFX10) && code == u64::from(chip.get(property::NULL_CODE));
    arguments.chunks_exact(2).enumerate().filter_map(move |(index, source)| match source[0] {
        code @ 0..constant::INLINE if !is_null(code) => {
            Some((2 * index, [code, if source[1] == 0 { mask_width(chip) } else { source[1] }]))
        }
        constant::LDS_DIRECT => None,
        code @ (constant::APERTURE..constant::INLINE_FLOATS | constant::STATUS..=constant::LITERAL) => {
            Some((2 * index, [code, 1]))
        }
        _ => None,
    })
}

/// Rejects a third scalar value. `held` is a value that the instruction reads implicitly.
pub(super) fn two_values_at_most(chip: &Chip, held: Option<Scalar>, arguments: &[u64]) -> Result<(), Violation> {
    let mut values: ArrayVec<Scalar, 2> = held.into_iter().collect();
    let third =
        on_the_bus(chip, arguments).find(|&(_, value)| !values.contains(&value) && values.try_push(value).is_err());
    third.map_or(Ok(()), |(third, _)| {
        Err(Violation {
            message: match held {
                Some(_) => {
                    "this instruction reads `vcc`, and can read only one more scalar value (the constant bus rule)"
                }
                None => "a vector instruction can read only two scalar values (the constant bus rule)",
            },
            blame: (third, "a third scalar value; copy one to a vector register"),
            other: None,
            warning: None,
        })
    })
}

fn one_value(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let mut sources = on_the_bus(chip, arguments);
    let Some((first, value)) = sources.next() else { return Ok(()) };
    sources.find(|&(_, other)| other != value).map_or(Ok(()), |(second, _)| Err(two_values(first, second)))
}

pub fn constant_bus(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    if chip.is_since(generation::GFX10) {
        two_values_at_most(chip, None, arguments)
    } else {
        one_value(chip, arguments)
    }
}

pub fn narrow_bus(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let message = "a shift of 64 bits can read only one scalar value (the constant bus rule)";
    one_value(chip, arguments).map_err(|violation| Violation { message, ..violation })
}

fn two_values(first: usize, second: usize) -> Violation {
    Violation {
        message: "a vector instruction can read only one scalar value (the constant bus rule)",
        blame: (second, "a second scalar value; copy one of the two to a vector register"),
        other: Some((first, "the first scalar value")),
        warning: None,
    }
}

/// Checks an instruction that implicitly reads `value` over the bus.
fn bus_holds(chip: &Chip, value: Scalar, message: &'static str, arguments: &[u64]) -> Result<(), Violation> {
    if chip.is_since(generation::GFX10) {
        return two_values_at_most(chip, Some(value), arguments);
    }
    let second = on_the_bus(chip, arguments).find(|&(_, other)| other != value);
    second
        .map_or(Ok(()), |(second, _)| Err(Violation { message, blame: (second, COPY_IT), other: None, warning: None }))
}

pub fn bus_holds_vcc(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let message = "this instruction reads `vcc`, and can read only one scalar value (the constant bus rule)";
    bus_holds(chip, [constant::VCC, mask_width(chip)], message, arguments)
}

pub fn bus_holds_m0(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let message = "this instruction reads `m0`, and can read only one scalar value (the constant bus rule)";
    bus_holds(chip, [m0(chip), 1], message, arguments)
}

pub fn bus_holds_literal(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let message = "this instruction has a literal, and can read only one scalar value (the constant bus rule)";
    bus_holds(chip, LITERAL, message, arguments)
}

/// SDWA's sources have one register each, and their top bit is clear for a vector register.
fn in_sdwa(rule: Check, chip: &Chip, sources: &[u64]) -> Result<(), Violation> {
    rule(chip, &[sources[0] ^ constant::VGPR, 1, sources[1] ^ constant::VGPR, 1]).map_err(|violation| Violation {
        blame: (violation.blame.0 / 2, violation.blame.1),
        other: violation.other.map(|(argument, text)| (argument / 2, text)),
        ..violation
    })
}

pub fn sdwa_bus(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    in_sdwa(constant_bus, chip, arguments)
}

pub fn sdwa_bus_holds_vcc(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    in_sdwa(bus_holds_vcc, chip, arguments)
}

/// Takes the codes of the value and the lane. Beside another scalar value, `m0` does not count.
pub fn write_lane_bus(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    match *arguments {
        [value, lane] if value != m0(chip) && lane != m0(chip) => {
            constant_bus(chip, &[value, 1, lane, 1]).map_err(|_| Violation {
                blame: (1, "a second scalar value; use `m0` or an inline constant for one of the two"),
                ..two_values(0, 1)
            })
        }
        _ => Ok(()),
    }
}
