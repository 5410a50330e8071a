//! The C functions that disassemble code.

use std::ffi::c_void;

use gpuas::Disassembler;

use crate::Buffer;
use crate::boundary::{New, Out, Status, Target, bytes, create, find, required};
use crate::messages::Messages;

const TEXT_BYTES: usize = 512;

#[repr(C)]
pub struct Instruction {
    size: usize,
    is_known: bool,
    is_branch: bool,
    branch_target: u64,
    text: [u8; TEXT_BYTES],
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_disassembler_new(
    target: Option<&Target>,
    out: New<Disassembler>,
    messages: New<Messages>,
) -> Status {
    create(out, messages, |_| Ok(Disassembler::new(&unsafe { required(target)?.read() }?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn gpuas_disassembler_free(_: Option<Box<Disassembler>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_decode(
    disassembler: Option<&Disassembler>,
    code: *const c_void,
    size: usize,
    offset: usize,
    out: Out<Instruction>,
) -> Status {
    find(out, || {
        Ok(required(disassembler)?.decode(unsafe { bytes(code, size) }?, offset).map(|decoded| {
            let mut text = [0; TEXT_BYTES];
            let printed = decoded.text().unwrap_or_default().as_bytes();
            // No instruction comes near the limit. Exceeding it would be an internal error rather than a truncation.
            text[..TEXT_BYTES - 1][..printed.len()].copy_from_slice(printed);
            Instruction {
                size: decoded.bytes().len(),
                is_known: decoded.text().is_some(),
                is_branch: decoded.branch_target().is_some(),
                branch_target: decoded.branch_target().unwrap_or(0),
                text,
            }
        }))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpuas_disassemble(
    disassembler: Option<&Disassembler>,
    code: *const c_void,
    size: usize,
    plain: bool,
    out: New<Buffer>,
) -> Status {
    create(out, None, |_| {
        let (disassembler, code) = (required(disassembler)?, unsafe { bytes(code, size) }?);
        Ok(Buffer::new(if plain { disassembler.plain(code) } else { disassembler.listing(code) }.into_bytes()))
    })
}
