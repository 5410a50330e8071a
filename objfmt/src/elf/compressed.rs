//! Sections with `SHF_COMPRESSED`, as `clang -gz` writes them.

use object::read::elf::CompressionHeader;
use object::{LittleEndian as LE, elf, pod};

use super::{et, shf};
use crate::compression::{Compression, MOST_UNPACKED};
use crate::{Class, Contents, Error, Object, Section};

/// Decompresses each compressed section. Its symbols and relocations use offsets into the decompressed contents.
pub fn decompress_sections(mut object: Object) -> Result<Object, Error> {
    let mut total = 0;
    for section in object.sections.iter_mut().filter(|section| section.flags & shf::COMPRESSED != 0) {
        let what = format!("the compressed section `{}`", section.name.escape_debug());
        match object.header.class {
            Class::Elf32 => decompress::<elf::CompressionHeader32<LE>>(section, &what)?,
            Class::Elf64 => decompress::<elf::CompressionHeader64<LE>>(section, &what)?,
        }
        let size = section.size();
        total += size;
        if total > MOST_UNPACKED {
            return Err(Error::new(format!("the sections unpack to more than {} MiB", MOST_UNPACKED >> 20)));
        }
        let outside = section.relocations.iter().map(|relocation| relocation.offset).find(|&offset| offset >= size);
        if let (Some(offset), et::REL) = (outside, object.header.kind) {
            return Err(Error::new(format!("{what} has a relocation at offset {offset}, but holds {size} bytes")));
        }
    }
    Ok(object)
}

fn decompress<Header: CompressionHeader<Endian = LE>>(section: &mut Section, what: &str) -> Result<(), Error> {
    let refuse = |why: String| Err(Error::new(format!("{what} {why}")));
    let Ok((header, packed)) = pod::from_bytes::<Header>(section.bytes()) else {
        return refuse("ends inside its header".into());
    };
    let compression = match header.ch_type(LE) {
        elf::ELFCOMPRESS_ZLIB => Compression::Zlib,
        elf::ELFCOMPRESS_ZSTD => Compression::Zstd,
        other => return refuse(format!("has the method {}; expected 1 (zlib) or 2 (zstd)", other.0)),
    };
    let align: u64 = header.ch_addralign(LE).into();
    if !align.max(1).is_power_of_two() {
        return refuse(format!("has the alignment {align}, which is not a power of two"));
    }
    let bytes = compression.unpack(packed, header.ch_size(LE).into(), what)?;
    (section.flags, section.align, section.contents) =
        (section.flags & !shf::COMPRESSED, align, Contents::Bytes(bytes));
    Ok(())
}
