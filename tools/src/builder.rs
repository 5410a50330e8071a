//! From a compiler's forms and values to an object.

use std::fmt;

use gpuas_mc::Operand as Argument;
use gpuas_mc::isa::Given;

use crate::diagnostic::SETTING;
use crate::streamer::unwrapped;
use crate::{Assembler, Error, Form, Object, Operand, Reference, Value};

/// Takes instructions as [`Form`]s with typed operands, and makes and parses no text for them.
///
/// A call that fails changes nothing, and the builder can go on. What only the whole program shows, such as a missing
/// label or wait, comes from [`finish`](Self::finish). Messages point into a transcript that has a line for each
/// instruction, label and directive that was taken; it is written only if there is a message.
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
    /// Those of the last instruction, kept for their memory.
    values: Vec<Given>,
}

impl Assembler {
    /// Starts an object that is built from forms. The target must name a cpu. Messages call the transcript `name`.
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

    /// A label with no name, which may be used before it is [defined](Self::define).
    pub fn new_label(&mut self) -> Reference {
        Reference(self.inner.new_label())
    }

    /// A symbol of this object or another, with a relocation specifier such as `@rel32@lo` or `32@hi` and a number to
    /// add. The name of a parameter or of `.shared` memory stands for what it does in a source.
    pub fn symbol(&mut self, name: &str, specifier: Option<&str>, addend: i64) -> Result<Reference, Error> {
        Ok(Reference(self.inner.symbol(name, specifier, addend)?))
    }

    /// Puts a label here, or a symbol that has no specifier and no addend.
    pub fn define(&mut self, label: Reference) -> Result<(), Error> {
        Ok(self.inner.label(label.0)?)
    }

    /// Opens a kernel, as `.kernel` does. Its registers are counted, and its descriptor is written.
    pub fn begin_kernel(&mut self, name: &str) -> Result<(), Error> {
        Ok(self.inner.directive(".kernel", &[Argument::Word(name)])?)
    }

    /// Declares a parameter of a type such as `u32`, `f32` or `ptr`. Gives its offset, or on G13 its register.
    pub fn parameter(&mut self, name: &str, kind: &str) -> Result<Value, Error> {
        self.inner.directive(".param", &[Argument::Word(name), Argument::Word(kind)])?;
        let value = self.inner.value_of(name).map(|value| Value::of(value, 0));
        value.map_or_else(|| self.symbol(name, None, 0).map(Value::from), Ok)
    }

    /// Closes the kernel.
    pub fn end_kernel(&mut self) -> Result<(), Error> {
        Ok(self.inner.directive(".endkernel", &[])?)
    }

    /// From here on gpuas writes the waits and control codes, as after `.hazards auto`, or only checks them.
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

    /// Any directive that stands on one line, such as `.section`, `.globl`, `.shared` or `.workgroup_size`.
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
