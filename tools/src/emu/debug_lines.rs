//! The source lines that an object's debug information gives to its code.

use std::collections::HashMap;
use std::ops::Range;

use gimli::{EndianSlice, LittleEndian, Reader, RelocateReader};
use gpuas_objfmt::{Object, Place, elf};

use super::shader::Shader;

pub struct Line {
    /// The address range in the image.
    pub addresses: Range<usize>,
    pub file: String,
    pub number: u32,
}

/// What each relocation of a section adds, and whether it keeps what is there.
#[derive(Debug, Default)]
struct Relocations(HashMap<usize, (u64, bool)>);

impl gimli::Relocate for &Relocations {
    fn relocate_address(&self, offset: usize, value: u64) -> gimli::Result<u64> {
        Ok(self.0.get(&offset).map_or(value, |&(added, keeps)| added.wrapping_add(if keeps { value } else { 0 })))
    }

    fn relocate_offset(&self, offset: usize, value: usize) -> gimli::Result<usize> {
        Ok(self.relocate_address(offset, value as u64)? as usize)
    }
}

fn section<'a>(shader: &Shader, object: &'a Object, name: &str) -> (&'a [u8], Relocations) {
    let Some(section) = object.sections.iter().find(|section| section.name == name) else {
        return (&[], Relocations::default());
    };
    let relocations = section.relocations.iter().filter_map(|relocation| {
        let symbol = object.symbol(relocation.symbol?);
        let loaded = if let Place::Section(id) = symbol.place { shader.address(id, symbol.value) } else { None };
        let value =
            loaded.map_or(symbol.value, |address| address as u64).wrapping_add_signed(relocation.addend.unwrap_or(0));
        Some((relocation.offset as usize, (value, relocation.addend.is_none())))
    });
    (section.bytes(), Relocations(relocations.collect()))
}

/// In order of address. A table that is damaged gives what comes before the damage.
pub fn lines(shader: &Shader, object: &Object) -> Vec<Line> {
    let [table, line_strings, strings] =
        [".debug_line", ".debug_line_str", ".debug_str"].map(|name| section(shader, object, name));
    let reader = |bytes| RelocateReader::new(EndianSlice::new(bytes, LittleEndian), &table.1);
    let text = |value| {
        let at = |bytes: &[u8], offset| {
            Some(std::ffi::CStr::from_bytes_until_nul(bytes.get(offset..)?).ok()?.to_string_lossy().into_owned())
        };
        match value {
            gimli::AttributeValue::String(name) => Reader::to_string_lossy(&name).ok().map(String::from),
            gimli::AttributeValue::DebugLineStrRef(offset) => at(line_strings.0, offset.0),
            gimli::AttributeValue::DebugStrRef(offset) => at(strings.0, offset.0),
            _ => None,
        }
    };
    // The addresses of a linked object are those of its sections.
    let code =
        object.each_section().find(|(_, section)| section.is_code()).filter(|_| object.header.kind == elf::et::DYN);
    let shift =
        code.and_then(|(id, section)| Some((shader.address(id, 0)? as u64).wrapping_sub(section.address))).unwrap_or(0);
    let (mut lines, mut offset) = (Vec::new(), 0);
    while let Ok(program) =
        gimli::DebugLine::from(reader(table.0)).program(gimli::DebugLineOffset(offset), 8, None, None)
    {
        offset += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
        let (mut rows, mut open) = (program.rows(), None::<Line>);
        while let Ok(Some((header, row))) = rows.next_row() {
            let address = row.address().wrapping_add(shift) as usize;
            lines.extend(open.take().map(|line| Line { addresses: line.addresses.start..address, ..line }));
            let file = row.file(header).and_then(|file| text(file.path_name())).filter(|_| !row.end_sequence());
            open = file.zip(row.line()).map(|(file, number)| Line {
                addresses: address..address,
                file,
                number: number.get() as u32,
            });
        }
    }
    lines.retain(|line| !line.addresses.is_empty());
    lines.sort_by_key(|line| line.addresses.start);
    lines
}
