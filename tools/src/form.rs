//! Instructions with holes, and the typed values that fill them.

use std::fmt;
use std::sync::Arc;

use gpuas_mc::Refused;
use gpuas_mc::isa::{self, Given, Machine, Slot, TextEncoder, Word, tables::Pattern};

use crate::diagnostic::SETTING;
use crate::{Assembler, Error, Register};

/// An instruction in the target's syntax, with `?` for each operand that is given later.
///
/// It is parsed once. After that it serves any number of [`Builder`](crate::Builder)s and threads, and a clone is cheap.
/// The encoding is chosen for each set of operands, as it is for a line of a source.
#[derive(Clone)]
pub struct Form(pub(crate) Arc<isa::Form>);

/// What fills a `?` of a [`Form`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A register or a run of them.
    Register(Register),
    /// A whole number. Where the instruction takes a float, these are its bits.
    Int(i64),
    /// It is rounded to the width that the instruction takes.
    Float(f64),
    /// A label or a symbol, for a [`Builder`](crate::Builder).
    Reference(Reference),
    /// Where a decoded instruction branches to, as an offset in its code. It is for [`Form::encode`].
    Target(u64),
}

/// A label or a symbol. It is only for the [`Builder`](crate::Builder) that it came from.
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

    /// A value that waits is taken to be a branch to `target`.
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
    /// Looks an instruction up, such as `v_add_f32 ?, ?, ?` or `@!? LDG.E ?, [?+?]`. The target must name a cpu.
    pub fn form(&self, template: &str) -> Result<Form, Error> {
        Form::new(self.machine()?, template)
    }

    /// The register that the syntax spells as one word, such as `v0`, `vcc`, `$r0d` or `P0`.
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

    /// The instruction with its holes.
    pub fn template(&self) -> &str {
        self.0.template()
    }

    /// Writes the instruction over the one at `offset`, which must be as long. `code` is the whole program, as for
    /// [`Disassembler::decode`](crate::Disassembler::decode), and after an error it is as it was.
    ///
    /// Nothing else follows the change: not the waits, and not the register counts of a kernel.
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
