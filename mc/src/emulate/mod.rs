//! Runs decoded instructions.

pub struct Model;
