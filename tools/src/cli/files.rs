//! Reading inputs and writing outputs, so that a failed run leaves an older output as it was.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::Error;

use super::staging::Staged;

/// Spans are 32 bits wide, and an endless device must not fill the memory.
const MAX_INPUT: u64 = 1 << 30;
const MAX_LINKS: usize = 40;

pub trait Contents: FnOnce(&mut dyn Write) -> io::Result<()> {}

impl<F: FnOnce(&mut dyn Write) -> io::Result<()>> Contents for F {}

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call an input.
pub fn input_name(path: &Path) -> String {
    if is_standard(path) { "<stdin>".into() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let bytes = if is_standard(path) {
        read_bounded(io::stdin().lock(), 0, |_| Ok(Vec::new()))
    } else {
        File::open(path).and_then(|file| read_bounded(&file, file.metadata()?.len(), |size| read_start(&file, size)))
    };
    bytes.map_err(|error| Error::new("E1001", format!("cannot read `{}`: {}", input_name(path), reason(&error))))
}

/// `start` may read the first bytes in a quicker way, given the size that is expected.
fn read_bounded(
    input: impl Read,
    expected: u64,
    start: impl FnOnce(usize) -> io::Result<Vec<u8>>,
) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("it is larger than 1 GiB");
    if expected > MAX_INPUT {
        return Err(too_large());
    }
    let mut bytes = start(expected as usize)?;
    bytes.try_reserve_exact(expected as usize + 1 - bytes.len())?;
    input.take(MAX_INPUT - bytes.len() as u64).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == MAX_INPUT { Err(too_large()) } else { Ok(bytes) }
}

/// Reads a large file on several threads, because the page faults of one would take a tenth of the whole run.
#[cfg(unix)]
fn read_start(mut file: &File, size: usize) -> io::Result<Vec<u8>> {
    use std::io::{Seek, SeekFrom};
    use std::os::unix::fs::FileExt;
    use std::sync::Mutex;

    const PIECE_BYTES: usize = 1 << 20;
    if size < 2 * PIECE_BYTES {
        return Ok(Vec::new());
    }
    // The spare byte lets the caller find the end without moving the others.
    let mut bytes = vec![0; size + 1];
    bytes.pop();
    let pieces: Vec<_> = (0..).step_by(PIECE_BYTES).zip(bytes.chunks_mut(PIECE_BYTES).map(Mutex::new)).collect();
    let read = |_: &mut (), (offset, piece): &(u64, Mutex<&mut [u8]>)| {
        file.read_exact_at(&mut piece.lock().expect("only one thread takes each piece"), *offset)
    };
    gpuas_mc::parallel::map(&pieces, true, || (), read).into_iter().collect::<io::Result<()>>()?;
    file.seek(SeekFrom::Start(size as u64))?;
    Ok(bytes)
}

#[cfg(not(unix))]
fn read_start(_: &File, _: usize) -> io::Result<Vec<u8>> {
    Ok(Vec::new())
}

/// Writes all of `outputs`. No file is replaced until everything has been written in full, and none
/// that is among the `inputs`.
pub fn write(outputs: &[(&Path, &[u8])], inputs: &[&Path]) -> Result<(), Error> {
    let outputs = outputs.iter().map(|&(path, bytes)| (path, move |out: &mut dyn Write| out.write_all(bytes)));
    write_with(outputs, inputs)
}

/// The same for contents that are made as they are written.
pub fn write_with<'a>(
    outputs: impl IntoIterator<Item = (&'a Path, impl Contents)>,
    inputs: &[&Path],
) -> Result<(), Error> {
    let mut staged: Vec<(Staged, &Path)> = Vec::new();
    let mut streams = Vec::new();
    for (path, contents) in outputs {
        let failed = |error| write_error(path, &error);
        let existing = fs::metadata(path).ok().filter(|_| !is_standard(path));
        if is_standard(path) || existing.as_ref().is_some_and(|file| !file.is_file()) || names_descriptor(path) {
            streams.push((path, contents));
            continue;
        }
        if existing.is_some() && inputs.iter().any(|input| same_file(input, path)) {
            return Err(failed(io::Error::other("it is also an input")));
        }
        let destination = resolve(path).map_err(failed)?;
        if staged.iter().any(|(other, _)| other.destination == destination) {
            return Err(failed(io::Error::other("two outputs have this name")));
        }
        let mut new = Staged::new(destination).map_err(failed)?;
        contents(&mut new.file).map_err(failed)?;
        staged.push((new, path));
    }
    for (path, contents) in streams {
        write_stream(path, contents).map_err(|error| write_error(path, &error))?;
    }
    let mut named = Vec::new();
    for (file, path) in staged {
        named.push((file.name().map_err(|error| write_error(path, &error))?, path));
    }
    named.into_iter().try_for_each(|(file, path)| file.replace().map_err(|error| write_error(path, &error)))
}

/// `/dev/stdout` may lead to a regular file, which the shell has open and which must not be replaced.
fn names_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix))
}

fn write_stream(path: &Path, contents: impl Contents) -> io::Result<()> {
    if is_standard(path) {
        let mut out = io::stdout().lock();
        contents(&mut out)?;
        out.flush()
    } else {
        contents(&mut OpenOptions::new().append(true).open(path)?)
    }
}

/// Follows symbolic links, dangling ones too, so that the file is replaced and the link stays.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg(unix)]
fn same_file(input: &Path, output: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let input = identity(if is_standard(input) { Path::new("/dev/stdin") } else { input });
    input.is_some() && input == identity(output)
}

#[cfg(not(unix))]
fn same_file(input: &Path, output: &Path) -> bool {
    matches!((fs::canonicalize(input), fs::canonicalize(output)), (Ok(a), Ok(b)) if a == b)
}

fn write_error(path: &Path, error: &io::Error) -> Error {
    let name = if is_standard(path) { "standard output".into() } else { format!("`{}`", path.display()) };
    let code = if error.kind() == io::ErrorKind::BrokenPipe { super::CLOSED_PIPE } else { "E1002" };
    Error::new(code, format!("cannot write {name}: {}", reason(error)))
}

/// The operating system's message, without Rust's "(os error 2)" suffix.
fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}
