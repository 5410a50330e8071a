//! The `.note` section: the ISA name and the metadata.

use std::collections::BTreeMap;

use gpuas_objfmt::elf::{shf, sht};
use gpuas_objfmt::{Note, Object, Section};

use super::flavour::Flavour;
use crate::metadata::{Node, Value};

pub(super) const SECTION: &str = ".note";
/// The owner and type of each note.
pub(super) const ISA_NAME: (&[u8], u32) = (b"AMD", 11);
pub(super) const METADATA: (&[u8], u32) = (b"AMDGPU", 32);
pub(super) const PAL_REGISTERS: (&[u8], u32) = (b"AMD", 12);

#[derive(Default)]
pub(super) struct Notes {
    pub isa_names: Vec<Vec<u8>>,
    /// Each becomes a note.
    pub documents: Vec<Node>,
    /// PAL's older metadata: a value for each register.
    pub pal_registers: BTreeMap<u32, u32>,
}

pub(super) fn section_flags(flavour: Flavour) -> u64 {
    if flavour == Flavour::Hsa { shf::ALLOC } else { 0 }
}

/// The entry of each kernel. None if the notes are damaged.
pub fn kernel_metadata(object: &Object) -> Option<Vec<Node>> {
    let mut kernels = Vec::new();
    for section in object.sections.iter().filter(|section| section.kind == sht::NOTE) {
        for note in Note::parse_all(section.bytes()).ok()?.into_iter().filter(|note| note.kind == METADATA.1) {
            let document = Node::from_msgpack(note.data).ok()?;
            kernels.extend(document.get("amdhsa.kernels").into_iter().flat_map(Node::items).cloned());
        }
    }
    Some(kernels)
}

/// The name of the kernel that such an entry is about.
pub(super) fn kernel_of(entry: &Node) -> Option<&str> {
    symbol(entry)?.strip_suffix(".kd")
}

impl Notes {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut add = |(owner, kind), data: &[u8]| Note { owner, kind, data }.append_to(&mut bytes);
        self.isa_names.iter().for_each(|name| add(ISA_NAME, name));
        self.documents.iter().for_each(|document| add(METADATA, &document.to_msgpack()));
        if !self.pal_registers.is_empty() {
            let words = self.pal_registers.iter().flat_map(|(&register, &value)| [register, value]);
            add(PAL_REGISTERS, &words.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        }
        bytes
    }

    pub fn add_to(&self, object: &mut Object, flavour: Flavour) {
        let notes = self.to_bytes();
        if notes.is_empty() {
            return;
        }
        let existing = object.find_section(SECTION).filter(|&id| object.section(id).kind == sht::NOTE);
        let id = existing.unwrap_or_else(|| {
            object.add_section(Section::new(SECTION, sht::NOTE, section_flags(flavour), 4, Vec::new()))
        });
        let section = object.section_mut(id);
        section.align = section.align.max(4);
        if let Some(bytes) = section.bytes_mut() {
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            bytes.extend(notes);
        }
    }

    /// Merges the metadata generated from `.kernel` blocks into the source's own. Values that the source wrote are
    /// kept.
    pub fn merge(&mut self, generated: Node) {
        match self.documents.last_mut() {
            Some(written) => merge(written, generated),
            None => self.documents.push(generated),
        }
    }
}

fn merge(written: &mut Node, generated: Node) {
    let (Value::Map(entries), Value::Map(additions)) = (&mut written.value, generated.value) else { return };
    for (key, value) in additions {
        let is_kernels = key.as_str() == Some("amdhsa.kernels");
        let is_pipelines = key.as_str() == Some("amdpal.pipelines");
        match (entries.iter_mut().find(|entry| entry.0 == key).map(|entry| &mut entry.1), value.value) {
            (Some(Node { value: Value::List(kernels), .. }), Value::List(mut new)) if is_kernels => {
                let symbols: rustc_hash::FxHashSet<_> = kernels.iter().filter_map(symbol).collect();
                new.retain(|kernel| !symbol(kernel).is_some_and(|name| symbols.contains(name)));
                kernels.extend(new);
            }
            (Some(Node { value: Value::List(pipelines), .. }), Value::List(new)) if is_pipelines => {
                if pipelines.is_empty() {
                    pipelines.push(Node::map([]));
                }
                pipelines.iter_mut().zip(new).for_each(|(written, generated)| merge(written, generated));
            }
            (Some(written), value) => merge(written, Node::new(value)),
            (None, value) => entries.push((key, Node::new(value))),
        }
    }
}

fn symbol(kernel: &Node) -> Option<&str> {
    kernel.get(".symbol")?.as_str()
}
