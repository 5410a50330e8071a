//! Encodes the plain instructions of a large source ahead of the reader, on several threads.
//!
//! Most lines of a compiler's output name no symbol, so their bits do not depend on what comes before them. The threads
//! encode all such lines, one chunk of the text at a time, without knowing which of them lie in a comment, a macro or a
//! false condition. The reader still goes through the source in order, and takes a result only when it arrives at the
//! very start of that line. Every other line, and so every message, goes the usual way.

mod line;

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use gpuas_syntax::tree::Text;
pub(super) use line::Line;
use line::LineEncoder;
use rustc_hash::FxHashSet;

use super::{SymbolRef, Symbols};
use crate::isa::Machine;
use crate::parallel;

/// Starting threads and filling their caches would cost a smaller source more than it saves.
const LEAST_SOURCE_BYTES: usize = 256 << 10;
const CHUNK_BYTES: usize = 32 << 10;
/// How many chunks the threads may be ahead of the reader, which bounds their memory.
const WINDOW: usize = 256;

/// The chunks are numbered from the start of the source.
#[derive(Default)]
struct Progress {
    /// The chunk that the reader is in.
    reading: usize,
    /// The first that no thread has claimed.
    unclaimed: usize,
    finished: BTreeMap<usize, Vec<Line>>,
    is_over: bool,
}

struct Queue {
    source_bytes: usize,
    progress: Mutex<Progress>,
    reader_moved: Condvar,
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn has_work(&self, progress: &Progress) -> bool {
        progress.unclaimed < self.source_bytes.div_ceil(CHUNK_BYTES).min(progress.reading + WINDOW)
    }

    fn encode(&self, encoder: &mut LineEncoder, chunk: usize) -> Vec<Line> {
        encoder.encode_range(chunk * CHUNK_BYTES..self.source_bytes.min((chunk + 1) * CHUNK_BYTES))
    }

    fn encode_next(&self, encoder: &mut LineEncoder, mut progress: MutexGuard<Progress>) {
        let chunk = progress.unclaimed;
        progress.unclaimed += 1;
        drop(progress);
        let lines = self.encode(encoder, chunk);
        self.lock().finished.insert(chunk, lines);
    }

    fn serve(&self, mut encoder: LineEncoder) {
        loop {
            let is_idle = |progress: &mut Progress| !progress.is_over && !self.has_work(progress);
            match self.reader_moved.wait_while(self.lock(), is_idle) {
                Ok(progress) if !progress.is_over => self.encode_next(&mut encoder, progress),
                _ => return,
            }
        }
    }

    /// The reader never waits: until its chunk is finished it encodes later ones, and at last that one itself.
    fn fetch(&self, encoder: &mut LineEncoder, chunk: usize) -> Vec<Line> {
        let mut progress = self.lock();
        (progress.reading, progress.unclaimed) = (chunk, progress.unclaimed.max(chunk));
        progress.finished.retain(|&other, _| other >= chunk);
        self.reader_moved.notify_one();
        while !progress.finished.contains_key(&chunk) && self.has_work(&progress) {
            self.encode_next(encoder, progress);
            progress = self.lock();
        }
        let lines = progress.finished.remove(&chunk);
        drop(progress);
        lines.unwrap_or_else(|| self.encode(encoder, chunk))
    }
}

/// The reader's end of the queue.
pub(super) struct Lookahead<'a> {
    queue: &'a Queue,
    encoder: LineEncoder<'a>,
    /// The words that codecs read by their text, such as `VALU_DEP_1`. A symbol of such a name changes their lines.
    words: &'a FxHashSet<&'static str>,
    /// How many of the symbols are known to have other names.
    checked_symbols: usize,
    base: u32,
    /// The first chunk that has not been fetched.
    unread: usize,
    lines: Vec<Line>,
    next_line: usize,
}

impl Lookahead<'_> {
    /// The line that begins at a position. It only looks forward, so the later turns of a repetition find none.
    #[inline]
    pub fn line_at(&mut self, position: u32, symbols: &Symbols) -> Option<&Line> {
        while self.checked_symbols < symbols.count() {
            (!self.words.contains(symbols.name(SymbolRef(self.checked_symbols as u32)))).then_some(())?;
            self.checked_symbols += 1;
        }
        let offset =
            Some(position.wrapping_sub(self.base) as usize).filter(|&offset| offset < self.queue.source_bytes)?;
        if offset / CHUNK_BYTES >= self.unread {
            self.lines = self.queue.fetch(&mut self.encoder, offset / CHUNK_BYTES);
            (self.unread, self.next_line) = (offset / CHUNK_BYTES + 1, 0);
        }
        while self.lines.get(self.next_line)?.start < position {
            self.next_line += 1;
        }
        self.lines.get(self.next_line).filter(|line| line.start == position)
    }
}

impl Drop for Lookahead<'_> {
    fn drop(&mut self) {
        self.queue.lock().is_over = true;
        self.queue.reader_moved.notify_all();
    }
}

/// Runs `read` with a lookahead if the source is large enough for one.
pub(super) fn with<R>(machine: Machine, source: Text, read: impl FnOnce(Option<Lookahead>) -> R) -> R {
    if source.text.len() < LEAST_SOURCE_BYTES {
        return read(None);
    }
    let queue = &Queue { source_bytes: source.text.len(), progress: Mutex::default(), reader_moved: Condvar::new() };
    let words = &machine.isa.codecs.iter().flat_map(|codec| codec.words).copied().collect();
    std::thread::scope(|scope| {
        parallel::spawn(scope, parallel::threads() - 1, move || queue.serve(LineEncoder::new(machine, source, words)));
        let encoder = LineEncoder::new(machine, source, words);
        read(Some(Lookahead {
            queue,
            encoder,
            words,
            checked_symbols: 0,
            base: source.base,
            unread: 0,
            lines: Vec::new(),
            next_line: 0,
        }))
    })
}
