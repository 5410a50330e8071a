//! Relaxation: finds the size of each variable-size tail by repeating trial layouts.

use gpuas_objfmt::elf::{MOST_FILE_ALIGNMENT, sht};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::emit::{self, MAX_OUTPUT, MAX_RESERVED};
use super::eval::Fault;
use super::expr::Expr;
use super::fixup::{Fixup, Resolver};
use super::instruction::{Alternative, Choice};
use super::section::{Part, Position, Tail, TailKind};
use super::{Context, Sections, Symbols, Values};
use crate::Options;
use crate::backend::{ObjectWriter, Selection};

/// The limit on relaxation rounds. Only a size that depends on itself needs more than a few.
pub const MAX_ROUNDS: u32 = 100;

/// Sizes are clamped to this, so that their sums cannot overflow before the limit is checked.
const OVERSIZE: u64 = MAX_RESERVED + 1;

impl Choice {
    fn forms<'a>(&self, forms: &'a [Alternative]) -> &'a [Alternative] {
        &forms[self.first as usize..][..self.count.into()]
    }

    pub fn chosen<'a>(&self, forms: &'a [Alternative]) -> &'a Alternative {
        &self.forms(forms)[usize::from(self.chosen)]
    }

    fn long_form(&self, forms: &[Alternative], pairs: u8) -> Option<u8> {
        (self.least.max(self.least_long)..self.count)
            .find(|&index| self.forms(forms)[usize::from(index)].bytes == pairs)
    }
}

/// Widens the short instruction that ends at `at` to its long form, and returns how much it grew.
fn widen(tail: Option<&mut Tail>, at: u32, forms: &[Alternative], pairs: u8) -> Option<u64> {
    let tail = tail.filter(|tail| tail.at == at && tail.size < pairs.into())?;
    let TailKind::Instruction(choice) = &mut tail.kind else { return None };
    choice.chosen = choice.long_form(forms, pairs)?;
    let growth = u64::from(pairs) - tail.size;
    tail.size += growth;
    tail.total += growth;
    Some(growth)
}

/// Computes the sizes that depend only on offsets, and returns the part's end offset.
fn place(part: &mut Part, start: u64, forms: &[Alternative], pairs: u8) -> u64 {
    part.start = start;
    let mut total = 0;
    for index in 0..part.tails.len() {
        let (before, rest) = part.tails.split_at_mut(index);
        let tail = &mut rest[0];
        let offset = start + u64::from(tail.at) + total;
        tail.size = match &mut tail.kind {
            TailKind::Align { to, max, .. } => emit::padding(offset, *to, *max),
            TailKind::Org { offset: target, .. } => target.saturating_sub(offset),
            TailKind::Instruction(choice) => {
                choice.chosen = choice.least;
                choice.chosen(forms).bytes.into()
            }
            _ => tail.size,
        };
        if alignment(tail, pairs) == Some(pairs) && !offset.is_multiple_of(pairs.into()) {
            total += widen(before.last_mut(), tail.at, forms, pairs).unwrap_or(0);
        }
        total = (total + tail.size).min(OVERSIZE);
        tail.total = total;
    }
    (start + part.bytes.len() as u64 + total).min(OVERSIZE)
}

/// What the offset of a tail must be a multiple of.
pub(super) fn alignment(tail: &Tail, pairs: u8) -> Option<u8> {
    match tail.kind {
        TailKind::Boundary { to, .. } => Some(to),
        TailKind::Instruction(_) if pairs != 0 && tail.size == u64::from(pairs) => Some(pairs),
        _ => None,
    }
}

/// Runs layout. Returns false if it failed, in which case the sections cannot be filled.
pub(super) fn lay_out(cx: &mut Context, writer: &dyn ObjectWriter) -> bool {
    let Context { symbols, sections, messages, selection, options, .. } = cx;
    Layout { symbols, sections, selection, options, writer }.settle().map_err(|error| messages.report(error)).is_ok()
}

impl Sections {
    pub(super) fn fixups_of(&self, form: &Alternative, position: Position) -> impl Iterator<Item = Fixup> {
        self.operands[form.operands.start as usize..form.operands.end as usize]
            .iter()
            .map(move |operand| Fixup::of_field(operand, position, form.bytes))
    }
}

struct Layout<'a> {
    symbols: &'a Symbols,
    sections: &'a mut Sections,
    selection: &'a Selection,
    options: &'a Options,
    writer: &'a dyn ObjectWriter,
}

