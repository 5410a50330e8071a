//! Logic on words and predicates, shifts, and the counting of bits.

use super::{Lowered, Lowering, Warp};
use crate::emulate::bits::{Funnel, extend, lookup, low_bits};
use crate::emulate::lower::{boolean, lanes, mask, simple};
use crate::emulate::warp::TRUE;
use crate::volta::table::{class, inst, name};

impl Lowering<'_> {
    pub fn bits(&self) -> Option<Lowered> {
        let (kind, wraps) = (self.own(name::TYPE), self.is(name::WRAP));
        let (count, inverted) = (
            move |b: u32| if wraps { b % 32 } else { b.min(32) },
            u32::from(self.marked(name::B, name::NEG)).wrapping_neg(),
        );
        Some(match self.inst.id {
            inst::LOP3 | inst::ULOP3 => self.logic(),
            inst::PLOP3 | inst::UPLOP3 => self.predicate_logic(),
            inst::SHF | inst::USHF => self.shift_pair(Funnel {
                bits: if kind < 2 { 64 } else { 32 },
                is_signed: kind % 2 == 0,
                is_left: !self.is(name::DIRECTION),
                is_high: self.is(name::HI),
                wraps,
            }),
            inst::SGXT | inst::USGXT => {
                self.plain(move |a, b, _| if count(b) == 0 { 0 } else { extend(a, count(b), kind == 1) as u32 })
            }
            inst::BMSK | inst::UBMSK => self.plain(move |a, b, _| low_bits(count(b)).unbounded_shl(count(a))),
            inst::PRMT | inst::UPRMT => self.permutation(),
            inst::FLO | inst::UFLO if self.predicate(name::P).index == TRUE => self.leading_one(inverted),
            inst::POPC | inst::UPOPC => self.plain(move |_, b, _| (b ^ inverted).count_ones()),
            inst::BREV | inst::UBREV => self.plain(|_, b, _| b.reverse_bits()),
            _ => return None,
        })
    }

    /// The predicate tells whether the result is not zero, combined with another.
    fn logic(&self) -> Lowered {
        let (function, outcome) = (lookup(self.fields.number(name::TABLE)), self.predicate(name::P).index);
        let (result, sources, other) = (self.result()?, self.sources()?, self.predicate(name::OTHER));
        let operation = u64::from(!self.is(name::PAND));
        simple(move |warp: &mut Warp| {
            let [a, b, c] = sources.map(|source| warp.read(source));
            let values = lanes(|lane| function(a[lane], b[lane], c[lane]));
            warp.write(result, &values);
            if outcome != TRUE {
                warp.set(outcome, boolean(operation, mask(|lane| values[lane] != 0), warp.test(other)));
            }
        })
    }

    /// A source that is no predicate gives its sign.
    fn predicate_logic(&self) -> Lowered {
        let (words, fields) = (self.sources()?, [name::A, name::B, name::C]);
        let is_predicate =
            |field| self.fields.registers(field).any(|reg| matches!(reg.class, class::PRED | class::UPRED));
        let predicates = fields.map(|field| is_predicate(field).then(|| self.predicate(field)));
        let results = [(name::P, name::TABLE), (name::Q, name::SECOND_TABLE)]
            .map(|(field, table)| (self.predicate(field).index, lookup(self.fields.number(table))));
        simple(move |warp: &mut Warp| {
            let signs = |words: [u32; 32]| mask(|lane| words[lane] >> 31 == 1);
            let [a, b, c] =
                [0, 1, 2].map(|at| predicates[at].map_or_else(|| signs(warp.read(words[at])), |own| warp.test(own)));
            results.iter().for_each(|(predicate, function)| warp.set(*predicate, function(a, b, c)));
        })
    }
}
