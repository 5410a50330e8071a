//! Quotes and escapes names and strings, so that no name in a file can be parsed as anything else.

use std::cell::LazyCell;
use std::fmt::Write;

use gpuas_objfmt::Object;
use gpuas_objfmt::elf::{stb, stt};
use gpuas_syntax::is_name_byte;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn quote(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b'\n' => text.push_str("\\n"),
            b'\t' => text.push_str("\\t"),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03o}"),
        }
    }
    text + "\""
}

pub(super) fn is_word(name: &str) -> bool {
    let is_start = |c: char| c.is_ascii_alphabetic() || c == '_';
    name.strip_prefix('.').unwrap_or(name).starts_with(is_start) && name.bytes().all(is_name_byte)
}

/// Quotes around a symbol's name allow no escapes, so some names cannot be written at all.
pub(super) fn check_names(object: &Object) -> Result<(), String> {
    let symbols = object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::FILE);
    let is_unwritable = |name: &&str| name.contains(|c: char| c == '"' || c.is_control()) || name.ends_with('\\');
    // Any number of nameless symbols may go by one long name of a section.
    let mut borrowed = FxHashSet::default();
    let symbols = symbols.filter(|(_, symbol)| !symbol.name.is_empty() || borrowed.insert(symbol.place));
    match symbols.map(|(id, _)| object.symbol_name(id)).find(is_unwritable) {
        Some(name) => Err(format!("the symbol name {name:?} cannot be written in a source")),
        None => Ok(()),
    }
}

/// A unique name for each symbol. Local symbols with no name, or with a shared name as after linking, get a number.
pub(super) fn distinct_names(object: &Object) -> Vec<String> {
    let mut names = vec![String::new(); object.symbols.len()];
    let all = LazyCell::new(|| object.symbols.iter().map(|symbol| &*symbol.name).collect::<FxHashSet<_>>());
    let mut copies = FxHashMap::from_iter([("", 0_u64)]);
    copies.reserve(names.len());
    let mut symbols: Vec<_> =
        object.each_symbol().filter(|(_, symbol)| !matches!(symbol.kind, stt::SECTION | stt::FILE)).collect();
    symbols.sort_by_key(|(_, symbol)| symbol.binding == stb::LOCAL);
    for (id, symbol) in symbols {
        let mut name = symbol.name.clone();
        match copies.get_mut(&*symbol.name) {
            None => _ = copies.insert(&symbol.name, 0),
            Some(count) => {
                while all.contains(&*name) {
                    *count += 1;
                    name = format!("{}_{count}", symbol.name);
                }
            }
        }
        names[id.0 as usize] = name;
    }
    names
}

/// Lengthens `wanted` until no name consists of that prefix and a number.
pub(super) fn free_prefix(wanted: &str, names: &[String]) -> String {
    let stems = names
        .iter()
        .filter(|name| name.starts_with(wanted))
        .map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()));
    let taken: FxHashSet<&str> = stems.collect();
    let mut prefix = wanted.to_owned();
    while taken.contains(&*prefix) {
        prefix.push('_');
    }
    prefix
}
