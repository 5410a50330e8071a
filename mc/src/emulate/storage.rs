//! Stores memory as words. Device memory is shared by the host's threads; other memory belongs to one threadgroup.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::access::mask_of;
use super::{Access, Buffers, Fill, each_lane};

/// Up to 4 bytes, at any offset.
#[inline]
fn gather(word: impl Fn(usize) -> u32, offset: usize, size: usize) -> u32 {
    let (index, shift) = (offset / 4, offset % 4 * 8);
    let high = if offset % 4 + size > 4 { word(index + 1) << (32 - shift) } else { 0 };
    (word(index) >> shift | high) & mask_of(size)
}

/// `set` takes a word index, a value, and the mask of the bits to write.
#[inline]
fn scatter(mut set: impl FnMut(usize, u32, u32), offset: usize, size: usize, value: u32) {
    let (index, shift, mask) = (offset / 4, offset % 4 * 8, mask_of(size));
    set(index, (value & mask) << shift, mask << shift);
    if offset % 4 + size > 4 {
        set(index + 1, (value & mask) >> (32 - shift), mask >> (32 - shift));
    }
}

#[inline]
fn offset_within(address: u64, bytes: usize, length: usize) -> Option<usize> {
    (address.checked_add(bytes as u64)? <= length as u64).then_some(address as usize)
}

pub(super) struct Span {
    pub address: u64,
    pub bytes: usize,
    words: Vec<AtomicU32>,
}

impl Span {
    #[inline]
    pub fn read(&self, offset: usize, size: usize) -> u32 {
        gather(|index| self.words[index].load(Relaxed), offset, size)
    }

    /// None unless all lanes read aligned words of this span.
    #[inline]
    pub fn load_whole_words(&self, access: &Access, values: &mut [u32]) -> Option<()> {
        access.is_of_whole_words(self.address, self.bytes).then_some(())?;
        for (word, register) in values.chunks_exact_mut(access.addresses.len()).enumerate() {
            for (value, address) in register.iter_mut().zip(access.addresses) {
                *value = self.words[(address - self.address) as usize / 4 + word].load(Relaxed);
            }
        }
        Some(())
    }

    #[inline]
    pub fn write(&self, offset: usize, size: usize, value: u32) {
        let set = |index: usize, bits, mask: u32| match mask {
            u32::MAX => self.words[index].store(bits, Relaxed),
            // Another threadgroup may be writing the other bytes.
            _ => _ = self.words[index].fetch_update(Relaxed, Relaxed, |old| Some(old & !mask | bits)),
        };
        scatter(set, offset, size, value);
    }
}

/// A span for each region of the buffers.
pub(super) struct Device(pub Vec<Span>);

impl Device {
    pub fn new(buffers: &Buffers) -> Self {
        let word = |bytes: &[u8]| AtomicU32::new(bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
        let span = |(address, bytes): (u64, &[u8])| Span {
            address,
            bytes: bytes.len(),
            words: bytes.chunks(4).map(word).collect(),
        };
        Self(buffers.spans().map(span).collect())
    }

    pub fn copy_to(self, buffers: &mut Buffers) {
        for (span, region) in self.0.into_iter().zip(&mut buffers.regions) {
            for (word, bytes) in span.words.into_iter().zip(region.bytes.chunks_mut(4)) {
                bytes.copy_from_slice(&word.into_inner().to_le_bytes()[..bytes.len()]);
            }
        }
    }

    /// Returns the span that holds some bytes, and their offset in it. `last` caches the index of the span to try
    /// first.
    #[inline]
    pub fn find(&self, address: u64, bytes: usize, last: &mut usize) -> Option<(&Span, usize)> {
        let within = |index: usize| {
            let span = self.0.get(index)?;
            Some((span, offset_within(address.wrapping_sub(span.address), bytes, span.bytes)?))
        };
        within(*last).or_else(|| {
            *last = self.0.partition_point(|span| span.address <= address).checked_sub(1)?;
            within(*last)
        })
    }
}

/// Threadgroup memory, or the private memory of a SIMD group.
#[derive(Default)]
pub(super) struct Local {
    /// For each thread, if it is private.
    pub bytes: usize,
    /// How many lanes have words of their own, side by side; 1 if they share them.
    lanes: usize,
    words: Vec<u32>,
}

impl Local {
    pub fn reset(&mut self, bytes: usize, lanes: usize, fill: Fill) {
        (self.bytes, self.lanes) = (bytes, lanes);
        self.words.clear();
        self.words.extend((0..bytes.div_ceil(4) * lanes).map(|index| fill.word(index)));
    }

    #[inline]
    pub fn find(&self, address: u64, bytes: usize) -> Option<usize> {
        offset_within(address, bytes, self.bytes)
    }

    #[inline]
    pub fn read(&self, lane: usize, offset: usize, size: usize) -> u32 {
        gather(|index| self.words[index * self.lanes + (lane & (self.lanes - 1))], offset, size)
    }

    #[inline]
    pub fn write(&mut self, lane: usize, offset: usize, size: usize, value: u32) {
        let set = |index: usize, bits: u32, mask: u32| {
            let word = &mut self.words[index * self.lanes + (lane & (self.lanes - 1))];
            *word = *word & !mask | bits;
        };
        scatter(set, offset, size, value);
    }

    /// The error is the first lane that is outside.
    pub fn load(&self, access: &Access, values: &mut [u32]) -> Result<(), usize> {
        if self.load_whole_words(access, values).is_some() {
            return Ok(());
        }
        for lane in each_lane(access.lanes) {
            let start = self.find(access.addresses[lane], access.bytes).ok_or(lane)?;
            access.words(lane).for_each(|(offset, size, index)| values[index] = self.read(lane, start + offset, size));
        }
        Ok(())
    }

    /// Most of a matrix product's time goes here: every lane reads aligned words of threadgroup memory.
    #[inline]
    fn load_whole_words(&self, access: &Access, values: &mut [u32]) -> Option<()> {
        (self.lanes == 1 && access.is_of_whole_words(0, self.bytes)).then_some(())?;
        for (word, register) in values.chunks_exact_mut(access.addresses.len()).enumerate() {
            let words = &self.words[word..];
            register
                .iter_mut()
                .zip(access.addresses)
                .for_each(|(value, address)| *value = words[*address as usize / 4]);
        }
        Some(())
    }

    pub fn store(&mut self, access: &Access, values: &[u32]) -> Result<(), usize> {
        if self.lanes == 1 && access.bytes == 4 && access.is_of_whole_words(0, self.bytes) {
            access.addresses.iter().zip(values).for_each(|(address, value)| self.words[*address as usize / 4] = *value);
            return Ok(());
        }
        for lane in each_lane(access.lanes) {
            let start = self.find(access.addresses[lane], access.bytes).ok_or(lane)?;
            access.words(lane).for_each(|(offset, size, index)| self.write(lane, start + offset, size, values[index]));
        }
        Ok(())
    }
}
