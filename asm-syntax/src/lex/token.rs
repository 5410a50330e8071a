//! The tokens that all the lexers share.

use crate::Span;
use crate::tree::{BinaryOp, Bracket, Joint, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

impl Token {
    /// Whether nothing stands between this token and the next.
    #[inline]
    pub fn touches(self, next: Self) -> bool {
        self.span.end == next.span.start
    }

    pub fn string_contents(self) -> Option<Span> {
        (self.kind == TokenKind::Atom(Atom::Str)).then(|| Span::new(self.span.start + 1, self.span.end - 1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atom {
    Word,
    Int,
    Char,
    Float,
    Str,
    /// `1b`, `1f`
    LocalLabel,
    /// `#name`, `` `(name) ``
    Symbol,
    Raw,
    Punct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Character,
    Number,
    OpenString,
    Quote,
    /// `\name`
    Parameter,
    /// `@bits` where it does not belong.
    Bits,
}

/// The first three variants need no role in an instruction. They are adjacent so that one comparison tests for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum TokenKind {
    Atom(Atom),
    Joint(Joint),
    Comma,
    Binary(BinaryOp),
    Prefix(UnaryOp),
    Open(Bracket),
    Close(Bracket),

    // The roles of these depend on their neighbours, and the grammar never sees them.
    At,
    /// `.name` in a dialect with suffixes.
    Dotted,
    /// A float, unless it is a suffix such as the `.64` of `LDS.64`, or cudasm's label `1f`.
    MaybeFloat,

    // These kinds are assigned as roles; no lexer produces them.
    /// What a label or an assignment starts with, perhaps in quotes.
    Name,
    /// The number of a label.
    Numeral,
    Directive,
    /// The `@bits` of a closing `@bits(MASK)`.
    Bits,
    /// The bracket of `neg(v0)` or `s[0:1]`.
    Apply(Bracket),
    OpenBar,
    CloseBar,
    Suffix,
    Specifier,
    /// The `32@lo` of `32@lo(name)`, or the `4x` of `4x<offset>`.
    Part,
    /// A comma after a comma.
    Gap,
    /// A token that has been merged into the next one.
    Absorbed,

    /// An error, if the statement is ever parsed.
    Bad(Fault),
    /// A whole line that may be a cpp line marker.
    Marker,

    // These never leave the scanner.
    End,
    LineComment,
    BlockComment,
    NestingComment,
    Hash,
    /// nvdisasm's `(*"BRANCH_TARGETS ..."*)`
    Annotation,
}

impl TokenKind {
    #[inline]
    pub fn ends_value(self) -> bool {
        match self {
            Self::Atom(atom) => atom != Atom::Punct,
            kind => matches!(kind, Self::Close(_) | Self::CloseBar | Self::Suffix | Self::Specifier),
        }
    }
}
