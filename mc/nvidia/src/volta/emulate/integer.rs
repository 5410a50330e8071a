//! Integer arithmetic and comparisons.

use gpuas_mc::emulate::float::relation;

use super::{Lowered, Lowering, Warp};
use crate::emulate::bits::extend;
use crate::emulate::lower::{lanes, mask, simple};
use crate::emulate::warp::{Predicate, TRUE};
use crate::volta::table::{inst, name};

/// What a sum does beside adding its terms.
#[derive(Clone, Copy)]
struct Adder {
    /// All ones for a term that is negated.
    inversions: [u64; 3],
    /// With `X`, these carries replace the +1 that completes a negation.
    carries: Option<[Predicate; 2]>,
    carries_out: [usize; 2],
    result: usize,
}

impl Adder {
    /// Adds terms of 32 or 64 `bits`, and writes the carries.
    #[inline]
    fn sum(self, warp: &mut Warp, bits: u32, terms: impl Fn(usize) -> [u64; 3]) -> [u64; 32] {
        let carries = self.carries.map(|carries| carries.map(|carry| warp.test(carry)));
        let (kept, increment) = (u64::MAX >> (64 - bits), self.inversions.iter().map(|all| all & 1).sum::<u64>());
        let parts = |lane: usize| {
            let carry =
                carries.map_or(increment, |[first, second]| ((first >> lane & 1) + (second >> lane & 1)).into());
            let terms = terms(lane);
            let term = |at: usize| (terms[at] ^ self.inversions[at]) & kept;
            [term(0), term(1), term(2), carry]
        };
        if self.carries_out != [TRUE; 2] {
            let counts = lanes(|lane| parts(lane).into_iter().map(u128::from).sum::<u128>() >> bits);
            (0..)
                .zip(self.carries_out)
                .for_each(|(least, predicate)| warp.set(predicate, mask(|lane| counts[lane] > least)));
        }
        lanes(|lane| parts(lane).into_iter().fold(0, u64::wrapping_add))
    }
}

/// Applies `function` to each half if `is_packed`, and otherwise to the whole word.
fn by_elements(is_packed: bool, is_signed: bool, words: [u32; 3], function: impl Fn([i64; 3]) -> i64) -> u32 {
    let element = |shift: u32, bits| function(words.map(|word| extend(word >> shift, bits, is_signed))) as u32;
    if is_packed { element(0, 16) & 0xffff | element(16, 16) << 16 } else { element(0, 32) }
}

