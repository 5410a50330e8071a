//! Codecs for the operands that rows cannot describe.

use std::fmt::Write;

use gpuas_mc::isa::float::Format;
use gpuas_mc::isa::{Codec, Coded, LineBuffer, Mode, Operands, Refusal, Shown, Value};
use gpuas_syntax::suggest;

use super::table::class;

/// A sign, three bits of exponent and four of fraction.
pub const FLOAT8: Codec = Codec {
    noun: "an 8-bit float",
    words: &[],
    read: read_float8,
    print: |shown, out| write!(out, "{:?}", float8_value(shown.value as u8)).is_ok(),
};

pub fn float8_value(code: u8) -> f64 {
    let (exponent, fraction) = (code >> 4 & 7, u32::from(code & 15));
    let sixty_fourths = if exponent == 0 { fraction } else { (16 + fraction) << (exponent - 1) };
    let magnitude = f64::from(sixty_fourths) / 64.0;
    if code < 0x80 { magnitude } else { -magnitude }
}

/// The code of the largest value that is not above `magnitude`.
fn float8_below(magnitude: f64) -> u8 {
    let sixty_fourths = (magnitude.min(31.0) * 64.0) as u32;
    let shift = (sixty_fourths | 16).ilog2() - 4;
    ((shift << 4) + (sixty_fourths >> shift)) as u8
}

fn read_float8(line: &mut Operands) -> Result<Coded, Refusal> {
    let atom = line.take();
    let (value, exact) = match atom.value {
        Value::Float(number) => {
            let rounded = number.round(line.text, Format::F64);
            rounded.map(|rounded| (f64::from_bits(rounded.bits), rounded.exact)).ok_or(Refusal::Other)?
        }
        Value::Int { value, .. } => (value as f64, true),
        _ => return Err(Refusal::Other),
    };
    let sign = if value.is_sign_negative() { 0x80 } else { 0 };
    let below = float8_below(value.abs());
    if exact && float8_value(sign | below) == value {
        return Ok(Coded::all((sign | below).into()));
    }
    Err(line.wrong(atom.span, || {
        let nearest = match below {
            0x7f => "they run from -31.0 to 31.0".into(),
            _ => format!("the nearest are {:?} and {:?}", float8_value(sign | below), float8_value(sign | (below + 1))),
        };
        let written = line.text.at(atom.span);
        format!("`{written}` is not an 8-bit float ({nearest}); put it in a register with `mov_imm`")
    }))
}

/// A run of low bits, held as its width, with 0 for all 32.
pub const LOW_MASK: Codec = Codec {
    noun: "a mask of low bits, such as 0xFF",
    words: &[],
    read: |line| {
        let atom = line.take();
        let Value::Int { value, .. } = atom.value else { return Err(Refusal::Other) };
        match u32::try_from(value) {
            Ok(mask) if mask != 0 && mask.trailing_ones() == mask.count_ones() => {
                Ok(Coded::all((mask.count_ones() % 32).into()))
            }
            _ => Err(line.wrong(atom.span, || "a mask is a run of 1 to 32 low bits, from 0x1 to 0xFFFFFFFF".into())),
        }
    },
    print: |shown, out| write!(out, "0x{:X}", low_mask(shown.value)).is_ok(),
};

pub fn low_mask(width: u64) -> u32 {
    u32::MAX >> ((32 - width % 32) % 32)
}

/// A truth table is four digits with bit 0 first, so it is not read as a number.
pub const TRUTH_TABLE: Codec = Codec {
    noun: "a truth table of four binary digits",
    words: &[],
    read: |line| {
        let digits = line.peek_text();
        let atom = line.take();
        if digits.len() == 4 && digits.bytes().all(|digit| matches!(digit, b'0' | b'1')) {
            return Ok(Coded::all(digits.bytes().rev().fold(0, |table, digit| table << 1 | u64::from(digit - b'0'))));
        }
        match atom.value {
            Value::Int { .. } => {
                Err(line.wrong(atom.span, || "a truth table is four binary digits, such as `0001` for `and`".into()))
            }
            _ => Err(Refusal::Other),
        }
    },
    print: |shown, out| write!(out, "{:04b}", (shown.value as u8).reverse_bits() >> 4).is_ok(),
};

