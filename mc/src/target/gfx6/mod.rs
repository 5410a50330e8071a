//! AMD GFX6 (Southern Islands).

pub static TARGETS: &[&super::Target] = &[];
