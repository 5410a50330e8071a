//! From a word to an [`Inst`].

use gpuas_tables::{FieldKind, Op, Pattern, Row};

use super::{
    Access, Encoding, Field, Fixup, Inst, LineBuffer, Machine, Mode, Operand, OperandValue, Reg, Shown, Variant, Word,
};

impl Machine {
    /// The instruction that `word` begins with, if it fits the bytes that are `available`.
    pub fn decode(&self, word: Word, available: usize) -> Option<Inst> {
        let mut inst = Inst::default();
        self.decode_into(word, available, &mut inst, &mut LineBuffer::default()).then_some(inst)
    }

    /// The same without allocating. Codecs print into `scratch` to say whether they know their bits.
    pub fn decode_into(&self, word: Word, available: usize, inst: &mut Inst, scratch: &mut LineBuffer) -> bool {
        Decoder::new(self, &[], inst, scratch, ()).instruction(word) && usize::from(inst.bytes) <= available
    }

    /// Whether `word` may be an instruction whose id and own tags pass a test. This is much quicker than decoding it, and
    /// does not see the tags that operands add.
    #[inline]
    pub fn may_be(&self, word: Word, test: impl Fn(u16, u64) -> bool) -> bool {
        let isa = self.isa;
        isa.rows_for(&word, isa.decoder_tree, isa.decoders)
            .any(|row| test(row.instruction, isa.tag_sets[usize::from(row.tags)]))
    }

    /// The instruction whose encoding this is, with its expressions.
    pub fn lift(&self, encoding: &Encoding) -> Option<Inst> {
        let mut inst = Inst::default();
        let is_known =
            Decoder::new(self, &encoding.fixups, &mut inst, &mut LineBuffer::default(), ()).instruction(encoding.word);
        (is_known && inst.bytes <= encoding.bytes).then_some(inst)
    }

    /// Whether a codec has a text for its bits of `word`.
    pub(super) fn codec_knows(&self, codec: u16, word: Word, scratch: &mut LineBuffer) -> bool {
        let codec = &self.isa.codec_uses[usize::from(codec)];
        let value = self.isa.field(codec.field).raw(word);
        let shown =
            Shown { value, arguments: codec.arguments, chip: self.chip, syntax: codec.syntax, mode: Mode::Listing };
        scratch.clear();
        (self.isa.codecs[usize::from(codec.codec)].print)(&shown, scratch)
    }
}

impl Field {
    /// None if the bits hold no legal value.
    #[inline(always)]
    pub(super) fn operand_value(&self, word: Word) -> Option<OperandValue> {
        let value = self.decode(word)?;
        Some(match self.kind {
            FieldKind::Register => OperandValue::Reg(Reg::new(self.class, value as u16, self.covers)),
            FieldKind::Choice => OperandValue::Choice(value as u64),
            FieldKind::Coded => OperandValue::Coded(value as u64),
            _ if self.is_target() => OperandValue::Target(value + i64::from(self.origin.unwrap_or(0))),
            _ => OperandValue::Int(value),
        })
    }
}

/// Is told of everything in a word that decides which way the decoder goes.
pub(super) trait Witness {
    /// Whether the word fits the pattern.
    #[inline(always)]
    fn test(&mut self, pattern: &Pattern, word: Word) -> bool {
        pattern.fits(word)
    }

    fn field(&mut self, _field: &'static Field, _is_legal: bool) {}

    fn codec(&mut self, _codec: u16, _bits: Word, _is_known: bool) {}
}

impl Witness for () {}

pub(super) struct Decoder<'a, W> {
    machine: &'a Machine,
    variant: Variant,
    word: Word,
    fixups: &'a [Fixup],
    /// The bits that the rows and fields so far account for.
    pub owned: Word,
    inst: &'a mut Inst,
    scratch: &'a mut LineBuffer,
    pub witness: W,
}

