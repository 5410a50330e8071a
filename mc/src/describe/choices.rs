//! Describes an operand's possible values as short pieces of text.

use super::bits::Footprint;
use super::{OperandNote, variants};
use crate::isa::tables::{Op, Radix, Row, Variants, usage};
use crate::isa::{Field, Machine, Reg};

/// How long the alternatives of a part may be, and still be written out in the middle of an operand.
const LONGEST_INSIDE: usize = 60;

/// Walks the tables below one row, passing over whatever that row rules out.
#[derive(Clone, Copy)]
pub struct Walker {
    pub machine: Machine,
    /// Whether these are rows for printing, which know where blanks go, or rows for reading.
    pub printed: bool,
    pub variants: Variants,
    pub known: Footprint,
}

impl Walker {
    pub fn inside(self, row: &Row) -> Self {
        Self {
            variants: self.variants & self.machine.isa.variants_of(row),
            known: self.known.and(Footprint::of_row(self.machine.isa, row)),
            ..self
        }
    }

    pub fn rows(self, table: u16) -> Vec<&'static Row> {
        let wanted = if self.printed { usage::LISTING } else { usage::READ };
        let known = crate::isa::tables::Pattern { value: self.known.value, mask: self.known.fixed };
        let fits = |row: &&Row| self.machine.isa.pattern(row).and(known).is_some();
        let rows = self.machine.isa.rows_of(table).iter().filter(fits);
        rows.filter(|row| row.usage & wanted != 0 && self.machine.isa.variants_of(row).overlaps(self.variants))
            .collect()
    }

    /// The steps that show, with the members of an any-order group one after another.
    pub fn steps(self, row: &Row) -> Vec<Op> {
        let isa = self.machine.isa;
        let shown = |op| match op {
            Op::AnyOrder(table) => isa.rows_of(table).iter().flat_map(|member| isa.steps(member)).collect(),
            Op::Check(_) => Vec::new(),
            op => vec![op],
        };
        isa.steps(row).flat_map(shown).collect()
    }

    pub fn field(self, op: Op) -> Option<&'static Field> {
        let isa = self.machine.isa;
        match op {
            Op::Reg(field) | Op::Number(field, _) => Some(isa.field(field)),
            Op::Codec(codec) => Some(isa.field(isa.codec_uses[usize::from(codec)].field)),
            _ => None,
        }
    }

    pub fn footprint(self, op: Op) -> Footprint {
        let (Op::Table(table) | Op::Operand(table, ..)) = op else {
            return Footprint::of_field(self.field(op).map(Field::mask).unwrap_or_default());
        };
        self.rows(table).into_iter().map(|row| self.row_footprint(row)).reduce(Footprint::or).unwrap_or_default()
    }

    pub fn row_footprint(self, row: &Row) -> Footprint {
        let parts = self.steps(row).into_iter().map(|op| self.inside(row).footprint(op));
        parts.fold(Footprint::of_row(self.machine.isa, row), Footprint::and)
    }

    /// The text of a step that can be written in only one way.
    pub fn constant(self, op: Op) -> Option<String> {
        let isa = self.machine.isa;
        Some(match op {
            Op::Blank => " ".to_owned(),
            Op::Text(start, length) => isa.strings[start as usize..][..usize::from(length)].to_owned(),
            Op::Word(word) | Op::Digits(word) => isa.word_text(word).to_owned(),
            Op::Constant(number, _) => isa.numbers[usize::from(number)].to_string(),
            Op::Reg(_) | Op::Number(..) if self.field(op).is_some_and(|field| field.width == 0) => {
                self.values(op).concat()
            }
            _ => return None,
        })
    }

    /// The values of a register, number or codec. Registers with names of their own are listed.
    pub fn values(self, op: Op) -> Vec<String> {
        let Op::Reg(field) = op else { return vec![self.range(op)] };
        let names: Vec<_> = self.registers(self.machine.isa.field(field)).collect();
        let stem = |name: &String| name.find(|digit: char| digit.is_ascii_digit()).map(|end| name[..end].to_owned());
        let numbered = |a: &String, b: &String| stem(a).is_some() && stem(a) == stem(b);
        let step = self.machine.isa.field(field).multiple();
        let shorten = |run: &[String]| match run {
            [first, _, .., last] if step > 1 => vec![format!("{first}..{last} by {step}")],
            [first, _, .., last] => vec![format!("{first}..{last}")],
            _ => run.to_vec(),
        };
        names.chunk_by(numbered).flat_map(shorten).collect()
    }

    /// The noun and the words of an operand that is nothing but a codec with words.
    pub fn vocabulary(self, op: Op) -> Option<(&'static str, Vec<String>)> {
        let isa = self.machine.isa;
        match op {
            Op::Codec(codec) => {
                let codec = isa.codecs[usize::from(isa.codec_uses[usize::from(codec)].codec)];
                let words = codec.words.iter().map(|&word| word.to_owned()).collect();
                (!codec.words.is_empty()).then_some((codec.noun, words))
            }
            Op::Table(table) => match self.rows(table)[..] {
                [row] => self.vocabulary(Some(self.steps(row)).filter(|steps| steps.len() == 1)?[0]),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn registers(self, field: &'static Field) -> impl Iterator<Item = String> {
        let indexes = (field.min..=field.max).filter(|index| index % i128::from(field.multiple()) == 0);
        indexes.map(move |index| self.machine.register_name(Reg::new(field.class, index as u16, field.count)))
    }

    fn range(self, op: Op) -> String {
        let isa = self.machine.isa;
        let (field, radix) = match op {
            Op::Number(field, radix) => (isa.field(field), radix),
            Op::Codec(codec) => {
                return isa.codecs[usize::from(isa.codec_uses[usize::from(codec)].codec)].noun.replace('`', "");
            }
            _ => return String::new(),
        };
        let step = i128::from(field.multiple());
        let (min, max) = (field.min + (-field.min).rem_euclid(step), field.max - field.max.rem_euclid(step));
        let show = |value: i128| match radix {
            Radix::Dec | Radix::Bin if max <= 0xffff => value.to_string(),
            _ if value.abs() < 10 => value.to_string(),
            _ => format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs()),
        };
        let stride = if step > 1 {
            format!(" by {}", if step > 64 { show(step) } else { step.to_string() })
        } else {
            String::new()
        };
        match field.origin {
            _ if min == max => show(min),
            Some(_) if field.label => format!("a label {}..{} bytes away", show(min), show(max)),
            None if field.label => "a symbol".to_owned(),
            Some(_) => format!("a target {}..{} bytes away", show(min), show(max)),
            None if field.address => format!("a target at {}..{}{stride}", show(min), show(max)),
            None if field.float.is_some() => format!("a float or its bits{stride}"),
            None => format!("{}..{}{stride}", show(min), show(max)),
        }
    }

    /// Each way to write a table, with an empty one if it may be left out. Parts too long to write out go to `parts`.
    pub fn choices(self, table: u16, parts: &mut Vec<OperandNote>) -> Vec<String> {
        let (isa, mut all) = (self.machine.isa, Vec::<(String, Variants)>::new());
        for row in self.rows(table) {
            let inner = self.inside(row);
            let texts = match self.steps(row)[..] {
                [Op::Table(table)] => inner.choices(table, parts),
                [op] if self.field(op).is_some() => self.values(op),
                ref steps => vec![self.join(steps.iter().map(|&op| inner.part(op, parts)))],
            };
            for text in texts {
                match all.iter_mut().find(|known| known.0 == text) {
                    Some(known) => known.1 |= isa.variants_of(row),
                    None => all.push((text, isa.variants_of(row))),
                }
            }
        }
        let limited = |(text, variants): (String, Variants)| match variants::only(isa, variants, self.variants) {
            Some(only) if !text.is_empty() => format!("{text} (only {only})"),
            _ => text,
        };
        numbered_runs(all.into_iter().map(limited).collect())
    }

    fn part(self, op: Op, parts: &mut Vec<OperandNote>) -> String {
        let (noun, mut choices) = match (op, self.constant(op)) {
            (_, Some(text)) => return text,
            (Op::Table(table), _) => (self.machine.isa.noun(table), self.choices(table, parts)),
            _ => ("", self.values(op)),
        };
        let optional = take_empty(&mut choices);
        if choices.iter().map(|choice| choice.len() + 1).sum::<usize>() <= LONGEST_INSIDE || choices.len() == 1 {
            return alternatives(&choices, optional);
        }
        let name = add_operand(parts, name_for(noun), noun, choices);
        if optional { format!("{{<{name}>}}") } else { format!("<{name}>") }
    }

    /// Rows for reading have no blanks, so they go where people would put them.
    pub fn join(self, pieces: impl Iterator<Item = String>) -> String {
        let mut line = String::new();
        for piece in pieces {
            let ends_item =
                line.trim_end_matches('}').ends_with(|last: char| last.is_alphanumeric() || ",>".contains(last));
            let starts_item = piece
                .trim_start_matches(['{', '<'])
                .starts_with(|first: char| first.is_alphanumeric() || "-~$%_".contains(first));
            if !self.printed && (ends_item && starts_item || line.ends_with(',')) {
                line.push(' ');
            }
            line += if line.ends_with(' ') { piece.trim_start() } else { &piece };
        }
        line
    }
}

/// A name for something that has only a noun.
pub fn name_for(noun: &str) -> &str {
    noun.rsplit(' ')
        .next()
        .filter(|word| !word.is_empty() && !noun.contains(" or ") && !noun.contains('`'))
        .unwrap_or("value")
}

/// Removes the empty choice, and says whether there was one.
pub fn take_empty(choices: &mut Vec<String>) -> bool {
    let before = choices.len();
    choices.retain(|choice| !choice.trim().is_empty());
    choices.len() < before
}

pub fn alternatives(choices: &[String], optional: bool) -> String {
    let joined = choices.join("|");
    let is_range = |only: &str| {
        !only.contains(['<', '{']) && (only.contains("..") || only.starts_with("a ") || only.starts_with("an "))
    };
    match choices {
        [] => joined,
        _ if optional => format!("{{{joined}}}"),
        [only] if !is_range(only) => joined,
        _ => format!("<{joined}>"),
    }
}

/// Adds an operand unless it is there, and gives its name, which has a number if `stem` is taken.
pub fn add_operand(operands: &mut Vec<OperandNote>, stem: &str, noun: &'static str, choices: Vec<String>) -> String {
    let mut name = stem.to_owned();
    for number in 2.. {
        match operands.iter().find(|known| known.name == name) {
            Some(known) if known.choices == choices => return name,
            Some(_) => name = format!("{stem}{number}"),
            None => break,
        }
    }
    operands.push(OperandNote { name: name.clone(), noun, choices });
    name
}

/// Shortens `c0`, `c1`, `c2`, `c3` to `c0..c3`.
fn numbered_runs(words: Vec<String>) -> Vec<String> {
    fn split(word: &str) -> Option<(&str, u32)> {
        let stem = word.trim_end_matches(|last: char| last.is_ascii_digit());
        Some((stem, word[stem.len()..].parse().ok()?))
    }
    let follows = |a: &String, b: &String| split(a).is_some_and(|(stem, number)| split(b) == Some((stem, number + 1)));
    let shorten = |run: &[String]| match run {
        [first, _, _, .., last] => vec![format!("{first}..{last}")],
        _ => run.to_vec(),
    };
    words.chunk_by(follows).flat_map(shorten).collect()
}
