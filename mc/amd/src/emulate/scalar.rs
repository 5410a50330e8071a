//! The scalar ALU.

use gpuas_mc::emulate::float::relation;
use gpuas_mc::emulate::{Cause, Fault};

use super::lower::{Lowered, Lowering, Reading, op, simple};
use super::meaning::relations_named;
use super::wave::{M0, Scalar, VCC};
use crate::table::{inst, name, tag};

/// The sources of an instruction. They are extended to 64 bits as its type says.
#[derive(Clone, Copy)]
struct Inputs {
    a: u64,
    b: u64,
    /// What the destination holds.
    old: u64,
    scc: bool,
    /// The width of the type.
    bits: u32,
    is_signed: bool,
}

impl Inputs {
    fn count(self) -> u32 {
        self.b as u32 % self.bits
    }

    fn extended(self, value: u64) -> u64 {
        extend(value, self.bits, self.is_signed)
    }

    /// Returns the sum and its carry, or its overflow for a signed type.
    fn sum(self, exact: u64) -> (u64, bool) {
        (exact, self.extended(exact) != exact)
    }

    /// Returns the value and whether it is non-zero.
    fn tested(self, value: u64) -> (u64, bool) {
        (value, self.extended(value) != 0)
    }

    fn chosen(self, takes_a: bool) -> (u64, bool) {
        (if takes_a { self.a } else { self.b }, takes_a)
    }

    fn field(self) -> u64 {
        let (shifted, width) = (self.shifted_right(), self.b as u32 >> 16 & 0x7f);
        if width == 0 { 0 } else { extend(shifted, width.min(64), self.is_signed) }
    }

    fn shifted_right(self) -> u64 {
        if self.is_signed { (self.a.cast_signed() >> self.count()).cast_unsigned() } else { self.a >> self.count() }
    }

    /// The indexes of the four-bit groups that are non-zero.
    fn quads(self) -> impl Iterator<Item = u32> {
        (0..self.bits / 4).filter(move |quad| self.a >> (4 * quad) & 15 != 0)
    }
}

pub fn extend(value: u64, bits: u32, is_signed: bool) -> u64 {
    let top = value << (64 - bits);
    if is_signed { (top.cast_signed() >> (64 - bits)).cast_unsigned() } else { top >> (64 - bits) }
}

/// The place that a search finds, or -1.
fn found(value: u64, place: impl Fn(u64) -> u32) -> (u64, bool) {
    (if value == 0 { u64::MAX } else { place(value).into() }, false)
}

/// Gives the result, and scc for an instruction that sets it.
type Meaning = fn(Inputs) -> (u64, bool);

fn meaning(stem: &str) -> Option<Meaning> {
    Some(match stem {
        "mov" | "sext" | "movrels" | "movreld" => |x| (x.a, false),
        "movk" => |x| (x.b, false),
        "cmov" => |x| (if x.scc { x.a } else { x.old }, false),
        "cmovk" => |x| (if x.scc { x.b } else { x.old }, false),
        "cselect" => |x| x.chosen(x.scc),
        "add" | "add_nc" => |x| x.sum(x.a.wrapping_add(x.b)),
        "addk" => |x| x.sum(x.old.wrapping_add(x.b)),
        "sub" | "sub_nc" => |x| x.sum(x.a.wrapping_sub(x.b)),
        "addc" => |x| x.sum(x.a + x.b + u64::from(x.scc)),
        "subb" => |x| x.sum(x.a.wrapping_sub(x.b + u64::from(x.scc))),
        "lshl1_add" => |x| x.sum((x.a << 1) + x.b),
        "lshl2_add" => |x| x.sum((x.a << 2) + x.b),
        "lshl3_add" => |x| x.sum((x.a << 3) + x.b),
        "lshl4_add" => |x| x.sum((x.a << 4) + x.b),
        "mul" => |x| (x.a.wrapping_mul(x.b), false),
        "mulk" => |x| (x.old.wrapping_mul(x.b), false),
        "mul_hi" => |x| (x.a.wrapping_mul(x.b) >> 32, false),
        "min" => |x| x.chosen(x.a.cast_signed() < x.b.cast_signed()),
        "max" => |x| x.chosen(x.a.cast_signed() > x.b.cast_signed()),
        "abs" => |x| x.tested(x.a.cast_signed().unsigned_abs()),
        "absdiff" => |x| x.tested((x.a.wrapping_sub(x.b) as i32).unsigned_abs().into()),
        "not" => |x| x.tested(!x.a),
        "and" => |x| x.tested(x.a & x.b),
        "or" => |x| x.tested(x.a | x.b),
        "xor" => |x| x.tested(x.a ^ x.b),
        "andn1" => |x| x.tested(!x.a & x.b),
        "orn1" => |x| x.tested(!x.a | x.b),
        "andn2" => |x| x.tested(x.a & !x.b),
        "orn2" => |x| x.tested(x.a | !x.b),
        "nand" => |x| x.tested(!(x.a & x.b)),
        "nor" => |x| x.tested(!(x.a | x.b)),
        "xnor" => |x| x.tested(!(x.a ^ x.b)),
        "lshl" => |x| x.tested(x.a << x.count()),
        "lshr" | "ashr" => |x| x.tested(x.shifted_right()),
        "bfm" => |x| (((1 << (x.a as u32 % x.bits)) - 1) << x.count(), false),
        "bfe" => |x| x.tested(x.field()),
        "brev" => |x| (x.a.reverse_bits() >> (64 - x.bits), false),
        "bcnt0" => |x| x.tested((x.bits - x.a.count_ones()).into()),
        "bcnt1" => |x| x.tested(x.a.count_ones().into()),
        "ff0" => |x| found(x.extended(!x.a), u64::trailing_zeros),
        "ff1" => |x| found(x.a, u64::trailing_zeros),
        "flbit" => |x| {
            found(if x.is_signed && x.a.cast_signed() < 0 { !x.a } else { x.a }, |bits| {
                bits.leading_zeros() + x.bits - 64
            })
        },
        "bitset0" => |x| (x.old & !(1 << (x.a as u32 % x.bits)), false),
        "bitset1" => |x| (x.old | 1 << (x.a as u32 % x.bits), false),
        "bitcmp0" => |x| (0, x.a >> x.count() & 1 == 0),
        "bitcmp1" => |x| (0, x.a >> x.count() & 1 == 1),
        "wqm" => |x| x.tested(x.quads().map(|quad| 15 << (4 * quad)).sum()),
        "quadmask" => |x| x.tested(x.quads().map(|quad| 1 << quad).sum()),
        "bitreplicate" => |x| ((0..32).map(|bit| (x.a >> bit & 1) * (3 << (2 * bit))).sum(), false),
        "pack_ll" => |x| (x.a & 0xffff | x.b << 16, false),
        "pack_lh" => |x| (x.a & 0xffff | x.b & !0xffff, false),
        "pack_hl" => |x| (x.a >> 16 | x.b << 16, false),
        "pack_hh" => |x| (x.a >> 16 | x.b & !0xffff, false),
        _ => return None,
    })
}

