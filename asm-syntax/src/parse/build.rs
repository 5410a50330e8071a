//! The grammar's actions for operands and expressions.

use super::errors;
use crate::diag::Diagnostic;
use crate::dialect::LeadingZero;
use crate::lex::{Atom, Token, TokenKind};
use crate::literal::{self, BadInteger};
use crate::tree::{BinaryOp, Bracket, Joint, Kind, List, NodeId, Text, Tree, UnaryOp};
use crate::{Dialect, Span, Statement};

pub struct TreeBuilder<'a, 't> {
    pub tree: &'t mut Tree,
    pub text: Text<'a>,
    pub dialect: &'static Dialect,
    pub statement: Option<Statement<'a>>,
    pub bits: Option<(u128, Span)>,
    /// The first literal or name that is wrong.
    pub error: Option<Diagnostic>,
    /// A bracket was closed by one of another kind, or a comma is left over.
    pub is_malformed: bool,
}

#[derive(Clone, Copy)]
enum Infix {
    Binary(BinaryOp),
    Joint(Joint),
}

impl Infix {
    fn of(kind: Kind) -> Option<(Self, NodeId, NodeId)> {
        match kind {
            Kind::Binary(op, left, right) => Some((Self::Binary(op), left, right)),
            Kind::Joined(joint, left, right) => Some((Self::Joint(joint), left, right)),
            _ => None,
        }
    }

    fn kind(self, left: NodeId, right: NodeId) -> Kind {
        match self {
            Self::Binary(op) => Kind::Binary(op, left, right),
            Self::Joint(joint) => Kind::Joined(joint, left, right),
        }
    }

    /// Higher binds tighter.
    fn precedence(self, dialect: &'static Dialect) -> u8 {
        use BinaryOp::*;
        let (gnu, c) = match self {
            Self::Joint(Joint::Equals) => (0, 0),
            Self::Joint(_) => (1, 1),
            Self::Binary(LogicalOr) => (2, 2),
            Self::Binary(LogicalAnd) => (3, 3),
            Self::Binary(Or | OrNot) => (6, 4),
            Self::Binary(Xor) => (6, 5),
            Self::Binary(And) => (6, 6),
            Self::Binary(Equal | NotEqual) => (4, 7),
            Self::Binary(Less | LessOrEqual | Greater | GreaterOrEqual) => (4, 8),
            Self::Binary(ShiftLeft | ShiftRight) => (7, 9),
            Self::Binary(Add | Subtract) => (5, 10),
            Self::Binary(Multiply | Divide | Remainder) => (7, 11),
        };
        if dialect.c_arithmetic { c } else { gnu }
    }
}

impl TreeBuilder<'_, '_> {
    #[inline(always)]
    pub fn atom(&mut self, token: &Token) -> NodeId {
        let node = self.tree.add(Kind::Word, token.span);
        if !matches!(token.kind, TokenKind::Atom(Atom::Word)) {
            self.literal(node, token);
        }
        node
    }

    /// Handles the common literals in a separate function, so that they need not save registers.
    #[inline(never)]
    fn literal(&mut self, node: NodeId, token: &Token) {
        match token.kind {
            TokenKind::Atom(Atom::Int) if let Some(value) = literal::short_integer(self.text.bytes(token.span)) => {
                self.tree.set_kind(node, Kind::Int(value));
            }
            TokenKind::Atom(Atom::Raw) => self.tree.set_kind(node, Kind::Raw),
            _ => self.any_literal(node, token),
        }
    }

    #[inline(never)]
    fn any_literal(&mut self, node: NodeId, &Token { kind, span }: &Token) {
        let TokenKind::Atom(atom) = kind else { return };
        let kind = match atom {
            Atom::Word => Kind::Word,
            Atom::Int => self.integer(self.text.at(span), span),
            Atom::Char => Kind::Int(literal::character(self.text.at(span)).into()),
            Atom::Float => Kind::Float,
            Atom::Str => Kind::Str,
            Atom::Raw => Kind::Raw,
            Atom::Punct => Kind::Punct(self.text.bytes(span).first().copied().unwrap_or_default()),
            Atom::LocalLabel => self.local_label(self.text.at(span), span),
            Atom::Symbol => {
                let name = symbol_name(self.text.at(span), span);
                match self.text.at(name) {
                    local if is_local_label(local) => self.local_label(local, span),
                    _ => Kind::Symbol(name),
                }
            }
        };
        self.tree.set_kind(node, kind);
    }

    #[cold]
    fn integer(&mut self, text: &str, span: Span) -> Kind {
        let leading_zero = self.dialect.leading_zero;
        if leading_zero == LeadingZero::DoubtfulOctal
            && literal::read_integer(text, true) != literal::read_integer(text, false)
        {
            self.tree.doubtful_octal = Some(span);
        }
        match literal::read_integer(text, leading_zero != LeadingZero::Decimal) {
            Ok(value) => u64::try_from(value).map_or(Kind::BigInt, Kind::Int),
            Err(BadInteger::TooWide) => Kind::BigInt,
            Err(BadInteger::Digit) => self.fail(errors::bad_number(text, span)),
        }
    }

