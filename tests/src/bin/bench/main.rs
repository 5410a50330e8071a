//! Runs gpuas and gpudis beside their peers.

mod builder;
mod measure;
mod real;
mod rows;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use measure::{Cost, Folder, Result};

/// Times gpuas and gpudis beside whichever peers there are, checks that the outputs agree, and prints a table
///
/// Run `cargo build --release --workspace` and `tests/bench-inputs.sh` first. Times are elapsed time, the median of some
/// runs. The exit status is 1 if a command fails or an output differs.
#[derive(Parser)]
struct Args {
    /// A peer that is not on PATH: llvm-mc, llvm-objdump, clrxasm, clrxdisasm, envyas, envydis, nvdisasm, or applegpu
    /// (its disassemble.py)
    #[arg(long, value_name = "NAME=PATH", value_parser = parse_peer)]
    peer: Vec<(String, PathBuf)>,
    /// The folder that tests/bench-inputs.sh filled [default: target/bench-inputs]
    #[arg(long, value_name = "DIR")]
    inputs: Option<PathBuf>,
    /// The size of each generated input. envyas and applegpu, which are slow, get a hundredth of it
    #[arg(long, default_value_t = 500_000)]
    instructions: usize,
    /// How often each command runs
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// The groups of rows to run [default: all]
    #[arg(long, value_delimiter = ',', value_parser = rows::GROUPS.map(|(name, _)| name))]
    only: Vec<String>,
    /// The folder with gpuas, gpudis and libgpuas_capi.a [default: this program's]
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
}

const PEERS: [&str; 8] =
    ["llvm-mc", "llvm-objdump", "clrxasm", "clrxdisasm", "envyas", "envydis", "nvdisasm", "applegpu"];

fn parse_peer(text: &str) -> std::result::Result<(String, PathBuf), String> {
    let (name, path) = text.split_once('=').filter(|(name, _)| PEERS.contains(name)).ok_or("not a known NAME=PATH")?;
    Ok((name.into(), std::path::absolute(path).map_err(|error| error.to_string())?))
}

struct Bench {
    args: Args,
    folder: Folder,
    programs: PathBuf,
    shared: PathBuf,
    inputs: PathBuf,
    /// llvm-mc's instructions a second on GFX6, once that is measured. It is the yardstick for targets that llvm-mc lacks.
    llvm_rate: Option<f64>,
    all_agree: bool,
}

/// Whether two outputs agree, in words for the table.
enum Verdict {
    Agree(String),
    Differ(String),
}

impl Bench {
    fn own(&self, name: &str) -> Vec<String> {
        vec![self.programs.join(name).display().to_string()]
    }

    fn peer(&self, name: &str) -> Option<Vec<String>> {
        let on_path = |file: &str| {
            std::env::split_paths(&std::env::var_os("PATH")?)
                .map(|folder| folder.join(file))
                .find(|path| path.is_file())
        };
        let given = self.args.peer.iter().find(|peer| peer.0 == name).map(|peer| peer.1.clone());
        let path = given.or_else(|| on_path(&format!("{name}-22"))).or_else(|| on_path(name))?;
        let python =
            path.extension().is_some_and(|extension| extension == "py").then(|| ["python3".into(), "-B".into()]);
        Some(python.into_iter().flatten().chain([path.display().to_string()]).collect())
    }

    fn time<const N: usize>(&self, commands: [(&[String], &str); N]) -> Result<[Cost; N]> {
        self.folder.compare(self.args.runs, commands)
    }

    fn row(&mut self, work: &str, ours: Cost, other: Option<(&str, Cost)>, figure: &str, verdict: Verdict) {
        let memory =
            |cost: Cost| if cost.megabytes == 0.0 { String::new() } else { format!(", {:.0} MB", cost.megabytes) };
        let show = |cost: Cost| format!("{:.1} ms{}", cost.seconds * 1e3, memory(cost));
        let other = other.map_or(String::new(), |(name, cost)| format!("{name}: {}", show(cost)));
        let verdict = match verdict {
            Verdict::Agree(words) => words,
            Verdict::Differ(words) => {
                self.all_agree = false;
                format!("DIFFERENT: {words}")
            }
        };
        println!("| {work} | {} | {other} | {figure} | {verdict} |", show(ours));
    }
}

fn run(args: Args) -> Result<()> {
    let beside = std::env::current_exe()?.parent().map(Path::to_owned);
    let programs = std::path::absolute(args.programs.clone().or(beside).ok_or("give --programs")?)?;
    let shared = gpuas_tests::shared().ok_or("the inputs come from ../shared, or from the folder in GPUAS_SHARED")?;
    let shared = std::path::absolute(shared)?;
    let inputs = args.inputs.clone().unwrap_or_else(|| gpuas_tests::root().join("target/bench-inputs"));
    let (folder, inputs) = (Folder::new()?, std::path::absolute(inputs)?);
    let mut bench = Bench { args, folder, programs, shared, inputs, llvm_rate: None, all_agree: true };
    let missing: Vec<&str> = PEERS.into_iter().filter(|name| bench.peer(name).is_none()).collect();
    if !missing.is_empty() {
        eprintln!("not found, so left out: {}", missing.join(", "));
    }
    println!("| Work | gpuas | Beside | Result | Output |\n|---|---|---|---|---|");
    for (name, rows) in rows::GROUPS {
        if (bench.args.only.is_empty() || bench.args.only.iter().any(|only| only == name))
            && let Err(error) = rows(&mut bench)
        {
            eprintln!("{name}: {error}");
            bench.all_agree = false;
        }
    }
    if bench.all_agree { Ok(()) } else { Err("a command failed, or an output differs".into()) }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.split_first() {
        Some((first, command)) if first == measure::PROBE => measure::probe(command),
        _ => run(Args::parse()),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