/// `sr80`, with its name in brackets or without.
pub const SPECIAL_REGISTER: Codec =
    Codec { noun: "a special register, from sr0 to sr255", words: &[], read: read_special, print: print_special };

/// Named by applegpu.
const SPECIAL_NAMES: &[(u64, &str)] = &[
    (0, "threadgroup_position_in_grid.x"),
    (1, "threadgroup_position_in_grid.y"),
    (2, "threadgroup_position_in_grid.z"),
    (4, "threads_per_threadgroup.x"),
    (5, "threads_per_threadgroup.y"),
    (6, "threads_per_threadgroup.z"),
    (8, "dispatch_threads_per_threadgroup.x"),
    (9, "dispatch_threads_per_threadgroup.y"),
    (10, "dispatch_threads_per_threadgroup.z"),
    (20, "core_index"),
    (21, "vm_slot"),
    (48, "thread_position_in_threadgroup.x"),
    (49, "thread_position_in_threadgroup.y"),
    (50, "thread_position_in_threadgroup.z"),
    (51, "thread_index_in_threadgroup"),
    (52, "thread_index_in_simdgroup"),
    (53, "simdgroup_index_in_threadgroup"),
    (56, "active_thread_index_in_quadgroup"),
    (58, "active_thread_index_in_simdgroup"),
    (60, "internal_coverage_mask"),
    (62, "backfacing"),
    (63, "is_active_thread"),
    (80, "thread_position_in_grid.x"),
    (81, "thread_position_in_grid.y"),
    (82, "thread_position_in_grid.z"),
    (124, "input_sample_mask"),
    (144, "opfifo_cmd"),
    (146, "opfifo_data_l"),
    (147, "opfifo_data_h"),
];

/// Named only by Mesa, so left out of plain text.
const MESA_SPECIAL_NAMES: &[(u64, &str)] = &[
    (12, "threadgroup_width"),
    (13, "threadgroup_height"),
    (14, "samples_log2"),
    (57, "total_active_threads_in_quadgroup"),
    (59, "total_active_threads_in_simdgroup"),
];

fn special_names(mode: Mode) -> impl Iterator<Item = (u64, &'static str)> {
    SPECIAL_NAMES.iter().chain(if mode == Mode::Plain { &[] } else { MESA_SPECIAL_NAMES }).copied()
}

fn special_name(number: u64, mode: Mode) -> Option<&'static str> {
    special_names(mode).find_map(|(known, name)| (known == number).then_some(name))
}

fn print_special(shown: &Shown, out: &mut LineBuffer) -> bool {
    match special_name(shown.value, shown.mode) {
        Some(name) => write!(out, "sr{} ({name})", shown.value).is_ok(),
        None => write!(out, "sr{}", shown.value).is_ok(),
    }
}

fn read_special(line: &mut Operands) -> Result<Coded, Refusal> {
    let register = line.take();
    let number = match register.value {
        Value::Reg(reg) if reg.class == class::SPECIAL && reg.count == 1 => u64::from(reg.index),
        _ => return Err(Refusal::Other),
    };
    if number > 255 {
        return Err(line.wrong(register.span, || "the special registers end at sr255".into()));
    }
    if line.peek_text().starts_with('(') {
        let mut span = line.take().span;
        while !line.text.at(span).ends_with(')') && line.peek().value != Value::End {
            span.end = line.take().span.end;
        }
        let written = line.text.at(span).trim_matches(['(', ')', ' ', '\t']);
        if special_name(number, Mode::Listing) != Some(written) {
            return Err(line.wrong(span, || wrong_special_name(number, written)));
        }
    }
    Ok(Coded::all(number))
}

fn wrong_special_name(number: u64, written: &str) -> String {
    let names = || special_names(Mode::Listing);
    if let Some((other, _)) = names().find(|&(_, name)| name == written) {
        return format!("`{written}` is sr{other}, not sr{number}");
    }
    match special_name(number, Mode::Listing).or_else(|| suggest::nearest(written, names().map(|(_, name)| name))) {
        Some(name) => format!("sr{number} is not called `{written}`; did you mean `{name}`?"),
        None => format!("sr{number} has no name"),
    }
}
