//! Apple G13 (M1).

pub static TARGETS: &[&super::Target] = &[];