/// A name without its types, and the last of them: the width, and whether it is signed.
fn split_type(name: &str) -> (&str, u32, bool) {
    let typed = |name| {
        str::rsplit_once(name, '_').and_then(|(stem, kind)| {
            Some((stem, kind.strip_prefix(['b', 'i', 'u'])?.parse().ok()?, kind.starts_with('i')))
        })
    };
    let (stem, bits, is_signed) = typed(name).unwrap_or((name, 32, false));
    (typed(stem).map_or(stem, |(stem, ..)| stem), if stem.starts_with("pack") { 32 } else { bits }, is_signed)
}

impl Lowering<'_> {
    pub fn scalar(&self) -> Lowered {
        let (stem, bits, is_signed) = split_type(&self.name[2..]);
        let reading = if bits < 64 {
            Reading::Word
        } else if is_signed {
            Reading::Signed64
        } else {
            Reading::Unsigned64
        };
        let [place, a, b] = [name::D, name::A, name::B].map(|field| self.scalar_source(field, reading));
        let b = self.fields.find(name::VALUE).map_or(b, |value| Ok(Scalar::Constant(extend(value, 16, is_signed))));
        let (place, a, b) = (place?, a?, b?);
        let inputs = move |wave: &super::Wave, a, b| {
            let [a, b, old] = [a, b, place].map(|source| extend(wave.read(source), bits, is_signed));
            Inputs { a, b, old, scc: wave.scc, bits, is_signed }
        };
        if let Some(relations) =
            stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_")).and_then(|test| relations_named(test, false))
        {
            return simple(move |wave| {
                let x = inputs(wave, a, b);
                wave.scc = relation(x.a.cast_signed(), x.b.cast_signed()) & relations != 0;
            });
        }
        if let Some((stem, how)) = stem.rsplit_once('_').filter(|(_, how)| how.ends_with("exec")) {
            let (meaning, saves) = (meaning(stem).ok_or_else(|| self.unknown())?, how == "saveexec");
            let lanes = Self::exec(bits as usize);
            return simple(move |wave| {
                let (before, (exec, any)) = (wave.read(lanes), meaning(inputs(wave, a, lanes)));
                wave.write(place, if saves { before } else { exec });
                wave.write(lanes, exec);
                wave.scc = any;
            });
        }
        let meaning = meaning(stem).ok_or_else(|| self.unknown())?;
        if self.inst.has(tag::RELATIVE_SOURCE | tag::RELATIVE_RESULT) {
            let is_source = matches!(self.inst.id, inst::S_MOVRELS_B32 | inst::S_MOVRELS_B64);
            return op(move |wave, _| {
                let moved = |place| indexed(place, wave.scalars[M0]);
                let (place, a) = if is_source { (place, moved(a)?) } else { (moved(place)?, a) };
                wave.write(place, wave.read(a));
                Ok(())
            });
        }
        let sets_scc = self.machine.uses(self.inst).iter().any(|used| used.name == name::CONDITION && used.writes);
        simple(move |wave| {
            let (result, scc) = meaning(inputs(wave, a, b));
            wave.write(place, result);
            wave.scc = if sets_scc { scc } else { wave.scc };
        })
    }
}

fn indexed(place: Scalar, by: u32) -> Result<Scalar, Fault> {
    match place {
        Scalar::Word(index) if index + (by as usize) < VCC => Ok(Scalar::Word(index + by as usize)),
        Scalar::Pair(index) if index + (by as usize) < VCC - 1 => Ok(Scalar::Pair(index + by as usize)),
        _ => Err(Fault::new(Cause::BadAccess, format!("the index {by} in `m0` leads past the scalar registers"))),
    }
}
