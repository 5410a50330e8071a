//! Bytes as data directives: strings, runs of zeros, words, and relocated values.

use std::fmt::Write;
use std::ops::Range;

use gpuas_objfmt::SectionId;
use gpuas_objfmt::elf::shf;

use super::Listing;
use super::names::quote;

const LINE_BYTES: usize = 16;
/// Shorter runs of printable bytes are taken for chance.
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
    pub(super) fn data(&mut self, id: SectionId, range: Range<u64>) -> Result<u64, String> {
        let (section, lister) = (self.object.section(id), self.lister);
        let mut at = range.start;
        while at < range.end {
            if at != range.start {
                self.define_ends(id, at);
                self.define_starts(id, at);
            }
            let next = self.relocations_in(id, at..range.end).first().copied();
            let Some(relocation) = next.filter(|relocation| relocation.offset == at) else {
                let end = next.map_or(range.end, |relocation| relocation.offset).min(self.next_label(id, at));
                self.plain_data(id, at..end);
                at = end;
                continue;
            };
            let item = |size: u8| at..at.saturating_add(size.into());
            let operand = lister.operand(self, id, relocation, false).filter(|operand| {
                item(operand.size()).end <= section.bytes().len() as u64
                    && self.relocations_in(id, item(operand.size())).len() == 1
            });
            let Some(operand) = operand else {
                let name = section.name.escape_debug();
                return Err(format!(
                    "the relocation of type {} at `{name}`+{at:#x} cannot be written as source",
                    relocation.kind
                ));
            };
            self.define_inside(id, item(operand.size()));
            self.line(format_args!("{} {}", directive(operand.size().into()), operand.text));
            at = item(operand.size()).end;
        }
        Ok(at)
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
