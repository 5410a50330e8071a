//! How many registers some code needs.

use crate::isa::tables::MAX_CLASSES;
use crate::isa::{Inst, Machine, Reg};

/// For each class, one more than the highest register that is read or written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCounts([u32; MAX_CLASSES]);

impl RegisterCounts {
    pub fn add(&mut self, machine: &Machine, inst: &Inst) {
        machine.uses(inst).iter().for_each(|used| self.raise_to(used.reg.class, machine.chip.end_of(used.reg)));
    }

    pub fn raise(&mut self, reg: Reg) {
        self.raise_to(reg.class, u32::from(reg.index) + u32::from(reg.count));
    }

    fn raise_to(&mut self, class: u8, end: u32) {
        self.0[usize::from(class)] = self.of(class).max(end);
    }

    /// The larger of the two counts for each class.
    #[must_use]
    pub fn with(self, other: &Self) -> Self {
        Self(std::array::from_fn(|class| self.0[class].max(other.0[class])))
    }

    pub fn of(&self, class: u8) -> u32 {
        self.0[usize::from(class)]
    }
}
