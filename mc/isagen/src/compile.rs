//! Compiles the checked model to flat tables: one set each for parsing, printing and decoding.

use gpuas_tables::{
    Argument, CodecUse, FieldKind, FieldSpec, Op, Radix, Row, Rule, Run, Str, TableSpec, Variants, Word, usage,
};
use rustc_hash::FxHashMap;

use crate::ast::Syntax;
use crate::error::{Place, Result};
use crate::lex::integer;
use crate::model::{self, Kind, Model, Names, Part, Pattern};
use crate::pool::Pool;
use crate::printer::PrintProgram;
use crate::reader::MatchProgram;
use crate::template::is_word_character;

#[derive(Default)]
pub struct Tables {
    pub strings: Pool<u8>,
    pub words: Pool<String>,
    pub numbers: Pool<i64>,
    pub fields: Pool<FieldSpec>,
    pub ops: Pool<Op>,
    pub rows: Pool<Row>,
    pub patterns: Pool<Pattern>,
    pub tags: Pool<u64>,
    pub variants: Pool<Variants>,
    pub tables: Pool<TableSpec>,
    pub codecs: Pool<String>,
    pub codec_uses: Pool<CodecUse>,
    pub checks: Pool<String>,
    pub arguments: Pool<Argument>,
    pub rules: Pool<Rule>,
    pub prefixes: Vec<u16>,
    /// The rows of all instructions: for each syntax to read and to print, and to decode.
    pub readers: Vec<Run>,
    pub printers: Vec<Run>,
    pub decoder: Run,
    /// The error for an engine limit that some row exceeds.
    pub fault: Option<String>,
}

impl Tables {
    pub fn string(&mut self, text: &str) -> Str {
        let Run(start, length) = self.strings.run(text.as_bytes());
        Str(start, length)
    }

    pub fn rows_of(&self, table: u16) -> &[Row] {
        self.tables.items[usize::from(table)].rows.of(&self.rows.items)
    }

    /// The steps of a row, with jumps followed.
    pub fn steps(&self, row: &Row) -> Vec<Op> {
        let (mut steps, mut at) = (Vec::new(), row.ops as usize);
        loop {
            match self.ops.items[at] {
                Op::End => return steps,
                Op::Jump(to) => at = to as usize,
                op => {
                    steps.push(op);
                    at += 1;
                }
            }
        }
    }

    /// Stores steps. Instructions of one format differ only in their mnemonic, and share the rest.
    fn sequence(&mut self, ops: &[Op]) -> u32 {
        match ops.iter().position(|op| matches!(op, Op::Word(_) | Op::Text(..))).filter(|at| ops.len() > at + 3) {
            Some(at) => {
                let tail = self.ops.run(&[&ops[at + 1..], &[Op::End]].concat()).0;
                self.ops.run(&[&ops[..=at], &[Op::Jump(tail)]].concat()).0
            }
            None => self.ops.run(&[ops, &[Op::End]].concat()).0,
        }
    }

    fn field(&mut self, spec: FieldSpec) -> u16 {
        self.fields.add(FieldSpec { misaligned: u64::from(spec.align).max(1 << spec.shift) - 1, ..spec })
    }

    fn table(&mut self, rows: &[Row], noun: &str) -> u16 {
        let table = TableSpec { rows: self.rows.run(rows), noun: self.string(noun), ..TableSpec::default() };
        self.tables.add(table)
    }

    /// Whether a step can match without consuming an atom.
    fn is_nullable(&self, op: Op) -> bool {
        match op {
            Op::Table(table) => self.rows_of(table).iter().any(Row::is_nullable),
            Op::AnyOrder(table) => self.rows_of(table).iter().all(Row::is_nullable),
            Op::Word(_) | Op::Reg(_) | Op::Number(..) | Op::Constant(..) | Op::Codec(_) | Op::Digits(_) => false,
            _ => true,
        }
    }

