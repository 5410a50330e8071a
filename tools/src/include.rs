//! Where `.include` and `.incbin` find their files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// Supplies the files that a source names. The library reads no files by itself.
///
/// A closure that maps a name to the file's contents also works:
///
/// ```
/// use gpuas::{Assembler, Target};
///
/// let mut includes = |name: &str| (name == "exit.s").then(|| b"s_endpgm\n".to_vec());
/// let object = Assembler::new(Target::new().cpu("gfx600")).assemble_with("k.s", ".include \"exit.s\"", &mut includes)?;
/// assert_eq!(object.section(".text").unwrap().bytes(), [0x00, 0x00, 0x81, 0xbf]);
/// # Ok::<(), gpuas::Error>(())
/// ```
pub trait Includes {
    /// Finds the file `name`, which the file `from` includes. Returns the name to use in messages, and the contents.
    fn read(&mut self, name: &str, from: &str) -> io::Result<(String, Vec<u8>)>;
}

impl<F: FnMut(&str) -> Option<Vec<u8>>> Includes for F {
    fn read(&mut self, name: &str, _from: &str) -> io::Result<(String, Vec<u8>)> {
        Ok((name.into(), self(name).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such file"))?))
    }
}

/// Reads includes from disk: beside the including file, then in the current folder, then in each given folder.
#[derive(Clone, Debug, Default)]
pub struct FileIncludes {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
}

impl FileIncludes {
    /// Takes the folders that `-I` would name.
    pub fn new(folders: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { folders: folders.into_iter().map(Into::into).collect(), files: Vec::new() }
    }

    /// The files read so far, each once, for a build system's dependencies.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}

impl Includes for FileIncludes {
    fn read(&mut self, name: &str, from: &str) -> io::Result<(String, Vec<u8>)> {
        let here = Path::new("");
        let folders = [Path::new(from).parent().unwrap_or(here), here].into_iter();
        let mut paths = folders.chain(self.folders.iter().map(PathBuf::as_path)).map(|folder| folder.join(name));
        let path = paths.find(|path| path.exists() && !path.is_dir()).ok_or_else(|| {
            let places = if self.folders.is_empty() { "or in the current folder" } else { "or on the include path" };
            io::Error::new(io::ErrorKind::NotFound, format!("no such file beside `{from}` {places}"))
        })?;
        let contents = read_regular(&path)?;
        let name = path.display().to_string();
        if !self.files.contains(&path) {
            self.files.push(path);
        }
        Ok((name, contents))
    }
}

/// Reads only regular files, because a device or a pipe could block for ever or never end.
fn read_regular(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > gpuas_syntax::limits::SOURCE_BYTES as u64 {
        return Err(io::Error::other(gpuas_syntax::source::TooLarge));
    }
    let mut contents = Vec::new();
    contents.try_reserve_exact(metadata.len() as usize)?;
    File::open(path)?.take(metadata.len()).read_to_end(&mut contents)?;
    Ok(contents)
}
