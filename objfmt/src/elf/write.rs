//! Writes an [`Object`] as ELF. The `object` crate encodes each record, but [`place`] decides where the records go,
//! since cubins need orders that the crate's `Writer` does not support.

mod place;

use std::borrow::Cow;

use gimli::leb128::write::Leb128;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};
pub use place::{MOST_FILE_ALIGNMENT, generalize_layout};

use super::strings::StringTable;
use super::{shf, sht};
use crate::{
    Class, Contents, Error, Extent, Link, Numbering, Object, Place, Section, SectionId, Slot, Symbol, SymbolId,
    TableHeader,
};

/// A section that is ready to be written.
struct Piece<'a> {
    header: SectionHeader,
    /// `None` for a section that takes no room in the file.
    bytes: Option<Cow<'a, [u8]>>,
}

struct Writer<'a> {
    object: &'a Object,
    numbering: Numbering,
    encoder: Encoder<LittleEndian>,
}

pub fn write(object: &Object) -> Result<Vec<u8>, Error> {
    let writer = Writer::new(object)?;
    let mut pieces = writer.pieces()?;
    let (layout, size) = writer.place(&object.layout, &mut pieces)?;
    writer.emit(&pieces, &layout, size)
}

/// The header fields that a section made by the writer has unless the layout says otherwise.
pub(super) fn usual_header(object: &Object, slot: Slot) -> Option<TableHeader> {
    let word = if object.header.class == Class::Elf64 { 8 } else { 4 };
    let relocations = |prefix: &str, id: SectionId, words: u64| {
        let section = object.section(id);
        (format!("{prefix}{}", section.name), shf::INFO_LINK | section.flags & shf::GROUP, word, words * word)
    };
    let (name, flags, align, entry_size) = match slot {
        Slot::Section(_) => return None,
        Slot::Rel(id) => relocations(".rel", id, 2),
        Slot::Rela(id) => relocations(".rela", id, 3),
        Slot::Symbols => (".symtab".into(), 0, word, 8 + 2 * word),
        Slot::Strings => (".strtab".into(), 0, 1, 0),
        Slot::SectionNames => (".shstrtab".into(), 0, 1, 0),
        Slot::ExtendedIndexes => (".symtab_shndx".into(), 0, 4, 4),
    };
    Some(TableHeader { name, flags, align, entry_size })
}

/// Validates all section and symbol ids once, so that the rest of the writer can index without checks.
fn check_references(object: &Object) -> Result<(), Error> {
    let has_section = |id: &SectionId| (id.0 as usize) < object.sections.len();
    let has_symbol = |id: &SymbolId| (id.0 as usize) < object.symbols.len();
    let sections = object.sections.iter().all(|section| {
        section.relocations.iter().all(|relocation| relocation.symbol.iter().all(has_symbol))
            && [section.link, section.info].iter().all(|link| match link {
                Link::Section(id) => has_section(id),
                Link::Symbol { symbol, .. } => has_symbol(symbol),
                _ => true,
            })
            && match &section.contents {
                Contents::Group { members, .. } => members.iter().all(has_section),
                Contents::SymbolList(symbols) => symbols.iter().all(has_symbol),
                _ => true,
            }
    });
    let symbols = object.symbols.iter().all(|symbol| !matches!(&symbol.place, Place::Section(id) if !has_section(id)));
    let slots = object.layout.slots.iter().all(|slot| match slot {
        Slot::Section(id) | Slot::Rel(id) | Slot::Rela(id) => has_section(id),
        _ => true,
    });
    let segments = object.segments.iter().all(|segment| match &segment.extent {
        Extent::Sections { first, last } => has_section(first) && has_section(last),
        _ => true,
    });
    if sections && symbols && slots && segments {
        Ok(())
    } else {
        Err(Error::new("the object refers to a section or symbol that it does not hold"))
    }
}

impl<'a> Writer<'a> {
    fn new(object: &'a Object) -> Result<Self, Error> {
        check_references(object)?;
        let machine = elf::Machine(object.header.machine);
        let encoder = Encoder::new(LittleEndian, object.header.class == Class::Elf64, machine);
        Ok(Writer { object, numbering: object.numbering(), encoder })
    }

    fn names_slot(&self) -> Slot {
        if self.numbering.slot(Slot::SectionNames) == 0 { Slot::Strings } else { Slot::SectionNames }
    }

    fn check_width(&self, owner: &str, values: &[u64]) -> Result<(), Error> {
        match values.iter().find(|&&value| !self.encoder.is_64() && value > u32::MAX.into()) {
            Some(value) => Err(Error::new(format!("{value:#x} in `{owner}` does not fit a 32-bit ELF file"))),
            None => Ok(()),
        }
    }

