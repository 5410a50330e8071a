//! The emulator's API, which runs a kernel without a GPU.

mod debug_lines;
mod places;
mod registers;
mod shader;
mod state;
mod watch;

use std::num::NonZero;
use std::ops::Range;

use gpuas_mc::emulate::{Argument, Buffers, Dispatch, Grid, Launch, Registers};

use self::places::Places;
pub use self::registers::Notation;
use self::shader::{Shader, UNRUNNABLE};
pub use self::watch::Debugging;
use self::watch::Watch;
use crate::diagnostic::SETTING;
use crate::{Error, Object, Target};

/// Runs a compute kernel over a grid of threads: for AMD, Maxwell to Hopper, or Apple G13.
///
/// A parameter is identified by its name, or by its index from `"0"`. If the code declares no parameters, setting the
/// next index declares one.
///
/// ```
/// use gpuas::{Assembler, Emulator};
///
/// let source = ".cpu g13
///     .kernel count
///     .param out, ptr
///         get_sr r1, sr80 (thread_position_in_grid.x)
///         device_store 0, i8, x, r1, out, r1, unsigned, 0
///     .endkernel";
/// let object = Assembler::default().statements(true).assemble("count.s", source)?;
/// let mut emulator = Emulator::new(&object, None)?;
/// emulator.add_buffer("out", vec![0; 4])?;
/// emulator.set_grid([4, 1, 1]);
/// emulator.run()?;
/// assert_eq!(emulator.buffer("out"), Some(&[0, 1, 2, 3][..]));
/// # Ok::<(), gpuas::Error>(())
/// ```
pub struct Emulator<'a> {
    shader: Shader<'a>,
    memory: Buffers,
    arguments: Vec<Argument>,
    /// For each byte of the uniforms, whether the caller has set it.
    given: Vec<bool>,
    start: Option<Registers>,
    end: Option<Registers>,
    grid: Option<[u32; 3]>,
    threadgroup: Option<[u32; 3]>,
    /// The threadgroup memory that the caller has added to the kernel's own.
    added_threadgroup_bytes: u32,
    step_limit: u64,
    memory_limit: u64,
    checks: bool,
    host_threads: Option<NonZero<usize>>,
}

impl<'a> Emulator<'a> {
    /// The default number of instructions that one SIMD group may run. See [`Emulator::set_step_limit`].
    pub const STEP_LIMIT: u64 = 100_000_000;
    /// The default amount of host memory that a run may use, in bytes. See [`Emulator::set_memory_limit`].
    pub const MEMORY_LIMIT: u64 = 4 << 30;

    /// Runs the kernel or label `entry`; or else the only kernel; or else the code from its start. Faults and traces
    /// give source lines if the object kept its [`statements`](crate::Assembler::statements).
    pub fn new(object: &'a Object, entry: Option<&str>) -> Result<Self, Error> {
        match &object.file {
            Some(_) => Shader::opened(&object.assembly, entry),
            None => Shader::assembled(&object.assembly, entry),
        }
        .map(Self::with)
    }

    /// As [`Emulator::new`], for the bytes of an ELF file. `target` may be left unset, and must not contradict the file.
    pub fn from_elf(target: &Target, file: &[u8], entry: Option<&str>) -> Result<Self, Error> {
        Shader::elf(target, file, entry).map(Self::with)
    }

    /// Runs raw machine code from its first byte.
    pub fn from_code(target: &Target, code: &[u8]) -> Result<Self, Error> {
        Shader::bare(target.resolve()?, code.to_vec()).map(Self::with)
    }

    fn with(shader: Shader<'a>) -> Self {
        let bytes = shader.model.uniform_bytes;
        Self {
            arguments: shader.signature.iter().flat_map(|signature| signature.arguments.clone()).collect(),
            shader,
            memory: Buffers::new(bytes),
            given: vec![false; bytes],
            start: None,
            end: None,
            grid: None,
            threadgroup: None,
            added_threadgroup_bytes: 0,
            step_limit: Self::STEP_LIMIT,
            memory_limit: Self::MEMORY_LIMIT,
            checks: false,
            host_threads: None,
        }
    }

