//! The programs that the matcher and the printer run, shared by the compiler and the engine.
//!
//! They are equivalent to the rows, but flattened and with lookup tables added. Messages and documents use the rows.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::{Radix, Word};

/// One step of reading a line. Numbers are indexes into the arrays of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables::program))]
pub enum Read {
    /// The word by which the row was found. Instructions that differ only in that have one program.
    Mnemonic,
    Word(u16),
    /// `true` if it must be a plain literal.
    Constant(u16, bool),
    Digits(u16),
    Reg(u16),
    Number(u16),
    Codec(u16),
    Check(u16),
    /// Takes the bits of a pattern.
    Fix(u16),
    /// The instruction has at least this length.
    Bytes(u8),
    /// A word and the pattern `present`, or else no text and the pattern `absent`.
    Flag {
        word: u16,
        present: u16,
        absent: u16,
    },
    /// The same for one of `count` names, which may have no way to be absent.
    Name {
        count: u8,
        first: u16,
        absent: Option<u16>,
    },
    /// Calls one of the ways that begin here.
    Choice(u16),
    /// Unless the next atom has one of `sorts`, takes the pattern `absent` in place of the next `count` steps.
    Guard {
        count: u8,
        sorts: u16,
        absent: u16,
    },
    /// Marks a member of an any-order group as read, and loops back to choose again. Fails if it was already marked.
    Once(u8),
    /// Skips the next step if this member has been read, and clears its mark.
    UnlessRead(u8),
    Return,
}

/// One way to read an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct ReadWay {
    /// The sorts that its first atom can have; all of them if it can do without one.
    pub sorts: u64,
    /// The same for all the ways after it.
    pub later: u64,
    /// As in a row, and wide so that there is no padding.
    pub variants: u32,
    /// 0 is the pattern with no bits.
    pub pattern: u16,
    pub steps: u16,
}

/// How deep choices may be nested.
pub const MAX_DEPTH: usize = 8;

/// The sorts and words of a line, or those that a row allows after its mnemonic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Vocabulary {
    pub sorts: u64,
    /// By the low 8 bits of their numbers.
    pub words: [u64; 4],
}

impl Vocabulary {
    pub const ALL: Self = Self { sorts: u64::MAX, words: [u64::MAX; 4] };

    #[inline]
    pub fn add_word(&mut self, word: u16) {
        self.words[usize::from(word / 64 % 4)] |= 1 << (word % 64);
    }

    #[inline]
    pub fn includes(&self, other: &Self) -> bool {
        let words = self.words.iter().zip(&other.words);
        words.fold(other.sorts & !self.sorts, |lacking, (own, other)| lacking | other & !own) == 0
    }

    pub fn with(self, other: Self) -> Self {
        Self { sorts: self.sorts | other.sorts, words: std::array::from_fn(|at| self.words[at] | other.words[at]) }
    }
}

/// What rules a row out before it is tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Filter {
    /// The sorts that must follow the mnemonic.
    pub needs: u64,
    pub allows: Vocabulary,
}

/// A sort is a bit that classifies an atom, used to filter alternatives. Each atom has one or two: registers and words
/// are hashed, and numbers have their own bit.
pub mod sort {
    pub const NUMBER: u64 = 1 << 16;
    pub const OTHER: u64 = 1 << 17;

    #[inline]
    pub fn register(class: u8, count: u8) -> u64 {
        1 << ((u32::from(class) + 5 * u32::from(count)) % 16)
    }

    #[inline]
    pub fn word(word: u16) -> u64 {
        1 << (32 + word % 32)
    }
}

/// A few neighbouring bits of a word, whose value is an index into a list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables::program))]
pub struct Window {
    pub low: u8,
    /// The largest value, one less than a power of two.
    pub last: u8,
}

impl Window {
    /// At most 8 bits.
    pub fn new(low: u8, width: u8) -> Self {
        Self { low, last: crate::ones(width) as u8 }
    }

    #[inline]
    pub fn value(self, word: &Word) -> usize {
        word.at(self.low) as usize & usize::from(self.last)
    }

    pub fn mask(self) -> Word {
        Word::placed(self.last.into(), self.low)
    }
}

/// Part of the one string that holds all text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables::program))]
pub struct Phrase {
    pub start: u32,
    pub length: u8,
    /// Whether a blank comes first, unless the line is empty or ends in one.
    pub blank: bool,
}

/// One step of printing a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables::program))]
pub enum Print {
    /// The row's own phrase. Instructions that differ only in that have one program.
    Mnemonic,
    Text(Phrase),
    Reg(u16),
    Number(u16, Radix),
    Codec(u16),
    Check(u16),
    Bytes(u8),
    /// The phrase that these bits select, counted from this one.
    Name(Window, u16),
    /// Skips `count` steps if the word fits the pattern `absent`.
    Optional {
        count: u8,
        absent: u16,
    },
    /// Uses the first alternative from `first` that prints. The window's bits select an entry of `skips`, which says
    /// how many alternatives can be skipped.
    Choice {
        first: u16,
        window: Window,
        skips: u16,
    },
    Return,
}

/// One way to print an operand. A way with no `usage` ends the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct PrintWay {
    pub variants: u16,
    pub pattern: u16,
    pub steps: u16,
    pub usage: u16,
}

impl PrintWay {
    /// The steps of a way that does nothing.
    pub const SILENT: u16 = 0;
}
