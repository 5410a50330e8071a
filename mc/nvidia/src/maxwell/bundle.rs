//! The layout of code: bundles of a control word and three instructions, and how they are read back.

use std::fmt::Write;

use gpuas_mc::backend::bits::bits;
use gpuas_mc::isa::tables::Pattern;
use gpuas_mc::isa::{LineBuffer, Machine, Mode, Slot, Word};

use super::table::constant::{self, OWN_CONTROL};
use super::table::syntax;
use crate::control::Control;
use crate::sass;

pub const WORD: u64 = 8;
pub const BUNDLE: u64 = 32;
const CONTROL_SHIFT: u8 = OWN_CONTROL.first();
const AT_CONTROL_WORD: Word = Word::bit(constant::AT_CONTROL_WORD as u8);
const HAS_CONTROL_CODE: Word = Word::bit(constant::HAS_CONTROL_CODE as u8);
pub(super) const CONTROL_CODE: Word = OWN_CONTROL.union(HAS_CONTROL_CODE);
const CONTROL_MASK: u32 = (1 << Control::BITS) - 1;

/// Whether an encoded word is a `sched`.
pub fn is_control_word(word: Word) -> bool {
    word.overlaps(AT_CONTROL_WORD)
}

/// The control code that an encoded instruction carries, if it was written with one.
pub fn control_of(word: Word) -> Option<Control> {
    word.overlaps(HAS_CONTROL_CODE).then(|| Control::from_bits(word.at(CONTROL_SHIFT) as u32))
}

/// The `.reuse` flags of an encoded instruction, which it can have without a control code.
pub fn reuse_of(word: Word) -> u8 {
    Control::from_bits(word.at(CONTROL_SHIFT) as u32).reuse
}

/// An instruction as the SASS tables decode it.
pub fn with_control(instruction: u64, control: Control) -> Word {
    Word::from(instruction) | Word::placed(control.bits().into(), CONTROL_SHIFT) | HAS_CONTROL_CODE
}

/// Where the control code of the instruction at `offset` lies in its control word. None at the control word itself.
pub fn control_shift(offset: u64) -> Option<u32> {
    ((offset % BUNDLE / WORD) as u32).checked_sub(1).map(|slot| slot * Control::BITS)
}

fn word_at(code: &[u8], offset: usize) -> Option<u64> {
    code.get(offset..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// The instruction at `offset` with its control code. None at a control word, or past the end.
pub fn instruction_at(code: &[u8], offset: usize) -> Option<Word> {
    let codes = word_at(code, offset - offset % BUNDLE as usize)? >> control_shift(offset as u64)?;
    Some(with_control(word_at(code, offset)?, Control::from_bits(codes as u32 & CONTROL_MASK)))
}

/// Sets the control code of the instruction at `offset`.
pub fn set_control(code: &mut [u8], offset: u64, control: Control) {
    if let Some(shift) = control_shift(offset) {
        bits((offset - offset % BUNDLE) as usize, shift, Control::BITS).set(code, control.bits().into());
    }
}

pub(super) fn control_bits(control: Control) -> Pattern {
    Pattern { value: with_control(0, control), mask: CONTROL_CODE }
}

/// A control code is always set whole.
pub(super) fn store(code: &mut [u8], offset: usize, bits: Pattern) {
    if let Some(control) = control_of(bits.value) {
        set_control(code, offset as u64, control);
    }
}

/// Whether prefixes can stand for the control word at `start`: no bit is set but those of the instructions after it.
fn is_implied(code: &[u8], start: usize) -> bool {
    let instructions = ((code.len() - start) / WORD as usize).clamp(1, 4) as u32 - 1;
    instructions > 0 && word_at(code, start).is_some_and(|codes| codes >> (instructions * Control::BITS) == 0)
}

pub(super) fn fetch(code: &[u8], offset: usize, &Machine { syntax, .. }: &Machine) -> Slot {
    let size = WORD as usize;
    let Some(word) = word_at(code, offset).filter(|_| offset.is_multiple_of(size)) else {
        return Slot::Data((size - offset % size).min(code.len().saturating_sub(offset)));
    };
    let start = offset - offset % BUNDLE as usize;
    let word = match (syntax == syntax::SASS && is_implied(code, start), offset == start) {
        (true, true) => return Slot::Implied(size),
        (true, false) => instruction_at(code, offset).unwrap_or_default(),
        (false, true) => Word::from(word) | AT_CONTROL_WORD,
        (false, false) => word.into(),
    };
    Slot::Word { word, unknown: WORD as u8 }
}

/// Ends a SASS instruction as nvdisasm does, and keeps the control code of a word that has no text.
pub(super) fn finish_line(word: Word, &Machine { syntax, .. }: &Machine, printed: Option<Mode>, line: &mut LineBuffer) {
    match (printed, control_of(word)) {
        _ if syntax != syntax::SASS => line.trim_end(),
        (Some(_), control) => sass::end_line(control, line),
        (None, Some(control)) => {
            let directive = line.as_str().to_owned();
            line.clear();
            let _ = write!(line, ".control {:#x}\n\t{directive}", control.bits());
        }
        (None, None) => {}
    }
}
