//! SASS float immediates. Arguments: the format's width, and how many low bits the field leaves out.

use std::fmt::Write;

use arrayvec::ArrayString;
use gpuas_mc::isa::float::{self, Format};
use gpuas_mc::isa::{Codec, Coded, FLOAT_PRECISION, LineBuffer, Mode, Operands, Refusal, Shown, Value};

pub const FLOAT: Codec = Codec { noun: "a float", words: &[], read, print };

#[derive(Clone, Copy)]
struct Layout {
    format: Format,
    width: u32,
    fraction_bits: u32,
    dropped: u32,
}

impl Layout {
    fn new([width, dropped, ..]: [i32; 4]) -> Self {
        let (format, fraction_bits) = match width {
            16 => (Format::F16, 10),
            32 => (Format::F32, 23),
            _ => (Format::F64, 52),
        };
        Self { format, width: width as u32, fraction_bits, dropped: dropped as u32 }
    }

    fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    fn quiet_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 1)
    }

    fn signalling_nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits - 2)
    }

    fn value(self, bits: u64) -> f64 {
        self.format.value(bits)
    }
}

/// A decimal number is a value, and a hexadecimal one a bit pattern.
fn read(operands: &mut Operands) -> Result<Coded, Refusal> {
    let layout = Layout::new(operands.arguments);
    let (atom, text) = (operands.peek(), operands.peek_text());
    let unsigned = text.trim_start_matches(['-', '+', ' ', '\t']);
    let is_pattern = unsigned.starts_with("0x") || unsigned.starts_with("0X");
    let bits = match atom.value {
        Value::Float(float) => match (float.digits(operands.text), if float.negative { layout.sign() } else { 0 }) {
            ("INF", sign) => sign | layout.infinity(),
            ("QNAN", sign) => sign | layout.quiet_nan(),
            ("SNAN", sign) => sign | layout.signalling_nan(),
            _ => number(operands, layout, unsigned, float.round(operands.text, layout.format))?,
        },
        Value::Int { literal: true, .. } if !is_pattern => {
            number(operands, layout, unsigned, float::parse(unsigned, text.starts_with('-'), layout.format))?
        }
        Value::Int { value, literal: true } if !text.starts_with('-') && (value as u64) >> 1 < layout.sign() => {
            value as u64
        }
        Value::Int { literal: true, .. } => {
            return Err(
                operands.wrong(atom.span, || format!("a float's bit pattern has {} bits and no sign", layout.width))
            );
        }
        Value::Int { .. } => {
            let why =
                "an integer expression could mean a float's value or its bits; write a decimal float or a hex pattern";
            return Err(operands.wrong(atom.span, || why.into()));
        }
        _ => return Err(Refusal::Other),
    };
    if bits.trailing_zeros() < layout.dropped {
        return Err(operands.wrong(atom.span, || too_precise(text, bits, layout)));
    }
    operands.take();
    Ok(Coded::all(bits >> layout.dropped))
}

fn number(
    operands: &mut Operands,
    layout: Layout,
    digits: &str,
    rounded: Option<float::Rounded>,
) -> Result<u64, Refusal> {
    let (span, rounded) = (operands.peek().span, rounded.ok_or(Refusal::Other)?);
    if rounded.overflow {
        return Err(operands.wrong(span, || format!("`{digits}` is too large for a {}-bit float", layout.width)));
    }
    if !rounded.faithful {
        let message = format!("a {}-bit float holds this as {:?}", layout.width, layout.value(rounded.bits));
        operands.warn(FLOAT_PRECISION, span, message);
    }
    Ok(rounded.bits)
}

fn too_precise(text: &str, bits: u64, layout: Layout) -> String {
    let below = bits >> layout.dropped << layout.dropped;
    let [below, above] = [below, below.wrapping_add(1 << layout.dropped)].map(|bits| layout.value(bits));
    let kept = layout.width - layout.dropped;
    format!(
        "`{text}` needs more than the top {kept} bits of a float, which are all that fit here; {below:?} and {above:?} do fit"
    )
}

/// As nvdisasm prints, blanks included.
fn print(shown: &Shown, out: &mut LineBuffer) -> bool {
    let layout = Layout::new(shown.arguments);
    let bits = shown.value << layout.dropped;
    let magnitude = bits & !layout.sign();
    let sign = if magnitude == bits { '+' } else { '-' };
    let has_payload =
        magnitude > layout.infinity() && ![layout.quiet_nan(), layout.signalling_nan()].contains(&magnitude);
    // nvdisasm widens a value to a double first, which quiets a NaN.
    let is_quieted = magnitude > layout.infinity() && layout.width < 64 && shown.mode == Mode::Plain;
    let _ = if has_payload && shown.mode != Mode::Plain {
        write!(out, "{bits:#x}")
    } else if magnitude >= layout.quiet_nan() || is_quieted {
        write!(out, "{sign}QNAN ")
    } else if magnitude > layout.infinity() {
        write!(out, "{sign}SNAN ")
    } else if magnitude == layout.infinity() {
        write!(out, "{sign}INF ")
    } else if bits == layout.sign() {
        write!(out, "-0.0 ")
    } else {
        print_finite(layout.value(bits), out)
    };
    true
}

/// C's `%.20g`, or `%.20e` from 1e9 up.
fn print_finite(value: f64, out: &mut LineBuffer) -> std::fmt::Result {
    let large = value.abs() >= 1e9;
    if !large && f64::from(value as i32) == value {
        return write!(out, "{}", value as i32);
    }
    let mut text = ArrayString::<32>::new();
    write!(text, "{:.*e}", if large { 20 } else { 19 }, value.abs())?;
    let (number, exponent) = text.split_once('e').unwrap_or_default();
    let exponent = exponent.parse::<i32>().unwrap_or_default();
    let sign = if value < 0.0 { "-" } else { "" };
    let short = number.trim_end_matches('0');
    let (first, rest) = short.split_once('.').unwrap_or_default();
    match exponent {
        9.. => write!(out, "{sign}{number}e{exponent:+03}")?,
        0.. => out.extend([sign, first, &rest[..exponent as usize], ".", &rest[exponent as usize..]]),
        -4.. => out.extend([sign, &"0.000"[..(1 - exponent) as usize], first, rest]),
        _ => write!(out, "{sign}{}e{exponent:+03}", short.trim_end_matches('.'))?,
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn finite_floats_are_spelled_as_c_spells_them() {
        for (value, spelling) in [
            (0.0, "0"),
            (-7.0, "-7"),
            (-0.375, "-0.375"),
            (123456.75, "123456.75"),
            (0.001, "0.0010000000000000000208"),
            (0.0001220703125, "0.0001220703125"),
            (0.0000152587890625, "1.52587890625e-05"),
            (-1e-300, "-1.0000000000000000251e-300"),
            (1e9, "1.00000000000000000000e+09"),
        ] {
            let mut out = gpuas_mc::isa::LineBuffer::default();
            super::print_finite(value, &mut out).unwrap();
            assert_eq!(out.as_str(), spelling);
        }
    }
}