impl Lowering<'_> {
    pub fn integer(&self) -> Option<Lowered> {
        let is_signed = self.is(name::TYPE);
        Some(match self.inst.id {
            inst::IADD3 | inst::UIADD3 => self.sum_of_three(),
            inst::IMAD | inst::UIMAD => self.product(false),
            inst::IMAD_WIDE | inst::UIMAD_WIDE | inst::IMAD_HI => self.product(true),
            inst::LEA | inst::ULEA => self.shifted_sum(),
            inst::ISETP | inst::UISETP => self.integer_comparison(),
            inst::IABS => self.plain(|_, b, _| b.cast_signed().unsigned_abs()),
            inst::VIADD => {
                let (is_packed, sign) = (self.is(name::PACKED), self.sign_of_b());
                self.plain(move |a, b, _| by_elements(is_packed, false, [a, b, 0], |[a, b, _]| a + sign * b))
            }
            inst::VIMNMX | inst::VABSDIFF if self.predicate(name::P).index != TRUE => {
                Err(self.refused(" with a predicate"))
            }
            inst::IMNMX | inst::VIMNMX | inst::VIMNMX3 | inst::VIADDMNMX => self.extreme(),
            inst::VABSDIFF => {
                self.plain(move |a, b, c| by_elements(false, is_signed, [a, b, c], |[a, b, c]| (a - b).abs() + c))
            }
            inst::IDP => self.dot_product(),
            _ => return None,
        })
    }

    fn sign_of_b(&self) -> i64 {
        if self.marked(name::B, name::NEG) { -1 } else { 1 }
    }

    fn adder(&self) -> Lowered<Adder> {
        let carry = |field| self.inst.operand(field).map(|_| self.predicate(field));
        let never = Predicate { index: TRUE, is_negated: true };
        Ok(Adder {
            inversions: [name::A, name::B, name::C]
                .map(|field| u64::from(self.marked(field, name::NEG)).wrapping_neg()),
            carries: carry(name::CARRY).map(|first| [first, carry(name::SECOND_CARRY).unwrap_or(never)]),
            carries_out: [name::P, name::Q].map(|field| self.predicate(field).index),
            result: self.result()?,
        })
    }

    fn sum_of_three(&self) -> Lowered {
        let (adder, sources, is_pair) = (self.adder()?, self.sources()?, self.count(name::D) == 2);
        simple(move |warp: &mut Warp| {
            let [a, b, c] = sources.map(|source| warp.read_wide(source, is_pair));
            let sums = adder.sum(warp, 32 << u32::from(is_pair), |lane| [a[lane], b[lane], c[lane]]);
            warp.write_wide(adder.result, &sums, is_pair);
        })
    }

    fn product(&self, is_wide: bool) -> Lowered {
        let (adder, [a, b, _], is_signed) = (self.adder()?, self.sources()?, self.is(name::TYPE));
        let (c, is_pair) = (self.sized_source(name::C, if is_wide { 8 } else { 4 })?, self.count(name::D) == 2);
        let dropped = if self.inst.id == inst::IMAD_HI { 32 } else { 0 };
        simple(move |warp: &mut Warp| {
            let (a, b, c) = (warp.read(a), warp.read(b), warp.read_wide(c, is_wide));
            let product =
                |lane: usize| extend(a[lane], 32, is_signed).wrapping_mul(extend(b[lane], 32, is_signed)) as u64;
            let sums = adder.sum(warp, 32 << u32::from(is_wide), |lane| [product(lane), 0, c[lane]]);
            warp.write_wide(adder.result, &sums.map(|sum| sum >> dropped), is_pair);
        })
    }

    fn shifted_sum(&self) -> Lowered {
        let (adder, sources, shift) = (self.adder()?, self.sources()?, self.fields.number(name::SHIFT));
        let (dropped, is_signed) = (32 * self.own(name::HI), self.is(name::SX32));
        simple(move |warp: &mut Warp| {
            let [a, b, c] = sources.map(|source| warp.read(source));
            let pair = |lane: usize| extend(a[lane], 32, is_signed) as u64 | u64::from(c[lane]) << 32;
            let sums = adder.sum(warp, 32, |lane| [pair(lane) << shift >> dropped, b[lane].into(), 0]);
            warp.write_wide(adder.result, &sums, false);
        })
    }

    /// With `EX`, equal high words leave the outcome to the low ones.
    fn integer_comparison(&self) -> Lowered {
        let ([a, b, _], relations, is_signed) = (self.sources()?, self.own(name::TEST) as u8, self.is(name::TYPE));
        let low = self.is(name::EX).then(|| self.predicate(name::LOW));
        self.outcome(move |warp| {
            let (a, b) = (warp.read(a), warp.read(b));
            let holds =
                mask(|lane| relation(extend(a[lane], 32, is_signed), extend(b[lane], 32, is_signed)) & relations != 0);
            low.map_or(holds, |low| {
                let equal = mask(|lane| a[lane] == b[lane]);
                holds & !equal | warp.test(low) & equal
            })
        })
    }

    fn extreme(&self) -> Lowered {
        let (result, sources, smaller, id) =
            (self.result()?, self.sources()?, self.predicate(name::SMALLER), self.inst.id);
        let (is_signed, is_packed, sign) = (self.own(name::TYPE) % 2 == 1, self.own(name::TYPE) > 1, self.sign_of_b());
        let least = if self.is(name::RELU) { 0 } else { i64::MIN };
        simple(move |warp: &mut Warp| {
            let ([a, b, c], smaller) = (sources.map(|source| warp.read(source)), warp.test(smaller));
            let values = lanes(|lane| {
                let choose = if smaller >> lane & 1 == 1 { i64::min } else { i64::max };
                by_elements(is_packed, is_signed, [a[lane], b[lane], c[lane]], |[a, b, c]| {
                    least.max(match id {
                        inst::VIMNMX3 => choose(choose(a, b), c),
                        inst::VIADDMNMX => {
                            choose(extend((a + sign * b) as u32, 32 >> u32::from(is_packed), is_signed), c)
                        }
                        _ => choose(a, b),
                    })
                })
            });
            warp.write(result, &values);
        })
    }

    fn dot_product(&self) -> Lowered {
        self.without_mark(name::C, name::NEG)?;
        let (high, signs) = (self.fields.find(name::HIGH), [self.is(name::A_TYPE), self.is(name::B_TYPE)]);
        let (bits, first) = high.map_or((8, 0), |high| (16, 2 * high as u32));
        self.plain(move |a, b, c| {
            let term =
                |at: u32| extend(a >> (bits * at), bits, signs[0]) * extend(b >> (8 * (first + at)), 8, signs[1]);
            c.wrapping_add((0..32 / bits).map(term).sum::<i64>() as u32)
        })
    }
}
