//! Instruction templates with `?` placeholders, and the typed values that fill them.

use std::fmt;
use std::sync::Arc;

use gpuas_mc::Refused;
use gpuas_mc::isa::{self, Given, Machine, Slot, TextEncoder, Word, tables::Pattern};

use crate::diagnostic::SETTING;
use crate::{Assembler, Error, Register};

/// An instruction in the target's syntax, with `?` for each operand that is given later.
///
/// A form is parsed once. It can then be shared by any number of [`Builder`](crate::Builder)s and threads, and is cheap
/// to clone. The encoding is chosen for each set of operands, as it is for a line of source.
#[derive(Clone)]
pub struct Form(pub(crate) Arc<isa::Form>);

/// An operand value for a `?` of a [`Form`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A register or a range of consecutive registers.
    Register(Register),
    /// An integer. If the instruction takes a float, this is the float's bit pattern.
    Int(i64),
    /// A float, which is rounded to the operand's width.
    Float(f64),
    /// A label or a symbol, for a [`Builder`](crate::Builder).
    Reference(Reference),
    /// The branch target of a decoded instruction, as an offset in its code, for use with [`Form::encode`].
    Target(u64),
}

/// A label or a symbol. It is valid only for the [`Builder`](crate::Builder) that created it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reference(#[doc(hidden)] pub u64);

impl From<Register> for Value {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<Reference> for Value {
    fn from(reference: Reference) -> Self {
        Self::Reference(reference)
    }
}

impl Value {
    #[inline]
    pub(crate) fn given(self) -> Given {
        match self {
            Self::Register(register) => Given::Register(register.0),
            Self::Int(value) => Given::Int(value),
            Self::Float(value) => Given::Float(value),
            Self::Reference(Reference(number)) | Self::Target(number) => Given::Later(number),
        }
    }

    /// Converts an operand. An unresolved value is treated as a branch to `target`.
    pub(crate) fn of(given: Given, target: u64) -> Self {
        match given {
            Given::Register(reg) => Self::Register(Register(reg)),
            Given::Int(value) => Self::Int(value),
            Given::Float(value) => Self::Float(value),
            Given::Later(_) => Self::Target(target),
        }
    }
}

impl Assembler {
    /// Parses an instruction template, such as `v_add_f32 ?, ?, ?` or `@!? LDG.E ?, [?+?]`. The target must name a cpu.
    pub fn form(&self, template: &str) -> Result<Form, Error> {
        Form::new(self.machine()?, template)
    }

    /// Looks up a register whose name is a single word, such as `v0`, `vcc`, `$r0d` or `P0`.
    pub fn register(&self, name: &str) -> Result<Register, Error> {
        let machine = self.machine()?;
        let found = machine.register(name.as_bytes()).filter(|&reg| machine.has_register(reg));
        found
            .map(Register)
            .ok_or_else(|| Error::new(SETTING, format!("{} has no register `{name}`", machine.chip.name)))
    }
}

impl Form {
    pub(crate) fn new(machine: Machine, template: &str) -> Result<Self, Error> {
        let template = template.trim();
        if template.contains(['\n', '\r']) {
            return Err(Error::new(SETTING, "a form is one line"));
        }
        let form = isa::Form::new(machine, template);
        Ok(Self(Arc::new(form.map_err(|error| Refused::in_line("form", 1, (template.into(), error)))?)))
    }

    /// The instruction's text, with its `?` placeholders.
    pub fn template(&self) -> &str {
        self.0.template()
    }

    /// Overwrites the instruction at `offset`, which must have the same length. `code` is the whole program, as for
    /// [`Disassembler::decode`](crate::Disassembler::decode), and is unchanged after an error.
    ///
    /// Nothing else is updated: waits and a kernel's register counts stay as they were.
    pub fn encode(&self, operands: &[Value], code: &mut [u8], offset: usize) -> Result<(), Error> {
        let refuse = |why: &str| Error::new(SETTING, format!("cannot encode at offset {offset:#x}: {why}"));
        if operands.iter().any(|operand| matches!(operand, Value::Reference(_))) {
            return Err(refuse("only a builder knows where a label is"));
        }
        let (form, machine) = (&self.0, self.0.machine());
        let values: Vec<Given> = operands.iter().map(|operand| operand.given()).collect();
        let mut encoder = TextEncoder::new(machine);
        if !encoder.fill(form, &values) {
            return Err(Refused::in_line("form", 1, form.refusal(&values, &|_| "target".into())).into());
        }
        let (old, bytes) = word_at(machine, code, offset).ok_or_else(|| refuse("no instruction stands there"))?;
        let (word, _) = form
            .resolved(&encoder, &values, offset as u64, |length| length == bytes)
            .ok_or_else(|| refuse(&format!("with these operands it does not fit the {bytes} bytes of the old one")))?;
        let mask = machine.isa.cut(Word::ALL, bytes);
        let mask = if (old | word).overlaps(machine.isa.beside) { mask } else { mask & !machine.isa.beside };
        machine.store(code, offset, Pattern { value: word & mask, mask });
        if word_at(machine, code, offset) != Some((word, bytes)) {
            machine.store(code, offset, Pattern { value: old & mask, mask });
            return Err(refuse("the form must give the whole instruction, with its control code"));
        }
        Ok(())
    }
}

fn word_at(machine: Machine, code: &[u8], offset: usize) -> Option<(Word, u8)> {
    let available = code.len().checked_sub(offset).filter(|&rest| rest != 0)?;
    let Slot::Word { word, .. } = machine.fetch(code, offset) else { return None };
    let bytes = machine.decode(word, available)?.bytes;
    Some((machine.isa.cut(word, bytes), bytes))
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Form").field(&self.template()).finish()
    }
}
