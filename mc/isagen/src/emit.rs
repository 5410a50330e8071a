//! Writes the tables as a Rust module. The large arrays go into files that it includes, which rustc reads at no cost.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use databake::{Bake, CrateEnv};
use gpuas_tables::{Run, Str, Variants, word_hash};
use zerocopy::{Immutable, IntoBytes};

use crate::ast::{Class, Declarations, Definition, Syntax};
use crate::chips::Chip;
use crate::compile::Tables;
use crate::index;
use crate::model::Model;
use crate::pool::Pool;
use crate::printer::PrintProgram;
use crate::reader::MatchProgram;
use crate::scope::Value;

/// Files for one folder. `NAME.rs` is the module.
pub type Output = Vec<(String, Vec<u8>)>;

/// The Rust expression for a value.
fn literal(value: &impl Bake) -> String {
    value.bake(&CrateEnv::default()).to_string()
}

fn slice(items: impl IntoIterator<Item = String>) -> String {
    format!("&[{}]", items.into_iter().collect::<Vec<_>>().join(",\n"))
}

fn list<T: Bake>(items: &[T]) -> String {
    slice(items.iter().map(literal))
}

fn names(names: &[String]) -> String {
    slice(names.iter().map(|name| literal(&name.as_str())))
}

fn structure(name: &str, members: impl IntoIterator<Item = (&'static str, String)>) -> String {
    let members: String = members.into_iter().map(|(member, value)| format!("{member}: {value},\n")).collect();
    format!("{name} {{\n{members}}}")
}

/// The arrays that are included as bytes.
struct Arrays<'a> {
    name: &'a str,
    files: Output,
    statics: String,
}

impl Arrays<'_> {
    fn add<T: IntoBytes + Immutable>(&mut self, kind: &str, items: &[T]) -> String {
        let (array, count) = (format!("ARRAY_{}", self.files.len()), items.len());
        let file = format!("{}.{array}", self.name);
        // Every array is read through a transmute, even an array of bytes.
        self.statics += "#[allow(clippy::useless_transmute)]\n";
        self.statics += &format!("static {array}: [{kind}; {count}] = zerocopy::include_value!(\"{file}\");\n");
        self.files.push((file, items.as_bytes().into()));
        format!("&{array}")
    }

    fn interned<T: Bake + Clone + Eq + Hash>(&mut self, steps: &[T]) -> String {
        let mut distinct = Pool::default();
        let codes: Vec<u16> = steps.iter().map(|step| distinct.add(step.clone())).collect();
        structure("tables::Interned", [("codes", self.add("u16", &codes)), ("items", list(&distinct.items))])
    }
}

fn constant_name(name: &str) -> String {
    let name = name.to_uppercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    if name.starts_with(char::is_alphabetic) { name } else { format!("N{name}") }
}

fn constants(module: &str, kind: &str, names: impl IntoIterator<Item: AsRef<str>>, value: fn(u64) -> String) -> String {
    let mut seen = BTreeSet::new();
    let names = (0..).zip(names).map(|(index, name)| (index, constant_name(name.as_ref())));
    let names = names.filter(|(_, name)| seen.insert(name.clone()));
    let lines: String = names.map(|(index, name)| format!("pub const {name}: {kind} = {};\n", value(index))).collect();
    format!("#[allow(dead_code)]\npub mod {module} {{\n{lines}}}\n")
}

