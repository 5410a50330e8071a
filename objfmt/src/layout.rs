//! The choices that change a file's bytes but not its meaning. The defaults are llvm-mc's; the reader records a file's
//! own, so that writing what was read gives the same bytes.

use rustc_hash::FxHashMap;

use crate::elf::stb;
use crate::model::{Object, SectionId, SymbolId};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The section header table, from index 1. Whatever is needed and not listed follows; so if this is empty the order
    /// is `Strings`, each section followed by its relocations, and `Symbols`. Without `SectionNames`, the names of
    /// sections go in `Strings`.
    pub slots: Vec<Slot>,
    /// The symbol table, from index 1. Symbols not listed follow, the local ones first.
    pub symbols: Vec<SymbolId>,
    /// `sh_info` of the symbol table. By default, one past the last local symbol.
    pub first_global: Option<u32>,
    /// How `.strtab` begins, with its leading NUL. A name uses the first whole string here that equals it, else is added.
    pub strings: Vec<u8>,
    /// The same for `.shstrtab`.
    pub section_names: Vec<u8>,
    /// Where a symbol's name starts in `strings`, if not at its first copy. Ignored if the name is not there.
    pub symbol_name_offsets: FxHashMap<SymbolId, u32>,
    /// The same for the names of sections.
    pub section_name_offsets: FxHashMap<Slot, u32>,
    /// Replacements for the usual header fields of the sections that the writer makes.
    pub tables: FxHashMap<Slot, TableHeader>,
    /// Where a section starts in the file, unless an earlier one has grown past there. Sections are placed in slot
    /// order, or in the order of these offsets if every section has one.
    pub offsets: FxHashMap<Slot, u64>,
    /// Sections start at any file offset, whatever their alignment, as in Tesla cubins.
    pub packed: bool,
    pub section_headers: Position,
    /// When both tables are at one end of the file, the section headers come first.
    pub program_headers: Position,
    /// `e_phentsize` is filled in even with no segments, as in cubins.
    pub always_program_header_size: bool,
    pub segment_sizes: SegmentSizes,
    /// Bytes that belong to no section or table, by their offsets. Whatever grows over them replaces them.
    pub filler: Vec<(u64, Vec<u8>)>,
}

/// How the sizes of a segment follow from its sections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SegmentSizes {
    /// From the start of the first section to the end of the last, as ELF means them.
    #[default]
    Spanned,
    /// The file size includes the padding before reserved sections, which are laid out from offset 0 after it.
    Padded,
    /// The sum of the sections in the file, with no padding. In memory, the largest reserved section is added.
    Summed,
}

/// Where a table of headers goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Position {
    BeforeSections,
    #[default]
    AfterSections,
    /// At this offset, unless an earlier section has grown past it. The table precedes the first section that has a
    /// higher offset in [`Layout::offsets`].
    At(u64),
}

/// An entry of the section header table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Section(SectionId),
    /// `.rel` and the section's name.
    Rel(SectionId),
    /// `.rela` and the section's name.
    Rela(SectionId),
    /// `.symtab`
    Symbols,
    /// `.strtab`
    Strings,
    /// `.shstrtab`
    SectionNames,
    /// `.symtab_shndx`, which a file needs from 65,280 sections up.
    ExtendedIndexes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableHeader {
    pub name: String,
    pub flags: u64,
    pub align: u64,
    pub entry_size: u64,
}

/// The indexes that sections and symbols have in the file.
#[derive(Clone, Debug)]
pub struct Numbering {
    /// The section header table, from index 1.
    pub slots: Vec<Slot>,
    /// The symbol table, from index 1.
    pub symbols: Vec<SymbolId>,
    /// One past the last local symbol.
    pub first_global: u32,
    slot_indexes: FxHashMap<Slot, u32>,
    symbol_indexes: Vec<u32>,
}

impl Numbering {
    pub fn section(&self, id: SectionId) -> u32 {
        self.slot(Slot::Section(id))
    }

    /// 0 if the file has no such section.
    pub fn slot(&self, slot: Slot) -> u32 {
        self.slot_indexes.get(&slot).copied().unwrap_or(0)
    }

    pub fn symbol(&self, id: SymbolId) -> u32 {
        self.symbol_indexes.get(id.0 as usize).copied().unwrap_or(0)
    }

    fn add_slot(&mut self, slot: Slot) {
        self.slot_indexes.entry(slot).or_insert_with(|| {
            self.slots.push(slot);
            self.slots.len() as u32
        });
    }

    fn add_symbol(&mut self, id: SymbolId) {
        if let Some(index @ 0) = self.symbol_indexes.get_mut(id.0 as usize) {
            self.symbols.push(id);
            *index = self.symbols.len() as u32;
        }
    }
}

/// The first section index that a symbol cannot hold by itself.
pub(crate) const FIRST_RESERVED_INDEX: u32 = 0xff00;

impl Object {
    /// The indexes that the writer will give, for data that must hold them. Takes linear time.
    pub fn numbering(&self) -> Numbering {
        let mut numbering = Numbering {
            slots: Vec::new(),
            symbols: Vec::with_capacity(self.symbols.len()),
            first_global: 1,
            slot_indexes: FxHashMap::default(),
            symbol_indexes: vec![0; self.symbols.len()],
        };
        self.layout.slots.iter().for_each(|&slot| numbering.add_slot(slot));
        let needs_symbols = self.layout.slots.is_empty()
            || !self.symbols.is_empty()
            || self.sections.iter().any(|section| !section.relocations.is_empty());
        if needs_symbols || numbering.slot(Slot::SectionNames) == 0 {
            numbering.add_slot(Slot::Strings);
        }
        for (id, section) in self.each_section() {
            numbering.add_slot(Slot::Section(id));
            if section.relocations.iter().any(|relocation| relocation.addend.is_none()) {
                numbering.add_slot(Slot::Rel(id));
            }
            if section.relocations.iter().any(|relocation| relocation.addend.is_some()) {
                numbering.add_slot(Slot::Rela(id));
            }
        }
        if needs_symbols {
            numbering.add_slot(Slot::Symbols);
            if self.each_section().any(|(id, _)| numbering.section(id) >= FIRST_RESERVED_INDEX) {
                numbering.add_slot(Slot::ExtendedIndexes);
            }
        }

        self.layout.symbols.iter().for_each(|&id| numbering.add_symbol(id));
        for local in [true, false] {
            for (id, _) in self.each_symbol().filter(|(_, symbol)| (symbol.binding == stb::LOCAL) == local) {
                numbering.add_symbol(id);
            }
        }
        let last_local = numbering.symbols.iter().rposition(|&id| self.symbol(id).binding == stb::LOCAL);
        numbering.first_global = last_local.map_or(1, |position| position as u32 + 2);
        numbering
    }
}
