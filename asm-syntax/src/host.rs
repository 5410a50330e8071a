//! The interface between the reader and its host: the statements that it delivers and the callbacks that it needs.

use crate::diag::{Diagnostic, Result};
use crate::read::Macros;
use crate::tree::{Instruction, List, NodeId, Text, Tree};
use crate::{Dialect, FileId, SourceMap, Span};

/// One statement after expansion. Each label is a statement of its own. The span of a name has no quotes.
#[derive(Debug)]
pub enum Statement<'a> {
    Label(Span),
    NumericLabel(u32, Span),
    /// `name = value`, where the name may be `.`.
    Assignment {
        name: Span,
        value: NodeId,
    },
    Directive(Directive<'a>),
    Instruction(Instruction),
    /// An instruction that did not parse. The error has been reported; the host gets it so that it can reserve its
    /// space.
    BrokenInstruction(Span),
    /// An assignment to this name that did not parse. It has been reported.
    BrokenAssignment(Span),
}

impl Statement<'_> {
    pub(crate) fn items(&self) -> List {
        match *self {
            Self::Assignment { value, .. } => List::of(value),
            Self::Directive(Directive { arguments: Ok(items), .. }) | Self::Instruction(Instruction { items, .. }) => {
                items
            }
            _ => List::EMPTY,
        }
    }
}

#[derive(Debug)]
pub struct Directive<'a> {
    /// As written, with its dot. Also cudasm's `{`, `}` and `d.TYPE`.
    pub name: &'a str,
    pub name_span: Span,
    /// The text after the name, without comments at either end.
    pub rest: Span,
    /// `rest`, parsed. An error has not been reported, so a directive with a syntax of its own can ignore it.
    pub arguments: Result<List>,
}

/// What the reader does after a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// Pass the lines before the one that starts with this directive to [`Host::raw_block`], and skip that line.
    RawUntil(&'static str),
    /// Read nothing more.
    Stop,
}

/// An event for a construct that the reader handled itself. Listings and editors use these.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// `.macro` to `.endm`.
    MacroDefinition { name: Span, whole: Span },
    /// A parameter of a macro or repetition. `whole` spans that macro or repetition.
    Parameter { name: Span, whole: Span },
    /// `definition` is the name in the `.macro` line. The expansion is read next.
    MacroCall { name: Span, whole: Span, definition: Span },
    /// The file is read next.
    Include { name: Span, file: FileId },
    /// Sent only to a host that keeps comments. A trailing comment comes after its statement.
    Comment { span: Span, is_trailing: bool },
}

/// The surroundings of a statement. The tree is cleared before the next one.
pub struct Context<'a> {
    pub tree: &'a mut Tree,
    /// The file or expansion that holds the statement.
    pub text: Text<'a>,
    pub sources: &'a SourceMap,
    /// The whole statement, without comments or a closing `;`. A label has its colon.
    pub span: Span,
    /// How many macro calls, repetitions and includes are open.
    pub depth: usize,
    pub(crate) macros: &'a Macros,
}

impl<'a> Context<'a> {
    /// The macros defined so far, in no order.
    pub fn macro_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.macros.names()
    }
}

/// The user of [`read`](crate::read).
pub trait Host {
    /// Asked before each statement.
    fn dialect(&self) -> &'static Dialect;

    fn statement(&mut self, context: &mut Context, statement: Statement) -> Flow;

    /// Lets the host take the line at `position` without the reader, if it has parsed that already and its first word
    /// is no macro. The result has the position of the line's end.
    fn take_line(
        &mut self,
        _sources: &SourceMap,
        _position: u32,
        _is_macro: impl Fn(Span) -> bool,
    ) -> Option<(u32, Flow)> {
        None
    }

    /// The lines that [`Flow::RawUntil`] asked for are `context.span`; `end` is the closing directive.
    /// Not called for a block that is never closed, which the reader reports.
    fn raw_block(&mut self, context: &mut Context, end: Span);

    /// The value of a condition, a count or a `%` argument, which must be known now.
    fn evaluate(&mut self, context: &mut Context, expression: NodeId) -> Result<i64>;

    /// For `.ifdef`.
    fn is_defined(&self, name: &str) -> bool;

    /// Finds the file that `.include` names at `span`, and gives its path and contents.
    fn include(&mut self, sources: &SourceMap, name: &str, span: Span) -> Result<(String, Vec<u8>)>;

    /// Receives an error from the reader, and returns whether to keep reading.
    fn report(&mut self, diagnostic: Diagnostic) -> bool;

    /// A repetition, from its directive to its `.endr`. Its body is read next.
    fn repetition(&mut self, _whole: Span) {}

    fn keeps_comments(&self) -> bool {
        false
    }

    /// In a dialect with markup, this is called before each line is lexed. `rest` starts at that line. Returns the
    /// spans to replace and their new text, in order.
    fn rewrite(&mut self, _rest: Text) -> Vec<(Span, String)> {
        Vec::new()
    }

    fn observe(&mut self, _sources: &SourceMap, _event: Event) {}
}
