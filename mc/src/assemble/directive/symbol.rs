//! Defining symbols and describing them.

use gpuas_objfmt::Place;
use gpuas_objfmt::elf::{VISIBILITY, shf, sht, stb, stt, stv};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::{DirectiveSet, Environment, directive_set, each, space};
use crate::assemble::emit::MAX_RESERVED;
use crate::assemble::object::ExplicitRelocation;
use crate::assemble::section::Pattern;
use crate::assemble::{Arguments, Context, SymbolRef, list_of, quoted, suggest_among};

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: false;
    ".set" | ".equ" => |cx, arguments, environment| set(cx, arguments, environment, false),
    ".equiv" => |cx, arguments, environment| set(cx, arguments, environment, true),
    ".globl" | ".global" | ".extern" => |cx, arguments, _| bind(cx, arguments, stb::GLOBAL),
    ".weak" => |cx, arguments, _| bind(cx, arguments, stb::WEAK),
    ".local" => |cx, arguments, _| bind(cx, arguments, stb::LOCAL),
    ".hidden" => |cx, arguments, _| show(cx, arguments, stv::HIDDEN),
    ".protected" => |cx, arguments, _| show(cx, arguments, stv::PROTECTED),
    ".internal" => |cx, arguments, _| show(cx, arguments, stv::INTERNAL),
    ".type" => |cx, arguments, _| kind(cx, arguments),
    ".size" => |cx, arguments, _| size(cx, arguments),
    ".comm" | ".common" => |cx, arguments, environment| common(cx, arguments, environment, false),
    ".lcomm" => |cx, arguments, environment| common(cx, arguments, environment, true),
    ".reloc" => |cx, arguments, _| relocation(cx, arguments),
    ".ident" => ident,
    ".addrsig" => |cx, _, _| {
        cx.extras.significant.get_or_insert_default();
        Ok(())
    },
    ".addrsig_sym" => |cx, arguments, _| {
        let (symbol, _) = named(cx, arguments)?;
        cx.extras.significant.get_or_insert_default().push(symbol);
        Ok(())
    },
    // Compilers write it, and ELF has no use for it.
    ".no_dead_strip" => |cx, arguments, _| each(cx, arguments, |_, arguments| arguments.word().map(drop)),
};

const TYPES: [(&str, &str, u8); 5] = [
    ("function", "STT_FUNC", stt::FUNC),
    ("object", "STT_OBJECT", stt::OBJECT),
    ("notype", "STT_NOTYPE", stt::NOTYPE),
    ("common", "STT_COMMON", stt::OBJECT),
    ("tls_object", "STT_TLS", stt::TLS),
];

fn named(cx: &mut Context, arguments: &mut Arguments) -> Result<(SymbolRef, Span)> {
    let (name, span) = arguments.word()?;
    Ok((cx.symbols.mention(name, span), span))
}

pub(super) fn set(
    cx: &mut Context,
    arguments: &mut Arguments,
    environment: &mut Environment,
    once: bool,
) -> Result<()> {
    let (name, span) = arguments.word()?;
    if name == "." {
        environment.backend.flush(cx)?;
        let target = arguments.expr(cx)?;
        return cx.emit_org(target, Pattern::ZERO);
    }
    let definition = arguments.node().and_then(|node| cx.definition(arguments.tree, arguments.text, node));
    cx.symbols.assign(name, span, definition, once)
}

/// A declaration names a symbol of the whole file, even inside a kernel or after an envy label.
fn declare(cx: &mut Context, arguments: &mut Arguments, mut change: impl FnMut(&mut Context, SymbolRef)) -> Result<()> {
    if arguments.is_empty() {
        return Err(arguments.missing("a name"));
    }
    each(cx, arguments, |cx, arguments| {
        let (name, span) = arguments.word()?;
        let symbol = cx.symbols.intern(name, span);
        change(cx, symbol);
        Ok(())
    })
}

fn bind(cx: &mut Context, arguments: &mut Arguments, binding: u8) -> Result<()> {
    declare(cx, arguments, |cx, symbol| {
        // As in GNU as, `.globl` does not override `.weak`.
        let old = &mut cx.symbols.attributes_mut(symbol).binding;
        *old = old.filter(|&old| old == stb::WEAK && binding == stb::GLOBAL).or(Some(binding));
    })
}

