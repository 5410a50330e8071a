//! The C functions that build an object from forms and values.

use std::ffi::{c_char, c_void};

use gpuas::Assembler;

use crate::boundary::{
    Failure, New, Out, Result, Status, bytes, create, items, optional_string, required, run, string,
};
use crate::form::{Form, Value, read_values};
use crate::messages::Messages;
use crate::object::Object;

pub struct Builder {
    /// None once it has finished.
    inner: Option<gpuas::Builder>,
    /// The last instruction's operands, kept to reuse the allocation.
    operands: Vec<gpuas::Value>,
}

fn with(
    builder: Option<&mut Builder>,
    messages: New<Messages>,
    body: impl FnOnce(&mut gpuas::Builder) -> Result<()>,
) -> Status {
    run(messages, |_| body(required(required(builder)?.inner.as_mut())?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_new(
    assembler: Option<&Assembler>,
    name: *const c_char,
    out: New<Builder>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| {
        Ok(Builder { inner: Some(required(assembler)?.builder(unsafe { string(name) }?)?), operands: Vec::new() })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_emit(
    builder: Option<&mut Builder>,
    form: Option<&Form>,
    first: *const Value,
    count: usize,
    messages: New<Messages>,
) -> Status {
    run(messages, |_| {
        let Builder { inner, operands } = required(builder)?;
        unsafe { read_values(first, count, operands) }?;
        Ok(required(inner.as_mut())?.emit(&required(form)?.inner, operands)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_builder_label(builder: Option<&mut Builder>, out: Out<Value>) -> Status {
    with(builder, None, |builder| {
        required(out)?.write(Value::new(builder.new_label().into())?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_symbol(
    builder: Option<&mut Builder>,
    name: *const c_char,
    specifier: *const c_char,
    addend: i64,
    out: Out<Value>,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| {
        let (name, specifier) = unsafe { (string(name)?, optional_string(specifier)?) };
        required(out)?.write(Value::new(builder.symbol(name, specifier, addend)?.into())?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_define(
    builder: Option<&mut Builder>,
    label: Value,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| match unsafe { label.read() }? {
        gpuas::Value::Reference(label) => Ok(builder.define(label)?),
        _ => Err(Failure::BadArgument),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_begin_kernel(
    builder: Option<&mut Builder>,
    name: *const c_char,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| Ok(builder.begin_kernel(unsafe { string(name) }?)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_parameter(
    builder: Option<&mut Builder>,
    name: *const c_char,
    kind: *const c_char,
    out: Out<Value>,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| {
        let (name, kind) = unsafe { (string(name)?, string(kind)?) };
        required(out)?.write(Value::new(builder.parameter(name, kind)?)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_builder_end_kernel(builder: Option<&mut Builder>, messages: New<Messages>) -> Status {
    with(builder, messages, |builder| Ok(builder.end_kernel()?))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_builder_automatic(
    builder: Option<&mut Builder>,
    is_on: bool,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| Ok(builder.automatic(is_on)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_bytes(
    builder: Option<&mut Builder>,
    data: *const c_void,
    size: usize,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| Ok(builder.bytes(unsafe { bytes(data, size) }?)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_data(
    builder: Option<&mut Builder>,
    value: Value,
    size: usize,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| Ok(builder.data(unsafe { value.read() }?, size)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_builder_directive(
    builder: Option<&mut Builder>,
    name: *const c_char,
    first: *const Value,
    count: usize,
    messages: New<Messages>,
) -> Status {
    with(builder, messages, |builder| {
        let arguments = unsafe { items(first, count) }?.iter().map(|value| unsafe { value.argument() });
        Ok(builder.directive(unsafe { string(name) }?, &arguments.collect::<Result<Vec<_>>>()?)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_builder_finish(
    builder: Option<&mut Builder>,
    out: New<Object>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |warnings| {
        let object = required(required(builder)?.inner.take())?.finish()?;
        *warnings = Messages::new(object.warnings());
        Ok(Object::new(object))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_builder_free(_: Option<Box<Builder>>) {}
