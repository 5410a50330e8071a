//! Reads hex dumps that begin each line with an offset: those of xxd, od, hexdump, objdump, readelf and gdb.

use std::ops::RangeInclusive;

use crate::Error;

use super::numbers::{WORD_DIGITS, prefixed, run};
use super::{HexReader, refuse};

/// What the `*` lines of a dump may add up to.
const MOST_REPEATED: u64 = 64 << 20;
/// The most groups in a row that has a character column, as in xxd. This bounds the search for that column.
const MOST_GROUPS: usize = 256;
/// The number of digits in the offsets of od and hexdump.
const OFFSET_DIGITS: RangeInclusive<usize> = 6..=8;

pub struct DumpLine<'a> {
    line: usize,
    offset: &'a str,
    has_colon: bool,
    /// Groups of digits, all as long as the first but perhaps the last.
    groups: Vec<&'a str>,
    /// The bytes again as characters, with the blanks and marks around them.
    characters: Option<&'a str>,
    /// Whether a `*` follows, which repeats the row up to the next offset.
    repeats: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Memory,
    LittleEndian,
}

fn digits(word: &str) -> Option<&str> {
    let digits = prefixed(word).filter(|_| word.starts_with('0')).unwrap_or(word);
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

fn is_comment(text: &str) -> bool {
    text.starts_with("//") || text.starts_with('#')
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

/// How xxd and similar tools show a byte.
fn character(byte: u8) -> char {
    if matches!(byte, b' '..=b'~') { byte.into() } else { '.' }
}

impl<'a> DumpLine<'a> {
    fn read(line: usize, text: &'a str) -> Option<Self> {
        let (first, mut rest) = first_word(text);
        let (offset, mut has_colon) = first.strip_suffix(':').map_or((first, false), |offset| (offset, true));
        // gdb names the place: `0x1000 <main+4>:`.
        if let Some((_, after)) = rest.strip_prefix(" <").filter(|_| !has_colon).and_then(|rest| rest.rsplit_once(">:"))
        {
            (rest, has_colon) = (after, true);
        }
        digits(offset)?;
        let mut row = DumpLine { line, offset, has_colon, groups: Vec::new(), characters: None, repeats: false };
        while !rest.trim_start().is_empty() {
            if row.is_shown_by(rest) {
                row.characters = Some(rest);
                break;
            }
            let (group, after) = first_word(rest);
            if is_comment(group) {
                break;
            }
            digits(group)?;
            row.groups.push(group);
            rest = after;
        }
        Some(row)
    }

    fn size(&self) -> usize {
        self.groups.iter().map(|group| digits(group).map_or(0, str::len) / 2).sum()
    }

    fn bytes(&self, order: Order) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        for group in &self.groups {
            let mut group = run(digits(group).unwrap_or(group))?;
            if order == Order::LittleEndian {
                group.reverse();
            }
            bytes.extend(group);
        }
        Ok(bytes)
    }

    /// Whether `text` shows the bytes that the groups give in this order.
    fn agrees(&self, text: &str, order: Order) -> bool {
        let Ok(bytes) = self.bytes(order) else { return false };
        let (shown, text) = (bytes.into_iter().map(character).collect::<String>(), text.trim());
        let framed = ["||", "><"].iter().find_map(|frame| text.strip_prefix(&frame[..1])?.strip_suffix(&frame[1..]));
        // od fills up the last word with zeros, and does not show those.
        text == shown.trim() || framed.is_some_and(|text| shown.strip_prefix(text).is_some_and(|rest| rest.len() < 8))
    }

    /// Whether `text` is the column of characters. Some tools leave only one blank before it in a full row.
    fn is_shown_by(&self, text: &str) -> bool {
        (1..=MOST_GROUPS).contains(&self.groups.len())
            && (text.starts_with("  ") || self.size() >= 16)
            && [Order::Memory, Order::LittleEndian].into_iter().any(|order| self.agrees(text, order))
    }
}

/// The lines that objdump, readelf and gdb put among the rows.
fn is_heading(line: &str) -> bool {
    ["Contents of section", "Hex dump of section", "(gdb)"].iter().any(|start| line.starts_with(start))
        || line.contains("file format ")
}

/// `None` unless the text is such a dump.
pub fn rows(text: &str) -> Option<Vec<DumpLine<'_>>> {
    let (mut rows, mut has_heading, mut starts_at_margin) = (Vec::<DumpLine>::new(), false, false);
    for (number, line) in (1..).zip(text.lines()) {
        let bare = line.trim();
        // od shows the same bytes again for each further type.
        let is_other_type = starts_at_margin && line.starts_with("    ") && !rows[0].has_colon;
        if bare == "*" {
            rows.last_mut()?.repeats = true;
        } else if !(is_other_type || bare.is_empty() || is_comment(bare)) {
            match DumpLine::read(number, line) {
                Some(row) => rows.push(row),
                None if is_heading(bare) => has_heading = true,
                None => return None,
            }
            starts_at_margin |= rows.len() == 1 && !has_heading && !line.starts_with(char::is_whitespace);
        }
    }
    rows.first()?.groups.first()?;
    (has_heading || has_offsets(&rows)).then_some(rows)
}

