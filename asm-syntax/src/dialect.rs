//! The source dialects. A dialect is a set of properties, and code tests those properties, never the dialect's name.

use crate::lex::{Scanner, lexers, scan};

#[derive(Debug)]
pub struct Dialect {
    pub(crate) scan: Scanner,

    // Tokens
    /// A dot splits a word, as in `FADD.FTZ`.
    pub suffixes: bool,
    pub hash: Hash,
    /// Whether `;` starts a comment. This must match the dialect's lexer.
    pub semicolon_comments: bool,
    pub(crate) leading_zero: LeadingZero,
    /// What may follow a float: the `f` of `1.0f`.
    pub float_suffix: &'static str,
    pub braces: Braces,

    // Statements
    /// Lines may hold the markup of another assembler, which the host rewrites.
    pub(crate) has_markup: bool,
    /// A word with this prefix is a directive, like a word that starts with a dot.
    pub(crate) directive_prefix: Option<&'static str>,
    pub(crate) mnemonic: Mnemonic,
    /// Whitespace alone separates items, so `a -b` is two items and `(` opens a group.
    pub blanks_separate: bool,
    /// A comma may follow the last operand.
    pub(crate) spare_comma: bool,
    pub(crate) indexing: Indexing,
    /// In a macro argument only parentheses nest, and whitespace outside them is dropped.
    pub(crate) terse_macro_arguments: bool,

    // Expressions
    /// Expressions use C's precedence and `uint64_t`, where true is 1. Otherwise they use GNU as's precedence and
    /// `int64_t`, where true is -1.
    pub c_arithmetic: bool,
    /// A float evaluates to its bit pattern as a double.
    pub floats_are_bits: bool,
    /// A second name for `.`.
    pub program_counter: Option<&'static str>,

    // Symbols and sections
    /// A label that starts with `_` is local to the last label that does not.
    pub underscore_locals: bool,
    /// A name that is never defined is external.
    pub implicit_externs: bool,
    /// `.file "name"` makes a symbol.
    pub file_symbols: bool,
    /// `.comm` takes its alignment as a power of two.
    pub common_alignment_is_exponent: bool,
    /// `.text` is there even if it is empty.
    pub starts_in_text: bool,
    /// The dialect has `.b32` and similar directives, and its `.section` takes an address.
    pub raw_image_directives: bool,
    /// A misaligned instruction is a warning rather than an error.
    pub takes_misaligned_code: bool,
    pub bare_bytes: BareBytes,
}

/// What `#` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hash {
    CommentAtStart,
    Comment,
    /// As in `#name`.
    MarksSymbols,
}

/// How `010` is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LeadingZero {
    Octal,
    /// Octal, with a warning, since other tools read it as decimal.
    DoubtfulOctal,
    Decimal,
}

/// What `{` and `}` are at the start of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Braces {
    Brackets,
    /// They enclose two instructions that are dual-issued, which their control codes also say.
    DualIssue,
    Directives,
}

/// Where an instruction has its mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mnemonic {
    First,
    /// After a control prefix and a guard, if there are any.
    AfterGuard,
    Anywhere,
}

/// When a bracket belongs to the value before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexing {
    AfterWord,
    Touching,
    /// Also in `c[0x0] [0x8]`.
    TouchingOrChained,
}

/// Which sections go into raw binary output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BareBytes {
    /// `.text`, or else the one kernel.
    Text,
    Kernels,
    AllSections,
}

/// The dialect of llvm-mc for AMD's GPUs.
pub static LLVM: Dialect = Dialect {
    scan: scan::<lexers::Llvm>,
    suffixes: false,
    semicolon_comments: true,
    mnemonic: Mnemonic::First,
    spare_comma: true,
    indexing: Indexing::AfterWord,
    terse_macro_arguments: true,
    floats_are_bits: true,
    implicit_externs: true,
    file_symbols: false,
    common_alignment_is_exponent: true,
    starts_in_text: true,
    takes_misaligned_code: true,
    ..USUAL
};

/// The dialect of envytools.
pub static ENVY: Dialect = Dialect {
    scan: scan::<lexers::Envy>,
    suffixes: false,
    hash: Hash::MarksSymbols,
    mnemonic: Mnemonic::Anywhere,
    blanks_separate: true,
    c_arithmetic: true,
    underscore_locals: true,
    raw_image_directives: true,
    bare_bytes: BareBytes::AllSections,
    ..USUAL
};

/// The dialect of nvdisasm and maxas.
pub static SASS: Dialect = Dialect {
    scan: scan::<lexers::Sass>,
    leading_zero: LeadingZero::DoubtfulOctal,
    braces: Braces::DualIssue,
    has_markup: true,
    indexing: Indexing::TouchingOrChained,
    ..USUAL
};

pub static CUDASM: Dialect = Dialect {
    scan: scan::<lexers::Cudasm>,
    hash: Hash::Comment,
    float_suffix: "f",
    braces: Braces::Directives,
    directive_prefix: Some("d."),
    bare_bytes: BareBytes::Kernels,
    ..USUAL
};

pub static APPLEGPU: Dialect = Dialect {
    scan: scan::<lexers::Applegpu>,
    leading_zero: LeadingZero::Decimal,
    program_counter: Some("pc"),
    ..USUAL
};

const USUAL: Dialect = Dialect {
    scan: scan::<lexers::Sass>,
    suffixes: true,
    hash: Hash::CommentAtStart,
    semicolon_comments: false,
    leading_zero: LeadingZero::Octal,
    float_suffix: "",
    braces: Braces::Brackets,
    has_markup: false,
    directive_prefix: None,
    mnemonic: Mnemonic::AfterGuard,
    blanks_separate: false,
    spare_comma: false,
    indexing: Indexing::Touching,
    terse_macro_arguments: false,
    c_arithmetic: false,
    floats_are_bits: false,
    program_counter: None,
    underscore_locals: false,
    implicit_externs: false,
    file_symbols: true,
    common_alignment_is_exponent: false,
    starts_in_text: false,
    raw_image_directives: false,
    takes_misaligned_code: false,
    bare_bytes: BareBytes::Text,
};
