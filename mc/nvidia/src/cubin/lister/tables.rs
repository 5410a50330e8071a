//! Lists the order of a cubin's sections, symbols and strings, which matters only for reproducing the exact bytes.

use std::fmt::Write;

use gpuas_mc::object_listing::{Listing, quote};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Place, Relocation, Slot, TableHeader};

use super::is_real;
use super::names::{first_copies, real_name, slot_name};
use crate::cubin::verbatim;

/// Where a line of strings is broken.
const LINE: usize = 80;

pub fn write(listing: &mut Listing) {
    let object = listing.object;
    listing.blank_line();
    listing.text("// The order of the file's tables. An edit need not change these lines.\n");
    for &slot in &object.layout.slots {
        let name = quote(slot_name(object, slot).as_bytes());
        let relocations = match slot {
            Slot::Rel(id) | Slot::Rela(id) => &object.section(id).relocations[..],
            _ => &[],
        };
        let is_listed = |entry: &&Relocation| is_real(entry) && entry.addend.is_some() == matches!(slot, Slot::Rela(_));
        let offsets: Vec<u64> = relocations.iter().filter(is_listed).map(|entry| entry.offset).collect();
        listing.line(format_args!(".cubin_section {name}{}", order(&offsets)));
        if let Some(TableHeader { name: real_name, flags, align, entry_size }) = object.layout.tables.get(&slot) {
            let real_name = quote(real_name.as_bytes());
            let rest = if real_name == name { String::new() } else { format!(", {real_name}") };
            listing.line(format_args!(".cubin_table {name}, {flags:#x}, {align}, {entry_size}{rest}"));
        }
        if let Some(offset) = object.layout.section_name_offsets.get(&slot) {
            listing.line(format_args!(".cubin_name_offset {name}, {offset}"));
        }
    }
    symbols(listing);
    strings(listing, ".cubin_section_names", &object.layout.section_names);
    strings(listing, ".cubin_strings", &object.layout.strings);
}

fn symbols(listing: &mut Listing) {
    let object = listing.object;
    let first_copies = first_copies(&object.layout.strings);
    for (id, symbol) in object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::FILE) {
        let (name, real_name, other) = (listing.name(id), real_name(object, id), symbol.other);
        let offset = object.layout.symbol_name_offsets.get(&id).filter(|&at| first_copies.get(real_name) != Some(at));
        let rest = match offset {
            Some(offset) => format!(", {other:#x}, {}, {offset}", quote(real_name)),
            None if name.trim_matches('"').as_bytes() != real_name => format!(", {other:#x}, {}", quote(real_name)),
            None if other != 0 => format!(", {other:#x}"),
            None => String::new(),
        };
        listing.line(format_args!(".cubin_symbol {name}{rest}"));
        if symbol.place == Place::Undefined && symbol.value != 0 {
            listing.line(format_args!(".cubin_value {name}, {:#x}", symbol.value));
        }
    }
    let usual = object.numbering().first_global;
    if let Some(first_global) = object.layout.first_global.filter(|&given| given != usual) {
        listing.line(format_args!(".cubin_first_global {}", i64::from(first_global) - i64::from(usual)));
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
    by_offset.sort_by_key(|&index| offsets[index]);
    let mut ranks: Vec<usize> = (0..offsets.len()).collect();
    ranks.sort_by_key(|&rank| by_offset[rank]);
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
