//! Encodes an instruction's syntax tree. For speed the matcher sets bits as it goes, and builds no [`super::Inst`]. A
//! property test checks its results against [`Machine::encode`].

use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Instruction, NodeId, Text, Tree};
use rustc_hash::FxHashSet;

use super::lower::Lowering;
use super::matcher::{Forms, Matcher};
use super::miss::Log;
use super::retrace::retrace;
use super::{
    Atom, Encoding, Form, Given, LineBuffer, Machine, Mode, NoNames, NoSymbols, OperandValue, Pending, Reg, Scope,
    Value, Word, exchange, explain, reading, repair,
};

/// Holds the buffers that are reused from line to line.
pub struct TextEncoder {
    machine: Machine,
    atoms: Vec<Atom>,
    matcher: Matcher,
    forms: Option<Forms>,
}

impl TextEncoder {
    pub fn new(machine: Machine) -> Self {
        Self { machine, atoms: Vec::new(), matcher: Matcher::default(), forms: None }
    }

    /// Makes it quicker for many thousands of lines, and slower for a few.
    #[must_use]
    pub fn remembering_forms(self) -> Self {
        Self { forms: Some(Forms::default()), ..self }
    }

    pub fn machine(&self) -> Machine {
        self.machine
    }

    pub fn is_mnemonic(&self, word: &str) -> bool {
        self.machine.is_mnemonic(word)
    }

    /// The candidate encodings, in order of preference. There are several if layout must choose, depending on a
    /// symbol's value or on instruction pairing.
    pub fn encodings(&self) -> &[Encoding<Pending>] {
        &self.matcher.encodings
    }

    #[inline]
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.matcher.warnings
    }

    /// The atoms of the last line.
    pub(crate) fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    /// The registers that the last line names.
    pub fn registers(&self) -> impl Iterator<Item = Reg> + '_ {
        self.atoms.iter().filter_map(|atom| match atom.value {
            Value::Reg(reg) => Some(reg),
            _ => None,
        })
    }

    /// The register that a directive's argument names.
    pub fn register(&mut self, tree: &mut Tree, text: Text, node: NodeId, scope: &impl Scope) -> Result<Reg> {
        let (machine, span) = (self.machine, tree[node].span);
        let lowering = Lowering { machine, tree, text, scope, atoms: &mut self.atoms, words_are_symbols: false };
        let not_one = || Diagnostic::error("E0102", span, format!("expected a register, found `{}`", text.at(span)));
        let reg = lowering.register(node)?.ok_or_else(not_one)?;
        // A part of a named run has been checked against that run.
        let is_named = scope
            .register(leading_name(text.at(span)))
            .is_some_and(|run| (run.index..run.index.saturating_add(run.count.into())).contains(&reg.index));
        explain::missing_register(machine, reg, text.at(span), span).filter(|_| !is_named).map_or(Ok(reg), Err)
    }

    #[inline]
    pub fn encode(&mut self, tree: &mut Tree, text: Text, instruction: &Instruction, scope: &impl Scope) -> Result<()> {
        let machine = self.machine;
        let mut lowering = Lowering { machine, tree, text, scope, atoms: &mut self.atoms, words_are_symbols: false };
        if !search(&mut self.matcher, &mut self.forms, machine, lowering.line(instruction)?, text) {
            second_reading(lowering, instruction, &mut self.matcher)?;
        }
        if self.matcher.unplaced.iter().any(|&group| scope.wants(group)) {
            let mut log = Log::default();
            retrace(machine, &self.atoms, text, &mut log);
            self.matcher.warnings.splice(..0, log.warnings);
        }
        match instruction.bits {
            Some((mask, span)) => self.flip(mask.into(), span),
            None => Ok(()),
        }
    }

    /// Encodes a line that means the same wherever no register has a name, and no symbol has the name of one of the
    /// codecs' `words`. False if it names any other symbol, depends on its address or may draw a message.
    #[inline]
    pub(crate) fn encode_alone(
        &mut self,
        tree: &mut Tree,
        text: Text,
        instruction: &Instruction,
        words: &FxHashSet<&str>,
    ) -> bool {
        let (machine, scope) = (self.machine, &NoNames);
        let mut lowering = Lowering { machine, tree, text, scope, atoms: &mut self.atoms, words_are_symbols: false };
        let Ok(atoms) = lowering.line(instruction) else { return false };
        instruction.bits.is_none()
            && atoms.iter().all(|atom| !matches!(atom.value, Value::Symbolic(_)) || words.contains(atom.text(text)))
            && search(&mut self.matcher, &mut self.forms, machine, atoms, text)
            && !self.may_warn()
            && self.encodings().iter().all(|encoding| encoding.fixups.is_empty())
    }

    /// Encodes a form with a value in each of its holes. Returns false if they do not fit; the message then has to come
    /// from the text form.
    #[inline]
    pub fn fill(&mut self, form: &Form, values: &[Given]) -> bool {
        let (machine, text) = (self.machine, form.text());
        let is_matched = form.search(values, &mut self.atoms, &mut self.matcher).is_some_and(|is_found| {
            is_found || matches_by_first_registers(machine, &self.atoms, text, &mut self.matcher)
        });
        is_matched && form.bits().is_none_or(|(mask, span)| self.flip(mask.into(), span).is_ok())
    }

    /// Whether the text of the form that was just filled may cause a warning.
    #[inline]
    pub fn may_warn(&self) -> bool {
        !self.matcher.warnings.is_empty() || !self.matcher.unplaced.is_empty()
    }

    /// For tests: the word that the matcher gives for a line, and the one that the rows as written give. None if the line
    /// cannot be lowered.
    pub fn both_readings(
        &mut self,
        tree: &mut Tree,
        text: Text,
        instruction: &Instruction,
        scope: &impl Scope,
    ) -> Option<[Option<Word>; 2]> {
        let machine = self.machine;
        Lowering { machine, tree, text, scope, atoms: &mut self.atoms, words_are_symbols: false }
            .line(instruction)
            .ok()?;
        let matched = self.matcher.search(machine, &self.atoms, text).then(|| self.matcher.encodings[0].word);
        Some([matched, retrace(machine, &self.atoms, text, &mut Log::default())])
    }

    /// Applies `@bits(mask)`, which may only lead to another encoding of the same text.
    fn flip(&mut self, mask: Word, span: Span) -> Result<()> {
        let machine = self.machine;
        let printer = Machine { syntax: if machine.spelling().input_only { 0 } else { machine.syntax }, ..machine };
        let print = |word| {
            let mut text = LineBuffer::default();
            printer
                .print(word, Word::MAX_BYTES.into(), 0, Mode::Listing, &NoSymbols, &mut text)
                .map(|bytes| (text.as_str().to_owned(), bytes))
        };
        let first = &self.matcher.encodings[0];
        let (before, after) = (print(first.word), print(first.word ^ mask));
        let waiting = reading::waiting(&first.fixups);
        let error = Diagnostic::error("E0111", span, "these bits would change the instruction");
        let error = match (before, after) {
            (Some((before, _)), Some((after, bytes))) if before == after => {
                let flipped = Encoding { word: first.word ^ mask, bytes, ..first.clone() };
                if machine.isa.holds(flipped.word | waiting, bytes) && !mask.overlaps(waiting) {
                    self.matcher.encodings.clear();
                    self.matcher.encodings.add(flipped.word, bytes, &flipped.fixups);
                    return Ok(());
                }
                error.label(format!("they must lie within its {bytes} bytes, and outside the fields that symbols fill"))
            }
            (_, Some((after, _))) => error.label(format!("it would become `{after}`")),
            _ => error.label("it would become a word that is no instruction"),
        };
        Err(error.note("`@bits` only chooses among encodings with the same text; `.inst` writes any word"))
    }
}

