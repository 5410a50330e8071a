//! Tries the rows of an instruction against a line's atoms, gathering bits and backtracking on a clash.
//!
//! With `EXPLAIN` the same search also records why each path failed; it runs only after the quick one has failed.

use std::ops::Range;

use arrayvec::ArrayVec;
use gpuas_isagen::tables::{Argument, FloatKind, MAX_ARGUMENTS, Op, Pattern, Row, Rule, usage, vocabulary_place};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::tree::Text;

use super::float::{self, FLOAT_PRECISION, Format};
use super::miss::{Log, Reason};
use super::{Atom, Coded, Encoding, Field, Fixup, Float, Isa, Machine, Misfit, Operands, Pending, Refusal, Value};

const MAX_ENCODINGS: usize = 16;

/// The stacks of a search, kept between lines so that nothing is allocated.
#[derive(Default)]
pub(super) struct Scratch {
    fixups: Vec<Fixup>,
    rules: Vec<u16>,
    warnings: Vec<(Group, Span, String)>,
}

#[derive(Default)]
pub(super) struct Found {
    pub encodings: Vec<Encoding>,
    pub warnings: Vec<Diagnostic>,
    /// The groups of the rules that warned. Only an explaining search can say where.
    pub unplaced: Vec<Group>,
}

/// What one path through the rows has gathered.
#[derive(Clone, Copy, Default)]
struct State {
    value: u128,
    mask: u128,
    position: usize,
    bytes: u8,
    /// How much of each stack belongs to this path.
    fixups: u8,
    rules: u8,
    warnings: u8,
    trail: u16,
}

/// Where to go on when a table's row ends.
pub(super) struct Frame<'f> {
    resume: usize,
    pub parent: Option<&'f Frame<'f>>,
    pub table: u16,
    pub start: usize,
    /// For a member of an `AnyOrder`: that table, and the members read so far.
    group: Option<(u16, u32)>,
    /// When explaining: the row's fixed bits, and those of them that clash with earlier text.
    fixed: u128,
    clash: u128,
}

pub(super) struct Matcher<'a, const EXPLAIN: bool> {
    isa: &'static Isa,
    machine: Machine,
    variant: u32,
    atoms: &'a [Atom],
    text: Text<'a>,
    least_bytes: u8,
    instruction: &'static Row,
    scratch: &'a mut Scratch,
    found: &'a mut Found,
    log: &'a mut Log,
}

impl<'a, const EXPLAIN: bool> Matcher<'a, EXPLAIN> {
    #[inline]
    pub fn new(
        machine: Machine,
        atoms: &'a [Atom],
        text: Text<'a>,
        scratch: &'a mut Scratch,
        found: &'a mut Found,
        log: &'a mut Log,
    ) -> Self {
        let (isa, variant) = (machine.isa, machine.variant());
        Self { isa, machine, variant, atoms, text, least_bytes: 0, instruction: &isa.rows[0], scratch, found, log }
    }

    /// Looks only for the long forms of a short instruction.
    pub fn widening(self) -> Self {
        Self { least_bytes: self.isa.pairs, ..self }
    }

    /// Adds what it finds to `found`.
    pub fn search(mut self) {
        let (syntax, atoms) = (self.machine.spelling(), self.atoms);
        let rows = syntax.readers.of(self.isa.rows);
        let sorts = atoms.iter().fold(0, |all, atom| all | atom.sort);
        for (position, atom) in atoms.iter().enumerate().filter(|(_, atom)| atom.word != 0) {
            if EXPLAIN && self.log.mnemonic.is_some_and(|word| word != atom.word) {
                continue;
            }
            let operands = &atoms[position + 1..atoms.len() - 1];
            let candidates = self.machine.candidates(atom.word);
            for &candidate in candidates {
                let row = &rows[usize::from(candidate)];
                let may_fit = || {
                    let vocabulary = &self.isa.word_sets[syntax.vocabularies[usize::from(candidate)] as usize..];
                    let knows = |atom: &Atom| {
                        let (element, bit) = vocabulary_place(atom.word);
                        atom.sort & vocabulary[0] != 0 || vocabulary[element] & bit != 0
                    };
                    row.sorts & !sorts == 0 && (candidates.len() <= 2 || operands.iter().all(knows))
                };
                if row.variants & self.variant != 0 && (EXPLAIN || may_fit()) {
                    self.instruction = row;
                    let Pattern { value, mask } = *self.isa.pattern(row);
                    let state = State { value, mask, bytes: row.bytes, ..State::default() };
                    if self.run(row.ops as usize, state, None) {
                        return;
                    }
                }
            }
        }
    }

