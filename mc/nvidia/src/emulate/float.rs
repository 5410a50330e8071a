//! Arithmetic on floats and doubles.

use gpuas_mc::emulate::float::{Float, Rounding, relation};

use super::Semantics;
use super::lower::{Lowered, Lowering, Run, lanes, mask, simple};
use super::warp::{Lanes, Source, Warp, flag};
use crate::sass::{name, tag};

/// The one NaN that arithmetic on floats gives.
pub const NAN: u32 = 0x7fff_ffff;

#[derive(Clone, Copy)]
pub struct FloatSource {
    source: Source,
    kept: u64,
    flipped: u64,
    flushes: bool,
}

#[inline]
fn canonical(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() { NAN } else { bits }
}

impl FloatSource {
    #[inline]
    fn of_word<F: Float>(self, bits: u32) -> F {
        F::of_bits((bits & self.kept as u32 ^ self.flipped as u32).into())
    }

    #[inline]
    pub fn read<F: Float>(self, warp: &Warp<impl Semantics>) -> Lanes<F> {
        let values = match F::BITS {
            64 => warp.read_wide(self.source, true).map(|bits| F::of_bits(bits & self.kept ^ self.flipped)),
            _ => warp.read(self.source).map(|bits| self.of_word(bits)),
        };
        if self.flushes { values.map(F::flushed) } else { values }
    }
}

/// The condition flags of a float. A NaN sets both the zero and sign flags.
pub fn flags_of(value: f64) -> u32 {
    if value.is_nan() { flag::ZERO | flag::SIGN } else { u32::from(value == 0.0) | u32::from(value < 0.0) << 1 }
}

/// With `.FMZ`, zero times anything is zero.
pub fn factors<F: Float>(a: F, b: F, zero_wins: bool) -> (F, F) {
    if zero_wins && (a.wide() == 0.0 || b.wide() == 0.0) { (F::of_bits(0), F::of_bits(0)) } else { (a, b) }
}

#[inline]
pub fn extreme<F: Float>(a: F, b: F, wants_smaller: bool, nan_wins: bool) -> F {
    match [a, b].into_iter().find(|value| nan_wins && value.wide().is_nan()) {
        Some(nan) => nan,
        None if wants_smaller => a.least(b),
        None => a.greatest(b),
    }
}

/// The lanes in which two floats stand in one of some relations.
#[inline]
pub fn compare<F: Float>(a: Lanes<F>, b: Lanes<F>, relations: u8) -> u32 {
    mask(|lane| relation(a[lane].wide(), b[lane].wide()) & relations != 0)
}

