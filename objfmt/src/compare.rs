//! Compares an object with a copy of it. Each finding completes a sentence such as "the copy ...".

use std::fmt::{self, Display};
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::elf::{pt, shf, stb, stt};
use crate::{Contents, Extent, Link, Object, Place, Relocation, Section, SectionId, Segment, Symbol, SymbolId};

/// Two objects, with their sections paired by name.
pub struct Comparison<'a> {
    original: &'a Object,
    copy: &'a Object,
    /// For each section of the original, the matching section of the copy.
    twins: Vec<Option<SectionId>>,
}

/// A name from a file, shown in backquotes. It is truncated, since any number of findings may repeat it.
pub struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const LONGEST: usize = 160;
        let shown = &self.0[..self.0.floor_char_boundary(LONGEST)];
        write!(f, "`{}{}`", shown.escape_debug(), if shown.len() < self.0.len() { "..." } else { "" })
    }
}

/// Pairs items that have equal keys, in order. For each of `first`, the position of its twin in `second`.
pub fn pair<K: Hash + Eq>(
    first: impl Iterator<Item = K>,
    second: impl DoubleEndedIterator<Item = K> + ExactSizeIterator,
) -> Vec<Option<usize>> {
    let mut unpaired: FxHashMap<K, Vec<usize>> = FxHashMap::default();
    second.enumerate().rev().for_each(|(position, key)| unpaired.entry(key).or_default().push(position));
    first.map(|key| unpaired.get_mut(&key)?.pop()).collect()
}

/// Takes the items with equal keys out of both lists, and returns them in pairs.
pub fn take_pairs<T: Copy, K: Hash + Eq>(
    first: &mut Vec<T>,
    second: &mut Vec<T>,
    key: impl Fn(&T) -> K,
) -> Vec<(T, T)> {
    let twins = pair(first.iter().map(&key), second.iter().map(&key));
    let mut rest: Vec<_> = second.drain(..).map(Some).collect();
    let mut pairs = Vec::new();
    for (item, twin) in std::mem::take(first).into_iter().zip(twins) {
        match twin.and_then(|position| rest[position].take()) {
            Some(twin) => pairs.push((item, twin)),
            None => first.push(item),
        }
    }
    second.extend(rest.into_iter().flatten());
    pairs
}

/// Where two runs of bytes first differ, the end of the shorter one included.
pub fn first_difference(first: &[u8], second: &[u8]) -> Option<usize> {
    (first != second).then(|| first.iter().zip(second).take_while(|(a, b)| a == b).count())
}

fn and_more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(", and {count} more") }
}

fn changes<const N: usize>(owner: impl Display, fields: [(&str, u64, u64); N]) -> Vec<String> {
    let changed = fields.into_iter().filter(|(_, old, new)| old != new);
    changed.map(|(field, old, new)| format!("changes the {field} of {owner} from {old:#x} to {new:#x}")).collect()
}

/// A symbol with its section mapped to the copy's numbering. `None` means that the copy lacks the section.
type Placed<'a> = (&'a Symbol, Option<Place>);

/// What a relocation or a link refers to, in terms of the copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Referent<'a> {
    Number(u32),
    Section(Option<SectionId>),
    Symbol(&'a str),
    SymbolTable,
}

#[derive(Clone, Copy)]
enum Side {
    Original,
    Copy,
}

