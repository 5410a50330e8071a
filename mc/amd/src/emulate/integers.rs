//! The semantics of integer and bitwise instructions.

use gpuas_mc::emulate::float::{Bfloat, Float, Half, relation};

use super::meaning::{Context, Meaning, Value, binary, flagged, general, modal, relations_named, ternary, test, unary};

pub trait Integer: Value + Ord + Into<i64> + Send + Sync {
    const RANGE: [i64; 2];

    /// With `clamp` a result saturates, and otherwise it wraps.
    #[inline]
    fn fitted(context: Context, exact: i64) -> Self {
        Self::of_raw(if context.clamps { exact.clamp(Self::RANGE[0], Self::RANGE[1]) } else { exact }.cast_unsigned())
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            const RANGE: [i64; 2] = [<$type>::MIN as i64, <$type>::MAX as i64];
        }
    )*};
}

integers!(u16, i16, u32, i32);

/// For a name without `v_` and its type, of 16 or 32 bits.
pub fn of_type<T: Integer>(stem: &str) -> Option<Meaning> {
    let count = |count: T| count.raw() as u32 % T::KIND.bits;
    let wrapped = |exact: i64| T::of_raw(exact.cast_unsigned());
    Some(match stem {
        "add" => modal(|x, a: T, b: T, ()| T::fitted(x, a.into() + b.into())),
        "sub" => modal(|x, a: T, b: T, ()| T::fitted(x, a.into() - b.into())),
        "mad" | "mad_legacy" => general(|x, a: T, b: T, c: T| T::fitted(x, a.into() * b.into() + c.into())),
        "mul_lo" => binary(move |a: T, b: T| wrapped(a.into().wrapping_mul(b.into()))),
        "mul_hi" => binary(move |a: T, b: T| wrapped(a.into().wrapping_mul(b.into()) >> 32)),
        "min" => binary(T::min),
        "max" => binary(T::max),
        "min3" => ternary(|a: T, b, c| a.min(b).min(c)),
        "max3" => ternary(|a: T, b, c| a.max(b).max(c)),
        "minmax" => ternary(|a: T, b, c| a.min(b).max(c)),
        "maxmin" => ternary(|a: T, b, c| a.max(b).min(c)),
        "med3" => ternary(|a: T, b, c| a.min(b).max(a.max(b).min(c))),
        "lshl" => binary(move |a: T, b: T| wrapped(a.into() << count(b))),
        "lshr" | "ashr" => binary(move |a: T, b: T| wrapped(a.into() >> count(b))),
        "bfe" => ternary(move |a: T, offset: T, width: T| wrapped(field::<T>(a.into() >> count(offset), count(width)))),
        "ffbh" => unary(|a: T| match if a.into() < 0 { !a.raw() } else { a.raw() } as u32 {
            0 => u32::MAX,
            bits => bits.leading_zeros(),
        }),
        "cvt_f16" => general(|x, a: T, (), ()| Half::rounded(a.into() as f64, x.rounding)),
        "cvt_f32" => modal(|x, a: T, (), ()| f32::rounded(a.into() as f64, x.rounding)),
        "cvt_f64" => unary(|a: T| a.into() as f64),
        _ => comparison::<T>(stem)?,
    })
}

/// The low bits, extended as the type is.
#[inline]
fn field<T: Integer>(value: i64, width: u32) -> i64 {
    match (width, T::RANGE[0] < 0) {
        (1.., true) => value << (64 - width) >> (64 - width),
        _ => value & ((1 << width) - 1),
    }
}

pub fn comparison<T: Value + Ord>(stem: &str) -> Option<Meaning> {
    let relations = relations_named(stem.strip_prefix("cmp_")?, false)?;
    Some(test(move |a: T, b: T| relation(a, b) & relations != 0))
}

fn product24<T: Integer>(a: T, b: T) -> i64 {
    field::<T>(a.into(), 24) * field::<T>(b.into(), 24)
}

/// The parts of a register, each of `width` bits.
fn parts<T: Integer>(value: u32, width: u32) -> impl Iterator<Item = i64> {
    (0..32 / width).map(move |part| field::<T>((value >> (part * width)).into(), width))
}

