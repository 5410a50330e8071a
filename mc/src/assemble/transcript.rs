//! Records of what was read: the rows of a listing, the expanded source, and definitions for an editor.

use gpuas_syntax::{Context as Line, Span};

use super::Context;
use super::section::Position;
use super::symbol::Definition;
use crate::hazard::Edit;
use crate::{Assembly, Comment, ListingRow, Meaning, Options};

struct Entry {
    span: Span,
    stretch: Option<(Position, Position)>,
    /// The number of instructions emitted up to the end of this entry.
    instructions: usize,
}

pub(super) struct Transcript {
    rows: Option<Vec<Entry>>,
    expanded: Option<String>,
    /// Until the end of assembly, each comment's `row` counts entries rather than listing rows.
    comments: Vec<Comment>,
}

/// A definition whose value may be known only after layout.
pub(super) struct Noted {
    pub definition: crate::Definition,
    pub value: Option<Definition>,
}

impl Transcript {
    pub fn wanted(options: &Options) -> Option<Self> {
        let transcript = Self {
            rows: options.listing.then(Vec::new),
            expanded: options.expanded.then(String::new),
            comments: Vec::new(),
        };
        (options.listing || options.expanded || options.definitions).then_some(transcript)
    }

    /// Records a statement after it has been assembled.
    pub fn statement(&mut self, cx: &mut Context, line: &Line, is_label: bool) {
        let label = is_label.then(|| cx.sections.here());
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
        self.rows.iter_mut().for_each(|rows| rows.push(Entry { span, stretch: None, instructions: 0 }));
    }

    pub fn comment(&mut self, span: Span, is_trailing: bool) {
        self.comments.push(Comment { span, is_trailing, row: self.rows.as_ref().map_or(0, Vec::len) });
    }

    pub fn add_rows(&mut self, cx: &mut Context, span: Span, label: Option<Position>) {
        let Some(rows) = &mut self.rows else { return };
        let instructions = cx.sections.records.len();
        let count = rows.len();
        rows.extend(cx.sections.take_written().map(|stretch| Entry { span, stretch: Some(stretch), instructions }));
        if rows.len() == count {
            rows.push(Entry { span, stretch: label.map(|position| (position, position)), instructions });
        }
    }

    pub fn conclude(self, cx: &Context, mut edits: &[Edit], assembly: &mut Assembly) {
        assembly.expanded = self.expanded.unwrap_or_default();
        let mut comments = self.comments.into_iter().peekable();
        for (index, Entry { span, stretch, instructions }) in self.rows.into_iter().flatten().enumerate() {
            while let Some(comment) = comments.next_if(|comment| comment.row == index) {
                assembly.comments.push(Comment { row: assembly.listing.len(), ..comment });
            }
            let section = stretch.map(|(from, _)| cx.sections.section_of(from));
            let (mut offset, end) =
                stretch.map_or((0, 0), |(from, to)| (cx.sections.offset(from), cx.sections.offset(to)));
            let mut add = |section, offset, length, added: Option<&String>| {
                assembly.listing.push(ListingRow { span, section, offset, length, added: added.cloned() })
            };
            while let [edit, later @ ..] = edits
                && edit.instruction < instructions
            {
                edits = later;
                if !edit.before.is_empty() {
                    let length: u64 = edit.before.iter().map(|added| u64::from(added.bytes)).sum();
                    let start = cx.sections.offset(cx.sections.records.get(edit.instruction).position) - length;
                    if start > offset {
                        add(section, offset, start - offset, None);
                    }
                    offset = start;
                }
                for added in &edit.before {
                    add(section, offset, added.bytes.into(), Some(&added.text));
                    offset += u64::from(added.bytes);
                }
                if !edit.note.is_empty() {
                    add(None, 0, 0, Some(&edit.note));
                }
            }
            add(section, offset, end.saturating_sub(offset), None);
        }
        assembly.comments.extend(comments.map(|comment| Comment { row: assembly.listing.len(), ..comment }));
        assembly.definitions = cx.symbols.definitions.iter().map(|noted| settled(cx, noted)).collect();
    }
}

fn settled(cx: &Context, noted: &Noted) -> crate::Definition {
    let is_kernel = || cx.kernels.iter().any(|kernel| kernel.span == noted.definition.span);
    let meaning = match noted.value {
        Some(Definition::Label(_)) if is_kernel() => Meaning::Kernel,
        Some(Definition::Label(position)) => {
            let base = cx.sections[cx.sections.section_of(position)].address.unwrap_or(0);
            Meaning::Label(
                cx.sections.known_offset(position, cx.values().is_reading()).map(|offset| base.wrapping_add(offset)),
            )
        }
        Some(Definition::Float { value, .. }) => Meaning::Float(f64::from_bits(value)),
        Some(Definition::Constant(value)) => Meaning::Value(Some(value)),
        Some(Definition::Variable(variable)) => {
            Meaning::Value(cx.values().evaluate_number(cx.symbols.variables[variable as usize].expr).ok())
        }
        _ => noted.definition.meaning,
    };
    crate::Definition { meaning, ..noted.definition.clone() }
}
