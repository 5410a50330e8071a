//! Takes statements, whether the reader or a streamer gives them, and ends in an [`Assembly`].

use gpuas_syntax::diag::Result;
use gpuas_syntax::tree::{Instruction, NodeId, Text, Tree};
use gpuas_syntax::{Directive, Flow, SourceMap, Span};

use super::block::Held;
use super::conclude::conclude;
use super::directive::{self, Binaries, Environment};
use super::emit::{MAX_OUTPUT, too_large};
use super::hindsight::final_messages;
use super::lookahead::Line;
use super::naming::{self, Naming};
use super::section::Pattern;
use super::transcript::Transcript;
use super::{Arguments, Context, Encoded, Includes};
use crate::backend::{Backend, Key, Selection};
use crate::isa::{Encodings, Expr, Fixup, Pending, TextEncoder};
use crate::{Assembly, Options};

pub(super) struct Session {
    pub cx: Context,
    pub backend: Box<dyn Backend>,
    pub encoder: TextEncoder,
    /// Those of the last instruction, with its expressions stored.
    pub encodings: Encodings<Expr>,
    pub naming: Naming,
    printed: String,
    binaries: Binaries,
}

/// Where a directive finds other files.
pub(super) struct Files<'a> {
    pub sources: &'a SourceMap,
    pub includes: Includes<'a>,
}

impl Session {
    pub fn new(selection: Selection, options: &Options) -> Self {
        let mut cx = Context::new(selection, options);
        let mut backend = (selection.target.backend)(&selection, options);
        if selection.dialect().starts_in_text {
            cx.sections.here();
        }
        cx.symbols.predefine(".gpuas", 1);
        backend.start(&mut cx);
        for (name, value) in &options.defines {
            cx.attempt(|cx| cx.define_from_outside(name, value));
        }
        let encoder = TextEncoder::new(selection.machine);
        Self {
            cx,
            backend,
            encoder,
            encodings: Encodings::default(),
            naming: Naming::default(),
            printed: String::new(),
            binaries: Binaries::default(),
        }
    }

    /// Places the instruction that the encoder has just taken.
    #[inline(always)]
    pub fn place(&mut self, tree: &mut Tree, text: Text, instruction: &Instruction) -> Result<()> {
        for warning in self.encoder.warnings() {
            self.cx.messages.report(warning.clone());
        }
        self.cx.symbols.note_registers(self.cx.selection.machine.chip, self.encoder.registers());
        self.encodings.clear();
        for matched in self.encoder.encodings() {
            let encoding = self.encodings.push(matched.word, matched.bytes);
            for &Fixup { field, value, span, rule } in &matched.fixups {
                let value = match value {
                    Pending::Expression(node) => {
                        self.cx.store(tree, text, node).inspect_err(|_| self.backend.skip(&mut self.cx))?
                    }
                    Pending::Constant(number) => self.cx.symbols.number(number, span),
                };
                encoding.fixups.push(Fixup { field, value, span, rule });
            }
        }
        if self.cx.symbols.has_registers() || self.cx.block.is_some() || self.cx.kernel.is_some() {
            return self.place_with_notes(tree, text, instruction);
        }
        self.backend.emit(&mut self.cx, &Encoded::new(&self.encodings, instruction.span))
    }

    #[inline(never)]
    fn place_with_notes(&mut self, tree: &mut Tree, text: Text, instruction: &Instruction) -> Result<()> {
        let notes = self.notes(tree, text, instruction).inspect_err(|_| self.backend.skip(&mut self.cx))?;
        if self.cx.block.is_some() {
            return self.cx.hold(&self.encodings, instruction.span, notes);
        }
        self.backend.emit(&mut self.cx, &Encoded::new(&self.encodings, instruction.span))?;
        self.cx.keep_notes(notes);
        Ok(())
    }

    /// Whether a line with no symbol means what it would mean alone, and is placed with no notes.
    #[inline]
    pub fn takes_plain_lines(&self) -> bool {
        let Context { symbols, block, .. } = &self.cx;
        !symbols.has_registers() && symbols.named.declarations.is_empty() && block.is_none()
    }

    /// Places a line that was encoded ahead of the reader.
    #[inline]
    pub fn place_line(&mut self, line: &Line) {
        let Self { cx, backend, encodings, .. } = self;
        cx.sections.statement = line.instruction();
        cx.dots.clear();
        cx.symbols.note_registers(cx.selection.machine.chip, line.registers.iter().copied());
        encodings.clear();
        line.encodings().for_each(|(word, bytes)| _ = encodings.push(word, bytes));
        cx.attempt(|cx| backend.emit(cx, &Encoded::new(encodings, line.instruction())));
    }

