//! Runs gpuas as a drop-in replacement for envytools' envyas.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use crate::{Assembler, Error, FileIncludes, Format, Object, Target};
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::cli::{Messages, USAGE, files};

/// Assembles NVIDIA Tesla and Maxwell code, with the flags and the output of envytools' envyas
#[derive(Parser)]
#[command(name = "envyas", args_override_self = true)]
struct Args {
    /// The source
    #[arg(default_value = "-")]
    input: PathBuf,
    /// The instruction set
    #[arg(short, value_parser = ["g80", "nv50", "gm107"])]
    machine: String,
    /// The variant: g80, g84, g200, mcp77 or gt215; sm50, sm52 or sm60
    #[arg(short = 'V')]
    variant: Option<String>,
    /// The kind of Tesla program: vp, gp, fp or cp
    #[arg(short = 'O')]
    mode: Option<String>,
    /// Where to write
    #[arg(short, default_value = "-")]
    output: PathBuf,
    /// Write C arrays, with the labels in comments
    #[arg(short)]
    arrays: bool,
    /// Write 32-bit words
    #[arg(short)]
    words: bool,
    /// Write 64-bit words
    #[arg(short = 'W')]
    wide: bool,
    /// Write binary
    #[arg(short = 'i')]
    binary: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Binary,
    /// Numbers of this many bytes.
    Numbers(usize),
    Arrays(usize),
}

impl Style {
    /// In envyas each flag acts on what those before it chose.
    fn after(self, flag: &str) -> Self {
        let word = if flag == "wide" { 8 } else { 4 };
        match (flag, self) {
            ("binary", _) => Self::Binary,
            ("arrays", Self::Numbers(word)) => Self::Arrays(word),
            ("arrays", _) => Self::Arrays(1),
            (_, Self::Arrays(1)) => Self::Arrays(word),
            _ => Self::Numbers(word),
        }
    }
}

pub fn main(arguments: Vec<OsString>) -> u8 {
    let matches = Args::command().get_matches_from(arguments);
    let args = Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let given = [("arrays", args.arrays), ("words", args.words), ("wide", args.wide), ("binary", args.binary)];
    let mut flags: Vec<&str> = given.into_iter().filter_map(|(flag, given)| given.then_some(flag)).collect();
    flags.sort_by_key(|flag| matches.index_of(flag));
    Messages::default().finish(run(&args, flags.into_iter().fold(Style::Numbers(1), Style::after)))
}

fn run(args: &Args, style: Style) -> Result<(), Error> {
    let mut includes = FileIncludes::default();
    // envyas has no warnings about the code, and the sources written for it are finished.
    let assembler = Assembler::new(target(args)?).format(Format::SECTIONS).warnings("no-all")?;
    let object = assembler.assemble_with(&files::input_name(&args.input), files::read(&args.input)?, &mut includes)?;
    let binary = object.to_bytes()?;
    let bytes = match style {
        Style::Binary => binary,
        Style::Numbers(word) => numbers(&object, word, false).into_bytes(),
        Style::Arrays(word) => numbers(&object, word, true).into_bytes(),
    };
    let inputs: Vec<_> = includes.files().iter().chain([&args.input]).map(PathBuf::as_path).collect();
    files::write(&[(&args.output, &bytes)], &inputs)
}

fn target(args: &Args) -> Result<Target, Error> {
    let cpu = match (args.machine.as_str(), args.variant.as_deref()) {
        ("gm107", None | Some("sm50")) => "sm_50",
        ("gm107", Some("sm52")) => "sm_52",
        // envyas's sm60 is all of Pascal, with the instructions that sm_61 added.
        ("gm107", Some("sm60")) => "sm_61",
        ("g80" | "nv50", None) => "g80",
        ("g80" | "nv50", Some(chip @ ("g80" | "g84" | "g200" | "mcp77" | "gt215"))) => chip,
        (machine, variant) => {
            return Err(Error::new(USAGE, format!("{machine} has no variant `{}`", variant.unwrap_or_default())));
        }
    };
    let target = Target::new().cpu(cpu).syntax("envy");
    Ok(args.mode.iter().fold(target, |target, mode| target.stage(mode)))
}

fn numbers(object: &Object, word: usize, as_arrays: bool) -> String {
    let mut labels = vec![Vec::new(); object.sections().len()];
    for label in object.labels() {
        labels[label.section().index()].push(label);
    }
    let mut parts = Vec::new();
    for (section, labels) in object.sections().zip(labels) {
        let name = if section.name() == ".text" { "default" } else { section.name() };
        if !section.is_loaded() || name == "default" && section.bytes().is_empty() {
            continue;
        }
        // envyas treats a label's address as its offset, so a section with a base shows few labels or none.
        let mut labels = labels.into_iter().peekable();
        let mut text = String::new();
        for (index, bytes) in section.bytes().chunks(word).enumerate() {
            if as_arrays {
                while let Some(label) = labels.next_if(|label| label.address() < ((index + 1) * word) as u64) {
                    _ = writeln!(text, "/* {:#06x}: {} */", label.address(), label.name().replace('/', "_"));
                }
                text += "\t";
            }
            let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            _ = writeln!(text, "0x{value:0digits$x},", digits = word * 2);
        }
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        parts.push(if as_arrays { format!("uint{}_t {name}[] = {{\n{text}}};\n", word * 8) } else { text });
    }
    parts.join(if as_arrays { "\n" } else { "" })
}
