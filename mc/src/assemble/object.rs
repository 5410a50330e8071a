//! Builds an [`Object`] from the sections, symbols and relocations.

use gpuas_objfmt::elf::{SHT_LLVM_ADDRSIG, grp, shf, sht, stb, stt};
use gpuas_objfmt::{self as objfmt, Contents, Link, Object, Place, SectionId, SymbolId};
use gpuas_syntax::diag::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::eval::{Fault, Term};
use super::expr::Expr;
use super::fixup::{Anchor, Relocation};
use super::section::Position;
use super::symbol::{Attributes, Definition};
use super::{Context, Messages, SymbolRef, Values};
use crate::Label;
use crate::backend::{Addend, ObjectWriter, Reference, Site};

/// What directives ask the object to hold, apart from sections and symbols.
#[derive(Default)]
pub(super) struct Extras {
    /// The names of `.file`.
    pub files: Vec<String>,
    /// The symbols of `.addrsig_sym`, if there was an `.addrsig`.
    pub significant: Option<Vec<SymbolRef>>,
    pub relocations: Vec<ExplicitRelocation>,
}

/// A `.reloc`.
pub(super) struct ExplicitRelocation {
    pub section: SectionId,
    pub offset: Expr,
    pub kind: u32,
    pub value: Option<Expr>,
}

impl Context {
    /// Lets the name of a section stand for its start.
    pub(super) fn define_section_names(&mut self) {
        for id in self.sections.ids() {
            let symbol = self.symbols.find(&self.sections[id].header.name);
            if let Some(symbol) =
                symbol.filter(|&symbol| !self.symbols.is_defined(symbol) && self.symbols.is_referenced(symbol))
                && self.symbols.attributes(symbol).binding.is_none()
            {
                let part = self.sections.part(id, 0);
                self.symbols[symbol].definition = Definition::Label(Position { part, tails: 0, at: 0 });
                self.symbols[symbol].temporary = true;
            }
        }
    }

    pub(super) fn placed_labels(&self) -> Vec<Label> {
        let label = |&symbol: &SymbolRef| {
            let (section, offset) = self.sections.locate(self.symbols.position_of(symbol)?);
            let address = self.sections[section].address.unwrap_or(0).wrapping_add(offset);
            Some(Label {
                name: self.symbols.name(symbol).into(),
                section,
                offset,
                address,
                span: self.symbols[symbol].span,
            })
        };
        self.symbols.labels.iter().filter_map(label).collect()
    }
}

/// Builds an object from the current layout, without changing the layout.
pub(super) struct ObjectBuilder<'a> {
    pub values: Values<'a>,
    pub messages: &'a mut Messages,
    pub writer: &'a dyn ObjectWriter,
    extras: &'a Extras,
    pub object: Object,
    pub relocations: Vec<Relocation>,
    object_symbols: Vec<Option<SymbolId>>,
}

/// An object, and what its symbols and relocations came from.
pub(super) struct Built {
    pub object: Object,
    /// By section and offset.
    pub relocations: Vec<Relocation>,
    pub symbols: Vec<Option<SymbolId>>,
}

/// `flat` is the sections that are written as raw bytes. `starts` is empty, or what `take_starts` gave.
pub(super) fn build(
    cx: &Context,
    writer: &dyn ObjectWriter,
    flat: &[SectionId],
    starts: Vec<Vec<u8>>,
    messages: &mut Messages,
) -> Built {
    let (object, relocations, object_symbols) = Default::default();
    let mut builder = ObjectBuilder {
        values: cx.values(),
        messages,
        writer,
        extras: &cx.extras,
        object,
        relocations,
        object_symbols,
    };
    builder.check_variables();
    builder.add_sections(flat, starts);
    for explicit in &cx.extras.relocations {
        match builder.explicit_relocation(explicit) {
            Ok(relocation) => builder.relocations.push(relocation),
            Err(fault) => builder.messages.report_fault(&builder.values, fault),
        }
    }
    builder.add_symbols();
    builder.add_relocations();
    builder.add_groups();
    builder.add_significant();
    Built { object: builder.object, relocations: builder.relocations, symbols: builder.object_symbols }
}

