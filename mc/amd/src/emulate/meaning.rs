//! The semantics of vector ALU operations. A `Meaning` is a per-lane function of typed values, compiled into a loop
//! over the lanes.

use gpuas_mc::emulate::float::{Bfloat, Float, Half, Rounding};
use gpuas_mc::emulate::vectorized;
use gpuas_mc::isa::float::Format;

use super::lower::Reading;
use super::wave::{LANES, Lanes};

/// What modifiers, constants and the float modes need to know of a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    /// 0 for a source or result that is absent, and 1 for a bit in a mask.
    pub bits: u32,
    pub reading: Reading,
    /// Whether MODE rounds it and flushes its denormals.
    pub is_float: bool,
}

pub trait Value: Copy + 'static {
    const KIND: Kind;
    fn of_raw(bits: u64) -> Self;
    fn raw(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $bits:literal, $reading:expr, $is_float:literal, $from:expr, $into:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind { bits: $bits, reading: $reading, is_float: $is_float };

            #[inline]
            fn of_raw(bits: u64) -> Self {
                ($from)(bits)
            }

            #[inline]
            fn raw(self) -> u64 {
                ($into)(self)
            }
        }
    )*};
}

values! {
    (): 0, Reading::Word, false, |_| (), |()| 0;
    bool: 1, Reading::Word, false, |bits| bits != 0, u64::from;
    u16: 16, Reading::Word, false, |bits| bits as u16, u64::from;
    i16: 16, Reading::Word, false, |bits| bits as i16, |value| u64::from(value as u16);
    u32: 32, Reading::Word, false, |bits| bits as u32, u64::from;
    i32: 32, Reading::Word, false, |bits| bits as i32, |value| u64::from(value as u32);
    u64: 64, Reading::Unsigned64, false, u64::from, u64::from;
    i64: 64, Reading::Signed64, false, u64::cast_signed, i64::cast_unsigned;
    Half: 16, Reading::Float(Format::F16), true, Half::of_bits, Half::bits;
    Bfloat: 16, Reading::Float(Format::Bf16), false, Bfloat::of_bits, Bfloat::bits;
    f32: 32, Reading::Float(Format::F32), true, f32::of_bits, f32::bits;
    f64: 64, Reading::Float(Format::F64), true, f64::of_bits, f64::bits;
}

/// Two 16-bit values in a register, the low one first.
impl<T: Value> Value for [T; 2] {
    const KIND: Kind = Kind { bits: 32, is_float: false, ..T::KIND };

    fn of_raw(bits: u64) -> Self {
        [bits, bits >> 16].map(T::of_raw)
    }

    fn raw(self) -> u64 {
        self[0].raw() | self[1].raw() << 16
    }
}

/// A float whose denormals are kept, whatever MODE says.
#[derive(Clone, Copy)]
pub struct Exact<F>(pub F);

impl<F: Value> Value for Exact<F> {
    const KIND: Kind = Kind { is_float: false, ..F::KIND };

    fn of_raw(bits: u64) -> Self {
        Self(F::of_raw(bits))
    }

    fn raw(self) -> u64 {
        self.0.raw()
    }
}

/// What a lane has beside its sources.
#[derive(Clone, Copy)]
pub struct Context {
    pub rounding: Rounding,
    pub clamps: bool,
    /// The carry, or the condition.
    pub mask: u64,
    pub lane: usize,
}

impl Context {
    #[inline]
    pub fn bit(self) -> bool {
        self.mask >> self.lane & 1 == 1
    }
}

/// The low and the high register of each source.
pub type Sources<'a> = [[&'a Lanes; 2]; 3];

pub struct Results {
    pub words: [Lanes; 2],
    pub mask: u64,
}

type Loop = dyn Fn(&Sources, Context, &mut Results) + Send + Sync;

pub struct Meaning {
    pub sources: [Kind; 3],
    pub result: Kind,
    pub run: Box<Loop>,
}

