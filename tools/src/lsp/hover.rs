//! What a name stands for, or what an instruction does and how it is encoded here.

use gpuas_mc::describe::{Catalog, Instruction};
use gpuas_mc::isa::{Machine, Reg, Slot};
use gpuas_mc::{Definition, Meaning, Placed};
use lsp_types::Position;
use serde_json::{Value, json};

use super::analysis::{Caret, View};
use super::navigation::defined_at;
use crate::reference::text;
use crate::report::{self, Report};
use gpuas_mc::report::Loop;

/// The most encodings to show for a line that is expanded many times.
const MAX_ENCODINGS: usize = 8;

pub fn hover(view: &View, position: Position) -> Option<Value> {
    let caret = view.caret(position)?;
    let machine = view.assembly.selection?.machine;
    let word = caret.word();
    let sections = match defined_at(view, &caret) {
        Some(definition) if matches!(definition.meaning, Meaning::Macro { .. }) => {
            vec![meaning(view, machine, definition), encodings(view, &placed_at(view, &caret))]
        }
        Some(definition) => vec![meaning(view, machine, definition), figures(view, definition).unwrap_or_default()],
        None => instruction(view, machine, &caret)?,
    };
    let value = sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n");
    Some(json!({ "contents": { "kind": "markdown", "value": value }, "range": view.range_in_line(&caret, word) }))
}

/// Text that may be the user's, in a fence that it cannot close.
fn block(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// What the report says about the kernel or the loop that begins at a name.
fn figures(view: &View, definition: &Definition) -> Option<String> {
    let label = view.assembly.labels.iter().find(|label| label.span == definition.span)?;
    let report = Report::of(view.assembly, true)?;
    let text = report.kernels.iter().find_map(|kernel| {
        let is_here = |own: &&Loop| report.label(kernel, own).is_some_and(|found| found.span == label.span);
        let one_loop =
            || Some(format!("loop {}", report::text::one_loop(&report, kernel, kernel.loops.iter().find(is_here)?)));
        (kernel.name == definition.name).then(|| report::text::kernel(&report, kernel)).or_else(one_loop)
    });
    text.map(|text| block(&text))
}

/// Names a register range, even in a syntax that has no spelling for one.
pub fn run_name(machine: Machine, run: Reg) -> String {
    let [first, last] =
        [0, u16::from(run.count) - 1].map(|step| machine.register_name(Reg::new(run.class, run.index + step, 1)));
    Some(machine.register_name(run))
        .filter(|name| run.count == 1 || *name != first)
        .unwrap_or_else(|| format!("{first} to {last}"))
}

fn meaning(view: &View, machine: Machine, definition: &Definition) -> String {
    let name = &definition.name;
    block(&match definition.meaning {
        Meaning::Label(Some(address)) => format!("label {name} at {address:#x}"),
        Meaning::Label(None) => format!("label {name}"),
        Meaning::Value(Some(value @ 0..10)) => format!("{name} = {value}"),
        Meaning::Value(Some(value)) => format!("{name} = {value} ({value:#x})"),
        Meaning::Value(None) => format!("{name}, which is no plain number"),
        Meaning::Float(value) => format!("{name} = {value:?}"),
        Meaning::Register(register) => {
            let runs: Vec<_> =
                view.assembly.registers_named(register).into_iter().map(|run| run_name(machine, run)).collect();
            if runs.is_empty() {
                format!("{name}, a register with no number yet")
            } else {
                format!("{name} = {}", runs.join(", "))
            }
        }
        Meaning::Kernel => format!("kernel {name}"),
        Meaning::Macro { whole } => view.assembly.sources.text(whole).lines().next().unwrap_or_default().to_owned(),
        Meaning::Include(file) => view.assembly.sources.file(file).name().to_owned(),
    })
}

/// The instructions that were written around the caret, or that a macro call on its line made.
fn placed_at<'a>(view: &View<'a>, caret: &Caret) -> Vec<&'a Placed> {
    let sources = &view.assembly.sources;
    let line = caret.line_start..=caret.line_start + caret.line.len();
    let is_here = |placed: &&Placed| match view.local(placed.span) {
        Some(place) if line.contains(&place.range.start) => {
            (place.range.start..=place.range.end).contains(&caret.offset())
        }
        _ => sources
            .outermost_call(placed.span)
            .is_some_and(|call| view.holds(&call) && line.contains(&call.range.start)),
    };
    view.assembly.instructions.iter().filter(is_here).collect()
}

fn code<'a>(view: &View<'a>, placed: &Placed) -> &'a [u8] {
    view.assembly.object.sections.get(placed.section.0 as usize).map_or(&[], |section| section.bytes())
}

fn encodings(view: &View, placed: &[&Placed]) -> String {
    let line = |placed: &&Placed| {
        let bytes = code(view, placed).get(placed.offset as usize..)?.get(..placed.bytes.into())?;
        let hex: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let text = if placed.is_added { "(added by automatic mode)" } else { view.assembly.sources.text(placed.span) };
        Some(format!("{:#06x}  {}  {text}\n", placed.offset, hex.join(" ")))
    };
    let mut lines: String = placed.iter().take(MAX_ENCODINGS).filter_map(line).collect();
    if placed.len() > MAX_ENCODINGS {
        lines += &format!("and {} more", placed.len() - MAX_ENCODINGS);
    }
    if lines.is_empty() { lines } else { format!("Encoded here as:\n{}", block(&lines)) }
}

/// On a line that assembles, the instruction that it became; otherwise all that the word can mean.
fn instruction(view: &View, machine: Machine, caret: &Caret) -> Option<Vec<String>> {
    let word = caret.line[caret.word()].split('.').next().filter(|word| !word.is_empty())?;
    let catalog = Catalog::of(machine);
    let placed = placed_at(view, caret);
    let written = placed.iter().find(|placed| !placed.is_added);
    let decoded = written.and_then(|placed| match machine.fetch(code(view, placed), placed.offset as usize) {
        Slot::Word { word, .. } => machine.decode(word, placed.bytes.into()),
        _ => None,
    });
    let mut candidates = match catalog.lookup(word) {
        found if found.is_empty() => vec![catalog.instruction(decoded.as_ref()?.id)],
        found => found,
    };
    if let Some(decoded) = decoded {
        let own = catalog.instruction(decoded.id);
        if !own.forms.is_empty() {
            candidates = vec![own];
        }
    }
    let heading = |found: &Instruction| format!("**{}**: {}", text::heading(found), found.summary);
    Some(match &candidates[..] {
        [only] => vec![heading(only), only.notes.join(" "), encodings(view, &placed), block(&text::forms(only, false))],
        several => several.iter().flat_map(|found| [heading(found), block(&text::outline(found))]).collect(),
    })
}
