//! Limits on the input. Exceeding one gives an error with a source location.

/// Bytes of text in one run: files and expansions together.
pub const SOURCE_BYTES: usize = 1 << 30;
pub const STATEMENT_BYTES: usize = 16 << 20;
pub const STATEMENT_TOKENS: usize = 1 << 21;
/// Bytes in a name or a number.
pub const WORD_BYTES: usize = 16 << 10;
/// Brackets and prefix operators inside one another.
pub const NESTING: usize = 64;
/// The height of a tree, so that code which walks one may recurse.
pub const TREE_DEPTH: usize = 300;
/// Macro calls, repetitions and includes inside one another.
pub const EXPANSION_DEPTH: usize = 256;
/// Bytes that macros and repetitions may produce. Each line, call and argument counts a little extra.
pub const EXPANSION_BYTES: u64 = 256 << 20;
pub const INCLUDES: usize = 1 << 16;
pub const MACRO_PARAMETERS: usize = 256;
