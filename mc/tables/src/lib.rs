//! The compiled form of a description, shared by the compiler and the engine.
//!
//! It holds indexes and no pointers, so a program starts without relocating it.

mod bit_set;
pub mod program;

pub use bit_set::{Variants, Word};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A piece of the one string that holds all text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct Str(pub u32, pub u32);

/// Part of another array: its start and length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct Run(pub u32, pub u32);

impl Run {
    #[inline]
    pub fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.0 as usize..][..self.1 as usize]
    }
}

/// A long list with few different items, each stored once.
#[derive(Clone, Copy)]
pub struct Interned<T: 'static> {
    pub codes: &'static [u16],
    pub items: &'static [T],
}

impl<T> std::ops::Index<usize> for Interned<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, at: usize) -> &T {
        &self.items[usize::from(self.codes[at])]
    }
}

pub const MAX_CLASSES: usize = 20;
pub const MAX_PIECES: usize = 10;

/// Where a value lies in a word: the lowest bit and the width of each piece, low piece first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct Pieces(pub [(u8, u8); MAX_PIECES]);

impl Pieces {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (u8, u8)> + '_ {
        self.0.iter().copied().take_while(|&(_, width)| width != 0)
    }

    /// The lowest bit, if there is only one piece.
    #[inline]
    pub fn single(&self) -> Option<u8> {
        (self.0[1].1 == 0).then_some(self.0[0].0)
    }

    #[inline]
    pub fn gather(&self, word: Word) -> u64 {
        let (mut value, mut at) = (0, 0);
        for (low, width) in self.iter() {
            value |= (word.at(low) & ones(width)) << at;
            at += width;
        }
        value
    }

    #[inline]
    pub fn scatter(&self, mut value: u64) -> Word {
        let mut word = Word::EMPTY;
        for (low, width) in self.iter() {
            word |= Word::placed(value & ones(width), low);
            value = value.unbounded_shr(width.into());
        }
        word
    }
}

