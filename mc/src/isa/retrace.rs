//! Walks the rows of an instruction as they were written, and records why each path fails and which atoms set which
//! bits. It runs only for a line that needs a message.
//!
//! For `s_mov_b32 v1, 0` it enters each row of the destination, and logs a miss at atom 1 for each class of register.
//! No path gets further, so those misses become "expected a scalar register, found `v1`". A test checks that it gives
//! the same words as the matcher, whose programs are simplified too far to name an operand.

use std::ops::Range;

use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::tree::Text;
use gpuas_tables::{Argument, Op, Pattern, Row};

use super::explain::broken_rule;
use super::miss::{Log, Reason};
use super::reading::{self, Bits, Breach, CodecFault, Trouble, push};
use super::{Atom, Fixup, Isa, Machine, Misfit, Operands, Pending, Refusal, Variant, Word};

/// The word of the first row that takes the line.
pub(super) fn retrace(machine: Machine, atoms: &[Atom], text: Text, log: &mut Log) -> Option<Word> {
    let (isa, variant, only) = (machine.isa, machine.variant(), log.mnemonic);
    let mnemonics = atoms.iter().filter(|atom| only.is_none_or(|word| word == atom.word));
    mnemonics.flat_map(|atom| machine.readers(atom.word)).filter(|row| variant.has(row.variants)).find_map(|row| {
        let (fixups, rules) = (Vec::new(), Vec::new());
        let mut walk =
            Walk { machine, word: Word::EMPTY, isa, variant, atoms, text, instruction: row, fixups, rules, log };
        walk.run(row.ops as usize, State { bits: *isa.pattern(row), ..State::default() }, None).then_some(walk.word)
    })
}

/// The tables of an `AnyOrder`.
fn members(isa: &'static Isa, group: u16) -> impl Iterator<Item = u16> + Clone {
    isa.rows_of(group).iter().map(move |member| match isa.ops[member.ops as usize] {
        Op::Table(table) => table,
        _ => group,
    })
}

/// What one path through the rows has gathered.
#[derive(Clone, Copy, Default)]
struct State {
    bits: Pattern,
    position: usize,
    /// How much of each stack belongs to this path.
    fixups: u8,
    rules: u8,
    trail: u16,
}

/// Where to go on when a table's row ends.
#[derive(Clone, Copy)]
pub(super) struct Frame<'f> {
    resume: usize,
    pub parent: Option<&'f Frame<'f>>,
    pub table: u16,
    pub start: usize,
    /// For a member of an `AnyOrder`: that table, and the members read so far.
    group: Option<(u16, u32)>,
    /// The row's fixed bits, and those of them that clash with earlier text.
    fixed: Word,
    clash: Word,
}

impl<'f> Frame<'f> {
    fn new(table: u16, state: &State, resume: usize, parent: Option<&'f Self>) -> Self {
        Self { resume, parent, table, start: state.position, group: None, fixed: Word::EMPTY, clash: Word::EMPTY }
    }
}

struct Walk<'a> {
    machine: Machine,
    /// The word of the last path that matched the whole line.
    word: Word,
    isa: &'static Isa,
    variant: Variant,
    atoms: &'a [Atom],
    text: Text<'a>,
    instruction: &'static Row,
    fixups: Vec<Fixup<Pending>>,
    rules: Vec<u16>,
    log: &'a mut Log,
}