    /// Completes a row with its steps; None if one of them has no rows in this syntax.
    fn row(&mut self, row: Row, pattern: Pattern, ops: &[Op]) -> Option<Row> {
        if ops
            .iter()
            .any(|op| matches!(*op, Op::Table(table) | Op::Operand(table, ..) if self.rows_of(table).is_empty()))
        {
            return None;
        }
        let usage = row.usage | if ops.iter().all(|&op| self.is_nullable(op)) { usage::NULLABLE } else { 0 };
        Some(Row { ops: self.sequence(ops), pattern: self.patterns.add(pattern), usage, ..row })
    }

    /// A row that serves every use.
    fn bare_row(&mut self, pattern: Pattern, variants: Variants, ops: &[Op]) -> Option<Row> {
        let variants = self.variants.add(variants);
        self.row(Row { variants, usage: EVERY_USE, ..Row::default() }, pattern, ops)
    }

    pub fn variants_of(&self, row: &Row) -> Variants {
        self.variants.items[usize::from(row.variants)]
    }

    /// Disables a row that nothing can match.
    pub fn disabled(&mut self, row: Row) -> Row {
        Row { variants: self.variants.add(Variants::EMPTY), ..row }
    }

    pub fn require(&mut self, holds: bool, limit: std::fmt::Arguments) {
        if !holds {
            self.fault = Some(limit.to_string());
        }
    }

