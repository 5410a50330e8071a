//! Decides which relocations are left to the loader, and refuses those that neither it nor the linker can apply.

use gpuas_objfmt::elf::{VISIBILITY, shf, stb, stv};
use gpuas_objfmt::{Error, Object, Place, Symbol, SymbolId};
use rustc_hash::FxHashMap;

use super::Home;
use crate::elf::relocation::{ABS64, Base, Checked, NONE};

/// What a symbol's value depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Fixed,
    /// The value depends on where this file is loaded.
    Inside,
    /// The value depends on which file the loader takes the symbol from.
    Preemptible,
}

impl Reach {
    pub fn of(symbols: &[Symbol], id: Option<SymbolId>) -> Self {
        match id.map(|id| &symbols[id.0 as usize]) {
            Some(symbol) if symbol.binding != stb::LOCAL && symbol.other & VISIBILITY == stv::DEFAULT => {
                Reach::Preemptible
            }
            Some(Symbol { place: Place::Section(_), .. }) => Reach::Inside,
            _ => Reach::Fixed,
        }
    }
}

pub(super) enum Site {
    Data(Home),
    Got(usize),
}

/// An address that the loader writes.
pub(super) struct Pointer {
    pub site: Site,
    pub symbol: SymbolId,
    pub addend: i64,
    pub reach: Reach,
}

#[derive(Default)]
pub(super) struct Needs {
    pub got: Vec<Option<SymbolId>>,
    pub got_indexes: FxHashMap<Option<SymbolId>, usize>,
    pub pointers: Vec<Pointer>,
}

impl Needs {
    pub fn find(input: &Object, homes: &[Option<Home>], symbols: &[Symbol]) -> Result<Self, Error> {
        let mut needs = Needs::default();
        for (section, home) in input.sections.iter().zip(homes).filter(|(section, _)| section.is_loaded()) {
            let Some((output, start)) = *home else { continue };
            for entry in section.relocations.iter().filter(|entry| entry.kind != NONE) {
                let relocation = Checked::new(input, section, entry)?;
                let reach = Reach::of(symbols, entry.symbol);
                let symbol = entry.symbol.map(|id| &symbols[id.0 as usize]);
                let is_undefined = symbol.is_some_and(|symbol| symbol.place == Place::Undefined);
                let is_weak = symbol.is_some_and(|symbol| symbol.binding == stb::WEAK);
                let why = match (relocation.kind.base, reach) {
                    (_, Reach::Fixed) if is_undefined && !is_weak => {
                        "the symbol is undefined, and its visibility forbids taking it from another file"
                    }
                    (Base::Got, _) => {
                        needs.got_indexes.entry(entry.symbol).or_insert_with(|| {
                            needs.got.push(entry.symbol);
                            needs.got.len() - 1
                        });
                        continue;
                    }
                    (Base::Absolute, Reach::Fixed) | (Base::Relative, Reach::Inside) => continue,
                    (Base::Absolute, _) if entry.kind == ABS64 && section.flags & shf::WRITE != 0 => {
                        let (site, addend) = (Site::Data((output, start + entry.offset)), relocation.addend);
                        needs.pointers.extend(entry.symbol.map(|symbol| Pointer { site, symbol, addend, reach }));
                        continue;
                    }
                    (Base::Absolute, _) if entry.kind == ABS64 => {
                        "the loader patches only writable sections; move the pointer to `.data.rel.ro`"
                    }
                    (Base::Absolute, _) => {
                        "the load address is not known; use `@rel32@lo` and `@rel32@hi` after `s_getpc_b64`"
                    }
                    (Base::Relative, Reach::Fixed) => {
                        "the distance to a fixed address is not known; use `@abs32@lo` and `@abs32@hi`"
                    }
                    (Base::Relative, _) if is_undefined => {
                        "the symbol is undefined; define it, or load its address through `@gotpcrel32@lo` and `@gotpcrel32@hi`"
                    }
                    (Base::Relative, _) => {
                        "another file could replace the symbol; declare it `.protected` or `.hidden`"
                    }
                };
                return Err(relocation.refuse(&format!("cannot be linked: {why}")));
            }
        }
        // lld fills the table in the order of the symbols, the global ones first.
        needs.got.sort_by_key(|id| id.map(|id| (input.symbol(id).binding == stb::LOCAL, id)));
        for (index, &id) in needs.got.iter().enumerate() {
            needs.got_indexes.insert(id, index);
            let reach = Reach::of(symbols, id);
            let pointer = id.filter(|_| reach != Reach::Fixed).map(|symbol| Pointer {
                site: Site::Got(index),
                symbol,
                addend: 0,
                reach,
            });
            needs.pointers.extend(pointer);
        }
        Ok(needs)
    }
}
