//! Float literals, rounded once from their digits to the width that is wanted.

use std::cmp::Ordering;

use gpuas_syntax::diag::Group;

pub const FLOAT_PRECISION: Group = Group { name: "float-precision", by_default: true };

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    F32,
    F64,
    Bf16,
}

impl Format {
    pub fn width(self) -> u32 {
        1 + self.exponent_bits() + self.fraction_bits()
    }

    fn exponent_bits(self) -> u32 {
        [5, 8, 11, 8][self as usize]
    }

    fn fraction_bits(self) -> u32 {
        [10, 23, 52, 7][self as usize]
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent_bits()) - 1) << self.fraction_bits()
    }

    /// The number that `bits` stand for.
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            Self::Bf16 => half::bf16::from_bits(bits as u16).to_f64(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounded {
    pub bits: u64,
    pub exact: bool,
    /// Every digit that was written survives, as it does for `0.1` and not for `16777217.0`.
    pub faithful: bool,
    pub overflow: bool,
    /// The result is inexact, and zero or subnormal.
    pub underflow: bool,
}

impl Rounded {
    pub(super) fn exactly(bits: u64) -> Self {
        Self { bits, exact: true, faithful: true, overflow: false, underflow: false }
    }
}

/// Reads decimal and hex floats, `inf`, `nan`, `qnan` and `snan`. A decimal may end in `f`.
pub fn parse(digits: &str, negative: bool, format: Format) -> Option<Rounded> {
    let (infinity, quiet) = (format.infinity(), 1 << (format.fraction_bits() - 1));
    let mut rounded = if let Some(hex) = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        let (mantissa, exponent, rest) = hex_float(hex)?;
        round(mantissa, exponent, format, || rest.is_eq(), || rest)
    } else if digits.starts_with(char::is_alphabetic) {
        Rounded::exactly(match digits.to_ascii_lowercase().as_str() {
            "inf" | "infinity" => infinity,
            "nan" => infinity | (2 * quiet - 1),
            "qnan" => infinity | quiet,
            "snan" => infinity | (quiet / 2),
            _ => return None,
        })
    } else {
        decimal(digits.trim_end_matches(['f', 'F']), format)?
    };
    rounded.bits |= u64::from(negative) << (format.width() - 1);
    Some(rounded)
}

/// The value is `mantissa * 2^exponent`, or more if the ordering says so.
fn hex_float(text: &str) -> Option<(u64, i64, Ordering)> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (mut mantissa, mut rest) = (0u64, Ordering::Equal);
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = digit.to_digit(16)?;
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            exponent += 4;
            rest = rest.then(digit.cmp(&0));
        }
    }
    Some((mantissa, exponent, rest))
}

fn decimal(text: &str, format: Format) -> Option<Rounded> {
    let nearest: f64 = text.parse().ok().filter(|_| !text.starts_with(['+', '-']))?;
    if nearest.is_infinite() {
        return Some(Rounded {
            bits: format.infinity(),
            exact: false,
            faithful: false,
            overflow: true,
            underflow: false,
        });
    }
    let (biased, fraction) = (nearest.to_bits() >> 52, nearest.to_bits() & ((1 << 52) - 1));
    let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
    let exponent = biased.max(1) as i64 - 1075;
    let is_exact = || equals(text, mantissa, exponent).unwrap_or_else(|| compare(text, nearest).is_eq());
    let mut rounded = round(mantissa, exponent, format, is_exact, || compare(text, nearest));
    if !rounded.exact && !rounded.overflow {
        // If the digits parse to the same value as an f64 and in the narrow format, nothing was lost.
        let names_it = format != Format::F64 && nearest != 0.0 && format.value(rounded.bits) == nearest;
        let always_survives = !rounded.underflow && text.len() <= [4, 7, 16][format as usize] && text.contains('.');
        rounded.faithful = names_it || always_survives || {
            let written = Decimal::of(text);
            let places = written.digits.len().clamp(1, EVERY_DIGIT) - 1;
            Decimal::of(&format!("{:.places$e}", format.value(rounded.bits))) == written
        };
    }
    Some(rounded)
}

/// No f64 has more significant digits.
const EVERY_DIGIT: usize = 768;

