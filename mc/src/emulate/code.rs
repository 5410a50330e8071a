//! Decodes each instruction when it first runs, because code may hold data and a jump may land anywhere.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Cause, Fault, Late, RegisterMap, Wait};
use crate::isa::{Inst, Machine, OperandValue, Reg, Slot};

pub struct Code<'a, Op> {
    pub machine: Machine,
    pub bytes: &'a [u8],
    registers: &'static RegisterMap,
    /// The alignment of an instruction, as a shift.
    unit: u32,
    decoded: Vec<OnceLock<Box<Decoded<Op>>>>,
}

pub struct Decoded<Op> {
    pub op: Result<Op, Fault>,
    pub bytes: usize,
    pub facts: Facts,
}

/// What the checks need to know about an instruction.
#[derive(Default)]
pub struct Facts {
    pub touches: Vec<Touch>,
    /// The waits take effect before the instruction reads anything.
    pub waits: Vec<Wait>,
    pub late: Option<Late>,
}

pub struct Touch {
    pub reg: Reg,
    /// As [`RegisterMap::halves`] gives them.
    pub halves: Range<usize>,
    pub reads: bool,
    pub writes: bool,
}

impl Touch {
    pub fn registers(&self) -> Range<usize> {
        self.halves.start / 2..self.halves.end.div_ceil(2)
    }
}

impl<'a, Op> Code<'a, Op> {
    pub fn new(machine: Machine, registers: &'static RegisterMap, bytes: &'a [u8]) -> Self {
        let unit = machine.isa.unit.trailing_zeros();
        let decoded = (0..bytes.len().div_ceil(1 << unit)).map(|_| OnceLock::new()).collect();
        Self { machine, bytes, registers, unit, decoded }
    }

    /// None past the end. `lower` makes the operation, and adds the waits to the facts.
    #[inline]
    pub fn at(&self, pc: usize, lower: impl FnOnce(&Inst, &mut Facts) -> Result<Op, Fault>) -> Option<&Decoded<Op>> {
        Some(self.decoded.get(pc >> self.unit)?.get_or_init(|| Box::new(self.decode(pc, lower))))
    }

    pub fn inst(&self, pc: usize) -> Option<Inst> {
        match self.machine.fetch(self.bytes, pc) {
            Slot::Word { word, .. } => self.machine.decode(word, self.bytes.len() - pc),
            _ => None,
        }
    }

    #[cold]
    fn decode(&self, pc: usize, lower: impl FnOnce(&Inst, &mut Facts) -> Result<Op, Fault>) -> Decoded<Op> {
        let mut facts = Facts::default();
        let Some(inst) = self.inst(pc) else {
            let fault = Fault::new(Cause::NotModelled, "these bytes are no known instruction");
            return Decoded { op: Err(fault), bytes: 1 << self.unit, facts };
        };
        for used in self.machine.uses(&inst) {
            let touch = |halves| Touch { reg: used.reg, halves, reads: used.reads, writes: used.writes };
            facts.touches.extend((self.registers.halves)(used.reg).map(touch));
        }
        Decoded { op: lower(&inst, &mut facts), bytes: inst.bytes.into(), facts }
    }

    /// Checks that an instruction can begin at the target of a jump. It may be the end of the code.
    pub fn landing(&self, target: i64) -> Result<usize, Fault> {
        let length = self.bytes.len();
        let is_valid = |&target: &usize| target <= length && target.trailing_zeros() >= self.unit;
        usize::try_from(target).ok().filter(is_valid).ok_or_else(|| {
            Fault::new(Cause::Trap, format!("a jump to {target} finds no instruction in the {length} bytes of code"))
        })
    }
}

/// Reads a decoded instruction by the names that the tables give its fields.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a Inst);

fn number_in(value: OperandValue) -> Option<u64> {
    match value {
        OperandValue::Int(number) | OperandValue::Target(number) => Some(number as u64),
        OperandValue::Choice(number) | OperandValue::Coded(number) => Some(number),
        OperandValue::Reg(_) | OperandValue::Expr(_) => None,
    }
}

impl<'a> Fields<'a> {
    pub fn registers(self, field: u16) -> impl Iterator<Item = Reg> + 'a {
        self.0.operands.iter().filter_map(move |operand| match operand.value {
            OperandValue::Reg(reg) if operand.name == field => Some(reg),
            _ => None,
        })
    }

    pub fn register(self, field: u16) -> Option<Reg> {
        self.registers(field).next()
    }

    /// A number, flag or choice inside an operand.
    pub fn part(self, field: u16, part: u16) -> Option<u64> {
        let mut own = self.0.operands.iter().filter(|operand| operand.name == field && operand.part == part);
        own.find_map(|operand| number_in(operand.value))
    }

    /// The first number, flag or choice of an operand, or else of any operand's part of that name.
    pub fn find(self, field: u16) -> Option<u64> {
        let operands = || self.0.operands.iter();
        let own = operands().filter(|operand| operand.name == field);
        own.chain(operands().filter(|operand| operand.part == field)).find_map(|operand| number_in(operand.value))
    }

    /// As [`Self::find`]; 0 if this form has none.
    pub fn number(self, field: u16) -> u64 {
        self.find(field).unwrap_or(0)
    }

    pub fn flag(self, field: u16) -> bool {
        self.number(field) != 0
    }

    pub fn has_part(self, field: u16, part: u16) -> bool {
        self.part(field, part).is_some_and(|value| value != 0)
    }
}