fn dot<T: Integer>(width: u32) -> Meaning {
    general(move |x, a: u32, b: u32, c: T| {
        T::fitted(x, parts::<T>(a, width).zip(parts::<T>(b, width)).map(|(a, b)| a * b).sum::<i64>() + c.into())
    })
}

pub fn dot_of_either_sign(width: u32, are_signed: [bool; 2]) -> Meaning {
    general(move |x, a: u32, b: u32, c: i32| {
        let part = |value: u32, at: u32, is_signed| {
            super::scalar::extend((value >> (at * width)).into(), width, is_signed).cast_signed()
        };
        let products = (0..32 / width).map(|at| part(a, at, are_signed[0]) * part(b, at, are_signed[1]));
        i32::fitted(x, products.sum::<i64>() + i64::from(c))
    })
}

/// With a sum of the factors' own type.
fn narrow_dot<F: Float + Value>() -> Meaning {
    ternary(|a: [F; 2], b: [F; 2], c: F| F::nearest(a[0].wide() * b[0].wide() + a[1].wide() * b[1].wide() + c.wide()))
}

fn float_dot<F: Float + Value>() -> Meaning {
    ternary(|a: [F; 2], b: [F; 2], c: f32| (a[0].wide() * b[0].wide() + a[1].wide() * b[1].wide() + c.wide()) as f32)
}

/// The sum of absolute differences. If it is `masked`, the parts in which `b` is zero are left out.
fn differences(a: u32, b: u32, width: u32, masked: bool) -> i64 {
    parts::<u32>(a, width)
        .zip(parts::<u32>(b, width))
        .filter(|&(_, b)| !masked || b != 0)
        .map(|(a, b)| (a - b).abs())
        .sum()
}

fn sum_of_differences(width: u32, masked: bool, shift: u32) -> Meaning {
    general(move |x, a: u32, b: u32, c: u32| u32::fitted(x, (differences(a, b, width, masked) << shift) + i64::from(c)))
}

/// Computes four sums of differences, each over a four-byte window that starts one byte after the last.
fn quad_differences(masked: bool) -> Meaning {
    general(move |x, a: u64, b: u32, c: u64| {
        let sum = |at: u32| differences((a >> (8 * at)) as u32, b, 8, masked) + i64::from((c >> (16 * at)) as u16);
        (0..4).map(|at| u16::fitted(x, sum(at)).raw() << (16 * at)).sum::<u64>()
    })
}

#[inline]
fn carried(context: Context, exact: i64) -> (u32, bool) {
    (u32::fitted(context, exact), exact >> 32 != 0)
}

fn funnel(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn permuted(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = funnel(high, low).to_le_bytes();
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match usize::from(selector) {
        byte @ ..8 => bytes[byte],
        half @ 8..12 => (bytes[2 * (half - 8) + 1].cast_signed() >> 7).cast_unsigned(),
        12 => 0,
        _ => 0xff,
    }))
}

/// The lanes below this one, in half of a mask.
fn lanes_below(context: Context, first: usize) -> u32 {
    (((1_u64 << context.lane) - 1) >> first) as u32
}

fn by_table<T: Value>(table: u64) -> Meaning {
    ternary(move |a: T, b: T, c: T| {
        let term = |row: u64| {
            [c, b, a].iter().enumerate().fold(u64::MAX, |term, (bit, value)| {
                term & if row >> bit & 1 == 1 { value.raw() } else { !value.raw() }
            })
        };
        T::of_raw((0..8).filter(|row| table >> row & 1 == 1).fold(0, |sum, row| sum | term(row)))
    })
}

