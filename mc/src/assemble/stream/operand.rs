//! Typed operands, built straight into the tree that the parser would make of their text.

use std::fmt::Write;

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::dialect::Hash;
use gpuas_syntax::tree::{BinaryOp, Bracket, Joint, Kind, List, NodeId, Text, Tree, UnaryOp};
use gpuas_syntax::{Span, is_name_byte, limits};

use crate::assemble::quoted;
use crate::backend::Selection;
use crate::isa::Reg;

/// An operand, in the shape that the target's syntax gives it.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    Register(Reg),
    Int(i64),
    Float(f64),
    /// A modifier or another word of the syntax: `glc`, `b32`, `SR_TID.X`.
    Word(&'a str),
    /// A label or any other symbol, defined before or after.
    Symbol(&'a str),
    /// A symbol with a relocation specifier: `@rel32@lo`, `32@hi`.
    Specified(&'a str, &'a str),
    /// For directives.
    String(&'a [u8]),
    /// `-a`
    Negate(&'a Operand<'a>),
    /// `|a|`
    Absolute(&'a Operand<'a>),
    /// `!a`
    Not(&'a Operand<'a>),
    /// `~a`
    Complement(&'a Operand<'a>),
    /// `a+b`
    Sum(&'a Operand<'a>, &'a Operand<'a>),
    /// `a-b`
    Difference(&'a Operand<'a>, &'a Operand<'a>),
    /// `a++b`: an address register and its step.
    Increment(&'a Operand<'a>, &'a Operand<'a>),
    /// `a:b`, as in `offset:4`
    Colon(&'a Operand<'a>, &'a Operand<'a>),
    /// `a.word`, with the word but not its dot
    Suffixed(&'a Operand<'a>, &'a str),
    /// `word(a, b)`; with no word, `(a b)`
    Call(&'a str, &'a [Operand<'a>]),
    /// `a[b]`, as in `c1[0x10]`
    Index(&'a Operand<'a>, &'a Operand<'a>),
    /// `[a, b]`
    Brackets(&'a [Operand<'a>]),
    /// `{a, b}`
    Braces(&'a [Operand<'a>]),
    /// Parts with no comma between them, as in `lsl 2`.
    Phrase(&'a [Operand<'a>]),
    /// `@a`, before a mnemonic.
    Guard(&'a Operand<'a>),
    /// SASS's control code, such as `--:-:-:Y:6`.
    Control(&'a str),
    /// envy's `#`.
    Discard,
}

/// The position of a source's first byte.
const BASE: u32 = 1;

pub(super) struct TreeBuilder {
    selection: Selection,
    tree: Tree,
    /// All statements so far, as a source would spell them.
    transcript: String,
    line_start: u32,
    registers: Vec<(Span, Reg)>,
    depth: usize,
}

fn is_plain(name: &str) -> bool {
    name.bytes().all(is_name_byte) && name.starts_with(|first: char| !first.is_ascii_digit())
}

impl TreeBuilder {
    pub fn new(selection: Selection) -> Self {
        Self {
            selection,
            tree: Tree::default(),
            transcript: String::new(),
            line_start: BASE,
            registers: Vec::new(),
            depth: 0,
        }
    }

    pub fn begin_line(&mut self) -> Result<()> {
        self.tree.clear();
        self.registers.clear();
        (self.line_start, self.depth) = (self.end(), 0);
        match self.transcript.len() < limits::SOURCE_BYTES {
            true => Ok(()),
            false => Err(Diagnostic::error("E0324", Span::default(), "there are too many statements")),
        }
    }

    pub fn end_line(&mut self) {
        self.transcript.push('\n');
    }

    pub fn line(&self) -> Span {
        self.since(self.line_start)
    }

    pub fn parts(&mut self) -> (&mut Tree, Text<'_>, &[(Span, Reg)]) {
        (&mut self.tree, Text { text: &self.transcript, base: BASE }, &self.registers)
    }

    pub fn transcript(&self) -> &str {
        &self.transcript
    }

    /// Removes and returns the transcript's text from byte `length` on.
    pub fn take_back(&mut self, length: usize) -> String {
        self.transcript.split_off(length)
    }

    /// An operand as a source would spell it.
    pub fn spelled(selection: Selection, operand: &Operand) -> Result<String> {
        let mut builder = Self::new(selection);
        builder.node(operand)?;
        Ok(builder.transcript)
    }

    pub fn into_transcript(self) -> String {
        self.transcript
    }

    fn end(&self) -> u32 {
        BASE + self.transcript.len() as u32
    }

    fn since(&self, start: u32) -> Span {
        Span::new(start, self.end())
    }

    fn put(&mut self, text: &str) -> Span {
        let start = self.end();
        self.transcript.push_str(text);
        self.since(start)
    }

    fn refuse(&self, message: String) -> Diagnostic {
        Diagnostic::error("E0321", self.line(), message).label("in this statement")
    }

    /// Writes a caller's text, which must stay one token.
    fn put_checked(&mut self, text: &str, is_allowed: impl Fn(char) -> bool) -> Result<Span> {
        if text.is_empty() || text.len() > limits::WORD_BYTES || !text.chars().all(is_allowed) {
            return Err(self.refuse(format!("{} is not one word", quoted(&text.escape_debug().to_string()))));
        }
        Ok(self.put(text))
    }

    fn put_word(&mut self, word: &str) -> Result<Span> {
        self.put_checked(word, |next| next.is_ascii_alphanumeric() || "_.$%@".contains(next))
    }

    /// Gives the span of the name without its quotes.
    fn put_name(&mut self, name: &str, needs_quotes: bool) -> Result<Span> {
        let quote = if needs_quotes { "\"" } else { "" };
        self.put(quote);
        let span =
            self.put_checked(name, |next| (next.is_ascii_graphic() || next == ' ') && next != '"' && next != '\\');
        self.put(quote);
        span
    }

    pub fn label(&mut self, name: &str) -> Result<Span> {
        let span = self.put_name(name, !is_plain(name))?;
        self.put(":");
        Ok(span)
    }

    pub fn instruction(&mut self, prefix: &[Operand], mnemonic: &str, operands: &[Operand]) -> Result<List> {
        let items = self.list(List::EMPTY, prefix, false)?;
        let items = self.list(items, &[Operand::Word(mnemonic)], false)?;
        self.list(items, operands, true)
    }

    /// Gives the span of the name, that of the rest, and the arguments.
    pub fn directive(&mut self, name: &str, arguments: &[Operand]) -> Result<(Span, Span, List)> {
        let name = self.put_checked(name, |next| next.is_ascii_alphanumeric() || "_.{}".contains(next))?;
        let start = self.put(" ").end;
        let list = self.list(List::EMPTY, arguments, true)?;
        Ok((name, self.since(start), list))
    }

    /// Adds operands to `list`, with commas between them if `commas` and the syntax has any.
    fn list(&mut self, mut list: List, operands: &[Operand], commas: bool) -> Result<List> {
        let commas = commas && !self.selection.dialect().blanks_separate;
        for (index, operand) in operands.iter().enumerate() {
            list = self.item(list, operand, commas && index > 0)?;
        }
        Ok(list)
    }

    fn item(&mut self, mut list: List, operand: &Operand, after_comma: bool) -> Result<List> {
        if let Operand::Phrase(parts) = operand {
            self.descend()?;
            for (index, part) in parts.iter().enumerate() {
                list = self.item(list, part, after_comma && index == 0)?;
            }
            self.depth -= 1;
            return Ok(list);
        }
        if list.first().is_some() {
            self.put(if after_comma { ", " } else { " " });
        }
        if let Operand::Guard(predicate) = operand {
            let at = self.put("@");
            let at = self.tree.add(Kind::Punct(b'@'), at);
            let (list, predicate) = (self.tree.append(list, at, after_comma), self.node(predicate)?);
            return Ok(self.tree.append(list, predicate, false));
        }
        let node = self.node(operand)?;
        Ok(self.tree.append(list, node, after_comma))
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        let is_too_large =
            self.depth > limits::NESTING || (self.end() - self.line_start) as usize > limits::STATEMENT_BYTES;
        if is_too_large { Err(self.refuse("this operand is too deep or too long".into())) } else { Ok(()) }
    }

    fn node(&mut self, operand: &Operand) -> Result<NodeId> {
        self.descend()?;
        let start = self.end();
        let kind = self.kind(operand)?;
        self.depth -= 1;
        Ok(self.tree.add(kind, self.since(start)))
    }

    fn kind(&mut self, operand: &Operand) -> Result<Kind> {
        Ok(match *operand {
            Operand::Register(register) => self.register(register)?,
            Operand::Int(value) => self.number(value < 0, value.unsigned_abs(), Kind::Int(value.unsigned_abs())),
            Operand::Float(value) if value.is_finite() => {
                let suffix = self.selection.dialect().float_suffix;
                self.number(value.is_sign_negative(), format_args!("{:?}{suffix}", value.abs()), Kind::Float)
            }
            Operand::Float(value) => return Err(self.refuse(format!("give {value} as its bits, in an integer"))),
            Operand::Word(word) => self.word(word)?,
            Operand::Symbol(name) => self.symbol(name)?,
            Operand::Specified(name, specifier) if specifier.starts_with('@') => {
                let is_plain = is_plain(name);
                let symbol = self.node(&if is_plain { Operand::Word(name) } else { Operand::Symbol(name) })?;
                Kind::Specifier(symbol, self.put_word(specifier)?)
            }
            Operand::Specified(name, specifier) => {
                let specifier = self.put_word(specifier)?;
                Kind::Specifier(self.between("(", &Operand::Symbol(name), ")")?, specifier)
            }
            Operand::String(bytes) => self.string(bytes),
            Operand::Negate(inner) => Kind::Unary(UnaryOp::Minus, self.between("-", inner, "")?),
            Operand::Not(inner) => Kind::Unary(UnaryOp::Not, self.between("!", inner, "")?),
            Operand::Complement(inner) => Kind::Unary(UnaryOp::Complement, self.between("~", inner, "")?),
            Operand::Absolute(inner) => Kind::Bars(self.between("|", inner, "|")?),
            Operand::Sum(left, right) => self.sum(left, BinaryOp::Add, right)?,
            Operand::Difference(left, right) => self.sum(left, BinaryOp::Subtract, right)?,
            Operand::Increment(left, right) => {
                Kind::Joined(Joint::Increment, self.node(left)?, self.between("++", right, "")?)
            }
            Operand::Colon(left, right) => Kind::Joined(Joint::Colon, self.node(left)?, self.between(":", right, "")?),
            Operand::Suffixed(base, word) => Kind::Suffix(self.node(base)?, self.put(".").to(self.put_word(word)?)),
            Operand::Call("", items) => Kind::Group(Bracket::Round, self.enclosed("(", items, ")")?),
            Operand::Call(word, items) => {
                Kind::Apply(self.node(&Operand::Word(word))?, Bracket::Round, self.enclosed("(", items, ")")?)
            }
            Operand::Index(base, index) => {
                Kind::Apply(self.node(base)?, Bracket::Square, self.enclosed("[", &[*index], "]")?)
            }
            Operand::Brackets(items) => Kind::Group(Bracket::Square, self.enclosed("[", items, "]")?),
            Operand::Braces(items) => Kind::Group(Bracket::Curly, self.enclosed("{", items, "}")?),
            Operand::Control(code) => {
                self.put_checked(code, |next| next.is_ascii_alphanumeric() || "-:".contains(next)).map(|_| Kind::Raw)?
            }
            Operand::Discard => {
                self.put("#");
                Kind::Punct(b'#')
            }
            Operand::Phrase(_) | Operand::Guard(_) => {
                return Err(self.refuse("a phrase or a guard stands only in a list".into()));
            }
        })
    }

    fn between(&mut self, before: &str, operand: &Operand, after: &str) -> Result<NodeId> {
        self.put(before);
        let is_grouped =
            after.is_empty() && before != ":" && matches!(operand, Operand::Sum(..) | Operand::Difference(..));
        let node = if is_grouped { self.node(&Operand::Call("", &[*operand]))? } else { self.node(operand)? };
        self.put(after);
        Ok(node)
    }

    fn enclosed(&mut self, open: &str, items: &[Operand], close: &str) -> Result<List> {
        self.put(open);
        let list = self.list(List::EMPTY, items, true)?;
        self.put(close);
        Ok(list)
    }

    fn sum(&mut self, left: &Operand, op: BinaryOp, right: &Operand) -> Result<Kind> {
        let (is_added, right) = match *right {
            // Not every syntax reads `a+-4`.
            Operand::Int(value) if value < 0 && value != i64::MIN => (op != BinaryOp::Add, Operand::Int(-value)),
            right => (op == BinaryOp::Add, right),
        };
        let (op, sign) = if is_added { (BinaryOp::Add, "+") } else { (BinaryOp::Subtract, "-") };
        Ok(Kind::Binary(op, self.node(left)?, self.between(sign, &right, "")?))
    }

    fn number(&mut self, is_negative: bool, digits: impl std::fmt::Display, kind: Kind) -> Kind {
        let start = self.put(if is_negative { "-" } else { "" }).end;
        // Writing to a string cannot fail.
        write!(self.transcript, "{digits}").ok();
        if is_negative { Kind::Unary(UnaryOp::Minus, self.tree.add(kind, self.since(start))) } else { kind }
    }

    fn register(&mut self, register: Reg) -> Result<Kind> {
        let machine = self.selection.machine;
        if !machine.has_register(register) {
            return Err(self.refuse(machine.no_run(register)));
        }
        let start = self.end();
        self.transcript += &machine.register_name(register);
        self.registers.push((self.since(start), register));
        Ok(Kind::Word)
    }

    fn word(&mut self, word: &str) -> Result<Kind> {
        let is_dotted = self.selection.dialect().suffixes;
        match word.rsplit_once('.').filter(|_| is_dotted && !word.starts_with('.')) {
            Some((stem, suffix)) => self.kind(&Operand::Suffixed(&Operand::Word(stem), suffix)),
            None => self.put_word(word).map(|_| Kind::Word),
        }
    }

    /// Writes a symbol so that it cannot be mistaken for a register or a modifier of the same name.
    fn symbol(&mut self, name: &str) -> Result<Kind> {
        if self.selection.dialect().hash == Hash::MarksSymbols && is_plain(name) {
            self.put("#");
            return self.put_name(name, false).map(Kind::Symbol);
        }
        self.put_name(name, true).map(|_| Kind::Str)
    }

    fn string(&mut self, bytes: &[u8]) -> Kind {
        self.put("\"");
        for &byte in bytes {
            if (byte.is_ascii_graphic() || byte == b' ') && byte != b'"' && byte != b'\\' {
                self.transcript.push(byte.into());
            } else {
                self.transcript
                    .extend([b'\\', b'0' + (byte >> 6), b'0' + ((byte >> 3) & 7), b'0' + (byte & 7)].map(char::from));
            }
        }
        self.put("\"");
        Kind::Str
    }
}
