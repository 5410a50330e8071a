//! Recognises cubins, and lists them so that they can be edited.

mod code_offsets;
mod names;
mod operands;
mod placement;
mod records;
mod tables;

use gpuas_mc::backend::Flags;
use gpuas_mc::isa::{Chip, Inst, Machine, Slot};
use gpuas_mc::object_listing::{self, Listing, Piece, Relocated, quote};
use gpuas_objfmt::elf::{shf, sht, stb, stt};
use gpuas_objfmt::{Class, Contents, Link, Object, Relocation, Section, SectionId};
use rustc_hash::FxHashSet;

use super::usage::Usages;
use super::{elf, info, relocation, verbatim};
use crate::Architecture;
use crate::sass::property;

/// Marks the operand of an indirect branch, call or return that makes its register count from the start of the section.
pub const TO_START: u32 = u32::MAX;
/// Marks a word that is an offset in code: that of the mark's symbol, or else of the function that owns the section.
pub const CODE_OFFSET: u32 = u32::MAX - 1;
/// Marks a move whose number is an offset in its own section.
pub const RETURN_ADDRESS: u32 = u32::MAX - 2;

pub fn is_real(relocation: &Relocation) -> bool {
    relocation.kind < RETURN_ADDRESS
}

/// How ptxas writes calls for an architecture.
pub struct Idioms {
    pub architecture: &'static Architecture,
    /// It has the tag `push` or `call`.
    pub begins_indirect_call: fn(&Inst) -> bool,
    /// The instruction that puts a return address in a register, where a call does not do that itself.
    pub sets_return_address: Option<u16>,
}

pub struct Lister(pub &'static [&'static Idioms]);

impl Lister {
    fn find(&self, object: &Object) -> Option<(&'static Idioms, Machine)> {
        let number = crate::elf::chip_number(&object.header)?;
        self.0.iter().find_map(|&idioms| {
            let isa = idioms.architecture.target.isa;
            let is_meant = |chip: &&Chip| {
                let flag = chip.get(property::ACCELERATOR_FLAG);
                chip.get(property::SM) == number && object.header.flags & flag == flag
            };
            Some((idioms, Machine::of(isa, isa.chips.iter().rfind(is_meant)?)))
        })
    }
}

impl object_listing::Lister for Lister {
    fn profiles(&self) -> &'static [gpuas_objfmt::elf::Profile] {
        &[crate::elf::PROFILE]
    }

    fn identify(&self, object: &Object) -> Option<Result<Flags, String>> {
        let chip = crate::elf::chip_number(&object.header)?;
        let Some((_, machine)) = self.find(object) else {
            return Some(Err(format!("the file is for sm_{chip}, which is not supported")));
        };
        Some(Ok(Flags { cpu: Some(machine.chip.name.into()), syntax: Some("sass".into()), ..Flags::default() }))
    }

    fn prepare(&self, mut object: Object) -> Result<Object, String> {
        let Some((idioms, machine)) = self.find(&object) else { return Ok(object) };
        placement::prepare(&mut object)?;
        names::rename(&mut object);
        let is_late = relocation::has_late_style(&machine, &object.header);
        let unusual = (!is_late).then_some(0);
        let mut flags = Vec::new();
        for (section, entry) in
            object.sections.iter().flat_map(|section| section.relocations.iter().map(move |entry| (section, entry)))
        {
            if entry.kind >= relocation::OTHER_TABLE {
                return Err(format!("the cubin has a relocation of the unknown type {:#x}", entry.kind));
            }
            let has_bank = relocation::banks(&object, section, entry)
                .is_some_and(|(_, written, home)| written == home && home != 0 && !is_late);
            flags.push(
                u32::from(has_bank) * relocation::KEEPS_BANK
                    + u32::from(entry.addend == unusual) * relocation::OTHER_TABLE,
            );
        }
        relocation::change_banks(&mut object, |written, home| if written == 0 && !is_late { home } else { written });
        let entries = object.sections.iter_mut().flat_map(|section| &mut section.relocations);
        entries.zip(flags).for_each(|(entry, flags)| entry.kind += flags);
        code_offsets::mark(idioms, machine, &mut object);
        Ok(object)
    }

    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        let object = listing.object;
        let mut names = FxHashSet::default();
        if let Some(second) = object.sections.iter().find(|section| !names.insert(&section.name)) {
            return Err(format!("the cubin has two sections named {:?}", second.name));
        }
        listing.target();
        header(listing)?;
        listing.raise_counts(&counts_suffice);
        for (id, symbol) in object.each_symbol() {
            listing.omit_visibility(id);
            // In envy syntax such a name would belong to the label before it.
            let is_local = symbol.binding == stb::LOCAL && symbol.kind != stt::SECTION;
            if is_local && listing.selection.dialect().underscore_locals && listing.name(id).starts_with('_') {
                listing.line(format_args!(".local {}", listing.name(id)));
            }
        }
        listing.declarations()?;
        let (code, rest): (Vec<_>, Vec<_>) = object.each_section().partition(|(_, section)| section.is_code());
        code.into_iter().chain(rest).try_for_each(|(id, _)| section(listing, id))?;
        tables::write(listing);
        placement::write(listing);
        Ok(())
    }

    fn pieces(&self, listing: &mut Listing, id: SectionId) -> Vec<Piece> {
        let section = listing.object.section(id);
        let size = section.size();
        if elf::registers_of(section).is_none() {
            return records::piece(listing, id).into_iter().collect();
        }
        let architecture = Architecture::of(&listing.selection.machine);
        let to = [architecture.code_block, architecture.bundle].into_iter().find(|&to| size.is_multiple_of(to));
        let padding = to.map(|to| Piece { range: size..size, text: format!("\t.pad_code {to}\n") });
        control_words(listing, id).chain(padding).collect()
    }

    fn operand(
        &self,
        listing: &mut Listing,
        id: SectionId,
        relocation: &Relocation,
        in_code: bool,
    ) -> Option<Relocated> {
        operands::operand(listing, self.find(listing.object)?.0, id, relocation, in_code)
    }
}