/// Whether the digits of `text` are exactly `mantissa * 2^exponent`. None if they are too many to tell quickly.
fn equals(text: &str, mantissa: u64, exponent: i64) -> Option<bool> {
    let end = text.bytes().position(|byte| byte | 0x20 == b'e').unwrap_or(text.len());
    let mut tens = text.get(end + 1..).map_or(Some(0), |tens| tens.parse::<i32>().ok())?.into();
    let (mut digits, mut is_fraction) = (0u128, false);
    for byte in text[..end].bytes() {
        if byte == b'.' {
            is_fraction = true;
        } else {
            digits = digits.checked_mul(10)?.checked_add((byte - b'0').into())?;
            tens -= i64::from(is_fraction);
        }
    }
    if digits == 0 || mantissa == 0 {
        return Some(digits == mantissa.into());
    }
    // A power of ten is a power of two times a power of five, and the two parts must agree separately.
    let same_twos = i64::from(digits.trailing_zeros()) + tens == i64::from(mantissa.trailing_zeros()) + exponent;
    let (written, held) = (digits >> digits.trailing_zeros(), u128::from(mantissa >> mantissa.trailing_zeros()));
    let (scaled, other) = if tens < 0 { (held, written) } else { (written, held) };
    let fives = u32::try_from(i64::unsigned_abs(tens)).ok().and_then(|power| 5u128.checked_pow(power));
    Some(same_twos && fives.and_then(|fives| fives.checked_mul(scaled)) == Some(other))
}

/// How the digits of `text` compare with the f64 nearest to them.
fn compare(text: &str, nearest: f64) -> Ordering {
    Decimal::of(text).cmp(&Decimal::of(&format!("{nearest:.EVERY_DIGIT$e}")))
}

/// Significant digits and the place of the first, ordered as the numbers are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Decimal {
    exponent: i64,
    digits: String,
}

impl Decimal {
    fn of(text: &str) -> Self {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        let exponent =
            i64::from(exponent.parse().unwrap_or(i32::MIN)) + significant.len() as i64 - fraction.len() as i64;
        Self {
            exponent: if significant.is_empty() { i64::MIN } else { exponent },
            digits: significant.trim_end_matches('0').into(),
        }
    }
}

/// Rounds `mantissa * 2^exponent` to nearest even. `rest` says whether the true value is a little more or less.
fn round(
    mantissa: u64,
    exponent: i64,
    format: Format,
    is_exact: impl Fn() -> bool,
    rest: impl Fn() -> Ordering,
) -> Rounded {
    let fraction_bits = i64::from(format.fraction_bits());
    let least = 2 - (1 << (format.exponent_bits() - 1)) - fraction_bits;
    let last_place =
        mantissa.checked_ilog2().map_or(least, |top| (exponent + i64::from(top) - fraction_bits).max(least));
    // With 64 more bits below, the low half is what gets dropped.
    let shifted = match last_place - exponent {
        _ if mantissa == 0 => 0,
        up @ ..=0 => u128::from(mantissa) << (64 - up),
        down @ 1..=64 => u128::from(mantissa) << (64 - down),
        _ => 1,
    };
    let (kept, dropped) = ((shifted >> 64) as u64, shifted as u64);
    let up = dropped.cmp(&(1 << 63)).then_with(rest).then((kept & 1).cmp(&0)).is_gt();
    let bits = (u128::from((last_place - least) as u64) << fraction_bits) + u128::from(kept) + u128::from(up);
    let overflow = bits >= format.infinity().into();
    let exact = !overflow && dropped == 0 && is_exact();
    let bits = if overflow { format.infinity() } else { bits as u64 };
    Rounded { bits, exact, faithful: exact, overflow, underflow: !exact && bits >> fraction_bits == 0 }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn decimals_round_as_the_standard_library_does() {
        let mut random = SmallRng::seed_from_u64(1);
        for _ in 0..2000 {
            let text = format!("{}.{}e{}", random.random::<u8>(), random.random::<u32>(), random.random_range(-50..45));
            assert_eq!(
                parse(&text, false, Format::F32).unwrap().bits,
                text.parse::<f32>().unwrap().to_bits().into(),
                "{text}"
            );
            assert_eq!(
                parse(&text, true, Format::F64).unwrap().bits,
                (-text.parse::<f64>().unwrap()).to_bits(),
                "{text}"
            );
        }
    }

    #[test]
    fn a_near_tie_is_not_rounded_twice() {
        // 1 + 2^-11 lies halfway between two halves.
        assert_eq!(parse("1.00048828125", false, Format::F16).unwrap().bits, 0x3c00);
        assert_eq!(parse("1.000488281250000000000001", false, Format::F16).unwrap().bits, 0x3c01);
        assert_eq!(parse("0x1.0020000000000000001p0", false, Format::F16).unwrap().bits, 0x3c01);
    }

    #[test]
    fn says_what_was_lost() {
        let single = |text| parse(text, false, Format::F32).unwrap();
        assert!(single("0.5").exact && single("0x1.8p1").exact && single("0.0").exact);
        assert!(single("0.1").faithful && !single("0.1").exact);
        assert!(!single("16777217.0").faithful && single("1e10").exact && !single("1e11").exact);
        assert!(!parse("9007199254740993.0", false, Format::F64).unwrap().faithful);
        assert!(single("1e39").overflow && single("1e-46").underflow && single("1e-999").underflow);
    }
}
