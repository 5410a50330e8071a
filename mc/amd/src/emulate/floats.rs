//! The semantics of float instructions and of conversions.

use std::f64::consts::TAU;

use gpuas_mc::emulate::float::{Bfloat, Float, Half, Rounding, exponent_of, power_of_two, relation};

use super::meaning::{
    Context, Exact, Meaning, Value, binary, flagged, general, modal, relations_named, ternary, test, unary,
};

/// For a name without `v_` and its type.
pub fn of_type<F: Float + Value>(stem: &str) -> Option<Meaning> {
    let exact = |function: fn(f64) -> f64| unary(move |a: F| F::nearest(function(a.wide())));
    // For 32 bits, these functions flush denormals.
    let flush = |value: F| if F::BITS == 32 { value.flushed() } else { value };
    let approximate = |function: fn(f64) -> f64, infinity: Option<F>| {
        unary(move |a: F| match flush(F::nearest(function(flush(a).wide()))) {
            result if result.wide().is_finite() || result.wide().is_nan() => result,
            result => infinity.map_or(result, |limit| F::nearest(limit.wide().copysign(result.wide()))),
        })
    };
    let (zero, largest) = (F::of_bits(0), F::of_bits(F::nearest(f64::INFINITY).bits() - 1));
    let (name, infinity) = match stem.rsplit_once('_') {
        Some((name @ ("rcp" | "rsq" | "log"), "clamp")) => (name, Some(largest)),
        Some((name @ ("rcp" | "rsq"), "legacy")) => (name, Some(zero)),
        Some(("fma", "legacy")) if F::BITS == 32 => (stem, None),
        Some((name @ ("log" | "exp" | "fma" | "div_fixup"), "legacy")) | Some((name, "iflag")) => (name, None),
        _ => (stem, None),
    };
    Some(match name {
        "add" => modal(|x, a: F, b: F, ()| a.sum(b, x.rounding)),
        "sub" => modal(|x, a: F, b: F, ()| a.sum(b.negated(), x.rounding)),
        "mul" => modal(|x, a: F, b: F, ()| a.product(b, x.rounding)),
        "fma" | "fmac" | "fmamk" | "fmaak" => modal(|x, a: F, b: F, c: F| a.fused(b, c, x.rounding)),
        "mad_legacy" | "mac_legacy" if F::BITS == 32 => {
            general(|x, a: F, b: F, c: F| unfused(x, legacy_product(x, a, b), c))
        }
        "mad" | "mac" | "madmk" | "madak" | "mad_legacy" => {
            modal(|x, a: F, b: F, c: F| unfused(x, a.flushed().product(b.flushed(), x.rounding), c))
        }
        "fma_legacy" | "fmac_legacy" => general(|x, a: F, b: F, c: F| {
            if a.wide() == 0.0 || b.wide() == 0.0 {
                F::of_bits(0).sum(c, x.rounding)
            } else {
                a.fused(b, c, x.rounding)
            }
        }),
        "mul_legacy" => general(|x, a: F, b: F, ()| legacy_product(x, a, b)),
        "min" => binary(F::least),
        "max" => binary(F::greatest),
        "min_legacy" => binary(|a: F, b: F| if a.wide() < b.wide() { a } else { b }),
        "max_legacy" => binary(|a: F, b: F| if a.wide() >= b.wide() { a } else { b }),
        "min3" => ternary(|a: F, b, c| a.least(b).least(c)),
        "max3" => ternary(|a: F, b, c| a.greatest(b).greatest(c)),
        "minmax" => ternary(|a: F, b, c| a.least(b).greatest(c)),
        "maxmin" => ternary(|a: F, b, c| a.greatest(b).least(c)),
        "minimum" => binary(|a: F, b| any_nan([a, b]).unwrap_or(a.least(b))),
        "maximum" => binary(|a: F, b| any_nan([a, b]).unwrap_or(a.greatest(b))),
        "minimum3" => ternary(|a: F, b, c| any_nan([a, b, c]).unwrap_or(a.least(b).least(c))),
        "maximum3" => ternary(|a: F, b, c| any_nan([a, b, c]).unwrap_or(a.greatest(b).greatest(c))),
        "minimummaximum" => ternary(|a: F, b, c| any_nan([a, b, c]).unwrap_or(a.least(b).greatest(c))),
        "maximumminimum" => ternary(|a: F, b, c| any_nan([a, b, c]).unwrap_or(a.greatest(b).least(c))),
        "med3" => ternary(|a: F, b, c| {
            any_nan([a, b, c]).map_or(a.least(b).greatest(a.greatest(b).least(c)), |_| a.least(b).least(c))
        }),
        "trunc" => exact(f64::trunc),
        "ceil" => exact(f64::ceil),
        "floor" => exact(f64::floor),
        "rndne" => exact(f64::round_ties_even),
        "fract" => unary(|a: F| match F::nearest(a.wide() - a.wide().floor()) {
            whole if whole.wide() == 1.0 => F::of_bits(whole.bits() - 1),
            part => part,
        }),
        "rcp" => approximate(f64::recip, infinity),
        "rsq" => approximate(|a| a.sqrt().recip(), infinity),
        "sqrt" => approximate(f64::sqrt, infinity),
        "exp" => approximate(f64::exp2, infinity),
        "log" => approximate(f64::log2, infinity),
        "sin" => exact(sine_of_turns),
        "cos" => exact(|turns| sine_of_turns(0.25 - (turns - turns.round()).abs())),
        "ldexp" if F::BITS == 16 => general(|x, a: F, b: i16, ()| scaled(a, b.into(), x.rounding)),
        "ldexp" => general(|x, a: F, b: i32, ()| scaled(a, b, x.rounding)),
        "frexp_mant" => unary(|a: F| scaled(a, -frexp_exponent(a), Rounding::Nearest)),
        "frexp_exp_i32" => unary(frexp_exponent::<F>),
        "frexp_exp_i16" => unary(|a: F| frexp_exponent(a) as i16),
        "div_scale" => flagged(|_, Exact(value): Exact<F>, Exact(denominator), Exact(numerator)| {
            let (doublings, is_owed) = division_scale(value, denominator, numerator);
            (
                Exact(doublings.map_or(F::nearest(f64::NAN), |doublings| scaled(value, doublings, Rounding::Nearest))),
                is_owed,
            )
        }),
        "div_fmas" => general(|x, Exact(a): Exact<F>, Exact(b), Exact(c): Exact<F>| {
            let scale = if c.wide().abs() >= 2.0 { division_step::<F>() } else { -division_step::<F>() };
            if x.bit() { a.fused_and_scaled(b, c, scale, x.rounding) } else { a.fused(b, c, x.rounding) }
        }),
        "div_fixup" => ternary(division_fixup::<F>),
        "trig_preop" => binary(two_over_pi),
        "cubeid" => ternary(|x, y, z| cube_face(x, y, z)[0]),
        "cubesc" => ternary(|x, y, z| cube_face(x, y, z)[1]),
        "cubetc" => ternary(|x, y, z| cube_face(x, y, z)[2]),
        "cubema" => ternary(|x, y, z| cube_face(x, y, z)[3]),
        "cvt_f16" => general(|x, a: F, (), ()| Half::rounded(a.wide(), x.rounding)),
        "cvt_f32" => modal(|x, a: F, (), ()| f32::rounded(a.wide(), x.rounding)),
        "cvt_f64" => unary(F::wide),
        "cvt_i32" => unary(|a: F| a.wide() as i32),
        "cvt_u32" => unary(|a: F| a.wide() as u32),
        "cvt_i16" => unary(|a: F| a.wide() as i16),
        "cvt_u16" => unary(|a: F| a.wide() as u16),
        "cvt_rpi_i32" => unary(|a: F| (a.wide() + 0.5).floor() as i32),
        "cvt_flr_i32" => unary(|a: F| a.wide().floor() as i32),
        "cvt_norm_i16" => unary(signed_norm::<F>),
        "cvt_norm_u16" => unary(unsigned_norm::<F>),
        "cvt_pknorm_i16" => binary(|a: F, b| [a, b].map(signed_norm)),
        "cvt_pknorm_u16" => binary(|a: F, b| [a, b].map(unsigned_norm)),
        "cvt_pkrtz_f16" => binary(|a: F, b| [a, b].map(|value| Half::rounded(value.wide(), Rounding::Zero))),
        "cvt_pk_f16" => general(|x, a: F, b, ()| [a, b].map(|value| Half::rounded(value.wide(), x.rounding))),
        "cvt_pk_i16" => binary(|a: F, b| [a, b].map(|value| value.wide() as i16)),
        "cvt_pk_u16" => binary(|a: F, b| [a, b].map(|value| value.wide() as u16)),
        "cvt_pk_bf16" => binary(|a: F, b| [a, b].map(|value| Bfloat::nearest(value.wide()))),
        "cvt_pk_u8" | "cvt_pkaccum_u8" => ternary(|a: F, byte: u32, old: u32| {
            old & !(0xff << (byte % 4 * 8)) | u32::from(a.wide().round_ties_even() as u8) << (byte % 4 * 8)
        }),
        "pack_b32" => binary(|a: F, b| [a, b]),
        "cmp_class" => test(|Exact(a): Exact<F>, classes: u32| classes >> class_of(a) & 1 == 1),
        _ => {
            let relations = relations_named(name.strip_prefix("cmp_")?, true)?;
            test(move |a: F, b: F| relation(a.wide(), b.wide()) & relations != 0)
        }
    })
}

