//! Runs commands and takes their elapsed time and peak memory.

use std::error::Error;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use tempfile::TempDir;
use wait4::Wait4;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first argument of this program when it is only to measure a command.
pub const PROBE: &str = "--probe";

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// 0 for work within this process.
    pub megabytes: f64,
}

/// A command's peak memory starts at its parent's, so a fresh, small copy of this program is the parent.
pub fn probe(command: &[String]) -> Result<()> {
    let [program, arguments @ ..] = command else { return Err("no command".into()) };
    // Some file systems flush a file that replaces another, which would be timed too.
    let named = arguments.windows(2).filter(|pair| pair[0] == "-o").map(|pair| pair[1].as_str());
    named.chain(["stdout"]).for_each(|output| _ = fs::remove_file(output));
    let (stdout, start) = (File::create("stdout")?, Instant::now());
    let ended = Command::new(program).args(arguments).stdout(stdout).spawn()?.wait4()?;
    let elapsed = start.elapsed();
    if !ended.status.success() {
        return Err(ended.status.to_string().into());
    }
    println!("{} {}", elapsed.as_secs_f64(), ended.rusage.maxrss as f64 / 1e6);
    Ok(())
}

/// The folder in which commands run. The last one's standard output is in its file `stdout`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.path(name)).map_err(|error| format!("{name}: {error}"))?)
    }

    pub fn text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8(self.read(name)?)?)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.path(name), contents)?)
    }

    /// `arguments` are split at blanks.
    pub fn run(&self, program: &[String], arguments: &str) -> Result<Cost> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(PROBE).args(program).args(arguments.split_whitespace());
        let output = command.current_dir(&self.0).stdin(Stdio::null()).output()?;
        let figures = String::from_utf8(output.stdout)?;
        let Some((seconds, megabytes)) = figures.trim().split_once(' ') else {
            let messages = String::from_utf8_lossy(&output.stderr);
            return Err(format!("`{} {arguments}` failed:\n{messages:.2000}", program.join(" ")).into());
        };
        Ok(Cost { seconds: seconds.parse()?, megabytes: megabytes.parse()? })
    }

    /// The median run of each command. They take turns, so that a change in the machine's speed touches them alike.
    pub fn compare<const N: usize>(&self, runs: usize, commands: [(&[String], &str); N]) -> Result<[Cost; N]> {
        let mut costs = [const { Vec::new() }; N];
        for _ in 0..runs.max(1) {
            for (costs, (program, arguments)) in costs.iter_mut().zip(commands) {
                costs.push(self.run(program, arguments)?);
            }
        }
        Ok(costs.map(|mut costs| {
            costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            costs[costs.len() / 2]
        }))
    }
}
