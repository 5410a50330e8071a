//! Lists a cubin's program headers, offsets and gaps, where they differ from what ptxas 12.9 would write.

use gpuas_mc::object_listing::{Listing, quote};
use gpuas_objfmt::elf::generalize_layout;
use gpuas_objfmt::{Extent, Object, Position, Segment, SegmentSizes};

use super::names::slot_name;
use crate::cubin::elf;
use crate::cubin::verbatim::placement::{EXTENTS, HEADER_TABLES, MOST_SEGMENTS, SIZES};

/// The bytes of filler in one line.
const FILLER_LINE: usize = 32;

/// Leaves in the layout only what a listing has to say.
pub fn prepare(object: &mut Object) -> Result<(), String> {
    object.segments.truncate(MOST_SEGMENTS);
    object.layout.packed = false;
    generalize_layout(object).map_err(|error| error.message)
}

pub fn write(listing: &mut Listing) {
    segments(listing);
    let (object, layout) = (listing.object, &listing.object.layout);
    for ((name, _), position) in HEADER_TABLES.iter().zip([layout.section_headers, layout.program_headers]) {
        if let Position::At(offset) = position {
            listing.line(format_args!(".cubin_offset {name}, {offset:#x}"));
        }
    }
    for (&slot, offset) in layout.slots.iter().filter_map(|slot| layout.offsets.get_key_value(slot)) {
        listing.line(format_args!(".cubin_offset {}, {offset:#x}", quote(slot_name(object, slot).as_bytes())));
    }
    for (start, bytes) in &layout.filler {
        for (offset, line) in (*start..).step_by(FILLER_LINE).zip(bytes.chunks(FILLER_LINE)) {
            listing.line(format_args!(".cubin_filler {offset:#x}, {}", quote(line)));
        }
    }
}

fn keyword<T: PartialEq>(choices: &[(&'static str, T)], meaning: T) -> &'static str {
    choices.iter().find(|choice| choice.1 == meaning).map_or("", |choice| choice.0)
}

fn segments(listing: &mut Listing) {
    let object = listing.object;
    let has_entry_size = object.layout.always_program_header_size || !object.segments.is_empty();
    let sizes = has_entry_size.then_some(object.layout.segment_sizes);
    if sizes == Some(SegmentSizes::Padded) && object.segments == elf::segments(object) {
        return;
    }
    listing.line(format_args!(".cubin_segments {}", keyword(&SIZES, sizes)));
    for &Segment { kind, flags, address, align, extent } in &object.segments {
        let name = |id| quote(object.section(id).name.as_bytes());
        let extent = match extent {
            Extent::Sections { first, last } => format!("{}, {}", name(first), name(last)),
            Extent::Fixed { offset, file_size, memory_size } => {
                format!("{offset:#x}, {file_size:#x}, {memory_size:#x} // these numbers do not follow an edit")
            }
            _ => keyword(&EXTENTS, extent).into(),
        };
        listing.line(format_args!(".cubin_segment {kind:#x}, {flags}, {align}, {address:#x}, {extent}"));
    }
}
