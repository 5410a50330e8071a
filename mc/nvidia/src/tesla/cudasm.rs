//! Normalises a cudasm line to the one form that the tables describe.

use gpuas_mc::isa::tables::Row;
use gpuas_mc::isa::{Atom, Machine};
use gpuas_syntax::tree::Text;

use super::table::{syntax, tag};

/// cudasm takes modifiers and types in any order, and one type for all operands or one for each.
///
/// `@$p0.eq add.u32.u32.u32.sat.end $r0, s[4], $r1` becomes `.end @$p0.eq add.sat.u32 $r0, .u32 s[4], $r1`.
/// Where the tables say that the operands differ in type, each type moves in front of its operand.
pub(super) fn normalize(atoms: &mut Vec<Atom>, text: Text, machine: &Machine) {
    if machine.syntax != syntax::CUDASM {
        return;
    }
    let word = |atom: &Atom| atom.text(text);
    let is_name = |atom: &Atom| word(atom).starts_with(|first: char| first.is_ascii_alphabetic());
    let Some(mut mnemonic) = atoms.iter().position(is_name) else { return };
    let operands = sort_suffixes(atoms, text, machine, mnemonic + 1);
    if atoms[mnemonic + 1..operands].first().is_some_and(|atom| is_prefix(machine, atom)) {
        atoms[..mnemonic + 2].rotate_right(1);
        mnemonic += 1;
    }
    let types = operands - atoms[mnemonic + 1..operands].iter().filter(|atom| is_type(word(atom))).count();
    if types < operands {
        let tags = |row: &Row| machine.isa.tag_sets[usize::from(row.tags)];
        let spread = machine.readers(atoms[mnemonic].word).any(|row| tags(row) & tag::TYPED_OPERANDS != 0);
        place_types(atoms, text, types..operands, spread);
    }
}

fn is_prefix(machine: &Machine, atom: &Atom) -> bool {
    machine.spelling().before_mnemonic.contains(&atom.word)
}

/// Puts prefixes first and types last, and drops a modifier that is repeated. Gives the place after them all.
fn sort_suffixes(atoms: &mut Vec<Atom>, text: Text, machine: &Machine, start: usize) -> usize {
    let word = |atom: &Atom| atom.text(text);
    let end = start + atoms[start..].iter().take_while(|atom| is_suffix(word(atom))).count();
    atoms[start..end].sort_by_key(|atom| match word(atom) {
        name if is_prefix(machine, atom) => (0, name),
        name if is_type(name) => (2, ""),
        name => (1, name),
    });
    let mut kept = start;
    for at in start..end {
        if is_type(word(&atoms[at])) || word(&atoms[at]) != word(&atoms[kept - 1]) {
            atoms[kept] = atoms[at];
            kept += 1;
        }
    }
    atoms.drain(kept..end);
    kept
}

/// No instruction has more.
const MOST_OPERANDS: usize = 4;

fn place_types(atoms: &mut Vec<Atom>, text: Text, written: std::ops::Range<usize>, spread: bool) {
    let word = |atom: &Atom| atom.text(text);
    if written.len() > MOST_OPERANDS {
        return;
    }
    let mut types = [atoms[written.start]; MOST_OPERANDS];
    types[..written.len()].copy_from_slice(&atoms[written.clone()]);
    let count = 1 + atoms[written.end..].iter().filter(|atom| word(atom) == ",").count();
    let alike = types.iter().all(|atom| word(atom) == word(&types[0]));
    let spread = spread && written.len() <= 2;
    let kept = match (spread, alike && written.len() == count) {
        (true, _) => 0,
        (false, true) => 1,
        (false, false) => written.len(),
    };
    let mut at = written.start + kept;
    atoms.drain(at..written.end);

    let mut operand = 0;
    let mut starts_operand = true;
    while at < atoms.len() && operand < MOST_OPERANDS {
        let atom = atoms[at];
        let is_shared = word(&atom) == "s" && atoms.get(at + 1).is_some_and(|next| word(next) == "[");
        let before_operand = (spread && starts_operand && operand < 2).then_some(types[operand]);
        // If no `s[...]` can stand here, the error belongs at the `s` and not at the type.
        let mut access = types[operand];
        access.span = atom.span;
        for copy in before_operand.into_iter().chain(is_shared.then_some(access)) {
            atoms.insert(at, copy);
            at += 1;
        }
        starts_operand = word(&atom) == ",";
        operand += usize::from(starts_operand);
        at += 1;
    }
}

fn is_suffix(word: &str) -> bool {
    word.starts_with('.')
}

pub(super) fn is_type(word: &str) -> bool {
    matches!(word.as_bytes(), [b'.', b'b' | b'u' | b's' | b'f', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit))
}
