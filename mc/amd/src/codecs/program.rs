//! The operands of program control: hardware registers, messages and the indexing of registers.

use std::fmt::Write;

use gpuas_mc::isa::{Chip, Codec, Coded, LineBuffer, Operands, Refusal, Shown, Value};

use super::{Names, eat_name, expect, name_of, name_or_number, number, unknown};
use crate::table::generation;

/// Some bits of a hardware register.
#[derive(Clone, Copy)]
pub struct HardwareBits {
    pub register: u8,
    pub offset: u8,
    pub width: u8,
}

impl HardwareBits {
    pub fn of(operand: u64) -> Self {
        Self {
            register: operand as u8 & 63,
            offset: (operand >> 6) as u8 & 31,
            width: ((operand >> 11) as u8 & 31) + 1,
        }
    }
}

const HARDWARE_REGISTERS: &Names = &[
    ("HW_REG_MODE", 1),
    ("HW_REG_STATUS", 2),
    ("HW_REG_TRAPSTS", 3),
    ("HW_REG_HW_ID", 4),
    ("HW_REG_GPR_ALLOC", 5),
    ("HW_REG_LDS_ALLOC", 6),
    ("HW_REG_IB_STS", 7),
    // From GFX9 on
    ("HW_REG_SH_MEM_BASES", 15),
    ("HW_REG_TBA_LO", 16),
    ("HW_REG_TBA_HI", 17),
    ("HW_REG_TMA_LO", 18),
    ("HW_REG_TMA_HI", 19),
    // From CDNA3 on
    ("HW_REG_XCC_ID", 20),
    ("HW_REG_SQ_PERF_SNAPSHOT_DATA", 21),
    ("HW_REG_SQ_PERF_SNAPSHOT_DATA1", 22),
    ("HW_REG_SQ_PERF_SNAPSHOT_PC_LO", 23),
    ("HW_REG_SQ_PERF_SNAPSHOT_PC_HI", 24),
];

fn hardware_registers(chip: &Chip) -> &'static Names {
    match chip.generation {
        ..generation::GFX9 => &HARDWARE_REGISTERS[..7],
        generation::GFX9..generation::CDNA3 => &HARDWARE_REGISTERS[..12],
        _ => HARDWARE_REGISTERS,
    }
}

pub const HWREG: Codec = Codec {
    noun: "a hardware register, such as `hwreg(HW_REG_MODE)`",
    words: &super::words::<21>(&["hwreg", "id", "offset", "size"], &[HARDWARE_REGISTERS]),
    read: read_hardware_bits,
    print: print_hardware_bits,
};

/// Reads `hwreg(id[, offset, width])` or `{id: .., offset: .., size: ..}`.
fn read_hardware_bits(line: &mut Operands) -> Result<Coded, Refusal> {
    const PARTS: [&str; 3] = ["id", "offset", "size"];
    let read = |line: &mut Operands, part| match part {
        0 => name_or_number(line, "a hardware register", hardware_registers(line.chip), 63),
        1 => number(line, "the bit offset", 0..=31),
        _ => number(line, "the width", 1..=32),
    };
    let (start, mut parts) = (line.peek().span, [None; 3]);
    if line.eat("hwreg") {
        expect(line, "(")?;
        parts[0] = Some(read(line, 0)?);
        if !line.eat(")") {
            (parts[1], parts[2]) = (Some(read(line, 1)?), Some(read(line, 2)?));
            expect(line, ")")?;
        }
    } else if line.eat("{") {
        while !line.eat("}") {
            let missing = (0..3).filter(|&part| parts[part].is_none());
            let Some(part) = missing.clone().find(|&part| line.eat(PARTS[part])) else {
                return Err(unknown(line, "a part that is not yet given", missing.map(|part| PARTS[part])));
            };
            expect(line, ":")?;
            parts[part] = Some(read(line, part)?);
        }
    } else {
        return Err(Refusal::Other);
    }
    let register = parts[0].ok_or_else(|| line.wrong(start, || "the hardware register needs an `id`".into()))?;
    Ok(Coded::all(register | parts[1].unwrap_or(0) << 6 | (parts[2].unwrap_or(32) - 1) << 11))
}

fn print_hardware_bits(shown: &Shown, out: &mut LineBuffer) -> bool {
    let HardwareBits { register, offset, width } = HardwareBits::of(shown.value);
    let _ = match name_of(hardware_registers(shown.chip), register.into()) {
        Some(name) => write!(out, "hwreg({name}"),
        None => write!(out, "hwreg({register}"),
    };
    if (offset, width) != (0, 32) {
        let _ = write!(out, ", {offset}, {width}");
    }
    out.push(')');
    true
}

const GEOMETRY: u64 = 2;
const GEOMETRY_DONE: u64 = 3;
const SYSTEM: u64 = 15;

const MESSAGES: &Names = &[
    ("MSG_INTERRUPT", 1),
    ("MSG_GS", GEOMETRY),
    ("MSG_GS_DONE", GEOMETRY_DONE),
    ("MSG_SYSMSG", SYSTEM),
    // From GFX8 on
    ("MSG_SAVEWAVE", 4),
    // From GFX9 on
    ("MSG_STALL_WAVE_GEN", 5),
    ("MSG_HALT_WAVES", 6),
    ("MSG_ORDERED_PS_DONE", 7),
    ("MSG_EARLY_PRIM_DEALLOC", 8),
    ("MSG_GS_ALLOC_REQ", 9),
    ("MSG_GET_DOORBELL", 10),
];
const GEOMETRY_OPERATIONS: &Names = &[("GS_OP_NOP", 0), ("GS_OP_CUT", 1), ("GS_OP_EMIT", 2), ("GS_OP_EMIT_CUT", 3)];
const SYSTEM_OPERATIONS: &Names = &[
    ("SYSMSG_OP_ECC_ERR_INTERRUPT", 1),
    ("SYSMSG_OP_REG_RD", 2),
    ("SYSMSG_OP_TTRACE_PC", 4),
    // Before GFX9
    ("SYSMSG_OP_HOST_TRAP_ACK", 3),
];

