//! Limits on the data that is kept until layout. Without them, a small source could exhaust memory.

use gpuas_syntax::diag::Diagnostic;

use super::Context;

/// The limit on values that wait for layout. Each may become a relocation.
const WAITING_VALUES: usize = 8_000_000;
const TERMS: usize = 16_000_000;
const SYMBOLS: usize = 16_000_000;

/// Checks the limits. This runs after each statement.
#[inline]
pub(super) fn check_limits(cx: &mut Context) {
    let counts = [
        (cx.symbols.waiting_values, WAITING_VALUES, "relocations and other values that wait for layout"),
        (cx.symbols.steps.len(), TERMS, "terms in expressions that wait for layout"),
        (cx.symbols.count(), SYMBOLS, "symbols"),
    ];
    if let Some((_, limit, what)) = counts.into_iter().find(|(count, limit, _)| count > limit) {
        abandon(cx, limit, what);
    }
}

#[cold]
fn abandon(cx: &mut Context, limit: usize, what: &str) {
    let error = Diagnostic::error("E0324", cx.sections.statement, format!("there are too many {what}"));
    cx.messages.abandon(error.label(format!("this passes the limit of {limit}")));
}
