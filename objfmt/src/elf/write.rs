//! [`Object`] to bytes. The `object` crate encodes each record; where the records go is decided here, since cubins
//! need orders that its `Writer` does not offer.

use std::borrow::Cow;

use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};

use super::strings::StringTable;
use super::{em, shf, sht, stb};
use crate::Order;
use crate::{
    Class, Contents, Error, Extent, Link, Numbering, Object, Place, Position, Section, SectionId, Segment, Slot,
    Symbol, SymbolId, TableHeader,
};

/// File offsets are aligned no further, so that a large alignment in memory does not make a large file.
pub const MOST_FILE_ALIGNMENT: u64 = 4096;
const MOST_FILE_SIZE: u64 = u32::MAX as u64;

/// One section on its way into the file.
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
    check_references(object)?;
    let encoder = Encoder::new(LittleEndian, object.header.class == Class::Elf64, elf::Machine(object.header.machine));
    let writer = Writer { object, numbering: object.numbering(), encoder };
    let mut pieces = writer.pieces()?;
    let (layout, size) = writer.place(&mut pieces)?;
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

/// The one check of ids, so that the rest can index freely.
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
                    (sht::SYMTAB, self.numbering.slot(Slot::Strings), self.first_global(), std::mem::take(&mut symbols))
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
                symbols.iter().for_each(|&id| push_uleb128(&mut bytes, self.numbering.symbol(id)));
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

    fn first_global(&self) -> u32 {
        let last_local = self.numbering.symbols.iter().rposition(|&id| self.object.symbol(id).binding == stb::LOCAL);
        self.object.layout.first_global.unwrap_or(last_local.map_or(1, |position| position as u32 + 2))
    }

    /// The contents of `.symtab` and of `.symtab_shndx`.
    fn symbol_table<'s>(&self, strings: &mut StringTable<'s>) -> Result<(Vec<u8>, Vec<u8>), Error>
    where
        'a: 's,
    {
        let (mut table, mut extended) = (Vec::new(), vec![0; 4]);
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

    /// Gives every section and table its file offset, and returns the file's size.
    fn place(&self, pieces: &mut [Piece]) -> Result<(FileHeaderLayout, u64), Error> {
        let layout = &self.object.layout;
        let mut file = FileHeaderLayout {
            segment_num: self.object.segments.len() as u32,
            section_num: pieces.len() as u32 + 1,
            shstrtab_index: self.numbering.slot(self.names_slot()),
            ..FileHeaderLayout::default()
        };
        let mut end = self.encoder.file_header_size();
        self.place_headers(Position::BeforeSections, &mut file, &mut end);

        let mut order: Vec<_> =
            self.numbering.slots.iter().map(|slot| layout.offsets.get(slot).copied()).zip(pieces).collect();
        if order.iter().all(|(offset, _)| offset.is_some()) {
            order
                .order_by_key(|(offset, piece)| (*offset, piece.bytes.as_ref().is_some_and(|bytes| !bytes.is_empty())));
        }
        for (wanted, piece) in order {
            let align = if layout.packed { 1 } else { piece.header.sh_addralign.clamp(1, MOST_FILE_ALIGNMENT) };
            let size = piece.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
            piece.header.sh_offset = match wanted {
                Some(offset) if size == 0 || offset >= end => offset,
                _ => end.next_multiple_of(align),
            };
            if size != 0 || wanted.is_none() {
                end = piece.header.sh_offset.saturating_add(size);
            }
            if end > MOST_FILE_SIZE {
                return Err(Error::new("the file would be larger than 4 GiB"));
            }
        }
        self.place_headers(Position::AfterSections, &mut file, &mut end);
        Ok((file, end))
    }

    fn place_headers(&self, position: Position, file: &mut FileHeaderLayout, end: &mut u64) {
        let layout = &self.object.layout;
        let mut take = |size: u64| {
            let offset = if layout.packed { *end } else { end.next_multiple_of(self.encoder.address_size()) };
            *end = offset + size;
            offset
        };
        if layout.section_headers == position {
            file.e_shoff = take(u64::from(file.section_num) * self.encoder.section_header_size());
        }
        if layout.program_headers == position && file.segment_num != 0 {
            file.e_phoff = take(u64::from(file.segment_num) * self.encoder.program_header_size());
        }
    }

    fn program_header(&self, segment: &Segment, pieces: &[Piece], file: &FileHeaderLayout) -> ProgramHeader {
        let (p_offset, p_filesz, p_memsz) = match segment.extent {
            Extent::Fixed { offset, file_size, memory_size } => (offset, file_size, memory_size),
            Extent::ProgramHeaders => {
                let size = u64::from(file.segment_num) * self.encoder.program_header_size();
                (file.e_phoff, size, size)
            }
            Extent::Sections { first, last } => {
                let covered = self.numbering.section(first) as usize - 1..self.numbering.section(last) as usize;
                let is_cubin = self.object.header.machine == em::CUDA && self.encoder.is_64();
                let covered = pieces.get(covered).unwrap_or_default();
                if is_cubin { cubin_span(covered) } else { span(covered) }
            }
        };
        ProgramHeader {
            p_type: elf::ProgramType(segment.kind),
            p_flags: elf::ProgramFlags(segment.flags),
            p_offset,
            p_vaddr: segment.address,
            p_paddr: segment.address,
            p_filesz,
            p_memsz,
            p_align: segment.align,
        }
    }

    fn emit(&self, pieces: &[Piece], file: &FileHeaderLayout, size: u64) -> Result<Vec<u8>, Error> {
        let mut out = vec![0; size as usize];
        let mut put = |offset: u64, bytes: &[u8]| {
            if !bytes.is_empty() {
                out[offset as usize..][..bytes.len()].copy_from_slice(bytes);
            }
        };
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

/// The offset, file size and memory size of a run of sections.
fn span(pieces: &[Piece]) -> (u64, u64, u64) {
    let start = pieces.first().map_or(0, |piece| piece.header.sh_offset);
    let (mut file_size, mut memory_size) = (0, 0u64);
    for Piece { header, bytes } in pieces {
        if bytes.is_some() {
            file_size = header.sh_offset.saturating_add(header.sh_size).saturating_sub(start);
            memory_size = file_size;
        } else {
            let aligned = memory_size.checked_next_multiple_of(header.sh_addralign.max(1)).unwrap_or(u64::MAX);
            memory_size = aligned.saturating_add(header.sh_size);
        }
    }
    (start, file_size, memory_size)
}

/// The same as ptxas counts: the file's share takes in all padding, and reserved sections are laid out from 0 after it.
fn cubin_span(pieces: &[Piece]) -> (u64, u64, u64) {
    let filled = pieces.iter().rposition(|piece| piece.bytes.is_some()).map_or(0, |last| last + 1);
    let (start, file_size, _) = span(pieces);
    let file_size = file_size.max(pieces.last().map_or(0, |last| last.header.sh_offset.saturating_sub(start)));
    (start, file_size, file_size.saturating_add(span(&pieces[filled..]).2))
}

fn push_uleb128(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
