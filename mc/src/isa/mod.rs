//! The matcher, encoder, decoder and printer for every instruction set, driven by the tables that `isagen` compiles.

mod atom;
mod build;
mod bulk_decode;
mod chip;
mod decode;
mod dissect;
mod encode;
mod encoding;
mod exchange;
mod explain;
mod field;
pub mod float;
mod form;
mod hooks;
mod inst;
mod line_buffer;
mod lower;
mod machine;
mod matcher;
mod memo;
mod miss;
mod print;
mod reading;
mod register;
mod repair;
mod retrace;
mod text;
mod word_cache;

pub use atom::{Atom, Float, Reg, Value};
pub use bulk_decode::BulkDecoder;
pub use chip::{Chip, Class, Property};
pub use dissect::{Dissected, Written};
pub use encode::EncodeError;
pub(crate) use encoding::Encodings;
pub use encoding::{Encoding, Fixup, Pending};
pub use field::{Field, Misfit};
pub use float::FLOAT_PRECISION;
pub(crate) use form::unsuited;
pub use form::{Form, Given};
pub use gpuas_tables::{self as tables, Access, Word};
pub use hooks::{
    Check, Codec, Coded, Hooks, Integer, Mode, Operands, PaddedBranch, Refusal, Shown, Slot, Spelling, Violation,
    register_number,
};
pub use inst::{Expr, Inst, Operand, OperandValue, Use, Uses};
pub use line_buffer::LineBuffer;
pub use lower::{NoNames, Scope};
pub use machine::{Isa, Machine, Syntax, Variant};
pub use print::{NoSymbols, Symbols};
pub use text::TextEncoder;
pub(crate) use text::leading_name;
pub use word_cache::WordCache;

pub const CODES: &str = include_str!("codes.md");
