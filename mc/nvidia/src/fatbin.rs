//! NVIDIA's fatbins: a header, then entries that each have a header of their own.

use gpuas_objfmt::compression::Compression;
use gpuas_objfmt::container::{Bundle, Kind, Member, Packing};
use gpuas_objfmt::elf::stt;
use gpuas_objfmt::{Error, Place, Symbol};
use zerocopy::FromBytes;
use zerocopy::little_endian::{U16, U32, U64};

const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

pub static FATBIN: Bundle = Bundle {
    magics: &[&MAGIC],
    // The sections for loadable and for relocatable code, and the same names truncated to the eight characters that a
    // Windows library keeps.
    sections: &[".nv_fatbin", "__nv_relfatbin", ".nv_fatb", "__nv_rel"],
    read,
    profile: crate::elf::PROFILE,
    kernel: |symbol| is_kernel(symbol).then_some(&symbol.name),
};

#[derive(FromBytes)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    _version: U16,
    header_size: U16,
    size: U64,
}

#[derive(FromBytes)]
#[repr(C)]
struct Entry {
    kind: U16,
    _version: U16,
    header_size: U32,
    /// With padding.
    size: U64,
    compressed_size: U32,
    _options_and_code_version: [U32; 2],
    chip: U32,
    _name: [U32; 2],
    flags: U64,
}

/// What follows in the header of a compressed entry.
#[derive(FromBytes)]
#[repr(C)]
struct Compressed {
    _unused: U64,
    unpacked_size: U64,
}

const PTX: u16 = 1;
const CUBIN: u16 = 2;
const NVVM: u16 = 8;

const COMPRESSIONS: [(u64, Compression); 2] = [(0x2000, Compression::Lz4), (0x8000, Compression::Zstd)];
/// For one chip only, or for its family only.
const CHIP_SUFFIXES: [(u64, &str); 2] = [(0x10_0000, "a"), (0x20_0000, "f")];

fn is_kernel(symbol: &Symbol) -> bool {
    symbol.kind == stt::FUNC && symbol.other & crate::elf::KERNEL != 0 && symbol.place != Place::Undefined
}

/// Reads fatbins that follow each other, perhaps with zeros between them.
fn read<'a>(mut rest: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Error> {
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        let header = Header::read_from_prefix(rest).ok().filter(|(header, _)| header.magic == MAGIC);
        let (header, _) = header.ok_or_else(|| corrupt("its header is cut short, or is not where one must be"))?;
        let (_, mut entries) = take::<Header>(&mut rest, header.header_size.get().into(), header.size.get())?;
        while !entries.is_empty() {
            members.push(entry(&mut entries)?);
        }
    }
    Ok(())
}

fn corrupt(why: &str) -> Error {
    Error::new(format!("a fatbin is truncated or corrupt: {why}"))
}

/// Takes a header that begins with a `T`, and its payload. Returns the rest of the header and the payload.
fn take<'a, T>(rest: &mut &'a [u8], header_size: u64, size: u64) -> Result<(&'a [u8], &'a [u8]), Error> {
    let left = rest.len();
    let mut take = |size: u64| rest.split_off(..usize::try_from(size).ok()?);
    let header = take(header_size).and_then(|header| header.get(size_of::<T>()..));
    header.zip(take(size)).ok_or_else(|| {
        corrupt(&format!("a header of {header_size} bytes gives a size of {size}, where {left} bytes are left"))
    })
}

fn entry<'a>(rest: &mut &'a [u8]) -> Result<Member<'a>, Error> {
    let (entry, _) = Entry::read_from_prefix(rest).map_err(|_| corrupt("it ends inside the header of an entry"))?;
    let (more, mut stored) = take::<Entry>(rest, entry.header_size.get().into(), entry.size.get())?;
    let has = |flag: u64| entry.flags.get() & flag != 0;
    let compression = COMPRESSIONS.into_iter().find(|&(flag, _)| has(flag)).map(|(_, compression)| compression);
    let mut size = entry.size.get();
    if compression.is_some() {
        let sizes = Compressed::read_from_prefix(more).ok().zip(stored.get(..entry.compressed_size.get() as usize));
        let ((compressed, _), packed) = sizes.ok_or_else(|| corrupt("a compressed entry has no room for its data"))?;
        (size, stored) = (compressed.unpacked_size.get(), packed);
    }
    let kind = match entry.kind.get() {
        CUBIN => Kind::Object,
        PTX => Kind::Other("PTX"),
        NVVM => Kind::Other("NVVM IR"),
        _ => Kind::Other("an unknown kind of entry"),
    };
    let suffix = CHIP_SUFFIXES.into_iter().find(|&(flag, _)| has(flag)).map_or("", |(_, suffix)| suffix);
    let packing = compression.map(|compression| Packing { compression, whole: size, start: 0 });
    Ok(Member { bundle: &FATBIN, kind, chip: format!("sm_{}{suffix}", entry.chip), size, stored, packing })
}
