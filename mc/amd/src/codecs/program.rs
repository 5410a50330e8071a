//! The operands for the indexing of registers, and for the version of the code.

use std::fmt::Write;

use gpuas_mc::isa::{Codec, Coded, LineBuffer, Mode, Operands, Refusal, Shown, Value};

use super::{Names, expect, name, number, unknown};

const INDEXED: &Names = &[name("SRC0", 1), name("SRC1", 2), name("SRC2", 4), name("DST", 8)];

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
        let missing = INDEXED.iter().filter(|operand| mask & operand.value == 0);
        let Some(operand) = missing.clone().find(|operand| line.eat(operand.text)) else {
            return Err(unknown(line, "an operand that is not yet given", missing.map(|operand| operand.text)));
        };
        mask |= operand.value;
    }
    Ok(Coded::all(mask))
}

fn print_indexed(shown: &Shown, out: &mut LineBuffer) -> bool {
    let names: Vec<_> =
        INDEXED.iter().filter(|operand| shown.value & operand.value != 0).map(|operand| operand.text).collect();
    write!(out, "gpr_idx({})", names.join(",")).is_ok()
}

/// The symbols that a source for GFX10 or later can use in `s_version`: first the generations, then the flags.
pub const VERSION_SYMBOLS: [(&str, u64); 7] = [
    ("UC_VERSION_GFX7", 0),
    ("UC_VERSION_GFX10", 4),
    ("UC_VERSION_GFX11", 6),
    ("UC_VERSION_GFX12", 9),
    ("UC_VERSION_W64_BIT", 0x2000),
    ("UC_VERSION_W32_BIT", 0x4000),
    ("UC_VERSION_MDP_BIT", 0x8000),
];

pub const VERSION: Codec = Codec {
    noun: "a version, such as `UC_VERSION_GFX11`",
    words: &[],
    read: |line| number(line, "the version", 0..=0xffff).map(Coded::all),
    print: print_version,
};

fn print_version(shown: &Shown, out: &mut LineBuffer) -> bool {
    let (generations, flags) = VERSION_SYMBOLS.split_at(4);
    let (generation, flags) = (shown.value & 0xff, flags.iter().filter(|(_, bit)| shown.value & bit != 0));
    if shown.mode != Mode::Plain || shown.value != generation + flags.clone().map(|(_, bit)| bit).sum::<u64>() {
        return write!(out, "{:#x}", shown.value).is_ok();
    }
    match generations.iter().find(|(_, value)| *value == generation) {
        Some((name, _)) => out.push_str(name),
        None => out.push_decimal(generation),
    }
    flags.for_each(|(name, _)| out.extend(["|", name]));
    true
}
