//! Generates the parser, and tunes it in two ways that LALRPOP has no option for.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    lalrpop::Configuration::new().emit_rerun_directives(true).use_cargo_dir_conventions().process()?;
    let directory = Path::new(&env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?).join("parse");
    // If LALRPOP's output changes so that these do not match, the parser is only larger and slower.
    let tuned = fs::read_to_string(directory.join("grammar.rs"))?
        .replace("let __expected = alloc::vec![", "let __expected = unlisted![")
        .replace("\nfn __action", "\n#[inline]\nfn __action");
    Ok(fs::write(directory.join("tuned_grammar.rs"), tuned)?)
}
