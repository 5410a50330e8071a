//! Turns a linked code object back into a relocatable one, so that it can be listed, edited and linked again.

use gpuas_objfmt::compare::{Name, take_pairs};
use gpuas_objfmt::elf::dynamic::{Entry, tag};
use gpuas_objfmt::elf::{VISIBILITY, dynamic, et, shf, sht, stb, stt, stv};
use gpuas_objfmt::{Error, Header, Link, Object, Place, Relocation, Section, SectionId, Symbol, SymbolId};
use rustc_hash::FxHashMap;

use super::relocation::{ABS64, RELATIVE64, Type};
use super::{libraries, require_amd};

/// The prefix of the labels that are invented for entries of the global offset table.
pub const GOT_LABEL: &str = ".Lgot_";

pub struct Unlinked {
    /// The object without the sections and symbols that linking adds. Dynamic relocations become ordinary ones again.
    /// [`Unlinked::restore`] brings back those that the linker applied.
    pub object: Object,
    /// The address that each section had.
    addresses: Vec<u64>,
    /// The loaded sections, by address.
    loaded: Vec<SectionId>,
    /// What the entry of the global offset table at each address points to.
    got: FxHashMap<u64, SymbolId>,
    section_symbols: FxHashMap<SectionId, SymbolId>,
    /// The symbols that a relocation may name, by address.
    labels: FxHashMap<u64, SymbolId>,
}

fn is_added_by_linking(section: &Section) -> bool {
    matches!(section.kind, sht::DYNSYM | sht::GNU_HASH | sht::HASH | sht::STRTAB | sht::RELA | sht::DYNAMIC)
        || matches!(&*section.name, ".got" | ".relro_padding")
}

impl Unlinked {
    pub fn new(linked: &Object) -> Result<Self, Error> {
        require_amd(linked, "unlinked")?;
        let mut this = Unlinked {
            object: Object::new(Header { kind: et::REL, ..linked.header }),
            addresses: Vec::new(),
            loaded: Vec::new(),
            got: FxHashMap::default(),
            section_symbols: FxHashMap::default(),
            labels: FxHashMap::default(),
        };
        let mut new_ids = vec![None; linked.sections.len()];
        for (id, section) in linked.each_section().filter(|(_, section)| !is_added_by_linking(section)) {
            let copy =
                Section { address: 0, link: Link::None, info: Link::None, relocations: Vec::new(), ..section.clone() };
            if matches!(copy.contents, gpuas_objfmt::Contents::Group { .. } | gpuas_objfmt::Contents::SymbolList(_)) {
                continue;
            }
            let new_id = this.object.add_section(copy);
            new_ids[id.0 as usize] = Some(new_id);
            this.addresses.push(section.address);
            this.loaded.extend((section.is_loaded() && section.size() != 0).then_some(new_id));
        }
        this.split_mixed_sections();
        this.object.sections.extend(libraries::sections(linked)?);
        this.addresses.resize(this.object.sections.len(), 0);
        this.loaded.sort_by_key(|id| this.addresses[id.0 as usize]);

        let exported = dynamic::read_symbols(linked)?;
        let mut globals = FxHashMap::default();
        for symbol in linked.symbols.iter().chain(&exported) {
            if symbol.binding == stb::LOCAL {
                this.add_symbol(symbol, &new_ids);
            } else if !globals.contains_key(&symbol.name) {
                globals.insert(&symbol.name, this.add_symbol(symbol, &new_ids));
            }
        }

        let got = linked.find_section(".got").map(|id| linked.section(id));
        for entry in dynamic::read_relocations(linked, exported.len())? {
            let target = match (entry.kind, entry.symbol) {
                (RELATIVE64, _) => this.refer_to(entry.addend as u64),
                (ABS64, Some(position)) => {
                    globals.get(&exported[position].name).copied().flatten().map(|id| (id, entry.addend))
                }
                _ => None,
            };
            let restored = target.is_some_and(|target| {
                if got.is_some_and(|got| entry.address.wrapping_sub(got.address) < got.size()) {
                    return this.name_got_entry(entry.address, target);
                }
                this.locate(entry.address).is_some_and(|(section, offset)| this.restore(section, offset, ABS64, target))
            });
            if !restored {
                return Err(Error::new(format!(
                    "the dynamic relocation of type {} at {:#x} cannot be written as source",
                    entry.kind, entry.address
                )));
            }
        }
        Ok(this)
    }

    /// A section that was joined from plain and mergeable ones has their flags and no entry size, which no object may
    /// have. An empty section carries those flags back into it.
    fn split_mixed_sections(&mut self) {
        const MERGING: u64 = shf::MERGE | shf::STRINGS;
        let mut carriers = Vec::new();
        for section in
            self.object.sections.iter_mut().filter(|section| section.flags & shf::MERGE != 0 && section.entry_size == 0)
        {
            let carrier = Section::new(".rodata.merged", section.kind, section.flags, 1, Vec::new());
            carriers.extend((section.name == ".rodata").then_some(Section { entry_size: 1, ..carrier }));
            section.flags &= !MERGING;
        }
        self.object.sections.extend(carriers);
    }

