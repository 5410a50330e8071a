//! AMD GFX6 (Southern Islands).

mod checks;
mod codecs;
mod registers;
mod table {
    include!(concat!(env!("OUT_DIR"), "/gfx6.rs"));
}

use super::{Backend, Target};

pub static TARGETS: &[&Target] = &[&TARGET];

pub static TARGET: Target = Target {
    aliases: &[
        ("tahiti", "gfx600"),
        ("pitcairn", "gfx601"),
        ("verde", "gfx601"),
        ("oland", "gfx602"),
        ("hainan", "gfx602"),
    ],
    groups: &[checks::LATER_CHIP],
    ..Target::new("AMD GFX6", &table::ISA, |_, _| Box::new(Bare))
};

struct Bare;

impl Backend for Bare {}
