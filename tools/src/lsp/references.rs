//! Where a name is used, and renaming it there.

use std::collections::{BTreeMap, BTreeSet};

use gpuas_mc::{Definition, Meaning};
use gpuas_syntax::source::Place;
use lsp_types::Position;
use serde_json::{Value, json};

use super::analysis::{Caret, View, is_name_character};
use super::navigation::defined_at;

/// A variable that is set again is still one name, so all its definitions count as the first.
fn identity(view: &View, definition: &Definition) -> Option<(String, usize)> {
    let is_variable = |definition: &Definition| matches!(definition.meaning, Meaning::Value(_) | Meaning::Float(_));
    let is_parameter = |definition: &Definition| {
        view.assembly.kernels.iter().flat_map(|kernel| &kernel.parameters).any(|own| own.span == definition.span)
    };
    if is_variable(definition) && !is_parameter(definition) {
        return Some((String::new(), 0));
    }
    let place = view.assembly.sources.place(definition.span)?;
    Some((view.uri(&place), place.range.start))
}

/// The definition of the name at a position, and each place where that name is written, with whether it is defined there.
fn occurrences<'a>(view: &View<'a>, position: Position) -> Option<(&'a Definition, Vec<(Place, bool)>)> {
    let definition =
        defined_at(view, &view.caret(position)?).filter(|found| !matches!(found.meaning, Meaning::Include(_)))?;
    let (sources, dialect) = (&view.assembly.sources, view.assembly.selection?.dialect());
    let name = if definition.name.ends_with(sources.text(definition.span)) {
        sources.text(definition.span)
    } else {
        &definition.name
    };
    let own = view
        .assembly
        .definitions
        .iter()
        .filter(|other| other.name == definition.name)
        .filter_map(|other| sources.place(other.span));
    let defining: BTreeSet<_> = own.map(|place| (view.uri(&place), place.range.start)).collect();
    let mut found = BTreeMap::new();
    for (id, file) in sources.files() {
        let text = gpuas_syntax::tree::Text { text: file.text(), base: 0 };
        let is_name = |written: &str| {
            written.strip_prefix(name).is_some_and(|rest| rest.is_empty() || dialect.suffixes && rest.starts_with('.'))
        };
        for start in gpuas_syntax::names(dialect, text)
            .into_iter()
            .filter(|&span| is_name(text.at(span)))
            .map(|span| span.start as usize)
        {
            let line = file.line_range(file.line_index(start))?;
            let caret = Caret {
                line: file.text()[line.clone()].trim_end_matches('\n'),
                line_start: line.start,
                column: start - line.start,
            };
            let meant = defined_at(&view.of_file(id), &caret).filter(|other| other.name == definition.name);
            if meant.is_some_and(|other| identity(view, other) == identity(view, definition)) {
                let place = Place { file: id, range: start..start + name.len() };
                found.insert((view.uri(&place), start), place);
            }
        }
    }
    Some((definition, found.into_iter().map(|(key, place)| (place, defining.contains(&key))).collect()))
}

pub fn references(view: &View, position: Position, with_definitions: bool) -> Option<Value> {
    let places =
        occurrences(view, position)?.1.into_iter().filter(|&(_, is_definition)| with_definitions || !is_definition);
    Some(places.map(|(place, _)| view.location(&place)).collect())
}

/// The error is a sentence for the user.
pub fn rename(view: &View, position: Position, new_name: &str) -> Result<Value, String> {
    let (definition, places) = occurrences(view, position).ok_or("this is no name that the source defines")?;
    let machine = view.assembly.selection.ok_or("the source has no target")?.machine;
    if !places.iter().any(|&(_, is_definition)| is_definition) {
        return Err(format!(
            "`{}` is made by a macro or a pattern, and is not written where it is defined",
            definition.name
        ));
    }
    if !new_name.chars().all(is_name_character)
        || new_name.starts_with(|first: char| first.is_ascii_digit())
        || new_name.is_empty()
    {
        return Err(format!("`{new_name}` cannot be a name"));
    }
    let is_register = machine.register(new_name.as_bytes()).or(machine.register_file(new_name)).is_some();
    if is_register
        || machine.is_mnemonic(new_name)
        || view.assembly.definitions.iter().any(|other| other.name == new_name)
    {
        return Err(format!("`{new_name}` has a meaning already"));
    }
    let mut changes: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for (place, _) in places {
        changes.entry(view.uri(&place)).or_default().push(json!({ "range": view.range(&place), "newText": new_name }));
    }
    Ok(json!({ "changes": changes }))
}
