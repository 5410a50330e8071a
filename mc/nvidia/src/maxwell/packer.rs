//! Puts instructions into bundles: writes the control words that SASS implies, and checks those that are explicit.

use std::cell::Cell;
use std::ops::Range;

use gpuas_mc::isa::Word;
use gpuas_mc::{Context, Encoded, Position};
use gpuas_objfmt::SectionId;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::bundle::{self, BUNDLE, WORD};
use super::ending::NOP;
use crate::control::{AUTOMATIC, Control, missing_prefix};

/// A control word that is being filled from prefixes.
#[derive(Clone, Copy)]
struct Implied {
    section: SectionId,
    offset: u64,
    position: Position,
}

#[derive(Default)]
pub struct Packer {
    is_sass: bool,
    /// The last implied control word of each section.
    implied: Vec<Implied>,
    /// From `.control`, for the next word.
    pending: Option<(Control, Span)>,
    /// Padding whose control codes are still to be written.
    padded: Cell<Option<Range<u64>>>,
    /// Set after an error, when the count of instructions is unreliable until the next `sched`.
    is_lost: bool,
}

impl Packer {
    pub fn new(is_sass: bool) -> Self {
        Self { is_sass, ..Self::default() }
    }

    /// Places an instruction, a `sched` or an `.inst`.
    pub fn emit(&mut self, cx: &mut Context, instruction: &Encoded) -> Result<()> {
        let (word, span) = (instruction.word(), instruction.span);
        let control = self.take_control(word, span)?;
        let offset = self.offset(cx, span)?;
        let is_open =
            control.is_none() && cx.automatic.mode.automatic && !instruction.raw && !bundle::is_control_word(word);
        if is_open && (offset.is_multiple_of(BUNDLE) || self.is_implied(cx, offset)) {
            return self.emit_open(cx, offset, instruction);
        }
        let placed = match control {
            _ if bundle::is_control_word(word) => self.check_sched(cx, offset, span),
            Some(control) => self.put_control(cx, offset, control, span),
            None if instruction.raw && !self.is_implied(cx, offset) => Ok(()),
            None => self.check_explicit(cx, offset, word, span),
        };
        placed.and(cx.append(instruction))
    }

    /// Takes the control code from the word's own prefix, or from the `.control` before it.
    fn take_control(&mut self, word: Word, span: Span) -> Result<Option<Control>> {
        match (self.pending.take(), bundle::control_of(word)) {
            (Some((_, directive)), Some(_)) => {
                let error = Diagnostic::error("E0604", span, "this instruction has two control codes");
                Err(error.label("it has a prefix").also(directive, "and this is for it too"))
            }
            (pending, own) => Ok(own.or(pending.map(|(control, _)| control))),
        }
    }

    /// Leaves the control code to the scheduler.
    fn emit_open(&mut self, cx: &mut Context, offset: u64, instruction: &Encoded) -> Result<()> {
        let control = Control { reuse: bundle::reuse_of(instruction.word()), ..Control::UNSCHEDULED };
        self.put_control(cx, offset, control, instruction.span)?;
        cx.append(&Encoded { encodings: &instruction.encodings[..1], is_open: true, ..*instruction })
    }

    /// Emits a word that the assembler adds. In a bundle with an explicit `sched`, the `sched` gives its control code.
    pub fn put_word(&mut self, cx: &mut Context, word: u64, control: Control, span: Span) -> Result<()> {
        let offset = self.offset(cx, span)?;
        if offset.is_multiple_of(BUNDLE) || self.is_implied(cx, offset) {
            self.put_control(cx, offset, control, span)?;
        }
        cx.emit_bytes(&word.to_le_bytes(), span)
    }

    /// `.control_word`: begins the bundle if one is due, so that a label after it names an instruction.
    pub fn open_bundle(&mut self, cx: &mut Context, span: Span) -> Result<()> {
        self.flush(cx)?;
        let offset = self.offset(cx, span)?;
        if offset.is_multiple_of(BUNDLE) { self.put_control(cx, offset, Control::from_bits(0), span) } else { Ok(()) }
    }

    /// Reserves the slot of a line that was rejected.
    pub fn skip(&mut self, cx: &mut Context) {
        self.pending = None;
        self.is_lost |= self.is_sass || cx.sections.current_offset().is_none_or(|offset| offset.is_multiple_of(BUNDLE));
        let _ = cx.emit_bytes(&NOP.to_le_bytes(), Span::default());
    }

    /// Takes the control code of the next word from `.control`.
    pub fn expect(&mut self, cx: &mut Context, control: Control, span: Span) -> Result<()> {
        let unused = self.flush(cx);
        self.pending = Some((control, span));
        unused
    }

    /// Before anything that is not an instruction.
    pub fn flush(&mut self, cx: &mut Context) -> Result<()> {
        self.settle_padding(cx);
        match self.pending.take() {
            Some((_, span)) => Err(Diagnostic::error("E0604", span, "this control code has no instruction")
                .label("an instruction or `.inst` must come next")),
            None => Ok(()),
        }
    }

