//! The text being written, and the labels in it.

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};

use gpuas_objfmt::elf::{et, shf, stb, stt};
use gpuas_objfmt::{Object, Place, Relocation, SectionId, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::check::Run;
use super::names::{distinct_names, free_prefix, is_word};
use super::order::Mentions;
use super::part::Window;
use super::stretch::{Bounds, Stretch};
use super::{Lister, Options, Relocated};
use crate::backend::Selection;
use crate::isa::Machine;
use crate::{disassemble, parallel};

/// Labels with this prefix stay out of the symbol table.
const TEMPORARY: &str = ".L";

/// A small file can refer to a long name very often. These limits keep the listing's size proportional to the file's.
const LEAST_NAME_BUDGET: usize = 16 << 20;
const NAME_BYTES_PER_BYTE: usize = 64;

/// Labels at one offset differ in which side of any padding they stay on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    End,
    Start,
}

/// What a section holds besides its bytes, by offset.
#[derive(Default)]
pub(super) struct Index<'a> {
    pub symbols: Vec<(u64, SymbolId)>,
    pub relocations: Vec<&'a Relocation>,
    /// The offsets of the symbols that relocations name.
    pub relocated_symbols: BTreeSet<u64>,
    /// Invented labels, with their numbers once planning is over.
    pub labels: BTreeMap<(u64, Side), u32>,
    /// Labels that share a line with an instruction, numbered in the same way.
    pub marks: BTreeMap<u64, u32>,
    /// The end of each range in which no label can stand, by its start.
    unlabelled: BTreeMap<u64, u64>,
    /// Symbols that can stand for their places.
    local_symbols: FxHashMap<u64, SymbolId>,
    /// The section's address in the file.
    pub address: u64,
    /// Whether `.base` gives it that address.
    pub has_base: bool,
    /// Whether it is listed as data, whatever its flags say.
    pub is_data: bool,
    /// Whether the text so far has its code.
    pub is_listed: bool,
    pub group: Option<SectionId>,
    /// Whether an earlier section has the same name.
    pub is_namesake: bool,
}

impl Index<'_> {
    /// The address from which the listing counts the section's labels.
    pub fn origin(&self) -> u64 {
        if self.has_base { self.address } else { 0 }
    }
}

pub struct Listing<'a> {
    pub object: &'a Object,
    pub selection: Selection,
    pub(super) lister: &'static dyn Lister,
    pub(super) options: &'a Options,
    pub(super) printer: disassemble::Lister,
    /// The code that planning printed.
    pub(super) stretches: FxHashMap<Bounds, Stretch>,
    /// By the place where each stretch starts.
    pub(super) printed_ahead: FxHashMap<(SectionId, u64), (Bounds, Stretch)>,
    pub(super) out: String,
    /// Whether to note the runs, which only the check needs.
    pub(super) keeps_runs: bool,
    /// In the order of the text.
    pub(super) runs: Vec<Run>,
    /// Whether this is the first pass, whose text is discarded.
    pub(super) is_planning: bool,
    pub(super) indexes: Vec<Index<'a>>,
    pub(super) omitted: FxHashSet<SymbolId>,
    pub(super) omitted_visibility: FxHashSet<SymbolId>,
    pub(super) mentions: Mentions,
    windows: Option<Vec<Window>>,
    /// The name of each symbol, in quotes if need be.
    names: Vec<String>,
    label_prefix: String,
    /// How many more bytes of names may be written. `None` once they have run out.
    name_budget: Cell<Option<usize>>,
    analysis: OnceCell<Box<dyn Any>>,
}

fn spelled(machine: Machine, name: String) -> String {
    let is_register = machine.register(name.as_bytes()).is_some();
    let is_keyword =
        machine.spelling().symbol.0.is_empty() && machine.isa.word(&name) != 0 && !machine.is_mnemonic(&name);
    if is_word(&name) && !is_register && !is_keyword { name } else { format!("\"{name}\"") }
}