fn all_constants(model: &Model) -> String {
    let declared = model.declarations;
    let (plain, bit) = (|index: u64| index.to_string(), |index: u64| (1u64 << index).to_string());
    let property = |index| format!("super::isa::Property({index})");
    [
        constants("class", "u8", declared.classes.iter().map(|class| &class.name), plain),
        constants("syntax", "u8", declared.syntaxes.iter().map(|syntax| &syntax.name), plain),
        constants("generation", "u8", &declared.generations, plain),
        constants("feature", "u64", declared.features.iter().map(|(name, _)| name), bit),
        constants("property", "super::isa::Property", declared.properties.iter().map(|(name, _)| name), property),
        constants("stage", "u8", &declared.stages, plain),
        constants("name", "u16", &model.field_names.0, plain),
        constants("inst", "u16", model.instructions.iter().map(|(name, _)| name), plain),
        constants("tag", "u64", &declared.tags, bit),
        constants("reloc", "u8", &model.relocations.0, |index| (index + 1).to_string()),
        lets(model),
        choices(model),
    ]
    .concat()
}

/// Emits the notes in row order, each with the variants that it applies to.
fn notes(model: &Model, tables: &mut Tables) -> String {
    let mut notes: Vec<(u16, Variants, &str)> = Vec::new();
    for (row, text) in model.rows.iter().flat_map(|row| row.notes.iter().map(move |text| (row, text))) {
        let id = row.instruction as u16;
        match notes.iter_mut().rev().take_while(|note| note.0 == id).find(|note| note.2 == text) {
            Some(note) => note.1 |= row.variants,
            None => notes.push((id, row.variants, text)),
        }
    }
    slice(
        notes
            .into_iter()
            .map(|(id, variants, text)| literal(&(id, tables.variants.add(variants), tables.string(text)))),
    )
}

/// Emits a module for each choice, with a constant for each name in its first list.
fn choices(model: &Model) -> String {
    let module = |(name, definition): (&String, &Definition)| {
        let Definition::Choice(choice) = definition else { return None };
        let entries = crate::field::numbered(&choice.lists.first()?.1);
        let entries = entries.filter(|(_, text)| text.contains(char::is_alphanumeric));
        let values: BTreeMap<_, _> = entries.map(|(value, text)| (constant_name(text), value)).collect();
        let lines: String = values.iter().map(|(name, value)| format!("pub const {name}: u64 = {value};\n")).collect();
        Some(format!("pub mod r#{name} {{\n{lines}}}\n"))
    };
    let modules: BTreeSet<_> = model.declarations.definitions.iter().filter_map(module).collect();
    format!("#[allow(dead_code, non_snake_case)]\npub mod choice {{\n{}}}\n", String::from_iter(modules))
}

fn lets(model: &Model) -> String {
    let line = |(name, value): &(&str, Value)| match value {
        Value::Int(number) => {
            Some(format!("pub const {}: u64 = {};\n", constant_name(name), u64::try_from(*number).ok()?))
        }
        Value::Bits(bits) => {
            Some(format!("pub const {}: tables::Word = {};\n", constant_name(name), literal(&bits.mask())))
        }
        _ => None,
    };
    let lines: String = model.constants.iter().filter_map(line).collect();
    format!("#[allow(dead_code, unused_imports)]\npub mod constant {{\nuse super::tables;\n{lines}}}\n")
}

fn chip(index: usize, chip: &Chip, declared: &Declarations) -> String {
    let class = |(class, size): (&Class, &u16)| {
        structure(
            "isa::Class",
            [("noun", literal(&class.noun.as_str())), ("size", literal(size)), ("step", literal(&class.step))],
        )
    };
    let members = [
        ("index", index.to_string()),
        ("name", literal(&chip.written.name.as_str())),
        ("aliases", names(&chip.written.aliases)),
        ("generation", chip.generation.to_string()),
        ("lineage", literal(&declared.lineage(chip.generation))),
        ("modes", literal(&declared.modes_of(chip.written))),
        ("features", literal(&chip.features)),
        ("properties", list(&chip.properties)),
        ("classes", slice(declared.classes.iter().zip(&chip.class_sizes).map(class))),
    ];
    structure("isa::Chip", members)
}

