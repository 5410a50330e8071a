//! The addresses that code works out from the program counter, or leaves to a linker.

use gpuas_mc::flow::place_of;
use gpuas_mc::isa::{Inst, Machine, OperandValue, Reg, Slot};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Object, SectionId};

use crate::table::{inst, name};

fn decode(machine: &Machine, code: &[u8], offset: u64) -> Option<Inst> {
    let Slot::Word { word, .. } = machine.fetch(code, offset as usize) else { return None };
    machine.decode(word, code.len() - offset as usize)
}

/// The pair that `s_getpc_b64` writes, if one stands here.
pub(super) fn getpc_pair(machine: &Machine, code: &[u8], offset: u64) -> Option<Reg> {
    match decode(machine, code, offset).filter(|inst| inst.id == inst::S_GETPC_B64)?.operand(name::D)? {
        OperandValue::Reg(pair) => Some(pair),
        _ => None,
    }
}

/// The distance that is added to the program counter, if `s_getpc_b64`, `s_add_u32` and `s_addc_u32` start here.
pub(super) fn added_distance(machine: &Machine, code: &[u8], offset: u64) -> Option<u64> {
    let pair = getpc_pair(machine, code, offset)?;
    let literal = |id: u16, half: u16| {
        let start = offset + 4 + 8 * u64::from(half);
        let add = decode(machine, code, start).filter(|add| add.id == id && add.bytes == 8)?;
        let adds_to_half = add.operand(name::A)? == OperandValue::Reg(Reg::new(pair.class, pair.index + half, 1));
        let bytes = code[start as usize + 4..].first_chunk().filter(|_| adds_to_half)?;
        Some(u64::from(u32::from_le_bytes(*bytes)))
    };
    Some(literal(inst::S_ADD_U32, 0)? | literal(inst::S_ADDC_U32, 1)? << 32)
}

/// Where the `s_getpc_b64` or the branch at `offset` leads.
pub fn far_target(machine: &Machine, object: &Object, id: SectionId, offset: u64) -> Option<(SectionId, u64)> {
    /// From `s_getpc_b64` to the address that it gives, and from there to the literal of the first addition.
    const WORD: u64 = 4;
    let (section, is_getpc) = (object.section(id), getpc_pair(machine, object.section(id).bytes(), offset).is_some());
    let (site, bias) = if is_getpc { (offset + 2 * WORD, WORD as i64) } else { (offset, 0) };
    let Ok(found) = section.relocations.binary_search_by_key(&site, |relocation| relocation.offset) else {
        return Some((id, (offset + WORD).wrapping_add(added_distance(machine, section.bytes(), offset)?)));
    };
    let (symbol, addend) = (object.symbol(section.relocations[found].symbol?), section.relocations[found].addend);
    let (home, start) = place_of(object, symbol)?;
    Some((home, start.checked_add_signed(if symbol.kind == stt::SECTION { addend?.checked_sub(bias)? } else { 0 })?))
}
