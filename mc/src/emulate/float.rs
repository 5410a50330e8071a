//! Floats of every width, in every rounding mode.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// With ties to even.
    Nearest,
    Up,
    Down,
    Zero,
}

impl Rounding {
    /// Rounds to an integer.
    #[inline]
    pub fn whole(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::Up => value.ceil(),
            Self::Down => value.floor(),
            Self::Zero => value.trunc(),
        }
    }

    fn soft(self) -> Round {
        [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero][self as usize]
    }
}

/// 2 to a power in the normal range of a double.
#[inline]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The floor of the logarithm of a finite number that is not zero.
pub fn exponent_of(value: f64) -> i32 {
    match (value.to_bits() >> 52 & 0x7ff) as i32 {
        0 => -1011 - (value.to_bits() << 1 >> 1).leading_zeros() as i32,
        biased => biased - 1023,
    }
}

/// A format of at most 32 bits.
#[derive(Clone, Copy)]
pub struct Layout {
    pub exponent: u32,
    pub fraction: u32,
    pub bias: i32,
}

impl Layout {
    pub const fn ieee(exponent: u32, fraction: u32) -> Self {
        Self { exponent, fraction, bias: (1 << (exponent - 1)) - 1 }
    }

    pub const fn sign(self) -> u32 {
        1 << (self.exponent + self.fraction)
    }

    const fn infinity(self) -> u32 {
        self.sign() - (1 << self.fraction)
    }

    /// Converts without treating the largest exponent as infinity or NaN.
    #[inline]
    pub fn finite_value(self, bits: u32) -> f64 {
        let (unsigned, one) = (bits & (self.sign() - 1), 1 << self.fraction);
        let exponent = (unsigned >> self.fraction).max(1);
        let scale = power_of_two(exponent as i32 - self.bias - self.fraction as i32);
        f64::from(unsigned + one - exponent * one) * if bits & self.sign() == 0 { scale } else { -scale }
    }

    #[inline]
    pub fn value(self, bits: u32) -> f64 {
        match (bits & (self.sign() - 1)).cmp(&self.infinity()) {
            Ordering::Less => self.finite_value(bits),
            Ordering::Equal => f64::INFINITY.copysign(self.finite_value(bits)),
            Ordering::Greater => f64::NAN.copysign(self.finite_value(bits)),
        }
    }

    /// The bits of a number without its sign, as if the exponent were unbounded.
    #[inline]
    pub fn magnitude(self, value: f64, rounding: Rounding) -> u64 {
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(1 - self.bias, 512);
        let units = rounding.whole(value * power_of_two(self.fraction as i32 - exponent)).abs() as u64;
        units.saturating_add(((exponent + self.bias - 1) as u64) << self.fraction)
    }

    #[inline]
    pub fn bits(self, value: f64, rounding: Rounding) -> u32 {
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        if value.is_nan() {
            return sign | self.infinity() | 1 << (self.fraction - 1);
        }
        let toward_zero = if sign == 0 { Rounding::Down } else { Rounding::Up };
        let stays_finite = value.is_finite() && (rounding == Rounding::Zero || rounding == toward_zero);
        sign | self.magnitude(value, rounding).min(u64::from(self.infinity() - u32::from(stays_finite))) as u32
    }
}

/// A sum whose last bit tells whether it is inexact, so that it can be rounded again to a narrower format.
#[inline]
pub fn sticky_sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = a + b;
    let error = (a - (sum - (sum - a))) + (b - (sum - a));
    match () {
        _ if sum == 0.0 && rounding == Rounding::Down => -(-a - b),
        _ if !sum.is_finite() || error == 0.0 || sum.to_bits() & 1 == 1 => sum,
        _ if error > 0.0 => sum.next_up(),
        _ => sum.next_down(),
    }
}

pub trait Float: Copy + Send + Sync + 'static {
    const BITS: u32;
    const FRACTION: u32;
    /// The exponent of the smallest normal number.
    const LEAST_EXPONENT: i32 = 2 - (1 << (Self::BITS - Self::FRACTION - 2));
    const SIGN: u64 = 1 << (Self::BITS - 1);

    fn of_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
    fn wide(self) -> f64;
    fn rounded(value: f64, rounding: Rounding) -> Self;

    #[inline]
    fn nearest(value: f64) -> Self {
        Self::rounded(value, Rounding::Nearest)
    }

    #[inline]
    fn sum(self, other: Self, rounding: Rounding) -> Self {
        Self::rounded(sticky_sum(self.wide(), other.wide(), rounding), rounding)
    }

    #[inline]
    fn product(self, other: Self, rounding: Rounding) -> Self {
        Self::rounded(self.wide() * other.wide(), rounding)
    }

    #[inline]
    fn fused(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        self.fused_and_scaled(factor, addend, 0, rounding)
    }

    /// `(self * factor + addend) * 2^scale`, rounded once.
    fn fused_and_scaled(self, factor: Self, addend: Self, scale: i32, rounding: Rounding) -> Self {
        let sum = sticky_sum(self.wide() * factor.wide(), addend.wide(), rounding);
        Self::rounded(sum * power_of_two(scale.clamp(-400, 400)), rounding)
    }

    fn of_integer(value: i128, rounding: Rounding) -> Self {
        Self::rounded(sticky_sum((value & !0xffff_ffff) as f64, f64::from(value as u32), Rounding::Nearest), rounding)
    }

    #[inline]
    fn negated(self) -> Self {
        Self::of_bits(self.bits() ^ Self::SIGN)
    }

    /// Flushes a denormal to zero.
    #[inline]
    fn flushed(self) -> Self {
        let is_small = self.bits() & (Self::SIGN - 1) < 1 << Self::FRACTION;
        if is_small { Self::of_bits(self.bits() & Self::SIGN) } else { self }
    }

    /// Clamps to the range 0 to 1. A NaN becomes 0.
    #[inline]
    fn saturated(self) -> Self {
        Self::nearest(if self.wide() > 0.0 { self.wide().min(1.0) } else { 0.0 })
    }

    /// A number wins over a NaN, and -0 is below 0.
    #[inline]
    fn least(self, other: Self) -> Self {
        let (a, b) = (self.wide(), other.wide());
        if b.is_nan() || a < b || a == b && a.is_sign_negative() { self } else { other }
    }

    #[inline]
    fn greatest(self, other: Self) -> Self {
        self.negated().least(other.negated()).negated()
    }
}