impl Walk<'_> {
    fn miss(&mut self, position: usize, frame: Option<&Frame>, reason: Reason) -> bool {
        self.log.record(self.isa, self.instruction, position, frame, reason);
        false
    }

    /// True if the rest of the line is read.
    fn run(&mut self, mut at: usize, mut state: State, mut frame: Option<&Frame>) -> bool {
        let isa = self.isa;
        loop {
            let (op, atom) = (isa.ops[at], &self.atoms[state.position]);
            at += 1;
            let taken = match op {
                Op::Word(word) => atom.word == word,
                Op::Constant(number, literal) => reading::constant(isa.numbers[usize::from(number)], literal, atom),
                Op::Digits(word) => atom.text(self.text) == isa.word_text(word),
                Op::Reg(field) | Op::Number(field, _) => {
                    let field = isa.field(field);
                    let bits = match op {
                        Op::Reg(_) => reading::register(field, atom).map(Bits::Known),
                        _ => reading::number(field, atom, self.text, drop),
                    };
                    match bits {
                        Ok(bits) if self.set(&mut state, bits, field.mask, 1) => continue,
                        Ok(_) => return false,
                        Err(None) => false,
                        Err(Some(trouble)) if self.log.forgives(state.position, field, trouble) => true,
                        Err(Some(misfit)) => return self.miss(state.position, frame, Reason::Misfit(field, misfit)),
                    }
                }
                Op::Codec(codec) if self.codec(codec, &mut state, frame) => continue,
                Op::Codec(_) => return false,
                Op::Table(table) => return self.table(&state, Frame::new(table, &state, at, frame)),
                Op::AnyOrder(group) => return self.any_order(group, 0, at, state, frame),
                Op::Check(rule) => {
                    push(&mut self.rules, &mut state.rules, rule);
                    continue;
                }
                Op::Jump(to) => {
                    at = to as usize;
                    continue;
                }
                _ => {
                    let Some(ended) = frame else { return self.finish(state) };
                    if !self.leave(ended, &mut state) {
                        return false;
                    }
                    if let Some((group, used)) = ended.group {
                        return state.position > ended.start
                            && self.any_order(group, used, ended.resume, state, ended.parent);
                    }
                    (at, frame) = (ended.resume, ended.parent);
                    continue;
                }
            };
            if !taken {
                return self.miss(state.position, frame, Reason::Expected(op));
            }
            state.position += 1;
        }
    }

    fn leave(&mut self, frame: &Frame, state: &mut State) -> bool {
        if !frame.clash.is_empty() && state.position > frame.start {
            return self.clashed(frame.start..state.position, frame.clash, state.trail);
        }
        self.log.note(&mut state.trail, frame.fixed, frame.start..state.position);
        frame.clash.is_empty()
    }

    fn clashed(&mut self, atoms: Range<usize>, bits: Word, trail: u16) -> bool {
        let (isa, instruction) = (self.isa, self.instruction.instruction);
        let why = isa.clashes.iter().find(|&&(owner, mask, _)| owner == instruction && mask.includes(bits));
        let why = why.map(|clash| isa.string(clash.2));
        self.miss(atoms.end - 1, None, Reason::Clash(atoms, self.log.owner(bits, trail), why))
    }

    fn fixups(&self, state: &State) -> &[Fixup<Pending>] {
        &self.fixups[..usize::from(state.fixups)]
    }

    fn clash(&self, state: &State, Pattern { value, mask }: Pattern) -> Word {
        ((state.bits.value ^ value) & state.bits.mask | reading::waiting(self.fixups(state))) & mask
    }

    /// A row whose bits clash is read too, to learn which atoms to blame.
    fn table(&mut self, state: &State, frame: Frame) -> bool {
        let variant = self.variant;
        self.isa.rows_of(frame.table).iter().filter(|row| variant.has(row.variants)).any(|row| {
            let fixed = *self.isa.pattern(row);
            let clash = self.clash(state, fixed);
            let bits =
                Pattern { value: state.bits.value & !fixed.mask | fixed.value, mask: state.bits.mask | fixed.mask };
            self.log.clashing += usize::from(!clash.is_empty());
            let is_read = self.run(
                row.ops as usize,
                State { bits, ..*state },
                Some(&Frame { fixed: fixed.mask, clash, ..frame }),
            );
            self.log.clashing -= usize::from(!clash.is_empty());
            is_read
        })
    }

    /// Reads one more member of `group`, or else has all the others read nothing.
    fn any_order(&mut self, group: u16, used: u32, resume: usize, mut state: State, parent: Option<&Frame>) -> bool {
        let mut unused = members(self.isa, group).enumerate().filter(|(index, _)| used >> index & 1 == 0);
        unused.clone().any(|(index, table)| {
            let group = Some((group, used | 1 << index));
            self.table(&state, Frame { group, ..Frame::new(table, &state, resume, parent) })
        }) || unused.all(|(_, table)| self.absent(table, &mut state)) && self.run(resume, state, parent)
    }

    /// Takes the first row of `table` that needs no text and agrees with what is known.
    fn absent(&mut self, table: u16, state: &mut State) -> bool {
        let (isa, variant) = (self.isa, self.variant);
        for row in isa.rows_of(table).iter().filter(|row| row.is_nullable() && variant.has(row.variants)) {
            let fixed = *isa.pattern(row);
            let Some(bits) = state.bits.and(fixed).filter(|_| self.clash(state, fixed).is_empty()) else { continue };
            let mut entered = State { bits, ..*state };
            let is_empty = isa.steps(row).all(|op| match op {
                Op::Table(inner) => self.absent(inner, &mut entered),
                Op::AnyOrder(group) => members(isa, group).all(|inner| self.absent(inner, &mut entered)),
                Op::Check(rule) => {
                    push(&mut self.rules, &mut entered.rules, rule);
                    true
                }
                _ => false,
            });
            if is_empty {
                *state = entered;
                return true;
            }
        }
        false
    }

    /// Sets the bits that the next `atoms` atoms stand for.
    fn set(&mut self, state: &mut State, bits: Bits, mask: Word, atoms: usize) -> bool {
        let (start, end, trail) = (state.position, state.position + atoms, state.trail);
        let clash = match bits {
            Bits::Known(value) => self.clash(state, Pattern { value, mask }),
            Bits::Later(fixup) if reading::is_repeated(&fixup, self.fixups(state), self.text) => Word::EMPTY,
            Bits::Later(fixup)
                if !state.bits.mask.overlaps(mask) && usize::from(state.fixups) < super::encoding::MAX_FIXUPS =>
            {
                push(&mut self.fixups, &mut state.fixups, fixup);
                Word::EMPTY
            }
            Bits::Later(_) => mask,
        };
        if !clash.is_empty() {
            return self.clashed(start..end.max(start + 1), clash, trail);
        }
        if let Bits::Known(value) = bits {
            state.bits.value |= value;
        }
        (state.bits.mask, state.position) = (state.bits.mask | mask, end);
        self.log.note(&mut state.trail, mask, start..end);
        true
    }

    fn codec(&mut self, number: u16, state: &mut State, frame: Option<&Frame>) -> bool {
        let (codec, position) = (&self.isa.codec_uses[usize::from(number)], state.position);
        let field = self.isa.field(codec.field);
        let mut operands = Operands::new(&self.machine, codec, self.atoms, position, self.text, state.bits);
        operands.explaining = true;
        match operands.read(self.isa, codec) {
            Ok(Pattern { value, mask }) => self.set(state, Bits::Known(value), mask, operands.position - position),
            Err(CodecFault::TooWide(value)) => {
                self.miss(position, frame, Reason::Misfit(field, Trouble::Value(Misfit::Range, value as i64)))
            }
            Err(CodecFault::Refused(Refusal::Wrong(Some((span, message))))) => {
                let blamed = self.atoms.iter().position(|atom| atom.span.end > span.start).unwrap_or(0);
                self.miss(blamed.max(position), None, Reason::Wrong(span, message))
            }
            Err(_) => self.miss(position, frame, Reason::Expected(Op::Codec(number))),
        }
    }

    fn finish(&mut self, state: State) -> bool {
        if state.position + 1 != self.atoms.len() {
            return self.miss(state.position, None, Reason::Expected(Op::End));
        }
        self.log.warnings.clear();
        self.word = state.bits.value;
        (0..state.rules).all(|index| self.obeys(self.rules[usize::from(index)], &state))
    }

    fn obeys(&mut self, rule: u16, state: &State) -> bool {
        let (isa, end) = (self.isa, self.atoms.len());
        let owner = |mask| self.log.owner(mask, state.trail);
        let (violation, arguments) =
            match self.machine.breach(rule, state.bits.value, reading::waiting(self.fixups(state))) {
                None => return true,
                Some(Breach::Excluded(mask, why)) => {
                    return self.miss(end, None, Reason::Broken(why, (owner(mask), ""), None));
                }
                Some(Breach::Check(violation, arguments)) => (violation, arguments.of(isa.arguments)),
            };
        let place = |(index, label): (usize, &'static str)| match arguments.get(index) {
            Some(Argument::Bits(pieces)) => (owner(pieces.scatter(u64::MAX)), label),
            _ => (None, label),
        };
        let (message, blame, other) = (violation.message, place(violation.blame), violation.other.map(place));
        let Some(group) = violation.warning else { return self.miss(end, None, Reason::Broken(message, blame, other)) };
        let broken = broken_rule(self.atoms, message, &blame, other.as_ref());
        let mut warning = Diagnostic::warning("W0102", group, broken.primary.span, message).label(blame.1);
        warning.secondary.clone_from(&broken.secondary);
        self.log.warnings.push(warning);
        true
    }
}
