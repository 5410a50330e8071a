//! Containers of GPU objects for several chips: a family's own bundle format, and the host files and archives that
//! embed such bundles.

use std::borrow::Cow;

use object::read::archive::ArchiveFile;
use object::{Object as _, ObjectSection};

use crate::compression::{Compression, MOST_UNPACKED};
use crate::elf::Profile;
use crate::{Error, Symbol};

/// The members of a file may unpack to this many times its size, so that looking into all of them takes little time.
const MOST_GROWTH: u64 = 256;

/// A family's format for several objects in one.
pub struct Bundle {
    pub magics: &'static [&'static [u8]],
    /// The sections in which a host file stores these bundles.
    pub sections: &'static [&'static str],
    pub read: for<'a> fn(&'a [u8], &mut Vec<Member<'a>>) -> Result<(), Error>,
    pub profile: Profile,
    /// The name of the kernel that a symbol stands for.
    pub kernel: fn(&Symbol) -> Option<&str>,
}

pub struct Member<'a> {
    pub bundle: &'static Bundle,
    pub kind: Kind,
    /// As `--cpu` would name it.
    pub chip: String,
    /// The size after decompression.
    pub size: u64,
    pub stored: &'a [u8],
    pub packing: Option<Packing>,
}

/// How a member is compressed, perhaps together with others.
#[derive(Clone, Copy)]
pub struct Packing {
    pub compression: Compression,
    /// The decompressed size of the whole stream that holds the member. `start` is the member's offset in it.
    pub whole: u64,
    pub start: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Object,
    /// Code that a driver or linker must still compile, with the name of its format.
    Other(&'static str),
}

impl<'a> Member<'a> {
    pub fn bytes(&self) -> Result<Cow<'a, [u8]>, Error> {
        let Some(Packing { compression, whole, start }) = self.packing else { return Ok(Cow::Borrowed(self.stored)) };
        let mut bytes = compression.unpack(self.stored, whole, "the member")?;
        bytes.drain(..start.min(whole) as usize);
        bytes.truncate(self.size as usize);
        Ok(Cow::Owned(bytes))
    }

    /// The names of its kernels.
    pub fn kernels(&self) -> Result<Vec<String>, Error> {
        let symbols = crate::elf::read(&self.bytes()?, &[self.bundle.profile])?.symbols;
        Ok(symbols.iter().filter_map(self.bundle.kernel).map(str::to_owned).collect())
    }
}

/// Lists the members in file order. The list is empty if the file is not a container, or holds no GPU code.
pub fn members<'a>(file: &'a [u8], bundles: &[&Bundle]) -> Result<Vec<Member<'a>>, Error> {
    let mut members = Vec::new();
    let mut add_all = |file| bundles.iter().try_for_each(|bundle| add(bundle, file, &mut members));
    match ArchiveFile::parse(file) {
        Ok(archive) => {
            for entry in archive.members() {
                let contents = entry.and_then(|entry| entry.data(file));
                add_all(contents.map_err(|error| Error::new(format!("the archive is corrupt: {error}")))?)?;
            }
        }
        Err(_) => add_all(file)?,
    }
    let total = members.iter().fold(0, |total: u64, member| {
        total.saturating_add(member.packing.map_or(member.size, |packing| packing.whole))
    });
    check_growth(total, file.len()).map(|()| members)
}

/// Refuses to unpack `total` bytes from `stored`, if that is out of all proportion.
pub fn check_growth(total: u64, stored: usize) -> Result<(), Error> {
    if total > MOST_UNPACKED + MOST_GROWTH * stored as u64 {
        return Err(Error::new(format!("the members would unpack to {total} bytes, from a file of {stored}")));
    }
    Ok(())
}

/// Adds the members of a bundle, or of the bundles embedded in a host object, library or executable.
fn add<'a>(bundle: &Bundle, file: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Error> {
    if bundle.magics.iter().any(|magic| file.starts_with(magic)) {
        return (bundle.read)(file, members);
    }
    let Ok(host) = object::File::parse(file) else { return Ok(()) };
    let mut total = 0;
    for section in host.sections().filter(|section| section.name().is_ok_and(|name| bundle.sections.contains(&name))) {
        let bytes = section.data().ok().filter(|bytes| total + bytes.len() <= file.len());
        let bytes =
            bytes.ok_or_else(|| Error::new("the file is truncated or corrupt: its GPU code does not fit in it"))?;
        total += bytes.len();
        (bundle.read)(bytes, members)?;
    }
    Ok(())
}
