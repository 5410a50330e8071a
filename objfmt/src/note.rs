//! The records of a `SHT_NOTE` section, aligned to 4 bytes.

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Note<'a> {
    /// Without its NUL.
    pub owner: &'a [u8],
    pub kind: u32,
    pub data: &'a [u8],
}

impl<'a> Note<'a> {
    pub fn append_to(&self, out: &mut Vec<u8>) {
        for word in [self.owner.len() as u32 + 1, self.data.len() as u32, self.kind] {
            out.extend_from_slice(&word.to_le_bytes());
        }
        out.extend_from_slice(self.owner);
        out.resize(out.len() + 4 - self.owner.len() % 4, 0);
        out.extend_from_slice(self.data);
        out.resize(out.len() + self.data.len().wrapping_neg() % 4, 0);
    }

    /// The note that `bytes` begins with, and its length with padding.
    pub fn parse(bytes: &'a [u8]) -> Option<(Self, usize)> {
        let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let (owner_size, data_size, kind) = (word(0)? as usize, word(4)? as usize, word(8)?);
        let owner = bytes.get(12..)?.get(..owner_size)?;
        let data_start = 12 + owner_size.next_multiple_of(4);
        let data = bytes.get(data_start..)?.get(..data_size)?;
        let length = (data_start + data_size.next_multiple_of(4)).min(bytes.len());
        Some((Note { owner: owner.strip_suffix(b"\0").unwrap_or(owner), kind, data }, length))
    }

    pub fn parse_all(bytes: &'a [u8]) -> Result<Vec<Self>, Error> {
        let mut notes = Vec::new();
        let mut at = 0;
        while at < bytes.len() {
            let cut_short = || Error::new(format!("the note at offset {at:#x} runs past the end of its section"));
            let (note, length) = Note::parse(&bytes[at..]).ok_or_else(cut_short)?;
            notes.push(note);
            at += length;
        }
        Ok(notes)
    }
}
