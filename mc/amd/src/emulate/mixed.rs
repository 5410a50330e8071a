//! Instructions whose modifiers change their types: packed and mixed arithmetic, and conversions of 8-bit floats.

use gpuas_mc::emulate::float::{Float, Half, Layout, Rounding};
use gpuas_mc::emulate::merge_lanes;

use super::integers::dot_of_either_sign;
use super::lower::{Lowered, Lowering, Reading, simple};
use super::meaning::{Exact, Meaning, Value, binary, general, ternary, unary};
use super::vector::{Destination, Part, Place, Rest, meaning_of};
use super::wave::Scalar;
use crate::table::generation::{CDNA4, GFX11};
use crate::table::{inst, name, tag};

/// CDNA3 has formats of its own, with no infinity and no -0. CDNA4 and GFX12 have those of the Open Compute Project.
#[derive(Clone, Copy)]
pub struct Float8 {
    layout: Layout,
    is_open: bool,
}

impl Float8 {
    /// `name` is `fp8` or `bf8`.
    pub fn new(name: &str, generation: u8) -> Self {
        let (layout, is_open) =
            (if name == "fp8" { Layout::ieee(4, 3) } else { Layout::ieee(5, 2) }, generation >= CDNA4);
        Self { layout: Layout { bias: layout.bias + i32::from(!is_open), ..layout }, is_open }
    }

    fn has_infinity(self) -> bool {
        self.is_open && self.layout.exponent == 5
    }

    pub fn value(self, bits: u8) -> f64 {
        match bits {
            _ if self.has_infinity() => self.layout.value(bits.into()),
            0x7f | 0xff if self.is_open => f64::NAN,
            0x80 if !self.is_open => f64::NAN,
            _ => self.layout.finite_value(bits.into()),
        }
    }

    fn bits(self, value: f64) -> u8 {
        let (size, sign) =
            (self.layout.magnitude(value, Rounding::Nearest), if value.is_sign_negative() { 0x80 } else { 0 });
        match size {
            _ if self.has_infinity() => self.layout.bits(value, Rounding::Nearest) as u8,
            _ if self.is_open => sign | if value.is_nan() { 0x7f } else { size.min(0x7f) as u8 },
            _ if value.is_nan() || size > 0x7f => 0x80,
            0 => 0,
            _ => sign | size as u8,
        }
    }
}

