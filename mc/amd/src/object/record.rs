//! Records of bit fields whose values a block of source gives by name: kernel descriptors and code headers.

use gpuas_mc::{Context, Expr, Finished, Position, Values};
use gpuas_objfmt::Object;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{Span, suggest};

/// One line of a block. Its value may use symbols that are defined later.
pub(super) struct Entry {
    pub name: &'static str,
    pub name_span: Span,
    pub value: Expr,
    pub span: Span,
}

impl Entry {
    pub fn bounded(&self, values: Values, min: i64, max: u64) -> Result<u64> {
        let value = values.value(self.value)?;
        if value >= min && (value < 0 || value as u64 <= max) {
            return Ok(value as u64);
        }
        let expected = if max == 0 {
            "this chip has no such feature, so only 0 fits".into()
        } else {
            format!("expected {min} to {max}")
        };
        Err(Diagnostic::error("E0552", self.span, format!("`{}` cannot be {value}", self.name)).label(expected))
    }
}

pub(super) struct Block {
    /// The span of the directive that opens the block.
    pub span: Span,
    /// Where its bytes are.
    pub position: Position,
    /// Where they end, and so where the block must be closed.
    pub end: Position,
    pub entries: Vec<Entry>,
    /// Whether a line was rejected. A field that seems to be missing may have been on that line.
    pub has_fault: bool,
}

impl Block {
    pub fn open(cx: &mut Context, span: Span) -> Self {
        Block { span, position: cx.sections.here(), end: cx.sections.here(), entries: Vec::new(), has_fault: false }
    }

    /// A value that is known is checked at once, since later checks wait until there is no other error.
    pub fn add(&mut self, cx: &mut Context, entry: Entry, min: i64, max: u64) -> Result<()> {
        if cx.values().value(entry.value).is_ok() {
            entry.bounded(cx.values(), min, max)?;
        }
        self.entries.push(entry);
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// Copies part of the finished record into the object.
    pub fn patch(&self, cx: &mut Finished, object: &mut Object, range: std::ops::Range<usize>, record: &[u8]) {
        let (section, offset) = cx.sections.locate(self.position);
        let bytes = object
            .section_mut(section)
            .bytes_mut()
            .and_then(|bytes| bytes.get_mut(offset as usize..)?.get_mut(range.clone()));
        if let Some(bytes) = bytes {
            bytes.copy_from_slice(&record[range]);
        }
    }
}

pub(super) fn unknown_field<'a>(
    name: &str,
    span: Span,
    block: &str,
    known: impl Iterator<Item = &'a str>,
) -> Diagnostic {
    Diagnostic::error("E0551", span, format!("`{name}` is not a field of `{block}` on this chip"))
        .label("unknown field")
        .did_you_mean(suggest::nearest(name, known))
}
