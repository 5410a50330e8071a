//! Registers as values.

use gpuas_mc::isa::Reg;

/// A register or a run of them. It is only for the target that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub(crate) Reg);

impl Register {
    /// Another register of the same kind.
    #[must_use]
    pub fn with_index(self, index: u16) -> Self {
        Self(Reg { index, ..self.0 })
    }

    /// The run of `count` registers that starts here.
    #[must_use]
    pub fn with_count(self, count: u8) -> Self {
        Self(Reg { count, ..self.0 })
    }

    /// A number that is the same for the registers of one file. Halves that have names of their own count as a file.
    /// It may differ in another version of gpuas.
    pub fn kind(self) -> u8 {
        self.0.class
    }

    /// The number of its first register in that file.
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
