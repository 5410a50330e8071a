//! Works out which bits of an instruction are fixed, and which each operand controls.

use super::{Bits, Role};
use crate::isa::tables::Row;
use crate::isa::{Isa, Word};

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub fixed: Word,
    /// The value of the fixed bits.
    pub value: Word,
    pub chosen: Word,
    /// The greatest length that it can give the instruction.
    pub bytes: u8,
}

impl Footprint {
    pub fn of_row(isa: &Isa, row: &Row) -> Self {
        let fixed = isa.pattern(row);
        Self { fixed: fixed.mask, value: fixed.value, chosen: Word::EMPTY, bytes: row.bytes }
    }

    pub fn of_field(mask: Word) -> Self {
        Self { chosen: mask, ..Self::default() }
    }

    /// Combines two parts that are both present.
    pub fn and(self, other: Self) -> Self {
        let fixed = self.fixed | other.fixed;
        let chosen = (self.chosen | other.chosen) & !fixed;
        Self { fixed, value: self.value | other.value, chosen, bytes: self.bytes.max(other.bytes) }
    }

    /// Combines two alternative parts.
    pub fn or(self, other: Self) -> Self {
        let fixed = self.fixed & other.fixed & !(self.value ^ other.value);
        let chosen = (self.chosen | other.chosen | self.fixed | other.fixed) & !fixed;
        Self { fixed, value: self.value & fixed, chosen, bytes: self.bytes.max(other.bytes) }
    }
}

/// Cuts the first `bytes` of a word into runs of bits with the same role.
pub fn layout(whole: Footprint, fields: &[(String, Word)], length_bit: Option<u8>, bytes: u8) -> Vec<Bits> {
    let mut runs: Vec<Bits> = Vec::new();
    for bit in 0..bytes * 8 {
        let mut owners: Vec<&str> = Vec::new();
        let covering = || fields.iter().filter(|(_, mask)| mask.has(bit));
        // An operand that only depends on a modifier's bits, as a register count does on a size, does not own them.
        for (name, _) in
            covering().filter(|(_, own)| !covering().any(|(_, other)| other != own && own.includes(*other)))
        {
            if !owners.contains(&name.as_str()) {
                owners.push(name);
            }
        }
        let role = match owners[..] {
            _ if length_bit == Some(bit) => Role::Length,
            _ if whole.fixed.has(bit) => Role::Fixed(whole.value.has(bit).into()),
            [] => Role::Unused,
            _ => Role::Field(owners.join("/")),
        };
        match (runs.last_mut(), role) {
            (Some(Bits { width, role: Role::Fixed(value), .. }), Role::Fixed(high)) if *width < u128::BITS as u8 => {
                *value |= high << *width;
                *width += 1;
            }
            (Some(last), role) if last.role == role && !matches!(role, Role::Fixed(_)) => last.width += 1,
            (_, role) => runs.push(Bits { low: bit, width: 1, role }),
        }
    }
    runs
}
