//! Encodes the lines that need nothing from the lines before them, and remembers the recent ones.

use std::hash::BuildHasher;

use arrayvec::ArrayVec;
use gpuas_syntax::tree::{Text, Tree};
use gpuas_syntax::{Parser, Span};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::isa::{Machine, Reg, TextEncoder, Word};

/// With more entries the cache would miss less often, but would no longer fit in the processor's own.
const MOST_CACHED: usize = 1 << 15;
/// A small source has one entry for this many of its bytes.
const BYTES_PER_ENTRY: usize = 512;

/// A line that holds one instruction, with its encodings. It fills one line of the processor's cache.
#[derive(Clone, Default)]
#[repr(align(64))]
pub struct Line {
    pub start: u32,
    length: u8,
    /// These two are ranges within the line.
    instruction: [u8; 2],
    first_word: [u8; 2],
    word: Word,
    /// The long twin of a short instruction that must be paired. Its length is 0 if there is none.
    twin: u64,
    bytes: [u8; 2],
    /// The highest run that the line names in each class.
    pub registers: ArrayVec<Reg, 4>,
}

impl Line {
    pub fn whole(&self) -> Span {
        self.part([0, self.length])
    }

    pub fn instruction(&self) -> Span {
        self.part(self.instruction)
    }

    pub fn first_word(&self) -> Span {
        self.part(self.first_word)
    }

    pub fn encodings(&self) -> impl Iterator<Item = (Word, u8)> {
        [self.word, self.twin.into()].into_iter().zip(self.bytes).filter(|&(_, bytes)| bytes != 0)
    }

    fn part(&self, [from, to]: [u8; 2]) -> Span {
        Span::new(self.start + u32::from(from), self.start + u32::from(to))
    }
}

/// Each thread has one.
pub struct LineEncoder<'a> {
    source: Text<'a>,
    words: &'a FxHashSet<&'static str>,
    parser: Parser,
    tree: Tree,
    encoder: TextEncoder,
    /// Compilers repeat themselves, so each line is first looked up by the hash of its text.
    cache: Vec<Line>,
    /// The lines of a chunk, each with its slot in the cache.
    pending: Vec<(Text<'a>, usize)>,
}

impl<'a> LineEncoder<'a> {
    pub fn new(machine: Machine, source: Text<'a>, words: &'a FxHashSet<&'static str>) -> Self {
        let entries = (source.text.len() / BYTES_PER_ENTRY).next_power_of_two().min(MOST_CACHED);
        let (parser, tree, encoder) =
            (Parser::default(), Tree::default(), TextEncoder::new(machine).remembering_forms());
        Self { source, words, parser, tree, encoder, cache: vec![Line::default(); entries], pending: Vec::new() }
    }

    /// Takes the lines that begin in a range of the source's bytes.
    pub fn encode_range(&mut self, range: std::ops::Range<usize>) -> Vec<Line> {
        let Text { text, base } = self.source;
        let end_of_line =
            |from: usize| memchr::memchr(b'\n', &text.as_bytes()[from..]).map_or(text.len(), |at| from + at);
        // The search for the first line stays within the range, since one line may be as long as the source.
        let after_break =
            |before: usize| memchr::memchr(b'\n', &text.as_bytes()[before..range.end]).map(|at| range.start + at);
        let mut start = range.start.checked_sub(1).map_or(Some(0), after_break).unwrap_or(range.end);
        self.pending.clear();
        while start < range.end {
            let line = &text[start..end_of_line(start)];
            // Directives and most labels begin with a dot.
            if line.len() <= u8::MAX.into() && !matches!(line.as_bytes().trim_ascii_start(), [] | [b'.' | b';', ..]) {
                let slot = FxBuildHasher.hash_one(line.as_bytes()) as usize & (self.cache.len() - 1);
                self.pending.push((Text { text: line, base: base + start as u32 }, slot));
            }
            start += line.len() + 1;
        }
        // Loads that no branch depends on overlap in the processor, so the lookups below need not wait for memory.
        let earlier = self.pending.iter().map(|&(_, slot)| self.cache[slot].start.saturating_sub(base) as usize);
        std::hint::black_box(earlier.fold(0, |all, at| all ^ text.as_bytes()[at]));
        let mut lines = Vec::with_capacity(self.pending.len());
        for index in 0..self.pending.len() {
            let (text, slot) = self.pending[index];
            if self.source.bytes(self.cache[slot].whole()) == text.text.as_bytes() {
                lines.push(Line { start: text.base, ..self.cache[slot].clone() });
                self.cache[slot].start = text.base;
            } else if let Some(line) = self.encode(text) {
                self.cache[slot] = lines.push_mut(line).clone();
            }
        }
        lines
    }

    fn encode(&mut self, text: Text) -> Option<Line> {
        let machine = self.encoder.machine();
        let (instruction, first_word) = self.parser.plain_line(machine.spelling().dialect, text, &mut self.tree)?;
        self.encoder.encode_alone(&mut self.tree, text, &instruction, self.words).then_some(())?;
        let within = |span: Span| [span.start, span.end].map(|at| (at - text.base) as u8);
        let mut line = Line {
            start: text.base,
            length: text.text.len() as u8,
            instruction: within(instruction.span),
            first_word: within(first_word),
            ..Line::default()
        };
        match self.encoder.encodings() {
            [only] => (line.word, line.bytes) = (only.word, [only.bytes, 0]),
            [short, long] if Word::from(long.word.at(0)) == long.word => {
                (line.word, line.twin, line.bytes) = (short.word, long.word.at(0), [short.bytes, long.bytes])
            }
            _ => return None,
        }
        for reg in self.encoder.registers() {
            match line.registers.iter_mut().find(|known| known.class == reg.class) {
                Some(known) if machine.chip.end_of(reg) > machine.chip.end_of(*known) => *known = reg,
                Some(_) => {}
                None => line.registers.try_push(reg).ok()?,
            }
        }
        Some(line)
    }
}
