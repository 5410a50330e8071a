//! The symbol table, and the names that users give to registers.

use std::borrow::Cow;
use std::hash::BuildHasher;

use gpuas_objfmt::Place;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::emit::MAX_OUTPUT;
use super::eval::Variable;
use super::expr::{Expr, Step};
use super::kernel::Labels;
use super::named_registers::NamedRegisters;
use super::section::Position;
use super::suggest_among;
use super::transcript::Noted;
use crate::Meaning;
use crate::isa::tables::MAX_CLASSES;
use crate::isa::{Chip, Reg};

/// One definition of a name. A variable that is set again gets a new one, so earlier uses keep their meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolRef(pub(super) u32);

impl SymbolRef {
    /// A placeholder that refers to no symbol.
    pub(super) const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Unless it is set, a defined symbol is local and an undefined one global.
    pub binding: Option<u8>,
    pub kind: u8,
    pub other: u8,
    pub size: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Definition {
    Undefined,
    Label(Position),
    Constant(i64),
    /// The bits of a double, and the integer that llvm-mc makes of the same expression.
    Float {
        value: u64,
        bits: i64,
    },
    /// An expression whose value was not known when it was read.
    Variable(u32),
    /// One more than the highest register of this class so far.
    Counter(u8),
    /// Storage that the linker places.
    Special(Place, u64),
    /// The definition had an error, so uses of the symbol fail without further messages.
    Broken,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    name: (u32, u32),
    pub(super) definition: Definition,
    /// Its definition, or else its first mention.
    pub(super) span: Span,
    pub(super) attributes: Attributes,
    /// Some stored expression refers to it.
    pub(super) referenced: bool,
    /// It may not be set again.
    pub(super) fixed: bool,
    /// The object leaves it out, unless a relocation needs it.
    pub(super) temporary: bool,
}

#[derive(Clone, Copy, Default)]
struct Numbered {
    last: Option<SymbolRef>,
    next: Option<SymbolRef>,
}

/// A register, and where it was given its name.
type NamedRegister = (Reg, Span);

/// The names that are local to a kernel.
struct Scope {
    labels: Labels,
    symbols: FxHashMap<Box<str>, SymbolRef>,
    /// Each register name with the meaning that it had outside.
    shadowed: Vec<(Box<str>, Option<NamedRegister>)>,
}

#[derive(Default)]
pub struct Symbols {
    all: Vec<Symbol>,
    names: String,
    /// Each with its hash, so that growing the table need not look at the names.
    table: HashTable<(u64, SymbolRef)>,
    numbered: FxHashMap<u32, Numbered>,
    scope: Option<Scope>,
    registers: FxHashMap<Box<str>, NamedRegister>,
    /// In some dialects, the label to which names with one leading `_` belong.
    pub(super) parent: Option<SymbolRef>,
    /// The first name that exceeded the limit on name storage. Each local name holds a copy of its parent's name.
    pub(super) overflow: Option<Span>,
    /// The steps of all stored expressions.
    pub(super) steps: Vec<Step>,
    /// The number of stored expressions.
    pub(super) waiting_values: usize,
    pub(super) variables: Vec<Variable>,
    /// The current values of the register-count variables, if there are any.
    pub(super) register_counts: [u32; MAX_CLASSES],
    pub(super) counts_registers: bool,
    pub(super) has_floats: bool,
    pub(super) named: NamedRegisters,
    /// In order of definition, if they were asked for.
    pub(super) labels: Vec<SymbolRef>,
    pub(super) last_label: Option<Position>,
    pub(super) definitions: Vec<Noted>,
    notes_definitions: bool,
}

fn name_in<'a>(names: &'a str, symbol: &Symbol) -> &'a str {
    &names[symbol.name.0 as usize..symbol.name.1 as usize]
}

pub(super) fn is_underscore_local(name: &str) -> bool {
    name.starts_with('_') && !name.starts_with("__")
}

impl Symbols {
    pub(super) fn new(notes_definitions: bool) -> Self {
        Self { notes_definitions, ..Self::default() }
    }

    /// Raises the variables that count the registers which instructions name.
    #[inline]
    pub(super) fn note_registers(&mut self, chip: &Chip, registers: impl Iterator<Item = Reg>) {
        for reg in registers.take_while(|_| self.counts_registers) {
            let count = &mut self.register_counts[usize::from(reg.class)];
            *count = chip.end_of(reg).max(*count);
        }
    }

