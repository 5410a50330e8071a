//! Recognises Maxwell and Pascal cubins, and lists them so that they can be edited.

mod operands;
mod records;
mod tables;

use gpuas_objfmt::elf::{em, shf, sht, stb, stt};
use gpuas_objfmt::{Class, Contents, Link, Object, Relocation, SectionId};
use gpuas_syntax::Dialect;
use rustc_hash::FxHashSet;

use super::kernel::CODE_BLOCK;
use super::{elf, relocation, verbatim};
use crate::object_listing::{self, Listing, Operand, Piece, quote};
use crate::target::Flags;
use crate::target::maxwell::bundle::BUNDLE;
use crate::target::maxwell::table::ISA;

pub struct Lister;

impl object_listing::Lister for Lister {
    fn identify(&self, object: &Object) -> Option<Result<Flags, String>> {
        let header = &object.header;
        let cpu =
            ISA.cpus().iter().find(|cpu| header.machine == em::CUDA && elf::chip(cpu) == header.flags & elf::CHIP)?;
        Some(Ok(Flags { cpu: Some((*cpu).into()), syntax: Some("sass".into()), ..Flags::default() }))
    }

    fn prepare(&self, mut object: Object) -> Result<Object, String> {
        let Some(flags) = self.identify(&object) else { return Ok(object) };
        relocation::change_banks(&mut object, |written, home| if written == 0 { home } else { written });
        for entry in object.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            if entry.kind >= relocation::WITH_ADDEND {
                return Err(format!("the cubin has a relocation of the unknown type {:#x}", entry.kind));
            }
            entry.kind += if entry.addend == Some(0) { relocation::WITH_ADDEND } else { 0 };
        }
        operands::find_code_offsets(flags?.resolve()?.machine, &mut object);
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
        for (id, symbol) in object.each_symbol() {
            listing.omit_visibility(id);
            // In envy syntax such a name would belong to the label before it.
            let is_local = symbol.binding == stb::LOCAL && symbol.kind != stt::SECTION && symbol.name.starts_with('_');
            if is_local && listing.selection.dialect() == Dialect::Envy {
                listing.line(format_args!(".local {}", listing.name(id)));
            }
        }
        listing.declarations()?;
        let (code, rest): (Vec<_>, Vec<_>) = object.each_section().partition(|(_, section)| section.is_code());
        code.into_iter().chain(rest).try_for_each(|(id, _)| section(listing, id))?;
        tables::write(listing);
        Ok(())
    }

    fn pieces(&self, listing: &mut Listing, id: SectionId) -> Vec<Piece> {
        let section = listing.object.section(id);
        let size = section.size();
        if elf::registers_of(section).is_none() {
            return records::piece(listing, id).map(|text| Piece { range: 0..size, text }).into_iter().collect();
        }
        let to = [CODE_BLOCK, BUNDLE].into_iter().find(|&to| size.is_multiple_of(to));
        to.map(|to| Piece { range: size..size, text: format!("\t.pad_code {to}\n") }).into_iter().collect()
    }

    fn operand(&self, listing: &mut Listing, id: SectionId, relocation: &Relocation, in_code: bool) -> Option<Operand> {
        operands::operand(listing, id, relocation, in_code)
    }
}

fn header(listing: &mut Listing) -> Result<(), String> {
    let header = listing.object.header;
    let kind = verbatim::KINDS.iter().find(|kind| kind.1 == header.kind && header.class == Class::Elf64);
    let (kind, _) = kind.ok_or("the cubin is not a loadable or relocatable file of 64 bits")?;
    let mut line = format!(".cubin {kind}, {}, {:#x}", header.version, header.flags & !elf::CHIP);
    if (header.os_abi, header.abi_version) != (elf::OS_ABI, elf::ABI_VERSION) {
        line += &format!(", {:#x}, {}", header.os_abi, header.abi_version);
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
        let (name, barriers) = (listing.name(symbol), (section.flags & elf::BARRIERS) >> elf::BARRIERS_SHIFT);
        listing.line(format_args!(".cubin_function {name}, {registers}, {barriers} // registers, barriers"));
    }
    if section.align > 1 {
        listing.line(format_args!(".p2align {}", section.align.ilog2()));
    }
    listing.contents(id, 0..section.size())
}
