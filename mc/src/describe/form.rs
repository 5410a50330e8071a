//! Builds an instruction's documented forms from its rows.

use super::bits::{self, Footprint};
use super::choices::{Walker, add_operand, alternatives, name_for, take_empty};
use super::{Catalog, Form, OperandNote, variants};
use crate::isa::tables::{FieldKind, Op, Row, Variants, usage};
use crate::isa::{Access, Word};

/// How long a list of modifiers may be, and still be written out in a form's text.
const LONGEST_LIST: usize = 20;

pub fn forms(catalog: Catalog, id: u16) -> Vec<Form> {
    let Catalog { machine, variants } = catalog;
    let (isa, syntax) = (machine.isa, machine.spelling());
    let own = |rows: &'static [Row], wanted: u8| -> Vec<&'static Row> {
        rows.iter()
            .filter(|row| row.instruction == id && isa.variants_of(row).overlaps(variants) && row.usage & wanted != 0)
            .collect()
    };
    let printers = own(syntax.printers.of(isa.rows), usage::LISTING);
    let walker = Walker { machine, printed: !printers.is_empty(), variants, known: Footprint::default() };
    let rows = if walker.printed { printers } else { own(syntax.readers.of(isa.rows), usage::READ) };
    let decoders = own(isa.decoders.of(isa.rows), u8::MAX);
    let mut forms: Vec<Form> = Vec::new();
    for row in rows {
        let mut builder = FormWriter::default();
        let is_same = |decoder: &&&Row| {
            isa.pattern(decoder).and(*isa.pattern(row)).is_some()
                && isa.variants_of(decoder).overlaps(isa.variants_of(row))
        };
        for (index, decoder) in decoders.iter().filter(is_same).enumerate() {
            builder.learn_names(Walker { printed: false, ..walker }, decoder, None);
            if index == 0 {
                builder.implicit = implicit(walker, decoder, row);
            }
        }
        let form = builder.form(walker, row);
        // Merge rows that differ only in spelling, or only in what an operand accepts.
        match forms.iter_mut().find(|known| (&known.bits, &known.only) == (&form.bits, &form.only)) {
            Some(known) if known.text == form.text => merge(&mut known.operands, form.operands),
            Some(_) if !walker.printed => {}
            _ => forms.push(form),
        }
    }
    forms
}

/// Generations that are not described count as having a form if they have one like it, whatever its bits.
fn availability(walker: Walker, row: &Row) -> Variants {
    let isa = walker.machine.isa;
    let kind = |row: &Row| (row.instruction, row.bytes, row.tags);
    let alike =
        isa.decoders.of(isa.rows).iter().filter(|other| kind(other) == kind(row)).map(|other| isa.variants_of(other));
    alike.filter(|other| !other.overlaps(walker.variants)).fold(isa.variants_of(row), |all, other| all | other)
}

/// The registers that a form uses and does not show, as in "reads exec".
fn implicit(walker: Walker, decoder: &Row, written: &Row) -> Vec<String> {
    let (machine, shown) = (walker.machine, walker.steps(written));
    let unnamed = machine.isa.steps(decoder).filter(|op| matches!(op, Op::Reg(_)) && !shown.contains(op));
    let describe = |op| {
        let verb = match walker.field(op)?.access {
            Access::Out => "writes",
            Access::InOut => "reads and writes",
            Access::In | Access::Inherit => "reads",
        };
        Some(format!("{verb} {}", walker.constant(op)?))
    };
    unnamed.filter_map(describe).collect()
}

fn merge(known: &mut Vec<OperandNote>, more: Vec<OperandNote>) {
    for mut operand in more {
        match known.iter_mut().find(|known| known.name == operand.name) {
            Some(known) => {
                operand.choices.retain(|choice| !known.choices.contains(choice));
                known.choices.append(&mut operand.choices);
            }
            None => known.push(operand),
        }
    }
}

