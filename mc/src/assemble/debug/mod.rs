//! Writes DWARF with gimli. This runs after layout, when every offset is known.

mod frames;
mod lines;

pub(super) use frames::DIRECTIVES as FRAMES;
use gimli::write::{self, Address, EndianVec, RelocateWriter, RelocationTarget};
use gimli::{Encoding, Format, LittleEndian};
use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::{shf, sht};
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::BinaryOp;
use gpuas_syntax::{SourceMap, Span};
pub(super) use lines::DIRECTIVES as LINES;

use super::section::Position;
use super::symbol::Definition;
use super::{Context, Expr};
use crate::backend::{Backend, Reference, Site};

pub(super) struct Debug {
    lines: lines::Lines,
    frames: frames::Frames,
}

impl Debug {
    /// `describes_source` asks for the lines of the assembly source itself.
    pub fn new(describes_source: bool) -> Self {
        Self { lines: lines::Lines::new(describes_source), frames: frames::Frames::default() }
    }

    pub fn has_output(&self) -> bool {
        self.lines.has_output() || self.frames.has_output()
    }
}

/// One section, as gimli writes it. The symbol of an address is the number of a section.
#[derive(Clone)]
struct Written {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<write::Relocation>,
}

impl RelocateWriter for Written {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: write::Relocation) {
        self.relocations.push(relocation);
    }
}

type Sections = write::Sections<Written>;

fn address(section: SectionId, offset: u64) -> Address {
    Address::Symbol { symbol: section.0 as usize, addend: offset as i64 }
}

fn unwritable(error: write::Error, span: Span) -> Diagnostic {
    Diagnostic::error("E0360", span, "the debug information cannot be written").label(error.to_string())
}

impl Context {
    fn dwarf_encoding(&self, version: u16) -> Encoding {
        Encoding { format: Format::Dwarf32, version, address_size: self.selection.target.pointer_bytes }
    }

    /// Offsets in debug information have 32 bits, and a `@nobits` section may be larger.
    fn expect_describable(&self, section: SectionId) -> Result<()> {
        let section = &self.sections[section];
        u32::try_from(section.size).map(drop).map_err(|_| {
            Diagnostic::error("E0360", section.span, "this section is too large for debug information")
                .label(format!("expected less than 4 GiB, found {} bytes", section.size))
        })
    }

    pub(super) fn write_debug_sections(&mut self, backend: &dyn Backend, sources: &SourceMap) -> Result<()> {
        let mut sections = Sections::new(Written { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
        self.write_lines(sources, &mut sections)?;
        self.write_frames(&mut sections)?;

        // Append each generated section to whatever the source put in the section of the same name.
        let mut starts = Vec::new();
        sections.for_each(|id, written| {
            if !written.bytes.slice().is_empty() {
                let section = self.debug_section(id);
                starts.push((id, section, written, self.within_section(section, |cx| cx.sections.here())));
            }
            Ok::<(), Diagnostic>(())
        })?;
        for &(_, section, written, _) in &starts {
            let start_of = |id| starts.iter().find(|start| start.0 == id).map(|start| start.3);
            self.within_section(section, |cx| cx.emit_written(backend, written, start_of))?;
        }
        Ok(())
    }

    fn debug_section(&mut self, id: gimli::SectionId) -> SectionId {
        let (flags, align, entry_size) = match id {
            gimli::SectionId::DebugStr | gimli::SectionId::DebugLineStr => (shf::MERGE | shf::STRINGS, 1, 1),
            gimli::SectionId::EhFrame => (shf::ALLOC, self.selection.target.pointer_bytes, 0),
            gimli::SectionId::DebugFrame => (0, self.selection.target.pointer_bytes, 0),
            _ => (0, 1, 0),
        };
        // No source line is responsible for this section.
        self.sections.statement = Span::default();
        let section = self.sections.get_or_add(id.name(), sht::PROGBITS, flags, align.into());
        self.sections.header_mut(section).entry_size = entry_size;
        section
    }

    fn emit_written(
        &mut self,
        backend: &dyn Backend,
        written: &Written,
        start_of: impl Fn(gimli::SectionId) -> Option<Position>,
    ) -> Result<()> {
        let (bytes, span) = (written.bytes.slice(), self.sections.statement);
        let mut relocations = written.relocations.clone();
        relocations.sort_by_key(|relocation| relocation.offset);
        let mut copied = 0;
        for relocation in relocations {
            let anchor = match relocation.target {
                RelocationTarget::Section(id) => start_of(id),
                RelocationTarget::Symbol(section) => {
                    Some(Position { part: self.sections.part(SectionId(section as u32), 0), tails: 0, at: 0 })
                }
            };
            let Some(anchor) = anchor else { continue };
            self.emit_bytes(&bytes[copied..relocation.offset], span)?;
            let (section, offset) = self.sections.locate(anchor);
            let offset = (offset as i64).wrapping_add(relocation.addend);
            let relative = relocation.eh_pe.is_some_and(|pointer| pointer.application() == gimli::DW_EH_PE_pcrel);
            let (site, home) = (Site::Data { bytes: relocation.size }, &self.sections[section]);
            let reference =
                Reference { site, specifier: None, relative, addend: 0, symbol: "", section: Some(&home.header.name) };
            // On a target with no relocation for it, an address is the offset in its section.
            let is_offset = home.address.is_none() && !relative && backend.relocation(&reference).is_none();
            let mut value = if is_offset { self.symbols.number(offset, span) } else { self.offset_in(section, offset) };
            if relative {
                let here = self.here_expr(span);
                value = self.symbols.binary(BinaryOp::Subtract, value, here);
            }
            self.emit_value(value, relocation.size)?;
            copied = relocation.offset + usize::from(relocation.size);
        }
        self.emit_bytes(&bytes[copied..], span)
    }

    /// The address of an offset, as a label with no addend, so that its relocation names the section.
    fn offset_in(&mut self, section: SectionId, offset: i64) -> Expr {
        let (span, part) = (self.sections.statement, self.sections.part(section, 0));
        let label = self.symbols.unnamed(span);
        self.symbols[label].definition = Definition::Label(Position { part, tails: 0, at: offset as u32 });
        self.symbols.symbol_expr(label, span)
    }
}
