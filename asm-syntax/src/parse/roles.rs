//! Disambiguates tokens whose role depends on their neighbours, so that one conflict-free grammar serves every dialect.
//!
//! The main question is whether a value has just ended. If so, `-` is subtraction, `|` is a closing bar or a bitwise
//! OR, and `[` may start an index.

use super::build::{is_local_label, scale_factor};
use crate::Dialect;
use crate::dialect::{Indexing, Mnemonic};
use crate::lex::TokenKind::{self, *};
use crate::lex::{Atom, Fault, Token, is_suffix, name_length};
use crate::tree::{BinaryOp, Bracket, Text, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Instruction,
    Arguments,
}

/// Rewrites `tokens` in place, and says how many are left, since some may merge.
#[inline(always)]
pub fn assign(dialect: &'static Dialect, mode: Mode, text: &Text, tokens: &mut [Token]) -> usize {
    let operands = if mode == Mode::Instruction { head_length(dialect, *text, tokens) } else { 0 };
    let mut line = Line { dialect, mode, text, operands, bars: 0, scales: 0, merged: false };
    for index in 0..tokens.len() {
        match tokens[index].kind {
            Atom(_) | Joint(_) => {}
            Comma if mode == Mode::Instruction => {}
            _ => line.settle(tokens, index),
        }
    }
    if line.merged { drop_absorbed(tokens) } else { tokens.len() }
}

fn drop_absorbed(tokens: &mut [Token]) -> usize {
    let mut kept = 0;
    for index in 0..tokens.len() {
        tokens[kept] = tokens[index];
        kept += usize::from(tokens[kept].kind != Absorbed);
    }
    kept
}

struct Line<'a> {
    dialect: &'static Dialect,
    mode: Mode,
    text: &'a Text<'a>,
    /// The index of the first token after the mnemonic.
    operands: usize,
    /// One bit for each open bracket, the innermost lowest: whether a `|` is open there.
    bars: u64,
    /// How many of the open brackets are the `<` of `4x<offset>`.
    scales: u32,
    merged: bool,
}

