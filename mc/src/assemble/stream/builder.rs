//! A streamer that takes instructions as forms with values, and rejects a bad call immediately.
//!
//! The calls have no source text to point at. When a message is needed, the calls are written out as a source with one
//! line for each, and that transcript is assembled to produce the message.

use std::sync::Arc;

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::BinaryOp;
use gpuas_syntax::{SourceMap, Span};

use super::calls::{Calls, Reference, data_line};
use super::{Operand, Streamer, TreeBuilder, no_files};
use crate::assemble::run::session_after;
use crate::assemble::symbol::Definition;
use crate::assemble::{Context, Encoded, Expr, Messages, assemble, limits};
use crate::backend::Selection;
use crate::isa::{Fixup, Form, Given, Pending, unsuited};
use crate::{Assembly, Options};

/// The most bytes of data on one line of the transcript, which keeps it within the limits of a source.
const LINE_BYTES: usize = 4096;
/// Where the spans of instructions start. They only have to differ, from each other and from those of statements.
const FIRST_SPAN: u32 = 1 << 31;

pub struct Builder {
    name: String,
    streamer: Streamer,
    calls: Calls,
    /// Whether only assembling the transcript will give the right result.
    needs_transcript: bool,
}

/// The errors for a rejected call.
pub struct Refused {
    pub errors: Vec<Diagnostic>,
    pub sources: SourceMap,
    /// How many lines of the transcript come before the text of `sources`.
    pub lines_before: usize,
}

impl Refused {
    /// For an error in one line of text, which stands at the start of a source map.
    pub fn in_line(name: &str, number: usize, (line, mut error): (String, Diagnostic)) -> Box<Self> {
        let mut sources = SourceMap::new();
        // If the line is too long for the source map, the error has no location.
        let _ = sources.add_file(name, line.into_bytes());
        error.settle_guess(sources.text(error.primary.span));
        Box::new(Self { errors: vec![error], sources, lines_before: number - 1 })
    }
}

type Taken<T = ()> = Result<T, Box<Refused>>;

impl Builder {
    /// `options.target` must name the cpu. Messages call the transcript `name`.
    pub fn new(name: &str, options: &Options) -> Result<Self, String> {
        let shows_text = options.listing || options.expanded || options.debug_info || options.instructions;
        let (name, streamer) = (name.into(), Streamer::new(options)?);
        Ok(Self { name, streamer, calls: Calls::default(), needs_transcript: shows_text })
    }

    fn selection(&self) -> Selection {
        self.streamer.session.cx.selection
    }

    /// The number of a new label, which has no name outside the object.
    pub fn new_label(&mut self) -> u64 {
        let name = format!(".L_built{}", self.calls.references.len());
        self.add_reference(Reference { name: name.into(), specifier: None, addend: 0 })
    }

    /// The number of an operand that names a symbol.
    pub fn symbol(&mut self, name: &str, specifier: Option<&str>, addend: i64) -> Taken<u64> {
        let reference = Reference { name: name.into(), specifier: specifier.map(Into::into), addend };
        let checked =
            reference.with_operand(|operand| TreeBuilder::spelled(self.selection(), operand)).and_then(|_| {
                let values = self.streamer.session.cx.values();
                specifier.map(|specifier| values.find_specifier(specifier, Span::default())).transpose()
            });
        match checked {
            Ok(_) => Ok(self.add_reference(reference)),
            Err(mut error) => {
                (error.primary.span, error.fix) = (Span::default(), None);
                Err(self.refuse((String::new(), error)))
            }
        }
    }

    fn add_reference(&mut self, reference: Reference) -> u64 {
        self.calls.references.push(reference);
        self.calls.references.len() as u64 - 1
    }

    /// The name of a symbol that has no specifier and no addend.
    fn name_of(&self, reference: u64) -> Taken<&str> {
        let is_plain = |own: &&Reference| own.specifier.is_none() && own.addend == 0;
        let found = self.calls.references.get(reference as usize).filter(is_plain);
        Ok(&found.ok_or_else(|| self.no_label())?.name)
    }

    fn no_label(&self) -> Box<Refused> {
        self.refuse((String::new(), unsuited(Span::default(), "this is no label of this builder")))
    }

