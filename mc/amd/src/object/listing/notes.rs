//! Lists the `.note` section as the directives that produce it.

use std::fmt::Write;

use gpuas_mc::object_listing::Listing;
use gpuas_objfmt::elf::sht;
use gpuas_objfmt::{Note, SectionId};
use gpuas_syntax::Span;

use super::super::flavour::{Flavour, TRIPLES};
use super::super::metadata::Yaml;
use super::super::notes::{ISA_NAME, METADATA, Notes, PAL_REGISTERS, SECTION, section_flags};
use super::super::settings::in_target_id;
use crate::metadata::Node;
use gpuas_mc::backend::Selection;

/// `None` unless the directives reproduce exactly this section; it is then listed as data.
pub(super) fn as_directives(listing: &Listing) -> Option<(SectionId, String)> {
    let (object, flavour) = (listing.object, super::flavour(listing));
    let mut named = object.each_section().filter(|(_, section)| section.name == SECTION);
    let ((id, section), None) = (named.next()?, named.next()) else { return None };
    let is_usual = (section.kind, section.flags, section.align) == (sht::NOTE, section_flags(flavour), 4);
    let has_symbols = object.symbols.iter().any(|symbol| symbol.place == gpuas_objfmt::Place::Section(id));
    if !is_usual || has_symbols || section.size() == 0 || !section.relocations.is_empty() {
        return None;
    }
    let (mut text, mut rebuilt) = (String::new(), Notes::default());
    for note in Note::parse_all(section.bytes()).ok()? {
        match ((note.owner, note.kind), flavour) {
            (ISA_NAME, _) => {
                let name = str::from_utf8(note.data)
                    .ok()
                    .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "-:+".contains(c)))?;
                let cpu =
                    Selection { settings: in_target_id(listing.selection.settings), ..listing.selection }.full_cpu();
                (TRIPLES.parse)(name).filter(|&named| named == (flavour.triple(), Some(&cpu)))?;
                _ = writeln!(text, "\t.amd_amdgpu_isa \"{name}\"");
                rebuilt.isa_names.push(note.data.to_vec());
            }
            (METADATA, Flavour::Hsa | Flavour::Pal) => {
                let source = Node::from_msgpack(note.data).ok()?.to_yaml();
                let yaml = Yaml { text: &source, span: Span::default() };
                let (name, document) = if flavour == Flavour::Hsa {
                    ("amdgpu_metadata", yaml.read_hsa())
                } else {
                    ("amdgpu_pal_metadata", yaml.read_pal())
                };
                rebuilt.documents.push(document.ok()?);
                _ = write!(text, "\t.{name}\n{source}\t.end_{name}\n");
            }
            (PAL_REGISTERS, Flavour::Pal) => {
                for pair in note.data.as_chunks().0.iter().map(|&pair| u64::from_le_bytes(pair)) {
                    let (register, value) = (pair as u32, (pair >> 32) as u32);
                    _ = writeln!(text, "\t.amd_amdgpu_pal_metadata {register:#x}, {value:#x}");
                    *rebuilt.pal_registers.entry(register).or_default() |= value;
                }
            }
            _ => return None,
        }
    }
    (rebuilt.to_bytes() == section.bytes()).then_some((id, text))
}