/// For a whole name without `v_`. `table` is the truth table of `v_bitop3`.
pub fn named(name: &str, table: u64) -> Option<Meaning> {
    let long = i64::from;
    Some(match name {
        "mov_b32" | "movreld_b32" | "movrels_b32" | "movrelsd_b32" | "accvgpr_read_b32" | "accvgpr_write_b32"
        | "accvgpr_mov_b32" => unary(|a: u32| a),
        "mov_b64" => unary(|a: u64| a),
        "cndmask_b32" => general(|x, a: u32, b: u32, ()| if x.bit() { b } else { a }),
        "mov_b16" => unary(|a: u16| a),
        "cndmask_b16" => general(|x, a: u16, b: u16, ()| if x.bit() { b } else { a }),
        "not_b16" => unary(|a: u16| !a),
        "and_b16" => binary(|a: u16, b: u16| a & b),
        "or_b16" => binary(|a: u16, b: u16| a | b),
        "xor_b16" => binary(|a: u16, b: u16| a ^ b),
        "xor3_b32" => ternary(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "cvt_i32_i16" => unary(|a: i16| i32::from(a)),
        "cvt_u32_u16" => unary(|a: u16| u32::from(a)),
        "dot2_f16_f16" => narrow_dot::<Half>(),
        "dot2_bf16_bf16" => narrow_dot::<Bfloat>(),
        "not_b32" => unary(|a: u32| !a),
        "and_b32" => binary(|a: u32, b: u32| a & b),
        "or_b32" => binary(|a: u32, b: u32| a | b),
        "xor_b32" => binary(|a: u32, b: u32| a ^ b),
        "xnor_b32" => binary(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => ternary(|a: u32, b: u32, c: u32| a | b | c),
        "and_or_b32" => ternary(|a: u32, b: u32, c: u32| a & b | c),
        "bitop3_b32" => by_table::<u32>(table),
        "bitop3_b16" => by_table::<u16>(table),
        "bfi_b32" => ternary(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bfm_b32" => binary(|width: u32, offset: u32| (1_u32.wrapping_shl(width) - 1).wrapping_shl(offset)),
        "bfrev_b32" => unary(u32::reverse_bits),
        "ffbl_b32" => unary(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        "bcnt_u32_b32" => binary(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "mbcnt_lo_u32_b32" => general(|x, a: u32, b: u32, ()| (a & lanes_below(x, 0)).count_ones().wrapping_add(b)),
        "mbcnt_hi_u32_b32" => general(|x, a: u32, b: u32, ()| (a & lanes_below(x, 32)).count_ones().wrapping_add(b)),
        "alignbit_b32" => ternary(|a, b, count: u32| (funnel(a, b) >> (count % 32)) as u32),
        "alignbyte_b32" => ternary(|a, b, count: u32| (funnel(a, b) >> (count % 4 * 8)) as u32),
        "perm_b32" => ternary(permuted),
        "lshl_b64" => binary(u64::wrapping_shl),
        "lshr_b64" => binary(u64::wrapping_shr),
        "ashr_i64" => binary(i64::wrapping_shr),
        "lshl_or_b32" => ternary(|a: u32, count: u32, c: u32| a.wrapping_shl(count) | c),
        "lshl_add_u32" => ternary(|a: u32, count: u32, c: u32| a.wrapping_shl(count).wrapping_add(c)),
        "lshl_add_u64" => ternary(|a: u64, count: u32, c: u64| (a << (count % 8)).wrapping_add(c)),
        "add_lshl_u32" => ternary(|a: u32, b: u32, count: u32| a.wrapping_add(b).wrapping_shl(count)),
        "add3_u32" => ternary(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => ternary(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "add_co_u32" => flagged(move |x, a: u32, b: u32, ()| carried(x, long(a) + long(b))),
        "sub_co_u32" => flagged(move |x, a: u32, b: u32, ()| carried(x, long(a) - long(b))),
        "addc_co_u32" => flagged(move |x, a: u32, b: u32, ()| carried(x, long(a) + long(b) + i64::from(x.bit()))),
        "subb_co_u32" => flagged(move |x, a: u32, b: u32, ()| carried(x, long(a) - long(b) - i64::from(x.bit()))),
        "mul_u32_u24" | "mad_u32_u24" => {
            modal(|x, a: u32, b: u32, c: u32| u32::fitted(x, product24(a, b) + i64::from(c)))
        }
        "mul_i32_i24" | "mad_i32_i24" => {
            modal(|x, a: i32, b: i32, c: i32| i32::fitted(x, product24(a, b) + i64::from(c)))
        }
        "mul_hi_u32_u24" => binary(|a: u32, b: u32| (product24(a, b) >> 32) as u32),
        "mul_hi_i32_i24" => binary(|a: i32, b: i32| (product24(a, b) >> 32) as i32),
        "mad_u32_u16" => {
            general(|x, a: u16, b: u16, c: u32| u32::fitted(x, i64::from(a) * i64::from(b) + i64::from(c)))
        }
        "mad_i32_i16" => {
            general(|x, a: i16, b: i16, c: i32| i32::fitted(x, i64::from(a) * i64::from(b) + i64::from(c)))
        }
        "mad_u64_u32" => flagged(|x, a: u32, b: u32, c: u64| {
            let (sum, carry) = (u64::from(a) * u64::from(b)).overflowing_add(c);
            (if carry && x.clamps { u64::MAX } else { sum }, carry)
        }),
        // The second result is bit 64 of the sum.
        "mad_i64_i32" => flagged(|x, a: i32, b: i32, c: i64| {
            let product = i64::from(a) * i64::from(b);
            (if x.clamps { product.saturating_add(c) } else { product.wrapping_add(c) }, product.saturating_add(c) < 0)
        }),
        "lerp_u8" => ternary(|a: u32, b: u32, c: u32| {
            let [a, b, c] = [a, b, c].map(|bytes| bytes.to_le_bytes().map(u16::from));
            u32::from_le_bytes(std::array::from_fn(|at| ((a[at] + b[at] + c[at] % 2) / 2) as u8))
        }),
        "sad_u8" => sum_of_differences(8, false, 0),
        "sad_hi_u8" => sum_of_differences(8, false, 16),
        "sad_u16" => sum_of_differences(16, false, 0),
        "sad_u32" => sum_of_differences(32, false, 0),
        "msad_u8" => sum_of_differences(8, true, 0),
        "qsad_pk_u16_u8" => quad_differences(false),
        "mqsad_pk_u16_u8" => quad_differences(true),
        "dot2_i32_i16" | "dot2c_i32_i16" => dot::<i32>(16),
        "dot4_i32_i8" | "dot4c_i32_i8" => dot::<i32>(8),
        "dot8_i32_i4" | "dot8c_i32_i4" => dot::<i32>(4),
        "dot2_u32_u16" => dot::<u32>(16),
        "dot4_u32_u8" => dot::<u32>(8),
        "dot8_u32_u4" => dot::<u32>(4),
        "dot2_f32_f16" | "dot2c_f32_f16" => float_dot::<Half>(),
        "dot2_f32_bf16" | "dot2c_f32_bf16" => float_dot::<Bfloat>(),
        "cvt_f32_bf16" => unary(|a: Bfloat| a.wide() as f32),
        "cvt_off_f32_i4" => unary(|a: i32| field::<i32>(a.into(), 4) as f32 / 16.0),
        "cvt_pk_u16_u32" => binary(|a: u32, b| [a, b].map(|value| value.min(0xffff) as u16)),
        "cvt_pk_i16_i32" => binary(|a: i32, b| [a, b].map(|value| value.clamp(-0x8000, 0x7fff) as i16)),
        "sat_pk_u8_i16" => unary(|a: [i16; 2]| u16::from_le_bytes(a.map(|value| value.clamp(0, 0xff) as u8))),
        "ashr_pk_i8_i32" => ternary(|a: i32, b, count: u32| {
            u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(count).clamp(-128, 127) as u8))
        }),
        "ashr_pk_u8_i32" => ternary(|a: i32, b, count: u32| {
            u16::from_le_bytes([a, b].map(|value| value.wrapping_shr(count).clamp(0, 255) as u8))
        }),
        "prng_b32" => unary(|a: u32| a << 1 ^ ((a >> 31) * 197)),
        _ => {
            let byte: u32 = name.strip_prefix("cvt_f32_ubyte")?.parse().ok()?;
            unary(move |a: u32| f32::from((a >> (8 * byte)) as u8))
        }
    })
}