    fn add_symbol(&mut self, linked: &Symbol, new_ids: &[Option<SectionId>]) -> Option<SymbolId> {
        let mut symbol = linked.clone();
        if let Place::Section(id) = linked.place {
            let id = new_ids[id.0 as usize]?;
            (symbol.place, symbol.value) =
                (Place::Section(id), symbol.value.wrapping_sub(self.addresses[id.0 as usize]));
        }
        let is_label =
            symbol.kind != stt::SECTION && (symbol.binding == stb::LOCAL || symbol.other & VISIBILITY != stv::DEFAULT);
        let is_its_address =
            matches!(symbol.place, Place::Section(id) if self.locate(linked.value).is_some_and(|(home, _)| home == id));
        let id = self.object.add_symbol(symbol);
        if is_label && is_its_address {
            self.labels.entry(linked.value).or_insert(id);
        }
        Some(id)
    }

    /// A GOT entry is requested by a symbol with no addend, so a target without a symbol gets a temporary one.
    fn name_got_entry(&mut self, address: u64, (mut id, addend): (SymbolId, i64)) -> bool {
        let symbol = self.object.symbol(id);
        if symbol.kind == stt::SECTION {
            let (name, place) = (format!("{GOT_LABEL}{address:x}"), symbol.place);
            id = self.object.add_symbol(Symbol { name, place, value: addend as u64, ..Symbol::default() });
        } else if addend != 0 {
            return false;
        }
        self.got.insert(address, id);
        true
    }

    pub fn address(&self, section: SectionId) -> u64 {
        self.addresses[section.0 as usize]
    }

    /// The section that held `address` or ended there, and the offset in it.
    fn locate(&self, address: u64) -> Option<(SectionId, u64)> {
        let id = *self.loaded[..self.loaded.partition_point(|&id| self.address(id) <= address)].last()?;
        Some((id, address - self.address(id))).filter(|&(_, offset)| offset <= self.object.section(id).size())
    }

    /// A symbol and an addend that stand for `address`.
    pub fn refer_to(&mut self, address: u64) -> Option<(SymbolId, i64)> {
        if let Some(&label) = self.labels.get(&address) {
            return Some((label, 0));
        }
        let (section, offset) = self.locate(address)?;
        let symbol = *self.section_symbols.entry(section).or_insert_with(|| {
            self.object.add_symbol(Symbol { place: Place::Section(section), kind: stt::SECTION, ..Symbol::default() })
        });
        Some((symbol, offset as i64))
    }

    /// The symbol whose entry in the global offset table was at `address`.
    pub fn got_symbol(&self, address: u64) -> Option<SymbolId> {
        self.got.get(&address).copied()
    }

    /// Replaces a field's value by a relocation. False if there is no such field.
    pub fn restore(&mut self, section: SectionId, offset: u64, kind: u32, (symbol, addend): (SymbolId, i64)) -> bool {
        let section = self.object.section_mut(section);
        let size = Type::of(kind).map_or(0, Type::size);
        let Some(field) = section.bytes_mut().and_then(|bytes| bytes.get_mut(offset as usize..)?.get_mut(..size))
        else {
            return false;
        };
        field.fill(0);
        section.relocations.push(Relocation { offset, kind, symbol: Some(symbol), addend: Some(addend) });
        true
    }
}

/// How the entries of `.dynamic` and the names in `.dynsym` differ in a copy, as a [`gpuas_objfmt::compare`] finding each.
pub fn compare_dynamic_tables(original: &Object, copy: &Object) -> Result<Vec<String>, Error> {
    let (mut lost, mut added) = (dynamic::read_entries(original)?, dynamic::read_entries(copy)?);
    // The values of the others are the addresses and sizes of sections, which are compared as such.
    let has_own_value = |entry: &Entry| entry.name.is_none() && !tag::OF_SECTIONS.contains(&entry.tag);
    take_pairs(&mut lost, &mut added, |entry| (entry.tag, entry.name, has_own_value(entry).then_some(entry.value)));
    let describe = |verb: &str, entry: &Entry| match entry.name {
        Some(name) => format!("{verb} the dynamic entry {} ({})", entry.tag_name(), Name(name)),
        None => format!("{verb} the dynamic entry {} ({:#x})", entry.tag_name(), entry.value),
    };
    let mut found: Vec<_> = lost.iter().map(|entry| describe("loses", entry)).collect();
    found.extend(added.iter().map(|entry| describe("adds", entry)));

    let symbols = [dynamic::read_symbols(original)?, dynamic::read_symbols(copy)?];
    let [mut lost, mut added] = symbols.each_ref().map(|symbols| symbols.iter().collect::<Vec<_>>());
    take_pairs(&mut lost, &mut added, |symbol| &symbol.name);
    found.extend(lost.iter().map(|symbol| format!("loses the dynamic symbol {}", Name(&symbol.name))));
    found.extend(added.iter().map(|symbol| format!("adds the dynamic symbol {}", Name(&symbol.name))));
    Ok(found)
}
