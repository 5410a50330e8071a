//! Maps a span back through macro expansions to the source text that the user wrote.

use std::ops::Range;

use super::{Buffer, Contents, FileId, Origin, SourceMap, Substitution};
use crate::Span;

/// Bytes of a file's decoded text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: FileId,
    pub range: Range<usize>,
}

/// A source location as shown to users, after applying cpp line markers. Lines and columns count from 1, and columns
/// count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
    /// One past the last character, or past the end of the first line of a longer place.
    pub end_column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// The text is an argument, and this is where a body uses it.
    Parameter,
    /// The text is in a body, and this argument is part of it.
    Argument,
    /// The name in a macro call, or a directive that repeats.
    Call,
    Include,
}

impl StepKind {
    /// Words to put under the step's place.
    pub fn label(self) -> &'static str {
        match self {
            Self::Parameter => "the argument is used here",
            Self::Argument => "with this argument",
            Self::Call => "expanded from here",
            Self::Include => "included from here",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub kind: StepKind,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub place: Place,
    /// Whether the place holds the very text of the span, so that a fix may replace it.
    pub verbatim: bool,
    /// How the text got to where it was read, innermost first.
    pub trail: Vec<Step>,
}

impl SourceMap {
    /// Where a span was written, with the calls and includes that led to it. `None` for a span from nowhere.
    pub fn resolve(&self, span: Span) -> Option<Resolved> {
        let mut trail = Vec::new();
        let mut step = |kind, span| trail.extend(self.place(span).map(|place| Step { kind, place }));
        let place = self.trace(span, &mut step)?;
        let mut child = span;
        for (kind, parent) in self.parents(span) {
            // A rewritten line is its own origin.
            let contents = self.buffer_at(std::mem::replace(&mut child, parent).start).map(|buffer| &buffer.contents);
            if !matches!(contents, Some(Contents::Expansion { origin, .. }) if origin.body == parent.start) {
                step(kind, parent);
            }
        }
        // Recursive macros repeat the same locations, so remove the duplicates.
        let mut seen = rustc_hash::FxHashSet::from_iter([place.clone()]);
        trail.retain(|step| seen.insert(step.place.clone()));
        let verbatim = self.file(place.file).text.get(place.range.clone()) == Some(self.text(span));
        Some(Resolved { place, verbatim, trail })
    }

    /// Where a span was written: in a macro's argument if it lies inside one, and otherwise in the body.
    pub fn place(&self, span: Span) -> Option<Place> {
        self.trace(span, &mut |_, _| ())
    }

    /// The span itself if it is in a file, and otherwise the call in a file that led to it.
    pub fn outermost_call(&self, mut span: Span) -> Option<Place> {
        while let Contents::Expansion { origin, .. } = &self.buffer_at(span.start)?.contents {
            span = origin.call;
        }
        self.place(span)
    }

    /// How often the body that holds a span has been expanded.
    pub fn expansions_like(&self, span: Span) -> usize {
        let body = |buffer: &Buffer| match &buffer.contents {
            Contents::Expansion { origin, .. } => Some(origin.body),
            Contents::File(_) => None,
        };
        let own = self.buffer_at(span.start).and_then(body);
        self.buffers.iter().filter(|buffer| own.is_some() && body(buffer) == own).count()
    }

    /// A key that sorts spans in the order in which they are read.
    pub fn reading_order(&self, span: Span) -> Vec<u32> {
        let mut key: Vec<u32> = self.parents(span).map(|(_, parent)| parent.start).collect();
        key.reverse();
        key.push(span.start);
        key
    }

    /// The file name and line of a place, after cpp line markers.
    pub fn line(&self, place: &Place) -> (&str, u32) {
        let file = self.file(place.file);
        let index = file.line_index(place.range.start);
        let line_start = file.line_starts()[index] as usize;
        match file.markers[..file.markers.partition_point(|marker| marker.offset < line_start)].last() {
            Some(marker) => {
                (&marker.name, marker.line.saturating_add((index - file.line_index(marker.offset) - 1) as u32))
            }
            None => (&file.name, index as u32 + 1),
        }
    }

    pub fn position(&self, place: &Place) -> Position<'_> {
        let file = self.file(place.file);
        let (name, line) = self.line(place);
        let line_start = file.line_starts()[file.line_index(place.range.start)] as usize;
        let before = file.text.get(line_start..place.range.start).unwrap_or_default();
        let inside = file.text.get(place.range.clone()).and_then(|text| text.lines().next()).unwrap_or_default();
        let column = before.chars().count() as u32 + 1;
        Position { file: name, line, column, end_column: column + inside.chars().count() as u32 }
    }

    fn parents(&self, span: Span) -> impl Iterator<Item = (StepKind, Span)> {
        let parent = |span: Span| match &self.buffer_at(span.start)?.contents {
            Contents::File(file) => Some((StepKind::Include, self.file(*file).included_at?)),
            Contents::Expansion { origin, .. } => Some((StepKind::Call, origin.call)),
        };
        std::iter::successors(parent(span), move |&(_, span)| parent(span))
    }

    /// Each iteration moves to an earlier buffer, so the loop terminates.
    fn trace(&self, mut span: Span, step: &mut dyn FnMut(StepKind, Span)) -> Option<Place> {
        loop {
            let Buffer { base, contents } = self.buffer_at(span.start)?;
            let (start, end) = (span.start - base, span.end.max(span.start) - base);
            match contents {
                Contents::File(file) => {
                    let text = &self.file(*file).text;
                    let range = text.floor_char_boundary(start as usize)..text.ceil_char_boundary(end as usize);
                    return Some(Place { file: *file, range });
                }
                Contents::Expansion { origin, text, substitutions, first_argument } => {
                    let substitutions = &self.substitutions[substitutions.start as usize..substitutions.end as usize];
                    let length = text.end - text.start;
                    let arguments = &self.arguments[*first_argument as usize..];
                    span = unexpand(origin, substitutions, arguments, start.min(length), end.min(length), step);
                }
            }
        }
    }
}

/// Maps a range of an expansion to its argument or its body.
fn unexpand(
    origin: &Origin,
    substitutions: &[Substitution],
    arguments: &[Span],
    start: u32,
    end: u32,
    step: &mut dyn FnMut(StepKind, Span),
) -> Span {
    let first = substitutions.partition_point(|piece| piece.end <= start);
    let last = substitutions.partition_point(|piece| piece.start < end).max(first);
    let touched = &substitutions[first..last];
    let written = |piece: &Substitution| arguments.get(piece.argument as usize).copied().filter(|at| at.start < at.end);
    if let [piece] = touched
        && let Some(argument) = written(piece)
        && piece.start <= start
        && end <= piece.end
    {
        step(StepKind::Parameter, piece.parameter);
        let Span { start: from, end: to } = argument;
        if to - from != piece.end - piece.start {
            return argument;
        }
        return Span::new(from + (start - piece.start), from + (end - piece.start));
    }
    for argument in touched.iter().filter_map(written).take(4) {
        step(StepKind::Argument, argument);
    }
    let in_body = |offset: u32, passed: usize| match substitutions[..passed].last() {
        Some(piece) => piece.parameter.end + offset.saturating_sub(piece.end),
        None => origin.body + offset,
    };
    let from = match touched.first() {
        Some(piece) if piece.start <= start => piece.parameter.start,
        _ => in_body(start, first),
    };
    Span::new(from, in_body(end, last))
}
