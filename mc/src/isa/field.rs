//! The one way into and out of a field's bits. Every value is range-checked here.

use gpuas_isagen::tables::{FieldKind, FieldSpec};
use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;

use super::Reg;

#[derive(Debug, PartialEq, Eq)]
pub struct Field(pub(crate) FieldSpec);

impl std::ops::Deref for Field {
    type Target = FieldSpec;

    fn deref(&self) -> &FieldSpec {
        &self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    Range,
    Alignment,
}

impl Field {
    pub fn is_target(&self) -> bool {
        self.origin.is_some() || self.address
    }

    pub fn mask(&self) -> u128 {
        self.mask
    }

    pub fn low_bit(&self) -> u32 {
        self.mask.trailing_zeros()
    }

    /// What every value must be a multiple of.
    pub fn multiple(&self) -> u64 {
        u64::from(self.align).max(1 << self.shift)
    }

    #[inline]
    pub fn place(&self, raw: u64) -> u128 {
        self.pieces.scatter(raw)
    }

    #[inline]
    pub fn raw(&self, word: u128) -> u64 {
        self.pieces.gather(word)
    }

    /// The bits for `value`, which for a pc-relative field is the distance.
    #[inline]
    pub fn encode(&self, value: i64) -> Result<u128, Misfit> {
        let mut wide = i128::from(value);
        if wide < self.min || wide > self.max {
            wide = self.twin(wide).filter(|twin| (self.min..=self.max).contains(twin)).ok_or(Misfit::Range)?;
        }
        if !self.is_aligned(wide as i64) {
            return Err(Misfit::Alignment);
        }
        Ok(self.place(((wide >> self.shift) as i64).wrapping_add(self.bias) as u64))
    }

    #[inline]
    fn is_aligned(&self, value: i64) -> bool {
        value & ((1 << self.shift) - 1) == 0 && (self.align == 1 || value % i64::from(self.align) == 0)
    }

    /// The other number with the same `wrap` bits.
    fn twin(&self, value: i128) -> Option<i128> {
        let modulus = 1i128 << self.wrap;
        match value {
            _ if self.wrap == 0 => None,
            ..0 => (value >= -modulus / 2).then_some(value + modulus),
            _ => (modulus / 2..modulus).contains(&value).then_some(value - modulus),
        }
    }

    /// None if the bits hold no legal value.
    #[inline]
    pub fn decode(&self, word: u128) -> Option<i64> {
        let raw = self.raw(word);
        let stored = match self.kind {
            FieldKind::Signed if self.width > 0 => i128::from((raw as i64) << (64 - self.width) >> (64 - self.width)),
            _ => i128::from(raw),
        };
        let value = (stored - i128::from(self.bias)) << self.shift;
        (self.min <= value && value <= self.max && self.is_aligned(value as i64)).then_some(value as i64)
    }

    #[inline]
    pub(super) fn register(&self, word: u128) -> Option<Reg> {
        self.decode(word).map(|index| Reg::new(self.class, index as u16, self.count))
    }

    /// "0 to 4095", with hex beside the decimal where the bounds are large.
    pub fn range(&self) -> String {
        let hex = |value: i128| format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs());
        match (self.min, self.max) {
            (min, max) if min == max => min.to_string(),
            (min, max) if max < 256 => format!("{min} to {max}"),
            (min, max) if max > u32::MAX.into() => format!("{} to {}", hex(min), hex(max)),
            (min, max) => format!("{min} to {max} ({} to {})", hex(min), hex(max)),
        }
    }

    pub fn misfit(&self, misfit: Misfit, value: i64, span: Span) -> Diagnostic {
        let multiple = self.multiple();
        match (misfit, self.origin) {
            (Misfit::Range, Some(_)) => {
                Diagnostic::error("E0105", span, format!("this target is too far away: {value} bytes"))
                    .label(format!("the instruction reaches {} to {} bytes", self.min, self.max))
            }
            (Misfit::Range, None) => Diagnostic::error("E0104", span, format!("the value {value} is out of range"))
                .label(format!("must be {}", self.range())),
            (Misfit::Alignment, _) if self.is_target() => {
                Diagnostic::error("E0106", span, "this target is not aligned")
                    .label(format!("a target must be at a multiple of {multiple}"))
            }
            (Misfit::Alignment, _) if self.float.is_some() => {
                Diagnostic::error("E0106", span, format!("the bits {value:#x} do not fit this float immediate"))
                    .label(format!("it holds only the top {} bits; the low {} must be zero", self.width, self.shift))
            }
            (Misfit::Alignment, _) => Diagnostic::error("E0106", span, format!("the value {value} is not aligned"))
                .label(format!("must be a multiple of {multiple}")),
        }
    }
}
