//! Going to a definition, and the outline of a document.

use std::collections::HashSet;

use gpuas_mc::{Definition, Meaning};
use gpuas_syntax::source::Place;
use lsp_types::{Position, SymbolKind};
use serde_json::{Value, json};

use super::analysis::{Caret, View, is_name_character};

pub fn definition(view: &View, position: Position) -> Option<Value> {
    let caret = view.caret(position)?;
    let place = match defined_at(view, &caret) {
        Some(&Definition { meaning: Meaning::Include(file), .. }) => Place { file, range: 0..0 },
        Some(definition) => view.assembly.sources.place(definition.span)?,
        None => numeric_label(view, &caret)?,
    };
    Some(view.location(&place))
}

/// What the name or the included file at the caret stands for.
pub fn defined_at<'a>(view: &View<'a>, caret: &Caret) -> Option<&'a Definition> {
    let (definitions, sources) = (&view.assembly.definitions, &view.assembly.sources);
    let is_here = |definition: &&Definition| {
        matches!(definition.meaning, Meaning::Include(_))
            && view.local(definition.span).is_some_and(|place| place.range.contains(&caret.offset()))
    };
    let word = caret.word();
    let name = &caret.line[word.clone()];
    // `acc.reuse` is `acc`, unless a symbol has the longer name.
    let stems =
        name.rmatch_indices('.').filter(|&(dot, _)| word.start + dot >= caret.column).map(|(dot, _)| &name[..dot]);
    let here = sources.reading_order(view.file.span(caret.line_start + word.end..caret.line_start + word.end));
    let passed = definitions.partition_point(|definition| sources.reading_order(definition.span) < here);
    let mut names = std::iter::once(name).chain(stems).filter(|name| !name.is_empty());
    definitions.iter().find(is_here).or_else(|| names.find_map(|name| nearest(view, name, passed)))
}

/// The definition in effect after the first `passed` definitions, or else the next one. A label in the same scope takes
/// priority.
fn nearest<'a>(view: &View<'a>, name: &str, passed: usize) -> Option<&'a Definition> {
    let (before, after) = view.assembly.definitions.split_at(passed);
    // An envy local label has its owner's name before its own.
    let is_local = |definition: &Definition| view.assembly.sources.text(definition.span) != definition.name;
    let named = |definition: &&Definition| {
        definition.name == name
            || definition.name.ends_with(name) && view.assembly.sources.text(definition.span) == name
    };
    let in_scope = |definition: &&Definition| match definition.meaning {
        Meaning::Kernel => false,
        Meaning::Label(_) => !name.starts_with('_') || is_local(definition),
        _ => true,
    };
    let later_label =
        || after.iter().take_while(in_scope).find(named).filter(|found| matches!(found.meaning, Meaning::Label(_)));
    let earlier = before.iter().rev().take_while(in_scope).find(named);
    earlier.or_else(later_label).or_else(|| before.iter().rfind(named)).or_else(|| after.iter().find(named))
}

/// The `1:` that a `1b` or `1f` at the caret means. Such labels are no symbols, so the text is searched.
fn numeric_label(view: &View, caret: &Caret) -> Option<Place> {
    let word = &caret.line[caret.word()];
    let number = word.strip_suffix(['b', 'f']).filter(|digits| digits.parse::<u32>().is_ok())?;
    let text = view.file.text();
    let label = format!("{number}:");
    let starts_statement = |&at: &usize| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        !text[..at].ends_with(is_name_character)
            && (before.is_empty() || before.ends_with('\n') || before.len() < at && before.ends_with([':', ';']))
    };
    let mut labels = text.match_indices(&label).map(|(at, _)| at).filter(starts_statement);
    let at = if word.ends_with('f') {
        labels.find(|&at| at > caret.offset())
    } else {
        labels.take_while(|&at| at < caret.offset()).last()
    }?;
    view.local(view.file.span(at..at + number.len()))
}

pub fn symbols(view: &View) -> Value {
    let mut seen = HashSet::new();
    let symbol = |definition: &Definition| {
        let (kind, detail, whole) = match definition.meaning {
            Meaning::Kernel => (SymbolKind::FUNCTION, "kernel", definition.span),
            Meaning::Label(_) => (SymbolKind::KEY, "label", definition.span),
            Meaning::Value(_) | Meaning::Float(_) => (SymbolKind::CONSTANT, "value", definition.span),
            Meaning::Register(_) => (SymbolKind::VARIABLE, "register", definition.span),
            Meaning::Macro { whole } => (SymbolKind::OPERATOR, "macro", whole),
            Meaning::Include(_) => return None,
        };
        // A line in a repetition defines its name many times.
        let name = view
            .local(definition.span)
            .filter(|place| seen.insert(place.range.start) && !definition.name.trim().is_empty())?;
        let encloses = |whole: &Place| whole.range.start <= name.range.start && name.range.end <= whole.range.end;
        let whole = view.local(whole).filter(encloses).unwrap_or_else(|| name.clone());
        let (range, selection) = (view.range(&whole), view.range(&name));
        Some(
            json!({ "name": definition.name, "kind": kind, "detail": detail, "range": range, "selectionRange": selection }),
        )
    };
    view.assembly.definitions.iter().filter_map(symbol).collect()
}
