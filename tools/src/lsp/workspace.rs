//! The open documents, and which of them must be assembled again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gpuas_mc::Options;
use lsp_types::TextDocumentContentChangeEvent as Change;
use serde_json::{Value, json};

use super::analysis::{Analysis, View, identity};
use super::diagnostics;
use super::protocol::{TextDocument, apply, path_of};
use crate::{FileIncludes, Includes};

/// The codes for a name that the chosen target lacks, and for one that contradicts it.
const TARGET_CONFLICTS: [&str; 2] = ["E0351", "E0352"];

struct Document {
    path: PathBuf,
    version: Option<i64>,
    text: String,
    /// `None` if the document, or a file that it includes, has changed.
    analysis: Option<Analysis>,
}

pub struct Workspace {
    options: Options,
    folders: Vec<PathBuf>,
    documents: BTreeMap<String, Document>,
    /// The documents whose diagnostics in the editor may be stale.
    unpublished: BTreeSet<String>,
}

impl Workspace {
    pub fn new(options: Options, folders: &[PathBuf]) -> Self {
        let options = Options { definitions: true, instructions: true, labels: true, listing: true, ..options };
        Self { options, folders: folders.into(), documents: BTreeMap::new(), unpublished: BTreeSet::new() }
    }

    pub fn open(&mut self, TextDocument { uri, version, text }: TextDocument) {
        let path = identity(&path_of(&uri));
        self.documents.insert(uri.clone(), Document { path, version, text, analysis: None });
        self.touch(&uri);
    }

    pub fn change(&mut self, TextDocument { uri, version, .. }: TextDocument, changes: Vec<Change>) {
        let Some(document) = self.documents.get_mut(&uri) else { return };
        document.version = version;
        changes.into_iter().for_each(|change| apply(change, &mut document.text));
        self.touch(&uri);
    }

    pub fn close(&mut self, uri: &str) {
        self.touch(uri);
        self.documents.remove(uri);
    }

    /// Invalidates every analysis that depends on this document, and those that lack an included file.
    pub fn touch(&mut self, uri: &str) {
        let Some(path) = self.documents.get(uri).map(|document| document.path.clone()) else { return };
        let mut affected = BTreeSet::from([path.clone()]);
        for document in self.documents.values_mut() {
            let stale = document.analysis.take_if(|analysis| analysis.lacks_a_file || analysis.paths.contains(&path));
            affected.extend(stale.into_iter().flat_map(|analysis| analysis.paths));
        }
        self.republish(&affected);
    }

    fn republish(&mut self, paths: &BTreeSet<PathBuf>) {
        let affected = self.documents.iter().filter(|(_, document)| paths.contains(&document.path));
        self.unpublished.extend(affected.map(|(uri, _)| uri.clone()));
    }

    fn refresh(&mut self) {
        while let Some(uri) =
            self.documents.iter().find(|(_, document)| document.analysis.is_none()).map(|(uri, _)| uri.clone())
        {
            let analysis = self.analyse(&self.documents[&uri]);
            self.republish(&analysis.paths.iter().cloned().collect());
            self.documents.entry(uri).and_modify(|document| document.analysis = Some(analysis));
        }
    }

    fn analyse(&self, document: &Document) -> Analysis {
        let open = |path: &Path| {
            self.documents.values().find(|other| other.path == path).map(|other| other.text.clone().into_bytes())
        };
        let mut disk = FileIncludes::new(&self.folders);
        let mut lacks_a_file = false;
        let mut includes = |name: &str, from: &str| {
            let (path, saved) =
                disk.read(name, from).inspect_err(|_| lacks_a_file = true).map_err(|error| error.to_string())?;
            let contents = open(&identity(Path::new(&path))).unwrap_or(saved);
            Ok((path, contents))
        };
        let mut assemble = |options: &Options| {
            gpuas_mc::assemble(
                &document.path.to_string_lossy(),
                document.text.clone().into_bytes(),
                options,
                &mut includes,
            )
        };
        let mut assembly = assemble(&self.options);
        // One server sees sources for many targets, so a source that names another target overrides the command line.
        if assembly.diagnostics.iter().any(|found| TARGET_CONFLICTS.contains(&found.code)) {
            let alone = assemble(&Options { target: Default::default(), ..self.options.clone() });
            if alone.selection.is_some() {
                assembly = alone;
            }
        }
        Analysis::new(assembly, lacks_a_file)
    }

    /// A document that another includes is analysed in the context of the including document.
    pub fn view<'a>(&'a mut self, uri: &'a str) -> Option<View<'a>> {
        self.refresh();
        let own = self.documents.get(uri)?;
        let analyses = self.documents.values().filter_map(|document| document.analysis.as_ref());
        let includers = analyses.filter(|analysis| analysis.paths.contains(&own.path));
        let widest =
            includers.max_by_key(|analysis| (analysis.paths.len(), analysis.paths.first() == Some(&own.path)))?;
        View::new(widest, &own.path, uri)
    }

    /// The parameters of a `publishDiagnostics` for each document that needs one.
    pub fn fresh_diagnostics(&mut self) -> Vec<Value> {
        self.refresh();
        let unpublished = std::mem::take(&mut self.unpublished);
        let publish = |uri: String| {
            let version = self.documents.get(&uri).and_then(|document| document.version);
            let found = self.view(&uri).map_or_else(Vec::new, |view| diagnostics::all(&view));
            let mut parameters = json!({ "uri": uri, "diagnostics": found });
            if let Some(version) = version {
                parameters["version"] = version.into();
            }
            parameters
        };
        unpublished.into_iter().map(publish).collect()
    }
}
