//! How an instruction interprets a constant, and warnings for integers that it reads differently from how they were
//! written.

use gpuas_mc::isa::float::Format;
use gpuas_mc::isa::{Integer, Spelling};
use gpuas_syntax::diag::Group;

pub const MISREAD: Group = Group { name: "misread-constant", by_default: true };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    B32,
    /// A literal is zero-extended.
    B64,
    F16,
    F32,
    /// A literal is the high half.
    F64,
    /// A literal is sign-extended.
    I64,
    I16,
    I24,
    U24,
    /// A source of `v_cndmask_b32`, which takes a float's modifiers and need not be a float.
    Selected,
    /// Held in 32 bits, with its sign.
    B16,
    Bf16,
    /// For this type and the next, a float sets only the low half, and an integer sets both halves.
    PackedF16,
    PackedBf16,
    /// A half for which an integer never becomes an inline float.
    ComparedF16,
    /// A pair of halves that an inline float gives the same value.
    RepeatedF16,
}

impl Type {
    /// As operands.isa numbers them.
    pub fn numbered(number: i32) -> Self {
        use Type::*;
        [
            B32,
            B64,
            F16,
            F32,
            F64,
            I64,
            I16,
            I24,
            U24,
            Selected,
            B16,
            Bf16,
            PackedF16,
            PackedBf16,
            ComparedF16,
            RepeatedF16,
        ][number as usize]
    }

    /// The width of the integers that the operand takes.
    pub fn width(self) -> u32 {
        match self {
            Self::F16 | Self::ComparedF16 | Self::I16 | Self::B16 | Self::Bf16 => 16,
            Self::B64 | Self::F64 | Self::I64 => 64,
            _ => 32,
        }
    }

    /// The width of the bit patterns that hold its constants.
    pub fn held_width(self) -> u32 {
        if self == Self::B16 { 32 } else { self.width() }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::ComparedF16 | Self::F32 | Self::F64 | Self::Bf16) || self.is_packed()
    }

    pub fn is_packed(self) -> bool {
        matches!(self, Self::PackedF16 | Self::RepeatedF16 | Self::PackedBf16)
    }

    pub fn is_long_integer(self) -> bool {
        matches!(self, Self::B64 | Self::I64)
    }

    pub fn takes_modifiers(self) -> bool {
        self.is_float() || self == Self::Selected
    }

    /// The format of a float that is written for it.
    pub fn format(self) -> Format {
        match self {
            Self::F16 | Self::ComparedF16 | Self::PackedF16 | Self::RepeatedF16 => Format::F16,
            Self::Bf16 | Self::PackedBf16 => Format::Bf16,
            Self::B64 | Self::F64 | Self::I64 => Format::F64,
            _ => Format::F32,
        }
    }

    /// What the hardware makes of an integer in a literal, if that is not what was written.
    pub fn misread(self, integer: Integer) -> Option<String> {
        let Integer { value, spelling } = integer;
        let low = |width: u32| value & ((1 << width) - 1);
        let signed = |width: u32| value << (64 - width) >> (64 - width);
        let is_pattern = |width| spelling == Spelling::Bits && value == low(width);
        Some(match self {
            Self::B64 if value != low(32) => format!(
                "a literal is zero-extended here, so {value} becomes {:#018x}; {}",
                low(32),
                if super::constant::INLINE_INTEGERS.contains(&value) {
                    "a plain number, or a symbol that is defined above, is inline and keeps its sign"
                } else {
                    "put the two halves into a register pair"
                }
            ),
            Self::I64 if value != signed(32) => {
                format!("a literal is sign-extended here, so {value:#x} becomes {}", signed(32))
            }
            Self::I16 if value != signed(16) && !is_pattern(16) => {
                format!("this 16-bit constant is sign-extended, so {value} becomes {}", signed(16))
            }
            Self::I24 if signed(32) != signed(24) && !is_pattern(24) => {
                format!("this operand has 24 bits and a sign, so {value} becomes {}", signed(24))
            }
            Self::U24 if value != low(24) => {
                format!("this operand has 24 bits and no sign, so {value} becomes {}", low(24))
            }
            Self::F16 | Self::ComparedF16 if value != low(16) && value != signed(16) => {
                format!("a half has 16 bits, so {value:#x} becomes {:#x}", low(16))
            }
            _ if self.is_float() && !self.may_be_float_bits(integer) => format!(
                "an integer is taken as the bits of a float here, so this is not {value}.0; \
                 write `{value}.0`, or hex if the bits are meant"
            ),
            _ => return None,
        })
    }

    fn may_be_float_bits(self, Integer { value, spelling }: Integer) -> bool {
        let smallest_normal = match self.format() {
            Format::Bf16 => 1 << 7,
            Format::F16 => 1 << 10,
            Format::F32 => 1 << 23,
            Format::F64 => 1 << 20,
        };
        match spelling {
            Spelling::Bits => true,
            Spelling::Number => value == 0,
            // A minus sign does not negate the float that some bits stand for.
            Spelling::Computed => value == 0 || value >= smallest_normal || !super::constant::fits(value, 32),
        }
    }
}

/// For the fields that no codec reads.
pub fn misread(read_as: u8, integer: Integer) -> Option<(Group, String)> {
    Type::numbered(read_as.into()).misread(integer).map(|message| (MISREAD, message))
}
