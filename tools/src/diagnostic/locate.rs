//! Turns the assembler's spans into files, lines and columns.

use gpuas_mc::Refused;
use gpuas_syntax::source::Place;
use gpuas_syntax::{SourceMap, diag};

use super::{Diagnostic, Error, Fix, Severity, Span};

/// The most macro calls and includes to show. The outermost is always among them.
const MAX_TRAIL: usize = 8;
/// Of a long line, this many bytes on each side of a span's start are quoted.
const CONTEXT: usize = 160;

impl Diagnostic {
    pub(crate) fn locate(found: &diag::Diagnostic, sources: &SourceMap) -> Self {
        let severity = match found.severity {
            diag::Severity::Error => Severity::Error,
            diag::Severity::Warning => Severity::Warning,
            diag::Severity::Note => Severity::Note,
        };
        let mut diagnostic = Self::unplaced(severity, found.code, found.message.clone());
        diagnostic.group = found.group.map(|group| group.name);
        diagnostic.notes.clone_from(&found.notes);
        match sources.resolve(found.primary.span) {
            Some(mut resolved) => {
                diagnostic.spans.push(Span { primary: true, ..span(sources, &resolved.place, &found.primary.text) });
                if resolved.trail.len() > MAX_TRAIL {
                    let hidden = resolved.trail.drain(MAX_TRAIL - 1..resolved.trail.len() - 1).count();
                    diagnostic
                        .notes
                        .push(format!("{hidden} more of the calls and includes that led here are not shown"));
                }
                let trail = resolved.trail.iter().map(|step| span(sources, &step.place, step.kind.label()));
                diagnostic.spans.extend(trail);
            }
            None if found.primary.text.is_empty() => {}
            None => diagnostic.notes.insert(0, found.primary.text.clone()),
        }
        for label in &found.secondary {
            diagnostic.spans.extend(sources.place(label.span).map(|place| span(sources, &place, &label.text)));
        }
        diagnostic.fix = found.fix.as_ref().and_then(|fix| {
            let resolved = sources.resolve(fix.span).filter(|resolved| resolved.verbatim)?;
            Some(Fix { span: span(sources, &resolved.place, ""), replacement: fix.replacement.clone() })
        });
        diagnostic
    }
}

#[doc(hidden)]
impl From<Box<Refused>> for Error {
    fn from(refused: Box<Refused>) -> Self {
        let locate = |error| {
            let mut located = Diagnostic::locate(error, &refused.sources);
            let spans = located.spans.iter_mut().chain(located.fix.as_mut().map(|fix| &mut fix.span));
            spans.for_each(|span| span.line += refused.lines_before);
            located
        };
        Self::from_diagnostics(refused.errors.iter().map(locate).collect())
    }
}

fn span(sources: &SourceMap, place: &Place, label: &str) -> Span {
    let position = sources.position(place);
    let (file, start) = (sources.file(place.file), place.range.start);
    let text = file.text();
    let line = file.line_range(file.line_index(start)).unwrap_or(start..start);
    let (mut from, mut to) = (line.start, line.end);
    if line.len() > 2 * CONTEXT {
        from = from.max(text.floor_char_boundary(start.saturating_sub(CONTEXT)));
        to = to.min(text.ceil_char_boundary(start + CONTEXT));
    }
    Span {
        file: position.file.into(),
        line: position.line as usize,
        column: position.column as usize,
        end_column: position.end_column as usize,
        primary: false,
        label: label.into(),
        excerpt: text[from..to].trim_end_matches('\n').into(),
        excerpt_column: (position.column as usize).saturating_sub(text[from..start].chars().count()),
    }
}
