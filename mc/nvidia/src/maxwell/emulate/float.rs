//! Arithmetic on floats and doubles.

use gpuas_mc::emulate::float::Float;

use super::{Lowered, Lowering};
use crate::emulate::float::compare;
use crate::emulate::lower::lanes;
use crate::maxwell::table::{inst, name};

impl Lowering<'_> {
    pub fn float(&self) -> Option<Lowered> {
        Some(match self.inst.id {
            inst::FADD | inst::FADD32I => self.arithmetic(|a: f32, b, _, rounding| a.sum(b, rounding)),
            inst::DADD => self.arithmetic(|a: f64, b, _, rounding| a.sum(b, rounding)),
            inst::DMUL => self.arithmetic(|a: f64, b, _, rounding| a.product(b, rounding)),
            inst::DFMA => self.arithmetic(f64::fused),
            inst::FFMA | inst::FFMA32I => self.fused_product(),
            inst::FMUL | inst::FMUL32I => {
                self.scaled_product([1.0, 0.5, 0.25, 0.125, 8.0, 4.0, 2.0][self.own(name::SCALE) as usize % 7])
            }
            // Only `MUFU` uses the result, and the emulator's `MUFU` takes the value unreduced.
            inst::RRO => self.arithmetic(|_, b: f32, _, _| b),
            inst::MUFU => self.special_function(self.own(name::FUNCTION), 0, std::f64::consts::TAU),
            inst::FMNMX => self.float_extreme::<f32>(false),
            inst::DMNMX => self.float_extreme::<f64>(false),
            inst::FSET | inst::FSETP | inst::FCMP => self.float_comparison::<f32>(),
            inst::DSET | inst::DSETP => self.float_comparison::<f64>(),
            inst::FCHK => self.division_check(),
            _ => return None,
        })
    }

    fn float_comparison<F: Float>(&self) -> Lowered {
        let ([a, b, c], relations) = (self.float_sources::<F>()?, self.own(name::TEST) as u8);
        match self.inst.id {
            inst::FCMP => self.selection(move |warp| compare(c.read(warp), lanes(|_| F::of_bits(0)), relations)),
            _ => self.outcome(move |warp| compare::<F>(a.read(warp), b.read(warp), relations)),
        }
    }
}
