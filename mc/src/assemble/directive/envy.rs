//! The directives of envyas, which take priority over shared directives of the same name.

use gpuas_objfmt::elf::sht;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::Kind;

use super::{DirectiveSet, Environment, data, directive_set, section, space, symbol};
use crate::assemble::fixup::Fit;
use crate::assemble::report::MISALIGNED;
use crate::assemble::section::{CODE_FLAGS, Pattern, TEXT};
use crate::assemble::{Arguments, Context};

/// What envyas calls the section that it starts in.
pub(in crate::assemble) const DEFAULT_SECTION: &str = "default";

pub(super) const SETS: [&DirectiveSet; 2] = [&BYTES, &SYMBOLS];

const BYTES: DirectiveSet = directive_set! {
    flushes: true;
    ".b8" | ".b16" | ".b24" | ".b32" | ".b40" | ".b48" | ".b56" | ".b64" =>
        |cx, arguments, _| integers(cx, arguments, Fit::Wrap),
    ".u8" | ".u16" | ".u24" | ".u32" | ".u40" | ".u48" | ".u56" | ".u64" =>
        |cx, arguments, _| integers(cx, arguments, Fit::Unsigned),
    ".s8" | ".s16" | ".s24" | ".s32" | ".s40" | ".s48" | ".s56" | ".s64" =>
        |cx, arguments, _| integers(cx, arguments, Fit::Signed),
    ".section" => switch,
    ".align" => |cx, arguments, _| {
        let (to, span) = arguments.constant(cx)?;
        cx.align(arguments.within(to, span, 1..=1 << space::MAX_ALIGN_BITS)? as u64, span)
    },
    ".size" => |cx, arguments, _| {
        if arguments.peek().and_then(|first| arguments.tree.next(first)).is_some() {
            return symbol::size(cx, arguments);
        }
        let offset = arguments.expr(cx)?;
        cx.emit_org(offset, Pattern::ZERO)
    },
};

const SYMBOLS: DirectiveSet = directive_set! {
    flushes: false;
    ".equ" => |cx, arguments, environment| symbol::set(cx, arguments, environment, true),
};

fn integers(cx: &mut Context, arguments: &mut Arguments, fit: Fit) -> Result<()> {
    let bytes = arguments.directive()[2..].parse::<u8>().unwrap_or(8) / 8;
    if let Some(offset) =
        cx.sections.current_offset().filter(|offset| bytes.is_power_of_two() && !offset.is_multiple_of(bytes.into()))
        && !cx.messages.has_errors()
    {
        let message = format!("this data is at offset {offset:#x}, which is not a multiple of {bytes}");
        cx.messages.report(
            Diagnostic::warning("W0332", MISALIGNED, arguments.span, message)
                .label(format!("put `.align {bytes}` before it")),
        );
    }
    data::integers(cx, arguments, bytes, fit)
}

/// `.section #name [base]`. A name with no `#` is for the shared directive.
fn switch(cx: &mut Context, arguments: &mut Arguments, _: &mut Environment) -> Result<()> {
    let is_envy = arguments.peek().is_some_and(|node| matches!(arguments.tree[node].kind, Kind::Symbol(_)));
    if !is_envy {
        return section::section(cx, arguments, false);
    }
    let (name, span) = arguments.word()?;
    let name = if name == DEFAULT_SECTION { TEXT } else { name };
    let is_new = cx.sections.named(name).is_none();
    let id = cx.sections.get_or_add(name, sht::PROGBITS, CODE_FLAGS, cx.selection.machine.isa.unit.into());
    cx.sections.enter(id);
    cx.sections[id].is_explicit = true;
    if is_new {
        cx.sections[id].span = span;
    }
    if arguments.is_empty() {
        return Ok(());
    }
    let (base, base_span) = arguments.constant(cx)?;
    let section = &mut cx.sections[id];
    if !is_new && section.address.unwrap_or(0) != base as u64 {
        return Err(Diagnostic::error("E0328", base_span, format!("the base of section `{name}` cannot change"))
            .label("a base may be given only where the section is first named")
            .also(section.span, "the section begins here"));
    }
    (section.address, section.header.address) = (Some(base as u64), base as u64);
    Ok(())
}
