//! How SASS spells registers, and which of them hold a value.

use gpuas_mc::isa::{Inst, LineBuffer, OperandValue, Reg, Use, Uses, register_number};

use super::{TRUE, UNIFORM_ZERO, ZERO, class, name};

#[inline]
pub fn numbered(class: u8, digits: &[u8]) -> Option<Reg> {
    register_number(digits).filter(|(_, rest)| rest.is_empty()).map(|(index, _)| Reg::new(class, index, 1))
}

/// Reads the registers that every chip has.
#[inline]
pub fn read(word: &[u8]) -> Option<Reg> {
    match word {
        b"RZ" => Some(Reg::new(class::GPR, ZERO, 1)),
        b"PT" => Some(Reg::new(class::PRED, TRUE, 1)),
        [b'R', digits @ ..] => numbered(class::GPR, digits),
        [b'P', digits @ ..] => numbered(class::PRED, digits),
        [b'S', b'R', digits @ ..] => numbered(class::SPECIAL, digits),
        _ => None,
    }
}

#[inline]
pub fn print(reg: Reg, out: &mut LineBuffer) {
    match (reg.class, reg.index) {
        (class::GPR, ZERO) => return out.push_str("RZ"),
        (class::PRED, TRUE) => return out.push_str("PT"),
        (class::UGPR, UNIFORM_ZERO) => return out.push_str("URZ"),
        (class::UPRED, TRUE) => return out.push_str("UPT"),
        (class::CC, _) => return out.push_str("CC"),
        (class::GPR, _) => out.push('R'),
        (class::PRED, _) => out.push('P'),
        (class::UGPR, _) => out.push_str("UR"),
        (class::UPRED, _) => out.push_str("UP"),
        (class::CONVERGENCE, _) => out.push('B'),
        _ => out.push_str("SR"),
    }
    out.push_decimal(reg.index);
}

/// `PR` is only the predicates in the mask of its `P2R` or `R2P`, and of those only the ones in `among`.
pub fn unpack_predicates(inst: &Inst, among: i64, uses: &mut Uses) {
    let is_packed = |used: &Use| matches!(used.reg.class, class::PRED | class::UPRED) && used.reg.count > 1;
    let Some(at) = uses.iter().position(is_packed) else { return };
    let mask = if let Some(OperandValue::Int(mask)) = inst.part(name::B, name::VALUE) { mask & among } else { among };
    let packed = uses.remove(at);
    let numbers = (0..TRUE).filter(|number| mask >> number & 1 == 1);
    uses.extend(numbers.map(|number| Use { reg: Reg::new(packed.reg.class, number, 1), ..packed }));
}

/// Leaves out the zero registers and the true predicates.
pub fn drop_constants(uses: &mut Uses) {
    uses.retain(|Use { reg, reads, writes, .. }| {
        let end = match reg.class {
            class::GPR => ZERO,
            class::UGPR => UNIFORM_ZERO,
            class::PRED | class::UPRED => TRUE,
            _ => u16::MAX,
        };
        reg.count = end.saturating_sub(reg.index).min(reg.count.into()) as u8;
        reg.count != 0 && (*reads || *writes)
    });
}
