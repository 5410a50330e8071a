//! Cubins. `docs/nvidia.md` describes them for users.
//!
//! A source gives one of three files. Kernels and functions are wrapped as ptxas would wrap them (`compose`). After
//! `.cubin` the source spells out every section and table, as a listing does (`verbatim`). Anything else is a
//! relocatable file of its sections and labels.

mod compose;
pub mod elf;
mod entries;
pub mod info;
pub mod kernel;
pub mod lister;
pub mod paths;
pub mod relocation;
pub mod stage;
pub mod usage;
pub mod verbatim;

pub use entries::entries;
use gpuas_mc::backend::Loader;
pub use gpuas_mc::backend::common::RESOURCES;
use gpuas_mc::{Arguments, Context, Finished, Kernel};
use gpuas_objfmt::Object;
use gpuas_objfmt::elf::et;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Result};
pub use lister::Lister;
use rustc_hash::FxHashSet;

/// Constant banks and shared memory are address spaces of their own.
pub const LOADER: Loader = Loader {
    lies_with_code: |section| elf::bank_of(&section.name).is_none() && !section.name.starts_with(".nv.shared"),
    apply: relocation::apply,
};

/// For a directive that `first` has to come before.
pub fn needs(first: &str, name: &str, span: Span) -> Diagnostic {
    Diagnostic::error("E0623", span, format!("`{name}` must come after `{first}`"))
        .label(format!("there is no `{first}` above"))
}

pub fn given_twice(first: Span, second: Span) -> Diagnostic {
    Diagnostic::error("E0623", second, "the kind of this file is already given")
        .label("a source has at most one `.cubin` or `.shader`")
        .also(first, "first given here")
}

/// What one assembly has said about its cubin.
#[derive(Default)]
pub struct Cubin {
    verbatim: Option<verbatim::Description>,
    records: Vec<info::Written>,
    /// The kernels that `.func` began, by the span of their names.
    functions: FxHashSet<Span>,
}

impl Cubin {
    pub fn directive(&mut self, cx: &mut Context, name: &str, arguments: &mut Arguments) -> Option<Result<()>> {
        Some(match name {
            ".nvinfo" if self.verbatim.is_none() && cx.kernel.is_none() => Err(needs(".kernel", name, arguments.span)),
            ".nvinfo" => info::Written::read(cx, arguments).map(|record| self.records.push(record)),
            ".cubin" if let Some(first) = self.spelled_out() => Err(given_twice(first, arguments.span)),
            ".cubin" => self.verbatim.insert(verbatim::Description::new(cx, arguments.span)).begin(cx, arguments),
            _ if verbatim::DIRECTIVES.contains(&name) => match &mut self.verbatim {
                Some(description) => description.directive(cx, name, arguments),
                None => Err(needs(".cubin", name, arguments.span)),
            },
            _ => return None,
        })
    }

    /// The span of `.cubin`, if the source spells out the whole file.
    pub fn spelled_out(&self) -> Option<Span> {
        self.verbatim.as_ref().map(|description| description.span)
    }

    /// Makes the kernel of this name a device function.
    pub fn note_function(&mut self, name: Span) {
        self.functions.insert(name);
    }

    pub fn is_function(&self, kernel: &Kernel) -> bool {
        self.functions.contains(&kernel.span)
    }

    pub fn is_loadable(&self, options: &gpuas_mc::Options, kernels: &[Kernel]) -> bool {
        !options.relocatable && kernels.iter().any(|kernel| !self.is_function(kernel))
    }

    /// After the last line. `shader` is a directive that describes the file in the place of kernels.
    pub fn end(&self, cx: &mut Context, shader: Option<Span>) -> Result<()> {
        if let (Some(kernel), Some(claim)) = (cx.kernels.first(), self.spelled_out().or(shader)) {
            return Err(Diagnostic::error("E0623", kernel.span, "this file cannot have a `.kernel` or `.func` block")
                .label("write the code after a plain label")
                .also(claim, "this describes the file by itself"));
        }
        if self.is_loadable(&cx.options, &cx.kernels) || shader.is_some() && self.verbatim.is_none() {
            compose::place_constants(cx);
        }
        Ok(())
    }

    pub fn finish(&self, cx: &mut Finished, object: &mut Object) -> Result<()> {
        if let Some(description) = &self.verbatim {
            return description.finish(cx, object, &self.records);
        }
        let kind = if self.is_loadable(cx.options, &cx.kernels) { et::EXEC } else { et::REL };
        object.header = elf::header(cx.selection.machine.chip, kind);
        if cx.kernels.is_empty() {
            relocation::settle(&cx.selection.machine, object);
            elf::arrange(object);
            return Ok(());
        }
        let mut kernels = std::mem::take(&mut cx.kernels);
        let composed = compose::compose(cx, object, &mut kernels, self);
        kernels.retain(|kernel| !self.is_function(kernel));
        cx.kernels = kernels;
        composed
    }
}
