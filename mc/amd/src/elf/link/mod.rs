//! Links one relocatable object into a loadable code object, with the same layout as `ld.lld -shared`.

mod addresses;
mod gather;
mod needs;

use gather::Gathered;
use gpuas_objfmt::elf::dynamic::{self, Names, tag};
use gpuas_objfmt::elf::{et, shf, sht, stb, stt, stv};
use gpuas_objfmt::{Contents, Error, Link, Object, Place, Section, SectionId, Symbol, SymbolId};
use needs::{Needs, Reach, Site};

use super::relocation::{ABS64, Base, Checked, RELATIVE64};
use super::{libraries, require_amd};

/// Mergeable sections are copied as they are, where lld would drop repeated strings and constants.
pub fn link_shared(input: &Object) -> Result<Object, Error> {
    require_amd(input, "linked")?;
    if input.header.kind == et::DYN {
        return Ok(input.clone());
    }
    let Gathered { mut output, homes, symbols } = gather::gather(input)?;
    let needs = Needs::find(input, &homes, &symbols)?;
    let exported: Vec<usize> = (0..symbols.len()).filter(|&position| symbols[position].binding != stb::LOCAL).collect();
    let exported_symbols: Vec<_> = exported.iter().map(|&position| &symbols[position]).collect();
    let mut names = Names::new(&exported_symbols, &libraries::names(input)?)?;
    let tables = Tables::add(&mut output, &mut names, &needs)?;
    addresses::assign(&mut output)?;

    let mut linker = Linker { input, output, homes, symbols, needs, tables };
    for symbol in &mut linker.symbols {
        if let Place::Section(id) = symbol.place {
            symbol.value = symbol.value.wrapping_add(linker.output.section(id).address);
        }
    }
    linker.apply_relocations()?;
    linker.fill_tables(&names, &exported)?;
    Ok(linker.finish())
}

/// The sections that linking adds.
struct Tables {
    symbols: SectionId,
    strings: SectionId,
    hash: SectionId,
    gnu_hash: SectionId,
    relocations: Option<SectionId>,
    dynamic: SectionId,
    got: Option<SectionId>,
}

impl Tables {
    /// Adds each with its final size.
    fn add(output: &mut Object, names: &mut Names, needs: &Needs) -> Result<Self, Error> {
        let mut add = |name, kind, flags, align, entry_size, bytes| {
            output.add_section(Section { entry_size, ..Section::new(name, kind, shf::ALLOC | flags, align, bytes) })
        };
        let zeros = |count: usize, size: u64| vec![0; count * size as usize];
        let (symbol, relocation) = (dynamic::SYMBOL_SIZE, dynamic::RELOCATION_SIZE);
        let tables = Tables {
            symbols: add(".dynsym", sht::DYNSYM, 0, 8, symbol, zeros(names.order.len() + 1, symbol)),
            gnu_hash: add(".gnu.hash", sht::GNU_HASH, 0, 8, 0, std::mem::take(&mut names.gnu_hash)),
            hash: add(".hash", sht::HASH, 0, 4, 4, std::mem::take(&mut names.hash)),
            strings: add(".dynstr", sht::STRTAB, 0, 1, 0, std::mem::take(&mut names.strings)),
            relocations: (!needs.pointers.is_empty())
                .then(|| add(".rela.dyn", sht::RELA, 0, 8, relocation, zeros(needs.pointers.len(), relocation))),
            dynamic: add(".dynamic", sht::DYNAMIC, shf::WRITE, 8, dynamic::ENTRY_SIZE, Vec::new()),
            got: (!needs.got.is_empty())
                .then(|| add(".got", sht::PROGBITS, shf::WRITE, 8, 0, zeros(needs.got.len(), 8))),
        };
        for id in [tables.hash, tables.gnu_hash].into_iter().chain(tables.relocations) {
            output.section_mut(id).link = Link::Section(tables.symbols);
        }
        for id in [tables.symbols, tables.dynamic] {
            output.section_mut(id).link = Link::Section(tables.strings);
        }
        output.section_mut(tables.symbols).info = Link::Number(1);
        tables.write_dynamic(output, names, needs)?;
        Ok(tables)
    }

    fn write_dynamic(&self, output: &mut Object, names: &Names, needs: &Needs) -> Result<(), Error> {
        let (address, size) = (|id| output.section(id).address, |id| output.section(id).size());
        let mut entries = names.entries.clone();
        if let Some(id) = self.relocations {
            entries.extend([
                (tag::RELA, address(id)),
                (tag::RELASZ, size(id)),
                (tag::RELAENT, dynamic::RELOCATION_SIZE),
            ]);
            let relative = needs.pointers.iter().filter(|pointer| pointer.reach == Reach::Inside).count();
            entries.extend((relative != 0).then_some((tag::RELACOUNT, relative as u64)));
        }
        entries.extend([
            (tag::SYMTAB, address(self.symbols)),
            (tag::SYMENT, dynamic::SYMBOL_SIZE),
            (tag::STRTAB, address(self.strings)),
            (tag::STRSZ, size(self.strings)),
            (tag::GNU_HASH, address(self.gnu_hash)),
            (tag::HASH, address(self.hash)),
        ]);
        for (name, start, length) in
            [(".init_array", tag::INIT_ARRAY, tag::INIT_ARRAYSZ), (".fini_array", tag::FINI_ARRAY, tag::FINI_ARRAYSZ)]
        {
            entries.extend(
                output.find_section(name).into_iter().flat_map(|id| [(start, address(id)), (length, size(id))]),
            );
        }
        output.section_mut(self.dynamic).contents = Contents::Bytes(dynamic::write_entries(&entries)?);
        Ok(())
    }
}

