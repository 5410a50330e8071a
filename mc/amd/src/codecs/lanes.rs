//! Operands that say where each lane gets its value: swizzle patterns and interpolated attributes.

use std::fmt::Write;

use gpuas_mc::isa::{Codec, Coded, LineBuffer, Operands, Refusal, Shown, Value};

use super::{expect, expected, number, unknown};
use crate::table::generation;

/// The last two start with GFX9.
const KINDS: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "SWAP", "REVERSE", "BROADCAST", "FFT", "ROTATE"];
const QUAD: u64 = 0x8000;
const ROTATE: u64 = 0xc000;
const FFT: u64 = 0xe000;
const ALL: u64 = 31;

pub const SWIZZLE: Codec = Codec {
    noun: "a number or a pattern, such as `swizzle(SWAP,1)`",
    words: &["swizzle", KINDS[0], KINDS[1], KINDS[2], KINDS[3], KINDS[4], KINDS[5], KINDS[6]],
    read: read_swizzle,
    print: print_swizzle,
};

/// Within 32 lanes, lane `n` reads lane `(n & and | or) ^ xor`.
fn masks(and: u64, or: u64, xor: u64) -> u64 {
    and | or << 5 | xor << 10
}

/// What a letter of `BITMASK_PERM` does to one bit of the lane number: clear, set, preserve or invert.
fn letters() -> [(char, u64); 4] {
    [('0', masks(0, 0, 0)), ('1', masks(0, 1, 0)), ('p', masks(1, 0, 0)), ('i', masks(1, 0, 1))]
}

fn read_swizzle(line: &mut Operands) -> Result<Coded, Refusal> {
    if !line.eat("swizzle") {
        return number(line, "the offset", 0..=0xffff).map(Coded::all);
    }
    expect(line, "(")?;
    let has_all = line.chip.generation >= generation::GFX9;
    let pattern = if line.eat("QUAD_PERM") {
        (0..4).try_fold(QUAD, |all, lane| Ok(all | number(line, "a lane of the quad", 0..=3)? << (2 * lane)))?
    } else if line.eat("BITMASK_PERM") {
        let pattern = read_letters(line.peek_text());
        let pattern = pattern.ok_or_else(|| expected(line, &"five of the letters 0, 1, p and i in quotes"))?;
        line.take();
        pattern
    } else if line.eat("SWAP") {
        masks(ALL, 0, group_size(line, 1, 16)?)
    } else if line.eat("REVERSE") {
        masks(ALL, 0, group_size(line, 2, 32)? - 1)
    } else if line.eat("BROADCAST") {
        let size = group_size(line, 2, 32)?;
        masks(32 - size, number(line, "the lane", 0..=size - 1)?, 0)
    } else if has_all && line.eat("FFT") {
        FFT | number(line, "the pattern", 0..=ALL)?
    } else if has_all && line.eat("ROTATE") {
        ROTATE | number(line, "the direction", 0..=1)? << 10 | number(line, "the distance", 0..=ALL)? << 5
    } else {
        return Err(unknown(line, "a kind of swizzle", KINDS.into_iter().take(if has_all { 7 } else { 5 })));
    };
    expect(line, ")")?;
    Ok(Coded::all(pattern))
}

fn read_letters(quoted: &str) -> Option<u64> {
    let text = quoted.strip_prefix('"')?.strip_suffix('"').filter(|text| text.len() == 5)?;
    text.chars().try_fold(0, |all, letter| Some(all << 1 | letters().iter().find(|(known, _)| *known == letter)?.1))
}

fn group_size(line: &mut Operands, min: u64, max: u64) -> Result<u64, Refusal> {
    let span = line.peek().span;
    match number(line, "the group size", min..=max)? {
        size if size.is_power_of_two() => Ok(size),
        size => Err(line.wrong(span, || format!("the group size must be a power of two, and this is {size}"))),
    }
}

fn print_swizzle(shown: &Shown, out: &mut LineBuffer) -> bool {
    let value = shown.value;
    let (and, or, xor) = (value & ALL, value >> 5 & ALL, value >> 10 & ALL);
    let letter =
        |bit: u32| letters().iter().find(|(_, does)| value >> bit & masks(1, 1, 1) == *does).map(|found| found.0);
    let (group, has_all) = (32 - and, shown.chip.generation >= generation::GFX9);
    if value & !0xff == QUAD {
        write!(out, "swizzle(QUAD_PERM,{},{},{},{})", value & 3, value >> 2 & 3, value >> 4 & 3, value >> 6 & 3)
    } else if has_all && value & !ALL == FFT {
        write!(out, "swizzle(FFT,{and})")
    } else if has_all && value & !masks(0, ALL, 1) == ROTATE {
        write!(out, "swizzle(ROTATE,{},{or})", xor & 1)
    } else if value & QUAD != 0 {
        write!(out, "{value}")
    } else if (and, or) == (ALL, 0) && xor.is_power_of_two() {
        write!(out, "swizzle(SWAP,{xor})")
    } else if (and, or) == (ALL, 0) && xor > 0 && (xor + 1).is_power_of_two() {
        write!(out, "swizzle(REVERSE,{})", xor + 1)
    } else if group > 1 && group.is_power_of_two() && or < group && xor == 0 {
        write!(out, "swizzle(BROADCAST,{group},{or})")
    } else if let Some(text) = (0..5).rev().map(letter).collect::<Option<String>>() {
        write!(out, "swizzle(BITMASK_PERM,\"{text}\")")
    } else {
        write!(out, "{value}")
    }
    .is_ok()
}

const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];
const LAST_ATTRIBUTE: u64 = 32;

pub const ATTRIBUTE: Codec =
    Codec { noun: "an attribute, such as `attr0.x`", words: &[], read: read_attribute, print: print_attribute };

fn read_attribute(line: &mut Operands) -> Result<Coded, Refusal> {
    let (text, atom) = (line.peek_text(), line.take());
    let rest = text.strip_prefix("attr").filter(|_| !matches!(atom.value, Value::Int { .. })).ok_or(Refusal::Other)?;
    let (index, channel) = rest.split_once('.').unwrap_or((rest, ""));
    let index = index.parse::<u64>().ok().filter(|&index| index <= LAST_ATTRIBUTE);
    let index =
        index.ok_or_else(|| line.wrong(atom.span, || format!("attributes are `attr0` to `attr{LAST_ATTRIBUTE}`")))?;
    let channel = CHANNELS.iter().position(|&name| name == channel);
    let channel =
        channel.ok_or_else(|| line.wrong(atom.span, || "an attribute ends in `.x`, `.y`, `.z` or `.w`".into()))?;
    Ok(Coded::all(index << 2 | channel as u64))
}

fn print_attribute(shown: &Shown, out: &mut LineBuffer) -> bool {
    let (index, channel) = (shown.value >> 2, CHANNELS[shown.value as usize & 3]);
    index <= LAST_ATTRIBUTE && write!(out, "attr{index}.{channel}").is_ok()
}