    /// Places the next instruction of a block that has ended, if one is left, and gives its span.
    #[inline]
    pub fn release(&mut self) -> Option<Span> {
        let Held { encodings, span, notes, mode, dots, .. } = self.cx.released.pop()?;
        let outside = std::mem::replace(&mut self.cx.automatic.mode, mode);
        self.cx.dots = dots;
        let placed = self.backend.emit(&mut self.cx, &Encoded::new(&encodings, span));
        self.cx.attempt(|cx| placed.map(|()| cx.keep_notes(notes)));
        self.cx.automatic.mode = outside;
        Some(span)
    }

    pub fn assignment(&mut self, tree: &Tree, text: Text, span: Span, node: NodeId) -> Result<()> {
        let (cx, name) = (&mut self.cx, text.at(span));
        if name == "." {
            self.backend.flush(cx)?;
            let target = cx.store(tree, text, node)?;
            return cx.emit_org(target, Pattern::ZERO);
        }
        if self.backend.takes_assignments() {
            let value = cx.store(tree, text, node)?;
            return self.backend.assignment(cx, name, span, value);
        }
        let definition = cx.definition(tree, text, node);
        cx.symbols.assign(name, span, definition, false)
    }

    /// Takes note of a directive that names the target. True if nothing else is to be done with it.
    pub fn name_target(&mut self, key: Key, tree: &mut Tree, text: Text, directive: &Directive) -> bool {
        let copy = Directive { arguments: directive.arguments.clone(), ..*directive };
        let mut arguments = Arguments::new(tree, text, copy, self.cx.selection.dialect());
        let checked = self
            .naming
            .note(key, &mut arguments)
            .and_then(|(value, span)| self.naming.check(key, &value, span, &self.cx.selection, &self.cx.options));
        let is_done = checked.is_err() || directive.name.eq_ignore_ascii_case(key.directive());
        self.cx.attempt(|_| checked);
        is_done
    }

    pub fn directive(&mut self, tree: &mut Tree, text: Text, directive: Directive, files: Files) -> Flow {
        let key = naming::key_of(self.cx.options.targets, directive.name);
        if key.is_some_and(|key| self.name_target(key, tree, text, &directive)) {
            return Flow::Continue;
        }
        if let Some(implied) = naming::may_imply(self.cx.options.targets, directive.name) {
            self.naming.tally(implied, directive.name, text.at(directive.rest));
        }
        let lowered;
        let mut name = directive.name;
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            lowered = name.to_ascii_lowercase();
            name = &lowered;
        }
        let mut arguments = Arguments::new(tree, text, directive, self.cx.selection.dialect());
        let result = self.backend.directive(&mut self.cx, name, &mut arguments).unwrap_or_else(|| {
            if key.is_some() {
                arguments.raw();
                return Ok(());
            }
            let mut environment = Environment {
                backend: &mut *self.backend,
                sources: files.sources,
                includes: files.includes,
                printed: &mut self.printed,
                binaries: &mut self.binaries,
            };
            directive::run(&mut self.cx, name, &mut arguments, &mut environment)
        });
        self.cx.attempt(|_| result.and_then(|()| arguments.end()));
        arguments.flow
    }

    /// Everything after the last statement.
    pub fn conclude(&mut self, sources: &SourceMap, transcript: Option<Transcript>) -> Assembly {
        let (printed, binaries) = (std::mem::take(&mut self.printed), std::mem::take(&mut self.binaries).into_paths());
        let mut assembly = Assembly { selection: Some(self.cx.selection), printed, binaries, ..Assembly::default() };
        let mut edits = Vec::new();
        if let Some(span) = self.cx.symbols.overflow {
            self.cx.messages.report(too_large(span, MAX_OUTPUT).note("the names of the symbols alone pass it"));
        } else if !self.cx.messages.is_full() {
            edits = conclude(&mut self.cx, &mut *self.backend, sources, &mut assembly).unwrap_or_default();
        }
        if let Some(transcript) = transcript {
            transcript.conclude(&self.cx, &edits, &mut assembly);
        }
        assembly.numbers = self.cx.plan.numbers.clone().unwrap_or_default();
        assembly.chosen = std::mem::take(&mut self.cx.trace.chosen);
        assembly.diagnostics = final_messages(&mut self.cx, sources);
        assembly
    }
}
