//! Records of what was read: the rows of a listing, the expanded source, and definitions for an editor.

use gpuas_syntax::{Context as Line, Span};

use super::section::Position;
use super::symbol::Definition;
use super::{Context, SymbolRef};
use crate::{Assembly, Meaning, Options, Row};

struct Entry {
    span: Span,
    stretch: Option<(Position, Position)>,
    added: Option<String>,
}

pub(super) struct Transcript {
    rows: Option<Vec<Entry>>,
    expanded: Option<String>,
}

/// A definition whose value may be known only after layout.
pub(super) struct Noted {
    definition: crate::Definition,
    value: Option<Definition>,
}

impl Transcript {
    pub fn wanted(options: &Options) -> Option<Self> {
        let transcript = Self { rows: options.listing.then(Vec::new), expanded: options.expanded.then(String::new) };
        (options.listing || options.expanded || options.definitions).then_some(transcript)
    }

    /// After a statement.
    pub fn statement(&mut self, cx: &mut Context, line: &Line, is_label: bool) {
        let label = is_label.then(|| cx.here());
        if let Some(expanded) = &mut self.expanded {
            let indent = if label.is_some() { "" } else { "    " };
            expanded.extend([indent, line.text.at(line.span), "\n"]);
        }
        self.add_rows(cx, line.span, label);
    }

    pub fn block(&mut self, cx: &mut Context, line: &Line, end: Span) {
        if let Some(expanded) = &mut self.expanded {
            let lines = line.text.at(line.span);
            let newline = if lines.is_empty() || lines.ends_with('\n') { "" } else { "\n" };
            expanded.extend([lines, newline, "    ", line.text.at(end), "\n"]);
        }
        self.add_rows(cx, end, None);
    }

    pub fn call(&mut self, span: Span) {
        self.rows.iter_mut().for_each(|rows| rows.push(Entry { span, stretch: None, added: None }));
    }

    fn add_rows(&mut self, cx: &mut Context, span: Span, label: Option<Position>) {
        let Some(rows) = &mut self.rows else { return };
        rows.extend(cx.automatic.added.drain(..).map(|(text, stretch)| Entry { span, stretch, added: Some(text) }));
        let count = rows.len();
        rows.extend(cx.sections.take_written().map(|stretch| Entry { span, stretch: Some(stretch), added: None }));
        if rows.len() == count {
            rows.push(Entry { span, stretch: label.map(|position| (position, position)), added: None });
        }
    }

    pub fn conclude(self, cx: &Context, assembly: &mut Assembly) {
        assembly.expanded = self.expanded.unwrap_or_default();
        let row = |Entry { span, stretch, added }| match stretch {
            Some((from, to)) => {
                let (section, offset) = cx.locate(from);
                Row { span, section: Some(section), offset, length: cx.locate(to).1.saturating_sub(offset), added }
            }
            None => Row { span, section: None, offset: 0, length: 0, added },
        };
        assembly.listing = self.rows.into_iter().flatten().map(row).collect();
        assembly.definitions = cx.definitions.iter().map(|noted| cx.settled(noted)).collect();
    }
}

impl Context {
    pub(super) fn note_definition(&mut self, name: &str, span: Span, meaning: Meaning) {
        if self.options.definitions {
            self.definitions
                .push(Noted { definition: crate::Definition { name: name.into(), span, meaning }, value: None });
        }
    }

    /// Notes a symbol as it is defined now.
    pub(super) fn note_symbol(&mut self, symbol: SymbolRef) {
        if self.options.definitions && !self.symbols.name(symbol).is_empty() {
            let (name, span) = (self.symbols.name(symbol).into(), self.symbols[symbol].span);
            let definition = crate::Definition { name, span, meaning: Meaning::Value(None) };
            self.definitions.push(Noted { definition, value: Some(self.symbols[symbol].definition) });
        }
    }

    fn settled(&self, noted: &Noted) -> crate::Definition {
        let is_kernel = || self.kernels.iter().any(|kernel| kernel.span == noted.definition.span);
        let meaning = match noted.value {
            Some(Definition::Label(_)) if is_kernel() => Meaning::Kernel,
            Some(Definition::Label(position)) => {
                let base = self.sections[self.sections.section_of(position)].address.unwrap_or(0);
                Meaning::Label(
                    self.sections.known_offset(position, self.is_reading()).map(|offset| base.wrapping_add(offset)),
                )
            }
            Some(Definition::Constant(value)) => Meaning::Value(Some(value)),
            Some(Definition::Variable(variable)) => {
                Meaning::Value(self.evaluate_number(self.variables[variable as usize].expr).ok())
            }
            _ => noted.definition.meaning,
        };
        crate::Definition { meaning, ..noted.definition.clone() }
    }
}
