//! Compiles `.isa` descriptions to tables. `docs/isa-language.md` describes the language.

mod ast;
mod build;
mod chips;
mod compile;
mod elaborate;
mod emit;
mod error;
mod field;
mod generation;
mod index;
mod lex;
mod model;
mod parse;
mod pool;
mod printer;
mod reader;
mod readings;
mod scope;
mod simplify;
mod template;

pub use build::build;
pub use emit::Output;
pub use error::Source;

/// Checks the description of the instruction set `name`. The error lists every problem with its location.
pub fn compile(name: &str, sources: &[Source]) -> Result<Output, String> {
    let run = || {
        let declarations = parse::files(sources).map_err(|error| vec![error])?;
        let generation = chips::check_declarations(&declarations)
            .and_then(|()| generation::Generation::first(&declarations))
            .map_err(|error| vec![error])?;
        let model = elaborate::model(&declarations, &generation)?;
        readings::check(&model, sources)?;
        let compiled = compile::tables(&model).map_err(|error| vec![error])?;
        Ok(emit::output(name, &model, compiled))
    };
    run().map_err(|errors| error::render(errors, sources))
}
