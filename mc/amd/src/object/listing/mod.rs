//! The AMD-specific part of listing an object.

mod linked;
mod losses;
mod notes;
mod pieces;

use gpuas_mc::backend::{Flags, Selection};
use gpuas_mc::isa::{Chip, Machine, OperandValue, Slot};
use gpuas_mc::object_listing::{Lister, Listing, Piece, Relocated, compare_objects};
use gpuas_objfmt::elf::{em, et, stt};
use gpuas_objfmt::{Class, Header, Object, Relocation, SectionId, SymbolId};

use super::super::other_chips::chip_of_flags;
use super::code_header;
use super::declared::Declared;
use super::flavour::{ABI_VERSION_BIAS, CODE_OBJECT_VERSIONS, Flavour};
use super::settings::{CHIP_MASK, in_target_id, settings_of, with_wave64};
use crate::TARGET;
use crate::elf::LDS;
use crate::elf::relocation::{self as r, Base, Part, Type};
use crate::table::{ISA, feature, name, property};

pub(super) struct AmdLister;

fn flavour(listing: &Listing) -> Flavour {
    Flavour::named(listing.selection.triple)
}

fn code_object_version(header: &Header) -> i64 {
    i64::from(header.abi_version) + i64::from(ABI_VERSION_BIAS)
}

fn chip(header: &Header) -> Result<&'static Chip, String> {
    let is_named =
        |chip: &&Chip| chip.get(property::ELF_FLAGS) == header.flags & CHIP_MASK && header.class == Class::Elf64;
    ISA.chips.iter().find(is_named).ok_or_else(|| {
        let chip = chip_of_flags(header.flags)
            .map_or_else(|| format!("an AMD GPU with the flags {:#x}", header.flags), str::to_owned);
        format!("the file is for {chip}, which is not supported")
    })
}

/// Whether every kernel whose record tells its size of wave has 64 lanes.
fn has_long_waves(chip: &Chip, object: &Object) -> bool {
    let kernels = if chip.has(feature::RDNA) { Declared::all(chip, object) } else { Vec::new() };
    !kernels.is_empty() && kernels.iter().all(|kernel| kernel.descriptor.lanes(chip) == 64)
}

/// Whether some instruction uses the high half of a register, which only one spelling can say.
fn names_high_halves(machine: &Machine, code: &[u8]) -> bool {
    let mut offset = 0;
    while let Slot::Word { word, .. } = machine.fetch(code, offset) {
        let inst = machine.decode(word, code.len() - offset);
        let mut operands = inst.iter().flat_map(|inst| &inst.operands);
        if operands.any(|operand| operand.part == name::HALF && operand.value == OperandValue::Choice(1)) {
            return true;
        }
        offset += inst.map_or(4, |inst| inst.bytes.into());
        if offset >= code.len() {
            break;
        }
    }
    false
}

fn flags(object: &Object) -> Result<Flags, String> {
    let header = &object.header;
    let chip = chip(header)?;
    let flavour = Flavour::of(header)
        .ok_or_else(|| format!("the file has the OS ABI {}; AMD's are 0, 64, 65 and 66", header.os_abi))?;
    let version = code_object_version(header);
    if flavour == Flavour::Hsa && !CODE_OBJECT_VERSIONS.contains(&version) {
        return Err(format!("the file is a code object of version {version}; versions 4 to 6 are supported"));
    }
    let settings = settings_of(flavour, chip, header).ok_or_else(|| {
        format!("the file is for {} with the flags {:#x}, which are not supported", chip.name, header.flags)
    })?;
    let settings = if has_long_waves(chip, object) { with_wave64(settings) } else { settings };
    let mut selection = Selection { target: &TARGET, machine: Machine::of(&ISA, chip), triple: None, settings };
    let (fuller, mut code) = (selection.for_listing(), object.sections.iter().filter(|section| section.is_code()));
    if fuller.settings != settings && code.any(|section| names_high_halves(&fuller.machine, section.bytes())) {
        selection = fuller;
    }
    Ok(Flags { cpu: Some(selection.full_cpu()), triple: Some(flavour.triple().into()), ..Flags::default() })
}

/// llvm-mc leaves a stray relocation beside the right value when a constant is defined after its use.
fn drop_stray_relocations(object: &mut Object) {
    for section in &mut object.sections {
        section.relocations.retain(|relocation| relocation.symbol.is_some() || relocation.kind != r::REL32);
    }
}

impl Lister for AmdLister {
    fn identify(&self, object: &Object) -> Option<Result<Flags, String>> {
        (object.header.machine == em::AMDGPU).then(|| flags(object))
    }

    fn prepare(&self, mut object: Object) -> Result<Object, String> {
        if object.header.kind == et::DYN {
            return linked::unlink(&object);
        }
        drop_stray_relocations(&mut object);
        Ok(object)
    }

