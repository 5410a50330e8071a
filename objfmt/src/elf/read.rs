//! Parses an ELF file into an [`Object`]. Every index and range is checked, and memory use is proportional to the
//! file's size.

use std::cell::Cell;

use object::read::elf::{FileHeader, Sym};
use object::write::elf::{ProgramHeader, Rel, SectionHeader};
use object::{LittleEndian as LE, Pod, elf, pod};

use super::strings::StringTable;
use super::write::usual_header;
use super::{et, is_elf, shf, sht};
use crate::elf::SHT_LLVM_ADDRSIG;
use crate::layout::FIRST_RESERVED_INDEX;
use crate::{
    Class, Contents, Error, Extent, Header, Link, Object, Place, Position, Relocation, Section, SectionId, Segment,
    Slot, Symbol, SymbolId, TableHeader,
};

/// Names may share bytes, so their total length may exceed the file's size. This is the largest factor allowed.
pub(super) const MOST_NAME_SHARING: usize = 32;

macro_rules! refuse {
    ($($message:tt)*) => { return Err(Error::new(format!($($message)*))) };
}

/// Where the files of one machine depart from plain ELF.
#[derive(Clone, Copy, Default)]
pub struct Profile {
    pub machine: u16,
    /// Types of section that have a size and no bytes, as `SHT_NOBITS` has.
    pub reserved_types: &'static [u32],
    /// In files of this class, sections ignore their alignment.
    pub packed_class: Option<Class>,
    /// If set, `sh_info` is a section index even without `SHF_INFO_LINK`, and in a code section these bits of it hold a
    /// symbol index.
    pub info_symbol_bits: Option<u32>,
}

/// Sections and symbols keep the file's order. The layout is recorded too, so [`super::write`] gives the same bytes.
/// The profile that matches the file's machine is used.
pub fn read(bytes: &[u8], profiles: &[Profile]) -> Result<Object, Error> {
    if !is_elf(bytes) {
        refuse!("not an ELF file: it does not begin with 7f 45 4c 46");
    }
    match bytes[4..] {
        [1, 1, ..] => read_class::<elf::FileHeader32<LE>>(bytes, Class::Elf32, profiles),
        [2, 1, ..] => read_class::<elf::FileHeader64<LE>>(bytes, Class::Elf64, profiles),
        [1 | 2, 2, ..] => refuse!("the file is big-endian; GPU objects are little-endian"),
        [1 | 2, order, ..] => refuse!("the byte order in the ELF header is {order}; expected 1 (little-endian)"),
        [class, _, ..] => refuse!("the class in the ELF header is {class}; expected 1 (32-bit) or 2 (64-bit)"),
        _ => refuse!("the file is truncated: it ends inside the ELF header, after {} bytes", bytes.len()),
    }
}

fn range<'a>(file: &'a [u8], offset: u64, size: u64, what: &dyn Fn() -> String) -> Result<&'a [u8], Error> {
    match offset.checked_add(size) {
        _ if size == 0 => Ok(&[]),
        Some(end) if end <= file.len() as u64 => Ok(&file[offset as usize..end as usize]),
        _ => refuse!(
            "the file is truncated or corrupt: {} takes {size} bytes at offset {offset}, but the file has {} bytes",
            what(),
            file.len()
        ),
    }
}

fn header_table<'a, T: Pod>(
    file: &'a [u8],
    offset: u64,
    count: u64,
    entry_size: u16,
    what: &str,
) -> Result<&'a [T], Error> {
    if count != 0 && usize::from(entry_size) != size_of::<T>() {
        refuse!("an entry of {what} has {entry_size} bytes; expected {}", size_of::<T>());
    }
    records(range(file, offset, count.saturating_mul(entry_size.into()), &|| what.into())?, what)
}

fn records<'a, T: Pod>(bytes: &'a [u8], what: &str) -> Result<&'a [T], Error> {
    pod::slice_from_all_bytes(bytes).map_err(|()| {
        Error::new(format!("{what} has {} bytes, which is not a multiple of {}", bytes.len(), size_of::<T>()))
    })
}

