//! Chooses the relocation type for a reference.

use gpuas_mc::backend::{Addend, Reference, Relocate, Site, Specifier};
use gpuas_mc::isa::Field;

use super::super::table::reloc;
use super::flavour::Flavour;
use crate::elf::relocation::{self as r, Base, TYPES, Type};

/// Where a literal is in its instruction.
pub(super) fn literal_offset(field: &Field) -> u8 {
    field.mask().ones().next().unwrap_or(0) / 8
}

/// The halves of the scratch address, which Mesa's loader supplies. They are absolute without a specifier.
pub(super) const SCRATCH_SYMBOLS: [&str; 2] = ["SCRATCH_RSRC_DWORD0", "SCRATCH_RSRC_DWORD1"];

/// For `.reloc`.
pub(super) const NAMES: [(&str, u32); TYPES.len()] = {
    let mut names = [("", 0); _];
    let mut row = 0;
    while row < names.len() {
        names[row] = (TYPES[row].name, TYPES[row].number);
        row += 1;
    }
    names
};

const fn specifier(kind: u32, apply: Option<fn(i64) -> i64>) -> Specifier {
    let mut row = 0;
    while TYPES[row].number != kind {
        row += 1;
    }
    Specifier { name: TYPES[row].specifier, apply }
}

pub const SPECIFIERS: &[Specifier] = &[
    specifier(r::ABS32_LO, Some(|value| value & 0xffff_ffff)),
    specifier(r::ABS32_HI, Some(|value| (value as u64 >> 32) as i64)),
    specifier(r::ABS64, Some(|value| value)),
    specifier(r::REL32_LO, None),
    specifier(r::REL32_HI, None),
    specifier(r::REL64, None),
    specifier(r::GOTPCREL, None),
    specifier(r::GOTPCREL32_LO, None),
    specifier(r::GOTPCREL32_HI, None),
];

/// A bare address in a literal is a distance from the literal.
pub(super) fn implied_origin(field: &Field) -> Option<i32> {
    (field.reloc == reloc::LITERAL).then(|| literal_offset(field).into())
}

pub(super) fn choose(flavour: Flavour, reference: &Reference) -> Option<Relocate> {
    let (size, offset) = match reference.site {
        Site::Data { bytes: bytes @ (4 | 8) } => (bytes, 0),
        Site::Field(field) if field.reloc == reloc::LITERAL => (4, literal_offset(field)),
        Site::Field(field) if field.reloc == reloc::BRANCH => (2, 0),
        _ => return None,
    };
    let kind = match (reference.specifier, size, reference.relative) {
        (Some(_), _, true) => return None,
        (Some(name), ..) => TYPES.iter().find(|kind| kind.specifier == name)?.number,
        (None, 4, _) if SCRATCH_SYMBOLS.contains(&reference.symbol) => r::ABS32_LO,
        // No linker can reach an undefined label with a branch, so it is treated as a typo.
        (None, 2, _) => reference.section.map(|_| r::REL16)?,
        (None, 4, true) => r::REL32,
        (None, 4, false) => r::ABS32,
        (None, _, true) => r::REL64,
        (None, _, false) => r::ABS64,
    };
    let row = Type::of(kind).filter(|row| row.size() == usize::from(size))?;
    let addend = if flavour == Flavour::Hsa { Addend::Explicit } else { Addend::InPlace };
    // An addend moves within the global offset table, so it cannot stand in for the symbol's offset.
    Some(Relocate { kind, offset, addend, keep_symbol: row.base == Base::Got })
}
