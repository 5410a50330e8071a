//! NVIDIA's ELF conventions: the header, the types of sections and symbols, and their order in the file.

use gpuas_mc::isa::Chip;
use gpuas_objfmt::elf::{em, et, pf, pt, sht, stb, stt};
use gpuas_objfmt::{
    Contents, Extent, Header, Link, Object, Place, Section, SectionId, Segment, SegmentSizes, Slot, Symbol, SymbolId,
};
use rustc_hash::FxHashMap;

pub use crate::elf::{BARRIERS, BARRIERS_SHIFT, CONSTANT, OS_ABI, REGISTERS_SHIFT, TEXT, describe_code};
use crate::sass::property;

/// CUDA 12.9, the last release for these chips.
pub const TOOLKIT: u32 = 129;
pub const ABI_VERSION: u8 = 7;
/// Addresses have 64 bits, and a texture includes its sampler.
const MODES: u32 = 0x500;
/// The bits of `e_flags` that name the chip.
pub const CHIP: u32 = 0xff;

/// The `e_type` of what `ptxas --extensible-whole-program` writes.
pub const EXTENSIBLE: u16 = 0xff00;

pub const INFO: &str = ".nv.info";

pub const BANKS: u32 = 18;

/// Types of sections.
pub mod kind {
    pub const INFO: u32 = 0x7000_0000;
    pub const CALL_GRAPH: u32 = 0x7000_0001;
    pub const PROTOTYPES: u32 = 0x7000_0002;
    pub const GLOBAL: u32 = 0x7000_0007;
    pub const GLOBAL_INIT: u32 = 0x7000_0008;
    pub const LOCAL: u32 = 0x7000_0009;
    pub const SHARED: u32 = 0x7000_000a;
    pub const RELOCATION_ACTIONS: u32 = 0x7000_000b;
    /// The bank number is added to this type.
    pub const CONSTANT: u32 = 0x7000_0064;
}

/// Bits of `st_other`.
pub mod other {
    pub use crate::elf::KERNEL;

    pub const GLOBAL: u8 = 0x20;
    pub const SHARED: u8 = 0x40;
    pub const CONSTANT: u8 = 0x80;
    pub const SPACE: u8 = GLOBAL | SHARED | CONSTANT;
}

/// The type of a variable's symbol in a relocatable cubin.
pub const VARIABLE: u8 = 13;

pub fn header(chip: &Chip, kind: u16) -> Header {
    let flags = chip.get(property::SM) << 16 | MODES | chip.get(property::ACCELERATOR_FLAG) | chip.get(property::SM);
    Header {
        os_abi: OS_ABI,
        abi_version: ABI_VERSION,
        kind,
        machine: em::CUDA,
        version: TOOLKIT,
        flags,
        ..Header::default()
    }
}

/// The bank that a section's name gives, and the function to which the section belongs.
pub fn bank_of(name: &str) -> Option<(u32, Option<&str>)> {
    let rest = name.strip_prefix(CONSTANT)?;
    let (digits, function) = rest.split_once('.').map_or((rest, None), |(digits, function)| (digits, Some(function)));
    Some((digits.parse().ok().filter(|bank: &u32| *bank < BANKS && bank.to_string() == digits)?, function))
}

