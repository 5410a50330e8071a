//! Small sets of bits: an instruction's word, and the variants on which a row holds.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Not};

use zerocopy::{FromBytes, Immutable, IntoBytes};

// The limbs are written out, so that no build has a loop over them.
macro_rules! bit_set {
    ($(#[$doc:meta])* $name:ident, $count:literal: $($limb:literal)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, FromBytes, IntoBytes, Immutable)]
        #[cfg_attr(feature = "bake", derive(databake::Bake), databake(path = tables))]
        #[repr(transparent)]
        pub struct $name(pub [u64; $count]);

        impl $name {
            pub const BITS: usize = 64 * $count;
            pub const EMPTY: Self = Self([0; $count]);
            pub const ALL: Self = Self([u64::MAX; $count]);

            #[inline]
            pub const fn bit(bit: u8) -> Self {
                Self([$(((bit / 64 == $limb) as u64) << (bit % 64)),*])
            }

            #[inline(always)]
            pub fn has(&self, bit: u8) -> bool {
                self.0.get(usize::from(bit / 64)).is_some_and(|limb| limb >> (bit % 64) & 1 == 1)
            }

            #[inline(always)]
            pub const fn is_empty(self) -> bool {
                0 $(| self.0[$limb])* == 0
            }

            #[inline(always)]
            pub const fn overlaps(self, other: Self) -> bool {
                0 $(| self.0[$limb] & other.0[$limb])* != 0
            }

            #[inline(always)]
            pub fn includes(self, other: Self) -> bool {
                !other.overlaps(!self)
            }

            /// The lowest bit that is set, in a set that has one.
            pub const fn first(self) -> u8 {
                $(if self.0[$limb] != 0 { return 64 * $limb + self.0[$limb].trailing_zeros() as u8; })*
                0
            }

            pub fn count_ones(self) -> u32 {
                self.0.iter().map(|limb| limb.count_ones()).sum()
            }

            /// The bits that are set, lowest first.
            pub fn ones(self) -> impl Iterator<Item = u8> + Clone {
                (0..Self::BITS).map(|bit| bit as u8).filter(move |&bit| self.has(bit))
            }
        }

        impl Not for $name {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                Self([$(!self.0[$limb]),*])
            }
        }

        impl FromIterator<u8> for $name {
            fn from_iter<I: IntoIterator<Item = u8>>(bits: I) -> Self {
                bits.into_iter().fold(Self::EMPTY, |set, bit| set | Self::bit(bit))
            }
        }

        impl fmt::LowerHex for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                let top = self.0.iter().rposition(|&limb| limb != 0).unwrap_or(0);
                fmt::LowerHex::fmt(&self.0[top], out)?;
                self.0[..top].iter().rev().try_for_each(|limb| write!(out, "{limb:016x}"))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                write!(out, "{self:#x}")
            }
        }

        operator!($name, BitAnd bitand BitAndAssign bitand_assign &, $($limb)*);
        operator!($name, BitOr bitor BitOrAssign bitor_assign |, $($limb)*);
        operator!($name, BitXor bitxor BitXorAssign bitxor_assign ^, $($limb)*);
    };
}

macro_rules! operator {
    ($name:ident, $trait:ident $method:ident $assign_trait:ident $assign:ident $operator:tt, $($limb:literal)*) => {
        impl $trait for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self([$(self.0[$limb] $operator other.0[$limb]),*])
            }
        }

        impl $assign_trait for $name {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = *self $operator other;
            }
        }
    };
}

bit_set! {
    /// An instruction's bytes, lowest first, and above them any metadata that is stored beside it.
    Word, 3: 0 1 2
}

bit_set! {
    /// A variant is a chip in one of its stages, and has the bit `chip * stages + stage`.
    Variants, 4: 0 1 2 3
}

impl Word {
    /// The length of the longest instruction, which leaves 32 bits for metadata.
    pub const MAX_BYTES: u8 = 20;

    /// The bits of the first `bytes`.
    #[inline]
    pub fn mask_of_bytes(bytes: u8) -> Self {
        let limb = |first: u8| crate::ones(8 * bytes.saturating_sub(first).min(8));
        Self([limb(0), limb(8), limb(16)])
    }

    /// The same as `|`, for constants.
    pub const fn union(self, Self([low, middle, high]): Self) -> Self {
        Self([self.0[0] | low, self.0[1] | middle, self.0[2] | high])
    }

    /// The 64 bits from `low` up.
    #[inline(always)]
    pub fn at(&self, low: u8) -> u64 {
        let limb = |index: u8| u128::from(self.0.get(usize::from(index)).copied().unwrap_or(0));
        ((limb(low / 64 + 1) << 64 | limb(low / 64)) >> (low % 64)) as u64
    }

    /// `value << low`
    #[inline]
    pub const fn placed(value: u64, low: u8) -> Self {
        let wide = (value as u128) << (low % 64);
        let (first, second) = (wide as u64, (wide >> 64) as u64);
        Self(match low / 64 {
            0 => [first, second, 0],
            1 => [0, first, second],
            _ => [0, 0, first],
        })
    }

    /// Reads as many of the bytes as fit in a word.
    #[inline]
    pub fn from_le_bytes(bytes: &[u8]) -> Self {
        let limb = |at: usize| match bytes.get(at..).unwrap_or_default() {
            rest if let Some(&whole) = rest.first_chunk() => u64::from_le_bytes(whole),
            rest => rest.iter().rfold(0, |limb, &byte| limb << 8 | u64::from(byte)),
        };
        Self([limb(0), limb(8), limb(16)])
    }

    #[inline(always)]
    pub fn to_le_bytes(self) -> [u8; 24] {
        zerocopy::transmute!([self.0[0].to_le(), self.0[1].to_le(), self.0[2].to_le()])
    }

    pub fn low_u128(self) -> u128 {
        u128::from(self.0[1]) << 64 | u128::from(self.0[0])
    }
}

impl From<u64> for Word {
    #[inline]
    fn from(bits: u64) -> Self {
        Self([bits, 0, 0])
    }
}

impl From<u128> for Word {
    #[inline]
    fn from(bits: u128) -> Self {
        Self([bits as u64, (bits >> 64) as u64, 0])
    }
}
