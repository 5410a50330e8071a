//! Registers and guards, as the scheduling rules count them.

use gpuas_mc::isa::Reg;

use crate::sass::{TRUE, UNIFORM_ZERO, ZERO, class};

/// One register of any class, in the order of [`Register::CLASSES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u16);

impl Register {
    const PREDICATES: u16 = 256;
    const UNIFORM_PREDICATES: u16 = 264;
    const FLAGS: u16 = 272;
    const UNIFORM: u16 = 273;
    pub const COUNT: usize = (Self::UNIFORM + UNIFORM_ZERO) as usize;
    /// Each register class with its first number, and how many of its registers hold a value.
    const CLASSES: [(u8, u16, u16); 5] = [
        (class::GPR, 0, ZERO),
        (class::PRED, Self::PREDICATES, TRUE),
        (class::UPRED, Self::UNIFORM_PREDICATES, TRUE),
        (class::CC, Self::FLAGS, 1),
        (class::UGPR, Self::UNIFORM, UNIFORM_ZERO),
    ];

    /// The registers of a range, without the zero register and the true predicate.
    pub fn all(reg: Reg) -> impl Iterator<Item = Self> {
        let (_, base, end) = Self::CLASSES.into_iter().find(|known| known.0 == reg.class).unwrap_or_default();
        (reg.index..end.min(reg.index + u16::from(reg.count))).map(move |index| Self(base + index))
    }

    pub fn is_general(self) -> bool {
        self.0 < Self::PREDICATES
    }

    pub fn is_flags(self) -> bool {
        self.0 == Self::FLAGS
    }

    /// The guard that tests it, if it is a predicate.
    pub fn as_guard(self) -> Option<Guard> {
        (Self::PREDICATES..Self::FLAGS).contains(&self.0).then(|| Guard((self.0 - Self::PREDICATES) as u8))
    }

    pub fn reg(self) -> Reg {
        let (class, base, _) = Self::CLASSES.into_iter().rfind(|known| known.1 <= self.0).unwrap_or_default();
        Reg::new(class, self.0 - base, 1)
    }
}

/// A predicate, uniform ones from 8 on, and whether it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard(u8);

impl Guard {
    pub const ALWAYS: Self = Self(TRUE as u8);
    pub const COUNT: usize = 32;
    const NEGATED: u8 = 16;

    pub fn numbered(index: usize) -> Self {
        Self((index % Self::COUNT) as u8)
    }

    /// None unless the register is a predicate.
    pub fn of(reg: Reg) -> Option<Self> {
        let is_true = matches!(reg.class, class::PRED | class::UPRED) && reg.index == TRUE;
        if is_true { Some(Self::ALWAYS) } else { Register::all(reg).next()?.as_guard() }
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The guard's bit in a set of guards.
    pub const fn bit(self) -> u32 {
        1 << self.0
    }

    pub fn is_negated(self) -> bool {
        self.0 & Self::NEGATED != 0
    }

    pub fn opposite(self) -> Self {
        Self(self.0 ^ Self::NEGATED)
    }

    pub fn predicate(self) -> Register {
        Register(Register::PREDICATES + u16::from(self.0 & !Self::NEGATED))
    }
}

/// A source that the reuse cache can keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cacheable {
    pub first: Register,
    pub count: u8,
}

impl Cacheable {
    pub fn is_among(self, registers: &[Register]) -> bool {
        registers.iter().any(|register| (self.first.0..self.first.0 + u16::from(self.count)).contains(&register.0))
    }
}