    pub(super) fn each(&self) -> impl Iterator<Item = (SymbolRef, &Symbol)> {
        (0..).map(SymbolRef).zip(&self.all)
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    pub fn name(&self, symbol: SymbolRef) -> &str {
        name_in(&self.names, &self[symbol])
    }

    fn full_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        match self.parent {
            Some(parent) if is_underscore_local(name) => format!("__{}{name}", self.name(parent)).into(),
            _ => name.into(),
        }
    }

    fn find_outside(&self, name: &str) -> Option<SymbolRef> {
        let hash = FxBuildHasher.hash_one(name);
        self.table.find(hash, |&(own, symbol)| own == hash && self.name(symbol) == name).map(|entry| entry.1)
    }

    fn find_exact(&self, name: &str) -> Option<SymbolRef> {
        let scoped = self.scope.as_ref().and_then(|scope| scope.symbols.get(name).copied());
        scoped.or_else(|| self.find_outside(name))
    }

    /// What a name means here.
    pub fn find(&self, name: &str) -> Option<SymbolRef> {
        match self.full_name(name) {
            Cow::Borrowed(name) => self.find_exact(name),
            // A kernel or a declared symbol keeps its own name, whatever that begins with.
            Cow::Owned(full) => self
                .find_exact(&full)
                .or_else(|| self.find_exact(name).filter(|&symbol| self[symbol].attributes.binding.is_some())),
        }
    }

    fn add(&mut self, name: &str, span: Span, temporary: bool) -> SymbolRef {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        self.all.push(Symbol {
            name: (start, self.names.len() as u32),
            definition: Definition::Undefined,
            span,
            attributes: Attributes::default(),
            referenced: false,
            fixed: false,
            temporary,
        });
        SymbolRef(self.all.len() as u32 - 1)
    }

    fn enter(&mut self, symbol: SymbolRef) {
        let hash = FxBuildHasher.hash_one(self.name(symbol));
        self.table.insert_unique(hash, (hash, symbol), |entry| entry.0);
    }

    /// The symbol of exactly this name in the whole file.
    pub(super) fn intern(&mut self, name: &str, span: Span) -> SymbolRef {
        self.find_outside(name).unwrap_or_else(|| {
            let symbol = self.add(name, span, name.starts_with(".L"));
            self.enter(symbol);
            symbol
        })
    }

    /// Finds or creates the symbol of this name that is local to the open kernel.
    pub(super) fn intern_scoped(&mut self, name: &str, span: Span) -> SymbolRef {
        if let Some(&symbol) = self.scope.as_ref().and_then(|scope| scope.symbols.get(name)) {
            return symbol;
        }
        let symbol = self.add(name, span, true);
        if let Some(scope) = &mut self.scope {
            scope.symbols.insert(name.into(), symbol);
        }
        symbol
    }

    /// Looks up a name in the current scope, and creates the symbol if needed.
    pub fn mention(&mut self, name: &str, span: Span) -> SymbolRef {
        if self.names.len() as u64 > MAX_OUTPUT {
            self.overflow.get_or_insert(span);
            return self.unnamed(span);
        }
        let found = self.find(name);
        if self.has_private_labels() {
            // A label defined later in this kernel may still shadow a label outside it.
            let is_label = |symbol| matches!(self[symbol].definition, Definition::Undefined | Definition::Label(_));
            return found.filter(|&symbol| !is_label(symbol)).unwrap_or_else(|| self.intern_scoped(name, span));
        }
        found.unwrap_or_else(|| self.intern(&self.full_name(name), span))
    }

