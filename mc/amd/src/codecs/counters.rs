//! The operand of `s_waitcnt`.

use std::fmt::Write;

use gpuas_mc::isa::{Chip, Codec, Coded, LineBuffer, Mode, Operands, Refusal, Shown, Value};

use super::{expect, number, unknown};
use crate::table::generation;

/// A field of `s_waitcnt`. At its largest value it waits for nothing.
#[derive(Clone, Copy)]
pub struct Counter {
    pub name: &'static str,
    /// The spelling that takes a larger number as `max`.
    saturating: &'static str,
    shift: u8,
    pub max: u8,
}

const VMCNT: Counter = Counter { name: "vmcnt", saturating: "vmcnt_sat", shift: 0, max: 15 };
const EXPCNT: Counter = Counter { name: "expcnt", saturating: "expcnt_sat", shift: 4, max: 7 };
const LGKMCNT: Counter = Counter { name: "lgkmcnt", saturating: "lgkmcnt_sat", shift: 8, max: 15 };

/// Where a limit has its bits above the fourth.
const HIGH_BITS: u8 = 14;

pub fn counters(chip: &Chip) -> &'static [Counter; 3] {
    match chip.generation {
        ..generation::GFX9 => &[VMCNT, EXPCNT, LGKMCNT],
        _ => &[Counter { max: 63, ..VMCNT }, EXPCNT, LGKMCNT],
    }
}

impl Counter {
    pub fn place(self, limit: u8) -> u64 {
        u64::from(limit & 15) << self.shift | u64::from(limit >> 4) << HIGH_BITS
    }

    fn mask(self) -> u64 {
        self.place(self.max)
    }

    /// The reverse of [`Self::place`].
    pub fn limit(self, operand: u64) -> u8 {
        (operand >> self.shift & 15 | operand >> HIGH_BITS << 4) as u8 & self.max
    }
}

fn no_wait(chip: &Chip) -> u64 {
    counters(chip).iter().map(|counter| counter.mask()).sum()
}

pub const WAITCNT: Codec = Codec {
    noun: "a counter, such as `vmcnt(0)`",
    words: &["vmcnt", "expcnt", "lgkmcnt", "vmcnt_sat", "expcnt_sat", "lgkmcnt_sat"],
    read: read_counters,
    print: print_counters,
};

fn read_counters(line: &mut Operands) -> Result<Coded, Refusal> {
    if matches!(line.peek().value, Value::Int { .. } | Value::End) {
        return Err(Refusal::Other);
    }
    let (mut value, mut given) = (no_wait(line.chip), 0);
    loop {
        let (word, span) = (line.peek_text(), line.peek().span);
        let Some(counter) =
            counters(line.chip).iter().find(|counter| word == counter.name || word == counter.saturating)
        else {
            return Err(unknown(line, "a counter", counters(line.chip).iter().map(|counter| counter.name)));
        };
        if given & counter.mask() != 0 {
            return Err(line.wrong(span, || format!("`{}` is given twice", counter.name)));
        }
        line.take();
        expect(line, "(")?;
        let max = u64::from(counter.max);
        let limit = number(line, word, 0..=if word == counter.name { max } else { i64::MAX as u64 })?.min(max);
        expect(line, ")")?;
        value = value & !counter.mask() | counter.place(limit as u8);
        given |= counter.mask();
        if !line.eat("&") && line.peek().value == Value::End {
            return Ok(Coded::all(value));
        }
    }
}

fn print_counters(shown: &Shown, out: &mut LineBuffer) -> bool {
    let no_wait = no_wait(shown.chip);
    // A listing keeps the spare bits with `@bits`.
    if shown.value & !no_wait != 0 && shown.mode == Mode::Plain {
        return write!(out, "{:#x}", shown.value).is_ok();
    }
    let mut separator = "";
    for counter in counters(shown.chip) {
        let limit = counter.limit(shown.value);
        if limit != counter.max || shown.value & no_wait == no_wait {
            out.extend([separator, counter.name]);
            out.push('(');
            out.push_decimal(limit);
            out.push(')');
            separator = " ";
        }
    }
    true
}
