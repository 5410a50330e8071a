//! Sections, symbols, relocations and kernels.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_void};
use std::sync::OnceLock;

use crate::Buffer;
use crate::boundary::{New, Out, Status, Target, bytes, c_string, create, find, required, string};
use crate::messages::Messages;

const NONE: usize = usize::MAX;

pub struct Object {
    pub inner: gpuas::Object,
    /// NUL-terminated copies of all names, built on first use.
    names: OnceLock<HashMap<String, CString>>,
}

impl Object {
    pub fn new(inner: gpuas::Object) -> Self {
        Self { inner, names: OnceLock::new() }
    }

    fn name(&self, name: &str) -> *const c_char {
        let names = self.names.get_or_init(|| {
            let sections = self.inner.sections().map(|section| section.name());
            let symbols = self.inner.symbols().map(|symbol| symbol.name());
            let kernels = self
                .inner
                .kernels()
                .flat_map(|kernel| kernel.parameters().map(|parameter| parameter.name()).chain([kernel.name()]));
            sections.chain(symbols).chain(kernels).map(|name| (name.into(), c_string(name))).collect()
        });
        names[name].as_ptr()
    }

    fn section(&self, section: gpuas::Section) -> Section {
        Section {
            name: self.name(section.name()),
            data: if section.bytes().is_empty() { std::ptr::null() } else { section.bytes().as_ptr() },
            size: section.size(),
            align: section.align(),
            is_code: section.is_code(),
            is_loaded: section.is_loaded(),
            is_writable: section.is_writable(),
        }
    }

    fn symbol(&self, symbol: gpuas::Symbol) -> Symbol {
        Symbol {
            name: self.name(symbol.name()),
            section: symbol.section().map_or(NONE, |section| section.index()),
            value: symbol.value(),
            size: symbol.size(),
            is_global: symbol.is_global(),
            is_defined: symbol.is_defined(),
        }
    }
}

#[repr(C)]
pub struct Section {
    name: *const c_char,
    data: *const u8,
    size: u64,
    align: u64,
    is_code: bool,
    is_loaded: bool,
    is_writable: bool,
}

#[repr(C)]
pub struct Symbol {
    name: *const c_char,
    section: usize,
    value: u64,
    size: u64,
    is_global: bool,
    is_defined: bool,
}

#[repr(C)]
pub struct Relocation {
    offset: u64,
    kind: u32,
    symbol: usize,
    addend: i64,
    has_addend: bool,
}

#[repr(C)]
pub struct Kernel {
    name: *const c_char,
    section: usize,
    offset: u64,
    size: u64,
}

#[repr(C)]
pub struct Parameter {
    name: *const c_char,
    offset: u64,
    size: u64,
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_section(object: Option<&Object>, index: usize, out: Out<Section>) -> Status {
    find(out, || required(object).map(|object| Some(object.section(object.inner.sections().nth(index)?))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_find_section(
    object: Option<&Object>,
    name: *const c_char,
    out: Out<Section>,
) -> Status {
    find(out, || {
        let object = required(object)?;
        Ok(object.inner.section(unsafe { string(name) }?).map(|section| object.section(section)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_symbol(object: Option<&Object>, index: usize, out: Out<Symbol>) -> Status {
    find(out, || required(object).map(|object| Some(object.symbol(object.inner.symbols().nth(index)?))))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_find_symbol(
    object: Option<&Object>,
    name: *const c_char,
    out: Out<Symbol>,
) -> Status {
    find(out, || {
        let object = required(object)?;
        Ok(object.inner.symbol(unsafe { string(name) }?).map(|symbol| object.symbol(symbol)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_relocation(
    object: Option<&Object>,
    section: usize,
    index: usize,
    out: Out<Relocation>,
) -> Status {
    find(out, || {
        let section = required(object)?.inner.sections().nth(section);
        Ok(section.and_then(|section| section.relocations().nth(index)).map(|relocation| Relocation {
            offset: relocation.offset(),
            kind: relocation.kind(),
            symbol: relocation.symbol().map_or(NONE, |symbol| symbol.index()),
            addend: relocation.addend().unwrap_or(0),
            has_addend: relocation.addend().is_some(),
        }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_kernel(object: Option<&Object>, index: usize, out: Out<Kernel>) -> Status {
    find(out, || {
        let object = required(object)?;
        Ok(object.inner.kernels().nth(index).map(|kernel| Kernel {
            name: object.name(kernel.name()),
            section: kernel.section().index(),
            offset: kernel.offset(),
            size: kernel.size(),
        }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_parameter(
    object: Option<&Object>,
    kernel: usize,
    index: usize,
    out: Out<Parameter>,
) -> Status {
    find(out, || {
        let object = required(object)?;
        let parameter = object.inner.kernels().nth(kernel).and_then(|kernel| kernel.parameters().nth(index));
        Ok(parameter.map(|parameter| Parameter {
            name: object.name(parameter.name()),
            offset: parameter.offset(),
            size: parameter.size(),
        }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_fact(
    object: Option<&Object>,
    kernel: usize,
    name: *const c_char,
    out: Out<u64>,
) -> Status {
    find(out, || {
        let name = unsafe { string(name) }?;
        Ok(required(object)?.inner.kernels().nth(kernel).and_then(|kernel| kernel.fact(name)))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_write(object: Option<&Object>, out: New<Buffer>, messages: New<Messages>) -> Status {
    create(out, messages, |_| Ok(Buffer::new(required(object)?.inner.to_bytes()?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_free(_: Option<Box<Object>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_open(
    target: Option<&Target>,
    file: *const c_void,
    size: usize,
    out: New<Object>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| {
        let target = target.map(|target| unsafe { target.read() }).transpose()?.unwrap_or_default();
        Ok(Object::new(gpuas::Object::open(unsafe { bytes(file, size) }?, &target)?))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_listing(object: Option<&Object>, out: New<Buffer>, messages: New<Messages>) -> Status {
    create(out, messages, |_| Ok(Buffer::new(required(object)?.inner.listing()?.into_bytes())))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_object_report(
    object: Option<&Object>,
    style: *const c_char,
    out: New<Buffer>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| {
        let (object, style) = (required(object)?, unsafe { string(style) }?.parse()?);
        Ok(Buffer::new(object.inner.report(style)?.into_bytes()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_object_disassembler(
    object: Option<&Object>,
    out: New<gpuas::Disassembler>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| Ok(required(object)?.inner.disassembler()?))
}