    pub fn pattern(&self, row: &Row) -> Pattern {
        self.patterns.items[usize::from(row.pattern)]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Read(usize),
    Print(usize),
    Decode,
}

pub fn tables(model: &Model) -> Result<(Tables, MatchProgram, PrintProgram)> {
    let (mut reader, mut printer) = (MatchProgram::new(), PrintProgram::default());
    let mut compiler =
        Compiler { model, out: Tables::default(), operands: FxHashMap::default(), names: FxHashMap::default() };
    compiler.out.words.add(String::new());
    compiler.out.tags.add(0);
    compiler.out.variants.add(Variants::ALL);
    compiler.out.patterns.add(Pattern::default());
    for syntax in 0..model.declarations.syntaxes.len() {
        let readers = compiler.rows(&model.rows, Direction::Read(syntax));
        let printers = compiler.rows(&model.rows, Direction::Print(syntax));
        let out = &mut compiler.out;
        let readers: Vec<_> = readers.into_iter().map(|row| reader.instruction(out, row)).collect();
        let printers: Vec<_> = printers.into_iter().map(|row| printer.instruction(out, row)).collect();
        out.readers.push(out.rows.run(&readers));
        out.printers.push(out.rows.run(&printers));
    }
    let decoders = compiler.rows(&model.rows, Direction::Decode);
    compiler.out.decoder = compiler.out.rows.run(&decoders);
    check_sizes(model, &compiler.out, &reader, &printer)?;
    Ok((compiler.out, reader, printer))
}

fn check_sizes(model: &Model, tables: &Tables, reader: &MatchProgram, printer: &PrintProgram) -> Result<()> {
    let rows = tables.readers.iter().chain(&tables.printers).chain([&tables.decoder]).map(|rows| rows.1 as usize);
    let counts = [
        (rows.max().unwrap_or(0), "rows of instructions in a syntax"),
        (tables.words.items.len(), "words"),
        (tables.numbers.items.len(), "constants"),
        (tables.fields.items.len().max(tables.codec_uses.items.len()), "fields"),
        (tables.patterns.items.len().max(tables.variants.items.len()), "patterns"),
        (tables.tables.items.len(), "operands"),
        (tables.rules.items.len().max(tables.tags.items.len()), "rules or sets of tags"),
        (tables.ops.distinct(), "kinds of step"),
        (reader.largest_pool(), "steps of the matcher"),
        (printer.largest_pool(), "steps of the printer"),
    ];
    let overflow = counts.into_iter().find(|(count, _)| *count > u16::MAX.into());
    let overflow =
        overflow.map(|(count, what)| format!("the tables have room for 65,535 {what}, and there are {count}"));
    let names = (model.field_names.0.len() > 256).then(|| "a description has at most 256 field names".into());
    overflow.or(names).or(tables.fault.clone()).map_or(Ok(()), |fault| Err(Place::default().error(fault)))
}

struct Compiler<'a> {
    model: &'a Model<'a>,
    out: Tables,
    operands: FxHashMap<(usize, Direction), u16>,
    names: FxHashMap<(&'a Names, Direction), u16>,
}

const EVERY_USE: u8 = usage::READ | usage::PRINTED;

/// Adds to the pattern the high bits that all legal registers of a field share, so that most rows are ruled out early.
fn with_register_bits(pattern: Pattern, row: &model::Row) -> Pattern {
    let registers = row.fields.iter().map(|field| field.spec).filter(|spec| spec.kind == FieldKind::Register);
    registers.fold(pattern, |pattern, spec| {
        let stored = |index: i128| ((index >> spec.shift) as i64 + spec.bias) as u64;
        let mask =
            spec.pieces.scatter(u64::MAX.unbounded_shl(64 - (stored(spec.min) ^ stored(spec.max)).leading_zeros()));
        let shared = Pattern { value: spec.pieces.scatter(stored(spec.min)) & mask, mask };
        if !pattern.mask.overlaps(spec.mask) { pattern.and(shared).unwrap_or(pattern) } else { pattern }
    })
}

impl<'a> Compiler<'a> {
    fn rows(&mut self, rows: &'a [model::Row], direction: Direction) -> Vec<Row> {
        let mut compiled = Vec::new();
        for row in rows {
            let (long_bytes, long_bit) = row.long.unwrap_or_default();
            let base = Row {
                instruction: row.instruction as u16,
                bytes: row.bytes,
                long_bytes,
                long_bit,
                tags: self.out.tags.add(row.tags),
                variants: self.out.variants.add(row.variants),
                usage: EVERY_USE,
                ..Row::default()
            };
            let rules = self.rules(row, direction);
            let (syntax, wanted, preset) = match direction {
                Direction::Read(syntax) => (syntax, usage::READ, row.preset),
                Direction::Print(syntax) => (syntax, usage::PRINTED, Word::EMPTY),
                Direction::Decode => {
                    if let Some(printed) = row.spellings.iter().find(|spelling| spelling.usage & usage::PRINTED != 0) {
                        let ops =
                            [rules, row.fields.iter().flat_map(|field| self.decode(field, printed.syntax)).collect()]
                                .concat();
                        let defaults = row.fields.iter().filter_map(|field| field.default);
                        let value = defaults.fold(row.preset, |all, default| all | default.value);
                        let key = self.out.patterns.add(Pattern { value, mask: value });
                        let usage = base.usage | if printed.parts.is_empty() { usage::ABSENT } else { 0 };
                        compiled.extend(self.out.row(
                            Row { key, usage, ..base },
                            with_register_bits(row.fixed, row),
                            &ops,
                        ));
                    }
                    continue;
                }
            };
            for spelling in
                row.spellings.iter().filter(|spelling| spelling.syntax == syntax && spelling.usage & wanted != 0)
            {
                let pattern = match direction {
                    Direction::Print(_) => with_register_bits(spelling.pattern, row),
                    _ => Pattern { value: spelling.pattern.value | preset, mask: spelling.pattern.mask | preset },
                };
                let parts = self.parts(&spelling.parts, direction);
                let ops = if wanted == usage::PRINTED {
                    [&rules[..], &parts].concat()
                } else {
                    [&parts[..], &rules].concat()
                };
                compiled.extend(self.out.row(Row { usage: spelling.usage, ..base }, pattern, &ops));
            }
        }
        compiled
    }

    fn rules(&mut self, row: &model::Row, direction: Direction) -> Vec<Op> {
        let out = &mut self.out;
        let compile = |rule: &model::Rule| {
            let rule = match (rule, direction) {
                (model::Rule::Unless(pattern, why), _) => Rule::Unless { pattern: *pattern, why: out.string(why) },
                (model::Rule::Check(name, arguments), Direction::Read(_) | Direction::Decode) => {
                    Rule::Call { check: out.checks.add(name.clone()), arguments: out.arguments.run(arguments) }
                }
                _ => return None,
            };
            Some(Op::Check(out.rules.add(rule)))
        };
        row.rules.iter().filter_map(compile).collect()
    }

