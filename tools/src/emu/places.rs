//! Maps an address to its source line, and back.

use gpuas_mc::ListingRow;
use gpuas_mc::emulate::{Failure, Site, Threads};
use gpuas_mc::isa::{LineBuffer, Mode, NoSymbols, Slot};
use gpuas_syntax::{SourceMap, diag};

use super::debug_lines::{self, Line};
use super::shader::{self, Shader};
use crate::diagnostic::SETTING;
use crate::{Diagnostic, Error};

pub struct Places<'a> {
    pub shader: &'a Shader<'a>,
    /// The statements that made the code, each with its address, in that order.
    rows: Vec<(usize, &'a ListingRow)>,
    lines: Vec<Line>,
}

impl<'a> Places<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let listing = shader.assembly.iter().flat_map(|assembly| &assembly.listing).filter(|row| row.length > 0);
        let mut rows: Vec<_> =
            listing.filter_map(|row| Some((shader.address(row.section?, row.offset)?, row))).collect();
        rows.sort_by_key(|&(address, _)| address);
        let object = shader.object.as_ref().filter(|_| rows.is_empty());
        Self { shader, lines: object.map(|object| debug_lines::lines(shader, object)).unwrap_or_default(), rows }
    }

    pub fn row(&self, pc: usize) -> Option<(&'a SourceMap, &'a ListingRow)> {
        let &(address, row) =
            self.rows.get(self.rows.partition_point(|(address, row)| address + row.length as usize <= pc))?;
        Some((&self.shader.assembly?.sources, row)).filter(|_| address <= pc)
    }

    /// Such as `saxpy.s:13`.
    fn line(&self, pc: usize) -> Option<String> {
        let (file, number) = match self.row(pc) {
            Some((sources, row)) => sources.line(&sources.place(row.span)?),
            None => {
                let line = &self.lines[self.lines.partition_point(|line| line.addresses.start <= pc).checked_sub(1)?];
                line.addresses.contains(&pc).then_some((&line.file[..], line.number))?
            }
        };
        Some(format!("{file}:{number}"))
    }

    fn disassembly(&self, pc: usize) -> String {
        let (mut text, machine, code) = (LineBuffer::default(), self.shader.machine, &self.shader.image.bytes);
        let known = match (pc < code.len()).then(|| machine.fetch(code, pc)) {
            Some(Slot::Word { word, .. }) => {
                machine.print(word, code.len() - pc, pc as u64, Mode::Listing, &NoSymbols, &mut text)
            }
            _ => None,
        };
        known.map_or("no instruction", |_| text.as_str().trim()).into()
    }

    pub fn trace_line(&self, pc: usize) -> String {
        let written = self.row(pc).filter(|(_, row)| row.added.is_none()).map(|(sources, row)| sources.text(row.span));
        let text = written.filter(|text| !text.starts_with('.')).map_or_else(|| self.disassembly(pc), str::to_owned);
        match self.line(pc) {
            Some(line) => format!("{pc:#06x}  {line}: {text}"),
            None => format!("{pc:#06x}  {text}"),
        }
    }

    /// The addresses of a label, of `LINE` or `FILE:LINE`, or of a number in hex.
    pub fn find(&self, place: &str) -> Result<Vec<usize>, Error> {
        let shader = self.shader;
        if let Some(address) = place.strip_prefix("0x").and_then(|digits| usize::from_str_radix(digits, 16).ok()) {
            return Ok(vec![address]);
        }
        let (file, number) = place.rsplit_once(':').map_or((None, place), |(file, number)| (Some(file), number));
        if let Ok(number) = number.parse() {
            let found = self.starts_of_line(file, number);
            let none = || Error::new(SETTING, format!("no instruction is known to come from line {place}"));
            return if found.is_empty() { Err(none()) } else { Ok(found) };
        }
        let written = shader.assembly.iter().flat_map(|assembly| &assembly.labels);
        let written = written.map(|label| (&label.name[..], label.section, label.offset));
        let labels: Vec<_> = written.chain(shader.object.iter().flat_map(|object| shader::labels(object))).collect();
        let named = labels.iter().filter(|label| label.0 == place);
        let found: Vec<_> = named.filter_map(|&(_, section, offset)| shader.address(section, offset)).collect();
        if found.is_empty() {
            Err(Error::unknown("label", place, labels.iter().map(|label| label.0)))
        } else {
            Ok(found)
        }
    }

    /// With no `file`, the line is looked up in the file of the first instruction.
    fn starts_of_line(&self, file: Option<&str>, number: u32) -> Vec<usize> {
        let mut starts = Vec::new();
        let mut add = |lines: &mut dyn Iterator<Item = (usize, (&str, u32))>| {
            let lines: Vec<_> = lines.collect();
            let first = lines.iter().find(|(address, _)| *address >= self.shader.entry);
            let file = file.or(first.map(|(_, line)| line.0)).unwrap_or_default();
            let runs = lines.chunk_by(|(_, a), (_, b)| a == b).map(|run| run[0]);
            starts.extend(
                runs.filter(|(_, line)| line.1 == number && std::path::Path::new(line.0).ends_with(file))
                    .map(|run| run.0),
            );
        };
        add(&mut self.lines.iter().map(|line| (line.addresses.start, (&line.file[..], line.number))));
        if let Some(sources) = self.shader.assembly.map(|assembly| &assembly.sources) {
            for place in [SourceMap::place, SourceMap::outermost_call] {
                add(&mut self
                    .rows
                    .iter()
                    .filter_map(|&(address, row)| Some((address, sources.line(&place(sources, row.span)?)))));
            }
        }
        starts
    }

    /// For a place that a message cannot point at.
    fn in_words(&self, pc: usize) -> String {
        let line = self.line(pc).map(|line| format!(", from {line}")).unwrap_or_default();
        format!("{pc:#x} (`{}`{line})", self.disassembly(pc))
    }

    pub fn error(&self, Failure { cause, message, at, other }: &Failure) -> Error {
        let who = thread_name(at).map(|thread| format!("in {thread}")).unwrap_or_default();
        let other = other.as_ref().map(|(site, does)| {
            (site.pc, thread_name(site).map(|thread| format!(", in {thread}")).unwrap_or_default(), does)
        });
        let note = |(pc, who, does): (usize, String, &String)| format!("{} {does}{who}", self.in_words(pc));
        let Some((sources, row)) = self.row(at.pc) else {
            let error = Error::new(cause.code(), format!("{message}, at {}, {who}", self.in_words(at.pc)));
            return other.into_iter().map(note).fold(error, Error::note);
        };
        let mut found = diag::Diagnostic::error(cause.code(), row.span, message).label(who);
        if let Some(other) = other {
            found = match self.row(other.0) {
                Some((_, its_row)) => found.also(its_row.span, format!("this {}{}", other.2, other.1)),
                None => found.note(note(other)),
            };
        }
        Error::from_diagnostics(vec![Diagnostic::locate(&found, sources)])
    }
}

fn thread_name(site: &Site) -> Option<String> {
    let (threads, lane) = site.thread?;
    let [x, y, z] = threads.position_in_grid(lane);
    Some(format!("lane {lane} of {}, which is thread ({x}, {y}, {z})", group_name(&threads)))
}

pub fn group_name(threads: &Threads) -> String {
    let [x, y, z] = threads.threadgroup;
    format!("SIMD group {} of threadgroup ({x}, {y}, {z})", threads.index)
}
