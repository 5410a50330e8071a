//! The operand of `s_sendmsg`.

use std::fmt::Write;

use gpuas_mc::isa::{Chip, Codec, Coded, LineBuffer, Operands, Refusal, Shown};

use super::{Names, eat_name, expect, name, name_of, name_or_number, names_on, number};
use crate::table::generation::{GFX8, GFX9, GFX10, GFX11, GFX12};

const GEOMETRY: u64 = 2;
const GEOMETRY_DONE: u64 = 3;
const SYSTEM: u64 = 15;
pub const DEALLOC_VGPRS: u64 = 3;

const MESSAGES: &Names = &[
    name("MSG_INTERRUPT", 1),
    name("MSG_GS", GEOMETRY).before(GFX11),
    name("MSG_GS_DONE", GEOMETRY_DONE).before(GFX11),
    name("MSG_SYSMSG", SYSTEM),
    name("MSG_SAVEWAVE", 4).since(GFX8).before(GFX11),
    name("MSG_STALL_WAVE_GEN", 5).since(GFX9).before(GFX12),
    name("MSG_HALT_WAVES", 6).since(GFX9).before(GFX12),
    name("MSG_ORDERED_PS_DONE", 7).since(GFX9).before(GFX11),
    name("MSG_EARLY_PRIM_DEALLOC", 8).since(GFX9).before(GFX11),
    name("MSG_GS_ALLOC_REQ", 9).since(GFX9),
    name("MSG_GET_DOORBELL", 10).since(GFX9).before(GFX11),
    name("MSG_GET_DDID", 11).since(GFX10).before(GFX11),
    name("MSG_HS_TESSFACTOR", 2).since(GFX11),
    name("MSG_DEALLOC_VGPRS", DEALLOC_VGPRS).since(GFX11),
    name("MSG_RTN_GET_DOORBELL", 128).since(GFX11),
    name("MSG_RTN_GET_DDID", 129).since(GFX11),
    name("MSG_RTN_GET_TMA", 130).since(GFX11),
    name("MSG_RTN_GET_REALTIME", 131).since(GFX11),
    name("MSG_RTN_SAVE_WAVE", 132).since(GFX11),
    name("MSG_RTN_GET_TBA", 133).since(GFX11),
    name("MSG_RTN_GET_TBA_TO_PC", 134).since(GFX11),
    name("MSG_RTN_GET_SE_AID_ID", 135).since(GFX12),
];
const GEOMETRY_OPERATIONS: &Names =
    &[name("GS_OP_NOP", 0), name("GS_OP_CUT", 1), name("GS_OP_EMIT", 2), name("GS_OP_EMIT_CUT", 3)];
const SYSTEM_OPERATIONS: &Names = &[
    name("SYSMSG_OP_ECC_ERR_INTERRUPT", 1),
    name("SYSMSG_OP_REG_RD", 2),
    name("SYSMSG_OP_TTRACE_PC", 4),
    name("SYSMSG_OP_HOST_TRAP_ACK", 3).before(GFX9),
];

pub const SENDMSG: Codec = Codec {
    noun: "a message, such as `sendmsg(MSG_INTERRUPT)`",
    words: &super::words::<31>(&["sendmsg"], &[MESSAGES, GEOMETRY_OPERATIONS, SYSTEM_OPERATIONS]),
    read: read_message,
    print: print_message,
};

/// From GFX11 on a message has no operation and no stream, and takes their bits.
fn message_mask(chip: &Chip) -> u64 {
    if chip.is_since(GFX11) { 255 } else { 15 }
}

pub fn is_geometry_done(chip: &Chip, operand: u64) -> bool {
    !chip.is_since(GFX11) && operand & message_mask(chip) == GEOMETRY_DONE
}

fn operations(chip: &Chip, message: u64) -> &'static Names {
    match message {
        _ if chip.is_since(GFX11) => &[],
        GEOMETRY => &GEOMETRY_OPERATIONS[1..],
        GEOMETRY_DONE => GEOMETRY_OPERATIONS,
        SYSTEM => SYSTEM_OPERATIONS,
        _ => &[],
    }
}

fn has_stream(message: u64, operation: u64) -> bool {
    matches!(message, GEOMETRY | GEOMETRY_DONE) && operation != 0
}

/// A message given by name must have just the parts that belong to it; one given by number may have any.
fn read_message(line: &mut Operands) -> Result<Coded, Refusal> {
    if !line.eat("sendmsg") {
        return Err(Refusal::Other);
    }
    expect(line, "(")?;
    let (name, named) = (line.peek_text(), eat_name(line, MESSAGES));
    let message = named.map_or_else(|| name_or_number(line, "a message", MESSAGES, message_mask(line.chip)), Ok)?;
    let (names, span) = (operations(line.chip, message), line.peek().span);
    let operation = match line.peek_text() {
        ")" => None,
        _ if named.is_some() && names.is_empty() => {
            return Err(line.wrong(span, || format!("`{name}` takes no operation")));
        }
        _ => Some(name_or_number(line, "an operation", names, if line.chip.is_since(GFX11) { 0 } else { 7 })?),
    };
    if named.is_some()
        && !names.is_empty()
        && operation.and_then(|operation| name_of(line.chip, names, operation)).is_none()
    {
        return Err(line.wrong(span, || {
            let all: Vec<_> = names_on(line.chip, names).map(|name| format!("`{name}`")).collect();
            format!("`{name}` needs one of the operations {}", all.join(", "))
        }));
    }
    let operation = operation.unwrap_or(0);
    let stream = match line.peek_text() {
        ")" => 0,
        _ if named.is_some() && !has_stream(message, operation) => {
            return Err(line.wrong(line.peek().span, || "this operation takes no stream".into()));
        }
        _ => number(line, "the stream", 0..=if line.chip.is_since(GFX11) { 0 } else { 3 })?,
    };
    expect(line, ")")?;
    Ok(Coded::all(message | operation << 4 | stream << 8))
}

fn print_message(shown: &Shown, out: &mut LineBuffer) -> bool {
    let (chip, message) = (shown.chip, shown.value & message_mask(shown.chip));
    let (operation, stream) = if chip.is_since(GFX11) { (0, 0) } else { (shown.value >> 4 & 7, shown.value >> 8 & 3) };
    if shown.value != message | operation << 4 | stream << 8 {
        return false;
    }
    let operations = operations(shown.chip, message);
    match (name_of(chip, MESSAGES, message), name_of(chip, operations, operation)) {
        (Some(name), None) if shown.value == message && operations.is_empty() => write!(out, "sendmsg({name})"),
        (Some(name), Some(does)) if has_stream(message, operation) => write!(out, "sendmsg({name}, {does}, {stream})"),
        (Some(name), Some(does)) if stream == 0 => write!(out, "sendmsg({name}, {does})"),
        _ => write!(out, "sendmsg({message}, {operation}, {stream})"),
    }
    .is_ok()
}
