//! Runs every row of corpus sets in one process.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use gpuas_tests::corpus::{self, Case, Check};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use regex_lite::Regex;

/// Scores the library against the vectors and rejects of corpus sets.
///
/// Exits 0 only when every set has cases and all of them hold.
#[derive(Parser)]
struct Args {
    /// Folders that hold vectors.tsv, errata.tsv, mesa-vectors.tsv or rejects.tsv
    #[arg(required = true)]
    sets: Vec<PathBuf>,
    /// The checks to run
    #[arg(long, value_delimiter = ',')]
    only: Vec<Check>,
    /// A regular expression that a case's group must match
    #[arg(long)]
    group: Option<Regex>,
    /// At most this many cases of each check
    #[arg(long)]
    sample: Option<usize>,
    /// Failures to print for each check
    #[arg(long, default_value_t = 8)]
    show: usize,
}

/// Sets whose text is read but never printed.
const INPUT_ONLY: [&str; 2] = ["language", "tesla-cudasm"];

fn main() -> ExitCode {
    let args = Args::parse();
    let mut all_held = true;
    let mut scores = Vec::new();
    for folder in &args.sets {
        let set = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut by_check: BTreeMap<Check, Vec<Case>> = BTreeMap::new();
        for case in cases(folder, !INPUT_ONLY.contains(&&*set)) {
            let wanted = args.only.is_empty() || args.only.contains(&case.check());
            if wanted && args.group.as_ref().is_none_or(|group| group.is_match(case.group())) {
                by_check.entry(case.check()).or_default().push(case);
            }
        }
        let mut parts = Vec::new();
        for (check, all) in &by_check {
            let mut chosen: Vec<&Case> = all.iter().collect();
            chosen.shuffle(&mut SmallRng::seed_from_u64(0));
            chosen.truncate(args.sample.unwrap_or(usize::MAX));
            let held = score(&chosen, &format!("{set} {check}"), args.show);
            parts.push(format!("{check} {held}/{}", chosen.len()));
            all_held &= held == chosen.len() && held > 0;
        }
        all_held &= !parts.is_empty();
        scores.push(format!("{set}: {}", if parts.is_empty() { "no cases".into() } else { parts.join(", ") }));
    }
    println!("{}", scores.join("; "));
    if all_held { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn cases(folder: &Path, printable: bool) -> Vec<Case> {
    let read = |name| match std::fs::read_to_string(folder.join(name)) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        other => other.unwrap_or_else(|error| panic!("cannot read {name}: {error}")),
    };
    let vectors = ["vectors.tsv", "errata.tsv", "mesa-vectors.tsv"].map(read).join("\n");
    let mut cases = corpus::vectors(&vectors, 1 << 15);
    cases.retain(|case| printable || case.check() == Check::Asm);
    cases.extend(corpus::rejects(&read("rejects.tsv")));
    cases
}

/// Runs the cases, prints what failed, and returns how many held.
fn score(cases: &[&Case], label: &str, show: usize) -> usize {
    let mut failed = 0;
    let mut groups: BTreeMap<&str, usize> = BTreeMap::new();
    for case in cases {
        let Err(why) = case.run() else { continue };
        if failed < show {
            println!("{label}: {case}\n    {why}");
        }
        failed += 1;
        *groups.entry(case.group()).or_default() += 1;
    }
    if failed > show && show > 0 {
        let mut worst: Vec<_> = groups.into_iter().collect();
        worst.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        println!("{label}: worst groups: {:?}", &worst[..worst.len().min(12)]);
    }
    cases.len() - failed
}
