//! The registers that Volta and Turing added, and what an instruction uses beyond its fields.

use gpuas_mc::isa::{Chip, Hooks, Inst, Machine, Reg, Uses};

use super::table::{class, tag};
use super::{matrix, texture, word};
use crate::sass::registers::{self as sass, numbered};
use crate::sass::{TRUE, UNIFORM_ZERO};

pub static HOOKS: Hooks = Hooks {
    register_file,
    fetch: Some(word::fetch),
    finish: Some(word::finish_line),
    refine_uses,
    ..Hooks::new(register, |reg, _, out| sass::print(reg, out))
};

fn register(word: &[u8], _: &Machine) -> Option<Reg> {
    match word {
        b"URZ" => Some(Reg::new(class::UGPR, UNIFORM_ZERO, 1)),
        b"UPT" => Some(Reg::new(class::UPRED, TRUE, 1)),
        [b'U', b'R', digits @ ..] => numbered(class::UGPR, digits),
        [b'U', b'P', digits @ ..] => numbered(class::UPRED, digits),
        [b'B', digits @ ..] => numbered(class::CONVERGENCE, digits),
        _ => sass::read(word),
    }
}

fn register_file(word: &str, _: &Machine) -> Option<Reg> {
    let files =
        [("R", class::GPR), ("P", class::PRED), ("UR", class::UGPR), ("UP", class::UPRED), ("B", class::CONVERGENCE)];
    files.iter().find(|file| file.0 == word).map(|file| Reg::new(file.1, 0, 1))
}

fn refine_uses(_: &Chip, inst: &Inst, uses: &mut Uses) {
    sass::unpack_predicates(inst, !0, uses);
    if inst.has(tag::MATRIX) {
        matrix::widen(inst, uses);
    } else if inst.has(tag::TEXTURE | tag::SURFACE) {
        texture::widen(inst, uses);
    }
    sass::drop_constants(uses);
}