fn syntax(syntax: &Syntax, readers: Run, printers: Run, tree: u32, mnemonics: String, before: &[u16]) -> String {
    let members = [
        ("name", literal(&syntax.name.as_str())),
        ("dialect", format!("&gpuas_syntax::dialect::{}", syntax.name.to_uppercase())),
        ("input_only", literal(&syntax.input)),
        ("symbol", literal(&syntax.symbol.split_once("{}").unwrap_or_default())),
        ("local", literal(&syntax.local.as_str())),
        ("commas", literal(&syntax.commas)),
        ("caseless", literal(&syntax.caseless)),
        ("keywords", literal(&syntax.keywords)),
        ("readers", literal(&readers)),
        ("printers", literal(&printers)),
        ("tree", literal(&tree)),
        ("mnemonics", mnemonics),
        ("before_mnemonic", list(before)),
    ];
    structure("isa::Syntax", members)
}

/// A name that is a prefix of another, as `v_add_f32` is of `v_add_f32_e64`, shares its text.
fn place_names<'a>(names: BTreeSet<&'a str>, tables: &mut Tables) -> BTreeMap<&'a str, Str> {
    let mut placed = BTreeMap::<&str, Str>::new();
    for name in names.into_iter().rev() {
        let longer = placed.first_key_value().filter(|(next, _)| next.starts_with(name));
        let place = longer.map_or_else(|| tables.string(name), |(_, &Str(start, _))| Str(start, name.len() as u32));
        placed.insert(name, place);
    }
    placed
}

