//! The memory formats of loads and stores.

use half::f16;

use super::float::{narrow, saturate, widen};
use super::operands::sign_extend;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// This many bytes, copied unchanged.
    Raw(usize),
    Unorm(usize),
    Snorm(usize),
    Srgb,
    Rgb10A2,
    Rg11B10 {
        nearest: bool,
    },
    Rgb9E5 {
        nearest: bool,
    },
}

const RGB10A2_BITS: [u32; 4] = [10, 10, 10, 2];
/// Each of these small floats has five bits of exponent too.
const RG11B10_FRACTION_BITS: [u32; 3] = [6, 6, 5];

fn ones(bits: u32) -> u32 {
    u32::MAX >> (32 - bits)
}

fn to_unorm(value: f64, bits: u32) -> u32 {
    (saturate(value) * f64::from(ones(bits))).round_ties_even() as u32
}

fn round(value: f64, nearest: bool) -> u32 {
    (if nearest { value.round_ties_even() } else { value }) as u32
}

impl Format {
    pub fn new(code: u64) -> Option<Self> {
        use crate::table::choice::memory_format::*;
        Some(match code {
            I8 => Self::Raw(1),
            I16 | F16 => Self::Raw(2),
            I32 => Self::Raw(4),
            U8NORM => Self::Unorm(1),
            S8NORM => Self::Snorm(1),
            U16NORM => Self::Unorm(2),
            S16NORM => Self::Snorm(2),
            RGB10A2 => Self::Rgb10A2,
            SRGBA8 => Self::Srgb,
            RG11B10F | RG11B10F_RTZ => Self::Rg11B10 { nearest: code == RG11B10F },
            RGB9E5 | RGB9E5_RTZ => Self::Rgb9E5 { nearest: code == RGB9E5 },
            _ => return None,
        })
    }

    /// The size of one channel, or of the word that packed channels share.
    pub fn bytes(self) -> usize {
        match self {
            Self::Raw(bytes) | Self::Unorm(bytes) | Self::Snorm(bytes) => bytes,
            Self::Srgb => 1,
            Self::Rgb10A2 | Self::Rg11B10 { .. } | Self::Rgb9E5 { .. } => 4,
        }
    }

    /// One channel of an element, for a register of `bits` bits.
    pub fn unpack(self, raw: u32, channel: usize, bits: u32) -> u32 {
        let unorm = |raw: u32, bits| f64::from(raw & ones(bits)) / f64::from(ones(bits));
        let value = match self {
            Self::Raw(_) => return raw,
            Self::Unorm(bytes) => unorm(raw, 8 * bytes as u32),
            Self::Snorm(bytes) => {
                let bits = 8 * bytes as u32;
                (f64::from(sign_extend(raw, bits)) / f64::from(ones(bits - 1))).max(-1.0)
            }
            Self::Srgb if channel == 3 => unorm(raw, 8),
            Self::Srgb => {
                let encoded = unorm(raw, 8);
                let linear = if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) };
                // The hardware's table has 12 bits.
                f64::from(((linear * 4095.0).round() / 4095.0) as f32)
            }
            Self::Rgb10A2 => unorm(raw >> (10 * channel), RGB10A2_BITS[channel]),
            Self::Rg11B10 { .. } => {
                let fraction = RG11B10_FRACTION_BITS[channel];
                f16::from_bits(((raw >> (11 * channel) & ones(fraction + 5)) << (10 - fraction)) as u16).into()
            }
            Self::Rgb9E5 { .. } => f64::from(raw >> (9 * channel) & ones(9)) * 2f64.powi((raw >> 27) as i32 - 24),
        };
        narrow(value, bits)
    }

    /// The element that holds `channel`. `registers` has a value of `bits` bits for each channel.
    pub fn pack(self, registers: [u32; 4], channel: usize, bits: u32) -> u32 {
        let value = |channel: usize| widen(registers[channel], bits);
        match self {
            Self::Raw(_) => registers[channel],
            Self::Unorm(bytes) => to_unorm(value(channel), 8 * bytes as u32),
            Self::Snorm(bytes) => {
                let scale = f64::from(ones(8 * bytes as u32 - 1));
                (value(channel).clamp(-1.0, 1.0) * scale).round_ties_even() as i32 as u32
            }
            Self::Srgb if channel == 3 => to_unorm(value(3), 8),
            Self::Srgb => {
                let linear = saturate(value(channel));
                to_unorm(if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }, 8)
            }
            Self::Rgb10A2 => (0..4).fold(0, |word, i| word | to_unorm(value(i), RGB10A2_BITS[i]) << (10 * i)),
            Self::Rg11B10 { nearest } => {
                (0..3).fold(0, |word, i| word | small_float(value(i), RG11B10_FRACTION_BITS[i], nearest) << (11 * i))
            }
            Self::Rgb9E5 { nearest } => shared_exponent([0, 1, 2].map(value), nearest),
        }
    }
}

/// The power of two at or below a value that is not negative.
fn exponent_of(value: f64) -> i32 {
    (value.to_bits() >> 52) as i32 - 1023
}

/// An unsigned float. Finite values stay finite.
fn small_float(value: f64, fraction: u32, nearest: bool) -> u32 {
    let infinity = 31 << fraction;
    match value {
        _ if value.is_nan() => infinity | 1 << (fraction - 1),
        f64::INFINITY => infinity,
        ..=0.0 => 0,
        _ => {
            let exponent = exponent_of(value).max(-14);
            let steps = round(value * 2f64.powi(fraction as i32 - exponent), nearest);
            ((((exponent + 14) as u32) << fraction) + steps).min(infinity - 1)
        }
    }
}

fn shared_exponent(channels: [f64; 3], nearest: bool) -> u32 {
    const LARGEST: f64 = 65408.0;
    let channels = channels.map(|value| if value > 0.0 { value.min(LARGEST) } else { 0.0 });
    let brightest = channels.into_iter().fold(0.0, f64::max);
    let steps = |value: f64, exponent: i32| round(value * 2f64.powi(24 - exponent), nearest);
    let mut exponent = exponent_of(brightest).max(-16) + 16;
    exponent += i32::from(steps(brightest, exponent) > ones(9));
    (0..3).fold((exponent as u32) << 27, |word, i| word | steps(channels[i], exponent) << (9 * i))
}