#[inline]
fn search(matcher: &mut Matcher, forms: &mut Option<Forms>, machine: Machine, atoms: &[Atom], text: Text) -> bool {
    match forms {
        Some(forms) => forms.search(matcher, machine, atoms, text),
        None => matcher.search(machine, atoms, text),
    }
}

/// A sign may start an operand, and a label may be spelled like a modifier. If those readings fail too,
/// the first is the one that is explained.
#[cold]
fn second_reading(mut lowering: Lowering<impl Scope>, instruction: &Instruction, matcher: &mut Matcher) -> Result<()> {
    let (machine, text, first) = (lowering.machine, lowering.text, lowering.atoms.clone());
    if repair::part_operands(lowering.atoms, text) && matcher.search(machine, lowering.atoms, text) {
        return Ok(());
    }
    if matches_by_first_registers(machine, &first, text, matcher) {
        return Ok(());
    }
    lowering.words_are_symbols = true;
    let may_be_symbol = !machine.spelling().keywords && first[1..].iter().any(|atom| atom.word != 0 && atom.mark == 0);
    if may_be_symbol
        && lowering.line(instruction).is_ok_and(|atoms| {
            matcher.search(machine, atoms, text) || matches_by_first_registers(machine, atoms, text, matcher)
        })
    {
        return Ok(());
    }
    Err(exchange::advise(explain::failure(machine, &first, text), machine, &first, text))
}

/// In a syntax that names a register range by its first register, the whole range is accepted too if the instruction
/// uses exactly that range.
fn matches_by_first_registers(machine: Machine, atoms: &[Atom], text: Text, matcher: &mut Matcher) -> bool {
    let mut runs = Vec::new();
    let shorten = |&atom: &Atom| match atom.value {
        Value::Reg(run) if run.count > 1 => {
            runs.push(run);
            Atom::new(Value::Reg(Reg { count: 1, ..run }), atom.word, atom.span)
        }
        _ => atom,
    };
    let shortened: Vec<Atom> = atoms.iter().map(shorten).collect();
    let inst = (!runs.is_empty() && matcher.search(machine, &shortened, text))
        .then(|| machine.decode(matcher.encodings[0].word, Word::MAX_BYTES.into()))
        .flatten();
    inst.is_some_and(|inst| {
        let is_operand = |run| inst.operands.iter().any(|operand| operand.value == OperandValue::Reg(run));
        runs.iter().all(|&run| is_operand(run) || machine.uses(&inst).iter().any(|used| used.reg == run))
    })
}

/// The name that the text of a register begins with, without the marks of a symbol.
pub(crate) fn leading_name(written: &str) -> &str {
    let name = written.trim_start_matches(['#', '`', '(']);
    &name[..name.bytes().take_while(|&byte| gpuas_syntax::is_name_byte(byte)).count()]
}
