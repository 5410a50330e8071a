//! An object's parts, and running its kernels.

use std::borrow::Cow;

use gpuas::{Emulator, Error};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::lines::{self, Row, Split};
use crate::{Message, detached, messages};

#[pyclass(frozen, module = "gpuas._native")]
pub struct Object(pub gpuas::Object);

#[derive(IntoPyObject)]
struct Kernel<'a> {
    name: &'a str,
    section: &'a str,
    offset: u64,
    size: u64,
    facts: Vec<(&'a str, u64)>,
    parameters: Vec<(&'a str, u64, u64)>,
}

#[derive(FromPyObject)]
struct Launch {
    kernel: Option<String>,
    grid: Option<[u32; 3]>,
    threadgroup: Option<[u32; 3]>,
    shared_bytes: u32,
    checks: bool,
    step_limit: Option<u64>,
    arguments: Vec<Argument>,
}

#[derive(FromPyObject)]
enum Argument {
    /// Whether it is a buffer, and its bytes.
    Data(bool, PyBackedBytes),
    /// The address of this many bytes of new shared memory.
    Shared(u32),
}

impl Launch {
    fn run(&self, object: &gpuas::Object) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let mut emulator = Emulator::new(object, self.kernel.as_deref())?;
        self.grid.into_iter().for_each(|size| emulator.set_grid(size));
        self.threadgroup.into_iter().for_each(|size| emulator.set_threadgroup(size));
        self.step_limit.into_iter().for_each(|steps| emulator.set_step_limit(steps));
        emulator.set_checks(self.checks);
        if self.shared_bytes != 0 {
            emulator.add_threadgroup_memory(self.shared_bytes)?;
        }
        let named = || self.arguments.iter().enumerate().map(|(index, argument)| (index.to_string(), argument));
        for (name, argument) in named() {
            match argument {
                Argument::Data(true, bytes) => emulator.add_buffer(&name, bytes.to_vec()),
                Argument::Data(false, bytes) => emulator.set_uniform(&name, bytes),
                Argument::Shared(bytes) => {
                    let address = u64::from(emulator.add_threadgroup_memory(*bytes)?).to_le_bytes();
                    emulator.set_uniform(&name, &address[..emulator.uniform_size(&name).unwrap_or(4).min(8)])
                }
            }?;
        }
        emulator.run()?;
        let changed = |(name, argument): (String, &Argument)| match argument {
            Argument::Data(true, before) => emulator.buffer(&name).filter(|&after| after != &**before).map(Vec::from),
            _ => None,
        };
        Ok(named().map(changed).collect())
    }
}

#[pymethods]
impl Object {
    fn warnings(&self) -> Vec<Message> {
        messages(self.0.warnings())
    }

    fn format(&self) -> &str {
        self.0.format().name()
    }

    fn file(&self, py: Python) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes())
    }

    fn sections(&self) -> Vec<&str> {
        self.0.sections().map(|section| section.name()).collect()
    }

    fn section(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        self.0.section(name).map(|section| section.bytes().into())
    }

    fn kernels(&self) -> Vec<Kernel<'_>> {
        self.0
            .kernels()
            .map(|kernel| Kernel {
                name: kernel.name(),
                section: kernel.section().name(),
                offset: kernel.offset(),
                size: kernel.size(),
                facts: kernel.facts().collect(),
                parameters: kernel.parameters().map(|own| (own.name(), own.offset(), own.size())).collect(),
            })
            .collect()
    }

    fn report(&self, py: Python, style: &str) -> PyResult<String> {
        detached(py, || self.0.report(style.parse()?))
    }

    fn listing(&self, py: Python) -> PyResult<String> {
        detached(py, || self.0.listing())
    }

    /// The instructions of an object that was assembled from a listing.
    fn rows(&self, py: Python) -> PyResult<Vec<Row>> {
        detached(py, || lines::rows(&self.0))
    }

    fn split(&self, py: Python, line: &str) -> PyResult<Option<Split>> {
        detached(py, || Ok(lines::split(&self.0.disassembler()?, line)))
    }

    /// The type of each parameter, if it is known, and its size.
    fn signature(&self, py: Python, kernel: Option<&str>) -> PyResult<Vec<(Option<String>, usize)>> {
        detached(py, || {
            let emulator = Emulator::new(&self.0, kernel)?;
            let describe = |name: String| {
                Some((emulator.parameter_type(&name).map(String::from), emulator.uniform_size(&name).ok()?))
            };
            Ok((0usize..).map(|index| index.to_string()).map_while(describe).collect())
        })
    }

    /// For each argument, what it holds now if it is a buffer that has changed.
    fn run(&self, py: Python, launch: Launch) -> PyResult<Vec<Option<Vec<u8>>>> {
        detached(py, || launch.run(&self.0))
    }
}
