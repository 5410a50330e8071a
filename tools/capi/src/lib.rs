//! The C interface of gpuas. `include/gpuas.h` describes each function, and what it asks of its pointers.
//!
//! A pointer to one value is taken as an `Option` of a reference or a `Box`, which has the same representation
//! and makes the check for null unavoidable.

#![allow(clippy::missing_safety_doc, reason = "the contract is in the header")]

mod assembler;
mod boundary;
mod builder;
mod disassembler;
mod emulator;
mod form;
mod image;
mod inspect;
mod messages;
mod object;

use std::ffi::c_char;

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Bytes, and a NUL after them.
pub struct Buffer(Vec<u8>);

impl Buffer {
    fn new(mut bytes: Vec<u8>) -> Self {
        bytes.push(0);
        Self(bytes)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_buffer_data(buffer: Option<&Buffer>) -> *const u8 {
    buffer.map_or(std::ptr::null(), |buffer| buffer.0.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_buffer_size(buffer: Option<&Buffer>) -> usize {
    buffer.map_or(0, |buffer| buffer.0.len() - 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_buffer_free(_: Option<Box<Buffer>>) {}
