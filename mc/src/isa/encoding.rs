//! An encoded instruction: its bits and its unresolved fixups.

use arrayvec::ArrayVec;
use gpuas_syntax::Span;
use gpuas_syntax::tree::NodeId;

use super::{Expr, Field, Isa, Word};

pub const MAX_FIXUPS: usize = 4;

/// `V` is [`Pending`] only between the matcher and the assembler, which stores each expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoding<V = Expr> {
    pub word: Word,
    pub bytes: u8,
    pub fixups: ArrayVec<Fixup<V>, MAX_FIXUPS>,
}

impl<V> Encoding<V> {
    /// A finished word.
    pub fn raw(word: Word, bytes: u8) -> Self {
        Self { word, bytes, fixups: ArrayVec::new() }
    }
}

impl Encoding<Pending> {
    /// The word and its length at `address`, given the value of each expression. None if one does not fit.
    pub fn resolved(
        &self,
        isa: &Isa,
        address: u64,
        value_of: impl Fn(&Fixup<Pending>) -> Option<i64>,
    ) -> Option<(Word, u8)> {
        let mut word = self.word;
        for fixup in &self.fixups {
            let value = match fixup.value {
                Pending::Constant(value) => value,
                Pending::Expression(_) => value_of(fixup)?,
            };
            let from = fixup.field.origin.map_or(0, |origin| (address as i64).wrapping_add(origin.into()));
            word |= fixup.field.encode(value.wrapping_sub(from)).ok()?;
        }
        isa.holds(word, self.bytes).then_some((word, self.bytes))
    }
}

/// A field that is filled in during layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup<V = Expr> {
    pub field: &'static Field,
    pub value: V,
    pub span: Span,
    /// A rule of the row that reads this field, and so is run again once it is filled.
    pub rule: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pending {
    Expression(NodeId),
    /// A number in a pc-relative field, which still needs the instruction's address.
    Constant(i64),
}

/// The candidate encodings of one line. They are large, so old slots are overwritten in place rather than moved.
pub(crate) struct Encodings<V> {
    slots: Vec<Encoding<V>>,
    count: usize,
}

impl<V> Default for Encodings<V> {
    fn default() -> Self {
        Self { slots: Vec::new(), count: 0 }
    }
}

impl<V: Copy + PartialEq> Encodings<V> {
    #[inline]
    pub fn clear(&mut self) {
        self.count = 0;
    }

    /// Adds one with no fixups yet.
    #[inline(always)]
    pub fn push(&mut self, word: Word, bytes: u8) -> &mut Encoding<V> {
        if self.count == self.slots.len() {
            self.slots.push(Encoding::raw(word, bytes));
        }
        self.count += 1;
        let slot = &mut self.slots[self.count - 1];
        (slot.word, slot.bytes) = (word, bytes);
        slot.fixups.clear();
        slot
    }

    /// Adds one unless it is there.
    #[inline(always)]
    pub fn add(&mut self, word: Word, bytes: u8, fixups: &[Fixup<V>]) {
        if self.iter().all(|old| (old.word, old.bytes, &*old.fixups) != (word, bytes, fixups)) {
            let slot = self.push(word, bytes);
            fixups.iter().for_each(|&fixup| slot.fixups.push(fixup));
        }
    }
}

impl<V> std::ops::Deref for Encodings<V> {
    type Target = [Encoding<V>];

    #[inline]
    fn deref(&self) -> &[Encoding<V>] {
        &self.slots[..self.count]
    }
}
