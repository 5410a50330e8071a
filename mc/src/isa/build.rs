//! Makes an [`Inst`] from the values of its operands, with no text.

use gpuas_tables::{FieldKind, Op, Pattern, Row, usage};

use super::reading::{self, Breach};
use super::{Access, Inst, Machine, Operand, OperandValue, Violation, Word};

impl Machine {
    /// The first form of `id` that takes the values, each given with the name of its operand. Those of one operand are in
    /// the order of its fields. A modifier or a number that is not given has its default.
    pub fn build(&self, id: u16, values: &[(u16, OperandValue)]) -> Option<Inst> {
        let isa = self.isa;
        isa.decoders.of(isa.rows).iter().filter(|row| row.instruction == id).find_map(|row| {
            let inst = Inst { id, ..Inst::default() };
            let mut draft = Draft { inst, left: values.to_vec(), fixed: Pattern::default(), defaults: Word::EMPTY };
            draft.row(self, row, None, Access::In).filter(|()| draft.left.is_empty())?;
            let mut inst = Inst { spare: draft.defaults & !draft.fixed.mask, ..draft.inst };
            let encoding = self.encode(&inst, Default::default()).ok()?;
            let is_broken = |rule| match self.breach(rule, encoding.word, reading::waiting(&encoding.fixups)) {
                Some(Breach::Check(Violation { warning, .. }, _)) => warning.is_none(),
                other => other.is_some(),
            };
            inst.bytes = encoding.bytes;
            let is_legal = !inst.form.iter().flat_map(|&row| self.rules(&isa.rows[row as usize])).any(is_broken);
            is_legal.then_some(inst)
        })
    }
}

#[derive(Clone)]
struct Draft {
    inst: Inst,
    /// The values that no field has taken yet.
    left: Vec<(u16, OperandValue)>,
    fixed: Pattern,
    defaults: Word,
}

impl Draft {
    fn row(&mut self, machine: &Machine, row: &Row, name: Option<u16>, access: Access) -> Option<()> {
        let isa = machine.isa;
        self.fixed = self.fixed.and(*isa.pattern(row)).filter(|_| machine.variant().has(row.variants))?;
        self.defaults |= isa.patterns[usize::from(row.key)].value;
        self.inst.tags |= isa.tag_sets[usize::from(row.tags)];
        self.inst.form.try_push(isa.number_of(row)).ok()?;
        isa.steps(row).try_for_each(|op| match op {
            Op::Reg(field) | Op::Number(field, _) => self.field(machine, field, name, access),
            Op::Codec(codec) => self.field(machine, isa.codec_uses[usize::from(codec)].field, name, access),
            Op::Operand(table, own) => {
                let (own, access) = (name.unwrap_or(own.into()), isa.tables[usize::from(table)].access.or(access));
                let (rows, is_given) = (isa.rows_of(table), self.left.iter().any(|given| given.0 == own));
                let is_alone = rows.iter().filter(|row| machine.variant().has(row.variants)).count() == 1;
                let may_serve = |row: &&Row| is_given || is_alone || row.usage & usage::ABSENT != 0;
                let drafts = rows.iter().filter(may_serve).filter_map(|row| {
                    let mut draft = self.clone();
                    draft.row(machine, row, Some(own), access).map(|()| draft)
                });
                *self = drafts.min_by_key(|draft| draft.left.len())?;
                Some(())
            }
            _ => Some(()),
        })
    }

    fn field(&mut self, machine: &Machine, number: u16, name: Option<u16>, access: Access) -> Option<()> {
        let field = machine.isa.field(number);
        let name = name.unwrap_or(field.name);
        let bits = |value| match value {
            OperandValue::Expr(_) => field.takes_expressions().then_some(Ok(Word::EMPTY)),
            _ => field.operand_bits(value),
        };
        let value =
            match self.left.iter().position(|given| given.0 == name).filter(|&at| bits(self.left[at].1).is_some()) {
                Some(at) => self.left.remove(at).1,
                None if field.kind == FieldKind::Register && field.min != field.max => return None,
                None => field.operand_value(self.fixed.value | self.defaults & !self.fixed.mask)?,
            };
        self.fixed = self.fixed.and(Pattern { value: bits(value)?.ok()?, mask: field.mask })?;
        self.inst
            .operands
            .try_push(Operand { name, part: field.name, field: number, access: field.access.or(access), value })
            .ok()
    }
}
