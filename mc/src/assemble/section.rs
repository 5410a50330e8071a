//! Sections as they grow: runs of finished bytes, with tails where a size is open or a gap is large.

use std::collections::BTreeMap;

use gpuas_objfmt::elf::{shf, sht};
use gpuas_objfmt::{self as objfmt, SectionId};
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
use rustc_hash::FxHashMap;

use super::expr::Expr;
use super::instruction::Choice;
use super::{Context, SymbolRef};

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

pub(super) struct Section {
    /// Everything but the contents.
    pub header: objfmt::Section,
    /// Where it was first named.
    pub span: Span,
    /// Whether the source named it, and not the target.
    pub is_explicit: bool,
    pub parts: BTreeMap<u32, u32>,
    /// With an address, its labels are plain numbers.
    pub address: Option<u64>,
    /// The signature of its group, and whether that is a COMDAT group.
    pub group: Option<(SymbolRef, bool)>,
    /// A symbol of the section that it must be linked in order with.
    pub linked_to: Option<SymbolRef>,
    /// Known after layout.
    pub size: u64,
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
pub(super) struct Sections {
    pub all: Vec<Section>,
    pub parts: Vec<Part>,
    keys: FxHashMap<Key, SectionId>,
    current: Option<u32>,
    pub previous: Option<u32>,
    pub stack: Vec<(Option<u32>, Option<u32>)>,
    /// For a listing: the stretches written since it was last emptied, the last of them still open.
    pub written: Option<Vec<(Position, Position)>>,
}

impl Sections {
    pub fn find(&self, key: &Key) -> Option<SectionId> {
        self.keys.get(key).copied()
    }

    pub fn named(&self, name: &str) -> Option<SectionId> {
        self.find(&Key { name: name.into(), ..Key::default() })
    }

