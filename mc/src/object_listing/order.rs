//! Preserves the order of the symbol table, which is the order in which a source first mentions the symbols.

use std::cell::Cell;

use gpuas_objfmt::elf::{stb, stt};
use gpuas_objfmt::{Object, SymbolId};

use super::Listing;

/// Watches the order in which a listing names the symbols.
pub(super) struct Mentions {
    is_named: Vec<Cell<bool>>,
    /// The highest symbol index mentioned so far, for global symbols and for local symbols.
    latest: [Cell<u32>; 2],
    is_out_of_order: Cell<bool>,
}

impl Mentions {
    pub fn new(object: &Object) -> Self {
        let is_named = object.symbols.iter().map(|symbol| Cell::new(!is_declared(symbol.kind))).collect();
        Self { is_named, latest: Default::default(), is_out_of_order: Cell::new(false) }
    }
}

fn is_declared(kind: u8) -> bool {
    !matches!(kind, stt::SECTION | stt::FILE)
}

/// Whether the names lie in the order of their symbols, as gpuas writes them. Otherwise no listing gives the same bytes.
fn has_own_layout(object: &Object) -> bool {
    let mut strings = object.layout.strings.split(|&byte| byte == 0).skip(1);
    let mut named = object.symbols.iter().filter(|symbol| !symbol.name.is_empty());
    named.all(|symbol| strings.next() == Some(symbol.name.as_bytes()))
}

impl Listing<'_> {
    /// Takes note that the text names a symbol here.
    pub fn note_mention(&self, id: SymbolId) {
        let Mentions { is_named, latest, is_out_of_order } = &self.mentions;
        if !is_named[id.0 as usize].replace(true) {
            let latest = &latest[usize::from(self.object.symbol(id).binding == stb::LOCAL)];
            is_out_of_order.set(is_out_of_order.get() || id.0 < latest.replace(id.0));
        }
    }

    /// Declares the symbols in table order, if their order is all that stops the listing from reproducing the file.
    pub fn keep_symbol_order(&mut self) {
        if self.mentions.is_out_of_order.get() && has_own_layout(self.object) {
            self.declare_in_order(true);
        }
    }

    /// A line for each global symbol, and perhaps for each local one.
    pub fn declare_in_order(&mut self, locals_too: bool) {
        for (id, symbol) in self.object.each_symbol().filter(|(_, symbol)| is_declared(symbol.kind)) {
            let directive = match symbol.binding {
                stb::LOCAL if !locals_too => continue,
                stb::LOCAL => ".local",
                stb::WEAK => ".weak",
                _ => ".globl",
            };
            self.line(format_args!("{directive} {}", self.name(id)));
        }
    }
}
