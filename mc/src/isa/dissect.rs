//! Splits a line into its operands and the [`Form`] that re-encodes them.

use std::ops::Range;

use gpuas_syntax::tree::{Text, Tree};
use gpuas_syntax::{Parser, Span};

use super::{Atom, Encoding, Form, Given, Machine, NoNames, Pending, TextEncoder, Value};

/// An operand in a line.
#[derive(Clone, Debug)]
pub struct Written {
    pub range: Range<usize>,
    /// The sign to write before a replacement value, such as `+` for the `-` of `[a-4]`.
    pub sign: &'static str,
    /// `Later(0)` for any expression with a symbol.
    pub value: Given,
}

#[derive(Clone, Debug)]
pub struct Dissected {
    /// The operands from left to right, without numbers that need a special spelling, such as `INF`.
    pub operands: Vec<Written>,
    /// Where its control code is.
    pub control: Option<Range<usize>>,
}

impl Written {
    /// The line with a hole for each of some operands.
    pub fn template(line: &str, operands: &[Self]) -> String {
        let (mut template, mut done) = (String::new(), 0);
        for operand in operands {
            template.extend([&line[done..operand.range.start], operand.sign, "?"]);
            done = operand.range.end;
        }
        template + &line[done..]
    }
}

impl Dissected {
    /// None if the line is no instruction.
    pub fn of(machine: Machine, line: &str) -> Option<Self> {
        let (mut tree, mut encoder, text) = (Tree::default(), TextEncoder::new(machine), Text { text: line, base: 0 });
        let instruction = Parser::default().instruction(machine.spelling().dialect, text, &mut tree).ok()?;
        encoder.encode(&mut tree, text, &instruction, &NoNames).ok()?;
        let (first, mut atoms) = (encoder.encodings()[0].clone(), encoder.atoms().to_vec());
        atoms.sort_by_key(|atom| atom.span);
        atoms.dedup_by_key(|atom| (atom.span, atom.value));

        let mut operands: Vec<Written> = atoms.iter().filter_map(|atom| sure_operand(atom, &first)).collect();
        let mut gives_the_same = |operands: &[Written]| {
            let values: Vec<Given> = operands.iter().map(|operand| operand.value).collect();
            Form::new(machine, &Written::template(line, operands)).is_ok_and(|form| encoder.fill(&form, &values))
                && (encoder.encodings()[0].word, encoder.encodings()[0].bytes) == (first.word, first.bytes)
        };
        // Whether `2` is a float is up to the operand, so each reading is tried.
        for atom in &atoms {
            for reading in readings(atom, text) {
                let at = operands.partition_point(|other| other.range.end <= reading.range.start);
                if operands.get(at).is_some_and(|next| next.range.start < reading.range.end) {
                    break;
                }
                operands.insert(at, reading);
                if gives_the_same(&operands) {
                    break;
                }
                operands.remove(at);
            }
        }
        let control = atoms.iter().find(|atom| atom.value == Value::Raw).map(|atom| range(atom.span));
        Some(Self { operands, control })
    }
}

fn range(span: Span) -> Range<usize> {
    span.start as usize..span.end as usize
}

fn sure_operand(atom: &Atom, encoding: &Encoding<Pending>) -> Option<Written> {
    let value = match atom.value {
        Value::Reg(reg) if atom.span.start < atom.span.end => Given::Register(reg),
        // The words of a codec look like symbols too.
        Value::Symbolic(_) if encoding.fixups.iter().any(|fixup| fixup.span == atom.span) => Given::Later(0),
        _ => return None,
    };
    Some(Written { range: range(atom.span), sign: "", value })
}

fn readings(atom: &Atom, text: Text) -> Vec<Written> {
    let (written, own) = (text.at(atom.span), range(atom.span));
    let float = written.trim_end_matches('f').parse().ok().filter(|value: &f64| value.is_finite()).map(Given::Float);
    let (values, range, sign) = match atom.value {
        Value::Int { value: value @ ..0, literal: false } if text.text[..own.start].ends_with('-') => {
            ([Some(Given::Int(value)), None], own.start - 1..own.end, "+")
        }
        Value::Int { value, .. } => ([Some(Given::Int(value)), float], own, ""),
        Value::Float(_) => ([float, None], own, ""),
        _ => return Vec::new(),
    };
    values.into_iter().flatten().map(|value| Written { range: range.clone(), sign, value }).collect()
}