/// Where an input section went: its output section and its offset there.
type Home = (SectionId, u64);

struct Linker<'a> {
    input: &'a Object,
    output: Object,
    homes: Vec<Option<Home>>,
    /// The input's symbols, placed in the output.
    symbols: Vec<Symbol>,
    needs: Needs,
    tables: Tables,
}

impl Linker<'_> {
    fn value(&self, symbol: Option<SymbolId>) -> u64 {
        symbol.map_or(0, |id| self.symbols[id.0 as usize].value)
    }

    fn address(&self, (section, offset): Home) -> u64 {
        self.output.section(section).address + offset
    }

    fn got_entry(&self, index: usize) -> u64 {
        self.tables.got.map_or(0, |got| self.address((got, 8 * index as u64)))
    }

    fn apply_relocations(&mut self) -> Result<(), Error> {
        for (section, home) in self.input.sections.iter().zip(self.homes.clone()) {
            let Some(home) = home else { continue };
            for entry in &section.relocations {
                let relocation = Checked::new(self.input, section, entry)?;
                let is_dynamic = entry.kind == ABS64
                    && section.is_loaded()
                    && Reach::of(&self.symbols, entry.symbol) != Reach::Fixed;
                let target = match self.needs.got_indexes.get(&entry.symbol) {
                    Some(&index) if relocation.kind.base == Base::Got => self.got_entry(index),
                    _ if is_dynamic => continue,
                    _ => self.value(entry.symbol),
                };
                let address = self.address(home);
                if let Some(bytes) = self.output.section_mut(home.0).bytes_mut() {
                    relocation.apply(&mut bytes[home.1 as usize..], address, target)?;
                }
            }
        }
        Ok(())
    }

    fn fill_tables(&mut self, names: &Names, exported: &[usize]) -> Result<(), Error> {
        let mut dynamic_indexes = vec![0; self.symbols.len()];
        for (index, &position) in (1..).zip(&names.order) {
            dynamic_indexes[exported[position]] = index;
        }
        let pointers = self.needs.pointers.iter().map(|pointer| {
            let address = match pointer.site {
                Site::Got(index) => self.got_entry(index),
                Site::Data(home) => self.address(home),
            };
            let (kind, symbol, base) = match pointer.reach {
                Reach::Preemptible => (ABS64, dynamic_indexes[pointer.symbol.0 as usize], 0),
                _ => (RELATIVE64, 0, self.value(Some(pointer.symbol))),
            };
            dynamic::Relocation { address, kind, symbol, addend: pointer.addend.wrapping_add(base as i64) }
        });
        let mut pointers: Vec<_> = pointers.collect();
        pointers.sort_by_key(|pointer| (pointer.symbol, pointer.address));
        let fixed_value =
            |&symbol| if Reach::of(&self.symbols, symbol) == Reach::Fixed { self.value(symbol) } else { 0 };
        let got = self.needs.got.iter().map(fixed_value).flat_map(u64::to_le_bytes).collect();
        let exported: Vec<_> = exported.iter().map(|&position| &self.symbols[position]).collect();
        let symbols = names.symbol_table(&exported, &self.output.numbering())?;

        let Tables { relocations, got: got_id, symbols: symbols_id, .. } = self.tables;
        for (id, bytes) in
            [(relocations, dynamic::write_relocations(&pointers)), (got_id, got), (Some(symbols_id), symbols)]
        {
            if let Some(id) = id {
                self.output.section_mut(id).contents = Contents::Bytes(bytes);
            }
        }
        self.tables.write_dynamic(&mut self.output, names, &self.needs)
    }

    fn finish(mut self) -> Object {
        let is_kept = |symbol: &Symbol| {
            symbol.kind != stt::SECTION && !(symbol.binding == stb::LOCAL && symbol.name.starts_with(".L"))
        };
        self.output.symbols = self.symbols.into_iter().filter(is_kept).collect();
        if self.output.find_symbol("_DYNAMIC").is_none() {
            let (place, value) =
                (Place::Section(self.tables.dynamic), self.output.section(self.tables.dynamic).address);
            self.output.add_symbol(Symbol {
                name: "_DYNAMIC".into(),
                place,
                value,
                other: stv::HIDDEN,
                ..Symbol::default()
            });
        }
        self.output
    }
}
