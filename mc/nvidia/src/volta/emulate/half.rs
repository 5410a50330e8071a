//! Arithmetic on pairs of 16-bit floats.

use gpuas_mc::emulate::float::{Bfloat, Float, Half, Rounding};
use gpuas_mc::isa::OperandValue;

use super::{Lowered, Lowering, Warp};
use crate::emulate::float::{compare, extreme, factors};
use crate::emulate::lower::{lanes, simple};
use crate::emulate::warp::{Lanes, Source, TRUE};
use crate::volta::table::{inst, name};

const NAN: u32 = 0x7fff;

#[derive(Clone, Copy)]
struct Pairs {
    source: Source,
    /// For each half of the value, where it lies in the source.
    shifts: [u32; 2],
    kept: u32,
    flipped: u32,
    flushes: bool,
}

impl Pairs {
    /// The low halves, and then the high ones.
    fn read<F: Float>(self, warp: &Warp) -> [Lanes<F>; 2] {
        let words = warp.read(self.source);
        self.shifts.map(|shift| {
            let values = words.map(|word| F::of_bits((word >> shift & self.kept ^ self.flipped).into()));
            if self.flushes { values.map(F::flushed) } else { values }
        })
    }
}

impl Lowering<'_> {
    pub fn half(&self) -> Option<Lowered> {
        if self.is(name::BFLOATS) { self.packed::<Bfloat>() } else { self.packed::<Half>() }
    }

    fn packed<F: Float>(&self) -> Option<Lowered> {
        let (zero_wins, nearest) = (self.zero_wins(), Rounding::Nearest);
        let nan_wins = self.marked(name::OPTIONS, name::NAN);
        Some(match self.inst.id {
            inst::HADD2 if self.is(name::F32) => self.widened_sum::<F>(),
            _ if self.is(name::F32) || self.own(name::DENORMALS) == 3 || self.predicate(name::CLAMPS).is_negated => {
                return None;
            }
            inst::HADD2 => self.packed_arithmetic(move |[a, _, c]: [F; 3], _| a.sum(c, nearest)),
            inst::HMUL2 => self.packed_arithmetic(move |[a, b, _]: [F; 3], _| {
                let (a, b) = factors(a, b, zero_wins);
                a.product(b, nearest)
            }),
            inst::HFMA2 | inst::HFMA2_MMA if self.predicate(name::CLAMPS).index == TRUE => {
                self.packed_arithmetic(move |[a, b, c]: [F; 3], _| {
                    let (a, b) = factors(a, b, zero_wins);
                    a.fused(b, c, nearest)
                })
            }
            inst::HMNMX2 if self.inst.operand(name::P).is_none() && !self.marked(name::OPTIONS, name::XORSIGN) => {
                self.packed_arithmetic(move |[a, b, _]: [F; 3], wants_smaller| extreme(a, b, wants_smaller, nan_wins))
            }
            inst::HSET2 | inst::HSETP2 => self.packed_comparison::<F>(),
            _ => return None,
        })
    }

    fn pairs(&self, field: u16) -> Lowered<Pairs> {
        // Of two immediates the high one comes first.
        let own = self.inst.operands.iter().filter(|operand| (operand.name, operand.part) == (field, name::VALUE));
        let numbers = own
            .filter_map(|operand| if let OperandValue::Int(bits) = operand.value { Some(bits as u64) } else { None });
        let source = numbers
            .reduce(|high, low| high << 16 | low)
            .map_or_else(|| self.source(field), |bits| Ok(Source::Value(bits)))?;
        let shifts = match self.fields.part(field, name::SELECT).unwrap_or(0) {
            0 => [0, 16],
            2 => [0; 2],
            3 => [16; 2],
            _ => return Err(self.refused(" with this choice of halves")),
        };
        let (kept, flipped) =
            (0xffff >> u8::from(self.marked(field, name::ABS)), u32::from(self.marked(field, name::NEG)) << 15);
        Ok(Pairs { source, shifts, kept, flipped, flushes: self.flushes() })
    }

    /// The function also has the predicate that asks for the smaller value.
    fn packed_arithmetic<F: Float>(&self, function: impl Fn([F; 3], bool) -> F + Send + Sync + 'static) -> Lowered {
        let (sources, result) = ([self.pairs(name::A)?, self.pairs(name::B)?, self.pairs(name::C)?], self.result()?);
        let (saturates, flushes, rectifies, smaller) =
            (self.is(name::SAT), self.flushes(), self.is(name::RELU), self.predicate(name::SMALLER));
        simple(move |warp: &mut Warp| {
            let (sources, smaller) = (sources.map(|source| source.read::<F>(warp)), warp.test(smaller));
            let value = |lane: usize, half: usize| {
                let value = function(sources.each_ref().map(|source| source[half][lane]), smaller >> lane & 1 == 1);
                match if saturates { value.saturated() } else { value } {
                    value if value.wide().is_nan() => NAN,
                    value if rectifies && value.bits() & F::SIGN != 0 => 0,
                    value => if flushes { value.flushed() } else { value }.bits() as u32,
                }
            };
            warp.write(result, &lanes(|lane| value(lane, 1) << 16 | value(lane, 0)));
        })
    }

    fn widened_sum<F: Float>(&self) -> Lowered {
        let (a, c, write) = (self.pairs(name::A)?, self.pairs(name::C)?, self.float_result::<f32>()?);
        simple(move |warp: &mut Warp| {
            let ([a, _], [c, _]) = (a.read::<F>(warp), c.read::<F>(warp));
            write(warp, lanes(|lane| a[lane].wide() as f32 + c[lane].wide() as f32));
        })
    }

    fn packed_comparison<F: Float>(&self) -> Lowered {
        let (a, c, relations, combine) =
            (self.pairs(name::A)?, self.pairs(name::C)?, self.own(name::TEST) as u8, self.combination());
        let write = self.packed_outcome(self.is(name::H_AND), F::nearest(1.0).bits() as u32)?;
        simple(move |warp: &mut Warp| {
            let (a, c) = (a.read::<F>(warp), c.read::<F>(warp));
            write(warp, [0, 1].map(|half| combine(warp, compare(a[half], c[half], relations))));
        })
    }
}
