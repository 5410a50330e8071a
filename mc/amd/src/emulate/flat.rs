//! Flat, global and scratch instructions.

use gpuas_mc::emulate::{Group, Space, lanes_where};

use super::launch::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::lower::{Lowered, Lowering, Reading, op};
use super::wave::{LANES, Lanes};
use crate::table::name;

impl Lowering<'_> {
    pub fn flat(&self) -> Lowered {
        let (transfer, offset) = (self.transfer(name::D)?, self.fields.number(name::OFFSET));
        let (address, base) =
            (self.optional_vector(name::ADDRESS)?, self.scalar_source(name::BASE, Reading::Unsigned64)?);
        let is_pair = self.fields.register(name::ADDRESS).is_some_and(|reg| reg.count == 2);
        let (is_flat, is_scratch) = (self.name.starts_with("flat"), self.name.starts_with("scratch"));
        op(move |wave, memory| {
            let (start, mut lanes) = (wave.read(base).wrapping_add(offset), wave.exec());
            let own: Lanes<u64> = match address {
                Some(index) if is_pair => wave.wide(index),
                Some(index) => wave.vectors[index].map(u64::from),
                None => [0; LANES],
            };
            let addresses = own.map(|address| address.wrapping_add(start));
            let within_aperture = || addresses.map(|address| address & 0xffff_ffff);
            if is_scratch {
                return transfer.run(wave, memory, Space::Private, lanes, &within_aperture());
            }
            if is_flat && addresses.iter().fold(0, |all, address| all | address) >= SHARED_APERTURE {
                for (aperture, space) in [(SHARED_APERTURE, Space::Threadgroup), (PRIVATE_APERTURE, Space::Private)] {
                    let inside = lanes & lanes_where(LANES, |lane| addresses[lane] >> 32 == aperture >> 32);
                    transfer.run(wave, memory, space, inside, &within_aperture())?;
                    lanes &= !inside;
                }
            }
            transfer.run(wave, memory, Space::Device, lanes, &addresses)
        })
    }
}
