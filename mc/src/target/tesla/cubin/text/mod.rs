//! The text cubins of CUDA 1 and 2.

mod parse;
mod write;

pub use parse::parse;
pub use write::write;
