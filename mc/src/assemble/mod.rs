//! The target-independent assembler: symbols, expressions, sections, layout and directives.

mod arguments;
mod arithmetic;
mod automatic;
mod block;
mod conclude;
mod contents;
mod context;
mod debug;
mod defines;
mod directive;
mod emit;
mod eval;
mod explain;
mod expr;
mod finished;
mod fixup;
mod flat;
mod floats;
mod hindsight;
mod instruction;
mod kernel;
mod label;
mod layout;
mod limits;
mod lookahead;
mod messages;
mod named_registers;
mod naming;
mod notes;
mod object;
mod plan;
mod recognize;
mod records;
mod refusal;
mod report;
mod run;
mod section;
mod session;
mod store;
mod stream;
mod symbol;
mod transcript;

pub use arguments::{Arguments, Upcoming};
pub use context::Context;
pub use defines::check_defines;
pub use directive::directives;
pub use eval::Values;
pub use expr::Expr;
pub use finished::Finished;
use gpuas_syntax::diag::{Diagnostic, Group};
use gpuas_syntax::{SourceMap, Span};
pub use instruction::Encoded;
pub use kernel::{Kernel, Labels, Override, Parameter};
pub use messages::Messages;
pub(crate) use named_registers::FIRST_DECLARED;
use naming::Naming;
pub use report::{list_of, quoted, reported, suggest_among};
use run::Run;
pub use section::{Position, Sections};
pub use stream::{Builder, Operand, Refused, Streamer};
pub use symbol::{Attributes, SymbolRef, Symbols};

use crate::{Assembly, Options};

pub(crate) const GROUPS: &[Group] = &[
    report::EXTERNAL_SYMBOLS,
    report::MISALIGNED,
    report::LEFT_OUT,
    report::TRUNCATION,
    report::USER,
    gpuas_syntax::OCTAL,
];

pub(crate) const CODES: &str = include_str!("codes.md");

/// Finds the file of an `.include` or `.incbin`, given its name and the path of the file that names it. It gives the
/// path and the contents, or else says why not, with the places searched. It may be asked for a file more than once.
pub type Includes<'a> = &'a mut dyn FnMut(&str, &str) -> Result<(String, Vec<u8>), String>;

/// Assembles `source`, which messages call `name`.
pub fn assemble(name: &str, source: Vec<u8>, options: &Options, includes: Includes) -> Assembly {
    let mut sources = SourceMap::new();
    let mut assembly = match sources.add_file(name, source) {
        Ok(main) => Naming::settle(&mut Run { sources: &mut sources, main, options, includes }),
        Err(error) => Assembly::refused(Diagnostic::error("E0324", Span::default(), error.to_string())),
    };
    assembly.sources = sources;
    assembly
}
