//! Advice for mnemonics and modifiers from other generations and other assemblers.

mod advice;
mod later;
mod renamed;

use gpuas_mc::backend::Missing;
use gpuas_mc::isa::{Chip, Machine};
pub use later::chip_of_flags;

use super::mnemonics::split_encoding;
use super::table::ISA;

/// Why the chip lacks a mnemonic or a modifier, or some form of a mnemonic.
pub fn missing(chip: &Chip, word: &str) -> Option<Missing> {
    let machine = Machine::of(&ISA, &ISA.chips_in_every_mode[usize::from(chip.index)]);
    let is_own = |mnemonic: &str| machine.has_forms(ISA.word(mnemonic));
    let word = word.to_ascii_lowercase();
    let (name, encoding) = split_encoding(&word);
    let is_among =
        |patterns: &str| patterns.split_whitespace().any(|pattern| matches(pattern, name) || matches(pattern, &word));
    let advice = |table| advice_for(chip, table, is_among).map(Missing::because);
    if is_own(&word) {
        return advice(advice::CHANGED);
    }
    if is_own(name) && matches!(encoding, "_e32" | "_e64") {
        let own = own_spelling(machine, name).map(|own| format!("{own}{encoding}")).filter(|full| is_own(full))?;
        return Some(Missing { why: format!("with this ending it is called `{own}`"), renamed: Some(own) });
    }
    let mut rows = renamed::RENAMED.iter().filter(|row| row.generations.contains(&chip.generation));
    let listed =
        rows.find_map(|row| Some((row.own_name(name).filter(|own| own != name && is_own(own))?, row.difference)));
    if let Some((own, difference)) =
        listed.or_else(|| Some((own_spelling(machine, name).filter(|_| !is_own(name))?.into(), "")))
    {
        let renamed = Some(format!("{own}{encoding}")).filter(|full| difference.is_empty() && is_own(full));
        let comma = if difference.is_empty() { "" } else { ", " };
        return Some(Missing {
            why: format!("{} has `{own}`{comma}{difference}", ISA.generation_name(chip.generation)),
            renamed,
        });
    }
    advice(advice::LACKING).or_else(|| {
        let is_later = !machine.is_mnemonic(name) && is_among(later::MNEMONICS);
        is_later.then(|| Missing::because("this instruction starts with gfx1250, which is not supported"))
    })
}

pub fn misplaced(chip: &Chip, word: &str) -> Option<&'static str> {
    advice_for(chip, advice::MISPLACED, |patterns| patterns.split_whitespace().any(|pattern| matches(pattern, word)))
}

fn advice_for(chip: &Chip, table: advice::Table, fits: impl Fn(&str) -> bool) -> Option<&'static str> {
    let found =
        table.iter().find(|(generations, patterns, _)| generations.contains(&chip.generation) && fits(patterns));
    found.map(|&(.., why)| why)
}

/// The shortest name that this chip has for the one instruction that `name` stands for elsewhere.
fn own_spelling(machine: Machine, name: &str) -> Option<&'static str> {
    let mut ids = machine.readers(ISA.word(name)).map(|row| row.instruction);
    let id = ids.next().filter(|&first| ids.all(|id| id == first))?;
    let is_it = |mnemonic: &&str| {
        machine.readers(ISA.word(mnemonic)).any(|row| row.instruction == id && machine.variant().has(row.variants))
    };
    machine.mnemonics().filter(is_it).min_by_key(|mnemonic| mnemonic.len())
}

/// A `*` in the pattern stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start)
        .is_some_and(|tail| (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|end| matches(rest, end)))
}
