//! One reading of a source.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{Instruction, NodeId, Text};
use gpuas_syntax::{Context as Line, Dialect, Directive, Event, FileId, Flow, Host, SourceMap, Span, Statement};

use super::lookahead::{self, Lookahead};
use super::naming::{self, Naming};
use super::plan::Plan;
use super::session::{Files, Session};
use super::stream::no_files;
use super::symbol::Definition;
use super::transcript::Transcript;
use super::{Includes, Messages, automatic, directive, limits, recognize, reported};
use crate::backend::Selection;
use crate::{Assembly, Meaning, Options};

pub(super) struct Run<'a> {
    pub sources: &'a mut SourceMap,
    pub main: FileId,
    pub options: &'a Options,
    pub includes: Includes<'a>,
}

pub(super) struct Outcome {
    pub assembly: Assembly,
    pub naming: Naming,
    /// False if errors ended the reading early.
    pub is_whole: bool,
}

struct SessionHost<'a, 'b> {
    session: Session,
    includes: Includes<'a>,
    lookahead: Option<Lookahead<'b>>,
    /// Heeds only what can decide which directives name the target.
    only_seeks_target: bool,
    transcript: Option<Transcript>,
}

impl Run<'_> {
    /// Reads the source once, unless a condition or a count in it depends on what automatic mode inserts, or its
    /// [`Plan`] grows.
    pub fn assemble(&mut self, selection: Selection) -> Outcome {
        const MAX_READINGS: usize = 16;
        let (mut settled, mut plan, mut readings) = (Vec::new(), Plan::default(), 0);
        loop {
            let outcome = self.read(selection, &mut settled, &mut plan);
            readings += 1;
            let is_settled = outcome.assembly.diagnostics.iter().all(|message| message.code != automatic::UNSETTLED);
            // A plan can grow only a few times, and a reading that grew it is of no use.
            if !plan.has_grown && (is_settled || readings >= MAX_READINGS) {
                return outcome;
            }
        }
    }

    fn read(&mut self, selection: Selection, settled: &mut Vec<i64>, plan: &mut Plan) -> Outcome {
        let (mut session, transcript) = (Session::new(selection, self.options), Transcript::wanted(self.options));
        session.cx.automatic.settled = std::mem::take(settled);
        session.cx.symbols.named.numbers.clone_from(&plan.numbers);
        (session.cx.plan, session.cx.can_read_again) = (std::mem::take(plan).next_reading(), true);
        let file = self.sources.file(self.main);
        let (text, base) = (file.shared_text(), file.span(0..0).start);
        // A transcript needs to see every statement.
        let source = Text { text: if transcript.is_some() { "" } else { &text }, base };
        let (mut session, transcript) = lookahead::with(selection.machine, source, |lookahead| {
            let mut reader = SessionHost { lookahead, transcript, ..SessionHost::new(session, self.includes) };
            gpuas_syntax::read(self.sources, self.main, &mut reader);
            (reader.session, reader.transcript)
        });
        let is_whole = !session.cx.messages.is_full();
        let assembly = session.conclude(self.sources, transcript);
        (*settled, *plan) = (session.cx.automatic.settled, session.cx.plan);
        Outcome { assembly, naming: session.naming, is_whole }
    }

    /// What the source names as its target, when it is read in the dialect of `selection`.
    pub fn seek_target(&mut self, selection: Selection) -> Naming {
        let session = Session::new(selection, self.options);
        let mut reader = SessionHost { only_seeks_target: true, ..SessionHost::new(session, self.includes) };
        gpuas_syntax::read(self.sources, self.main, &mut reader);
        reader.session.naming
    }
}

/// A session that has read some lines which name no file, and can take more statements. Their messages are dropped.
pub(super) fn session_after(lines: &str, selection: Selection, options: &Options) -> Session {
    let (session, mut sources) = (Session::new(selection, options), SourceMap::new());
    let includes = &mut no_files;
    let mut reader = SessionHost::new(session, includes);
    if let Ok(main) = sources.add_file("", lines.into()) {
        gpuas_syntax::read(&mut sources, main, &mut reader);
    }
    reader.session.cx.messages = Messages::new(&options.warnings);
    reader.session
}

impl<'a> SessionHost<'a, '_> {
    fn new(session: Session, includes: Includes<'a>) -> Self {
        Self { session, includes, lookahead: None, only_seeks_target: false, transcript: None }
    }

    #[inline]
    fn instruction(&mut self, line: &mut Line, instruction: &Instruction) -> Result<()> {
        match self.session.encoder.encode(line.tree, line.text, instruction, &self.session.cx.values()) {
            Ok(()) => self.session.place(line.tree, line.text, instruction),
            Err(_) if let Some(placed) = self.session.place_shuffled(line.tree, line.text, instruction) => placed,
            Err(error) => Err(self.session.refuse(line, instruction, error)),
        }
    }

    fn directive(&mut self, line: &mut Line, directive: Directive) -> Flow {
        let is = |name: &str| name.eq_ignore_ascii_case(directive.name);
        let may_decide = || {
            [".set", ".equ", ".equiv", ".end"].into_iter().any(is)
                || naming::key_of(self.session.cx.options.targets, directive.name).is_some()
                || naming::may_imply(self.session.cx.options.targets, directive.name).is_some()
        };
        if self.only_seeks_target && !may_decide() {
            return Flow::Continue;
        }
        self.session.directive(
            line.tree,
            line.text,
            directive,
            Files { sources: line.sources, includes: self.includes },
        )
    }

    fn reads_on(&self) -> bool {
        !self.session.cx.messages.is_full() || self.only_seeks_target
    }
}

