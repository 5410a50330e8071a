//! Handles symbol names that a source cannot spell. The listing uses another name, and `.cubin_symbol` gives the real
//! one.

use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Object, Place, Slot, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cubin::verbatim;

/// As the directives call a section or a table.
pub fn slot_name(object: &Object, slot: Slot) -> String {
    let named = |prefix: &str, id| [prefix, &object.section(id).name].concat();
    match slot {
        Slot::Section(id) => named("", id),
        Slot::Rel(id) => named(".rel", id),
        Slot::Rela(id) => named(".rela", id),
        _ => verbatim::TABLES.iter().filter(|table| table.1 == slot).map(|table| table.0).collect(),
    }
}

/// Where each string of a table first stands whole.
pub fn first_copies(table: &[u8]) -> FxHashMap<&[u8], u32> {
    let (mut offsets, mut at) = (FxHashMap::default(), 0);
    for string in table.split(|&byte| byte == 0) {
        offsets.entry(string).or_insert(at as u32);
        at += string.len() + 1;
    }
    offsets
}

/// The name of a symbol in the file, even after [`rename`].
pub fn real_name(object: &Object, id: SymbolId) -> &[u8] {
    let rest = object.layout.symbol_name_offsets.get(&id).and_then(|&at| object.layout.strings.get(at as usize..));
    rest.and_then(|rest| rest.split(|&byte| byte == 0).next()).unwrap_or(object.symbol(id).name.as_bytes())
}

/// Lets the name of a section mean its section symbol and nothing else. NVIDIA's own assembler also gives that name
/// to a label.
pub fn rename(object: &mut Object) {
    let sections: FxHashSet<_> = object.layout.slots.iter().map(|&slot| slot_name(object, slot)).collect();
    let offsets = first_copies(&object.layout.strings);
    let mut changes = Vec::new();
    for (id, symbol) in object.each_symbol() {
        let name = match (symbol.kind, symbol.place) {
            (stt::FILE, _) => continue,
            (stt::SECTION, Place::Section(home)) if !symbol.name.is_empty() => object.section(home).name.clone(),
            (stt::SECTION, Place::Special(index)) => match object.layout.slots.get(usize::from(index) - 1) {
                Some(&table) => slot_name(object, table),
                None => continue,
            },
            (stt::SECTION, _) => continue,
            _ if sections.contains(&symbol.name) => format!("{}.label", symbol.name),
            // The assembler would drop a `.L` symbol from the file.
            _ if symbol.name.starts_with(".L") => symbol.name[1..].into(),
            _ => continue,
        };
        if name != symbol.name {
            changes.push((id, name, offsets.get(symbol.name.as_bytes()).copied()));
        }
    }
    for (id, name, offset) in changes {
        object.symbol_mut(id).name = name;
        object.layout.symbol_name_offsets.entry(id).or_insert(offset.unwrap_or_default());
    }
}