pub const SENDMSG: Codec = Codec {
    noun: "a message, such as `sendmsg(MSG_INTERRUPT)`",
    words: &super::words::<20>(&["sendmsg"], &[MESSAGES, GEOMETRY_OPERATIONS, SYSTEM_OPERATIONS]),
    read: read_message,
    print: print_message,
};

const MESSAGE_MASK: u64 = 15;

/// For the operand of `s_sendmsg`.
pub fn is_geometry_done(operand: u64) -> bool {
    operand & MESSAGE_MASK == GEOMETRY_DONE
}

fn messages(chip: &Chip) -> &'static Names {
    match chip.generation {
        ..generation::GFX8 => &MESSAGES[..4],
        generation::GFX8 => &MESSAGES[..5],
        _ => MESSAGES,
    }
}

fn operations(chip: &Chip, message: u64) -> &'static Names {
    match message {
        GEOMETRY => &GEOMETRY_OPERATIONS[1..],
        GEOMETRY_DONE => GEOMETRY_OPERATIONS,
        SYSTEM if chip.generation >= generation::GFX9 => &SYSTEM_OPERATIONS[..3],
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
    let (name, named) = (line.peek_text(), eat_name(line, messages(line.chip)));
    let message = named.map_or_else(|| name_or_number(line, "a message", messages(line.chip), MESSAGE_MASK), Ok)?;
    let (names, span) = (operations(line.chip, message), line.peek().span);
    let operation = match line.peek_text() {
        ")" => None,
        _ if named.is_some() && names.is_empty() => {
            return Err(line.wrong(span, || format!("`{name}` takes no operation")));
        }
        _ => Some(name_or_number(line, "an operation", names, 7)?),
    };
    if named.is_some() && !names.is_empty() && operation.and_then(|operation| name_of(names, operation)).is_none() {
        return Err(line.wrong(span, || {
            let all: Vec<_> = names.iter().map(|(name, _)| format!("`{name}`")).collect();
            format!("`{name}` needs one of the operations {}", all.join(", "))
        }));
    }
    let operation = operation.unwrap_or(0);
    let stream = match line.peek_text() {
        ")" => 0,
        _ if named.is_some() && !has_stream(message, operation) => {
            return Err(line.wrong(line.peek().span, || "this operation takes no stream".into()));
        }
        _ => number(line, "the stream", 0..=3)?,
    };
    expect(line, ")")?;
    Ok(Coded::all(message | operation << 4 | stream << 8))
}

fn print_message(shown: &Shown, out: &mut LineBuffer) -> bool {
    let (message, operation, stream) = (shown.value & MESSAGE_MASK, shown.value >> 4 & 7, shown.value >> 8 & 3);
    if shown.value != message | operation << 4 | stream << 8 {
        return false;
    }
    let operations = operations(shown.chip, message);
    match (name_of(messages(shown.chip), message), name_of(operations, operation)) {
        (Some(name), None) if shown.value == message && operations.is_empty() => write!(out, "sendmsg({name})"),
        (Some(name), Some(does)) if has_stream(message, operation) => write!(out, "sendmsg({name}, {does}, {stream})"),
        (Some(name), Some(does)) if stream == 0 => write!(out, "sendmsg({name}, {does})"),
        _ => write!(out, "sendmsg({message}, {operation}, {stream})"),
    }
    .is_ok()
}

const INDEXED: &Names = &[("SRC0", 1), ("SRC1", 2), ("SRC2", 4), ("DST", 8)];

pub const GPR_IDX: Codec = Codec {
    noun: "the operands to index, such as `gpr_idx(SRC0,DST)`",
    words: &super::words::<5>(&["gpr_idx"], &[INDEXED]),
    read: read_indexed,
    print: print_indexed,
};

fn read_indexed(line: &mut Operands) -> Result<Coded, Refusal> {
    if matches!(line.peek().value, Value::Int { .. }) {
        return number(line, "the mask of operands", 0..=15).map(Coded::all);
    }
    if !line.eat("gpr_idx") {
        return Err(Refusal::Other);
    }
    expect(line, "(")?;
    let mut mask = 0;
    while !line.eat(")") {
        let missing = INDEXED.iter().filter(|&&(_, bit)| mask & bit == 0);
        let Some((_, bit)) = missing.clone().find(|(name, _)| line.eat(name)) else {
            return Err(unknown(line, "an operand that is not yet given", missing.map(|&(name, _)| name)));
        };
        mask |= bit;
    }
    Ok(Coded::all(mask))
}

fn print_indexed(shown: &Shown, out: &mut LineBuffer) -> bool {
    let names: Vec<_> = INDEXED.iter().filter(|(_, bit)| shown.value & bit != 0).map(|&(name, _)| name).collect();
    write!(out, "gpr_idx({})", names.join(",")).is_ok()
}
