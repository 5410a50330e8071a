//! Remembers what was worked out for recent words. Over half of a compiler's instructions repeat an earlier one.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Word;

/// A larger table would not stay in the processor's cache, and a lookup would then cost as much as the work it saves.
const MOST_SLOTS: usize = 1 << 15;

/// Each word has one slot, chosen by its hash, and replaces whatever was there.
pub struct WordCache<V>(Vec<Option<(Word, V)>>);

impl<V: Copy> WordCache<V> {
    /// Makes a cache of the right size for code with this many instructions.
    pub fn new(instructions: usize) -> Self {
        Self(vec![None; instructions.min(MOST_SLOTS).next_power_of_two()])
    }

    #[inline]
    pub fn get(&self, word: Word) -> Option<V> {
        self.0[self.slot(word)].filter(|(known, _)| *known == word).map(|(_, value)| value)
    }

    #[inline]
    pub fn insert(&mut self, word: Word, value: V) {
        let slot = self.slot(word);
        self.0[slot] = Some((word, value));
    }

    #[inline]
    fn slot(&self, Word([low, middle, high]): Word) -> usize {
        FxBuildHasher.hash_one(u128::from(middle ^ high) << 64 | u128::from(low)) as usize & (self.0.len() - 1)
    }
}