impl<'a, W: Witness> Decoder<'a, W> {
    pub fn new(
        machine: &'a Machine,
        fixups: &'a [Fixup],
        inst: &'a mut Inst,
        scratch: &'a mut LineBuffer,
        witness: W,
    ) -> Self {
        Self {
            machine,
            variant: machine.variant(),
            word: Word::EMPTY,
            fixups,
            owned: Word::EMPTY,
            inst,
            scratch,
            witness,
        }
    }

    pub fn instruction(&mut self, word: Word) -> bool {
        let isa = self.machine.isa;
        for row in isa.rows_for(&word, isa.decoder_tree, isa.decoders) {
            (self.word, self.inst.bytes) = isa.sized(row, word);
            self.owned = if row.long_bytes == 0 { Word::EMPTY } else { Word::bit(row.long_bit) };
            (self.inst.id, self.inst.tags) = (row.instruction, 0);
            self.inst.operands.clear();
            self.inst.form.clear();
            if self.fits(row) && self.row(row, None, Access::In) {
                self.inst.spare = isa.cut(word, self.inst.bytes) & !self.owned;
                return true;
            }
        }
        false
    }

    /// Bits that wait for a value choose no row.
    #[inline(always)]
    fn fits(&mut self, row: &Row) -> bool {
        let pattern = self.machine.isa.pattern(row);
        self.variant.has(row.variants) && self.witness.test(pattern, self.word) && self.fixup_in(pattern.mask).is_none()
    }

    #[inline(always)]
    fn fixup_in(&self, bits: Word) -> Option<&'a Fixup> {
        self.fixups.iter().find(|fixup| fixup.field.mask.overlaps(bits))
    }

    fn row(&mut self, row: &Row, name: Option<u16>, access: Access) -> bool {
        let isa = self.machine.isa;
        self.inst.bytes = self.inst.bytes.max(row.bytes);
        self.inst.tags |= isa.tag_sets[usize::from(row.tags)];
        self.owned |= isa.pattern(row).mask;
        self.inst.form.try_push(isa.number_of(row)).is_ok()
            && isa.steps(row).all(|op| match op {
                Op::Reg(field) | Op::Number(field, _) => self.field(field, name, access),
                Op::Codec(codec) => {
                    let field = isa.codec_uses[usize::from(codec)].field;
                    let is_known = self.machine.codec_knows(codec, self.word, self.scratch);
                    self.witness.codec(codec, isa.field(field).mask, is_known);
                    is_known && self.field(field, name, access)
                }
                Op::Operand(table, own) => {
                    self.operand(table, name.or(Some(own.into())), isa.tables[usize::from(table)].access.or(access))
                }
                Op::Table(values) => isa.rows_of(values).iter().any(|value| self.fits(value)),
                Op::Check(rule) => !isa.exclusion(rule).is_some_and(|pattern| self.witness.test(pattern, self.word)),
                _ => true,
            })
    }

    #[inline(always)]
    fn field(&mut self, number: u16, name: Option<u16>, access: Access) -> bool {
        let field = self.machine.isa.field(number);
        let value = match self.fixup_in(field.mask) {
            Some(fixup) => {
                (fixup.field.mask == field.mask && field.takes_expressions()).then_some(OperandValue::Expr(fixup.value))
            }
            None => field.operand_value(self.word),
        };
        self.witness.field(field, value.is_some());
        let Some(value) = value else { return false };
        self.owned |= field.mask;
        let operand = Operand {
            name: name.unwrap_or(field.name),
            part: field.name,
            field: number,
            access: field.access.or(access),
            value,
        };
        self.inst.operands.try_push(operand).is_ok()
    }

    #[inline]
    fn operand(&mut self, table: u16, name: Option<u16>, access: Access) -> bool {
        let (operands, rows) = (self.inst.operands.len(), self.inst.form.len());
        let before = (self.inst.bytes, self.inst.tags, self.owned);
        for row in self.machine.isa.rows_of(table) {
            if self.fits(row) {
                if self.row(row, name, access) {
                    return true;
                }
                self.inst.operands.truncate(operands);
                self.inst.form.truncate(rows);
                (self.inst.bytes, self.inst.tags, self.owned) = before;
            }
        }
        false
    }
}
