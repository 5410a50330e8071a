//! Classifies a statement by its first tokens. The reader also uses this to find its own directives in unparsed text.

use crate::dialect::Braces;
use crate::lex::{self, Atom, Token, TokenKind};
use crate::tree::{Bracket, Joint, Text};
use crate::{Dialect, Span};

/// A name at the start of some tokens.
#[derive(Clone, Copy)]
pub struct Name {
    /// Without quotes.
    pub span: Span,
    pub tokens: usize,
}

impl Name {
    #[inline(always)]
    pub fn bare(dialect: &Dialect, text: Text, tokens: &[Token]) -> Option<Self> {
        let first = tokens.first()?;
        if !dialect.suffixes {
            return matches!(first.kind, TokenKind::Atom(Atom::Word)).then_some(Self { span: first.span, tokens: 1 });
        }
        let length = lex::name_length(text, tokens);
        (length > 0).then(|| Self { span: lex::extent(&tokens[..length], 0), tokens: length })
    }

    pub fn quoted(tokens: &[Token]) -> Option<Self> {
        Some(Self { span: tokens.first()?.string_contents()?, tokens: 1 })
    }
}

#[derive(Clone, Copy)]
pub enum Opening {
    /// The statement ends with the colon.
    Label(Name),
    Assignment(Name),
    Directive(Name),
    /// With its first word, which may be a macro's name.
    Instruction(Option<Name>),
}

impl Opening {
    /// `tokens` must not be empty.
    #[inline(always)]
    pub fn of(dialect: &Dialect, text: Text, tokens: &[Token]) -> Self {
        let (word, first) = (Name::bare(dialect, text, tokens), Name { span: tokens[0].span, tokens: 1 });
        if let Some(&Token { kind: TokenKind::Joint(joint), .. }) = tokens.get(word.unwrap_or(first).tokens) {
            match (joint, word.or_else(|| Name::quoted(tokens))) {
                (Joint::Colon, Some(name)) => return Self::Label(name),
                (Joint::Colon, None) if tokens[0].kind == TokenKind::Atom(Atom::Int) => return Self::Label(first),
                (Joint::Equals, Some(name)) => return Self::Assignment(name),
                _ => {}
            }
        }
        let starts_with = |word: Name, prefix: &str| text.bytes(word.span).starts_with(prefix.as_bytes());
        let is_brace = || matches!(tokens[0].kind, TokenKind::Open(Bracket::Curly) | TokenKind::Close(Bracket::Curly));
        match word {
            Some(word)
                if starts_with(word, ".") || dialect.directive_prefix.is_some_and(|own| starts_with(word, own)) =>
            {
                Self::Directive(word)
            }
            None if dialect.braces == Braces::Directives && is_brace() => Self::Directive(first),
            _ => Self::Instruction(word),
        }
    }

    /// Merges the name into one token, with the kind that the grammar expects. Returns the tokens from that token on,
    /// and how many of them precede the first item.
    #[inline(always)]
    pub(super) fn mark(self, tokens: &mut [Token]) -> (&mut [Token], usize) {
        let (name, kind, head) = match self {
            Self::Instruction(_) => return (tokens, 0),
            Self::Label(name) if tokens[0].kind == TokenKind::Atom(Atom::Int) => (name, TokenKind::Numeral, 2),
            Self::Label(name) | Self::Assignment(name) => (name, TokenKind::Name, 2),
            Self::Directive(name) => (name, TokenKind::Directive, 1),
        };
        tokens[name.tokens - 1] = Token { kind, span: lex::extent(&tokens[..name.tokens], 0) };
        (&mut tokens[name.tokens - 1..], head)
    }
}
