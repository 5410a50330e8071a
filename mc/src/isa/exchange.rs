//! Suggests swapping two sources when that would make a line valid.

use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::tree::Text;

use super::matcher::Matcher;
use super::{Atom, Machine, Value};

/// Adds to `error` the line that computes the same, if the target knows of one and it has an encoding.
pub(super) fn advise(error: Diagnostic, machine: Machine, atoms: &[Atom], text: Text) -> Diagnostic {
    let Some((span, line)) = exchanged(machine, atoms, text) else { return error };
    error.note(format!("swap the sources: `{line}` computes the same")).fix(span, line)
}

fn exchanged(machine: Machine, atoms: &[Atom], text: Text) -> Option<(Span, String)> {
    let [written, operands @ .., first, second, end] = atoms else { return None };
    // With a word or a mark among them, an operand may be more than one atom.
    if operands.iter().chain([first, second]).any(|atom| atom.value == Value::None) {
        return None;
    }
    let mnemonic = (machine.isa.hooks.exchange?)(machine.chip, &written.text(text).to_ascii_lowercase())?;
    let operands = [operands, &[*second, *first]].concat();
    let changed = [&[written.respelled(machine.isa, &mnemonic)?], &operands[..], &[*end]].concat();
    Matcher::default().search(machine, &changed, text).then(|| {
        let operands: Vec<_> = operands.iter().map(|atom| atom.text(text)).collect();
        (written.span.to(second.span), format!("{mnemonic} {}", operands.join(", ")))
    })
}
