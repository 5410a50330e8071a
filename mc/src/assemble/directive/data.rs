//! Integers, floats, strings, files and raw instruction words.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Kind, NodeId};
use gpuas_syntax::{Span, literal};

use super::{DirectiveSet, Environment, directive_set, each};
use crate::assemble::fixup::Fit;
use crate::assemble::{Arguments, Context, Encoded};
use crate::isa::float::{self, Format};
use crate::isa::{Encoding, FLOAT_PRECISION, Float, Scope, Word};

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: true;
    ".byte" | ".dc.b" => |cx, arguments, _| integers(cx, arguments, 1, Fit::Either),
    ".short" | ".2byte" | ".value" | ".dc" | ".dc.w" => |cx, arguments, _| integers(cx, arguments, 2, Fit::Either),
    ".long" | ".int" | ".4byte" | ".dc.l" => |cx, arguments, _| integers(cx, arguments, 4, Fit::Either),
    ".quad" | ".8byte" | ".dc.a" => |cx, arguments, _| integers(cx, arguments, 8, Fit::Either),
    ".octa" => |cx, arguments, _| each(cx, arguments, octa),
    ".float16" => |cx, arguments, _| floats(cx, arguments, 2),
    ".float" | ".single" | ".dc.s" => |cx, arguments, _| floats(cx, arguments, 4),
    ".double" | ".dc.d" => |cx, arguments, _| floats(cx, arguments, 8),
    ".ascii" => |cx, arguments, _| strings(cx, arguments, false),
    ".asciz" | ".string" => |cx, arguments, _| strings(cx, arguments, true),
    ".uleb128" => |cx, arguments, _| lebs(cx, arguments, false),
    ".sleb128" => |cx, arguments, _| lebs(cx, arguments, true),
    ".incbin" => incbin,
};

pub(super) const INSTRUCTIONS: DirectiveSet = directive_set! {
    flushes: false;
    ".inst" => |cx, arguments, environment| {
        if arguments.is_empty() {
            return Err(arguments.missing("an instruction word"));
        }
        each(cx, arguments, |cx, arguments| inst(cx, arguments, environment))
    },
};

pub(super) fn integers(cx: &mut Context, arguments: &mut Arguments, bytes: u8, fit: Fit) -> Result<()> {
    each(cx, arguments, |cx, arguments| {
        let node = arguments.node()?;
        let span = arguments.tree[node].span;
        let (is_negative, bare) = arguments.without_sign(node);
        if arguments.tree[bare].kind == Kind::Float && (!cx.selection.dialect().floats_are_bits || bytes < 8) {
            return match (fit, bytes) {
                (Fit::Wrap, 2 | 4 | 8) => emit_float(cx, arguments, node, bytes),
                _ => Err(arguments.expected("an integer", span).note("`.float16`, `.float` and `.double` take floats")),
            };
        }
        if arguments.tree[bare].kind == Kind::Float && is_negative {
            let message = "as in llvm-mc, this negates the float's bits and not the float";
            cx.messages
                .report(Diagnostic::warning("W0336", FLOAT_PRECISION, span, message).label("write it with `.double`"));
        }
        let value = cx.values().constant(arguments.tree, arguments.text, node);
        if let Ok(None) = value {
            let value = cx.store(arguments.tree, arguments.text, node)?;
            return cx.emit_fitted(value, bytes, fit);
        }
        if let Ok(Some(bits)) = value {
            cx.check_float_bits(arguments.tree, arguments.text, node, bits);
        }
        // A rejected value still takes up its bytes, so that later offsets are right.
        let value =
            value.map(Option::unwrap_or_default).and_then(|value| fit.check(value, bytes, span).map(|()| value));
        cx.emit_bytes(&value.as_ref().unwrap_or(&0).to_le_bytes()[..bytes.into()], span)?;
        value.map(drop)
    })
}

/// A literal of up to 128 bits, or an expression of 64, as unsigned.
fn wide(cx: &mut Context, arguments: &mut Arguments) -> Result<(u128, Span)> {
    let node = arguments.node()?;
    let span = arguments.tree[node].span;
    let value = match arguments.tree[node].kind {
        Kind::Int(value) => value.into(),
        Kind::BigInt => literal::big_integer(arguments.text.at(span)).ok_or_else(|| {
            Diagnostic::error("E0301", span, "this number does not fit 128 bits")
                .label(format!("expected at most {}", u128::MAX))
        })?,
        _ => (cx.known(arguments.tree, arguments.text, node)? as u64).into(),
    };
    Ok((value, span))
}

fn octa(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let is_literal =
        arguments.peek().is_some_and(|node| matches!(arguments.tree[node].kind, Kind::Int(_) | Kind::BigInt));
    let (value, span) = wide(cx, arguments)?;
    if !is_literal {
        return Err(arguments.expected("an integer literal", span).note("expressions have only 64 bits"));
    }
    cx.emit_bytes(&value.to_le_bytes(), span)
}