fn show(cx: &mut Context, arguments: &mut Arguments, visibility: u8) -> Result<()> {
    declare(cx, arguments, |cx, symbol| {
        let other = &mut cx.symbols.attributes_mut(symbol).other;
        *other = (*other & !VISIBILITY) | visibility;
    })
}

fn kind(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    arguments.allow_blanks();
    let (symbol, _) = named(cx, arguments)?;
    let node = arguments.take("a type such as `@function`")?;
    let span = arguments.tree[node].span;
    let word = arguments.text.at(span).trim_matches(['@', '%', '#', '"']);
    cx.symbols.attributes_mut(symbol).kind = match TYPES.iter().find(|known| known.0 == word || known.1 == word) {
        Some(known) => known.2,
        None if word.starts_with(|first: char| first.is_ascii_digit()) => arguments.bounded_at(cx, span, 0..=15)? as u8,
        None => {
            let names: Vec<String> = TYPES.iter().map(|known| format!("@{}", known.0)).collect();
            let names = || names.iter().map(String::as_str);
            return Err(Diagnostic::error("E0321", span, format!("unknown symbol type {}", quoted(word)))
                .did_you_mean(suggest_among(&format!("@{word}"), names()))
                .note(format!("expected {}, or a number", list_of(names(), "or"))));
        }
    };
    Ok(())
}

pub(super) fn size(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let (symbol, _) = named(cx, arguments)?;
    cx.symbols.attributes_mut(symbol).size = Some(arguments.expr(cx)?);
    Ok(())
}

fn common(cx: &mut Context, arguments: &mut Arguments, environment: &mut Environment, is_local: bool) -> Result<()> {
    let (symbol, span) = named(cx, arguments)?;
    let size = arguments.bounded(cx, 0..=MAX_RESERVED as i64)?;

    let read = if cx.selection.dialect().common_alignment_is_exponent { space::power_of_two } else { space::alignment };
    let align = if arguments.is_given() { read(cx, arguments)?.0 } else { 1 };
    cx.symbols.expect_undefined(symbol, span)?;
    cx.symbols.attributes_mut(symbol).size = Some(cx.symbols.number(size, span));
    cx.symbols.attributes_mut(symbol).kind = stt::OBJECT;
    if !is_local && cx.symbols.attributes(symbol).binding != Some(stb::LOCAL) {
        cx.symbols.attributes_mut(symbol).binding.get_or_insert(stb::GLOBAL);
        return cx.symbols.define_special(symbol, Place::Common, align, span);
    }
    environment.backend.flush(cx)?;
    let bss = cx.sections.conventional_section(".bss");
    cx.within_section(bss, |cx| {
        cx.align(align, span)?;
        cx.define_label(symbol, span)?;
        cx.sections.emit_fill(size as u64, 0, span)
    })
}

fn ident(cx: &mut Context, arguments: &mut Arguments, environment: &mut Environment) -> Result<()> {
    let (mut text, span) = arguments.string()?;
    environment.backend.flush(cx)?;
    let comment = cx.sections.get_or_add(".comment", sht::PROGBITS, shf::MERGE | shf::STRINGS, 1);
    cx.sections.header_mut(comment).entry_size = 1;
    if !cx.sections.is_used(comment) {
        text.insert(0, 0);
    }
    text.push(0);
    cx.within_section(comment, |cx| cx.emit_bytes(&text, span))
}

/// `.reloc offset, type[, symbol + addend]`
fn relocation(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let offset = arguments.expr(cx)?;
    let node = arguments.take("a relocation type")?;
    let span = arguments.tree[node].span;
    let (word, known) = (arguments.text.at(span), cx.selection.target.relocations);
    let kind = match known.iter().find(|known| known.0 == word) {
        Some(known) => known.1,
        None if word.starts_with("R_") => {
            let error = Diagnostic::error("E0334", span, format!("unknown relocation type {}", quoted(word)));
            let error = error.label(format!("expected a type of {}, or a number", cx.selection.target.name));
            return Err(error.did_you_mean(suggest_among(word, known.iter().map(|known| known.0))));
        }
        None => arguments.bounded_at(cx, span, 0..=u32::MAX.into())? as u32,
    };
    let value = if arguments.is_given() { Some(arguments.expr(cx)?) } else { None };
    let section = cx.sections.current_section();
    cx.extras.relocations.push(ExplicitRelocation { section, offset, kind, value });
    Ok(())
}
