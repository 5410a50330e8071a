//! Recognises Tesla files, and lists what is particular to them.

use gpuas_objfmt::elf::{em, et};
use gpuas_objfmt::{Object, Relocation, SectionId};

use super::backend::STAGE_SECTION;
use super::{chip, cubin, relocation};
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

    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        if listing.object.header.kind == et::EXEC {
            return cubin::listing::write(listing);
        }
        listing.target();
        listing.declarations()?;
        let mut sections = listing.object.each_section().filter(|(_, section)| section.name != STAGE_SECTION);
        sections.try_for_each(|(id, _)| listing.section(id))
    }

    fn operand(&self, listing: &mut Listing, _: SectionId, relocation: &Relocation, in_code: bool) -> Option<Operand> {
        let bits = relocation::bits(relocation.kind, in_code)?;
        let (name, rest) = listing.reference(relocation.symbol?, relocation.addend?);
        let name = listing.mention(&name);
        Some(Operand { text: if rest == 0 { name } else { format!("{name}{rest:+}") }, bits })
    }
}
