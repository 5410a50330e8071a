//! The native module of the Python package. It returns plain values, which `package/gpuas` wraps in classes, and
//! `_native.pyi` there declares its types. Slow operations release the GIL.

mod lines;
mod object;

use std::ffi::OsString;
use std::path::PathBuf;

use gpuas::{Assembler, Binary, Diagnostic, Disassembler, FileIncludes, programs};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::object::Object;

pyo3::create_exception!(_native, Failure, PyException, "Its one argument is a list of messages.");

/// As the command line prints it, and as JSON.
type Message = (String, String);

fn messages(diagnostics: &[Diagnostic]) -> Vec<Message> {
    diagnostics.iter().map(|diagnostic| (diagnostic.render(false), diagnostic.to_json())).collect()
}

fn detached<T: Send>(py: Python, work: impl FnOnce() -> Result<T, gpuas::Error> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| Failure::new_err((messages(error.diagnostics()),)))
}

/// The cpu, syntax, stage and triple.
#[derive(FromPyObject)]
struct Target(Option<String>, Option<String>, Option<String>, Option<String>);

impl Target {
    fn checked(&self) -> Result<gpuas::Target, gpuas::Error> {
        let setters = [gpuas::Target::cpu, gpuas::Target::syntax, gpuas::Target::stage, gpuas::Target::triple];
        let given = setters.into_iter().zip([&self.0, &self.1, &self.2, &self.3]);
        let target = given.fold(gpuas::Target::new(), |target, (set, name)| match name {
            Some(name) => set(target, name),
            None => target,
        });
        target.check().map(|()| target)
    }
}

#[derive(FromPyObject)]
struct Settings {
    target: Target,
    format: Option<String>,
    defines: Vec<(String, String)>,
    warnings: Vec<String>,
    include: Vec<PathBuf>,
}

#[pyfunction]
fn assemble(py: Python, name: &str, source: &[u8], settings: Settings) -> PyResult<Object> {
    detached(py, || {
        let mut assembler = Assembler::new(settings.target.checked()?).statements(true).keep_instructions();
        if let Some(format) = &settings.format {
            assembler = assembler.format(format.parse()?);
        }
        let assembler = settings.defines.iter().fold(assembler, |own, (name, value)| own.define(name, value));
        let assembler = settings.warnings.iter().map(String::as_str).try_fold(assembler, Assembler::warnings)?;
        assembler.assemble_with(name, source, &mut FileIncludes::new(&settings.include)).map(Object)
    })
}

#[pyfunction]
fn load(py: Python, file: &[u8], target: Target) -> PyResult<Object> {
    detached(py, || gpuas::Object::open(file, &target.checked()?).map(Object))
}

/// The listing, and a warning for each thing that it would not reproduce.
#[pyfunction]
fn disassemble(py: Python, data: &[u8], target: Target) -> PyResult<(String, Vec<Message>)> {
    detached(py, || {
        if target.0.is_some() && !programs::LISTERS.is_object(data) {
            return Ok((Disassembler::new(&target.checked()?)?.listing(data), Vec::new()));
        }
        let (listing, losses) = Binary::read(data, &target.checked()?)?.into_checked_listing()?;
        Ok((listing, messages(&losses)))
    })
}

#[pyfunction(name = "gpuas")]
fn run_gpuas(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| programs::gpuas(arguments))
}

#[pyfunction]
fn gpudis(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| programs::gpudis(arguments))
}

#[pyfunction]
fn gpuemu(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| programs::gpuemu(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    use super::{Failure, Object, assemble, disassemble, gpudis, gpuemu, load, run_gpuas};
}
