//! The streamer, which takes instructions, labels and data from a compiler without parsing text.

mod builder;
mod calls;
mod operand;

pub use builder::{Builder, Refused};
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Instruction, List, NodeId, Text, Tree};
use gpuas_syntax::{Directive, Flow, SourceMap, Span};
pub use operand::Operand;
use operand::TreeBuilder;

use super::Values;
use super::session::{Files, Session};
use crate::isa::{Reg, Scope};
use crate::{Assembly, Options};

/// Each call is one statement. Mistakes are kept for [`Self::finish`], and point into a transcript of the calls that
/// has one line for each.
pub struct Streamer {
    session: Session,
    builder: TreeBuilder,
}

/// Adds the registers of the statement, which stand in its tree under their printed names.
struct WithRegisters<'a> {
    values: Values<'a>,
    text: Text<'a>,
    registers: &'a [(Span, Reg)],
}

impl Scope for WithRegisters<'_> {
    fn constant(&self, tree: &Tree, text: Text, node: NodeId) -> Result<Option<i64>> {
        self.values.constant(tree, text, node)
    }

    fn register(&self, name: &str) -> Option<Reg> {
        let given = self.registers.iter().find(|&&(span, _)| self.text.at(span) == name);
        given.map(|&(_, register)| register).or_else(|| self.values.register(name))
    }

    fn unknown(&self, tree: &Tree, text: Text, node: NodeId) -> Diagnostic {
        self.values.unknown(tree, text, node)
    }
}

pub(super) fn no_files(_: &str, _: &str) -> Result<(String, Vec<u8>), String> {
    Err("a streamer reads no files".into())
}

impl Streamer {
    /// `options.target` must name the cpu. The error is a sentence for the user.
    pub fn new(options: &Options) -> Result<Self, String> {
        let selection = options.target.resolve(options.targets)?;
        Ok(Self { session: Session::new(selection, options), builder: TreeBuilder::new(selection) })
    }

    /// The register that the syntax spells as one word, such as `v0`, `vcc`, `$r0d` or `P0`. Its index and count can
    /// then be changed.
    pub fn register(&self, name: &str) -> Option<Reg> {
        let machine = self.session.cx.selection.machine;
        machine.register(name.as_bytes())
    }

    fn statement(&mut self, write: impl FnOnce(&mut Session, &mut TreeBuilder) -> Result<()>) {
        if !self.session.cx.messages.is_full() {
            self.session.cx.dots.clear();
            let result = self.builder.begin_line().and_then(|()| write(&mut self.session, &mut self.builder));
            self.session.cx.attempt(|_| result);
            while self.session.release().is_some() {}
            self.builder.end_line();
        }
    }

    /// `mnemonic` includes the dotted modifiers, if the syntax has them.
    pub fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) {
        self.prefixed(&[], mnemonic, operands);
    }

    /// An instruction with something before its mnemonic, such as a guard or a control code.
    pub fn prefixed(&mut self, prefix: &[Operand], mnemonic: &str, operands: &[Operand]) {
        self.statement(|session, builder| {
            let encoded = builder.instruction(prefix, mnemonic, operands).and_then(|items| {
                let instruction = Instruction { items, span: builder.line(), bits: None };
                let (tree, text, registers) = builder.parts();
                session.cx.sections.statement = instruction.span;
                session.encoder.encode(
                    tree,
                    text,
                    &instruction,
                    &WithRegisters { values: session.cx.values(), text, registers },
                )?;
                Ok(instruction)
            });
            let instruction = encoded.inspect_err(|_| session.backend.skip(&mut session.cx))?;
            let (tree, text, _) = builder.parts();
            session.place(tree, text, &instruction)
        });
    }

    pub fn label(&mut self, name: &str) {
        self.statement(|session, builder| {
            let span = builder.label(name)?;
            session.cx.label(name, span)
        });
    }

    /// Any directive of the assembler or the target that stands on one line, such as `.long`, `.section` or `.kernel`.
    pub fn directive(&mut self, name: &str, arguments: &[Operand]) {
        self.statement(|session, builder| {
            let (name_span, rest, arguments): (Span, Span, List) = builder.directive(name, arguments)?;
            session.cx.sections.statement = builder.line();
            let (tree, text, _) = builder.parts();
            let directive = Directive { name, name_span, rest, arguments: Ok(arguments) };
            match session.directive(
                tree,
                text,
                directive,
                Files { sources: &SourceMap::new(), includes: &mut no_files },
            ) {
                Flow::Continue => Ok(()),
                _ => Err(Diagnostic::error("E0321", name_span, format!("`{name}` needs a source file"))
                    .label("a streamer takes only directives of one line")),
            }
        });
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        // Short lines keep the transcript within the limits of a source.
        for piece in bytes.chunks(4096) {
            self.directive(".ascii", &[Operand::String(piece)]);
        }
    }

    /// Lays out the code. Messages call the transcript `name`.
    pub fn finish(mut self, name: &str) -> Assembly {
        let mut sources = SourceMap::new();
        if let Err(error) = sources.add_file(name, self.builder.into_transcript().into_bytes()) {
            return Assembly::refused(Diagnostic::error("E0324", Span::default(), error.to_string()));
        }
        let assembly = self.session.conclude(&sources, None);
        Assembly { sources, ..assembly }
    }
}