#[inline]
pub fn ones(width: u8) -> u64 {
    !u64::MAX.unbounded_shl(width.into())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum Access {
    /// As the enclosing operand says; read if none does.
    #[default]
    Inherit,
    In,
    Out,
    InOut,
}

impl Access {
    #[inline]
    pub fn or(self, enclosing: Self) -> Self {
        if self == Self::Inherit { enclosing } else { self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum FieldKind {
    #[default]
    Unsigned,
    Signed,
    Register,
    Choice,
    Coded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum FloatKind {
    F16,
    F32,
    F64,
    F64High,
}

/// The bits hold `(value >> shift) + bias`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct FieldSpec {
    pub mask: Word,
    pub min: i128,
    pub max: i128,
    pub bias: i64,
    /// The low bits that `shift` or `align` need to be zero.
    pub misaligned: u64,
    /// For a pc-relative field, the offset from the instruction's address to the origin of the distance.
    pub origin: Option<i32>,
    pub pieces: Pieces,
    pub name: u16,
    pub kind: FieldKind,
    pub access: Access,
    pub width: u8,
    pub shift: u8,
    pub class: u8,
    pub count: u8,
    pub covers: u8,
    pub align: u8,
    pub wrap: u8,
    pub float: Option<FloatKind>,
    pub known: bool,
    pub address: bool,
    pub label: bool,
    pub reloc: u8,
    /// The target's number for how the instruction reads the value, or 0 if it reads it as written.
    pub read_as: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum Radix {
    Dec,
    Hex,
    UpperHex,
    Hex64,
    Bin,
}

/// One step of reading, printing or decoding a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum Op {
    End,
    Jump(u32),
    /// A word or punctuation to read.
    Word(u16),
    /// A constant to read, by its place in `numbers`; `true` if it must be a plain literal.
    Constant(u16, bool),
    /// Digits to read as text, because their leading zeros count. Holds a word.
    Digits(u16),
    /// Text to print: its start and length.
    Text(u32, u8),
    Blank,
    Reg(u16),
    Number(u16, Radix),
    Codec(u16),
    Table(u16),
    /// A table whose rows each hold one `Table`, to be read in any order.
    AnyOrder(u16),
    Check(u16),
    /// A table that decodes the field with this name.
    Operand(u16, u8),
}

/// Flags for the modes in which a row is used.
pub mod usage {
    pub const PLAIN: u8 = 1;
    pub const LISTING: u8 = 2;
    pub const EXACT: u8 = 4;
    pub const READ: u8 = 8;
    /// Not a use: marks the decoded row of an operand that is left out.
    pub const ABSENT: u8 = 16;
    /// Not a use: marks a row that is read and is never the printed spelling.
    pub const ALIAS: u8 = 32;
    /// Not a use: marks a row that can be read from no text at all.
    pub const NULLABLE: u8 = 64;
    pub const PRINTED: u8 = PLAIN | LISTING | EXACT;
}

/// Some bits of a word, and their values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct Pattern {
    pub value: Word,
    pub mask: Word,
}

impl Pattern {
    /// Both at once, unless they contradict each other.
    #[inline]
    pub fn and(self, other: Self) -> Option<Self> {
        let agree = !(self.value ^ other.value).overlaps(self.mask & other.mask);
        agree.then_some(Self { value: self.value | other.value, mask: self.mask | other.mask })
    }

    #[inline]
    pub fn fits(&self, word: Word) -> bool {
        (word & self.mask ^ self.value).is_empty()
    }
}

/// One spelling of one row, for one direction. There are tens of thousands, so what many share is kept apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Row {
    pub ops: u32,
    /// An index into the sets of variants. The first set contains every variant.
    pub variants: u16,
    /// For an instruction: where its steps begin in the program that reads or prints it.
    pub program: u16,
    /// For an instruction: its filter if it is read, and its phrase if it is printed. For any row that is decoded: the
    /// pattern of its defaults.
    pub key: u16,
    pub pattern: u16,
    pub tags: u16,
    pub instruction: u16,
    pub bytes: u8,
    /// The length with `long_bit` set, or 0 if there is only one.
    pub long_bytes: u8,
    pub long_bit: u8,
    pub usage: u8,
}

impl Row {
    #[inline]
    pub fn is_nullable(&self) -> bool {
        self.usage & usage::NULLABLE != 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct TableSpec {
    pub rows: Run,
    pub noun: Str,
    /// For decoding: how the field uses its registers.
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub struct CodecUse {
    pub codec: u16,
    pub field: u16,
    pub syntax: u8,
    pub arguments: [i32; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum Argument {
    Bits(Pieces),
    Fixed(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
pub enum Rule {
    Unless { pattern: Pattern, why: Str },
    Call { check: u16, arguments: Run },
}

pub const MAX_ARGUMENTS: usize = 16;

/// A node of a decision tree. With an empty window it is a leaf, and `children` are candidates.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Branch {
    pub children: u32,
    pub count: u16,
    pub window: program::Window,
}

/// Words of up to this many bytes have a hash that no other word of their length has.
pub const SHORT_WORD: usize = 8;

#[inline(always)]
pub fn word_hash(word: &[u8]) -> u64 {
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |hash: u64, part: u64| (hash.rotate_left(23) ^ part).wrapping_mul(MULTIPLIER);
    let half = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    // Loads that overlap need no loop over the bytes.
    match (word.last_chunk(), word.first_chunk().zip(word.last_chunk()), word) {
        (Some(&last), ..) if word.len() > SHORT_WORD => word
            .as_chunks()
            .0
            .iter()
            .fold(mix(0, u64::from_le_bytes(last)), |hash, &chunk| mix(hash, u64::from_le_bytes(chunk))),
        (_, Some((first, last)), _) => mix(0, half(first) << 32 | half(last)),
        (.., []) => 0,
        _ => mix(0, half(&[word[0], word[word.len() / 2], word[word.len() - 1], 0])),
    }
}

/// The slot at which the search for a word begins, among a power of two of them.
#[inline]
pub fn word_slot(hash: u64, slots: usize) -> usize {
    (hash >> 40) as usize & (slots - 1)
}