fn read_class<Elf: FileHeader<Endian = LE>>(file: &[u8], class: Class, profiles: &[Profile]) -> Result<Object, Error> {
    let Ok((raw, _)) = pod::from_bytes::<Elf>(file) else {
        refuse!(
            "the file is truncated: the ELF header takes {} bytes, but the file has {}",
            size_of::<Elf>(),
            file.len()
        );
    };
    let mut object = Object::new(Header {
        class,
        os_abi: raw.e_ident().os_abi.0,
        abi_version: raw.e_ident().abi_version,
        kind: raw.e_type(LE).0,
        machine: raw.e_machine(LE).0,
        version: raw.e_version(LE),
        entry: raw.e_entry(LE).into(),
        flags: raw.e_flags(LE).0,
    });
    let (headers, names_index) = section_headers(file, raw)?;
    let program_headers: &[Elf::ProgramHeader] = header_table(
        file,
        raw.e_phoff(LE).into(),
        raw.e_phnum(LE).into(),
        raw.e_phentsize(LE),
        "the program header table",
    )?;
    for header in program_headers.iter().map(|header| ProgramHeader::from_raw(LE, header)) {
        let extent = Extent::Fixed { offset: header.p_offset, file_size: header.p_filesz, memory_size: header.p_memsz };
        let (kind, flags) = (header.p_type.0, header.p_flags.0);
        object.segments.push(Segment { kind, flags, address: header.p_vaddr, align: header.p_align, extent });
    }

    let (section_table, program_table): (u64, u64) = (raw.e_shoff(LE).into(), raw.e_phoff(LE).into());
    object.layout.section_headers = Position::At(section_table);
    if program_table != 0 {
        object.layout.program_headers = Position::At(program_table);
    }
    let tables = [
        (0, size_of::<Elf>() as u64),
        (section_table, (headers.len() * size_of::<Elf::SectionHeader>()) as u64),
        (program_table, size_of_val(program_headers) as u64),
    ];
    object.layout.always_program_header_size = raw.e_phentsize(LE) != 0 && object.segments.is_empty();
    let profile = profiles.iter().copied().find(|profile| profile.machine == object.header.machine).unwrap_or_default();
    object.layout.packed = profile.packed_class == Some(class);

    let name_budget = Cell::new(file.len().saturating_mul(MOST_NAME_SHARING));
    let mut reader = ElfReader { file, headers, names: Vec::new(), slots: Vec::new(), name_budget, profile, object };
    reader.name_sections(names_index)?;
    reader.assign_slots(names_index)?;
    reader.read_symbols::<Elf>()?;
    reader.read_sections()?;
    reader.read_relocations::<Elf>()?;
    reader.record_layout()?;
    reader.record_filler(tables);
    Ok(reader.object)
}

/// The section headers, and the index of the section that names them.
fn section_headers<Elf: FileHeader<Endian = LE>>(file: &[u8], raw: &Elf) -> Result<(Vec<SectionHeader>, usize), Error> {
    let offset: u64 = raw.e_shoff(LE).into();
    if offset == 0 {
        refuse!("the file has no section header table");
    }
    let read = |count: u64| -> Result<Vec<SectionHeader>, Error> {
        let table: &[Elf::SectionHeader] =
            header_table(file, offset, count.max(1), raw.e_shentsize(LE), "the section header table")?;
        Ok(table.iter().map(|header| SectionHeader::from_raw(LE, header)).collect())
    };
    let mut headers = read(raw.e_shnum(LE).into())?;
    if raw.e_shnum(LE) == 0 {
        headers = read(headers[0].sh_size)?;
    }
    let names = match raw.e_shstrndx(LE) {
        elf::SHN_XINDEX => headers[0].sh_link as usize,
        index => index.0.into(),
    };
    Ok((headers, names))
}

