//! The `R_AMDGPU_*` types: how each is written in source and what it computes.

use gpuas_objfmt::{Error, Object, Relocation, Section};

pub const NONE: u32 = 0;
pub const ABS32_LO: u32 = 1;
pub const ABS32_HI: u32 = 2;
pub const ABS64: u32 = 3;
pub const REL32: u32 = 4;
pub const REL64: u32 = 5;
pub const ABS32: u32 = 6;
pub const GOTPCREL: u32 = 7;
pub const GOTPCREL32_LO: u32 = 8;
pub const GOTPCREL32_HI: u32 = 9;
pub const REL32_LO: u32 = 10;
pub const REL32_HI: u32 = 11;
pub const RELATIVE64: u32 = 13;
pub const REL16: u32 = 14;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub number: u32,
    pub name: &'static str,
    /// The specifier that selects this type, or empty if the location decides the type.
    pub specifier: &'static str,
    pub base: Base,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    /// The symbol plus the addend.
    Absolute,
    /// The same, less the relocation's own address.
    Relative,
    /// As `Relative`, to the symbol's entry in the global offset table.
    Got,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Nothing,
    Quad,
    /// 32 bits, which the value must fit.
    Word,
    Low,
    High,
    /// The 16-bit field of a branch: words from the next instruction.
    Branch,
}

const fn row(number: u32, name: &'static str, specifier: &'static str, base: Base, part: Part) -> Type {
    Type { number, name, specifier, base, part }
}

pub const TYPES: [Type; 14] = [
    row(NONE, "R_AMDGPU_NONE", "", Base::Absolute, Part::Nothing),
    row(ABS32_LO, "R_AMDGPU_ABS32_LO", "@abs32@lo", Base::Absolute, Part::Low),
    row(ABS32_HI, "R_AMDGPU_ABS32_HI", "@abs32@hi", Base::Absolute, Part::High),
    row(ABS64, "R_AMDGPU_ABS64", "@abs64", Base::Absolute, Part::Quad),
    row(REL32, "R_AMDGPU_REL32", "", Base::Relative, Part::Word),
    row(REL64, "R_AMDGPU_REL64", "@rel64", Base::Relative, Part::Quad),
    row(ABS32, "R_AMDGPU_ABS32", "", Base::Absolute, Part::Word),
    row(GOTPCREL, "R_AMDGPU_GOTPCREL", "@gotpcrel", Base::Got, Part::Word),
    row(GOTPCREL32_LO, "R_AMDGPU_GOTPCREL32_LO", "@gotpcrel32@lo", Base::Got, Part::Low),
    row(GOTPCREL32_HI, "R_AMDGPU_GOTPCREL32_HI", "@gotpcrel32@hi", Base::Got, Part::High),
    row(REL32_LO, "R_AMDGPU_REL32_LO", "@rel32@lo", Base::Relative, Part::Low),
    row(REL32_HI, "R_AMDGPU_REL32_HI", "@rel32@hi", Base::Relative, Part::High),
    row(RELATIVE64, "R_AMDGPU_RELATIVE64", "", Base::Absolute, Part::Quad),
    row(REL16, "R_AMDGPU_REL16", "", Base::Relative, Part::Branch),
];

impl Type {
    pub fn of(number: u32) -> Option<&'static Type> {
        TYPES.iter().find(|row| row.number == number)
    }

    /// How many bytes it patches.
    pub fn size(&self) -> usize {
        match self.part {
            Part::Nothing => 0,
            Part::Branch => 2,
            Part::Word | Part::Low | Part::High => 4,
            Part::Quad => 8,
        }
    }

    /// The relocation's own addend, or else the one in the section's bytes. `None` if the place is outside them.
    pub fn addend(&self, section: &Section, relocation: &Relocation) -> Option<i64> {
        let field = section.bytes().get(usize::try_from(relocation.offset).ok()?..)?.get(..self.size())?;
        Some(relocation.addend.unwrap_or(match *field {
            [a, b] => i64::from(i16::from_le_bytes([a, b])) * 4 + 4,
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            _ => field.try_into().map_or(0, i64::from_le_bytes),
        }))
    }

    /// The bits for the computed `value`, unless it does not fit.
    fn bits(&self, value: u64) -> Option<u64> {
        let signed = value as i64;
        match self.part {
            Part::Nothing | Part::Quad | Part::Low => Some(value),
            Part::High => Some(value >> 32),
            Part::Word if self.base == Base::Absolute && u32::try_from(value).is_ok() => Some(value),
            Part::Word => i32::try_from(signed).is_ok().then_some(value),
            Part::Branch => i16::try_from(signed / 4 - 1).ok().filter(|_| signed % 4 == 0).map(|words| words as u64),
        }
    }
}

/// A relocation that is known to be of a known type and inside its section.
pub(super) struct Checked<'a> {
    pub kind: &'static Type,
    pub addend: i64,
    pub entry: &'a Relocation,
    object: &'a Object,
    section: &'a Section,
}

impl<'a> Checked<'a> {
    pub fn new(object: &'a Object, section: &'a Section, entry: &'a Relocation) -> Result<Self, Error> {
        let fault =
            |what: String| Error::new(format!("the relocation at `{}`+{:#x} {what}", section.name, entry.offset));
        let kind = Type::of(entry.kind).filter(|kind| kind.number != RELATIVE64);
        let kind = kind.ok_or_else(|| fault(format!("has type {}, which an object cannot have", entry.kind)))?;
        let addend = kind.addend(section, entry).ok_or_else(|| fault("is outside the section's bytes".into()))?;
        Ok(Checked { kind, addend, entry, object, section })
    }

    pub fn refuse(&self, why: &str) -> Error {
        let symbol = self.entry.symbol.map_or("0", |id| self.object.symbol_name(id));
        Error::new(format!(
            "{} against `{symbol}` at `{}`+{:#x} {why}",
            self.kind.name, self.section.name, self.entry.offset
        ))
    }

    /// Patches `bytes`, a copy of the section that lives at `address`. `target` is the symbol or its GOT entry.
    pub fn apply(&self, bytes: &mut [u8], address: u64, target: u64) -> Result<(), Error> {
        let origin = if self.kind.base == Base::Absolute { 0 } else { address.wrapping_add(self.entry.offset) };
        let value = target.wrapping_add_signed(self.addend).wrapping_sub(origin);
        let bits = self.kind.bits(value).ok_or_else(|| self.refuse(&format!("cannot hold {}", value as i64)))?;
        let size = self.kind.size();
        bytes[self.entry.offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}
