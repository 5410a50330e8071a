//! Encodes an [`Inst`] to bits and fixups.

use gpuas_syntax::Span;
use gpuas_tables::{FieldKind, Op, Pattern, Row};

use super::{Encoding, Field, Fixup, Inst, LineBuffer, Machine, Misfit, OperandValue, Word, reading};

/// Why an instruction has no encoding. The numbers are operand indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EncodeError {
    /// This chip or stage lacks the form.
    Variant,
    /// The form takes another kind of value here.
    Kind(usize),
    Misfit(usize, Misfit),
    /// It needs bits that the form or another operand sets otherwise.
    Clash(usize),
    /// The form rules these values out, or has no name for one.
    Reserved,
}

impl Machine {
    /// Messages about its fixups point to `span`.
    pub fn encode(&self, inst: &Inst, span: Span) -> Result<Encoding, EncodeError> {
        let (isa, variant) = (self.isa, self.variant());
        let rows = || inst.form.iter().map(|&row| &isa.rows[row as usize]);
        let fixed = rows().try_fold(Pattern::default(), |bits, row| {
            bits.and(*isa.pattern(row)).filter(|_| variant.has(row.variants))
        });
        let (own, mut bits) = rows().next().zip(fixed).ok_or(EncodeError::Variant)?;
        let mut encoding = Encoding::raw(Word::EMPTY, rows().map(|row| row.bytes).fold(0, u8::max));
        for (index, operand) in inst.operands.iter().enumerate() {
            let field = isa.field(operand.field);
            let value = match operand.value {
                OperandValue::Expr(value) if field.takes_expressions() => {
                    let rule = rows()
                        .flat_map(|row| self.rules(row))
                        .find(|&rule| isa.bits_of_rule(rule).overlaps(field.mask));
                    let is_repeated =
                        encoding.fixups.iter().any(|old| (old.field.mask, old.value) == (field.mask, value));
                    if !is_repeated
                        && (bits.mask.overlaps(field.mask)
                            || encoding.fixups.try_push(Fixup { field, value, span, rule }).is_err())
                    {
                        return Err(EncodeError::Clash(index));
                    }
                    Word::EMPTY
                }
                _ if reading::waiting(&encoding.fixups).overlaps(field.mask) => return Err(EncodeError::Clash(index)),
                value => field
                    .operand_bits(value)
                    .ok_or(EncodeError::Kind(index))?
                    .map_err(|misfit| EncodeError::Misfit(index, misfit))?,
            };
            bits = bits.and(Pattern { value, mask: field.mask }).ok_or(EncodeError::Clash(index))?;
        }
        let (mut word, waiting) = (bits.value | inst.spare & !bits.mask, reading::waiting(&encoding.fixups));
        if own.long_bytes != 0 && (inst.bytes == own.long_bytes || !isa.holds(word, encoding.bytes)) {
            (word, encoding.bytes) = (word | Word::bit(own.long_bit), own.long_bytes);
        }
        encoding.word = isa.cut(word, encoding.bytes);
        let mut scratch = LineBuffer::default();
        let is_legal = rows().flat_map(|row| isa.steps(row)).all(|op| match op {
            Op::Codec(codec) => self.codec_knows(codec, word, &mut scratch),
            Op::Table(values) => {
                isa.rows_of(values).iter().any(|value| isa.pattern(value).fits(word) && variant.has(value.variants))
            }
            Op::Check(rule) => !isa.excludes(rule, word) || waiting.overlaps(isa.bits_of_rule(rule)),
            _ => true,
        });
        if is_legal { Ok(encoding) } else { Err(EncodeError::Reserved) }
    }

    pub(super) fn rules(&self, row: &Row) -> impl Iterator<Item = u16> + use<> {
        self.isa.steps(row).filter_map(|op| if let Op::Check(rule) = op { Some(rule) } else { None })
    }
}

impl Field {
    pub(super) fn takes_expressions(&self) -> bool {
        matches!(self.kind, FieldKind::Signed | FieldKind::Unsigned) && !self.known
    }

    /// None for a value of another kind.
    pub(super) fn operand_bits(&self, value: OperandValue) -> Option<Result<Word, Misfit>> {
        let is_number = matches!(self.kind, FieldKind::Signed | FieldKind::Unsigned);
        Some(self.encode(match (value, self.kind) {
            (OperandValue::Reg(reg), FieldKind::Register) if (reg.class, reg.count) == (self.class, self.covers) => {
                reg.index.into()
            }
            (OperandValue::Choice(value), FieldKind::Choice) | (OperandValue::Coded(value), FieldKind::Coded) => {
                value as i64
            }
            (OperandValue::Target(to), _) if self.is_target() => to.wrapping_sub(self.origin.unwrap_or(0).into()),
            (OperandValue::Int(value), _) if is_number && !self.is_target() => value,
            _ => return None,
        }))
    }
}
