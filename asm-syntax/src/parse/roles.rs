//! Settles the tokens whose role depends on their neighbours, so that one grammar without conflicts serves every dialect.
//!
//! Most of it comes down to whether a value has just ended: if so `-` subtracts, `|` closes or ors, and `[` may index.

use super::build::is_local_label;
use crate::Dialect;
use crate::lex::TokenKind::{self, *};
use crate::lex::{Atom, Fault, Token, is_suffix, name_length};
use crate::tree::{BinaryOp, Bracket, Text, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Instruction,
    Arguments,
}

/// Rewrites `tokens` in place. Where two merge, the first becomes [`Absorbed`].
#[inline]
pub fn assign(dialect: Dialect, mode: Mode, text: Text, tokens: &mut [Token]) {
    let operands = if mode == Mode::Instruction { head_length(dialect, text, tokens) } else { 0 };
    let mut line = Line { dialect, mode, text, tokens, operands, bars: 0 };
    for index in 0..line.tokens.len() {
        match line.tokens[index].kind {
            Atom(atom) if atom != Atom::Float => {}
            Comma if mode == Mode::Instruction => {}
            Joint(_) => {}
            Close(_) => line.bars >>= 1,
            _ => line.tokens[index].kind = line.role(index),
        }
    }
}

struct Line<'a> {
    dialect: Dialect,
    mode: Mode,
    text: Text<'a>,
    tokens: &'a mut [Token],
    /// The index of the first token after the mnemonic.
    operands: usize,
    /// One bit for each open bracket, the innermost lowest: whether a `|` is open there.
    bars: u64,
}

impl Line<'_> {
    fn role(&mut self, index: usize) -> TokenKind {
        let (dialect, token) = (self.dialect, self.tokens[index]);
        let previous = self.tokens[..index].last().copied();
        let value = previous.filter(|previous| index != self.operands && previous.kind.ends_value());
        let glued = value.filter(|value| value.touches(token));
        match token.kind {
            Open(bracket) => {
                self.bars <<= 1;
                let applies = value.is_some_and(|value| self.applies(bracket, value.kind, glued.is_some()));
                if applies { Apply(bracket) } else { Open(bracket) }
            }
            Atom(Atom::Float) | Dotted => match glued {
                Some(value) if is_suffix(self.text, value, token) => self.suffix(index),
                _ if token.kind == Dotted => Atom(Atom::Word),
                _ if dialect == Dialect::Cudasm && self.names_a_label(token) => Atom(Atom::LocalLabel),
                _ => token.kind,
            },
            Comma if previous.is_some_and(|previous| matches!(previous.kind, Comma | Gap)) => Gap,
            Binary(BinaryOp::Or) if value.is_none() => {
                self.bars |= 1;
                OpenBar
            }
            Binary(BinaryOp::Or) if self.bars & 1 == 1 => {
                self.bars &= !1;
                CloseBar
            }
            Binary(BinaryOp::Subtract) => {
                // In envy, `a -b` is two operands.
                let leads = dialect == Dialect::Envy && glued.is_none() && self.touching(index).is_some();
                if leads || value.is_none() { Prefix(UnaryOp::Minus) } else { token.kind }
            }
            Binary(BinaryOp::Add) if value.is_none() => Prefix(UnaryOp::Plus),
            Binary(BinaryOp::OrNot) if value.is_none() || dialect == Dialect::Envy => Prefix(UnaryOp::Not),
            Binary(BinaryOp::Remainder) if value.is_none() && self.touching(index) == Some(Atom(Atom::Word)) => {
                self.merge(index + 1);
                Absorbed
            }
            At if index < self.operands || self.touching(index) != Some(Atom(Atom::Word)) => Atom(Atom::Punct),
            At => {
                self.at_word(index, glued.map(|value| value.kind));
                Absorbed
            }
            kind => kind,
        }
    }

    /// The kind of the next token, if it touches this one.
    fn touching(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index + 1).filter(|&&next| self.tokens[index].touches(next)).map(|next| next.kind)
    }

    /// Makes a token cover the one before it.
    fn merge(&mut self, index: usize) {
        self.tokens[index].span.start = self.tokens[index - 1].span.start;
        self.tokens[index - 1].kind = Absorbed;
    }

    /// A dot that touches a value: a suffix, unless it ends `1.` or continues a name such as `.text.k`.
    fn suffix(&mut self, index: usize) -> TokenKind {
        let [value, token] = [self.tokens[index - 1], self.tokens[index]];
        let kind = match value.kind {
            Atom(Atom::Int) if self.text.at(token.span) == "." => Atom(Atom::Float),
            Atom(Atom::Word) if self.mode == Mode::Arguments && self.text.at(value.span).starts_with('.') => value.kind,
            _ => return Suffix,
        };
        self.merge(index);
        kind
    }

    /// Settles the word after an `@`. `glued` is the value that touches the `@`.
    fn at_word(&mut self, index: usize, glued: Option<TokenKind>) {
        let word = index + 1;
        let opens = self.touching(word) == Some(Open(Bracket::Round));
        let kind = match glued {
            _ if opens && self.text.at(self.tokens[word].span) == "bits" => Bad(Fault::Bits),
            None => Atom(Atom::Word),
            Some(Atom(Atom::Int)) if opens => Part,
            Some(_) => Specifier,
        };
        if kind == Part || (kind, glued) == (Specifier, Some(Specifier)) {
            self.merge(index);
        }
        self.merge(word);
        self.tokens[word].kind = kind;
    }

    /// Whether a bracket after a value belongs to that value, or starts the next item.
    fn applies(&self, bracket: Bracket, value: TokenKind, glued: bool) -> bool {
        let after_word = value == Atom(Atom::Word);
        match (self.dialect, bracket) {
            (_, Bracket::Curly) => false,
            (Dialect::Llvm, _) => after_word,
            (Dialect::Envy, Bracket::Round) => glued && after_word && self.mode == Mode::Arguments,
            // nvdisasm prints `c[0x0] [0x8]`.
            (Dialect::Sass, Bracket::Square) => glued || value == Close(Bracket::Square),
            _ => glued,
        }
    }

    /// In cudasm `1f` is a float, unless the instruction's type is `.label`.
    fn names_a_label(&self, float: Token) -> bool {
        let mut head = self.tokens.iter().take(self.operands.min(8));
        is_local_label(self.text.at(float.span)) && head.any(|token| self.text.at(token.span) == ".label")
    }
}

/// How many tokens the control prefix, the guard and the mnemonic take.
#[inline]
fn head_length(dialect: Dialect, text: Text, tokens: &[Token]) -> usize {
    match dialect {
        Dialect::Llvm => return 1,
        // Blanks alone decide, and any word may be the mnemonic.
        Dialect::Envy => return 0,
        _ => {}
    }
    let is = |index: usize, kind| tokens.get(index).is_some_and(|token| token.kind == kind);
    let mut length = usize::from(is(0, Atom(Atom::Raw)));
    if is(length, At) {
        length += 1 + usize::from(is(length + 1, Binary(BinaryOp::OrNot)));
        length += name_length(text, &tokens[length..]);
    }
    length + name_length(text, &tokens[length..])
}
