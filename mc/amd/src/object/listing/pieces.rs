//! Lists descriptors, code headers, the alignment of entry points and `.AMDGPU.config` as directives.

use std::cell::LazyCell;

use gpuas_mc::object_listing::{Listing, Piece};
use gpuas_objfmt::elf::{stt, stv};
use gpuas_objfmt::{Place, SectionId, SymbolId};

use super::super::descriptor::{self, Descriptor, ENTRY_OFFSET};
use super::super::descriptor_block::to_source;
use super::super::flavour::Flavour;
use super::super::kernel::CODE_ALIGNMENT;
use super::super::stage::{CONFIG_SECTION, describe_register};
use super::super::{code_end, code_header};
use crate::elf::relocation::REL64;

pub(super) fn find(listing: &mut Listing, id: SectionId) -> Vec<Piece> {
    let section = listing.object.section(id);
    if section.name == CONFIG_SECTION && section.relocations.is_empty() {
        return config(section.bytes());
    }
    let mut pieces = Vec::new();
    // Where the symbols so far end, and so where padding can start.
    let (mut covered, nop) = (
        0,
        LazyCell::new({
            let machine = listing.selection.machine;
            move || code_end::nop(&machine)
        }),
    );
    for (offset, symbol_id) in listing.symbols_in(id).to_vec() {
        let symbol = listing.object.symbol(symbol_id);
        match symbol.kind {
            stt::FUNC | code_header::SYMBOL_TYPE if section.is_code() => {
                pieces.extend(alignment(listing, id, covered..offset, CODE_ALIGNMENT, *nop));
                pieces.extend(header(listing, id, symbol_id));
            }
            stt::OBJECT if symbol.name.ends_with(".kd") && !section.is_code() => {
                pieces.extend(alignment(listing, id, covered..offset, descriptor::SIZE as u64, [0; 4]));
                pieces.extend(kernel_descriptor(listing, id, symbol_id));
            }
            _ => {}
        }
        covered = covered.max(offset.saturating_add(symbol.size));
    }
    pieces
}

fn bytes<'a>(listing: &Listing<'a>, id: SectionId, offset: u64, size: usize) -> Option<&'a [u8]> {
    listing.object.section(id).bytes().get(offset as usize..)?.get(..size)
}

/// Keeps what starts at the end of `gap` aligned when code before it changes, and stands for the padding in the gap.
fn alignment(listing: &Listing, id: SectionId, gap: std::ops::Range<u64>, align: u64, fill: [u8; 4]) -> Option<Piece> {
    if gap.end == 0 || !gap.end.is_multiple_of(align) || listing.object.section(id).align < align {
        return None;
    }
    let mut start = gap.end;
    while start >= gap.start.saturating_add(4)
        && gap.end - start + 4 < align
        && bytes(listing, id, start - 4, 4)? == fill
    {
        start -= 4;
    }
    // Unless the padding starts where a symbol ends, its first word could be the end of an instruction.
    if start != gap.start || !listing.relocations_in(id, start..gap.end).is_empty() {
        start = gap.end;
    }
    Some(Piece { range: start..gap.end, text: format!("\t.p2align {}\n", align.ilog2()) })
}

fn header(listing: &Listing, id: SectionId, symbol: SymbolId) -> Option<Piece> {
    let offset = Some(listing.object.symbol(symbol)).filter(|symbol| symbol.kind == code_header::SYMBOL_TYPE)?.value;
    let header = bytes(listing, id, offset, code_header::SIZE)?;
    let range = offset..offset + code_header::SIZE as u64;
    let text = code_header::to_source(header, &listing.selection)?;
    listing.relocations_in(id, range.clone()).is_empty().then_some(Piece { range, text })
}

/// `None` unless the block would reproduce these bytes, this relocation and both symbols.
fn kernel_descriptor(listing: &mut Listing, id: SectionId, symbol_id: SymbolId) -> Option<Piece> {
    let (object, symbol) = (listing.object, listing.object.symbol(symbol_id));
    let descriptor = Descriptor(bytes(listing, id, symbol.value, descriptor::SIZE)?.try_into().ok()?);
    let range = symbol.value..symbol.value + descriptor::SIZE as u64;
    let &[entry] = listing.relocations_in(id, range.clone()) else { return None };
    let (target, addend) = (object.symbol(entry.symbol?), entry.addend?.wrapping_sub(ENTRY_OFFSET as i64));
    let Place::Section(home) = target.place else { return None };
    let (candidates, start) = (listing.symbols_in(home), target.value.wrapping_add_signed(addend));
    let mut at_start =
        candidates[candidates.partition_point(|entry| entry.0 < start)..].iter().take_while(|entry| entry.0 == start);
    let &(_, code_id) =
        at_start.find(|entry| Some(&*object.symbol(entry.1).name) == symbol.name.strip_suffix(".kd"))?;
    let code = object.symbol(code_id);

    let becomes_protected = (symbol.other, code.other) == (stv::DEFAULT, stv::PROTECTED);
    let is_usual = super::flavour(listing) == Flavour::Hsa
        && (entry.kind, entry.offset, symbol.size)
            == (REL64, range.start + ENTRY_OFFSET as u64, descriptor::SIZE as u64)
        && symbol.binding == code.binding
        && (becomes_protected || symbol.other == code.other && code.other != stv::DEFAULT)
        && listing.name(symbol_id).replacen(".kd", "", 1) == listing.name(code_id);
    let block = to_source(&descriptor, listing.selection.machine.chip, &listing.name(code_id)).filter(|_| is_usual)?;
    listing.omit(symbol_id);
    if becomes_protected {
        listing.omit_visibility(code_id);
    }
    // The block copies the attributes that the code has at that point.
    let attributes = if home > id { listing.attributes(code_id) } else { String::new() };
    Some(Piece { range, text: attributes + &block })
}

fn config(bytes: &[u8]) -> Vec<Piece> {
    let pairs = (0..).step_by(8).zip(bytes.as_chunks().0).map(|(offset, &pair)| {
        let (address, value) = (u64::from_le_bytes(pair) as u32, u64::from_le_bytes(pair) >> 32);
        let comment = describe_register(address).map(|what| format!("\t// {what}")).unwrap_or_default();
        Piece { range: offset..offset + 8, text: format!("\t.long {address:#07x}, {value:#010x}{comment}\n") }
    });
    pairs.collect()
}