pub(super) fn symbol(raw: &impl Sym<Endian = LE>, name: &str, place: Place) -> Symbol {
    Symbol {
        name: name.into(),
        place,
        value: raw.st_value(LE).into(),
        size: raw.st_size(LE).into(),
        binding: raw.st_info().0 >> 4,
        kind: raw.st_info().0 & 0xf,
        other: raw.st_other().0,
    }
}

struct ElfReader<'a> {
    file: &'a [u8],
    headers: Vec<SectionHeader>,
    names: Vec<&'a str>,
    /// By section index; `None` for the null section.
    slots: Vec<Option<Slot>>,
    name_budget: Cell<usize>,
    profile: Profile,
    object: Object,
}

impl<'a> ElfReader<'a> {
    fn describe(&self, index: usize) -> String {
        match self.names.get(index) {
            Some(name) if !name.is_empty() => format!("section {index} (`{}`)", name.escape_debug()),
            _ => format!("section {index}"),
        }
    }

    fn bytes(&self, index: usize) -> Result<&'a [u8], Error> {
        range(self.file, self.headers[index].sh_offset, self.headers[index].sh_size, &|| self.describe(index))
    }

    fn string_table(&self, index: usize, purpose: &str) -> Result<&'a [u8], Error> {
        match self.headers.get(index) {
            Some(header) if index != 0 && header.sh_type.0 == sht::STRTAB => self.bytes(index),
            Some(_) => refuse!(
                "the names of {purpose} are said to be in {}, which is not a string table",
                self.describe(index)
            ),
            None => refuse!(
                "the names of {purpose} are said to be in section {index}, but the file has {} sections",
                self.headers.len()
            ),
        }
    }

    fn string(&self, table: &'a [u8], offset: u32, kind: &str, index: usize) -> Result<&'a str, Error> {
        let Some(rest) = table.get(offset as usize..) else {
            refuse!("the name of {kind} {index} is at offset {offset}, but its string table has {} bytes", table.len());
        };
        let Ok(name) = std::ffi::CStr::from_bytes_until_nul(rest) else {
            refuse!("the name of {kind} {index} runs past the end of its string table");
        };
        let Some(left) = self.name_budget.get().checked_sub(name.count_bytes()) else {
            refuse!("the names in the file add up to more than {MOST_NAME_SHARING} times its size");
        };
        self.name_budget.set(left);
        name.to_str().map_err(|_| Error::new(format!("the name of {kind} {index} is not UTF-8")))
    }

    fn name_sections(&mut self, names_index: usize) -> Result<(), Error> {
        let table = self.string_table(names_index, "sections")?;
        let names =
            self.headers.iter().enumerate().map(|(index, header)| self.string(table, header.sh_name, "section", index));
        self.names = names.collect::<Result<_, _>>()?;
        Ok(())
    }

    fn index_of(&self, slot: Slot) -> Option<usize> {
        self.slots.iter().position(|&entry| entry == Some(slot))
    }

    /// Separates the sections that the model stores from those that the writer generates.
    fn assign_slots(&mut self, names_index: usize) -> Result<(), Error> {
        let mut tables = (1..self.headers.len()).filter(|&index| self.headers[index].sh_type.0 == sht::SYMTAB);
        let symbols = tables.next();
        if let Some(second) = tables.next() {
            refuse!("{} is a second symbol table; a file may have only one", self.describe(second));
        }
        let strings = symbols.map(|index| self.headers[index].sh_link as usize);
        if let Some(index) = strings {
            self.string_table(index, "symbols")?;
        }
        self.slots = vec![None; self.headers.len()];
        let mut relocation_sections = Vec::new();
        let mut total_size = 0;
        for (index, header) in self.headers.iter().enumerate().skip(1) {
            let uses_symbols = Some(header.sh_link as usize) == symbols;
            if !self.is_reserved(header) {
                total_size += self.bytes(index)?.len();
                if total_size > self.file.len() {
                    refuse!("{} overlaps other sections: together they are larger than the file", self.describe(index));
                }
            }
            self.slots[index] = Some(match header.sh_type.0 {
                sht::SYMTAB => Slot::Symbols,
                sht::SYMTAB_SHNDX if uses_symbols => Slot::ExtendedIndexes,
                sht::REL | sht::RELA if uses_symbols => {
                    relocation_sections.push(index);
                    continue;
                }
                sht::REL | sht::RELA if self.object.header.kind == et::REL => {
                    refuse!("{} holds relocations, but does not link to the symbol table", self.describe(index))
                }
                _ if Some(index) == strings => Slot::Strings,
                _ if index == names_index => Slot::SectionNames,
                _ => Slot::Section(self.object.add_section(Section::default())),
            });
        }
        for index in relocation_sections {
            let id = self.section_id(self.headers[index].sh_info, &|| self.describe(index))?;
            let with_addends = self.headers[index].sh_type.0 == sht::RELA;
            self.slots[index] = Some(if with_addends { Slot::Rela(id) } else { Slot::Rel(id) });
        }
        Ok(())
    }

    fn is_table(&self, index: u16) -> bool {
        matches!(self.slots.get(usize::from(index)), Some(Some(slot)) if !matches!(slot, Slot::Section(_)))
    }

    fn is_reserved(&self, header: &SectionHeader) -> bool {
        let kind = header.sh_type.0;
        kind == sht::NOBITS || self.profile.reserved_types.contains(&kind)
    }

    fn section_id(&self, index: u32, user: &dyn Fn() -> String) -> Result<SectionId, Error> {
        match self.slots.get(index as usize) {
            Some(Some(Slot::Section(id))) => Ok(*id),
            Some(_) => refuse!("{} refers to {}, which holds no code or data", user(), self.describe(index as usize)),
            None => refuse!("{} refers to section {index}, but the file has {} sections", user(), self.slots.len()),
        }
    }

    fn symbol_id(&self, index: u32, section: usize) -> Result<SymbolId, Error> {
        match index.checked_sub(1) {
            Some(id) if (id as usize) < self.object.symbols.len() => Ok(SymbolId(id)),
            _ => refuse!(
                "{} refers to symbol {index}, but the symbols are 1 to {}",
                self.describe(section),
                self.object.symbols.len()
            ),
        }
    }

    fn read_symbols<Elf: FileHeader<Endian = LE>>(&mut self) -> Result<(), Error> {
        let Some(table) = self.index_of(Slot::Symbols) else { return Ok(()) };
        let strings = self.bytes(self.headers[table].sh_link as usize)?;
        let extended =
            self.index_of(Slot::ExtendedIndexes).map_or(Ok(&[][..]), |index| self.bytes(index))?.as_chunks().0;
        let mut usual_offsets = StringTable::new(strings);
        for (index, raw) in records::<Elf::Sym>(self.bytes(table)?, &self.describe(table))?.iter().enumerate().skip(1) {
            let name = self.string(strings, raw.st_name(LE), "symbol", index)?;
            let user = || format!("symbol {index} (`{}`)", name.escape_debug());
            let place = match raw.st_shndx(LE) {
                elf::SHN_UNDEF => Place::Undefined,
                elf::SHN_ABS => Place::Absolute,
                elf::SHN_COMMON => Place::Common,
                elf::SHN_XINDEX => match extended.get(index) {
                    Some(&section) => Place::Section(self.section_id(u32::from_le_bytes(section), &user)?),
                    None => {
                        refuse!("{} has an extended section index, but `.symtab_shndx` has no entry for it", user())
                    }
                },
                special if u32::from(special.0) >= FIRST_RESERVED_INDEX => Place::Special(special.0),
                table if raw.st_type() == elf::STT_SECTION && self.is_table(table.0) => Place::Special(table.0),
                section => Place::Section(self.section_id(section.0.into(), &user)?),
            };
            let id = self.object.add_symbol(symbol(raw, name, place));
            self.object.layout.symbols.push(id);
            if usual_offsets.add(name, None)? != raw.st_name(LE) {
                self.object.layout.symbol_name_offsets.insert(id, raw.st_name(LE));
            }
        }
        self.object.layout.first_global = Some(self.headers[table].sh_info);
        self.object.layout.strings = strings.to_vec();
        Ok(())
    }

    fn read_sections(&mut self) -> Result<(), Error> {
        for (index, header) in self.headers.iter().enumerate() {
            let Some(Slot::Section(id)) = self.slots[index] else { continue };
            if header.sh_addralign != 0 && !header.sh_addralign.is_power_of_two() {
                refuse!(
                    "the alignment of {} is {}, which is not a power of two",
                    self.describe(index),
                    header.sh_addralign
                );
            }
            *self.object.section_mut(id) = Section {
                name: self.names[index].into(),
                kind: header.sh_type.0,
                flags: header.sh_flags.0,
                address: header.sh_addr,
                align: header.sh_addralign,
                entry_size: header.sh_entsize,
                link: self.section_link(header.sh_link),
                info: self.info(index)?,
                contents: self.contents(index)?,
                relocations: Vec::new(),
            };
        }
        Ok(())
    }

    fn section_link(&self, index: u32) -> Link {
        match self.slots.get(index as usize) {
            _ if index == 0 => Link::None,
            Some(Some(Slot::Section(id))) => Link::Section(*id),
            Some(Some(Slot::Symbols)) => Link::SymbolTable,
            _ => Link::Number(index),
        }
    }

    fn info(&self, index: usize) -> Result<Link, Error> {
        let SectionHeader { sh_info, sh_type, sh_flags, .. } = self.headers[index];
        Ok(if sh_type.0 == sht::GROUP {
            Link::Symbol { symbol: self.symbol_id(sh_info, index)?, high: 0 }
        } else if let Some(bits) = self.profile.info_symbol_bits
            && sh_flags.0 & shf::EXECINSTR != 0
        {
            let symbol = self.symbol_id(sh_info & bits, index);
            symbol.map_or(Link::Number(sh_info), |symbol| Link::Symbol { symbol, high: sh_info & !bits })
        } else if self.profile.info_symbol_bits.is_some() || sh_info == 0 || sh_flags.0 & shf::INFO_LINK != 0 {
            self.section_link(sh_info)
        } else {
            Link::Number(sh_info)
        })
    }

    fn contents(&self, index: usize) -> Result<Contents, Error> {
        let header = &self.headers[index];
        if self.is_reserved(header) {
            return Ok(Contents::Reserved(header.sh_size));
        }
        let bytes = self.bytes(index)?;
        Ok(match header.sh_type.0 {
            sht::GROUP => {
                let ([flags, indexes @ ..], []) = bytes.as_chunks() else {
                    refuse!(
                        "{} is a group of {} bytes; expected one or more 4-byte words",
                        self.describe(index),
                        bytes.len()
                    );
                };
                let members = indexes.iter().map(|&member| u32::from_le_bytes(member));
                let members = members
                    .filter(|&member| {
                        !matches!(self.slots.get(member as usize), Some(Some(Slot::Rel(_) | Slot::Rela(_))))
                    })
                    .map(|member| self.section_id(member, &|| self.describe(index)));
                Contents::Group { flags: u32::from_le_bytes(*flags), members: members.collect::<Result<_, _>>()? }
            }
            SHT_LLVM_ADDRSIG if self.section_link(header.sh_link) == Link::SymbolTable => {
                let (mut rest, mut symbols) = (gimli::EndianSlice::new(bytes, gimli::LittleEndian), Vec::new());
                while !rest.is_empty() {
                    let number =
                        gimli::leb128::read::unsigned(&mut rest).ok().and_then(|number| number.try_into().ok());
                    symbols.push(self.symbol_id(number.unwrap_or(u32::MAX), index)?);
                }
                Contents::SymbolList(symbols)
            }
            _ => Contents::Bytes(bytes.to_vec()),
        })
    }

    fn read_relocations<Elf: FileHeader<Endian = LE>>(&mut self) -> Result<(), Error> {
        for index in 0..self.slots.len() {
            let Some(slot @ (Slot::Rel(id) | Slot::Rela(id))) = self.slots[index] else { continue };
            let (bytes, what, with_addends) = (self.bytes(index)?, self.describe(index), slot == Slot::Rela(id));
            let entries: Vec<Rel> = if with_addends {
                records::<Elf::Rela>(bytes, &what)?.iter().map(|entry| Rel::from_rela(LE, entry, false)).collect()
            } else {
                records::<Elf::Rel>(bytes, &what)?.iter().map(|entry| Rel::from_rel(LE, entry)).collect()
            };
            for Rel { r_offset: offset, r_sym, r_type, r_addend } in entries {
                let section = self.object.section(id);
                // A compressed section's relocation offsets refer to its decompressed contents, so
                // `decompress_sections` checks them.
                let is_compressed = section.flags & shf::COMPRESSED != 0;
                if self.object.header.kind == et::REL && offset >= section.size() && !is_compressed {
                    let (name, size) = (section.name.escape_debug(), section.size());
                    refuse!("{what} has a relocation at offset {offset}, but `{name}` has {size} bytes");
                }
                let symbol = if r_sym == 0 { None } else { Some(self.symbol_id(r_sym, index)?) };
                let relocation =
                    Relocation { offset, kind: r_type.0, symbol, addend: with_addends.then_some(r_addend) };
                self.object.section_mut(id).relocations.push(relocation);
            }
        }
        Ok(())
    }

    fn record_layout(&mut self) -> Result<(), Error> {
        let own_table = self.index_of(Slot::SectionNames);
        let names = own_table.or(self.index_of(Slot::Strings)).map_or(Ok(&[][..]), |index| self.bytes(index))?;
        if own_table.is_some() {
            self.object.layout.section_names = names.to_vec();
        }
        let mut usual_offsets = StringTable::new(names);
        for (index, header) in self.headers.iter().enumerate() {
            let (Some(slot), name) = (self.slots[index], self.names[index]) else { continue };
            if self.object.layout.offsets.insert(slot, header.sh_offset).is_some() {
                refuse!("{} does the job of an earlier section", self.describe(index));
            }
            self.object.layout.slots.push(slot);
            if usual_offsets.add(name, None)? != header.sh_name {
                self.object.layout.section_name_offsets.insert(slot, header.sh_name);
            }
            if let Some(usual) = usual_header(&self.object, slot) {
                let (flags, align, entry_size) = (header.sh_flags.0, header.sh_addralign, header.sh_entsize);
                let actual = TableHeader { name: name.into(), flags, align, entry_size };
                if actual != usual {
                    self.object.layout.tables.insert(slot, actual);
                }
            }
        }
        Ok(())
    }

    /// Records the gaps that hold non-zero bytes, and any bytes at the end of the file. `tables` are (offset, size)
    /// pairs.
    fn record_filler(&mut self, tables: [(u64, u64); 3]) {
        let sections = self.headers.iter().skip(1).filter(|header| !self.is_reserved(header));
        let mut taken: Vec<_> = sections.map(|header| (header.sh_offset, header.sh_size)).chain(tables).collect();
        taken.retain(|&(_, size)| size != 0);
        taken.sort_by_key(|&(offset, _)| offset);
        let (mut end, filler) = (0, &mut self.object.layout.filler);
        for (offset, size) in taken {
            let gap = self.file.get(end as usize..offset as usize).unwrap_or_default();
            if gap.iter().any(|&byte| byte != 0) {
                filler.push((end, gap.to_vec()));
            }
            end = end.max(offset + size);
        }
        filler.extend(self.file.get(end as usize..).filter(|rest| !rest.is_empty()).map(|rest| (end, rest.to_vec())));
    }
}
