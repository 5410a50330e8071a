//! An instruction's 16 bytes, which hold its control code too.

use std::sync::LazyLock;

use gpuas_mc::isa::tables::Pattern;
use gpuas_mc::isa::{LineBuffer, Machine, Mode, OperandValue, Slot, Word};
use gpuas_syntax::Span;

use super::table::constant::{self, OWN_CONTROL, PERFORMANCE_TRIGGER};
use super::table::{ISA, generation, inst, name};
use crate::control::Control;
use crate::sass;

pub const BYTES: u64 = 16;
/// Code is fetched in blocks of this size.
pub const CODE_BLOCK: u64 = 128;
const HAS_CONTROL_CODE: Word = Word::bit(constant::HAS_CONTROL_CODE as u8);
pub const CONTROL_CODE: Word = OWN_CONTROL.union(HAS_CONTROL_CODE);

/// As the tables decode it.
pub fn at(code: &[u8], offset: usize) -> Option<Word> {
    Some(Word::from_le_bytes(code.get(offset..)?.get(..BYTES as usize)?) | HAS_CONTROL_CODE)
}

/// None for an instruction that was written without one.
pub fn control_of(word: Word) -> Option<Control> {
    word.overlaps(HAS_CONTROL_CODE).then(|| Control::from_bits(word.at(OWN_CONTROL.first()) as u32))
}

pub fn reuse_of(word: Word) -> u8 {
    Control::from_bits(word.at(OWN_CONTROL.first()) as u32).reuse
}

pub fn control_bits(control: Control) -> Pattern {
    let value = Word::placed(control.bits().into(), OWN_CONTROL.first());
    Pattern { value: value | HAS_CONTROL_CODE, mask: CONTROL_CODE }
}

/// Encodes an instruction that is the same on every chip of a generation.
fn built(machine: Machine, id: u16, values: &[(u16, OperandValue)], control: Control) -> Word {
    let encoding = machine.build(id, values).and_then(|inst| machine.encode(&inst, Span::default()).ok());
    encoding.expect("the tables have this form").word | control_bits(control).value
}

pub fn nop(control: Control) -> Word {
    static NOP: LazyLock<Word> =
        LazyLock::new(|| built(Machine::of(&ISA, &ISA.chips[0]), inst::NOP, &[], Control::from_bits(0)));
    *NOP | control_bits(control).value
}

/// What ptxas ends a function with.
pub fn branch_to_itself(machine: Machine) -> Word {
    built(machine, inst::BRA, &[(name::TARGET, OperandValue::Target(0))], Control::UNSCHEDULED)
}

pub fn fetch(code: &[u8], offset: usize, _: &Machine) -> Slot {
    let size = BYTES as usize;
    match at(code, offset).filter(|_| offset.is_multiple_of(size)) {
        Some(word) => Slot::Word { word, unknown: BYTES as u8 },
        None => Slot::Data((size - offset % size).min(code.len().saturating_sub(offset))),
    }
}

pub fn finish_line(word: Word, machine: &Machine, printed: Option<Mode>, line: &mut LineBuffer) {
    let trigger = (word & PERFORMANCE_TRIGGER).at(PERFORMANCE_TRIGGER.first());
    if printed == Some(Mode::Plain) && trigger != 0 && machine.chip.generation >= generation::GA10X {
        line.push_str(" ?PM");
        line.push_decimal(trigger);
    }
    if printed.is_some() {
        sass::end_line(control_of(word), line);
    }
}
