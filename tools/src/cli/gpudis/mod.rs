//! The gpudis program.

mod cfg;
mod clrx;
mod color;
mod explain;
mod hex;
mod members;
mod page;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::path::PathBuf;

use crate::ReportStyle;
use crate::cli::{self, Generated, Messages, TargetArgs, USAGE, files};
use crate::programs::{LISTERS, Line};
use crate::{Disassembler, Error, Instruction};
use clap::{ColorChoice, CommandFactory, Parser, ValueHint};
use members::Members;
use page::Page;

/// Disassembles GPU machine code for AMD GCN, CDNA and RDNA, NVIDIA Tesla and Maxwell to Hopper, and Apple G13
///
/// The default output is a source that gpuas turns back into the same bytes; a warning says what it would not
/// give back. For a fatbin, or a host file that holds some, it is a table of the members. The exit status is 0 on success, 1 for
/// a fault in the input or in writing, and 2 for a wrong command line.
///
/// Under the name clrxdisasm, or after `--as clrxdisasm`, it prints GFX6 and GFX7 shaders for Mesa's RADV and radeonsi.
#[derive(Parser)]
#[command(name = "gpudis", version, args_override_self = true)]
struct Args {
    /// An object file, a file that holds some, or - for standard input
    #[arg(value_hint = ValueHint::FilePath, default_value = "-")]
    input: PathBuf,
    /// Where to write
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath, default_value = "-")]
    output: PathBuf,
    /// The input is bare code. Needs --cpu
    #[arg(long)]
    raw: bool,
    /// The input is bare code as hex text: bytes, words, an array or a dump. Needs --cpu
    #[arg(long)]
    hex: bool,

    #[command(flatten)]
    target: TargetArgs,

    /// This object of a file that holds several, by its number in their table
    #[arg(long, help_heading = "What to show", value_name = "NUMBER", conflicts_with_all = ["raw", "hex"])]
    member: Option<usize>,
    /// Only this symbol
    #[arg(long, help_heading = "What to show", value_name = "NAME", conflicts_with_all = ["raw", "hex", "section", "range"])]
    symbol: Option<String>,
    /// Only this section
    #[arg(long, help_heading = "What to show", value_name = "NAME", conflicts_with_all = ["raw", "hex"])]
    section: Option<String>,
    /// Only these addresses. Either end may be left out
    #[arg(long, help_heading = "What to show", value_name = "START..END", value_parser = parse_range)]
    range: Option<Range<u64>>,

    /// Only the instructions, as the target's reference tool spells them. This may lose bits
    #[arg(long, help_heading = "How to show it", group = "view")]
    plain: bool,
    /// Put each instruction's offset and bytes in a comment beside it
    #[arg(short, long, help_heading = "How to show it")]
    addresses: bool,
    /// Draw each instruction's bits, with the name and value of each field
    #[arg(long, help_heading = "How to show it", group = "view")]
    explain: bool,
    /// Write the control-flow graph for Graphviz
    #[arg(long, help_heading = "How to show it", group = "view")]
    cfg: bool,
    /// Report each kernel's registers, occupancy and loops
    #[arg(long, help_heading = "How to show it", value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "text", group = "view", conflicts_with_all = ["symbol", "section", "range", "addresses"])]
    report: Option<ReportStyle>,
    /// Do not assemble the listing to find what it loses
    #[arg(long, help_heading = "How to show it")]
    no_check: bool,

    #[command(flatten)]
    messages: Messages,
    /// Print the manual page, or completions for a shell
    #[arg(long, help_heading = "Other jobs", value_name = "WHAT")]
    generate: Option<Generated>,
}

fn parse_range(text: &str) -> Result<Range<u64>, String> {
    let (start, end) = text.split_once("..").ok_or("expected a range such as 0x10..0x40")?;
    let bound = |text: &str, open| if text.is_empty() { Ok(open) } else { cli::parse_number(text) };
    let range = bound(start, 0)?..bound(end, u64::MAX)?;
    if range.is_empty() { Err("the end must come after the start".into()) } else { Ok(range) }
}

/// A section's name and bytes, and the part to show.
type Code<'a> = (&'a str, &'a [u8], Range<usize>);

/// Runs the program with a command line, and returns the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let arguments = cli::arguments(arguments, &["mcpu", "mattr", "triple"]);
    if let Some(arguments) = cli::invoked_as("clrxdisasm", &arguments) {
        return clrx::main(arguments);
    }
    if arguments.len() < 2 && std::io::stdin().is_terminal() {
        Args::command().arg_required_else_help(true).get_matches_from(&arguments);
    }
    let args = Args::parse_from(arguments);
    args.messages.finish(run(&args))
}

fn run(args: &Args) -> Result<(), Error> {
    if let Some(what) = args.generate {
        return what.print(Args::command());
    }
    if args.raw || args.hex { bare_code(args) } else { object_file(args) }
}

/// Writes the text that `print` makes.
fn write(args: &Args, print: impl FnOnce(&mut Page)) -> Result<(), Error> {
    let to_terminal = files::is_standard(&args.output) && args.messages.colors(&std::io::stdout());
    let is_colored = !args.explain && !args.cfg && (to_terminal || args.messages.color == ColorChoice::Always);
    let contents = |out: &mut dyn Write| Page::write(out, is_colored, print);
    files::write_with([(args.output.as_path(), contents)], &[&args.input])
}

fn report(args: &Args, listing: String, style: ReportStyle) -> Result<(), Error> {
    let text = crate::report::report_of_listing(&files::input_name(&args.input), listing, style)?;
    files::write(&[(&args.output, text.as_bytes())], &[&args.input])
}

