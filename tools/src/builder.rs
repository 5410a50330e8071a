//! The builder API, with which a compiler makes an object from instruction forms and typed operands.

use std::fmt;

use gpuas_mc::Operand as Argument;
use gpuas_mc::isa::Given;

use crate::diagnostic::SETTING;
use crate::streamer::unwrapped;
use crate::{Assembler, Error, Form, Object, Operand, Reference, Value};

/// Builds an object from [`Form`]s and typed operands, without generating or parsing text.
///
/// A failed call changes nothing, and the builder stays usable. Errors that need the whole program, such as a missing
/// label or wait, come from [`finish`](Self::finish). Messages point into a transcript with one line for each accepted
/// instruction, label and directive. The transcript is generated only if there is a message.
///
/// ```
/// use gpuas::{Assembler, Format, Target};
///
/// let assembler = Assembler::new(Target::new().cpu("gfx600")).format(Format::BIN);
/// let (add, branch) = (assembler.form("v_add_f32 ?, ?, ?")?, assembler.form("s_branch ?")?);
/// let v = assembler.register("v0")?;
///
/// let mut builder = assembler.builder("shader")?;
/// let top = builder.new_label();
/// builder.define(top)?;
/// assert!(builder.emit(&add, &[1.0.into(), v.into(), v.into()]).is_err());
/// builder.emit(&add, &[v.into(), 1.0.into(), v.with_index(2).into()])?;
/// builder.emit(&branch, &[top.into()])?;
/// assert_eq!(builder.finish()?.to_bytes()?, [0x060004f2_u32, 0xbf82fffe].map(u32::to_le_bytes).concat());
/// # Ok::<(), gpuas::Error>(())
/// ```
pub struct Builder {
    inner: gpuas_mc::Builder,
    assembler: Assembler,
    name: String,
    /// The last instruction's operands, kept to reuse the allocation.
    values: Vec<Given>,
}

impl Assembler {
    /// Starts an object that is built from forms. The target must name a cpu. `name` is the file name in messages.
    pub fn builder(&self, name: &str) -> Result<Builder, Error> {
        let inner = gpuas_mc::Builder::new(name, &self.options()).map_err(|why| Error::new(SETTING, why))?;
        Ok(Builder { inner, assembler: self.clone(), name: name.into(), values: Vec::new() })
    }
}

impl Builder {
    /// Adds an instruction, with a value for each `?` of its form.
    pub fn emit(&mut self, form: &Form, operands: &[Value]) -> Result<(), Error> {
        self.values.clear();
        for &operand in operands {
            expect_no_target(operand)?;
            self.values.push(operand.given());
        }
        Ok(self.inner.instruction(&form.0, &mut self.values)?)
    }

    /// Creates an anonymous label, which may be used before it is [defined](Self::define).
    pub fn new_label(&mut self) -> Reference {
        Reference(self.inner.new_label())
    }

    /// Refers to a local or external symbol, with an addend and an optional relocation specifier such as `@rel32@lo` or
    /// `32@hi`. The name of a parameter or of `.shared` memory has the same value as in a source.
    pub fn symbol(&mut self, name: &str, specifier: Option<&str>, addend: i64) -> Result<Reference, Error> {
        Ok(Reference(self.inner.symbol(name, specifier, addend)?))
    }

    /// Defines a label at the current position. A symbol is accepted too if it has no specifier and no addend.
    pub fn define(&mut self, label: Reference) -> Result<(), Error> {
        Ok(self.inner.label(label.0)?)
    }

    /// Opens a kernel, as `.kernel` does. Its registers are counted, and its descriptor is written.
    pub fn begin_kernel(&mut self, name: &str) -> Result<(), Error> {
        Ok(self.inner.directive(".kernel", &[Argument::Word(name)])?)
    }

    /// Declares a parameter of a type such as `u32`, `f32` or `ptr`. Returns its offset, or on G13 its register.
    pub fn parameter(&mut self, name: &str, kind: &str) -> Result<Value, Error> {
        self.inner.directive(".param", &[Argument::Word(name), Argument::Word(kind)])?;
        let value = self.inner.value_of(name).map(|value| Value::of(value, 0));
        value.map_or_else(|| self.symbol(name, None, 0).map(Value::from), Ok)
    }

    /// Closes the kernel.
    pub fn end_kernel(&mut self) -> Result<(), Error> {
        Ok(self.inner.directive(".endkernel", &[])?)
    }

    /// Turns automatic mode on or off, like `.hazards`. When it is on, gpuas writes the waits and control codes. When
    /// it is off, gpuas only checks them.
    pub fn automatic(&mut self, is_on: bool) -> Result<(), Error> {
        Ok(self.inner.directive(".hazards", &[Argument::Word(if is_on { "auto" } else { "manual" })])?)
    }

    /// Adds data.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        Ok(self.inner.bytes(bytes)?)
    }

    /// Adds a number or an address as data of 1, 2, 4 or 8 bytes.
    pub fn data(&mut self, value: Value, size: usize) -> Result<(), Error> {
        expect_no_target(value)?;
        let directive = match (size, value) {
            (2, Value::Float(_)) => ".float16",
            (4, Value::Float(_)) => ".float",
            (8, Value::Float(_)) => ".double",
            (1, _) => ".byte",
            (2, _) => ".2byte",
            (4, _) => ".4byte",
            (8, _) => ".8byte",
            _ => return Err(Error::new(SETTING, format!("data has 1, 2, 4 or 8 bytes, not {size}"))),
        };
        Ok(match value {
            Value::Register(register) => self.inner.directive(directive, &[Argument::Register(register.0)]),
            Value::Int(value) => self.inner.directive(directive, &[Argument::Int(value)]),
            Value::Float(value) => self.inner.directive(directive, &[Argument::Float(value)]),
            Value::Reference(Reference(number)) | Value::Target(number) => {
                self.inner.directive_with_symbol(directive, number)
            }
        }?)
    }

    /// Adds any single-line directive, such as `.section`, `.globl`, `.shared` or `.workgroup_size`.
    pub fn directive(&mut self, name: &str, arguments: &[Operand]) -> Result<(), Error> {
        Ok(unwrapped(arguments, |arguments| self.inner.directive(name, arguments))?)
    }

    /// Lays out the code and checks it.
    pub fn finish(self) -> Result<Object, Error> {
        self.assembler.finish(&self.name, self.inner.finish())
    }
}

#[inline]
fn expect_no_target(value: Value) -> Result<(), Error> {
    match value {
        Value::Target(_) => Err(Error::new(SETTING, "a builder takes a label in place of a decoded branch target")),
        _ => Ok(()),
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("name", &self.name).finish_non_exhaustive()
    }
}
