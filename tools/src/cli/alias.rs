//! Detects when a program is run as a drop-in replacement for another tool.

use std::ffi::OsString;
use std::path::Path;

/// The command line for the program `name`, if this one was started under that name or with `--as NAME` first.
pub fn invoked_as(name: &str, arguments: &[OsString]) -> Option<Vec<OsString>> {
    let rest = match arguments {
        [program, rest @ ..] if Path::new(program).file_stem().is_some_and(|stem| stem == name) => rest,
        [_, flag, value, rest @ ..] if flag == "--as" && value == name => rest,
        [_, flag, rest @ ..] if flag.to_str().and_then(|flag| flag.strip_prefix("--as=")) == Some(name) => rest,
        _ => return None,
    };
    Some(std::iter::once(name.into()).chain(rest.iter().cloned()).collect())
}
