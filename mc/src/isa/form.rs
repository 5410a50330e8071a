//! An instruction with holes for its operands. It is parsed once, and then filled with values and matched with no text.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Instruction, Kind, NodeId, Text, Tree};
use gpuas_syntax::{Parser, Span};
use gpuas_tables::program::sort;

use super::lower::Lowering;
use super::matcher::{Matcher, Shortcut};
use super::memo::Memo;
use super::{Atom, Encoding, Float, Machine, NoNames, Pending, Reg, Scope, TextEncoder, Value, Word};

/// What fills a hole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Given {
    Register(Reg),
    /// In a float operand, these are its bits.
    Int(i64),
    Float(f64),
    /// A value that is resolved at layout, identified by a number that the caller chooses.
    Later(u64),
}

impl Given {
    #[inline(always)]
    fn sort(self) -> u64 {
        if let Self::Register(reg) = self { sort::register(reg.class, reg.count) } else { sort::NUMBER }
    }
}

const HOLE: char = '?';
/// The bits that each hole takes in a shape's key.
const SORT_BITS: u32 = 5;
const MOST_HOLES: usize = (u128::BITS / SORT_BITS) as usize;
/// The size of a form's shape cache. Programs use fewer shapes, and any extra ones are rebuilt each time.
const MOST_SHAPES: usize = 64;
/// Trying more would cost as much as a search.
const MOST_SHORTCUTS: usize = 8;
/// The position of a source's first byte.
const BASE: u32 = 1;
/// Appended to the line. Codecs check how a number was spelled, so a given number's span points into this text, which
/// makes it count as hex.
const SPELLING: &str = "\n-0x?";
/// The placeholder that holes are lowered to. No chip has this register, and no line has such a number.
const STAND_IN: Reg = Reg::new(0, u16::MAX, 1);
const NUMBER: i64 = 0x0486_1e00_0486_1e00;

pub struct Form {
    machine: Machine,
    template: String,
    /// The template with a letter in each hole, and then [`SPELLING`].
    text: String,
    tree: Tree,
    instruction: Instruction,
    holes: Vec<Span>,
    shapes: Memo<Shape>,
}

/// The atoms of a form for operands of certain sorts.
struct Shape {
    key: u128,
    atoms: Vec<Atom>,
    /// For each hole, its place among the atoms. The error is a hole that is not an operand by itself.
    places: Result<Vec<usize>, usize>,
    /// A symbolic atom must name a node, although this node is never read.
    node: NodeId,
    /// None for a search that could not be remembered.
    shortcuts: Memo<Option<Shortcut>>,
}

struct Holes<'a>(&'a str);

impl Scope for Holes<'_> {
    fn constant(&self, tree: &Tree, text: Text, node: NodeId) -> Result<Option<i64>> {
        NoNames.constant(tree, text, node)
    }

    fn register(&self, name: &str) -> Option<Reg> {
        (name == self.0).then_some(STAND_IN)
    }
}

pub(crate) fn unsuited(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("E0102", span, message)
}

impl Form {
    /// An error points into `template`, as the first file of a source map.
    pub fn new(machine: Machine, template: &str) -> Result<Self> {
        let is_free = |letter: &&str| machine.isa.word(letter) == 0 && machine.register(letter.as_bytes()).is_none();
        let letter = ["Q", "J", "K", "q", "j"].into_iter().find(is_free).unwrap_or("$");
        let (line, mut tree) = (template.replace(HOLE, letter), Tree::default());
        let text = Text { text: &line, base: BASE };
        let instruction = Parser::default().instruction(machine.spelling().dialect, text, &mut tree)?;
        let holes = template.match_indices(HOLE).map(|(at, _)| Span::new(BASE + at as u32, BASE + at as u32 + 1));
        let holes: Vec<Span> = holes.filter(|hole| hole.end <= instruction.span.end).collect();
        if let Some(&extra) = holes.get(MOST_HOLES) {
            return Err(unsuited(extra, format!("a form has at most {MOST_HOLES} operands")));
        }
        let (template, text) = (template.into(), line + SPELLING);
        let form = Self { machine, template, text, tree, instruction, holes, shapes: Memo::default() };
        form.check_words().map(|()| form)
    }

