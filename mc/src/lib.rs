//! The machine-code layer: instruction tables, symbols, layout and targets. It does no I/O.

pub mod isa;
