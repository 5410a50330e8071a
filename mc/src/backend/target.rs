//! What the assembler needs to know about a target.

use gpuas_objfmt::Object;
use gpuas_syntax::diag::Group;

use super::pipeline::Pipeline;
use super::{Backend, Image, Loader, Resolve, Selection, Setting};
use crate::flow::Flow;
use crate::isa::{Chip, Inst, Isa};
use crate::{Assembly, Options};

/// The targets that a program is built with.
#[derive(Clone, Copy, Default)]
pub struct Targets(pub &'static [&'static Target]);

impl Targets {
    pub fn iter(self) -> impl Iterator<Item = &'static Target> + Clone {
        self.0.iter().copied()
    }
}

impl std::fmt::Debug for Targets {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_list().entries(self.iter().map(|target| target.name)).finish()
    }
}

/// Written as `Target { flow: .., ..Target::new(..) }`.
pub struct Target {
    /// As messages name it: "AMD GCN".
    pub name: &'static str,
    pub isa: &'static Isa,
    /// Makes the state for one assembly.
    pub backend: fn(&Selection, &Options) -> Box<dyn Backend>,

    /// The stage when none is named; otherwise the first.
    pub default_stage: Option<&'static str>,
    pub triples: Option<Triples>,
    /// At most five, in the order in which they are printed.
    pub settings: &'static [Setting],
    pub implied: Option<super::Implied>,
    /// The directives that [`super::Emitter::directive`] handles, in one list for each part of the target.
    pub directives: &'static [&'static [&'static str]],
    /// As written: `@rel32@lo`, `32@lo`.
    pub specifiers: &'static [Specifier],
    pub functions: &'static [Function],
    /// Symbols that a loader defines, which may be used without a declaration.
    pub externals: &'static [&'static str],
    /// The names that `.override` takes in a kernel.
    pub overrides: &'static [&'static str],
    pub formats: &'static [Format],
    /// Whether raw binary output is assumed to be loaded at address 0. Otherwise a label's address needs a base.
    pub flat_at_zero: bool,
    /// Whether automatic mode inserts instructions, so that the size of its code is open until layout.
    pub waits_are_instructions: bool,
    /// The size of a `ptr` parameter.
    pub pointer_bytes: u8,
    /// The relocation types that `.reloc` takes by name.
    pub relocations: &'static [(&'static str, u32)],
    /// Lays an object out at an address, and applies its relocations.
    pub load: fn(&Object, u64, Resolve) -> Result<Image, gpuas_objfmt::Error>,
    /// Recognises the mnemonics and modifiers of related chips, which are not typos and so get no spelling suggestion.
    /// It is also called for a mnemonic that this chip has, when only another chip accepts the line.
    pub missing: fn(chip: &Chip, mnemonic: &str) -> Option<Missing>,
    /// The mnemonic that does the same with a longer immediate. It need not exist.
    pub wider: fn(chip: &Chip, mnemonic: &str) -> Option<String>,
    /// What to do about an operand that only some other instruction takes.
    pub misplaced: fn(chip: &Chip, operand: &str) -> Option<&'static str>,
    /// Where control goes after an instruction.
    pub flow: fn(&Chip, &Inst) -> Flow,
    pub pipeline: &'static Pipeline,
    pub groups: &'static [Group],
}

impl Target {
    pub fn directive_names(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.directives.iter().copied().flatten().copied()
    }

    pub const fn new(
        name: &'static str,
        isa: &'static Isa,
        pipeline: &'static Pipeline,
        backend: fn(&Selection, &Options) -> Box<dyn Backend>,
    ) -> Self {
        Self {
            name,
            isa,
            pipeline,
            backend,
            default_stage: None,
            triples: None,
            settings: &[],
            implied: None,
            directives: &[],
            specifiers: &[],
            functions: &[],
            externals: &[],
            overrides: &[],
            formats: &[],
            flat_at_zero: true,
            waits_are_instructions: false,
            pointer_bytes: 8,
            relocations: &[],
            load: |object, address, resolve| Loader::NO_RELOCATIONS.relocate(object, address, resolve),
            flow: |_, _| Flow::NEXT,
            missing: |_, _| None,
            wider: |_, _| None,
            misplaced: |_, _| None,
            groups: &[],
        }
    }
}

/// Why a mnemonic is not among a target's.
pub struct Missing {
    /// A sentence for the user.
    pub why: String,
    /// This target's name for the very same instruction, with the same operands. Editors apply it as a fix.
    pub renamed: Option<String>,
}

impl Missing {
    pub fn because(why: impl Into<String>) -> Self {
        Self { why: why.into(), renamed: None }
    }
}

/// For a target whose objects come in flavours.
pub struct Triples {
    /// The first is the default.
    pub names: &'static [&'static str],
    /// Directives whose one argument is a quoted triple, perhaps with a cpu. They also reach [`super::Emitter::directive`].
    pub directives: &'static [&'static str],
    pub parse: ParseTriple,
}

/// Gives one of [`Triples::names`], and the cpu if the text ends in one.
pub type ParseTriple = fn(&str) -> Option<(&'static str, Option<&str>)>;

/// A mark on a symbol that chooses its relocation.
pub struct Specifier {
    pub name: &'static str,
    /// The specifier's effect on a plain number or a known address, if that is meaningful.
    pub apply: Option<fn(i64) -> i64>,
}

/// A function in expressions, such as `max(a, b)`.
pub struct Function {
    pub name: &'static str,
    /// `None` for one or more.
    pub arguments: Option<u8>,
    /// The error is a sentence for the user.
    pub call: fn(&Chip, &[i64]) -> Result<i64, &'static str>,
}

/// An output format of the target's own.
pub struct Format {
    /// As `--format` takes it.
    pub name: &'static str,
    pub summary: &'static str,
    /// The error is a sentence for the user.
    pub write: fn(&Assembly) -> Result<Vec<u8>, String>,
}
