//! The lexical conventions that a source can be written in.

/// How text is cut into tokens and statements. Several targets may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Llvm,
    Envy,
    Sass,
    Cudasm,
    Applegpu,
}
