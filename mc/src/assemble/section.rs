//! Sections as they grow: runs of finished bytes, with tails where a size is open or a gap is large.

use std::collections::BTreeMap;

use gpuas_objfmt::elf::{shf, sht};
use gpuas_objfmt::{self as objfmt, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::SymbolRef;
use super::expr::Expr;
use super::fixup::Fixup;
use super::instruction::{Alternative, Choice};
use super::records::Records;
use crate::isa;

/// A place in a section that stays right when sizes before it change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub(super) part: u32,
    /// How many of the part's tails lie before it.
    pub(super) tails: u32,
    /// How many of the part's finished bytes lie before it.
    pub(super) at: u32,
}

/// Little-endian bytes to repeat.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    pub value: u64,
    pub width: u8,
}

impl Pattern {
    pub const ZERO: Self = Self::byte(0);

    pub const fn byte(value: u8) -> Self {
        Self { value: value as u64, width: 1 }
    }

    /// `gap` holds zeros already.
    pub fn fill(self, gap: &mut [u8]) {
        if self.value != 0 {
            let bytes = &self.value.to_le_bytes()[..usize::from(self.width)];
            gap.iter_mut().zip(bytes.iter().cycle()).for_each(|(byte, &value)| *byte = value);
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum TailKind {
    /// With no count, the size is final.
    Fill {
        count: Option<Expr>,
        pattern: Pattern,
    },
    /// With no pattern, code gets the target's padding.
    Align {
        to: u64,
        max: u64,
        pattern: Option<Pattern>,
    },
    Org {
        target: Expr,
        offset: u64,
        pattern: Pattern,
    },
    Leb {
        value: Expr,
        signed: bool,
    },
    Instruction(Choice),
    /// Room for what automatic mode puts before an instruction: some of [`Sections::alternatives`], one after another.
    Inserted(std::ops::Range<u32>),
    /// Checks the alignment of the instruction after it. `after` is the instruction just before, if there is one.
    Boundary {
        to: u8,
        after: Option<Span>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Tail {
    pub kind: TailKind,
    pub span: Span,
    /// How many finished bytes lie before it.
    pub at: u32,
    /// How many tails up to and including this one may still change their size.
    open: u32,
    pub size: u64,
    /// The sizes of the tails up to and including this one.
    pub total: u64,
}

/// A subsection.
#[derive(Default)]
pub(super) struct Part {
    pub section: u32,
    number: u32,
    /// Its offset in the section, once it is laid out.
    pub start: u64,
    pub bytes: Vec<u8>,
    pub tails: Vec<Tail>,
    pub last_instruction: Option<LastInstruction>,
}

#[derive(Clone, Copy)]
pub(super) struct LastInstruction {
    pub end: Position,
    /// What `end` is sure to be a multiple of.
    pub aligned: u8,
    pub span: Span,
}

pub struct Section {
    /// Everything but the contents.
    pub(super) header: objfmt::Section,
    /// Where it was first named.
    pub(super) span: Span,
    /// Whether the source named it, and not the target.
    pub(super) is_explicit: bool,
    pub(super) parts: BTreeMap<u32, u32>,
    /// With an address, its labels are plain numbers.
    pub(super) address: Option<u64>,
    /// The signature of its group, and whether that is a COMDAT group.
    pub(super) group: Option<(SymbolRef, bool)>,
    /// A symbol of the section that it must be linked in order with.
    pub(super) linked_to: Option<SymbolRef>,
    /// Known after layout.
    pub(super) size: u64,
}

/// Sections of one name differ by their group or their `unique` number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub name: String,
    pub group: Option<SymbolRef>,
    pub linked_to: Option<SymbolRef>,
    pub unique: Option<u32>,
}

#[derive(Default)]
pub struct Sections {
    pub(super) all: Vec<Section>,
    pub(super) parts: Vec<Part>,
    keys: FxHashMap<Key, SectionId>,
    current: Option<u32>,
    pub(super) previous: Option<u32>,
    pub(super) stack: Vec<(Option<u32>, Option<u32>)>,
    /// For a listing: the stretches written since it was last emptied, the last of them still open.
    pub(super) written: Option<Vec<(Position, Position)>>,
    /// The statement that is being read.
    pub statement: Span,
    /// Bytes in the shortest instruction, to which code is aligned.
    pub(super) unit: u8,
    /// The bytes of data so far.
    pub(super) spent: u64,
    pub(super) fixups: Vec<Fixup>,
    /// Among which layout chooses, and their fixups.
    pub(super) alternatives: Vec<Alternative>,
    pub(super) operands: Vec<isa::Fixup>,
    pub(super) records: Records,
    /// 0 while the source is read, and then the number of the trial layout.
    pub(super) round: u32,
}

impl Sections {
    pub(super) fn new(unit: u8, is_listed: bool) -> Self {
        Self { unit, written: is_listed.then(Vec::new), ..Self::default() }
    }

    pub(super) fn find(&self, key: &Key) -> Option<SectionId> {
        self.keys.get(key).copied()
    }

    pub fn named(&self, name: &str) -> Option<SectionId> {
        self.find(&Key { name: name.into(), ..Key::default() })
    }

    pub(super) fn add(&mut self, key: Key, kind: u32, flags: u64, span: Span) -> SectionId {
        let id = SectionId(self.all.len() as u32);
        let header = objfmt::Section::new(key.name.clone(), kind, flags, 1, Vec::new());
        let linked_to = key.linked_to;
        self.all.push(Section {
            header,
            span,
            is_explicit: false,
            parts: BTreeMap::new(),
            address: None,
            group: None,
            linked_to,
            size: 0,
        });
        self.keys.insert(key, id);
        id
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (0..self.all.len() as u32).map(SectionId)
    }

    pub(super) fn part(&mut self, section: SectionId, number: u32) -> u32 {
        *self.all[section.0 as usize].parts.entry(number).or_insert_with(|| {
            self.parts.push(Part { section: section.0, number, ..Part::default() });
            self.parts.len() as u32 - 1
        })
    }

    pub(super) fn current(&self) -> Option<u32> {
        self.current
    }

    pub(super) fn select(&mut self, part: Option<u32>) {
        self.close_stretch();
        self.current = part;
        let position = part.map(|part| self.end_of(part));
        if let (Some(written), Some(position)) = (&mut self.written, position) {
            written.push((position, position));
        }
    }

    /// The stretches written since the last call.
    pub(super) fn take_written(&mut self) -> impl Iterator<Item = (Position, Position)> + use<> {
        self.close_stretch();
        let written = self.written.as_mut().map(std::mem::take).unwrap_or_default();
        self.select(self.current);
        written.into_iter().filter(|(from, to)| from != to)
    }

    fn close_stretch(&mut self) {
        let end = self.current.map(|part| self.end_of(part));
        if let (Some(last), Some(end)) = (self.written.as_mut().and_then(|written| written.last_mut()), end) {
            last.1 = end;
        }
    }

    /// Like [`Self::select`], and `.previous` comes back.
    pub(super) fn switch(&mut self, part: u32) {
        self.previous = self.current;
        self.select(Some(part));
    }

    #[inline]
    pub(super) fn end_of(&self, part: u32) -> Position {
        let Part { bytes, tails, .. } = &self.parts[part as usize];
        Position { part, tails: tails.len() as u32, at: bytes.len() as u32 }
    }

    #[inline]
    pub(super) fn section_of(&self, position: Position) -> SectionId {
        SectionId(self.parts[position.part as usize].section)
    }

    fn tail_before(&self, position: Position) -> Option<&Tail> {
        self.parts[position.part as usize].tails.get((position.tails as usize).wrapping_sub(1))
    }

    /// The offset in the section, by the sizes as they stand.
    pub(super) fn offset(&self, position: Position) -> u64 {
        let tails = self.tail_before(position).map_or(0, |tail| tail.total);
        self.parts[position.part as usize].start + u64::from(position.at) + tails
    }

    fn open_before(&self, position: Position) -> u32 {
        self.tail_before(position).map_or(0, |tail| tail.open)
    }

    /// While `reading`, only an offset that cannot change is known.
    pub(super) fn known_offset(&self, position: Position, reading: bool) -> Option<u64> {
        let settled = self.parts[position.part as usize].number == 0 && self.open_before(position) == 0;
        (settled || !reading).then(|| self.offset(position))
    }

    pub(super) fn distance(&self, from: Position, to: Position, reading: bool) -> Option<i64> {
        let known = if reading {
            from.part == to.part && self.open_before(from) == self.open_before(to)
        } else {
            self.section_of(from) == self.section_of(to)
        };
        known.then(|| self.offset(to).wrapping_sub(self.offset(from)) as i64)
    }

    /// Takes the bytes before the first tail of each section, so that the final object need not copy them.
    pub(super) fn take_starts(&mut self) -> Vec<Vec<u8>> {
        let take = |section: &Section| {
            let Some(&first) = section.parts.values().next() else { return Vec::new() };
            let Part { bytes, tails, .. } = &mut self.parts[first as usize];
            let rest = bytes.split_off(tails.first().map_or(bytes.len(), |tail| tail.at as usize));
            std::mem::replace(bytes, rest)
        };
        self.all.iter().map(take).collect()
    }

    /// Frees the bytes and the fixups, once the object has its own copy. Positions keep their meaning.
    pub(super) fn free_contents(&mut self) {
        self.fixups = Vec::new();
        self.parts.iter_mut().for_each(|part| part.bytes = Vec::new());
    }

    /// Whether anything has been put in a section.
    pub(super) fn is_used(&self, section: SectionId) -> bool {
        let mut parts = self[section].parts.values().map(|&part| &self.parts[part as usize]);
        parts.any(|part| !part.bytes.is_empty() || !part.tails.is_empty())
    }
}

impl std::ops::Index<SectionId> for Sections {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<SectionId> for Sections {
    fn index_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.all[id.0 as usize]
    }
}

pub(super) const TEXT: &str = ".text";
pub(super) const CODE_FLAGS: u64 = shf::ALLOC | shf::EXECINSTR;

impl Sections {
    /// Finds a section or makes it, and raises its alignment to `align`.
    pub fn get_or_add(&mut self, name: &str, kind: u32, flags: u64, align: u64) -> SectionId {
        let key = Key { name: name.into(), ..Key::default() };
        let id = self.find(&key).unwrap_or_else(|| self.add(key, kind, flags, self.statement));
        let header = &mut self[id].header;
        header.align = header.align.max(align);
        id
    }

    /// The header of a section. Its contents are filled in after layout.
    pub fn header_mut(&mut self, id: SectionId) -> &mut objfmt::Section {
        &mut self[id].header
    }

    /// Makes the labels of a section plain numbers, which need no relocation.
    pub fn set_address(&mut self, id: SectionId, address: u64) {
        self[id].address = Some(address);
    }

    /// Where a section was first named.
    pub fn span(&self, id: SectionId) -> Span {
        self.all.get(id.0 as usize).map_or(Span::default(), |section| section.span)
    }

    pub fn enter(&mut self, id: SectionId) {
        self.enter_subsection(id, 0);
    }

    pub fn enter_subsection(&mut self, id: SectionId, number: u32) {
        let part = self.part(id, number);
        self.switch(part);
    }

    pub fn push(&mut self) {
        self.stack.push((self.current, self.previous));
    }

    /// False if nothing was pushed.
    pub fn pop(&mut self) -> bool {
        let Some((current, previous)) = self.stack.pop() else { return false };
        self.select(current);
        self.previous = previous;
        true
    }

    #[inline]
    pub(super) fn current_part(&mut self) -> u32 {
        self.current.unwrap_or_else(|| {
            let text = self.get_or_add(TEXT, sht::PROGBITS, CODE_FLAGS, self.unit.into());
            let part = self.part(text, 0);
            self.select(Some(part));
            part
        })
    }

    pub fn current_section(&mut self) -> SectionId {
        let here = self.here();
        self.section_of(here)
    }

    #[inline]
    pub fn here(&mut self) -> Position {
        let part = self.current_part();
        self.end_of(part)
    }

    /// The section and offset of a position. The offset is final after layout.
    pub fn locate(&self, position: Position) -> (SectionId, u64) {
        (self.section_of(position), self.offset(position))
    }

    /// Bytes that [`Self::emit_bytes`] wrote, to be changed before layout. Empty if there are not so many.
    pub fn bytes_at(&mut self, position: Position, length: usize) -> &mut [u8] {
        let start = position.at as usize;
        self.parts[position.part as usize].bytes.get_mut(start..start + length).unwrap_or_default()
    }

    /// `size` is its first guess. An `open` tail may change that.
    pub(super) fn push_tail(&mut self, kind: TailKind, size: u64, open: bool, span: Span) {
        let part = self.current_part();
        let part = &mut self.parts[part as usize];
        let (total, opened) = part.tails.last().map_or((0, 0), |last| (last.total, last.open));
        let (at, open) = (part.bytes.len() as u32, opened + u32::from(open));
        part.tails.push(Tail { kind, span, at, open, size, total: total + size });
    }

    /// Refuses anything but zeros in a section that has no bytes in the file.
    #[inline]
    pub(super) fn expect_contents(&mut self, span: Span) -> Result<()> {
        let id = self.current_section();
        let section = &self[id];
        if section.header.kind != sht::NOBITS {
            return Ok(());
        }
        Err(Diagnostic::error("E0329", span, format!("section `{}` can hold only zeros", section.header.name))
            .label("this needs bytes in the file")
            .also(section.span, "it has the type `@nobits`"))
    }
    /// The offset in the current section, unless a size before it is still open.
    pub fn current_offset(&mut self) -> Option<u64> {
        let here = self.here();
        self.known_offset(here, true)
    }
}