    /// The size of the grid in threads. The default is one threadgroup.
    pub fn set_grid(&mut self, threads: [u32; 3]) {
        self.grid = Some(threads);
    }

    /// The default is the kernel's `.workgroup_size`, or else one SIMD group.
    pub fn set_threadgroup(&mut self, threads: [u32; 3]) {
        self.threadgroup = Some(threads);
    }

    /// Sets the maximum number of instructions that one SIMD group may run.
    pub fn set_step_limit(&mut self, steps: u64) {
        self.step_limit = steps;
    }

    /// Sets the limit on host memory, in bytes. A run that would need more is refused.
    pub fn set_memory_limit(&mut self, bytes: u64) {
        self.memory_limit = bytes;
    }

    /// Enables checks for data races, uninitialised values, and results used before their wait. They are off by
    /// default.
    pub fn set_checks(&mut self, checks: bool) {
        self.checks = checks;
    }

    /// How many threadgroups may run at once. The default is one for each processor.
    pub fn set_host_threads(&mut self, threads: NonZero<usize>) {
        self.host_threads = Some(threads);
    }

    /// Adds to the threadgroup memory that the kernel declares, and returns the address of the new part.
    pub fn add_threadgroup_memory(&mut self, bytes: u32) -> Result<u32, Error> {
        let (most, declared) = (self.shader.max_threadgroup_bytes(), self.declared_threadgroup_bytes().unwrap_or(0));
        let start = (declared + self.added_threadgroup_bytes).next_multiple_of(16);
        let too_much = || Error::new(SETTING, format!("a threadgroup has at most {most} bytes of memory"));
        self.added_threadgroup_bytes =
            start.checked_add(bytes).filter(|&end| end <= most).ok_or_else(too_much)? - declared;
        Ok(start)
    }

    fn declared_threadgroup_bytes(&self) -> Option<u32> {
        Some(self.shader.signature.as_ref()?.threadgroup_bytes.min(self.shader.max_threadgroup_bytes()))
    }

    fn argument(&self, name: &str) -> Option<&Argument> {
        let named = self.arguments.iter().find(|argument| argument.name == name);
        named.or_else(|| self.arguments.get(name.parse::<usize>().ok()?))
    }

    /// Adds the next parameter to code that declares none, aligned as a `.param` of that size would be.
    fn declare(&mut self, name: &str, bytes: usize) {
        let declares = self.shader.signature.as_ref().is_some_and(|signature| !signature.arguments.is_empty());
        if !declares && name == self.arguments.len().to_string() {
            let start = self.parameter_bytes().next_multiple_of(1 << bytes.trailing_zeros().min(3));
            self.arguments.push(Argument { name: name.into(), kind: String::new(), bytes: start..start + bytes });
        }
    }

    fn parameter_bytes(&self) -> usize {
        self.arguments.iter().map(|argument| argument.bytes.end).max().unwrap_or(0)
    }

    /// The type that `.param` gives this name, such as `f32` or `ptr`.
    pub fn parameter_type(&self, name: &str) -> Option<&str> {
        self.argument(name).map(|argument| &argument.kind[..]).filter(|kind| !kind.is_empty())
    }

    /// The size in bytes of a kernel's parameter, or of uniforms such as `u4`, `u4l` or `u2_u3`.
    pub fn uniform_size(&self, name: &str) -> Result<usize, Error> {
        self.uniform(name).map(|place| place.len())
    }

    fn uniform(&self, name: &str) -> Result<Range<usize>, Error> {
        let arguments = &self.arguments[..];
        let place =
            self.argument(name).map(|argument| argument.bytes.clone()).or_else(|| (self.shader.model.uniform)(name));
        place.filter(|place| self.given.get(place.clone()).is_some()).ok_or_else(|| match arguments {
            _ if name.parse::<usize>().is_ok() => {
                Error::new(SETTING, format!("there is no parameter {name}: the kernel has {}, from 0", arguments.len()))
            }
            [] => Error::new(SETTING, format!("there is no uniform called `{name}`")),
            _ => Error::unknown("parameter", name, arguments.iter().map(|argument| &argument.name[..])),
        })
    }

