//! Registers as values.

use gpuas_mc::isa::Reg;

/// A register or a range of consecutive registers. It is valid only for the target that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub(crate) Reg);

impl Register {
    /// Another register of the same kind.
    #[must_use]
    pub fn with_index(self, index: u16) -> Self {
        Self(Reg { index, ..self.0 })
    }

    /// The range of `count` registers that starts at this register.
    #[must_use]
    pub fn with_count(self, count: u8) -> Self {
        Self(Reg { count, ..self.0 })
    }

    /// Identifies the register file. Register halves that have their own names count as a separate file. The number may
    /// change between versions of gpuas.
    pub fn kind(self) -> u8 {
        self.0.class
    }

    /// The index of the first register in its register file.
    pub fn index(self) -> u16 {
        self.0.index
    }

    /// How many registers it has.
    pub fn count(self) -> u8 {
        self.0.count
    }

    /// For the C library, which passes registers as numbers.
    #[doc(hidden)]
    pub fn from_parts(kind: u8, index: u16, count: u8) -> Self {
        Self(Reg::new(kind, index, count))
    }
}
