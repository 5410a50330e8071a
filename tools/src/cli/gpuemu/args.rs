//! The command line of gpuemu.

use std::num::NonZero;
use std::path::PathBuf;

use crate::Emulator;
use clap::{Parser, ValueHint};

use super::expect::Tolerance;
use super::numbers::Type;
use crate::cli::{self, Generated, Messages, SourceArgs, TargetArgs};

/// Runs a compute kernel with no GPU, and looks for races and other faults: for AMD, Maxwell to Hopper, or Apple G13
///
/// A NAME is a kernel's parameter, its number from 0, or on G13 uniforms such as u4, u4l or u2_u3. A TYPE is u8, u16,
/// u32, u64, i8, i16, i32, i64, f16, f32 or f64; x8, x16, x32 and x64 are unsigned and print in hex. VALUES are separated
/// by commas; 7*100 is a hundred sevens, and 0..100 is the numbers from 0 to 99. A FILE is bare bytes, unless it ends in .npy.
///
/// The exit status is 0 on success, 1 for a fault in the input, in the run or in writing, and 2 for a wrong command line.
#[derive(Parser)]
#[command(name = "gpuemu", version)]
pub struct Args {
    /// A source, an ELF object, a .hsaco or a cubin, or - for standard input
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
    /// The threads in a threadgroup [default: the kernel's .workgroup_size, or one SIMD group]
    #[arg(long, help_heading = "Dispatch", value_name = "X[,Y[,Z]]", value_parser = size)]
    pub threadgroup: Option<[u32; 3]>,
    /// The next parameter: TYPE:VALUES, a buffer from @FILE, or shared:BYTES of threadgroup memory
    #[arg(long, help_heading = "Dispatch", value_name = "VALUE", allow_hyphen_values = true)]
    pub arg: Vec<String>,
    /// Set a parameter or uniforms
    #[arg(long, help_heading = "Dispatch", value_name = "NAME=[TYPE:]VALUES", value_parser = assignment)]
    pub uniform: Vec<(String, String)>,
    /// Make a buffer from TYPE:VALUES or from @FILE, and put its address in NAME
    #[arg(long, help_heading = "Dispatch", value_name = "NAME=CONTENTS", value_parser = assignment)]
    pub buffer: Vec<(String, String)>,
    /// Threadgroup memory beyond what the kernel declares
    #[arg(long, help_heading = "Dispatch", value_name = "BYTES", value_parser = cli::parse_number)]
    pub shared_bytes: Option<u64>,
    /// Start one SIMD group of G13 with the registers, uniforms and memory in this JSON file
    #[arg(long, help_heading = "Dispatch", value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["grid", "threadgroup"])]
    pub state: Option<PathBuf>,
    /// Fail when a SIMD group has run more instructions than this
    #[arg(long, help_heading = "Dispatch", value_name = "COUNT", default_value_t = Emulator::STEP_LIMIT, value_parser = cli::parse_number)]
    pub max_steps: u64,
    /// Refuse a run that may take more memory than this
    #[arg(long, help_heading = "Dispatch", value_name = "MIB", default_value_t = Emulator::MEMORY_LIMIT >> 20, value_parser = cli::parse_number)]
    pub max_memory: u64,
    /// Do not look for races, unwritten values and missing waits
    #[arg(long, help_heading = "Dispatch")]
    pub fast: bool,
    /// Run so many threadgroups at once [default: one for each processor]
    #[arg(long, short, help_heading = "Dispatch", value_name = "COUNT")]
    pub jobs: Option<NonZero<usize>>,

    /// Print a buffer as numbers, on one line [default TYPE: the one it was given in, or u32]
    #[arg(long, help_heading = "Results", value_name = "NAME[:TYPE]")]
    pub print: Vec<String>,
    /// Write a buffer to a file
    #[arg(long, help_heading = "Results", value_name = "NAME[:TYPE]=FILE", value_parser = assignment)]
    pub save: Vec<(String, String)>,
    /// Fail unless a buffer ends with TYPE:VALUES, or with what is in @FILE
    #[arg(long, help_heading = "Results", value_name = "NAME[:TYPE]=CONTENTS", value_parser = assignment)]
    pub expect: Vec<(String, String)>,
    /// How far a float may be from what is expected: any of abs=A, rel=R and ulps=N, or one number for both A and R
    #[arg(long, help_heading = "Results", value_name = "LIMITS", requires = "expect", value_parser = Tolerance::parse)]
    pub tolerance: Option<Tolerance>,
    /// Write the final state of G13 as JSON, with the registers of the last SIMD group
    #[arg(long, help_heading = "Results", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub dump_state: Option<PathBuf>,
    /// Show how many instructions ran and how fast, on standard error
    #[arg(long, help_heading = "Results")]
    pub stats: bool,

    /// Show each instruction, its source line and what it changed, on standard error
    #[arg(long, help_heading = "Debugging")]
    pub trace: bool,
    /// Show the registers whenever this label, [FILE:]LINE or 0xADDRESS is reached
    #[arg(long = "break", help_heading = "Debugging", value_name = "PLACE")]
    pub breakpoints: Vec<String>,
    /// A register for a breakpoint to show [default: those that have a name or are not zero]
    #[arg(long, help_heading = "Debugging", value_name = "REGISTER[:TYPE]", requires = "breakpoints")]
    pub show: Vec<String>,
    /// Trace or break in only this thread of the grid
    #[arg(long, help_heading = "Debugging", value_name = "X[,Y[,Z]]", value_parser = position)]
    pub trace_thread: Option<[u32; 3]>,
    /// Trace or break in only this threadgroup
    #[arg(long, help_heading = "Debugging", value_name = "X[,Y[,Z]]", value_parser = position)]
    pub trace_threadgroup: Option<[u32; 3]>,
    /// Show registers in this type [default: hex]
    #[arg(long, help_heading = "Debugging", value_name = "TYPE", value_parser = Type::named)]
    pub trace_type: Option<Type>,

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
    sides(text, 1).ok_or_else(|| "expected one to three numbers above 0, such as 64 or 8,8".into())
}

fn position(text: &str) -> Result<[u32; 3], String> {
    sides(text, 0).ok_or_else(|| "expected one to three numbers, such as 5 or 5,2".into())
}

/// Parses up to three dimensions. An omitted dimension is `least`.
fn sides(text: &str, least: u32) -> Option<[u32; 3]> {
    let mut sides = [least; 3];
    for (axis, side) in text.split(',').enumerate() {
        *sides.get_mut(axis)? =
            u32::try_from(cli::parse_number(side.trim()).ok()?).ok().filter(|&side| side >= least)?;
    }
    Some(sides)
}

fn assignment(text: &str) -> Result<(String, String), String> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or_else(|| "expected NAME=...".into())
}
