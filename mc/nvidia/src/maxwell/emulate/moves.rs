//! Moves between registers, predicates, special registers and the threads of a warp.

use gpuas_mc::emulate::each_lane;

use super::flow::flag_test;
use super::launch::{LOCAL_WINDOW, SHARED_WINDOW, WINDOW_BYTES};
use super::lower::{Lowered, Lowering, boolean, lanes, mask, simple};
use super::warp::{TRUE, Warp};
use crate::maxwell::table::{class, inst, name};

/// By its number, for one that a compute kernel can rely on.
fn special_register(number: u64) -> Option<fn(&Warp, usize, usize) -> u32> {
    Some(match number {
        0 => |_, lane, _| lane as u32,
        32 => |warp, lane, _| {
            let [x, y, z] = warp.threads.position_in_threadgroup(lane);
            x | y << 16 | z << 26
        },
        33..=35 => |warp, lane, number| warp.threads.position_in_threadgroup(lane)[number - 33],
        37..=39 => |warp, _, number| warp.threads.threadgroup[number - 37],
        40 => |warp, _, _| warp.threads.size.iter().product(),
        48 => |_, _, _| SHARED_WINDOW as u32,
        49 | 53 => |_, _, _| WINDOW_BYTES as u32,
        50 => |warp, _, _| warp.kernel.start.shared_bytes,
        52 => |_, _, _| LOCAL_WINDOW as u32,
        // The stack ends at the bottom of local memory.
        54 | 55 => |_, _, _| 0,
        56..=60 => |_, lane, number| {
            let (own, below) = (1 << lane, (1 << lane) - 1);
            [own, below, below | own, !(below | own), !below][number - 56]
        },
        80..=83 => |warp, _, number| (warp.time >> (number % 2 * 32)) as u32,
        _ => return None,
    })
}

impl Lowering<'_> {
    pub fn moves(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::MOV | inst::MOV32I if self.fields.number(name::MASK) != 15 => {
                Err(self.refused(" with a mask of lanes"))
            }
            inst::MOV | inst::MOV32I => self.plain(|_, b, _| b),
            inst::SEL => {
                let condition = self.predicate(name::TAKE_A);
                self.selection(move |warp| warp.test(condition))
            }
            inst::S2R | inst::CS2R => self.special(),
            inst::LEPC => {
                let pc = self.pc as u32;
                self.plain(move |_, _, _| pc)
            }
            inst::PSET | inst::PSETP => {
                let (a, b, operation) = (self.predicate(name::A), self.predicate(name::B), self.own(name::OPERATION));
                self.outcome(move |warp| boolean(operation, warp.test(a), warp.test(b)))
            }
            inst::CSET | inst::CSETP => flag_test(self).and_then(|test| self.outcome(test)),
            inst::P2R | inst::R2P => self.packed_predicates(),
            inst::VOTE if self.inst.operand(name::A).is_some() => self.vote(),
            inst::SHFL => self.shuffle(),
            _ => return None,
        })
    }

    fn special(&self) -> Lowered {
        let number = self.fields.register(name::B).map_or(self.fields.number(name::B), |reg| reg.index.into());
        let (result, read) =
            (self.result()?, special_register(number).ok_or_else(|| self.refused(" of this special register"))?);
        simple(move |warp| warp.write(result, &lanes(|lane| read(warp, lane, number as usize))))
    }

    fn packed_predicates(&self) -> Lowered {
        let (result, [a, chosen, _], shift, packs) =
            (self.result()?, self.sources()?, 8 * self.own(name::BYTE), self.inst.id == inst::P2R);
        let has_flags =
            self.fields.register(if packs { name::SOURCE } else { name::D }).is_some_and(|reg| reg.class == class::CC);
        simple(move |warp| {
            let (a, chosen) = (warp.read(a), warp.read(chosen).map(|bits| bits & if has_flags { 0xf } else { 0xff }));
            let old = lanes(|lane| {
                if has_flags {
                    warp.flags[lane]
                } else {
                    (0..TRUE).map(|at| (warp.predicates[at] >> lane & 1) << at).sum()
                }
            });
            if packs {
                return warp.write(
                    result,
                    &lanes(|lane| a[lane] & !(chosen[lane] << shift) | (old[lane] & chosen[lane]) << shift),
                );
            }
            let new = lanes(|lane| old[lane] & !chosen[lane] | a[lane] >> shift & chosen[lane]);
            if has_flags {
                warp.write_flags(&new)
            } else {
                (0..TRUE).for_each(|at| warp.set(at, mask(|lane| new[lane] >> at & 1 == 1)))
            }
        })
    }

    fn vote(&self) -> Lowered {
        let (result, outcome, voted, kind) =
            (self.result()?, self.predicate(name::P).index, self.predicate(name::A), self.own(name::KIND));
        simple(move |warp| {
            let ballot = warp.test(voted) & warp.acting;
            let (all, any) = (ballot == warp.acting, ballot != 0);
            warp.write(result, &lanes(|_| ballot));
            warp.set(outcome, u32::from([all, any, all || !any][kind as usize % 3]).wrapping_neg());
        })
    }

    /// The third source has the last lane in its low bits, and from bit 8 the bits of a lane's number that choose its segment.
    fn shuffle(&self) -> Lowered {
        let (result, sources, outcome, kind) =
            (self.result()?, self.sources()?, self.predicate(name::P).index, self.own(name::KIND));
        simple(move |warp| {
            let [values, amounts, limits] = sources.map(|source| warp.read(source));
            let (mut moved, mut found) = (values, 0);
            for lane in each_lane(warp.acting.into()) {
                let (own, amount, segment) = (lane as i32, amounts[lane] as i32 & 31, limits[lane] as i32 >> 8 & 31);
                let limit = own & segment | limits[lane] as i32 & 31 & !segment;
                let from =
                    [own & segment | amount & !segment, own - amount, own + amount, own ^ amount][kind as usize % 4];
                if if kind == 1 { from >= limit } else { from <= limit } {
                    (moved[lane], found) = (values[from as usize], found | 1 << lane);
                }
            }
            warp.write(result, &moved);
            warp.set(outcome, found);
        })
    }
}
