//! The words that fill the gaps in code, and those that follow its end.

use gpuas_mc::isa::{Machine, OperandValue};
use gpuas_objfmt::Section;
use gpuas_syntax::Span;

use crate::table::{generation, inst, name};

/// How far RDNA may fetch beyond the line that it runs.
const PREFETCHED_LINES: usize = 3;

fn word(machine: &Machine, id: u16, operands: &[(u16, OperandValue)]) -> Option<[u8; 4]> {
    let encoded = machine.encode(&machine.build(id, operands)?, Span::default()).ok()?;
    Some((encoded.word.at(0) as u32).to_le_bytes())
}

pub fn nop(machine: &Machine) -> [u8; 4] {
    word(machine, inst::S_NOP, &[(name::VALUE, OperandValue::Int(0))]).expect("every chip has `s_nop`")
}

/// Ends a section as compilers do, so that a prefetch stays within it. One that already ends so is left alone.
pub(super) fn append(machine: &Machine, section: &mut Section) {
    let Some((end, bytes)) = word(machine, inst::S_CODE_END, &[]).zip(section.bytes_mut()) else { return };
    let line = if machine.chip.is_since(generation::GFX11) { 128 } else { 64 };
    let tail = end.repeat(PREFETCHED_LINES * line / end.len());
    if !bytes.ends_with(&tail) {
        bytes.resize(bytes.len().next_multiple_of(end.len()), 0);
        bytes.extend(end.iter().cycle().take(bytes.len().wrapping_neg() % line + tail.len()));
    }
}
