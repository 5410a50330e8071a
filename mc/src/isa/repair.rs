//! Tries small edits that make a failed line match. They explain more than the position where matching stopped.

use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::tree::Text;

use super::matcher::Matcher;
use super::{Atom, Machine, Value};

/// The most modifiers for which all permutations are tried.
const MOST_MODIFIERS: usize = 6;

fn matches(machine: Machine, atoms: &[Atom], text: Text) -> bool {
    Matcher::default().search(machine, atoms, text)
}

/// Calls `visit` with each order of `atoms[range]`.
fn permute(atoms: &mut [Atom], range: std::ops::Range<usize>, visit: &mut dyn FnMut(&[Atom])) {
    if range.is_empty() {
        return visit(atoms);
    }
    for other in range.clone() {
        atoms.swap(range.start, other);
        permute(atoms, range.start + 1..range.end, visit);
        atoms.swap(range.start, other);
    }
}

/// For a line whose modifiers after the mnemonic are right in another order.
pub(super) fn modifier_order(machine: Machine, atoms: &[Atom], text: Text, mnemonic: usize) -> Option<Diagnostic> {
    let is_modifier = |atom: &&Atom| atom.value == Value::None && atom.mark == 0 && atom.word != 0;
    let count = atoms[mnemonic + 1..].iter().take_while(is_modifier).count();
    if !(2..=MOST_MODIFIERS).contains(&count) {
        return None;
    }
    let (run, mut orders) = (mnemonic + 1..mnemonic + 1 + count, Vec::new());
    let joint = if atoms[run.start].span.end == atoms[run.start + 1].span.start { "" } else { " " };
    permute(&mut atoms.to_vec(), run.clone(), &mut |changed| {
        if matches(machine, changed, text) {
            orders.push(changed[run.clone()].iter().map(|atom| atom.text(text)).collect::<Vec<_>>().join(joint));
        }
    });
    let span = atoms[run.start].span.to(atoms[run.end - 1].span);
    let error = Diagnostic::error("E0102", span, "these modifiers are in the wrong order");
    match &orders[..] {
        [] => None,
        [only] => Some(error.label(format!("write `{only}`")).fix(span, only)),
        // Some modifiers, such as types, mean something different in each order.
        [one, other, ..] => Some(error.label(format!("write `{one}` or `{other}`, whichever is meant"))),
    }
}

/// The word at `position` with the dot that it lacks, as in `SR_TIDX` or `SR_TID_X`.
pub(super) fn missing_dot(machine: Machine, atoms: &[Atom], text: Text, position: usize) -> Option<String> {
    let (written, span): (&str, Span) = (atoms[position].text(text), atoms[position].span);
    (1..written.len().min(64)).find_map(|cut| {
        let (stem, rest) = written.split_at_checked(cut)?;
        let suffix = format!(".{}", rest.trim_start_matches('_'));
        let words = [stem, &suffix].map(|word| Atom::new(Value::None, machine.isa.word(word), span));
        let changed = || [&atoms[..position], &words, &atoms[position + 1..]].concat();
        (words.iter().all(|atom| atom.word != 0) && matches(machine, &changed(), text))
            .then(|| [stem, &suffix].concat())
    })
}

/// Where commas are optional, `s1 -2` and `s1 (2)` are two operands each. This splits the sum or call that they were
/// lowered to. Returns false if the line has no such pair.
pub(super) fn part_operands(atoms: &mut Vec<Atom>, text: Text) -> bool {
    // Lowering moves the numbers of a sum to its end, which would exchange operands.
    if !atoms.iter().filter(|atom| atom.mark == 0).is_sorted_by_key(|atom| atom.span.start) {
        return false;
    }
    let (length, mut depth, mut position) = (atoms.len(), 0, 0);
    while let [mark, next, ..] = atoms[position..] {
        if let [register, open, number, close, ..] = atoms[position..]
            && matches!((register.value, number.value), (Value::Reg(_), Value::Int { .. } | Value::Symbolic(_)))
            && [open.mark, close.mark] == *b"()"
            && text.bytes(open.span) != b"("
        {
            atoms.splice(position + 1..position + 4, [number]);
            continue;
        }
        depth += i32::from(b"([{".contains(&mark.mark)) - i32::from(b")]}".contains(&mark.mark));
        let start = next.span.start;
        let is_sign = matches!(text.bytes(Span::new(start.saturating_sub(2), start)), [b' ' | b'\t', b'-']);
        let signed = match (mark.mark, next.value) {
            (b'+', Value::Int { .. } | Value::Symbolic(_)) => Some(next.value),
            (b'-', Value::Float(float)) => Some(Value::Float(float.negated())),
            _ => None,
        };
        if let Some(value) = signed.filter(|_| is_sign && depth == 0) {
            atoms.splice(position..position + 2, [Atom::new(value, 0, Span::new(start - 1, next.span.end))]);
        }
        position += 1;
    }
    atoms.len() < length
}