    /// Sets a parameter or uniforms, named as for [`Emulator::uniform_size`], to little-endian bytes.
    pub fn set_uniform(&mut self, name: &str, value: &[u8]) -> Result<(), Error> {
        self.declare(name, value.len());
        let place = self.uniform(name)?;
        if place.len() != value.len() {
            return Err(Error::new(SETTING, format!("`{name}` holds {} bytes, not {}", place.len(), value.len())));
        }
        self.given[place.clone()].fill(true);
        self.memory.uniforms[place].copy_from_slice(value);
        Ok(())
    }

    /// Makes a buffer, and puts its address in a `ptr` parameter or a pair of uniforms.
    pub fn add_buffer(&mut self, name: &str, contents: Vec<u8>) -> Result<(), Error> {
        let refuse = |why: &str| Error::new(SETTING, format!("`{name}` {why}"));
        self.declare(name, size_of::<u64>());
        if self.uniform_size(name)? != size_of::<u64>() {
            return Err(refuse("cannot hold an address: that takes a `ptr` parameter or a pair such as `u0_u1`"));
        }
        if self.buffer(name).is_some() {
            return Err(refuse("already has a buffer"));
        }
        let label = self.buffer_name(name);
        let address = self.memory.allocate(&label, contents).ok_or_else(|| refuse("finds no free address"))?;
        self.set_uniform(name, &address.to_le_bytes())
    }

    /// What a buffer holds now.
    pub fn buffer(&self, name: &str) -> Option<&[u8]> {
        self.memory.buffer(&self.buffer_name(name))
    }

    fn buffer_name(&self, name: &str) -> String {
        match self.argument(name).map_or(name, |argument| &argument.name) {
            number if number.starts_with(char::is_numeric) => format!("arg{number}"),
            name => name.into(),
        }
    }

    /// Loads registers, uniforms, memory and active lanes from JSON, on G13. The default grid is then one SIMD group,
    /// and the checks are off.
    pub fn load_state(&mut self, json: &[u8]) -> Result<(), Error> {
        let invalid = |why| Error::new(UNRUNNABLE, format!("the state is not valid: {why}"));
        self.start = Some(
            state::read(&gpuas_syntax::decode(json.into()), self.shader.model, &mut self.memory).map_err(invalid)?,
        );
        self.given.fill(true);
        Ok(())
    }

    /// The whole state of G13 after a run, as JSON, with the registers of the last SIMD group.
    pub fn state(&self) -> Option<String> {
        state::write(self.shader.model, self.end.as_ref()?, &self.memory)
    }

    /// Runs the grid. Returns the number of instructions executed, counted per SIMD group and not per lane.
    pub fn run(&mut self) -> Result<u64, Error> {
        self.debug(Debugging::default())
    }

    /// Like [`Emulator::run`], but calls `show` with each instruction's trace until it returns false.
    pub fn trace(&mut self, mut show: impl FnMut(&str) -> bool) -> Result<u64, Error> {
        self.debug(Debugging { trace: true, show: Some(&mut show), ..Debugging::default() })
    }

    /// As [`Emulator::run`], for gpuemu.
    #[doc(hidden)]
    pub fn debug(&mut self, debugging: Debugging) -> Result<u64, Error> {
        self.check_arguments()?;
        let grid = self.grid()?;
        let is_outside = |position: Option<[u32; 3]>, size: [u32; 3]| {
            position.is_some_and(|at| (0..3).any(|axis| at[axis] >= size[axis]))
        };
        if is_outside(debugging.thread, grid.size) || is_outside(debugging.threadgroup, grid.threadgroups()) {
            return Err(Error::new(SETTING, "the thread or threadgroup to trace is outside the grid"));
        }
        let steps = self.launch(grid, debugging);
        self.memory.end_loans();
        steps
    }

