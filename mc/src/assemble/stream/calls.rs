//! What a builder was given, kept as values. It is written out as a source only when a message needs lines to point at.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Operand, TreeBuilder};
use crate::backend::Selection;
use crate::isa::{Form, Given};

/// A label or another symbol, as an operand has it.
pub(super) struct Reference {
    pub name: Box<str>,
    pub specifier: Option<Box<str>>,
    pub addend: i64,
}

impl Reference {
    pub fn with_operand<T>(&self, take: impl FnOnce(&Operand) -> T) -> T {
        let symbol = match &self.specifier {
            Some(specifier) => Operand::Specified(&self.name, specifier),
            None => Operand::Symbol(&self.name),
        };
        if self.addend == 0 { take(&symbol) } else { take(&Operand::Sum(&symbol, &Operand::Int(self.addend))) }
    }
}

enum Call {
    /// Its values follow those of the last one.
    Instruction { form: u32, values: u8 },
    /// Its text is the next line of the streamer's transcript.
    Statement,
    /// So many of the bytes.
    Bytes(u32),
}

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    forms: Vec<Arc<Form>>,
    /// The place of each form, by its address.
    places: FxHashMap<usize, u32>,
    values: Vec<Given>,
    bytes: Vec<u8>,
    pub references: Vec<Reference>,
}

impl Calls {
    /// That of the next call in the transcript.
    pub fn next_line(&self) -> usize {
        self.calls.len() + 1
    }

    #[inline]
    pub fn add_instruction(&mut self, form: &Arc<Form>, values: &[Given]) {
        let form = *self.places.entry(Arc::as_ptr(form).addr()).or_insert_with(|| {
            self.forms.push(form.clone());
            self.forms.len() as u32 - 1
        });
        self.values.extend_from_slice(values);
        self.calls.push(Call::Instruction { form, values: values.len() as u8 });
    }

    pub fn add_statement(&mut self) {
        self.calls.push(Call::Statement);
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.calls.push(Call::Bytes(bytes.len() as u32));
    }

    pub fn reference_text(&self, selection: Selection, number: u64) -> String {
        let reference = self.references.get(number as usize);
        let text = reference.and_then(|own| own.with_operand(|operand| TreeBuilder::spelled(selection, operand)).ok());
        text.unwrap_or_else(|| "?".into())
    }

    /// A line for each call. `statements` has the lines of those that are no instructions or bytes.
    pub fn transcript(&self, selection: Selection, statements: &str) -> String {
        let (mut transcript, mut statements) = (String::new(), statements.lines());
        let (mut values, mut bytes) = (0..0, 0..0);
        let next = |range: &mut Range<usize>, count: usize| {
            *range = range.end..range.end + count;
            range.clone()
        };
        for call in &self.calls {
            match *call {
                Call::Instruction { form, values: count } => {
                    let values = &self.values[next(&mut values, count.into())];
                    transcript += &self.forms[form as usize].line(values, &|own| self.reference_text(selection, own));
                }
                Call::Statement => transcript += statements.next().unwrap_or_default(),
                Call::Bytes(count) => write_bytes(&self.bytes[next(&mut bytes, count as usize)], &mut transcript),
            }
            transcript.push('\n');
        }
        transcript
    }
}

pub(super) fn write_bytes(bytes: &[u8], line: &mut String) {
    for (index, byte) in bytes.iter().enumerate() {
        let _ = write!(line, "{}{byte:#x}", if index == 0 { ".byte " } else { ", " });
    }
}
