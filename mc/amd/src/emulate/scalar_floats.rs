//! Scalar float instructions. They have the semantics of the vector ALU, but ignore `exec`.

use super::lower::{Lowered, Lowering, Reading, simple};
use super::vector::{Part, meaning_of};
use crate::table::{inst, name};

impl Lowering<'_> {
    pub fn scalar_float(&self) -> Option<Lowered> {
        let name = self.name.strip_prefix("v_s_").or(self.name.strip_prefix("s_"))?;
        (name.contains("_f16") || name.contains("_f32")).then(|| self.in_one_lane(name))
    }

    fn in_one_lane(&self, name: &str) -> Lowered {
        let name = name.replace("cvt_hi_", "cvt_").replace("pk_rtz", "pkrtz");
        let mut computation = self.computation(meaning_of(&name, 0).ok_or_else(|| self.unknown())?)?;
        if self.inst.id == inst::S_CVT_HI_F32_F16 {
            computation.sources[0].part = Part::half(true);
        }
        let place = self.inst.operand(name::D).map(|_| self.scalar_source(name::D, Reading::Word)).transpose()?;
        simple(move |wave| {
            computation.run(wave, [0; 3]);
            let results = &wave.workspace.results;
            match place {
                Some(place) => wave.write(place, results.words[0][0].into()),
                None => wave.scc = results.mask & 1 == 1,
            }
        })
    }
}
