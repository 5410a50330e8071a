//! Section directives, and the division of a section into code, data and the target's own pieces.

use std::fmt::Write;
use std::ops::Range;

use gpuas_objfmt::elf::{grp, shf, sht, stt};
use gpuas_objfmt::{Contents, Link, SectionId};

use super::Listing;
use super::division::Division;
use super::names::{is_word, quote};

const FLAG_LETTERS: [(u64, char); 10] = [
    (shf::ALLOC, 'a'),
    (shf::EXCLUDE, 'e'),
    (shf::EXECINSTR, 'x'),
    (shf::WRITE, 'w'),
    (shf::MERGE, 'M'),
    (shf::STRINGS, 'S'),
    (shf::TLS, 'T'),
    (shf::LINK_ORDER, 'o'),
    (shf::GROUP, 'G'),
    (shf::GNU_RETAIN, 'R'),
];

const TYPE_NAMES: [(u32, &str); 6] = [
    (sht::PROGBITS, "progbits"),
    (sht::NOBITS, "nobits"),
    (sht::NOTE, "note"),
    (sht::INIT_ARRAY, "init_array"),
    (sht::FINI_ARRAY, "fini_array"),
    (sht::PREINIT_ARRAY, "preinit_array"),
];

impl Listing<'_> {
    /// A whole section, with its directive and alignment.
    pub fn section(&mut self, id: SectionId) -> Result<(), String> {
        let section = self.object.section(id);
        match &section.contents {
            // A group needs no directive, since its member sections name it.
            Contents::Group { .. } => {}
            Contents::SymbolList(symbols) => {
                self.blank_line();
                self.line(".addrsig");
                symbols.iter().for_each(|&symbol| self.line(format_args!(".addrsig_sym {}", self.name(symbol))));
            }
            _ => {
                self.section_directive(id);
                if section.align > 1 {
                    self.line(format_args!(".p2align {}", section.align.ilog2()));
                }
                self.contents(id, 0..section.size())?;
            }
        }
        Ok(())
    }

    pub fn section_directive(&mut self, id: SectionId) {
        let section = self.object.section(id);
        let name = if is_word(&section.name) { section.name.clone() } else { quote(section.name.as_bytes()) };
        let mut text = format!(".section {name}, \"");
        if FLAG_LETTERS.iter().fold(section.flags, |rest, (flag, _)| rest & !flag) == 0 {
            text.extend(FLAG_LETTERS.iter().filter(|(flag, _)| section.flags & flag != 0).map(|(_, letter)| letter));
        } else {
            _ = write!(text, "{:#x}", section.flags);
        }
        _ = match TYPE_NAMES.iter().find(|(kind, _)| *kind == section.kind) {
            Some((_, name)) => write!(text, "\", @{name}"),
            None => write!(text, "\", @{:#x}", section.kind),
        };
        if section.flags & shf::MERGE != 0 {
            _ = write!(text, ", {}", section.entry_size);
        }
        if section.flags & shf::LINK_ORDER != 0 {
            let label = match section.link {
                Link::Section(linked) => self.label(linked, 0),
                _ => None,
            };
            _ = write!(text, ", {}", label.as_deref().unwrap_or("0"));
        }
        let group =
            self.index(id).group.filter(|_| section.flags & shf::GROUP != 0).map(|group| self.object.section(group));
        if let Some((Link::Symbol { symbol, .. }, Contents::Group { flags, .. })) =
            group.map(|group| (group.info, &group.contents))
        {
            _ = write!(text, ", {}{}", self.name(symbol), if flags & grp::COMDAT != 0 { ", comdat" } else { "" });
        }
        if self.index(id).is_namesake {
            _ = write!(text, ", unique, {}", id.0);
        }
        self.blank_line();
        self.line(text);
        if self.index(id).has_base {
            self.line(format_args!(".base {:#x}", section.address));
        }
    }

    /// Code or data, with the symbols and labels from the start of the range to just before its end. Those at the end
    /// belong to it too if the section or the listed part ends there.
    pub fn contents(&mut self, id: SectionId, range: Range<u64>) -> Result<(), String> {
        let (section, lister) = (self.object.section(id), self.lister);
        let range = range.start.min(section.size())..range.end.min(section.size());
        let mut pieces = lister.pieces(self, id);
        self.indexes[id.0 as usize].is_listed = section.is_code();
        if section.name == super::lines::SECTION && self.options.part == super::Part::Whole && !self.options.is_final {
            pieces.extend(self.line_tables(id));
        }
        pieces.retain(|piece| {
            let starts_inside = piece.range.start < range.end || piece.range.start == section.size();
            range.start <= piece.range.start && starts_inside && piece.range.end <= range.end
        });
        pieces.sort_by_key(|piece| (piece.range.start, piece.range.end));
        let mut pieces = pieces.into_iter().peekable();

        let mut at = range.start;
        let code = if section.is_code() && !self.index(id).is_data { section.bytes() } else { &[] };
        let labels = self.index(id).relocated_symbols.range(range.start..).copied();
        let mut division = Division::new(self.selection.machine, code, labels.take_while(|&offset| offset < range.end));
        while at < range.end {
            if at == 0 || at != range.start {
                self.define_ends(id, at);
            }
            while pieces.next_if(|piece| piece.range.start < at).is_some() {}
            let symbols = self.symbols_in(id);
            let (first, next) =
                (symbols.partition_point(|entry| entry.0 < at), symbols.partition_point(|entry| entry.0 <= at));
            let next_symbol = symbols.get(next).map_or(u64::MAX, |entry| entry.0);
            let starting = symbols[first..next].iter().map(|entry| self.object.symbol(entry.1));
            starting.clone().for_each(|symbol| division.meet(at, symbol));
            if at != range.start && starting.clone().any(|symbol| symbol.kind != stt::NOTYPE) {
                self.blank_line();
            }
            while let Some(alignment) = pieces.next_if(|piece| piece.range == (at..at)) {
                self.text(&alignment.text);
            }
            self.define_starts(id, at);

            if let Some(piece) = pieces.next_if(|piece| piece.range.start == at) {
                self.define_inside(id, piece.range.clone());
                self.text(&piece.text);
                at = piece.range.end;
                continue;
            }
            let end = range.end.min(pieces.peek().map_or(u64::MAX, |piece| piece.range.start));
            let (is_data, stop) = division.next(at);
            let stop = stop.min(next_symbol);
            at = if is_data { self.data(id, at..end.min(stop)) } else { self.code(id, at..end, stop) };
        }
        pieces.filter(|piece| piece.range.start == range.end).for_each(|padding| self.text(&padding.text));
        self.define_ends(id, range.end);
        if range.end == section.size() {
            self.define_starts(id, range.end);
            self.define_symbols(id, range.end, range.end.saturating_add(1)..u64::MAX);
        } else if self.options.part != super::Part::Whole {
            self.define_labels(
                id,
                range.end,
                (range.end, super::listing::Side::Start),
                (range.end + 1, super::listing::Side::End),
            );
        }
        Ok(())
    }
}
