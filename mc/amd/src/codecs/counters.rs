//! The operands of `s_waitcnt` and `s_waitcnt_depctr`, which are lists of counters with their limits.

use std::fmt::Write;

use gpuas_mc::isa::{Chip, Codec, Coded, LineBuffer, Mode, Operands, Refusal, Value};

use super::{expect, number, unknown};
use crate::table::{feature, generation};

/// A field of such an operand. At its largest value it waits for nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counter {
    pub name: &'static str,
    shift: u8,
    /// Where the bits above the fourth are.
    high_shift: u8,
    pub max: u8,
}

const fn counter(name: &'static str, shift: u8, max: u8) -> Counter {
    Counter { name, shift, high_shift: shift + 4, max }
}

const VMCNT: Counter = Counter { high_shift: 14, ..counter("vmcnt", 0, 63) };
const EXPCNT: Counter = counter("expcnt", 4, 7);
const LGKMCNT: Counter = counter("lgkmcnt", 8, 15);

pub fn counters(chip: &Chip) -> &'static [Counter; 3] {
    match chip.generation {
        ..generation::GFX9 => &[Counter { max: 15, ..VMCNT }, EXPCNT, LGKMCNT],
        generation::GFX10 => &[VMCNT, EXPCNT, Counter { max: 63, ..LGKMCNT }],
        generation::GFX11.. => {
            const { &[counter("vmcnt", 10, 63), counter("expcnt", 0, 7), counter("lgkmcnt", 4, 63)] }
        }
        _ => &[VMCNT, EXPCNT, LGKMCNT],
    }
}

/// The counters of `s_waitcnt_depctr`.
pub mod dependency {
    use super::{Counter, counter};

    pub const HOLD_CNT: Counter = counter("depctr_hold_cnt", 7, 1);
    pub const SA_SDST: Counter = counter("depctr_sa_sdst", 0, 1);
    pub const VA_VDST: Counter = counter("depctr_va_vdst", 12, 15);
    pub const VA_SDST: Counter = counter("depctr_va_sdst", 9, 7);
    pub const VA_SSRC: Counter = counter("depctr_va_ssrc", 8, 1);
    pub const VA_VCC: Counter = counter("depctr_va_vcc", 1, 1);
    pub const VM_VSRC: Counter = counter("depctr_vm_vsrc", 2, 7);

    /// RDNA1 lacks the first.
    pub const ALL: [Counter; 7] = [HOLD_CNT, SA_SDST, VA_VDST, VA_SDST, VA_SSRC, VA_VCC, VM_VSRC];

    pub fn on(chip: &super::Chip) -> &'static [Counter] {
        &ALL[usize::from(chip.has(super::feature::RDNA1))..]
    }
}

impl Counter {
    pub fn place(self, limit: u8) -> u64 {
        u64::from(limit & 15) << self.shift | u64::from(limit >> 4) << self.high_shift
    }

    pub fn mask(self) -> u64 {
        self.place(self.max)
    }

    /// The reverse of [`Self::place`].
    pub fn limit(self, operand: u64) -> u8 {
        (operand >> self.shift & 15 | operand >> self.high_shift << 4) as u8 & self.max
    }

    /// The operand that waits for nothing.
    pub fn no_wait(all: &[Self]) -> u64 {
        all.iter().map(|counter| counter.mask()).sum()
    }
}

pub const WAITCNT: Codec = Codec {
    noun: "a counter, such as `vmcnt(0)`",
    words: &["vmcnt", "expcnt", "lgkmcnt", "vmcnt_sat", "expcnt_sat", "lgkmcnt_sat"],
    read: |line| read_counters(line, counters(line.chip)),
    print: |shown, out| match shown.value & !Counter::no_wait(counters(shown.chip)) {
        1.. if shown.mode == Mode::Plain => write!(out, "{:#x}", shown.value).is_ok(),
        // A listing keeps the spare bits with `@bits`.
        _ => print_counters(shown.value, counters(shown.chip), out),
    },
};

pub const DEPCTR: Codec = Codec {
    noun: "a counter, such as `depctr_va_vdst(0)`",
    words: &{
        let [a, b, c, d, e, f, g] = dependency::ALL;
        [a.name, b.name, c.name, d.name, e.name, f.name, g.name]
    },
    read: |line| read_counters(line, dependency::on(line.chip)),
    print: |shown, out| {
        let all = dependency::on(shown.chip);
        (shown.value & !Counter::no_wait(all) == 0 || shown.mode != Mode::Plain)
            && print_counters(shown.value, all, out)
    },
};

fn read_counters(line: &mut Operands, all: &[Counter]) -> Result<Coded, Refusal> {
    if matches!(line.peek().value, Value::Int { .. } | Value::End) {
        return Err(Refusal::Other);
    }
    let (mut value, mut given) = (Counter::no_wait(all), 0);
    loop {
        let (word, span) = (line.peek_text(), line.peek().span);
        // With `_sat`, a larger number is taken as the largest.
        let Some(counter) = all.iter().find(|counter| word.strip_suffix("_sat").unwrap_or(word) == counter.name) else {
            return Err(unknown(line, "a counter", all.iter().map(|counter| counter.name)));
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

fn print_counters(value: u64, all: &[Counter], out: &mut LineBuffer) -> bool {
    let (no_wait, mut separator) = (Counter::no_wait(all), "");
    for counter in all {
        let limit = counter.limit(value);
        if limit != counter.max || value & no_wait == no_wait {
            out.extend([separator, counter.name]);
            out.push('(');
            out.push_decimal(limit);
            out.push(')');
            separator = " ";
        }
    }
    true
}
