//! Buffer instructions.

use gpuas_mc::emulate::{Cause, Fault, Group, Memory, Space, lanes_where};

use super::formats::Typed;
use super::launch::SCRATCH_ADDRESS;
use super::lower::{Lowered, Lowering, Reading, op};
use super::transfer::Transfer;
use super::wave::{LANES, Lanes, Scalar, Wave};
use crate::table::generation::{GFX8, GFX9};
use crate::table::name;

/// The four registers that describe a buffer.
#[derive(Clone, Copy)]
pub struct Resource(u128);

impl Resource {
    pub fn at(wave: &Wave, index: usize) -> Self {
        Self(u128::from(wave.pair(index + 2)) << 64 | u128::from(wave.pair(index)))
    }

    pub fn field(self, low: u32, bits: u32) -> u64 {
        (self.0 >> low) as u64 & ((1 << bits) - 1)
    }

    pub fn base(self) -> u64 {
        self.field(0, 48)
    }

    pub fn stride(self) -> u64 {
        self.field(48, 14)
    }

    pub fn records(self) -> u64 {
        self.field(64, 32)
    }

    /// The data format, and above it the number format.
    pub fn format(self) -> u64 {
        self.field(111, 4) | self.field(108, 3) << 4
    }

    fn is_swizzled(self) -> bool {
        self.field(63, 1) == 1
    }

    fn adds_lane(self) -> bool {
        self.field(119, 1) == 1
    }
}

/// How an instruction finds its addresses.
pub struct Addressing {
    pub resource: usize,
    scalar_offset: Scalar,
    offset: u32,
    index_register: Option<usize>,
    offset_register: Option<usize>,
    /// With `addr64`.
    address_pair: Option<usize>,
    generation: u8,
}

/// Where each lane goes, and how many bytes the buffer has from there.
pub struct Targets {
    pub space: Space,
    pub addresses: Lanes<u64>,
    room: Lanes<u64>,
}

impl Targets {
    /// The lanes for which a byte, counted from their address, is within the buffer.
    pub fn holding(&self, byte: usize) -> u64 {
        lanes_where(LANES, |lane| self.room[lane] > byte as u64)
    }
}

impl Addressing {
    pub fn targets(&self, wave: &Wave) -> Targets {
        let (resource, scalar_offset) = (Resource::at(wave, self.resource), wave.read(self.scalar_offset));
        let (start, stride, records) = (resource.base() + scalar_offset, resource.stride(), resource.records());
        if let Some(pair) = self.address_pair {
            let addresses = wave.wide(pair).map(|address| address.wrapping_add(start + u64::from(self.offset)));
            return Targets { space: Space::Device, addresses, room: [u64::MAX; LANES] };
        }
        let register = |index: Option<usize>| index.map_or([0; LANES], |index| wave.vectors[index]);
        let offsets = register(self.offset_register).map(|offset| offset.wrapping_add(self.offset));
        if resource.base() >> 32 == SCRATCH_ADDRESS >> 32 {
            // The base and the scalar offset count the bytes of all lanes.
            let addresses =
                offsets.map(|offset| offset.wrapping_add(((start - SCRATCH_ADDRESS) / LANES as u64) as u32).into());
            return Targets { space: Space::Private, addresses, room: [u64::MAX; LANES] };
        }
        let counts_records = stride != 0
            && match self.generation {
                ..GFX8 => true,
                GFX8 => resource.is_swizzled(),
                _ => self.index_register.is_some() || resource.adds_lane(),
            };
        let element = if self.generation < GFX9 { 2 << resource.field(115, 2) } else { 4 };
        let (group, indexes) = (8 << resource.field(117, 2), register(self.index_register));
        let mut targets = Targets { space: Space::Device, addresses: [0; LANES], room: [0; LANES] };
        for lane in 0..LANES {
            let (index, offset) = (
                u64::from(indexes[lane]) + if resource.adds_lane() { lane as u64 } else { 0 },
                u64::from(offsets[lane]),
            );
            let place = match resource.is_swizzled() {
                true => {
                    (index / group * stride + offset / element * element) * group
                        + index % group * element
                        + offset % element
                }
                false => index * stride + offset,
            };
            targets.addresses[lane] = start + place;
            targets.room[lane] = match counts_records {
                true if index < records => u64::MAX,
                true => 0,
                // Until GFX7 the check leaves the scalar offset out.
                false => records
                    .saturating_sub(index * stride + offset + if self.generation < GFX8 { 0 } else { scalar_offset }),
            };
        }
        targets
    }

    fn transfer(&self, transfer: &Transfer, wave: &mut Wave, memory: &mut Memory) -> Result<(), Fault> {
        let (resource, targets, exec) = (Resource::at(wave, self.resource), self.targets(wave), wave.exec());
        let (first, last) = (exec & targets.holding(0), exec & targets.holding((transfer.bytes() - 1) & !3));
        if first != 0 && resource.format() % 16 == 0 && !resource.adds_lane() && targets.space == Space::Device {
            return Err(Fault::new(
                Cause::BadAccess,
                "the buffer's descriptor has no data format, so the hardware would ignore this",
            ));
        }
        if resource.is_swizzled() && targets.space == Space::Device && transfer.bytes() > 4 {
            return Err(Fault::not_modelled("more than a dword of a swizzled buffer"));
        }
        if first == last || transfer.dword(0).is_none() {
            transfer.run(wave, memory, targets.space, last, &targets.addresses)?;
            return transfer.miss(wave, memory, exec & !last);
        }
        // Each dword is checked by itself.
        for (number, dword) in (0..transfer.bytes() / 4).filter_map(|number| Some((number, transfer.dword(number)?))) {
            let inside = exec & targets.holding(4 * number);
            dword.run(
                wave,
                memory,
                targets.space,
                inside,
                &targets.addresses.map(|address| address + 4 * number as u64),
            )?;
            dword.miss(wave, memory, exec & !inside)?;
        }
        Ok(())
    }
}

impl Lowering<'_> {
    pub fn buffer(&self) -> Lowered {
        if self.fields.flag(name::TFE) {
            return Err(self.refused(" with `tfe`"));
        }
        let (address, has_index) = (self.optional_vector(name::ADDRESS)?, self.fields.flag(name::IDXEN));
        let addressing = Addressing {
            resource: self.scalar_at(name::RESOURCE)?,
            scalar_offset: self.scalar_source(name::SOFFSET, Reading::Word)?,
            offset: self.fields.number(name::OFFSET) as u32,
            index_register: address.filter(|_| has_index),
            offset_register: address
                .filter(|_| self.fields.flag(name::OFFEN))
                .map(|first| first + usize::from(has_index)),
            address_pair: address.filter(|_| self.fields.flag(name::ADDR64)),
            generation: self.generation(),
        };
        if self.name.contains("format") {
            let typed = Typed::new(self)?;
            return op(move |wave, memory| typed.run(wave, memory, &addressing));
        }
        let transfer = self.transfer(name::DATA)?;
        op(move |wave, memory| addressing.transfer(&transfer, wave, memory))
    }
}
