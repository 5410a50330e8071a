//! The source map, which lays files and macro expansions end to end in one space of positions.

mod decode;
mod resolve;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use decode::{decode, stray_byte};
pub use resolve::{Place, Position, Resolved, Step, StepKind};

use crate::tree::Text;
use crate::{Span, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

#[derive(Debug)]
pub struct File {
    name: String,
    text: Arc<String>,
    base: u32,
    included_at: Option<Span>,
    line_starts: OnceLock<Vec<u32>>,
    markers: Vec<Marker>,
}

/// A cpp line marker, which gives the file name and number of the next line.
#[derive(Debug)]
struct Marker {
    offset: usize,
    line: u32,
    /// Shared with the markers after it that name no file.
    name: Arc<str>,
}

impl File {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Decoded, with `\n` line ends.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same text, for threads that read it while the source map grows.
    pub fn shared_text(&self) -> Arc<String> {
        self.text.clone()
    }

    /// The span of some bytes of the text.
    pub fn span(&self, range: Range<usize>) -> Span {
        Span::new(self.base + range.start as u32, self.base + range.end as u32)
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
            std::iter::once(0).chain(ends.map(|end| end as u32 + 1)).collect()
        })
    }

    /// The line that holds a byte, from 0, whatever line markers say.
    pub fn line_index(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start as usize <= offset) - 1
    }

    /// The bytes of a line, with its `\n`.
    pub fn line_range(&self, index: usize) -> Option<Range<usize>> {
        let starts = self.line_starts();
        Some(*starts.get(index)? as usize..starts.get(index + 1).map_or(self.text.len(), |&end| end as usize))
    }
}

/// A parameter that was replaced in an expansion.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Substitution {
    /// Where the new text lies, from the start of the expansion.
    pub start: u32,
    pub end: u32,
    /// `\name` in the body.
    pub parameter: Span,
    /// Which of the expansion's arguments the new text is.
    pub argument: u32,
}

impl Substitution {
    /// Used instead of an argument index for computed text, such as that of `\@`.
    pub const COMPUTED: u32 = u32::MAX;
}

/// The buffers that an expansion is written to, before the source map takes it.
#[derive(Default)]
pub(crate) struct Expansion {
    pub text: String,
    pub substitutions: Vec<Substitution>,
    /// Where each argument was written.
    pub arguments: Vec<Span>,
}

/// Where an expansion came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// The position of the first byte of the body.
    pub body: u32,
    /// The macro's name in the call, or the directive that repeats.
    pub call: Span,
}

#[derive(Debug)]
enum Contents {
    File(FileId),
    Expansion { origin: Origin, text: Range<u32>, substitutions: Range<u32>, first_argument: u32 },
}

#[derive(Debug)]
struct Buffer {
    base: u32,
    contents: Contents,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferId(usize);

/// The text would pass [`limits::SOURCE_BYTES`].
#[derive(Clone, Copy, Debug)]
pub struct TooLarge;

impl std::fmt::Display for TooLarge {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "the source is larger than {} MiB", limits::SOURCE_BYTES >> 20)
    }
}

impl std::error::Error for TooLarge {}

/// All the text of one run. Position 0 belongs to nothing, so `Span::default()` means "nowhere".
#[derive(Debug, Default)]
pub struct SourceMap {
    files: Vec<File>,
    buffers: Vec<Buffer>,
    expanded: String,
    substitutions: Vec<Substitution>,
    /// The substitutions of some recent bodies. Calls whose arguments are equally long share them.
    recent: [Range<u32>; 31],
    arguments: Vec<Span>,
    used: u32,
}

