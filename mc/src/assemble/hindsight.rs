//! Improves the messages about a name, once the whole source has shown what that name is.

use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::{SourceMap, Span};

use super::explain::alias_note;
use super::expr::Op;
use super::symbol::{Definition, SymbolRef, is_underscore_local};
use super::{Context, Symbols};
use crate::backend::Selection;

/// No source has this many parameters, unless it defines macros inside a repetition.
const MOST_PARAMETERS: usize = 1 << 16;

/// Facts recorded during assembly that may explain a message.
#[derive(Default)]
pub(super) struct Clues {
    /// The span of each parameter's name, with the span of its macro or repetition.
    parameters: Vec<(Span, Span)>,
    /// The errors of the lines that lacked only a symbol's value, each with the span of that symbol.
    pub lacking_values: Vec<(Span, Span)>,
}

impl Clues {
    pub fn note_parameter(&mut self, name: Span, whole: Span) {
        if self.parameters.len() < MOST_PARAMETERS {
            self.parameters.push((name, whole));
        }
    }

    fn is_parameter(&self, span: Span, sources: &SourceMap) -> bool {
        let holds = |whole| {
            let (used, whole) = (sources.place(span)?, sources.place(whole)?);
            Some(used.file == whole.file && whole.range.contains(&used.range.start))
        };
        let name = sources.text(span);
        self.parameters
            .iter()
            .any(|&(own, whole)| own != span && sources.text(own) == name && holds(whole) == Some(true))
    }
}

/// The messages in source order, improved.
pub(super) fn final_messages(cx: &mut Context, sources: &SourceMap) -> Vec<Diagnostic> {
    let mut messages = std::mem::take(&mut cx.messages);
    let hindsight = Hindsight { symbols: &cx.symbols, selection: &cx.selection, clues: &messages.clues };
    messages.list =
        std::mem::take(&mut messages.list).into_iter().map(|message| hindsight.improve(message, sources)).collect();
    messages.into_sorted(sources)
}

struct Hindsight<'a> {
    symbols: &'a Symbols,
    selection: &'a Selection,
    clues: &'a Clues,
}

impl Hindsight<'_> {
    fn improve(&self, mut message: Diagnostic, sources: &SourceMap) -> Diagnostic {
        let span = message.primary.span;
        let written = sources.text(span);
        if message.code == "E0001"
            && let Some(place) = sources.place(span)
            && let file = sources.file(place.file)
            && let Some(line) = file.line_range(file.line_index(place.range.start))
            && let [".cpu", cpu, ..] = file.text()[line].split_whitespace().collect::<Vec<_>>()[..]
            && cpu.contains(':')
        {
            return message.note(format!("a cpu with settings needs quotes: `.cpu \"{cpu}\"`"));
        }
        let is_unknown_name = matches!(message.code, "E0102" | "E0108" | "E0304" | "E0310" | "W0313");
        if (is_unknown_name || message.code == "E0101") && self.clues.is_parameter(span, sources) {
            let meant = format!("\\{written}");
            return message.label(format!("did you mean the parameter `{meant}`?")).fix(span, meant);
        }
        if let Some(error) = self.defined_too_late(&message, sources) {
            return error;
        }
        let is_real = self.selection.machine.isa.word(written.split('.').next().unwrap_or_default()) != 0;
        if let Some(advice) = (self.selection.target.misplaced)(self.selection.machine.chip, written)
            .filter(|_| is_unknown_name && is_real)
        {
            return message.label(advice);
        }
        let spelling = self.selection.machine.spelling();
        if spelling.keywords && message.code == "E0102" && self.names_a_symbol(written) {
            let meant = [spelling.symbol.0, written, spelling.symbol.1].concat();
            return message
                .label(format!("in {} syntax the symbol is written `{meant}`", spelling.name))
                .fix(span, meant);
        }
        let Some(symbol) = self.symbol_written(written).filter(|_| message.group.is_none()) else { return message };
        if let Some(register) = self.register_behind(symbol) {
            message.notes.push(alias_note(self.symbols.name(symbol), register));
        } else if matches!(self.symbols[symbol].definition, Definition::Float { .. })
            && !matches!(message.code, "E0304" | "E0311")
        {
            message = message.also(self.symbols[symbol].span, "set to a float here");
        }
        message
    }

    /// The defined symbol that the text names, with or without the syntax's marks around it.
    fn symbol_written(&self, text: &str) -> Option<SymbolRef> {
        let (before, after) = self.selection.machine.spelling().symbol;
        let name = text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).unwrap_or(text);
        self.symbols.find(name).filter(|&symbol| self.symbols.is_defined(symbol))
    }

    /// A local label is kept under a longer name.
    fn names_a_symbol(&self, word: &str) -> bool {
        let is_local = || self.symbols.each().any(|(symbol, _)| self.symbols.name(symbol).ends_with(word));
        self.symbols.find(word).is_some_and(|symbol| self.symbols.is_defined(symbol))
            || is_underscore_local(word) && is_local()
    }

    /// The register name that a symbol was assigned, by a user who meant it as an alias.
    fn register_behind(&self, symbol: SymbolRef) -> Option<&str> {
        let Definition::Variable(variable) = self.symbols[symbol].definition else { return None };
        let expr = self.symbols.variables[variable as usize].expr;
        let Op::Symbol(first) = self.symbols.steps.get(expr.start as usize)?.op else { return None };
        Some(self.symbols.name(first)).filter(|name| {
            !self.symbols.is_defined(first) && self.selection.machine.register(name.as_bytes()).is_some()
        })
    }

    fn defined_too_late(&self, error: &Diagnostic, sources: &SourceMap) -> Option<Diagnostic> {
        let lacking = self.clues.lacking_values.iter().filter(|lacking| lacking.0 == error.primary.span);
        let is_early_use = matches!(error.code, "E0108" | "E0310");
        let early = is_early_use.then_some((error.code, error.primary.span));
        lacking.map(|lacking| ("E0108", lacking.1)).chain(early).find_map(|(code, used)| {
            let symbol = self.symbol_written(sources.text(used))?;
            let (name, defined) = (self.symbols.name(symbol), self.symbols[symbol].span);
            let is_value = matches!(
                self.symbols[symbol].definition,
                Definition::Constant(_) | Definition::Float { .. } | Definition::Variable(_)
            );
            (is_value && sources.reading_order(defined) > sources.reading_order(used)).then(|| {
                Diagnostic::error(code, used, format!("the value of `{name}` is not known yet"))
                    .label("this must be known when the line is read")
                    .also(defined, "move this before its first use")
            })
        })
    }
}
