//! Device memory and uniforms, as they are before and after a run.

/// Buffers are spaced this far apart, so that no index can reach from one into the next.
const SPACING: u64 = 1 << 40;
/// Descriptors of buffers hold addresses below this.
const ADDRESSES: u64 = 1 << 48;

#[derive(Clone, Debug)]
pub(super) struct Region {
    /// The name used in messages.
    pub name: Option<String>,
    /// Whether the launch created the region, so that it is freed when the run ends.
    pub is_lent: bool,
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Region {
    fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

#[derive(Clone, Debug, Default)]
pub struct Buffers {
    /// In order of address.
    pub(super) regions: Vec<Region>,
    pub uniforms: Vec<u8>,
}

impl Buffers {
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
        self.regions.insert(at, Region { name: None, is_lent: false, address, bytes });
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
        let address = free.checked_next_multiple_of(SPACING)?.checked_add(SPACING)?;
        // Only a state file can have put memory beyond that.
        (address != ADDRESSES).then_some(())?;
        self.regions.push(Region { name: Some(name.into()), is_lent: false, address, bytes });
        Some(address)
    }

    /// Maps a region that a driver would add, such as the code. It lies below all buffers.
    pub fn lend(&mut self, name: &str, address: u64, bytes: Vec<u8>) {
        let at = self.regions.partition_point(|region| region.address < address);
        self.regions.insert(at, Region { name: Some(name.into()), is_lent: true, address, bytes });
    }

    pub fn end_loans(&mut self) {
        self.regions.retain(|region| !region.is_lent);
    }

    pub fn buffer(&self, name: &str) -> Option<&[u8]> {
        self.regions.iter().find(|region| region.name.as_deref() == Some(name)).map(|region| &region.bytes[..])
    }

    /// Each stretch of device memory, with its address.
    pub fn spans(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.regions.iter().map(|region| (region.address, &region.bytes[..]))
    }

    /// The region that an access was probably meant for.
    fn nearest(&self, address: u64) -> Option<&Region> {
        let distance = |region: &&Region| address.abs_diff(address.clamp(region.address, region.end()));
        let is_near = |region: &&Region| distance(region) < if region.is_lent { 1 << 20 } else { SPACING / 2 };
        self.regions.iter().filter(is_near).min_by_key(distance)
    }

    /// Formats an address, such as `ys+16`.
    pub(super) fn place(&self, address: u64) -> String {
        match self.nearest(address) {
            Some(Region { name: Some(name), address: start, .. }) => {
                format!("{name}{:+}", address.wrapping_sub(*start) as i64)
            }
            _ => format!("{address:#x}"),
        }
    }

    /// Describes the region that an out-of-bounds address missed.
    pub(super) fn bounds(&self, address: u64) -> String {
        match self.nearest(address) {
            Some(Region { name: Some(name), bytes, is_lent: true, .. }) => {
                format!("the {} bytes of {name}", bytes.len())
            }
            Some(Region { name: Some(name), bytes, .. }) => format!("the {} bytes of buffer `{name}`", bytes.len()),
            Some(region) => format!("the buffer from {:#x} to {:#x}", region.address, region.end()),
            None => "every buffer".into(),
        }
    }
}
