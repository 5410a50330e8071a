//! Runs gpudis as a drop-in replacement for CLRX's clrxdisasm, which Mesa's ACO runs to print GFX6 and GFX7 shaders.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;

use crate::{Disassembler, Error, Target};
use clap::Parser;

use crate::cli::{self, Messages, USAGE, files};

/// Disassembles bare AMD GFX6 and GFX7 code, in the form that Mesa expects from clrxdisasm
#[derive(Parser)]
#[command(name = "clrxdisasm", version = concat!("(gpuas) ", env!("CARGO_PKG_VERSION")))]
struct Args {
    /// The chip, such as tahiti, capeverde, bonaire or gfx700
    #[arg(short, long = "gpuType", value_name = "NAME", default_value = "capeverde")]
    gpu_type: String,
    /// The file is bare code
    #[arg(short, long, required = true)]
    raw: bool,
    /// The code
    input: PathBuf,
}

pub fn main(arguments: Vec<OsString>) -> u8 {
    Messages::default().finish(run(&Args::parse_from(arguments)))
}

fn run(args: &Args) -> Result<(), Error> {
    let cpu = args.gpu_type.to_ascii_lowercase();
    // Only AMD chips have LLVM syntax.
    let target = Target::new().cpu(if cpu == "capeverde" { "verde" } else { &cpu }).syntax("llvm");
    let disassembler = Disassembler::new(&target).map_err(|_| {
        Error::new(USAGE, format!("`{}` is not an AMD chip that this clrxdisasm knows", args.gpu_type))
            .note("it is gpudis under another name; for other chips, install CLRX")
    })?;
    cli::print(listing(&disassembler, &files::read(&args.input)?))
}

/// ACO takes each line that starts with an offset in a comment, and turns `.L<offset>_0` into the name of a block.
fn listing(disassembler: &Disassembler, code: &[u8]) -> String {
    let instructions: Vec<_> = disassembler.instructions(code).collect();
    let inside = |target: &u64| *target <= code.len() as u64;
    let targets: HashSet<u64> = instructions.iter().filter_map(|instruction| instruction.branch_target()).collect();
    let mut text = String::new();
    for instruction in &instructions {
        let offset = instruction.offset();
        if targets.contains(&(offset as u64)) {
            _ = writeln!(text, ".L{offset}_0:");
        }
        let line = match instruction.branch_target().filter(inside) {
            Some(target) => instruction.text_with_label(&format!(".L{target}_0")),
            // ACO sets the spare bits of every wait, which the plain text would show by printing a number.
            None if instruction.text().is_some_and(|text| text.starts_with("s_waitcnt")) => instruction.meaning(),
            None => instruction.text().map(str::to_owned),
        };
        let data = || instruction.bytes().iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", ");
        _ = writeln!(text, "/*{offset:012x}*/ {}", line.unwrap_or_else(|| format!(".byte {}", data())));
    }
    text
}