    fn pieces(&self) -> Result<Vec<Piece<'a>>, Error> {
        let (object, layout, slots) = (self.object, &self.object.layout, &self.numbering.slots);
        let tables: Vec<_> =
            slots.iter().map(|slot| layout.tables.get(slot).cloned().or_else(|| usual_header(object, *slot))).collect();
        let mut strings = StringTable::new(&layout.strings);
        let mut section_names = StringTable::new(&layout.section_names);
        let (mut symbols, mut extended_indexes) = self.symbol_table(&mut strings)?;
        let names = if self.names_slot() == Slot::Strings { &mut strings } else { &mut section_names };
        let mut name_offsets = Vec::with_capacity(slots.len());
        for (slot, table) in slots.iter().zip(&tables) {
            let name = match slot {
                Slot::Section(id) => object.section(*id).name.as_str(),
                _ => table.as_ref().map_or("", |table| &table.name),
            };
            name_offsets.push(names.add(name, layout.section_name_offsets.get(slot))?);
        }

        let symbol_table = self.numbering.slot(Slot::Symbols);
        let mut pieces = Vec::with_capacity(slots.len());
        for ((&slot, table), sh_name) in slots.iter().zip(&tables).zip(name_offsets) {
            let (kind, sh_link, sh_info, bytes) = match slot {
                Slot::Section(id) => {
                    pieces.push(self.section(object.section(id), sh_name)?);
                    continue;
                }
                Slot::Rel(id) => (sht::REL, symbol_table, self.numbering.section(id), self.relocations(id, false)?),
                Slot::Rela(id) => (sht::RELA, symbol_table, self.numbering.section(id), self.relocations(id, true)?),
                Slot::Symbols => {
                    let first_global = layout.first_global.unwrap_or(self.numbering.first_global);
                    (sht::SYMTAB, self.numbering.slot(Slot::Strings), first_global, std::mem::take(&mut symbols))
                }
                Slot::Strings => (sht::STRTAB, 0, 0, std::mem::take(&mut strings.bytes)),
                Slot::SectionNames => (sht::STRTAB, 0, 0, std::mem::take(&mut section_names.bytes)),
                Slot::ExtendedIndexes => (sht::SYMTAB_SHNDX, symbol_table, 0, std::mem::take(&mut extended_indexes)),
            };
            let (flags, sh_addralign, sh_entsize) =
                table.as_ref().map_or((0, 0, 0), |t| (t.flags, t.align, t.entry_size));
            let header = SectionHeader {
                sh_name,
                sh_type: elf::SectionType(kind),
                sh_flags: elf::SectionFlags(flags),
                sh_size: bytes.len() as u64,
                sh_link,
                sh_info,
                sh_addralign,
                sh_entsize,
                ..SectionHeader::default()
            };
            pieces.push(Piece { header, bytes: Some(bytes.into()) });
        }
        Ok(pieces)
    }

    fn section(&self, section: &'a Section, sh_name: u32) -> Result<Piece<'a>, Error> {
        self.check_width(&section.name, &[section.flags, section.address, section.size(), section.align])?;
        let bytes: Option<Cow<[u8]>> = match &section.contents {
            Contents::Bytes(_) if section.kind == sht::NOBITS => None,
            Contents::Bytes(bytes) => Some(bytes.into()),
            Contents::Reserved(_) => None,
            Contents::Group { flags, members } => {
                let slots = members.iter().flat_map(|&id| [Slot::Section(id), Slot::Rel(id), Slot::Rela(id)]);
                let indexes = slots.map(|slot| self.numbering.slot(slot)).filter(|&index| index != 0);
                Some([*flags].into_iter().chain(indexes).flat_map(u32::to_le_bytes).collect())
            }
            Contents::SymbolList(symbols) => {
                let mut bytes = Vec::new();
                symbols.iter().for_each(|&id| bytes.extend(Leb128::unsigned(self.numbering.symbol(id).into()).bytes()));
                Some(bytes.into())
            }
        };
        let header = SectionHeader {
            sh_name,
            sh_type: elf::SectionType(section.kind),
            sh_flags: elf::SectionFlags(section.flags),
            sh_addr: section.address,
            sh_offset: 0,
            sh_size: bytes.as_ref().map_or(section.size(), |bytes| bytes.len() as u64),
            sh_link: self.link(section.link),
            sh_info: self.link(section.info),
            sh_addralign: section.align,
            sh_entsize: section.entry_size,
        };
        Ok(Piece { header, bytes })
    }

    fn link(&self, link: Link) -> u32 {
        match link {
            Link::None => 0,
            Link::Number(number) => number,
            Link::Section(id) => self.numbering.section(id),
            Link::SymbolTable => self.numbering.slot(Slot::Symbols),
            Link::Symbol { symbol, high } => self.numbering.symbol(symbol) | high,
        }
    }

    /// The contents of `.symtab` and of `.symtab_shndx`.
    fn symbol_table<'s>(&self, strings: &mut StringTable<'s>) -> Result<(Vec<u8>, Vec<u8>), Error>
    where
        'a: 's,
    {
        let (mut table, mut extended) = (Vec::new(), vec![0; 4]);
        strings.reserve(self.numbering.symbols.len());
        self.encoder.null_symbol(&mut table);
        for id in &self.numbering.symbols {
            let symbol = self.object.symbol(*id);
            // A negative constant is stored as its low 32 bits.
            let value = if i32::try_from(symbol.value as i64).is_ok() { 0 } else { symbol.value };
            self.check_width(&symbol.name, &[value, symbol.size])?;
            let name = strings.add(&symbol.name, self.object.layout.symbol_name_offsets.get(id))?;
            let record = symbol_record(symbol, name, &self.numbering);
            extended.extend(self.encoder.symbol(&mut table, &record).unwrap_or(0).to_le_bytes());
        }
        Ok((table, extended))
    }

    fn relocations(&self, id: SectionId, with_addends: bool) -> Result<Vec<u8>, Error> {
        let section = self.object.section(id);
        let mut bytes = Vec::new();
        for relocation in section.relocations.iter().filter(|entry| entry.addend.is_some() == with_addends) {
            let r_sym = relocation.symbol.map_or(0, |id| self.numbering.symbol(id));
            let r_addend = relocation.addend.unwrap_or(0);
            let wide_addend = if i32::try_from(r_addend).is_ok() { 0 } else { r_addend as u64 };
            let packed = [u64::from(r_sym) << 8, u64::from(relocation.kind) << 24];
            self.check_width(&section.name, &[relocation.offset, wide_addend, packed[0], packed[1]])?;
            let record =
                Rel { r_offset: relocation.offset, r_sym, r_type: elf::RelocationType(relocation.kind), r_addend };
            self.encoder.relocation(&mut bytes, with_addends, &record);
        }
        Ok(bytes)
    }

    fn emit(&self, pieces: &[Piece], file: &FileHeaderLayout, size: u64) -> Result<Vec<u8>, Error> {
        let mut out = vec![0; size as usize];
        let mut put = |offset: u64, bytes: &[u8]| {
            if !bytes.is_empty() {
                out[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
        };
        self.object.layout.filler.iter().for_each(|(offset, bytes)| put(*offset, bytes));
        put(0, &self.file_header(file)?);
        let mut table = Vec::new();
        self.encoder.null_section_header(&mut table, file);
        for piece in pieces {
            put(piece.header.sh_offset, piece.bytes.as_deref().unwrap_or_default());
            self.encoder.section_header(&mut table, &piece.header);
        }
        put(file.e_shoff, &table);
        table.clear();
        for segment in &self.object.segments {
            let header = self.program_header(segment, pieces, file);
            self.check_width("a segment", &[header.p_vaddr, header.p_memsz])?;
            self.encoder.program_header(&mut table, &header);
        }
        put(file.e_phoff, &table);
        Ok(out)
    }

    fn file_header(&self, file: &FileHeaderLayout) -> Result<Vec<u8>, Error> {
        let header = &self.object.header;
        let record = FileHeader {
            os_abi: elf::OsAbi(header.os_abi),
            abi_version: header.abi_version,
            e_type: elf::FileType(header.kind),
            e_machine: elf::Machine(header.machine),
            e_entry: header.entry,
            e_flags: elf::FileFlags(header.flags),
        };
        let mut bytes = Vec::new();
        self.encoder.file_header(&mut bytes, &record, file).map_err(|error| Error::new(error.to_string()))?;
        // The encoder offers no choice of `e_version` or `e_phentsize`.
        bytes[20..24].copy_from_slice(&header.version.to_le_bytes());
        if self.object.layout.always_program_header_size {
            let e_phentsize = bytes.len() - 10;
            bytes[e_phentsize] = self.encoder.program_header_size() as u8;
        }
        Ok(bytes)
    }
}

pub(super) fn symbol_record(symbol: &Symbol, st_name: u32, numbering: &Numbering) -> Sym {
    let (section, st_shndx) = match symbol.place {
        Place::Section(id) => (Some(numbering.section(id)), elf::SHN_UNDEF),
        Place::Undefined => (None, elf::SHN_UNDEF),
        Place::Absolute => (None, elf::SHN_ABS),
        Place::Common => (None, elf::SHN_COMMON),
        Place::Special(index) => (None, elf::SymbolSection(index)),
    };
    let (st_info, st_other) =
        (elf::SymbolInfo(symbol.binding << 4 | symbol.kind & 0xf), elf::SymbolOther(symbol.other));
    Sym { section, st_name, st_info, st_other, st_shndx, st_value: symbol.value, st_size: symbol.size }
}
