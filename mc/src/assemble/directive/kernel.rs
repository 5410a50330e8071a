//! The `.kernel` block.

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::BinaryOp;

use super::{DirectiveSet, Environment, directive_set, space};
use crate::assemble::expr::name_of;
use crate::assemble::symbol::Definition;
use crate::assemble::{Arguments, Context, Kernel, Labels, Override, Parameter, list_of, quoted, suggest_among};

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
flushes: false;
".kernel" => |cx, arguments, environment| {
    let (name, span) = arguments.word()?;
    let labels = labels(arguments);
    cx.begin_kernel(environment.backend, name, span, *labels.as_ref().unwrap_or(&Labels::Shared)).and(labels.map(drop))
},
".endkernel" => |cx, arguments, environment| cx.end_kernel(environment.backend, arguments.span),
".param" => parameter,
".shared" => shared,
".workgroup_size" => workgroup_size,
".override" => set_override,
};

/// A `ptr` has the target's size.
const TYPES: [&str; 12] = ["u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "ptr"];

/// This is far above any target's limit. Each target checks its own.
const MAX_BYTES: i64 = 1 << 24;
const MAX_PARAMETERS: usize = 4096;

fn labels(arguments: &mut Arguments) -> Result<Labels> {
    match arguments.is_given().then(|| arguments.word()).transpose()? {
        None => Ok(Labels::Shared),
        Some(("local_labels", _)) => Ok(Labels::Private),
        Some((_, span)) => Err(arguments.expected("`local_labels`", span)),
    }
}

fn open<'a>(cx: &'a mut Context, arguments: &Arguments) -> Result<&'a mut Kernel> {
    cx.kernel.as_mut().ok_or_else(|| {
        Diagnostic::error("E0340", arguments.span, format!("`{}` stands outside a kernel", arguments.directive()))
            .label("expected between `.kernel NAME` and `.endkernel`")
    })
}

fn twice(what: &str, span: Span, first: Span) -> Diagnostic {
    Diagnostic::error("E0311", span, format!("{what} is already given"))
        .label("given again here")
        .also(first, "first given here")
}

/// Defines `name` for the open kernel, and `KERNEL.name` for the whole file.
fn define(cx: &mut Context, name: &str, span: Span, definition: Definition) -> Result<()> {
    if cx.values().is_register(name) || cx.symbols.register(name).is_some() {
        let error = Diagnostic::error("E0341", span, format!("`{name}` is already a register"));
        return Err(error.label("choose another name"));
    }
    let inside = cx.symbols.intern_scoped(name, span);
    cx.symbols.define(inside, definition, span)?;
    let qualified = format!("{}.{name}", cx.kernel.as_ref().map_or("", |kernel| &kernel.name));
    let outside = cx.symbols.intern(&qualified, span);
    if !cx.symbols.is_defined(outside) {
        cx.symbols[outside].definition = definition;
        cx.symbols[outside].span = span;
        cx.symbols.make_temporary(outside);
    }
    Ok(())
}

/// Places `size` bytes after `used` others, and gives their offset and the new end.
fn allocate(arguments: &Arguments, used: u32, size: i64, align: u32, span: Span) -> Result<(u32, u32)> {
    let offset = u64::from(used).next_multiple_of(align.into()) as i64;
    let end = arguments.within(offset + size, span, 0..=MAX_BYTES)?;
    Ok((offset as u32, end as u32))
}

/// `.param name, type[, count]`
fn parameter(cx: &mut Context, arguments: &mut Arguments, environment: &mut Environment) -> Result<()> {
    let used = open(cx, arguments)?.parameter_bytes;
    let (name, span) = arguments.word()?;
    let parameter = parameter_type(cx, arguments).and_then(|(kind, align)| {
        let count = if arguments.is_given() { arguments.bounded(cx, 1..=MAX_BYTES)? } else { 1 };
        let (offset, end) = allocate(arguments, used, count * i64::from(align), align, span)?;
        Ok(Parameter { name: name.into(), span, kind, offset, size: end - offset, align })
    });
    let value = parameter.and_then(|parameter| {
        let kernel = open(cx, arguments)?;
        if let Some(first) = kernel.parameters.iter().find(|other| other.name == name) {
            return Err(twice(&format!("the parameter `{name}`"), span, first.span));
        }
        if kernel.parameters.len() == MAX_PARAMETERS {
            return Err(Diagnostic::error("E0340", span, format!("a kernel has at most {MAX_PARAMETERS} parameters")));
        }
        kernel.parameter_bytes = parameter.offset + parameter.size;
        kernel.parameters.push(parameter.clone());
        environment.backend.parameter(cx, &parameter)
    });
    match value {
        Ok(value) => value.map_or(Ok(()), |value| define(cx, name, span, Definition::Constant(value))),
        Err(error) => {
            cx.symbols.break_name(name, span);
            Err(error)
        }
    }
}