#[derive(Default)]
struct FormWriter {
    implicit: Vec<String>,
    /// The fields of the instruction. Only the rows for decoding keep their names, so parts are named by their bits.
    names: Vec<(&'static str, Word)>,
    operands: Vec<OperandNote>,
    /// Named pieces of operands.
    parts: Vec<OperandNote>,
    fields: Vec<(String, Word)>,
}

impl FormWriter {
    /// The main value of a wrapper, such as `x` in `-|x|`, takes the wrapper's name, `outer`, unless its own says more.
    fn learn_names(&mut self, walker: Walker, decoder: &Row, outer: Option<&'static str>) {
        let isa = walker.machine.isa;
        let named = |op| match op {
            Op::Operand(_, name) => Some((op, name.into(), true)),
            _ => walker.field(op).map(|field| (op, field.name, field.kind != FieldKind::Choice)),
        };
        let fields: Vec<_> = walker.steps(decoder).into_iter().filter_map(named).collect();
        let width = |op| walker.footprint(op).chosen.count_ones();
        let main = fields.iter().filter(|(.., is_value)| *is_value).map(|&(op, ..)| op).max_by_key(|&op| width(op));
        let name = |op, own| {
            outer.filter(|_| main == Some(op) && isa.field_name(own).len() == 1).unwrap_or(isa.field_name(own))
        };
        self.names.extend(fields.iter().map(|&(op, own, _)| (name(op, own), walker.footprint(op).chosen)));
        for &(op, own, _) in &fields {
            if let Op::Operand(table, ..) = op
                && let [wrapper] = isa.rows_of(table)
            {
                self.learn_names(walker, wrapper, Some(name(op, own)));
            }
        }
    }

    /// The field whose bits are most like `mask`; among equals, the outermost.
    fn name(&self, mask: Word) -> Option<&'static str> {
        let overlapping = self.names.iter().filter(|(_, bits)| bits.overlaps(mask));
        overlapping.min_by_key(|(_, bits)| (*bits ^ mask).count_ones()).map(|&(name, _)| name)
    }

    fn form(mut self, walker: Walker, row: &Row) -> Form {
        let text = self.sequence(walker.inside(row), row, true).trim().to_owned();
        let whole = walker.row_footprint(row);
        let longest = whole.bytes.max(row.long_bytes);
        let length_bit = (row.long_bytes != 0).then_some(row.long_bit);
        self.operands.append(&mut self.parts);
        Form {
            text,
            bytes: row.bytes,
            long_bytes: (longest > row.bytes).then_some(longest),
            only: variants::only(walker.machine.isa, availability(walker, row), Variants::ALL),
            implicit: self.implicit,
            operands: self.operands,
            bits: bits::layout(whole, &self.fields, length_bit, longest),
        }
    }

    fn sequence(&mut self, walker: Walker, row: &Row, outermost: bool) -> String {
        walker.join(walker.steps(row).into_iter().map(|op| self.step(walker, op, outermost)))
    }

    fn step(&mut self, walker: Walker, op: Op, outermost: bool) -> String {
        if let Some(text) = walker.constant(op) {
            return text;
        }
        let isa = walker.machine.isa;
        let mask = walker.footprint(op).chosen;
        if let Some((noun, words)) = walker.vocabulary(op) {
            return self.operand(self.name(mask).unwrap_or(name_for(noun)), noun, words, mask);
        }
        let Op::Table(table) = op else {
            let own = walker.field(op).map_or("", |field| isa.field_name(field.name));
            let name = self.name(mask).filter(|_| !outermost).unwrap_or(own);
            return self.operand(name, "", walker.values(op), mask);
        };
        let (noun, rows) = (isa.noun(table), walker.rows(table));
        let (empty, written): (Vec<&Row>, Vec<&Row>) = rows.into_iter().partition(|row| walker.steps(row).is_empty());
        if let [row] = written[..] {
            // A wrapper, such as an optional part or a group of modifiers, is written out.
            let steps = walker.steps(row);
            let only_tables = steps.len() > 1 && steps.iter().all(|op| matches!(op, Op::Table(_) | Op::Blank));
            if only_tables || noun.is_empty() && steps.iter().any(|&op| walker.constant(op).is_none()) {
                let text = self.sequence(walker.inside(row), row, false);
                return if empty.is_empty() || text.starts_with('{') && text.ends_with('}') {
                    text
                } else {
                    format!("{{{text}}}")
                };
            }
        }
        let mut choices = walker.choices(table, &mut self.parts);
        let optional = take_empty(&mut choices);
        let plain = written.iter().all(|row| walker.steps(row).into_iter().all(|op| walker.constant(op).is_some()));
        let name = self.name(mask).unwrap_or(name_for(noun));
        if choices.is_empty() || plain && (choices.len() == 1 || choices.join("|").len() <= LONGEST_LIST) {
            self.fields.push((name.to_owned(), mask));
            return alternatives(&choices, optional);
        }
        let placeholder = self.operand(name, noun, choices, mask);
        if optional { format!("{{{placeholder}}}") } else { placeholder }
    }

    fn operand(&mut self, stem: &str, noun: &'static str, choices: Vec<String>, mask: Word) -> String {
        // A codec is described by a noun of its own.
        let noun =
            if matches!(&choices[..], [only] if only.starts_with("a ") || only.starts_with("an ")) { "" } else { noun };
        let name = add_operand(&mut self.operands, stem, noun, choices);
        let placeholder = format!("<{name}>");
        self.fields.push((name, mask));
        placeholder
    }
}
