//! Forms, and the values that fill them.

use std::ffi::{CString, c_char, c_void};

use gpuas::{Assembler, Operand, Reference};

use crate::boundary::{Failure, New, Out, Result, Status, bytes_mut, c_string, create, items, required, run, string};
use crate::messages::Messages;

pub struct Form {
    pub inner: gpuas::Form,
    text: CString,
}

impl Form {
    pub fn new(inner: gpuas::Form) -> Self {
        Self { text: c_string(inner.template()), inner }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Register {
    kind: u8,
    count: u8,
    index: u16,
}

impl From<gpuas::Register> for Register {
    fn from(register: gpuas::Register) -> Self {
        Self { kind: register.kind(), count: register.count(), index: register.index() }
    }
}

impl From<Register> for gpuas::Register {
    fn from(register: Register) -> Self {
        Self::from_parts(register.kind, register.index, register.count)
    }
}

const REGISTER: u32 = 1;
const INT: u32 = 2;
const FLOAT: u32 = 3;
const REFERENCE: u32 = 4;
const TARGET: u32 = 5;
const WORD: u32 = 6;
const STRING: u32 = 7;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Value {
    kind: u32,
    payload: Payload,
}

#[repr(C)]
#[derive(Clone, Copy)]
union Payload {
    register: Register,
    integer: i64,
    real: f64,
    number: u64,
    text: *const c_char,
}

impl Value {
    pub fn new(value: gpuas::Value) -> Result<Self> {
        let (kind, payload) = match value {
            gpuas::Value::Register(register) => (REGISTER, Payload { register: register.into() }),
            gpuas::Value::Int(integer) => (INT, Payload { integer }),
            gpuas::Value::Float(real) => (FLOAT, Payload { real }),
            gpuas::Value::Reference(Reference(number)) => (REFERENCE, Payload { number }),
            gpuas::Value::Target(number) => (TARGET, Payload { number }),
            _ => return Err(Failure::NotFound),
        };
        Ok(Self { kind, payload })
    }

    /// # Safety
    /// The member that its kind names is set.
    pub unsafe fn read(&self) -> Result<gpuas::Value> {
        Ok(match self.kind {
            REGISTER => gpuas::Value::Register(unsafe { self.payload.register }.into()),
            INT => gpuas::Value::Int(unsafe { self.payload.integer }),
            FLOAT => gpuas::Value::Float(unsafe { self.payload.real }),
            REFERENCE => gpuas::Value::Reference(Reference(unsafe { self.payload.number })),
            TARGET => gpuas::Value::Target(unsafe { self.payload.number }),
            _ => return Err(Failure::BadArgument),
        })
    }

    /// As the argument of a directive.
    ///
    /// # Safety
    /// As for [`Self::read`], and its text is a C string.
    pub unsafe fn argument(&self) -> Result<Operand<'_>> {
        Ok(match self.kind {
            WORD => Operand::word(unsafe { string(self.payload.text) }?),
            STRING => Operand::string(unsafe { string(self.payload.text) }?.as_bytes()),
            _ => match unsafe { self.read() }? {
                gpuas::Value::Register(register) => register.into(),
                gpuas::Value::Int(value) => Operand::int(value),
                gpuas::Value::Float(value) => Operand::float(value),
                _ => return Err(Failure::BadArgument),
            },
        })
    }
}

/// # Safety
/// As for [`items`] and [`Value::read`].
pub unsafe fn read_values(first: *const Value, count: usize, values: &mut Vec<gpuas::Value>) -> Result<()> {
    values.clear();
    for value in unsafe { items(first, count) }? {
        values.push(unsafe { value.read() }?);
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_assembler_register(
    assembler: Option<&Assembler>,
    name: *const c_char,
    out: Out<Register>,
    messages: New<Messages>,
) -> Status {
    run(messages, |_| {
        required(out)?.write(required(assembler)?.register(unsafe { string(name) }?)?.into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_form_new(
    assembler: Option<&Assembler>,
    text: *const c_char,
    out: New<Form>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| Ok(Form::new(required(assembler)?.form(unsafe { string(text) }?)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_form_text(form: Option<&Form>) -> *const c_char {
    form.map_or(c"", |form| &form.text).as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_form_encode(
    form: Option<&Form>,
    operands: *const Value,
    count: usize,
    code: *mut c_void,
    size: usize,
    offset: usize,
    messages: New<Messages>,
) -> Status {
    run(messages, |_| {
        let mut values = Vec::new();
        unsafe { read_values(operands, count, &mut values) }?;
        Ok(required(form)?.inner.encode(&values, unsafe { bytes_mut(code, size) }?, offset)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_form_free(_: Option<Box<Form>>) {}
