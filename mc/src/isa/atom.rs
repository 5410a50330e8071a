//! An instruction's text as the matcher sees it: a flat run of classified tokens.

use gpuas_syntax::Span;
use gpuas_syntax::tree::{NodeId, Text};

use super::float::{self, Format, Rounded};

/// A register, or a run of them. What `index` counts is up to the class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub class: u8,
    pub count: u8,
    /// May lie past the end of the class; the matcher reports that.
    pub index: u16,
}

impl Reg {
    pub const fn new(class: u8, index: u16, count: u8) -> Self {
        Self { class, count, index }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float {
    pub negative: bool,
    digits: Digits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Digits {
    /// They stay in the source, so that a literal is rounded only once.
    Written(Span),
    /// The bytes of a double, which need no alignment and so keep atoms small.
    Computed([u8; 8]),
}

impl Float {
    pub(super) fn written(negative: bool, digits: Span) -> Self {
        Self { negative, digits: Digits::Written(digits) }
    }

    pub fn computed(value: f64) -> Self {
        Self { negative: value.is_sign_negative(), digits: Digits::Computed(value.abs().to_le_bytes()) }
    }

    #[must_use]
    pub(super) fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// Empty unless it is a literal.
    pub fn digits<'a>(self, text: Text<'a>) -> &'a str {
        if let Digits::Written(span) = self.digits { text.at(span) } else { "" }
    }

    pub fn round(self, text: Text, format: Format) -> Option<Rounded> {
        let Digits::Computed(bytes) = self.digits else {
            return float::parse(self.digits(text), self.negative, format);
        };
        let value = f64::from_le_bytes(bytes);
        if format == Format::F32 && f64::from(value as f32) == value {
            return Some(Rounded::exactly(u64::from((value as f32).to_bits()) | u64::from(self.negative) << 31));
        }
        // Nobody wrote the digits that rounding drops.
        let rounded = float::parse(&format!("{value:e}"), self.negative, format)?;
        Some(Rounded { faithful: rounded.faithful || !rounded.overflow && !rounded.underflow, ..rounded })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    /// A word or punctuation, and nothing else.
    None,
    Reg(Reg),
    /// `literal` is true for a number written as one token, with or without a sign.
    Int {
        value: i64,
        literal: bool,
    },
    Float(Float),
    /// An expression whose value is not known yet.
    Symbolic(NodeId),
    /// A token for a codec to read.
    Raw,
    /// Stands after the last atom.
    End,
}

/// Sums are put in one shape, so `[4+R1-8]` arrives as `[`, `R1`, `+`, -4, `]`, and `$a1--4` as
/// `$a1`, `++`, -4. A sign belongs to the number after it, and stands alone before anything else.
#[derive(Clone, Copy, Debug)]
pub struct Atom {
    pub value: Value,
    /// The number of this word or punctuation in the tables, or 0.
    pub word: u16,
    /// The character of a punctuation mark, or 0.
    pub(super) mark: u8,
    /// The bits by which rows are skipped without being tried.
    pub(super) sort: u64,
    pub span: Span,
}

impl Atom {
    pub(super) const INCREMENT: u8 = 1;

    /// Whether it is a word or a mark of the tables.
    #[inline]
    pub fn is_known_word(&self) -> bool {
        self.word != 0
    }

    /// Another word of the tables in its place.
    pub fn respelled(&self, isa: &super::Isa, word: &str) -> Option<Self> {
        Some(Self::new(Value::None, isa.word(word), self.span)).filter(Self::is_known_word)
    }

    #[inline]
    pub fn text<'a>(&self, source: Text<'a>) -> &'a str {
        const ASCII: &str =
            r##"!"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~"##;
        match self.mark {
            0 => source.at(self.span),
            Self::INCREMENT => "++",
            mark => {
                ASCII.get(usize::from(mark.wrapping_sub(b'!'))..).and_then(|rest| rest.get(..1)).unwrap_or_default()
            }
        }
    }
}