/// A type's name and size.
fn parameter_type(cx: &Context, arguments: &mut Arguments) -> Result<(&'static str, u32)> {
    let node = arguments.take("a type")?;
    let span = arguments.tree[node].span;
    let word = arguments.text.at(span);
    let kind = TYPES.into_iter().find(|&kind| kind == word).ok_or_else(|| {
        Diagnostic::error("E0321", span, format!("unknown parameter type {}", quoted(word)))
            .did_you_mean(suggest_among(word, TYPES))
            .note(format!("expected {}", list_of(TYPES, "or")))
    })?;
    Ok((kind, kind[1..].parse::<u32>().map_or(cx.selection.target.pointer_bytes.into(), |bits| bits / 8)))
}

/// `.shared bytes` or `.shared name, bytes[, alignment]`
fn shared(cx: &mut Context, arguments: &mut Arguments, environment: &mut Environment) -> Result<()> {
    let used = open(cx, arguments)?.shared_bytes;
    let first = arguments.peek().filter(|&first| arguments.tree.next(first).is_some());
    let is_named = first.is_some_and(|first| name_of(arguments.tree, arguments.text, first).is_some());
    let name = if is_named { Some(arguments.word()?) } else { None };
    let (size, span) = arguments.constant(cx)?;
    let size = arguments.within(size, span, 0..=MAX_BYTES)?;
    let align = if arguments.is_given() { space::alignment(cx, arguments)?.0 as u32 } else { 4 };
    let base = environment.backend.shared_base(open(cx, arguments)?);
    let (offset, end) = allocate(arguments, base + used, size, align, span)?;
    let kernel = open(cx, arguments)?;
    (kernel.shared_bytes, kernel.shared_align) = (end - base, kernel.shared_align.max(align));
    let Some((name, span)) = name else { return Ok(()) };
    let definition = environment.backend.shared_origin(cx).map_or(Definition::Constant(offset.into()), |origin| {
        let (origin, offset) = (cx.symbols.symbol_expr(origin, span), cx.symbols.number(offset.into(), span));
        let address = cx.symbols.binary(BinaryOp::Add, origin, offset);
        cx.symbols.variable(address)
    });
    define(cx, name, span, definition)
}

fn workgroup_size(cx: &mut Context, arguments: &mut Arguments, _: &mut Environment) -> Result<()> {
    if let Some((_, first)) = open(cx, arguments)?.workgroup_size {
        return Err(twice("the workgroup size", arguments.whole(), first));
    }
    let mut size = [1; 3];
    for (axis, extent) in size.iter_mut().enumerate() {
        if axis == 0 || arguments.is_given() {
            *extent = arguments.bounded(cx, 1..=u16::MAX.into())? as u32;
        }
    }
    open(cx, arguments)?.workgroup_size = Some((size, arguments.whole()));
    Ok(())
}

fn set_override(cx: &mut Context, arguments: &mut Arguments, _: &mut Environment) -> Result<()> {
    open(cx, arguments)?;
    let (word, word_span) = arguments.word()?;
    let target = cx.selection.target;
    let known = || target.overrides.iter().copied();
    let name = known().find(|&name| name == word).ok_or_else(|| {
        Diagnostic::error("E0321", word_span, format!("{} has no kernel setting {}", target.name, quoted(word)))
            .did_you_mean(suggest_among(word, known()))
            .note(format!("it has {}", list_of(known(), "and")))
    })?;
    let (value, span) = arguments.constant(cx)?;
    let overrides = &mut open(cx, arguments)?.overrides;
    if let Some(first) = overrides.iter().find(|other| other.name == name) {
        return Err(twice(&format!("`{name}`"), word_span, first.span));
    }
    overrides.push(Override { name, value, span });
    Ok(())
}
