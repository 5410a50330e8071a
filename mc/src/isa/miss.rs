//! Records why rows failed to match. Only the paths that got furthest are kept.

use std::ops::Range;

use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;
use gpuas_tables::{Op, Row};

use super::reading::Trouble;
use super::retrace::Frame;
use super::{Field, Isa, Word};

/// Some atoms of the line, if any can be blamed.
pub(super) type Culprit = Option<Range<usize>>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Reason {
    Expected(Op),
    Misfit(&'static Field, Trouble),
    /// A codec's own message.
    Wrong(Span, String),
    /// The first atoms need bits that the culprit's atoms have already set differently.
    Clash(Range<usize>, Culprit, Option<&'static str>),
    Broken(&'static str, (Culprit, &'static str), Option<(Culprit, &'static str)>),
}

#[derive(Debug, PartialEq)]
pub(super) struct Miss {
    pub reason: Reason,
    /// The noun of the outermost operand that begins at the atom, or nothing.
    pub noun: &'static str,
    /// Whether the text that was wanted could also have been left out.
    pub optional: bool,
}

#[derive(Default)]
pub(super) struct Log {
    /// Only the rows of this word are tried.
    pub mnemonic: Option<u16>,
    /// The atom whose value is accepted even if it does not fit. `forgiven` records its last misfit.
    pub lenient_at: Option<usize>,
    /// How many rows on the current path have bits that clash. They are read only to learn how far they reach.
    pub clashing: usize,
    pub forgiven: Option<(&'static Field, Trouble)>,
    pub position: usize,
    pub misses: Vec<Miss>,
    /// The instructions' rows that got this far.
    pub rows: Vec<&'static Row>,
    /// What the rules of the row that matched warn of.
    pub warnings: Vec<Diagnostic>,
    /// Which atoms set which bits, on the current path.
    pub trail: Vec<(Word, Range<usize>)>,
}

impl Log {
    pub fn record(&mut self, isa: &Isa, row: &'static Row, position: usize, frame: Option<&Frame>, reason: Reason) {
        if position < self.position || self.clashing > usize::from(matches!(reason, Reason::Clash(..))) {
            return;
        }
        if position > self.position {
            self.position = position;
            self.misses.clear();
            self.rows.clear();
        }
        let opened_here =
            std::iter::successors(frame, |frame| frame.parent).take_while(|frame| frame.start == position);
        let is_optional = |frame: &Frame| isa.rows_of(frame.table).iter().any(Row::is_nullable);
        let noun = opened_here.clone().map(|frame| isa.noun(frame.table)).filter(|noun| !noun.is_empty()).last();
        let miss = Miss { reason, noun: noun.unwrap_or_default(), optional: opened_here.clone().any(is_optional) };
        if !self.misses.contains(&miss) {
            self.misses.push(miss);
        }
        if !self.rows.last().is_some_and(|&last| std::ptr::eq(last, row)) {
            self.rows.push(row);
        }
    }

    pub fn forgives(&mut self, position: usize, field: &'static Field, trouble: Trouble) -> bool {
        let forgives = self.lenient_at == Some(position) && matches!(trouble, Trouble::Value(..)) && field.width > 0;
        if forgives {
            self.forgiven = Some((field, trouble));
        }
        forgives
    }

    pub fn note(&mut self, owned: &mut u16, mask: Word, atoms: Range<usize>) {
        if !atoms.is_empty() {
            self.trail.truncate(usize::from(*owned));
            self.trail.push((mask, atoms));
            *owned += 1;
        }
    }

    /// The atoms that set the most of these bits, widened to their whole operand. The first wins a tie.
    pub fn owner(&self, mask: Word, owned: u16) -> Culprit {
        let trail = self.trail[..usize::from(owned)].iter().filter(|(bits, _)| bits.overlaps(mask));
        let (_, inner) = trail.clone().rev().max_by_key(|(bits, _)| (*bits & mask).count_ones())?;
        trail.map(|(_, atoms)| atoms).rfind(|atoms| atoms.start <= inner.start && inner.end <= atoms.end).cloned()
    }
}