impl<'a> Listing<'a> {
    pub(super) fn new(
        object: &'a Object,
        selection: Selection,
        lister: &'static dyn Lister,
        options: &'a Options,
        windows: Option<Vec<Window>>,
    ) -> Self {
        let names = distinct_names(object);
        let mut indexes: Vec<Index> = object.sections.iter().map(|_| Index::default()).collect();
        for (id, symbol) in object.each_symbol().filter(|(_, symbol)| symbol.kind != stt::SECTION) {
            let Place::Section(section) = symbol.place else { continue };
            let index = &mut indexes[section.0 as usize];
            index.symbols.push((symbol.value, id));
            // A reference to a symbol that is not local would need a relocation.
            if symbol.binding == stb::LOCAL {
                index.local_symbols.entry(symbol.value).or_insert(id);
            }
        }
        let mut section_names = FxHashSet::default();
        for (id, section) in object.each_section() {
            let index = &mut indexes[id.0 as usize];
            index.symbols.sort();
            index.relocations = section.relocations.iter().collect();
            index.relocations.sort_by_key(|relocation| relocation.offset);
            index.has_base = section.address != 0 && object.header.kind == et::REL && lister.writes_bases();
            index.is_namesake = !section_names.insert(&section.name);
            for symbol in section.relocations.iter().filter_map(|relocation| Some(object.symbol(relocation.symbol?))) {
                if let (Place::Section(home), 1..) = (symbol.place, symbol.value) {
                    indexes[home.0 as usize].relocated_symbols.insert(symbol.value);
                }
            }
            if let gpuas_objfmt::Contents::Group { members, .. } = &section.contents {
                members.iter().for_each(|member| indexes[member.0 as usize].group = Some(id));
            }
        }
        let usual = selection.machine.spelling().local;
        let label_prefix = free_prefix(if usual.starts_with(TEMPORARY) { usual } else { TEMPORARY }, &names);
        let size: usize = object.sections.iter().map(|section| section.bytes().len()).sum::<usize>()
            + names.iter().map(String::len).sum::<usize>();
        let name_budget = LEAST_NAME_BUDGET.saturating_add(size.saturating_mul(NAME_BYTES_PER_BYTE));
        let (omitted, omitted_visibility) = Default::default();
        let (printer, out) =
            (disassemble::Lister::for_code(selection.machine, size.min(parallel::LARGE_CODE_BYTES)), String::new());
        Listing {
            object,
            selection,
            lister,
            options,
            printer,
            stretches: FxHashMap::default(),
            printed_ahead: FxHashMap::default(),
            out,
            keeps_runs: false,
            runs: Vec::new(),
            is_planning: true,
            indexes,
            omitted,
            omitted_visibility,
            mentions: Mentions::new(object),
            windows,
            names: names.into_iter().map(|name| spelled(selection.machine, name)).collect(),
            label_prefix,
            name_budget: Cell::new(Some(name_budget)),
            analysis: OnceCell::new(),
        }
    }

    pub(super) fn finish_planning(&mut self) {
        let labels =
            self.indexes.iter_mut().flat_map(|index| index.labels.values_mut().chain(index.marks.values_mut()));
        labels.zip(0..).for_each(|(label, number)| *label = number);
        self.out.clear();
        self.indexes.iter_mut().for_each(|index| index.is_listed = false);
        self.is_planning = false;
    }

    pub(super) fn into_text(self) -> Result<String, String> {
        self.name_budget.get().map(|_| self.out).ok_or_else(|| {
            "the file refers to long names so often that its listing would be out of all proportion".into()
        })
    }

    /// What the target's lister works out about the object. It is made once, and serves both runs.
    pub fn analysis<T: Any>(&self, make: impl FnOnce() -> T) -> &T {
        self.analysis.get_or_init(|| Box::new(make())).downcast_ref().expect("a lister has one kind of analysis")
    }

