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

impl Dialect {
    /// Whether a dot cuts a word, as in `FADD.FTZ`.
    #[inline]
    pub(crate) fn has_suffixes(self) -> bool {
        matches!(self, Self::Sass | Self::Cudasm | Self::Applegpu)
    }
}