impl<A: Semantics> Lowering<'_, A> {
    pub fn flushes(&self) -> bool {
        self.is(name::FTZ) || self.is(name::DENORMALS) || self.inst.has(tag::TRANSCENDENTAL)
    }

    pub fn zero_wins(&self) -> bool {
        self.own(name::DENORMALS) == 2
    }

    /// The field of a double's immediate may hold only its high word.
    pub fn float_source(&self, field: u16, bits: u32) -> Lowered<Source> {
        let mut parts =
            self.inst.operands.iter().filter(|operand| (operand.name, operand.part) == (field, name::VALUE));
        let is_high_word =
            parts.any(|operand| bits == 64 && self.kernel.code.machine.isa.field(operand.field).width == 32);
        Ok(match self.sized_source(field, bits.max(32) as usize / 8)? {
            Source::Value(value) if is_high_word => Source::Value(value << 32),
            source => source,
        })
    }

    pub fn float_sources<F: Float>(&self) -> Lowered<[FloatSource; 3]> {
        let [a, b, c] = [name::A, name::B, name::C].map(|field| {
            let sign_if = |mark| u64::from(self.marked(field, mark)) * F::SIGN;
            let source = self.float_source(field, F::BITS)?;
            Ok(FloatSource { source, kept: !sign_if(name::ABS), flipped: sign_if(name::NEG), flushes: self.flushes() })
        });
        Ok([a?, b?, c?])
    }

    /// Writes floats through `.SAT` and `.FTZ`.
    pub fn float_result<F: Float>(&self) -> Lowered<impl Fn(&mut Warp<A>, Lanes<F>) + use<A, F>> {
        let (result, saturates, flushes, sets_flags) =
            (self.result()?, self.is(name::SAT), self.flushes(), self.is(name::CC));
        Ok(move |warp: &mut Warp<A>, mut values: Lanes<F>| {
            if saturates {
                values = values.map(F::saturated);
            }
            if flushes {
                values = values.map(F::flushed);
            }
            if F::BITS == 64 {
                warp.write_wide(result, &values.map(F::bits), true);
            } else {
                warp.write(result, &values.map(|value| canonical(value.bits() as u32)));
            }
            if sets_flags {
                warp.write_flags(&values.map(|value| flags_of(value.wide())));
            }
        })
    }

    pub fn arithmetic<F: Float>(
        &self,
        function: impl Fn(F, F, F, Rounding) -> F + Send + Sync + 'static,
    ) -> Lowered<Run<A>> {
        let (sources, write, rounding) = (self.float_sources::<F>()?, self.float_result()?, self.rounding());
        let is_plain = F::BITS == 32
            && rounding == Rounding::Nearest
            && ![name::SAT, name::CC].iter().any(|&field| self.is(field));
        if is_plain && !self.flushes() {
            let result = self.result()?;
            return simple(move |warp| {
                let [a, b, c] =
                    [warp.read(sources[0].source), warp.read(sources[1].source), warp.read(sources[2].source)];
                let values = lanes(|lane| {
                    let read = |at: usize, words: &Lanes| sources[at].of_word::<F>(words[lane]);
                    canonical(function(read(0, &a), read(1, &b), read(2, &c), Rounding::Nearest).bits() as u32)
                });
                warp.write(result, &values);
            });
        }
        simple(move |warp| {
            let [a, b, c] = [sources[0].read(warp), sources[1].read(warp), sources[2].read(warp)];
            match rounding {
                Rounding::Nearest => write(warp, lanes(|lane| function(a[lane], b[lane], c[lane], Rounding::Nearest))),
                _ => write(warp, lanes(|lane| function(a[lane], b[lane], c[lane], rounding))),
            }
        })
    }

    pub fn float_extreme<F: Float>(&self, nan_wins: bool) -> Lowered<Run<A>> {
        let ([a, b, _], write, smaller) =
            (self.float_sources::<F>()?, self.float_result()?, self.predicate(name::SMALLER));
        simple(move |warp| {
            let (a, b, smaller) = (a.read::<F>(warp), b.read(warp), warp.test(smaller));
            write(warp, lanes(|lane| extreme(a[lane], b[lane], smaller >> lane & 1 == 1, nan_wins)));
        })
    }

    pub fn fused_product(&self) -> Lowered<Run<A>> {
        if !self.zero_wins() {
            return self.arithmetic(f32::fused);
        }
        self.arithmetic(|a: f32, b, c, rounding| {
            let (a, b) = factors(a, b, true);
            a.fused(b, c, rounding)
        })
    }

    pub fn scaled_product(&self, scale: f64) -> Lowered<Run<A>> {
        let zero_wins = self.zero_wins();
        self.arithmetic(move |a: f32, b, _, rounding| {
            let (a, b) = factors(a, b, zero_wins);
            f32::rounded(a.wide() * scale * b.wide(), rounding)
        })
    }

    /// `MUFU`, by the number of its function. `source` is 0 for `a` and 1 for `b`, and the sine's period is `turn`.
    pub fn special_function(&self, number: u64, source: usize, turn: f64) -> Lowered<Run<A>> {
        let root = |value: f64| value.sqrt().recip();
        let functions =
            [f64::cos, f64::sin, f64::exp2, f64::log2, f64::recip, root, f64::recip, root, f64::sqrt, f64::tanh];
        let (function, scale) =
            (functions[number as usize], if number < 2 { std::f64::consts::TAU / turn } else { 1.0 });
        if !matches!(number, 6 | 7) {
            return self.arithmetic(move |a: f32, b, _, _| function([a, b][source].wide() * scale) as f32);
        }
        // These functions work on the high half of a double.
        let marks = self.float_sources::<f32>()?[source];
        self.plain(move |a, b, _| {
            let value = f64::from_bits((u64::from([a, b][source]) & marks.kept ^ marks.flipped) << 32);
            (function(value.flushed()).flushed().to_bits() >> 32) as u32
        })
    }

    /// `FCHK`. It always selects a division's slow path, which is right for all inputs.
    pub fn division_check(&self) -> Lowered<Run<A>> {
        let predicate = self.predicate(name::P).index;
        simple(move |warp| warp.set(predicate, u32::MAX))
    }
}
