//! Relocations as expressions, and the offsets of code that a cubin holds with no relocation.

use std::cell::Cell;

use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Object, Place, Relocation, SectionId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::isa::{Field, Inst, LineBuffer, Machine, Mode, OperandValue, Symbols};
use crate::object_listing::{Listing, Operand};
use crate::target::maxwell::bundle::WORD;
use crate::target::maxwell::object::{elf, info, relocation, usage};
use crate::target::maxwell::table::{inst, name};

/// Marks the operand of a `BRX` that makes its register count from the start of the section.
const TO_START: u32 = u32::MAX;
/// Marks a word of a constant bank that is an offset in its function's code.
const CODE_OFFSET: u32 = u32::MAX - 1;

pub fn is_real(relocation: &Relocation) -> bool {
    relocation.kind < CODE_OFFSET
}

/// The bits of a `BRX`'s own offset, if that cancels the instruction's address.
fn cancelling_field(machine: Machine, instruction: &Inst, address: u64) -> Option<u128> {
    let offset = instruction.operands.iter().find(|operand| operand.name == name::OFFSET)?;
    let cancels = instruction.id == inst::BRX && offset.value == OperandValue::Int(-((address + WORD) as i64));
    cancels.then(|| machine.isa.field(offset.field).mask())
}

/// Marks indirect branches, and the tables of offsets from which they take their targets.
pub fn find_code_offsets(machine: Machine, object: &mut Object) {
    let mut marks = Vec::new();
    let mut tables: FxHashMap<SectionId, Vec<Vec<u32>>> = FxHashMap::default();
    let mut branches = FxHashSet::default();
    for (id, section) in object.each_section().filter(|(_, section)| elf::registers_of(section).is_some()) {
        usage::each_instruction(machine, section.bytes(), |offset, instruction| {
            if cancelling_field(machine, instruction, offset).is_some() {
                marks.push((id, offset, TO_START));
                tables.entry(id).or_default();
                branches.insert((id, offset));
            }
        });
    }
    for (id, section) in object.each_section().filter(|(_, section)| section.kind == elf::kind::INFO) {
        let Some(code) = info::code_of(object, id) else { continue };
        let records = info::parse(section.bytes()).unwrap_or_default();
        for (_, values) in records.iter().filter(|record| record.0 == info::INDIRECT_BRANCH_TARGETS) {
            let mut rest = &values[..];
            while let [offset, _, count, after @ ..] = rest
                && let Some((targets, later)) = after.split_at_checked(*count as usize)
            {
                if !targets.is_empty() && branches.contains(&(code, u64::from(*offset))) {
                    tables.entry(code).or_default().push(targets.to_vec());
                }
                rest = later;
            }
        }
    }
    // An indirect call inside a kernel takes a function's offset from a table of 64-bit words.
    let mut functions = FxHashSet::default();
    for symbol in object.symbols.iter().filter(|symbol| symbol.kind == stt::FUNC && symbol.value != 0) {
        if let Place::Section(code) = symbol.place {
            functions.insert((code, symbol.value));
        }
    }
    for (id, section) in object.each_section() {
        let is_literals = elf::bank_of(&section.name).is_some_and(|(bank, _)| bank != 0);
        let Some((code, tables)) =
            info::code_of(object, id).filter(|_| is_literals).and_then(|code| tables.get_key_value(&code))
        else {
            continue;
        };
        let words: Vec<u32> = elf::words(section.bytes()).collect();
        let mut is_offset = vec![false; words.len()];
        for table in tables {
            let starts = words.windows(table.len()).enumerate().filter(|(_, window)| window == table);
            if let Some((start, _)) = starts.take(tables.len()).find(|(start, _)| !is_offset[*start]) {
                is_offset[start..start + table.len()].fill(true);
            }
        }
        for (index, pair) in words.chunks_exact(2).enumerate() {
            is_offset[2 * index] |= pair[1] == 0 && functions.contains(&(*code, pair[0].into()));
        }
        let size = object.section(*code).size();
        let found = (0..)
            .step_by(4)
            .zip(words.iter().zip(is_offset))
            .filter(|(_, (word, is))| *is && u64::from(**word) <= size);
        marks.extend(found.map(|(offset, _)| (id, offset, CODE_OFFSET)));
    }
    let relocated = object
        .each_section()
        .flat_map(|(id, section)| section.relocations.iter().map(move |entry| (id, entry.offset & !7)));
    let relocated: FxHashSet<_> = relocated.collect();
    for (id, offset, kind) in marks.into_iter().filter(|mark| !relocated.contains(&(mark.0, mark.1 & !7))) {
        object.section_mut(id).relocations.push(Relocation { offset, kind, symbol: None, addend: None });
    }
}

/// Finds the field that the printer offers for some bits.
struct FieldFinder {
    bits: u128,
    found: Cell<Option<&'static Field>>,
}

impl Symbols for FieldFinder {
    fn write(&self, field: &'static Field, _: i64, _: &mut LineBuffer) -> bool {
        if field.mask() & self.bits != 0 {
            self.found.set(Some(field));
        }
        false
    }

    fn relocates(&self, mask: u128) -> bool {
        mask & self.bits != 0
    }
}

fn start_of(listing: &Listing, section: SectionId) -> String {
    listing.mention(&listing.spell(&listing.object.section(section).name))
}

pub fn operand(listing: &mut Listing, id: SectionId, relocation: &Relocation, in_code: bool) -> Option<Operand> {
    let (object, machine) = (listing.object, listing.selection.machine);
    let word = relocation::word_at(object.section(id).bytes(), relocation.offset)?;
    match relocation.kind {
        TO_START => {
            let bits = cancelling_field(machine, &machine.decode(word.into(), 8)?, relocation.offset)?;
            return Some(Operand { text: format!("({} - . - {WORD})", start_of(listing, id)), bits });
        }
        CODE_OFFSET => {
            let code = info::code_of(object, id)?;
            let text = match listing.label(code, (word as u32).into()) {
                Some(label) => format!("{} - {}", listing.mention(&label), start_of(listing, code)),
                None => format!("{:#x}", word as u32),
            };
            return Some(Operand::of_size(text, 4));
        }
        _ => {}
    }
    let (symbol, bits) = (relocation.symbol?, u128::from(relocation::bits(relocation.kind)?));
    if in_code != (bits & 1 == 0) {
        return None;
    }
    let mut filled = bits;
    if in_code {
        let finder = FieldFinder { bits, found: Cell::new(None) };
        machine.print(word.into(), 8, relocation.offset, Mode::Listing, &finder, &mut LineBuffer::default());
        filled =
            finder.found.get().filter(|field| relocation::suits(field, relocation.kind, object.symbol(symbol)))?.mask();
    }
    if u128::from(word) & filled != 0 {
        return None;
    }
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
    let text = match relocation::specifier_of(relocation.kind) {
        Some(relocation::GENERIC) => format!("{name}{}{rest}", relocation::GENERIC),
        Some(part) => format!("{part}({name}{rest})"),
        None => name + &rest,
    };
    Some(Operand { text, bits })
}
