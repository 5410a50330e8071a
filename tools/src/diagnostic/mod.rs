//! Errors and warnings, which own all the data needed to display them.

mod locate;
mod render;

use std::fmt;

/// The code for an error in the caller's settings rather than in the source.
pub(crate) const SETTING: &str = "E1000";

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// No output is produced.
    Error,
    /// Legal, but probably wrong.
    Warning,
    /// Information only.
    Note,
}

impl Severity {
    fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// One error or warning. It displays as `file:line:column: error: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    code: &'static str,
    group: Option<&'static str>,
    message: String,
    spans: Vec<Span>,
    notes: Vec<String>,
    fix: Option<Fix>,
}

impl Diagnostic {
    /// A message with no source location.
    pub(crate) fn unplaced(severity: Severity, code: &'static str, message: String) -> Self {
        Self { severity, code, group: None, message, spans: Vec::new(), notes: Vec::new(), fix: None }
    }

    pub(crate) fn in_group(self, group: &'static str) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Whether this is an error, a warning or a note.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// A stable code such as `E0101`, for [`explain`](crate::explain). Unlike the wording, it is safe to match on.
    pub fn code(&self) -> &str {
        self.code
    }

    /// The warning group that this belongs to.
    pub fn group(&self) -> Option<&str> {
        self.group
    }

    /// The main message, without spans or notes.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The primary span, then the macro calls and includes that led to it, then related locations. Empty if the
    /// diagnostic has no source location.
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// Further explanation.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A replacement that is certain enough to apply.
    pub fn fix(&self) -> Option<&Fix> {
        self.fix.as_ref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one_line = |text| render::printable(text).replace('\n', " ");
        let primary = self.spans.first();
        if let Some(span) = primary {
            write!(f, "{}:{}:{}: ", one_line(&span.file), span.line, span.column)?;
        }
        write!(f, "{}: {}", self.severity.name(), one_line(&self.message))?;
        if let Some(span) = primary.filter(|span| !span.label.is_empty()) {
            write!(f, ": {}", one_line(&span.label))?;
        }
        if self.code.is_empty() { Ok(()) } else { write!(f, " [{}]", self.code) }
    }
}

/// A range within one source line. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    file: String,
    line: usize,
    column: usize,
    end_column: usize,
    primary: bool,
    label: String,
    /// The source line. A very long line is cut, and starts at `excerpt_column`.
    excerpt: String,
    excerpt_column: usize,
}

impl Span {
    /// The name that the source or the include was given.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The first column.
    pub fn column(&self) -> usize {
        self.column
    }

    /// One past the last column.
    pub fn end_column(&self) -> usize {
        self.end_column
    }

    /// Whether this is the location of the problem rather than a related location.
    pub fn is_primary(&self) -> bool {
        self.primary
    }

    /// What the diagnostic says about this place. May be empty.
    pub fn label(&self) -> &str {
        &self.label
    }
}

/// An edit that removes the cause of a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    span: Span,
    replacement: String,
}

impl Fix {
    /// The text to replace.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// The text to put there.
    pub fn replacement(&self) -> &str {
        &self.replacement
    }
}

/// Why an operation failed: at least one error, and any warnings found along with it.
///
/// It displays as one line for each diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// Creates an error with no source location, so that programs can report their own errors in the same form.
    #[doc(hidden)]
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { diagnostics: vec![Diagnostic::unplaced(Severity::Error, code, message.into())] }
    }

    pub(crate) fn from_diagnostics(diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics }
    }

    /// The error for a name that is not among the `known` names.
    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 24;
        let known: Vec<&str> = known.collect();
        let error = Self::new(SETTING, format!("unknown {what} `{name}`"));
        match gpuas_syntax::suggest::nearest(name, known.iter().copied()) {
            Some(near) => error.note(format!("did you mean `{near}`?")),
            None if known.is_empty() || known.len() > MOST_LISTED => error,
            None => error.note(format!("expected one of {}", known.join(", "))),
        }
    }

    /// Adds a note to the last diagnostic.
    #[must_use]
    #[doc(hidden)]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        if let Some(last) = self.diagnostics.last_mut() {
            last.notes.push(note.into());
        }
        self
    }

    /// All errors and warnings, in source order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Every diagnostic as [`Diagnostic::render`] shows it.
    pub fn render(&self, color: bool) -> String {
        self.diagnostics.iter().map(|diagnostic| diagnostic.render(color)).collect()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Error {}