/// The implied control words that are followed by a label. Such a label must stay with its instruction when an edit
/// moves the instruction within a bundle, so it cannot be written as a distance from the control word.
fn control_words(listing: &Listing, id: SectionId) -> impl Iterator<Item = Piece> {
    let Architecture { word, bundle, .. } = *Architecture::of(&listing.selection.machine);
    let (code, symbols) = (listing.object.section(id).bytes(), listing.symbols_in(id));
    let symbols = symbols.iter().map(|entry| listing.object.symbol(entry.1));
    let (mut data, mut data_end) = (symbols.filter(|symbol| symbol.kind == stt::OBJECT).peekable(), 0);
    let is_wanted = move |&start: &u64| {
        while let Some(object) = data.next_if(|object| object.value < start + bundle) {
            // Data may extend to the end of its bundle, so wait until code has certainly resumed.
            data_end = object.value.saturating_add(object.size).saturating_add(bundle).max(data_end);
        }
        data_end <= start
            && listing.has_label(id, start + word)
            && matches!(listing.selection.machine.fetch(code, start as usize), Slot::Implied(_))
    };
    let starts = (0..code.len() as u64).step_by(bundle as usize).take_while(move |_| bundle > word).filter(is_wanted);
    starts.map(move |start| Piece { range: start..start + word, text: "\t.control_word\n".into() })
}

fn barriers_of(section: &Section) -> u32 {
    ((section.flags & elf::BARRIERS) >> elf::BARRIERS_SHIFT) as u32
}

fn usages<'a>(listing: &'a Listing) -> &'a Usages {
    listing.analysis(|| Usages::of(listing.selection.machine, listing.object))
}

fn counts_suffice(listing: &Listing) -> bool {
    let mut functions =
        listing.object.each_section().filter(|(_, section)| elf::registers_of(section).is_some()).peekable();
    let counts = info::register_counts(listing.object);
    let suffice = |(id, section): (SectionId, &Section)| {
        let declared = (counts.get(&id).copied().unwrap_or(0), barriers_of(section));
        usages(listing).get(id).raise(declared.0, declared.1) == declared
    };
    functions.peek().is_some() && functions.all(suffice)
}

fn header(listing: &mut Listing) -> Result<(), String> {
    let header = listing.object.header;
    let kind = verbatim::KINDS.iter().find(|kind| kind.1 == header.kind);
    let (kind, _) = kind.ok_or_else(|| format!("the cubin has the unknown type {:#x}", header.kind))?;
    let mut line = format!(".cubin {kind}, {}, {:#x}", header.version, header.flags & !elf::CHIP);
    if (header.os_abi, header.abi_version, header.class) != (elf::OS_ABI, elf::ABI_VERSION, Class::Elf64) {
        line += &format!(", {:#x}, {}", header.os_abi, header.abi_version);
    }
    if header.class == Class::Elf32 {
        line += ", 32";
    }
    listing.text(&(line + "\n"));
    Ok(())
}

fn section(listing: &mut Listing, id: SectionId) -> Result<(), String> {
    let (object, section) = (listing.object, listing.object.section(id));
    if section.flags & (shf::GROUP | shf::LINK_ORDER) != 0
        || !matches!(section.contents, Contents::Bytes(_) | Contents::Reserved(_))
    {
        return listing.section(id);
    }
    let registers = elf::registers_of(section);
    let flags = if registers.is_some() { section.flags & !elf::BARRIERS } else { section.flags };
    let letters = [(shf::ALLOC, "a"), (shf::WRITE, "w"), (shf::EXECINSTR, "x")];
    let flags = match letters.iter().fold(flags, |rest, (flag, _)| rest & !flag) {
        0 => letters.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, letter)| *letter).collect(),
        _ => format!("{flags:#x}"),
    };
    let kind = match section.kind {
        sht::PROGBITS => "progbits".into(),
        kind if elf::is_reserved(kind) => "nobits".into(),
        kind => format!("{kind:#x}"),
    };
    let entry_size = if section.entry_size == 0 { String::new() } else { format!(", {}", section.entry_size) };
    listing.blank_line();
    listing.line(format_args!(".section {}, \"{flags}\", @{kind}{entry_size}", quote(section.name.as_bytes())));

    if elf::is_reserved(section.kind) && section.kind != sht::NOBITS {
        listing.line(format_args!(".cubin_type {:#x}", section.kind));
    }
    let [link, info] = [section.link, section.info].map(|link| match link {
        Link::None | Link::Symbol { .. } => "0".into(),
        Link::Number(number) => number.to_string(),
        Link::Section(other) => quote(object.section(other).name.as_bytes()),
        Link::SymbolTable => quote(b".symtab"),
    });
    if section.address != 0 {
        listing.line(format_args!(".cubin_link {link}, {info}, {:#x}", section.address));
    } else if registers.is_none() && (section.link, section.info) != (Link::None, Link::None) {
        listing.line(format_args!(".cubin_link {link}, {info}"));
    }
    if let (Some(registers), Link::Symbol { symbol, .. }) = (registers, section.info) {
        let (name, barriers) = (listing.name(symbol), barriers_of(section));
        listing.line(format_args!(".cubin_function {name}, {registers}, {barriers} // registers, barriers"));
    }
    match section.align {
        0 => listing.line(".cubin_unaligned"),
        1 => {}
        align => listing.line(format_args!(".p2align {}", align.ilog2())),
    }
    listing.contents(id, 0..section.size())
}
