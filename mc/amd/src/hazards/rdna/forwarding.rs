//! The partial forwarding hazard. In a wave of 64, GFX11 may forward only half of a result if `exec` changed between
//! two results that one instruction reads soon after.

use gpuas_mc::flow::NodeId;
use gpuas_mc::isa::Reg;

use super::cure::{Cure, Finding};
use crate::codecs::dependency::VA_VDST;
use crate::hazards::facts::{Facts, overlap};
use crate::table::{class, tag};

/// The most vector instructions between the two writes, and between the second write and the read.
const BETWEEN_WRITES: u8 = 2;
const BEFORE_READ: u8 = 4;

/// The most recent vector results.
#[derive(Clone, Default)]
pub struct Results(Vec<Written>);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Written {
    reg: Reg,
    /// The age, counted in vector instructions.
    age: u8,
    /// Its age when a scalar instruction next wrote `exec`.
    exec_changed_at: Option<u8>,
    /// Whether it comes from a different control-flow path than some of the other results.
    is_joined: bool,
    node: NodeId,
}

impl Results {
    pub fn check(&self, then: &Facts) -> Option<Finding> {
        let is_read = |written: &&Written| {
            then.has(tag::VALU) && then.uses.iter().any(|used| used.reads && overlap(used.reg, written.reg).is_some())
        };
        let read = || self.0.iter().filter(is_read);
        let (first, second) = read().find_map(|first| {
            let latest = first.age.checked_sub(first.exec_changed_at? + 1)?.min(BEFORE_READ);
            let ages = first.age.saturating_sub(BETWEEN_WRITES + 1)..=latest;
            Some((first, read().find(|second| ages.contains(&second.age) && second.reg != first.reg)?))
        })?;
        Some(Finding {
            first: first.node,
            reg: Some(first.reg),
            text: ("a vector instruction with another `exec` writes", "a vector instruction reads a new result and"),
            name: "VALUPartialForwardingHazard",
            cure: Cure::Settle(VA_VDST),
            // LLVM takes each operand as a whole.
            agreed: !first.is_joined
                && !second.is_joined
                && !then
                    .uses
                    .iter()
                    .any(|used| [first, second].iter().all(|written| overlap(used.reg, written.reg).is_some())),
        })
    }

    pub fn step(&mut self, facts: &Facts, node: NodeId) {
        if facts.vector_limit() == Some(0) {
            self.0.clear();
        } else if facts.has(tag::VALU) {
            let results = facts.uses.iter().filter(|used| used.writes && used.is_vector()).map(|used| used.reg);
            self.0.retain_mut(|written| {
                written.age += 1;
                written.age <= BETWEEN_WRITES + BEFORE_READ + 1
                    && results.clone().all(|reg| overlap(reg, written.reg) != Some(written.reg))
            });
            self.0.extend(results.map(|reg| Written { reg, age: 0, exec_changed_at: None, is_joined: false, node }));
        } else if facts.has(tag::SALU) && facts.writes(class::EXEC) {
            self.0.iter_mut().for_each(|written| _ = written.exec_changed_at.get_or_insert(written.age));
        }
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let known = self.0.len();
        for &new in &other.0 {
            let joined = Written { is_joined: true, ..new };
            if !self.0.contains(&new) && !self.0.contains(&joined) {
                self.0.push(if known == 0 { new } else { joined });
            }
        }
        self.0.len() > known
    }
}
