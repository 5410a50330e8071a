//! Finds the resources that limit occupancy, and how far each must drop to allow more waves.

use crate::backend::{Needs, Selection};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// One of [`Needs::registers`].
    Registers(usize),
    SharedMemory,
    WorkgroupSize,
}

pub struct Limit {
    pub resource: Resource,
    pub amount: u32,
    /// The largest amount that would allow more waves if nothing else limited them, and that number of waves.
    pub gain: Option<(u32, u32)>,
}

pub struct Occupancy {
    pub waves: u32,
    /// The occupancy of a kernel that needs no resources.
    pub most: u32,
    pub limits: Vec<Limit>,
}

impl Occupancy {
    pub(super) fn of(selection: &Selection, needs: &Needs) -> Self {
        let waves_with = |needs: &Needs| (selection.target.pipeline.occupancy)(selection.machine.chip, needs);
        let (waves, most) = (waves_with(needs), waves_with(&Needs::default()));
        let bare = Needs { threads: needs.threads.clone(), ..Needs::default() };
        let alone = |resource, amount| {
            let mut needs = bare.clone();
            *(if let Resource::Registers(file) = resource {
                &mut needs.registers[file]
            } else {
                &mut needs.shared_bytes
            }) = amount;
            waves_with(&needs)
        };
        let amounts = [
            (Resource::Registers(0), needs.registers[0]),
            (Resource::Registers(1), needs.registers[1]),
            (Resource::SharedMemory, needs.shared_bytes),
        ];
        let binding = amounts.into_iter().filter(|&(resource, amount)| alone(resource, amount) < waves_with(&bare));
        let tightest = binding.clone().map(|(resource, amount)| alone(resource, amount)).min();
        let limit = |(resource, amount): (Resource, u32)| {
            // Occupancy is monotonic in the amount, so search for the answer bit by bit from the top.
            let gains = |less: u32| less < amount && alone(resource, less) > alone(resource, amount);
            let less =
                (0..u32::BITS).rev().fold(0, |less, bit| if gains(less | 1 << bit) { less | 1 << bit } else { less });
            Limit { resource, amount, gain: Some((less, alone(resource, less))) }
        };
        let mut limits: Vec<Limit> =
            binding.filter(|&(resource, amount)| Some(alone(resource, amount)) == tightest).map(limit).collect();
        if let Some(threads) = needs.threads.as_ref().filter(|_| waves < most && waves == waves_with(&bare)) {
            limits.push(Limit { resource: Resource::WorkgroupSize, amount: *threads.end(), gain: None });
        }
        Self { waves, most, limits }
    }
}
