//! Reads the operands that have the same names in every instruction set.

use gpuas_mc::backend::pipeline::{Offset, Space};
use gpuas_mc::isa::{Inst, OperandValue};

use super::{ZERO, class, name, tag};
use crate::schedule::{Comparison, Guard, Logic, Operation, Register, Term};

pub fn choice(inst: &Inst, name: u16, part: u16) -> Option<u64> {
    let OperandValue::Choice(number) = inst.part(name, part)? else { return None };
    Some(number)
}

pub fn number(inst: &Inst, name: u16, part: u16) -> Option<i64> {
    let OperandValue::Int(number) = inst.part(name, part)? else { return None };
    Some(number)
}

pub fn is_zero(inst: &Inst, name: u16) -> bool {
    matches!(inst.part(name, name::R), Some(OperandValue::Reg(reg)) if reg.index == ZERO)
}

pub fn operation(inst: &Inst, name: u16) -> Option<Operation> {
    [Operation::And, Operation::Or, Operation::Xor].get(choice(inst, name, name)? as usize).copied()
}

/// A predicate operand, with its `not`.
pub fn guard(inst: &Inst, name: u16) -> Option<Guard> {
    let OperandValue::Reg(reg) = inst.part(name, name::R)? else { return None };
    let plain = Guard::of(reg)?;
    Some(if choice(inst, name, name::NOT) == Some(1) { plain.opposite() } else { plain })
}

pub fn guard_of(inst: &Inst) -> Guard {
    // The one guard with no operands is `never`.
    if inst.has(tag::GUARDED) { guard(inst, name::LEAD).unwrap_or(Guard::ALWAYS.opposite()) } else { Guard::ALWAYS }
}

/// For an instruction that combines `term` with another predicate, into two.
pub fn combined(inst: &Inst, term: Term) -> Option<Logic> {
    let (first, second) = (guard(inst, name::P)?, guard(inst, name::Q)?);
    let (operation, other) = (operation(inst, name::COMBINE)?, guard(inst, name::OTHER)?);
    (first != second).then_some(Logic { first, second, term, operation, other })
}

/// The comparison that a 32-bit `ISETP` makes. The tables' `integer_comparison` is a set of outcomes.
pub fn comparison(inst: &Inst) -> Option<Comparison> {
    let OperandValue::Reg(a) = inst.part(name::A, name::R)? else { return None };
    let number = number(inst, name::B, name::VALUE).or_else(|| is_zero(inst, name::B).then_some(0))?;
    let is_signed = choice(inst, name::TYPE, name::TYPE)? == 1;
    Some(Comparison {
        register: Register::all(a).next()?,
        number: if is_signed { (number as i32).into() } else { (number as u32).into() },
        is_signed,
        passes: choice(inst, name::TEST, name::TEST)? as u8,
    })
}

/// The offset of an access to the parameters, or to shared memory if `is_shared`.
pub fn offset(inst: &Inst, is_shared: bool) -> Option<Offset> {
    let part = |part| inst.operands.iter().find(|operand| operand.part == part).map(|operand| operand.value);
    let OperandValue::Int(bytes) = part(name::OFFSET)? else { return None };
    let holder = inst.operands.iter().find(|operand| operand.part == name::OFFSET)?.name;
    let mut bases = inst.operands.iter().filter_map(|operand| match operand.value {
        OperandValue::Reg(reg) if operand.name == holder || operand.part == name::BASE => Some(reg),
        _ => None,
    });
    let base = bases.find(|base| (base.class, base.index) != (class::GPR, ZERO));
    if inst.has(tag::READS_CONSTANT) {
        let is_in_bank_0 = part(name::BANK) == Some(OperandValue::Int(0));
        return is_in_bank_0.then_some(Offset { space: Space::Parameters, bytes, base, align: 1 });
    }
    let align = match part(name::SIZE) {
        Some(OperandValue::Choice(size)) => [1, 1, 2, 2, 4, 8, 16].get(size as usize).copied()?,
        _ => 4,
    };
    is_shared.then_some(Offset { space: Space::Shared, bytes, base, align })
}
