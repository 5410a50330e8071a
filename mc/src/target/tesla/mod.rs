//! NVIDIA Tesla (G80 to GT215).

pub static TARGETS: &[&super::Target] = &[];
