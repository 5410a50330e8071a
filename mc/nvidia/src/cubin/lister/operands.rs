//! Lists relocations as expressions.

use std::cell::Cell;

use gpuas_mc::isa::{Field, LineBuffer, Machine, Mode, Symbols, Word};
use gpuas_mc::object_listing::{Listing, Relocated};
use gpuas_objfmt::{Place, Relocation, SectionId, SymbolId};

use super::code_offsets::{cancelling_field, immediate, origin_field};
use super::{CODE_OFFSET, Idioms, RETURN_ADDRESS, TO_START};
use crate::cubin::{info, relocation};

/// Finds the field that the printer offers for some bits.
struct FieldFinder {
    bits: Word,
    found: Cell<Option<&'static Field>>,
}

impl Symbols for FieldFinder {
    fn write(&self, field: &'static Field, _: i64, _: &mut LineBuffer) -> bool {
        if field.mask().overlaps(self.bits) {
            self.found.set(Some(field));
        }
        false
    }

    fn relocates(&self, mask: Word) -> bool {
        mask.overlaps(self.bits)
    }
}

fn start_of(listing: &Listing, section: SectionId) -> String {
    listing.mention(&listing.spell(&listing.object.section(section).name))
}

pub fn operand(
    listing: &mut Listing,
    idioms: &Idioms,
    id: SectionId,
    relocation: &Relocation,
    in_code: bool,
) -> Option<Relocated> {
    let (object, machine) = (listing.object, listing.selection.machine);
    let word = relocation::word_at(object.section(id).bytes(), relocation.offset)? & machine.isa.longest;
    match relocation.kind {
        TO_START => {
            let (instruction, start) = (machine.decode(word, Word::MAX_BYTES.into())?, start_of(listing, id));
            Some(match cancelling_field(machine, &instruction, relocation.offset) {
                Some(bits) => Relocated { text: format!("({start} - . - {})", idioms.architecture.word), bits },
                None => Relocated { text: start, bits: origin_field(machine, &instruction, relocation.offset)? },
            })
        }
        RETURN_ADDRESS => {
            let (offset, bits) = immediate(machine, &machine.decode(word, Word::MAX_BYTES.into())?)?;
            Some(Relocated { text: format!("({})", offset_in(listing, id, offset)), bits })
        }
        CODE_OFFSET => Some(Relocated::of_size(code_offset(listing, id, relocation, word.at(0) as u32)?, 4)),
        kind => {
            let (symbol, bits) = (relocation.symbol?, relocation::bits(kind)?);
            let suits =
                |field: &&'static Field| relocation::suits(idioms.architecture, field, kind, object.symbol(symbol));
            let filled = match (in_code, relocation::Type::of(kind)) {
                (true, Some(_)) => printed_field(machine, word, relocation.offset, bits).filter(suits)?.mask(),
                (false, None) => bits,
                _ => return None,
            };
            (!word.overlaps(filled)).then(|| Relocated { text: reference(listing, symbol, relocation), bits })
        }
    }
}

fn printed_field(machine: Machine, word: Word, address: u64, bits: Word) -> Option<&'static Field> {
    let finder = FieldFinder { bits, found: Cell::new(None) };
    machine.print(word, Word::MAX_BYTES.into(), address, Mode::Listing, &finder, &mut LineBuffer::default());
    finder.found.get()
}

fn code_offset(listing: &mut Listing, id: SectionId, mark: &Relocation, offset: u32) -> Option<String> {
    let code = match mark.symbol.map(|function| listing.object.symbol(function).place) {
        Some(Place::Section(code)) => code,
        _ => info::code_of(listing.object, id)?,
    };
    Some(offset_in(listing, code, offset.into()))
}

fn offset_in(listing: &mut Listing, code: SectionId, offset: u64) -> String {
    match listing.label(code, offset) {
        Some(label) => format!("{} - {}", listing.mention(&label), start_of(listing, code)),
        None => format!("{offset:#x}"),
    }
}

/// The symbol with its addend and its specifier.
fn reference(listing: &mut Listing, symbol: SymbolId, relocation: &Relocation) -> String {
    let object = listing.object;
    let name = listing.mention(&listing.name(symbol));
    let (addend, target) = (relocation.addend.unwrap_or(0), object.symbol(symbol));
    let inside = match target.place {
        Place::Section(home) if addend > 0 && object.section(home).is_code() => {
            target.value.checked_add(addend as u64).and_then(|offset| listing.label(home, offset))
        }
        _ => None,
    };
    let rest = match inside {
        Some(label) => format!("+({}-{name})", listing.mention(&label)),
        None if addend == 0 => String::new(),
        None => format!("{}{:#x}", if addend < 0 { '-' } else { '+' }, addend.unsigned_abs()),
    };
    match relocation::specifier_of(relocation.kind) {
        Some(relocation::GENERIC) => format!("{name}{}{rest}", relocation::GENERIC),
        Some(part) => format!("{part}({name}{rest})"),
        None => name + &rest,
    }
}
