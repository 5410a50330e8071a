//! Finds the pc-relative offsets that a linker filled in, so that the listing of a linked file can use symbols again.

use gpuas_mc::isa::Machine;
use gpuas_mc::object_listing::Listing;
use gpuas_objfmt::elf::{et, stt};
use gpuas_objfmt::{Object, Place, Section, SectionId};

use super::super::descriptor::{self, ENTRY_OFFSET};
use super::super::far::{Sum, added_distance, getpc_pair};
use crate::elf::Unlinked;
use crate::elf::relocation::{GOTPCREL32_HI, GOTPCREL32_LO, REL32_HI, REL32_LO, REL64};
use crate::table::ISA;

/// Compilers keep `s_getpc_b64` and its two additions together, but a programmer may put a little between them.
const MOST_WORDS_FROM_GETPC: u64 = 8;

/// How far `offset` is from the address that the nearest `s_getpc_b64` before it gives.
pub(super) fn distance_from_getpc(machine: &Machine, code: &[u8], offset: u64) -> Option<i64> {
    let is_getpc =
        |distance: &u64| offset.checked_sub(distance + 4).and_then(|at| getpc_pair(machine, code, at)).is_some();
    (1..=MOST_WORDS_FROM_GETPC).map(|words| words * 4).find(is_getpc).map(|distance| distance as i64)
}

/// How many `s_getpc_b64` have a distance that has not become a symbol again.
pub(super) fn unexplained_distances(listing: &Listing) -> usize {
    let count = |(id, section): (SectionId, &Section)| {
        let is_getpc = |&offset: &u64| getpc_pair(&listing.selection.machine, section.bytes(), offset).is_some();
        let offsets = (0..section.bytes().len() as u64).step_by(4).filter(is_getpc);
        let site = |offset| {
            added_distance(&listing.selection.machine, section.bytes(), offset)
                .map_or(offset + 8, |sum| sum.literals[0])
        };
        offsets.map(site).filter(|&site| listing.relocations_in(id, site..site + 1).is_empty()).count()
    };
    listing.object.each_section().filter(|(_, section)| section.is_code()).map(count).sum()
}

/// The header still says that the object is linked.
pub(super) fn unlink(linked: &Object) -> Result<Object, String> {
    let machine = Machine::of(&ISA, super::chip(&linked.header)?);
    let mut unlinked = Unlinked::new(linked).map_err(|error| error.message)?;
    let code: Vec<_> =
        unlinked.object.each_section().filter(|(_, section)| section.is_code()).map(|(id, _)| id).collect();
    for id in code {
        for offset in (0..unlinked.object.section(id).bytes().len() as u64).step_by(4) {
            restore_address(&machine, &mut unlinked, id, offset);
        }
    }
    let descriptors = unlinked.object.symbols.iter().filter_map(|symbol| match symbol.place {
        Place::Section(id)
            if symbol.kind == stt::OBJECT && symbol.size == descriptor::SIZE as u64 && symbol.name.ends_with(".kd") =>
        {
            Some((id, symbol.value))
        }
        _ => None,
    });
    for (id, offset) in descriptors.collect::<std::collections::BTreeSet<_>>() {
        restore_entry(&mut unlinked, id, offset);
    }
    unlinked.object.header.kind = et::DYN;
    Ok(unlinked.object)
}

fn restore_address(machine: &Machine, unlinked: &mut Unlinked, id: SectionId, offset: u64) -> Option<()> {
    let Sum { distance, literals } = added_distance(machine, unlinked.object.section(id).bytes(), offset)?;
    let target = unlinked.address(id).wrapping_add(offset + 4).wrapping_add(distance);
    let (kinds, (symbol, addend)) = match unlinked.got_symbol(target) {
        Some(symbol) => ([GOTPCREL32_LO, GOTPCREL32_HI], (symbol, 0)),
        None => ([REL32_LO, REL32_HI], unlinked.refer_to(target)?),
    };
    for (kind, site) in kinds.into_iter().zip(literals) {
        unlinked.restore(id, site, kind, (symbol, addend.wrapping_add((site - offset - 4) as i64)));
    }
    Some(())
}

fn restore_entry(unlinked: &mut Unlinked, id: SectionId, offset: u64) -> Option<()> {
    let field = unlinked.object.section(id).bytes().get(offset as usize..)?.get(ENTRY_OFFSET..)?.first_chunk()?;
    let (symbol, addend) =
        unlinked.refer_to(unlinked.address(id).wrapping_add(offset).wrapping_add(u64::from_le_bytes(*field)))?;
    unlinked.restore(id, offset + ENTRY_OFFSET as u64, REL64, (symbol, addend.wrapping_add(ENTRY_OFFSET as i64)));
    Some(())
}
