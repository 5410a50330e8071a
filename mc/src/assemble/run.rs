//! One reading of the source, from its statements to an [`Assembly`].

use gpuas_objfmt::SectionId;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Instruction, NodeId, Text, Tree};
use gpuas_syntax::{Context as Line, Dialect, Directive, Event, FileId, Flow, Host, SourceMap, Span, Statement};

use super::directive::{self, Environment};
use super::naming::{self, Naming};
use super::section::{Pattern, Position};
use super::symbol::Definition;
use super::transcript::Transcript;
use super::{Arguments, Context, Encoded, Includes, quoted, reported, suggest_among};
use crate::isa::Encoder;
use crate::target::{Backend, Key, Selection};
use crate::{Assembly, Meaning, Options};

pub(super) struct Run<'a> {
    pub sources: &'a mut SourceMap,
    pub main: FileId,
    pub options: &'a Options,
    pub includes: &'a mut dyn FnMut(&str, &str) -> Result<(String, Vec<u8>), String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Assemble,
    /// Heeds only what can decide which directives name the target.
    FindTarget,
}

pub(super) struct Outcome {
    pub assembly: Assembly,
    pub naming: Naming,
    /// False if errors ended the reading early.
    pub is_whole: bool,
}

struct Reader<'a> {
    cx: Context,
    backend: Box<dyn Backend>,
    encoder: Encoder,
    purpose: Purpose,
    naming: Naming,
    includes: Includes<'a>,
    transcript: Option<Transcript>,
    printed: String,
    binaries: Vec<String>,
}

impl Run<'_> {
    pub fn read(&mut self, selection: Selection, purpose: Purpose) -> Outcome {
        let options = self.options;
        let mut reader = Reader {
            cx: Context::new(selection, options),
            backend: (selection.target.backend)(&selection, options),
            encoder: Encoder::new(selection.machine),
            purpose,
            naming: Naming::default(),
            includes: self.includes,
            transcript: Transcript::wanted(options),
            printed: String::new(),
            binaries: Vec::new(),
        };
        if selection.dialect() == Dialect::Llvm {
            reader.cx.here();
        }
        reader.backend.start(&mut reader.cx);
        for (name, value) in &options.defines {
            reader.cx.attempt(|cx| cx.define_from_outside(name, value));
        }
        gpuas_syntax::read(self.sources, self.main, &mut reader);

        let Reader { mut cx, mut backend, naming, transcript, printed, binaries, .. } = reader;
        let is_whole = !cx.messages.is_full();
        let mut assembly = Assembly { selection: Some(selection), printed, binaries, ..Assembly::default() };
        if purpose == Purpose::Assemble {
            cx.conclude(&mut *backend, self.sources, &mut assembly);
            if let Some(transcript) = transcript {
                transcript.conclude(&cx, &mut assembly);
            }
            assembly.diagnostics = cx.messages.into_sorted(self.sources);
        }
        Outcome { assembly, naming, is_whole }
    }
}

impl Context {
    /// `-D name=value`.
    fn define_from_outside(&mut self, name: &str, value: &str) -> Result<()> {
        let (mut tree, text, dialect) = (Tree::default(), Text { text: value, base: 1 }, self.dialect());
        let value = self.parser.expression(dialect, text, &mut tree).and_then(|node| self.known(&tree, text, node));
        let refuse = |error: Diagnostic| {
            let message = format!("cannot define {} as {}: {}", quoted(name), quoted(text.text), error.message);
            Diagnostic::error(error.code, Span::default(), message)
        };
        self.assign(name, Span::default(), value.map(Definition::Constant).map_err(refuse), false)
    }

