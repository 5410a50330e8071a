//! Line tables: from `.file` and `.loc`, or of the assembly source itself.

use std::collections::{BTreeMap, BTreeSet};

use gimli::write::{AttributeValue, DwarfUnit, FileId, FileInfo, LineProgram, LineString, Range, RangeList};
use gimli::{LineEncoding, constants};
use gpuas_objfmt::SectionId;
use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::{SourceMap, Span, literal};
use rustc_hash::FxHashMap;

use super::{Debug, Sections, address, unwritable};
use crate::assemble::directive::{DirectiveSet, directive_set};
use crate::assemble::section::Position;
use crate::assemble::{Arguments, Context, list_of, quoted, suggest_among};

pub(in crate::assemble) const DIRECTIVES: DirectiveSet = directive_set! {
    flushes: false;
    ".file" => |cx, arguments, _| file(cx, arguments),
    ".loc" => |cx, arguments, _| location(cx, arguments),
};

const MAX_FILE_NUMBER: i64 = 0xffff;
const OPTIONS: [&str; 6] = ["basic_block", "prologue_end", "epilogue_begin", "is_stmt", "isa", "discriminator"];

#[derive(Clone, Default, PartialEq, Eq)]
struct File {
    directory: String,
    name: String,
    md5: Option<[u8; 16]>,
    source: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Location {
    file: u32,
    line: u32,
    column: u32,
    isa: u32,
    discriminator: u32,
    is_not_statement: bool,
    basic_block: bool,
    prologue_end: bool,
    epilogue_begin: bool,
}

#[derive(Default)]
pub(super) struct Lines {
    /// Cleared by the first numbered `.file`, since a source with its own line table gets no second one.
    describes_source: bool,
    instructions: Vec<(Position, Span)>,
    /// As in llvm-mc, repeated code is attributed to the first line of the outermost repetition.
    repetitions: BTreeSet<Span>,
    files: BTreeMap<u32, (File, Span)>,
    rows: Vec<(Position, Location)>,
    /// A `.loc` that waits for the next instruction or data.
    pending: Option<Location>,
    is_not_statement: bool,
}

impl Lines {
    pub fn new(describes_source: bool) -> Self {
        Self { describes_source, ..Self::default() }
    }

    pub fn has_output(&self) -> bool {
        !self.files.is_empty() || (self.describes_source && !self.instructions.is_empty())
    }
}

impl Debug {
    pub(in crate::assemble) fn note_repetition(&mut self, whole: Span) {
        if self.lines.describes_source {
            self.lines.repetitions.insert(whole);
        }
    }

