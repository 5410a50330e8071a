//! Where sections and tables go in the file, and what the segments cover.

use object::elf;
use object::write::elf::{FileHeaderLayout, ProgramHeader};

use super::{Piece, Writer};
use crate::{Error, Extent, Layout, Object, Position, SectionId, Segment, SegmentSizes, Slot};

/// File offsets are aligned no further, so that a large alignment in memory does not make a large file.
pub const MOST_FILE_ALIGNMENT: u64 = 4096;
const MOST_FILE_SIZE: u64 = u32::MAX as u64;

impl Piece<'_> {
    fn file_size(&self) -> u64 {
        self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64)
    }

    /// Where it starts, unless the layout gives it an offset.
    fn offset_after(&self, end: u64, layout: &Layout) -> u64 {
        if layout.packed { end } else { end.next_multiple_of(self.header.sh_addralign.clamp(1, MOST_FILE_ALIGNMENT)) }
    }
}

/// The section header table or the program header table, before it is given a file offset.
struct HeaderTable<'a> {
    position: Position,
    size: u64,
    offset: &'a mut u64,
}

impl Writer<'_> {
    /// Gives every section and table its file offset, and returns the file's size.
    pub(super) fn place(&self, layout: &Layout, pieces: &mut [Piece]) -> Result<(FileHeaderLayout, u64), Error> {
        let mut file = FileHeaderLayout {
            segment_num: self.object.segments.len() as u32,
            section_num: pieces.len() as u32 + 1,
            shstrtab_index: self.numbering.slot(self.names_slot()),
            ..FileHeaderLayout::default()
        };
        let size = u64::from(file.section_num) * self.encoder.section_header_size();
        let mut tables = vec![HeaderTable { position: layout.section_headers, size, offset: &mut file.e_shoff }];
        let size = self.program_headers_size();
        if size != 0 || matches!(layout.program_headers, Position::At(_)) {
            tables.push(HeaderTable { position: layout.program_headers, size, offset: &mut file.e_phoff });
        }
        let rank = |table: &HeaderTable| match table.position {
            Position::BeforeSections => 0,
            Position::At(offset) => offset,
            Position::AfterSections => u64::MAX,
        };
        tables.sort_by_key(rank);
        let mut tables = tables.into_iter().peekable();
        let mut place_tables = |up_to: u64, end: &mut u64| {
            while let Some(table) = tables.next_if(|table| rank(table) <= up_to) {
                *table.offset = match table.position {
                    Position::At(offset) if table.size == 0 || offset >= *end => offset,
                    _ if layout.packed => *end,
                    _ => end.next_multiple_of(self.encoder.address_size()),
                };
                if table.size != 0 {
                    *end = table.offset.saturating_add(table.size).min(MOST_FILE_SIZE + 1);
                }
            }
        };

        let mut order: Vec<_> =
            self.numbering.slots.iter().map(|slot| layout.offsets.get(slot).copied()).zip(pieces).collect();
        if order.iter().all(|(offset, _)| offset.is_some()) {
            order.sort_by_key(|(offset, piece)| (*offset, piece.file_size() != 0));
        }
        let mut end = self.encoder.file_header_size();
        for (wanted, piece) in order {
            let size = piece.file_size();
            place_tables(wanted.filter(|_| size != 0).unwrap_or(0), &mut end);
            piece.header.sh_offset = match wanted {
                Some(offset) if size == 0 || offset >= end => offset,
                _ => piece.offset_after(end, layout),
            };
            if size != 0 || wanted.is_none() {
                end = piece.header.sh_offset.saturating_add(size).min(MOST_FILE_SIZE + 1);
            }
        }
        place_tables(u64::MAX, &mut end);
        let filler_ends = layout.filler.iter().map(|(offset, bytes)| offset.saturating_add(bytes.len() as u64));
        match filler_ends.fold(end, u64::max) {
            size @ ..=MOST_FILE_SIZE => Ok((file, size)),
            _ => Err(Error::new("the file would be larger than 4 GiB")),
        }
    }

    fn program_headers_size(&self) -> u64 {
        self.object.segments.len() as u64 * self.encoder.program_header_size()
    }

    pub(super) fn program_header(&self, segment: &Segment, pieces: &[Piece], file: &FileHeaderLayout) -> ProgramHeader {
        let (p_offset, p_filesz, p_memsz) = self.bounds(segment.extent, self.object.layout.segment_sizes, pieces, file);
        ProgramHeader {
            p_type: elf::ProgramType(segment.kind),
            p_flags: elf::ProgramFlags(segment.flags),
            p_offset,
            p_vaddr: segment.address,
            p_paddr: segment.address,
            p_filesz,
            p_memsz,
            p_align: segment.align,
        }
    }

    fn bounds(&self, extent: Extent, sizes: SegmentSizes, pieces: &[Piece], file: &FileHeaderLayout) -> Bounds {
        let ends = match extent {
            Extent::Fixed { offset, file_size, memory_size } => return (offset, file_size, memory_size),
            Extent::ProgramHeaders => return (file.e_phoff, self.program_headers_size(), self.program_headers_size()),
            Extent::Sections { first, last } => Some((first, last)),
            Extent::Loaded { writable } => {
                let mut ids = self.section_ids().filter(|&id| {
                    self.object.section(id).is_loaded() && self.object.section(id).is_writable() == writable
                });
                ids.next().map(|first| (first, ids.next_back().unwrap_or(first)))
            }
        };
        let index = |id| self.numbering.section(id) as usize;
        let covered = ends.and_then(|(first, last)| pieces.get(index(first) - 1..index(last))).unwrap_or_default();
        match sizes {
            SegmentSizes::Spanned => spanned(covered),
            SegmentSizes::Padded => padded(covered),
            SegmentSizes::Summed => summed(covered),
        }
    }

    /// In the order of their headers.
    fn section_ids(&self) -> impl DoubleEndedIterator<Item = SectionId> + Clone {
        self.numbering.slots.iter().filter_map(|slot| if let Slot::Section(id) = slot { Some(*id) } else { None })
    }

    /// Returns the layout without the offsets that the writer would choose anyway. The pieces must already be placed.
    fn fewest_offsets(&self, pieces: &mut [Piece]) -> Layout {
        let (mut layout, usual) = (self.object.layout.clone(), self.in_usual_places(pieces));
        let mut offsets_with = |layout: &Layout| {
            let (file, _) = self.place(layout, pieces).ok()?;
            Some((file.e_shoff, file.e_phoff, pieces.iter().map(|piece| piece.header.sh_offset).collect::<Vec<_>>()))
        };
        let wanted = offsets_with(&layout);
        let mut attempt = |change: &dyn Fn(&mut Layout)| {
            let mut trial = layout.clone();
            change(&mut trial);
            if offsets_with(&trial) == wanted {
                layout = trial;
            }
        };
        attempt(&|layout| usual.iter().for_each(|slot| _ = layout.offsets.remove(slot)));
        attempt(&|layout| layout.program_headers = Position::AfterSections);
        attempt(&|layout| layout.section_headers = Position::AfterSections);
        layout
    }

    /// The sections that the layout puts just after the one before them.
    fn in_usual_places(&self, pieces: &[Piece]) -> Vec<Slot> {
        let (layout, mut end, mut usual) = (&self.object.layout, self.encoder.file_header_size(), Vec::new());
        for (slot, piece) in self.numbering.slots.iter().zip(pieces) {
            let is_usual = piece.header.sh_offset == piece.offset_after(end, layout);
            usual.extend(is_usual.then_some(*slot));
            if is_usual || piece.file_size() != 0 {
                end = piece.header.sh_offset + piece.file_size();
            }
        }
        usual
    }

    /// Finds an extent that is defined by sections rather than numbers, and currently gives the same bounds.
    fn general_extent(&self, extent: Extent, sizes: SegmentSizes, pieces: &[Piece], file: &FileHeaderLayout) -> Extent {
        let wanted @ (start, file_size, _) = self.bounds(extent, sizes, pieces, file);
        let piece = |id| &pieces[self.numbering.section(id) as usize - 1];
        let is_inside = |&id: &SectionId| {
            let from_start = piece(id).header.sh_offset.checked_sub(start);
            from_start.is_some_and(|distance| distance.saturating_add(piece(id).file_size()) <= file_size)
        };
        let inside = self.section_ids().filter(is_inside);
        let filled = inside.clone().filter(|&id| piece(id).file_size() != 0);
        let reserved = inside.clone().filter(|&id| piece(id).bytes.is_none());
        let run =
            |first: Option<SectionId>, last: Option<SectionId>| Some(Extent::Sections { first: first?, last: last? });
        let (first, last) = (filled.clone().next(), inside.clone().next_back());
        let candidates = [
            Some(Extent::ProgramHeaders),
            Some(Extent::Loaded { writable: false }),
            Some(Extent::Loaded { writable: true }),
            run(first, filled.clone().next_back()),
            run(first.or(reserved.clone().next()), last),
        ];
        let found = candidates.into_iter().flatten().find(|&other| self.bounds(other, sizes, pieces, file) == wanted);
        found.unwrap_or(extent)
    }
}