impl Host for SessionHost<'_, '_> {
    #[inline]
    fn dialect(&self) -> &'static Dialect {
        self.session.cx.selection.dialect()
    }

    #[inline]
    fn statement(&mut self, line: &mut Line, statement: Statement) -> Flow {
        let cx = &mut self.session.cx;
        cx.sections.statement = line.span;
        cx.dots.clear();
        let is_label = matches!(statement, Statement::Label(_) | Statement::NumericLabel(..));
        let mut flow = Flow::Continue;
        let result = match statement {
            Statement::Instruction(_) | Statement::BrokenInstruction(_) if self.only_seeks_target => Ok(()),
            Statement::Instruction(instruction) => self.instruction(line, &instruction),
            Statement::Label(span) => cx.label(line.text.at(span), span),
            Statement::NumericLabel(number, span) => {
                let (symbol, here) = (cx.symbols.next_numbered(number, span), cx.sections.here());
                cx.symbols.define(symbol, Definition::Label(here), span).and(cx.expect_no_block("a label", span))
            }
            Statement::Assignment { name, value } => self.session.assignment(line.tree, line.text, name, value),
            Statement::Directive(directive) => {
                flow = self.directive(line, directive);
                Ok(())
            }
            Statement::BrokenInstruction(span) => {
                recognize::recognize_last(cx, line.text.at(span), span);
                self.session.backend.skip(cx);
                Ok(())
            }
            Statement::BrokenAssignment(name) => cx.symbols.assign(line.text.at(name), name, Err(reported()), false),
        };
        self.session.cx.attempt(|_| result);
        limits::check_limits(&mut self.session.cx);
        self.session.cx.messages.sift(line.sources);
        if let Some(transcript) = &mut self.transcript {
            transcript.statement(&mut self.session.cx, line, is_label);
        }
        while let Some(span) = self.session.release() {
            self.transcript.iter_mut().for_each(|transcript| transcript.add_rows(&mut self.session.cx, span, None));
        }
        if self.reads_on() { flow } else { Flow::Stop }
    }

    #[inline]
    fn take_line(
        &mut self,
        sources: &SourceMap,
        position: u32,
        is_macro: impl Fn(Span) -> bool,
    ) -> Option<(u32, Flow)> {
        let lookahead = self.lookahead.as_mut().filter(|_| self.session.takes_plain_lines())?;
        let line = lookahead.line_at(position, &self.session.cx.symbols).filter(|line| !is_macro(line.first_word()))?;
        let end = line.whole().end;
        self.session.place_line(line);
        self.session.cx.messages.sift(sources);
        Some((end, if self.reads_on() { Flow::Continue } else { Flow::Stop }))
    }

    fn raw_block(&mut self, line: &mut Line, end: Span) {
        let Session { cx, backend, .. } = &mut self.session;
        cx.attempt(|cx| backend.block(cx, line.text.at(line.span), line.span));
        if let Some(transcript) = &mut self.transcript {
            transcript.block(cx, line, end);
        }
    }

    fn evaluate(&mut self, line: &mut Line, expression: NodeId) -> Result<i64> {
        self.session.cx.known(line.tree, line.text, expression)
    }

    fn is_defined(&self, name: &str) -> bool {
        let cx = &self.session.cx;
        cx.symbols.register(name).is_some() || cx.symbols.find(name).is_some_and(|symbol| cx.symbols.is_defined(symbol))
    }

    fn include(&mut self, sources: &SourceMap, name: &str, span: Span) -> Result<(String, Vec<u8>)> {
        directive::load(self.includes, sources, name, span)
    }

    fn report(&mut self, diagnostic: Diagnostic) -> bool {
        self.session.cx.messages.report(diagnostic);
        self.reads_on()
    }

    fn repetition(&mut self, whole: Span) {
        self.session.cx.debug.note_repetition(whole);
    }

    fn keeps_comments(&self) -> bool {
        self.session.cx.options.comments
    }

    fn rewrite(&mut self, rest: Text) -> Vec<(Span, String)> {
        self.session.backend.rewrite(&mut self.session.cx, rest)
    }

    fn observe(&mut self, sources: &SourceMap, event: Event) {
        let cx = &mut self.session.cx;
        match event {
            Event::MacroDefinition { name, whole } => {
                cx.symbols.note_definition(sources.text(name), name, Meaning::Macro { whole })
            }
            Event::Parameter { name, whole } => cx.messages.clues.note_parameter(name, whole),
            Event::Include { name, file } => {
                cx.symbols.note_definition(sources.text(name), name, Meaning::Include(file))
            }
            Event::Comment { span, is_trailing } => {
                self.transcript.iter_mut().for_each(|transcript| transcript.comment(span, is_trailing))
            }
            Event::MacroCall { whole, .. } => self.transcript.iter_mut().for_each(|transcript| transcript.call(whole)),
        }
    }
}
