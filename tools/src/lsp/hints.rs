//! Inlay hints: the registers that gpuas chose, and the waits and control codes that it added.

use std::collections::BTreeMap;

use gpuas_syntax::source::Place;
use lsp_types::Range;
use serde_json::{Value, json};

use super::analysis::View;
use super::hover::run_name;

/// A line that is expanded many times has a hint for each expansion. At most this many different hints are shown.
const MOST_AT_A_PLACE: usize = 4;

pub fn hints(view: &View, range: Range) -> Value {
    let (assembly, mut found) = (view.assembly, BTreeMap::<(usize, bool), (Place, Vec<String>)>::new());
    let Some(machine) = assembly.selection.map(|selection| selection.machine) else { return json!([]) };
    let mut add = |place: Place, is_after: bool, text: &str| {
        let at = if is_after { place.range.end } else { place.range.start };
        let texts =
            &mut found.entry((at, is_after)).or_insert_with(|| (Place { range: at..at, ..place }, Vec::new())).1;
        if texts.len() <= MOST_AT_A_PLACE && !texts.iter().any(|known| known == text) {
            texts.push(text.into());
        }
    };
    for (place, register) in assembly.chosen.iter().filter_map(|&(span, register)| Some((view.local(span)?, register)))
    {
        add(place, true, &run_name(machine, register));
    }
    for (place, added) in assembly
        .listing
        .iter()
        .filter_map(|row| Some((row.added.as_ref().and(view.local(row.span))?, row.added.as_ref()?)))
    {
        add(place, false, added.trim_start_matches("control code "));
    }
    let hint = |((_, is_after), (place, mut texts)): ((usize, bool), (Place, Vec<String>))| {
        let position =
            Some(view.range(&place).start).filter(|position| (range.start..=range.end).contains(position))?;
        texts.get_mut(MOST_AT_A_PLACE).into_iter().for_each(|more| *more = "...".into());
        let label = if is_after { format!("={}", texts.join("|")) } else { texts.join("; ") };
        Some(json!({ "position": position, "label": label, "paddingRight": !is_after }))
    };
    found.into_iter().filter_map(hint).collect()
}
