//! The directives for a cubin that is not laid out as ptxas 12.9 would do it: program headers, offsets and gaps.

use gpuas_mc::{Arguments, Context, Upcoming};
use gpuas_objfmt::{Extent, Object, Position, Segment, SegmentSizes, Slot};
use gpuas_syntax::diag::{Diagnostic, Result};

use super::{Name, Names, keyword, number, slot_named};

/// What `.cubin_segments` takes. With `none`, the ELF header does not even give the size of a program header.
pub const SIZES: [(&str, Option<SegmentSizes>); 4] = [
    ("none", None),
    ("padded", Some(SegmentSizes::Padded)),
    ("spanned", Some(SegmentSizes::Spanned)),
    ("summed", Some(SegmentSizes::Summed)),
];
pub const EXTENTS: [(&str, Extent); 3] = [
    ("headers", Extent::ProgramHeaders),
    ("readonly", Extent::Loaded { writable: false }),
    ("writable", Extent::Loaded { writable: true }),
];
/// With their places in [`Placement::header_tables`].
pub const HEADER_TABLES: [(&str, usize); 2] = [("section_headers", 0), ("program_headers", 1)];

/// The limit on segments, since each is measured against all sections.
pub const MOST_SEGMENTS: usize = 256;
/// As much as the sections can hold, so that one line cannot ask for a much larger file.
const MOST_OFFSET: u32 = 256 << 20;

#[derive(Default)]
pub struct Placement {
    /// Set by `.cubin_segments`, to one of [`SIZES`].
    sizes: Option<Option<SegmentSizes>>,
    /// With the sections that take the place of its extent.
    segments: Vec<(Segment, Option<[Name; 2]>)>,
    header_tables: [Position; 2],
    offsets: Vec<(Name, u32)>,
    name_offsets: Vec<(Name, u32)>,
    filler: Vec<(u64, Vec<u8>)>,
    /// What is added to the usual `sh_info` of the symbol table.
    first_global: i64,
}

impl Placement {
    pub fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Result<()> {
        match name {
            ".cubin_segments" => {
                self.sizes = Some(keyword(arguments, &SIZES)?);
                self.segments.clear();
            }
            ".cubin_segment" => self.segment(cx, arguments)?,
            ".cubin_offset" if arguments.upcoming() == Upcoming::String => {
                self.offsets.push((arguments.text_string()?, number(cx, arguments, MOST_OFFSET)?));
            }
            ".cubin_offset" => {
                let table = keyword(arguments, &HEADER_TABLES)?;
                self.header_tables[table] = Position::At(number(cx, arguments, MOST_OFFSET)?.into());
            }
            ".cubin_name_offset" => {
                self.name_offsets.push((arguments.text_string()?, number(cx, arguments, u32::MAX)?));
            }
            ".cubin_filler" => self.filler.push((number(cx, arguments, MOST_OFFSET)?.into(), arguments.string()?.0)),
            _ => self.first_global = arguments.bounded(cx, -i64::from(u32::MAX)..=u32::MAX.into())?,
        }
        Ok(())
    }

    /// `.cubin_segment TYPE, FLAGS, ALIGNMENT, ADDRESS, EXTENT`
    fn segment(&mut self, cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
        let refuse = |label: &str| {
            Err(Diagnostic::error("E0627", arguments.span, "the cubin has no room for this program header")
                .label(label.to_owned()))
        };
        match self.sizes {
            None => return refuse("put `.cubin_segments` above the first"),
            Some(None) => return refuse("`.cubin_segments none` says that it has no program headers"),
            _ if self.segments.len() == MOST_SEGMENTS => return refuse(&format!("expected at most {MOST_SEGMENTS}")),
            _ => {}
        }
        let (kind, flags) = (number(cx, arguments, u32::MAX)?, number(cx, arguments, u32::MAX)?);
        let mut wide = |arguments: &mut Arguments| arguments.constant(cx).map(|(value, _)| value as u64);
        let (align, address) = (wide(arguments)?, wide(arguments)?);
        let (extent, sections) = match arguments.upcoming() {
            Upcoming::Word(_) => (keyword(arguments, &EXTENTS)?, None),
            Upcoming::String => (Extent::ProgramHeaders, Some([arguments.text_string()?, arguments.text_string()?])),
            _ => {
                let (offset, file_size, memory_size) = (wide(arguments)?, wide(arguments)?, wide(arguments)?);
                (Extent::Fixed { offset, file_size, memory_size }, None)
            }
        };
        self.segments.push((Segment { kind, flags, address, align, extent }, sections));
        Ok(())
    }

    /// Changes the usual layout, which the object has.
    pub fn apply(&self, object: &mut Object, names: &Names, usual_first_global: u32) -> Result<()> {
        let layout = &mut object.layout;
        [layout.section_headers, layout.program_headers] = self.header_tables;
        for (name, offset) in &self.offsets {
            layout.offsets.insert(slot_named(names, name)?, (*offset).into());
        }
        for (name, offset) in &self.name_offsets {
            layout.section_name_offsets.insert(slot_named(names, name)?, *offset);
        }
        layout.filler = self.filler.clone();
        layout.first_global =
            Some((i64::from(usual_first_global) + self.first_global).clamp(0, u32::MAX.into()) as u32);

        let Some(sizes) = self.sizes else { return Ok(()) };
        (layout.always_program_header_size, layout.segment_sizes) = (sizes.is_some(), sizes.unwrap_or_default());
        let section = |name: &Name| match slot_named(names, name)? {
            Slot::Section(id) => Ok(id),
            _ => Err(Diagnostic::error("E0624", name.1, "a segment cannot begin or end with a table")
                .label("expected a section of code or data")),
        };
        let segments = self.segments.iter().map(|(segment, sections)| match sections {
            Some([first, last]) => {
                Ok(Segment { extent: Extent::Sections { first: section(first)?, last: section(last)? }, ..*segment })
            }
            None => Ok(*segment),
        });
        object.segments = segments.collect::<Result<_>>()?;
        Ok(())
    }
}
