//! The generic tree that the grammar builds, in an arena that is reused for each statement.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(u32);

impl NodeId {
    const NONE: Self = Self(u32::MAX);
}

/// A list of sibling nodes, linked through the nodes themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct List {
    first: NodeId,
    last: NodeId,
}

impl List {
    pub const EMPTY: Self = Self { first: NodeId::NONE, last: NodeId::NONE };

    #[inline]
    pub(crate) fn of(item: NodeId) -> Self {
        Self { first: item, last: item }
    }

    #[inline]
    pub fn first(self) -> Option<NodeId> {
        (self.first != NodeId::NONE).then_some(self.first)
    }

    /// The item of a list that has exactly one.
    #[inline]
    pub fn only(self) -> Option<NodeId> {
        self.first().filter(|&first| first == self.last)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Curly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Plus,
    Minus,
    /// `~`
    Complement,
    /// `!`
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    /// GNU's binary `!`.
    OrNot,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    LogicalAnd,
    LogicalOr,
}

/// Punctuation that ties two nodes together and computes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    /// `offset:4`, `4:7`, `$r0:$r1`; left-associative and looser than any operator.
    Colon,
    /// `$a1++4`, `$ofs1+=4`
    Increment,
    /// `$a1--4`
    Decrement,
    /// `key = value` among the arguments of a directive.
    Equals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A mnemonic, register, modifier or bare symbol: `v0`, `$r1`, `%clock`, `2D`, `.L1`, `.`.
    Word,
    /// Certainly a symbol, with the span of its name: `#name`, `` `(name) ``.
    Symbol(Span),
    /// `1b`, `1f`
    LocalLabel {
        number: u32,
        forward: bool,
    },
    /// An integer or a character literal.
    Int(u64),
    /// An integer of more than 64 bits; its value is in its text.
    BigInt,
    /// Unsigned; its value is in its text, so that it is rounded once. Also `1.0f`, `INF`, `QNAN`.
    Float,
    /// With its quotes and escapes still in its text.
    Str,
    /// A token that only a target can read, such as the control prefix `01:-:-:Y:d`.
    Raw,
    /// A mark that is an item by itself: `@` before a guard, envy's `#`, applegpu's `$`.
    /// A comma stands for an argument of a directive that was left out, as in `.p2align 4,,12`.
    Punct(u8),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    Joined(Joint, NodeId, NodeId),
    /// `(a)`, `[a, b]`, `(mul $r1 $r2)`, `{3,0}`
    Group(Bracket, List),
    /// `neg(v0)`, `s[4:7]`, `c[0x0][0x4]`
    Apply(NodeId, Bracket, List),
    /// `|x|`
    Bars(NodeId),
    /// `FADD.FTZ`, `r1.cache`, `0.5.abs`, with the span of the last suffix and its dot.
    Suffix(NodeId, Span),
    /// `name@rel32@lo`, `32@lo(name)`, with the span of `@rel32@lo` or `32@lo`.
    Specifier(NodeId, Span),
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
    /// Whether a comma stands between this item and the one before it in its list.
    pub after_comma: bool,
    next: NodeId,
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    nodes: Vec<Node>,
    /// A number that is octal here and decimal to other tools, until the reader has warned of it.
    pub(crate) doubtful_octal: Option<Span>,
}

impl Tree {
    #[inline]
    pub fn clear(&mut self) {
        self.nodes.clear();
    }

    #[inline]
    pub fn add(&mut self, kind: Kind, span: Span) -> NodeId {
        let id = NodeId(self.nodes.len() as u32);
        self.nodes.push(Node { kind, span, after_comma: false, next: NodeId::NONE });
        id
    }

    #[inline]
    pub fn append(&mut self, list: List, item: NodeId, after_comma: bool) -> List {
        self.nodes[item.0 as usize].after_comma = after_comma;
        if list.first == NodeId::NONE {
            return List::of(item);
        }
        self.nodes[list.last.0 as usize].next = item;
        List { first: list.first, last: item }
    }

    /// As [`append`](Self::append), for a list that is not empty and an item that is new.
    #[inline]
    pub(crate) fn link(&mut self, list: List, item: NodeId, after_comma: bool) -> List {
        if after_comma {
            self.nodes[item.0 as usize].after_comma = true;
        }
        self.nodes[list.last.0 as usize].next = item;
        List { first: list.first, last: item }
    }

    /// Neither list may be empty.
    pub(crate) fn concatenate(&mut self, front: List, back: List) -> List {
        self.nodes[front.last.0 as usize].next = back.first;
        List { first: front.first, last: back.last }
    }

    #[inline]
    pub fn set_kind(&mut self, id: NodeId, kind: Kind) {
        self.nodes[id.0 as usize].kind = kind;
    }

    #[inline]
    pub(crate) fn replace(&mut self, id: NodeId, kind: Kind, span: Span) {
        let node = &mut self.nodes[id.0 as usize];
        (node.kind, node.span) = (kind, span);
    }

    /// From the start of the first item to the end of the last.
    #[inline]
    pub(crate) fn extent(&self, list: List) -> Option<Span> {
        list.first().map(|first| Span::new(self[first].span.start, self[list.last].span.end))
    }

    /// The innermost node that has this span.
    pub fn find(&self, span: Span) -> Option<NodeId> {
        self.nodes.iter().position(|node| node.span == span).map(|index| NodeId(index as u32))
    }

    /// The item after `item` in its list.
    #[inline]
    pub fn next(&self, item: NodeId) -> Option<NodeId> {
        Some(self[item].next).filter(|&next| next != NodeId::NONE)
    }

    #[inline]
    pub fn items(&self, list: List) -> impl Iterator<Item = NodeId> + '_ {
        std::iter::successors(list.first(), |&item| self.next(item))
    }
}

impl std::ops::Index<NodeId> for Tree {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

/// The text of one buffer, addressed by spans.
#[derive(Clone, Copy, Debug)]
pub struct Text<'a> {
    pub text: &'a str,
    /// The position of the first byte.
    pub base: u32,
}

impl<'a> Text<'a> {
    /// Empty for a span from another buffer.
    #[inline]
    pub fn at(self, span: Span) -> &'a str {
        // This is a third cheaper than `str::get`.
        if let Some((before_end, _)) = self.text.split_at_checked(self.offset(span.end))
            && let Some((_, inside)) = before_end.split_at_checked(self.offset(span.start))
        {
            return inside;
        }
        std::hint::cold_path();
        ""
    }

    /// Cheaper than [`at`](Self::at), which must check that the span cuts no character.
    #[inline]
    pub fn bytes(self, span: Span) -> &'a [u8] {
        self.text.as_bytes().get(self.offset(span.start)..self.offset(span.end)).unwrap_or_default()
    }

    pub fn is_before_bracket(self, span: Span) -> bool {
        self.text.as_bytes().get(self.offset(span.end)) == Some(&b'[')
    }

    #[inline]
    fn offset(self, position: u32) -> usize {
        position.wrapping_sub(self.base) as usize
    }

    /// The part that `span` covers, with the same positions.
    #[inline]
    pub fn slice(self, span: Span) -> Self {
        Self { text: self.at(span), base: span.start }
    }
}

/// An instruction as the grammar sees it: guards, mnemonic and operands in one flat list.
#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub items: List,
    /// Without labels, `@bits(...)`, a closing `;` or a comment.
    pub span: Span,
    /// The mask of a trailing `@bits(MASK)`, and where that stands.
    pub bits: Option<(u128, Span)>,
}
