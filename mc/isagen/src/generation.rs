//! Tracks which generation a description is being evaluated for, and merges the rows of all generations into one list.

use std::cell::Cell;
use std::ops::Range;

use gpuas_tables::Variants;

use crate::ast::Declarations;
use crate::error::{Place, Result};
use crate::model::Row;

/// The generation for which rows are being built. Each query records the next generation in which its answer changes,
/// so a row is rebuilt only for generations in which it may differ.
pub struct Generation {
    index: Cell<usize>,
    next_change: Cell<usize>,
    /// The variants of each generation. A description that names none has one.
    members: Vec<Variants>,
}

impl Declarations {
    pub fn generation(&self, name: &str, place: Place) -> Result<usize> {
        let found = self.generations.iter().position(|known| known == name);
        found.ok_or_else(|| place.error(format!("`{name}` is no generation")))
    }

    /// A bit for the generation and for each that it descends from.
    pub fn lineage(&self, generation: usize) -> u32 {
        let branch = self.branches.iter().find(|(first, _)| self.generations.get(generation) == Some(first));
        let parent = match branch {
            Some((_, parent)) => self.generations[..generation].iter().position(|name| name == parent),
            None => generation.checked_sub(1),
        };
        1 << generation | parent.map_or(0, |parent| self.lineage(parent))
    }

    pub fn descends(&self, generation: usize, from: usize) -> bool {
        self.lineage(generation) >> from & 1 == 1
    }

    pub fn variants_of_chip(&self, chip: usize) -> Variants {
        let stages = self.stages.len().max(1);
        (chip * stages..(chip + 1) * stages).map(|variant| variant as u8).collect()
    }
}

impl Generation {
    pub fn first(declarations: &Declarations) -> Result<Self> {
        for (_, parent) in &declarations.branches {
            declarations.generation(parent, Place::default())?;
        }
        let mut members = vec![Variants::EMPTY; declarations.generations.len().max(1)];
        for (index, chip) in declarations.chips.iter().enumerate() {
            let generation = match &chip.generation {
                None if declarations.generations.is_empty() => 0,
                None => return Err(chip.place.error("a chip needs `in` and its generation")),
                Some(name) => declarations.generation(name, chip.place)?,
            };
            members[generation] |= declarations.variants_of_chip(index);
        }
        // The newest generation also takes the bits that belong to no chip, so that the generations together cover
        // every bit.
        let older = members[..members.len() - 1].iter().fold(Variants::EMPTY, |all, &own| all | own);
        members.pop();
        members.push(!older);
        Ok(Self { index: Cell::new(0), next_change: Cell::new(members.len()), members })
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    fn variants(&self, generations: Range<usize>) -> Variants {
        self.members[generations].iter().fold(Variants::EMPTY, |all, &own| all | own)
    }

    pub fn of(&self, variants: Variants) -> usize {
        self.members.iter().position(|members| members.overlaps(variants)).unwrap_or(0)
    }

    /// Evaluates `question` for this generation's number and variants, and records where the answer next changes.
    pub fn ask<T: PartialEq>(&self, question: impl Fn(usize, Variants) -> T) -> T {
        let answer_in = |index: usize| question(index, self.members[index]);
        let answer = answer_in(self.index.get());
        let change = (self.index.get() + 1..self.next_change.get()).find(|&later| answer_in(later) != answer);
        self.next_change.set(change.unwrap_or(self.next_change.get()));
        answer
    }

    /// Runs `build` for one generation. Also returns the first generation in which the result may differ.
    pub fn within<T>(&self, index: usize, build: impl FnOnce() -> T) -> (T, usize) {
        let outer = (self.index.replace(index), self.next_change.replace(self.count()));
        let built = build();
        self.index.set(outer.0);
        (built, self.next_change.replace(outer.1))
    }

    /// The rows of every generation. Those that are alike in several are one row.
    pub fn rows(&self, mut build: impl FnMut() -> Result<Vec<Row>>) -> Result<Vec<Row>> {
        let (mut merged, mut index) = (Vec::<Row>::new(), 0);
        while index < self.count() {
            let (rows, end) = self.within(index, &mut build);
            // Each generation keeps the order of its own rows.
            let mut next = 0;
            for mut row in rows? {
                let variants = row.variants & self.variants(index..end);
                let is_same = |old: &Row| {
                    row.variants = old.variants;
                    *old == row
                };
                match merged[next..].iter().position(is_same) {
                    Some(distance) => next += distance,
                    None => merged.insert(next, Row { variants: Variants::EMPTY, ..row }),
                }
                merged[next].variants |= variants;
                next += 1;
            }
            index = end;
        }
        Ok(merged)
    }
}