fn bare_code(args: &Args) -> Result<(), Error> {
    if args.target.cpu.is_none() {
        return Err(
            Error::new(USAGE, "bare code does not say what it is for").note("name the chip, as in `--cpu gfx600`")
        );
    }
    let disassembler = Disassembler::new(&args.target.target()?)?;
    let input = files::read(&args.input)?;
    let (code, doubt) = if args.hex { hex::parse(input, disassembler.unit())? } else { (input, None) };
    args.messages.report(doubt.as_slice());
    let clip = |offset: u64| offset.min(code.len() as u64) as usize;
    let range = args.range.as_ref().map_or(0..code.len(), |range| clip(range.start)..clip(range.end));
    if range.is_empty() && args.range.is_some() {
        return Err(Error::new("E1006", format!("the code ends at {:#x}, before the range", code.len())));
    }
    let print = |page: &mut Page| show(args, &disassembler, &[("", &code, range)], page);
    let Some(style) = args.report else { return write(args, print) };
    let mut listing = Vec::new();
    _ = Page::write(&mut listing, false, print);
    report(args, String::from_utf8_lossy(&listing).into_owned(), style)
}

fn table(args: &Args, members: &Members) -> Result<(), Error> {
    if args.plain
        || args.explain
        || args.cfg
        || args.report.is_some()
        || args.addresses
        || args.section.is_some()
        || args.range.is_some()
    {
        return Err(Error::new(USAGE, "the file holds several objects, and none is chosen")
            .note("choose one with `--member NUMBER`; with no flags, gpudis prints a table of them"));
    }
    let table = members.table(args.target.cpu.as_deref(), args.symbol.as_deref())?;
    files::write(&[(&args.output, table.as_bytes())], &[&args.input])
}

fn object_file(args: &Args) -> Result<(), Error> {
    let (target, input) = (args.target.target()?, files::read(&args.input)?);
    let input = match (Members::of(&input)?, args.member) {
        (Some(members), Some(number)) => members.take(number)?,
        (Some(members), None) => return table(args, &members),
        (None, Some(_)) => return Err(Error::new("E1022", "the file has no members: it holds no fatbin")),
        (None, None) => input,
    };
    let mut binary = crate::Binary::read(&input, &target).map_err(|error| match LISTERS.is_object(&input) {
        true => error,
        false => error.note("bare code needs `--raw` or `--hex`, and `--cpu`"),
    })?;
    drop(input);
    if let Some(name) = &args.symbol {
        binary = binary.symbol(name);
    }
    if let Some(name) = &args.section {
        binary = binary.section(name);
    }
    if let Some(range) = &args.range {
        binary = binary.range(range.clone());
    }
    if args.plain || args.explain || args.cfg {
        let code: Vec<Code> = binary.code()?.iter().map(|code| (code.name(), code.bytes(), code.range())).collect();
        return write(args, |page| show(args, &binary.disassembler(), &code, page));
    }
    if let Some(style) = args.report {
        return report(args, binary.into_listing()?, style);
    }
    let binary = binary.addresses(args.addresses);
    let (listing, losses) =
        if args.no_check { (binary.into_listing()?, Vec::new()) } else { binary.into_checked_listing()? };
    args.messages.report(&losses);
    write(args, |page| *page.text() = listing.into_bytes())
}

/// The bytes of the instructions that a range touches. A symbol always starts an instruction, whatever precedes it.
fn whole_instructions(args: &Args, disassembler: &Disassembler, bytes: &[u8], range: &Range<usize>) -> Range<usize> {
    if *range == (0..bytes.len()) {
        return range.clone();
    }
    let first = if args.symbol.is_some() { range.start } else { 0 };
    let touched = instructions(disassembler, bytes, first..range.end).map(|instruction| instruction.range());
    let touched = touched.filter(|own| own.end > range.start);
    touched.reduce(|first, last| first.start..last.end).unwrap_or(range.clone())
}

/// The instructions that start in the range.
fn instructions<'a>(
    disassembler: &'a Disassembler,
    bytes: &'a [u8],
    range: Range<usize>,
) -> impl Iterator<Item = Instruction<'a>> {
    let decode = move |offset| disassembler.decode(bytes, offset).filter(|_| offset < range.end);
    std::iter::successors(decode(range.start), move |last| decode(last.range().end))
}

fn show(args: &Args, disassembler: &Disassembler, code: &[Code], page: &mut Page) {
    let widen = |&(name, bytes, ref range)| (name, bytes, whole_instructions(args, disassembler, bytes, range));
    let code: Vec<Code> = code.iter().map(widen).collect();
    if args.cfg {
        return page.text().extend(cfg::graph(disassembler, &code).bytes());
    }
    if !args.plain && !args.explain {
        page.text().extend(disassembler.header().bytes());
    }
    for (_, bytes, range) in code {
        if args.explain {
            for instruction in instructions(disassembler, bytes, range) {
                let mut drawing = String::new();
                explain::explain(&instruction, &mut drawing);
                page.text().extend(drawing.bytes());
            }
            continue;
        }
        disassembler.lines(bytes, range.start, args.plain, |line| {
            if line.range().end <= range.end {
                write_line(args, &line, bytes, page.text());
            }
        });
    }
}

#[inline(always)]
fn write_line(args: &Args, line: &Line, code: &[u8], text: &mut Vec<u8>) {
    if line.is_label() {
        return text.extend(line.text().iter().chain(b":\n"));
    }
    if !args.plain {
        text.extend_from_slice(b"    ");
    }
    text.extend_from_slice(line.text());
    if args.addresses {
        _ = write!(text, "{:1$} // {2:04x}:", "", 55_usize.saturating_sub(line.text().len()), line.range().start);
        code[line.range()].iter().for_each(|byte| _ = write!(text, " {byte:02x}"));
    }
    text.push(b'\n');
}
