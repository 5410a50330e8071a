//! Runs the programs of an instruction's rows on a line's atoms, gathering bits and going back on a clash.
//!
//! Take `s_mov_b32 s1, 1000`. Its row sets the opcode's bits, and its program is `Mnemonic`, a `Choice` for the
//! destination, `Word(",")` and a `Choice` for the source. The first choice enters the way for SGPRs, whose `Reg` sets
//! bits 16..23. The second has several ways that can begin with a number, so it enters that for an inline constant and
//! keeps a fork. The codec refuses 1000, the fork gives back the path as it was, and the way for a literal takes it.
//!
//! It says only whether a line fits. For one that does not, `retrace` walks the same rows again and says why.

mod forms;
mod shortcut;

use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::tree::Text;
use gpuas_tables::program::{MAX_DEPTH, Read, Vocabulary};
use gpuas_tables::{Pattern, Row, Run};

pub(super) use self::forms::Forms;
pub(super) use self::shortcut::Shortcut;
use self::shortcut::{Event, Journal};
use super::encoding::{Encodings, MAX_FIXUPS};
use super::reading::{self, Bits, Breach, Warning, push};
use super::{Atom, Field, Fixup, Integer, Isa, Machine, Operands, Pending, Value, Variant, Violation, Word};

const MAX_ENCODINGS: usize = 16;

/// What a search finds, and its stacks. It is kept between lines so that nothing is allocated.
#[derive(Default)]
pub(super) struct Matcher {
    pub encodings: Encodings<Pending>,
    pub warnings: Vec<Diagnostic>,
    /// The groups of the rules that warned. Only retracing the line can say where.
    pub unplaced: Vec<Group>,
    /// Shorter encodings are no longer wanted.
    least_bytes: u8,
    path: Path,
    forks: Vec<Fork>,
    fixups: Vec<Fixup<Pending>>,
    rules: Vec<u16>,
    notes: Vec<Warning>,
    /// Filled only by the functions whose `RECORD` is true.
    journal: Journal,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    machine: &'a Machine,
    isa: &'static Isa,
    variant: Variant,
    mnemonic: u16,
    atoms: &'a [Atom],
    text: Text<'a>,
}

/// The next step and the next atom. They are kept apart from the path, so that they stay in registers.
#[derive(Clone, Copy)]
struct Place {
    step: usize,
    atom: usize,
}

/// What one path through a program has gathered.
#[derive(Clone, Copy, Default)]
struct Path {
    /// A bit in both is a clash. That is looked for only where it decides something: at a choice, and at the end.
    ones: Word,
    zeros: Word,
    /// The steps to return to.
    returns: [u16; MAX_DEPTH],
    depth: usize,
    /// The members of groups that have been read.
    marks: u32,
    bytes: u8,
    /// How much of each stack belongs to this path.
    fixups: u8,
    rules: u8,
    notes: u8,
    /// Its last event in the journal, from 1.
    event: u16,
}

struct Fork(Path, Place, Turn);

/// What is still to be tried at a fork.
#[derive(Clone, Copy)]
enum Turn {
    /// The ways from this one on.
    Ways(u16),
    /// No name, and this pattern.
    Absent(u16),
}

impl Path {
    #[inline(always)]
    fn take(&mut self, Pattern { value, mask }: Pattern) {
        self.ones |= value;
        self.zeros |= value ^ mask;
    }

    #[inline(always)]
    fn allows(&self, Pattern { value, mask }: Pattern) -> bool {
        (self.ones & (value ^ mask) | self.zeros & value).is_empty()
    }

    #[inline(always)]
    fn known(&self) -> Pattern {
        Pattern { value: self.ones, mask: self.ones | self.zeros }
    }

    #[inline(always)]
    fn has_clash(&self) -> bool {
        self.ones.overlaps(self.zeros)
    }

    /// Ends a call, and gives the step after it.
    #[inline(always)]
    fn leave(&mut self) -> usize {
        self.depth -= 1;
        self.returns[self.depth % MAX_DEPTH].into()
    }
}

impl Matcher {
    /// True if the line has an encoding. Where short instructions must pair, it looks for a long one as well.
    pub fn search(&mut self, machine: Machine, atoms: &[Atom], text: Text) -> bool {
        self.try_rows::<false>(machine, atoms, text)
    }

