//! The three programs, and what they share.

mod alias;
pub mod files;
pub mod gpuas;
pub mod gpudis;
pub mod gpuemu;
mod llvm;
mod staging;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::{Assembler, Diagnostic, Error, Target};
pub use alias::invoked_as;
use clap::{ColorChoice, ValueEnum, ValueHint};
pub use llvm::arguments;

/// The code of errors in the command line, which give exit status 2.
pub const USAGE: &str = "E1000";
/// The code for a pipe whose reader has exited, as `head` does. That fails the run but needs no message.
const CLOSED_PIPE: &str = "E1003";

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Look for includes in this folder too
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include: Vec<PathBuf>,
    /// Set a symbol before the first line [default value: 1]
    #[arg(short = 'D', long = "defsym", value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
}

impl SourceArgs {
    pub fn define(&self, assembler: Assembler) -> Assembler {
        let defines = self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        defines.fold(assembler, |assembler, (name, value)| assembler.define(name, value))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// The chip, such as gfx600, g80, sm_50 or g13
    #[arg(long, alias = "mcpu", value_name = "NAME")]
    pub cpu: Option<String>,
    /// Settings of an AMD chip as llvm-mc writes them, such as +wavefrontsize64,-xnack
    #[arg(long, value_name = "LIST", requires = "cpu", value_delimiter = ',', allow_hyphen_values = true, value_parser = llvm::setting)]
    pub mattr: Vec<String>,
    /// llvm (AMD), envy or cudasm (Tesla), envy or sass (Maxwell), sass (Volta on), applegpu (G13)
    #[arg(long, value_name = "NAME")]
    pub syntax: Option<String>,
    /// The kind of Tesla program: vp, gp, fp or cp
    #[arg(long, value_name = "NAME")]
    pub stage: Option<String>,
    /// The kind of AMD object: amdgcn-amd-amdhsa, amdgcn-mesa-mesa3d, amdgcn-amd-amdpal or amdgcn--
    #[arg(long, value_name = "NAME")]
    pub triple: Option<String>,
}

impl TargetArgs {
    pub fn target(&self) -> Result<Target, Error> {
        let mut target = Target::new();
        if let Some(name) = &self.cpu {
            target = target.cpu(&format!("{name}{}", self.mattr.concat()));
        }
        if let Some(name) = &self.syntax {
            target = target.syntax(name);
        }
        if let Some(name) = &self.stage {
            target = target.stage(name);
        }
        if let Some(name) = &self.triple {
            target = target.triple(name);
        }
        target.check()?;
        Ok(target)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum ErrorFormat {
    /// With the source lines
    #[default]
    Human,
    /// file:line:column: error: message
    Short,
    /// One object a line
    Json,
}

/// Writes diagnostics to standard error.
#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Messages", about = None, long_about = None)]
pub struct Messages {
    /// How to write errors and warnings
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub error_format: ErrorFormat,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
}

impl Messages {
    pub fn colors(&self, stream: &impl IsTerminal) -> bool {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                stream.is_terminal() && set("NO_COLOR").is_none() && set("TERM").is_none_or(|term| term != "dumb")
            }
        }
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) {
        if diagnostics.is_empty() {
            return;
        }
        let color = self.colors(&std::io::stderr());
        let text =
            diagnostics.iter().filter(|diagnostic| diagnostic.code() != CLOSED_PIPE).map(|diagnostic| {
                match self.error_format {
                    ErrorFormat::Human => diagnostic.render(color),
                    ErrorFormat::Short => format!("{diagnostic}\n"),
                    ErrorFormat::Json => diagnostic.to_json() + "\n",
                }
            });
        // If even this fails, the exit status is all that is left.
        let _ = std::io::stderr().write_all(text.collect::<String>().as_bytes());
    }

    /// Reports the outcome of a run, and gives its exit status.
    pub fn finish(&self, outcome: Result<(), Error>) -> u8 {
        let Err(error) = outcome else { return 0 };
        self.report(error.diagnostics());
        if error.diagnostics().iter().any(|diagnostic| diagnostic.code() == USAGE) { 2 } else { 1 }
    }
}

/// Prints help for the shell or the manual.
#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Elvish,
    Fish,
    Powershell,
    Zsh,
}

impl Generated {
    pub fn print(self, mut command: clap::Command) -> Result<(), Error> {
        use clap_complete::Shell;
        let mut text = Vec::new();
        let shell = match self {
            Self::Man => {
                clap_mangen::Man::new(command).render(&mut text).map_err(|e| Error::new("E1002", e.to_string()))?;
                return print(&text);
            }
            Self::Bash => Shell::Bash,
            Self::Elvish => Shell::Elvish,
            Self::Fish => Shell::Fish,
            Self::Powershell => Shell::PowerShell,
            Self::Zsh => Shell::Zsh,
        };
        let name = command.get_name().to_owned();
        clap_complete::generate(shell, &mut command, name, &mut text);
        print(&text)
    }
}

pub fn print(bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    files::write(&[(Path::new("-"), bytes.as_ref())], &[])
}

/// Reads a number as C writes it, in decimal or hex.
pub fn parse_number(text: &str) -> Result<u64, String> {
    let parsed = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.map_err(|_| "expected a number such as 4096 or 0x1000".into())
}
