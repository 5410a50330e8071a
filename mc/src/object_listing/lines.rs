//! Lists `.debug_line` with labels for its addresses, so that its rows stay with their instructions after an edit.

use std::fmt::Write;

use gimli::leb128::read::unsigned;
use gimli::{EndianSlice, LittleEndian, constants as dwarf};
use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::et;

use super::{Listing, Piece};
use crate::flow::place_of;

pub(super) const SECTION: &str = ".debug_line";

/// Fallback macros with which other assemblers emit the original bytes for these directives.
const FALLBACK: &str = "\
\t.ifndef .gpuas
\t.macro .line_program numbers:vararg
\t.endm
\t.macro .line_step distance, bytes:vararg
\t.byte \\bytes
\t.endm
\t.endif
";

/// The numbers of a table's header that give its opcodes their meaning.
#[derive(Clone, Copy)]
pub struct LineProgram {
    pub unit: u8,
    pub line_range: u8,
    pub opcode_base: u8,
}

/// Opcodes that advance the address.
pub struct Step {
    pub length: usize,
    pub distance: u64,
    /// The opcode that adds the same row without advancing, if they add one.
    pub row: Option<u8>,
}

/// A number, and its length.
fn leb128(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut rest = EndianSlice::new(bytes, LittleEndian);
    Some((unsigned(&mut rest).ok()?, bytes.len() - rest.len()))
}

impl LineProgram {
    pub const ADVANCE: u8 = dwarf::DW_LNS_advance_pc.0;

    /// The step that `bytes` begin with, if they do.
    pub fn step(self, bytes: &[u8]) -> Option<Step> {
        let in_units = |units: u64| units.checked_mul(self.unit.into());
        let special = |opcode: u8| in_units(((opcode - self.opcode_base) / self.line_range).into());
        let (length, distance) = match (*bytes.first()?, dwarf::DwLns(bytes[0])) {
            (opcode, _) if opcode >= self.opcode_base => (0, 0),
            (_, dwarf::DW_LNS_advance_pc) => {
                leb128(&bytes[1..]).and_then(|(units, length)| Some((1 + length, in_units(units)?)))?
            }
            (_, dwarf::DW_LNS_const_add_pc) => (1, special(u8::MAX)?),
            (_, dwarf::DW_LNS_fixed_advance_pc) => (3, u16::from_le_bytes(*bytes[1..].first_chunk()?).into()),
            _ => return None,
        };
        Some(match bytes.get(length).copied().filter(|&opcode| opcode >= self.opcode_base) {
            Some(opcode) => {
                let row = self.opcode_base + (opcode - self.opcode_base) % self.line_range;
                Step { length: length + 1, distance: distance.checked_add(special(opcode)?)?, row: Some(row) }
            }
            None => Step { length, distance, row: None },
        })
    }
}

