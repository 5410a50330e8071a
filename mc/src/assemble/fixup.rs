//! Resolves a fixup to a number or a relocation.

use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::{shf, stb};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::eval::{Fault, Term, Value};
use super::expr::{Expr, Op};
use super::section::Position;
use super::symbol::Definition;
use super::{SymbolRef, Values};
use crate::Output;
use crate::backend::{Addend, ObjectWriter, Reference, Relocate, Site};
use crate::isa::{Field, Word};

/// Which values a data directive accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Either,
    Signed,
    Unsigned,
    /// Any value is accepted, and its high bits are dropped.
    Wrap,
}

impl Fit {
    pub fn check(self, value: i64, bytes: u8, span: Span) -> Result<()> {
        if bytes >= 8 || self == Self::Wrap {
            return Ok(());
        }
        let half = 1i64 << (8 * bytes - 1);
        let least = if self == Self::Unsigned { 0 } else { -half };
        let most = if self == Self::Signed { half - 1 } else { 2 * half - 1 };
        if (least..=most).contains(&value) {
            return Ok(());
        }
        let size = if bytes == 1 { "a byte".into() } else { format!("{bytes} bytes") };
        Err(Diagnostic::error("E0301", span, format!("{value} does not fit {size}"))
            .label(format!("expected {least} to {most}")))
    }
}

/// Where a fixup is applied. Each variant holds the length of the datum or instruction.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Data(u8, Fit),
    Field(&'static Field, u8),
}

#[derive(Clone, Copy)]
pub(super) struct Fixup {
    /// The start of the datum or instruction.
    pub position: Position,
    pub slot: Slot,
    pub value: Expr,
    pub span: Span,
    /// The instruction's rule that depends on this value, if any.
    pub rule: Option<u16>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Anchor {
    Symbol(SymbolRef),
    Section(SectionId),
}

pub(super) struct Relocation {
    pub section: SectionId,
    pub offset: u64,
    pub kind: u32,
    pub anchor: Option<Anchor>,
    pub addend: Option<i64>,
    pub span: Span,
}

/// The result of resolving a fixup.
pub(super) struct Outcome {
    /// The number to store in the fixup's bits.
    pub number: i64,
    pub relocation: Option<(Relocation, Term)>,
}

/// Resolves fixups against the current layout.
pub(super) struct Resolver<'a> {
    pub values: Values<'a>,
    pub writer: &'a dyn ObjectWriter,
}

impl Fixup {
    /// The bits of a number, counted from the start of the datum or instruction, and their length in bytes.
    pub fn bits(&self, number: i64) -> Result<(Word, u8)> {
        match self.slot {
            Slot::Data(bytes, fit) => fit.check(number, bytes, self.span).map(|()| ((number as u64).into(), bytes)),
            Slot::Field(field, bytes) => {
                Ok((field.encode(number).map_err(|misfit| field.misfit(misfit, number, None, self.span))?, bytes))
            }
        }
    }
}

impl Outcome {
    fn resolved(number: i64) -> Result<Self, Fault> {
        Ok(Self { number, relocation: None })
    }
}

