//! Arithmetic on floats and doubles.

use gpuas_mc::emulate::float::Float;

use super::{Lowered, Lowering, Warp};
use crate::emulate::float::compare;
use crate::emulate::lower::{lanes, mask, simple};
use crate::volta::table::{inst, name};

/// The tests of `DSETP` that tell which double to take.
const SMALLER: u8 = 0;
const LARGER: u8 = 15;

impl Lowering<'_> {
    pub fn float(&self) -> Option<Lowered> {
        let test = self.own(name::TEST) as u8;
        Some(match self.inst.id {
            inst::FADD => self.arithmetic(|a: f32, _, c, rounding| a.sum(c, rounding)),
            inst::FMUL => self.scaled_product(2_f64.powi(self.own(name::SCALE) as i32 - 4)),
            inst::FFMA => self.fused_product(),
            inst::DADD => self.arithmetic(|a: f64, _, c, rounding| a.sum(c, rounding)),
            inst::DMUL => self.arithmetic(|a: f64, b, _, rounding| a.product(b, rounding)),
            inst::DFMA => self.arithmetic(f64::fused),
            inst::MUFU if !self.is(name::NARROW) => self.special_function(self.own(name::FUNCTION), 1, 1.0),
            inst::FMNMX if self.inst.operand(name::P).is_none() => self.extreme_of_floats(),
            inst::FSEL => self.float_selection(),
            inst::FSET | inst::FSETP => self
                .float_sources::<f32>()
                .and_then(|[a, b, _]| self.outcome(move |warp| compare::<f32>(a.read(warp), b.read(warp), test))),
            inst::DSETP if matches!(test, SMALLER | LARGER) => self.double_choice(test == SMALLER),
            inst::DSETP => self
                .float_sources::<f64>()
                .and_then(|[a, _, c]| self.outcome(move |warp| compare::<f64>(a.read(warp), c.read(warp), test))),
            inst::FCHK => self.division_check(),
            _ => return None,
        })
    }

    fn extreme_of_floats(&self) -> Lowered {
        self.without_mark(name::OPTIONS, name::XORSIGN)?;
        self.float_extreme::<f32>(self.marked(name::OPTIONS, name::NAN))
    }

    /// Compilers also move other words with it, so a NaN keeps its bits.
    fn float_selection(&self) -> Lowered {
        let (result, [a, b, _], choice) = (self.result()?, self.float_sources::<f32>()?, self.predicate(name::CHOOSE));
        simple(move |warp: &mut Warp| {
            let (first, a, b) = (warp.test(choice), a.read::<f32>(warp), b.read::<f32>(warp));
            warp.write(result, &lanes(|lane| if first >> lane & 1 == 1 { a[lane] } else { b[lane] }.to_bits()));
        })
    }

    fn double_choice(&self, wants_smaller: bool) -> Lowered {
        let ([a, _, c], combine) = (self.float_sources::<f64>()?, self.combination());
        let results = [name::P, name::Q].map(|field| self.predicate(field).index);
        simple(move |warp: &mut Warp| {
            let (a, c) = (a.read::<f64>(warp), c.read::<f64>(warp));
            let wins = |lane: usize| c[lane].is_nan() || a[lane].total_cmp(&c[lane]).is_lt() == wants_smaller;
            let outcomes =
                [mask(|lane| !a[lane].is_nan() && wins(lane)), mask(|lane| a[lane].is_nan() && c[lane].is_nan())];
            let outcomes = outcomes.map(|holds| combine(warp, holds));
            results.into_iter().zip(outcomes).for_each(|(predicate, holds)| warp.set(predicate, holds));
        })
    }
}
