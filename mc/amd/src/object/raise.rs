//! `.raise_counts` raises the register counts in descriptors, code headers, `.AMDGPU.config` and metadata to what the
//! code uses.

use gpuas_mc::backend::Selection;
use gpuas_mc::flow::{Graph, Reach, RegisterCounts, place_of};
use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Note, Object, SectionId};
use rustc_hash::FxHashMap;

use super::allocation::{ACCUMULATOR_GRANULE, has_one_file, total_vgprs};
use super::code_header::{SGPR_COUNT, VGPR_COUNT};
use super::declared::{Declared, Record};
use super::descriptor::{Descriptor, RSRC1};
use super::notes::{METADATA, kernel_of};
use super::reserved::Reserved;
use crate::metadata::Node;
use crate::pipeline::may_lead_far;
use crate::table::class;

/// What a kernel's code needs.
#[derive(Clone, Copy)]
struct Counts {
    /// The count includes the accumulator registers.
    vgprs: u64,
    agprs: u64,
    /// The count includes the reserved registers.
    sgprs: u64,
    accum_offset: u64,
}

fn counts<'a>(selection: &Selection, object: &Object, declared: &[Declared<'a>]) -> FxHashMap<&'a str, Counts> {
    let (machine, chip) = (&selection.machine, selection.machine.chip);
    let places = object.symbols.iter().filter_map(|symbol| place_of(object, symbol));
    let mut starts: Vec<_> = places.chain(declared.iter().map(|kernel| kernel.code)).collect();
    starts.sort_unstable();
    let graph = Graph::of_object(selection, object, &starts, |inst| {
        let mut named = RegisterCounts::default();
        named.add(machine, inst);
        let named = [class::VGPR, class::AGPR, class::SGPR].map(|class| named.of(class) as u16);
        (named, Reserved::named_by(machine, inst), may_lead_far(inst))
    });
    let reach = Reach::new(selection, object, &graph, |facts| facts.2);
    let count = |kernel: &Declared<'a>| {
        let nodes = reach.from(graph.node_at(kernel.code)?);
        let [vgprs, agprs, sgprs] =
            [0, 1, 2].map(|file| nodes.iter().map(|&node| graph.facts(node).0[file]).max().map_or(0, u64::from));
        let reserved = nodes.iter().map(|&node| graph.facts(node).1).max()?.sgprs(selection);
        let accum_offset = vgprs.next_multiple_of(ACCUMULATOR_GRANULE).max(kernel.descriptor.accum_offset());
        let own = if has_one_file(chip) && agprs != 0 { accum_offset } else { vgprs };
        Some((
            kernel.name,
            Counts { vgprs: total_vgprs(chip, own, agprs), agprs, sgprs: sgprs + reserved, accum_offset },
        ))
    };
    declared.iter().filter_map(count).collect()
}

fn raise_record(selection: &Selection, kernel: &Declared, counts: Counts, section: &mut [u8]) {
    let (chip, mut descriptor) = (selection.machine.chip, Descriptor(kernel.descriptor.0));
    let (vgprs, sgprs) = descriptor.registers(chip);
    if counts.vgprs > vgprs || counts.sgprs > sgprs {
        descriptor.set_registers(chip, vgprs.max(counts.vgprs), sgprs.max(counts.sgprs));
    }
    if has_one_file(chip) {
        descriptor.set_accum_offset(counts.accum_offset);
    }
    let rsrc1 = RSRC1.get(&descriptor.0) as u32;
    section[kernel.rsrc1().1 as usize..][..4].copy_from_slice(&rsrc1.to_le_bytes());
    let record = &mut section[kernel.place.1 as usize..];
    match kernel.record {
        Record::Descriptor => record[..descriptor.0.len()].copy_from_slice(&descriptor.0),
        Record::CodeHeader if record.len() >= super::code_header::SIZE => {
            for (field, count) in [(VGPR_COUNT, counts.vgprs), (SGPR_COUNT, counts.sgprs)] {
                field.set(record, count.max(field.get(record)));
            }
        }
        Record::CodeHeader | Record::Config => {}
    }
}

/// The notes of a section, if any count in them is too low.
fn raise_metadata(bytes: &[u8], counts: &FxHashMap<&str, Counts>) -> Option<Vec<u8>> {
    let (mut raised, mut has_changed) = (Vec::new(), false);
    for note in Note::parse_all(bytes).ok()? {
        let mut document = Node::from_msgpack(note.data).ok().filter(|_| (note.owner, note.kind) == METADATA);
        for entry in
            document.iter_mut().filter_map(|document| document.get_mut("amdhsa.kernels")).flat_map(Node::items_mut)
        {
            let Some(&Counts { vgprs, agprs, sgprs, .. }) = kernel_of(entry).and_then(|name| counts.get(name)) else {
                continue;
            };
            for (key, count) in [(".vgpr_count", vgprs), (".agpr_count", agprs), (".sgpr_count", sgprs)] {
                if let Some(old) =
                    entry.get_mut(key).filter(|old| old.as_u32().is_some_and(|old| u64::from(old) < count))
                {
                    (*old, has_changed) = (count.into(), true);
                }
            }
        }
        let data = document.map_or_else(|| note.data.to_vec(), |document| document.to_msgpack());
        Note { data: &data, ..note }.append_to(&mut raised);
    }
    has_changed.then_some(raised)
}

/// The new contents of the sections in which some count is too low. None if the object declares no counts.
pub(super) fn raised(selection: &Selection, object: &Object) -> Option<FxHashMap<SectionId, Vec<u8>>> {
    let declared = Some(Declared::all(selection.machine.chip, object)).filter(|declared| !declared.is_empty())?;
    let (counts, mut sections) = (counts(selection, object, &declared), FxHashMap::default());
    for (kernel, &counts) in declared.iter().filter_map(|kernel| Some((kernel, counts.get(kernel.name)?))) {
        let bytes: &mut Vec<u8> =
            sections.entry(kernel.place.0).or_insert_with(|| object.section(kernel.place.0).bytes().to_vec());
        raise_record(selection, kernel, counts, bytes);
    }
    sections.retain(|&id, bytes| bytes != object.section(id).bytes());
    let notes = object.each_section().filter(|(_, section)| section.kind == sht::NOTE);
    sections.extend(notes.filter_map(|(id, section)| Some((id, raise_metadata(section.bytes(), &counts)?))));
    Some(sections)
}
