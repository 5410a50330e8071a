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
const BYTES_PER_ENTRY: usize = 256;

/// A line that holds one instruction, with its encodings.
#[derive(Clone, Default)]
pub struct Line {
    pub start: u32,
    length: u8,
    /// These two are ranges within the line.
    instruction: [u8; 2],
    first_word: [u8; 2],
    /// The second encoding is the long twin of a short instruction. Its length is 0 if there is none.
    words: [Word; 2],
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
        self.words.iter().copied().zip(self.bytes).filter(|&(_, bytes)| bytes != 0)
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
    /// More bits of each entry's hash, which spare most misses a look at the entry.
    tags: Vec<u8>,
}

impl<'a> LineEncoder<'a> {
    pub fn new(machine: Machine, source: Text<'a>, words: &'a FxHashSet<&'static str>) -> Self {
        let entries = (source.text.len() / BYTES_PER_ENTRY)
            .next_power_of_two()
            .min(std::env::var("MC").map_or(MOST_CACHED, |v| 1 << v.parse::<u32>().unwrap()));
        let (parser, tree, encoder) = (Parser::default(), Tree::default(), TextEncoder::new(machine));
        Self { source, words, parser, tree, encoder, cache: vec![Line::default(); entries], tags: vec![0; entries] }
    }

    /// Takes the lines that begin in a range of the source's bytes.
    pub fn encode_range(&mut self, range: std::ops::Range<usize>) -> Vec<Line> {
        let (Text { text, base }, mut lines) = (self.source, Vec::with_capacity(range.len() / 32));
        let end_of_line =
            |from: usize| memchr::memchr(b'\n', &text.as_bytes()[from..]).map_or(text.len(), |at| from + at);
        // The search for the first line stays within the range, since one line may be as long as the source.
        let after_break =
            |before: usize| memchr::memchr(b'\n', &text.as_bytes()[before..range.end]).map(|at| range.start + at);
        let mut start = range.start.checked_sub(1).map_or(Some(0), after_break).unwrap_or(range.end);
        while start < range.end {
            let end = end_of_line(start);
            self.add(Text { text: &text[start..end], base: base + start as u32 }, &mut lines);
            start = end + 1;
        }
        lines
    }

    #[inline]
    fn add(&mut self, text: Text, lines: &mut Vec<Line>) {
        let bytes = text.text.as_bytes();
        // Directives and most labels begin with a dot.
        if bytes.len() > u8::MAX.into() || matches!(bytes.trim_ascii_start(), [] | [b'.' | b';', ..]) {
            return;
        }
        let hash = FxBuildHasher.hash_one(bytes);
        let (slot, tag) = (hash as usize & (self.cache.len() - 1), (hash >> 32) as u8);
        if self.tags[slot] == tag && self.source.bytes(self.cache[slot].whole()) == bytes {
            self.cache[slot].start = text.base;
        } else if let Some(line) = self.encode(text) {
            (self.cache[slot], self.tags[slot]) = (line, tag);
        } else {
            return;
        }
        lines.push(self.cache[slot].clone());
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
        for (index, encoding) in self.encoder.encodings().iter().enumerate() {
            (*line.words.get_mut(index)?, line.bytes[index]) = (encoding.word, encoding.bytes);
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
