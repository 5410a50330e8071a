//! Improves an instruction's error with what the matcher cannot know: the source's names, and similar lines that would
//! assemble.

use std::cell::RefCell;

use gpuas_syntax::diag::{Diagnostic, Fix, Result};
use gpuas_syntax::tree::{Instruction, NodeId, Text, Tree};
use gpuas_syntax::{Context as Line, Parser, Span, is_name_byte};

use super::recognize::recognize;
use super::session::Session;
use super::{Values, directive, suggest_among};
use crate::backend::{Missing, Selection};
use crate::isa::{Reg, Scope, TextEncoder};

/// Longer lines are not tried again.
const LONGEST_LINE: usize = 300;

/// A scope that gives a trial value to every symbol that has no value yet.
struct Supposing<'a> {
    values: Values<'a>,
    value: i64,
    /// The spans of the names that got the trial value.
    unknown: RefCell<Vec<Span>>,
}

impl Scope for Supposing<'_> {
    fn constant(&self, tree: &Tree, text: Text, node: NodeId) -> Result<Option<i64>> {
        let known = self.values.constant(tree, text, node)?;
        // The `vmcnt` of `vmcnt(n)` is looked up too, but is not a symbol.
        let end = tree[node].span.end;
        if text.bytes(Span::new(end, end + 1)) == b"(" {
            return Ok(known);
        }
        if known.is_none() {
            self.unknown.borrow_mut().push(self.values.unknown(tree, text, node).primary.span);
        }
        Ok(known.or(Some(self.value)))
    }

    fn register(&self, name: &str) -> Option<Reg> {
        self.values.register(name)
    }
}

impl Session {
    #[cold]
    pub fn refuse(&mut self, line: &mut Line, instruction: &Instruction, mut error: Diagnostic) -> Diagnostic {
        self.backend.skip(&mut self.cx);
        let text = line.text.slice(line.span);
        if error.code == "E0101" {
            let word = line.text.at(error.primary.span);
            if let Some(Missing { why, renamed }) =
                (self.cx.selection.target.missing)(self.cx.selection.machine.chip, word)
            {
                error.fix = renamed.map(|replacement| Fix { span: error.primary.span, replacement });
                error.fix_is_guess = false;
                return error.label(why);
            }
            let directive = directive::names(&self.cx).find(|name| name.strip_prefix('.') == Some(word));
            let known = error.fix.as_ref().map(|fix| fix.replacement.clone());
            let nearest = suggest_among(word, line.macro_names().chain(known.as_deref()));
            if let Some(name) = directive.or(nearest.filter(|&name| Some(name) != known.as_deref())) {
                error = error.did_you_mean(Some(name));
            }
        } else if error.code == "E0109" {
            let Selection { target, machine, .. } = &self.cx.selection;
            let missing = |word| (target.missing)(machine.chip, word);
            if let Some(Missing { why, renamed }) = missing(line.text.at(error.primary.span)) {
                error.fix = renamed.map(|replacement| Fix { span: error.primary.span, replacement });
                error.notes.push(why);
            } else if let Some((mnemonic, _)) = names(line.text.slice(instruction.span)).next() {
                error.notes.extend(missing(mnemonic).map(|missing| missing.why));
            }
        } else if !error.code.is_empty() && text.text.len() <= LONGEST_LINE {
            if let Some(error) = self.cx.values().mistyped_alias(text, error.primary.span) {
                return error;
            }
            if matches!(error.code, "E0102" | "E0112") {
                self.note_lacking_value(line, instruction, error.primary.span);
            }
            if let Some(wider) = self.cx.values().wider_instruction(text, error.primary.span) {
                return error.note(format!("`{wider}` has room for this value"));
            }
        }
        recognize(&self.cx, error, text.text)
    }

    /// Records a line that would be valid if its symbols had values. Whether they are defined later is known only at
    /// the end.
    fn note_lacking_value(&mut self, line: &mut Line, instruction: &Instruction, error: Span) {
        let unknown = [1, 0, 4].into_iter().find_map(|value| {
            let scope = Supposing { values: self.cx.values(), value, unknown: RefCell::default() };
            self.encoder.encode(line.tree, line.text, instruction, &scope).ok().map(|()| scope.unknown.take())
        });
        self.cx.messages.clues.lacking_values.extend(unknown.into_iter().flatten().map(|unknown| (error, unknown)));
    }
}

/// The names in a line, with their spans.
fn names(line: Text<'_>) -> impl Iterator<Item = (&str, Span)> {
    let mut start = line.base;
    line.text.as_bytes().split(|&byte| !is_name_byte(byte) || byte == b'.').filter_map(move |name| {
        let span = Span::new(start, start + name.len() as u32);
        start = span.end + 1;
        (!name.is_empty()).then(|| (line.at(span), span))
    })
}

impl Values<'_> {
    /// An unknown name, at the error or before its bracket, that is spelled almost like an alias.
    fn mistyped_alias(&self, line: Text, error: Span) -> Option<Diagnostic> {
        let machine = self.selection.machine;
        let (name, span) = names(line).find(|(_, span)| span.end == error.start || span.start == error.start)?;
        let is_known = self.is_register(name)
            || machine.register_file(name).is_some()
            || machine.isa.word(name) != 0
            || self.symbols.register(name).is_some()
            || self.symbols.find(name).is_some_and(|symbol| self.symbols.is_defined(symbol));
        let meant = suggest_among(name, self.symbols.register_names()).filter(|_| !is_known)?;
        Some(Diagnostic::error("E0102", span, format!("no register is named `{name}`")).did_you_mean(Some(meant)))
    }

    /// The target's instruction with a longer immediate, if the line is right with it.
    fn wider_instruction(&self, line: Text, error: Span) -> Option<String> {
        let machine = self.selection.machine;
        let (mnemonic, span) = names(line).find(|(name, span)| span.end < error.start && machine.is_mnemonic(name))?;
        let wider = (self.selection.target.wider)(machine.chip, mnemonic).filter(|wider| machine.is_mnemonic(wider))?;
        let (before, after) =
            (line.at(Span::new(line.base, span.start)), &line.text[(span.end - line.base) as usize..]);
        let changed = [before, &wider, after].concat();
        let (text, mut tree) = (Text { text: &changed, base: 1 }, Tree::default());
        let instruction = Parser::default().instruction(self.selection.dialect(), text, &mut tree).ok()?;
        TextEncoder::new(machine).encode(&mut tree, text, &instruction, self).ok().map(|()| wider)
    }
}
