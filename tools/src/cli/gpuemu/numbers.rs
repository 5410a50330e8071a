//! Typed numbers, to bytes and back. Each error is a sentence for the user.

use crate::programs::Notation;
use gpuas_mc::isa::float::{self, Format};

/// The most that values on the command line may fill.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Hex,
    Float(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bytes: usize,
}

impl Type {
    pub const WORD: Self = Self { kind: Kind::Unsigned, bytes: 4 };

    pub fn named(name: &str) -> Result<Self, String> {
        let unknown = || format!("`{name}` is no type: expected u, i, x or f and a width, such as `u32` or `f16`");
        let (letter, bits) = name.split_at_checked(1).ok_or_else(unknown)?;
        let bytes = 1 << ["8", "16", "32", "64"].iter().position(|&width| width == bits).ok_or_else(unknown)?;
        let kind = match (letter, bytes) {
            ("u", _) => Kind::Unsigned,
            ("i", _) => Kind::Signed,
            ("x", _) => Kind::Hex,
            ("f", 2) => Kind::Float(Format::F16),
            ("f", 4) => Kind::Float(Format::F32),
            ("f", 8) => Kind::Float(Format::F64),
            _ => return Err(unknown()),
        };
        Ok(Self { kind, bytes })
    }

    /// For `values` that are to fill `bytes` bytes of uniforms and name no type.
    pub fn inferred(values: &str, bytes: usize) -> Result<Self, String> {
        let letter = match integer(values) {
            Some(..0) => 'i',
            Some(_) => 'u',
            None if values.parse::<f64>().is_ok() => 'f',
            None => return Err("expected one number, or a type before the values, as in `f32:1,2`".into()),
        };
        Self::named(&format!("{letter}{}", 8 * bytes)).map_err(|_| "expected a type before the values".into())
    }

    /// Reads a list such as `1,2,0*30,5..9`.
    pub fn parse(self, values: &str) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        for item in values.split(',').map(str::trim) {
            let reserve = |bytes: &mut Vec<u8>, count: i128| {
                let room = ((MAX_BYTES - bytes.len()) / self.bytes) as i128;
                let fits = (0..=room).contains(&count) && bytes.try_reserve(count as usize * self.bytes).is_ok();
                fits.then_some(()).ok_or_else(|| format!("`{item}` must give from 0 to {room} values"))
            };
            let bound = |text| integer(text).ok_or_else(|| format!("`{text}` in `{item}` is not an integer"));
            if let Some((first, end)) = item.split_once("..") {
                let (first, end) = (bound(first)?, bound(end)?);
                reserve(&mut bytes, end - first)?;
                for value in first..end {
                    bytes.extend_from_slice(&self.bits(&value.to_string())?.to_le_bytes()[..self.bytes]);
                }
            } else {
                let (value, count) = item.split_once('*').unwrap_or((item, "1"));
                let (value, count) = (self.bits(value.trim())?.to_le_bytes(), bound(count)?);
                reserve(&mut bytes, count)?;
                (0..count).for_each(|_| bytes.extend_from_slice(&value[..self.bytes]));
            }
        }
        Ok(bytes)
    }

    fn bits(self, text: &str) -> Result<u64, String> {
        let width = 8 * self.bytes;
        let range = match self.kind {
            Kind::Float(format) => {
                let digits = text.strip_prefix('-');
                let rounded = float::parse(digits.unwrap_or(text), digits.is_some(), format);
                let bits = rounded.filter(|rounded| !rounded.overflow).map(|rounded| rounded.bits);
                return bits.ok_or_else(|| format!("`{text}` is not a {width}-bit float"));
            }
            Kind::Signed => -(1 << (width - 1))..=(1 << (width - 1)) - 1,
            Kind::Unsigned | Kind::Hex => 0..=(1 << width) - 1,
        };
        let value = integer(text).filter(|value| range.contains(value)).map(|value| value as u64);
        value.ok_or_else(|| format!("`{text}` is not an integer from {} to {}", range.start(), range.end()))
    }

    pub fn count(self, bytes: &[u8]) -> Result<usize, String> {
        if !bytes.len().is_multiple_of(self.bytes) {
            return Err(format!("{} bytes are not a whole number of {}-byte values", bytes.len(), self.bytes));
        }
        Ok(bytes.len() / self.bytes)
    }

    /// Separated by blanks.
    pub fn show(self, bytes: &[u8]) -> Result<String, String> {
        self.count(bytes)?;
        Ok(bytes.chunks(self.bytes).map(|value| self.write(value)).collect::<Vec<_>>().join(" "))
    }
}

pub fn little_endian(value: &[u8]) -> u64 {
    value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

impl Notation for Type {
    fn bytes(&self) -> usize {
        self.bytes
    }

    fn write(&self, value: &[u8]) -> String {
        let (bits, unused) = (little_endian(value), 64 - 8 * self.bytes);
        match self.kind {
            Kind::Unsigned => bits.to_string(),
            Kind::Signed => ((bits << unused) as i64 >> unused).to_string(),
            Kind::Hex => format!("{bits:#0width$x}", width = 2 + 2 * self.bytes),
            Kind::Float(Format::F64) => format!("{:?}", f64::from_bits(bits)),
            Kind::Float(narrower) => format!("{:?}", narrower.value(bits) as f32),
        }
    }
}

fn integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.trim().strip_prefix('-').map_or((1, text.trim()), |digits| (-1, digits));
    crate::cli::parse_number(digits).ok().map(|magnitude| sign * i128::from(magnitude))
}
