//! The result of assembling.

use gpuas_objfmt::{Object, SectionId};
use gpuas_syntax::diag::{Diagnostic, Severity};
use gpuas_syntax::{FileId, SourceMap, Span};

use crate::Kernel;
use crate::assemble::FIRST_DECLARED;
use crate::backend::Selection;
use crate::hazard::Mode;
use crate::isa::Reg;

/// After an error only `diagnostics` and `sources` are complete; the rest holds what could be made of the good lines.
#[derive(Default)]
pub struct Assembly {
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    /// Resolves every span, and lists the files that were read.
    pub sources: SourceMap,
    /// `None` if no target could be chosen.
    pub selection: Option<Selection>,
    pub object: Object,
    /// [`crate::Options::format`], or else the one that the source asks for, if any.
    pub format: &'static str,
    pub kernels: Vec<Kernel>,
    /// The raw binary output, if it was asked for.
    pub flat: Vec<u8>,
    /// All labels in order of definition, including those that the object leaves out.
    pub labels: Vec<Label>,
    /// In source order.
    pub instructions: Vec<Placed>,
    /// One row for each statement, in source order.
    pub listing: Vec<ListingRow>,
    /// In source order.
    pub comments: Vec<Comment>,
    /// Each operand whose register gpuas allocated, with that register. It is filled along with `definitions`.
    pub chosen: Vec<(Span, Reg)>,
    /// The number allocated to each declared register.
    pub(crate) numbers: Vec<u16>,
    /// The object as it was before the source had it linked, if instructions were asked for.
    pub(crate) unlinked: Option<Object>,
    /// The source after macros, repetitions, conditions and includes.
    pub expanded: String,
    /// In source order.
    pub definitions: Vec<Definition>,
    /// The paths of the files that `.incbin` read.
    pub binaries: Vec<String>,
    /// What `.print` wrote.
    pub printed: String,
}

impl Assembly {
    pub(crate) fn refused(error: Diagnostic) -> Self {
        Self { diagnostics: vec![error], ..Self::default() }
    }

    /// Wraps an object that was read from a file, and so has no source.
    pub fn of_object(selection: Selection, object: Object, kernels: Vec<Kernel>) -> Self {
        Self { selection: Some(selection), object, kernels, ..Self::default() }
    }

    /// The object to which the instructions and the rows of the listing refer.
    pub fn code_object(&self) -> &Object {
        self.unlinked.as_ref().unwrap_or(&self.object)
    }

    /// The registers that a name refers to. The registers of a declared range may not be consecutive.
    pub fn registers_named(&self, reg: Reg) -> Vec<Reg> {
        let Some(first) = reg.index.checked_sub(FIRST_DECLARED) else { return vec![reg] };
        let numbers = self.numbers.get(first.into()..usize::from(first) + usize::from(reg.count)).unwrap_or_default();
        numbers.chunk_by(|&a, &b| a + 1 == b).map(|run| Reg::new(reg.class, run[0], run.len() as u8)).collect()
    }

    pub fn failed(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// In envy syntax a local label has its full name, such as `__main_loop`.
    pub name: String,
    pub section: SectionId,
    pub offset: u64,
    /// The offset plus the section's address, if it has one.
    pub address: u64,
    pub span: Span,
}

/// The location of an emitted instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placed {
    pub section: SectionId,
    pub offset: u32,
    pub bytes: u8,
    pub span: Span,
    pub mode: Mode,
    /// The metadata that its text specifies, in the format of [`crate::isa::Isa::metadata_of`].
    pub metadata: u32,
    /// Automatic mode is to choose its metadata.
    pub is_open: bool,
    /// Automatic mode put it before the instruction at `span`.
    pub is_added: bool,
}

/// The bytes that one statement made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListingRow {
    pub span: Span,
    /// `None` if the statement has no place: it is neither a label nor the source of any bytes.
    pub section: Option<SectionId>,
    pub offset: u64,
    pub length: u64,
    /// The text of what the assembler added by itself here, in place of the statement's.
    pub added: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Comment {
    /// The span includes the comment delimiters.
    pub span: Span,
    /// Whether a statement stands before it on its line.
    pub is_trailing: bool,
    /// How many rows of the listing come before it.
    pub row: usize,
}

/// A name that the source defines.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The span of the name.
    pub span: Span,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// With its address, or its offset in a section that has none.
    Label(Option<u64>),
    Value(Option<i64>),
    Float(f64),
    Register(Reg),
    Kernel,
    Macro {
        whole: Span,
    },
    Include(FileId),
}
