//! What each kernel of a cubin is given at launch.

use gpuas_mc::Kernel;
use gpuas_mc::backend::{Entry, Needs, Selection};
use gpuas_mc::flow::place_of;
use gpuas_objfmt::elf::et;
use gpuas_objfmt::{Object, Section};
use rustc_hash::FxHashMap;

use super::{elf, info, kernel};
use crate::Architecture;

pub fn entries(selection: &Selection, object: &Object, kernels: &[Kernel]) -> Vec<Entry> {
    let sections: FxHashMap<&str, &Section> =
        object.sections.iter().map(|section| (section.name.as_str(), section)).collect();
    let section = |prefix: &str, name: &str| sections.get(format!("{prefix}.{name}").as_str()).copied();
    let records =
        |section: Option<&Section>| section.and_then(|section| info::parse(section.bytes())).unwrap_or_default();
    let (numbering, blocks) =
        (object.numbering(), kernels.iter().map(|kernel| (kernel.name.as_str(), kernel)).collect::<FxHashMap<_, _>>());
    let stacks =
        records(sections.get(elf::INFO).copied()).into_iter().filter(|(attribute, _)| *attribute == info::FRAME_SIZE);
    let stacks: FxHashMap<u32, u32> = stacks.filter_map(|(_, words)| Some((*words.first()?, *words.get(1)?))).collect();
    let first = i64::from(Architecture::first_parameter(&selection.machine));
    let (registers, reserved) = (
        info::register_counts(object),
        Architecture::first_shared_byte(&selection.machine, object.header.kind == et::REL),
    );
    let mut entries = Vec::new();
    for (id, symbol) in object.each_symbol().filter(|(_, symbol)| symbol.other & elf::other::KERNEL != 0) {
        let (name, Some((home, offset))) = (symbol.name.as_str(), place_of(object, symbol)) else { continue };
        let block = blocks.get(name);
        let entry =
            entries.push_mut(block.map_or_else(|| Entry::new(name, home, offset), |kernel| Entry::of_block(kernel)));
        entry.filled = Some(Vec::new());
        entry.needs.registers[0] = registers.get(&home).copied().unwrap_or(0);
        entry.needs.shared_bytes = section(".nv.shared", name)
            .map_or(0, |shared| shared.size().try_into().unwrap_or(u32::MAX))
            .saturating_sub(reserved);
        let local = block.and_then(|kernel| kernel.fact(kernel::LOCAL_BYTES)).map(|bytes| bytes as u32);
        entry.scratch_bytes = local.or(stacks.get(&numbering.symbol(id)).copied()).unwrap_or(0);
        // The handles of textures follow the parameters.
        entry.parameters =
            section(".nv.constant0", name).map(|bank| first..bank.size() as i64).filter(|own| !own.is_empty());
        for (attribute, words) in records(section(elf::INFO, name)) {
            match (attribute, <[u32; 3]>::try_from(words).map(Needs::exactly)) {
                (info::REQNTID, Ok(size)) => entry.needs.threads = Some(size),
                (info::MAX_THREADS, Ok(size)) => entry.needs.threads = Some(1..=*size.end()),
                _ => {}
            }
        }
    }
    entries
}
