//! A string table that can begin with given bytes, which the `object` crate's cannot.

use rustc_hash::FxHashMap;

use crate::Error;

pub(super) struct StringTable<'a> {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<&'a [u8], u32>,
}

impl<'a> StringTable<'a> {
    pub fn new(seed: &'a [u8]) -> Self {
        let mut offsets = FxHashMap::default();
        offsets.reserve(seed.iter().filter(|&&byte| byte == 0).count().min(seed.len() / 8));
        let mut at = 0;
        for string in seed.split_inclusive(|&byte| byte == 0) {
            offsets.entry(string.strip_suffix(b"\0").unwrap_or(string)).or_insert(at as u32);
            at += string.len();
        }
        let mut bytes = seed.to_vec();
        if bytes.last() != Some(&0) {
            offsets.entry(b"").or_insert(bytes.len() as u32);
            bytes.push(0);
        }
        StringTable { bytes, offsets }
    }

    pub fn reserve(&mut self, names: usize) {
        self.offsets.reserve(names.saturating_sub(self.offsets.len()));
    }

    /// The offset of `name`, which is `wanted` if the name is there.
    pub fn add(&mut self, name: &'a str, wanted: Option<&u32>) -> Result<u32, Error> {
        let text = name.as_bytes();
        if text.contains(&0) {
            return Err(Error::new(format!("the name {name:?} holds a NUL, which ELF cannot store")));
        }
        if let Some(&offset) = wanted
            && let Some([0, ..]) = self.bytes.get(offset as usize..).and_then(|rest| rest.strip_prefix(text))
        {
            return Ok(offset);
        }
        Ok(*self.offsets.entry(text).or_insert_with(|| {
            let offset = self.bytes.len() as u32;
            self.bytes.extend_from_slice(text);
            self.bytes.push(0);
            offset
        }))
    }
}