    /// Fills a gap with bundles of NOPs.
    pub fn pad(&self, offset: u64, gap: &mut [u8]) {
        let idle = [WORD, 2 * WORD, 3 * WORD].into_iter().filter_map(bundle::control_shift);
        let idle = idle.fold(0, |codes, shift| codes | u64::from(Control::UNSCHEDULED.bits()) << shift);
        let first = offset.next_multiple_of(WORD);
        let words = gap.get_mut((first - offset) as usize..).unwrap_or_default().chunks_exact_mut(WORD as usize);
        let end = first + WORD * words.len() as u64;
        for (bytes, at) in words.zip((first..).step_by(WORD as usize)) {
            bytes.copy_from_slice(&if at.is_multiple_of(BUNDLE) { idle } else { *NOP }.to_le_bytes());
        }
        self.padded.set(Some(first..end.min(first.next_multiple_of(BUNDLE))));
    }

    /// Patches the control codes of padding, since [`Self::pad`] cannot reach a control word before its gap.
    #[inline]
    fn settle_padding(&mut self, cx: &mut Context) {
        let Some(padded) = self.padded.take() else { return };
        for offset in padded.step_by(WORD as usize) {
            if let Some(implied) = self.find(cx, offset) {
                patch(cx, implied, offset, Control::UNSCHEDULED);
            }
        }
    }

    pub fn offset(&mut self, cx: &mut Context, span: Span) -> Result<u64> {
        self.settle_padding(cx);
        cx.sections.current_offset().ok_or_else(|| {
            Diagnostic::error("E0605", span, "the place of this instruction in its bundle is not known yet")
                .label("the size of something before it depends on a later symbol")
        })
    }

    /// The implied control word of the bundle in which `offset` lies.
    fn find(&self, cx: &mut Context, offset: u64) -> Option<Implied> {
        let section = self.implied.first().map(|_| cx.sections.current_section())?;
        let last = self.implied.iter().rfind(|implied| implied.section == section)?;
        (last.offset == offset - offset % BUNDLE).then_some(*last)
    }

    fn is_implied(&self, cx: &mut Context, offset: u64) -> bool {
        self.find(cx, offset).is_some()
    }

    fn put_control(&mut self, cx: &mut Context, offset: u64, control: Control, span: Span) -> Result<()> {
        if offset.is_multiple_of(BUNDLE) {
            let implied = Implied { section: cx.sections.current_section(), offset, position: cx.sections.here() };
            cx.emit_bytes(&[0; WORD as usize], span)?;
            match self.implied.last_mut() {
                Some(last) if last.section == implied.section => *last = implied,
                _ => self.implied.push(implied),
            }
            patch(cx, implied, offset + WORD, control);
        } else if let Some(implied) = self.find(cx, offset) {
            patch(cx, implied, offset, control);
        } else if offset.is_multiple_of(WORD) && !std::mem::replace(&mut self.is_lost, true) {
            return Err(Diagnostic::error("E0603", span, "this control code has no control word to go into")
                .label(format!("the bundle at {:#x} begins with data", offset - offset % BUNDLE))
                .note("put `.balign 32` before the instruction"));
        }
        Ok(())
    }

    fn check_sched(&mut self, cx: &mut Context, offset: u64, span: Span) -> Result<()> {
        let was_lost = std::mem::take(&mut self.is_lost);
        let missing = offset.next_multiple_of(BUNDLE) - offset;
        if missing == 0 {
            return Ok(());
        }
        cx.sections.emit_fill(missing, 0, span)?;
        if was_lost {
            return Ok(());
        }
        Err(misplaced_sched(offset, missing, span))
    }

    /// Checks the place of an instruction that brings no control code.
    fn check_explicit(&mut self, cx: &mut Context, offset: u64, word: Word, span: Span) -> Result<()> {
        let starts_bundle = offset.is_multiple_of(BUNDLE);
        if !starts_bundle && bundle::reuse_of(word) == 0 && !self.is_implied(cx, offset) {
            return Ok(());
        }
        let was_lost = std::mem::replace(&mut self.is_lost, true);
        if self.is_sass {
            self.put_control(cx, offset, Control::UNSCHEDULED, span)?;
            return Err(missing_prefix(span).note("`.control` gives one to the `.inst` after it"));
        }
        if was_lost { Ok(()) } else { Err(missing_sched(offset, span).note(AUTOMATIC)) }
    }
}

fn missing_sched(offset: u64, span: Span) -> Diagnostic {
    Diagnostic::error("E0601", span, "this instruction stands where a control word belongs")
        .label(format!("expected `sched` at offset {offset:#x}"))
        .note("put a line such as `sched (st 0x0) (st 0x0) (st 0x0)` before every three instructions")
}

fn patch(cx: &mut Context, implied: Implied, offset: u64, control: Control) {
    let bytes = cx.sections.bytes_at(implied.position, WORD as usize).first_chunk_mut();
    if let Some((bytes, shift)) = bytes.zip(bundle::control_shift(offset)) {
        *bytes = (u64::from_le_bytes(*bytes) | u64::from(control.bits()) << shift).to_le_bytes();
    }
}

fn misplaced_sched(offset: u64, missing: u64, span: Span) -> Diagnostic {
    let label = match missing {
        WORD => "the bundle before it has only two of its three instructions".into(),
        16 => "the bundle before it has only one of its three instructions".into(),
        24 => "the bundle before it has none of its three instructions".into(),
        _ => format!("put `.align {BUNDLE}` before it"),
    };
    let message = format!("this `sched` is at offset {offset:#x}, which is not a multiple of {BUNDLE}");
    Diagnostic::error("E0602", span, message).label(label).note("`nop 0` fills a place")
}
