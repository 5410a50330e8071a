//! Settles the tokens whose role depends on their neighbours, so that one grammar without conflicts serves every dialect.
//!
//! Most of it comes down to whether a value has just ended: if so `-` subtracts, `|` closes or ors, and `[` may index.

use super::build::is_local_label;
use crate::lex::TokenKind::{self, *};
use crate::lex::{Atom, Fault, Token, is_suffix, name_length};
use crate::tree::{BinaryOp, Bracket, Text, UnaryOp};
use crate::{Dialect, Span};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Instruction,
    Arguments,
}

/// Rewrites `tokens` in place. Some merge, so the result may be shorter.
pub fn assign<'t>(dialect: Dialect, mode: Mode, text: Text, tokens: &'t mut [Token]) -> &'t [Token] {
    let operands = if mode == Mode::Instruction { head_length(dialect, text, tokens) } else { 0 };
    let mut previous = Token { kind: Gap, span: Span::new(u32::MAX, u32::MAX) };
    let mut after_value = false;
    // One bit for each open bracket, the innermost lowest: whether a `|` is open there.
    let mut bars = 0_u128;
    let (mut read, mut written) = (0, 0);
    while let Some(&(mut token)) = tokens.get(read) {
        after_value &= read != operands;
        read += 1;
        let glued = after_value && previous.touches(token);
        let mut merges = false;
        let lexed = token.kind;
        token.kind = match lexed {
            Atom(Atom::Float) | Dotted if glued && is_suffix(text, previous, token) => {
                let dotted_name = mode == Mode::Arguments && text.at(previous.span).starts_with('.');
                match previous.kind {
                    Atom(Atom::Int) if text.at(token.span) == "." => {
                        merges = true;
                        Atom(Atom::Float)
                    }
                    Atom(Atom::Word) if dotted_name => {
                        merges = true;
                        previous.kind
                    }
                    _ => Suffix,
                }
            }
            Atom(Atom::Float)
                if dialect == Dialect::Cudasm && names_a_label(text, &tokens[..operands.min(written)], token) =>
            {
                Atom(Atom::LocalLabel)
            }
            Dotted => Atom(Atom::Word),
            Comma if mode == Mode::Arguments && written > 0 && matches!(previous.kind, Comma | Gap) => Gap,
            Open(bracket) => {
                bars <<= 1;
                let applies = after_value && applies(dialect, mode, bracket, previous.kind, glued);
                if applies { Apply(bracket) } else { Open(bracket) }
            }
            Close(bracket) => {
                bars >>= 1;
                Close(bracket)
            }
            Binary(BinaryOp::Or) if !after_value || bars & 1 == 1 => {
                bars = bars & !1 | u128::from(!after_value);
                if after_value { CloseBar } else { OpenBar }
            }
            Binary(BinaryOp::Subtract) => {
                // In envy, `a -b` is two operands.
                let leads =
                    dialect == Dialect::Envy && !glued && tokens.get(read).is_some_and(|&next| token.touches(next));
                if leads || !after_value { Prefix(UnaryOp::Minus) } else { token.kind }
            }
            Binary(BinaryOp::Add) if !after_value => Prefix(UnaryOp::Plus),
            Binary(BinaryOp::OrNot) if !after_value || dialect == Dialect::Envy => Prefix(UnaryOp::Not),
            Binary(BinaryOp::Remainder) if !after_value && absorb_word(&mut token, tokens, &mut read) => {
                Atom(Atom::Word)
            }
            At if read <= operands || !absorb_word(&mut token, tokens, &mut read) => Atom(Atom::Punct),
            At => {
                let opens =
                    tokens.get(read).is_some_and(|&next| next.kind == Open(Bracket::Round) && token.touches(next));
                let kind = match previous.kind {
                    _ if opens && text.at(token.span) == "@bits" => Bad(Fault::Bits),
                    _ if !glued => Atom(Atom::Word),
                    Atom(Atom::Int) if opens => Part,
                    _ => Specifier,
                };
                merges = kind == Part || (kind, previous.kind) == (Specifier, Specifier);
                kind
            }
            kind => kind,
        };
        if merges {
            token.span.start = previous.span.start;
            written -= 1;
        }
        after_value = match token.kind {
            Atom(atom) => atom != Atom::Punct,
            Close(_) | CloseBar | Suffix | Specifier => true,
            _ => false,
        };
        tokens[written] = token;
        written += 1;
        previous = token;
    }
    &tokens[..written]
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

/// Whether a bracket after a value belongs to that value, or starts the next item.
#[inline]
fn applies(dialect: Dialect, mode: Mode, bracket: Bracket, previous: TokenKind, glued: bool) -> bool {
    let after_word = previous == Atom(Atom::Word);
    match (dialect, bracket) {
        (_, Bracket::Curly) => false,
        (Dialect::Llvm, _) => after_word,
        (Dialect::Envy, Bracket::Round) => glued && after_word && mode == Mode::Arguments,
        // nvdisasm prints `c[0x0] [0x8]`.
        (Dialect::Sass, Bracket::Square) => glued || previous == Close(Bracket::Square),
        _ => glued,
    }
}

/// Joins `@` or `%` with the word that touches it.
fn absorb_word(mark: &mut Token, tokens: &[Token], read: &mut usize) -> bool {
    let Some(word) = tokens.get(*read).filter(|&&next| next.kind == Atom(Atom::Word) && mark.touches(next)) else {
        return false;
    };
    mark.span.end = word.span.end;
    *read += 1;
    true
}

/// In cudasm `1f` is a float, unless the instruction's type is `.label`.
fn names_a_label(text: Text, head: &[Token], float: Token) -> bool {
    is_local_label(text.at(float.span)) && head.iter().take(8).any(|token| text.at(token.span) == ".label")
}