#[inline(always)]
fn each_lane<A: Value, B: Value, C: Value, R: Value, M: Value>(
    [a, b, c]: &Sources,
    context: Context,
    results: &mut Results,
    function: &impl Fn(Context, A, B, C) -> (R, M),
) {
    #[inline(always)]
    fn read<T: Value>([low, high]: &[&Lanes; 2], lane: usize) -> T {
        T::of_raw(u64::from(low[lane]) | if T::KIND.bits == 64 { u64::from(high[lane]) << 32 } else { 0 })
    }
    let mut flags = [0; LANES];
    for (lane, flag) in flags.iter_mut().enumerate() {
        let (result, bit) = function(Context { lane, ..context }, read(a, lane), read(b, lane), read(c, lane));
        results.words[0][lane] = result.raw() as u32;
        if R::KIND.bits == 64 {
            results.words[1][lane] = (result.raw() >> 32) as u32;
        }
        *flag = bit.raw() as u8;
    }
    if M::KIND.bits != 0 {
        // The product gathers the low bits of eight bytes in its top byte.
        let gathered = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        results.mask = flags.as_chunks().0.iter().rev().fold(0, |mask, bytes| mask << 8 | gathered(bytes));
    }
}

/// With a second result: a bit of a mask, or nothing.
pub fn flagged<A: Value, B: Value, C: Value, R: Value, M: Value>(
    function: impl Fn(Context, A, B, C) -> (R, M) + Send + Sync + 'static,
) -> Meaning {
    let run = move |sources: &Sources, context: Context, results: &mut Results| {
        each_lane(sources, context, results, &function)
    };
    Meaning { sources: [A::KIND, B::KIND, C::KIND], result: R::KIND, run: Box::new(run) }
}

/// Builds an operation that depends on the rounding mode or on `clamp`. The common case gets its own loop.
pub fn modal<A: Value, B: Value, C: Value, R: Value>(
    function: impl Fn(Context, A, B, C) -> R + Send + Sync + 'static,
) -> Meaning {
    let function = move |context, a, b, c| (function(context, a, b, c), ());
    let run = move |sources: &Sources, context: Context, results: &mut Results| match context {
        Context { rounding: Rounding::Nearest, clamps: false, .. } => {
            vectorized(
                #[inline(always)]
                || {
                    each_lane(
                        sources,
                        Context { rounding: Rounding::Nearest, clamps: false, ..context },
                        results,
                        &function,
                    )
                },
            );
        }
        _ => each_lane(sources, context, results, &function),
    };
    Meaning { sources: [A::KIND, B::KIND, C::KIND], result: R::KIND, run: Box::new(run) }
}

pub fn general<A: Value, B: Value, C: Value, R: Value>(
    function: impl Fn(Context, A, B, C) -> R + Send + Sync + 'static,
) -> Meaning {
    flagged(move |context, a, b, c| (function(context, a, b, c), ()))
}

pub fn ternary<A: Value, B: Value, C: Value, R: Value>(
    function: impl Fn(A, B, C) -> R + Send + Sync + 'static,
) -> Meaning {
    general(move |_, a, b, c| function(a, b, c))
}

pub fn binary<A: Value, B: Value, R: Value>(function: impl Fn(A, B) -> R + Send + Sync + 'static) -> Meaning {
    general(move |_, a, b, ()| function(a, b))
}

pub fn unary<A: Value, R: Value>(function: impl Fn(A) -> R + Send + Sync + 'static) -> Meaning {
    general(move |_, a, (), ()| function(a))
}

pub fn test<A: Value, B: Value>(function: impl Fn(A, B) -> bool + Send + Sync + 'static) -> Meaning {
    flagged(move |_, a, b, ()| ((), function(a, b)))
}

/// The set of [`gpuas_mc::emulate::float::relation`]s for which a comparison is true.
pub fn relations_named(name: &str, is_float: bool) -> Option<u8> {
    const NAMES: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
    let name = match name {
        "ne" if !is_float => "lg",
        "t" => "tru",
        name => name,
    };
    NAMES.iter().position(|&known| known == name).map(|set| set as u8)
}