    fn operand(&mut self, number: usize, direction: Direction) -> u16 {
        if let Some(&table) = self.operands.get(&(number, direction)) {
            return table;
        }
        let operand = &self.model.operands[number];
        let rows = self.rows(&operand.rows, direction);
        let table = self.out.table(&rows, &operand.noun);
        if operand.prefix {
            self.out.prefixes.push(table);
        }
        self.operands.insert((number, direction), table);
        table
    }

    fn decode(&mut self, field: &model::Field, syntax: usize) -> Vec<Op> {
        match &field.kind {
            Kind::Operand(operand) => {
                let table = usize::from(self.operand(*operand, Direction::Decode));
                let table = self.out.tables.add(TableSpec { access: field.access, ..self.out.tables.items[table] });
                vec![Op::Operand(table, field.spec.name as u8)]
            }
            Kind::Codec(codec) => vec![self.codec(field.spec, codec, syntax)],
            Kind::Choice(lists) if lists.iter().flatten().all(|names| names.numbers.is_none()) => {
                let mut valid: Vec<_> = lists
                    .iter()
                    .flatten()
                    .flat_map(|names| &names.entries)
                    .map(|entry| (entry.pattern, entry.variants))
                    .collect();
                valid.sort();
                valid.dedup();
                let total =
                    valid.iter().filter(|(_, variants)| *variants == Variants::ALL).count() as i128 > field.spec.max;
                let rows: Vec<_> = valid
                    .into_iter()
                    .filter_map(|(pattern, variants)| self.out.bare_row(pattern, variants, &[]))
                    .collect();
                (!total)
                    .then(|| Op::Table(self.out.table(&rows, "")))
                    .into_iter()
                    .chain([self.value(field.spec, Radix::Dec)])
                    .collect()
            }
            _ => vec![self.value(field.spec, Radix::Dec)],
        }
    }

    fn value(&mut self, spec: FieldSpec, radix: Radix) -> Op {
        let field = self.out.field(spec);
        if spec.kind == FieldKind::Register { Op::Reg(field) } else { Op::Number(field, radix) }
    }

    fn codec(&mut self, spec: FieldSpec, codec: &model::Codec, syntax: usize) -> Op {
        let (field, number) = (self.out.field(spec), self.out.codecs.add(codec.name.clone()));
        Op::Codec(self.out.codec_uses.add(CodecUse {
            codec: number,
            field,
            syntax: syntax as u8,
            arguments: codec.arguments,
        }))
    }

    fn parts(&mut self, parts: &'a [Part], direction: Direction) -> Vec<Op> {
        let (Direction::Read(syntax) | Direction::Print(syntax)) = direction else { return Vec::new() };
        let reading = direction == Direction::Read(syntax);
        let mut ops = Vec::new();
        for part in parts {
            match part {
                Part::Printed(_) if reading => {}
                Part::Text(text) | Part::Printed(text) => ops.extend(self.text(text, false, direction)),
                Part::Literal(text) => ops.extend(self.text(text, true, direction)),
                Part::Value(spec, radix) => ops.push(self.value(*spec, *radix)),
                Part::Codec(spec, codec) => ops.push(self.codec(*spec, codec, syntax)),
                Part::Names(names) => ops.push(Op::Table(self.names(names, direction))),
                Part::Operand(operand) => ops.push(Op::Table(self.operand(*operand, direction))),
                Part::Optional(inner, absent) => {
                    let inner = self.parts(inner, direction);
                    let mut rows = [
                        self.out.bare_row(*absent, Variants::ALL, &[]),
                        self.out.bare_row(Pattern::default(), Variants::ALL, &inner),
                    ];
                    if reading {
                        rows.reverse();
                    }
                    ops.push(Op::Table(self.out.table(&rows.into_iter().flatten().collect::<Vec<_>>(), "")));
                }
                Part::AnyOrder(inner) if reading => {
                    let (members, mut rows) = (self.parts(inner, direction), Vec::new());
                    for member in members {
                        let row = self.out.bare_row(Pattern::default(), Variants::ALL, &[member]);
                        // A member that is not a table gets one, so that all are read alike.
                        let table = match member {
                            Op::Table(table) => table,
                            _ => self.out.table(row.as_slice(), ""),
                        };
                        rows.extend(self.out.bare_row(Pattern::default(), Variants::ALL, &[Op::Table(table)]));
                    }
                    ops.push(Op::AnyOrder(self.out.table(&rows, "")));
                }
                Part::AnyOrder(inner) => ops.extend(self.parts(inner, direction)),
            }
        }
        ops
    }