    #[inline(always)]
    fn begin<'a>(&mut self, machine: &'a Machine, atoms: &'a [Atom], text: Text<'a>) -> Line<'a> {
        self.encodings.clear();
        self.warnings.clear();
        self.unplaced.clear();
        self.least_bytes = 0;
        Line { machine, isa: machine.isa, variant: machine.variant(), mnemonic: 0, atoms, text }
    }

    #[inline(always)]
    fn try_rows<const RECORD: bool>(&mut self, machine: Machine, atoms: &[Atom], text: Text) -> bool {
        let mut line = self.begin(&machine, atoms, text);
        let rows = machine.spelling().readers.of(line.isa.rows);
        for (position, atom) in atoms.iter().enumerate() {
            let candidates = machine.candidates(atom.word);
            line.mnemonic = atom.word;
            let summary = (candidates.len() > 2).then(|| summarize(&atoms[position + 1..atoms.len() - 1]));
            for &candidate in candidates {
                let row = &rows[usize::from(candidate)];
                let may_fit = |(sorts, vocabulary): &(u64, Vocabulary)| {
                    let filter = &line.isa.filters[usize::from(row.key)];
                    filter.needs & !sorts == 0 && filter.allows.includes(vocabulary)
                };
                if line.variant.has(row.variants)
                    && summary.as_ref().is_none_or(may_fit)
                    && self.run::<RECORD>(&line, row)
                {
                    return true;
                }
            }
        }
        !self.encodings.is_empty()
    }

    /// True when the search is over.
    #[inline(never)]
    fn run<const RECORD: bool>(&mut self, line: &Line, row: &'static Row) -> bool {
        let pattern = |number: u16| line.isa.patterns[usize::from(number)];
        self.path = Path { bytes: row.bytes, ..Path::default() };
        self.fix::<RECORD>(pattern(row.pattern));
        self.forks.clear();
        let mut at = Place { step: row.program.into(), atom: 0 };
        loop {
            if self.follow::<RECORD>(line, at) {
                let is_over = self.finish(line.machine, row);
                if RECORD {
                    self.journal.end_path(self.path.event, is_over.then_some(row));
                }
                if is_over {
                    return true;
                }
            }
            loop {
                let Some(Fork(path, place, turn)) = self.forks.pop() else { return false };
                (self.path, at) = (path, place);
                match turn {
                    Turn::Ways(first) if !self.choose::<RECORD>(line, first, &mut at) => continue,
                    Turn::Ways(_) => {}
                    Turn::Absent(bits) => self.fix::<RECORD>(pattern(bits)),
                }
                break;
            }
        }
    }

    /// Goes on until a step fails. True if the path and the line end together.
    #[inline(always)]
    fn follow<const RECORD: bool>(&mut self, line: &Line, mut at: Place) -> bool {
        let (isa, steps) = (line.isa, line.isa.read_steps);
        let pattern = |number: u16| isa.patterns[usize::from(number)];
        let mut atom = &line.atoms[at.atom];
        loop {
            let step = &steps[at.step];
            at.step += 1;
            // An arm that takes an atom ends, and one that takes none continues.
            match *step {
                Read::Mnemonic if atom.word == line.mnemonic => {}
                Read::Word(word) if atom.word == word => {}
                Read::Constant(..) | Read::Digits(_) | Read::Reg(_) | Read::Number(_) | Read::Codec(_) if RECORD => {
                    let Some(next) = self.record_test(line, *step, at.atom) else { return false };
                    (at.atom, atom) = (next, &line.atoms[next]);
                    continue;
                }
                Read::Constant(number, literal)
                    if reading::constant(isa.numbers[usize::from(number)], literal, atom) => {}
                Read::Digits(word) if atom.text(line.text) == isa.word_text(word) => {}
                Read::Mnemonic | Read::Word(_) | Read::Constant(..) | Read::Digits(_) => return false,
                Read::Reg(field) if self.register(isa.field(field), atom) => {}
                Read::Number(field) if self.number(isa.field(field), atom, line) => {}
                Read::Reg(_) | Read::Number(_) => return false,
                Read::Codec(codec) => {
                    let Some(next) = self.codec(line, codec, at.atom, self.path.known()) else { return false };
                    (at.atom, atom) = (next, &line.atoms[next]);
                    continue;
                }
                Read::Flag { word, present, absent } if atom.word == word => {
                    self.fork(at, Turn::Absent(absent));
                    self.fix::<RECORD>(pattern(present));
                }
                Read::Flag { absent: bits, .. } | Read::Fix(bits) => {
                    self.fix::<RECORD>(pattern(bits));
                    continue;
                }
                Read::Name { first, count, absent } => {
                    let names = Run(first.into(), count.into()).of(isa.names);
                    let Some(&[_, present]) = names.iter().find(|[word, _]| *word == atom.word) else {
                        let Some(absent) = absent else { return false };
                        self.fix::<RECORD>(pattern(absent));
                        continue;
                    };
                    if let Some(absent) = absent {
                        self.fork(at, Turn::Absent(absent));
                    }
                    self.fix::<RECORD>(pattern(present));
                }
                Read::Choice(first) if self.choose::<RECORD>(line, first, &mut at) => continue,
                Read::Choice(_) => return false,
                Read::Guard { count, sorts, absent } => {
                    if isa.sorts[usize::from(sorts)] & atom.sort == 0 {
                        self.fix::<RECORD>(pattern(absent));
                        at.step += usize::from(count);
                    }
                    continue;
                }
                Read::Check(rule) => {
                    push(&mut self.rules, &mut self.path.rules, rule);
                    continue;
                }
                Read::Bytes(bytes) => {
                    self.path.bytes = self.path.bytes.max(bytes);
                    continue;
                }
                Read::Once(mark) if self.path.marks >> mark & 1 == 1 => return false,
                Read::Once(mark) => {
                    self.path.marks |= 1 << mark;
                    at.step = self.path.leave() - 1;
                    continue;
                }
                Read::UnlessRead(mark) => {
                    at.step += (self.path.marks >> mark & 1) as usize;
                    self.path.marks &= !(1 << mark);
                    continue;
                }
                Read::Return if self.path.depth == 0 => return matches!(atom.value, Value::End),
                Read::Return => {
                    at.step = self.path.leave();
                    continue;
                }
            }
            at.atom += 1;
            atom = &line.atoms[at.atom];
        }
    }

    /// Takes bits that the rows give, whatever the values are.
    #[inline(always)]
    fn fix<const RECORD: bool>(&mut self, bits: Pattern) {
        self.path.take(bits);
        if RECORD {
            self.journal.add(&mut self.path.event, Event::Fixed(bits));
        }
    }

    #[inline(always)]
    fn allows<const RECORD: bool>(&mut self, bits: Pattern) -> bool {
        let is_allowed = self.path.allows(bits);
        if RECORD && !is_allowed {
            self.journal.refuse_bits(self.path.event, bits);
        }
        is_allowed
    }

    #[inline(always)]
    fn register(&mut self, field: &Field, atom: &Atom) -> bool {
        reading::register(field, atom).map(|value| self.path.take(Pattern { value, mask: field.mask })).is_ok()
    }

    #[inline(always)]
    fn fork(&mut self, at: Place, turn: Turn) {
        self.forks.push(Fork(self.path, at, turn));
    }

    /// Enters the first way that can begin here, and keeps a fork if another can.
    #[inline(always)]
    fn choose<const RECORD: bool>(&mut self, line: &Line, mut next: u16, at: &mut Place) -> bool {
        let (isa, sort) = (line.isa, line.atoms[at.atom].sort);
        loop {
            let way = &isa.read_ways[usize::from(next)];
            let bits = || isa.patterns[usize::from(way.pattern)];
            next += 1;
            if way.sorts & sort != 0
                && line.variant.has(way.variants as u16)
                && (way.pattern == 0 || self.allows::<RECORD>(bits()))
            {
                if way.later & sort != 0 {
                    self.fork(*at, Turn::Ways(next));
                }
                if way.pattern != 0 {
                    self.fix::<RECORD>(bits());
                }
                self.path.returns[self.path.depth % MAX_DEPTH] = at.step as u16;
                self.path.depth += 1;
                at.step = way.steps.into();
                return true;
            }
            if way.later & sort == 0 {
                return false;
            }
        }
    }

    #[inline(never)]
    fn number(&mut self, field: &'static Field, atom: &Atom, line: &Line) -> bool {
        if field.read_as != 0
            && let Some((group, message)) =
                Integer::of(atom, line.text).and_then(|integer| line.machine.misread(field, integer))
        {
            push(&mut self.notes, &mut self.path.notes, (group, atom.span, message));
        }
        match reading::number(field, atom, line.text, |note| push(&mut self.notes, &mut self.path.notes, note)) {
            Ok(Bits::Known(value)) => self.path.take(Pattern { value, mask: field.mask }),
            Ok(Bits::Later(fixup)) => return self.wait_for(fixup, line.text),
            Err(_) => return false,
        }
        true
    }

    #[cold]
    fn wait_for(&mut self, fixup: Fixup<Pending>, text: Text) -> bool {
        let earlier = &self.fixups[..usize::from(self.path.fixups)];
        if reading::is_repeated(&fixup, earlier, text) {
            return true;
        }
        let has_room = !reading::waiting(earlier).overlaps(fixup.field.mask) && earlier.len() < MAX_FIXUPS;
        push(&mut self.fixups, &mut self.path.fixups, fixup);
        has_room
    }

    /// Gives the place of the first atom that the codec leaves.
    #[inline(never)]
    fn codec(&mut self, line: &Line, codec: u16, position: usize, known: Pattern) -> Option<usize> {
        let codec = &line.isa.codec_uses[usize::from(codec)];
        let mut operands = Operands::new(line.machine, codec, line.atoms, position, line.text, known);
        self.path.take(operands.read(line.isa, codec).ok()?);
        if let Some(note) = operands.warning {
            push(&mut self.notes, &mut self.path.notes, note);
        }
        Some(operands.position)
    }

    /// Keeps the encoding of a path that has read the whole line. True if no other is wanted.
    #[inline(never)]
    fn finish(&mut self, machine: &Machine, row: &Row) -> bool {
        let isa = machine.isa;
        let Path { ones: word, zeros, bytes, .. } = self.path;
        let rules = &self.rules[..usize::from(self.path.rules)];
        for fixup in &mut self.fixups[..usize::from(self.path.fixups)] {
            fixup.rule = rules.iter().copied().find(|&rule| isa.bits_of_rule(rule).overlaps(fixup.field.mask));
        }
        let fixups = &self.fixups[..usize::from(self.path.fixups)];
        let waiting = reading::waiting(fixups);
        if bytes < self.least_bytes || !(word & zeros | waiting & (word | zeros)).is_empty() {
            return false;
        }
        for &rule in rules {
            match machine.breach(rule, word, waiting) {
                None => {}
                Some(Breach::Check(Violation { warning: Some(group), .. }, _)) => self.unplaced.push(group),
                Some(_) => return false,
            }
        }
        if self.path.notes != 0 && self.encodings.is_empty() {
            let warning = |(group, span, message): &Warning| Diagnostic::warning("W0101", *group, *span, message);
            self.warnings.extend(self.notes[..usize::from(self.path.notes)].iter().map(warning));
        }

        let is_short = |bits| isa.holds(bits, bytes);
        let (word, bytes) = match row.long_bytes {
            0 => (word, bytes),
            long if is_short(word | waiting) => (word, if word.has(row.long_bit) { long } else { bytes }),
            long => {
                if is_short(word) {
                    self.encodings.add(word, bytes, fixups);
                }
                (word | Word::bit(row.long_bit), long)
            }
        };
        self.encodings.add(word, bytes, fixups);

        let may_not_fit = isa.relax && fixups.iter().any(|fixup| matches!(fixup.value, Pending::Expression(_)));
        if may_not_fit && self.encodings.len() < MAX_ENCODINGS {
            return false;
        }
        self.least_bytes = isa.pairs;
        self.encodings.iter().any(|encoding| encoding.bytes >= isa.pairs)
    }
}

/// All the sorts of some atoms, and the vocabulary of those that can be read in only one way.
#[inline]
fn summarize(atoms: &[Atom]) -> (u64, Vocabulary) {
    let (mut sorts, mut vocabulary) = (0, Vocabulary::default());
    for atom in atoms {
        sorts |= atom.sort;
        match (atom.word, atom.value) {
            (0, _) => vocabulary.sorts |= atom.sort,
            (word, Value::None) => vocabulary.add_word(word),
            _ => {}
        }
    }
    (sorts, vocabulary)
}
