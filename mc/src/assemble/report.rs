//! The warning groups, and formatting helpers that many messages share.

use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::{Span, suggest};

pub const EXTERNAL_SYMBOLS: Group = Group { name: "external-symbols", by_default: true };
pub const MISALIGNED: Group = Group { name: "misaligned", by_default: true };
pub const LEFT_OUT: Group = Group { name: "left-out", by_default: true };
pub const TRUNCATION: Group = Group { name: "truncation", by_default: true };
pub const USER: Group = Group { name: "user", by_default: true };

/// Stands for an error that has been reported already. It is never shown.
pub fn reported() -> Diagnostic {
    Diagnostic::error("", Span::default(), "")
}

/// Like [`suggest::nearest`], with a result that does not depend on the order of the candidates.
pub fn suggest_among<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut near: Vec<&str> =
        candidates.into_iter().filter(|&other| suggest::nearest(word, [other]).is_some()).collect();
    near.sort_unstable();
    suggest::nearest(word, near)
}

/// "`a`, `b` or `c`".
pub fn list_of<'a>(names: impl IntoIterator<Item = &'a str>, conjunction: &str) -> String {
    let mut names: Vec<String> = names.into_iter().map(quoted).collect();
    match names.pop() {
        None => "none".into(),
        Some(only) if names.is_empty() => only,
        Some(last) => format!("{} {conjunction} {last}", names.join(", ")),
    }
}

/// Source text for a message, cut if it is long.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}
