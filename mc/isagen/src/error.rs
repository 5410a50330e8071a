//! Errors in a description, with their source locations.

/// One `.isa` file.
pub struct Source {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: usize,
    pub offset: usize,
}

impl Place {
    pub fn describe(self, sources: &[Source]) -> String {
        let source = &sources[self.file];
        format!("{}:{}", source.path, source.text[..self.offset].matches('\n').count() + 1)
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { place: self, message: message.into(), context: String::new(), is_absence: false }
    }

    /// The error for a value that this generation lacks. Inside a row it drops the row; anywhere else it is reported.
    pub fn absence(self) -> Error {
        Error { is_absence: true, ..self.error("this has no value in some generation") }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Error {
    pub place: Place,
    pub message: String,
    /// The instruction that was being built, since a format serves many.
    pub context: String,
    pub is_absence: bool,
}

impl Error {
    pub fn within(self, instruction: &str) -> Self {
        Self { context: format!(" (in `{instruction}`)"), ..self }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

/// Turns the error for a value that this generation lacks into `None`.
pub fn if_present<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_absence => Ok(None),
        other => other.map(Some),
    }
}

pub fn render(mut errors: Vec<Error>, sources: &[Source]) -> String {
    const SHOWN: usize = 100;
    errors.sort();
    errors.dedup_by(|a, b| a.place == b.place && a.message == b.message);
    let line = |error: &Error| format!("{}: {}{}\n", error.place.describe(sources), error.message, error.context);
    errors.iter().take(SHOWN).map(line).collect::<String>() + &format!("{} faults", errors.len())
}

/// A mask as the language writes it: `3,8..12`.
pub fn bit_list(mask: gpuas_tables::Word) -> String {
    let piece = |(low, width): (u8, u8)| if width == 1 { low.to_string() } else { format!("{low}..{}", low + width) };
    crate::scope::Bits::of_mask(mask).runs().into_iter().map(piece).collect::<Vec<_>>().join(",")
}
