//! The tables that a dynamic loader reads, in 64-bit files. In the model they are plain sections.

use object::read::elf::{Dyn as _, Sym as _};
use object::write::elf::{Encoder, GnuHashTable, Rel, Sym};
use object::{LittleEndian as LE, elf, pod};

use super::sht;
use super::strings::StringTable;
use super::write::symbol_record;
use crate::{Error, Link, Numbering, Object, Place, Section, Slot, Symbol};

pub const SYMBOL_SIZE: u64 = 24;
pub const RELOCATION_SIZE: u64 = 24;
pub const ENTRY_SIZE: u64 = 16;

/// `DT_*`
pub mod tag {
    pub const NEEDED: i64 = 1;
    pub const HASH: i64 = 4;
    pub const STRTAB: i64 = 5;
    pub const SYMTAB: i64 = 6;
    pub const RELA: i64 = 7;
    pub const RELASZ: i64 = 8;
    pub const RELAENT: i64 = 9;
    pub const STRSZ: i64 = 10;
    pub const SYMENT: i64 = 11;
    pub const SONAME: i64 = 14;
    pub const RPATH: i64 = 15;
    pub const INIT_ARRAY: i64 = 25;
    pub const FINI_ARRAY: i64 = 26;
    pub const INIT_ARRAYSZ: i64 = 27;
    pub const FINI_ARRAYSZ: i64 = 28;
    pub const RUNPATH: i64 = 29;
    pub const GNU_HASH: i64 = 0x6fff_fef5;
    pub const RELACOUNT: i64 = 0x6fff_fff9;

    /// The tags that give the address or the size of a section.
    pub const OF_SECTIONS: [i64; 11] =
        [HASH, GNU_HASH, STRTAB, STRSZ, SYMTAB, RELA, RELASZ, INIT_ARRAY, INIT_ARRAYSZ, FINI_ARRAY, FINI_ARRAYSZ];
}

pub struct Relocation<S> {
    pub address: u64,
    pub kind: u32,
    pub symbol: S,
    pub addend: i64,
}

fn encoder() -> Encoder<LE> {
    Encoder::new(LE, true, elf::EM_NONE)
}

/// `.dynstr` and the two hash tables, for names in the order of `.dynsym`.
pub struct Names {
    /// For each entry of `.dynsym` after the first, its position among the symbols given.
    pub order: Vec<usize>,
    offsets: Vec<u32>,
    /// The entries of `.dynamic` that hold names.
    pub entries: Vec<(i64, u64)>,
    pub strings: Vec<u8>,
    pub hash: Vec<u8>,
    pub gnu_hash: Vec<u8>,
}

impl Names {
    /// Orders the symbols as the GNU hash table needs: the undefined ones, then the rest by bucket.
    pub fn new(symbols: &[&Symbol], entries: &[(i64, &str)]) -> Result<Self, Error> {
        let mut strings = StringTable::new(&[]);
        let offsets = symbols.iter().map(|symbol| strings.add(&symbol.name, None)).collect::<Result<_, _>>()?;
        let entries = entries.iter().map(|&(tag, name)| Ok((tag, strings.add(name, None)?.into())));
        let entries = entries.collect::<Result<_, Error>>()?;
        let is_defined = |position: usize| symbols[position].place != Place::Undefined;
        let mut order: Vec<usize> = (0..symbols.len()).collect();
        let symbol_count = order.iter().filter(|&&position| is_defined(position)).count() as u32;
        let total = symbols.len() as u32 + 1;
        let table = GnuHashTable {
            bucket_count: (symbol_count / 4).max(1),
            bloom_count: (symbol_count * 12 / 64 + 1).next_power_of_two(),
            bloom_shift: 26,
            symbol_base: total - symbol_count,
            symbol_count,
        };
        let name = |position: usize| symbols[position].name.as_bytes();
        order.sort_by_cached_key(|&position| {
            is_defined(position).then(|| elf::gnu_hash(name(position)) % table.bucket_count)
        });
        let name_at = |index: u32| name(order[index as usize - 1]);
        let (mut hash, mut gnu_hash) = (Vec::new(), Vec::new());
        encoder().hash_table(&mut hash, total, total, |index| (index != 0).then(|| elf::hash(name_at(index))));
        encoder().gnu_hash_table(&mut gnu_hash, &table, |index| elf::gnu_hash(name_at(table.symbol_base + index)));
        Ok(Names { order, offsets, entries, strings: strings.bytes, hash, gnu_hash })
    }

    /// `.dynsym`, from the same symbols with their final values.
    pub fn symbol_table(&self, symbols: &[&Symbol], numbering: &Numbering) -> Result<Vec<u8>, Error> {
        let mut table = Vec::new();
        encoder().null_symbol(&mut table);
        for &position in &self.order {
            let record: Sym = symbol_record(symbols[position], self.offsets[position], numbering);
            if encoder().symbol(&mut table, &record).is_some() {
                return Err(Error::new("a linked file cannot export symbols from more than 65,279 sections"));
            }
        }
        Ok(table)
    }
}