    /// Everything after the last statement.
    pub(super) fn conclude(&mut self, backend: &mut dyn Backend, sources: &SourceMap, assembly: &mut Assembly) {
        if self.messages.is_full() {
            return;
        }
        self.attempt(|cx| backend.flush(cx));
        self.attempt(|cx| backend.end(cx));
        if let Some(kernel) = &self.kernel {
            let (span, message) = (kernel.span, format!("kernel `{}` is never ended", kernel.name));
            self.report(Diagnostic::error("E0340", span, message).label("this has no `.endkernel`"));
            self.attempt(|cx| cx.end_kernel(backend, span));
        }
        self.define_section_names();
        let flat: Vec<SectionId> = self.flat_sections().map_err(|error| self.report(error)).unwrap_or_default();
        self.assign_addresses(&flat);
        self.warn_left_out(&flat);
        if !self.lay_out(backend) {
            return;
        }
        if self.debug.has_output() {
            self.attempt(|cx| cx.write_debug_sections(sources));
            if !self.lay_out(backend) {
                return;
            }
        }
        self.check_variables();
        self.fill_sections(backend);
        let mut is_flat = vec![false; self.sections.all.len()];
        flat.iter().for_each(|id| is_flat[id.0 as usize] = true);
        self.apply_fixups(backend, &|id| is_flat.get(id.0 as usize) == Some(&true));
        self.settle_places();
        let mut object = self.build_object(backend);
        if !self.has_failed() {
            self.attempt(|cx| backend.finish(cx, &mut object));
        }
        assembly.flat = self.flatten(&object, &flat).map_err(|error| self.report(error)).unwrap_or_default();
        assembly.object = object;
        assembly.labels = self.placed_labels();
        assembly.kernels = self.kernels.clone();
        assembly.instructions = std::mem::take(&mut self.placed);
    }
}

impl Reader<'_> {
    #[inline]
    fn instruction(&mut self, line: &mut Line, instruction: &Instruction) -> Result<()> {
        if let Err(error) = self.encoder.encode(line.tree, line.text, instruction, &self.cx) {
            return Err(self.refuse_instruction(line, error));
        }
        for warning in self.encoder.take_warnings() {
            self.cx.report(warning);
        }
        self.cx.note_registers(self.encoder.registers());
        let encodings = self.encoder.encodings();
        let encoded = Encoded { encodings, tree: line.tree, text: line.text, span: instruction.span, raw: false };
        self.backend.emit(&mut self.cx, &encoded)
    }

    #[cold]
    fn refuse_instruction(&mut self, line: &Line, mut error: Diagnostic) -> Diagnostic {
        self.backend.skip(&mut self.cx);
        if error.code == "E0101" {
            let word = line.text.at(error.primary.span);
            let dotted = format!(".{word}");
            let directive = || directive::names(&self.cx).find(|&name| name == dotted);
            let known = error.fix.as_ref().map(|fix| fix.replacement.clone());
            let nearest = suggest_among(word, line.macro_names().chain(known.as_deref()));
            if let Some(name) = directive().or(nearest.filter(|&name| Some(name) != known.as_deref())) {
                error = error.did_you_mean(Some(name));
            }
        }
        self.cx.recognize(error, line.text.at(line.span))
    }

    fn assignment(&mut self, line: &mut Line, span: Span, node: NodeId) -> Result<()> {
        let (cx, name) = (&mut self.cx, line.text.at(span));
        if name == "." {
            self.backend.flush(cx)?;
            let target = cx.store(line.tree, line.text, node)?;
            return cx.emit_org(target, Pattern::ZERO);
        }
        if self.backend.takes_assignments() {
            let value = cx.store(line.tree, line.text, node)?;
            return self.backend.assignment(cx, name, span, value);
        }
        let definition = cx.definition(line.tree, line.text, node);
        cx.assign(name, span, definition, false)
    }

    fn directive(&mut self, line: &mut Line, directive: Directive) -> Flow {
        let lowered;
        let mut name = directive.name;
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            lowered = name.to_ascii_lowercase();
            name = &lowered;
        }
        let key = naming::key_of(name);
        if let Some(key) = key {
            let copy = Directive { arguments: directive.arguments.clone(), ..directive };
            let mut arguments = Arguments::new(line.tree, line.text, copy, self.cx.dialect());
            let checked = self.naming.note(key, &mut arguments).and_then(|(value, span)| {
                self.naming.check(key, &value, span, &self.cx.selection, &self.cx.options.target)
            });
            if checked.is_err() || key != Key::Triple {
                self.cx.attempt(|_| checked);
                return Flow::Continue;
            }
        }
        if self.purpose == Purpose::FindTarget && !matches!(name, ".set" | ".equ" | ".equiv" | ".end") {
            return Flow::Continue;
        }
        let mut arguments = Arguments::new(line.tree, line.text, directive, self.cx.dialect());
        let result = self.backend.directive(&mut self.cx, name, &mut arguments).unwrap_or_else(|| {
            if key.is_some() {
                arguments.raw();
                return Ok(());
            }
            let mut environment = Environment {
                backend: &mut *self.backend,
                sources: line.sources,
                includes: self.includes,
                printed: &mut self.printed,
                binaries: &mut self.binaries,
            };
            directive::run(&mut self.cx, name, &mut arguments, &mut environment)
        });
        self.cx.attempt(|_| result.and_then(|()| arguments.end()));
        arguments.flow
    }

    /// Where the next byte goes, without making a section for it.
    fn position(&self) -> Option<Position> {
        self.cx.sections.current().map(|part| self.cx.sections.end_of(part))
    }
}

