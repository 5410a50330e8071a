//! Which bytes of a section are listed as code, and which as data.

use std::iter::Peekable;
use std::ops::Range;

use gpuas_objfmt::Symbol;
use gpuas_objfmt::elf::stt;

use crate::isa::{Machine, Slot};

/// Follows a section from its start to its end.
pub(super) struct Division<'a> {
    machine: Machine,
    /// Empty if the section holds only data.
    code: &'a [u8],
    /// Where the data that is being listed began.
    data_start: Option<u64>,
    /// Where the symbols so far say that data ends.
    data_end: u64,
    /// The words that must be data, in order.
    split_words: Peekable<std::vec::IntoIter<u64>>,
}

/// The offset of the implied bytes, such as a control word, that hold a part of the instruction at `offset`.
#[inline]
pub(super) fn bundle_start(machine: Machine, code: &[u8], mut offset: u64) -> Option<u64> {
    machine.isa.hooks.store_beside?;
    let fetch = |offset: u64| machine.fetch(code, offset as usize);
    while matches!(fetch(offset), Slot::Word { word, .. } if word.overlaps(machine.isa.beside)) {
        offset = offset.checked_sub(machine.isa.unit.into())?;
        if let Slot::Implied(_) = fetch(offset) {
            return Some(offset);
        }
    }
    None
}

impl<'a> Division<'a> {
    /// `labels` are the offsets, in order, of the symbols that relocations name. Each needs a label of its own, and
    /// none can stand inside a word of code or after implied bytes.
    pub fn new(machine: Machine, code: &'a [u8], labels: impl Iterator<Item = u64>) -> Self {
        let unit = u64::from(machine.isa.unit);
        let split_word = |offset: u64| {
            let word = offset - offset % unit;
            let bundle = bundle_start(machine, code, word);
            (word != offset || bundle.is_some_and(|bundle| bundle + unit == word)).then(|| bundle.unwrap_or(word))
        };
        let split_words: Vec<u64> = labels.filter(|_| !code.is_empty()).filter_map(split_word).collect();
        let data_end = if code.is_empty() { u64::MAX } else { 0 };
        Self { machine, code, data_start: None, data_end, split_words: split_words.into_iter().peekable() }
    }

    /// Takes note of a symbol that starts at `at`.
    pub fn meet(&mut self, at: u64, symbol: &Symbol) {
        if symbol.kind == stt::OBJECT {
            self.data_end = self.data_end.max(at.saturating_add(symbol.size));
        }
    }

    /// Whether data starts at `at`, and where to ask again.
    pub fn next(&mut self, at: u64) -> (bool, u64) {
        if self.code.is_empty() {
            return (true, u64::MAX);
        }
        let unit = u64::from(self.machine.isa.unit);
        // An instruction cannot start inside a word.
        self.data_end = self.data_end.max(at.next_multiple_of(unit));
        while let Some(word) = self.split_words.next_if(|&word| word <= at) {
            self.data_end = self.data_end.max(word + unit);
        }
        let is_declared = at < self.data_end;
        let is_data = match bundle_start(self.machine, self.code, at) {
            // An instruction cannot store its control bits in a word that was listed as data.
            Some(bundle) if self.data_start.is_some_and(|start| start <= bundle) => true,
            Some(bundle) => is_declared && self.can_end(bundle..at),
            None => is_declared,
        };
        self.data_start = is_data.then(|| self.data_start.unwrap_or(at));
        let stop = match (is_declared, is_data) {
            (true, true) => self.data_end,
            (false, false) => u64::MAX,
            _ => at + unit,
        };
        (is_data, stop.min(self.split_words.peek().copied().unwrap_or(u64::MAX)))
    }

    /// Whether a bundle's implied bytes hold nothing for the words after this range, since data cannot reproduce such
    /// bits.
    fn can_end(&self, bundle: Range<u64>) -> bool {
        matches!(self.machine.fetch(&self.code[..bundle.end as usize], bundle.start as usize), Slot::Implied(_))
    }
}
