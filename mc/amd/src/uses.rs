//! What an instruction reads and writes, beyond what its operands say.

use gpuas_mc::isa::{Chip, Inst, OperandValue, Reg, Use, Uses};

use super::registers::{M0, VCC, VCCZ};
use super::table::{ISA, constant, name, tag};

pub fn refine(_: &Chip, inst: &Inst, uses: &mut Uses) {
    // A compare and swap returns one of its two values.
    if let Some(data) = uses.iter_mut().find(|used| used.reads && used.writes && inst.has(tag::RETURNS_HALF)) {
        data.writes = false;
        let reg = Reg { count: data.reg.count.div_ceil(2), ..data.reg };
        uses.push(Use { reg, name: name::D, reads: false, writes: true });
    }
    if uses.iter().any(|used| used.reg == VCCZ) {
        uses.push(Use { reg: VCC, name: name::CONDITION, reads: true, writes: false });
    }
    if inst.has(tag::DS) && is_global(inst) && uses.iter().all(|used| used.reg != M0) {
        uses.push(Use { reg: M0, name: name::IMPLICIT_M0, reads: true, writes: false });
    }
    let preserves = || inst.operand(name::DST_UNUSED) == Some(OperandValue::Choice(constant::UNUSED_PRESERVE));
    if inst.has(tag::SDWA) && leaves_part_alone(inst) && preserves() {
        uses.iter_mut().filter(|used| used.name == name::D).for_each(|used| used.reads = true);
    }
}

pub fn is_global(inst: &Inst) -> bool {
    inst.operand(name::GDS) == Some(OperandValue::Choice(1))
}

/// Whether its result goes to another part of a register than the lowest, or to a part that SDWA selects.
pub fn leaves_part_alone(inst: &Inst) -> bool {
    inst.operands.iter().any(|operand| match (operand.name, operand.value) {
        (name::DST_SEL, OperandValue::Choice(part)) => part != constant::DWORD,
        (name::SELECT, OperandValue::Coded(bits)) => {
            let entries_of_result = 1 + u8::from(inst.has(tag::SELECTS_BYTE));
            bits >> (ISA.field(operand.field).width - entries_of_result) != 0
        }
        _ => false,
    })
}

/// Whether a packed instruction makes the high part of its result from that of its first source.
pub fn packs_high_half(inst: &Inst) -> bool {
    matches!(inst.operand(name::OP_SEL_HI), Some(OperandValue::Coded(bits)) if bits & 1 == 1)
}
