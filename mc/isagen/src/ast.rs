//! The syntax tree of an `.isa` description.

use gpuas_tables::Access;

use crate::error::Place;

#[derive(Clone, Debug)]
pub enum Expr {
    Int(i128),
    Str(String),
    Name(String),
    Binary(Place, String, Box<Expr>, Box<Expr>),
    Call(Place, String, Vec<Expr>),
    Range(Place, Box<Expr>, Box<Expr>),
    List(Place, Vec<Expr>),
    Slice(Place, Box<Expr>, Box<Expr>),
    /// A value for each listed generation and those after it. `None` means that the value is absent there.
    Columns(Place, Vec<(String, Option<Expr>)>),
}

#[derive(Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expr>,
}

#[derive(Debug)]
pub enum Type {
    /// `uint`, `int`, `bits` or `reg`, with options. A register's class is the option `class`.
    Value(String, Vec<(String, Option<Expr>)>),
    Flag,
    Names(String),
    Codec(Call),
    /// An operand, a choice, or a parameter that holds one.
    Named(Call),
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub access: Access,
    pub kind: Type,
    pub bits: Option<Expr>,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub struct Spelling {
    pub syntax: Option<String>,
    pub usage: u8,
    pub template: String,
    pub pins: Vec<(Expr, Expr)>,
}

#[derive(Debug)]
pub enum Item {
    Fixed(Expr, Expr),
    Field(Field),
    Use(Call),
    Bytes(Expr, Option<(Expr, Expr)>),
    Unused(Expr, Option<Expr>),
    Idle(Expr),
    Ignore(Expr),
    If(Expr, Expr),
    Unless(Expr, Expr, String),
    Shared(Expr, Option<String>),
    When(Vec<String>),
    Since(String),
    Before(String),
    /// The row exists only if the two values are equal.
    Given(Expr, Expr),
    First,
    Note(String),
    Check(Call),
    Tag(Vec<String>),
    Spelling(Spelling),
}

#[derive(Debug, Default)]
pub struct Row {
    pub place: Place,
    pub loops: Vec<(String, Expr)>,
    pub items: Vec<(Place, Item)>,
}

#[derive(Debug)]
pub struct Body {
    pub common: Row,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Format,
    Operand,
    Prefix,
}

#[derive(Debug)]
pub struct Table {
    pub role: Role,
    pub parameters: Vec<String>,
    pub noun: String,
    pub body: Body,
}

#[derive(Debug)]
pub struct Choice {
    pub noun: String,
    pub lists: Vec<(Option<String>, String)>,
}

#[derive(Debug)]
pub enum Definition {
    Let(Expr),
    Table(Table),
    Choice(Choice),
}

#[derive(Debug)]
pub struct Instruction {
    pub place: Place,
    pub name: String,
    pub namings: Vec<Naming>,
    pub summary: String,
    pub body: Body,
}

/// Another mnemonic of an instruction, from some generation on.
#[derive(Debug)]
pub struct Naming {
    pub kind: NamingKind,
    pub generation: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamingKind {
    /// It is printed, and the earlier names are still read.
    As,
    /// It replaces the earlier names, which are no longer read.
    Only,
    /// It is read and not printed.
    Also,
}

#[derive(Debug, Default)]
pub struct Syntax {
    pub name: String,
    pub commas: bool,
    pub dotted: bool,
    pub upper: bool,
    pub caseless: bool,
    pub keywords: bool,
    pub input: bool,
    pub hex: bool,
    pub symbol: String,
    pub local: String,
}

#[derive(Debug)]
pub struct Class {
    pub place: Place,
    pub name: String,
    pub size: Expr,
    pub noun: String,
    pub step: u8,
    /// The alignment of the first register of a range.
    pub align: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Chip {
    pub place: Place,
    pub name: String,
    pub generation: Option<String>,
    pub properties: Vec<(String, Expr)>,
    pub aliases: Vec<String>,
    /// For each mode that it has, the feature that says whether that is on.
    pub modes: Vec<String>,
}

/// A mode in which some chips run with different instructions. Each such chip gets a copy with the mode on.
#[derive(Debug)]
pub struct Mode {
    pub setting: String,
    pub on: String,
    pub off: String,
    pub generations: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Declarations {
    /// Oldest first.
    pub generations: Vec<String>,
    /// The generations that branch off, each with its parent.
    pub branches: Vec<(String, String)>,
    /// The copies that have a mode on come last.
    pub chips: Vec<Chip>,
    pub modes: Vec<Mode>,
    /// Each property, with its default for the chips that do not set it.
    pub properties: Vec<(String, Option<Expr>)>,
    pub tags: Vec<String>,
    /// The names of fields that are numbered first.
    pub fields: Vec<String>,
    pub stages: Vec<String>,
    pub features: Vec<(String, Vec<String>)>,
    pub unit: u8,
    pub pairs: u8,
    pub relax: bool,
    pub beside: Option<(Place, Expr)>,
    pub syntaxes: Vec<Syntax>,
    pub classes: Vec<Class>,
    pub definitions: rustc_hash::FxHashMap<String, Definition>,
    pub instructions: Vec<Instruction>,
}
