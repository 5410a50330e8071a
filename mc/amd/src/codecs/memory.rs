//! The format of a typed buffer access.

use gpuas_mc::isa::{Chip, Codec, Coded, LineBuffer, Operands, Refusal, Shown};

use super::{Names, eat_name, expect, name, name_of, names_on, number, unknown};
use crate::table::generation::{GFX8, GFX10, GFX11};

const DATA_FORMATS: &Names = &[
    name("BUF_DATA_FORMAT_INVALID", 0),
    name("BUF_DATA_FORMAT_8", 1),
    name("BUF_DATA_FORMAT_16", 2),
    name("BUF_DATA_FORMAT_8_8", 3),
    name("BUF_DATA_FORMAT_32", 4),
    name("BUF_DATA_FORMAT_16_16", 5),
    name("BUF_DATA_FORMAT_10_11_11", 6),
    name("BUF_DATA_FORMAT_11_11_10", 7),
    name("BUF_DATA_FORMAT_10_10_10_2", 8),
    name("BUF_DATA_FORMAT_2_10_10_10", 9),
    name("BUF_DATA_FORMAT_8_8_8_8", 10),
    name("BUF_DATA_FORMAT_32_32", 11),
    name("BUF_DATA_FORMAT_16_16_16_16", 12),
    name("BUF_DATA_FORMAT_32_32_32", 13),
    name("BUF_DATA_FORMAT_32_32_32_32", 14),
    name("BUF_DATA_FORMAT_RESERVED_15", 15),
];
const NUMBER_FORMATS: &Names = &[
    name("BUF_NUM_FORMAT_SNORM_OGL", 6).before(GFX8),
    name("BUF_NUM_FORMAT_UNORM", 0),
    name("BUF_NUM_FORMAT_SNORM", 1),
    name("BUF_NUM_FORMAT_USCALED", 2),
    name("BUF_NUM_FORMAT_SSCALED", 3),
    name("BUF_NUM_FORMAT_UINT", 4),
    name("BUF_NUM_FORMAT_SINT", 5),
    name("BUF_NUM_FORMAT_FLOAT", 7),
    name("BUF_NUM_FORMAT_RESERVED_6", 6).since(GFX8).before(GFX10),
];
const DEFAULT_DATA: u64 = 1;
const DEFAULT_NUMBER: u64 = 0;

pub const BUFFER_FORMAT: Codec = Codec {
    noun: "a buffer format, such as `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]`",
    words: &super::words::<25>(&[], &[DATA_FORMATS, NUMBER_FORMATS]),
    read,
    print,
};

/// From GFX10 on a format is an index into the valid pairs of a data format and a number format.
fn pairs(chip: &Chip) -> impl Iterator<Item = (u64, u64)> + Clone {
    // A bit for each number format.
    const FIXED: u8 = 0x3f;
    const FLOAT: u8 = 0x80;
    const WIDE: u8 = 0x30 | FLOAT;
    let (packed, ten_bits) = if chip.is_since(GFX11) { (FLOAT, 0x33) } else { (FIXED | FLOAT, FIXED) };
    let any = FIXED | FLOAT;
    let by_data = [1, FIXED, any, FIXED, WIDE, any, packed, packed, ten_bits, FIXED, FIXED, WIDE, any, WIDE, WIDE];
    (0..).zip(by_data).flat_map(|(data, all)| {
        (0..8).filter(move |numbers| all >> numbers & 1 == 1).map(move |numbers| (data, numbers))
    })
}

/// The data format and the number format that the field stands for.
pub fn split_format(chip: &Chip, field: u64) -> Option<(u64, u64)> {
    if chip.is_since(GFX10) { pairs(chip).nth(field as usize) } else { Some((field & 15, field >> 4)) }
}

fn join_format(chip: &Chip, pair: (u64, u64)) -> Option<u64> {
    if chip.is_since(GFX10) {
        pairs(chip).position(|own| own == pair).map(|place| place as u64)
    } else {
        Some(pair.0 | pair.1 << 4)
    }
}

/// Such as `BUF_FMT_32_FLOAT`.
fn joint_name(chip: &Chip, (data, numbers): (u64, u64)) -> String {
    let short =
        |names, value| name_of(chip, names, value).and_then(|name| name.split_once("FORMAT")).unwrap_or_default().1;
    format!("BUF_FMT{}{}", short(DATA_FORMATS, data), if data == 0 { "" } else { short(NUMBER_FORMATS, numbers) })
}

fn read_joint(line: &mut Operands) -> Result<Coded, Refusal> {
    let names: Vec<_> = pairs(line.chip).map(|pair| joint_name(line.chip, pair)).collect();
    let place = names.iter().position(|name| line.eat(name));
    let place = place.ok_or_else(|| unknown(line, "a format of this chip", names.iter().map(String::as_str)))?;
    expect(line, "]").map(|()| Coded::all(place as u64))
}

fn read(line: &mut Operands) -> Result<Coded, Refusal> {
    let start = line.peek().span;
    if !line.eat("[") {
        return number(line, "the format", 0..=127).map(Coded::all);
    }
    if line.chip.is_since(GFX10) && line.peek_text().starts_with("BUF_FMT") {
        return read_joint(line);
    }
    let (mut data, mut numbers) = (None, None);
    loop {
        let span = line.peek().span;
        let (earlier, kind) = if let Some(format) = eat_name(line, DATA_FORMATS) {
            (data.replace(format), "data")
        } else if let Some(format) = eat_name(line, NUMBER_FORMATS) {
            (numbers.replace(format), "number")
        } else {
            let names = names_on(line.chip, DATA_FORMATS).chain(names_on(line.chip, NUMBER_FORMATS));
            return Err(unknown(line, "a data or number format", names));
        };
        if earlier.is_some() {
            return Err(line.wrong(span, || format!("the {kind} format is given twice")));
        }
        if line.eat("]") {
            let format = join_format(line.chip, (data.unwrap_or(DEFAULT_DATA), numbers.unwrap_or(DEFAULT_NUMBER)));
            let refuse = || line.wrong(start.to(span), || format!("{} has no such pair of formats", line.chip.name));
            return format.map(Coded::all).ok_or_else(refuse);
        }
    }
}

fn print(shown: &Shown, out: &mut LineBuffer) -> bool {
    let chip = shown.chip;
    match split_format(chip, shown.value) {
        None => out.push_decimal(shown.value),
        Some(pair) if chip.is_since(GFX10) => out.extend(["[", &joint_name(chip, pair), "]"]),
        Some((data, numbers)) => {
            let data = name_of(chip, DATA_FORMATS, data).filter(|_| data != DEFAULT_DATA);
            let numbers = name_of(chip, NUMBER_FORMATS, numbers).filter(|_| numbers != DEFAULT_NUMBER);
            let separator = data.and(numbers).map(|_| ",");
            out.extend([Some("["), data, separator, numbers, Some("]")].into_iter().flatten());
        }
    }
    true
}
