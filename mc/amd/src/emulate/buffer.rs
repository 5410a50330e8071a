//! Buffer instructions.

use gpuas_mc::emulate::{Cause, Fault, Group, Memory, Space, lanes_where};

use super::formats::Typed;
use super::launch::SCRATCH_ADDRESS;
use super::lower::{Lowered, Lowering, Reading, op};
use super::transfer::Transfer;
use super::wave::{LANES, Lanes, Scalar, Wave};
use crate::codecs::split_format;
use crate::object::allocation::lanes;
use crate::table::generation::{GFX8, GFX9, GFX10, GFX11};
use crate::table::name;
use gpuas_mc::isa::Chip;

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
    pub fn format(self, chip: &Chip) -> u64 {
        match chip.generation {
            GFX10 => format_of(chip, self.field(108, 7)),
            GFX11.. => format_of(chip, self.field(108, 6)),
            _ => self.field(111, 4) | self.field(108, 3) << 4,
        }
    }

    /// The bytes that stay together, if it is swizzled.
    fn swizzled_element(self, chip: &Chip) -> Option<u64> {
        match chip.generation {
            GFX11.. => Some(self.field(62, 2)).filter(|&size| size != 0).map(|size| 2 << size),
            GFX9.. => (self.field(63, 1) == 1).then_some(4),
            _ => (self.field(63, 1) == 1).then(|| 2 << self.field(115, 2)),
        }
    }

    /// On RDNA, the bytes left in the buffer from this position, under the bounds check that the descriptor selects.
    fn room(self, chip: &Chip, index: u64, offset: u64, scalar_offset: u64) -> u64 {
        let is_indexed = self.stride() != 0 && self.swizzled_element(chip).is_some();
        match self.field(124, 2) {
            2 if self.records() != 0 => u64::MAX,
            3 if !is_indexed => self.records().saturating_sub(offset + scalar_offset),
            _ if index >= self.records() => 0,
            1 => u64::MAX,
            _ => self.stride().saturating_sub(offset),
        }
    }

    fn adds_lane(self) -> bool {
        self.field(119, 1) == 1
    }
}

/// The data format that a field of an instruction stands for, and above it the number format.
pub fn format_of(chip: &Chip, field: u64) -> u64 {
    split_format(chip, field).map_or(0, |(data, numbers)| data | numbers << 4)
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
    pub chip: &'static Chip,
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
                offsets.map(|offset| offset.wrapping_add(((start - SCRATCH_ADDRESS) / lanes(self.chip)) as u32).into());
            return Targets { space: Space::Private, addresses, room: [u64::MAX; LANES] };
        }
        let (generation, element) = (self.chip.generation, resource.swizzled_element(self.chip));
        let counts_records = stride != 0
            && match generation {
                ..GFX8 => true,
                GFX8 => element.is_some(),
                _ => self.index_register.is_some() || resource.adds_lane(),
            };

        let (group, indexes) = (8 << resource.field(117, 2), register(self.index_register));
        let mut targets = Targets { space: Space::Device, addresses: [0; LANES], room: [0; LANES] };
        for lane in 0..LANES {
            let (index, offset) = (
                u64::from(indexes[lane]) + if resource.adds_lane() { lane as u64 } else { 0 },
                u64::from(offsets[lane]),
            );
            let place = match element {
                Some(element) => {
                    (index / group * stride + offset / element * element) * group
                        + index % group * element
                        + offset % element
                }
                None => index * stride + offset,
            };
            targets.addresses[lane] = start + place;
            targets.room[lane] = match counts_records {
                _ if generation >= GFX10 => resource.room(self.chip, index, offset, scalar_offset),
                true if index < records => u64::MAX,
                true => 0,
                // Until GFX7 the check leaves the scalar offset out.
                false => {
                    records.saturating_sub(index * stride + offset + if generation < GFX8 { 0 } else { scalar_offset })
                }
            };
        }
        targets
    }

    fn transfer(&self, transfer: &Transfer, wave: &mut Wave, memory: &mut Memory) -> Result<(), Fault> {
        let (resource, targets, exec) = (Resource::at(wave, self.resource), self.targets(wave), wave.exec());
        let (first, last) = (exec & targets.holding(0), exec & targets.holding((transfer.bytes() - 1) & !3));
        if first != 0 && resource.format(self.chip) % 16 == 0 && !resource.adds_lane() && targets.space == Space::Device
        {
            return Err(Fault::new(
                Cause::BadAccess,
                "the buffer's descriptor has no data format, so the hardware would ignore this",
            ));
        }
        if resource.swizzled_element(self.chip).is_some() && targets.space == Space::Device && transfer.bytes() > 4 {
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
            chip: self.machine.chip,
        };
        if self.name.contains("format") {
            let typed = Typed::new(self)?;
            return op(move |wave, memory| typed.run(wave, memory, &addressing));
        }
        let transfer = self.transfer(name::DATA)?;
        op(move |wave, memory| addressing.transfer(&transfer, wave, memory))
    }
}