/// Emits the fields that hold text. Their text goes into the shared string after all the text that rows refer to.
fn texts(model: &Model, tables: &mut Tables) -> [(&'static str, String); 7] {
    let notes = notes(model, tables);
    let clashes =
        model.rows.iter().flat_map(|row| row.clashes.iter().map(|(mask, why)| (row.instruction as u16, *mask, why)));
    let clashes = clashes.collect::<BTreeSet<_>>().into_iter();
    let clashes = slice(clashes.map(|(instruction, mask, why)| literal(&(instruction, mask, tables.string(why)))));
    let words = tables.words.items.clone();
    let instruction_names = model.instructions.iter().map(|(name, _)| *name);
    let placed = place_names(words.iter().map(String::as_str).chain(instruction_names).collect(), tables);
    let mut strings = |texts: &mut dyn Iterator<Item = &str>| {
        slice(texts.map(|text| literal(&placed.get(text).copied().unwrap_or_else(|| tables.string(text)))))
    };
    [
        ("clashes", clashes),
        ("notes", notes),
        ("generations", names(&model.declarations.generations)),
        ("words", strings(&mut words.iter().map(String::as_str))),
        ("field_names", strings(&mut model.field_names.0.iter().map(String::as_str))),
        ("instruction_names", strings(&mut model.instructions.iter().map(|(name, _)| *name))),
        ("summaries", strings(&mut model.instructions.iter().map(|(_, summary)| *summary))),
    ]
}

pub fn output(
    name: &str,
    model: &Model,
    (mut tables, reader, printer): (Tables, MatchProgram, PrintProgram),
) -> Output {
    let declared = model.declarations;
    let texts = texts(model, &mut tables);
    let files = vec![(format!("{name}.strings"), tables.strings.items.clone())];
    let mut arrays = Arrays { name, files, statics: String::new() };
    let (mut branches, mut candidates, mut syntaxes) = (Vec::new(), Pool::default(), Vec::new());
    for (number, written) in declared.syntaxes.iter().enumerate() {
        let (readers, printers) = (tables.readers[number], tables.printers[number]);
        let (mnemonics, before) = index::mnemonics(&tables, readers, &mut candidates);
        let tree = index::decision_tree(&tables, printers, &mut branches, &mut candidates);
        syntaxes.push(syntax(written, readers, printers, tree, list(&mnemonics), &before));
    }
    let decoder_tree = index::decision_tree(&tables, tables.decoder, &mut branches, &mut candidates);
    let words = &tables.words.items;
    let marks = (0..128u8).map(|mark| words.iter().position(|word| word.as_bytes() == [mark]).unwrap_or(0).to_string());
    let hashes: Vec<_> = words.iter().map(|word| word_hash(word.as_bytes())).collect();
    let longest = tables.rows.items.iter().map(|row| row.bytes.max(row.long_bytes)).fold(declared.unit, u8::max);
    let chips = slice(model.chips.iter().enumerate().map(|(index, own)| chip(index, own, declared)));
    arrays.statics += &format!("static CHIPS: &[isa::Chip] = {chips};\n");
    let usual_chips = declared.chips.iter().filter(|chip| declared.modes_of(chip) == 0).count();
    let members = [
        ("name", literal(&name)),
        ("chips", format!("CHIPS.split_at({usual_chips}).0")),
        ("chips_in_every_mode", "CHIPS".into()),
        ("modes", slice(declared.modes.iter().map(|mode| literal(&mode.setting.as_str())))),
        ("stages", names(&declared.stages)),
        ("tag_names", names(&declared.tags)),
        ("syntaxes", slice(syntaxes)),
        ("unit", literal(&declared.unit)),
        ("longest", literal(&gpuas_tables::Word::mask_of_bytes(longest))),
        ("pairs", literal(&declared.pairs)),
        ("relax", literal(&declared.relax)),
        ("beside", literal(&model.beside)),
        ("first_beside", literal(&model.beside.ones().next().unwrap_or(0))),
        ("hooks", "&super::registers::HOOKS".into()),
        ("strings", format!("include_str!(\"{name}.strings\")")),
        ("marks", slice(marks)),
        ("word_slots", arrays.add("u16", &index::word_slots(words))),
        ("word_hashes", arrays.add("u64", &hashes)),
        ("rows", arrays.add("tables::Row", &tables.rows.items)),
        ("branches", arrays.add("tables::Branch", &branches)),
        ("candidates", arrays.add("u16", &candidates.items)),
        ("patterns", arrays.add("tables::Pattern", &tables.patterns.items)),
        ("variant_sets", list(&tables.variants.items)),
        ("read_steps", arrays.interned(&reader.steps.items)),
        ("read_ways", arrays.add("tables::program::ReadWay", &reader.ways.items)),
        ("names", arrays.add("[u16; 2]", &reader.names.items)),
        ("sorts", arrays.add("u64", &reader.sorts.items)),
        ("filters", arrays.add("tables::program::Filter", &reader.filters.items)),
        ("print_steps", arrays.interned(&printer.steps.items)),
        ("print_ways", arrays.add("tables::program::PrintWay", &printer.ways.items)),
        ("phrases", list(&printer.phrases.items)),
        ("skips", arrays.add("u8", &printer.skips.items)),
        ("tag_sets", list(&tables.tags.items)),
        ("decoders", literal(&tables.decoder)),
        ("decoder_tree", literal(&decoder_tree)),
        ("numbers", list(&tables.numbers.items)),
        ("fields", slice(tables.fields.items.iter().map(|field| format!("isa::Field({})", literal(field))))),
        ("ops", arrays.interned(&tables.ops.items)),
        ("tables", list(&tables.tables.items)),
        ("codecs", slice(tables.codecs.items.iter().map(|codec| format!("&super::codecs::{}", constant_name(codec))))),
        ("codec_uses", list(&tables.codec_uses.items)),
        ("checks", slice(tables.checks.items.iter().map(|check| format!("super::checks::{check}")))),
        ("arguments", list(&tables.arguments.items)),
        ("rules", list(&tables.rules.items)),
    ];
    let (constants, isa) = (all_constants(model), structure("isa::Isa", members.into_iter().chain(texts)));
    let module = format!(
        "use gpuas_mc::isa::{{self, tables}};\n{constants}{}pub static ISA: isa::Isa = {isa};\n",
        arrays.statics
    );
    arrays.files.push((format!("{name}.rs"), module.into_bytes()));
    arrays.files
}
