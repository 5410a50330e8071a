//! From a generic tree to atoms: each word is classified once, and each expression becomes one value.

use gpuas_syntax::diag::{Diagnostic, Group, Result};
use gpuas_syntax::tree::{BinaryOp, Bracket, Instruction, Joint, Kind, List, Node, NodeId, Text, Tree, UnaryOp};
use gpuas_syntax::{Span, suggest};
use gpuas_tables::program::sort;

use super::{Atom, Float, Machine, Reg, Value};

/// What names mean where an instruction stands. Asking has no side effects.
pub trait Scope {
    /// None if the value has to wait for layout.
    fn constant(&self, tree: &Tree, text: Text, node: NodeId) -> Result<Option<i64>>;

    /// A user's name for a register or a run of them.
    fn register(&self, name: &str) -> Option<Reg>;

    /// False if [`Self::register`] knows no name.
    fn has_registers(&self) -> bool {
        true
    }

    /// Gives their numbers to the registers of a line that [`Self::register`] knows without one.
    fn place_registers(&self, _atoms: &mut [Atom], _text: Text) {}

    /// The value of an expression in which a symbol holds a float.
    fn float(&self, _tree: &Tree, _text: Text, _node: NodeId) -> Option<f64> {
        None
    }

    /// Whether a warning of this group would be shown, and so is worth placing.
    fn wants(&self, _group: Group) -> bool {
        true
    }

    /// The error for an expression that has to be known now, and is not.
    fn unknown(&self, tree: &Tree, text: Text, node: NodeId) -> Diagnostic {
        let span = tree[node].span;
        Diagnostic::error("E0108", span, format!("`{}` has no value yet", text.at(span)))
            .label("this must be known when the line is read")
    }
}

/// A scope in which nothing is defined.
pub struct NoNames;

impl Scope for NoNames {
    fn constant(&self, tree: &Tree, _: Text, node: NodeId) -> Result<Option<i64>> {
        fn literal(tree: &Tree, node: NodeId) -> Option<i64> {
            match tree[node].kind {
                Kind::Int(value) => Some(value as i64),
                Kind::Unary(UnaryOp::Minus, inner) => literal(tree, inner).map(i64::wrapping_neg),
                Kind::Binary(BinaryOp::Add, a, b) => Some(literal(tree, a)?.wrapping_add(literal(tree, b)?)),
                Kind::Binary(BinaryOp::Subtract, a, b) => Some(literal(tree, a)?.wrapping_sub(literal(tree, b)?)),
                Kind::Group(Bracket::Round, items) => literal(tree, items.only()?),
                _ => None,
            }
        }
        Ok(literal(tree, node))
    }

    fn register(&self, _: &str) -> Option<Reg> {
        None
    }

    fn has_registers(&self) -> bool {
        false
    }

    fn wants(&self, _: Group) -> bool {
        false
    }
}

pub(super) struct Lowering<'a, S> {
    pub machine: Machine,
    pub tree: &'a mut Tree,
    pub text: Text<'a>,
    pub scope: &'a S,
    pub atoms: &'a mut Vec<Atom>,
    /// Whether a word of the tables may also be a symbol, as a label named `add` is.
    pub words_are_symbols: bool,
}

impl Atom {
    #[inline(always)]
    pub(super) fn new(value: Value, word: u16, span: Span) -> Self {
        let of_value = match value {
            Value::Reg(reg) => sort::register(reg.class, reg.count),
            Value::Int { .. } | Value::Float(_) | Value::Symbolic(_) => sort::NUMBER,
            Value::None | Value::Raw | Value::End => sort::OTHER,
        };
        Self { value, word, mark: 0, sort: if word == 0 { of_value } else { of_value | sort::word(word) }, span }
    }
}

fn point(at: u32) -> Span {
    Span::new(at, at + 1)
}

