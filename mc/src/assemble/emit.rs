//! Data, gaps and alignment at the current position.

use gimli::leb128::write::Leb128;
use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::sht;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::expr::Expr;
use super::fixup::{Fit, Fixup, Slot};
use super::section::{Pattern, TailKind};
use super::{Context, Sections};
use crate::backend::ObjectWriter;

/// The most bytes that all sections together may hold in the file.
pub const MAX_OUTPUT: u64 = 256 << 20;
/// The largest section with no bytes in the file.
pub const MAX_RESERVED: u64 = 1 << 40;
/// A larger gap is kept as its size until the end.
const SMALL_GAP: u64 = 256;

pub(super) fn too_large(span: Span, limit: u64) -> Diagnostic {
    Diagnostic::error("E0324", span, "the output is too large").label(format!("this passes the limit of {limit} bytes"))
}

pub(super) fn backwards(span: Span, target: i64, offset: u64) -> Diagnostic {
    Diagnostic::error("E0323", span, format!("cannot go back to offset {target}"))
        .label(format!("expected at least {offset}, which the section has reached"))
}

pub(super) fn negative_size(span: Span, count: i64) -> Diagnostic {
    Diagnostic::error("E0323", span, format!("a size cannot be {count}")).label("expected 0 or more")
}

/// The bytes up to the next multiple of `to`, or none if that takes more than `max`.
pub(super) fn padding(offset: u64, to: u64, max: u64) -> u64 {
    Some((to - offset % to) % to).filter(|&gap| gap <= max).unwrap_or(0)
}

pub(super) fn check_pattern(gap: u64, pattern: Option<Pattern>, span: Span) -> Result<()> {
    match pattern.map(|pattern| u64::from(pattern.width)) {
        Some(width) if !gap.is_multiple_of(width) => {
            let message = format!("a gap of {gap} bytes cannot be filled with values of {width} bytes");
            Err(Diagnostic::error("E0322", span, message).label(format!("align to {width} first")))
        }
        _ => Ok(()),
    }
}

/// In at least `length` bytes, so that a value which shrinks during layout moves nothing.
pub(super) fn leb128(value: i64, signed: bool, length: usize) -> Vec<u8> {
    let mut bytes = if signed { Leb128::signed(value) } else { Leb128::unsigned(value as u64) }.bytes().to_vec();
    while bytes.len() < length.min(10) {
        bytes.iter_mut().for_each(|byte| *byte |= 0x80);
        bytes.push(if signed && value < 0 { 0x7f } else { 0 });
    }
    bytes
}

