//! The entry point for a family's build script.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::{Source, compile};

/// Compiles the `.isa` files of `folders`, in that order, to `NAME.rs` in Cargo's output folder. Errors are reported
/// through Cargo.
pub fn build(name: &str, folders: &[&str]) -> io::Result<()> {
    let variable = |name| env::var(name).map_err(io::Error::other);
    if (variable("CARGO_CFG_TARGET_ENDIAN")? == "big") != cfg!(target_endian = "big") {
        return Err(io::Error::other("the tables are stored in the byte order of the machine that builds them"));
    }
    let mut paths = Vec::new();
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
        let mut own = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        own.sort();
        paths.extend(own.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "isa")));
    }
    let read = |path: &PathBuf| Ok(Source { path: path.display().to_string(), text: fs::read_to_string(path)? });
    let out = variable("OUT_DIR")?;
    match compile(name, &paths.iter().map(read).collect::<io::Result<Vec<_>>>()?) {
        Ok(files) => files.iter().try_for_each(|(name, bytes)| fs::write(Path::new(&out).join(name), bytes))?,
        Err(faults) => faults.lines().for_each(|fault| println!("cargo::error={fault}")),
    }
    Ok(())
}
