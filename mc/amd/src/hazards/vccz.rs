//! `vccz` says whether `vcc` is zero, and before GFX10 LLVM knows two ways in which it can be wrong.

use gpuas_mc::flow::{NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, Hazard, Insertion, Remedy};
use gpuas_mc::isa::{Chip, OperandValue};

use super::counters::Outstanding;
use super::facts::Facts;
use super::queues::{Queue, draining};
use super::waits::wait_for;
use crate::registers::{VCC, VCCZ};
use crate::table::{class, generation, inst, name, tag};

#[derive(Clone, Copy)]
enum Cause {
    /// Before GFX8.
    ScalarLoad,
    HalfWrite,
}

/// What may have made `vccz` stale since all of `vcc` was last written.
#[derive(Clone, Copy, Default)]
pub struct Staleness(Option<(Cause, NodeId)>);

impl Staleness {
    /// Gives the number of instructions that automatic mode adds before this one. The last of them writes `vcc`.
    pub fn check(
        &mut self,
        chip: &Chip,
        counters: &mut Outstanding,
        step: &Step<Facts>,
        found: &mut Vec<Hazard>,
    ) -> u8 {
        let Some((cause, node)) = self.0.take_if(|_| step.facts.uses.iter().any(|used| used.reg == VCCZ)) else {
            return 0;
        };
        let wait = counters.last(Queue::Scalar).map(|_| draining(Queue::Scalar.bit()));
        let rewrite = Insertion(inst::S_MOV_B64, [name::D, name::A].map(|name| (name, OperandValue::Reg(VCC))).into());
        let lines: Vec<_> = wait.into_iter().flat_map(|wait| wait_for(chip, wait)).chain([rewrite]).collect();
        let inserted = if step.mode.automatic { lines.len() as u8 } else { 0 };
        if let Some(wait) = wait.filter(|_| step.mode.automatic) {
            counters.wait(wait);
        }
        let (message, because) = match cause {
            Cause::ScalarLoad => {
                ("a scalar load may have corrupted `vccz`", "this load was in flight after `vcc` was last written")
            }
            Cause::HalfWrite => ("`vccz` may be out of date", "writing half of `vcc` does not update it"),
        };
        found.push(Hazard {
            node: step.node,
            code: "W0913",
            group: DISPUTED,
            message: message.into(),
            label: "tests `vccz`".into(),
            causes: vec![(node, because.into())],
            remedy: Remedy::Insert(lines),
        });
        inserted
    }

    /// `counters` is as the instruction leaves it.
    pub fn update(&mut self, chip: &Chip, counters: &Outstanding, step: &Step<Facts>) {
        let written = step.facts.uses.iter().find(|used| used.writes && used.reg.class == class::VCC);
        if written.is_some_and(|used| used.reg != VCC) {
            self.0 = Some((Cause::HalfWrite, step.node));
        } else if chip.generation >= generation::GFX8 {
            self.0 = self.0.filter(|_| written.is_none());
        } else if written.is_some() || step.facts.has(tag::SMEM) {
            self.0 = counters.last(Queue::Scalar).map(|load| (Cause::ScalarLoad, load));
        }
    }

    pub fn join(&mut self, other: Self) -> bool {
        let changed = self.0.is_none() && other.0.is_some();
        self.0 = self.0.or(other.0);
        changed
    }
}
