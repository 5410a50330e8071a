//! Compares a buffer with what was expected.

use crate::programs::Notation;

use super::numbers::{Kind, Type, little_endian};

/// A float passes if it is within `absolute + relative * |expected|`, or within `ulps`.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    absolute: f64,
    relative: f64,
    ulps: f64,
}

impl Tolerance {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tolerance = Self::default();
        for part in text.split(',').map(str::trim) {
            let wrong = || format!("`{part}` is not a number, or one after `abs=`, `rel=` or `ulps=`");
            let (name, number) = part.split_once('=').unwrap_or(("", part));
            let number = number.parse().ok().filter(|&number: &f64| number >= 0.0).ok_or_else(wrong)?;
            match name {
                "" => (tolerance.absolute, tolerance.relative) = (number, number),
                "abs" => tolerance.absolute = number,
                "rel" => tolerance.relative = number,
                "ulps" => tolerance.ulps = number,
                _ => return Err(wrong()),
            }
        }
        Ok(tolerance)
    }

    /// Any NaN agrees with any other, and 0 with -0.
    fn agree(self, kind: Type, expected: &[u8], found: &[u8]) -> bool {
        let Kind::Float(format) = kind.kind else { return expected == found };
        let sign = 1 << (format.width() - 1);
        let rank = |bits: u64| if bits & sign == 0 { i128::from(bits) } else { -i128::from(bits ^ sign) };
        let [want, got] = [expected, found].map(little_endian);
        let (ulps, want, got) = (rank(want).abs_diff(rank(got)) as f64, format.value(want), format.value(got));
        if !want.is_finite() || !got.is_finite() {
            return want == got || want.is_nan() && got.is_nan();
        }
        ulps <= self.ulps || (want - got).abs() <= self.absolute + self.relative * want.abs()
    }

    /// The error is a sentence for the user.
    pub fn compare(self, name: &str, kind: Type, expected: &[u8], found: &[u8]) -> Result<(), String> {
        if expected.len() != found.len() {
            return Err(format!("`{name}` has {} bytes, and {} are expected", found.len(), expected.len()));
        }
        let (total, pairs) = (kind.count(found)?, expected.chunks(kind.bytes).zip(found.chunks(kind.bytes)));
        let mut wrong = pairs.enumerate().filter(|(_, (want, got))| !self.agree(kind, want, got));
        let Some((index, (want, got))) = wrong.next() else { return Ok(()) };
        let (want, got, count) = (kind.write(want), kind.write(got), 1 + wrong.count());
        Err(format!("`{name}[{index}]` is {got}, and {want} is expected; {count} of {total} values differ"))
    }
}
