//! The R_CUDA relocations: which one a reference gets, and the bits that each fills.

use gpuas_mc::backend::{Addend, Reference, Relocate, Site, Specifier};
use gpuas_mc::isa::{Field, Isa, Machine, Word};
use gpuas_objfmt::{Header, Object, Place, Relocation, Section, Symbol};

use super::elf::{self, other};
use crate::Architecture;
use crate::sass::{name, tag};

const CUDA_12: u32 = 120;

pub const DATA_32: u32 = 1;
pub const DATA_64: u32 = 2;
pub const GENERIC_64: u32 = 4;
/// A flag added to the type in a `.reloc` with no addend. It selects the kind of entry that the file does not normally
/// use.
pub const OTHER_TABLE: u32 = 0x1_0000;
/// A flag added to the type. It leaves a constant's bank in the instruction, even though the linker adds it.
pub const KEEPS_BANK: u32 = 0x2_0000;

pub const IN_DATA: [(&str, u32); 5] = [
    ("R_CUDA_32", DATA_32),
    ("R_CUDA_64", DATA_64),
    ("R_CUDA_G64", GENERIC_64),
    ("R_CUDA_TEX_HEADER_INDEX", 6),
    ("R_CUDA_SURF_HEADER_INDEX", 52),
];

/// A type that fills a field of an instruction.
pub struct Type {
    pub number: u32,
    pub role: Role,
    /// One of the fields that it suits. They all have the same bits.
    pub field: &'static Field,
    /// The bank of a constant operand, which the linker adds.
    pub bank: Option<&'static Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Address,
    /// The target of a jump or a call, in a field of its own.
    Target,
    Low,
    High,
    SharedOffset,
    ConstantOffset,
    /// The offset in a constant operand.
    Constant,
}

/// A type's name and number, the `reloc` of the fields that it suits, and its role.
pub type Row = (&'static str, u32, u8, Role);

/// The names of the types in code and then of the others, as `.reloc` takes them.
pub const fn names<const N: usize>(in_code: &[Row], others: &[(&'static str, u32)]) -> [(&'static str, u32); N] {
    let (mut names, mut row) = ([("", 0); N], 0);
    names.split_at_mut(in_code.len()).1.copy_from_slice(others);
    while row < in_code.len() {
        names[row] = (in_code[row].0, in_code[row].1);
        row += 1;
    }
    names
}

impl Type {
    pub fn new(isa: &Isa, (_, number, reloc, role): Row) -> Option<Self> {
        let field = isa.fields.iter().filter(|field| field.reloc == reloc).max_by_key(|field| field.width)?;
        // The bank follows the offset.
        let mut banks = isa.fields.iter().filter(|bank| bank.name == name::BANK && role == Role::Constant);
        Some(Self {
            number,
            role,
            field,
            bank: banks.find(|bank| bank.mask.first() == field.mask.first() + field.width),
        })
    }

    pub fn of(number: u32) -> Option<&'static Self> {
        crate::ARCHITECTURES
            .iter()
            .flat_map(|architecture| architecture.relocations.iter())
            .find(|kind| kind.number == number)
    }

    fn specifier(&self) -> Option<&'static str> {
        match self.role {
            Role::Low => Some(LOW),
            Role::High => Some(HIGH),
            _ => None,
        }
    }
}

pub const LOW: &str = "32@lo";
pub const HIGH: &str = "32@hi";
pub const GENERIC: &str = "@generic";

pub const SPECIFIERS: &[Specifier] = &[
    Specifier { name: LOW, apply: Some(|address| address & 0xffff_ffff) },
    Specifier { name: HIGH, apply: Some(|address| (address as u64 >> 32) as i64) },
    Specifier { name: GENERIC, apply: None },
];

/// Where nvlink puts the constants that belong to no function.
pub const USER_BANK: u32 = 3;

