//! Replaces a file atomically.
//!
//! The new file has no name while it is written, so a run that is interrupted or killed leaves nothing behind.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

pub struct Staged {
    pub file: File,
    pub destination: PathBuf,
}

/// A finished file under a temporary name.
pub struct Named {
    path: TempPath,
    destination: PathBuf,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl Staged {
    pub fn new(destination: PathBuf) -> io::Result<Self> {
        let folder = folder_of(&destination);
        let file = system::create_unnamed(folder).or_else(|_| tempfile::tempfile_in(folder))?;
        Ok(Self { file, destination })
    }

    pub fn name(mut self) -> io::Result<Named> {
        let create = |path: &Path| system::link(&self.file, path).or_else(|_| copy(&mut self.file, path));
        let path = tempfile::Builder::new().prefix(".gpuas-").make_in(folder_of(&self.destination), create)?;
        let path = path.into_temp_path();
        if let Ok(existing) = fs::metadata(&self.destination) {
            fs::set_permissions(&path, existing.permissions())?;
        }
        Ok(Named { path, destination: self.destination })
    }
}

/// For a file system that cannot give an open file a name.
fn copy(file: &mut File, path: &Path) -> io::Result<()> {
    file.rewind()?;
    let mut copy = OpenOptions::new().write(true).create_new(true).open(path)?;
    io::copy(file, &mut copy).map(drop).inspect_err(|_| _ = fs::remove_file(path))
}

impl Named {
    pub fn replace(self) -> io::Result<()> {
        // Renaming over a file makes ext4 write the new one out at once, which shows in the start-up time.
        // An exchange is as atomic, and dropping the path then removes the old contents.
        system::exchange(&self.path, &self.destination)
            .or_else(|_| self.path.persist(&self.destination).map_err(|failure| failure.error))
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};

    use super::{File, Path, io};

    pub fn create_unnamed(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let open = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, open, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
        Ok(rustix::fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{File, Path, io};

    pub fn create_unnamed(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
