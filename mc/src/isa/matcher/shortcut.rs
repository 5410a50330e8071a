//! A search, remembered for other lines with the same words and the same sorts of operands.
//!
//! On such lines a search takes the same turns, unless a step that looks at a value comes out otherwise. So only those
//! steps are kept, with their outcomes. If each comes out as it did, the same path wins, and nothing else has to be run.

use gpuas_syntax::tree::Text;
use gpuas_tables::program::Read;
use gpuas_tables::{Pattern, Row};

use super::{Line, Matcher, Path};
use crate::isa::{Atom, Machine, Word, reading};

/// A step that looks at a value.
#[derive(Clone, Copy)]
pub(super) struct Test {
    step: Read,
    atom: usize,
    /// The atom after those that it took. None if it failed.
    next: Option<usize>,
    /// The bits that a codec was shown.
    known: Pattern,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    Fixed(Pattern),
    /// With the bits that it may set.
    Tested(Test, Word),
}

/// All that one search did.
#[derive(Default)]
pub(super) struct Journal {
    /// Each with the number of the one before it on its path.
    events: Vec<(Event, u16)>,
    /// Whether a value decided something other than the outcome of a test.
    is_particular: bool,
    winner: Option<&'static Row>,
}

impl Journal {
    pub fn add(&mut self, last: &mut u16, event: Event) {
        self.is_particular |= self.events.len() >= u16::MAX.into();
        if !self.is_particular {
            self.events.push((event, *last));
            *last = self.events.len() as u16;
        }
    }

    /// The places of a path's events, from its last.
    fn path(&self, last: u16) -> impl Iterator<Item = usize> {
        let place = |number: u16| usize::from(number).checked_sub(1);
        std::iter::successors(place(last), move |&at| place(self.events[at].1))
    }

    /// What a path has from its rows alone, and the bits that values may have set.
    fn bits(&self, last: u16) -> (Path, Word) {
        let (mut fixed, mut open) = (Path::default(), Word::EMPTY);
        self.path(last).for_each(|at| match self.events[at].0 {
            Event::Fixed(bits) => fixed.take(bits),
            Event::Tested(_, bits) => open |= bits,
        });
        (fixed, open)
    }

    pub fn refuse_bits(&mut self, last: u16, bits: Pattern) {
        self.is_particular |= self.bits(last).0.allows(bits);
    }

    /// For a path that has read the whole line, with its row if the search is over.
    pub fn end_path(&mut self, last: u16, row: Option<&'static Row>) {
        self.is_particular |= row.is_none() && !self.bits(last).0.has_clash();
        self.winner = row;
    }
}

pub(in crate::isa) struct Shortcut {
    /// Those on the paths that lost.
    guards: Vec<Test>,
    tests: Vec<Test>,
    /// What the winning path has from its rows.
    start: Path,
    rules: Vec<u16>,
    row: &'static Row,
}

impl Matcher {
    #[inline(always)]
    fn test(&mut self, line: &Line, &Test { step, atom: at, known, .. }: &Test) -> Option<usize> {
        let (isa, atom) = (line.isa, &line.atoms[at]);
        let passes = match step {
            Read::Reg(field) => self.register(isa.field(field), atom),
            Read::Number(field) => self.number(isa.field(field), atom, line),
            Read::Codec(codec) => return self.codec(line, codec, at, known),
            Read::Constant(number, literal) => reading::constant(isa.numbers[usize::from(number)], literal, atom),
            Read::Digits(word) => atom.text(line.text) == isa.word_text(word),
            _ => false,
        };
        passes.then_some(at + 1)
    }

    pub(super) fn record_test(&mut self, line: &Line, step: Read, atom: usize) -> Option<usize> {
        let (isa, open) = (line.isa, self.journal.bits(self.path.event).1);
        let bits = match step {
            Read::Reg(field) | Read::Number(field) => isa.field(field).mask,
            Read::Codec(codec) => isa.field(isa.codec_uses[usize::from(codec)].field).mask,
            _ => Word::EMPTY,
        };
        self.journal.is_particular |= matches!(step, Read::Codec(_)) && open.overlaps(bits);
        let test = Test { step, atom, next: None, known: self.path.known() };
        let next = self.test(line, &test);
        self.journal.add(&mut self.path.event, Event::Tested(Test { next, ..test }, bits));
        next
    }

    /// The way to the encoding of a line, if it has just one and the way can serve others.
    #[cold]
    pub fn find_shortcut(&mut self, machine: Machine, atoms: &[Atom], text: Text) -> Option<Shortcut> {
        self.journal = Journal::default();
        self.try_rows::<true>(machine, atoms, text);
        let (journal, Path { event, bytes, rules, .. }) = (&self.journal, self.path);
        let row = journal.winner.filter(|_| !journal.is_particular)?;
        let (mut guards, mut tests, winning) = (Vec::new(), Vec::new(), journal.path(event).collect::<Vec<_>>());
        for (at, (event, _)) in journal.events.iter().enumerate() {
            if let Event::Tested(test, _) = event {
                if winning.contains(&at) { &mut tests } else { &mut guards }.push(*test);
            }
        }
        let (start, rules) = (Path { bytes, rules, ..journal.bits(event).0 }, self.rules[..rules.into()].to_vec());
        Some(Shortcut { guards, tests, start, rules, row })
    }

    /// True if it has found what a search would. The atoms have the words and sorts of those that it was found with.
    #[inline]
    pub fn take_shortcut(&mut self, shortcut: &Shortcut, machine: &Machine, atoms: &[Atom], text: Text) -> bool {
        let Shortcut { guards, tests, start, rules, row } = shortcut;
        let line = self.begin(machine, atoms, text);
        for guard in guards {
            (self.path.fixups, self.path.notes) = (0, 0);
            if self.test(&line, guard) != guard.next {
                return false;
            }
        }
        self.path = *start;
        self.rules.clear();
        rules.iter().for_each(|&rule| self.rules.push(rule));
        tests.iter().all(|test| self.test(&line, test) == test.next) && self.finish(machine, row)
    }
}