    #[inline]
    fn miss(&mut self, position: usize, frame: Option<&Frame>, reason: impl FnOnce(&Log) -> Reason) -> bool {
        if EXPLAIN {
            let reason = reason(self.log);
            self.log.record(self.isa, self.instruction, position, frame, reason);
        }
        false
    }

    /// True when the search is over.
    fn run(&mut self, mut at: usize, mut state: State, mut frame: Option<&Frame>) -> bool {
        let isa = self.isa;
        loop {
            let op = isa.ops[at];
            let atom = &self.atoms[state.position];
            at += 1;
            let taken = match op {
                Op::Word(word) => atom.word == word,
                Op::Constant(number, must_be_literal) => {
                    matches!(atom.value, Value::Int { value, literal } if value == isa.numbers[usize::from(number)] && (literal || !must_be_literal))
                }
                Op::Digits(word) => atom.text(self.text) == isa.word_text(word),
                Op::Reg(field) if !EXPLAIN => {
                    let field = isa.field(field);
                    let Ok(Bits::Known(bits)) = register(field, atom) else { return false };
                    if self.clash(&state, bits, field.mask) != 0 {
                        return false;
                    }
                    (state.value, state.mask) = (state.value | bits, state.mask | field.mask);
                    true
                }
                Op::Reg(field) | Op::Number(field, _) => {
                    let field = isa.field(field);
                    let bits = if matches!(op, Op::Reg(_)) {
                        register(field, atom)
                    } else {
                        self.number(field, atom, &mut state)
                    };
                    match bits {
                        Ok(bits) if self.set(&mut state, bits, field.mask, 1) => continue,
                        Ok(_) => return false,
                        Err(None) => false,
                        Err(Some(trouble)) if EXPLAIN && self.log.forgives(state.position, field, trouble) => true,
                        Err(Some(misfit)) => {
                            return self.miss(state.position, frame, |_| Reason::Misfit(field, misfit));
                        }
                    }
                }
                Op::Codec(codec) if self.codec(codec, &mut state, frame) => continue,
                Op::Codec(_) => return false,
                Op::Table(table) => {
                    let spec = &isa.tables[usize::from(table)];
                    if let (false, 0, Some(absent)) = (EXPLAIN, spec.sorts & atom.sort, spec.absent) {
                        if self.assume(&isa.patterns[usize::from(absent)], &mut state) {
                            continue;
                        }
                        return false;
                    }
                    let mut inner = Frame {
                        resume: at,
                        parent: frame,
                        table,
                        start: state.position,
                        group: None,
                        fixed: 0,
                        clash: 0,
                    };
                    return self.table(spec.rows.of(isa.rows), &state, &mut inner);
                }
                Op::AnyOrder(group) => return self.any_order(group, 0, at, state, frame),
                Op::Check(rule) => {
                    push(&mut self.scratch.rules, &mut state.rules, rule);
                    continue;
                }
                Op::Jump(to) => {
                    at = to as usize;
                    continue;
                }
                _ => {
                    let Some(ended) = frame else { return self.finish(state) };
                    if EXPLAIN && !self.leave(ended, &mut state) {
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
                return self.miss(state.position, frame, |_| Reason::Expected(op));
            }
            state.position += 1;
        }
    }

    fn leave(&mut self, frame: &Frame, state: &mut State) -> bool {
        if frame.clash != 0 && state.position > frame.start {
            return self.clashed(frame.start..state.position, frame.clash, state.trail);
        }
        self.log.note(&mut state.trail, frame.fixed, frame.start..state.position);
        frame.clash == 0
    }

    fn clashed(&mut self, atoms: Range<usize>, bits: u128, trail: u16) -> bool {
        let (isa, instruction) = (self.isa, self.instruction.instruction);
        let why = isa.clashes.iter().find(|&&(owner, mask, _)| owner == instruction && bits & !mask == 0);
        self.miss(atoms.end - 1, None, |log| {
            Reason::Clash(atoms, log.owner(bits, trail), why.map(|clash| isa.string(clash.2)))
        })
    }

    #[inline(always)]
    fn clash(&self, state: &State, value: u128, mask: u128) -> u128 {
        let disagreeing = (state.value ^ value) & state.mask;
        if state.fixups == 0 { disagreeing & mask } else { (disagreeing | self.waiting(state)) & mask }
    }

    /// The bits that symbols will fill.
    #[cold]
    fn waiting(&self, state: &State) -> u128 {
        self.scratch.fixups[..usize::from(state.fixups)].iter().fold(0, |all, fixup| all | fixup.field.mask)
    }

    #[inline(always)]
    fn table(&mut self, rows: &'static [Row], state: &State, frame: &mut Frame) -> bool {
        let Atom { sort, word, .. } = self.atoms[state.position];
        let may_be_empty = if frame.group.is_none() { usage::NULLABLE } else { 0 };
        for row in rows {
            if !EXPLAIN && row.sorts & sort == 0 && row.usage & may_be_empty == 0 {
                continue;
            }
            let is_other_word =
                !EXPLAIN && matches!(self.isa.ops[usize::from(row.ops)], Op::Word(first) if first != word);
            if is_other_word || row.variants & self.variant == 0 {
                continue;
            }
            let Pattern { value, mask } = *self.isa.pattern(row);
            let clash = self.clash(state, value, mask);
            if EXPLAIN {
                (frame.fixed, frame.clash) = (mask, clash);
                self.log.clashing += usize::from(clash != 0);
            } else if clash != 0 {
                continue;
            }
            let value = if EXPLAIN { state.value & !mask } else { state.value } | value;
            let entered = State { value, mask: state.mask | mask, bytes: state.bytes.max(row.bytes), ..*state };
            let is_over = self.run(row.ops.into(), entered, Some(frame));
            if EXPLAIN {
                self.log.clashing -= usize::from(clash != 0);
            }
            if is_over {
                return true;
            }
        }
        false
    }

    /// Reads one more member of `group`, or else has all the others read nothing.
    fn any_order(&mut self, group: u16, used: u32, resume: usize, state: State, parent: Option<&Frame>) -> bool {
        let isa = self.isa;
        let unused = isa.rows_of(group).iter().enumerate().filter(|(index, _)| used >> index & 1 == 0);
        let sort = self.atoms[state.position].sort;
        let table_of = |member: &Row| match isa.ops[member.ops as usize] {
            Op::Table(table) => table,
            _ => group,
        };
        for (index, member) in unused.clone().filter(|(_, member)| EXPLAIN || member.sorts & sort != 0) {
            let table = table_of(member);
            let mut frame = Frame {
                resume,
                parent,
                table,
                start: state.position,
                group: Some((group, used | 1 << index)),
                fixed: 0,
                clash: 0,
            };
            if self.table(isa.rows_of(table), &state, &mut frame) {
                return true;
            }
        }
        let mut state = state;
        unused.into_iter().all(|(_, member)| self.absent(table_of(member), &mut state))
            && self.run(resume, state, parent)
    }

    /// Takes fixed bits, if they agree with what is known.
    #[inline(always)]
    fn assume(&self, fixed: &Pattern, state: &mut State) -> bool {
        let agrees = self.clash(state, fixed.value, fixed.mask) == 0;
        if agrees {
            (state.value, state.mask) = (state.value | fixed.value, state.mask | fixed.mask);
        }
        agrees
    }

    /// Takes the first row of `table` that needs no text and agrees with what is known.
    fn absent(&mut self, table: u16, state: &mut State) -> bool {
        let isa = self.isa;
        if let Some(absent) = isa.tables[usize::from(table)].absent {
            return self.assume(&isa.patterns[usize::from(absent)], state);
        }
        for row in isa.rows_of(table).iter().filter(|row| row.is_nullable()) {
            let mut entered = *state;
            if row.variants & self.variant != 0 && self.assume(isa.pattern(row), &mut entered) {
                let empty = isa.steps(row).all(|op| match op {
                    Op::Table(inner) => self.absent(inner, &mut entered),
                    Op::Check(rule) => {
                        push(&mut self.scratch.rules, &mut entered.rules, rule);
                        true
                    }
                    _ => false,
                });
                if empty {
                    *state = entered;
                    return true;
                }
            }
        }
        false
    }

    /// Sets the bits that the next `atoms` atoms stand for.
    #[inline]
    fn set(&mut self, state: &mut State, bits: Bits, mask: u128, atoms: usize) -> bool {
        let (start, end, trail) = (state.position, state.position + atoms, state.trail);
        let clash = match bits {
            Bits::Known(value) => self.clash(state, value, mask),
            Bits::Later(fixup) if self.is_waiting_for(&fixup, state) => 0,
            Bits::Later(fixup) if state.mask & mask == 0 && usize::from(state.fixups) < Encoding::MAX_FIXUPS => {
                push(&mut self.scratch.fixups, &mut state.fixups, fixup);
                0
            }
            Bits::Later(_) => mask,
        };
        if clash != 0 {
            return EXPLAIN && self.clashed(start..end.max(start + 1), clash, trail);
        }
        if let Bits::Known(value) = bits {
            state.value |= value;
        }
        (state.mask, state.position) = (state.mask | mask, end);
        if EXPLAIN {
            self.log.note(&mut state.trail, mask, start..end);
        }
        true
    }

    /// Operands that share a field may be the same expression.
    fn is_waiting_for(&self, fixup: &Fixup, state: &State) -> bool {
        let same = |other: &Fixup| {
            other.field.mask == fixup.field.mask && self.text.at(other.span) == self.text.at(fixup.span)
        };
        self.scratch.fixups[..usize::from(state.fixups)].iter().any(same)
    }

    #[inline]
    fn number(&mut self, field: &'static Field, atom: &Atom, state: &mut State) -> Result<Bits, Option<Trouble>> {
        let later = |value| Ok(Bits::Later(Fixup { field, value, span: atom.span }));
        let value = match (atom.value, field.float) {
            (Value::Symbolic(_), _) if field.known => return Err(Some(Trouble::Unknown)),
            (Value::Symbolic(node), _) => return later(Pending::Expression(node)),
            _ if field.label => return Err(None),
            (Value::Int { value, .. }, _) if field.origin.is_some() => return later(Pending::Constant(value)),
            (Value::Int { value, .. }, _) => value,
            (Value::Float(literal), Some(kind)) => self.float(literal, kind, atom.span, state)?,
            _ => return Err(None),
        };
        field.encode(value).map(Bits::Known).map_err(|misfit| Some(Trouble::Value(misfit, value)))
    }

    fn float(&mut self, literal: Float, kind: FloatKind, span: Span, state: &mut State) -> Result<i64, Trouble> {
        let format = match kind {
            FloatKind::F16 => Format::F16,
            FloatKind::F32 => Format::F32,
            FloatKind::F64 | FloatKind::F64High => Format::F64,
        };
        let rounded = float::parse(self.text.at(literal.digits), literal.negative, format);
        let rounded = rounded.filter(|rounded| {
            !rounded.overflow && !(rounded.underflow && (!rounded.faithful || format.value(rounded.bits) == 0.0))
        });
        let rounded = rounded.ok_or(Trouble::Float(format))?;
        let dropped = if kind == FloatKind::F64High { 32 } else { 0 };
        let kept = rounded.bits >> dropped << dropped;
        if !rounded.faithful || kept != rounded.bits {
            let message = format!("this float loses bits; it becomes {:?}", format.value(kept));
            push(&mut self.scratch.warnings, &mut state.warnings, (FLOAT_PRECISION, span, message));
        }
        Ok((kept >> dropped) as i64)
    }

    fn codec(&mut self, number: u16, state: &mut State, frame: Option<&Frame>) -> bool {
        let codec = &self.isa.codec_uses[usize::from(number)];
        let field = self.isa.field(codec.field);
        let known = if state.mask & field.mask == 0 {
            Coded::default()
        } else {
            Coded { value: field.raw(state.value), mask: field.raw(state.mask) }
        };
        let mut operands = Operands {
            atoms: self.atoms,
            position: state.position,
            explaining: EXPLAIN,
            warning: None,
            text: self.text,
            syntax: codec.syntax,
            arguments: codec.arguments,
            known,
        };
        match (self.isa.codecs[usize::from(codec.codec)].read)(&mut operands) {
            Ok(coded) if (coded.value & coded.mask).unbounded_shr(field.width.into()) != 0 => {
                self.miss(state.position, frame, |_| {
                    Reason::Misfit(field, Trouble::Value(Misfit::Range, coded.value as i64))
                })
            }
            Ok(coded) => {
                if let Some(warning) = operands.warning {
                    push(&mut self.scratch.warnings, &mut state.warnings, warning);
                }
                let mask = if coded.mask == u64::MAX { field.mask } else { field.place(coded.mask) };
                self.set(state, Bits::Known(field.place(coded.value) & mask), mask, operands.position - state.position)
            }
            Err(Refusal::Wrong(Some((span, message)))) => {
                let position =
                    self.atoms.iter().position(|atom| atom.span.end > span.start).unwrap_or(0).max(state.position);
                self.miss(position, None, |_| Reason::Wrong(span, message))
            }
            Err(_) => self.miss(state.position, frame, |_| Reason::Expected(Op::Codec(number))),
        }
    }

    fn finish(&mut self, state: State) -> bool {
        if state.position + 1 != self.atoms.len() {
            return self.miss(state.position, None, |_| Reason::Expected(Op::End));
        }
        let earlier_warnings = self.found.warnings.len();
        if state.bytes < self.least_bytes
            || !(0..state.rules).all(|index| self.obeys(self.scratch.rules[usize::from(index)], &state))
        {
            self.found.warnings.truncate(earlier_warnings);
            return false;
        }
        let found = &mut *self.found;
        if found.encodings.is_empty() {
            let warnings = self.scratch.warnings[..usize::from(state.warnings)].iter();
            found
                .warnings
                .extend(warnings.map(|(group, span, message)| Diagnostic::warning("W0101", *group, *span, message)));
        } else {
            found.warnings.truncate(earlier_warnings);
        }
        let fixups = &self.scratch.fixups[..usize::from(state.fixups)];
        let mut encoding = Encoding {
            word: state.value,
            bytes: state.bytes,
            fixups: fixups.iter().copied().collect(),
            beside: self.isa.beside,
        };
        let row = self.instruction;
        if row.long_bytes != 0
            && !(encoding.holds(state.value) && fixups.iter().all(|fixup| encoding.holds(fixup.field.mask)))
        {
            if encoding.holds(state.value) {
                found.add(encoding.clone());
            }
            (encoding.word, encoding.bytes) = (encoding.word | 1 << row.long_bit, row.long_bytes);
        } else if row.long_bytes != 0 && state.value >> row.long_bit & 1 == 1 {
            encoding.bytes = row.long_bytes;
        }
        found.add(encoding);
        let may_not_fit = self.isa.relax && fixups.iter().any(|fixup| matches!(fixup.value, Pending::Expression(_)));
        !may_not_fit || found.encodings.len() >= MAX_ENCODINGS
    }

    fn obeys(&mut self, rule: u16, state: &State) -> bool {
        let (isa, end) = (self.isa, self.atoms.len());
        let (check, arguments) = match isa.rules[usize::from(rule)] {
            Rule::Unless { value, mask, why } => {
                let waits =
                    self.scratch.fixups[..usize::from(state.fixups)].iter().any(|fixup| fixup.field.mask & mask != 0);
                return waits
                    || state.value & mask != value
                    || self.miss(end, None, |log| {
                        Reason::Broken(isa.string(why), (log.owner(mask, state.trail), ""), None)
                    });
            }
            Rule::Call { check, arguments } => (isa.checks[usize::from(check)], arguments.of(isa.arguments)),
        };
        let value = |argument: &Argument| match argument {
            Argument::Bits(pieces) => pieces.gather(state.value),
            Argument::Fixed(value) => *value as u64,
        };
        let Err(violation) = check(&arguments.iter().map(value).collect::<ArrayVec<_, MAX_ARGUMENTS>>()) else {
            return true;
        };
        let place = |log: &Log, (index, label): (usize, &'static str)| match arguments.get(index) {
            Some(Argument::Bits(pieces)) => (log.owner(pieces.scatter(u64::MAX), state.trail), label),
            _ => (None, label),
        };
        let reason = |log: &Log| {
            Reason::Broken(
                violation.message,
                place(log, violation.blame),
                violation.other.map(|other| place(log, other)),
            )
        };
        let Some(group) = violation.warning else { return self.miss(end, None, reason) };
        self.found.unplaced.push(group);
        if EXPLAIN && let Reason::Broken(message, blame, other) = reason(self.log) {
            let broken = super::explain::broken_rule(self.atoms, message, &blame, other.as_ref());
            let mut warning = Diagnostic::warning("W0102", group, broken.primary.span, message).label(blame.1);
            warning.secondary.clone_from(&broken.secondary);
            self.found.warnings.push(warning);
        }
        true
    }
}

impl Found {
    #[inline]
    fn add(&mut self, encoding: Encoding) {
        if !self.encodings.contains(&encoding) {
            self.encodings.push(encoding);
        }
    }
}

#[derive(Clone, Copy)]
enum Bits {
    Known(u128),
    Later(Fixup),
}

/// Why an atom of the right kind does not go into a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Trouble {
    Value(Misfit, i64),
    Count,
    Float(Format),
    Unknown,
}

#[inline(always)]
fn register(field: &Field, atom: &Atom) -> Result<Bits, Option<Trouble>> {
    match atom.value {
        Value::Reg(reg) if reg.class == field.class && reg.count != field.count => Err(Some(Trouble::Count)),
        Value::Reg(reg) if reg.class == field.class => field
            .encode(reg.index.into())
            .map(Bits::Known)
            .map_err(|misfit| Some(Trouble::Value(misfit, reg.index.into()))),
        _ => Err(None),
    }
}

/// Pushes onto the part of a stack that one path owns, dropping what abandoned paths left.
#[inline]
fn push<T>(stack: &mut Vec<T>, owned: &mut u8, item: T) {
    stack.truncate(usize::from(*owned));
    stack.push(item);
    *owned += 1;
}
