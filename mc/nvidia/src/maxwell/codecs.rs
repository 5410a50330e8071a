//! Codecs for the operands that rows cannot describe.

use std::fmt::Write;

use gpuas_mc::isa::{Codec, Coded, Operands, Refusal, Value};

pub use super::shader::ATTRIBUTE_NAME;
use super::table::class;
use crate::sass::ZERO;
pub use crate::sass::codecs::{BARRIER_SET, CONTROL_CODE, FLOAT, QUAD_OPERATIONS};

/// The register whose number is the field's register plus the argument.
pub const REGISTER_AFTER: Codec = Codec {
    noun: "a register",
    words: &[],
    read: |operands| {
        let (atom, first) = (operands.take(), operands.known.value);
        let wanted = first + operands.arguments[0] as u64;
        match atom.value {
            Value::Reg(reg) if reg.class == class::GPR && u64::from(reg.index) == wanted => Ok(Coded::all(first)),
            Value::Reg(reg) if reg.class == class::GPR && reg.index != ZERO => Err(operands
                .wrong(atom.span, || format!("the new value follows the compared one, so it must be `R{wanted}`"))),
            _ => Err(Refusal::Other),
        }
    },
    print: |shown, out| write!(out, "R{}", shown.value + shown.arguments[0] as u64).is_ok(),
};

/// A 16-bit number with a minus sign, which another field stands for. It is never printed.
pub const MINUS_SIGN: Codec = Codec {
    noun: "an immediate",
    words: &[],
    read: |operands| {
        let negated = operands.peek_text().starts_with('-');
        match operands.take().value {
            Value::Int { value: value @ -0xffff..=0, .. } if negated || value < 0 => {
                Ok(Coded::all(value.unsigned_abs()))
            }
            _ => Err(Refusal::Other),
        }
    },
    print: |_, _| false,
};

/// The digits of a word such as `c3`, which SASS writes without any.
fn constant_bank<'a>(operands: &Operands<'a>) -> Option<&'a str> {
    operands.peek_text().strip_prefix('c').filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))
}

pub const MISSING_BANK: Codec = Codec {
    noun: "a constant",
    words: &[],
    read: |operands| match constant_bank(operands).and_then(|digits| digits.parse::<u64>().ok()) {
        Some(bank @ 32..) => {
            Err(operands.wrong(operands.peek().span, || format!("there is no constant bank {bank}; the last is 31")))
        }
        _ => Err(Refusal::Other),
    },
    print: |_, _| false,
};

pub const SECOND_CONSTANT: Codec = Codec {
    noun: "a register",
    words: &[],
    read: |operands| {
        let why = "only one source can be a constant or an immediate; move the other to a register";
        Err(constant_bank(operands).map_or(Refusal::Other, |_| operands.wrong(operands.peek().span, || why.into())))
    },
    print: |_, _| false,
};