    fn write(&self, listing: &mut Listing) -> Result<(), String> {
        let object = listing.object;
        listing.line(format_args!(".amdgcn_target \"{}\"", flavour(listing).target_id(&listing.selection)));
        let selection = listing.selection;
        if selection.settings != in_target_id(selection.settings) {
            listing.text(&format!("\t.ifdef .gpuas\n\t.cpu \"{}\"\n\t.endif\n", selection.full_cpu()));
        }
        if flavour(listing) == Flavour::Hsa {
            listing.line(format_args!(".amdhsa_code_object_version {}", code_object_version(&object.header)));
        }

        listing.raise_counts(&|listing| {
            super::raise::raised(&listing.selection, object).is_some_and(|raised| raised.is_empty())
        });
        if object.header.kind == et::DYN {
            listing.line(".amdgpu_shared");
            let unexplained = linked::unexplained_distances(listing);
            if unexplained != 0 {
                let advice = "they stay numbers, and are wrong if code or data moves";
                listing.line(format_args!(
                    ".warning \"the distances after {unexplained} of the s_getpc_b64 are not understood: {advice}\""
                ));
            }
            // The order in which symbols are first mentioned decides the order of the dynamic tables.
            listing.declare_in_order(false);
        }
        listing.keep_symbol_order();
        for (id, symbol) in object.each_symbol().filter(|(_, symbol)| symbol.place == LDS) {
            listing.omit(id);
            listing.line(format_args!(".amdgpu_lds {}, {}, {}", listing.name(id), symbol.size, symbol.value));
            listing.text(&listing.attributes(id));
        }
        listing.declarations()?;
        let notes = notes::as_directives(listing);
        for (id, _) in object.each_section() {
            match &notes {
                Some((section, text)) if *section == id => {
                    listing.blank_line();
                    listing.text(text);
                }
                _ => listing.section(id)?,
            }
        }
        Ok(())
    }

    fn pieces(&self, listing: &mut Listing, section: SectionId) -> Vec<Piece> {
        pieces::find(listing, section)
    }

    fn operand(
        &self,
        listing: &mut Listing,
        id: SectionId,
        relocation: &Relocation,
        in_code: bool,
    ) -> Option<Relocated> {
        let (section, kind) = (listing.object.section(id), Type::of(relocation.kind)?);
        let is_relocatable = listing.object.header.kind == et::REL;
        let ending = match (kind.number, in_code) {
            _ if kind.base != Base::Got && is_relocatable && listing.is_folded(relocation.symbol?) => return None,
            (r::REL32, false) => " - .",
            _ if kind.base == Base::Got && listing.object.symbol(relocation.symbol?).kind == stt::SECTION => {
                return None;
            }
            (r::NONE | r::RELATIVE64, _) | (r::REL16, false) | (r::ABS32 | r::ABS64 | r::REL64, true) => return None,
            _ => "",
        };
        // After `s_getpc_b64`, part of the addend only makes up for the distance from there.
        let is_half = kind.base == Base::Relative && matches!(kind.part, Part::Low | Part::High);
        let bias = if is_half {
            linked::distance_from_getpc(&listing.selection.machine, section.bytes(), relocation.offset).unwrap_or(0)
        } else {
            0
        };
        let (name, rest) = listing.reference(relocation.symbol?, kind.addend(section, relocation)?.wrapping_sub(bias));
        // Where waits stand among the additions, a label keeps the distance right if they are changed.
        let is_spread = bias != 0
            && bias != (if kind.part == Part::Low { 4 } else { 12 })
            && listing.selection.machine.chip.has(feature::RDNA);
        let origin = (is_spread && in_code).then(|| listing.end_label(id, relocation.offset - bias as u64)).flatten();
        let addend = match origin {
            Some(origin) => Some(format!("+(.-{}{:+})", listing.mention(&origin), rest.wrapping_add(4))),
            None => Some(rest.wrapping_add(bias)).filter(|&addend| addend != 0).map(|addend| format!("{addend:+}")),
        };
        let specifier = if kind.number == r::ABS64 { "" } else { kind.specifier };
        Some(Relocated::of_size(format!("{name}{specifier}{}{ending}", addend.unwrap_or_default()), kind.size()))
    }

    fn writes_bases(&self) -> bool {
        true
    }

    fn losses(&self, file: &[u8], copy: &[u8]) -> Vec<String> {
        compare_objects(self.profiles(), file, copy, losses::compare)
    }

    fn symbol_type(&self, listing: &Listing, symbol: SymbolId) -> Option<String> {
        (listing.object.symbol(symbol).kind == code_header::SYMBOL_TYPE)
            .then(|| format!(".amdgpu_hsa_kernel {}", listing.name(symbol)))
    }
}