impl<'a> Comparison<'a> {
    pub fn new(original: &'a Object, copy: &'a Object) -> Self {
        // All group sections have the same name, so they are told apart by their signature symbol.
        let keys = |object: &'a Object| {
            object.sections.iter().map(|section| match (&section.contents, section.info) {
                (Contents::Group { .. }, Link::Symbol { symbol, .. }) => (&*section.name, object.symbol_name(symbol)),
                _ => (&*section.name, ""),
            })
        };
        let twins = pair(keys(original), keys(copy)).into_iter().map(|twin| twin.map(|id| SectionId(id as u32)));
        Self { original, copy, twins: twins.collect() }
    }

    /// All differences except those in ordering and file offsets.
    pub fn meaning(&self) -> Vec<String> {
        [self.headers(), self.contents(), self.relocations(), self.symbols(), self.segments()].concat()
    }

    fn object(&self, side: Side) -> &'a Object {
        match side {
            Side::Original => self.original,
            Side::Copy => self.copy,
        }
    }

    fn in_copy(&self, side: Side, id: SectionId) -> Option<SectionId> {
        match side {
            Side::Original => self.twins[id.0 as usize],
            Side::Copy => Some(id),
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a Section, &'a Section)> {
        let twins = self.original.sections.iter().zip(&self.twins);
        twins.filter_map(|(section, twin)| Some((section, self.copy.section((*twin)?))))
    }

    /// Compares the ELF headers, the sets of sections, and the section headers.
    pub fn headers(&self) -> Vec<String> {
        let (old, new) = (self.original.header, self.copy.header);
        let mut found = changes(
            "the ELF header",
            [
                ("class", old.class as u64 + 1, new.class as u64 + 1),
                ("OS ABI", old.os_abi.into(), new.os_abi.into()),
                ("ABI version", old.abi_version.into(), new.abi_version.into()),
                ("file type", old.kind.into(), new.kind.into()),
                ("machine", old.machine.into(), new.machine.into()),
                ("version", old.version.into(), new.version.into()),
                ("entry point", old.entry, new.entry),
                ("flags", old.flags.into(), new.flags.into()),
            ],
        );
        let mut added: Vec<_> = self.copy.sections.iter().map(Some).collect();
        for (section, twin) in self.original.sections.iter().zip(&self.twins) {
            match twin {
                Some(twin) => added[twin.0 as usize] = None,
                None => found.push(format!("loses section {}", Name(&section.name))),
            }
        }
        // A source starts in `.text`, whether it uses that or not.
        let added = added.into_iter().flatten().filter(|section| section.size() != 0);
        found.extend(added.map(|section| format!("adds section {}", Name(&section.name))));
        for (old, new) in self.pairs() {
            let owner = format!("section {}", Name(&old.name));
            let fields = [
                ("type", old.kind.into(), new.kind.into()),
                ("flags", old.flags, new.flags),
                ("alignment", old.align.max(1), new.align.max(1)),
                ("entry size", old.entry_size, new.entry_size),
            ];
            found.extend(changes(&owner, fields));
            for (field, old, new) in [("sh_link", old.link, new.link), ("sh_info", old.info, new.info)] {
                if self.link(Side::Original, old) != self.link(Side::Copy, new) {
                    found.push(format!("changes `{field}` of {owner}"));
                }
            }
        }
        found.extend(self.moves());
        found
    }

    /// One finding for all addresses, since one cause moves many sections.
    fn moves(&self) -> Option<String> {
        let mut moved = self.pairs().filter(|(old, new)| old.address != new.address);
        let (old, new) = moved.next()?;
        let (name, more) = (Name(&old.name), and_more(moved.count()));
        Some(format!("moves section {name} from address {:#x} to {:#x}{more}", old.address, new.address))
    }

    fn link(&self, side: Side, link: Link) -> (Referent<'a>, u32) {
        match link {
            Link::None => (Referent::Number(0), 0),
            Link::Number(number) => (Referent::Number(number), 0),
            Link::Section(id) => (Referent::Section(self.in_copy(side, id)), 0),
            Link::SymbolTable => (Referent::SymbolTable, 0),
            Link::Symbol { symbol, high } => (Referent::Symbol(self.object(side).symbol_name(symbol)), high),
        }
    }

    /// Compares the contents of the sections that both objects have.
    pub fn contents(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (old, new) in self.pairs() {
            let owner = format_args!("section {}", Name(&old.name));
            if old.size() != new.size() {
                found.extend(changes(owner, [("size", old.size(), new.size())]));
            } else if let Some(offset) = first_difference(old.bytes(), new.bytes()) {
                found.push(format!("changes the bytes of {owner}, first at offset {offset:#x}"));
            } else if self.entries(Side::Original, old) != self.entries(Side::Copy, new) {
                found.push(format!("changes the entries of {owner}"));
            }
        }
        found
    }

    /// The entries of a group or symbol-list section, unordered.
    fn entries(&self, side: Side, section: &Section) -> rustc_hash::FxHashSet<Referent<'a>> {
        match &section.contents {
            Contents::Group { flags, members } => {
                let members = members.iter().map(|&id| Referent::Section(self.in_copy(side, id)));
                members.chain([Referent::Number(*flags)]).collect()
            }
            Contents::SymbolList(symbols) => {
                symbols.iter().map(|&id| Referent::Symbol(self.object(side).symbol_name(id))).collect()
            }
            _ => Default::default(),
        }
    }

    /// Reports the first relocation that differs in each section.
    pub fn relocations(&self) -> Vec<String> {
        let difference = |(old, new): (&'a Section, &'a Section)| {
            let meanings = |side, section: &Section| -> Vec<_> {
                let mut all: Vec<_> = section.relocations.iter().map(|entry| self.relocation(side, entry)).collect();
                all.sort_by_key(|&(offset, ..)| offset);
                all
            };
            let (mut lost, mut added) = (meanings(Side::Original, old), meanings(Side::Copy, new));
            if lost == added {
                return None;
            }
            take_pairs(&mut lost, &mut added, |&entry| entry);
            let (verb, (offset, kind, ..), count) = match (lost.first(), added.first()) {
                (Some(old), Some(new)) if old.0 == new.0 => ("changes", old, lost.len()),
                (Some(old), _) => ("loses", old, lost.len()),
                (None, new) => ("adds", new?, added.len()),
            };
            let more = and_more(count - 1);
            Some(format!("{verb} a relocation of type {kind} at offset {offset:#x} of {}{more}", Name(&old.name)))
        };
        self.pairs().filter_map(difference).collect()
    }

    fn relocation(&self, side: Side, entry: &Relocation) -> (u64, u32, Referent<'a>, Option<i64>) {
        let Relocation { offset, kind, symbol, addend } = *entry;
        let (referent, distance) = symbol.map_or((Referent::Number(0), 0), |id| self.referent(side, id, addend));
        (offset, kind, referent, addend.map(|addend| addend.wrapping_add(distance as i64)))
    }

    /// A local symbol is the same as its section and its offset, unless a linker may merge that section's contents.
    fn referent(&self, side: Side, id: SymbolId, addend: Option<i64>) -> (Referent<'a>, u64) {
        let (object, symbol) = (self.object(side), self.object(side).symbol(id));
        let is_offset = |home| {
            symbol.binding == stb::LOCAL
                && (addend.is_some() || symbol.value == 0)
                && (object.section(home).flags & shf::MERGE == 0 || addend == Some(0))
        };
        match symbol.place {
            Place::Section(home) if symbol.kind == stt::SECTION || is_offset(home) => {
                (Referent::Section(self.in_copy(side, home)), symbol.value)
            }
            _ => (Referent::Symbol(&symbol.name), 0),
        }
    }

    fn placed(&self, side: Side) -> Vec<Placed<'a>> {
        let symbols = self.object(side).symbols.iter().filter(|symbol| symbol.kind != stt::SECTION);
        let place = |place| match place {
            Place::Section(id) => self.in_copy(side, id).map(Place::Section),
            _ => Some(place),
        };
        symbols.map(|symbol| (symbol, place(symbol.place))).collect()
    }

    /// Compares the symbols, apart from section symbols, which exist only for relocations.
    pub fn symbols(&self) -> Vec<String> {
        let (mut lost, mut added) = (self.placed(Side::Original), self.placed(Side::Copy));
        let attributes =
            |&(symbol, place): &Placed| (place, symbol.value, symbol.size, symbol.binding, symbol.kind, symbol.other);
        take_pairs(&mut lost, &mut added, |placed| (&placed.0.name, attributes(placed)));
        let mut found = Vec::new();
        for ((old, old_place), (new, new_place)) in take_pairs(&mut lost, &mut added, |placed| &placed.0.name) {
            let owner = format!("symbol {}", Name(&old.name));
            found.extend((old_place != new_place).then(|| format!("changes the section of {owner}")));
            let fields = [
                ("value", old.value, new.value),
                ("size", old.size, new.size),
                ("binding", old.binding.into(), new.binding.into()),
                ("type", old.kind.into(), new.kind.into()),
                ("visibility and flags", old.other.into(), new.other.into()),
            ];
            found.extend(changes(owner, fields));
        }
        let renamed = take_pairs(&mut lost, &mut added, attributes).into_iter();
        found
            .extend(renamed.map(|(old, new)| format!("renames symbol {} to {}", Name(&old.0.name), Name(&new.0.name))));
        found.extend(lost.iter().map(|(symbol, _)| format!("loses symbol {}", Name(&symbol.name))));
        found.extend(added.iter().map(|(symbol, _)| format!("adds symbol {}", Name(&symbol.name))));
        found
    }

    pub fn segments(&self) -> Vec<String> {
        let numbered = |object: &'a Object| -> Vec<_> { object.segments.iter().enumerate().collect() };
        let (mut lost, mut added) = (numbered(self.original), numbered(self.copy));
        let name = |&(index, segment): &(usize, &Segment)| format!("segment {index} ({})", segment_type(segment.kind));
        let sizes = |segment: &Segment| match segment.extent {
            Extent::Fixed { file_size, memory_size, .. } => (file_size, memory_size),
            _ => (0, 0),
        };
        let mut pairs = take_pairs(&mut lost, &mut added, |(_, segment)| (segment.kind, segment.flags));
        pairs.extend(take_pairs(&mut lost, &mut added, |(_, segment)| segment.kind));
        let mut found: Vec<_> = lost.iter().map(|segment| format!("loses {}", name(segment))).collect();
        found.extend(added.iter().map(|segment| format!("adds {}", name(segment))));
        // A segment moves with its sections, so its extent is compared only if no section has moved.
        let is_in_place = self.moves().is_none();
        for (numbered @ (_, old), (_, new)) in pairs {
            let kind = [("flags", old.flags.into(), new.flags.into()), ("alignment", old.align, new.align)];
            let extent = [
                ("address", old.address, new.address),
                ("size in the file", sizes(old).0, sizes(new).0),
                ("size in memory", sizes(old).1, sizes(new).1),
            ];
            found.extend(changes(name(&numbered), kind));
            found.extend(changes(name(&numbered), extent).into_iter().filter(|_| is_in_place));
        }
        found
    }

    /// The first difference in how the two files are laid out.
    pub fn layout(&self) -> Option<String> {
        let (old, new) = (&self.original.layout, &self.copy.layout);
        let names = |object: &'a Object| object.each_symbol().map(|(id, _)| object.symbol_name(id));
        let is_reordered = (0..).map(SectionId).zip(&self.twins).any(|(id, &twin)| twin != Some(id));
        let aspects = [
            ("the order of the sections", is_reordered || old.slots != new.slots),
            ("the order of the symbols, or which sections have one", !names(self.original).eq(names(self.copy))),
            ("the symbol of a section", self.original.symbols != self.copy.symbols),
            ("the order of the relocations", self.pairs().any(|(old, new)| old.relocations != new.relocations)),
            ("the tables of names", old.strings != new.strings || old.section_names != new.section_names),
            ("the header of a table of symbols, names or relocations", old.tables != new.tables),
            ("where the sections lie in the file", old.offsets != new.offsets),
            ("which part of the file a segment covers", self.original.segments != self.copy.segments),
        ];
        aspects.into_iter().find(|&(_, differs)| differs).map(|(what, _)| format!("changes {what}"))
    }
}

fn segment_type(kind: u32) -> String {
    let name = match kind {
        pt::LOAD => "LOAD",
        pt::DYNAMIC => "DYNAMIC",
        pt::NOTE => "NOTE",
        pt::PHDR => "PHDR",
        pt::GNU_STACK => "GNU_STACK",
        pt::GNU_RELRO => "GNU_RELRO",
        _ => return format!("type {kind:#x}"),
    };
    format!("PT_{name}")
}