macro_rules! narrow_float {
    ($name:ident, $exponent:literal, $fraction:literal) => {
        #[derive(Clone, Copy)]
        pub struct $name(pub u16);

        impl Float for $name {
            const BITS: u32 = 16;
            const FRACTION: u32 = $fraction;

            fn of_bits(bits: u64) -> Self {
                Self(bits as u16)
            }

            fn bits(self) -> u64 {
                self.0.into()
            }

            #[inline]
            fn wide(self) -> f64 {
                Layout::ieee($exponent, $fraction).value(self.0.into())
            }

            fn rounded(value: f64, rounding: Rounding) -> Self {
                Self(Layout::ieee($exponent, $fraction).bits(value, rounding) as u16)
            }
        }
    };
}

narrow_float!(Half, 5, 10);
narrow_float!(Bfloat, 8, 7);

impl Float for f32 {
    const BITS: u32 = 32;
    const FRACTION: u32 = 23;

    #[inline]
    fn of_bits(bits: u64) -> Self {
        Self::from_bits(bits as u32)
    }

    #[inline]
    fn bits(self) -> u64 {
        self.to_bits().into()
    }

    #[inline]
    fn wide(self) -> f64 {
        self.into()
    }

    #[inline]
    fn rounded(value: f64, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            value as f32
        } else {
            Self::from_bits(Layout::ieee(8, 23).bits(value, rounding))
        }
    }

    #[inline]
    fn sum(self, other: Self, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest { self + other } else { self.fused_and_scaled(1.0, other, 0, rounding) }
    }

    #[inline]
    fn fused(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            self.mul_add(factor, addend)
        } else {
            self.fused_and_scaled(factor, addend, 0, rounding)
        }
    }

    #[inline]
    fn flushed(self) -> Self {
        Self::from_bits(self.to_bits() & if self.to_bits() & 0x7f80_0000 == 0 { 0x8000_0000 } else { u32::MAX })
    }
}

fn soft(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

fn hard(value: Double) -> f64 {
    f64::from_bits(value.to_bits() as u64)
}

impl Float for f64 {
    const BITS: u32 = 64;
    const FRACTION: u32 = 52;

    #[inline]
    fn of_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline]
    fn bits(self) -> u64 {
        self.to_bits()
    }

    #[inline]
    fn wide(self) -> f64 {
        self
    }

    #[inline]
    fn rounded(value: f64, _: Rounding) -> Self {
        value
    }

    #[inline]
    fn sum(self, other: Self, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            self + other
        } else {
            hard(soft(self).add_r(soft(other), rounding.soft()).value)
        }
    }

    #[inline]
    fn product(self, other: Self, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            self * other
        } else {
            hard(soft(self).mul_r(soft(other), rounding.soft()).value)
        }
    }

    #[inline]
    fn fused(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::Nearest => self.mul_add(factor, addend),
            _ => hard(soft(self).mul_add_r(soft(factor), soft(addend), rounding.soft()).value),
        }
    }

    fn fused_and_scaled(self, factor: Self, addend: Self, scale: i32, rounding: Rounding) -> Self {
        if scale == 0 {
            return self.fused(factor, addend, rounding);
        }
        let [a, b, c] = [self, factor, addend].map(|value| -> Quad { soft(value).convert(&mut false).value });
        let cut = a.mul_add_r(b, c, Round::TowardZero);
        let sticky = Quad::from_bits(cut.value.to_bits() | u128::from(cut.status.contains(Status::INEXACT)));
        hard(sticky.scalbn(scale.clamp(-5000, 5000)).convert_r(rounding.soft(), &mut false).value)
    }

    fn of_integer(value: i128, rounding: Rounding) -> Self {
        if rounding == Rounding::Nearest {
            value as f64
        } else {
            hard(Double::from_i128_r(value, rounding.soft()).value)
        }
    }
}

/// One bit each for less, equal, greater and unordered. A comparison is a set of these.
#[inline]
pub fn relation<T: PartialOrd>(a: T, b: T) -> u8 {
    match u8::from(a < b) | u8::from(a == b) << 1 | u8::from(a > b) << 2 {
        0 => 8,
        ordered => ordered,
    }
}