/// `v_mad` rounds its product, and flushes denormals.
#[inline]
fn unfused<F: Float>(context: Context, product: F, addend: F) -> F {
    product.flushed().sum(addend.flushed(), context.rounding).flushed()
}

/// Zero times anything is zero.
fn legacy_product<F: Float>(context: Context, a: F, b: F) -> F {
    if a.wide() == 0.0 || b.wide() == 0.0 { F::of_bits(0) } else { a.product(b, context.rounding) }
}

fn any_nan<F: Float, const N: usize>(values: [F; N]) -> Option<F> {
    values.into_iter().find(|value| value.wide().is_nan())
}

fn sine_of_turns(turns: f64) -> f64 {
    let near = if turns.abs() <= 0.5 { turns } else { turns - turns.round() };
    (TAU * if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near }).sin()
}

fn scaled<F: Float>(value: F, doublings: i32, rounding: Rounding) -> F {
    if value.wide() == 0.0 {
        value
    } else {
        value.fused_and_scaled(F::nearest(1.0), F::of_bits(0), doublings, rounding)
    }
}

fn frexp_exponent<F: Float>(value: F) -> i32 {
    if value.wide() == 0.0 || !value.wide().is_finite() { 0 } else { exponent_of(value.wide()) + 1 }
}

fn signed_norm<F: Float>(value: F) -> i16 {
    (value.wide().clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16
}

fn unsigned_norm<F: Float>(value: F) -> u16 {
    (value.wide() * 65535.0).round_ties_even() as u16
}

/// The bit that `v_cmp_class` tests.
fn class_of<F: Float>(value: F) -> u32 {
    let (wide, is_quiet) = (value.wide(), value.bits() >> (F::FRACTION - 1) & 1 == 1);
    let size = u32::from(wide != 0.0) + u32::from(value.flushed().wide() != 0.0) + u32::from(wide.is_infinite());
    if wide.is_nan() {
        is_quiet.into()
    } else if wide.is_sign_negative() {
        5 - size
    } else {
        6 + size
    }
}

fn biased_exponent<F: Float>(value: F) -> i32 {
    ((value.bits() & !F::SIGN) >> F::FRACTION) as i32
}

fn division_step<F: Float>() -> i32 {
    2 * F::BITS as i32
}

/// How to scale `value`, which is one of the other two, so that a division keeps clear of overflow and denormals; and
/// whether that changes the quotient.
fn division_scale<F: Float>(value: F, denominator: F, numerator: F) -> (Option<i32>, bool) {
    let (step, far_apart) = (division_step::<F>(), if F::BITS == 32 { 96 } else { 768 });
    let is_small = |value: f64| value.abs() < power_of_two(F::LEAST_EXPONENT);
    let only = |one: F, doublings| Some(if value.wide() == one.wide() { doublings } else { 0 });
    let (below, above) = (denominator.wide(), numerator.wide());
    match (is_small(below.recip()), is_small(above / below)) {
        _ if below == 0.0 || above == 0.0 => (None, false),
        _ if biased_exponent(numerator) - biased_exponent(denominator) >= far_apart => (only(denominator, step), true),
        _ if is_small(below) => (Some(step), false),
        (true, true) => (only(denominator, -step), true),
        (true, false) => (Some(-step), false),
        (false, true) => (only(numerator, step), true),
        _ if biased_exponent(numerator) <= F::FRACTION as i32 + 1 => (Some(step), false),
        _ => (Some(0), false),
    }
}

fn division_fixup<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (below, above) = (denominator.wide(), numerator.wide());
    let vanishes =
        biased_exponent(numerator) - biased_exponent(denominator) < F::LEAST_EXPONENT - F::FRACTION as i32 - 1;
    let size = match () {
        _ if below == 0.0 || above == 0.0 || !below.is_finite() || !above.is_finite() => above / below,
        _ if vanishes => 0.0,
        _ if quotient.wide().is_finite() => quotient.wide(),
        _ => f64::INFINITY,
    };
    F::nearest(size.copysign(below.signum() * above.signum()))
}

/// The first 1,216 bits after the point of 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// 53 of those bits, from where they begin to matter to the reduction of `angle`.
fn two_over_pi(angle: f64, segment: u32) -> f64 {
    const KNOWN_BITS: usize = 1201;
    let exponent = biased_exponent(angle);
    let first = 53 * (segment as usize % 32) + (exponent - 1077).max(0) as usize;
    let bit = |at: usize| if at < KNOWN_BITS { TWO_OVER_PI[at / 64] >> (63 - at % 64) & 1 } else { 0 };
    let bits = (first..first + 53).fold(0, |bits, at| bits << 1 | bit(at));
    scaled(bits as f64, -53 - first as i32 + if exponent >= 1968 { 128 } else { 0 }, Rounding::Nearest)
}

/// The face's number, the two coordinates on it, and twice the major axis.
fn cube_face(x: f32, y: f32, z: f32) -> [f32; 4] {
    let flipped = |value: f32, axis: f32| if axis < 0.0 { -value } else { value };
    let face = |first: f32, axis: f32| first + f32::from(axis < 0.0);
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), flipped(x, z), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), x, flipped(z, y), 2.0 * y]
    } else {
        [face(0.0, x), flipped(-z, x), -y, 2.0 * x]
    }
}