    fn launch(&mut self, grid: Grid, debugging: Debugging) -> Result<u64, Error> {
        let (shader, parameters) = (&self.shader, self.memory.uniforms[..self.parameter_bytes()].to_vec());
        // A kernel gets the threadgroup memory that it declares. Other code gets the maximum.
        let declared = self.declared_threadgroup_bytes().map(|bytes| bytes + self.added_threadgroup_bytes);
        let launch = Launch {
            machine: shader.machine,
            object: shader.object.as_deref(),
            image: &shader.image,
            kernel: shader.signature.as_ref().map(|signature| &signature.name[..]),
            entry: shader.entry,
            grid,
            threadgroup_bytes: declared.unwrap_or(shader.max_threadgroup_bytes()),
            parameters: &parameters,
        };
        let program = (shader.model.launch)(&launch, &mut self.memory).map_err(|why| Error::new(UNRUNNABLE, why))?;
        let dispatch = Dispatch {
            model: shader.model,
            machine: shader.machine,
            program: &*program,
            grid,
            threadgroup_bytes: launch.threadgroup_bytes,
            step_limit: self.step_limit,
            start: self.start.as_ref(),
            checks: self.checks && self.start.is_none(),
            workers: self.host_threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get),
        };
        let [needed, limit] = [dispatch.footprint(&self.memory), self.memory_limit.into()];
        if needed > limit {
            let [needed, limit] = [needed.div_ceil(1 << 20), limit >> 20];
            let error = Error::new(
                UNRUNNABLE,
                format!("the run may take {needed} MiB of memory, and the limit is {limit} MiB"),
            );
            return Err(error.note("`--max-memory` raises the limit, and `--fast` takes less"));
        }
        let mut watch = Watch::new(shader, &*program, debugging)?;
        let finished =
            dispatch.run(&mut self.memory, &mut watch).map_err(|failure| Places::new(shader).error(&failure))?;
        self.end = Some(finished.registers);
        Ok(finished.steps)
    }

    fn check_arguments(&self) -> Result<(), Error> {
        let unset = |place: &Range<usize>| self.given.get(place.clone()).is_none_or(|given| given.contains(&false));
        let describe = |argument: &Argument| match &argument.kind[..] {
            "" => format!("`{}` ({} bytes)", argument.name, argument.bytes.len()),
            kind => format!("`{}` ({kind})", argument.name),
        };
        let missing: Vec<String> =
            self.arguments.iter().filter(|argument| unset(&argument.bytes)).map(describe).collect();
        if missing.is_empty() {
            return Ok(());
        }
        Err(Error::new(SETTING, format!("the kernel needs a value for {}", missing.join(", "))))
    }

    fn grid(&self) -> Result<Grid, Error> {
        let model = self.shader.model;
        let declared = self.shader.signature.as_ref().and_then(|signature| signature.threadgroup);
        let declared = declared.filter(|_| self.start.is_none());
        let threadgroup = self.threadgroup.or(declared).unwrap_or([model.lanes as u32, 1, 1]);
        let grid = Grid { size: self.grid.unwrap_or(threadgroup), threadgroup, lanes: model.lanes as u32 };
        let threads: u128 = threadgroup.into_iter().map(u128::from).product();
        let fault = match declared {
            Some([x, y, z]) if [x, y, z] != threadgroup => {
                format!("the kernel is written for threadgroups of {x},{y},{z}")
            }
            _ if threads == 0 || grid.size.contains(&0) => "no side of a grid or threadgroup can be 0".into(),
            _ if threads > model.max_threadgroup_threads.into() => {
                format!("a threadgroup has at most {} threads, not {threads}", model.max_threadgroup_threads)
            }
            _ if grid.groups() > Grid::MOST_GROUPS => {
                format!("a grid has at most {} SIMD groups, not {}", Grid::MOST_GROUPS, grid.groups())
            }
            _ => return Ok(grid),
        };
        Err(Error::new(SETTING, fault))
    }
}
