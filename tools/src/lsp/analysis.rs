//! An assembled document, with conversions between its spans and the editor's positions.

use std::path::{Path, PathBuf};

use gpuas_mc::Assembly;
use gpuas_syntax::source::{File, Place};
use gpuas_syntax::{FileId, Span};
use lsp_types::{Position, Range};
use serde_json::{Value, json};

use super::protocol::{column, uri_of};

pub struct Analysis {
    pub assembly: Assembly,
    /// The [`identity`] of each file of the source map, in its order.
    pub paths: Vec<PathBuf>,
    /// Whether an include was not found.
    pub lacks_a_file: bool,
}

/// The canonical form of a path, if the file exists.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl Analysis {
    pub fn new(assembly: Assembly, lacks_a_file: bool) -> Self {
        let paths = assembly.sources.files().map(|(_, file)| identity(Path::new(file.name()))).collect();
        Self { assembly, paths, lacks_a_file }
    }
}

/// One document within an analysis.
pub struct View<'a> {
    pub assembly: &'a Assembly,
    /// The document's text. One that is included twice is in the source map twice.
    pub file: &'a File,
    copies: Vec<FileId>,
    pub uri: &'a str,
}

/// A position in a document.
pub struct Caret<'a> {
    /// The line, without its line ending.
    pub line: &'a str,
    pub line_start: usize,
    /// In bytes, within the line.
    pub column: usize,
}

pub fn is_name_character(character: char) -> bool {
    u8::try_from(character).is_ok_and(gpuas_syntax::is_name_byte)
}

impl Caret<'_> {
    pub fn offset(&self) -> usize {
        self.line_start + self.column
    }

    /// The name that the caret is in or just after, as bytes of the line.
    pub fn word(&self) -> std::ops::Range<usize> {
        let (before, after) = self.line.split_at(self.column);
        before.trim_end_matches(is_name_character).len()
            ..self.line.len() - after.trim_start_matches(is_name_character).len()
    }
}

impl<'a> View<'a> {
    pub fn new(analysis: &'a Analysis, path: &Path, uri: &'a str) -> Option<Self> {
        let sources = &analysis.assembly.sources;
        let copies: Vec<_> =
            sources.files().zip(&analysis.paths).filter(|(_, other)| *other == path).map(|((id, _), _)| id).collect();
        Some(Self { assembly: &analysis.assembly, file: sources.file(*copies.first()?), copies, uri })
    }

    /// The same analysis, seen from another of its files.
    pub fn of_file(&self, file: FileId) -> Self {
        Self { file: self.assembly.sources.file(file), copies: vec![file], ..*self }
    }

    pub fn holds(&self, place: &Place) -> bool {
        self.copies.contains(&place.file)
    }

    /// Where a span was written, if that is in this document.
    pub fn local(&self, span: Span) -> Option<Place> {
        self.assembly.sources.place(span).filter(|place| self.holds(place))
    }

    pub fn caret(&self, position: Position) -> Option<Caret<'a>> {
        let range = self.file.line_range(position.line as usize)?;
        let line = self.file.text()[range.clone()].trim_end_matches('\n');
        Some(Caret { line, line_start: range.start, column: column(line, position.character) })
    }

    /// Some bytes of the caret's line.
    pub fn range_in_line(&self, caret: &Caret, bytes: std::ops::Range<usize>) -> Range {
        let position = |column| position(self.file, caret.line_start + column);
        Range { start: position(bytes.start), end: position(bytes.end) }
    }

    pub fn range(&self, place: &Place) -> Range {
        let file = self.assembly.sources.file(place.file);
        Range { start: position(file, place.range.start), end: position(file, place.range.end) }
    }

    pub fn uri(&self, place: &Place) -> String {
        let name = self.assembly.sources.file(place.file).name();
        if self.holds(place) { self.uri.to_owned() } else { uri_of(&identity(Path::new(name))) }
    }

    pub fn location(&self, place: &Place) -> Value {
        json!({ "uri": self.uri(place), "range": self.range(place) })
    }
}

fn position(file: &File, offset: usize) -> Position {
    let line = file.line_index(offset);
    let before = file.line_range(line).and_then(|range| file.text().get(range.start..offset)).unwrap_or_default();
    let units = if before.is_ascii() { before.len() } else { before.encode_utf16().count() };
    Position { line: line as u32, character: units as u32 }
}