impl Layout<'_> {
    fn values(&self) -> Values<'_> {
        let Self { symbols, selection, options, .. } = *self;
        Values {
            symbols,
            sections: self.sections,
            selection,
            options,
            round: self.sections.round,
            takes_warnings: false,
        }
    }

    fn settle(&mut self) -> Result<()> {
        loop {
            self.sections.round += 1;
            let pairs = self.selection.machine.isa.pairs;
            for section in &mut self.sections.all {
                let parts = &mut self.sections.parts;
                let place_next =
                    |start, &part: &u32| place(&mut parts[part as usize], start, &self.sections.alternatives, pairs);
                section.size = section.parts.values().fold(0, place_next);
            }
            match self.revise() {
                None => break,
                Some(span) if self.sections.round >= MAX_ROUNDS => {
                    let error = Diagnostic::error("E0327", span, "this size depends on itself and does not settle");
                    return Err(error.label(format!("it still changes after {MAX_ROUNDS} trial layouts")));
                }
                Some(_) => {}
            }
        }
        // Start a new round, so that errors ignored in the trial layouts are found again.
        self.sections.round += 1;
        self.check_size()
    }

    fn tail_positions(&self) -> impl Iterator<Item = Position> + use<> {
        let counts: Vec<u32> = self.sections.parts.iter().map(|part| part.tails.len() as u32).collect();
        (0..).zip(counts).flat_map(|(part, count)| (0..count).map(move |tails| Position { part, tails, at: 0 }))
    }

    /// Recomputes the sizes that depend on expression values. Returns the span of the first tail that changed.
    fn revise(&mut self) -> Option<Span> {
        let mut changed = None;
        for position in self.tail_positions() {
            let tail = self.sections.tail_at(position);
            let position = Position { at: tail.at, ..position };
            let Some((kind, size)) = self.revised(tail, position) else { continue };
            changed = changed.or(Some(tail.span));
            // Totals stay as they are, so the whole round sees one layout.
            let tail = &mut self.sections.parts[position.part as usize].tails[position.tails as usize];
            (tail.kind, tail.size) = (kind, size);
        }
        changed
    }

    fn revised(&self, tail: &Tail, position: Position) -> Option<(TailKind, u64)> {
        let resized = |size: u64| (size != tail.size).then(|| (tail.kind.clone(), size));
        match tail.kind {
            TailKind::Fill { count: Some(count), pattern } => {
                let count = self.values().evaluate_number(count).unwrap_or(0).max(0) as u64;
                resized(count.saturating_mul(pattern.width.into()).min(OVERSIZE))
            }
            TailKind::Leb { value, signed } => resized(
                emit::leb128(self.values().evaluate_number(value).ok()?, signed, tail.size as usize).len() as u64,
            ),
            TailKind::Org { target, offset, pattern } => {
                let now = (self.values().org_offset(target, position).unwrap_or(0).max(0) as u64).min(OVERSIZE);
                (now != offset).then_some((TailKind::Org { target, offset: now, pattern }, tail.size))
            }
            TailKind::Instruction(mut choice) => {
                if self.fits(choice.chosen(&self.sections.alternatives), position) {
                    return None;
                }
                if choice.chosen != choice.least {
                    choice.least_long = choice.chosen + 1;
                } else if choice.least + 1 < choice.count {
                    choice.least += 1;
                } else {
                    return None;
                }
                Some((TailKind::Instruction(choice), tail.size))
            }
            _ => None,
        }
    }

    fn fits(&self, form: &Alternative, position: Position) -> bool {
        self.sections
            .fixups_of(form, position)
            .all(|fixup| Resolver { values: self.values(), writer: self.writer }.fits(&fixup))
    }

    fn check_size(&self) -> Result<()> {
        let mut in_file = 0_u64;
        for section in &self.sections.all {
            let reserved = section.header.kind == sht::NOBITS;
            // Many small sections with a large alignment make a large file too.
            in_file = in_file.next_multiple_of(section.header.align.clamp(1, MOST_FILE_ALIGNMENT));
            in_file += if reserved { 0 } else { section.size };
            if section.size > MAX_RESERVED || in_file > MAX_OUTPUT {
                let tails = section.parts.values().flat_map(|&part| &self.sections.parts[part as usize].tails);
                let span = tails.max_by_key(|tail| tail.size).map_or(section.span, |tail| tail.span);
                return Err(emit::too_large(span, if reserved { MAX_RESERVED } else { MAX_OUTPUT }));
            }
        }
        Ok(())
    }
}

impl Values<'_> {
    pub(super) fn org_offset(&self, target: Expr, position: Position) -> Result<i64, Fault> {
        let value = self.evaluate(target)?;
        let (Some(term), None, None) = (value.plus, value.minus, value.specifier) else { return self.number_of(value) };
        let label = self.symbols.position_of(term.symbol).ok_or(Fault::Undefined(term))?;
        let (section, offset) = self.sections.locate(label);
        if section != self.sections.section_of(position) {
            let error = Diagnostic::error("E0323", term.span, "cannot move to an address in another section");
            return Err(error.label(format!("this is in `{}`", self.sections[section].header.name)).into());
        }
        Ok(value.number.wrapping_add(offset as i64))
    }
}