impl Lowering<'_> {
    pub fn mixed(&self) -> Option<Lowered> {
        let float8 = ["fp8", "bf8"]
            .into_iter()
            .find(|kind| self.name.contains(kind))
            .map(|kind| Float8::new(kind, self.generation()));
        Some(match self.inst.id {
            _ if self.name.starts_with("v_pk_") => self.packed(),
            _ if self.name.contains("_mix") => self.mixed_precision(),
            inst::V_CVT_F32_FP8 | inst::V_CVT_F32_BF8 if self.is_rdna() && self.fields.flag(name::SELECT) => {
                Err(self.refused(" with `byte_sel`"))
            }
            inst::V_CVT_F32_FP8 | inst::V_CVT_F32_BF8 => {
                self.whole(float8.map(|kind| unary(move |a: u32| kind.value(a as u8) as f32))?)
            }
            inst::V_DOT4_I32_I8 | inst::V_DOT8_I32_I4 if self.is_since(GFX11) => {
                let width = if self.inst.id == inst::V_DOT4_I32_I8 { 8 } else { 4 };
                self.whole(dot_of_either_sign(width, [0, 1].map(|number| self.entry(name::NEG_LO, number))))
            }
            _ if self.name.starts_with("v_dot4_f32_") => self.float8_dot(),
            inst::V_CVT_PK_F32_FP8 | inst::V_CVT_PK_F32_BF8 => self.whole(float8.map(|kind| {
                let widened = move |byte: u8| u64::from((kind.value(byte) as f32).to_bits());
                unary(move |a: u16| widened(a as u8) | widened((a >> 8) as u8) << 32)
            })?),
            inst::V_CVT_PK_FP8_F32 | inst::V_CVT_PK_BF8_F32 => self.whole(float8.map(|kind| {
                binary(move |a: f32, b| u16::from_le_bytes([a, b].map(|value| kind.bits(value.wide()))))
            })?),
            _ => return None,
        })
    }

    /// The name ends in the types of the two factors.
    fn float8_dot(&self) -> Lowered {
        let [of_b, of_a] =
            [0, 1].map(|back| Float8::new(self.name.rsplit('_').nth(back).unwrap_or_default(), self.generation()));
        let (negates, is_absolute) = (self.entry(name::NEG_LO, 2), self.entry(name::NEG_HI, 2));
        self.whole(ternary(move |a: u32, b: u32, Exact(c): Exact<f32>| {
            let products = a.to_le_bytes().into_iter().zip(b.to_le_bytes()).map(|(a, b)| of_a.value(a) * of_b.value(b));
            let addend = if is_absolute { c.abs() } else { c }.wide();
            Exact((products.sum::<f64>() + if negates { -addend } else { addend }) as f32)
        }))
    }

    fn whole(&self, meaning: Meaning) -> Lowered {
        let (destination, words) = (self.destination(meaning.result)?, 1 + usize::from(meaning.result.bits == 64));
        let computation = self.computation((meaning, false))?;
        simple(move |wave| {
            let lanes = computation.run(wave, [0; 3]);
            destination.write(wave, words, lanes);
        })
    }

    /// Runs the meaning of the instruction without `pk_` twice.
    fn packed(&self) -> Lowered {
        let (is_move, is_wide) = (self.inst.id == inst::V_PK_MOV_B32, self.name.ends_with("32"));
        let half = |is_high: bool| {
            // The high half of a move comes from its second source.
            let meaning = if is_move {
                Some((binary(|a: u32, _: u32| a), is_high))
            } else {
                meaning_of(&self.name["v_pk_".len()..], 0)
            };
            let mut computation = self.computation(meaning.ok_or_else(|| self.unknown())?)?;
            let [selections, negations] =
                if is_high && !is_move { [name::OP_SEL_HI, name::NEG_HI] } else { [name::OP_SEL, name::NEG_LO] };
            for (source, number) in computation.sources.iter_mut().zip(computation.numbers) {
                let takes_high = if self.inst.has(tag::PACKED) { self.entry(selections, number) } else { is_high };
                // From GFX11 on, `v_pk_fmac_f16` has an inline float in both halves.
                let is_repeated =
                    number == 0 && !self.inst.has(tag::PACKED) && self.is_since(GFX11) && self.is_inline_float(name::A);
                let takes_high = takes_high && !is_repeated;
                source.flipped |= u32::from(self.entry(negations, number)) << if is_wide { 31 } else { 15 };
                match &mut source.place {
                    _ if !is_wide => source.part = Part::half(takes_high),
                    Place::Vector(index) => *index += usize::from(takes_high),
                    Place::Scalar(Scalar::Pair(index)) => {
                        source.place = Place::Scalar(Scalar::Word(*index + usize::from(takes_high)))
                    }
                    Place::Scalar(_) if takes_high => source.place = Place::Scalar(Scalar::Constant(0)),
                    Place::Scalar(_) => {}
                }
            }
            Lowered::Ok(computation)
        };
        let (low, high, index) = (half(false)?, half(true)?, self.vector_at(name::D)?);
        simple(move |wave| {
            let lanes = low.run(wave, [0; 3]);
            let first = wave.workspace.results.words[0];
            high.run(wave, [0; 3]);
            let second = wave.workspace.results.words[0];
            if is_wide {
                merge_lanes(&mut wave.vectors[index], &first, lanes);
                merge_lanes(&mut wave.vectors[index + 1], &second, lanes);
            } else {
                merge_lanes(
                    &mut wave.vectors[index],
                    &std::array::from_fn(|lane| first[lane] | second[lane] << 16),
                    lanes,
                );
            }
        })
    }

    /// Each source is a float or a half, and the work is done on floats.
    fn mixed_precision(&self) -> Lowered {
        let (halves, is_fused) =
            ([0, 1, 2].map(|number| self.entry(name::OP_SEL_HI, number)), self.name.contains("fma"));
        let compute = move |rounding, sources: [Exact<f32>; 3]| {
            let [a, b, c] = [0, 1, 2]
                .map(|at| if halves[at] { Half::of_raw(sources[at].raw()).wide() as f32 } else { sources[at].0 });
            if is_fused {
                a.fused(b, c, rounding)
            } else {
                a.product(b, rounding).flushed().sum(c.flushed(), rounding).flushed()
            }
        };
        let (meaning, part) = match self.name.ends_with("f32") {
            true => (general(move |x, a, b, c| compute(x.rounding, [a, b, c])), Part::WHOLE),
            false => (
                ternary(move |a, b, c| Half::nearest(compute(Rounding::Nearest, [a, b, c]).wide())),
                Part::half(self.name.contains("mixhi")),
            ),
        };
        let mut computation = self.computation((meaning, false))?;
        for (number, field) in (0..).zip([name::A, name::B, name::C]).filter(|&(number, _)| halves[number as usize]) {
            let source = self.source(field, number, <Half as Value>::KIND)?;
            computation.sources[number as usize] =
                super::vector::Source { part: Part::half(self.entry(name::OP_SEL, number)), ..source };
        }
        for (kind, _) in computation.meaning.sources.iter_mut().zip(halves).filter(|(_, is_half)| !is_half) {
            kind.is_float = matches!(kind.reading, Reading::Float(_));
        }
        let destination = Destination { index: self.vector_at(name::D)?, part, rest: Rest::Kept };
        simple(move |wave| {
            let lanes = computation.run(wave, [0; 3]);
            destination.write(wave, 1, lanes);
        })
    }
}
