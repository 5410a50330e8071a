//! The message fields that the server reads, and conversions of LSP positions and URIs to offsets and paths.

use std::path::PathBuf;

use lsp_types::{Position, Range, TextDocumentContentChangeEvent as Change};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

/// The parameters of every message about a document. Each uses some of them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parameters {
    pub text_document: TextDocument,
    #[serde(default)]
    pub position: Position,
    #[serde(default)]
    pub range: Range,
    #[serde(default)]
    pub content_changes: Vec<Change>,
    #[serde(default)]
    pub context: serde_json::Value,
    #[serde(default)]
    pub new_name: String,
}

#[derive(Deserialize)]
pub struct TextDocument {
    pub uri: String,
    pub version: Option<i64>,
    #[serde(default)]
    pub text: String,
}

pub fn apply(change: Change, text: &mut String) {
    match change.range {
        Some(range) => {
            let start = offset(text, range.start);
            text.replace_range(start..offset(text, range.end).max(start), &change.text);
        }
        None => *text = change.text,
    }
}

/// A position past the end of its line, or of the text, means that end.
fn offset(text: &str, position: Position) -> usize {
    let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at);
    let starts = ends.filter(|&at| !text[at..].starts_with("\r\n")).map(|at| at + 1);
    let start = std::iter::once(0).chain(starts).nth(position.line as usize).unwrap_or(text.len());
    start + column(&text[start..], position.character)
}

/// The bytes that `units` UTF-16 code units take in the first line of `text`.
pub fn column(text: &str, units: u32) -> usize {
    let mut passed = 0;
    let stops = |&(_, character): &(usize, char)| {
        passed += character.len_utf16();
        passed > units as usize || matches!(character, '\n' | '\r')
    };
    text.char_indices().find(stops).map_or(text.len(), |(at, _)| at)
}

/// The path of a `file:` URI. Any other URI is used as a name.
pub fn path_of(uri: &str) -> PathBuf {
    let Some((_, path)) = uri.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file")) else {
        return uri.into();
    };
    // The host may be `localhost`, or be omitted with or without its two slashes.
    let mut local = ["//localhost", "//"].into_iter().filter_map(|host| path.strip_prefix(host));
    let path = local.find(|rest| rest.starts_with('/')).unwrap_or(path);
    let path = percent_decode_str(path).decode_utf8_lossy();
    // `file:///C:/a` is `C:/a`.
    path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

pub fn uri_of(path: &std::path::Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}
