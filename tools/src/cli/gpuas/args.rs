//! The command line of gpuas.

use std::path::PathBuf;

use crate::Format;
use crate::ReportStyle;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, ValueEnum, ValueHint};

use crate::cli::{self, Generated, Messages, SourceArgs, TargetArgs};

/// The long options that may have one dash, as llvm-mc's do.
pub const LLVM_OPTIONS: &[&str] = &[
    "mcpu",
    "mattr",
    "triple",
    "arch",
    "filetype",
    "show-encoding",
    "defsym",
    "assemble",
    "fatal-warnings",
    "no-warn",
];

/// Assembles GPU machine code for AMD GCN, CDNA and RDNA, NVIDIA Tesla and Maxwell to Hopper, and Apple G13
///
/// A source that names its target, as with `.cpu gfx600`, needs no flags. The exit status is 0 on success, 1 for a
/// fault in the input or in writing, and 2 for a wrong command line. A failed run leaves older output as it was.
///
/// Under the name envyas, or after `--as envyas`, it takes envyas's flags and writes envyas's output.
#[derive(Parser)]
#[command(name = "gpuas", version, args_override_self = true)]
pub struct Args {
    /// The source, or - for standard input
    #[arg(value_hint = ValueHint::FilePath, default_value = "-")]
    pub input: PathBuf,
    /// Where to write, or - for standard output [default: the source's name with the format's extension]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub source: SourceArgs,

    #[command(flatten)]
    pub target: TargetArgs,

    /// The kind of output [default: elf]
    #[arg(long, help_heading = "Output", group = "kind", value_parser = format_parser())]
    pub format: Option<Format>,
    /// Link an AMD object into a loadable .hsaco
    #[arg(long, help_heading = "Output", group = "kind")]
    pub shared: bool,
    /// Print the source after macros, repetitions, conditions and includes
    #[arg(short = 'E', help_heading = "Output", group = "kind")]
    pub expand: bool,
    /// Make an object to link, where the default is one to load
    #[arg(short = 'c', help_heading = "Output")]
    pub relocatable: bool,
    /// Add DWARF line tables for the source
    #[arg(short = 'g', help_heading = "Output")]
    pub debug_info: bool,
    /// Resolve references for code that is loaded here
    #[arg(long, help_heading = "Output", value_name = "ADDRESS", value_parser = cli::parse_number)]
    pub base: Option<u64>,
    /// The section that --format bin writes
    #[arg(long, help_heading = "Output", value_name = "NAME")]
    pub section: Option<String>,
    /// Also write each statement with its address and bytes
    #[arg(long, help_heading = "Output", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub listing: Option<PathBuf>,
    /// Print each kernel's registers, occupancy and loops. An object is then written only with -o
    #[arg(long, help_heading = "Output", value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    pub report: Option<ReportStyle>,
    /// Also write the output's dependencies, for Make or Ninja
    #[arg(long, help_heading = "Output", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub depfile: Option<PathBuf>,

    #[command(flatten)]
    pub messages: Messages,
    /// Warnings: -Wall, -Werror, -Wno-error, -WGROUP or -Wno-GROUP. -Whelp lists the groups
    #[arg(short = 'W', help_heading = "Messages", value_name = "SWITCH")]
    pub warnings: Vec<String>,
    /// Report no warnings
    #[arg(short = 'w', long, help_heading = "Messages")]
    pub no_warn: bool,

    /// obj is --format elf, asm prints the source after expansion, null writes nothing
    #[arg(long, help_heading = "As in llvm-mc", value_name = "TYPE", conflicts_with = "kind")]
    pub filetype: Option<FileType>,
    /// Print each instruction with its bytes
    #[arg(long, help_heading = "As in llvm-mc", conflicts_with = "kind")]
    pub show_encoding: bool,
    /// The same as -Werror
    #[arg(long, help_heading = "As in llvm-mc")]
    pub fatal_warnings: bool,
    #[arg(long, hide = true, value_parser = ["amdgcn"])]
    arch: Option<String>,
    #[arg(long, hide = true)]
    assemble: bool,

    /// Explain a message's code, with a wrong and a right example
    #[arg(long, help_heading = "Other jobs", value_name = "CODE", group = "job")]
    pub explain: Option<String>,
    /// Describe an instruction: what it does, and its forms, operands, bits and chips
    #[arg(long, help_heading = "Other jobs", value_name = "MNEMONIC", group = "job")]
    pub describe: Option<String>,
    /// Write the reference for every instruction of the --cpu's instruction set, as a web page
    #[arg(long, help_heading = "Other jobs", group = "job", requires = "cpu")]
    pub reference: bool,
    /// Be a language server, on standard input and output
    #[arg(long, help_heading = "Other jobs", group = "job")]
    pub lsp: bool,
    /// Some editors add this to every server's command.
    #[arg(long, hide = true, requires = "lsp")]
    stdio: bool,
    /// Print the manual page, or completions for a shell
    #[arg(long, help_heading = "Other jobs", value_name = "WHAT", group = "job")]
    pub generate: Option<Generated>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FileType {
    Obj,
    Asm,
    Null,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let values = Format::all().map(|format| PossibleValue::new(format.name()).help(format.summary()));
    PossibleValuesParser::new(values).try_map(|name| name.parse::<Format>())
}