impl<S: Scope> Lowering<'_, S> {
    /// The atoms of an instruction, and then [`Value::End`].
    #[inline]
    pub fn line(&mut self, instruction: &Instruction) -> Result<&[Atom]> {
        self.atoms.clear();
        self.items(instruction.items)?;
        if self.scope.has_registers() {
            self.scope.place_registers(self.atoms, self.text);
        }
        if let Some(normalize) = self.machine.isa.hooks.normalize {
            normalize(self.atoms, self.text, &self.machine);
        }
        self.push(Value::End, Span::new(instruction.span.end, instruction.span.end));
        Ok(self.atoms)
    }

    pub fn items(&mut self, list: List) -> Result<()> {
        let commas = self.machine.spelling().commas;
        let mut next = list.first();
        while let Some(item) = next {
            next = self.tree.next(item);
            if commas && self.tree[item].after_comma {
                self.mark(b',', point(self.atoms.last().map_or(0, |last| last.span.end)));
            }
            self.inlined_item(item)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, value: Value, span: Span) {
        self.atoms.push(Atom::new(value, 0, span));
    }

    #[inline(always)]
    fn mark(&mut self, mark: u8, span: Span) {
        let isa = self.machine.isa;
        let word = if mark == Atom::INCREMENT { isa.word("++") } else { isa.marks[usize::from(mark & 127)] };
        self.atoms.push(Atom { mark, ..Atom::new(Value::None, word, span) });
    }

    #[inline(never)]
    fn item(&mut self, node: NodeId) -> Result<()> {
        self.inlined_item(node)
    }

    /// Most items are words and numbers, which cost less than a call does.
    #[inline(always)]
    fn inlined_item(&mut self, node: NodeId) -> Result<()> {
        let Node { kind, span, .. } = &self.tree[node];
        match *kind {
            Kind::Word => match self.known_word(*span) {
                Some((value, word)) => self.atoms.push(Atom::new(value, word, *span)),
                None => return self.other_word(node),
            },
            Kind::Int(value) => self.push(Value::Int { value: value as i64, literal: true }, *span),
            _ => return self.other_item(node),
        }
        Ok(())
    }

    #[inline(never)]
    fn other_item(&mut self, node: NodeId) -> Result<()> {
        let Node { kind, span, .. } = self.tree[node];
        match kind {
            Kind::Float => self.push(Value::Float(Float::written(false, span)), span),
            Kind::Raw => self.push(Value::Raw, span),
            Kind::Punct(mark) => self.mark(mark, span),
            Kind::Unary(UnaryOp::Minus | UnaryOp::Plus, inner) if self.is_number(inner) => {
                self.signed(inner, span.start, kind == Kind::Unary(UnaryOp::Minus, inner));
            }
            Kind::Suffix(..) if self.known_with_suffixes(node) => {}
            Kind::Apply(callee, Bracket::Square, items) => match self.indexed_register(callee, items, span)? {
                Some(reg) => self.push(Value::Reg(reg), span),
                None => return self.applied(callee, Bracket::Square, items, span),
            },
            _ if self.is_expression(node) => return self.expression(node),
            _ => return self.structure(node),
        }
        Ok(())
    }

    /// A register, or a word of the tables that can be nothing else.
    #[inline(always)]
    fn known_word(&self, span: Span) -> Option<(Value, u16)> {
        let (isa, text) = (self.machine.isa, self.text.bytes(span));
        if let Some(reg) = self.machine.register(text) {
            return Some((Value::Reg(reg), 0));
        }
        let word = isa.word_of_bytes(text);
        let may_be_name = self.words_are_symbols || self.scope.has_registers();
        let is_mnemonic = || self.atoms.is_empty() && !self.machine.candidates(word).is_empty();
        (word != 0 && (!may_be_name || is_mnemonic())).then_some((Value::None, word))
    }

    /// Adds nothing, and gives false, unless `node` is a known word with any suffixes.
    fn known_with_suffixes(&mut self, node: NodeId) -> bool {
        let Node { kind, span, .. } = self.tree[node];
        match kind {
            Kind::Suffix(base, suffix) if self.known_with_suffixes(base) => self.suffix(suffix),
            Kind::Word if let Some((value, word)) = self.known_word(span) => {
                self.atoms.push(Atom::new(value, word, span))
            }
            _ => return false,
        }
        true
    }

    #[inline(never)]
    fn other_word(&mut self, node: NodeId) -> Result<()> {
        let span = self.tree[node].span;
        if let Some((reg, end)) = self.part_of_register(span) {
            self.push(Value::Reg(reg), Span::new(span.start, end));
            self.suffix(Span::new(end, span.end));
            return Ok(());
        }
        let (isa, spelling, text) = (self.machine.isa, self.machine.spelling(), self.text.at(span));
        let mut word = isa.word(text);
        if word == 0 && spelling.caseless && self.atoms.is_empty() {
            word = isa.word(&text.to_ascii_lowercase());
        }
        let value = match self.scope.register(text) {
            Some(reg) => Value::Reg(reg),
            None if spelling.keywords || word != 0 && !self.words_are_symbols || self.atoms.is_empty() => Value::None,
            None => self.evaluate(node)?,
        };
        self.atoms.push(Atom::new(value, word, span));
        Ok(())
    }

    fn evaluate(&self, node: NodeId) -> Result<Value> {
        if let Some(value) = self.scope.float(self.tree, self.text, node) {
            return Ok(Value::Float(Float::computed(value)));
        }
        let known = self.scope.constant(self.tree, self.text, node)?;
        Ok(known.map_or(Value::Symbolic(node), |value| Value::Int { value, literal: false }))
    }

    fn expression(&mut self, node: NodeId) -> Result<()> {
        match self.evaluate(node) {
            Ok(value) => self.push(value, self.tree[node].span),
            // `lgkmcnnt(0)` is a mistyped operand, not an unknown function.
            Err(_) if matches!(self.tree[node].kind, Kind::Apply(callee, ..) if self.resembles_word(callee)) => {
                self.structure(node)?
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn resembles_word(&self, node: NodeId) -> bool {
        let isa = self.machine.isa;
        let words = isa
            .words
            .iter()
            .map(|&word| isa.string(word))
            .chain(isa.codecs.iter().flat_map(|codec| codec.words).copied());
        suggest::nearest(self.text.at(self.tree[node].span), words).is_some()
    }

    /// A literal, with or without suffixes.
    fn is_number(&self, node: NodeId) -> bool {
        match self.tree[node].kind {
            Kind::Suffix(base, _) => self.is_number(base),
            kind => matches!(kind, Kind::Int(_) | Kind::Float),
        }
    }

    fn signed(&mut self, node: NodeId, start: u32, negative: bool) {
        let digits = self.tree[node].span;
        let value = match self.tree[node].kind {
            Kind::Suffix(base, suffix) => {
                self.signed(base, start, negative);
                return self.suffix(suffix);
            }
            Kind::Int(value) => {
                Value::Int { value: if negative { value.wrapping_neg() } else { value } as i64, literal: true }
            }
            _ => Value::Float(Float::written(negative, digits)),
        };
        self.push(value, Span::new(start, digits.end));
    }

    #[inline(always)]
    fn suffix(&mut self, span: Span) {
        self.atoms.push(Atom::new(Value::None, self.machine.isa.word_of_bytes(self.text.bytes(span)), span));
    }

    fn is_table_word(&self, span: Span) -> bool {
        let (isa, text) = (self.machine.isa, self.text.at(span));
        isa.word(text) != 0 || isa.codecs.iter().any(|codec| codec.words.contains(&text))
    }

    fn is_expression(&self, node: NodeId) -> bool {
        let keywords = self.machine.spelling().keywords;
        match self.tree[node].kind {
            Kind::Int(_) | Kind::BigInt | Kind::Str | Kind::LocalLabel { .. } | Kind::Specifier(..) => true,
            Kind::Word => {
                let span = self.tree[node].span;
                (!keywords || self.text.at(span) == ".")
                    && self.named_register(node).is_none()
                    && self.part_of_register(span).is_none()
            }
            Kind::Symbol(_) => self.named_register(node).is_none(),
            Kind::Unary(_, inner) => self.is_expression(inner),
            Kind::Binary(_, left, right) => self.is_expression(right) && self.is_expression(left),
            Kind::Group(Bracket::Round, items) => {
                items.only().is_some_and(|inner| self.is_expression(inner) && !self.is_dotted_word(inner))
            }
            Kind::Group(Bracket::Square, items) if self.machine.isa.hooks.register_lists => {
                items.only().is_some_and(|inner| self.tree[inner].kind != Kind::Word && self.is_expression(inner))
            }
            Kind::Apply(callee, Bracket::Round, _) => {
                self.tree[callee].kind == Kind::Word
                    && !self.is_table_word(self.tree[callee].span)
                    && self.is_expression(callee)
            }
            // `kernel.offset` is a symbol, unless it begins with a word of the tables.
            Kind::Suffix(..) => {
                !self.is_number(node) && !self.is_dotted_word(node) && self.is_expression(self.stem(node))
            }
            _ => false,
        }
    }

    fn stem(&self, node: NodeId) -> NodeId {
        match self.tree[node].kind {
            Kind::Suffix(base, _) => self.stem(base),
            _ => node,
        }
    }

    fn is_dotted_word(&self, node: NodeId) -> bool {
        let is_suffixed = matches!(self.tree[node].kind, Kind::Suffix(..));
        is_suffixed
            && (self.atoms.is_empty() || !self.words_are_symbols || self.is_mnemonic(node))
            && self.is_table_word(self.tree[self.stem(node)].span)
    }

    /// Whether `node` is the first word of the line that can be a mnemonic.
    fn is_mnemonic(&self, node: NodeId) -> bool {
        let has_mnemonic = self.atoms.iter().any(|atom| self.machine.readers(atom.word).len() > 0);
        !has_mnemonic && self.machine.is_mnemonic(self.text.at(self.tree[self.stem(node)].span))
    }

    fn structure(&mut self, node: NodeId) -> Result<()> {
        let span = self.tree[node].span;
        let may_be_register = match self.tree[node].kind {
            Kind::Group(Bracket::Square, _) => {
                !(self.machine.isa.hooks.keeps_list)(self.atoms, self.text, &self.machine)
            }
            kind => matches!(kind, Kind::Symbol(_)),
        };
        if may_be_register && let Some(reg) = self.register(node)? {
            self.push(Value::Reg(reg), span);
            return Ok(());
        }
        match self.tree[node].kind {
            Kind::Unary(operator, inner) => {
                self.mark(b"+-~!"[operator as usize], point(span.start));
                self.item(inner)?;
            }
            Kind::Binary(BinaryOp::Add | BinaryOp::Subtract, ..) => self.sum(node)?,
            Kind::Binary(_, left, right) | Kind::Joined(Joint::Colon | Joint::Equals, left, right) => {
                self.item(left)?;
                let between = Span::new(self.tree[left].span.end, self.tree[right].span.start);
                for (at, mark) in
                    (between.start..).zip(self.text.at(between).bytes()).filter(|(_, mark)| mark.is_ascii_punctuation())
                {
                    self.mark(mark, point(at));
                }
                self.item(right)?;
            }
            Kind::Joined(joint, left, right) => {
                self.item(left)?;
                self.mark(Atom::INCREMENT, Span::new(self.tree[left].span.end, self.tree[right].span.start));
                let step = if joint == Joint::Decrement { self.negated(right) } else { right };
                self.item(step)?;
            }
            Kind::Group(bracket, items) => self.bracketed(bracket, items, span)?,
            Kind::Apply(callee, bracket, items) => self.applied(callee, bracket, items, span)?,
            Kind::Bars(inner) => {
                self.mark(b'|', point(span.start));
                self.item(inner)?;
                self.mark(b'|', point(span.end - 1));
            }
            Kind::Suffix(base, suffix) => {
                if matches!(self.tree[base].kind, Kind::Suffix(..)) {
                    self.structure(base)?
                } else {
                    self.item(base)?
                }
                self.suffix(suffix);
            }
            _ => self.push(Value::None, span),
        }
        Ok(())
    }

    fn applied(&mut self, callee: NodeId, bracket: Bracket, items: List, span: Span) -> Result<()> {
        self.item(callee)?;
        self.bracketed(bracket, items, Span::new(self.tree[callee].span.end, span.end))
    }

    #[inline(always)]
    fn bracketed(&mut self, bracket: Bracket, items: List, span: Span) -> Result<()> {
        let [open, close] = *[b"()", b"[]", b"{}"][bracket as usize];
        self.mark(open, point(span.start));
        self.items(items)?;
        self.mark(close, point(span.end - 1));
        Ok(())
    }

    fn negated(&mut self, node: NodeId) -> NodeId {
        self.tree.add(Kind::Unary(UnaryOp::Minus, node), self.tree[node].span)
    }

    /// Registers first, then `+` and the sum of the other terms.
    fn sum(&mut self, node: NodeId) -> Result<()> {
        let mut constant = None;
        self.terms(node, false, self.atoms.len(), &mut constant)?;
        let Some(constant) = constant else { return Ok(()) };
        self.mark(b'+', self.tree[constant].span);
        self.item(constant)
    }

    fn terms(&mut self, node: NodeId, negative: bool, start: usize, constant: &mut Option<NodeId>) -> Result<()> {
        let span = self.tree[node].span;
        if let Kind::Binary(operator @ (BinaryOp::Add | BinaryOp::Subtract), left, right) = self.tree[node].kind {
            self.terms(left, negative, start, constant)?;
            return self.terms(right, negative != (operator == BinaryOp::Subtract), start, constant);
        }
        if !self.is_expression(node) {
            if negative || self.atoms.len() > start {
                self.mark(if negative { b'-' } else { b'+' }, point(span.start.saturating_sub(1)));
            }
            return self.item(node);
        }
        let term = if negative { self.negated(node) } else { node };
        *constant = Some(match *constant {
            Some(sum) => self.tree.add(Kind::Binary(BinaryOp::Add, sum, term), self.tree[sum].span.to(span)),
            None => term,
        });
        Ok(())
    }
}
