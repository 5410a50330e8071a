//! Records a builder's calls as values. They are written out as a source only when a message needs lines to point at.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Operand, TreeBuilder};
use crate::backend::Selection;
use crate::isa::{Form, Given, Reg};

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

/// One entry is stored for each call and each value, so the entries are kept small.
#[derive(Clone, Copy)]
enum Call {
    /// Holds the index of the form. The values follow those of the previous instruction.
    Instruction(u32),
    /// Its text is the next line of the streamer's transcript.
    Statement,
    /// Holds the number of data bytes.
    Bytes(u16),
}

#[derive(Clone, Copy)]
enum Kept {
    Register(Reg),
    Small(i16),
    /// The value is the next entry in the list of large values.
    Large,
}

#[derive(Default)]
pub(super) struct Calls {
    calls: Vec<Call>,
    forms: Vec<Arc<Form>>,
    /// The index of each form, keyed by its address.
    places: FxHashMap<usize, u32>,
    values: Vec<Kept>,
    large: Vec<Given>,
    bytes: Vec<u8>,
    pub references: Vec<Reference>,
}

impl Calls {
    /// The transcript line number of the next call.
    pub fn next_line(&self) -> usize {
        self.calls.len() + 1
    }

    #[inline]
    pub fn add_instruction(&mut self, form: &Arc<Form>, values: &[Given]) {
        let form = *self.places.entry(Arc::as_ptr(form).addr()).or_insert_with(|| {
            self.forms.push(form.clone());
            self.forms.len() as u32 - 1
        });
        for &value in values {
            self.values.push(match value {
                Given::Register(reg) => Kept::Register(reg),
                Given::Int(value) if let Ok(small) = value.try_into() => Kept::Small(small),
                _ => {
                    self.large.push(value);
                    Kept::Large
                }
            });
        }
        self.calls.push(Call::Instruction(form));
    }

    pub fn add_statement(&mut self) {
        self.calls.push(Call::Statement);
    }

    pub fn add_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.calls.push(Call::Bytes(bytes.len() as u16));
    }

    pub fn reference_text(&self, selection: Selection, number: u64) -> String {
        let reference = self.references.get(number as usize);
        let text = reference.and_then(|own| own.with_operand(|operand| TreeBuilder::spelled(selection, operand)).ok());
        text.unwrap_or_else(|| "?".into())
    }

    /// Writes one line for each call. `statements` holds the lines of the calls other than instructions and bytes.
    pub fn transcript(&self, selection: Selection, statements: &str) -> String {
        let (mut transcript, mut statements) = (String::new(), statements.lines());
        let (mut large, mut bytes) = (self.large.iter().copied(), self.bytes.iter().copied());
        let mut values = self.values.iter().filter_map(|kept| match *kept {
            Kept::Register(reg) => Some(Given::Register(reg)),
            Kept::Small(value) => Some(Given::Int(value.into())),
            Kept::Large => large.next(),
        });
        for &call in &self.calls {
            match call {
                Call::Instruction(form) => {
                    let form = &self.forms[form as usize];
                    let values: Vec<Given> = values.by_ref().take(form.operand_count()).collect();
                    transcript += &form.line(&values, &|own| self.reference_text(selection, own));
                }
                Call::Statement => transcript += statements.next().unwrap_or_default(),
                Call::Bytes(count) => transcript += &data_line(bytes.by_ref().take(count.into())),
            }
            transcript.push('\n');
        }
        transcript
    }
}

pub(super) fn data_line(bytes: impl Iterator<Item = u8>) -> String {
    format!(".byte {}", bytes.map(|byte| format!("{byte:#x}")).collect::<Vec<_>>().join(", "))
}
