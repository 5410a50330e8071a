//! The command line of gpuemu.

use std::path::PathBuf;

use clap::{Parser, ValueHint};
use gpuas::Emulator;

use crate::cli::{self, Generated, Messages, SourceArgs, TargetArgs};

/// Runs an Apple G13 shader with no GPU
///
/// A NAME is a kernel's parameter, or uniforms such as u4, u4l or u2_u3. A TYPE is u8, u16, u32, u64, i8, i16, i32,
/// i64, f16, f32 or f64; x8, x16, x32 and x64 are unsigned and print in hex. VALUES are separated by commas; 7*100 is a
/// hundred sevens, and 0..100 is the numbers from 0 to 99.
///
/// The exit status is 0 on success, 1 for a fault in the input, in the run or in writing, and 2 for a wrong command line.
#[derive(Parser)]
#[command(name = "gpuemu", version)]
pub struct Args {
    /// A source or an ELF object, or - for standard input
    #[arg(value_hint = ValueHint::FilePath, required_unless_present = "generate")]
    pub input: Option<PathBuf>,
    /// The input is bare code
    #[arg(long, requires = "cpu")]
    pub raw: bool,
    /// The kernel or label to start at [default: the only kernel, or the start of the code]
    #[arg(long, value_name = "NAME", conflicts_with = "raw")]
    pub kernel: Option<String>,
    #[command(flatten)]
    pub source: SourceArgs,

    #[command(flatten)]
    pub target: TargetArgs,

    /// The number of threads [default: one threadgroup]
    #[arg(long, help_heading = "Dispatch", value_name = "X[,Y[,Z]]", value_parser = size)]
    pub grid: Option<[u32; 3]>,
    /// The threads in a threadgroup [default: the kernel's .workgroup_size, or 32]
    #[arg(long, help_heading = "Dispatch", value_name = "X[,Y[,Z]]", value_parser = size)]
    pub threadgroup: Option<[u32; 3]>,
    /// Set a parameter or uniforms
    #[arg(long, help_heading = "Dispatch", value_name = "NAME=[TYPE:]VALUES", value_parser = assignment)]
    pub uniform: Vec<(String, String)>,
    /// Make a buffer from TYPE:VALUES or from @FILE, and put its address in NAME
    #[arg(long, help_heading = "Dispatch", value_name = "NAME=CONTENTS", value_parser = assignment)]
    pub buffer: Vec<(String, String)>,
    /// Start one SIMD group with the registers, uniforms and memory in this JSON file
    #[arg(long, help_heading = "Dispatch", value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["grid", "threadgroup"])]
    pub state: Option<PathBuf>,
    /// Fail when a SIMD group has run more instructions than this
    #[arg(long, help_heading = "Dispatch", value_name = "COUNT", default_value_t = Emulator::STEP_LIMIT, value_parser = cli::parse_number)]
    pub max_steps: u64,

    /// Print a buffer as numbers, on one line [default TYPE: the one it was given in, or u32]
    #[arg(long, help_heading = "Results", value_name = "NAME[:TYPE]")]
    pub print: Vec<String>,
    /// Write a buffer's bytes to a file
    #[arg(long, help_heading = "Results", value_name = "NAME=FILE", value_parser = assignment)]
    pub save: Vec<(String, String)>,
    /// Write the final state as JSON, with the registers of the last SIMD group
    #[arg(long, help_heading = "Results", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub dump_state: Option<PathBuf>,
    /// Show each instruction, its source line and what it changed, on standard error
    #[arg(long, help_heading = "Results")]
    pub trace: bool,
    /// Show how many instructions ran and how fast, on standard error
    #[arg(long, help_heading = "Results")]
    pub stats: bool,

    #[command(flatten)]
    pub messages: Messages,
    /// Warnings about a source: -Wall, -Werror, -WGROUP or -Wno-GROUP
    #[arg(short = 'W', help_heading = "Messages", value_name = "SWITCH")]
    pub warnings: Vec<String>,

    /// Print the manual page, or completions for a shell
    #[arg(long, help_heading = "Other jobs", value_name = "WHAT")]
    pub generate: Option<Generated>,
}

fn size(text: &str) -> Result<[u32; 3], String> {
    let (mut size, wrong) = ([1; 3], || "expected one to three numbers above 0, such as 64 or 8,8".to_owned());
    for (axis, side) in text.split(',').enumerate() {
        let side = u32::try_from(cli::parse_number(side.trim())?).ok().filter(|&side| side > 0);
        *size.get_mut(axis).ok_or_else(wrong)? = side.ok_or_else(wrong)?;
    }
    Ok(size)
}

fn assignment(text: &str) -> Result<(String, String), String> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or_else(|| "expected NAME=...".into())
}
