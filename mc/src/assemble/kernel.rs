//! Kernels: what a `.kernel` block declares, and what is worked out from its code.

use gpuas_objfmt::elf::{stb, stt};
use gpuas_objfmt::{Object, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::BinaryOp;
use rustc_hash::FxHashMap;

use super::fixup::{Fixup, Slot};
use super::section::Position;
use super::{Context, SymbolRef};
use crate::backend::{Backend, Entry, Selection};
use crate::flow::RegisterCounts;
use crate::isa::Inst;

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// The span of the kernel's name.
    pub span: Span,
    pub symbol: SymbolRef,
    pub parameters: Vec<Parameter>,
    /// The end of the last parameter.
    pub parameter_bytes: u32,
    pub shared_bytes: u32,
    /// At least 4.
    pub shared_align: u32,
    pub workgroup_size: Option<([u32; 3], Span)>,
    pub overrides: Vec<Override>,
    /// What a driver needs to know, such as register counts. The target adds these.
    pub facts: Vec<(&'static str, u64)>,
    pub section: SectionId,
    /// Known after layout.
    pub offset: u64,
    /// Known after layout.
    pub size: u64,
    /// Where the code starts and ends, for a kernel that was a block.
    pub(super) extent: Option<(Position, Position)>,
    /// How many fixups and instructions came before it.
    first_fixup: usize,
    first_record: usize,
    /// The subsection to go back to after it.
    outside: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub span: Span,
    /// `u8` to `u64`, `i8` to `i64`, `f16` to `f64`, or `ptr`.
    pub kind: &'static str,
    /// From the first parameter. Each is aligned to the size of its type.
    pub offset: u32,
    /// The size in bytes, of the whole array if it is one.
    pub size: u32,
    pub align: u32,
}

/// A value given in place of a computed or default one.
#[derive(Clone, Copy, Debug)]
pub struct Override {
    pub name: &'static str,
    pub value: i64,
    /// The span of the value.
    pub span: Span,
}

impl Kernel {
    pub fn new(name: &str, span: Span, symbol: SymbolRef) -> Self {
        Self {
            name: name.to_owned(),
            span,
            symbol,
            parameters: Vec::new(),
            parameter_bytes: 0,
            shared_bytes: 0,
            shared_align: 4,
            workgroup_size: None,
            overrides: Vec::new(),
            facts: Vec::new(),
            section: SectionId(0),
            offset: 0,
            size: 0,
            extent: None,
            first_fixup: 0,
            first_record: 0,
            outside: None,
        }
    }

    /// The kernels that a finished object declares, without their parameters.
    pub fn of_object(selection: &Selection, object: &Object) -> Vec<Self> {
        let pipeline = selection.target.pipeline;
        let sizes: FxHashMap<&str, u64> = object.symbols.iter().map(|symbol| (&symbol.name[..], symbol.size)).collect();
        let describe = |entry: Entry| {
            let files = pipeline.files.iter().zip(pipeline.register_nouns).filter(|(_, noun)| !noun.is_empty());
            let registers = files.map(|(file, _)| file.name).zip(entry.needs.registers);
            let facts = registers.chain([("scratch_bytes", entry.scratch_bytes)]);
            let rest = object.section(entry.section).size().saturating_sub(entry.offset);
            Self {
                facts: facts.map(|(name, value)| (name, value.into())).collect(),
                shared_bytes: entry.needs.shared_bytes,
                section: entry.section,
                offset: entry.offset,
                size: sizes.get(&entry.name[..]).filter(|&&size| size != 0).map_or(rest, |&size| size.min(rest)),
                ..Self::new(&entry.name, Span::default(), SymbolRef::NONE)
            }
        };
        (pipeline.entries)(selection, object, &[]).into_iter().map(describe).collect()
    }

    /// The override of this name, or else `computed`. Neither may exceed `max`.
    pub fn setting(&self, name: &str, computed: u64, max: u64) -> Result<u64> {
        let (value, span) = match self.overrides.iter().find(|given| given.name == name) {
            Some(given) => (i128::from(given.value), given.span),
            None => (i128::from(computed), self.span),
        };
        u64::try_from(value).ok().filter(|&value| value <= max).ok_or_else(|| {
            Diagnostic::error("E0301", span, format!("`{name}` of kernel `{}` cannot be {value}", self.name))
                .label(format!("expected 0 to {max}"))
        })
    }

    pub fn fact(&self, name: &str) -> Option<u64> {
        self.facts.iter().find(|fact| fact.0 == name).map(|fact| fact.1)
    }
}

/// Who can see the labels that a kernel defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    Shared,
    Private,
}

