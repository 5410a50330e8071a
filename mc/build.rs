//! Compiles the `.isa` files of each folder in `src/target` to a module of tables.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use gpuas_isagen::Source;

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn main() -> Result<(), Box<dyn Error>> {
    if (env::var("CARGO_CFG_TARGET_ENDIAN")? == "big") != cfg!(target_endian = "big") {
        return Err("the tables are stored in the byte order of the machine that builds them".into());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=src/target");
    for folder in entries(Path::new("src/target")).unwrap_or_default().iter().filter(|path| path.is_dir()) {
        let mut sources = Vec::new();
        for path in entries(folder)?.iter().filter(|path| path.extension().is_some_and(|extension| extension == "isa"))
        {
            sources.push(Source { path: format!("mc/{}", path.display()), text: fs::read_to_string(path)? });
        }
        if sources.is_empty() {
            continue;
        }
        match gpuas_isagen::compile(&folder.file_name().unwrap_or_default().to_string_lossy(), &sources) {
            Ok(files) => files.iter().try_for_each(|(name, bytes)| fs::write(out.join(name), bytes))?,
            Err(faults) => faults.lines().for_each(|fault| println!("cargo::error={fault}")),
        }
    }
    Ok(())
}
