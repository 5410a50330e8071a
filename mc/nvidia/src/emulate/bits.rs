//! Bitwise operations and shifts.

use super::Semantics;
use super::lower::{Lowered, Lowering, Run};
use crate::sass::name;

#[inline]
pub fn extend(value: u32, bits: u32, is_signed: bool) -> i64 {
    let top = value << (32 - bits);
    if is_signed { (top.cast_signed() >> (32 - bits)).into() } else { (top >> (32 - bits)).into() }
}

pub fn low_bits(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

/// The byte that each byte of a result takes, in the modes after the first. `first` is the low two bits of the selector.
fn permuted_byte(mode: u64, first: u32, byte: u32) -> u32 {
    match mode {
        1 => first + byte,
        2 => first.wrapping_sub(byte) % 8,
        3 => first,
        4 => first.max(byte),
        5 => first.min(byte),
        _ => first % 2 * 2 + byte % 2,
    }
}

/// The function of three words that a table of 8 bits stands for.
pub fn lookup(table: u64) -> impl Fn(u32, u32, u32) -> u32 + Copy + Send + Sync + 'static {
    let rows: [u32; 8] = std::array::from_fn(|row| (table as u32 >> row & 1).wrapping_neg());
    let choose = |by: u32, if_set: u32, if_clear: u32| by & if_set | !by & if_clear;
    move |a, b, c| {
        let pair = |first: usize| choose(c, rows[first + 1], rows[first]);
        choose(a, choose(b, pair(6), pair(4)), choose(b, pair(2), pair(0)))
    }
}

/// What `SHF` does to the pair of `c` and `a`.
pub struct Funnel {
    /// The maximum shift amount.
    pub bits: u32,
    pub is_signed: bool,
    pub is_left: bool,
    pub is_high: bool,
    pub wraps: bool,
}

impl<A: Semantics> Lowering<'_, A> {
    pub fn shift_pair(&self, Funnel { bits, is_signed, is_left, is_high, wraps }: Funnel) -> Lowered<Run<A>> {
        self.plain(move |a, b, c| {
            let (value, count) = (u64::from(c) << 32 | u64::from(a), if wraps { b % bits } else { b.min(bits) });
            let right = if is_signed {
                value.cast_signed().unbounded_shr(count).cast_unsigned()
            } else {
                value.unbounded_shr(count)
            };
            (if is_left { value.unbounded_shl(count) } else { right } >> if is_high { 32 } else { 0 }) as u32
        })
    }

    pub fn permutation(&self) -> Lowered<Run<A>> {
        let mode = self.own(name::MODE);
        self.plain(move |a, b, c| {
            let bytes = (u64::from(c) << 32 | u64::from(a)).to_le_bytes();
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| match (mode, b >> (4 * byte) & 15) {
                (0, from @ 8..) => (bytes[from as usize % 8].cast_signed() >> 7).cast_unsigned(),
                (0, from) => bytes[from as usize],
                _ => bytes[permuted_byte(mode, b % 4, byte) as usize],
            }))
        })
    }

    /// `FLO`, of a source with these bits inverted.
    pub fn leading_one(&self, inverted: u32) -> Lowered<Run<A>> {
        let (gives_shift, is_signed) = (self.is(name::SH), self.is(name::TYPE));
        self.plain(move |_, b, _| match b ^ inverted ^ (extend(b ^ inverted, 32, is_signed) >> 32) as u32 {
            0 => u32::MAX,
            bits if gives_shift => bits.leading_zeros(),
            bits => bits.ilog2(),
        })
    }
}