fn kind_for(architecture: &Architecture, site: Site, specifier: Option<&str>) -> Option<u32> {
    Some(match (site, specifier) {
        (Site::Data { bytes: 4 }, None) => DATA_32,
        (Site::Data { bytes: 8 }, None) => DATA_64,
        (Site::Data { bytes: 8 }, Some(GENERIC)) => GENERIC_64,
        (Site::Field(field), _) => {
            architecture
                .relocations
                .iter()
                .find(|kind| (kind.field.reloc, kind.specifier()) == (field.reloc, specifier))?
                .number
        }
        _ => return None,
    })
}

pub fn choose(architecture: &Architecture, reference: &Reference) -> Option<Relocate> {
    let kind = kind_for(architecture, reference.site, reference.specifier).filter(|_| !reference.relative)?;
    let Reference { symbol, section, .. } = *reference;
    // nvlink moves each variable by itself, so even a private label in data keeps its symbol.
    let is_private = |section: &str| {
        symbol.is_empty() || symbol.starts_with(".L") && (section.starts_with(".text") || section.starts_with(".debug"))
    };
    let is_place = section.is_some_and(is_private);
    let addend = if reference.addend == 0 && !is_place { Addend::InPlace } else { Addend::Explicit };
    Some(Relocate { kind, offset: 0, addend, keep_symbol: !is_place && section != Some(symbol) })
}

/// An offset in shared or constant memory has a narrower relocation, even in a field of 32 bits.
fn narrowed(architecture: &Architecture, kind: u32, symbol: &Symbol) -> u32 {
    let Some(wide) = Type::of(kind) else { return kind };
    let role = match (wide.role, symbol.other & other::SPACE) {
        (Role::Address, other::SHARED) => Role::SharedOffset,
        (Role::Address, other::CONSTANT) => Role::ConstantOffset,
        _ => return kind,
    };
    let suits = |narrow: &&Type| narrow.role == role && wide.field.mask().first() == narrow.field.mask().first();
    architecture.relocations.iter().find(suits).map_or(kind, |narrow| narrow.number)
}

pub fn specifier_of(kind: u32) -> Option<&'static str> {
    if kind == GENERIC_64 { Some(GENERIC) } else { Type::of(kind)?.specifier() }
}

/// Whether naming the symbol in this field reproduces the relocation.
pub fn suits(architecture: &Architecture, field: &'static Field, kind: u32, symbol: &Symbol) -> bool {
    kind_for(architecture, Site::Field(field), specifier_of(kind)).map(|chosen| narrowed(architecture, chosen, symbol))
        == Some(kind)
}

/// The bits that a relocation fills, without the bank of a constant.
pub fn bits(kind: u32) -> Option<Word> {
    match kind {
        DATA_32 => Some(Word::mask_of_bytes(4)),
        DATA_64 | GENERIC_64 => Some(Word::mask_of_bytes(8)),
        _ => Some(Type::of(kind)?.field.mask()),
    }
}

/// The word at `offset`, including whatever bytes follow it.
pub fn word_at(bytes: &[u8], offset: u64) -> Option<Word> {
    Some(Word::from_le_bytes(bytes.get(usize::try_from(offset).ok()?..)?))
}

/// Replaces some bits at the start of `site`. False if it is too short for them.
fn put(site: &mut [u8], mask: Word, bits: Word) -> bool {
    let word = Word::from_le_bytes(site) & !mask | bits & mask;
    let fits = Word::mask_of_bytes(site.len().min(Word::MAX_BYTES.into()) as u8).includes(mask);
    site.iter_mut().zip(word.to_le_bytes()).filter(|_| fits).for_each(|(byte, new)| *byte = new);
    fits
}

/// The instruction that a relocation points to, without its control code if that lies elsewhere.
pub fn instruction_at(machine: &Machine, section: &Section, relocation: &Relocation) -> Option<Word> {
    Some(word_at(section.bytes(), relocation.offset).filter(|_| section.is_code())? & machine.isa.longest)
}

/// Whether the relocation gives the target of a call or a jump.
pub fn is_call(machine: Machine, section: &Section, relocation: &Relocation) -> bool {
    let user =
        instruction_at(&machine, section, relocation).and_then(|word| machine.decode(word, Word::MAX_BYTES.into()));
    user.is_some_and(|user| user.has(tag::ABSOLUTE))
}

