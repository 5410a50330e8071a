//! The words that fit at the caret, judged from the text before it on its line.

use std::collections::HashSet;

use gpuas_mc::Meaning;
use gpuas_mc::backend::Selection;
use gpuas_mc::describe::Catalog;
use lsp_types::{CompletionItemKind as Kind, Position};
use serde_json::{Value, json};

use super::analysis::{View, is_name_character};
use crate::families::TARGETS;

/// The most items in one answer. The editor asks again as the word grows.
const MAX_ITEMS: usize = 2000;

struct Item {
    word: String,
    kind: Kind,
    detail: &'static str,
}

fn items<'a>(words: impl IntoIterator<Item = &'a str>, kind: Kind, detail: &'static str) -> impl Iterator<Item = Item> {
    words.into_iter().map(move |word| Item { word: word.to_owned(), kind, detail })
}

pub fn complete(view: &View, position: Position) -> Option<Value> {
    let caret = view.caret(position)?;
    let mut start = caret.word().start;
    let (before, typed) = caret.line[..caret.column].split_at(start);
    let statement = statement_in(view.assembly.selection, before)?;
    let first = statement.split_ascii_whitespace().next().unwrap_or_default();
    let mut found = match view.assembly.selection {
        _ if first == ".cpu" => {
            TARGETS.iter().flat_map(|target| items(target.cpus(), Kind::ENUM_MEMBER, target.name)).collect()
        }
        Some(chosen) if first == ".syntax" => items(chosen.target.syntaxes(), Kind::ENUM_MEMBER, "syntax").collect(),
        Some(chosen) if first == ".stage" => items(chosen.target.stages(), Kind::ENUM_MEMBER, "stage").collect(),
        _ if before.ends_with('#') || first.starts_with('.') => names(view, false).collect(),
        chosen if first.is_empty() && typed.starts_with('.') => directives(chosen),
        Some(chosen) => {
            let catalog = Catalog::of(chosen.machine);
            match typed
                .rfind('.')
                .and_then(|dot| Some((dot, mnemonic_in(chosen, &caret.line[start - statement.len()..start + dot])?)))
            {
                Some((dot, mnemonic)) if catalog.words(mnemonic).keys().any(|word| word.starts_with('.')) => {
                    start += dot;
                    modifiers(catalog, mnemonic).filter(|item| item.word.starts_with('.')).collect()
                }
                _ => in_instruction(view, chosen, statement),
            }
        }
        None => Vec::new(),
    };
    let typed = caret.line[start..caret.column].to_ascii_lowercase();
    let mut seen = HashSet::new();
    found.retain(|item| is_subsequence(&typed, &item.word) && seen.insert(item.word.clone()));
    let range = view.range_in_line(&caret, start..caret.column);
    let item = |Item { word, kind, detail }: &Item| json!({ "label": word, "kind": kind, "detail": detail, "textEdit": { "range": range, "newText": word } });
    Some(
        json!({ "isIncomplete": found.len() > MAX_ITEMS, "items": found.iter().take(MAX_ITEMS).map(item).collect::<Vec<_>>() }),
    )
}

/// Editors match loosely, so only what cannot match is left out.
fn is_subsequence(typed: &str, word: &str) -> bool {
    let mut letters = word.chars();
    typed.chars().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted)))
}

/// The part of `before` that is in the caret's statement, after its labels. None in a comment or a string.
fn statement_in(selection: Option<Selection>, before: &str) -> Option<&str> {
    let semicolon_comments = selection.is_some_and(|chosen| chosen.dialect().semicolon_comments);
    if before.contains("//") || semicolon_comments && before.contains(';') || before.matches('"').count() % 2 == 1 {
        return None;
    }
    let mut statement = before.rsplit(';').next()?.trim_ascii_start();
    while let Some(rest) = statement.trim_start_matches(is_name_character).strip_prefix(':') {
        statement = rest.trim_ascii_start();
    }
    Some(statement)
}

/// The first mnemonic in some text. A mnemonic that can also be a prefix, like envy's `exit`, yields to a later one.
fn mnemonic_in(chosen: Selection, text: &str) -> Option<&str> {
    let words = text.split(|character| !is_name_character(character)).filter_map(|word| word.split('.').next());
    let catalog = Catalog::of(chosen.machine);
    let mut mnemonics = words.filter(|word| catalog.has(word));
    let first = mnemonics.next()?;
    Some(if catalog.can_be_prefix(first) { mnemonics.next().unwrap_or(first) } else { first })
}

fn in_instruction(view: &View, chosen: Selection, statement: &str) -> Vec<Item> {
    let catalog = Catalog::of(chosen.machine);
    let first = statement.split_ascii_whitespace().next().unwrap_or_default();
    let is_operand = statement.contains('=') || names(view, true).any(|name| name.word == first);
    let mnemonic = mnemonic_in(chosen, statement);
    let mut found = Vec::new();
    if !is_operand && mnemonic.is_none_or(|word| catalog.can_be_prefix(word)) {
        let item = |(word, detail): (&str, _)| Item { word: word.to_owned(), kind: Kind::OPERATOR, detail };
        found.extend(catalog.mnemonics().into_iter().map(item).chain(names(view, true)));
    }
    if is_operand || mnemonic.is_some() {
        found.extend(
            mnemonic.into_iter().flat_map(|word| modifiers(catalog, word)).filter(|item| !item.word.starts_with('.')),
        );
        found.extend(names(view, false));
    }
    found
}

fn modifiers(catalog: Catalog, mnemonic: &str) -> impl Iterator<Item = Item> + use<> {
    catalog.words(mnemonic).into_iter().map(|(word, detail)| Item { word, kind: Kind::ENUM_MEMBER, detail })
}

fn directives(chosen: Option<Selection>) -> Vec<Item> {
    let own = chosen.into_iter().flat_map(|chosen| chosen.target.directive_names());
    let all = own
        .chain(gpuas_syntax::DIRECTIVES.iter().copied())
        .chain(gpuas_mc::directives(chosen.map(|chosen| chosen.dialect())));
    items(all, Kind::KEYWORD, "directive").collect()
}

/// The macros, or else the symbols and the names of registers.
fn names(view: &View, macros: bool) -> impl Iterator<Item = Item> {
    view.assembly.definitions.iter().filter_map(move |definition| {
        let (kind, detail) = match (definition.meaning, macros) {
            (Meaning::Macro { .. }, true) => (Kind::FUNCTION, "macro"),
            (Meaning::Kernel, false) => (Kind::FUNCTION, "kernel"),
            (Meaning::Label(_), false) => (Kind::REFERENCE, "label"),
            (Meaning::Value(_), false) => (Kind::CONSTANT, "value"),
            (Meaning::Register(_), false) => (Kind::VARIABLE, "register"),
            _ => return None,
        };
        // An envy local label is written without its owner's name.
        let word = if definition.name.starts_with("__") {
            view.assembly.sources.text(definition.span)
        } else {
            &definition.name
        };
        Some(Item { word: word.to_owned(), kind, detail })
    })
}
