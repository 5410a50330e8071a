//! Arithmetic on pairs of halves.

use gpuas_mc::emulate::float::{Float, Half, Rounding, relation};

use super::{Lowered, Lowering, Warp};
use crate::emulate::float::factors;
use crate::emulate::lower::{lanes, mask, simple};
use crate::emulate::warp::{Lanes, Source};
use crate::maxwell::table::{inst, name};

const NAN: u32 = 0x7fff;
/// The choice of halves that takes a source as one float.
const SINGLE: u64 = 1;

#[derive(Clone, Copy)]
struct Pairs {
    source: Source,
    swizzle: u64,
    kept: u16,
    flipped: u16,
    flushes: bool,
}

impl Pairs {
    /// The low half first.
    fn read(self, warp: &Warp) -> Lanes<[Half; 2]> {
        warp.read(self.source).map(|bits| {
            let (low, high) = (Half(bits as u16), Half((bits >> 16) as u16));
            let halves = match self.swizzle {
                0 => [low, high],
                SINGLE => [Half::rounded(f32::from_bits(bits).wide(), Rounding::Zero); 2],
                2 => [low; 2],
                _ => [high; 2],
            };
            halves
                .map(|half| Half(half.0 & self.kept ^ self.flipped))
                .map(|half| if self.flushes { half.flushed() } else { half })
        })
    }
}

impl Lowering<'_> {
    pub fn half(&self) -> Option<Lowered> {
        let (zero_wins, nearest) = (self.zero_wins(), Rounding::Nearest);
        Some(match self.inst.id {
            inst::HADD2 | inst::HADD2_32I => self.half_arithmetic(move |a, b, _| a.sum(b, nearest)),
            inst::HMUL2 | inst::HMUL2_32I => self.half_arithmetic(move |a, b, _| {
                let (a, b) = factors(a, b, zero_wins);
                a.product(b, nearest)
            }),
            inst::HFMA2 | inst::HFMA2_32I => self.half_arithmetic(move |a, b, c| {
                let (a, b) = factors(a, b, zero_wins);
                a.fused(b, c, nearest)
            }),
            inst::HSET2 | inst::HSETP2 => self.half_comparison(),
            _ => return None,
        })
    }

    fn pairs(&self, field: u16) -> Lowered<Pairs> {
        let flushes = self.flushes();
        if self.fields.part(field, name::VALUE).is_some() {
            // Two immediates, the high one first, each perhaps with a sign after it.
            let own = self.inst.operands.iter().filter(|operand| operand.name == field);
            let bits = own.fold(0, |bits, operand| match operand.value {
                gpuas_mc::isa::OperandValue::Int(value) if operand.part == name::VALUE => {
                    bits << 16 | value.cast_unsigned() & 0xffff
                }
                gpuas_mc::isa::OperandValue::Choice(sign) => bits ^ sign << 15,
                _ => bits,
            });
            return Ok(Pairs { source: Source::Value(bits), swizzle: 0, kept: u16::MAX, flipped: 0, flushes });
        }
        let is_negated = self.marked(field, name::NEG) != (field == name::A && self.is(name::NEG));
        let swizzle = self.fields.part(field, name::HALVES).unwrap_or(if self.fields.register(field).is_some() {
            0
        } else {
            SINGLE
        });
        let kept = u16::MAX >> u8::from(self.marked(field, name::ABS));
        Ok(Pairs { source: self.source(field)?, swizzle, kept, flipped: u16::from(is_negated) << 15, flushes })
    }

    fn half_arithmetic(&self, function: impl Fn(Half, Half, Half) -> Half + Send + Sync + 'static) -> Lowered {
        let (a, b, c, result) = (self.pairs(name::A)?, self.pairs(name::B)?, self.pairs(name::C)?, self.result()?);
        let (saturates, flushes, merge) = (self.is(name::SAT), self.flushes(), self.own(name::MERGE));
        simple(move |warp| {
            let (a, b, c, old) = (a.read(warp), b.read(warp), c.read(warp), warp.registers[result]);
            let value = |lane: usize, half: usize| {
                let value = function(a[lane][half], b[lane][half], c[lane][half]);
                let value = if saturates { value.saturated() } else { value };
                if value.wide().is_nan() { NAN } else { if flushes { value.flushed() } else { value }.0.into() }
            };
            let values = lanes(|lane| match merge {
                0 => value(lane, 1) << 16 | value(lane, 0),
                SINGLE => (Half(value(lane, 0) as u16).wide() as f32).to_bits(),
                2 => old[lane] & !0xffff | value(lane, 0),
                _ => value(lane, 1) << 16 | old[lane] & 0xffff,
            });
            warp.write(result, &values);
        })
    }

    fn half_comparison(&self) -> Lowered {
        let (a, b, relations, combine) =
            (self.pairs(name::A)?, self.pairs(name::B)?, self.own(name::TEST) as u8, self.combination());
        let write = self.packed_outcome(self.is(name::H_AND), 0x3c00)?;
        simple(move |warp| {
            let (a, b) = (a.read(warp), b.read(warp));
            let holds =
                |half: usize| mask(|lane| relation(a[lane][half].wide(), b[lane][half].wide()) & relations != 0);
            write(warp, [0, 1].map(|half| combine(warp, holds(half))));
        })
    }
}
