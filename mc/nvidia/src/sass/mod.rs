//! What the instruction sets since Maxwell share, as `isa/sass` declares it.

pub mod checks;
pub mod codecs;
mod float;
pub mod operands;
pub mod registers;

use gpuas_mc::isa::LineBuffer;

use crate::control::Control;
pub use crate::maxwell::table::{class, constant, property, tag};

/// Only those of `fields` have the same numbers in every instruction set.
pub mod name {
    pub use crate::maxwell::table::name::{
        A, ABS, ALL, B, BANK, BARRIER, BASE, BF, BYTE, C, CC, COMBINE, D, DENORMALS, FTZ, KIND, LEAD, MODE, NEG, NOT,
        NUMBER, OFFSET, OTHER, P, PENDING, Q, R, REUSE, ROUND, SAT, SET, SH, SIZE, SMALLER, TEST, TYPE, VALUE,
    };
}

/// The register that reads as zero and discards what is written to it.
pub const ZERO: u16 = 255;
pub const UNIFORM_ZERO: u16 = 63;
/// The predicate that is always true, uniform or not.
pub const TRUE: u16 = 7;

/// Ends an instruction as nvdisasm does.
#[inline]
pub fn end_line(control: Option<Control>, line: &mut LineBuffer) {
    let is_padding = control.is_some_and(|control| Control { reuse: 0, ..control } == Control::UNSCHEDULED);
    line.push_str(if is_padding || line.as_bytes().ends_with(b" ") { ";" } else { " ;" });
}