    #[inline]
    pub(in crate::assemble) fn note_instruction(&mut self, position: Position, span: Span) {
        if self.lines.describes_source {
            self.lines.instructions.push((position, span));
        } else if let Some(location) = self.lines.pending.take() {
            self.lines.rows.push((position, location));
        }
    }
}

fn words<'a>(arguments: &mut Arguments<'a>) -> impl Iterator<Item = (&'a str, Span)> + use<'a> {
    arguments.fields(|next| next == ' ' || next == '\t').into_iter().filter(|word| !word.0.is_empty())
}

fn string(arguments: &Arguments, word: Option<(&str, Span)>) -> Result<String> {
    const WHAT: &str = "a name in double quotes";
    let (text, span) = word.ok_or_else(|| arguments.missing(WHAT))?;
    let is_quoted = text.len() > 1 && text.starts_with('"') && text.ends_with('"');
    let bytes = is_quoted.then(|| literal::string(text, span)).transpose()?.filter(|bytes| !bytes.contains(&0));
    Ok(String::from_utf8_lossy(&bytes.ok_or_else(|| arguments.expected(WHAT, span))?).into_owned())
}

fn number(cx: &mut Context, arguments: &mut Arguments, word: Option<(&str, Span)>, most: i64) -> Result<u32> {
    let (_, span) = word.ok_or_else(|| arguments.missing("a number"))?;
    Ok(arguments.bounded_at(cx, span, 0..=most)? as u32)
}

/// `.file "name"` or `.file number ["directory"] "name" [md5 value] [source "text"]`
fn file(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let mut words = words(arguments).peekable();
    let is_string = |word: &(&str, Span)| word.0.starts_with('"');
    if words.peek().is_none_or(is_string) {
        let name = string(arguments, words.next())?;

        cx.extras.files.extend(cx.selection.dialect().file_symbols.then_some(name));
        return words.next().map_or(Ok(()), |(_, span)| Err(arguments.expected("the end of the line", span)));
    }
    let number = number(cx, arguments, words.next(), MAX_FILE_NUMBER)?;
    let mut file = File { name: string(arguments, words.next())?, ..File::default() };
    if let Some(name) = words.next_if(is_string) {
        file.directory = std::mem::replace(&mut file.name, string(arguments, Some(name))?);
    }
    while let Some((word, span)) = words.next() {
        match word {
            "md5" => {
                let (digits, span) = words.next().ok_or_else(|| arguments.missing("a checksum"))?;
                let sum = digits.strip_prefix("0x").and_then(|hex| u128::from_str_radix(hex, 16).ok());
                file.md5 = Some(sum.ok_or_else(|| arguments.expected("`0x` and 32 hex digits", span))?.to_be_bytes());
            }
            "source" => file.source = Some(string(arguments, words.next())?),
            _ => return Err(arguments.expected("`md5` or `source`", span)),
        }
    }
    let lines = &mut cx.debug.lines;
    lines.describes_source = false;
    let (first, first_span) = lines.files.entry(number).or_insert_with(|| (file.clone(), arguments.whole()));
    if *first != file {
        let error = Diagnostic::error("E0360", arguments.whole(), format!("file number {number} is already in use"));
        return Err(error.label("expected another number").also(*first_span, "first given here"));
    }
    Ok(())
}

/// `.loc file line [column] [options]`
fn location(cx: &mut Context, arguments: &mut Arguments) -> Result<()> {
    let mut words = words(arguments).peekable();
    let (first, any) = (words.next(), u32::MAX.into());
    let mut location = Location { is_not_statement: cx.debug.lines.is_not_statement, ..Location::default() };
    location.file = number(cx, arguments, first, any)?;
    if let Some((_, span)) = first.filter(|_| !cx.debug.lines.files.contains_key(&location.file)) {
        let error = Diagnostic::error("E0360", span, format!("there is no file number {}", location.file));
        return Err(error.label(format!("expected `.file {} \"NAME\"` above", location.file)));
    }
    for place in [&mut location.line, &mut location.column] {
        if let Some(word) = words.next_if(|word| !word.0.starts_with(char::is_alphabetic)) {
            *place = number(cx, arguments, Some(word), any)?;
        }
    }
    while let Some((word, span)) = words.next() {
        match word {
            "basic_block" => location.basic_block = true,
            "prologue_end" => location.prologue_end = true,
            "epilogue_begin" => location.epilogue_begin = true,
            "is_stmt" => location.is_not_statement = number(cx, arguments, words.next(), 1)? == 0,
            "isa" => location.isa = number(cx, arguments, words.next(), any)?,
            "discriminator" => location.discriminator = number(cx, arguments, words.next(), any)?,
            _ => {
                return Err(Diagnostic::error("E0360", span, format!("unknown option {} of `.loc`", quoted(word)))
                    .did_you_mean(suggest_among(word, OPTIONS))
                    .note(format!("expected {}", list_of(OPTIONS, "or"))));
            }
        }
    }
    cx.place_pending_row();
    cx.debug.lines.is_not_statement = location.is_not_statement;
    cx.debug.lines.pending = Some(location);
    Ok(())
}

/// gimli gives each path one number, so a file with several numbers needs a different spelling of its folder for each.
fn respelled(directory: &str, copy: u32) -> String {
    let Some(digits) = copy.checked_ilog2() else { return directory.into() };
    let first = if directory.is_empty() { "." } else { "/." };
    let steps = (0..digits).map(|digit| if copy >> digit & 1 == 0 { "/." } else { "//." });
    [directory, first].into_iter().chain(steps).collect()
}

impl Context {
    pub(in crate::assemble) fn place_pending_row(&mut self) {
        if let Some(location) = self.debug.lines.pending.take() {
            let here = self.sections.here();
            self.debug.lines.rows.push((here, location));
        }
    }

    /// Gives each instruction the line of the source, or of the macro call, that it came from.
    fn describe_source(&self, sources: &SourceMap, lines: &mut Lines) {
        let mut numbers = FxHashMap::default();
        let main = sources.files().next().map(|(_, file)| file.name());
        let mut number_of = |name| {
            let next = numbers.len() as u32 + 1;
            *numbers.entry(name).or_insert_with(|| {
                lines
                    .files
                    .insert(next, (File { name: str::replace(name, '\0', ""), ..File::default() }, Span::default()));
                next
            })
        };
        main.map(&mut number_of);
        let mut outermost: Vec<Span> = lines.repetitions.iter().copied().collect();
        outermost.dedup_by(|inner, outer| inner.end <= outer.end);
        let repetition = |span: Span| {
            let before = &outermost[..outermost.partition_point(|whole| whole.start <= span.start)];
            sources.place(*before.last().filter(|whole| span.start < whole.end)?)
        };
        for &(position, span) in &lines.instructions {
            let Some(call) = sources.outermost_call(span) else { continue };
            let (name, line) =
                sources.line(&repetition(sources.file(call.file).span(call.range.clone())).unwrap_or(call));
            lines.rows.push((position, Location { file: number_of(name), line, ..Location::default() }));
        }
    }

    pub(super) fn write_lines(&mut self, sources: &SourceMap, sections: &mut Sections) -> Result<()> {
        let mut lines = std::mem::take(&mut self.debug.lines);
        if !lines.has_output() {
            return Ok(());
        }
        if lines.describes_source {
            self.describe_source(sources, &mut lines);
        }
        let files = || lines.files.values().map(|(file, _)| file);
        let is_modern = lines.files.contains_key(&0) || files().any(|file| file.md5.is_some() || file.source.is_some());
        let mut dwarf = DwarfUnit::new(self.dwarf_encoding(if is_modern { 5 } else { 4 }));
        let (mut program, ids) = self.line_program(&lines, &mut dwarf);

        let mut rows: Vec<((SectionId, u64), &Location)> =
            lines.rows.iter().map(|(position, location)| (self.sections.locate(*position), location)).collect();
        rows.sort_by_key(|row| row.0);
        let mut ranges = Vec::new();
        for sequence in rows.chunk_by(|a, b| a.0.0 == b.0.0) {
            let (section, start) = sequence[0].0;
            self.expect_describable(section)?;
            program.begin_sequence(Some(address(section, start)));
            for &((_, offset), location) in sequence {
                let row = program.row();
                (row.address_offset, row.file) = (offset - start, ids[&location.file]);
                (row.line, row.column) = (location.line.into(), location.column.into());
                (row.isa, row.discriminator) = (location.isa.into(), location.discriminator.into());
                (row.is_statement, row.basic_block) = (!location.is_not_statement, location.basic_block);
                (row.prologue_end, row.epilogue_begin) = (location.prologue_end, location.epilogue_begin);
                program.generate_row();
            }
            program.end_sequence(self.sections[section].size - start);
            ranges.push((section, self.sections[section].size));
        }
        let written = if lines.describes_source {
            dwarf.unit.line_program = program;
            self.describe_unit(&mut dwarf, files().next().map_or("", |file| &file.name), &ranges);
            dwarf.write(sections)
        } else {
            let encoding = program.encoding();
            let table = program.write(&mut sections.debug_line, encoding, &mut dwarf.line_strings, &mut dwarf.strings);
            table.and_then(|_| dwarf.line_strings.write(&mut sections.debug_line_str))
        };
        written.map_err(|error| unwritable(error, lines.files.values().next().map_or(Span::default(), |file| file.1)))
    }

    /// Keeps the source's file numbers, which its own `.debug_info` uses.
    fn line_program(&self, lines: &Lines, dwarf: &mut DwarfUnit) -> (LineProgram, FxHashMap<u32, FileId>) {
        let encoding = dwarf.unit.encoding();
        let mut string = |text: &str| LineString::new(text, encoding, &mut dwarf.line_strings);
        let name = |file: &File| if file.name.is_empty() { "<stdin>".into() } else { file.name.clone() };
        let unused = File { name: "<unused>".into(), ..File::default() };
        let file = |number| lines.files.get(&number).map_or(&unused, |(file, _)| file);
        let files = || lines.files.values().map(|(file, _)| file);
        let root = files().next().unwrap_or(&unused);
        let home =
            lines.files.get(&0).map_or(self.options.directory.replace('\0', ""), |(root, _)| root.directory.clone());
        let has_source = files().any(|file| file.source.is_some());

        let mut program: Option<LineProgram> = None;
        let (mut ids, mut taken) = (FxHashMap::default(), FxHashMap::<FileId, ()>::default());
        let mut spellings = FxHashMap::default();
        let last = lines.files.keys().next_back().copied().unwrap_or(0);
        for number in u32::from(encoding.version < 5)..=last {
            let file = if number == 0 { root } else { file(number) };
            let source = has_source.then(|| string(file.source.as_deref().unwrap_or_default()));
            let info = Some(FileInfo { md5: file.md5.unwrap_or_default(), source, ..FileInfo::default() });
            let (directory, mut name) = (&file.directory, name(file));
            if std::ptr::eq(file, &unused) {
                name = format!("<unused {number}>");
            }
            let program = program.get_or_insert_with(|| {
                let own = (number == 0 && !directory.is_empty()).then(|| string(directory));
                LineProgram::new(encoding, LineEncoding::default(), string(&home), own, string(&name), info.clone())
            });
            let spellings = spellings.entry((&file.directory, name.clone())).or_insert(0);
            let id = loop {
                let directory = respelled(&file.directory, *spellings);
                *spellings += 1;
                let folder = if directory.is_empty() {
                    program.default_directory()
                } else {
                    program.add_directory(string(&directory))
                };
                let id = program.add_file(string(&name), folder, info.clone());
                if taken.insert(id, ()).is_none() {
                    break id;
                }
            };
            ids.insert(number, id);
        }
        let mut program = program.unwrap_or_else(LineProgram::none);
        program.file_has_md5 = encoding.version >= 5 && files().all(|file| file.md5.is_some());
        program.file_has_source = has_source;
        (program, ids)
    }

    fn describe_unit(&self, dwarf: &mut DwarfUnit, name: &str, sections: &[(SectionId, u64)]) {
        let text = |text: &str| AttributeValue::String(text.replace('\0', "").into_bytes());
        let mut attributes = match *sections {
            [(section, size)] => vec![
                (constants::DW_AT_low_pc, AttributeValue::Address(address(section, 0))),
                (constants::DW_AT_high_pc, AttributeValue::Udata(size)),
            ],
            _ => {
                let ranges =
                    sections.iter().map(|&(section, length)| Range::StartLength { begin: address(section, 0), length });
                vec![(
                    constants::DW_AT_ranges,
                    AttributeValue::RangeListRef(dwarf.unit.ranges.add(RangeList(ranges.collect()))),
                )]
            }
        };
        attributes.extend([
            (constants::DW_AT_name, text(name)),
            (constants::DW_AT_comp_dir, text(&self.options.directory)),
            (constants::DW_AT_producer, text(concat!("gpuas ", env!("CARGO_PKG_VERSION")))),
            (constants::DW_AT_language, AttributeValue::Language(constants::DW_LANG_Mips_Assembler)),
        ]);
        let root = dwarf.unit.root();
        attributes.into_iter().for_each(|(name, value)| dwarf.unit.get_mut(root).set(name, value));
    }
}
