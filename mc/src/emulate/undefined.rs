//! Finds values that come from registers or memory that were never written.
//!
//! Each SIMD group has a twin that runs in step with it. The group starts with zeros and the twin with garbage, so they
//! differ exactly where a result depends on what was never written. No instruction needs a rule of its own, and a value
//! that is masked or selected away is never reported.

use super::access::mask_of;
use super::{Access, Cause, Facts, Fault, Group, Model, Registers, Site, Space, each_lane};
use crate::isa::Machine;

/// What registers and memory hold before they are written.
#[derive(Clone, Copy)]
pub enum Fill<'a> {
    Zero,
    Garbage,
    /// From a state file. Memory is zero.
    Given(&'a Registers),
}

impl Fill<'_> {
    /// Garbage has no byte that is zero, and is a large float, so that a sum does not round it away.
    #[inline]
    pub fn word(self, index: usize) -> u32 {
        match self {
            Self::Garbage => (index as u32).wrapping_mul(0x9e37_79b1).rotate_left(7) & 0x80ff_bfff | 0x4d01_4101,
            _ => 0,
        }
    }

    pub fn lanes<const N: usize>(self, register: usize) -> [u32; N] {
        std::array::from_fn(|lane| match self {
            Self::Given(given) => given.values[register * N + lane],
            _ => self.word(register * N + lane),
        })
    }

    /// For a bit in each lane.
    pub fn mask(self) -> u64 {
        if matches!(self, Self::Garbage) { u64::MAX } else { 0 }
    }
}

#[cold]
pub(super) fn reaches(what: &str, lane: usize) -> Fault {
    Fault::new(Cause::Undefined, format!("a value that was never written reaches {what}")).in_lane(lane)
}

/// The memory accesses of a group in one instruction, recorded for comparison with its twin's.
#[derive(Default)]
pub(super) struct Trail {
    /// For each access its lanes, then its addresses.
    addresses: Vec<u64>,
    values: Vec<u32>,
    addresses_read: usize,
    values_read: usize,
}

impl Trail {
    pub fn clear(&mut self) {
        self.addresses.clear();
        self.values.clear();
        (self.addresses_read, self.values_read) = (0, 0);
    }

    pub fn push(&mut self, access: &Access) {
        self.addresses.push(access.lanes);
        self.addresses.extend_from_slice(access.addresses);
    }

    pub fn push_values(&mut self, values: &[u32]) {
        self.values.extend_from_slice(values);
    }

    pub fn compare(&mut self, access: &Access) -> Result<(), Fault> {
        let own = self.addresses.get(self.addresses_read..).and_then(|rest| rest.get(..=access.addresses.len()));
        self.addresses_read += 1 + access.addresses.len();
        let differing = match own {
            Some([lanes, addresses @ ..]) if *lanes == access.lanes && addresses == access.addresses => None,
            Some([lanes, addresses @ ..]) if *lanes == access.lanes => {
                each_lane(*lanes).find(|&lane| addresses[lane] != access.addresses[lane])
            }
            _ => each_lane(own.map_or(0, |own| own[0]) ^ access.lanes).next(),
        };
        differing.map_or(Ok(()), |lane| Err(reaches("an address", lane)))
    }

    /// Fails if the twin has left an access out.
    pub fn end(&self) -> Result<(), Fault> {
        let lanes = self.addresses.get(self.addresses_read);
        lanes.map_or(Ok(()), |lanes| Err(reaches("an address", lanes.trailing_zeros() as usize)))
    }

    pub fn take_values(&mut self, count: usize) -> &[u32] {
        self.values_read += count;
        &self.values[self.values_read - count..self.values_read]
    }

    pub fn compare_values(&mut self, access: &Access, values: &[u32]) -> Result<(), Fault> {
        let own = self.take_values(values.len());
        let differs =
            |&lane: &usize| access.words(lane).any(|(_, size, at)| (own[at] ^ values[at]) & mask_of(size) != 0);
        each_lane(access.lanes).find(differs).map_or(Ok(()), |lane| Err(reaches("a buffer", lane)))
    }
}

/// Where a register's value comes from, if the twin's turns out to differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Sound,
    Unwritten,
    Register { index: u16, pc: u32 },
    Load { space: Space, pc: u32 },
}

pub(super) struct Twin<'a> {
    pub group: Box<dyn Group + 'a>,
    origins: Vec<Origin>,
}

impl<'a> Twin<'a> {
    pub fn new(model: &Model, group: Box<dyn Group + 'a>) -> Self {
        Self { group, origins: vec![Origin::Unwritten; model.registers.count] }
    }

    /// The origin of the next instruction's first source that differs between the group and its twin.
    #[inline]
    pub fn origin_of_sources(&mut self, group: &dyn Group, facts: &Facts, acting: u64) -> Origin {
        for index in facts.touches.iter().filter(|touch| touch.reads).flat_map(|touch| touch.registers()) {
            if self.origins.get(index).is_none_or(|&origin| origin == Origin::Sound) {
                continue;
            }
            match group.register(index).zip(self.group.register(index)).filter(|(own, other)| own != other) {
                None => self.origins[index] = Origin::Sound,
                Some((own, other)) if each_lane(acting).any(|lane| own.in_lane(lane) != other.in_lane(lane)) => {
                    return match self.origins[index] {
                        Origin::Unwritten => Origin::Register { index: index as u16, pc: group.pc() as u32 },
                        origin => origin,
                    };
                }
                Some(_) => {}
            }
        }
        Origin::Sound
    }

    pub fn pass_on(&mut self, facts: &Facts, origin: Origin) {
        for touch in facts.touches.iter().filter(|touch| touch.writes && origin != Origin::Sound) {
            self.origins.get_mut(touch.registers()).into_iter().for_each(|origins| origins.fill(origin));
        }
    }
}

impl Origin {
    pub fn explain(self, fault: Fault, model: &Model, machine: Machine) -> Fault {
        let (pc, does) = match self {
            _ if fault.0.other.is_some() || fault.0.cause == Cause::NotModelled => return fault,
            Self::Register { index, pc } => {
                let name =
                    (model.registers.name)(index.into()).map(|reg| machine.register_name(reg)).unwrap_or_default();
                (pc, format!("reads `{name}`, which was never written"))
            }
            Self::Load { space: Space::Private, pc } => (pc, "loads it from the thread's own memory".into()),
            Self::Load { pc, .. } => (pc, "loads it from threadgroup memory".into()),
            Self::Sound | Self::Unwritten => return fault,
        };
        fault.also(Site { pc: pc as usize, thread: None }, does)
    }
}
