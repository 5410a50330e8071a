//! Encodes and decodes field values. All values pass through here, and are range-checked.

use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;
use gpuas_tables::{FieldKind, FieldSpec};

use super::{Reg, Word};

#[derive(Debug, PartialEq, Eq)]
pub struct Field(pub FieldSpec);

impl std::ops::Deref for Field {
    type Target = FieldSpec;

    #[inline]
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

    pub fn mask(&self) -> Word {
        self.mask
    }

    /// What every value must be a multiple of.
    #[inline]
    pub fn multiple(&self) -> u64 {
        self.misaligned + 1
    }

    #[inline(always)]
    pub fn place(&self, raw: u64) -> Word {
        match self.pieces.single() {
            // A piece that crosses the end of a limb continues at the start of the next.
            Some(low) => Word([raw.rotate_left(low.into()); 3]) & self.mask,
            None => self.pieces.scatter(raw),
        }
    }

    #[inline(always)]
    pub fn raw(&self, word: Word) -> u64 {
        match self.pieces.single() {
            Some(low) => {
                let Word([first, second, third]) = word & self.mask;
                (first | second | third).rotate_right(low.into())
            }
            None => self.pieces.gather(word),
        }
    }

    /// The bits for `value`, which for a pc-relative field is the distance.
    #[inline(always)]
    pub fn encode(&self, value: i64) -> Result<Word, Misfit> {
        let value = if self.includes(value) { value } else { self.twin(value).ok_or(Misfit::Range)? };
        if !self.is_aligned(value) {
            return Err(Misfit::Alignment);
        }
        Ok(self.place((value >> self.shift).wrapping_add(self.bias) as u64))
    }

    /// A range that extends past `i64::MAX` wraps into the negative numbers.
    #[inline]
    fn includes(&self, value: i64) -> bool {
        value.wrapping_sub(self.min as i64) as u64 <= (self.max as i64).wrapping_sub(self.min as i64) as u64
    }

    #[inline]
    fn is_aligned(&self, value: i64) -> bool {
        value as u64 & self.misaligned == 0
    }

    /// The other number with the same `wrap` bits.
    #[cold]
    fn twin(&self, value: i64) -> Option<i64> {
        let (value, modulus) = (i128::from(value), 1i128 << self.wrap);
        let twin = match value {
            _ if self.wrap == 0 => None,
            ..0 => (value >= -modulus / 2).then_some(value + modulus),
            _ => (modulus / 2..modulus).contains(&value).then_some(value - modulus),
        };
        twin.filter(|twin| (self.min..=self.max).contains(twin)).map(|twin| twin as i64)
    }

    /// None if the bits hold no legal value.
    #[inline(always)]
    pub fn decode(&self, word: Word) -> Option<i64> {
        let spare = if self.kind == FieldKind::Signed { (64 - self.width) % 64 } else { 0 };
        self.value((self.raw(word) as i64) << spare >> spare)
    }

    #[inline(always)]
    fn value(&self, stored: i64) -> Option<i64> {
        let value = stored.wrapping_sub(self.bias) << self.shift;
        (self.includes(value) && self.is_aligned(value)).then_some(value)
    }

    #[inline(always)]
    pub(super) fn register(&self, word: Word) -> Option<Reg> {
        self.value(self.raw(word) as i64).map(|index| Reg::new(self.class, index as u16, self.count))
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

    /// The message quotes `literal` in place of the value, if the source has one.
    pub fn misfit(&self, misfit: Misfit, value: i64, literal: Option<&str>, span: Span) -> Diagnostic {
        let (multiple, what) =
            (self.multiple(), literal.map_or_else(|| format!("the value {value}"), |text| format!("`{text}`")));
        match (misfit, self.origin) {
            (Misfit::Range, Some(_)) => {
                Diagnostic::error("E0105", span, format!("this target is too far away: {value} bytes"))
                    .label(format!("the instruction reaches {} to {} bytes", self.min, self.max))
            }
            (Misfit::Range, None) => Diagnostic::error("E0104", span, format!("{what} is out of range"))
                .label(format!("must be {}", self.range())),
            (Misfit::Alignment, _) if self.is_target() => {
                Diagnostic::error("E0106", span, "this target is not aligned")
                    .label(format!("a target must be at a multiple of {multiple}"))
            }
            (Misfit::Alignment, _) if self.float.is_some() => {
                Diagnostic::error("E0106", span, format!("the bits {value:#x} do not fit this float immediate"))
                    .label(format!("it holds only the top {} bits; the low {} must be zero", self.width, self.shift))
            }
            (Misfit::Alignment, _) => Diagnostic::error("E0106", span, format!("{what} is not aligned"))
                .label(format!("must be a multiple of {multiple}")),
        }
    }
}