    /// Refuses an unknown mnemonic, and any error in a form with no holes.
    fn check_words(&self) -> Result<()> {
        let atoms = self.lower(|_| true)?;
        if self.holes.is_empty() || !atoms.iter().any(|atom| self.machine.has_forms(atom.word)) {
            TextEncoder::new(self.machine).encode(&mut self.tree.clone(), self.text(), &self.instruction, &NoNames)?;
        }
        Ok(())
    }

    pub fn machine(&self) -> Machine {
        self.machine
    }

    pub fn operand_count(&self) -> usize {
        self.holes.len()
    }

    pub fn template(&self) -> &str {
        &self.template
    }

    #[inline]
    pub(super) fn text(&self) -> Text<'_> {
        Text { text: &self.text, base: BASE }
    }

    #[inline]
    pub(super) fn bits(&self) -> Option<(u128, Span)> {
        self.instruction.bits
    }

    fn lower(&self, is_number: impl Fn(usize) -> bool) -> Result<Vec<Atom>> {
        let (mut tree, mut atoms, text) = (self.tree.clone(), Vec::new(), self.text());
        for (_, &hole) in self.holes.iter().enumerate().filter(|&(index, _)| is_number(index)) {
            tree.find(hole).into_iter().for_each(|node| tree.set_kind(node, Kind::Int(NUMBER as u64)));
        }
        let scope = Holes(self.holes.first().map_or("", |&hole| text.at(hole)));
        let (machine, tree, scope) = (self.machine, &mut tree, &scope);
        Lowering { machine, tree, text, scope, atoms: &mut atoms, words_are_symbols: false }
            .items(self.instruction.items)?;
        Ok(atoms)
    }

    #[cold]
    fn new_shape(&self, key: u128, values: &[Given]) -> Shape {
        let is_number = |index: usize| !matches!(values[index], Given::Register(_));
        let (mut atoms, end) = (self.lower(is_number).unwrap_or_default(), self.instruction.span.end);
        self.machine.isa.hooks.normalize.inspect(|normalize| normalize(&mut atoms, self.text(), &self.machine));
        atoms.push(Atom::new(Value::End, 0, Span::new(end, end)));
        let place = |(index, &hole): (usize, &Span)| {
            let wanted =
                if is_number(index) { Value::Int { value: NUMBER, literal: true } } else { Value::Reg(STAND_IN) };
            let place = atoms.iter().position(|atom| atom.span == hole && atom.value == wanted).ok_or(index)?;
            atoms[place].sort = values[index].sort();
            Ok(place)
        };
        let (places, node) =
            (self.holes.iter().enumerate().map(place).collect(), Tree::default().add(Kind::Raw, Span::default()));
        Shape { key, places, atoms, node, shortcuts: Memo::default() }
    }

    #[inline(always)]
    fn with_shape<T>(&self, values: &[Given], work: impl FnOnce(&Shape) -> T) -> T {
        let key = values.iter().fold(0, |key, value| key << SORT_BITS | u128::from(value.sort().trailing_zeros()));
        let known = self.shapes.find(MOST_SHAPES, &mut (), |_, own| own.key == key, |_| self.new_shape(key, values));
        let mut passing = None;
        work(known.unwrap_or_else(|| passing.insert(self.new_shape(key, values))))
    }

    /// Does the same as [`Matcher::search`] for the line with these values, and leaves its atoms in `atoms`. Returns
    /// `None` if that line cannot be lowered.
    #[inline]
    pub(super) fn search(&self, values: &[Given], atoms: &mut Vec<Atom>, matcher: &mut Matcher) -> Option<bool> {
        let (machine, text) = (self.machine, self.text());
        (values.len() == self.holes.len()).then_some(())?;
        self.with_shape(values, |shape| {
            self.fill(shape, values, atoms).then_some(())?;
            let serves = |matcher: &mut Matcher, shortcut: &Option<Shortcut>| {
                shortcut.as_ref().is_some_and(|shortcut| matcher.take_shortcut(shortcut, &machine, atoms, text))
            };
            let make = |matcher: &mut Matcher| matcher.find_shortcut(machine, atoms, text);
            let has_shortcut = shape.shortcuts.find(MOST_SHORTCUTS, matcher, serves, make).is_some();
            Some(has_shortcut || matcher.search(machine, atoms, text))
        })
    }

    /// Makes `atoms` those that lowering would give for the line with these values.
    #[inline]
    fn fill(&self, shape: &Shape, values: &[Given], atoms: &mut Vec<Atom>) -> bool {
        let end = BASE + self.text.len() as u32;
        let Ok(places) = &shape.places else { return false };
        atoms.clone_from(&shape.atoms);
        for ((&place, &value), &hole) in places.iter().zip(values).zip(&self.holes) {
            let (value, span) = match value {
                Given::Register(reg) if self.machine.has_register(reg) => (Value::Reg(reg), hole),
                Given::Int(value) => {
                    (Value::Int { value, literal: true }, Span::new(end - if value < 0 { 4 } else { 3 }, end))
                }
                Given::Float(value) if value.is_finite() => (Value::Float(Float::computed(value)), hole),
                // Expressions with the same text count as one, so each hole has a text of its own.
                Given::Later(_) => (Value::Symbolic(shape.node), Span::new(BASE, hole.end)),
                Given::Register(_) | Given::Float(_) => return false,
            };
            let atom = &mut atoms[place];
            (atom.value, atom.span) = (value, span);
        }
        true
    }

    /// The value that the fixup with this span waits for.
    pub fn awaited(&self, span: Span, values: &[Given]) -> Option<u64> {
        match values.get(self.holes.iter().position(|hole| hole.end == span.end)?)? {
            Given::Later(number) => Some(*number),
            _ => None,
        }
    }

    /// The line that means the same as the form with these values. A hole with no value stays.
    pub fn line(&self, values: &[Given], later: &dyn Fn(u64) -> String) -> String {
        let (mut line, mut done) = (String::new(), 0);
        for (hole, &value) in self.holes.iter().zip(values) {
            line += &self.template[done..(hole.start - BASE) as usize];
            done = (hole.end - BASE) as usize;
            line += &match value {
                Given::Register(reg) if self.machine.has_register(reg) => self.machine.register_name(reg),
                Given::Register(_) => HOLE.into(),
                Given::Int(value) => format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs()),
                Given::Float(value) => format!("{value:?}{}", self.machine.spelling().dialect.float_suffix),
                Given::Later(number) => later(number),
            };
        }
        line + &self.template[done..]
    }

    /// Explains why [`TextEncoder::fill`] rejects these values. Returns the equivalent source line and the error in it.
    #[cold]
    pub fn refusal(&self, values: &[Given], later: &dyn Fn(u64) -> String) -> (String, Diagnostic) {
        if let Some(error) = self.fault_in_values(values) {
            return (self.template.clone(), error);
        }
        let (line, mut tree) = (self.line(values, later), Tree::default());
        let text = Text { text: &line, base: BASE };
        let encoded = Parser::default()
            .instruction(self.machine.spelling().dialect, text, &mut tree)
            .and_then(|instruction| TextEncoder::new(self.machine).encode(&mut tree, text, &instruction, &NoNames));
        let whole = Span::new(BASE, BASE + line.len() as u32);
        let error =
            encoded.err().unwrap_or_else(|| unsuited(whole, "this instruction takes these operands only as text"));
        (line, error)
    }

    fn fault_in_values(&self, values: &[Given]) -> Option<Diagnostic> {
        if values.len() != self.holes.len() {
            let message = format!("this form has {} operands, and is given {}", self.holes.len(), values.len());
            return Some(unsuited(self.instruction.span, message));
        }
        let unfit = values.iter().zip(&self.holes).find_map(|(&value, &hole)| match value {
            Given::Register(reg) if !self.machine.has_register(reg) => Some(unsuited(hole, self.machine.no_run(reg))),
            Given::Float(value) if !value.is_finite() => {
                Some(unsuited(hole, format!("give {value} as its bits, in an integer")))
            }
            _ => None,
        });
        unfit.or_else(|| {
            let hole = self.holes[self.with_shape(values, |shape| shape.places.as_ref().err().copied())?];
            Some(
                unsuited(hole, "this is no whole operand").label("a value cannot be a part of an expression or a name"),
            )
        })
    }

    /// Resolves the encoding just made at `address`, in a length that `is_wanted` accepts. The number in each
    /// `Given::Later` is used as its value.
    pub fn resolved(
        &self,
        encoder: &TextEncoder,
        values: &[Given],
        address: u64,
        is_wanted: impl Fn(u8) -> bool,
    ) -> Option<(Word, u8)> {
        let resolve = |encoding: &Encoding<Pending>| {
            encoding.resolved(self.machine.isa, address, |fixup| Some(self.awaited(fixup.span, values)? as i64))
        };
        encoder.encodings().iter().filter(|encoding| is_wanted(encoding.bytes)).find_map(resolve)
    }
}
