//! Clang's offload bundles, in which HIP ships a code object for each chip. A whole bundle may be compressed.

use std::ops::Range;

use gpuas_objfmt::Error;
use gpuas_objfmt::compression::Compression;
use gpuas_objfmt::container::{Bundle, Kind, Member, Packing, check_growth};
use gpuas_objfmt::elf::{Profile, em, is_elf, stt};

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";

pub static OFFLOAD_BUNDLE: Bundle = Bundle {
    magics: &[PLAIN, COMPRESSED],
    // The second name is truncated to the eight characters that a Windows library keeps.
    sections: &[".hip_fatbin", ".hip_fat"],
    read,
    profile: Profile { machine: em::AMDGPU, reserved_types: &[], packed_class: None, info_symbol_bits: None },
    kernel: |symbol| symbol.name.strip_suffix(".kd").filter(|_| symbol.kind == stt::OBJECT),
};

fn corrupt(why: &str) -> Error {
    Error::new(format!("an offload bundle is truncated or corrupt: {why}"))
}

fn take<'a>(rest: &mut &'a [u8], size: u64) -> Result<&'a [u8], Error> {
    usize::try_from(size).ok().and_then(|size| rest.split_off(..size)).ok_or_else(|| corrupt("it ends too early"))
}

fn number(rest: &mut &[u8], size: u64) -> Result<u64, Error> {
    Ok(take(rest, size)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// Reads bundles that follow each other, perhaps with zeros between them.
fn read<'a>(file: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Error> {
    let (mut rest, mut unpacked) = (file, 0);
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        rest = &rest[start..];
        if rest.starts_with(COMPRESSED) {
            let (packing, stored) = compressed(&mut rest)?;
            unpacked += packing.whole.min(u32::MAX.into());
            check_growth(unpacked, file.len())?;
            let bundle = packing.compression.unpack(stored, packing.whole, "an offload bundle")?;
            entries(&bundle, |kind, chip, range| {
                let packing = Some(Packing { start: range.start as u64, ..packing });
                members.push(Member { bundle: &OFFLOAD_BUNDLE, kind, chip, size: range.len() as u64, stored, packing });
            })?;
        } else {
            let end = entries(rest, |kind, chip, range| {
                let (size, stored) = (range.len() as u64, &rest[range]);
                members.push(Member { bundle: &OFFLOAD_BUNDLE, kind, chip, size, stored, packing: None });
            })?;
            rest = &rest[end..];
        }
    }
    Ok(())
}

fn compressed<'a>(rest: &mut &'a [u8]) -> Result<(Packing, &'a [u8]), Error> {
    let available = rest.len() as u64;
    take(rest, COMPRESSED.len() as u64)?;
    let (version, method) = (number(rest, 2)?, number(rest, 2)?);
    // The first version does not give its own size.
    let (size, whole) = match version {
        1 => (available, number(rest, 4)?),
        2 => (number(rest, 4)?, number(rest, 4)?),
        3 => (number(rest, 8)?, number(rest, 8)?),
        _ => {
            return Err(Error::new(format!("a compressed offload bundle has version {version}; 1 to 3 are supported")));
        }
    };
    let compression = [Compression::Zlib, Compression::Zstd].get(method as usize);
    let &compression = compression.ok_or_else(|| corrupt(&format!("{method} is no kind of compression")))?;
    let _hash = take(rest, 8)?;
    let data =
        size.checked_sub(available - rest.len() as u64).ok_or_else(|| corrupt("it is smaller than its header"))?;
    Ok((Packing { compression, whole, start: 0 }, take(rest, data)?))
}

/// Gives each entry for a GPU, and returns where the bundle ends.
fn entries(bundle: &[u8], mut found: impl FnMut(Kind, String, Range<usize>)) -> Result<usize, Error> {
    let mut header = bundle.strip_prefix(PLAIN).ok_or_else(|| corrupt("its header is not where one must be"))?;
    let mut end = 0;
    for _ in 0..number(&mut header, 8)? {
        let (offset, size, length) = (number(&mut header, 8)?, number(&mut header, 8)?, number(&mut header, 8)?);
        let id = take(&mut header, length)?.escape_ascii().to_string();
        let range =
            offset.checked_add(size).filter(|&end| end <= bundle.len() as u64).map(|end| offset as usize..end as usize);
        let range = range.ok_or_else(|| corrupt("an entry lies outside it"))?;
        end = end.max(range.end);
        // An id is the kind of offloading, a triple and the cpu.
        if !id.starts_with("host-") {
            let chip = id.find("-gfx").or_else(|| id.rfind('-')).map_or(&*id, |dash| &id[dash + 1..]);
            let kind = if is_elf(&bundle[range.clone()]) { Kind::Object } else { Kind::Other("not yet compiled") };
            found(kind, chip.into(), range);
        }
    }
    Ok(end.max(bundle.len() - header.len()))
}