impl Context {
    pub fn emit_bytes(&mut self, bytes: &[u8], span: Span) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            self.sections.expect_contents(span)?;
        }
        self.place_pending_row();
        self.sections.grow(bytes.len(), span)?.copy_from_slice(bytes);
        Ok(())
    }

    /// A value of 1 to 8 bytes, which may be an address or be known only later. It must fit as signed or unsigned.
    pub fn emit_value(&mut self, value: Expr, bytes: u8) -> Result<()> {
        self.emit_fitted(value, bytes, Fit::Either)
    }

    pub(super) fn emit_fitted(&mut self, value: Expr, bytes: u8, fit: Fit) -> Result<()> {
        let (position, span) = (self.sections.here(), self.symbols.span_of(value));
        self.sections.expect_contents(span)?;
        self.place_pending_row();
        self.sections.grow(bytes.into(), span)?;
        self.sections.fixups.push(Fixup { position, slot: Slot::Data(bytes, fit), value, span, rule: None });
        Ok(())
    }

    pub(super) fn emit_repeated(&mut self, count: Expr, pattern: Pattern) -> Result<()> {
        let span = self.symbols.span_of(count);
        match self.values().evaluate_number(count) {
            Ok(count) => {
                let count = u64::try_from(count).map_err(|_| negative_size(span, count))?;
                self.sections.emit_gap(count.saturating_mul(pattern.width.into()), pattern, span)
            }
            Err(_) => self.sections.emit_open(TailKind::Fill { count: Some(count), pattern }, 0, Some(pattern), span),
        }
    }

    pub(super) fn emit_leb(&mut self, value: Expr, signed: bool) -> Result<()> {
        let span = self.symbols.span_of(value);
        match self.values().evaluate_number(value) {
            Ok(number) => self.emit_bytes(&leb128(number, signed, 1), span),
            Err(_) => self.sections.emit_open(TailKind::Leb { value, signed }, 1, Some(Pattern::byte(1)), span),
        }
    }

    /// Pads with zeros up to an offset.
    pub fn org(&mut self, offset: u64, span: Span) -> Result<()> {
        let target = self.symbols.number(offset as i64, span);
        self.emit_org(target, Pattern::ZERO)
    }

    /// Pads up to an offset, or to an address in this section.
    pub(super) fn emit_org(&mut self, target: Expr, pattern: Pattern) -> Result<()> {
        let (here, span) = (self.sections.here(), self.symbols.span_of(target));
        let gap = self.values().evaluate(target).ok().filter(|value| value.minus.is_none()).and_then(|value| {
            let passed = match value.plus {
                Some(term) => self.sections.distance(self.symbols.position_of(term.symbol)?, here, true)?,
                None => self.sections.known_offset(here, true)? as i64,
            };
            u64::try_from(value.number.checked_sub(passed)?).ok().filter(|_| value.specifier.is_none())
        });
        match gap {
            Some(gap) => self.sections.emit_gap(gap, pattern, span),
            None => self.sections.emit_open(TailKind::Org { target, offset: 0, pattern }, 0, Some(pattern), span),
        }
    }

    /// Pads with zeros to a multiple of `to`, and gives the section that alignment.
    pub fn align(&mut self, to: u64, span: Span) -> Result<()> {
        self.emit_align(None, to, Some(Pattern::ZERO), u64::MAX, span)
    }

    /// Like [`Self::align`], with the target's padding.
    pub fn align_code(&mut self, backend: &dyn ObjectWriter, to: u64, span: Span) -> Result<()> {
        self.emit_align(Some(backend), to, None, u64::MAX, span)
    }

    /// Like [`Self::align_code`], but the section keeps its alignment.
    pub fn pad_code(&mut self, backend: &dyn ObjectWriter, to: u64, span: Span) -> Result<()> {
        let section = self.sections.current_section();
        let align = self.sections.header_mut(section).align;
        self.align_code(backend, to, span)?;
        self.sections.header_mut(section).align = align;
        Ok(())
    }

    pub(super) fn emit_align(
        &mut self,
        backend: Option<&dyn ObjectWriter>,
        to: u64,
        pattern: Option<Pattern>,
        max: u64,
        span: Span,
    ) -> Result<()> {
        let (to, section, here) = (to.max(1), self.sections.current_section(), self.sections.here());
        let header = &mut self.sections[section].header;
        if to.is_power_of_two() {
            header.align = header.align.max(to);
        }
        let pattern = pattern.or((!header.is_code()).then_some(Pattern::ZERO));
        let last = self.sections.parts[here.part as usize].last_instruction;
        if last.is_some_and(|last| {
            last.end == here && u64::from(last.aligned).is_multiple_of(to) && self.selection.machine.isa.pairs != 0
        }) {
            // No gap, and nothing to part a short instruction from the long one after it.
            return Ok(());
        }
        let Some(offset) = self.sections.current_offset() else {
            return self.sections.emit_open(
                TailKind::Align { to, max, pattern },
                padding(self.sections.offset(here), to, max),
                pattern,
                span,
            );
        };
        let gap = padding(offset, to, max);
        check_pattern(gap, pattern, span)?;
        match (pattern, backend) {
            (None, Some(backend)) => backend.pad(offset, self.sections.grow(gap as usize, span)?),
            _ => self.sections.emit_gap(gap, pattern.unwrap_or(Pattern::ZERO), span)?,
        }
        Ok(())
    }

    /// Runs `write` in another section, and comes back.
    pub fn within_section<T>(&mut self, id: SectionId, write: impl FnOnce(&mut Self) -> T) -> T {
        self.sections.push();
        self.sections.enter(id);
        let result = write(self);
        self.sections.pop();
        result
    }
}

impl Sections {
    /// Counts bytes against the limit.
    pub(super) fn spend(&mut self, bytes: u64, span: Span) -> Result<()> {
        let spent = self.spent.saturating_add(bytes);
        if spent > MAX_OUTPUT {
            return Err(too_large(span, MAX_OUTPUT));
        }
        self.spent = spent;
        Ok(())
    }

    /// Adds zeros, and gives them to be filled in.
    pub(super) fn grow(&mut self, length: usize, span: Span) -> Result<&mut [u8]> {
        self.spend(length as u64, span)?;
        let part = self.current_part();
        let bytes = &mut self.parts[part as usize].bytes;
        let start = bytes.len();
        bytes.resize(start + length, 0);
        Ok(&mut bytes[start..])
    }

    pub fn emit_fill(&mut self, count: u64, byte: u8, span: Span) -> Result<()> {
        self.emit_gap(count, Pattern::byte(byte), span)
    }

    pub(super) fn emit_gap(&mut self, size: u64, pattern: Pattern, span: Span) -> Result<()> {
        if pattern.value != 0 {
            self.expect_contents(span)?;
        }
        if size <= SMALL_GAP {
            pattern.fill(self.grow(size as usize, span)?);
        } else {
            let here = self.here();
            if self[self.section_of(here)].header.kind != sht::NOBITS {
                self.spend(size, span)?;
            } else if self.offset(here).saturating_add(size) > MAX_RESERVED {
                return Err(too_large(span, MAX_RESERVED));
            }
            self.push_tail(TailKind::Fill { count: None, pattern }, size, false, span);
        }
        Ok(())
    }

    /// A tail whose size layout decides.
    pub(super) fn emit_open(&mut self, kind: TailKind, size: u64, pattern: Option<Pattern>, span: Span) -> Result<()> {
        if pattern.is_some_and(|pattern| pattern.value != 0) {
            self.expect_contents(span)?;
        }
        self.push_tail(kind, size, true, span);
        Ok(())
    }
}
