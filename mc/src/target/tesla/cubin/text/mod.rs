//! The text cubins of CUDA 1 and 2.

mod write;

pub use write::write;
