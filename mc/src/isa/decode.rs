//! From a word to the IR: an instruction's number and its fields' values, with no syntax in them.

use arrayvec::ArrayVec;
use gpuas_tables::{FieldKind, Op, Row};

use super::{Access, Isa, LineBuffer, Machine, Mode, Reg, Shown};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inst {
    /// One of the generated `inst::*`.
    pub id: u16,
    pub word: u128,
    pub bytes: u8,
    pub tags: u64,
    pub operands: ArrayVec<Operand, 48>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandValue {
    /// With the count of the registers that are really used.
    Reg(Reg),
    Int(i64),
    Choice(u64),
    /// An address, or for a pc-relative field the distance from the start of the instruction.
    Target(i64),
    Coded(u64),
}

impl Inst {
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
    pub fn decode(&self, word: u128, available: usize) -> Option<Inst> {
        let mut inst = Inst::default();
        self.decode_into(word, available, &mut inst, &mut LineBuffer::default()).then_some(inst)
    }

    /// The same without allocating. Codecs print into `scratch` to say whether they know their bits.
    pub fn decode_into(&self, word: u128, available: usize, inst: &mut Inst, scratch: &mut LineBuffer) -> bool {
        let isa = self.isa;
        let mut decoder = Decoder { isa, variant: self.variant(), inst, scratch };
        for row in isa.rows_for(word, isa.decoder_tree, isa.decoders) {
            let inst = &mut *decoder.inst;
            (inst.word, inst.bytes) = isa.sized(row, word);
            (inst.id, inst.tags) = (row.instruction, 0);
            inst.operands.clear();
            if decoder.fits(row) && decoder.row(row, None, Access::In) {
                decoder.inst.word = isa.cut(word, decoder.inst.bytes);
                return usize::from(decoder.inst.bytes) <= available;
            }
        }
        false
    }
}

struct Decoder<'a> {
    isa: &'static Isa,
    variant: u32,
    inst: &'a mut Inst,
    scratch: &'a mut LineBuffer,
}

impl Decoder<'_> {
    #[inline]
    fn fits(&self, row: &Row) -> bool {
        self.isa.pattern(row).fits(self.inst.word) && row.variants & self.variant != 0
    }

    fn row(&mut self, row: &Row, name: Option<u16>, access: Access) -> bool {
        let (isa, word) = (self.isa, self.inst.word);
        let inherit = |own| if own == Access::Inherit { access } else { own };
        self.inst.bytes = self.inst.bytes.max(row.bytes);
        self.inst.tags |= isa.tag_sets[usize::from(row.tags)];
        isa.steps(row).all(|op| {
            let number = match op {
                Op::Reg(field) | Op::Number(field, _) => field,
                Op::Codec(codec) => {
                    let codec = &isa.codec_uses[usize::from(codec)];
                    let shown = Shown {
                        value: isa.field(codec.field).raw(word),
                        arguments: codec.arguments,
                        syntax: codec.syntax,
                        mode: Mode::Listing,
                    };
                    self.scratch.clear();
                    if !(isa.codecs[usize::from(codec.codec)].print)(&shown, self.scratch) {
                        return false;
                    }
                    codec.field
                }
                Op::Operand(table, own) => {
                    return self.table(
                        table,
                        name.or(Some(own.into())),
                        inherit(isa.tables[usize::from(table)].access),
                    );
                }
                Op::Table(table) => return self.table(table, name, access),
                Op::Check(rule) => return !isa.excludes(rule, word),
                _ => return true,
            };
            let field = isa.field(number);
            let Some(value) = field.decode(word) else { return false };
            let value = match field.kind {
                FieldKind::Register => OperandValue::Reg(Reg::new(field.class, value as u16, field.covers)),
                FieldKind::Choice => OperandValue::Choice(value as u64),
                FieldKind::Coded => OperandValue::Coded(value as u64),
                _ if field.is_target() => OperandValue::Target(value + i64::from(field.origin.unwrap_or(0))),
                _ => OperandValue::Int(value),
            };
            let operand = Operand {
                name: name.unwrap_or(field.name),
                part: field.name,
                field: number,
                access: inherit(field.access),
                value,
            };
            self.inst.operands.try_push(operand).is_ok()
        })
    }

    #[inline]
    fn table(&mut self, table: u16, name: Option<u16>, access: Access) -> bool {
        let (count, bytes, tags) = (self.inst.operands.len(), self.inst.bytes, self.inst.tags);
        for row in self.isa.rows_of(table) {
            if self.fits(row) {
                if self.row(row, name, access) {
                    return true;
                }
                self.inst.operands.truncate(count);
                (self.inst.bytes, self.inst.tags) = (bytes, tags);
            }
        }
        false
    }
}
