//! Directives that print messages or end the source.

use gpuas_syntax::Flow;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::{DirectiveSet, directive_set};
use crate::assemble::Arguments;
use crate::assemble::emit::too_large;
use crate::assemble::report::USER;

/// The most bytes that `.print` keeps.
const MAX_PRINTED: usize = 16 << 20;

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: false;
    ".error" | ".err" => |_, arguments, _| {
        Err(Diagnostic::error("E0325", arguments.span, message(arguments)?).label(ASKED))
    },
    ".warning" => |cx, arguments, _| {
        cx.messages.report(Diagnostic::warning("W0326", USER, arguments.span, message(arguments)?).label(ASKED));
        Ok(())
    },
    ".abort" => |_, arguments, _| {
        arguments.flow = Flow::Stop;
        Err(Diagnostic::error("E0325", arguments.whole(), "assembly stops at `.abort`").label(ASKED))
    },
    ".print" => |_, arguments, environment| {
        let (text, span) = arguments.text_string()?;
        if environment.printed.len() + text.len() > MAX_PRINTED {
            return Err(too_large(span, MAX_PRINTED as u64));
        }
        environment.printed.extend([&text, "\n"]);
        Ok(())
    },
    ".end" => |_, arguments, _| {
        arguments.flow = Flow::Stop;
        Ok(())
    },
};

const ASKED: &str = "the source asks for this";

fn message(arguments: &mut Arguments) -> Result<String> {
    const LONGEST: usize = 1000;
    if arguments.is_empty() {
        return Ok(format!("`{}` was reached", arguments.directive()));
    }
    let (mut text, _) = arguments.text_string()?;
    text.truncate(text.floor_char_boundary(LONGEST));
    Ok(text)
}
