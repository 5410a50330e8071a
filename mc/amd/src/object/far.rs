//! Finds the addresses that code computes from the program counter, or leaves to a linker.

use gpuas_mc::flow::place_of;
use gpuas_mc::isa::{Inst, Machine, OperandValue, Reg, Slot};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Object, SectionId};

use crate::table::{inst, name, tag};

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

/// What is added to the program counter.
pub(super) struct Sum {
    pub distance: u64,
    /// Where the literals with its two halves are.
    pub literals: [u64; 2],
}

/// If `s_getpc_b64`, `s_add_u32` and `s_addc_u32` start here. GFX12 has waits and a sign extension between them.
pub(super) fn added_distance(machine: &Machine, code: &[u8], offset: u64) -> Option<Sum> {
    const MOST_BETWEEN: usize = 4;
    let (pair, mut next) = (getpc_pair(machine, code, offset)?, offset + 4);
    let half = |half: u16| Some(OperandValue::Reg(Reg::new(pair.class, pair.index + half, 1)));
    let is_idle = |inst: &Inst| {
        inst.has(tag::WAIT)
            || inst.id == inst::S_SEXT_I32_I16 && [name::D, name::A].map(|name| inst.operand(name)) == [half(1); 2]
    };
    let mut literal = |id: u16, part: u16| {
        let following =
            std::iter::from_fn(|| decode(machine, code, next).inspect(|inst| next += u64::from(inst.bytes)));
        let add = following.take(MOST_BETWEEN).find(|inst| !is_idle(inst))?;
        (add.id == id && add.bytes == 8 && add.operand(name::A) == half(part)).then(|| next - 4)
    };
    let literals = [literal(inst::S_ADD_U32, 0)?, literal(inst::S_ADDC_U32, 1)?];
    let [low, high] =
        literals.map(|at| code[at as usize..].first_chunk().map(|&bytes| u64::from(u32::from_le_bytes(bytes))));
    Some(Sum { distance: low? | high? << 32, literals })
}

/// Where the `s_getpc_b64` or the branch at `offset` leads.
pub fn far_target(machine: &Machine, object: &Object, id: SectionId, offset: u64) -> Option<(SectionId, u64)> {
    /// From `s_getpc_b64` to the address that it gives, and from there to the literal of the first addition.
    const WORD: u64 = 4;
    let (section, is_getpc) = (object.section(id), getpc_pair(machine, object.section(id).bytes(), offset).is_some());
    let sum = added_distance(machine, section.bytes(), offset);
    let site = if is_getpc { sum.as_ref().map_or(offset + 2 * WORD, |sum| sum.literals[0]) } else { offset };
    let bias = site.saturating_sub(offset + WORD) as i64;
    let Ok(found) = section.relocations.binary_search_by_key(&site, |relocation| relocation.offset) else {
        return Some((id, (offset + WORD).wrapping_add(sum?.distance)));
    };
    let (symbol, addend) = (object.symbol(section.relocations[found].symbol?), section.relocations[found].addend);
    let (home, start) = place_of(object, symbol)?;
    Some((home, start.checked_add_signed(if symbol.kind == stt::SECTION { addend?.checked_sub(bias)? } else { 0 })?))
}