    fn names(&mut self, names: &'a Names, direction: Direction) -> u16 {
        if let Some(&table) = self.names.get(&(names, direction)) {
            return table;
        }
        let reading = matches!(direction, Direction::Read(_));
        let mut rows = Vec::new();
        for entry in names.entries.iter().filter(|entry| reading || !entry.alias) {
            let ops = self.text(&entry.text, false, direction);
            let usage = EVERY_USE | if entry.alias { usage::ALIAS } else { 0 };
            let variants = self.out.variants.add(entry.variants);
            rows.extend(self.out.row(Row { variants, usage, ..Row::default() }, entry.pattern, &ops));
        }
        if let Some((spec, radix)) = names.numbers {
            let ops = [self.value(spec, radix)];
            rows.extend(self.out.bare_row(Pattern::default(), Variants::ALL, &ops));
        }
        if reading {
            rows.sort_by_key(Row::is_nullable);
        }
        let table = self.out.table(&rows, &names.noun);
        self.names.insert((names, direction), table);
        table
    }

    fn text(&mut self, text: &str, literal: bool, direction: Direction) -> Vec<Op> {
        let Direction::Read(syntax) = direction else {
            // A leading blank may follow another blank, so it gets its own step. Blanks inside the text never do.
            let trimmed = text.trim_start();
            let Str(start, length) = self.out.string(trimmed);
            let blank = (trimmed.len() < text.len()).then_some(Op::Blank);
            return blank.into_iter().chain((length > 0).then_some(Op::Text(start, length as u8))).collect();
        };
        let read = |token: &str| {
            let digits = token.trim_start_matches('-');
            let leading_zeros =
                digits.len() > 1 && digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
            match integer(digits)
                .filter(|_| digits.starts_with(|first: char| first.is_ascii_digit()) && !digits.contains('_'))
            {
                Some(_) if leading_zeros => Op::Digits(self.out.words.add(token.into())),
                Some(value) => {
                    Op::Constant(self.out.numbers.add(if digits == token { value } else { -value } as i64), literal)
                }
                None => Op::Word(self.out.words.add(if token == "+=" { "++" } else { token }.into())),
            }
        };
        tokens(text, &self.model.declarations.syntaxes[syntax]).into_iter().map(read).collect()
    }
}

/// Splits a template's text in the same way as the lexer and lowering split a source line.
fn tokens<'t>(mut text: &'t str, syntax: &Syntax) -> Vec<&'t str> {
    let continues = |character: char| is_word_character(character) || character == '.' && !syntax.dotted;
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let rest = &text[first.len_utf8()..];
        let starts_word = is_word_character(first)
            || first == '.'
            || first == '-' && rest.starts_with(|next: char| next.is_ascii_digit());
        let rest = match first {
            _ if starts_word => rest.trim_start_matches(continues),
            '+' => rest.strip_prefix(['+', '=']).unwrap_or(rest),
            _ => rest,
        };
        if !first.is_whitespace() && (first != ',' || syntax.commas) {
            tokens.push(&text[..text.len() - rest.len()]);
        }
        text = rest;
    }
    tokens
}
