use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use gpuas_tests::program;
use tempfile::TempDir;

/// A temporary folder to run programs in.
pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for (name, contents) in files {
            sandbox.write(name, contents);
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `line` is one of our programs and its arguments, split at blanks.
    pub fn run(&self, line: &str, stdin: impl AsRef<[u8]>) -> Run {
        let mut words = line.split_whitespace();
        self.start(program(words.next().unwrap()).args(words), stdin)
    }

    pub fn start(&self, command: &mut Command, stdin: impl AsRef<[u8]>) -> Run {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_ref()).unwrap();
        input.rewind().unwrap();
        let output = command.current_dir(&self.0).stdin(input).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Run { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr }
    }
}

impl Run {
    #[track_caller]
    pub fn bytes(self) -> Vec<u8> {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn text(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, status: i32, words: &str) {
        assert!(self.status == status && self.stdout.is_empty() && self.stderr.contains(words), "{self:?}");
    }
}

/// Runs one of our programs in an empty folder.
pub fn run(line: &str, stdin: impl AsRef<[u8]>) -> Run {
    Sandbox::new(&[]).run(line, stdin)
}

/// The fenced blocks of a Markdown text: what follows the opening fence, and the contents.
pub fn blocks(markdown: &str) -> Vec<(&str, String)> {
    let mut lines = markdown.lines();
    let mut blocks = Vec::new();
    while let Some(line) = lines.next() {
        let Some(info) = line.trim_start().strip_prefix("```") else { continue };
        let indent = &line[..line.len() - line.trim_start().len()];
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks.push((info, body.flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"]).collect()));
    }
    blocks
}

/// The files under a folder, at any depth, in order.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}
