//! Bitwise operations, shifts and bit fields.

use super::integer::{chained, extend};
use super::lower::{Lowered, Lowering, boolean, mask, stepping};
use super::warp::flag;
use crate::maxwell::table::{inst, name};

/// The first bit and the width that a source gives, each in a byte.
fn field_of(source: u32) -> (u32, u32) {
    (source & 0xff, source >> 8 & 0xff)
}

fn low_bits(count: u32) -> u32 {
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
            inst::LOP3 => {
                let table = self.fields.number(name::TABLE);
                let rows: [u32; 8] = std::array::from_fn(|row| (table as u32 >> row & 1).wrapping_neg());
                let choose = |by: u32, if_set: u32, if_clear: u32| by & if_set | !by & if_clear;
                self.logic(move |a, b, c| {
                    let pair = |first: usize| choose(c, rows[first + 1], rows[first]);
                    choose(a, choose(b, pair(6), pair(4)), choose(b, pair(2), pair(0)))
                })
            }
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
            inst::PRMT => {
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
            inst::POPC => self.plain(move |_, b, _| (b ^ of_b).count_ones()),
            inst::FLO => {
                let gives_shift = self.is(name::SH);
                self.plain(move |_, b, _| match b ^ of_b ^ (extend(b ^ of_b, 32, is_signed) >> 32) as u32 {
                    0 => u32::MAX,
                    bits => {
                        if gives_shift {
                            bits.leading_zeros()
                        } else {
                            bits.ilog2()
                        }
                    }
                })
            }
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
        if predicate == super::warp::TRUE {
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
}