/// Replaces the numbers that the reader recorded with the rules that give them, where there are such rules. The object
/// is written as before, and the rules still hold when a section changes its size.
///
/// Takes time in proportion to the segments times the sections.
pub fn generalize_layout(object: &mut Object) -> Result<(), Error> {
    let writer = Writer::new(object)?;
    let mut pieces = writer.pieces()?;
    let (file, _) = writer.place(&object.layout, &mut pieces)?;
    let choices = [SegmentSizes::Padded, SegmentSizes::Summed, SegmentSizes::Spanned].map(|sizes| {
        let general = |segment: &Segment| Segment {
            extent: writer.general_extent(segment.extent, sizes, &pieces, &file),
            ..*segment
        };
        (sizes, object.segments.iter().map(general).collect::<Vec<_>>())
    });
    let fixed =
        |segments: &[Segment]| segments.iter().filter(|each| matches!(each.extent, Extent::Fixed { .. })).count();
    let (segment_sizes, segments) = choices.into_iter().min_by_key(|choice| fixed(&choice.1)).unwrap_or_default();
    let layout = Layout { segment_sizes, ..writer.fewest_offsets(&mut pieces) };
    (object.layout, object.segments) = (layout, segments);
    Ok(())
}

/// A segment's offset, and its sizes in the file and in memory.
type Bounds = (u64, u64, u64);

