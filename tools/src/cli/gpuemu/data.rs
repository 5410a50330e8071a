//! The parameters and buffers that the command line gives, and what it wants back.

use std::path::{Path, PathBuf};

use crate::{Emulator, Error};

use super::args::Args;
use super::npy::{self, Shape};
use super::numbers::Type;
use crate::cli::{self, USAGE, files};

/// The name, the type and the bytes of an `--expect`.
type Expectation<'a> = (&'a str, Type, Vec<u8>);

/// What was said about a buffer's bytes.
#[derive(Clone, Default)]
struct Layout {
    kind: Option<Type>,
    shape: Option<Shape>,
}

#[derive(Default)]
pub struct Data {
    /// By the name under which each was given.
    layouts: Vec<(String, Layout)>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

fn wrong(flag: &str, name: &str) -> impl Fn(String) -> Error + use<> {
    let start = format!("in `--{flag} {name}`");
    move |why| Error::new(USAGE, format!("{start}: {why}"))
}

pub fn add_threadgroup_memory(emulator: &mut Emulator, bytes: u64) -> Result<u32, Error> {
    emulator.add_threadgroup_memory(bytes.try_into().unwrap_or(u32::MAX))
}

impl Data {
    pub fn give(&mut self, args: &Args, emulator: &mut Emulator) -> Result<(), Error> {
        let mut given: Vec<_> =
            args.arg.iter().enumerate().map(|(index, text)| ("arg", index.to_string(), text)).collect();
        for (flag, assignments) in [("uniform", &args.uniform), ("buffer", &args.buffer)] {
            given.extend(assignments.iter().map(|(name, text)| (flag, name.clone(), text)));
        }
        // Code that declares no parameters gets them in order.
        given.sort_by_key(|(_, name, _)| name.parse().unwrap_or(usize::MAX));
        for (flag, name, text) in given {
            let wrong = wrong(flag, if flag == "arg" { text } else { &name });
            let is_pointer = flag == "arg" && (text.starts_with('@') || emulator.parameter_type(&name) == Some("ptr"));
            if let Some(bytes) = text.strip_prefix("shared:") {
                let address = add_threadgroup_memory(emulator, cli::parse_number(bytes).map_err(wrong)?)?;
                let size = emulator.uniform_size(&name).unwrap_or(4).min(8);
                emulator.set_uniform(&name, &u64::from(address).to_le_bytes()[..size])?;
            } else if flag == "buffer" || is_pointer {
                let (layout, bytes) = self.contents(text, wrong)?;
                emulator.add_buffer(&name, bytes)?;
                self.layouts.push((name, layout));
            } else {
                let (kind, values) = match (text.split_once(':'), emulator.parameter_type(&name)) {
                    (Some((kind, values)), _) => (Type::named(kind), values),
                    (None, Some(kind)) if kind != "ptr" => (Type::named(kind), &text[..]),
                    (None, _) => (Type::inferred(text, emulator.uniform_size(&name)?), &text[..]),
                };
                emulator.set_uniform(&name, &kind.and_then(|kind| kind.parse(values)).map_err(wrong)?)?;
            }
        }
        Ok(())
    }

    /// Reads the contents that `TYPE:VALUES` or `@FILE` gives.
    fn contents(&mut self, text: &str, wrong: impl Fn(String) -> Error) -> Result<(Layout, Vec<u8>), Error> {
        let Some(path) = text.strip_prefix('@').map(Path::new) else {
            let untyped = || wrong("expected TYPE:VALUES, such as `f32:1,2,3`, or @FILE".into());
            let (kind, values) = text.split_once(':').ok_or_else(untyped)?;
            let kind = Type::named(kind).map_err(&wrong)?;
            return Ok((Layout { kind: Some(kind), shape: None }, kind.parse(values).map_err(wrong)?));
        };
        self.files.push(path.into());
        let file = files::read(path)?;
        if !npy::is_named(path) {
            return Ok((Layout::default(), file));
        }
        let unreadable = |why| Error::new("E0855", format!("cannot read `{}`: {why}", path.display()));
        let (kind, shape, bytes) = npy::read(&file).map_err(unreadable)?;
        Ok((Layout { kind: Some(kind), shape: Some(shape) }, bytes.to_vec()))
    }

    /// For `NAME[:TYPE]`. The default type is the one that the buffer was given in.
    fn buffer<'a>(&self, emulator: &'a Emulator, flag: &str, request: &str) -> Result<(Layout, &'a [u8]), Error> {
        let (name, kind) = request.split_once(':').map_or((request, None), |(name, kind)| (name, Some(kind)));
        let bytes =
            emulator.buffer(name).ok_or_else(|| Error::new(USAGE, format!("no `--buffer` is called `{name}`")))?;
        // Compare the buffers themselves, since a parameter can be given by name or by number.
        let is_it = |(given, _): &&(String, Layout)| emulator.buffer(given).is_some_and(|own| std::ptr::eq(own, bytes));
        let given = self.layouts.iter().find(is_it).map(|(_, layout)| layout.clone()).unwrap_or_default();
        let kind = kind.map(Type::named).transpose().map_err(wrong(flag, name))?;
        Ok((Layout { kind: kind.or(given.kind), ..given }, bytes))
    }

    /// A line for each `--print`.
    pub fn printed(&self, args: &Args, emulator: &Emulator) -> Result<String, Error> {
        let line = |request: &String| {
            let (layout, bytes) = self.buffer(emulator, "print", request)?;
            Ok(layout.kind.unwrap_or(Type::WORD).show(bytes).map_err(wrong("print", name_in(request)))? + "\n")
        };
        args.print.iter().map(line).collect()
    }

    pub fn saved<'a>(&self, args: &'a Args, emulator: &Emulator) -> Result<Vec<(&'a Path, Vec<u8>)>, Error> {
        let file = |(request, path): &'a (String, String)| {
            let ((layout, bytes), path) = (self.buffer(emulator, "save", request)?, Path::new(path));
            let array = || npy::write(layout.kind.unwrap_or(Type::WORD), layout.shape.as_ref(), bytes);
            Ok((path, if npy::is_named(path) { array().map_err(wrong("save", request))? } else { bytes.to_vec() }))
        };
        args.save.iter().map(file).collect()
    }

    pub fn expected<'a>(&mut self, args: &'a Args, emulator: &Emulator) -> Result<Vec<Expectation<'a>>, Error> {
        let expectation = |(request, text): &'a (String, String)| {
            let (given, _) = self.buffer(emulator, "expect", request)?;
            let (layout, bytes) = self.contents(text, wrong("expect", request))?;
            let kind = layout.kind.or(given.kind).map_or_else(|| Type::named("x8"), Ok);
            Ok((name_in(request), kind.map_err(wrong("expect", request))?, bytes))
        };
        args.expect.iter().map(expectation).collect()
    }
}

fn name_in(request: &str) -> &str {
    request.split(':').next().unwrap_or(request)
}
