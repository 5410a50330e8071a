//! The directives that all targets share. Macros, repetitions, conditions and `.include` belong to the reader.

mod base;
mod binaries;
mod data;
mod envy;
mod kernel;
mod lines;
mod message;
mod register;
mod section;
mod space;
mod symbol;

pub(super) use binaries::Binaries;
pub(super) use envy::DEFAULT_SECTION as ENVY_DEFAULT;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Dialect, SourceMap, Span};

use super::{Arguments, Context, Includes, automatic, block, debug, quoted, suggest_among};
use crate::backend::Backend;

/// What a directive may need beyond the assembler's state.
pub(super) struct Environment<'a> {
    pub backend: &'a mut dyn Backend,
    pub sources: &'a SourceMap,
    pub includes: Includes<'a>,
    pub printed: &'a mut String,
    pub binaries: &'a mut Binaries,
}

pub(super) type Handler = fn(&mut Context, &mut Arguments, &mut Environment) -> Result<()>;

/// Directives of one kind.
pub(super) struct DirectiveSet {
    pub names: &'static [&'static str],
    pub find: fn(&str) -> Option<Handler>,
    /// Whether they emit bytes or change the section, so that the target must flush first.
    pub flushes: bool,
}

/// Makes a [`DirectiveSet`] from arms like those of a `match`, so that each name is written once.
macro_rules! directive_set {
    (flushes: $flushes:literal; $($($name:literal)|+ => $handler:expr,)*) => {
        $crate::assemble::directive::DirectiveSet {
            names: &[$($($name),+),*],
            find: |name| {
                let handler: $crate::assemble::directive::Handler = match name {
                    $($($name)|+ => $handler,)*
                    _ => return None,
                };
                Some(handler)
            },
            flushes: $flushes,
        }
    };
}
pub(super) use directive_set;

/// The commonest in compiler output come first.
const SHARED: [&DirectiveSet; 15] = [
    &symbol::DIRECTIVES,
    &data::DIRECTIVES,
    &section::DIRECTIVES,
    &space::DIRECTIVES,
    &debug::LINES,
    &debug::FRAMES,
    &kernel::DIRECTIVES,
    &register::DIRECTIVES,
    &block::DIRECTIVES,
    &lines::DIRECTIVES,
    &message::DIRECTIVES,
    &automatic::DIRECTIVES,
    &data::INSTRUCTIONS,
    &base::DIRECTIVES,
    &NAMING,
];

/// These directives are handled before directive lookup, so they have no handlers here.
const NAMING: DirectiveSet =
    DirectiveSet { names: &[".cpu", ".syntax", ".stage", ".triple"], find: |_| None, flushes: false };

fn sets(dialect: Option<&'static Dialect>) -> impl Iterator<Item = &'static DirectiveSet> {
    envy::SETS.into_iter().filter(move |_| dialect.is_some_and(|dialect| dialect.raw_image_directives)).chain(SHARED)
}

/// The directives that the assembler takes in a dialect or in all, without the reader's and the target's own.
pub fn directives(dialect: Option<&'static Dialect>) -> impl Iterator<Item = &'static str> {
    sets(dialect).flat_map(|set| set.names).copied()
}

/// Every directive that may be written here.
pub(super) fn names(cx: &Context) -> impl Iterator<Item = &'static str> + use<> {
    directives(Some(cx.selection.dialect()))
        .chain(gpuas_syntax::DIRECTIVES.iter().copied())
        .chain(cx.selection.target.directive_names())
}

pub(super) fn run(
    cx: &mut Context,
    name: &str,
    arguments: &mut Arguments,
    environment: &mut Environment,
) -> Result<()> {
    let found = sets(Some(cx.selection.dialect())).find_map(|set| Some(((set.find)(name)?, set.flushes)));
    let (handler, flushes) = found.ok_or_else(|| unknown(cx, name, arguments))?;
    if flushes {
        cx.attempt(|cx| environment.backend.flush(cx));
    }
    handler(cx, arguments, environment)
}

fn unknown(cx: &Context, name: &str, arguments: &Arguments) -> Diagnostic {
    let error =
        Diagnostic::error("E0320", arguments.span, format!("unknown directive {}", quoted(arguments.directive())));
    if name == ".word" {
        return error.label("its width differs between assemblers").note("write `.short` for 2 bytes or `.long` for 4");
    }
    if envy::SETS.iter().any(|set| set.names.contains(&name)) {
        return error.label("this belongs to envy syntax").note("write `.byte`, `.short`, `.long` or `.quad`");
    }
    let own = cx.selection.target;
    match std::iter::once(own)
        .chain(cx.options.targets.iter())
        .find(|target| target.directive_names().any(|own| own == name))
    {
        Some(target) if !std::ptr::eq(target, own) => {
            error.label(format!("this belongs to {}, and the cpu is {}", target.name, cx.selection.cpu()))
        }
        Some(_) => error.label("this cannot stand here, or not in this syntax"),
        None => error.label("not a directive or a macro").did_you_mean(suggest_among(name, names(cx))),
    }
}

fn includer(sources: &SourceMap, span: Span) -> &str {
    sources.place(span).map_or("", |place| sources.file(place.file).name())
}

/// Reads the file that is named at `span`.
pub(super) fn load(includes: Includes, sources: &SourceMap, name: &str, span: Span) -> Result<(String, Vec<u8>)> {
    includes(name, includer(sources, span)).map_err(|why| {
        Diagnostic::error("E0335", span, format!("cannot read {}", quoted(name))).label("named here").note(why)
    })
}

/// Runs `item` for each argument. An error in one argument does not hide errors in the rest.
pub(super) fn each(
    cx: &mut Context,
    arguments: &mut Arguments,
    mut item: impl FnMut(&mut Context, &mut Arguments) -> Result<()>,
) -> Result<()> {
    while !arguments.is_empty() && !cx.messages.is_full() {
        let before = arguments.peek();
        match item(cx, arguments) {
            Err(error) if arguments.peek() == before => return Err(error),
            result => cx.attempt(|_| result),
        }
    }
    Ok(())
}
