//! Recognises Tesla files, and lists what is particular to them.

use gpuas_objfmt::elf::{em, et, stt};
use gpuas_objfmt::{Object, Place, Relocation, Section, SectionId, Symbol};
use rustc_hash::FxHashSet;

use super::backend::STAGE_SECTION;
use super::{chip, cubin, relocation};
use crate::disassemble::{self, Drafts};
use crate::object_listing::{self, Listing, Operand};
use crate::target::Flags;

pub(super) struct Lister;

impl object_listing::Lister for Lister {
    fn read(&self, bytes: &[u8]) -> Option<Result<Object, String>> {
        cubin::text::parse(bytes)
    }

    fn identify(&self, object: &Object) -> Option<Result<Flags, String>> {
        let cpu = chip::name(chip::number_in(&object.header)).filter(|_| object.header.machine == em::CUDA)?;
        let stage = object.find_section(STAGE_SECTION).map(|id| object.section(id).bytes().escape_ascii().to_string());
        Some(Ok(Flags { cpu: Some(cpu.into()), stage, ..Flags::default() }))
    }

    /// Code with a base has no relocations. Its branches get some here, so that they are listed with labels.
    fn prepare(&self, mut object: Object) -> Result<Object, String> {
        let Some(flags) = self.identify(&object).filter(|_| object.header.kind == et::REL) else { return Ok(object) };
        let machine = flags?.resolve()?.machine;
        let based = object.each_section().filter(|(_, section)| section.is_code() && base_name(section).is_some());
        for id in based.map(|(id, _)| id).collect::<Vec<_>>() {
            let symbol =
                Some(object.add_symbol(Symbol { place: Place::Section(id), kind: stt::SECTION, ..Symbol::default() }));
            let section = object.section(id);
            let relocated: FxHashSet<u64> = section.relocations.iter().map(|relocation| relocation.offset).collect();
            let drafts = Drafts::of(&mut disassemble::Lister::new(machine), section.bytes());
            let branches = drafts.lines().filter_map(|(item, _)| {
                let (offset, target) = (item.offset as u64, item.target?.address.checked_sub(section.address)?);
                let branch = Relocation { offset, kind: relocation::TARGET, symbol, addend: Some(target as i64) };
                (target <= section.size() && !relocated.contains(&offset)).then_some(branch)
            });
            let branches: Vec<_> = branches.collect();
            object.section_mut(id).relocations.extend(branches);
        }
        Ok(object)
    }

    fn fixes_addresses(&self, object: &Object) -> bool {
        object.header.kind == et::EXEC
    }

    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        if listing.object.header.kind == et::EXEC {
            return cubin::listing::write(listing);
        }
        listing.target();
        listing.declarations()?;
        let mut sections = listing.object.each_section().filter(|(_, section)| section.name != STAGE_SECTION);
        sections.try_for_each(|(id, section)| {
            if let Some(name) = base_name(section) {
                listing.blank_line();
                listing.line(format_args!(".section #{name} {:#x}", section.address));
            }
            listing.section(id)
        })
    }

    fn operand(&self, listing: &mut Listing, _: SectionId, relocation: &Relocation, in_code: bool) -> Option<Operand> {
        let bits = relocation::bits(relocation.kind, in_code)?;
        let (name, rest) = listing.reference(relocation.symbol?, relocation.addend?);
        let name = listing.mention(&name);
        Some(Operand { text: if rest == 0 { name } else { format!("{name}{rest:+}") }, bits })
    }
}

/// The name under which `.section #name base` can give this section its address, if it has one.
fn base_name(section: &Section) -> Option<&str> {
    let name = if section.name == ".text" { "default" } else { &section.name };
    Some(name).filter(|name| section.address != 0 && cubin::is_plain_name(name))
}
