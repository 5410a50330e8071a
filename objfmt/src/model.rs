//! The in-memory model of an object file, independent of its ELF encoding.
//!
//! The symbol table, the string tables and the relocation sections are not among [`Object::sections`]: the writer makes
//! them. [`Layout`] says where they go, for files that must come out byte for byte.

use crate::elf::{shf, sht};
use crate::layout::Layout;

/// A position in [`Object::sections`]. [`Object::numbering`] gives the index in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SectionId(pub u32);

/// A position in [`Object::symbols`]. [`Object::numbering`] gives the index in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId(pub u32);

/// A little-endian ELF file. The null section and the null symbol are implied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    pub header: Header,
    pub sections: Vec<Section>,
    /// In any order: the writer moves the local ones to the front, unless [`Layout::symbols`] gives an order.
    pub symbols: Vec<Symbol>,
    pub segments: Vec<Segment>,
    pub layout: Layout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    Elf32,
    #[default]
    Elf64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    pub class: Class,
    pub os_abi: u8,
    pub abi_version: u8,
    /// `e_type`: one of [`crate::elf::et`].
    pub kind: u16,
    /// One of [`crate::elf::em`].
    pub machine: u16,
    /// `e_version`: 1, except in cubins.
    pub version: u32,
    pub entry: u64,
    pub flags: u32,
}

impl Default for Header {
    fn default() -> Self {
        let kind = crate::elf::et::REL;
        Header { class: Class::Elf64, os_abi: 0, abi_version: 0, kind, machine: 0, version: 1, entry: 0, flags: 0 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    /// `sh_type`: one of [`sht`], or a processor's own.
    pub kind: u32,
    /// `sh_flags`: any of [`shf`], and a processor's own.
    pub flags: u64,
    pub address: u64,
    pub align: u64,
    pub entry_size: u64,
    pub link: Link,
    pub info: Link,
    pub contents: Contents,
    /// REL and RELA entries may be mixed; each format gets its own relocation section.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Bytes(Vec<u8>),
    /// A size with no bytes in the file: `SHT_NOBITS`, and the shared and global memory of relocatable cubins.
    Reserved(u64),
    /// `SHT_GROUP`. The writer adds the members' relocation sections. The signature is the section's `info`.
    Group {
        flags: u32,
        members: Vec<SectionId>,
    },
    /// `SHT_LLVM_ADDRSIG`: symbols, written as their indexes in ULEB128.
    SymbolList(Vec<SymbolId>),
}

impl Default for Contents {
    fn default() -> Self {
        Contents::Bytes(Vec::new())
    }
}

/// The meaning of `sh_link` or `sh_info`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    None,
    Number(u32),
    Section(SectionId),
    SymbolTable,
    /// The symbol's index ORed with `high`, where a cubin's code section keeps its register count.
    Symbol {
        symbol: SymbolId,
        high: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: Option<SymbolId>,
    /// `Some` makes a RELA entry. `None` makes a REL entry, whose addend is in the section's bytes.
    pub addend: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    /// Empty for a section symbol, except in cubins.
    pub name: String,
    pub place: Place,
    pub value: u64,
    pub size: u64,
    /// One of [`crate::elf::stb`].
    pub binding: u8,
    /// One of [`crate::elf::stt`], or a processor's own.
    pub kind: u8,
    /// `st_other`: one of [`crate::elf::stv`] in the low two bits, and a processor's own flags.
    pub other: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    #[default]
    Undefined,
    Absolute,
    /// The symbol's value is its alignment.
    Common,
    Section(SectionId),
    /// Any other section index: a reserved one, such as 0xff00 for AMD's LDS, or that of a table which the writer
    /// makes, as in the section symbols of old cubins.
    Special(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// `p_type`: one of [`crate::elf::pt`], or a processor's own.
    pub kind: u32,
    /// `p_flags`: any of [`crate::elf::pf`].
    pub flags: u32,
    /// Both the virtual and the physical address.
    pub address: u64,
    pub align: u64,
    pub extent: Extent,
}

/// The part of the file that a segment covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    ProgramHeaders,
    /// From `first` to `last` in file order. Reserved sections add their aligned sizes to the memory size only.
    Sections {
        first: SectionId,
        last: SectionId,
    },
    /// From the first loaded section that is writable, or is not, to the last. With none, the offset and sizes are 0.
    Loaded {
        writable: bool,
    },
    /// Plain numbers, which is how the reader gives every segment.
    Fixed {
        offset: u64,
        file_size: u64,
        memory_size: u64,
    },
}

impl Object {
    pub fn new(header: Header) -> Self {
        Object { header, ..Object::default() }
    }

    pub fn add_section(&mut self, section: Section) -> SectionId {
        self.sections.push(section);
        SectionId(self.sections.len() as u32 - 1)
    }

    pub fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    pub fn section(&self, id: SectionId) -> &Section {
        &self.sections[id.0 as usize]
    }

    pub fn section_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.sections[id.0 as usize]
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    pub fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.0 as usize]
    }

    pub fn each_section(&self) -> impl Iterator<Item = (SectionId, &Section)> {
        (0..).map(SectionId).zip(&self.sections)
    }

    pub fn each_symbol(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> {
        (0..).map(SymbolId).zip(&self.symbols)
    }

    /// The first section of this name. A linear search.
    pub fn find_section(&self, name: &str) -> Option<SectionId> {
        self.each_section().find(|(_, section)| section.name == name).map(|(id, _)| id)
    }

    /// The first symbol of this name. A linear search.
    pub fn find_symbol(&self, name: &str) -> Option<SymbolId> {
        self.each_symbol().find(|(_, symbol)| symbol.name == name).map(|(id, _)| id)
    }

    /// The name to show for a symbol: a nameless section symbol goes by its section's.
    pub fn symbol_name(&self, id: SymbolId) -> &str {
        let symbol = self.symbol(id);
        match symbol.place {
            Place::Section(section) if symbol.name.is_empty() => &self.section(section).name,
            _ => &symbol.name,
        }
    }
}

impl Section {
    pub fn new(name: impl Into<String>, kind: u32, flags: u64, align: u64, bytes: Vec<u8>) -> Self {
        Section { name: name.into(), kind, flags, align, contents: Contents::Bytes(bytes), ..Section::default() }
    }

    /// Empty unless the contents are [`Contents::Bytes`].
    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Bytes(bytes) => bytes,
            _ => &[],
        }
    }

    pub fn bytes_mut(&mut self) -> Option<&mut Vec<u8>> {
        match &mut self.contents {
            Contents::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The size in memory.
    pub fn size(&self) -> u64 {
        match &self.contents {
            Contents::Reserved(size) => *size,
            _ => self.bytes().len() as u64,
        }
    }

    pub fn is_code(&self) -> bool {
        self.flags & shf::EXECINSTR != 0 && self.kind != sht::NOBITS
    }

    pub fn is_loaded(&self) -> bool {
        self.flags & shf::ALLOC != 0
    }

    pub fn is_writable(&self) -> bool {
        self.flags & shf::WRITE != 0
    }
}
