//! Lists the sections that hold symbol indexes and instruction offsets, with names in place of those numbers.

use std::fmt::Write;

use gpuas_mc::object_listing::{Listing, Piece};
use gpuas_objfmt::{Object, SectionId, SymbolId};

use crate::Architecture;
use crate::cubin::elf::{self, kind};
use crate::cubin::info::{self, Attribute, Role, Roles};

/// Lists a section, if it is one of these kinds.
pub fn piece(listing: &mut Listing, id: SectionId) -> Option<Piece> {
    let section = listing.object.section(id);
    match text(listing, id) {
        Some(text) => Some(Piece { range: 0..section.size(), text }),
        None => (section.kind == kind::INFO && section.size() != 0).then(|| Piece {
            range: 0..0,
            text: "// These records cannot be read, so their offsets and indexes do not follow an edit.\n".into(),
        }),
    }
}

fn text(listing: &mut Listing, id: SectionId) -> Option<String> {
    let section = listing.object.section(id);
    let (bytes, mut text) = (section.bytes(), String::new());
    if bytes.is_empty() || !section.relocations.is_empty() {
        return None;
    }
    match section.kind {
        kind::INFO => text = records(listing, id, &info::parse(bytes)?),
        kind::CALL_GRAPH | kind::PROTOTYPES if bytes.len().is_multiple_of(8) => {
            // A pair that begins with 0 opens a part of the graph. In two parts a pair's second word is a string.
            let mut has_two_symbols = false;
            for pair in elf::words(bytes).collect::<Vec<_>>().chunks_exact(2) {
                if pair[0] == 0 {
                    has_two_symbols = section.kind == kind::CALL_GRAPH && matches!(pair[1] as i32, -1 | -4);
                    _ = writeln!(text, "\t.long 0, {}", pair[1] as i32);
                    continue;
                }
                for (index, may_be_symbol) in [(pair[0], true), (pair[1], has_two_symbols)] {
                    _ = match symbol_at(listing.object, index).filter(|_| may_be_symbol) {
                        Some(symbol) => writeln!(text, "\t.cubin_index {}", listing.name(symbol)),
                        None => writeln!(text, "\t.long {index}"),
                    };
                }
            }
        }
        _ => return None,
    }
    Some(text)
}

/// The records of a section, and the symbols among them.
fn records(listing: &mut Listing, section: SectionId, records: &[(Attribute, Vec<u32>)]) -> String {
    let mut symbols = listing.symbols_in(section).to_vec().into_iter().peekable();
    let (mut text, mut written) = (String::new(), Vec::new());
    for next in records.iter().map(Some).chain([None]) {
        let start = written.len() as u64;
        next.into_iter().for_each(|(attribute, values)| attribute.put(&mut written, values));
        while let Some((offset, id)) = symbols.next_if(|symbol| next.is_none() || symbol.0 < written.len() as u64) {
            listing.omit(id);
            let (name, size) = (listing.name(id), listing.object.symbol(id).size);
            text += &listing.attributes(id);
            if size != 0 {
                _ = writeln!(text, "\t.size {name}, {size}");
            }
            _ = writeln!(text, "\t.nvinfo {}, {name}, {}", info::LABEL, offset - start);
        }
        if let Some((attribute, values)) = next {
            _ = writeln!(text, "\t.nvinfo {}", record(listing, section, *attribute, values));
        }
    }
    text
}

fn symbol_at(object: &Object, index: u32) -> Option<SymbolId> {
    object.layout.symbols.get((index as usize).checked_sub(1)?).copied()
}

fn record(listing: &mut Listing, section: SectionId, attribute: Attribute, values: &[u32]) -> String {
    let (object, code) = (listing.object, info::code_of(listing.object, section));
    let mut text = match attribute.name {
        "" => format!("{:#x}, {}", attribute.number, attribute.format),
        name => name.into(),
    };
    let function = values.first().and_then(|&index| symbol_at(object, index)).map(|symbol| object.symbol(symbol).place);
    let automatic = info::automatic(super::usages(listing), object, attribute, code, function);
    let given = usize::from(attribute == info::REGCOUNT);
    let is_automatic = automatic.is_some_and(|automatic| values.get(given..) == Some(&automatic));

    let (architecture, mut roles) = (Architecture::of(&listing.selection.machine), Roles::new(attribute.shape));
    for &value in if is_automatic { &values[..given] } else { values } {
        let offset = u64::from(value);
        let name = match (roles.role(), code) {
            (Role::Symbol, _) => symbol_at(object, value).map(|symbol| listing.name(symbol)),
            (Role::Instruction, Some(code))
                if offset.is_multiple_of(architecture.word) && !architecture.is_control_word(offset) =>
            {
                listing.mark(code, offset)
            }
            (Role::Target, Some(code)) => listing.label(code, offset),
            _ => None,
        };
        _ = match name {
            Some(name) => write!(text, ", {name}"),
            None if value < 10 => write!(text, ", {value}"),
            None => write!(text, ", {value:#x}"),
        };
        roles.pass(value);
    }
    if is_automatic {
        _ = write!(text, ", {}", info::AUTO);
    }
    if let (info::KPARAM_INFO, [_, place, size]) = (attribute, values) {
        let address = Architecture::first_parameter(&listing.selection.machine) + (place >> 16);
        _ = write!(text, " // parameter {}: {} bytes at c[0x0][{address:#x}]", place & 0xffff, size >> 18);
    }
    text
}
