//! Integer arithmetic and comparisons.

use gpuas_mc::emulate::float::relation;

use super::{Lowered, Lowering};
use crate::emulate::bits::extend;
use crate::emulate::lower::{lanes, mask, simple};
use crate::emulate::warp::flag;
use crate::maxwell::table::{constant, inst, name};

/// What all sums share: negation, the carry and the flags.
#[derive(Clone, Copy)]
struct Adder {
    /// All ones for a term that is negated.
    inversions: [u32; 3],
    takes_carry: bool,
    /// The value added when there is no carry-in.
    increment: u32,
    saturates: bool,
}

impl Adder {
    #[inline]
    fn sum(self, terms: [u32; 3], flags: u32) -> (u32, u32) {
        let [a, b, c] = [0, 1, 2].map(|at| terms[at] ^ self.inversions[at]);
        let carried = u32::from(flags & flag::CARRY != 0) + u32::from(flags & flag::SECOND_CARRY != 0);
        let carry = if self.takes_carry { carried } else { self.increment };
        let unsigned = u64::from(a) + u64::from(b) + u64::from(c) + u64::from(carry);
        let signed = extend(a, 32, true) + extend(b, 32, true) + extend(c, 32, true) + i64::from(carry);
        let result = if self.saturates {
            signed.clamp(i32::MIN.into(), i32::MAX.into()) as u32
        } else {
            a.wrapping_add(b).wrapping_add(c).wrapping_add(carry)
        };
        let carries = [0, flag::CARRY, flag::CARRY | flag::SECOND_CARRY][(unsigned >> 32).min(2) as usize];
        let overflow = if i32::try_from(signed).is_ok() { 0 } else { flag::OVERFLOW };
        (result, chained(flag::of(result), flags, self.takes_carry) | carries | overflow)
    }
}

/// A wide value is zero only if its earlier words are too.
#[inline]
pub fn chained(new: u32, old: u32, is_extended: bool) -> u32 {
    if is_extended { new & (old | !flag::ZERO) } else { new }
}