impl ObjectBuilder<'_> {
    /// Reports each invalid definition at its own location, so that its uses report nothing.
    fn check_variables(&mut self) {
        for variable in 0..self.values.symbols.variables.len() as u32 {
            if let Err(Fault::Error(error)) = self.values.evaluate_variable(variable) {
                self.messages.report(error);
            }
        }
    }

    fn add_sections(&mut self, flat: &[SectionId], starts: Vec<Vec<u8>>) {
        let (sections, mut starts, mut in_tails) = (self.values.sections, starts.into_iter(), Vec::new());
        for id in sections.ids() {
            let contents = self.contents(id, starts.next().unwrap_or_default(), &mut in_tails);
            self.object.add_section(objfmt::Section { contents, ..sections[id].header.clone() });
        }
        let mut is_flat = vec![false; sections.all.len()];
        flat.iter().for_each(|id| is_flat[id.0 as usize] = true);
        self.apply_fixups(sections.fixups.iter().chain(&in_tails), &|id| is_flat[id.0 as usize]);
    }

    fn add_significant(&mut self) {
        let Some(significant) = &self.extras.significant else { return };
        let symbols = significant.iter().filter_map(|&symbol| self.object_symbol(symbol)).collect();
        let section = objfmt::Section::new(".llvm_addrsig", SHT_LLVM_ADDRSIG, shf::EXCLUDE, 1, Vec::new());
        self.object.add_section(objfmt::Section {
            contents: Contents::SymbolList(symbols),
            link: Link::SymbolTable,
            ..section
        });
    }

    fn explicit_relocation(&self, explicit: &ExplicitRelocation) -> Result<Relocation, Fault> {
        let refuse =
            |expr, message: &str| Fault::from(Diagnostic::error("E0334", self.values.symbols.span_of(expr), message));
        let place = self.values.evaluate(explicit.offset)?;
        let (section, start) = match place.plus.filter(|_| place.minus.is_none()) {
            Some(term) => {
                self.values.sections.locate(self.values.symbols.position_of(term.symbol).ok_or(Fault::Undefined(term))?)
            }
            None => (explicit.section, self.values.number_of(place)?.wrapping_sub(place.number) as u64),
        };
        let offset = start.wrapping_add(place.number as u64);
        if offset > self.values.sections[section].size {
            return Err(refuse(explicit.offset, "this offset lies outside its section"));
        }
        let mut relocation = Relocation {
            section,
            offset,
            kind: explicit.kind,
            anchor: None,
            addend: None,
            span: self.values.symbols.span_of(explicit.offset),
        };
        let mut addend = 0;
        if let Some(expr) = explicit.value {
            let value = self.values.evaluate(expr)?;
            if value.minus.is_some() || value.specifier.is_some() {
                return Err(refuse(expr, "a relocation takes one symbol and a number"));
            }
            addend = value.number;
            if let Some(term) = value.plus {
                relocation.anchor = Some(
                    match self.values.symbols.position_of(term.symbol).map(|label| self.values.sections.locate(label)) {
                        Some((home, offset)) if self.values.symbols[term.symbol].temporary => {
                            addend = addend.wrapping_add(offset as i64);
                            Anchor::Section(home)
                        }
                        None if self.values.symbols[term.symbol].temporary => return Err(Fault::Undefined(term)),
                        _ => Anchor::Symbol(term.symbol),
                    },
                );
            }
        }
        // The addend goes where the target would put that of an address in data. The bytes are left as they are.
        let site = Site::Data { bytes: self.values.selection.target.pointer_bytes };
        let like_data = Reference { site, specifier: None, relative: false, addend, symbol: "", section: None };
        let is_in_place = self.writer.relocation(&like_data).is_some_and(|how| how.addend == Addend::InPlace);
        if let Some(expr) = explicit.value.filter(|_| is_in_place && addend != 0) {
            return Err(refuse(expr, "this object keeps addends in the bytes, so `.reloc` takes a bare symbol"));
        }
        relocation.addend = (!is_in_place).then_some(addend);
        Ok(relocation)
    }

    fn object_symbol(&self, symbol: SymbolRef) -> Option<SymbolId> {
        self.object_symbols.get(symbol.0 as usize).copied().flatten()
    }

    fn add_symbols(&mut self) {
        let mut needed = vec![false; self.values.symbols.count()];
        let relocated = self.relocations.iter().filter_map(|relocation| match relocation.anchor {
            Some(Anchor::Symbol(symbol)) => Some(symbol),
            _ => None,
        });
        let signatures = self.values.sections.all.iter().filter_map(|section| Some(section.group?.0));
        relocated.chain(signatures).for_each(|symbol| needed[symbol.0 as usize] = true);

        for name in self.extras.files.iter().cloned() {
            self.object.add_symbol(objfmt::Symbol {
                name,
                place: Place::Absolute,
                kind: stt::FILE,
                ..Default::default()
            });
        }
        for (symbol, needed) in (0..).map(SymbolRef).zip(needed) {
            let entry = self.symbol_entry(symbol, needed).unwrap_or_else(|fault| {
                self.messages.report_fault(&self.values, fault);
                None
            });
            self.object_symbols.push(entry.map(|entry| self.object.add_symbol(entry)));
        }
    }

    fn symbol_entry(&self, id: SymbolRef, needed: bool) -> Result<Option<objfmt::Symbol>, Fault> {
        let symbol = &self.values.symbols[id];
        let Attributes { binding, mut kind, other, mut size } = symbol.attributes;
        let is_exported = binding.is_some_and(|binding| binding != stb::LOCAL);
        if symbol.temporary && !needed && !is_exported {
            return Ok(None);
        }
        let in_section = |position| {
            let (section, offset) = self.values.sections.locate(position);
            (Place::Section(section), offset)
        };
        let (place, value) = match symbol.definition {
            Definition::Undefined if !needed && symbol.attributes == Attributes::default() => return Ok(None),
            Definition::Undefined => (Place::Undefined, 0),
            Definition::Label(position) => in_section(position),
            Definition::Constant(number) | Definition::Float { bits: number, .. } => (Place::Absolute, number as u64),
            Definition::Special(..) if !needed && binding.is_none() => return Ok(None),
            Definition::Special(place, value) => (place, value),
            Definition::Counter(_) | Definition::Broken => return Ok(None),
            Definition::Variable(variable) => match self.variable_place(variable) {
                Ok((None, number)) => (Place::Absolute, number as u64),
                Ok((Some((label, position)), number)) => {
                    let inherited = self.values.symbols.attributes(label);
                    kind = if kind == stt::NOTYPE { inherited.kind } else { kind };
                    size = size.or(inherited.size);
                    let (place, offset) = in_section(position);
                    (place, offset.wrapping_add(number as u64))
                }
                // A variable whose value cannot be resolved is an error only where it is used.
                Err(Fault::Undefined(_) | Fault::Address(_)) if !is_exported => return Ok(None),
                Err(fault) => return Err(fault),
            },
        };
        let size = size.map_or(Ok(0), |size| self.values.evaluate_number(size))? as u64;
        let is_shared = matches!(place, Place::Undefined | Place::Common | Place::Special(_));
        let binding = binding.unwrap_or(if is_shared { stb::GLOBAL } else { stb::LOCAL });
        Ok(Some(objfmt::Symbol {
            name: self.values.symbols.name(id).to_owned(),
            place,
            value,
            size,
            binding,
            kind,
            other,
        }))
    }

    /// A variable's base label, if any, and its offset from that label.
    fn variable_place(&self, variable: u32) -> Result<(Option<(SymbolRef, Position)>, i64), Fault> {
        let value = self.values.evaluate_variable(variable)?;
        if let (Some(Term { symbol, .. }), None, None) = (value.plus, value.minus, value.specifier)
            && let Some(position) = self.values.symbols.position_of(symbol)
        {
            return Ok((Some((symbol, position)), value.number));
        }
        Ok((None, self.values.number_of(value)?))
    }

    fn add_relocations(&mut self) {
        let mut section_symbols = FxHashMap::default();
        self.relocations.sort_by_key(|relocation| (relocation.section, relocation.offset));
        for index in 0..self.relocations.len() {
            let Relocation { section, offset, kind, anchor, addend, .. } = self.relocations[index];
            let symbol = anchor.and_then(|anchor| match anchor {
                Anchor::Symbol(symbol) => self.object_symbol(symbol),
                Anchor::Section(home) => Some(*section_symbols.entry(home).or_insert_with(|| {
                    self.object.add_symbol(objfmt::Symbol {
                        place: Place::Section(home),
                        kind: stt::SECTION,
                        ..Default::default()
                    })
                })),
            });
            self.object.section_mut(section).relocations.push(objfmt::Relocation { offset, kind, symbol, addend });
        }
    }

    fn add_groups(&mut self) {
        let mut groups = FxHashMap::default();
        for id in self.values.sections.ids() {
            if let Some(symbol) = self.values.sections[id].linked_to {
                match self.values.symbols.position_of(symbol) {
                    Some(label) => {
                        self.object.section_mut(id).link = Link::Section(self.values.sections.section_of(label))
                    }
                    None => self.messages.report_fault(
                        &self.values,
                        Fault::Undefined(Term { symbol, span: self.values.sections[id].span }),
                    ),
                }
            }
            let Some((signature, is_comdat)) = self.values.sections[id].group else { continue };
            let Some(symbol) = self.object_symbol(signature) else { continue };
            let group = *groups.entry(symbol).or_insert_with(|| {
                let contents = Contents::Group { flags: if is_comdat { grp::COMDAT } else { 0 }, members: Vec::new() };
                let (link, info) = (Link::SymbolTable, Link::Symbol { symbol, high: 0 });
                let header = objfmt::Section::new(".group", sht::GROUP, 0, 4, Vec::new());
                let group = self.object.add_section(objfmt::Section { contents, link, info, entry_size: 4, ..header });
                // A signature symbol with no other use is defined in its group section.
                if !self.values.symbols.is_defined(signature)
                    && !self.values.symbols.is_referenced(signature)
                    && self.values.symbols.attributes(signature).binding.is_none()
                {
                    let symbol = self.object.symbol_mut(symbol);
                    (symbol.place, symbol.binding) = (Place::Section(group), stb::LOCAL);
                }
                group
            });
            if let Contents::Group { members, .. } = &mut self.object.section_mut(group).contents {
                members.push(id);
            }
        }
    }
}
