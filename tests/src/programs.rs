//! Finds the programs under test, which belong to another package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// The folder that holds gpuas, gpudis and gpuemu: `GPUAS_PROGRAMS`, or else the running test's own
/// target folder, brought up to date first.
pub fn programs_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> =
        LazyLock::new(|| std::env::var_os("GPUAS_PROGRAMS").map_or_else(build, PathBuf::from));
    &FOLDER
}

/// A command that runs gpuas, gpudis or gpuemu.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(programs_folder().join(name));
    command.env_remove("NO_COLOR");
    command
}

fn build() -> PathBuf {
    let test = std::env::current_exe().expect("the test has a path");
    let folder = test.ancestors().skip(1).find(|folder| !folder.ends_with("deps")).expect("a target folder");
    let mut cargo = Command::new(env!("CARGO"));
    // Naming both packages keeps the features, and so the libraries, of the build that made the test.
    cargo.args(["build", "--quiet", "--offline", "--bins", "-p", "gpuas", "-p", "gpuas-tests"]);
    cargo.args(folder.ends_with("release").then_some("--release")).current_dir(crate::root());
    // Build scripts watch some of the variables that cargo sets for a test.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PKG_")) {
        cargo.env_remove(name);
    }
    assert!(cargo.status().expect("cargo starts").success(), "the programs do not build");
    folder.to_owned()
}
