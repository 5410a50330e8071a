//! Errors and warnings as values. The programs render them.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A family of warnings that `-WNAME` and `-Wno-NAME` switch together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    pub name: &'static str,
    /// False for the groups that need `-Wall`.
    pub by_default: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    pub text: String,
}

/// A replacement that is certain enough for an editor to apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub span: Span,
    pub replacement: String,
}

/// The details are boxed, so that a `Result` that holds a diagnostic stays small on the success path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub severity: Severity,
    /// A stable code, explained in the `codes.md` beside the source that raises it.
    pub code: &'static str,
    pub group: Option<Group>,
    pub message: String,
    pub primary: Label,
    pub secondary: Vec<Label>,
    pub notes: Vec<String>,
    pub fix: Option<Fix>,
    /// Whether the fix is based on spelling alone, and must still be confirmed by [`Diagnostic::settle_guess`].
    pub fix_is_guess: bool,
}

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

impl Diagnostic {
    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            severity: Severity::Error,
            code,
            group: None,
            message: message.into(),
            primary: Label { span, text: String::new() },
            secondary: Vec::new(),
            notes: Vec::new(),
            fix: None,
            fix_is_guess: false,
        }))
    }

    pub fn warning(code: &'static str, group: Group, span: Span, message: impl Into<String>) -> Self {
        let mut warning = Self::error(code, span, message);
        warning.severity = Severity::Warning;
        warning.group = Some(group);
        warning
    }

    /// Sets the text under the primary span.
    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.primary.text = text.into();
        self
    }

    /// Adds a secondary span with a label.
    pub fn also(mut self, span: Span, text: impl Into<String>) -> Self {
        self.secondary.push(Label { span, text: text.into() });
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Self {
        self.notes.push(text.into());
        self
    }

    pub fn fix(mut self, span: Span, replacement: impl Into<String>) -> Self {
        self.0.fix = Some(Fix { span, replacement: replacement.into() });
        self.fix_is_guess = false;
        self
    }

    /// Offers `candidate`, if there is one, in place of the primary span.
    pub fn did_you_mean(self, candidate: Option<&str>) -> Self {
        let span = self.primary.span;
        let Some(word) = candidate else { return self };
        let mut guessed = self.label(format!("did you mean `{word}`?")).fix(span, word);
        guessed.fix_is_guess = true;
        guessed
    }

    /// Keeps a guessed fix only if `written`, the text of the primary span, is clearly a typo for the replacement.
    pub fn settle_guess(&mut self, written: &str) {
        let is_guess = std::mem::take(&mut self.fix_is_guess);
        self.0.fix.take_if(|fix| is_guess && !crate::suggest::is_slip(written, &fix.replacement));
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}
