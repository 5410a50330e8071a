//! The C functions that assemble text to an object.

use std::ffi::{c_char, c_void};
use std::io;

use gpuas::{Assembler, Error, Includes};

use crate::boundary::{New, Status, Target, bytes, c_string, create, required, run, string};
use crate::messages::Messages;
use crate::object::Object;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_assembler_new(
    target: Option<&Target>,
    out: New<Assembler>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| Ok(Assembler::new(unsafe { required(target)?.read() }?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_assembler_free(_: Option<Box<Assembler>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_assembler_set(
    assembler: Option<&mut Assembler>,
    setting: *const c_char,
    value: *const c_char,
    messages: New<Messages>,
) -> Status {
    run(messages, |_| {
        let assembler = required(assembler)?;
        *assembler = set(assembler.clone(), unsafe { string(setting) }?, unsafe { string(value) }?)?;
        Ok(())
    })
}

fn set(assembler: Assembler, setting: &str, value: &str) -> Result<Assembler, Error> {
    let expected = |what: &str| Error::new("E1000", format!("`{setting}` takes {what}, not `{value}`"));
    Ok(match setting {
        "format" => assembler.format(value.parse()?),
        "section" => assembler.section(value),
        "define" => {
            let (name, value) = value.split_once('=').unwrap_or((value, "1"));
            let assembler = assembler.define(name, value);
            assembler.check_defines()?;
            assembler
        }
        "warnings" => assembler.warnings(value)?,
        "base" => {
            let address =
                value.strip_prefix("0x").map_or_else(|| value.parse(), |digits| u64::from_str_radix(digits, 16));
            assembler.base(address.map_err(|_| expected("an address"))?)
        }
        "relocatable" => assembler.relocatable(value.parse().map_err(|_| expected("`true` or `false`"))?),
        "lines" => match value.parse().map_err(|_| expected("`true` or `false`"))? {
            true => assembler.statements(true).keep_instructions(),
            false => assembler.statements(false),
        },
        "debug-info" => assembler.debug_info(value),
        _ => return Err(Error::new("E1000", format!("unknown setting `{setting}`"))),
    })
}

type IncludeFn =
    unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char, &mut *const c_void, &mut usize) -> bool;

struct Callback(Option<IncludeFn>, *mut c_void);

impl Includes for Callback {
    fn read(&mut self, name: &str, from: &str) -> io::Result<(String, Vec<u8>)> {
        let Self(include, user) = *self;
        let include = include.ok_or_else(|| io::Error::other("the caller gave no way to read files"))?;
        let (mut contents, mut size) = (std::ptr::null(), 0);
        if !unsafe { include(user, c_string(name).as_ptr(), c_string(from).as_ptr(), &mut contents, &mut size) } {
            return Err(io::Error::new(io::ErrorKind::NotFound, "no such file"));
        }
        match unsafe { bytes(contents, size) } {
            Ok(contents) => Ok((name.into(), contents.into())),
            Err(_) if size == 0 => Ok((name.into(), Vec::new())),
            Err(_) => Err(io::Error::other("the callback gave a size but no contents")),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_assemble(
    assembler: Option<&Assembler>,
    name: *const c_char,
    source: *const c_void,
    size: usize,
    include: Option<IncludeFn>,
    user: *mut c_void,
    out: New<Object>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |warnings| {
        let (name, source) = unsafe { (string(name)?, bytes(source, size)?) };
        let object = required(assembler)?.assemble_with(name, source, &mut Callback(include, user))?;
        *warnings = Messages::new(object.warnings());
        Ok(Object::new(object))
    })
}
