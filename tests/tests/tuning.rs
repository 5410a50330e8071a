//! What is done for a whole kernel: named registers, scheduling, checks, the report, and edits to a listing.

#[path = "tuning"]
mod tuning {
    mod checks;
    mod edits;
    mod macros;
    mod maxas;
    mod random;
    mod registers;
    mod report;
    mod schedule;
    mod source;
}
#[allow(dead_code)]
#[path = "tools/support.rs"]
mod support;

use gpuas::{Assembler, Format, Target};
use serde_json::Value;

const SASS: &str = ".cpu sm_52|.syntax sass|.hazards auto";
const GFX9: &str = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900:xnack-\"|.hazards auto";

/// In these tests `|` stands between lines, unless it is doubled.
fn lines(source: &str) -> String {
    source.split("||").map(|part| part.replace('|', "\n")).collect::<Vec<_>>().join("|") + "\n"
}

#[track_caller]
fn bytes(source: &str) -> Vec<u8> {
    let assembler = Assembler::new(Target::new()).format("bin".parse::<Format>().unwrap());
    let object = assembler.assemble("test.s", lines(source)).unwrap_or_else(|error| panic!("{error}"));
    object.to_bytes().unwrap()
}

/// Each message as its code and line: "W0384@3".
fn messages(source: &str) -> String {
    let found = match Assembler::new(Target::new()).assemble("test.s", lines(source)) {
        Ok(object) => object.warnings().to_vec(),
        Err(error) => error.diagnostics().to_vec(),
    };
    found.iter().map(|one| format!("{}@{}", one.code(), one.spans()[0].line())).collect::<Vec<_>>().join(" ")
}

/// On the first kernel.
#[track_caller]
fn report(source: &str) -> Value {
    serde_json::from_slice::<Value>(&support::run("gpuas --report=json", lines(source)).bytes()).unwrap()["kernels"][0]
        .take()
}

/// The instructions as they were assembled.
#[track_caller]
fn instructions(source: &str) -> Vec<String> {
    let text = support::run("gpuas --format source", lines(source)).text();
    let code = text.lines().map(str::trim).take_while(|line| !line.starts_with(".amdgpu_metadata"));
    code.filter(|line| line.contains(' ') && !line.starts_with(['.', '/', ';'])).map(String::from).collect()
}

fn example(name: &str) -> String {
    std::fs::read_to_string(gpuas_tests::root().join("examples").join(name)).unwrap()
}
