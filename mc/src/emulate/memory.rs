//! Everything that SIMD groups share: device buffers, threadgroup memory and uniforms.

use super::{Cause, Change, Fault};

/// Buffers stand so far apart that no index can reach from one into the next.
const BUFFER_SPACING: u64 = 1 << 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    Threadgroup,
    Uniform,
    /// Held by the SIMD group, which only reports its writes here.
    Stack,
}

#[derive(Clone, Debug)]
struct Region {
    name: Option<String>,
    address: u64,
    bytes: Vec<u8>,
}

impl Region {
    fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// In order of address.
    regions: Vec<Region>,
    pub uniforms: Vec<u8>,
    pub(super) threadgroup: Vec<u8>,
    /// Collects writes while a trace is made.
    pub(super) journal: Option<Vec<Change>>,
}

impl Memory {
    pub fn new(uniform_bytes: usize) -> Self {
        Self { uniforms: vec![0; uniform_bytes], ..Self::default() }
    }

    /// Puts bytes at an address, joined to any that they touch. The error is a sentence for the user.
    pub fn map(&mut self, address: u64, bytes: Vec<u8>) -> Result<(), String> {
        let end = address.checked_add(bytes.len() as u64).ok_or("memory passes the last address")?;
        let at = self.regions.partition_point(|region| region.address < address);
        let before = at.checked_sub(1).map(|index| self.regions[index].end());
        let after = self.regions.get(at).map(|region| region.address);
        if before.is_some_and(|before| before > address) || after.is_some_and(|after| after < end) {
            return Err(format!("the memory at {address:#x} overlaps other memory"));
        }
        self.regions.insert(at, Region { name: None, address, bytes });
        if after == Some(end) {
            self.join(at);
        }
        if before == Some(address) {
            self.join(at - 1);
        }
        Ok(())
    }

    fn join(&mut self, first: usize) {
        if self.regions[first..first + 2].iter().all(|region| region.name.is_none()) {
            let second = self.regions.remove(first + 1);
            self.regions[first].bytes.extend(second.bytes);
        }
    }

    /// Adds a buffer after all other memory, and gives its address.
    pub fn allocate(&mut self, name: &str, bytes: Vec<u8>) -> Option<u64> {
        let free = self.regions.last().map_or(0, Region::end);
        let address = free.checked_next_multiple_of(BUFFER_SPACING)?.checked_add(BUFFER_SPACING)?;
        self.regions.push(Region { name: Some(name.into()), address, bytes });
        Some(address)
    }

    pub fn buffer(&self, name: &str) -> Option<&[u8]> {
        self.regions.iter().find(|region| region.name.as_deref() == Some(name)).map(|region| &region.bytes[..])
    }

    /// Each stretch of device memory, with its address.
    pub fn spans(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.regions.iter().map(|region| (region.address, &region.bytes[..]))
    }

    /// Up to 4 bytes, little-endian.
    pub fn read(&mut self, space: Space, address: u64, size: usize) -> Result<u32, Fault> {
        match self.bytes(space, address, size) {
            Some(bytes) => Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte))),
            None => Err(self.outside("read", space, address, size)),
        }
    }

    pub fn write(&mut self, space: Space, address: u64, size: usize, value: u32) -> Result<(), Fault> {
        match self.bytes(space, address, size) {
            Some(bytes) => bytes.copy_from_slice(&value.to_le_bytes()[..size]),
            None => return Err(self.outside("write", space, address, size)),
        }
        self.record(space, address, size, value);
        Ok(())
    }

    /// Notes a write for the trace.
    pub fn record(&mut self, space: Space, address: u64, size: usize, value: u32) {
        if self.journal.is_some() {
            let place = self.describe(space, address);
            let value = value & u32::MAX >> (32 - 8 * size);
            self.journal.get_or_insert_default().push(Change::Memory { place, size, value });
        }
    }

    fn bytes(&mut self, space: Space, address: u64, size: usize) -> Option<&mut [u8]> {
        let (bytes, offset) = match space {
            Space::Device => {
                let index = self.regions.partition_point(|region| region.address <= address).checked_sub(1)?;
                let region = &mut self.regions[index];
                (&mut region.bytes, address - region.address)
            }
            Space::Threadgroup => (&mut self.threadgroup, address),
            Space::Uniform => (&mut self.uniforms, address),
            Space::Stack => return None,
        };
        bytes.get_mut(usize::try_from(offset).ok()?..)?.get_mut(..size)
    }

    /// The region that an access was probably meant for.
    fn nearest(&self, address: u64) -> Option<&Region> {
        let distance = |region: &&Region| address.abs_diff(address.clamp(region.address, region.end()));
        self.regions.iter().min_by_key(distance).filter(|region| distance(region) < BUFFER_SPACING / 2)
    }

    fn describe(&self, space: Space, address: u64) -> String {
        let offset = address as i64;
        match (space, self.nearest(address)) {
            (Space::Device, Some(Region { name: Some(name), address: start, .. })) => {
                format!("{name}{:+}", address.wrapping_sub(*start) as i64)
            }
            (Space::Device, _) => format!("{address:#x}"),
            (Space::Threadgroup, _) => format!("threadgroup{offset:+}"),
            (Space::Uniform, _) => format!("uniforms{offset:+}"),
            (Space::Stack, _) => format!("stack{offset:+}"),
        }
    }

    #[cold]
    fn outside(&self, verb: &str, space: Space, address: u64, size: usize) -> Fault {
        let bounds = match (space, self.nearest(address)) {
            (Space::Device, Some(Region { name: Some(name), bytes, .. })) => {
                format!("the {} bytes of buffer `{name}`", bytes.len())
            }
            (Space::Device, Some(region)) => format!("the buffer from {:#x} to {:#x}", region.address, region.end()),
            (Space::Device, None) => "every buffer".into(),
            (Space::Threadgroup, _) => format!("the {} bytes of threadgroup memory", self.threadgroup.len()),
            (Space::Uniform, _) => format!("the {} bytes of uniforms", self.uniforms.len()),
            (Space::Stack, _) => "the stack".into(),
        };
        let place = self.describe(space, address);
        Fault::new(Cause::BadAccess, format!("a {size}-byte {verb} at {place} is outside {bounds}"))
    }
}
