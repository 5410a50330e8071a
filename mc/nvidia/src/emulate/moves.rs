//! Moves between registers, predicates, special registers and the threads of a warp.

use gpuas_mc::emulate::each_lane;

use super::Semantics;
use super::launch::WINDOW_BYTES;
use super::lower::{Lowered, Lowering, Run, lanes, mask, simple};
use super::warp::{TRUE, UNIFORM_PREDICATES, Warp};
use crate::sass::{class, name};

/// Takes a lane, and the register's number.
type Special<A> = fn(&Warp<A>, usize, usize) -> u32;

/// Looks up a special register by number, if a compute kernel can rely on its value.
fn special_register<A: Semantics>(number: u64) -> Option<Special<A>> {
    Some(match number {
        0 => |_, lane, _| lane as u32,
        32 => |warp, lane, _| {
            let [x, y, z] = warp.threads.position_in_threadgroup(lane);
            x | y << 16 | z << 26
        },
        33..=35 => |warp, lane, number| warp.threads.position_in_threadgroup(lane)[number - 33],
        37..=39 => |warp, _, number| warp.threads.threadgroup[number - 37],
        40 => |warp, _, _| warp.threads.size.iter().product(),
        46 if A::HAS_UNIFORMS => |_, _, _| (A::LOCAL_WINDOW >> 32) as u32,
        47 if A::HAS_UNIFORMS => |_, _, _| (A::SHARED_WINDOW >> 32) as u32,
        48 => |_, _, _| A::SHARED_WINDOW as u32,
        49 | 53 => |_, _, _| WINDOW_BYTES as u32,
        50 => |warp, _, _| warp.kernel.start.shared_bytes,
        52 => |_, _, _| A::LOCAL_WINDOW as u32,
        // The stack ends at the bottom of local memory.
        54 | 55 => |_, _, _| 0,
        56..=60 => |_, lane, number| {
            let (own, below) = (1 << lane, (1 << lane) - 1);
            [own, below, below | own, !(below | own), !below][number - 56]
        },
        80..=83 => |warp, _, number| (warp.time >> (number % 2 * 32)) as u32,
        // Each block is a cluster of its own. The last is `SRZ`.
        136 | 255 if A::HAS_UNIFORMS => |_, _, _| 0,
        _ => return None,
    })
}

impl<A: Semantics> Lowering<'_, A> {
    pub fn special(&self) -> Lowered<Run<A>> {
        let number = self.fields.register(name::B).map_or(self.fields.number(name::B), |reg| reg.index.into());
        let (result, read) =
            (self.result()?, special_register::<A>(number).ok_or_else(|| self.refused(" of this special register"))?);
        let words = self.count(name::D);
        simple(move |warp| {
            (0..words)
                .for_each(|word| warp.write(result + word, &lanes(|lane| read(warp, lane, number as usize + word))))
        })
    }

    /// `P2R` if it `packs`, and otherwise `R2P`. `packed` is the field that holds the predicates.
    pub fn packed_predicates(&self, packs: bool, packed: u16) -> Lowered<Run<A>> {
        let (result, [a, chosen, _], shift) = (self.result()?, self.sources()?, 8 * self.own(name::BYTE));
        let class = self.fields.register(packed).map(|reg| reg.class);
        let (has_flags, first) =
            (class == Some(class::CC), if class == Some(class::UPRED) { UNIFORM_PREDICATES } else { 0 });
        simple(move |warp| {
            let (a, chosen) = (warp.read(a), warp.read(chosen).map(|bits| bits & if has_flags { 0xf } else { 0xff }));
            let old = lanes(|lane| {
                if has_flags {
                    warp.flags[lane]
                } else {
                    (0..TRUE).map(|at| (warp.predicates[first + at] >> lane & 1) << at).sum()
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
                (0..TRUE).for_each(|at| warp.set(first + at, mask(|lane| new[lane] >> at & 1 == 1)))
            }
        })
    }

    pub fn vote(&self) -> Lowered<Run<A>> {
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
    pub fn shuffle(&self) -> Lowered<Run<A>> {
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