impl Lowering<'_> {
    pub fn integer(&self) -> Option<Lowered> {
        let negated = [name::A, name::B, name::C].map(|field| self.marked(field, name::NEG));
        let (adder, shift) = (self.adder(negated), self.fields.number(name::SHIFT) as u32);
        Some(match self.inst.id {
            inst::IADD | inst::IADD32I => self.flagged(move |terms, flags| adder.sum(terms, flags)),
            inst::ISCADD | inst::ISCADD32I => {
                self.flagged(move |[a, b, _], flags| adder.sum([a << shift, b, 0], flags))
            }
            inst::IADD3 => self.sum_of_three(adder, shift),
            inst::LEA => self.address_word(adder, shift),
            inst::IMUL | inst::IMUL32I | inst::IMAD | inst::IMAD32I => self.product(negated),
            inst::XMAD => self.short_product(adder),
            inst::IDP => self.dot_product(),
            inst::IMNMX => self.extreme(),
            inst::ISET | inst::ISETP | inst::ICMP => self.integer_comparison(),
            _ => return None,
        })
    }

    fn adder(&self, negated: [bool; 3]) -> Adder {
        Adder {
            inversions: negated.map(|is_negated| u32::from(is_negated).wrapping_neg()),
            takes_carry: self.is(name::X),
            increment: negated.into_iter().map(u32::from).sum::<u32>() + self.fields.number(name::ADDS_ONE) as u32,
            saturates: self.is(name::SAT),
        }
    }

    /// `shift` moves the sum of the first two by 16 bits: 1 to the right, and 2 to the left.
    fn sum_of_three(&self, adder: Adder, shift: u32) -> Lowered {
        let halves = [name::A, name::B, name::C].map(|field| self.fields.part(field, name::HALF).unwrap_or(0) as usize);
        let last = self.adder([false, false, self.marked(name::C, name::NEG)]);
        if shift != 0 && adder.takes_carry {
            return Err(self.refused(" with a shift and a carry"));
        }
        self.flagged(move |terms, flags| {
            let [a, b, c] = [0, 1, 2].map(|at| [terms[at], terms[at] & 0xffff, terms[at] >> 16][halves[at] % 3]);
            let term =
                |value: u32, at: usize| u64::from((value ^ adder.inversions[at]).wrapping_sub(adder.inversions[at]));
            match shift {
                0 => adder.sum([a, b, c], flags),
                1 => last.sum([((term(a, 0) + term(b, 1)) >> 16) as u32, 0, c], flags),
                _ => last.sum([((term(a, 0) + term(b, 1)) << 16) as u32, 0, c], flags),
            }
        })
    }

    /// The predicate is only a hint for a generic access, and the emulator computes the address space anyway.
    fn address_word(&self, adder: Adder, shift: u32) -> Lowered {
        let (is_high, hint) = (self.inst.operand(name::C).is_some(), self.predicate(name::P).index);
        let sum = self.flagged(move |[a, b, c], flags| {
            let shifted = (u64::from(c) << 32 | u64::from(a)) << shift;
            // Negation carries into the high word only if the low one is zero.
            let adder = if is_high && shifted as u32 != 0 { Adder { increment: 0, ..adder } } else { adder };
            adder.sum([(shifted >> if is_high { 32 } else { 0 }) as u32, b, 0], flags)
        })?;
        super::lower::stepping(move |warp, memory| {
            warp.set(hint, u32::MAX);
            sum(warp, memory)
        })
    }

    /// Whether each factor is signed.
    fn factor_types(&self, usual: bool) -> [bool; 2] {
        [name::OF_A, name::OF_B].map(|part| self.fields.find(part).map_or(usual, |kind| kind != 0))
    }

    fn product(&self, [negates_product, _, negates_addend]: [bool; 3]) -> Lowered {
        let ([of_a, of_b], is_high) = (self.factor_types(true), self.is(name::HI));
        let adder = self.adder([negates_product, false, negates_addend]);
        self.flagged(move |[a, b, c], flags| {
            let product = extend(a, 32, of_a).wrapping_mul(extend(b, 32, of_b));
            let adder = Adder {
                increment: adder.increment - u32::from(is_high && negates_product && product as u32 != 0),
                ..adder
            };
            adder.sum([(product >> if is_high { 32 } else { 0 }) as u32, 0, c], flags)
        })
    }

    fn short_product(&self, adder: Adder) -> Lowered {
        let ([of_a, of_b], mode, merges) = (self.factor_types(false), self.own(name::MODE), self.is(name::MRG));
        let [half_of_a, half_of_b, product_shift] =
            [self.marked(name::A, name::H1), self.marked(name::B, name::H1), self.is(name::PSL)]
                .map(|is_on| 16 * u32::from(is_on));
        self.flagged(move |[a, b, c], flags| {
            let (x, y) = (extend(a >> half_of_a, 16, of_a) as i32, extend(b >> half_of_b, 16, of_b) as i32);
            let addend = match mode {
                0 => c,
                1 => c & 0xffff,
                2 => c >> 16,
                // What the products of the low halves leave out of a signed one. This is inferred from ptxas's code.
                3 => c.wrapping_sub((u32::from(x < 0 && b & 0xffff != 0) + u32::from(y < 0 && a & 0xffff != 0)) << 16),
                _ => c.wrapping_add(b << 16),
            };
            let (sum, flags) = adder.sum([x.wrapping_mul(y).cast_unsigned() << product_shift, addend, 0], flags);
            (if merges { sum & 0xffff | b << 16 } else { sum }, flags)
        })
    }

    fn dot_product(&self) -> Lowered {
        let ([of_a, of_b], pair) = (self.factor_types(false), self.fields.find(name::PAIR));
        let (bits, first) = pair.map_or((8, 0), |pair| (16, 2 * pair as u32));
        self.plain(move |a, b, c| {
            let products = (0..32 / bits)
                .map(|at| extend(a >> (at * bits), bits, of_a) * extend(b >> (8 * (first + at)), 8, of_b));
            c.wrapping_add(products.sum::<i64>() as u32)
        })
    }

    /// For a wide value, the flags tell the lower words whether the higher ones were equal, or else which was less.
    fn extreme(&self) -> Lowered {
        let (result, [a, b, _], smaller) = (self.result()?, self.sources()?, self.predicate(name::SMALLER));
        let (word, sets_flags) = (self.own(name::WORD), self.is(name::CC));
        let is_lower = word != 0 && word != constant::HIGH_WORD;
        let is_signed = self.is(name::TYPE) && !is_lower;
        simple(move |warp| {
            let (a, b, smaller) = (warp.read(a), warp.read(b), warp.test(smaller));
            let order = lanes(|lane| match warp.flags[lane] {
                earlier if is_lower && earlier & flag::ZERO == 0 => earlier,
                _ if extend(a[lane], 32, is_signed) < extend(b[lane], 32, is_signed) => flag::SIGN,
                _ => u32::from(a[lane] == b[lane]),
            });
            let values =
                lanes(
                    |lane| {
                        if (order[lane] & flag::SIGN != 0) == (smaller >> lane & 1 == 1) { a[lane] } else { b[lane] }
                    },
                );
            warp.write(result, &values);
            if sets_flags {
                warp.write_flags(&if word == 0 { values.map(flag::of) } else { order });
            }
        })
    }

    fn integer_comparison(&self) -> Lowered {
        let ([a, b, c], relations, is_signed, is_extended) =
            (self.sources()?, self.own(name::TEST) as u8, self.is(name::TYPE), self.is(name::X));
        let value = move |bits| extend(bits, 32, is_signed);
        if self.inst.id == inst::ICMP {
            return self.selection(move |warp| {
                let c = warp.read(c);
                mask(|lane| relation(value(c[lane]), 0) & relations != 0)
            });
        }
        if !is_extended {
            // With its top bit flipped, an unsigned number compares as a signed one.
            let value = move |bits: u32| (bits ^ u32::from(!is_signed) << 31).cast_signed();
            return self.outcome(move |warp| {
                let (a, b) = (warp.read(a), warp.read(b));
                mask(|lane| relation(value(a[lane]), value(b[lane])) & relations != 0)
            });
        }
        self.outcome(move |warp| {
            let (a, b) = (warp.read(a), warp.read(b));
            mask(|lane| {
                // The flags of the lower words' difference count for less than a unit here.
                let lower = match warp.flags[lane] {
                    flags if flags & flag::ZERO != 0 => 0,
                    flags => {
                        if flags & flag::CARRY == 0 {
                            -1
                        } else {
                            1
                        }
                    }
                };
                relation(2 * (value(a[lane]) - value(b[lane])) + lower, 0) & relations != 0
            })
        })
    }
}
