//! The memory access that the lanes of one instruction make.

use super::{Cause, Fault, each_lane, vectorized};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    Threadgroup,
    /// Each thread has its own, from address 0.
    Private,
    Uniform,
    /// Held by the SIMD group, which only reports its writes.
    Stack,
}

/// The values of an access are laid out as registers are: a word for each address, then each lane's next word.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub space: Space,
    pub lanes: u64,
    /// One for each lane, active or not; or one alone for a scalar access.
    pub addresses: &'a [u64],
    /// In each lane: 1, 2 or a multiple of 4.
    pub bytes: usize,
    /// Whether this is a load that bypasses the caches, such as one that polls a flag.
    pub is_coherent: bool,
}

impl<'a> Access<'a> {
    pub fn new(space: Space, lanes: u64, addresses: &'a [u64], bytes: usize) -> Self {
        Self { space, lanes, addresses, bytes, is_coherent: false }
    }

    /// Refuses an address that is no multiple of `alignment`, which is a power of two.
    #[inline]
    pub fn aligned(self, alignment: usize) -> Result<Self, Fault> {
        let low_bits = alignment as u64 - 1;
        if low_bits == 0 || vectorized(|| self.addresses.iter().fold(0, |all, address| all | address)) & low_bits == 0 {
            return Ok(self);
        }
        let Some(lane) = each_lane(self.lanes).find(|&lane| self.addresses[lane] & low_bits != 0) else {
            return Ok(self);
        };
        let (bytes, address) = (self.bytes, self.addresses[lane]);
        let message = format!("a {bytes}-byte access at {address:#x} is not aligned to {alignment} bytes");
        Err(Fault::new(Cause::Misaligned, message).in_lane(lane))
    }

    /// Whether all lanes are active, and each reaches aligned words among the `length` bytes from `start`.
    #[inline]
    pub(super) fn is_of_whole_words(&self, start: u64, length: usize) -> bool {
        let Some(last) = length.checked_sub(self.bytes) else { return false };
        // The top bit is set for an offset that is negative or past the last.
        let flaws = |address: &u64| {
            let offset = address.wrapping_sub(start);
            (offset | (last as u64).wrapping_sub(offset)) & 1 << 63 | offset & 3
        };
        self.lanes == u64::MAX >> (64 - self.addresses.len())
            && self.bytes >= 4
            && vectorized(|| self.addresses.iter().map(flaws).fold(0, |all, own| all | own)) == 0
    }

    /// The offset and the size of each word in a lane, and the index of its value.
    #[inline]
    pub(super) fn words(&self, lane: usize) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let (size, stride) = (self.bytes.min(4), self.addresses.len());
        (0..self.bytes.div_ceil(4)).map(move |word| (4 * word, size, word * stride + lane))
    }
}

/// The bits of a value of 1 to 4 bytes.
#[inline]
pub(super) fn mask_of(bytes: usize) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}