    fn has_private_labels(&self) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.labels == Labels::Private)
    }

    pub(super) fn unnamed(&mut self, span: Span) -> SymbolRef {
        self.add("", span, true)
    }

    /// A new symbol that takes over the name, leaving the old one to the expressions that refer to it.
    pub(super) fn supersede(&mut self, old: SymbolRef) -> SymbolRef {
        let new = SymbolRef(self.all.len() as u32);
        self.all.push(Symbol { referenced: false, ..self[old].clone() });
        self[old].temporary = true;
        self[old].attributes = Attributes::default();
        let name = name_in(&self.names, &self.all[old.0 as usize]);
        let scoped = self.scope.as_mut().and_then(|scope| scope.symbols.get_mut(name));
        let outside = self.table.find_mut(FxBuildHasher.hash_one(name), |entry| entry.1 == old);
        if let Some(entry) = scoped.or(outside.map(|entry| &mut entry.1)) {
            *entry = new;
        }
        new
    }

    /// The symbol that a new `number:` defines.
    pub(super) fn next_numbered(&mut self, number: u32, span: Span) -> SymbolRef {
        let waiting = self.numbered.get(&number).and_then(|entry| entry.next);
        let symbol = waiting.unwrap_or_else(|| self.unnamed(span));
        self.numbered.insert(number, Numbered { last: Some(symbol), next: None });
        symbol
    }

    /// The symbol of `1f` or `1b`.
    pub(super) fn numbered(&mut self, number: u32, forward: bool, span: Span) -> SymbolRef {
        let mut entry = self.numbered.get(&number).copied().unwrap_or_default();
        let (known, direction) = if forward { (entry.next, 'f') } else { (entry.last, 'b') };
        let symbol = known.unwrap_or_else(|| self.add(&format!("{number}{direction}"), span, true));
        if forward {
            entry.next = Some(symbol);
            self.numbered.insert(number, entry);
        }
        symbol
    }

    pub(super) fn has_numbered(&self, number: u32) -> bool {
        self.numbered.get(&number).is_some_and(|entry| entry.last.is_some())
    }

    pub(super) fn open_scope(&mut self, labels: Labels) {
        self.scope = Some(Scope { labels, symbols: FxHashMap::default(), shadowed: Vec::new() });
    }

    /// Gives the symbols that the kernel used and did not define.
    pub(super) fn close_scope(&mut self) -> Vec<SymbolRef> {
        let Some(scope) = self.scope.take() else { return Vec::new() };
        for (name, outside) in scope.shadowed.into_iter().rev() {
            match outside {
                Some(meaning) => self.registers.insert(name, meaning),
                None => self.registers.remove(&name),
            };
        }
        let undefined = |symbol: &SymbolRef| self[*symbol].definition == Definition::Undefined;
        let mut unresolved: Vec<SymbolRef> = scope.symbols.into_values().filter(undefined).collect();
        unresolved.sort_unstable();
        unresolved
    }

    #[inline]
    pub(super) fn register(&self, name: &str) -> Option<(Reg, Span)> {
        if self.registers.is_empty() { None } else { self.registers.get(name).copied() }
    }

    #[inline]
    pub(super) fn has_registers(&self) -> bool {
        !self.registers.is_empty()
    }

    pub(super) fn register_names(&self) -> impl Iterator<Item = &str> {
        self.registers.keys().map(|name| &**name)
    }

    pub(super) fn set_register(&mut self, name: &str, meaning: Option<(Reg, Span)>) {
        let before = match meaning {
            Some(meaning) => self.registers.insert(name.into(), meaning),
            None => self.registers.remove(name),
        };
        if let Some(scope) = &mut self.scope {
            scope.shadowed.push((name.into(), before));
        }
    }

    /// The defined name that `name` may be a typo for.
    pub(super) fn nearest(&self, name: &str) -> Option<&str> {
        let defined = self.each().filter(|(_, symbol)| symbol.definition != Definition::Undefined);
        let names = defined.map(|(symbol, _)| self.name(symbol));
        suggest_among(name, names.filter(|name| !name.starts_with(|first: char| first.is_ascii_digit())))
    }
}

impl Symbols {
    /// Where a symbol is defined, or else first mentioned.
    pub fn span(&self, symbol: SymbolRef) -> Span {
        self[symbol].span
    }

    pub fn attributes(&self, symbol: SymbolRef) -> Attributes {
        self[symbol].attributes
    }

    pub fn attributes_mut(&mut self, symbol: SymbolRef) -> &mut Attributes {
        &mut self[symbol].attributes
    }

    pub fn is_defined(&self, symbol: SymbolRef) -> bool {
        self[symbol].definition != Definition::Undefined
    }

    /// Whether an expression that had to wait for its value refers to the symbol.
    pub fn is_referenced(&self, symbol: SymbolRef) -> bool {
        self[symbol].referenced
    }

    /// Keeps a symbol out of the object, unless a relocation needs it.
    pub fn make_temporary(&mut self, symbol: SymbolRef) {
        self[symbol].temporary = true;
    }

    /// Where a label stands.
    pub fn position_of(&self, symbol: SymbolRef) -> Option<Position> {
        match self[symbol].definition {
            Definition::Label(position) => Some(position),
            _ => None,
        }
    }

    pub(super) fn expect_undefined(&self, symbol: SymbolRef, span: Span) -> Result<()> {
        if !self.is_defined(symbol) {
            return Ok(());
        }
        let (name, first) = (self.name(symbol), self[symbol].span);
        let error = Diagnostic::error("E0311", span, format!("`{name}` is already defined"));
        Err(if first == Span::default() {
            error.label("defined again here").note("`-D` or the target has defined it")
        } else if first == span {
            error.label("defined again each time this is repeated").note(NUMERIC_LABELS)
        } else {
            error.label("defined again here").also(first, "first defined here")
        })
    }