    #[inline(never)]
    fn local_label(&mut self, text: &str, span: Span) -> Kind {
        match label_number(&text[..text.len() - 1], span) {
            Ok(number) => Kind::LocalLabel { number, forward: text.ends_with('f') },
            Err(error) => self.fail(error),
        }
    }

    fn fail(&mut self, error: Diagnostic) -> Kind {
        self.error.get_or_insert(error);
        Kind::Word
    }

    /// The bracket that `open` and `close` should both be.
    #[inline]
    fn pair(&mut self, open: &Token, close: &Token) -> Bracket {
        let bracket = |token: &Token| match token.kind {
            TokenKind::Open(bracket) | TokenKind::Apply(bracket) | TokenKind::Close(bracket) => bracket,
            _ => Bracket::Round,
        };
        self.is_malformed |= bracket(open) != bracket(close);
        bracket(open)
    }

    #[inline]
    pub fn bracketed(&mut self, head: Option<NodeId>, open: &Token, list: List, close: &Token) -> NodeId {
        let bracket = self.pair(open, close);
        match head {
            Some(head) => self.after(head, Kind::Apply(head, bracket, list), close),
            None => self.tree.add(Kind::Group(bracket, list), Span::new(open.span.start, close.span.end)),
        }
    }

    /// A node that reaches from `first` to `last`.
    #[inline]
    pub fn after(&mut self, first: NodeId, kind: Kind, last: &Token) -> NodeId {
        self.tree.add(kind, Span::new(self.tree[first].span.start, last.span.end))
    }

    #[cold]
    pub fn part(&mut self, part: &Token, open: &Token, inner: NodeId, close: &Token) -> NodeId {
        self.pair(open, close);
        let whole = part.span.to(close.span);
        let Some(factor) = scale_factor(self.text.at(part.span)) else {
            return self.tree.add(Kind::Specifier(inner, part.span), whole);
        };
        let factor = factor.parse().map_or(Kind::BigInt, Kind::Int);
        let factor = self.tree.add(factor, part.span);
        let product = self.tree.add(Kind::Binary(BinaryOp::Multiply, factor, inner), whole);
        self.tree.add(Kind::Group(Bracket::Round, List::of(product)), whole)
    }

    pub fn prefixed(&mut self, prefix: &Token, operand: NodeId) -> NodeId {
        let op = if let TokenKind::Prefix(op) = prefix.kind { op } else { UnaryOp::Plus };
        self.tree.add(Kind::Unary(op, operand), prefix.span.to(self.tree[operand].span))
    }

    #[cold]
    pub fn after_gaps(&mut self, list: List, gaps: List, item: NodeId) -> List {
        let rest = self.tree.link(gaps, item, true);
        self.tree.concatenate(list, rest)
    }

    #[cold]
    pub fn gap(&mut self, list: List, comma: &Token) -> List {
        let gap = self.tree.add(Kind::Punct(b','), comma.span);
        self.tree.append(list, gap, true)
    }

    #[inline]
    pub fn chain(&mut self, left: NodeId, infix: &Token, right: NodeId) -> NodeId {
        let op = match infix.kind {
            TokenKind::Binary(op) => Infix::Binary(op),
            TokenKind::Joint(joint) => Infix::Joint(joint),
            _ => Infix::Joint(Joint::Colon),
        };
        if Infix::of(self.tree[left].kind).is_some() {
            self.extend(left, op, right)
        } else {
            self.join(left, op, right)
        }
    }

    #[inline]
    fn join(&mut self, left: NodeId, op: Infix, right: NodeId) -> NodeId {
        self.tree.add(op.kind(left, right), Span::new(self.tree[left].span.start, self.tree[right].span.end))
    }

    /// Adds `op right` to the end of a chain. It recurses once for each level of precedence at most.
    fn extend(&mut self, chain: NodeId, op: Infix, right: NodeId) -> NodeId {
        match Infix::of(self.tree[chain].kind) {
            Some((looser, first, last)) if looser.precedence(self.dialect) < op.precedence(self.dialect) => {
                let span = self.tree[chain].span.to(self.tree[right].span);
                let last = self.extend(last, op, right);
                self.tree.replace(chain, looser.kind(first, last), span);
                chain
            }
            _ => self.join(chain, op, right),
        }
    }
}

/// The name inside `#name` or `` `(name) ``.
pub fn symbol_name(text: &str, span: Span) -> Span {
    if text.starts_with('#') { Span::new(span.start + 1, span.end) } else { Span::new(span.start + 2, span.end - 1) }
}

/// The digits of maxas's `4x` in `4x<offset>`.
pub fn scale_factor(text: &str) -> Option<&str> {
    text.strip_suffix(['x', 'X'])
        .filter(|digits| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit()))
}

pub fn is_local_label(text: &str) -> bool {
    text.strip_suffix(['b', 'f'])
        .is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit()))
}

pub fn label_number(digits: &str, span: Span) -> Result<u32, Diagnostic> {
    digits.parse().map_err(|_| {
        Diagnostic::error("E0002", span, "invalid number for a label")
            .label(format!("expected decimal digits, 0 to {}", u32::MAX))
    })
}
