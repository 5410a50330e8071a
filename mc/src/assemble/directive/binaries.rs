//! The files of `.incbin`. Each is read once, however many parts of it are taken.

use std::collections::hash_map::Entry;

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::limits::SOURCE_BYTES;
use gpuas_syntax::{SourceMap, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{includer, load};
use crate::assemble::Includes;

#[derive(Default)]
pub(in crate::assemble) struct Binaries {
    paths: Vec<String>,
    /// Keyed by the name as written and the file that contains the directive.
    contents: FxHashMap<(String, String), Vec<u8>>,
    size: usize,
}

impl Binaries {
    pub fn read(&mut self, includes: Includes, sources: &SourceMap, name: String, span: Span) -> Result<&[u8]> {
        match self.contents.entry((name, includer(sources, span).into())) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(_) if self.size > SOURCE_BYTES => {
                Err(Diagnostic::error("E0335", span, "the files of `.incbin` are too large")
                    .label(format!("those before this one pass the limit of {} MiB", SOURCE_BYTES >> 20)))
            }
            Entry::Vacant(new) => {
                let (path, bytes) = load(includes, sources, &new.key().0, span)?;
                self.paths.push(path);
                self.size += bytes.len();
                Ok(new.insert(bytes))
            }
        }
    }

    /// The paths without duplicates, in the order in which they were read.
    pub fn into_paths(mut self) -> Vec<String> {
        let mut seen = FxHashSet::default();
        self.paths.retain(|path| seen.insert(path.clone()));
        self.paths
    }
}