    /// The register or the number that a name stands for just now.
    pub fn value_of(&self, name: &str) -> Option<Given> {
        let symbols = &self.streamer.session.cx.symbols;
        symbols.register(name).map(|(reg, _)| Given::Register(reg)).or_else(|| {
            match symbols[symbols.find(name)?].definition {
                Definition::Constant(value) => Some(Given::Int(value)),
                _ => None,
            }
        })
    }

    /// Resolves an operand that refers to a symbol. Returns `None` if the reference is not from this builder.
    fn settled(&self, number: u64) -> Option<Given> {
        let reference = self.calls.references.get(number as usize)?;
        Some(match self.value_of(&reference.name).filter(|_| reference.specifier.is_none()) {
            Some(Given::Int(value)) => Given::Int(value.wrapping_add(reference.addend)),
            Some(register) if reference.addend == 0 => register,
            _ => Given::Later(number),
        })
    }

    /// A value that names a parameter or a constant is replaced by what that stands for.
    #[inline]
    pub fn instruction(&mut self, form: &Arc<Form>, values: &mut [Given]) -> Taken {
        let mut is_own = form.machine() == self.selection().machine;
        for value in values.iter_mut() {
            if let Given::Later(number) = *value {
                let settled = self.settled(number);
                is_own &= settled.is_some();
                *value = settled.unwrap_or(*value);
            }
        }
        if !is_own {
            let whole = Span::new(1, 1 + form.template().len() as u32);
            let error = unsuited(whole, "this form or one of its symbols is for another target or builder");
            return Err(self.refuse((form.template().into(), error)));
        }
        if !self.streamer.session.encoder.fill(form, values) {
            return Err(self.refuse(form.refusal(values, &|own| self.calls.reference_text(self.selection(), own))));
        }
        let placed = self.place(form, values);
        if let Some(faults) = self.take_faults(placed) {
            let line = form.line(values, &|own| self.calls.reference_text(self.selection(), own));
            return Err(self.refuse_in_transcript(&line, faults));
        }
        self.calls.add_instruction(form, values);
        Ok(())
    }

    /// Places the instruction that the encoder has just taken.
    #[inline]
    fn place(&mut self, form: &Form, values: &[Given]) -> Result<()> {
        let (session, start) = (&mut self.streamer.session, FIRST_SPAN + self.calls.next_line() as u32);
        let (cx, span) = (&mut session.cx, Span::new(start, start + 1));
        self.needs_transcript |= session.encoder.may_warn() || cx.block.is_some();
        cx.sections.statement = span;
        cx.symbols.note_registers(cx.selection.machine.chip, session.encoder.registers());
        session.encodings.clear();
        for matched in session.encoder.encodings() {
            let encoding = session.encodings.push(matched.word, matched.bytes);
            for &Fixup { field, value, span: hole, rule } in &matched.fixups {
                let value = match (value, form.awaited(hole, values)) {
                    (Pending::Constant(number), _) => cx.symbols.number(number, span),
                    (_, Some(number)) => expression(cx, &self.calls.references[number as usize], span)?,
                    (_, None) => return Err(unsuited(span, "a form cannot name a symbol; give it as an operand")),
                };
                encoding.fixups.push(Fixup { field, value, span, rule });
            }
        }
        session.backend.emit(cx, &Encoded::new(&session.encodings, span))
    }

    pub fn label(&mut self, reference: u64) -> Taken {
        let name = self.name_of(reference)?.to_owned();
        self.statement(|streamer| streamer.label(&name))
    }

    pub fn directive(&mut self, name: &str, arguments: &[Operand]) -> Taken {
        self.statement(|streamer| streamer.directive(name, arguments))
    }

    /// A directive whose one argument is a symbol's value.
    pub fn directive_with_symbol(&mut self, name: &str, reference: u64) -> Taken {
        let start = self.streamer.builder.transcript().len();
        let Some(reference) = self.calls.references.get(reference as usize) else { return Err(self.no_label()) };
        reference.with_operand(|operand| self.streamer.directive(name, &[*operand]));
        self.end_statement(start)
    }

    fn statement(&mut self, give: impl FnOnce(&mut Streamer)) -> Taken {
        let start = self.streamer.builder.transcript().len();
        give(&mut self.streamer);
        self.end_statement(start)
    }