fn start_of(pieces: &[Piece]) -> u64 {
    pieces.first().map_or(0, |piece| piece.header.sh_offset)
}

fn spanned(pieces: &[Piece]) -> Bounds {
    let start = start_of(pieces);
    let (mut file_size, mut memory_size) = (0, 0u64);
    for Piece { header, bytes } in pieces {
        if bytes.is_some() {
            file_size = header.sh_offset.saturating_add(header.sh_size).saturating_sub(start);
            memory_size = file_size;
        } else {
            let aligned = memory_size.checked_next_multiple_of(header.sh_addralign.max(1)).unwrap_or(u64::MAX);
            memory_size = aligned.saturating_add(header.sh_size);
        }
    }
    (start, file_size, memory_size)
}

fn padded(pieces: &[Piece]) -> Bounds {
    let filled = pieces.iter().rposition(|piece| piece.bytes.is_some()).map_or(0, |last| last + 1);
    let (start, file_size, _) = spanned(pieces);
    let file_size = file_size.max(pieces.last().map_or(0, |last| last.header.sh_offset.saturating_sub(start)));
    (start, file_size, file_size.saturating_add(spanned(&pieces[filled..]).2))
}

fn summed(pieces: &[Piece]) -> Bounds {
    let file_size: u64 = pieces.iter().map(Piece::file_size).sum();
    let reserved = pieces.iter().filter(|piece| piece.bytes.is_none()).map(|piece| piece.header.sh_size);
    (start_of(pieces), file_size, file_size.saturating_add(reserved.max().unwrap_or(0)))
}
