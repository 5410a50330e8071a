//! Directives that name registers.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Bracket, Kind};

use super::{DirectiveSet, directive_set, each};
use crate::assemble::expr::name_of;
use crate::assemble::{Arguments, Context, suggest_among};
use crate::backend::pipeline::File;

pub(super) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: false;
    ".alias" => |cx, arguments, _| {
        let (name, span) = arguments.word()?;
        let (register, source) = arguments.register(cx).inspect_err(|_| cx.symbols.break_name(name, span))?;
        cx.name_register(name, register, span, arguments.text.at(source))
    },
    ".unalias" => |cx, arguments, _| each(cx, arguments, unalias),
    ".register" => |cx, arguments, _| {
        arguments.allow_blanks();
        let file = file(cx, arguments);
        if arguments.is_empty() {
            return file.and(Err(arguments.missing("a name")));
        }
        each(cx, arguments, |cx, arguments| declare(cx, arguments, file.as_ref().ok().copied())).and(file.map(drop))
    },
};

fn file(cx: &Context, arguments: &mut Arguments) -> Result<&'static File> {
    const WHAT: &str = "a file of registers";
    let (node, machine) = (arguments.take(WHAT)?, cx.selection.machine);
    let (span, pipeline) = (arguments.tree[node].span, cx.selection.target.pipeline);
    if !cx.can_read_again {
        let error = Diagnostic::error("E0321", arguments.span, "`.register` needs a source file");
        return Err(error.label("a streamer is given its statements only once"));
    }
    let has = |file: &&File| (file.usable)(machine.chip) != 0;
    let file = machine.register_file(arguments.text.at(span)).and_then(|first| pipeline.file(first.class));
    file.filter(has).ok_or_else(|| {
        let first = |file: &File| machine.register_name(crate::isa::Reg::new(file.class, 0, 1));
        let words: Vec<String> = pipeline.files.iter().filter(has).map(first).collect();
        let words = crate::list_of(words.iter().map(|word| word.trim_end_matches('0')), "and");
        arguments.expected(WHAT, span).note(format!("{} has {words}", machine.chip.name))
    })
}

/// Parses `name` or `name[count]`. If `file` is `None`, later uses of the name report no errors.
fn declare(cx: &mut Context, arguments: &mut Arguments, file: Option<&'static File>) -> Result<()> {
    const WHAT: &str = "a name, or `name[count]`";
    let item = arguments.take(WHAT)?;
    let (node, count) = match arguments.tree[item].kind {
        Kind::Apply(name, Bracket::Square, items) if items.only().is_some() => (name, items.only()),
        _ => (item, None),
    };
    let span = arguments.tree[node].span;
    let name = name_of(arguments.tree, arguments.text, node).ok_or_else(|| arguments.expected(WHAT, span))?;
    let count = count.map_or(Ok(1), |count| {
        let value = cx.known(arguments.tree, arguments.text, count)?;
        arguments.within(value, arguments.tree[count].span, 1..=u8::MAX.into())
    });
    match (file, count) {
        (Some(file), Ok(count)) => cx.declare_registers(name, span, file, count as u8, None),
        (_, count) => {
            cx.symbols.break_name(name, span);
            count.map(drop)
        }
    }
}

fn unalias(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let (name, span) = arguments.word()?;
    if cx.symbols.register(name).is_none() {
        return Err(Diagnostic::error("E0341", span, format!("`{name}` is not the name of a register"))
            .label("expected a name that `.alias` gave")
            .did_you_mean(suggest_among(name, cx.symbols.register_names())));
    }
    cx.symbols.set_register(name, None);
    Ok(())
}
