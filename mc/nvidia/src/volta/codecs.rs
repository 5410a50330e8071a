//! Codecs for the operands that rows cannot describe.

use std::fmt::Write;

use gpuas_mc::isa::{Codec, Coded, Refusal, Value};

use super::table::class;
use crate::sass::UNIFORM_ZERO;
pub use crate::sass::codecs::{BARRIER_SET, CONTROL_CODE, FLOAT, QUAD_OPERATIONS};

/// The uniform register whose number is the field's register plus the argument.
pub const UNIFORM_AFTER: Codec = Codec {
    noun: "a uniform register",
    words: &[],
    read: |operands| {
        let (atom, first) = (operands.take(), operands.known.value);
        let wanted = (first + operands.arguments[0] as u64).min(UNIFORM_ZERO.into());
        match atom.value {
            Value::Reg(reg) if reg.class == class::UGPR && u64::from(reg.index) == wanted => Ok(Coded::all(first)),
            Value::Reg(reg) if reg.class == class::UGPR => Err(operands
                .wrong(atom.span, || format!("this follows the other uniform register, so it must be `UR{wanted}`"))),
            _ => Err(Refusal::Other),
        }
    },
    print: |shown, out| match shown.value + shown.arguments[0] as u64 {
        index if index < UNIFORM_ZERO.into() => write!(out, "UR{index}").is_ok(),
        _ => write!(out, "URZ").is_ok(),
    },
};
