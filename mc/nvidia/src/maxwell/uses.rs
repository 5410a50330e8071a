//! The registers that an instruction reads and writes beyond what its operands show.

use gpuas_mc::isa::{Chip, Inst, Uses};

use super::table::{class, constant, inst, name};
use crate::sass::operands::{choice, guard_of, is_zero};
use crate::sass::registers::{drop_constants, unpack_predicates};

pub fn refine(_: &Chip, inst: &Inst, uses: &mut Uses) {
    // `@!P0 R2P PR, RZ` leaves P0 as it is.
    let clears = inst.id == inst::R2P && is_zero(inst, name::A) && guard_of(inst).is_negated();
    unpack_predicates(inst, if clears { !(1 << guard_of(inst).predicate().reg().index) } else { !0 }, uses);
    // The high words are the first that a wide `IMNMX` compares, so nothing is carried into them.
    if inst.id == inst::IMNMX && choice(inst, name::WORD, name::WORD) == Some(constant::HIGH_WORD) {
        uses.iter_mut().filter(|used| used.reg.class == class::CC).for_each(|used| used.reads = false);
    }
    drop_constants(uses);
}