/// The field of a relocated constant operand's bank, the bank that it has, and the one of its symbol.
pub fn banks(object: &Object, section: &Section, relocation: &Relocation) -> Option<(&'static Field, u32, u32)> {
    let field = Type::of(relocation.kind)?.bank?;
    let home = match object.symbol(relocation.symbol?).place {
        Place::Section(home) => elf::bank_of(&object.section(home).name)?.0,
        _ => USER_BANK,
    };
    Some((field, field.raw(word_at(section.bytes(), relocation.offset)?) as u32, home))
}

/// Changes the bank of each relocated constant operand, given the two of [`banks`].
pub fn change_banks(object: &mut Object, change: impl Fn(u32, u32) -> u32) {
    for index in 0..object.sections.len() {
        let section = &object.sections[index];
        let sites = section.relocations.iter().filter_map(|entry| Some((entry.offset, banks(object, section, entry)?)));
        for (offset, (field, written, home)) in sites.collect::<Vec<_>>() {
            if let Some(site) = object.sections[index].bytes_mut().and_then(|bytes| bytes.get_mut(offset as usize..)) {
                put(site, field.mask(), field.place(change(written, home).into()));
            }
        }
    }
}

/// Whether an addend of 0 too goes into a RELA entry, and a constant's bank stays in its instruction.
pub fn has_late_style(machine: &Machine, header: &Header) -> bool {
    header.version >= CUDA_12 && (Architecture::of(machine).has_late_relocations)(machine.chip)
}

/// Gives relocations their final form, once the symbols have their spaces.
pub fn settle(machine: &Machine, object: &mut Object) {
    let (architecture, is_late) = (Architecture::of(machine), has_late_style(machine, &object.header));
    for section in &mut object.sections {
        let code_bytes = if section.is_code() { section.size() } else { 0 };
        for relocation in &mut section.relocations {
            if (relocation.kind & OTHER_TABLE != 0) != is_late {
                relocation.addend.get_or_insert(0);
            }
            relocation.kind &= !OTHER_TABLE;
            if let Some(symbol) = relocation.symbol {
                relocation.kind = narrowed(architecture, relocation.kind, &object.symbols[symbol.0 as usize]);
            }
            // A `.reloc` before the first instruction of a bundle stands at the control word.
            let is_data = matches!(relocation.kind, DATA_32..=GENERIC_64);
            let own = architecture.instruction_from(relocation.offset);
            if own < code_bytes && !is_data {
                relocation.offset = own;
            }
        }
    }
    change_banks(object, |written, home| if written == home && !is_late { 0 } else { written });
    object.sections.iter_mut().flat_map(|section| &mut section.relocations).for_each(|entry| entry.kind &= !KEEPS_BANK);
}

pub fn apply(kind: u32, site: &mut [u8], symbol: u64, addend: Option<i64>, _place: u64) -> Result<(), String> {
    let role = Type::of(kind).map(|kind| kind.role);
    let mask = bits(kind).filter(|_| role != Some(Role::Constant));
    let mask = mask.ok_or_else(|| format!("relocation type {kind} needs more than an address"))?;
    let (word, target) = (Word::from_le_bytes(site), Type::of(kind).filter(|kind| kind.role == Role::Target));
    let old = target.and_then(|kind| kind.field.decode(word)).unwrap_or((word & mask).at(mask.first()) as i64);
    let address = symbol.wrapping_add_signed(addend.unwrap_or(old));
    let value = match role {
        Some(Role::Low) => address & 0xffff_ffff,
        Some(Role::High) => address >> 32,
        _ => address,
    };
    let bits = match target {
        Some(kind) => kind.field.encode(value as i64).ok(),
        None => (value <= mask.at(mask.first())).then(|| Word::placed(value, mask.first())),
    };
    let bits = bits.ok_or_else(|| format!("the address {value:#x} does not fit {} bits", mask.count_ones()))?;
    if put(site, mask, bits) { Ok(()) } else { Err("a relocation reaches past the end of its section".into()) }
}
