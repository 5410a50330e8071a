//! How many registers some code needs.

use crate::isa::tables::MAX_CLASSES;
use crate::isa::{Inst, Machine, Reg};

/// For each class, one more than the highest register that is read or written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterCounts([u32; MAX_CLASSES]);

impl RegisterCounts {
    pub fn add(&mut self, machine: &Machine, inst: &Inst) {
        for Reg { class, index, count } in machine.uses(inst).into_iter().map(|used| used.reg) {
            self.raise_to(class, u32::from(index) + u32::from(count) * u32::from(machine.chip.class(class).step));
        }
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