/// Each symbol is an index into `.dynsym`.
pub fn write_relocations(entries: &[Relocation<u32>]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in entries {
        let r_type = elf::RelocationType(entry.kind);
        encoder().relocation(
            &mut bytes,
            true,
            &Rel { r_offset: entry.address, r_sym: entry.symbol, r_type, r_addend: entry.addend },
        );
    }
    bytes
}

/// `.dynamic`, with its closing entry.
pub fn write_entries(entries: &[(i64, u64)]) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    for &(tag, value) in entries.iter().chain(&[(0, 0)]) {
        encoder().dynamic(&mut bytes, elf::DynamicTag(tag), value).map_err(|error| Error::new(error.to_string()))?;
    }
    Ok(bytes)
}

fn corrupt(section: &Section) -> Error {
    Error::new(format!("the dynamic table `{}` is corrupt", section.name.escape_debug()))
}

/// The strings that a table refers to.
struct Strings<'a> {
    bytes: &'a [u8],
    /// How many more bytes of names may be read.
    budget: usize,
}

impl<'a> Strings<'a> {
    fn of(object: &'a Object, table: &Section) -> Result<Self, Error> {
        let Link::Section(strings) = table.link else { return Err(corrupt(table)) };
        let bytes = object.section(strings).bytes();
        Ok(Self { bytes, budget: bytes.len().saturating_mul(super::read::MOST_NAME_SHARING) })
    }

    fn get(&mut self, offset: u64) -> Option<&'a str> {
        let name = std::ffi::CStr::from_bytes_until_nul(self.bytes.get(offset as usize..)?).ok()?.to_str().ok()?;
        self.budget = self.budget.checked_sub(name.len())?;
        Some(name)
    }
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub tag: i64,
    pub value: u64,
    /// The string that the value refers to, for tags whose value is a name.
    pub name: Option<&'a str>,
}

impl Entry<'_> {
    /// Such as `DT_FLAGS`.
    pub fn tag_name(&self) -> String {
        elf::names().dt.name(elf::DynamicTag(self.tag)).map_or_else(|| format!("{:#x}", self.tag), str::to_owned)
    }
}

/// `.dynamic`, without its closing entry.
pub fn read_entries(object: &Object) -> Result<Vec<Entry<'_>>, Error> {
    let table = object.sections.iter().find(|section| section.kind == sht::DYNAMIC);
    let Some(table) = table else { return Ok(Vec::new()) };
    let mut strings = Strings::of(object, table)?;
    let records: &[elf::Dyn64<LE>] = pod::slice_from_all_bytes(table.bytes()).map_err(|()| corrupt(table))?;
    let entries = records.iter().take_while(|raw| raw.d_tag(LE) != elf::DT_NULL).map(|raw| {
        let name = if raw.is_string(LE) { Some(strings.get(raw.d_val(LE))?) } else { None };
        Some(Entry { tag: raw.d_tag(LE).0, value: raw.d_val(LE), name })
    });
    entries.collect::<Option<_>>().ok_or_else(|| corrupt(table))
}

/// The entries of `.dynsym` after the first, which is all that a stripped file has.
pub fn read_symbols(object: &Object) -> Result<Vec<Symbol>, Error> {
    let Some(table) = object.sections.iter().find(|section| section.kind == sht::DYNSYM) else { return Ok(Vec::new()) };
    let mut strings = Strings::of(object, table)?;
    let records: &[elf::Sym64<LE>] = pod::slice_from_all_bytes(table.bytes()).map_err(|()| corrupt(table))?;
    let slots = object.numbering().slots;
    let symbols = records.iter().skip(1).map(|raw| {
        let name = strings.get(raw.st_name(LE).into())?;
        let place = match raw.st_shndx(LE) {
            elf::SHN_UNDEF => Place::Undefined,
            elf::SHN_ABS => Place::Absolute,
            index => match slots.get(usize::from(index.0) - 1)? {
                Slot::Section(id) => Place::Section(*id),
                _ => return None,
            },
        };
        Some(super::read::symbol(raw, name, place))
    });
    symbols.collect::<Option<_>>().ok_or_else(|| corrupt(table))
}

/// Each symbol is a position in the result of [`read_symbols`], which has `symbol_count` entries.
pub fn read_relocations(object: &Object, symbol_count: usize) -> Result<Vec<Relocation<Option<usize>>>, Error> {
    let mut entries = Vec::new();
    for section in object.sections.iter().filter(|section| section.kind == sht::RELA) {
        let records: &[elf::Rela64<LE>] = pod::slice_from_all_bytes(section.bytes()).map_err(|()| corrupt(section))?;
        for entry in records.iter().map(|raw| Rel::from_rela(LE, raw, false)) {
            if entry.r_sym as usize > symbol_count {
                return Err(corrupt(section));
            }
            let symbol = (entry.r_sym as usize).checked_sub(1);
            entries.push(Relocation { address: entry.r_offset, kind: entry.r_type.0, symbol, addend: entry.r_addend });
        }
    }
    Ok(entries)
}
