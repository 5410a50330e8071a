//! The instruction IR: a form and the values of its operands, with no syntax in them.

use arrayvec::ArrayVec;

use super::{Access, Isa, Machine, Reg, Word};

/// [`Machine::decode`] and [`Machine::build`] make one, and [`Machine::encode`] gives its bits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inst {
    /// One of the generated `inst::*`.
    pub id: u16,
    /// The instruction's row in the tables, and the row that each of its operands takes.
    pub(super) form: ArrayVec<u32, 32>,
    pub operands: ArrayVec<Operand, 48>,
    /// The bits that the form does not define: those that the hardware ignores, and metadata that no operand shows.
    pub spare: Word,
    pub bytes: u8,
    pub tags: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// The instruction's own field that this belongs to, one of the generated `name::*`.
    pub name: u16,
    /// The innermost field.
    pub part: u16,
    /// For [`Isa::field`], which knows the bits.
    pub field: u16,
    /// Never `Inherit`.
    pub access: Access,
    pub value: OperandValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandValue {
    /// With the count of the registers that are really used.
    Reg(Reg),
    Int(i64),
    Choice(u64),
    /// An address, or for a pc-relative field the distance from the start of the instruction.
    Target(i64),
    Coded(u64),
    /// An expression that is resolved at layout.
    Expr(Expr),
}

/// An expression that an assembly has stored: a run of its steps, in postfix order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Expr {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// Registers that an instruction reads or writes, whether or not its text names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub reg: Reg,
    /// As in [`Operand::name`].
    pub name: u16,
    pub reads: bool,
    pub writes: bool,
}

pub type Uses = ArrayVec<Use, 24>;

impl Inst {
    /// Whether it has any of these tags.
    pub fn has(&self, tags: u64) -> bool {
        self.tags & tags != 0
    }

    /// The first value of the field `name`.
    pub fn operand(&self, name: u16) -> Option<OperandValue> {
        self.operands.iter().find(|operand| operand.name == name).map(|operand| operand.value)
    }

    /// The value of the innermost field `part` of the field `name`.
    pub fn part(&self, name: u16, part: u16) -> Option<OperandValue> {
        self.operands.iter().find(|operand| operand.name == name && operand.part == part).map(|operand| operand.value)
    }

    /// The address that the instruction at `address` branches to, if it holds one.
    pub fn target(&self, isa: &Isa, address: u64) -> Option<u64> {
        self.operands.iter().find_map(|operand| match operand.value {
            OperandValue::Target(distance) if isa.field(operand.field).origin.is_some() => {
                Some(address.wrapping_add_signed(distance))
            }
            OperandValue::Target(target) => Some(target as u64),
            _ => None,
        })
    }
}

impl Machine {
    /// The registers that an instruction uses, in operand order. Constant registers, such as a zero register, are left
    /// out.
    pub fn uses(&self, inst: &Inst) -> Uses {
        let mut uses = Uses::new();
        for &Operand { name, access, value, .. } in &inst.operands {
            if let OperandValue::Reg(reg) = value {
                uses.push(Use { reg, name, reads: access != Access::Out, writes: access != Access::In });
            }
        }
        (self.isa.hooks.refine_uses)(self.chip, inst, &mut uses);
        uses
    }
}
