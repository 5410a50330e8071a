//! Symbols that are set from outside the source, as by `-D name=value`.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Text, Tree};
use gpuas_syntax::{SourceMap, Span, is_name_byte};

use super::report::EXTERNAL_SYMBOLS;
use super::session::Session;
use super::symbol::Definition;
use super::{Context, quoted};
use crate::Options;
use crate::backend::Flags;
use crate::isa::Scope;

impl Context {
    pub(super) fn define_from_outside(&mut self, name: &str, value: &str) -> Result<()> {
        if name.starts_with(|first: char| first.is_ascii_digit()) || name.is_empty() || !name.bytes().all(is_name_byte)
        {
            let message = format!("{} is defined, but is no plain name", quoted(name));
            let warning = Diagnostic::warning("W0342", EXTERNAL_SYMBOLS, Span::default(), message);
            self.messages
                .report(warning.note("a name has letters, digits, `_`, `.` and `$`, and starts with no digit"));
        }
        let (mut tree, text, dialect) = (Tree::default(), Text { text: value, base: 1 }, self.selection.dialect());
        let node = self.parser.expression(dialect, text, &mut tree);
        let value = node.and_then(|node| {
            self.values().constant(&tree, text, node)?.ok_or_else(|| self.values().unknown(&tree, text, node))
        });
        let refuse = |error: Diagnostic| {
            let message = format!("cannot define {} as {}: {}", quoted(name), quoted(text.text), error.message);
            Diagnostic::error(error.code, Span::default(), message)
        };
        self.symbols.assign(name, Span::default(), value.map(Definition::Constant).map_err(refuse), false)
    }
}

/// Fails if the defines cause a message for every target that the source could name.
pub fn check_defines(options: &Options) -> Result<()> {
    let options = Options {
        targets: options.targets,
        target: options.target.clone(),
        defines: options.defines.clone(),
        ..Options::default()
    };
    let (given, mut first) = (&options.target, None);
    let or = |given: &Option<String>, other: Option<&str>| given.clone().or(other.map(str::to_owned));
    for target in options.targets.iter() {
        let triples = target.triples.iter().flat_map(|triples| triples.names).map(|&name| Some(name)).chain([None]);
        for (triple, syntax) in triples.flat_map(|triple| target.syntaxes().map(move |syntax| (triple, syntax))) {
            let (cpu, syntax) = (or(&given.cpu, target.cpus().next()), or(&given.syntax, Some(syntax)));
            let flags = Flags { cpu, syntax, triple: or(&given.triple, triple), stage: given.stage.clone() };
            let Ok(selection) = flags.select(options.targets) else { continue };
            let messages = Session::new(selection, &options).cx.messages;
            let Some(fault) = messages.into_sorted(&SourceMap::new()).pop() else { return Ok(()) };
            first.get_or_insert(fault);
        }
    }
    first.map_or(Ok(()), Err)
}
