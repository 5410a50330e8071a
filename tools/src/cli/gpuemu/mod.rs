//! The gpuemu program.

mod args;
mod data;
mod expect;
mod npy;
mod numbers;
mod progress;

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::cli::{self, USAGE, files};
use crate::programs::{Debugging, Notation};
use crate::{Assembler, Emulator, Error, FileIncludes, Object};
use args::Args;
use clap::{CommandFactory, Parser};
use data::Data;
use numbers::Type;
use progress::Progress;

/// Runs the program with a command line, and returns the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let args = Args::parse_from(cli::arguments(arguments, &["mcpu", "mattr", "triple"]));
    args.messages.finish(run(&args))
}

fn run(args: &Args) -> Result<(), Error> {
    if let Some(what) = args.generate {
        return what.print(Args::command());
    }
    let path = args.input.as_deref().unwrap_or(Path::new("-"));
    let target = args.target.target()?;
    let input = files::read(path)?;
    let mut includes = FileIncludes::new(&args.source.include);
    let object;
    let mut emulator = if args.raw {
        Emulator::from_code(&target, &input)?
    } else if input.starts_with(b"\x7fELF") {
        Emulator::from_elf(&target, &input, args.kernel.as_deref())?
    } else {
        object = assemble(args, Assembler::new(target), path, input, &mut includes)?;
        Emulator::new(&object, args.kernel.as_deref())?
    };
    configure(args, &mut emulator)?;
    let mut data = Data::default();
    data.give(args, &mut emulator)?;
    // Finds a wrong name or type before the run.
    data.printed(args, &emulator)?;
    data.saved(args, &emulator)?;
    let expected = data.expected(args, &emulator)?;
    execute(args, &mut emulator)?;
    for (name, kind, bytes) in expected {
        let compared =
            args.tolerance.unwrap_or_default().compare(name, kind, &bytes, emulator.buffer(name).unwrap_or_default());
        compared.map_err(|why| Error::new("E0860", why))?;
    }

    let (numbers, saved) = (data.printed(args, &emulator)?, data.saved(args, &emulator)?);
    let stateless = || Error::new(USAGE, "this target has no state files");
    let state = args.dump_state.as_ref().map(|_| emulator.state().ok_or_else(stateless)).transpose()?;
    let mut outputs = vec![(Path::new("-"), numbers.as_bytes())];
    outputs.extend(saved.iter().map(|(path, bytes)| (*path, &bytes[..])));
    outputs.extend(args.dump_state.as_deref().zip(state.as_deref().map(str::as_bytes)));
    let inputs = data.files.iter().chain(&args.state).chain(includes.files()).map(PathBuf::as_path);
    files::write(&outputs, &inputs.chain([path]).collect::<Vec<_>>())
}

fn assemble(
    args: &Args,
    assembler: Assembler,
    path: &Path,
    source: Vec<u8>,
    includes: &mut FileIncludes,
) -> Result<Object, Error> {
    let assembler = args.source.define(assembler);
    let assembler = args.warnings.iter().map(String::as_str).try_fold(assembler, Assembler::warnings)?;
    let object = assembler.statements(true).assemble_with(&files::input_name(path), source, includes)?;
    args.messages.report(object.warnings());
    Ok(object)
}

fn configure(args: &Args, emulator: &mut Emulator) -> Result<(), Error> {
    if let Some(path) = &args.state {
        emulator.load_state(&files::read(path)?)?;
    }
    if let Some(threads) = args.grid {
        emulator.set_grid(threads);
    }
    if let Some(threads) = args.threadgroup {
        emulator.set_threadgroup(threads);
    }
    emulator.set_step_limit(args.max_steps);
    emulator.set_memory_limit(args.max_memory.saturating_mul(1 << 20));
    emulator.set_checks(!args.fast);
    if let Some(threads) = args.jobs {
        emulator.set_host_threads(threads);
    }
    args.shared_bytes.map_or(Ok(()), |bytes| data::add_threadgroup_memory(emulator, bytes).map(drop))
}

fn execute(args: &Args, emulator: &mut Emulator) -> Result<(), Error> {
    let is_limited = args.trace_thread.is_some() || args.trace_threadgroup.is_some() || args.trace_type.is_some();
    let trace = args.trace || is_limited && args.breakpoints.is_empty();
    // The name of a register range, such as `v[0:1]`, has a colon too.
    let typed =
        |request| str::rsplit_once(request, ':').and_then(|(name, kind)| Some((name, Some(Type::named(kind).ok()?))));
    let shown: Vec<_> = args.show.iter().map(|request| typed(request).unwrap_or((request, None))).collect();
    let mut progress = Progress::on_terminal().filter(|_| !trace && args.breakpoints.is_empty());
    let (mut log, start) = (BufWriter::new(std::io::stderr()), Instant::now());
    let steps = emulator.debug(Debugging {
        trace,
        breakpoints: &args.breakpoints,
        shown: shown.iter().map(|(name, kind)| (*name, notation(kind))).collect(),
        thread: args.trace_thread,
        threadgroup: args.trace_threadgroup,
        notation: notation(&args.trace_type),
        show: Some(&mut |lines| log.write_all(lines.as_bytes()).is_ok()),
        progress: Some(&mut |done, total| progress.iter_mut().for_each(|progress| progress.show(done, total))),
    })?;
    drop(progress);
    if args.stats {
        let seconds = start.elapsed().as_secs_f64();
        let _ = writeln!(log, "{steps} instructions in {seconds:.3} s, {:.0} a second", steps as f64 / seconds);
    }
    Ok(())
}

fn notation(kind: &Option<Type>) -> Option<&dyn Notation> {
    kind.as_ref().map(|kind| kind as &dyn Notation)
}
