//! The barriers of a block.

use gpuas_mc::emulate::{Barrier, Cause, Fault, Memory, each_lane};

use super::Semantics;
use super::lower::{Lowered, Lowering, Run, lanes, simple};
use super::warp::{Predicate, Source, Warp};
use crate::sass::name;

/// The operands of a `BAR`.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub number: Source,
    pub count: Source,
    pub vote: Predicate,
    /// How it combines the votes.
    pub operation: u64,
    pub only_arrives: bool,
}

impl<A: Semantics> Warp<'_, A> {
    /// For the threads that the instruction acts on.
    pub fn arrive(&mut self, Arrival { number, count, vote, operation, only_arrives }: Arrival) -> Barrier {
        let [number, count] = [number, count].map(|source| self.read(source)[self.first()]);
        let (threads, votes) = (Some(count as u16 & 0xfff).filter(|&count| count != 0), self.acting & self.test(vote));
        self.reduction[0] = operation as u32;
        Barrier {
            pc: self.pc as u32,
            number: number as u8 % 16,
            threads,
            only_arrives,
            votes: votes.count_ones() as u8,
        }
    }

    /// The hardware would count the warp though only these lanes have come.
    pub fn check_arrival(&self, barrier: Barrier, arrived: u32, memory: &Memory) -> Result<Barrier, Fault> {
        let absent = each_lane(self.threads.present() & !u64::from(arrived)).next();
        let Some(lane) = absent.filter(|_| memory.has_checks() && barrier.threads.is_none()) else {
            return Ok(barrier);
        };
        Err(Fault::new(Cause::Barrier, "not all threads reach this barrier: some are inactive or have stopped")
            .in_lane(lane))
    }
}

impl<A: Semantics> Lowering<'_, A> {
    /// A count, or whether all or any of the predicates were true.
    pub fn barrier_result(&self) -> Lowered<Run<A>> {
        let (result, predicate) = (self.result()?, self.predicate(name::P).index);
        simple(move |warp| {
            let [operation, votes, threads] = warp.reduction;
            let truth = u32::from(if operation == 1 { votes == threads } else { votes != 0 }).wrapping_neg();
            warp.write(result, &lanes(|_| if operation == 0 { votes } else { truth }));
            warp.set(predicate, truth);
        })
    }
}
