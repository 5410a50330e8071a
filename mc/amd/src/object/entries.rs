//! What each kernel of an object is given at launch.

use gpuas_mc::Kernel;
use gpuas_mc::backend::{Entry, Needs, Selection};
use gpuas_mc::isa::{Chip, Reg};
use gpuas_objfmt::Object;
use rustc_hash::FxHashMap;

use super::allocation::{SGPR_GRANULE, has_one_file};
use super::declared::{Declared, Record};
use super::descriptor::{self as d, Descriptor, RSRC2};
use super::notes::{kernel_metadata, kernel_of};
use crate::metadata::Node;
use crate::table::{class, feature};

pub fn entries(selection: &Selection, object: &Object, kernels: &[Kernel]) -> Vec<Entry> {
    let (chip, declared) = (selection.machine.chip, Declared::all(selection.machine.chip, object));
    let metadata = if declared.is_empty() { Vec::new() } else { kernel_metadata(object).unwrap_or_default() };
    let metadata: FxHashMap<&str, &Node> =
        metadata.iter().filter_map(|entry| Some((kernel_of(entry)?, entry))).collect();
    let mut entries: Vec<Entry> = kernels.iter().map(|kernel| of_block(chip, kernel)).collect();
    let blocks: FxHashMap<&str, usize> = kernels.iter().map(|kernel| kernel.name.as_str()).zip(0..).collect();
    for Declared { name, code, record, descriptor, .. } in declared {
        let entry = match blocks.get(name) {
            Some(&index) => &mut entries[index],
            None => entries.push_mut(Entry::new(name, code.0, code.1)),
        };
        if !entry.is_block {
            add_room(chip, entry, &descriptor, record);
        }
        if record == Record::Descriptor {
            add_launch(chip, entry, &descriptor);
            (entry.needs.shared_bytes, entry.scratch_bytes) =
                [d::SHARED_BYTES, d::SCRATCH_BYTES].map(|size| descriptor.get(size) as u32).into();
            entry.parameter_pointer = (descriptor.get(d::PARAMETER_POINTER) != 0)
                .then(|| Reg::new(class::SGPR, descriptor.place_of(d::PARAMETER_POINTER) as u16, 2));
            let bytes = descriptor.get(d::PARAMETER_BYTES) as i64;
            entry.parameters = (bytes != 0 && entry.parameter_pointer.is_some()).then_some(0..bytes);
            metadata.get(name).into_iter().for_each(|own| add_metadata(chip, entry, &descriptor, own));
        }
    }
    entries
}

fn of_block(chip: &Chip, kernel: &Kernel) -> Entry {
    let (mut entry, mut descriptor) = (Entry::of_block(kernel), Descriptor::usual(chip));
    entry.needs.registers = ["vgprs", "sgprs"].map(|name| kernel.fact(name).unwrap_or(0) as u32);
    RSRC2.set(&mut descriptor.0, kernel.fact("rsrc2").unwrap_or(0));
    // What a graphics shader is given depends on the state of its pipeline.
    if descriptor.get(d::GROUP_IDS[0]) != 0 && kernel.overrides.iter().all(|given| given.name != "rsrc2") {
        add_launch(chip, &mut entry, &descriptor);
        entry.parameter_pointer = Some(Reg::new(class::SGPR, 0, 2));
        entry.parameters = (kernel.parameter_bytes != 0).then_some(0..kernel.parameter_bytes.into());
    }
    entry
}

fn add_launch(chip: &Chip, entry: &mut Entry, descriptor: &Descriptor) {
    let run = |class, count: u64| Reg::new(class, 0, count as u8);
    entry.filled =
        Some(vec![run(class::SGPR, descriptor.filled_sgprs(chip)), run(class::VGPR, descriptor.filled_vgprs(chip))]);
}

fn add_room(chip: &Chip, entry: &mut Entry, descriptor: &Descriptor, record: Record) {
    let (vgprs, sgprs) = descriptor.registers(chip);
    let (own, agprs) = match descriptor.accum_offset() {
        offset if has_one_file(chip) && record == Record::Descriptor => {
            (offset.min(vgprs), vgprs.saturating_sub(offset))
        }
        _ => (vgprs, vgprs),
    };
    entry.room = vec![(class::VGPR, own as u32), (class::AGPR, agprs as u32), (class::SGPR, sgprs as u32)];
    entry.needs.registers = [vgprs as u32, sgprs as u32];
}

fn add_metadata(chip: &Chip, entry: &mut Entry, descriptor: &Descriptor, metadata: &Node) {
    let number = |key: &str| metadata.get(key)?.as_u32();
    let sizes = [
        (".group_segment_fixed_size", d::SHARED_BYTES),
        (".private_segment_fixed_size", d::SCRATCH_BYTES),
        (".kernarg_segment_size", d::PARAMETER_BYTES),
    ];
    for (key, field) in sizes {
        let own = descriptor.get(field);
        // The descriptor may leave the size of the parameters unsaid.
        if let Some(other) =
            number(key).filter(|&other| u64::from(other) != own && (own != 0 || field.bits != d::PARAMETER_BYTES.bits))
        {
            entry
                .contradictions
                .push(format!("the metadata has `{key}: {other}`, and the descriptor `{} {own}`", field.directive));
        }
    }
    let lanes = descriptor.lanes(chip);
    if let Some(other) = number(".wavefront_size").filter(|&other| u64::from(other) != lanes && chip.has(feature::RDNA))
    {
        entry
            .contradictions
            .push(format!("the metadata has `.wavefront_size: {other}`, and the descriptor waves of {lanes}"));
    }
    let (vgprs, sgprs) = descriptor.registers(chip);
    let counts = [
        (".vgpr_count", class::VGPR, vgprs, descriptor.vgpr_granule(chip)),
        (".sgpr_count", class::SGPR, sgprs, SGPR_GRANULE),
    ];
    for (index, (key, class, given, granule)) in counts.into_iter().enumerate() {
        let Some(count) = number(key) else { continue };
        if u64::from(count) > given {
            entry
                .contradictions
                .push(format!("the metadata has `{key}: {count}`, and the descriptor has room for {given}"));
        }
        // A descriptor may ask for more than the code needs, and has its counts only in granules.
        if u64::from(count.max(1)).next_multiple_of(granule) == given || class == class::SGPR && chip.has(feature::RDNA)
        {
            entry.needs.registers[index] = count;
        }
        entry
            .room
            .iter_mut()
            .filter(|room| room.0 == class && class == class::VGPR)
            .for_each(|room| room.1 = room.1.min(count));
    }
    let required = metadata
        .get(".reqd_workgroup_size")
        .and_then(|sides| sides.items().iter().map(Node::as_u32).collect::<Option<Vec<_>>>());
    let required =
        required.and_then(|sides| sides.try_into().ok()).filter(|sides| *sides != [0; 3]).map(Needs::exactly);
    entry.needs.threads = required.or(number(".max_flat_workgroup_size").map(|most| 1..=most.max(1)));
    if let Some(bytes) =
        number(".kernarg_segment_size").filter(|&bytes| bytes != 0 && entry.parameter_pointer.is_some())
    {
        entry.parameters = Some(0..i64::from(bytes).max(entry.parameters.as_ref().map_or(0, |own| own.end)));
    }
}