impl Resolver<'_> {
    pub fn outcome(&self, fixup: &Fixup) -> Result<Outcome, Fault> {
        let value = self.values.evaluate(fixup.value)?;
        let origin = match fixup.slot {
            Slot::Field(field, _) => {
                field.origin.or_else(|| self.writer.implied_origin(field).filter(|_| value.bare().is_some()))
            }
            Slot::Data(..) => None,
        };
        match origin {
            Some(origin) => self.distance(fixup, value, origin),
            None => self
                .values
                .number_of(value)
                .map_or_else(|fault| self.relocate(fixup, value, None, fault), Outcome::resolved),
        }
    }

    /// Whether an alternative of an instruction can take its value. A relocation needs room for any value.
    pub fn fits(&self, fixup: &Fixup) -> bool {
        let (Ok(outcome), Slot::Field(field, bytes)) = (self.outcome(fixup), fixup.slot) else { return false };
        if outcome.relocation.is_none() && self.values.selection.machine.avoids(field, outcome.number) {
            return false;
        }
        let bits =
            field.encode(outcome.number).map(|bits| if outcome.relocation.is_some() { field.mask() } else { bits });
        bits.is_ok_and(|bits| Word::mask_of_bytes(bytes).includes(bits))
    }

    /// Resolves a pc-relative field, which counts from `origin` bytes after the start of its instruction.
    fn distance(&self, fixup: &Fixup, value: Value, origin: i32) -> Result<Outcome, Fault> {
        let (section, offset) = self.values.sections.locate(fixup.position);
        let (base, from) = (self.values.sections[section].address, (offset as i64).wrapping_add(origin.into()));
        let relocate = |fault| self.relocate(fixup, value, Some(origin), fault);
        if let Some(term) = value.bare()
            && let Some((_, to)) = self.values.place_of(term.symbol).filter(|&(home, _)| home == section)
        {
            // The linker may preempt a global symbol with another definition.
            let is_settled =
                self.is_local(term.symbol) || base.is_some() || self.values.options.output != Output::Object;
            let relocated = (!is_settled).then(|| relocate(Fault::Address(term)).ok()).flatten();
            return relocated
                .map_or_else(|| Outcome::resolved((to as i64).wrapping_add(value.number).wrapping_sub(from)), Ok);
        }
        match (self.values.number_of(value), value.plus.filter(|_| base.is_none())) {
            (Ok(_), None) if value.plus.is_none() && matches!(fixup.slot, Slot::Field(field, _) if field.label) => {
                // A number that is known immediately is the raw field value here, so one defined later cannot be
                // treated as an address.
                let error =
                    Diagnostic::error("E0305", fixup.span, "a branch offset must be known when the line is read");
                Err(error.label("expected a label, or a number that is defined above").into())
            }
            (Ok(address), None) => Outcome::resolved(address.wrapping_sub(base.unwrap_or(0) as i64).wrapping_sub(from)),
            (Ok(_), Some(term)) => relocate(Fault::Address(term)),
            (Err(fault), _) => relocate(fault),
        }
    }

    /// `fault` is why the value is no plain number.
    fn relocate(&self, fixup: &Fixup, value: Value, origin: Option<i32>, fault: Fault) -> Result<Outcome, Fault> {
        let (section, offset) = self.values.sections.locate(fixup.position);
        let Some(term) = value.plus else { return Err(fault) };
        let from = match value.minus.map(|minus| self.values.place_of(minus.symbol)) {
            None => None,
            Some(Some((home, from))) if home == section && origin.is_none() => Some(from),
            Some(_) => return Err(fault),
        };
        let how = self.choose(fixup, value, term, origin.is_some() || from.is_some())?;
        let offset = offset + u64::from(how.offset);
        let addend = value.number.wrapping_add(from.map_or(0, |from| offset.wrapping_sub(from) as i64));
        let (anchor, addend, label) = self.anchor(fixup.value, term.symbol, addend, how.keep_symbol);
        let (in_place, addend) = match how.addend {
            Addend::Explicit => (0, Some(addend)),
            Addend::InPlace => (addend, None),
            Addend::Both => (addend.wrapping_add(label as i64), Some(addend)),
        };
        let own_origin = if let Slot::Field(field, _) = fixup.slot { field.origin.unwrap_or(0) } else { 0 };
        let relocation = Relocation { section, offset, kind: how.kind, anchor: Some(anchor), addend, span: fixup.span };
        let symbol = if let Anchor::Symbol(symbol) = anchor { symbol } else { term.symbol };
        Ok(Outcome {
            number: in_place.wrapping_sub(own_origin.into()),
            relocation: Some((relocation, Term { symbol, ..term })),
        })
    }

    /// The target's relocation for a reference to `term`.
    fn choose(&self, fixup: &Fixup, value: Value, term: Term, relative: bool) -> Result<Relocate, Fault> {
        let Values { symbols, sections, selection, .. } = self.values;
        let (site, is_branch) = match fixup.slot {
            Slot::Data(bytes, _) => (Site::Data { bytes }, false),
            Slot::Field(field, _) => (Site::Field(field), field.is_target()),
        };
        let is_defined = symbols.is_defined(term.symbol);
        if !is_defined && !self.may_be_external(term.symbol, is_branch) {
            return Err(Fault::Undefined(term));
        }
        let reference = Reference {
            site,
            specifier: value.specifier.map(|index| selection.target.specifiers[usize::from(index)].name),
            relative,
            addend: value.number,
            symbol: symbols.name(term.symbol),
            section: self.values.place_of(term.symbol).map(|(home, _)| sections[home].header.name.as_str()),
        };
        let refuse =
            || if is_defined { self.no_relocation(fixup, term, &reference).into() } else { Fault::Undefined(term) };
        self.writer.relocation(&reference).ok_or_else(refuse)
    }

    /// Returns the symbol or section that a relocation names instead of `symbol`, the addend relative to it, and its
    /// offset in its section.
    fn anchor(&self, expr: Expr, symbol: SymbolRef, addend: i64, keep_symbol: bool) -> (Anchor, i64, u64) {
        if let Some((alias, distance)) = self.global_alias(expr, symbol) {
            return (Anchor::Symbol(alias), addend.wrapping_sub(distance), 0);
        }
        let Some((home, offset)) = self.values.place_of(symbol) else { return (Anchor::Symbol(symbol), addend, 0) };
        let is_merged = self.values.sections[home].header.flags & shf::MERGE != 0 && addend != 0;
        match is_merged || !self.is_local(symbol) || keep_symbol && !self.values.symbols.name(symbol).is_empty() {
            true => (Anchor::Symbol(symbol), addend, offset),
            false => (Anchor::Section(home), addend.wrapping_add(offset as i64), 0),
        }
    }

    fn is_local(&self, symbol: SymbolRef) -> bool {
        self.values.symbols.attributes(symbol).binding.is_none_or(|binding| binding == stb::LOCAL)
    }

    /// No dialect takes an unknown branch target as external.
    fn may_be_external(&self, symbol: SymbolRef, is_branch: bool) -> bool {
        let symbol = &self.values.symbols[symbol];
        match symbol.attributes.binding {
            Some(binding) => binding != stb::LOCAL,
            None => !symbol.temporary && !is_branch && self.values.selection.dialect().implicit_externs,
        }
    }

    /// The global variable through which an expression reaches `label`, and its distance from that.
    fn global_alias(&self, expr: Expr, label: SymbolRef) -> Option<(SymbolRef, i64)> {
        self.values.symbols.steps[expr.start as usize..expr.end as usize].iter().find_map(|step| {
            let Op::Symbol(alias) = step.op else { return None };
            let Definition::Variable(variable) = self.values.symbols[alias].definition else { return None };
            let value = self.values.evaluate_variable(variable).ok().filter(|value| value.minus.is_none())?;
            (value.plus?.symbol == label && self.values.symbols.is_defined(label) && !self.is_local(alias))
                .then_some((alias, value.number))
        })
    }

    fn no_relocation(&self, fixup: &Fixup, term: Term, reference: &Reference) -> Diagnostic {
        let place = match reference.site {
            Site::Data { bytes: 1 } => "a byte".into(),
            Site::Data { bytes } => format!("{bytes} bytes of data"),
            Site::Field(_) => "this operand".into(),
        };
        let what = match reference.specifier {
            Some(specifier) => format!("an address with `{specifier}`"),
            None if reference.relative => "the distance to another section".into(),
            None => "an address".into(),
        };
        let target = self.values.selection.target.name;
        Diagnostic::error("E0334", fixup.span, format!("{target} has no relocation that puts {what} in {place}"))
            .label("only the linker knows this value")
            .also(self.values.symbols[term.symbol].span, "the symbol is defined here")
    }
}
