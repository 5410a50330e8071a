//! Orders the output sections, gives them addresses and file offsets, and covers them with segments.

use gpuas_objfmt::elf::{pf, pt, shf, sht};
use gpuas_objfmt::{Contents, Error, Extent, Object, Position, Section, SectionId, Segment, Slot};

use crate::elf::allocate;

const PAGE: u64 = 0x1000;
const FILE_HEADER_SIZE: u64 = 64;
const PROGRAM_HEADER_SIZE: u64 = 56;

/// Each kind of memory gets one segment, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Memory {
    ReadOnly,
    Code,
    WritableCode,
    /// Writable until the loader has relocated it.
    Relocated,
    Writable,
    NotLoaded,
}

impl Memory {
    fn of(section: &Section) -> Self {
        let is_relocated = matches!(
            &*section.name,
            ".data.rel.ro" | ".dynamic" | ".got" | ".relro_padding" | ".init_array" | ".fini_array"
        );
        match (section.flags & shf::WRITE != 0, section.flags & shf::EXECINSTR != 0) {
            _ if !section.is_loaded() => Memory::NotLoaded,
            (false, false) => Memory::ReadOnly,
            (false, true) => Memory::Code,
            (true, true) => Memory::WritableCode,
            (true, false) if is_relocated => Memory::Relocated,
            (true, false) => Memory::Writable,
        }
    }

    fn flags(self) -> u32 {
        match self {
            Memory::ReadOnly | Memory::NotLoaded => pf::R,
            Memory::Code => pf::R | pf::X,
            Memory::WritableCode => pf::R | pf::W | pf::X,
            Memory::Relocated | Memory::Writable => pf::R | pf::W,
        }
    }
}

fn rank(section: &Section) -> (Memory, u8) {
    let memory = Memory::of(section);
    let within = match section.kind {
        _ if memory == Memory::NotLoaded => 0,
        sht::NOTE => 0,
        sht::DYNSYM | sht::GNU_HASH | sht::HASH | sht::STRTAB | sht::RELA => 1,
        sht::NOBITS => 3,
        _ => 2,
    };
    (memory, within)
}

pub(super) fn assign(output: &mut Object) -> Result<(), Error> {
    let padding = Section::new(".relro_padding", sht::NOBITS, shf::ALLOC | shf::WRITE, 1, Vec::new());
    let padding = output.add_section(padding);
    let mut order: Vec<_> = output.each_section().map(|(id, section)| (rank(section), id)).collect();
    order.sort();
    output.layout.slots = order
        .iter()
        .map(|&(_, id)| Slot::Section(id))
        .chain([Slot::Symbols, Slot::SectionNames, Slot::Strings])
        .collect();
    output.layout.program_headers = Position::BeforeSections;

    order.retain(|&((memory, _), _)| memory != Memory::NotLoaded);
    let groups: Vec<_> = order.chunk_by(|a, b| a.0.0 == b.0.0).collect();
    let notes: Vec<_> = order.iter().map(|&(_, id)| id).filter(|&id| output.section(id).kind == sht::NOTE).collect();
    let takes_room = |group: &[(_, SectionId)]| group.iter().any(|&(_, id)| output.section(id).size() != 0);
    let is_loaded: Vec<bool> = groups.iter().map(|group| takes_room(group)).collect();
    // Besides these: the program headers, `.dynamic`, the relocated memory and the stack.
    let segment_count = is_loaded.iter().filter(|&&is_loaded| is_loaded).count() + notes.len() + 4;
    let mut address = FILE_HEADER_SIZE + PROGRAM_HEADER_SIZE * segment_count as u64;
    let mut file_end = address;

    let segment = |kind, flags, address, align, extent| Segment { kind, flags, address, align, extent };
    let mut segments = vec![segment(pt::PHDR, pf::R, FILE_HEADER_SIZE, 8, Extent::ProgramHeaders)];
    let mut relocated = None;
    for (group, is_loaded) in groups.into_iter().zip(is_loaded) {
        let memory = group[0].0.0;
        let align = group.iter().map(|&(_, id)| output.section(id).align).fold(PAGE, u64::max);
        let (mut start, mut offset) = (0, 0);
        if memory != Memory::ReadOnly {
            // Start a new page at the same offset within the page, so that the file needs no padding.
            let (first, within_page) = (output.section(group[0].1), address % PAGE);
            allocate(&mut address, within_page, PAGE, &first.name)?;
            start = allocate(&mut address, 0, first.align, &first.name)?;
            offset = file_end + start.wrapping_sub(file_end) % align;
        }
        let mut file_size = 0;
        for &(_, id) in group {
            let section = output.section_mut(id);
            if id == padding {
                section.contents = Contents::Reserved(address.next_multiple_of(PAGE) - address);
            }
            section.address = allocate(&mut address, section.size(), section.align, &section.name)?;
            let mut within = file_size;
            if section.kind != sht::NOBITS {
                (within, file_size) = (section.address - start, address - start);
            }
            output.layout.offsets.insert(Slot::Section(id), offset + within);
        }
        file_end = offset + file_size;
        let extent = Extent::Fixed { offset, file_size, memory_size: address - start };
        segments.extend(is_loaded.then(|| segment(pt::LOAD, memory.flags(), start, align, extent)));
        if memory == Memory::Relocated {
            relocated = Some(segment(pt::GNU_RELRO, pf::R, start, 1, extent));
            address = output.section(padding).address;
        }
    }

    let over = |kind, flags, id| {
        let section = output.section(id);
        segment(kind, flags, section.address, section.align, Extent::Sections { first: id, last: id })
    };
    let dynamic = output.each_section().filter(|(_, section)| section.kind == sht::DYNAMIC).last();
    segments.extend(dynamic.map(|(id, _)| over(pt::DYNAMIC, pf::R | pf::W, id)));
    segments.extend(relocated);
    segments.push(segment(
        pt::GNU_STACK,
        pf::R | pf::W,
        0,
        0,
        Extent::Fixed { offset: 0, file_size: 0, memory_size: 0 },
    ));
    segments.extend(notes.into_iter().map(|id| over(pt::NOTE, pf::R, id)));
    output.segments = segments;
    Ok(())
}
