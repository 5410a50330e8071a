//! Conversions between integers and floats of every width.

use super::{Lowered, Lowering};
use crate::emulate::convert::{Conversion, Kind, Type};
use crate::maxwell::table::{inst, name};

impl Lowering<'_> {
    pub fn conversion(&self) -> Option<Lowered> {
        let (to, from) = (Type(self.own(name::TO)), Type(self.own(name::FROM)));
        let kind = match self.inst.id {
            inst::I2I => Kind::Integers,
            inst::I2F => Kind::ToFloat,
            inst::F2I => Kind::ToInteger { nan_is_zero: to.bits() != 64 && from.bits() != 64 },
            inst::F2F => Kind::Floats { is_whole: to == from && self.fields.number(name::ROUND) >= 4 },
            _ => return None,
        };
        let shift = 8 * self.fields.part(name::B, name::PART).unwrap_or(2 * u64::from(self.marked(name::B, name::H1)));
        Some(self.convert(Conversion { kind, to, from, shift }))
    }
}
