//! One bit for each source, as in `op_sel:[0,1,1]`.

use gpuas_mc::isa::{Codec, Coded, LineBuffer, Operands, Refusal, Shown, Value};

use super::{expect, number};

/// The arguments are the width of the field, the value that entries past it may have besides 0, and how many are printed.
pub const BIT_LIST: Codec = Codec { noun: "a list of bits, such as `[0,1]`", words: &[], read, print };

const MAX_ENTRIES: i32 = 4;

fn read(line: &mut Operands) -> Result<Coded, Refusal> {
    let [width, filler, ..] = line.arguments;
    // A list of one entry arrives as an expression in brackets.
    if matches!(line.peek().value, Value::Int { .. }) && line.peek_text().starts_with('[') {
        return number(line, "an entry", 0..=1).map(Coded::all);
    }
    expect(line, "[")?;
    let mut bits = 0;
    for index in 0..MAX_ENTRIES {
        let span = line.peek().span;
        let bit = number(line, "an entry", 0..=1)?;
        if index < width {
            bits |= bit << index;
        } else if bit != 0 && filler == 0 {
            return Err(
                line.wrong(span, || format!("this list has only {width} entries here, so this one would be lost"))
            );
        }
        if line.peek_text() == "]" {
            break;
        }
    }
    expect(line, "]").map(|()| Coded::all(bits))
}

fn print(shown: &Shown, out: &mut LineBuffer) -> bool {
    for index in 0..shown.arguments[2] {
        out.push(if index == 0 { '[' } else { ',' });
        out.push_decimal(shown.value >> index & 1);
    }
    out.push(']');
    true
}
