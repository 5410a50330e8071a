//! The operand that names bits of a hardware register.

use std::fmt::Write;

use gpuas_mc::isa::{Codec, Coded, LineBuffer, Operands, Refusal, Shown};

use super::{Names, expect, name, name_of, name_or_number, number, unknown};
use crate::table::feature::{RDNA1, SINCE_RDNA2};
use crate::table::generation::{CDNA3, GFX9, GFX10, GFX11, GFX12};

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
    name("HW_REG_WAVE_MODE", 1).since(GFX12),
    name("HW_REG_MODE", 1),
    name("HW_REG_WAVE_STATUS", 2).since(GFX12),
    name("HW_REG_STATUS", 2),
    name("HW_REG_WAVE_GPR_ALLOC", 5).since(GFX12),
    name("HW_REG_GPR_ALLOC", 5),
    name("HW_REG_WAVE_LDS_ALLOC", 6).since(GFX12),
    name("HW_REG_LDS_ALLOC", 6),
    name("HW_REG_TRAPSTS", 3).before(GFX12),
    name("HW_REG_HW_ID", 4).before(GFX10),
    name("HW_REG_IB_STS", 7),
    name("HW_REG_SH_MEM_BASES", 15).since(GFX9).before(GFX12),
    name("HW_REG_TBA_LO", 16).since(GFX9).before(GFX11),
    name("HW_REG_TBA_HI", 17).since(GFX9).before(GFX11),
    name("HW_REG_TMA_LO", 18).since(GFX9).before(GFX11),
    name("HW_REG_TMA_HI", 19).since(GFX9).before(GFX11),
    name("HW_REG_XCC_ID", 20).since(CDNA3),
    name("HW_REG_SQ_PERF_SNAPSHOT_DATA", 21).since(CDNA3),
    name("HW_REG_SQ_PERF_SNAPSHOT_DATA1", 22).since(CDNA3),
    name("HW_REG_SQ_PERF_SNAPSHOT_PC_LO", 23).since(CDNA3),
    name("HW_REG_SQ_PERF_SNAPSHOT_PC_HI", 24).since(CDNA3),
    name("HW_REG_FLAT_SCR_LO", 20).since(GFX10).before(GFX12),
    name("HW_REG_FLAT_SCR_HI", 21).since(GFX10).before(GFX12),
    name("HW_REG_XNACK_MASK", 22).when(RDNA1),
    name("HW_REG_WAVE_HW_ID1", 23).since(GFX12),
    name("HW_REG_HW_ID1", 23).since(GFX10),
    name("HW_REG_WAVE_HW_ID2", 24).since(GFX12),
    name("HW_REG_HW_ID2", 24).since(GFX10),
    name("HW_REG_HW_ID", 23).since(GFX10).before(GFX11),
    name("HW_REG_POPS_PACKER", 25).since(GFX10).before(GFX11),
    name("HW_REG_SHADER_CYCLES", 29).when(SINCE_RDNA2).before(GFX12),
    name("HW_REG_PERF_SNAPSHOT_DATA", 27).since(GFX11).before(GFX12),
    name("HW_REG_PERF_SNAPSHOT_DATA", 10).since(GFX12),
    name("HW_REG_PERF_SNAPSHOT_PC_LO", 18).since(GFX11).before(GFX12),
    name("HW_REG_PERF_SNAPSHOT_PC_LO", 11).since(GFX12),
    name("HW_REG_PERF_SNAPSHOT_PC_HI", 19).since(GFX11).before(GFX12),
    name("HW_REG_PERF_SNAPSHOT_PC_HI", 12).since(GFX12),
    name("HW_REG_PERF_SNAPSHOT_DATA1", 15).since(GFX12),
    name("HW_REG_PERF_SNAPSHOT_DATA2", 16).since(GFX12),
    name("HW_REG_WAVE_SCHED_MODE", 26).since(GFX12),
    name("HW_REG_SHADER_CYCLES_LO", 29).since(GFX12),
    name("HW_REG_SHADER_CYCLES_HI", 30).since(GFX12),
    name("HW_REG_WAVE_STATE_PRIV", 4).since(GFX12),
    name("HW_REG_STATE_PRIV", 4).since(GFX12),
    name("HW_REG_WAVE_EXCP_FLAG_PRIV", 17).since(GFX12),
    name("HW_REG_EXCP_FLAG_PRIV", 17).since(GFX12),
    name("HW_REG_WAVE_EXCP_FLAG_USER", 18).since(GFX12),
    name("HW_REG_EXCP_FLAG_USER", 18).since(GFX12),
    name("HW_REG_WAVE_TRAP_CTRL", 19).since(GFX12),
    name("HW_REG_TRAP_CTRL", 19).since(GFX12),
    name("HW_REG_WAVE_SCRATCH_BASE_LO", 20).since(GFX12),
    name("HW_REG_SCRATCH_BASE_LO", 20).since(GFX12),
    name("HW_REG_WAVE_SCRATCH_BASE_HI", 21).since(GFX12),
    name("HW_REG_SCRATCH_BASE_HI", 21).since(GFX12),
    name("HW_REG_WAVE_DVGPR_ALLOC_LO", 31).since(GFX12),
    name("HW_REG_DVGPR_ALLOC_LO", 31).since(GFX12),
    name("HW_REG_WAVE_DVGPR_ALLOC_HI", 32).since(GFX12),
    name("HW_REG_DVGPR_ALLOC_HI", 32).since(GFX12),
];

pub const HWREG: Codec = Codec {
    noun: "a hardware register, such as `hwreg(HW_REG_MODE)`",
    words: &super::words::<{ 4 + HARDWARE_REGISTERS.len() }>(&["hwreg", "id", "offset", "size"], &[HARDWARE_REGISTERS]),
    read: read_hardware_bits,
    print: print_hardware_bits,
};

/// Reads `hwreg(id[, offset, width])` or `{id: .., offset: .., size: ..}`.
fn read_hardware_bits(line: &mut Operands) -> Result<Coded, Refusal> {
    const PARTS: [&str; 3] = ["id", "offset", "size"];
    let read = |line: &mut Operands, part| match part {
        0 => name_or_number(line, "a hardware register", HARDWARE_REGISTERS, 63),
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
    let _ = match name_of(shown.chip, HARDWARE_REGISTERS, register.into()) {
        Some(name) => write!(out, "hwreg({name}"),
        None => write!(out, "hwreg({register}"),
    };
    if (offset, width) != (0, 32) {
        let _ = write!(out, ", {offset}, {width}");
    }
    out.push(')');
    true
}
