//! A description after all formats are expanded and all parameters are substituted.

pub use gpuas_tables::Pattern;
use gpuas_tables::{Access, Argument, FieldSpec, Radix, Variants, Word, usage};

use crate::ast::Declarations;
use crate::error::Place;
use crate::scope::Bits;

/// One text that a choice can be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub text: String,
    pub pattern: Pattern,
    pub variants: Variants,
    pub alias: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Names {
    pub noun: String,
    pub entries: Vec<Entry>,
    /// The field that takes any value as a number.
    pub numbers: Option<(FieldSpec, Radix)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Codec {
    pub name: String,
    pub arguments: [i32; 4],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A number or a register.
    Value,
    Flag,
    /// For each syntax.
    Choice(Vec<Option<Names>>),
    Codec(Codec),
    Operand(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub access: Access,
    pub kind: Kind,
    pub spec: FieldSpec,
    pub bits: Bits,
    pub owned: Word,
    pub default: Option<Pattern>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Text(String),
    Printed(String),
    Literal(String),
    Value(FieldSpec, Radix),
    Codec(FieldSpec, Codec),
    Names(Names),
    Operand(usize),
    /// With the bits that it stands for when it is left out.
    Optional(Vec<Part>, Pattern),
    AnyOrder(Vec<Part>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spelling {
    pub syntax: usize,
    pub usage: u8,
    pub parts: Vec<Part>,
    /// The row's fixed bits, the pins, and the defaults of fields that are not mentioned.
    pub pattern: Pattern,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Unless(Pattern, String),
    Check(String, Vec<Argument>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub place: Place,
    pub instruction: usize,
    pub fixed: Pattern,
    /// Unused bits that are written as 1.
    pub preset: Word,
    pub owned: Word,
    pub shared: Word,
    /// What to say when the owners of shared bits disagree.
    pub clashes: Vec<(Word, String)>,
    pub notes: Vec<String>,
    pub fields: Vec<Field>,
    pub bytes: u8,
    /// The long length, and the bit that selects it.
    pub long: Option<(u8, u8)>,
    pub variants: Variants,
    pub first: bool,
    pub rules: Vec<Rule>,
    pub tags: u64,
    pub spellings: Vec<Spelling>,
}

impl Row {
    pub fn printed(&self, syntax: usize) -> impl Iterator<Item = &Spelling> {
        self.spellings.iter().filter(move |spelling| spelling.syntax == syntax && spelling.usage & usage::PRINTED != 0)
    }
}

#[derive(Debug, Default)]
pub struct Operand {
    pub noun: String,
    pub prefix: bool,
    pub rows: Vec<Row>,
}

/// Names numbered in order of first use.
#[derive(Debug, Default)]
pub struct Numbering(pub Vec<String>);

impl Numbering {
    pub fn number(&mut self, name: &str) -> usize {
        self.0.iter().position(|known| known == name).unwrap_or_else(|| {
            self.0.push(name.into());
            self.0.len() - 1
        })
    }
}

pub struct Model<'a> {
    pub declarations: &'a Declarations,
    pub chips: Vec<crate::chips::Chip<'a>>,
    /// Each `let` that is the same in all generations, in order of name.
    pub constants: Vec<(&'a str, crate::scope::Value)>,
    pub beside: Word,
    pub operands: Vec<Operand>,
    pub rows: Vec<Row>,
    /// Names and summaries. Declarations that share a name are one instruction.
    pub instructions: Vec<(&'a str, &'a str)>,
    pub field_names: Numbering,
    pub relocations: Numbering,
}