    pub(super) fn define(&mut self, symbol: SymbolRef, definition: Definition, span: Span) -> Result<()> {
        self.expect_undefined(symbol, span)?;
        let entry = &mut self[symbol];
        (entry.definition, entry.span, entry.fixed) = (definition, span, true);
        if let Definition::Label(position) = definition {
            self.last_label = Some(position);
        }
        self.note_symbol(symbol);
        Ok(())
    }

    pub fn define_constant(&mut self, symbol: SymbolRef, value: i64, span: Span) -> Result<()> {
        self.define(symbol, Definition::Constant(value), span)
    }

    /// Defines storage that the linker places, such as a common symbol.
    pub fn define_special(&mut self, symbol: SymbolRef, place: Place, value: u64, span: Span) -> Result<()> {
        self.define(symbol, Definition::Special(place, value), span)
    }

    /// Sets a variable that the target provides and the object leaves out.
    pub fn predefine(&mut self, name: &str, value: i64) {
        let symbol = self.intern(name, Span::default());
        self[symbol].definition = Definition::Constant(value);
        self[symbol].temporary = true;
    }

    /// Makes `name` a variable that is raised to one more than each register of `class` that an instruction names.
    pub fn define_counter(&mut self, class: u8, name: &str) {
        let symbol = self.intern(name, Span::default());
        self[symbol].definition = Definition::Counter(class);
        self[symbol].temporary = true;
        self.register_counts[usize::from(class)] = 0;
        self.counts_registers = true;
    }

    /// Suppresses errors at the uses of a name whose definition failed.
    pub(super) fn break_name(&mut self, name: &str, span: Span) {
        if self.find(name).is_none() {
            let symbol = if self.scope.is_some() { self.intern_scoped(name, span) } else { self.intern(name, span) };
            self[symbol].definition = Definition::Broken;
        }
    }

    /// Rejects a symbol named like a register alias, since in an operand the register would silently win.
    pub(super) fn expect_no_register(&self, name: &str, span: Span) -> Result<()> {
        self.register(name).map_or(Ok(()), |(_, first)| {
            Err(Diagnostic::error("E0341", span, format!("`{name}` is already the name of a register"))
                .label("choose another name")
                .also(first, "the register is named here"))
        })
    }
    /// `name = value`. With `once` the name must be new, and may not be set again.
    pub(super) fn assign(&mut self, name: &str, span: Span, value: Result<Definition>, once: bool) -> Result<()> {
        self.expect_no_register(name, span)?;
        let mut symbol = self.mention(name, span);
        let old = &self[symbol];
        if once || old.fixed {
            self.expect_undefined(symbol, span)?;
        } else if let Definition::Counter(class) = old.definition {
            let count = if let Definition::Constant(count) = value? { u16::try_from(count).ok() } else { None };
            let message = || format!("`{name}` counts registers and must be set to a number from 0 to 65535");
            self.register_counts[usize::from(class)] =
                count.ok_or_else(|| Diagnostic::error("E0301", span, message()))?.into();
            return Ok(());
        } else if old.referenced && old.definition != Definition::Undefined {
            symbol = self.supersede(symbol);
        }
        let entry = &mut self[symbol];
        (entry.definition, entry.span, entry.fixed) = (*value.as_ref().unwrap_or(&Definition::Broken), span, once);
        self.note_symbol(symbol);
        value.map(drop)
    }
    pub(super) fn note_definition(&mut self, name: &str, span: Span, meaning: Meaning) {
        if self.notes_definitions {
            self.definitions
                .push(Noted { definition: crate::Definition { name: name.into(), span, meaning }, value: None });
        }
    }

    /// Notes a symbol as it is defined now.
    pub(super) fn note_symbol(&mut self, symbol: SymbolRef) {
        if self.notes_definitions && !self.name(symbol).is_empty() {
            let (name, span) = (self.name(symbol).into(), self[symbol].span);
            let definition = crate::Definition { name, span, meaning: Meaning::Value(None) };
            self.definitions.push(Noted { definition, value: Some(self[symbol].definition) });
        }
    }
}

impl std::ops::Index<SymbolRef> for Symbols {
    type Output = Symbol;

    fn index(&self, symbol: SymbolRef) -> &Symbol {
        &self.all[symbol.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolRef> for Symbols {
    fn index_mut(&mut self, symbol: SymbolRef) -> &mut Symbol {
        &mut self.all[symbol.0 as usize]
    }
}

const NUMERIC_LABELS: &str = "a numeric label such as `1:` may be defined many times; refer to it as `1b` or `1f`";
