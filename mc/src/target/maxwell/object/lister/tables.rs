//! The order of a cubin's sections, symbols and strings, which only the exact bytes depend on.

use std::fmt::Write;

use gpuas_objfmt::elf::{stt, write as write_elf};
use gpuas_objfmt::{Layout, Link, Object, Relocation, Slot, TableHeader};

use super::operands;
use crate::object_listing::{Listing, quote};
use crate::target::maxwell::object::{elf, verbatim};
use gpuas_objfmt::Order;

/// Where a line of strings is broken.
const LINE: usize = 80;

pub fn write(listing: &mut Listing) {
    let object = listing.object;
    listing.blank_line();
    listing.text("// The order of the file's tables. An edit need not change these lines.\n");
    for &slot in &object.layout.slots {
        let Some(name) = slot_name(object, slot).map(|name| quote(name.as_bytes())) else { continue };
        let relocations = match slot {
            Slot::Rel(id) | Slot::Rela(id) => &object.section(id).relocations[..],
            _ => &[],
        };
        let is_listed =
            |entry: &&Relocation| operands::is_real(entry) && entry.addend.is_some() == matches!(slot, Slot::Rela(_));
        let offsets: Vec<u64> = relocations.iter().filter(is_listed).map(|entry| entry.offset).collect();
        listing.line(format_args!(".cubin_section {name}{}", order(&offsets)));
        if let Some(TableHeader { flags, align, entry_size, .. }) = object.layout.tables.get(&slot) {
            listing.line(format_args!(".cubin_table {name}, {flags:#x}, {align}, {entry_size}"));
        }
    }
    for (id, symbol) in object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::FILE) {
        let name = listing.name(id);
        let rest = match symbol.other {
            other if name.trim_matches('"') != symbol.name => {
                format!(", {other:#x}, {}", quote(symbol.name.as_bytes()))
            }
            0 => String::new(),
            other => format!(", {other:#x}"),
        };
        listing.line(format_args!(".cubin_symbol {name}{rest}"));
    }
    strings(listing, ".cubin_section_names", &object.layout.section_names);
    strings(listing, ".cubin_strings", &object.layout.strings);
    if !is_regular(object) {
        listing.line(".warning \"the cubin that was listed has an unusual layout, which this source does not keep\"");
    }
}

fn slot_name(object: &Object, slot: Slot) -> Option<String> {
    let named = |prefix: &str, id| Some([prefix, &object.section(id).name].concat());
    match slot {
        Slot::Section(id) => named("", id),
        Slot::Rel(id) => named(".rel", id),
        Slot::Rela(id) => named(".rela", id),
        _ => verbatim::TABLES.iter().find(|table| table.1 == slot).map(|table| table.0.into()),
    }
}

fn order(offsets: &[u64]) -> String {
    if offsets.is_sorted() {
        return String::new();
    }
    if offsets.is_sorted_by(|first, second| first > second) {
        return format!(", {}", verbatim::DESCENDING);
    }
    let mut by_offset: Vec<usize> = (0..offsets.len()).collect();
    by_offset.order_by_key(|&index| offsets[index]);
    let mut ranks: Vec<usize> = (0..offsets.len()).collect();
    ranks.order_by_key(|&rank| by_offset[rank]);
    ranks.iter().map(|rank| format!(", {rank}")).collect()
}

fn strings(listing: &mut Listing, directive: &str, table: &[u8]) {
    let Some(inner) = table.strip_prefix(b"\0").and_then(|table| table.strip_suffix(b"\0")) else { return };
    let (mut line, mut strings) = (String::new(), inner.split(|&byte| byte == 0).peekable());
    while let Some(string) = strings.next() {
        _ = write!(line, "{}{}", if line.is_empty() { "" } else { ", " }, quote(string));
        if strings.peek().is_none_or(|next| line.len() + next.len() > LINE) {
            listing.line(format_args!("{directive} {}", std::mem::take(&mut line)));
        }
    }
}

/// Whether the file follows from what a listing says of it.
fn is_regular(object: &Object) -> bool {
    let mut original = object.clone();
    original.sections.iter_mut().for_each(|section| section.relocations.retain(operands::is_real));
    // The writer leaves room before a section with no bytes only where it chooses the offset.
    original
        .layout
        .offsets
        .retain(|slot, _| !matches!(slot, Slot::Section(id) if object.section(*id).bytes().is_empty()));
    let Layout { slots, symbols, strings, section_names, tables, .. } = object.layout.clone();
    let layout = Layout { slots, symbols, strings, section_names, tables, ..Layout::default() };
    let mut rebuilt = Object { layout, ..original.clone() };
    rebuilt.layout.tables.retain(|&slot, table| slot_name(object, slot).as_ref() == Some(&table.name));
    rebuilt.header.entry = 0;
    for section in &mut rebuilt.sections {
        section.align = section.align.max(1);
        if elf::registers_of(section).is_some() {
            section.link = Link::SymbolTable;
        }
    }
    elf::arrange(&mut rebuilt);
    write_elf(&rebuilt) == write_elf(&original)
}