    /// Keeps the statement that the streamer has just been given, unless it caused an error.
    fn end_statement(&mut self, start: usize) -> Taken {
        limits::check_limits(&mut self.streamer.session.cx);
        if let Some(faults) = self.take_faults(Ok(())) {
            let line = self.streamer.builder.take_back(start);
            return Err(self.refuse_in_transcript(line.trim_end(), faults));
        }
        self.calls.add_statement();
        Ok(())
    }

    /// Takes the last call's messages if any is an error. Warnings are dropped, since the transcript reports them
    /// again.
    #[inline]
    fn take_faults(&mut self, outcome: Result<()>) -> Option<Vec<Diagnostic>> {
        let cx = &mut self.streamer.session.cx;
        cx.messages.attempt(outcome);
        if cx.messages.list.is_empty() {
            return None;
        }
        self.needs_transcript = true;
        let messages = std::mem::replace(&mut cx.messages, Messages::new(&cx.options.warnings));
        messages.has_faults().then_some(messages.list)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Taken {
        for piece in bytes.chunks(LINE_BYTES) {
            let session = &mut self.streamer.session;
            let emitted =
                session.backend.flush(&mut session.cx).and_then(|()| session.cx.emit_bytes(piece, Span::default()));
            if let Some(faults) = self.take_faults(emitted) {
                return Err(self.refuse_in_transcript(&data_line(piece.iter().copied()), faults));
            }
            self.calls.add_bytes(piece);
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, fault: (String, Diagnostic)) -> Box<Refused> {
        Refused::in_line(&self.name, self.calls.next_line(), fault)
    }

    /// Reports a call that is invalid in the context of earlier calls. The errors in `found` have no locations, and are
    /// used only if the transcript's line gives no error.
    #[cold]
    fn refuse_in_transcript(&mut self, line: &str, mut found: Vec<Diagnostic>) -> Box<Refused> {
        let transcript = self.transcript();
        // The failed call may have changed some state, so rebuild the session.
        self.streamer.session = session_after(&transcript, self.selection(), &self.streamer.session.cx.options);
        self.needs_transcript = true;
        let start = transcript.len() as u32;
        let Assembly { mut diagnostics, sources, .. } = self.assemble(transcript + line);
        let is_the_same = |error: &Diagnostic| found.iter().any(|own| own.message == error.message);
        diagnostics.retain(|error| error.primary.span.start > start && is_the_same(error));
        if !diagnostics.is_empty() {
            return Box::new(Refused { errors: diagnostics, sources, lines_before: 0 });
        }
        let mut error = found.swap_remove(found.iter().position(|error| error.group.is_none()).unwrap_or(0));
        (error.primary.span, error.fix, error.secondary) = (Span::new(1, 1 + line.len() as u32), None, Vec::new());
        self.refuse((line.into(), error))
    }

    fn transcript(&self) -> String {
        self.calls.transcript(self.selection(), self.streamer.builder.transcript())
    }

    fn assemble(&self, transcript: String) -> Assembly {
        assemble(&self.name, transcript.into_bytes(), &self.streamer.session.cx.options, &mut no_files)
    }

    pub fn finish(mut self) -> Assembly {
        if !self.needs_transcript {
            let session = &mut self.streamer.session;
            limits::check_limits(&mut session.cx);
            // If a second pass is needed, assembling the transcript does it.
            session.cx.can_read_again = true;
            let assembly = session.conclude(&SourceMap::new(), None);
            if assembly.diagnostics.is_empty() && !session.cx.plan.has_grown {
                return assembly;
            }
        }
        self.assemble(self.transcript())
    }
}

fn expression(cx: &mut Context, reference: &Reference, span: Span) -> Result<Expr> {
    cx.symbols.waiting_values += 1;
    let symbol = cx.symbols.mention(&reference.name, span);
    let mut value = cx.symbols.symbol_expr(symbol, span);
    if let Some(specifier) = &reference.specifier {
        value = cx.specified(value, specifier)?;
    }
    if reference.addend != 0 {
        let addend = cx.symbols.number(reference.addend, span);
        value = cx.symbols.binary(BinaryOp::Add, value, addend);
    }
    Ok(value)
}
