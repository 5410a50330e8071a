//! Conversions between integers and floats of every width.

use gpuas_mc::emulate::float::{Float, Rounding};

use super::{Lowered, Lowering};
use crate::emulate::convert::{Conversion, Kind, Type};
use crate::volta::table::{inst, name};

/// A type's number has this added for a signed integer.
const SIGNED: u64 = 4;

impl Lowering<'_> {
    pub fn conversion(&self) -> Option<Lowered> {
        let float = |field| if self.own(field) == 4 { Type::BFLOAT } else { Type(self.own(field)) };
        let integer = |size| Type(size + SIGNED * self.own(name::IS_SIGNED));
        let (kind, to, from) = match self.inst.id {
            inst::F2F => (Kind::Floats { is_whole: false }, float(name::TO_TYPE), float(name::FROM_TYPE)),
            inst::FRND => (Kind::Floats { is_whole: true }, float(name::TO_TYPE), float(name::FROM_TYPE)),
            inst::F2I => (
                Kind::ToInteger { nan_is_zero: self.is(name::NTZ) },
                integer(self.own(name::TO_TYPE)),
                float(name::FROM_TYPE),
            ),
            inst::I2F => (Kind::ToFloat, float(name::TO_TYPE), integer(self.own(name::FROM_TYPE))),
            inst::I2FP => (Kind::ToFloat, Type::SINGLE, integer(2)),
            inst::I2I => {
                (Kind::Integers, Type(self.own(name::TYPE) / 2 + self.own(name::TYPE) % 2 * SIGNED), Type(2 + SIGNED))
            }
            inst::F2FP => return self.packing(),
            _ => return None,
        };
        let shift = u64::from(from.bits()) * self.fields.part(name::B, name::SELECT).unwrap_or(0);
        Some(self.convert(Conversion { kind, to, from, shift }))
    }

    /// Only conversions to pairs of 16-bit floats are modelled.
    fn packing(&self) -> Option<Lowered> {
        let to = *[Type::HALF, Type::BFLOAT].get(self.fields.part(name::TYPES, name::TO)? as usize)?;
        let (rounding, packing, part) = (self.rounding(), self.own(name::PACKING), 16 * self.own(name::PART));
        let largest = if self.is(name::SATFINITE) {
            to.float(to.of_float(f64::MAX, Rounding::Zero, false), false)
        } else {
            f64::INFINITY
        };
        let least = if self.is(name::RELU) { 0.0 } else { -largest };
        let narrow =
            move |bits: u32| to.of_float(f32::from_bits(bits).wide().clamp(least, largest), rounding, false) as u32;
        match packing {
            0 => Some(self.plain(move |a, b, _| narrow(a) << 16 | narrow(b))),
            1 => Some(self.plain(move |_, b, c| c >> part << 16 | narrow(b))),
            _ => None,
        }
    }
}
