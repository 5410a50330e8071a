//! Reads a decoded instruction by the names that the tables give its fields.

use gpuas_mc::emulate;
use gpuas_mc::isa::{Chip, Inst, Reg, Uses};

use super::table::{name, tag};

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a Inst);

impl Fields<'_> {
    pub fn has(self, tags: u64) -> bool {
        self.0.tags & tags != 0
    }

    pub fn register(self, field: u16) -> Option<Reg> {
        emulate::Fields(self.0).register(field)
    }

    /// A number, flag or choice inside an operand; 0 if this form has none.
    pub fn part(self, field: u16, part: u16) -> u64 {
        emulate::Fields(self.0).part(field, part).unwrap_or(0)
    }

    pub fn number(self, field: u16) -> u64 {
        self.part(field, field)
    }
}

/// A load of a bit-packed format fills more registers than it names.
pub fn refine_uses(_: &Chip, inst: &Inst, uses: &mut Uses) {
    if let Some(count) = packed_channels(Fields(inst).number(name::FORMAT)).filter(|_| inst.has(tag::LOAD)) {
        uses.iter_mut().filter(|used| used.name == name::DATA).for_each(|used| used.reg.count = count);
    }
}

/// For the formats that share 32 bits among their channels and ignore the mask.
pub fn packed_channels(format: u64) -> Option<u8> {
    use super::table::choice::memory_format::*;
    match format {
        RGB10A2 => Some(4),
        RG11B10F | RGB9E5 | RG11B10F_RTZ | RGB9E5_RTZ => Some(3),
        _ => None,
    }
}