/// Whether the first word of each row is an offset, and not data.
fn has_offsets(rows: &[DumpLine]) -> bool {
    let (first, length) = (&rows[0], rows[0].groups[0].len());
    let is_even = |row: &DumpLine| row.groups.iter().all(|group| group.len() == length);
    // In a single line, only its length distinguishes an offset from a data word.
    let stands_out = |row: &DumpLine| {
        OFFSET_DIGITS.contains(&row.offset.len())
            && row.offset.starts_with('0')
            && prefixed(row.offset).is_none()
            && row.offset.len() != length
            && is_even(row)
    };
    let keeps_zeros = |row: &DumpLine| match prefixed(first.groups[0]) {
        Some(digits) => WORD_DIGITS.contains(&digits.len()) && is_even(row),
        None => row.groups.iter().all(|group| prefixed(group).is_none()),
    };
    match first.has_colon {
        _ if rows.iter().any(|row| row.characters.is_some()) => true,
        true => rows.iter().all(|row| row.has_colon && keeps_zeros(row)),
        false if rows.iter().all(stands_out) => true,
        false => {
            first.offset.len() >= *OFFSET_DIGITS.start()
                && rows.len() > 1
                && offsets(rows) != Err(Misfit::Line(rows[1].line))
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Misfit {
    /// Its offset does not follow from the row before.
    Line(usize),
    /// More than one radix fits.
    Radix,
}

/// Whether `next` can start `step` bytes after `row`.
fn follows(row: &DumpLine, next: &DumpLine, step: u64) -> bool {
    let size = row.size() as u64;
    // The closing offset leaves out the zeros that fill up the last word.
    let filling = if next.groups.is_empty() { size / row.groups.len().max(1) as u64 } else { 1 };
    step != 0 && if row.repeats { step.is_multiple_of(size) } else { step <= size && size - step < filling }
}

/// The offset of each row, in the radix in which they follow each other.
fn offsets(rows: &[DumpLine]) -> Result<Vec<u64>, Misfit> {
    let in_radix = |radix| {
        let mut offsets: Vec<u64> = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            let offset = digits(row.offset).and_then(|digits| u64::from_str_radix(digits, radix).ok());
            let fits = |offset: &u64| {
                offsets.last().is_none_or(|&last| follows(&rows[index - 1], row, offset.saturating_sub(last)))
            };
            offsets.push(offset.filter(fits).ok_or(Misfit::Line(row.line))?);
        }
        Ok(offsets)
    };
    let (fitting, misfits): (Vec<_>, Vec<_>) = [16, 8, 10].map(in_radix).into_iter().partition(Result::is_ok);
    match &fitting[..] {
        [] => misfits.into_iter().max().unwrap_or(Err(Misfit::Radix)),
        // After `*`, several radixes may fit. Seven digits are hex in hexdump and octal or decimal in od; others are
        // hex.
        [first, rest @ ..] if rows[0].offset.len() != 7 || rest.iter().all(|other| other == first) => first.clone(),
        _ => Err(Misfit::Radix),
    }
}

impl HexReader {
    pub(super) fn dump(&mut self, rows: &[DumpLine]) -> Result<(), Error> {
        let first = &rows[0];
        let length = digits(first.groups[0]).map_or(0, str::len);
        if !WORD_DIGITS.contains(&length) && first.characters.is_none() && !first.has_colon {
            return Err(refuse(format!("`{}` on line {} is not a byte or a word in hex", first.groups[0], first.line))
                .note("od prints octal unless it is given `-tx1`, and hexdump prints hex with `-C`"));
        }
        let order = self.order(rows, length)?;
        let offsets = match offsets(rows) {
            Ok(offsets) => Some(offsets),
            Err(Misfit::Radix) => {
                return Err(refuse("the offsets could be hex, octal or decimal, so `*` has no certain length".into())
                    .note("dump the file again with `-v`"));
            }
            Err(Misfit::Line(line)) if first.has_colon && rows.iter().all(|row| !row.repeats) => {
                self.doubt.get_or_insert(format!("the offset on line {line} does not follow, and is passed over"));
                None
            }
            Err(Misfit::Line(line)) => {
                return Err(refuse(format!("the offset on line {line} does not follow from the line before")));
            }
        };
        let mut repeated = 0;
        for (index, row) in rows.iter().enumerate() {
            let bytes = row.bytes(order)?;
            let step = offsets.as_ref().and_then(|offsets| Some(offsets.get(index + 1)? - offsets[index]));
            if row.repeats {
                let step = step.ok_or_else(|| refuse("no offset follows the last `*` to give its length".into()))?;
                repeated = step.saturating_add(repeated);
            }
            if repeated > MOST_REPEATED {
                return Err(refuse(format!("the `*` lines stand for more than {} MiB", MOST_REPEATED >> 20)));
            }
            self.code.extend(bytes.iter().cycle().take(step.map_or(bytes.len(), |step| step as usize)));
        }
        Ok(())
    }

    /// xxd, objdump and readelf print a group in memory order; od, hexdump, gdb and `xxd -e` as a number.
    fn order(&mut self, rows: &[DumpLine], length: usize) -> Result<Order, Error> {
        let first = &rows[0];
        let Some(characters) = rows.iter().find_map(|row| row.characters) else {
            let mut groups = rows.iter().flat_map(|row| &row.groups).filter_map(|group| digits(group));
            if groups.any(|group| !WORD_DIGITS.contains(&group.len())) {
                return Ok(Order::Memory);
            }
            if first.has_colon && first.offset.len() == 8 && length == 4 && prefixed(first.groups[0]).is_none() {
                self.doubt.get_or_insert(
                    "the groups are taken as little-endian numbers, though xxd would print them in memory order".into(),
                );
            }
            return Ok(Order::LittleEndian);
        };
        let fits = |order| rows.iter().all(|row| row.characters.is_none_or(|text| row.agrees(text, order)));
        match (fits(Order::Memory), fits(Order::LittleEndian)) {
            (true, false) => Ok(Order::Memory),
            (false, true) => Ok(Order::LittleEndian),
            (false, false) => Err(refuse("the characters beside the digits show other bytes".into())),
            _ if !first.has_colon
                && characters.trim_start().starts_with('>')
                && characters.trim_end().ends_with('<') =>
            {
                Ok(Order::LittleEndian)
            }
            _ if !first.has_colon || length <= 4 || length > 16 => Ok(Order::Memory),
            _ => Err(refuse("these groups could be in memory order (`xxd -g`) or little-endian (`xxd -e`)".into())
                .note("dump the file again with plain `xxd`")),
        }
    }
}
