//! The place and the source of every instruction, in about five bytes each. A large program has millions.

use std::ops::Range;

use gpuas_syntax::Span;

use super::section::Position;
use crate::hazard::Mode;

/// Finding one record means stepping through its run.
const LONGEST_RUN: usize = 64;

/// An instruction that has been put in a section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Record {
    pub position: Position,
    pub span: Span,
    /// As in [`crate::Placed::metadata`].
    pub metadata: u32,
    /// Zero if the instruction is the tail at `position`.
    pub bytes: u8,
    pub mode: Mode,
    /// Whether the tail before it is room for what automatic mode inserts.
    pub has_room: bool,
    pub raw: bool,
    pub is_open: bool,
}

/// How a record differs from the one before it, which it follows in the section and in the source.
#[derive(Clone, Copy, Default)]
struct Delta {
    /// From the end of the last span to the start of this one.
    gap: u16,
    span_length: u8,
    bytes: u8,
}

impl Record {
    #[inline]
    fn next(&self, Delta { gap, span_length, bytes }: Delta) -> Self {
        let start = self.span.end + u32::from(gap);
        let position = Position { at: self.position.at + u32::from(self.bytes), ..self.position };
        Self { position, span: Span::new(start, start + u32::from(span_length)), bytes, ..*self }
    }

    #[inline]
    fn delta_to(&self, next: &Self) -> Option<Delta> {
        let gap = next.span.start.checked_sub(self.span.end)?.try_into().ok()?;
        let span_length = next.span.end.checked_sub(next.span.start)?.try_into().ok()?;
        Some(Delta { gap, span_length, bytes: next.bytes }).filter(|&delta| self.next(delta) == *next)
    }
}

/// In source order.
#[derive(Default)]
pub(super) struct Records {
    /// The index and the record of the instruction that begins each run.
    runs: Vec<(u32, Record)>,
    /// One for each instruction. It is not used for the first of a run.
    deltas: Vec<Delta>,
    last: Option<Record>,
}

impl Records {
    pub fn len(&self) -> usize {
        self.deltas.len()
    }

    #[inline]
    pub fn push(&mut self, record: Record) {
        let last = self.last.as_ref().filter(|_| !self.len().is_multiple_of(LONGEST_RUN));
        let delta = last.and_then(|last| last.delta_to(&record));
        if delta.is_none() {
            self.runs.push((self.len() as u32, record));
        }
        self.deltas.push(delta.unwrap_or_default());
        self.last = Some(record);
    }

    pub fn get(&self, index: usize) -> Record {
        self.from(index).next().expect("the index is that of an instruction")
    }

    /// The records from an index on.
    pub fn from(&self, index: usize) -> impl Iterator<Item = Record> {
        let runs = &self.runs[self.runs.partition_point(|run| run.0 as usize <= index).saturating_sub(1)..];
        let start = runs.first().map_or(0, |run| run.0);
        let (mut runs, mut last) = (runs.iter().peekable(), None::<Record>);
        let all = (start..).zip(&self.deltas[start as usize..]).map_while(move |(at, &delta)| {
            last = runs.next_if(|run| run.0 == at).map(|run| run.1).or_else(|| Some(last?.next(delta)));
            last
        });
        all.skip(index - start as usize)
    }

    /// Divides the indexes where the source goes to another subsection.
    pub fn by_subsection(&self) -> Vec<Range<usize>> {
        let pieces = self.runs.chunk_by(|a, b| a.1.position.part == b.1.position.part);
        let starts: Vec<usize> = pieces.map(|runs| runs[0].0 as usize).chain([self.len()]).collect();
        starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