    pub(super) fn index(&self, section: SectionId) -> &Index<'a> {
        &self.indexes[section.0 as usize]
    }

    /// Whole lines, as they are.
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// One indented line.
    pub fn line(&mut self, text: impl Display) {
        _ = writeln!(self.out, "\t{text}");
    }

    pub fn blank_line(&mut self) {
        if !self.out.ends_with("\n\n") {
            self.out.push('\n');
        }
    }

    /// The lines that name the cpu, the syntax and the stage.
    pub fn target(&mut self) {
        self.out.push_str(&self.selection.header());
    }

    /// Emits `.raise_counts`, so that the declared register counts grow after an edit. Other assemblers skip it. It is
    /// emitted only if the counts already `suffice`, since otherwise it would change the file.
    pub fn raise_counts(&mut self, suffice: &dyn Fn(&Self) -> bool) {
        if !self.is_planning && !self.options.is_final && suffice(self) {
            self.text("\t.ifdef .gpuas\n\t.raise_counts\n\t.endif\n");
        }
    }

    /// Leaves out a symbol's label and attributes, because a directive of the target's defines it.
    pub fn omit(&mut self, symbol: SymbolId) {
        self.omitted.insert(symbol);
    }

    /// Leaves out a symbol's visibility, because a directive of the target's sets it.
    pub fn omit_visibility(&mut self, symbol: SymbolId) {
        self.omitted_visibility.insert(symbol);
    }

    pub fn treat_as_data(&mut self, section: SectionId) {
        self.indexes[section.0 as usize].is_data = true;
    }

    /// The expression that gives a relocation. There is none for a place whose labels are plain numbers.
    pub(super) fn operand(&mut self, id: SectionId, relocation: &Relocation, in_code: bool) -> Option<Relocated> {
        match relocation.symbol.map(|symbol| self.object.symbol(symbol).place) {
            Some(Place::Section(home)) if self.index(home).has_base => None,
            _ => self.lister.operand(self, id, relocation, in_code),
        }
    }

    /// The symbols defined in a section, by offset.
    pub fn symbols_in(&self, section: SectionId) -> &[(u64, SymbolId)] {
        &self.index(section).symbols
    }

    /// The relocations of a section whose offsets are in a range, in order.
    pub fn relocations_in(&self, section: SectionId, range: std::ops::Range<u64>) -> &[&'a Relocation] {
        let all = &self.index(section).relocations;
        let from = &all[all.partition_point(|relocation| relocation.offset < range.start)..];
        &from[..from.partition_point(|relocation| relocation.offset < range.end)]
    }

    /// A symbol as a directive or its label names it, in quotes if need be.
    pub fn name(&self, symbol: SymbolId) -> String {
        self.note_mention(symbol);
        match self.object.symbol(symbol).kind {
            stt::SECTION | stt::FILE => self.spell(self.object.symbol_name(symbol)),
            _ => Some(&self.names[symbol.0 as usize]).filter(|name| self.can_afford(name)).cloned().unwrap_or_default(),
        }
    }

    /// Any name, in quotes if need be.
    pub fn spell(&self, name: &str) -> String {
        if self.can_afford(name) { spelled(self.selection.machine, name.to_owned()) } else { String::new() }
    }

    fn can_afford(&self, name: &str) -> bool {
        self.name_budget.set(self.name_budget.get().and_then(|left| left.checked_sub(name.len())));
        self.name_budget.get().is_some()
    }

    /// A name as an expression has it, such as `#name`.
    pub fn mention(&self, name: &str) -> String {
        let (before, after) = self.selection.machine.spelling().symbol;
        // Where the marks enclose a name they take the place of its quotes, and hold only these characters.
        let bare = name.trim_matches('"');
        match after {
            "" if bare == name => [before, name].concat(),
            "" => name.into(),
            _ if bare.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')) => {
                [before, bare, after].concat()
            }
            _ => name.into(),
        }
    }

    fn is_shown(&self, section: SectionId, offset: u64) -> bool {
        match &self.windows {
            Some(windows) => {
                windows.iter().any(|(id, range)| *id == section && (range.start..=range.end).contains(&offset))
            }
            None => offset <= self.object.section(section).size(),
        }
    }

    pub(super) fn label_name(&self, number: u32) -> String {
        format!("{}{number}", self.label_prefix)
    }

    fn invent(&mut self, section: SectionId, offset: u64, side: Side) -> Option<String> {
        let before = self.index(section).unlabelled.range(..=offset).next_back();
        let is_barred = before.is_some_and(|(_, &end)| (offset, side) <= (end, Side::End));
        if self.is_planning && self.is_shown(section, offset) && !is_barred {
            self.indexes[section.0 as usize].labels.insert((offset, side), 0);
        }
        self.index(section).labels.get(&(offset, side)).map(|&number| self.label_name(number))
    }

    /// Invents no label for bytes that a directive of the target's adds. References to them stay numbers.
    pub fn omit_labels(&mut self, section: SectionId, range: std::ops::Range<u64>) {
        self.indexes[section.0 as usize].unlabelled.insert(range.start, range.end);
    }

    /// Whether a label has been invented for a place in the range, its end included.
    pub fn has_labels(&self, section: SectionId, range: std::ops::Range<u64>) -> bool {
        self.index(section).labels.range((range.start, Side::End)..=(range.end, Side::End)).next().is_some()
    }

    /// Whether an expression would name the symbol's section in a relocation, and not the symbol itself.
    pub fn is_folded(&self, symbol: SymbolId) -> bool {
        let symbol = self.object.symbol(symbol);
        let is_in_plain_section =
            matches!(symbol.place, Place::Section(home) if self.object.section(home).flags & shf::MERGE == 0);
        is_in_plain_section && symbol.binding == stb::LOCAL && symbol.kind != stt::SECTION
    }

    /// The name of a label on what starts at `offset`. `None` if that place is not listed.
    pub fn label(&mut self, section: SectionId, offset: u64) -> Option<String> {
        match self.index(section).local_symbols.get(&offset) {
            Some(&symbol) if !self.omitted.contains(&symbol) && self.is_shown(section, offset) => {
                Some(self.name(symbol))
            }
            _ => self.invent(section, offset, Side::Start),
        }
    }

    /// The name of a label on the line of the instruction at `offset`, so that no inserted line can part the two.
    pub fn mark(&mut self, section: SectionId, offset: u64) -> Option<String> {
        if self.is_planning && self.is_shown(section, offset.saturating_add(self.selection.machine.isa.unit.into())) {
            self.indexes[section.0 as usize].marks.insert(offset, 0);
        }
        self.index(section).marks.get(&offset).map(|&number| self.label_name(number))
    }

    /// The name of a label just after what ends at `offset`.
    pub fn end_label(&mut self, section: SectionId, offset: u64) -> Option<String> {
        self.invent(section, offset, Side::End)
    }

    /// A name for `symbol` plus `addend`, and what must still be added to it. A place in a section gets a label.
    pub fn reference(&mut self, symbol: SymbolId, addend: i64) -> (String, i64) {
        self.refer(symbol, addend, Self::label)
    }

    /// The same for `.reloc`, which would put a symbol at that place into the relocation, and not the section.
    pub(super) fn exact_reference(&mut self, symbol: SymbolId, addend: i64) -> (String, i64) {
        self.refer(symbol, addend, |listing, section, offset| listing.invent(section, offset, Side::Start))
    }

    fn refer(
        &mut self,
        symbol: SymbolId,
        addend: i64,
        label: fn(&mut Self, SectionId, u64) -> Option<String>,
    ) -> (String, i64) {
        let target = self.object.symbol(symbol);
        if let (Place::Section(section), stt::SECTION) = (target.place, target.kind) {
            let size = self.object.section(section).size();
            let offset = u64::try_from(addend).unwrap_or(0).min(size);
            if let Some(label) = label(self, section, offset) {
                return (label, addend.wrapping_sub(offset as i64));
            }
        }
        (self.name(symbol), addend)
    }
}