/// Whether a section of this type has a size and no bytes.
pub fn is_reserved(section: u32) -> bool {
    matches!(section, sht::NOBITS | kind::GLOBAL | kind::LOCAL | kind::SHARED)
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u32> + '_ {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

pub fn append_words(bytes: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

/// The register count of a function's section.
pub fn registers_of(section: &Section) -> Option<u32> {
    match section.info {
        Link::Symbol { high, .. } if section.is_code() => Some(high >> REGISTERS_SHIFT),
        _ => None,
    }
}

/// Finds sections and symbols by name. A section's name also stands for its symbol.
pub struct Names {
    sections: FxHashMap<String, SectionId>,
    symbols: FxHashMap<String, SymbolId>,
    section_symbols: FxHashMap<SectionId, SymbolId>,
}

impl Names {
    pub fn of(object: &Object) -> Self {
        let sections = object.each_section().map(|(id, section)| (section.name.clone(), id)).collect();
        let mut names = Names { sections, symbols: FxHashMap::default(), section_symbols: FxHashMap::default() };
        for (id, symbol) in object.each_symbol() {
            match symbol.place {
                Place::Section(section) if symbol.kind == stt::SECTION => names.section_symbols.insert(section, id),
                _ => names.symbols.insert(symbol.name.clone(), id),
            };
        }
        names
    }

    pub fn section(&self, name: &str) -> Option<SectionId> {
        self.sections.get(name).copied()
    }

    pub fn symbol(&self, name: &str) -> Option<SymbolId> {
        self.symbols.get(name).or_else(|| self.section_symbols.get(&self.section(name)?)).copied()
    }

    /// Makes the symbol if the section has none.
    pub fn section_symbol(&mut self, object: &mut Object, section: SectionId) -> SymbolId {
        let new = Symbol { place: Place::Section(section), kind: stt::SECTION, ..Symbol::default() };
        let id = *self.section_symbols.entry(section).or_insert_with(|| object.add_symbol(new));
        object.symbol_mut(id).name = object.section(section).name.clone();
        id
    }
}

/// Leaves out the local labels and constants that no relocation needs, since ptxas writes no such symbols.
pub fn drop_labels(object: &mut Object, is_wanted: impl Fn(&Symbol) -> bool) {
    let is_label = |symbol: &Symbol| symbol.binding == stb::LOCAL && symbol.kind == stt::NOTYPE;
    let mut kept: Vec<bool> = object.symbols.iter().map(|symbol| !is_label(symbol) || is_wanted(symbol)).collect();
    each_reference(object, |id| kept[id.0 as usize] = true);
    let ids: Vec<u32> =
        kept.iter().scan(0, |next, &is_kept| Some(std::mem::replace(next, *next + u32::from(is_kept)))).collect();
    each_reference(object, |id| id.0 = ids[id.0 as usize]);
    let mut kept = kept.into_iter();
    object.symbols.retain(|_| kept.next() == Some(true));
}

fn each_reference(object: &mut Object, mut visit: impl FnMut(&mut SymbolId)) {
    for section in &mut object.sections {
        section.relocations.iter_mut().filter_map(|relocation| relocation.symbol.as_mut()).for_each(&mut visit);
        if let Link::Symbol { symbol, .. } = &mut section.info {
            visit(symbol);
        }
        if let Contents::SymbolList(symbols) = &mut section.contents {
            symbols.iter_mut().for_each(&mut visit);
        }
    }
}

/// Where ptxas puts a section.
fn rank(object: &Object, slot: Slot) -> (u8, u32) {
    let Slot::Section(id) = slot else { return (4, 0) };
    let section = object.section(id);
    match section.kind {
        kind::INFO if section.name == INFO => (1, 0),
        kind::INFO => (2, 0),
        kind::CALL_GRAPH | kind::PROTOTYPES | kind::RELOCATION_ACTIONS => (3, section.kind),
        _ if !section.is_loaded() => (0, 0),
        _ if is_reserved(section.kind) => (8, 0),
        _ if section.is_writable() => (7, 0),
        _ if section.is_code() => (6, 0),
        _ => (5, u32::from(section.info != Link::None)),
    }
}

/// Puts the sections in ptxas's order, unless they have one, and adds the program headers.
pub fn arrange(object: &mut Object) {
    if object.layout.slots.is_empty() {
        let mut slots = object.numbering().slots;
        slots.retain(|slot| matches!(slot, Slot::Section(_) | Slot::Rel(_) | Slot::Rela(_)));
        slots.sort_by_key(|&slot| rank(object, slot));
        object.layout.slots = [vec![Slot::SectionNames, Slot::Strings, Slot::Symbols], slots].concat();
        for index in 0..object.symbols.len() {
            object.symbols[index].name = object.symbol_name(SymbolId(index as u32)).to_owned();
        }
    }
    object.layout.always_program_header_size = true;
    object.layout.segment_sizes = SegmentSizes::Padded;
    object.segments = segments(object);
}

/// The program headers that ptxas writes from CUDA 11.8 on.
pub fn segments(object: &Object) -> Vec<Segment> {
    let loaded = |writable| {
        let has_any = object.sections.iter().any(|section| section.is_loaded() && section.is_writable() == writable);
        has_any.then_some(Extent::Loaded { writable })
    };
    let all = [
        (pt::PHDR, pf::X, Some(Extent::ProgramHeaders)),
        (pt::LOAD, pf::X, loaded(false)),
        (pt::LOAD, pf::W, loaded(true)),
        (pt::LOAD, pf::X, Some(Extent::ProgramHeaders)),
    ];
    all.into_iter()
        .filter(|_| object.header.kind == et::EXEC)
        .filter_map(|(kind, flags, extent)| {
            Some(Segment { kind, flags: pf::R | flags, address: 0, align: 8, extent: extent? })
        })
        .collect()
}