    pub fn add(&mut self, key: Key, kind: u32, flags: u64, span: Span) -> SectionId {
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

    pub fn ids(&self) -> impl Iterator<Item = SectionId> + use<> {
        (0..self.all.len() as u32).map(SectionId)
    }

    pub fn part(&mut self, section: SectionId, number: u32) -> u32 {
        *self.all[section.0 as usize].parts.entry(number).or_insert_with(|| {
            self.parts.push(Part { section: section.0, number, ..Part::default() });
            self.parts.len() as u32 - 1
        })
    }

    pub fn current(&self) -> Option<u32> {
        self.current
    }

    pub fn select(&mut self, part: Option<u32>) {
        self.close_stretch();
        self.current = part;
        let position = part.map(|part| self.end_of(part));
        if let (Some(written), Some(position)) = (&mut self.written, position) {
            written.push((position, position));
        }
    }

    /// The stretches written since the last call.
    pub fn take_written(&mut self) -> impl Iterator<Item = (Position, Position)> + use<> {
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
    pub fn switch(&mut self, part: u32) {
        self.previous = self.current;
        self.select(Some(part));
    }

    #[inline]
    pub fn end_of(&self, part: u32) -> Position {
        let Part { bytes, tails, .. } = &self.parts[part as usize];
        Position { part, tails: tails.len() as u32, at: bytes.len() as u32 }
    }

    #[inline]
    pub fn section_of(&self, position: Position) -> SectionId {
        SectionId(self.parts[position.part as usize].section)
    }

    fn tail_before(&self, position: Position) -> Option<&Tail> {
        self.parts[position.part as usize].tails.get((position.tails as usize).wrapping_sub(1))
    }

    /// The offset in the section, by the sizes as they stand.
    pub fn offset(&self, position: Position) -> u64 {
        let tails = self.tail_before(position).map_or(0, |tail| tail.total);
        self.parts[position.part as usize].start + u64::from(position.at) + tails
    }

    fn open_before(&self, position: Position) -> u32 {
        self.tail_before(position).map_or(0, |tail| tail.open)
    }

    /// While `reading`, only an offset that cannot change is known.
    pub fn known_offset(&self, position: Position, reading: bool) -> Option<u64> {
        let settled = self.parts[position.part as usize].number == 0 && self.open_before(position) == 0;
        (settled || !reading).then(|| self.offset(position))
    }

    pub fn distance(&self, from: Position, to: Position, reading: bool) -> Option<i64> {
        let known = if reading {
            from.part == to.part && self.open_before(from) == self.open_before(to)
        } else {
            self.section_of(from) == self.section_of(to)
        };
        known.then(|| self.offset(to).wrapping_sub(self.offset(from)) as i64)
    }

    /// Whether anything has been put in a section.
    pub fn is_used(&self, section: SectionId) -> bool {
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

impl Context {
    /// Finds a section or makes it, and raises its alignment to `align`.
    pub fn section(&mut self, name: &str, kind: u32, flags: u64, align: u64) -> SectionId {
        let key = Key { name: name.into(), ..Key::default() };
        let id = self.sections.find(&key).unwrap_or_else(|| self.sections.add(key, kind, flags, self.statement));
        let header = &mut self.sections[id].header;
        header.align = header.align.max(align);
        id
    }

    pub fn find_section(&self, name: &str) -> Option<SectionId> {
        self.sections.named(name)
    }

    /// The header of a section. Its contents are filled in after layout.
    pub fn section_mut(&mut self, id: SectionId) -> &mut objfmt::Section {
        &mut self.sections[id].header
    }

    /// Makes the labels of a section plain numbers, which need no relocation.
    pub fn set_address(&mut self, id: SectionId, address: u64) {
        self.sections[id].address = Some(address);
    }

    /// Where a section was first named.
    pub fn section_span(&self, id: SectionId) -> Span {
        self.sections.all.get(id.0 as usize).map_or(Span::default(), |section| section.span)
    }

    pub fn switch_section(&mut self, id: SectionId) {
        self.switch_subsection(id, 0);
    }

    pub fn switch_subsection(&mut self, id: SectionId, number: u32) {
        let part = self.sections.part(id, number);
        self.sections.switch(part);
    }

    /// Runs `write` in another section, and comes back.
    pub fn within_section<T>(&mut self, id: SectionId, write: impl FnOnce(&mut Self) -> T) -> T {
        self.push_section();
        self.switch_section(id);
        let result = write(self);
        self.pop_section();
        result
    }

    pub fn push_section(&mut self) {
        self.sections.stack.push((self.sections.current, self.sections.previous));
    }

    /// False if nothing was pushed.
    pub fn pop_section(&mut self) -> bool {
        let Some((current, previous)) = self.sections.stack.pop() else { return false };
        self.sections.select(current);
        self.sections.previous = previous;
        true
    }

    #[inline]
    pub(super) fn current_part(&mut self) -> u32 {
        self.sections.current.unwrap_or_else(|| {
            let text = self.section(TEXT, sht::PROGBITS, CODE_FLAGS, self.selection.machine.isa.unit.into());
            let part = self.sections.part(text, 0);
            self.sections.select(Some(part));
            part
        })
    }

    pub fn current_section(&mut self) -> SectionId {
        let here = self.here();
        self.sections.section_of(here)
    }

    #[inline]
    pub fn here(&mut self) -> Position {
        let part = self.current_part();
        self.sections.end_of(part)
    }

    /// The offset in the current section, unless a size before it is still open.
    pub fn offset(&mut self) -> Option<u64> {
        let here = self.here();
        self.sections.known_offset(here, true)
    }

    /// The section and offset of a position. The offset is final after layout.
    pub fn locate(&self, position: Position) -> (SectionId, u64) {
        (self.sections.section_of(position), self.sections.offset(position))
    }

    /// Bytes that [`Self::emit_bytes`] wrote, to be changed before layout. Empty if there are not so many.
    pub fn bytes_at(&mut self, position: Position, length: usize) -> &mut [u8] {
        let start = position.at as usize;
        self.sections.parts[position.part as usize].bytes.get_mut(start..start + length).unwrap_or_default()
    }

    /// `size` is its first guess. An `open` tail may change that.
    pub(super) fn push_tail(&mut self, kind: TailKind, size: u64, open: bool, span: Span) {
        let part = self.current_part();
        let part = &mut self.sections.parts[part as usize];
        let (total, opened) = part.tails.last().map_or((0, 0), |last| (last.total, last.open));
        let (at, open) = (part.bytes.len() as u32, opened + u32::from(open));
        part.tails.push(Tail { kind, span, at, open, size, total: total + size });
    }

    /// Refuses anything but zeros in a section that has no bytes in the file.
    #[inline]
    pub(super) fn expect_contents(&mut self, span: Span) -> Result<()> {
        let id = self.current_section();
        let section = &self.sections[id];
        if section.header.kind != sht::NOBITS {
            return Ok(());
        }
        Err(Diagnostic::error("E0329", span, format!("section `{}` can hold only zeros", section.header.name))
            .label("this needs bytes in the file")
            .also(section.span, "it has the type `@nobits`"))
    }
}