fn inst(cx: &mut Context, arguments: &mut Arguments, environment: &mut Environment) -> Result<()> {
    let isa = cx.selection.machine.isa;
    let allowed = (Word::mask_of_bytes(isa.unit) | isa.beside).low_u128();
    let checked = wide(cx, arguments).and_then(|(word, span)| match word & !allowed {
        0 => Ok((word, span)),
        _ => Err(Diagnostic::error(
            "E0301",
            span,
            format!("{word:#x} does not fit an instruction word of {} bytes", isa.unit),
        )
        .label(format!("expected 0 to {allowed:#x}"))),
    });
    let (word, span) = checked.inspect_err(|_| environment.backend.skip(cx))?;
    let encodings = [Encoding::raw(word.into(), isa.unit)];
    environment.backend.emit(cx, &Encoded { raw: true, ..Encoded::new(&encodings, span) })
}

fn floats(cx: &mut Context, arguments: &mut Arguments, bytes: u8) -> Result<()> {
    each(cx, arguments, |cx, arguments| {
        let node = arguments.take("a float")?;
        emit_float(cx, arguments, node, bytes)
    })
}

fn emit_float(cx: &mut Context, arguments: &Arguments, node: NodeId, bytes: u8) -> Result<()> {
    let format = match bytes {
        2 => Format::F16,
        4 => Format::F32,
        _ => Format::F64,
    };
    let (span, (is_negative, bare)) = (arguments.tree[node].span, arguments.without_sign(node));
    let (digits, bits) = (arguments.text.at(arguments.tree[bare].span), 8 * u32::from(bytes));
    let digits = if digits.eq_ignore_ascii_case("infinity") { "inf" } else { digits };
    let is_nan = digits.eq_ignore_ascii_case("nan");
    let is_literal = match arguments.tree[bare].kind {
        Kind::Float => true,
        // llvm-mc refuses `0x10` here, and reads `010` as ten.
        Kind::Int(_) | Kind::BigInt => digits.bytes().all(|byte| byte.is_ascii_digit()),
        Kind::Word => is_nan || digits.eq_ignore_ascii_case("inf"),
        _ => false,
    };
    let computed = cx.values().float(arguments.tree, arguments.text, node).map(Float::computed);
    let literal = || float::parse(digits, is_negative, format).filter(|_| is_literal);
    let Some(rounded) = computed.map_or_else(literal, |float| float.round(arguments.text, format)) else {
        return Err(arguments
            .expected("a float literal", span)
            .note("a literal takes a sign and no other operator; `.set` computes with floats"));
    };
    if rounded.overflow || !rounded.faithful {
        let what = match (rounded.overflow, rounded.bits << (65 - bits) == 0) {
            (true, _) => "becomes infinity",
            (_, true) => "becomes zero",
            _ => "is rounded",
        };
        let message = format!("{} {what} as a {bits}-bit float", crate::assemble::quoted(arguments.text.at(span)));
        cx.messages.report(
            Diagnostic::warning("W0336", FLOAT_PRECISION, span, message)
                .label(format!("stored as {:#x}", rounded.bits)),
        );
    }
    // As in llvm-mc, a NaN has every bit of its fraction set.
    let value = if is_nan { rounded.bits | (u64::MAX >> (65 - bits)) } else { rounded.bits };
    cx.emit_bytes(&value.to_le_bytes()[..bytes.into()], span)
}

fn strings(cx: &mut Context, arguments: &mut Arguments, is_terminated: bool) -> Result<()> {
    if !is_terminated {
        arguments.allow_blanks();
    }
    each(cx, arguments, |cx, arguments| {
        let (mut bytes, span) = arguments.string()?;
        bytes.extend(is_terminated.then_some(0));
        cx.emit_bytes(&bytes, span)
    })
}

fn lebs(cx: &mut Context, arguments: &mut Arguments, signed: bool) -> Result<()> {
    each(cx, arguments, |cx, arguments| {
        let value = arguments.expr(cx)?;
        cx.emit_leb(value, signed)
    })
}

fn incbin(cx: &mut Context, arguments: &mut Arguments, environment: &mut Environment) -> Result<()> {
    let (name, span) = arguments.text_string()?;
    let bytes = environment.binaries.read(environment.includes, environment.sources, name, span)?;
    let skip = if arguments.is_given() { arguments.bounded(cx, 0..=bytes.len() as i64)? as usize } else { 0 };
    let count = if arguments.is_given() { arguments.bounded(cx, 0..=i64::MAX)? as usize } else { usize::MAX };
    let bytes = &bytes[skip..];
    cx.emit_bytes(&bytes[..count.min(bytes.len())], span)
}
