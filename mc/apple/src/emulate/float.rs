//! Float arithmetic and conversions. Values are worked on as `f64`, which holds every product exactly.

use std::f64::consts::FRAC_PI_2;

use gpuas_mc::emulate::float;
use half::f16;

use super::LANES;
use super::operands::{Lanes, Place, Register, RegisterFile, Source, lanes, sign_extend};

/// A constant holds the bits of a 32-bit float.
#[derive(Clone, Copy, Debug)]
pub struct FloatSource {
    pub source: Source,
    pub abs: bool,
    pub neg: bool,
}

impl FloatSource {
    pub const fn plain(source: Source) -> Self {
        Self { source, abs: false, neg: false }
    }

    pub const fn constant(value: f32) -> Self {
        Self::plain(Source::constant(value.to_bits(), 32))
    }

    pub fn read(self, file: &RegisterFile, uniforms: &[u8]) -> Lanes<f64> {
        let bits = self.source.bits;
        let sign = 1 << (bits - 1);
        let (keep, flip) = (if self.abs { !sign } else { !0 }, if self.neg { sign } else { 0 });
        let raw = file.read(self.source, uniforms);
        match self.source.place {
            Place::Register(_) => raw.map(|value| widen(value & keep ^ flip, bits)),
            _ => [widen(raw[0] & keep ^ flip, bits); LANES],
        }
    }
}

/// 32-bit denormals count as zero; 16-bit ones do not.
#[inline]
pub fn widen(value: u32, bits: u32) -> f64 {
    if bits == 16 {
        return f16::from_bits(value as u16).to_f32().into();
    }
    f32::from_bits(if value & 0x7f80_0000 == 0 { value & 0x8000_0000 } else { value }).into()
}

/// Rounds to nearest even. A 32-bit result below the normal range becomes zero, and every NaN the same.
#[inline]
pub fn narrow(value: f64, bits: u32) -> u32 {
    match bits {
        16 if value.is_nan() => 0x7e00,
        16 => {
            let single = value as f32;
            let inexact = f64::from(single) != value && single.is_finite();
            let beyond = f64::from(single).abs() > value.abs();
            let odd = if inexact { (single.to_bits() - u32::from(beyond)) | 1 } else { single.to_bits() };
            f16::from_f32(f32::from_bits(odd)).to_bits().into()
        }
        _ if value.is_nan() => 0x7fc0_0000,
        _ if value.abs() < f64::from(f32::MIN_POSITIVE) => u32::from(value.is_sign_negative()) << 31,
        _ => (value as f32).to_bits(),
    }
}

#[inline]
pub fn sticky_sum(a: f64, b: f64) -> f64 {
    float::sticky_sum(a, b, float::Rounding::Nearest)
}

#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub operation: Operation,
    pub dst: Register,
    pub saturate: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// The result is rounded to `precision` bits before it goes to the destination.
    MultiplyAdd {
        sources: [FloatSource; 3],
        precision: u32,
    },
    Function(fn(f64) -> f64, FloatSource),
}

impl Float {
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8]) {
        let mut result = match self.operation {
            Operation::MultiplyAdd { sources, precision } => {
                let [a, b, c] = sources.map(|source| source.read(file, uniforms));
                let sums = lanes(|i| sticky_sum(a[i] * b[i], c[i]));
                if precision > self.dst.bits { sums.map(|sum| widen(narrow(sum, 32), 32)) } else { sums }
            }
            Operation::Function(function, source) => source.read(file, uniforms).map(function),
        };
        if self.saturate {
            result = result.map(saturate);
        }
        file.write(self.dst, &result.map(|value| narrow(value, self.dst.bits)));
    }
}

/// NaN and -0 become +0.
pub fn saturate(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// Only the product of this function's result and x is specified.
pub fn rsqrt_special(x: f64) -> f64 {
    if x == 0.0 || x == f64::INFINITY { 1.0 } else { x.sqrt().recip() }
}

/// The angle from -1 to 1 quarter turns that has the same sine.
pub fn fold_angle(quarter_turns: f64) -> f64 {
    match quarter_turns.rem_euclid(4.0) {
        angle if angle <= 1.0 => angle,
        angle if angle <= 3.0 => 2.0 - angle,
        angle => angle - 4.0,
    }
}

pub fn sine_over_angle(quarter_turns: f64) -> f64 {
    if quarter_turns == 0.0 { FRAC_PI_2 } else { (quarter_turns * FRAC_PI_2).sin() / quarter_turns }
}

#[derive(Clone, Copy, Debug)]
pub struct Convert {
    pub dst: Register,
    pub source: Source,
    pub to_float: bool,
    /// The width of the integer.
    pub bits: u32,
    pub signed: bool,
    /// Whether to round to nearest rather than toward zero.
    pub nearest: bool,
}

impl Convert {
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8]) {
        let convert = |value| if self.to_float { self.float_of(value) } else { self.integer_of(value) };
        file.write(self.dst, &file.read(self.source, uniforms).map(convert));
    }

    fn float_of(&self, raw: u32) -> u32 {
        let unsigned = raw & u32::MAX >> (32 - self.bits);
        let value: f64 = if self.signed { sign_extend(raw, self.bits).into() } else { unsigned.into() };
        let rounded = narrow(value, self.dst.bits);
        rounded - u32::from(!self.nearest && widen(rounded, self.dst.bits).abs() > value.abs())
    }

    /// Clamps to the integer's range, and gives 0 for NaN.
    fn integer_of(&self, raw: u32) -> u32 {
        let value = widen(raw, self.source.bits);
        let (least, most) = integer_range(self.bits, self.signed);
        (if self.nearest { value.round_ties_even() } else { value } as i64).clamp(least, most) as u32
    }
}

pub fn integer_range(bits: u32, signed: bool) -> (i64, i64) {
    if signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}
