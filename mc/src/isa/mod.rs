//! One engine for every instruction set, driven by the tables that `isagen` compiles.

mod atom;
mod hooks;

pub use atom::{Atom, Float, Reg, Value};
pub use hooks::{Check, Codec, Coded, Hooks, Mode, Operands, Refusal, Shown, Slot, Violation};
