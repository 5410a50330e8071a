//! NVIDIA Maxwell and Pascal.

pub static TARGETS: &[&super::Target] = &[];