impl Host for Reader<'_> {
    #[inline]
    fn dialect(&self) -> Dialect {
        self.cx.dialect()
    }

    #[inline]
    fn statement(&mut self, line: &mut Line, statement: Statement) -> Flow {
        self.cx.statement = line.span;
        let is_label = matches!(statement, Statement::Label(_) | Statement::NumericLabel(..));
        let mut flow = Flow::Continue;
        let result = match statement {
            Statement::Instruction(_) if self.purpose == Purpose::FindTarget => Ok(()),
            Statement::Instruction(instruction) => self.instruction(line, &instruction),
            Statement::Label(span) => self.cx.label(line.text.at(span), span),
            Statement::NumericLabel(number, span) => {
                let (symbol, here) = (self.cx.symbols.next_numbered(number, span), self.cx.here());
                self.cx.define(symbol, Definition::Label(here), span)
            }
            Statement::Assignment { name, value } => self.assignment(line, name, value),
            Statement::Directive(directive) => {
                flow = self.directive(line, directive);
                Ok(())
            }
            Statement::BrokenInstruction(span) => {
                self.backend.skip(&mut self.cx);
                self.cx.recognize_last(line.text.at(span), span);
                Ok(())
            }
            Statement::BrokenAssignment(name) => self.cx.assign(line.text.at(name), name, Err(reported()), false),
        };
        self.cx.attempt(|_| result);
        if self.transcript.is_some() {
            let label = self.position().filter(|_| is_label);
            self.transcript.iter_mut().for_each(|transcript| transcript.statement(&mut self.cx, line, label));
        }
        if self.cx.messages.is_full() && self.purpose == Purpose::Assemble { Flow::Stop } else { flow }
    }

    fn raw_block(&mut self, line: &mut Line, end: Span) {
        self.cx.attempt(|cx| self.backend.block(cx, line.text.at(line.span), line.span));
        if let Some(transcript) = &mut self.transcript {
            transcript.block(&mut self.cx, line, end);
        }
    }

    fn evaluate(&mut self, line: &mut Line, expression: NodeId) -> Result<i64> {
        self.cx.known(line.tree, line.text, expression)
    }

    fn is_defined(&self, name: &str) -> bool {
        let symbols = &self.cx.symbols;
        symbols.register(name).is_some() || symbols.find(name).is_some_and(|symbol| self.cx.is_defined(symbol))
    }

    fn include(&mut self, sources: &SourceMap, name: &str, span: Span) -> Result<(String, Vec<u8>)> {
        directive::load(self.includes, sources, name, span)
    }

    fn report(&mut self, diagnostic: Diagnostic) -> bool {
        self.cx.report(diagnostic);
        !self.cx.messages.is_full() || self.purpose == Purpose::FindTarget
    }

    fn observe(&mut self, sources: &SourceMap, event: Event) {
        match event {
            Event::MacroDefinition { name, whole } => {
                self.cx.note_definition(sources.text(name), name, Meaning::Macro { whole })
            }
            Event::Include { name, file } => self.cx.note_definition(sources.text(name), name, Meaning::Include(file)),
            Event::MacroCall { whole, .. } => self.transcript.iter_mut().for_each(|transcript| transcript.call(whole)),
        }
    }
}
