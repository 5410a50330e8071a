//! The manual's examples work.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gpuas_tests::{programs_folder, root};
use regex_lite::Regex;

use super::support::{Sandbox, blocks, files, run};

fn pages() -> Vec<(PathBuf, String)> {
    let paths = [root().join("README.md")].into_iter().chain(files(&root().join("docs")));
    let pages = paths.filter(|path| path.exists() && path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn assert_no_faults(tried: usize, faults: &[String]) {
    assert!(tried > 0 && faults.is_empty(), "{} of {tried} fail:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn every_asm_block_assembles() {
    let (mut tried, mut faults) = (0, Vec::new());
    for (path, text) in pages() {
        for (_, source) in blocks(&text).iter().filter(|(info, _)| info.split(' ').next() == Some("asm")) {
            let run = run("gpuas", source);
            tried += 1;
            faults.extend((run.status != 0).then(|| format!("{}:\n{}", path.display(), run.stderr)));
        }
    }
    assert_no_faults(tried, &faults);
}

#[test]
fn every_isa_block_stands_in_a_description() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let descriptions = files(&root().join("mc/amd/isa")).into_iter().map(|path| fs::read_to_string(path).unwrap());
    let described = words(&descriptions.collect::<String>());
    let page = fs::read_to_string(root().join("docs/isa-language.md")).unwrap();
    let quoted = blocks(&page).into_iter().filter(|(info, _)| *info == "isa");
    let lines: Vec<_> = quoted.flat_map(|(_, text)| text.lines().map(words).collect::<Vec<_>>()).collect();
    let faults: Vec<_> = lines.iter().filter(|line| !described.contains(*line)).cloned().collect();
    assert_no_faults(lines.len(), &faults);
}

/// As GitHub makes them of headings.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines().filter(|line| line.starts_with('#')).map(|line| {
        let heading = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        heading.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    })
}

#[test]
fn every_link_leads_to_its_file_and_heading() {
    let link = Regex::new(r"\]\(([\w./-]*[./][\w./-]*)?(?:#([\w-]+))?\)").unwrap();
    let (mut tried, mut faults) = (0, Vec::new());
    for (path, text) in pages() {
        for found in link.captures_iter(&text) {
            let file = found.get(1).map_or(path.clone(), |name| path.with_file_name(name.as_str()));
            let has = |anchor: &str| anchors(&fs::read_to_string(&file).unwrap()).any(|own| own == anchor);
            let holds = file.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str()));
            tried += 1;
            faults.extend((!holds).then(|| format!("{}: {}", path.display(), &found[0])));
        }
    }
    assert_no_faults(tried, &faults);
}

/// The blocks of a page run in order, in one stand-in for the repository's root. A block marked `file=NAME` is saved
/// under that name. An `output` block must be what the last `sh` block printed on both streams, apart from spacing.
/// The `sh` blocks with a second word need the C library, so `.ci/steps/c-api.sh` runs them.
#[cfg(unix)]
#[test]
#[ignore = "the commands use outside tools"]
fn every_sh_block_runs() {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let search =
        std::env::join_paths([programs_folder().to_owned()].into_iter().chain(std::env::split_paths(&inherited)));
    let search = search.unwrap();
    let (mut tried, mut faults) = (0, Vec::new());
    for (path, text) in pages() {
        let sandbox = Sandbox::new(&[]);
        for file in files(&root().join("examples")) {
            let copy = sandbox.path("").join(file.strip_prefix(root()).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(file, copy).unwrap();
        }
        for name in ["docs", "tests", "tools"] {
            std::os::unix::fs::symlink(root().join(name), sandbox.path(name)).unwrap();
        }
        let mut printed = String::new();
        for (info, block) in blocks(&text) {
            if let Some((_, name)) = info.split_once(" file=") {
                sandbox.write(name, block);
            } else if info == "sh" {
                let script = format!("set -euo pipefail; exec >&2\n{block}");
                let run = sandbox.start(Command::new("bash").args(["-c", &script]).env("PATH", &search), "");
                printed = run.stderr;
                tried += 1;
                faults.extend((run.status != 0).then(|| format!("{}:\n{block}{printed}", path.display())));
            } else if info == "output" && !block.split_whitespace().eq(printed.split_whitespace()) {
                faults.push(format!("{} shows:\n{block}but the commands print:\n{printed}", path.display()));
            }
        }
    }
    assert_no_faults(tried, &faults);
}
