//! Conversions between integers and floats of every width.

use gpuas_mc::emulate::float::{Bfloat, Float, Half, Rounding};

use super::Semantics;
use super::float::{NAN, flags_of};
use super::lower::{Lowered, Lowering, Run, simple};
use super::warp::flag;
use crate::sass::name;

/// By its number in the encoding: the size in the low two bits, and above them whether an integer is signed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type(pub u64);

impl Type {
    pub const HALF: Self = Self(1);
    pub const SINGLE: Self = Self(2);
    pub const BFLOAT: Self = Self(9);

    pub fn bits(self) -> u32 {
        8 << (self.0 % 4)
    }

    pub fn range(self) -> [i128; 2] {
        if self.0 < 4 { [0, (1 << self.bits()) - 1] } else { [-1 << (self.bits() - 1), (1 << (self.bits() - 1)) - 1] }
    }

    pub fn integer(self, bits: u64) -> i128 {
        let [least, most] = self.range();
        (i128::from(bits) - least).rem_euclid(most - least + 1) + least
    }

    pub fn float(self, bits: u64, flushes: bool) -> f64 {
        match self.bits() {
            16 if self == Self::BFLOAT => Bfloat::of_bits(bits).wide(),
            16 => Half::of_bits(bits).wide(),
            32 if flushes => f32::of_bits(bits).flushed().wide(),
            32 => f32::of_bits(bits).wide(),
            _ => f64::of_bits(bits),
        }
    }

    pub fn of_float(self, value: f64, rounding: Rounding, flushes: bool) -> u64 {
        match self.bits() {
            16 | 32 if value.is_nan() => (NAN >> (32 - self.bits())).into(),
            16 if self == Self::BFLOAT => Bfloat::rounded(value, rounding).bits(),
            16 => Half::rounded(value, rounding).bits(),
            32 if flushes => f32::rounded(value, rounding).flushed().bits(),
            32 => f32::rounded(value, rounding).bits(),
            _ => value.bits(),
        }
    }

    pub fn of_integer(self, value: i128, rounding: Rounding) -> u64 {
        match self.bits() {
            16 if self == Self::BFLOAT => Bfloat::of_integer(value, rounding).bits(),
            16 => Half::of_integer(value, rounding).bits(),
            32 => f32::of_integer(value, rounding).bits(),
            _ => f64::of_integer(value, rounding).bits(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integers,
    ToFloat,
    /// A NaN converts to zero if `nan_is_zero`, and otherwise to a value with only the top bit set.
    ToInteger {
        nan_is_zero: bool,
    },
    Floats {
        is_whole: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Conversion {
    pub kind: Kind,
    pub to: Type,
    pub from: Type,
    /// The bits of the source that lie below the value.
    pub shift: u64,
}

impl<A: Semantics> Lowering<'_, A> {
    pub fn convert(&self, Conversion { kind, to, from, shift }: Conversion) -> Lowered<Run<A>> {
        let (is_absolute, is_negated) = (self.marked(name::B, name::ABS), self.marked(name::B, name::NEG));
        let (flushes, saturates, rounding, [least, most]) =
            (self.is(name::FTZ), self.is(name::SAT), self.rounding(), to.range());
        let integer = move |bits| {
            let value = if is_absolute { from.integer(bits).abs() } else { from.integer(bits) };
            if is_negated { -value } else { value }
        };
        let float = move |bits| {
            let value = if is_absolute { from.float(bits, flushes).abs() } else { from.float(bits, flushes) };
            if is_negated { -value } else { value }
        };
        let function = move |bits| match kind {
            Kind::Integers if saturates => integer(bits).clamp(least, most) as u64,
            Kind::Integers => to.integer(integer(bits) as u64) as u64,
            Kind::ToFloat => to.of_integer(integer(bits), rounding),
            Kind::ToInteger { nan_is_zero } => match float(bits) {
                value if value.is_nan() => u64::from(!nan_is_zero) << (to.bits() - 1),
                value => (rounding.whole(value) as i128).clamp(least, most) as u64,
            },
            Kind::Floats { is_whole } => {
                let value = if is_whole { rounding.whole(float(bits)) } else { float(bits) };
                to.of_float(if saturates { value.saturated() } else { value }, rounding, flushes)
            }
        };
        let source = match kind {
            Kind::Integers | Kind::ToFloat => self.sized_source(name::B, from.bits().max(32) as usize / 8)?,
            _ => self.float_source(name::B, from.bits())?,
        };
        let (result, sets_flags, gives_float) =
            (self.result()?, self.is(name::CC), matches!(kind, Kind::ToFloat | Kind::Floats { .. }));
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