impl Line<'_> {
    /// Takes the common cases, which are worth inlining, and leaves the rest to [`Self::role`].
    #[inline(always)]
    fn settle(&mut self, tokens: &mut [Token], index: usize) {
        let token = tokens[index];
        match token.kind {
            Comma => {
                if tokens[..index].last().is_some_and(|previous| matches!(previous.kind, Comma | Gap)) {
                    tokens[index].kind = Gap;
                }
            }
            Close(_) => self.bars >>= 1,
            Open(bracket) => {
                self.bars <<= 1;
                if let Some(value) = self.value_before(tokens, index)
                    && self.applies(bracket, value.kind, value.touches(token))
                {
                    tokens[index].kind = Apply(bracket);
                }
            }
            Dotted => {
                tokens[index].kind = match self.value_before(tokens, index) {
                    Some(value) if value.touches(token) => self.suffix(tokens, index),
                    _ => Atom(Atom::Word),
                }
            }
            _ => tokens[index].kind = self.role(tokens, index),
        }
    }

    #[inline(never)]
    fn role(&mut self, tokens: &mut [Token], index: usize) -> TokenKind {
        let (dialect, token) = (self.dialect, tokens[index]);
        let value = self.value_before(tokens, index);
        let glued = value.filter(|value| value.touches(token));
        match token.kind {
            MaybeFloat => match glued {
                Some(value) if is_suffix(*self.text, value, token) => self.suffix(tokens, index),
                _ if !dialect.float_suffix.is_empty() && self.names_a_label(tokens, token) => Atom(Atom::LocalLabel),
                _ => Atom(Atom::Float),
            },
            Binary(BinaryOp::Or) if value.is_none() => {
                self.bars |= 1;
                OpenBar
            }
            Binary(BinaryOp::Or) if self.bars & 1 == 1 => {
                self.bars &= !1;
                CloseBar
            }
            // An opening bar with no comma before it, as in `v0 |v1|, v2`.
            Binary(BinaryOp::Or) if glued.is_none() && next_bar_ends_item(&tokens[index + 1..]) => {
                self.bars |= 1;
                OpenBar
            }
            Binary(BinaryOp::Less) if glued.is_some_and(|factor| scale_factor(self.text.at(factor.span)).is_some()) => {
                tokens[index - 1].kind = Part;
                self.scales += 1;
                Open(Bracket::Round)
            }
            Binary(BinaryOp::Greater) if self.scales > 0 => {
                self.scales -= 1;
                Close(Bracket::Round)
            }
            Binary(BinaryOp::Subtract) => {
                let leads = dialect.blanks_separate && glued.is_none() && touching(tokens, index).is_some();
                if leads || value.is_none() { Prefix(UnaryOp::Minus) } else { token.kind }
            }
            Binary(BinaryOp::Add) if value.is_none() => Prefix(UnaryOp::Plus),
            Binary(BinaryOp::OrNot) if value.is_none() || dialect.blanks_separate => Prefix(UnaryOp::Not),
            Binary(BinaryOp::Remainder) if value.is_none() && touching(tokens, index) == Some(Atom(Atom::Word)) => {
                self.merge(tokens, index + 1);
                Absorbed
            }
            At if index < self.operands || touching(tokens, index) != Some(Atom(Atom::Word)) => Atom(Atom::Punct),
            At => {
                self.at_word(tokens, index, glued.map(|value| value.kind));
                Absorbed
            }
            kind => kind,
        }
    }

    /// The token before this one, if it ends a value other than the mnemonic.
    #[inline]
    fn value_before(&self, tokens: &[Token], index: usize) -> Option<Token> {
        let previous = *tokens[..index].last()?;
        (index != self.operands && previous.kind.ends_value()).then_some(previous)
    }

    /// Makes a token cover the one before it.
    fn merge(&mut self, tokens: &mut [Token], index: usize) {
        tokens[index].span.start = tokens[index - 1].span.start;
        tokens[index - 1].kind = Absorbed;
        self.merged = true;
    }

    /// A dot that touches a value: a suffix, unless it ends `1.` or continues a name such as `.text.k`.
    #[inline]
    fn suffix(&mut self, tokens: &mut [Token], index: usize) -> TokenKind {
        let [value, token] = [tokens[index - 1], tokens[index]];
        let kind = match value.kind {
            Atom(Atom::Int) if self.text.bytes(token.span) == b"." => Atom(Atom::Float),
            Atom(Atom::Word) if self.mode == Mode::Arguments && self.text.bytes(value.span).starts_with(b".") => {
                value.kind
            }
            _ => return Suffix,
        };
        self.merge(tokens, index);
        kind
    }

    /// Assigns a role to the word after an `@`. `glued` is the value directly before the `@`.
    #[cold]
    fn at_word(&mut self, tokens: &mut [Token], index: usize, glued: Option<TokenKind>) {
        let word = index + 1;
        let opens = touching(tokens, word) == Some(Open(Bracket::Round));
        let kind = match glued {
            _ if opens && self.text.at(tokens[word].span) == "bits" => match tokens[word + 2..] {
                [Token { kind: Atom(Atom::Int), .. }, Token { kind: Close(Bracket::Round), .. }]
                    if self.mode == Mode::Instruction && index > 0 =>
                {
                    Bits
                }
                _ => Bad(Fault::Bits),
            },
            None => Atom(Atom::Word),
            Some(Atom(Atom::Int)) if opens => Part,
            Some(_) => Specifier,
        };
        if kind == Part || (kind, glued) == (Specifier, Some(Specifier)) {
            self.merge(tokens, index);
        }
        self.merge(tokens, word);
        tokens[word].kind = kind;
    }

    /// Whether a bracket after a value belongs to that value, or starts the next item.
    fn applies(&self, bracket: Bracket, value: TokenKind, glued: bool) -> bool {
        let after_word = value == Atom(Atom::Word);
        match (self.dialect.indexing, bracket) {
            (_, Bracket::Curly) => false,
            (_, Bracket::Round) if self.dialect.blanks_separate => glued && after_word && self.mode == Mode::Arguments,
            (Indexing::AfterWord, _) => after_word,
            (Indexing::TouchingOrChained, Bracket::Square) => glued || value == Close(Bracket::Square),
            _ => glued,
        }
    }

    /// In a dialect where `1f` is a float, it is still a label if the instruction's type is `.label`.
    #[cold]
    fn names_a_label(&self, tokens: &[Token], float: Token) -> bool {
        let mut head = tokens.iter().take(self.operands.min(8));
        is_local_label(self.text.at(float.span)) && head.any(|token| self.text.at(token.span) == ".label")
    }
}

/// Whether the next `|` has no value after it, and so cannot be an operator.
fn next_bar_ends_item(tokens: &[Token]) -> bool {
    let mut rest =
        tokens.iter().map(|token| token.kind).skip_while(|kind| !matches!(kind, Binary(BinaryOp::Or) | Comma));
    rest.next() == Some(Binary(BinaryOp::Or)) && rest.next().is_none_or(|after| matches!(after, Comma | At))
}

/// The kind of the next token, if it touches this one.
fn touching(tokens: &[Token], index: usize) -> Option<TokenKind> {
    tokens.get(index + 1).filter(|&&next| tokens[index].touches(next)).map(|next| next.kind)
}

/// How many tokens the control prefix, the guard and the mnemonic take.
#[inline]
fn head_length(dialect: &'static Dialect, text: Text, tokens: &[Token]) -> usize {
    match dialect.mnemonic {
        Mnemonic::First => return 1,
        Mnemonic::Anywhere => return 0,
        Mnemonic::AfterGuard => {}
    }
    let is = |index: usize, kind| tokens.get(index).is_some_and(|token| token.kind == kind);
    let mut length = usize::from(is(0, Atom(Atom::Raw)));
    if is(length, At) {
        length += 1 + usize::from(is(length + 1, Binary(BinaryOp::OrNot)));
        length += name_length(text, &tokens[length..]);
        // The guard may be an element of a register range, as in `@P[i]`.
        if is(length, Open(Bracket::Square)) {
            length +=
                tokens[length..].iter().position(|token| token.kind == Close(Bracket::Square)).map_or(0, |end| end + 1);
        }
    }
    length + name_length(text, &tokens[length..])
}
