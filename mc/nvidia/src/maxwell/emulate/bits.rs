//! Bitwise operations, shifts and bit fields.

use super::integer::chained;
use super::{Lowered, Lowering};
use crate::emulate::bits::{Funnel, extend, lookup, low_bits};
use crate::emulate::lower::{boolean, mask, stepping};
use crate::emulate::warp::flag;
use crate::maxwell::table::{inst, name};

/// The first bit and the width that a source gives, each in a byte.
fn field_of(source: u32) -> (u32, u32) {
    (source & 0xff, source >> 8 & 0xff)
}

impl Lowering<'_> {
    pub fn bits(&self) -> Option<Lowered> {
        let [of_a, of_b] = [name::A, name::B].map(|field| u32::from(self.marked(field, name::INV)).wrapping_neg());
        let (is_signed, reverses, wraps) = (self.is(name::TYPE), self.is(name::BREV), self.is(name::W));
        let (ordered, count) = (
            move |a: u32| if reverses { a.reverse_bits() } else { a },
            move |b: u32| if wraps { b % 32 } else { b.min(32) },
        );
        Some(match self.inst.id {
            inst::LOP | inst::LOP32I => {
                let operation = self.own(name::OPERATION);
                self.logic(move |a, b, _| boolean(operation, a ^ of_a, b ^ of_b))
            }
            inst::LOP3 => self.logic(lookup(self.fields.number(name::TABLE))),
            inst::SHL => self
                .without(name::X, " with a carry")
                .and_then(|()| self.plain(move |a, b, _| a.unbounded_shl(count(b)))),
            inst::SHR => self
                .without(name::EXTENSION, " with a carry")
                .and_then(|()| self.plain(move |a, b, _| (extend(ordered(a), 32, is_signed) >> count(b)) as u32)),
            inst::SHF => self.funnel_shift(wraps),
            inst::BFE => self.plain(move |a, b, _| match field_of(b) {
                (_, 0) => 0,
                (first, width) => {
                    extend((extend(ordered(a), 32, is_signed) >> first.min(32)) as u32, width.min(32), is_signed) as u32
                }
            }),
            inst::BFI => self.plain(|a, b, c| {
                let (first, width) = field_of(b);
                c & !low_bits(width).unbounded_shl(first) | (a & low_bits(width)).unbounded_shl(first)
            }),
            inst::PRMT => self.permutation(),
            inst::FLO => self.leading_one(of_b),
            inst::POPC => self.plain(move |_, b, _| (b ^ of_b).count_ones()),
            _ => return None,
        })
    }

    /// The predicate is false, true, whether the result is zero, or whether it is not.
    fn logic(&self, function: impl Fn(u32, u32, u32) -> u32 + Copy + Send + Sync + 'static) -> Lowered {
        let (is_extended, test, predicate, result) =
            (self.is(name::X), self.own(name::TEST), self.predicate(name::P).index, self.result()?);
        let run = self.flagged(move |[a, b, c], flags| {
            (function(a, b, c), chained(flag::of(function(a, b, c)), flags, is_extended))
        })?;
        if predicate == crate::emulate::warp::TRUE {
            return Ok(run);
        }
        stepping(move |warp, memory| {
            let earlier = warp.flags;
            let step = run(warp, memory)?;
            let zero = mask(|lane| {
                chained(flag::of(warp.registers[result][lane]), earlier[lane], is_extended) & flag::ZERO != 0
            });
            warp.set(predicate, [0, u32::MAX, zero, !zero][test as usize % 4]);
            Ok(step)
        })
    }

    fn funnel_shift(&self, wraps: bool) -> Lowered {
        let (kind, extension, is_left) = (self.own(name::TYPE), self.own(name::EXTENSION), self.is(name::LEFTWARD));
        let (bits, is_signed, is_high) = (if kind == 0 { 32 } else { 64 }, kind == 3, is_left || extension == 1);
        if extension > 1 {
            return Err(self.refused(" with a carry"));
        }
        self.shift_pair(Funnel { bits, is_signed, is_left, is_high, wraps })
    }
}
