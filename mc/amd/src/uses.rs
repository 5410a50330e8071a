//! The registers that an instruction reads and writes beyond what its operands show.

use gpuas_mc::isa::{Chip, Inst, OperandValue, Reg, Use, Uses};

use super::registers::{EXEC, M0, VCC, VCCZ, lane_mask};
use super::table::{ISA, class, constant, feature, name, tag};

pub fn refine(chip: &Chip, inst: &Inst, uses: &mut Uses) {
    if chip.has(feature::RDNA) {
        uses.retain(|used| used.reg.class != class::NULL);
        let lanes = uses.iter_mut().filter(|used| used.name == name::LANES && used.reg == EXEC);
        lanes.for_each(|used| used.reg = lane_mask(chip, EXEC));
    }
    // A compare and swap returns one of its two values.
    if let Some(data) = uses.iter_mut().find(|used| used.reads && used.writes && inst.has(tag::RETURNS_HALF)) {
        data.writes = false;
        let reg = Reg { count: data.reg.count.div_ceil(2), ..data.reg };
        uses.push(Use { reg, name: name::D, reads: false, writes: true });
    }
    if uses.iter().any(|used| used.reg == VCCZ) {
        uses.push(Use { reg: lane_mask(chip, VCC), name: name::CONDITION, reads: true, writes: false });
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

/// Whether an operand names the high half of its register, if it names a half.
pub fn is_high_half(inst: &Inst, operand: u16) -> Option<bool> {
    inst.part(operand, name::HALF).map(|half| half == OperandValue::Choice(1))
}

/// Whether its result is also its addend.
pub fn accumulates(inst: &Inst) -> bool {
    let name = ISA.instruction_name(inst.id);
    name.contains("mac_") || name.contains("c_") && inst.has(tag::DOT) || name.contains("accum")
}

/// The scope of an access on GFX12: 0 for the compute unit, up to 3 for the system.
pub fn scope(inst: &Inst) -> u64 {
    if let Some(OperandValue::Choice(scope)) = inst.operand(name::SCOPE) { scope } else { 0 }
}

/// Whether an access to memory gives a vector register a value.
pub fn returns_vector(inst: &Inst) -> bool {
    let is_vector = |value| matches!(value, OperandValue::Reg(Reg { class: class::VGPR | class::AGPR, .. }));
    inst.operands.iter().any(|operand| operand.access != gpuas_mc::isa::Access::In && is_vector(operand.value))
}
