//! From source text to generic syntax trees. Knows no mnemonic, register or target.

pub mod diag;
mod dialect;
mod span;
pub mod suggest;
pub mod tree;

pub use dialect::Dialect;
pub use span::Span;
