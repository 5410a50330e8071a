//! Lists bytes as data directives: strings, runs of zeros, words, and relocated values.

use std::fmt::Write;
use std::ops::Range;

use gpuas_objfmt::elf::shf;
use gpuas_objfmt::{Relocation, SectionId};

use super::names::quote;
use super::{Listing, Relocated, Remarks};

const LINE_BYTES: usize = 16;
/// Shorter runs of printable bytes are treated as coincidence.
const LEAST_STRING: usize = 4;

fn directive(size: usize) -> &'static str {
    match size {
        1 => ".byte",
        2 => ".short",
        4 => ".long",
        _ => ".quad",
    }
}

/// Whether the bytes are nothing but C strings and the zeros between them.
fn is_text(bytes: &[u8]) -> bool {
    let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    bytes.last() == Some(&0)
        && bytes.split(|&byte| byte == 0).all(|string| string.iter().all(is_printable))
        && bytes.split(|&byte| byte == 0).any(|string| string.len() >= LEAST_STRING)
}

impl Listing<'_> {
    /// Returns where it stopped, which is past the range if a relocated value reaches out of it.
    pub(super) fn data(&mut self, id: SectionId, range: Range<u64>) -> u64 {
        let mut at = range.start;
        while at < range.end {
            if at != range.start {
                self.define_ends(id, at);
                self.define_starts(id, at);
            }
            let remarks = self.options.remarks.get(&self.object.section(id).name);
            if let Some(Remarks { above, beside }) = remarks.and_then(|remarks| remarks.get(&at)) {
                above.iter().chain(beside).for_each(|text| self.line(format_args!("//{text}")));
            }
            let remarked =
                remarks.and_then(|remarks| remarks.range(at + 1..).next()).map_or(u64::MAX, |(&offset, _)| offset);
            if let Some(operand) = self.relocated_datum(id, at) {
                let end = at + u64::from(operand.size());
                self.define_inside(id, at..end);
                self.line(format_args!("{} {}", directive(operand.size().into()), operand.text));
                at = end;
                continue;
            }
            self.explicit_relocations(id, at..at + 1, ".");
            let next = self.relocations_in(id, at + 1..range.end).first();
            let end = next.map_or(range.end, |relocation| relocation.offset).min(self.next_label(id, at)).min(remarked);
            self.plain_data(id, at..end);
            at = end;
        }
        at
    }

    fn relocated_datum(&mut self, id: SectionId, at: u64) -> Option<Relocated> {
        let relocation = *self.relocations_in(id, at..at + 1).first()?;
        let operand = self.operand(id, relocation, false).filter(|operand| matches!(operand.size(), 1 | 2 | 4 | 8))?;
        let end = at.checked_add(operand.size().into())?;
        (end <= self.object.section(id).bytes().len() as u64 && self.relocations_in(id, at..end).len() == 1)
            .then_some(operand)
    }

    /// The last resort for the relocations of an item, whose bytes are then listed as they are. `origin` names its start.
    pub(super) fn explicit_relocations(&mut self, id: SectionId, item: Range<u64>, origin: &str) {
        for &Relocation { offset, kind, symbol, addend } in self.relocations_in(id, item.clone()).to_vec() {
            let known = self.selection.target.relocations.iter().find(|known| known.1 == kind);
            let kind = known.map_or_else(|| kind.to_string(), |known| known.0.into());
            let (name, addend) = match symbol.map(|symbol| self.exact_reference(symbol, addend.unwrap_or(0))) {
                Some((name, rest)) => (self.mention(&name), rest),
                None => ("0".into(), addend.unwrap_or(0)),
            };
            self.line(format_args!(".reloc {origin} + {}, {kind}, {name} + {addend}", offset - item.start));
        }
    }

    fn plain_data(&mut self, id: SectionId, range: Range<u64>) {
        if self.is_planning {
            return;
        }
        let section = self.object.section(id);
        let Some(mut rest) = section.bytes().get(range.start as usize..range.end as usize) else {
            return self.line(format_args!(".zero {}", range.end - range.start));
        };
        let as_strings = section.flags & shf::STRINGS != 0 && section.entry_size == 1 || is_text(rest);
        let unit = match section.entry_size {
            _ if section.name.starts_with(".debug") => 1,
            size @ (1 | 2 | 8) => size as usize,
            _ => 4,
        };
        while !rest.is_empty() {
            let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
            let offset = range.end as usize - rest.len();
            let taken = if zeros > LINE_BYTES || as_strings && zeros > 1 {
                let count = if zeros == rest.len() || as_strings { zeros } else { zeros - (offset + zeros) % unit };
                self.line(format_args!(".zero {count}"));
                count
            } else if as_strings {
                let length = rest.iter().position(|&byte| byte == 0);
                let name = if length.is_some() { ".asciz" } else { ".ascii" };
                self.line(format_args!("{name} {}", quote(&rest[..length.unwrap_or(rest.len())])));
                length.map_or(rest.len(), |length| length + 1)
            } else if offset.is_multiple_of(unit) && rest.len() >= unit {
                self.numbers(&rest[..rest.len().min(LINE_BYTES) / unit * unit], unit)
            } else {
                self.numbers(&rest[..rest.len().min(unit - offset % unit)], 1)
            };
            rest = &rest[taken..];
        }
    }

    fn numbers(&mut self, bytes: &[u8], unit: usize) -> usize {
        _ = write!(self.out, "\t{}", directive(unit));
        for (position, item) in bytes.chunks(unit).enumerate() {
            let value = item.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            _ = write!(self.out, "{} {value:#0width$x}", if position == 0 { "" } else { "," }, width = 2 + 2 * unit);
        }
        self.out.push('\n');
        bytes.len()
    }
}
