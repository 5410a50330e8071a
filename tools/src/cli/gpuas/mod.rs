//! The gpuas program.

mod args;
mod depfile;
mod envyas;
mod listing;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::cli::{self, USAGE, files};
use crate::{Assembler, Diagnostic, Error, FileIncludes, Format, Object};
use args::{Args, FileType};
use clap::{CommandFactory, Parser};

/// Runs the program with a command line, and returns the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let arguments = cli::arguments(arguments, args::LLVM_OPTIONS);
    if let Some(arguments) = cli::invoked_as("envyas", &arguments) {
        return envyas::main(arguments);
    }
    if arguments.len() < 2 && std::io::stdin().is_terminal() {
        Args::command().arg_required_else_help(true).get_matches_from(&arguments);
    }
    let args = Args::parse_from(arguments);
    args.messages.finish(run(&args))
}

fn run(args: &Args) -> Result<(), Error> {
    if let Some(code) = &args.explain {
        let unknown = || Error::new(USAGE, format!("`{code}` is not the code of any message"));
        return cli::print(for_terminal(crate::explain(code).ok_or_else(unknown)?));
    }
    if let Some(mnemonic) = &args.describe {
        return cli::print(crate::describe(&args.target.target()?, mnemonic)?);
    }
    if args.reference {
        let page = crate::programs::reference_page(&args.target.target()?)?;
        return files::write(&[(args.output.as_deref().unwrap_or(Path::new("-")), page.as_bytes())], &[]);
    }
    if args.lsp {
        return crate::programs::serve_lsp(&configure(args, None)?, &args.source.include);
    }
    if let Some(what) = args.generate {
        return what.print(Args::command());
    }
    if args.warnings.iter().any(|switch| switch == "help") {
        let line = |(name, on)| format!("{name:24} {}\n", if on { "on by default" } else { "on with -Wall" });
        return cli::print(crate::warning_groups().map(line).collect::<String>());
    }
    assemble(args)
}

/// Gives each fenced example of an explanation a heading and an indent.
fn for_terminal(markdown: &str) -> String {
    let mut inside = false;
    let line = |line: &str| {
        let Some(info) = line.strip_prefix("```") else {
            return format!("{}{line}\n", if inside { "    " } else { "" });
        };
        inside = !inside;
        let (kind, flags) =
            info.split_once(' ').map_or((info, String::new()), |(kind, flags)| (kind, format!(", with `{flags}`")));
        match kind {
            "wrong" => format!("Wrong{flags}:\n"),
            "right" => format!("Right{flags}:\n"),
            _ => String::new(),
        }
    };
    markdown.lines().map(line).collect()
}

