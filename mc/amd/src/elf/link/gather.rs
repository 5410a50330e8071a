//! Joins input sections into output sections, and moves the symbols with them.

use gpuas_objfmt::elf::{VISIBILITY, et, shf, sht, stb, stv};
use gpuas_objfmt::{Contents, Error, Header, Object, Place, Section, SectionId, Symbol};
use rustc_hash::FxHashMap;

use super::Home;
use crate::elf::{LDS, allocate, libraries};

/// `.text.f` joins `.text`, and so on.
const FAMILIES: [&str; 7] = [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".init_array", ".fini_array"];

pub(super) struct Gathered {
    pub output: Object,
    /// By input section; `None` for one that is dropped.
    pub homes: Vec<Option<Home>>,
    /// By input symbol, with values that count from their output sections.
    pub symbols: Vec<Symbol>,
}

struct Gatherer<'a> {
    output: Object,
    by_name: FxHashMap<&'a str, SectionId>,
}

pub(super) fn gather(input: &Object) -> Result<Gathered, Error> {
    let output = Object::new(Header { kind: et::DYN, ..input.header });
    let mut gatherer = Gatherer { output, by_name: FxHashMap::default() };
    let mut homes = vec![None; input.sections.len()];
    let mut sections: Vec<_> = input.each_section().filter(|(_, section)| is_kept(section)).collect();
    sections.iter().for_each(|(_, section)| _ = gatherer.output_section(family(&section.name), section));
    sections.sort_by_key(|(_, section)| priority(&section.name));

    let mut symbols = input.symbols.clone();
    // Common symbols come first in `.bss`.
    for symbol in symbols.iter_mut().filter(|symbol| symbol.place == Place::Common) {
        let (contents, flags) = (Contents::Reserved(symbol.size), shf::ALLOC | shf::WRITE);
        let (id, offset) = gatherer.append(
            ".bss",
            &Section { kind: sht::NOBITS, flags, align: symbol.value, contents, ..Section::default() },
        )?;
        (symbol.place, symbol.value) = (Place::Section(id), offset);
    }
    for (id, section) in sections {
        if section.flags & shf::TLS != 0 {
            return Err(Error::new(format!("`{}` is thread-local, which no AMD loader supports", section.name)));
        }
        homes[id.0 as usize] = Some(gatherer.append(family(&section.name), section)?);
    }
    for (symbol, original) in symbols.iter_mut().zip(&input.symbols) {
        match original.place {
            Place::Section(id) => {
                let home = homes[id.0 as usize];
                symbol.place = home.map_or(Place::Absolute, |(id, _)| Place::Section(id));
                symbol.value = home.map_or(0, |(_, offset)| offset.wrapping_add(symbol.value));
            }
            Place::Undefined => gatherer.define_array_bound(symbol),
            LDS => {
                let advice = "the HSA loader does not place LDS symbols, so give it a constant offset";
                return Err(Error::new(format!("the LDS symbol `{}` cannot be linked: {advice}", symbol.name)));
            }
            Place::Special(index) => {
                return Err(Error::new(format!("`{}` is in the unknown section {index:#x}", symbol.name)));
            }
            Place::Absolute | Place::Common => {}
        }
        if matches!(symbol.other & VISIBILITY, stv::HIDDEN | stv::INTERNAL) && symbol.place != Place::Undefined {
            symbol.binding = stb::LOCAL;
        }
    }
    Ok(Gathered { output: gatherer.output, homes, symbols })
}

fn is_kept(section: &Section) -> bool {
    matches!(section.contents, Contents::Bytes(_) | Contents::Reserved(_))
        && section.flags & shf::EXCLUDE == 0
        && section.name != ".note.GNU-stack"
        && !libraries::holds_names(section)
}

fn family(name: &str) -> &str {
    let is_member =
        |family: &&str| name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    FAMILIES.into_iter().find(is_member).unwrap_or(name)
}

/// `.init_array.N` runs before `.init_array`, lowest first.
fn priority(name: &str) -> u32 {
    let suffix = name.strip_prefix(".init_array.").or(name.strip_prefix(".fini_array."));
    suffix.and_then(|number| number.parse().ok()).unwrap_or(u32::MAX)
}

impl<'a> Gatherer<'a> {
    fn output_section(&mut self, name: &'a str, piece: &Section) -> SectionId {
        *self.by_name.entry(name).or_insert_with(|| {
            let (kind, entry_size, contents) = (piece.kind, piece.entry_size, Contents::Reserved(0));
            self.output.add_section(Section { name: name.into(), kind, entry_size, contents, ..Section::default() })
        })
    }

    fn append(&mut self, name: &'a str, piece: &Section) -> Result<Home, Error> {
        let id = self.output_section(name, piece);
        let section = self.output.section_mut(id);
        let mut end = section.size();
        let offset = allocate(&mut end, piece.size(), piece.align, &piece.name)?;
        section.flags |= piece.flags & !(shf::GROUP | shf::LINK_ORDER);
        section.align = section.align.max(piece.align).max(1);
        if section.entry_size != piece.entry_size {
            section.entry_size = 0;
        }
        if section.kind != piece.kind {
            section.kind = sht::PROGBITS;
        }
        section.contents = if section.kind == sht::NOBITS {
            Contents::Reserved(end)
        } else {
            let mut bytes = section.bytes_mut().map(std::mem::take).unwrap_or_default();
            bytes.resize(offset as usize, 0);
            bytes.extend_from_slice(piece.bytes());
            bytes.resize(end as usize, 0);
            Contents::Bytes(bytes)
        };
        Ok((id, offset))
    }

    /// Defines `__init_array_start` and the related symbols, through which a kernel runs constructors.
    fn define_array_bound(&self, symbol: &mut Symbol) {
        let (array, is_end) = match symbol.name.as_str() {
            "__init_array_start" => (".init_array", false),
            "__init_array_end" => (".init_array", true),
            "__fini_array_start" => (".fini_array", false),
            "__fini_array_end" => (".fini_array", true),
            _ => return,
        };
        // With no such array, both bounds are one place in the code.
        let found = self.by_name.get(array);
        if let Some(&id) = found.or(self.by_name.get(".text")) {
            let value = if is_end && found.is_some() { self.output.section(id).size() } else { 0 };
            (symbol.place, symbol.value, symbol.other) = (Place::Section(id), value, stv::HIDDEN);
        }
    }
}
