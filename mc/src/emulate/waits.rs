//! Finds a result that is used before the wait for it. The emulator's loads finish at once, and a GPU's do not.

use std::collections::VecDeque;
use std::ops::Range;

use super::{Cause, Facts, Fault, Model, Site};
use crate::isa::Machine;

/// Stalls until a counter is at most `limit`.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub counter: u8,
    pub limit: u8,
}

/// Describes a variable-latency instruction.
#[derive(Clone, Copy, Debug)]
pub struct Late {
    /// Instructions of one queue finish in order.
    pub queue: Option<u8>,
    /// The counter that tracks the instruction until it has finished.
    pub counter: Option<u8>,
    /// A counter that is decremented sooner. It matters only to a wait for an earlier instruction.
    pub other_counter: Option<u8>,
    /// The wait to suggest at the end of a message, such as "`s_waitcnt vmcnt`".
    pub remedy: &'static str,
}

struct Pending {
    halves: Range<usize>,
    lanes: u64,
    late: Late,
    /// The sequence number among the SIMD group's variable-latency instructions.
    number: u64,
    pc: usize,
}

/// The instructions of one queue that a counter tracks. Each entry is a sequence number, or 0 if this counter does not
/// show that the instruction has finished.
struct Counted {
    queue: u8,
    counter: u8,
    numbers: VecDeque<u64>,
}

/// More than any wait can leave outstanding.
const REMEMBERED: usize = 256;

#[derive(Default)]
pub(super) struct Outstanding {
    pending: Vec<Pending>,
    counted: Vec<Counted>,
    started: u64,
}

impl Outstanding {
    #[inline]
    pub fn step(
        &mut self,
        model: &Model,
        machine: Machine,
        facts: &Facts,
        pc: usize,
        acting: u64,
    ) -> Result<(), Fault> {
        facts.waits.iter().for_each(|&wait| self.wait(wait));
        let lanes_of =
            |halves: &Range<usize>| if halves.start / 2 < model.registers.first_scalar { acting } else { u64::MAX };
        let queue = facts.late.and_then(|late| late.queue);
        for touch in &facts.touches {
            let meets = |pending: &&Pending| {
                pending.halves.start < touch.halves.end
                    && touch.halves.start < pending.halves.end
                    && pending.lanes & lanes_of(&touch.halves) != 0
                    && (touch.reads || queue.is_none() || queue != pending.late.queue)
            };
            if let Some(pending) = self.pending.iter().find(meets) {
                let (name, verb) = (machine.register_name(touch.reg), if touch.reads { "read" } else { "overwritten" });
                let fault =
                    Fault::new(Cause::MissingWait, format!("`{name}` is {verb} before {}", pending.late.remedy));
                let fault = fault.also(Site { pc: pending.pc, thread: None }, "writes it some time later");
                return Err(super::each_lane(pending.lanes & acting).take(1).fold(fault, Fault::in_lane));
            }
        }
        let Some(late) = facts.late else { return Ok(()) };
        self.started += 1;
        for touch in facts.touches.iter().filter(|touch| touch.writes) {
            let (halves, lanes) = (touch.halves.clone(), lanes_of(&touch.halves));
            // This result arrives after any pending result that it overwrites, so those can be dropped.
            self.pending.retain(|pending| pending.halves != halves || pending.lanes & !lanes != 0);
            self.pending.push(Pending { halves, lanes, late, number: self.started, pc });
        }
        if let Some(queue) = late.queue {
            late.other_counter.into_iter().for_each(|counter| self.count(queue, counter, 0));
            late.counter.into_iter().for_each(|counter| self.count(queue, counter, self.started));
        }
        Ok(())
    }

    fn count(&mut self, queue: u8, counter: u8, number: u64) {
        match self.counted.iter_mut().find(|counted| (counted.queue, counted.counter) == (queue, counter)) {
            Some(Counted { numbers, .. }) => {
                if numbers.len() == REMEMBERED {
                    let oldest = numbers.pop_front().unwrap_or(0);
                    numbers[0] = numbers[0].max(oldest);
                }
                numbers.push_back(number);
            }
            None => self.counted.push(Counted { queue, counter, numbers: [number].into() }),
        }
    }

    fn wait(&mut self, Wait { counter, limit }: Wait) {
        if limit == 0 {
            self.pending.retain(|pending| pending.late.counter != Some(counter));
        }
        for Counted { queue, numbers, .. } in self.counted.iter_mut().filter(|counted| counted.counter == counter) {
            if let Some(finished) = numbers.drain(..numbers.len().saturating_sub(limit.into())).max() {
                self.pending.retain(|pending| pending.late.queue != Some(*queue) || pending.number > finished);
            }
        }
    }
}