fn assemble(args: &Args) -> Result<(), Error> {
    let show_encoding = args.show_encoding && args.filetype.is_none_or(|kind| kind == FileType::Asm);
    let format = match args.format {
        Some(format) => Some(format),
        None if args.shared => Some("shared".parse()?),
        None if args.expand || args.filetype == Some(FileType::Asm) => Some(Format::EXPANDED),
        None => args.filetype.map(|_| Format::ELF),
    };
    let mut assembler = configure(args, format)?.statements(show_encoding || args.listing.is_some());
    if args.report.is_some() {
        if args.output.iter().chain(&args.listing).any(|path| files::is_standard(path)) {
            return Err(Error::new(USAGE, "the report and another output would both go to standard output")
                .note("name a file for the other"));
        }
        assembler = assembler.keep_instructions();
    }
    let mut includes = FileIncludes::new(&args.source.include);
    let object = assembler.assemble_with(&files::input_name(&args.input), files::read(&args.input)?, &mut includes)?;
    let format = object.format();
    let output = args.output.clone().unwrap_or_else(|| default_output(args, format));
    args.messages.report(object.warnings());
    if args.format.is_none() && args.filetype.is_none() && format == Format::ELF {
        args.messages.report(misleading_name(&assembler, &object, &output)?.as_slice());
    }
    if files::is_standard(&output) || args.report.is_some() {
        _ = std::io::stderr().write_all(object.printed().as_bytes());
    } else {
        cli::print(object.printed())?;
    }

    let mut inputs: Vec<&Path> = includes.files().iter().map(PathBuf::as_path).collect();
    let mut outputs = Vec::new();
    if let Some(path) = &args.listing {
        outputs.push((path, listing::listing(&object).into_bytes()));
    }
    if let Some(path) = &args.depfile {
        let source = Some(args.input.as_path()).filter(|input| !files::is_standard(input));
        outputs.push((path, depfile::depfile(&output, source, &inputs)?));
    }
    let standard = PathBuf::from("-");
    let report = args.report.map(|style| object.report(style)).transpose()?;
    outputs.extend(report.map(|report| (&standard, report.into_bytes())));
    if args.filetype != Some(FileType::Null) && (args.report.is_none() || args.output.is_some()) {
        let bytes = if show_encoding { listing::encodings(&object)?.into_bytes() } else { object.to_bytes()? };
        if args.output.is_none() && files::is_standard(&output) && bytes.contains(&0) && std::io::stdout().is_terminal()
        {
            return Err(Error::new(USAGE, "the output is not text").note("name a file with `-o`"));
        }
        outputs.push((&output, bytes));
    }
    inputs.push(&args.input);
    files::write(&outputs.iter().map(|(path, bytes)| (path.as_path(), &bytes[..])).collect::<Vec<_>>(), &inputs)
}

fn configure(args: &Args, format: Option<Format>) -> Result<Assembler, Error> {
    let mut assembler = Assembler::new(args.target.target()?).relocatable(args.relocatable);
    if let Some(format) = format {
        assembler = assembler.format(format);
    }
    assembler = args.source.define(assembler);
    if args.debug_info {
        assembler = assembler.debug_info(&std::env::current_dir().unwrap_or_default().to_string_lossy());
    }
    if let Some(address) = args.base {
        assembler = assembler.base(address);
    }
    if let Some(name) = &args.section {
        if format != Some(Format::BIN) {
            return Err(Error::new(USAGE, "`--section` needs `--format bin`"));
        }
        assembler = assembler.section(name);
    }
    let llvm = [("error", args.fatal_warnings), ("no-all", args.no_warn)];
    let llvm = llvm.into_iter().filter_map(|(switch, given)| given.then_some(switch));
    args.warnings.iter().map(String::as_str).chain(llvm).try_fold(assembler, Assembler::warnings)
}

fn default_output(args: &Args, format: Format) -> PathBuf {
    let as_llvm_mc = args.filetype.is_some() || args.show_encoding;
    let to_file =
        !as_llvm_mc && format != Format::EXPANDED && format.name() != "source" && !files::is_standard(&args.input);
    let Some(name) = args.input.file_name().filter(|_| to_file) else { return "-".into() };
    Path::new(name).with_extension(extension(format))
}

fn extension(format: Format) -> &'static str {
    match format.name() {
        "elf" => "o",
        "c" => "h",
        "shared" => "hsaco",
        name => name,
    }
}

/// Warns if the output's extension suggests another format. `.bin` is exempt, since people use it for any file.
fn misleading_name(assembler: &Assembler, object: &Object, output: &Path) -> Result<Option<Diagnostic>, Error> {
    let is_named = |format: &Format| output.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension(*format)));
    let fits = |format: &Format| {
        [Format::ELF, Format::BIN].contains(format) || format.name() == "shared" && object.is_linked()
    };
    let Some(named) = Format::all().filter(|format| !fits(format)).find(is_named) else {
        return Ok(None);
    };
    let message = format!(
        "`{}` is written as an ELF object, whatever its name says; add `--format {named}`, or `--format elf` to keep it so",
        output.display()
    );
    assembler.output_name_warning("W1007", message)
}