impl SourceMap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file in any encoding that [`decode`] reads.
    pub fn add_file(&mut self, name: impl Into<String>, bytes: Vec<u8>) -> Result<FileId, TooLarge> {
        self.add_included(name.into(), bytes, None)
    }

    pub(crate) fn add_included(&mut self, name: String, bytes: Vec<u8>, at: Option<Span>) -> Result<FileId, TooLarge> {
        if bytes.len() > limits::SOURCE_BYTES {
            return Err(TooLarge);
        }
        let text = Arc::new(decode(bytes));
        let base = self.reserve(text.len())?;
        let id = FileId(self.files.len() as u32);
        self.files.push(File { name, text, base, included_at: at, line_starts: OnceLock::new(), markers: Vec::new() });
        self.buffers.push(Buffer { base, contents: Contents::File(id) });
        Ok(id)
    }

    pub(crate) fn add_expansion(&mut self, origin: Origin, expansion: &Expansion) -> Result<BufferId, TooLarge> {
        let Expansion { text, substitutions, arguments } = expansion;
        let base = self.reserve(text.len())?;
        let (text_start, first_argument) = (self.expanded.len() as u32, self.arguments.len() as u32);
        self.expanded.push_str(text);
        self.arguments.extend_from_slice(arguments);
        let recent = &mut self.recent[origin.body as usize % self.recent.len()];
        if self.substitutions[recent.start as usize..recent.end as usize] != substitutions[..] {
            let first = self.substitutions.len() as u32;
            self.substitutions.extend_from_slice(substitutions);
            *recent = first..self.substitutions.len() as u32;
        }
        let contents = Contents::Expansion {
            origin,
            text: text_start..self.expanded.len() as u32,
            substitutions: recent.clone(),
            first_argument,
        };
        self.buffers.push(Buffer { base, contents });
        Ok(BufferId(self.buffers.len() - 1))
    }

    /// Leaves a gap before the buffer, so that the end of one is not the start of the next.
    fn reserve(&mut self, length: usize) -> Result<u32, TooLarge> {
        if self.used as usize + length >= limits::SOURCE_BYTES {
            return Err(TooLarge);
        }
        let base = self.used + 1;
        self.used = base + length as u32;
        Ok(base)
    }

    /// Records that the line after the one at `position` is line `line` of `name`.
    pub(crate) fn add_marker(&mut self, position: u32, line: u32, name: Option<String>) {
        let Some(&Buffer { base, contents: Contents::File(id) }) = self.buffer_at(position) else { return };
        let file = &mut self.files[id.0 as usize];
        let offset = (position - base) as usize;
        // A repetition reads the same markers again, so skip those already recorded.
        if file.markers.last().is_none_or(|last| last.offset < offset) {
            let earlier = || file.markers.last().map_or_else(|| file.name.as_str().into(), |last| last.name.clone());
            let name = name.map_or_else(earlier, Arc::from);
            file.markers.push(Marker { offset, line, name });
        }
    }

    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }

    /// In the order of reading. A file that is included twice is there twice.
    pub fn files(&self) -> impl Iterator<Item = (FileId, &File)> {
        (0..).map(FileId).zip(&self.files)
    }

    /// The text of a span, after expansion.
    pub fn text(&self, span: Span) -> &str {
        self.text_around(span).at(span)
    }

    /// The file or expansion that holds a span.
    pub fn text_around(&self, span: Span) -> Text<'_> {
        self.buffer_id_at(span.start).map_or(Text { text: "", base: 0 }, |id| self.buffer_text(id))
    }

    #[inline]
    pub(crate) fn buffer_text(&self, id: BufferId) -> Text<'_> {
        let buffer = &self.buffers[id.0];
        let text = match &buffer.contents {
            Contents::File(file) => self.file(*file).text(),
            Contents::Expansion { text, .. } => &self.expanded[text.start as usize..text.end as usize],
        };
        Text { text, base: buffer.base }
    }

    pub(crate) fn buffer_of(&self, file: FileId) -> BufferId {
        let base = self.file(file).base;
        BufferId(self.buffers.partition_point(|buffer| buffer.base < base))
    }

    fn buffer_id_at(&self, position: u32) -> Option<BufferId> {
        self.buffers.partition_point(|buffer| buffer.base <= position).checked_sub(1).map(BufferId)
    }

    fn buffer_at(&self, position: u32) -> Option<&Buffer> {
        self.buffer_id_at(position).map(|id| &self.buffers[id.0])
    }
}
