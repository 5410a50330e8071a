//! Errors and warnings.

use std::ffi::{CString, c_char};

use gpuas::Diagnostic;

use crate::boundary::{Out, Status, c_string, find, required};

pub struct Messages {
    /// Each with its code, headline and file.
    entries: Vec<(Diagnostic, [CString; 3])>,
    text: CString,
}

impl Messages {
    pub fn new(diagnostics: &[Diagnostic]) -> Option<Box<Self>> {
        if diagnostics.is_empty() {
            return None;
        }
        let entry = |diagnostic: &Diagnostic| {
            let file = diagnostic.spans().first().map_or("", |span| span.file());
            (diagnostic.clone(), [diagnostic.code(), diagnostic.message(), file].map(c_string))
        };
        let text: String = diagnostics.iter().map(|diagnostic| diagnostic.render(false)).collect();
        Some(Box::new(Self { entries: diagnostics.iter().map(entry).collect(), text: c_string(&text) }))
    }
}

#[repr(C)]
pub struct Message {
    is_error: bool,
    code: *const c_char,
    text: *const c_char,
    file: *const c_char,
    line: usize,
    column: usize,
    end_column: usize,
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_messages_get(messages: Option<&Messages>, index: usize, message: Out<Message>) -> Status {
    find(message, || {
        Ok(required(messages)?.entries.get(index).map(|(diagnostic, strings)| {
            let [code, text, file] = strings.each_ref().map(|string| string.as_ptr());
            let place = diagnostic.spans().first().map(|span| (span.line(), span.column(), span.end_column()));
            let (line, column, end_column) = place.unwrap_or_default();
            Message { is_error: diagnostic.is_error(), code, text, file, line, column, end_column }
        }))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_messages_text(messages: Option<&Messages>) -> *const c_char {
    messages.map_or(c"", |messages| &messages.text).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_messages_free(_: Option<Box<Messages>>) {}
