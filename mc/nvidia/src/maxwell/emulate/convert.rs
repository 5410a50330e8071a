//! Conversions between integers and floats of every width.

use gpuas_mc::emulate::float::{Float, Half, Rounding};

use super::float::{NAN, flags_of};
use super::lower::{Lowered, Lowering, simple};
use super::warp::flag;
use crate::maxwell::table::{inst, name};

/// By its number in the encoding: the size in the low two bits, and above them whether an integer is signed.
#[derive(Clone, Copy)]
struct Type(u64);

impl Type {
    fn bits(self) -> u32 {
        8 << (self.0 % 4)
    }

    fn range(self) -> [i128; 2] {
        if self.0 < 4 { [0, (1 << self.bits()) - 1] } else { [-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1] }
    }

    fn integer(self, bits: u64) -> i128 {
        let [least, most] = self.range();
        (i128::from(bits) - least).rem_euclid(most - least + 1) + least
    }

    fn float(self, bits: u64, flushes: bool) -> f64 {
        match self.bits() {
            16 => Half::of_bits(bits).wide(),
            32 if flushes => f32::of_bits(bits).flushed().wide(),
            32 => f32::of_bits(bits).wide(),
            _ => f64::of_bits(bits),
        }
    }

    fn of_float(self, value: f64, rounding: Rounding, flushes: bool) -> u64 {
        match self.bits() {
            16 | 32 if value.is_nan() => (NAN >> (32 - self.bits())).into(),
            16 => Half::rounded(value, rounding).bits(),
            32 if flushes => f32::rounded(value, rounding).flushed().bits(),
            32 => f32::rounded(value, rounding).bits(),
            _ => value.bits(),
        }
    }

    fn of_integer(self, value: i128, rounding: Rounding) -> u64 {
        match self.bits() {
            16 => Half::of_integer(value, rounding).bits(),
            32 => f32::of_integer(value, rounding).bits(),
            _ => f64::of_integer(value, rounding).bits(),
        }
    }
}

impl Lowering<'_> {
    pub fn conversion(&self) -> Option<Lowered> {
        let (to, from, rounding) = (Type(self.own(name::TO)), Type(self.own(name::FROM)), self.rounding());
        let (is_absolute, is_negated, flushes, saturates) =
            (self.marked(name::B, name::ABS), self.marked(name::B, name::NEG), self.is(name::FTZ), self.is(name::SAT));
        let integer = move |bits| {
            let value = if is_absolute { from.integer(bits).abs() } else { from.integer(bits) };
            if is_negated { -value } else { value }
        };
        let float = move |bits| {
            let value = if is_absolute { from.float(bits, flushes).abs() } else { from.float(bits, flushes) };
            if is_negated { -value } else { value }
        };
        let [least, most] = to.range();
        Some(match self.inst.id {
            inst::I2I => self.convert(move |bits| if saturates { integer(bits).clamp(least, most) } else { to.integer(integer(bits) as u64) } as u64),
            inst::I2F => self.convert(move |bits| to.of_integer(integer(bits), rounding)),
            inst::F2I => self.convert(move |bits| match float(bits) {
                value if value.is_nan() => u64::from(to.bits() == 64 || from.bits() == 64) << (to.bits() - 1),
                value => (rounding.whole(value) as i128).clamp(least, most) as u64,
            }),
            inst::F2F => {
                let is_whole = to.0 == from.0 && self.fields.number(name::ROUND) >= 4;
                self.convert(move |bits| {
                    let value = if is_whole { rounding.whole(float(bits)) } else { float(bits) };
                    to.of_float(if saturates { value.saturated() } else { value }, rounding, flushes)
                })
            }
            _ => return None,
        })
    }

    fn convert(&self, function: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Lowered {
        let (to, from, gives_float) =
            (Type(self.own(name::TO)), Type(self.own(name::FROM)), matches!(self.inst.id, inst::I2F | inst::F2F));
        let (result, source, sets_flags) =
            (self.result()?, self.sized_source(name::B, from.bits().max(32) as usize / 8)?, self.is(name::CC));
        let shift = 8 * self.fields.part(name::B, name::PART).unwrap_or(2 * u64::from(self.marked(name::B, name::H1)));
        simple(move |warp| {
            let values = warp.read_wide(source, from.bits() == 64).map(|bits| function(bits >> shift));
            warp.write_wide(result, &values, to.bits() == 64);
            if sets_flags {
                let of_integer = |bits: u64| {
                    flag::of(if to.bits() == 64 { (bits >> 32) as u32 | u32::from(bits != 0) } else { bits as u32 })
                };
                warp.write_flags(
                    &values.map(|bits| if gives_float { flags_of(to.float(bits, false)) } else { of_integer(bits) }),
                );
            }
        })
    }
}
