//! The directives that the reader handles itself.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// The signs of a value for which the test holds: negative, zero, positive.
    Sign([bool; 3]),
    Defined(bool),
    Blank(bool),
    SameText(bool),
    SameString(bool),
}

pub const NOT_ZERO: Test = Test::Sign([true, false, true]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    If(Test),
    ElseIf,
    Else,
    EndIf,
    Macro,
    EndMacro,
    ExitMacro,
    Purge,
    Alternate(bool),
    Repeat,
    ForEach,
    ForEachCharacter,
    EndRepeat,
    Include,
}

macro_rules! keywords {
    ($($name:literal => $keyword:expr,)*) => {
        /// The directives that never reach the host.
        pub const DIRECTIVES: &[&str] = &[$($name),*];

        fn exactly(name: &str) -> Option<Keyword> {
            use {Keyword::*, Test::*};
            match name {
                $($name => Some($keyword),)*
                _ => None,
            }
        }
    };
}

keywords! {
    ".if" => If(NOT_ZERO),
    ".ifne" => If(NOT_ZERO),
    ".ifeq" => If(Sign([false, true, false])),
    ".ifgt" => If(Sign([false, false, true])),
    ".ifge" => If(Sign([false, true, true])),
    ".iflt" => If(Sign([true, false, false])),
    ".ifle" => If(Sign([true, true, false])),
    ".ifdef" => If(Defined(true)),
    ".ifndef" => If(Defined(false)),
    ".ifnotdef" => If(Defined(false)),
    ".ifb" => If(Blank(true)),
    ".ifnb" => If(Blank(false)),
    ".ifc" => If(SameText(true)),
    ".ifnc" => If(SameText(false)),
    ".ifeqs" => If(SameString(true)),
    ".ifnes" => If(SameString(false)),
    ".elseif" => ElseIf,
    ".else" => Else,
    ".endif" => EndIf,
    ".macro" => Macro,
    ".endm" => EndMacro,
    ".endmacro" => EndMacro,
    ".exitm" => ExitMacro,
    ".purgem" => Purge,
    ".altmacro" => Alternate(true),
    ".noaltmacro" => Alternate(false),
    ".rept" => Repeat,
    ".rep" => Repeat,
    ".irp" => ForEach,
    ".irpc" => ForEachCharacter,
    ".endr" => EndRepeat,
    ".include" => Include,
}

impl Keyword {
    /// Ignores case.
    #[inline]
    pub fn of(name: &str) -> Option<Self> {
        if !name.starts_with('.') {
            None
        } else if name.bytes().any(|letter| letter.is_ascii_uppercase()) {
            exactly(&name.to_ascii_lowercase())
        } else {
            exactly(name)
        }
    }

    pub fn repeats(self) -> bool {
        matches!(self, Self::Repeat | Self::ForEach | Self::ForEachCharacter)
    }
}
