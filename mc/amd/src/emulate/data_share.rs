//! The local data share.

use gpuas_mc::emulate::{Access, Cause, Fault, Group, Space, each_lane, in_lanes};

use super::lower::{Lowered, Lowering, op, simple};
use super::transfer::{Action, Element, Transfer, atomic_named};
use super::wave::{LANES, Lanes, M0, Wave};
use crate::table::generation::GFX9;
use crate::table::{inst, name, tag};

impl Lowering<'_> {
    pub fn data_share(&self) -> Lowered {
        match self.inst.id {
            _ if self.fields.flag(name::GDS) => Err(self.refused(" on the global data share")),
            inst::DS_NOP => simple(|_| {}),
            inst::DS_APPEND | inst::DS_CONSUME => self.counter(),
            _ if self.inst.has(tag::PERMUTES) => self.permutation(),
            _ => self.shared_access(),
        }
    }

    /// The transfers that an LDS instruction makes, each with its offset in bytes.
    fn shared_transfers(&self) -> Lowered<Vec<(Transfer, u32)>> {
        let (verb, rest) = self.name["ds_".len()..].split_once('_').ok_or_else(|| self.unknown())?;
        let element = || Element::named(rest.trim_start_matches("addtid_")).ok_or_else(|| self.unknown());
        let (result, data, data1) =
            (self.optional_vector(name::D)?, self.optional_vector(name::DATA)?, self.optional_vector(name::DATA1)?);
        let offsets = match self.fields.find(name::OFFSET) {
            Some(_) => vec![name::OFFSET],
            None => vec![name::OFFSET0, name::OFFSET1],
        };
        let is_double = offsets.len() == 2;
        let transfer = |(number, offset): (usize, u16)| {
            let (from, into) = ([data, data1][number], |bytes: usize| result.map(|first| first + number * bytes / 4));
            let action = match from {
                None if verb.starts_with("read") => {
                    Action::Load { element: element()?, into: into(element()?.bytes).ok_or_else(|| self.unknown())? }
                }
                None => return Err(self.unknown()),
                Some(from) if verb.starts_with("write") => Action::Store { element: element()?, from },
                Some(from) => {
                    let atomic = atomic_named(&self.name["ds_".len()..]).ok_or_else(|| self.unknown())?;
                    // In `ds_cmpst` the value to compare with comes first.
                    let second = data1.unwrap_or(from);
                    let operands = if verb == "cmpst" { [second, from] } else { [from, second] };
                    Action::Update { atomic, operands, into: into(atomic.bytes) }
                }
            };
            let transfer = self.transfer_of(action);
            let unit = if !is_double {
                1
            } else if verb.ends_with("st64") {
                64 * transfer.bytes()
            } else {
                transfer.bytes()
            };
            Ok((transfer, (self.fields.number(offset) as usize * unit) as u32))
        };
        offsets.into_iter().enumerate().map(transfer).collect()
    }

    fn shared_access(&self) -> Lowered {
        let (transfers, address, is_bounded) =
            (self.shared_transfers()?, self.optional_vector(name::ADDRESS)?, self.generation() < GFX9);
        op(move |wave, memory| {
            let own: Lanes = match address {
                Some(index) => wave.vectors[index],
                None => std::array::from_fn(|lane| (wave.scalars[M0] & 0xffff) + 4 * lane as u32),
            };
            transfers.iter().try_for_each(|(transfer, offset)| {
                let addresses = in_lanes(|lane| u64::from(own[lane].wrapping_add(*offset)));
                if is_bounded {
                    check_limit(wave, &addresses, transfer.bytes())?;
                }
                transfer.run(wave, memory, Space::Threadgroup, wave.exec(), &addresses)
            })
        })
    }

    /// Adds or subtracts the number of active lanes, and gives them all the old value.
    fn counter(&self) -> Lowered {
        let (result, offset, adds) =
            (self.vector_at(name::D)?, self.fields.number(name::OFFSET), self.inst.id == inst::DS_APPEND);
        op(move |wave, memory| {
            let (count, address, mut old) =
                (u64::from(wave.exec().count_ones()), [u64::from(wave.scalars[M0] & 0xffff) + offset], [0]);
            let new = |_, old: u64| if adds { old + count } else { old.wrapping_sub(count) };
            memory.update(Access::new(Space::Threadgroup, count.min(1), &address, 4), Some(&mut old), new)?;
            wave.set_vector(result, &[old[0]; LANES]);
            Ok(())
        })
    }
}

fn check_limit(wave: &Wave, addresses: &Lanes<u64>, bytes: usize) -> Result<(), Fault> {
    let limit = wave.scalars[M0];
    let beyond = each_lane(if limit == u32::MAX { 0 } else { wave.exec() })
        .find(|&lane| addresses[lane] + bytes as u64 > limit.into());
    beyond.map_or(Ok(()), |lane| {
        let message =
            format!("an access at threadgroup+{} is beyond the {limit} bytes that `m0` allows", addresses[lane]);
        Err(Fault::new(Cause::BadAccess, message).in_lane(lane))
    })
}
