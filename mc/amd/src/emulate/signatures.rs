//! Reads the kernels' signatures from an object's descriptors and metadata.

use gpuas_mc::emulate::{Argument, Signature};
use gpuas_objfmt::elf::et;
use gpuas_objfmt::{Object, Place};

use crate::metadata::Node;
use crate::object::descriptor::{self, Descriptor, SHARED_BYTES};

pub use crate::object::kernel_metadata as metadata;

pub fn descriptor_of(object: &Object, kernel: &str) -> Option<Descriptor> {
    let symbol = object.symbols.iter().find(|symbol| symbol.name.strip_suffix(".kd") == Some(kernel))?;
    let Place::Section(id) = symbol.place else { return None };
    let section = object.section(id);
    let offset = symbol.value.checked_sub(if object.header.kind == et::REL { 0 } else { section.address })?;
    Some(Descriptor(*section.bytes().get(usize::try_from(offset).ok()?..)?.first_chunk::<{ descriptor::SIZE }>()?))
}

pub fn entry_of<'a>(metadata: &'a [Node], kernel: &str) -> Option<&'a Node> {
    metadata.iter().find(|entry| {
        entry.get(".symbol").and_then(Node::as_str).and_then(|name| name.strip_suffix(".kd")) == Some(kernel)
    })
}

/// Its `.value_kind`, its bytes, and its name if it has one.
type Declared<'a> = (&'a str, std::ops::Range<usize>, Option<&'a str>);

pub fn arguments(entry: &Node) -> Option<Vec<Declared<'_>>> {
    let argument = |argument| {
        let get = |key| Node::get(argument, key);
        let (offset, size) = (get(".offset")?.as_u32()? as usize, get(".size")?.as_u32()? as usize);
        let bytes = Some(offset..offset + size).filter(|bytes| bytes.end <= super::MODEL.uniform_bytes)?;
        Some((get(".value_kind")?.as_str()?, bytes, get(".name").and_then(Node::as_str)))
    };
    entry.get(".args").into_iter().flat_map(Node::items).map(argument).collect()
}

pub fn signatures(object: &Object) -> Option<Vec<Signature>> {
    let metadata = metadata(object)?;
    let signature = |name: &str| {
        let threadgroup_bytes = descriptor_of(object, name)?.get(SHARED_BYTES) as u32;
        let mut signature = Signature { name: name.into(), threadgroup_bytes, ..Signature::default() };
        let Some(entry) = entry_of(&metadata, name) else { return Some(signature) };
        let explicit = arguments(entry)?.into_iter().filter(|(kind, ..)| !kind.starts_with("hidden_"));
        signature.arguments.extend(explicit.enumerate().map(|(index, (kind, bytes, name))| Argument {
            name: name.map_or_else(|| index.to_string(), str::to_owned),
            kind: if kind == "global_buffer" { "ptr" } else { "" }.into(),
            bytes,
        }));
        let sides = entry
            .get(".reqd_workgroup_size")
            .and_then(|sides| sides.items().iter().map(Node::as_u32).collect::<Option<Vec<_>>>());
        signature.threadgroup = sides.and_then(|sides| sides.try_into().ok()).filter(|sides| *sides != [0; 3]);
        Some(signature)
    };
    object
        .symbols
        .iter()
        .filter(|symbol| matches!(symbol.place, Place::Section(_)))
        .filter_map(|symbol| symbol.name.strip_suffix(".kd"))
        .map(signature)
        .collect()
}