impl Context {
    /// What `.kernel NAME` does, for a syntax with its own way to open one.
    pub fn begin_kernel(&mut self, backend: &mut dyn Backend, name: &str, span: Span, labels: Labels) -> Result<()> {
        if let Some(open) = &self.kernel {
            let error = Diagnostic::error("E0340", span, format!("kernel `{name}` begins inside another"))
                .label("end the other kernel first")
                .also(open.span, format!("`{}` begins here", open.name));
            self.messages.report(error);
            self.end_kernel(backend, span)?;
        }
        self.attempt(|cx| backend.flush(cx));
        let symbol = self.symbols.intern(name, span);
        let symbol = match self.symbols.expect_undefined(symbol, span) {
            Ok(()) => symbol,
            Err(error) => {
                self.messages.report(error);
                self.symbols.unnamed(span)
            }
        };
        let attributes = self.symbols.attributes_mut(symbol);
        attributes.binding.get_or_insert(stb::GLOBAL);
        attributes.kind = stt::FUNC;

        let mut kernel = Kernel { outside: self.sections.current(), ..Kernel::new(name, span, symbol) };
        self.attempt(|cx| backend.begin_kernel(cx, &mut kernel));
        if !self.symbols.is_defined(symbol) {
            self.define_label(symbol, span)?;
        }
        let start = self.symbols.position_of(symbol).unwrap_or_else(|| self.sections.here());
        kernel.section = self.sections.section_of(start);
        kernel.extent = Some((start, start));
        (kernel.first_fixup, kernel.first_record) = (self.sections.fixups.len(), self.sections.records.len());
        self.kernel = Some(kernel);
        self.symbols.open_scope(labels);
        Ok(())
    }

    /// The instructions of the kernel being closed, excluding the raw words of `.inst`.
    pub fn instructions_of(&self, kernel: &Kernel) -> impl Iterator<Item = Inst> {
        let records = self.sections.records.from(kernel.first_record).filter(|record| !record.raw);
        records.filter_map(|record| self.sections.decode(self.selection.machine, &record))
    }

    /// The registers used by the kernel's instructions, and by any other code that it reaches.
    pub fn registers_of(&mut self, kernel: &Kernel) -> RegisterCounts {
        let mut counts = RegisterCounts::default();
        self.instructions_of(kernel).for_each(|inst| counts.add(&self.selection.machine, &inst));
        self.with_reached(counts)
    }

    /// Sets each kernel's offset and size from the current layout.
    pub(super) fn settle_kernels(&mut self) {
        for kernel in &mut self.kernels {
            if let Some((start, end)) = kernel.extent {
                kernel.offset = self.sections.offset(start);
                kernel.size = self.sections.offset(end).saturating_sub(kernel.offset);
            }
        }
    }

    /// The bytes of the kernel being closed, without padding and fills. Fields with unresolved fixups are zero.
    pub fn code_so_far(&self, kernel: &Kernel) -> &[u8] {
        kernel.extent.map_or(&[], |(start, _)| &self.sections.parts[start.part as usize].bytes[start.at as usize..])
    }

    /// Whether a kernel that is being ended has a branch to a label that is not its own.
    pub fn branches_out(&self, kernel: &Kernel) -> bool {
        let Some((start, _)) = kernel.extent else { return false };
        let is_inside =
            |place: Position| place.part == start.part && (place.tails, place.at) >= (start.tails, start.at);
        let is_own = |fixup: &Fixup| {
            let label =
                self.values().evaluate(fixup.value).ok().and_then(|value| self.symbols.position_of(value.plus?.symbol));
            label.is_some_and(is_inside)
        };
        let mut fixups = self.sections.fixups[kernel.first_fixup..].iter();
        fixups.any(|fixup| matches!(fixup.slot, Slot::Field(field, _) if field.is_target()) && !is_own(fixup))
    }

    /// What `.endkernel` does.
    pub fn end_kernel(&mut self, backend: &mut dyn Backend, span: Span) -> Result<()> {
        let Some(&Kernel { extent: Some((start, _)), outside, .. }) = self.kernel.as_ref() else {
            return Err(Diagnostic::error("E0340", span, "there is no kernel to end").label("no kernel is open here"));
        };
        self.attempt(|cx| backend.flush(cx));
        self.sections.select(Some(start.part));
        if let Some(mut kernel) = self.kernel.take() {
            self.attempt(|cx| backend.end_kernel(cx, &mut kernel));
            self.sections.select(Some(start.part));
            kernel.extent = Some((start, self.sections.here()));
            if self.symbols.attributes_mut(kernel.symbol).size.is_none() {
                let (from, to) = (self.symbols.symbol_expr(kernel.symbol, span), self.here_expr(span));
                let size = self.symbols.binary(BinaryOp::Subtract, to, from);
                self.symbols.attributes_mut(kernel.symbol).size = Some(size);
            }
            self.kernels.push(kernel);
        }
        for inside in self.symbols.close_scope() {
            let (name, span) = (self.symbols.name(inside).to_owned(), self.symbols[inside].span);
            let outside = self.symbols.intern(&name, span);
            let value = self.symbols.symbol_expr(outside, span);
            self.symbols[inside].definition = self.symbols.variable(value);
        }
        self.sections.select(outside);
        Ok(())
    }
}
