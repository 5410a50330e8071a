//! Arithmetic on floats and doubles.

use gpuas_mc::emulate::float::{Float, Rounding, relation};

use super::lower::{Lowered, Lowering, lanes, mask, simple};
use super::warp::{Lanes, Source, Warp, flag};
use crate::maxwell::table::{inst, name};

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
    pub fn read<F: Float>(self, warp: &Warp) -> Lanes<F> {
        let values = match F::BITS {
            64 => warp.read_wide(self.source, true).map(|bits| F::of_bits(bits & self.kept ^ self.flipped)),
            _ => warp.read(self.source).map(|bits| self.of_word(bits)),
        };
        if self.flushes { values.map(F::flushed) } else { values }
    }
}

/// With both of the first two for a NaN.
pub fn flags_of(value: f64) -> u32 {
    if value.is_nan() { flag::ZERO | flag::SIGN } else { u32::from(value == 0.0) | u32::from(value < 0.0) << 1 }
}

/// With `.FMZ`, zero times anything is zero.
pub fn factors<F: Float>(a: F, b: F, zero_wins: bool) -> (F, F) {
    if zero_wins && (a.wide() == 0.0 || b.wide() == 0.0) { (F::of_bits(0), F::of_bits(0)) } else { (a, b) }
}

impl Lowering<'_> {
    pub fn float(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::FADD | inst::FADD32I => self.arithmetic(|a: f32, b, _, rounding| a.sum(b, rounding)),
            inst::DADD => self.arithmetic(|a: f64, b, _, rounding| a.sum(b, rounding)),
            inst::DMUL => self.arithmetic(|a: f64, b, _, rounding| a.product(b, rounding)),
            inst::DFMA => self.arithmetic(f64::fused),
            inst::FFMA | inst::FFMA32I if !self.zero_wins() => self.arithmetic(f32::fused),
            inst::FFMA | inst::FFMA32I => self.arithmetic(|a: f32, b, c, rounding| {
                let (a, b) = factors(a, b, true);
                a.fused(b, c, rounding)
            }),
            inst::FMUL | inst::FMUL32I => {
                let (scale, zero_wins) =
                    ([1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0][self.own(name::SCALE) as usize % 7], self.zero_wins());
                self.arithmetic(move |a: f32, b, _, rounding| {
                    let (a, b) = factors(a, b, zero_wins);
                    f32::rounded(a.wide() * scale * b.wide(), rounding)
                })
            }
            // What it gives is only of use to `MUFU`, which here takes the number as it is.
            inst::RRO => self.arithmetic(|_, b: f32, _, _| b),
            inst::MUFU => self.special_function(),
            inst::FMNMX => self.float_extreme::<f32>(),
            inst::DMNMX => self.float_extreme::<f64>(),
            inst::FSET | inst::FSETP | inst::FCMP => self.float_comparison::<f32>(),
            inst::DSET | inst::DSETP => self.float_comparison::<f64>(),
            // The slow path of a division is right for all numbers.
            inst::FCHK => {
                let predicate = self.predicate(name::P).index;
                simple(move |warp| warp.set(predicate, u32::MAX))
            }
            _ => return None,
        })
    }

    pub fn flushes(&self) -> bool {
        self.is(name::FTZ) || self.is(name::DENORMALS) || self.inst.id == inst::MUFU
    }

    pub fn zero_wins(&self) -> bool {
        self.own(name::DENORMALS) == 2
    }

    fn float_sources<F: Float>(&self) -> Lowered<[FloatSource; 3]> {
        let [a, b, c] = [name::A, name::B, name::C].map(|field| {
            let sign_if = |mark| u64::from(self.marked(field, mark)) * F::SIGN;
            let source = self.sized_source(field, F::BITS as usize / 8)?;
            Ok(FloatSource { source, kept: !sign_if(name::ABS), flipped: sign_if(name::NEG), flushes: self.flushes() })
        });
        Ok([a?, b?, c?])
    }

    /// Writes floats through `.SAT` and `.FTZ`.
    fn float_result<F: Float>(&self) -> Lowered<impl Fn(&mut Warp, Lanes<F>) + use<F>> {
        let (result, saturates, flushes, sets_flags) =
            (self.result()?, self.is(name::SAT), self.flushes(), self.is(name::CC));
        Ok(move |warp: &mut Warp, mut values: Lanes<F>| {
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

    fn arithmetic<F: Float>(&self, function: impl Fn(F, F, F, Rounding) -> F + Send + Sync + 'static) -> Lowered {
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

    fn special_function(&self) -> Lowered {
        let root = |value: f64| value.sqrt().recip();
        let functions = [f64::cos, f64::sin, f64::exp2, f64::log2, f64::recip, root, f64::recip, root, f64::sqrt];
        let number = self.own(name::FUNCTION) as usize;
        let function = functions[number];
        if !matches!(number, 6 | 7) {
            return self.arithmetic(move |a: f32, _, _, _| function(a.wide()) as f32);
        }
        // These have the high half of a double.
        let [source, ..] = self.float_sources::<f32>()?;
        self.plain(move |a, _, _| {
            let value = f64::from_bits((u64::from(a) & source.kept ^ source.flipped) << 32);
            (function(value.flushed()).flushed().to_bits() >> 32) as u32
        })
    }

    fn float_extreme<F: Float>(&self) -> Lowered {
        let ([a, b, _], write, smaller) =
            (self.float_sources::<F>()?, self.float_result()?, self.predicate(name::SMALLER));
        simple(move |warp| {
            let (a, b, smaller) = (a.read::<F>(warp), b.read(warp), warp.test(smaller));
            write(
                warp,
                lanes(|lane| if smaller >> lane & 1 == 1 { a[lane].least(b[lane]) } else { a[lane].greatest(b[lane]) }),
            );
        })
    }

    fn float_comparison<F: Float>(&self) -> Lowered {
        let ([a, b, c], relations) = (self.float_sources::<F>()?, self.own(name::TEST) as u8);
        let compare =
            move |a: Lanes<F>, b: Lanes<F>| mask(|lane| relation(a[lane].wide(), b[lane].wide()) & relations != 0);
        match self.inst.id {
            inst::FCMP => self.selection(move |warp| compare(c.read(warp), lanes(|_| F::of_bits(0)))),
            _ => self.outcome(move |warp| compare(a.read(warp), b.read(warp))),
        }
    }
}
