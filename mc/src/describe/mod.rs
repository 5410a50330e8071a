//! Builds human-readable descriptions of instructions from the tables.

mod bits;
mod choices;
mod form;
mod variants;
mod words;

use std::collections::BTreeMap;

pub(crate) use variants::chips_in_words;

use crate::isa::tables::{Row, Variants, usage};
use crate::isa::{Chip, Isa, Machine};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// Its number in the tables, as in [`crate::isa::Inst`].
    pub id: u16,
    /// Its name in the tables, which need not be a mnemonic.
    pub name: &'static str,
    pub summary: &'static str,
    /// Sentences, such as the unit of an offset.
    pub notes: Vec<String>,
    pub mnemonics: Vec<&'static str>,
    pub forms: Vec<Form>,
}

/// One way to write and encode an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// `<a>` is an operand, `<x|y>` one of some words, and `{x}` is optional.
    pub text: String,
    pub bytes: u8,
    /// The length when the operands need it, for a form that has two.
    pub long_bytes: Option<u8>,
    /// The cpus and stages that have it, unless all do.
    pub only: Option<String>,
    pub operands: Vec<OperandNote>,
    /// What it does with registers that it does not name, as in "reads exec".
    pub implicit: Vec<String>,
    /// Every bit of the longest encoding, lowest first.
    pub bits: Vec<Bits>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OperandNote {
    pub name: String,
    /// With its article. May be empty.
    pub noun: &'static str,
    /// What can be written, such as `v0..v255`.
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bits {
    pub low: u8,
    pub width: u8,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Fixed(u128),
    /// The operands or modifiers that set these bits.
    Field(String),
    /// Says whether the long length is used.
    Length,
    Unused,
}

/// The instructions of one instruction set in one syntax.
#[derive(Clone, Copy)]
pub struct Catalog {
    machine: Machine,
    variants: Variants,
}

impl Catalog {
    /// For every cpu and stage.
    pub fn whole(isa: &'static Isa, syntax: u8) -> Self {
        Self {
            machine: Machine { syntax, ..Machine::of(isa, &isa.chips[isa.chips.len() - 1]) },
            variants: Variants::ALL,
        }
    }

    /// Only what `machine` has.
    pub fn of(machine: Machine) -> Self {
        Self { machine, variants: Variants::bit(machine.variant().bit) }
    }

    /// For every cpu and stage of `machine`'s generation.
    pub fn of_generation(machine: Machine) -> Self {
        let (isa, stages) = (machine.isa, machine.isa.stages.len().max(1) as u8);
        let is_like = |chip: &&Chip| (chip.generation, chip.modes) == (machine.chip.generation, machine.chip.modes);
        let chips = isa.chips_in_every_mode.iter().filter(is_like);
        let machines = chips.flat_map(|chip| (0..stages).map(move |stage| Machine { chip, stage, ..machine }));
        Self { machine, variants: machines.map(|machine| machine.variant().bit).collect() }
    }

    /// In the order of the tables.
    pub fn instructions(self) -> Vec<Instruction> {
        let mut mnemonics = BTreeMap::<u16, Vec<&'static str>>::new();
        for (mnemonic, row) in self.spellings() {
            let known = mnemonics.entry(row.instruction).or_default();
            if !known.contains(&mnemonic) {
                known.push(mnemonic);
            }
        }
        mnemonics.into_iter().map(|(id, mnemonics)| self.describe(id, mnemonics)).collect()
    }

    /// The instructions that a mnemonic can stand for. Case is ignored.
    pub fn lookup(self, mnemonic: &str) -> Vec<Instruction> {
        let mut ids: Vec<u16> = self.rows_of(mnemonic).map(|row| row.instruction).collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().map(|id| self.instruction(id)).collect()
    }

    /// Whether a word is a mnemonic. Case is ignored.
    pub fn has(self, mnemonic: &str) -> bool {
        self.rows_of(mnemonic).next().is_some()
    }

    /// Whether a word can stand before a mnemonic, as envy's `exit` and `not` can.
    pub fn can_be_prefix(self, word: &str) -> bool {
        self.machine.spelling().before_mnemonic.contains(&self.machine.isa.word(word))
    }

    pub fn instruction(self, id: u16) -> Instruction {
        let own = self.spellings().filter(|(_, row)| row.instruction == id);
        let mut mnemonics: Vec<_> = own.map(|(mnemonic, _)| mnemonic).collect();
        mnemonics.dedup();
        self.describe(id, mnemonics)
    }

    /// Each mnemonic, with the summary of its first instruction.
    pub fn mnemonics(self) -> BTreeMap<&'static str, &'static str> {
        let mut mnemonics = BTreeMap::new();
        for (mnemonic, row) in self.spellings() {
            mnemonics.entry(mnemonic).or_insert_with(|| self.machine.isa.summary(row.instruction));
        }
        mnemonics
    }

    fn describe(self, id: u16, mut mnemonics: Vec<&'static str>) -> Instruction {
        let isa = self.machine.isa;
        mnemonics.sort_unstable();
        let own = isa
            .notes
            .iter()
            .filter(|note| note.0 == id)
            .map(|&(_, set, text)| (isa.variant_sets[usize::from(set)], text));
        let among = self.spellings_of(id).fold(Variants::EMPTY, |all, row| all | isa.variants_of(row)) & self.variants;
        let note = |(variants, text)| match variants::only(isa, variants, among) {
            Some(only) => format!("On {only}: {}", isa.string(text)),
            None => isa.string(text).into(),
        };
        Instruction {
            notes: own.filter(|(variants, _)| variants.overlaps(among)).map(note).collect(),
            id,
            name: isa.instruction_name(id),
            summary: isa.summary(id),
            mnemonics,
            forms: form::forms(self, id),
        }
    }

    fn spellings_of(self, id: u16) -> impl Iterator<Item = &'static Row> {
        self.machine.spelling().readers.of(self.machine.isa.rows).iter().filter(move |row| row.instruction == id)
    }

    fn rows_of(self, mnemonic: &str) -> impl Iterator<Item = &'static Row> + use<> {
        let Self { machine, variants } = self;
        let cases = [mnemonic.to_owned(), mnemonic.to_ascii_lowercase(), mnemonic.to_ascii_uppercase()];
        let word = cases.iter().find(|word| machine.is_mnemonic(word)).map_or(0, |word| machine.isa.word(word));
        machine
            .readers(word)
            .filter(move |row| machine.isa.variants_of(row).overlaps(variants) && row.usage & usage::READ != 0)
    }

    /// Each mnemonic with each row that reads it.
    fn spellings(self) -> impl Iterator<Item = (&'static str, &'static Row)> {
        let Self { machine, variants } = self;
        let rows = move |word| machine.readers(word).map(move |row| (machine.isa.word_text(word), row));
        let usable = move |(_, row): &(&str, &Row)| {
            machine.isa.variants_of(row).overlaps(variants) && row.usage & usage::READ != 0
        };
        (0..machine.isa.words.len() as u16).flat_map(rows).filter(usable)
    }
}
