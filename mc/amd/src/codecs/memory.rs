//! The format of a typed buffer access.

use gpuas_mc::isa::{Chip, Codec, Coded, LineBuffer, Operands, Refusal, Shown};

use super::{Names, eat_name, name_of, number, unknown};
use crate::table::generation;

const DATA_FORMATS: &Names = &[
    ("BUF_DATA_FORMAT_INVALID", 0),
    ("BUF_DATA_FORMAT_8", 1),
    ("BUF_DATA_FORMAT_16", 2),
    ("BUF_DATA_FORMAT_8_8", 3),
    ("BUF_DATA_FORMAT_32", 4),
    ("BUF_DATA_FORMAT_16_16", 5),
    ("BUF_DATA_FORMAT_10_11_11", 6),
    ("BUF_DATA_FORMAT_11_11_10", 7),
    ("BUF_DATA_FORMAT_10_10_10_2", 8),
    ("BUF_DATA_FORMAT_2_10_10_10", 9),
    ("BUF_DATA_FORMAT_8_8_8_8", 10),
    ("BUF_DATA_FORMAT_32_32", 11),
    ("BUF_DATA_FORMAT_16_16_16_16", 12),
    ("BUF_DATA_FORMAT_32_32_32", 13),
    ("BUF_DATA_FORMAT_32_32_32_32", 14),
    ("BUF_DATA_FORMAT_RESERVED_15", 15),
];
const NUMBER_FORMATS: &Names = &[
    // Before GFX8
    ("BUF_NUM_FORMAT_SNORM_OGL", 6),
    ("BUF_NUM_FORMAT_UNORM", 0),
    ("BUF_NUM_FORMAT_SNORM", 1),
    ("BUF_NUM_FORMAT_USCALED", 2),
    ("BUF_NUM_FORMAT_SSCALED", 3),
    ("BUF_NUM_FORMAT_UINT", 4),
    ("BUF_NUM_FORMAT_SINT", 5),
    ("BUF_NUM_FORMAT_FLOAT", 7),
    // From GFX8 on
    ("BUF_NUM_FORMAT_RESERVED_6", 6),
];
const DEFAULT_DATA: u64 = 1;
const DEFAULT_NUMBER: u64 = 0;

pub const BUFFER_FORMAT: Codec = Codec {
    noun: "a buffer format, such as `[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]`",
    words: &super::words::<25>(&[], &[DATA_FORMATS, NUMBER_FORMATS]),
    read,
    print,
};

fn number_formats(chip: &Chip) -> &'static Names {
    if chip.generation < generation::GFX8 { &NUMBER_FORMATS[..8] } else { &NUMBER_FORMATS[1..] }
}

fn read(line: &mut Operands) -> Result<Coded, Refusal> {
    if !line.eat("[") {
        return number(line, "the format", 0..=127).map(Coded::all);
    }
    let (mut data, mut numbers) = (None, None);
    loop {
        let span = line.peek().span;
        let (earlier, kind) = if let Some(format) = eat_name(line, DATA_FORMATS) {
            (data.replace(format), "data")
        } else if let Some(format) = eat_name(line, number_formats(line.chip)) {
            (numbers.replace(format), "number")
        } else {
            let names = DATA_FORMATS.iter().chain(number_formats(line.chip)).map(|&(name, _)| name);
            return Err(unknown(line, "a data or number format", names));
        };
        if earlier.is_some() {
            return Err(line.wrong(span, || format!("the {kind} format is given twice")));
        }
        if line.eat("]") {
            return Ok(Coded::all(data.unwrap_or(DEFAULT_DATA) | numbers.unwrap_or(DEFAULT_NUMBER) << 4));
        }
    }
}

fn print(shown: &Shown, out: &mut LineBuffer) -> bool {
    let data = name_of(DATA_FORMATS, shown.value & 15).filter(|_| shown.value & 15 != DEFAULT_DATA);
    let numbers = name_of(number_formats(shown.chip), shown.value >> 4).filter(|_| shown.value >> 4 != DEFAULT_NUMBER);
    let separator = data.and(numbers).map(|_| ",");
    out.extend([Some("["), data, separator, numbers, Some("]")].into_iter().flatten());
    true
}