impl Listing<'_> {
    /// The place in code that a `DW_LNE_set_address` names at `at`.
    fn sequence_start(&self, id: SectionId, at: u64, written: u64) -> Option<(SectionId, u64)> {
        match self.relocations_in(id, at..at + 1).first() {
            Some(relocation) => {
                let (section, offset) = place_of(self.object, self.object.symbol(relocation.symbol?))?;
                Some((section, offset.checked_add_signed(relocation.addend.unwrap_or(written as i64))?))
            }
            // A linker has filled it in.
            None => {
                self.object.each_section().filter(|_| self.object.header.kind == et::DYN).find_map(|(code, section)| {
                    let offset = written.checked_sub(self.index(code).address)?;
                    (section.is_code() && offset < section.size()).then_some((code, offset))
                })
            }
        }
    }

    /// The pieces of the table that starts at `start`, and where it ends. None if it cannot be read.
    fn line_table(&mut self, id: SectionId, start: usize) -> Option<(Vec<Piece>, usize)> {
        let all = self.object.section(id).bytes();
        let word = |at: usize| all.get(at..)?.first_chunk().map(|&word| u32::from_le_bytes(word) as usize);
        let (end, version) = (start + 4 + word(start)?, word(start + 4)? & 0xffff);
        let (bytes, fields) = (all.get(..end)?, start + if version >= 5 { 12 } else { 10 });
        let rest = fields + if version >= 4 { 4 } else { 3 };
        let program = LineProgram {
            unit: *bytes.get(fields)?,
            line_range: *bytes.get(rest)?,
            opcode_base: *bytes.get(rest + 1)?,
        };
        let LineProgram { unit: unit @ 1.., line_range: line_range @ 1.., opcode_base: opcode_base @ 1.. } = program
        else {
            return None;
        };
        let (mut at, mut place, mut pieces) = (fields + word(fields - 4)?, None, Vec::new());
        while at < end {
            if let Some(step) = program.step(&bytes[at..]) {
                let (range, from) = (at as u64..(at + step.length) as u64, place);
                place = from.and_then(|(section, offset): (SectionId, u64)| {
                    Some((section, offset.checked_add(step.distance)?))
                });
                if let Some(((section, from), (_, to))) =
                    from.zip(place).filter(|_| step.distance != 0 && self.relocations_in(id, range.clone()).is_empty())
                {
                    let [from, to] =
                        [from, to].map(|offset| self.label(section, offset).map(|label| self.mention(&label)));
                    let mut text = format!("\t.line_step ({}-{})", to?, from?);
                    bytes[at..][..step.length].iter().for_each(|byte| _ = write!(text, ", {byte:#04x}"));
                    pieces.push(Piece { range, text: text + "\n" });
                }
                at += step.length;
            } else if bytes[at] == 0 {
                let (length, skipped) = leb128(&bytes[at + 1..])?;
                let body = bytes.get(at + 1 + skipped..)?.get(..length.try_into().ok()?)?;
                if let [opcode, address @ ..] = body
                    && *opcode == dwarf::DW_LNE_set_address.0
                {
                    let written = address.iter().take(8).rfold(0, |value, &byte| value << 8 | u64::from(byte));
                    let site = (at + 2 + skipped) as u64;
                    // A distance must be known when its line is read.
                    place = self
                        .sequence_start(id, site, written)
                        .filter(|(section, _)| self.index(*section).is_listed && *section != id);
                    if let Some((section, offset)) =
                        place.filter(|_| address.len() == 8 && self.relocations_in(id, site..site + 8).is_empty())
                    {
                        pieces.push(Piece {
                            range: site..site + 8,
                            text: format!("\t.quad {}\n", self.label(section, offset)?),
                        });
                    }
                }
                at += 1 + skipped + body.len();
            } else {
                let operands = *bytes.get(rest + 1 + usize::from(bytes[at]))?;
                at = (0..operands).try_fold(at + 1, |at, _| {
                    Some(at + 1 + bytes.get(at..)?.iter().position(|byte| byte & 0x80 == 0)?)
                })?;
            }
        }
        if !pieces.is_empty() {
            let end_label = self
                .end_label(id, end as u64)
                .filter(|_| self.relocations_in(id, start as u64..start as u64 + 4).is_empty())?;
            let text = format!(
                "\t.line_program {unit}, {line_range}, {opcode_base}\n\t.long ({}-.-4)\n",
                self.mention(&end_label)
            );
            pieces.insert(0, Piece { range: start as u64..start as u64 + 4, text });
        }
        Some((pieces, end))
    }

    pub(super) fn line_tables(&mut self, id: SectionId) -> Vec<Piece> {
        let (mut pieces, mut at) = (Vec::new(), 0);
        while let Some((own, end)) = self.line_table(id, at) {
            pieces.extend(own);
            at = end;
        }
        pieces.first_mut().into_iter().for_each(|first| first.text.insert_str(0, FALLBACK));
        pieces
    }
}
