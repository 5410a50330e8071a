//! Rejects a description in which one instruction word matches two rows.

use std::rc::Rc;

use gpuas_tables::{FieldKind, FieldSpec, Variants, Word, usage};
use rustc_hash::FxHashMap;

use crate::error::{Error, Source};
use crate::model::{Field, Kind, Model, Pattern, Row, Rule};

/// The words that have some bits fixed, on some variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Cube(Pattern, Variants);

const ANY: Cube = Cube(Pattern { value: Word::EMPTY, mask: Word::EMPTY }, Variants::ALL);
/// Larger sets are over-approximated, which can cause false reports but never hides an overlap.
const MAX_CUBES: usize = 256;

impl Cube {
    fn and(self, other: Self) -> Option<Self> {
        Some(Self(self.0.and(other.0)?, self.1 & other.1)).filter(|both| !both.1.is_empty())
    }
}

/// A row fits the words that lie in its own cube and in some cube of each condition.
struct Fit {
    own: Cube,
    conditions: Vec<Rc<[Cube]>>,
}

impl Fit {
    fn overlaps(&self, other: &Self) -> bool {
        let Some(both) = self.own.and(other.own) else { return false };
        let narrow = |condition: &Rc<[Cube]>| condition.iter().filter_map(|cube| cube.and(both)).collect::<Vec<_>>();
        let conditions: Vec<_> = self.conditions.iter().chain(&other.conditions).map(narrow).collect();
        let meet = |a: &Vec<Cube>, b: &Vec<Cube>| a.iter().any(|a| b.iter().any(|b| a.and(*b).is_some()));
        conditions.iter().enumerate().all(|(index, a)| conditions[index..].iter().all(|b| meet(a, b)))
    }
}

pub fn check(model: &Model, sources: &[Source]) -> Result<(), Vec<Error>> {
    let mut errors = Vec::new();
    for syntax in 0..model.declarations.syntaxes.len() {
        let mut checker = Checker { model, syntax, operands: FxHashMap::default() };
        for (rows, top) in model.operands.iter().map(|operand| (&operand.rows, false)).chain([(&model.rows, true)]) {
            let printed: Vec<_> = rows
                .iter()
                .filter(|row| row.printed(syntax).next().is_some())
                .map(|row| (row, checker.fit(row)))
                .collect();
            for (index, (row, fit)) in printed.iter().enumerate() {
                // A row for only some print modes is meant to overlap another row and take priority.
                if row.first || row.printed(syntax).all(|spelling| spelling.usage & usage::PRINTED != usage::PRINTED) {
                    continue;
                }
                if let Some((other, _)) = printed[index + 1..].iter().find(|(_, other)| fit.overlaps(other)) {
                    let error = row.place.error(format!(
                        "a word fits both this row and the one at {}; say `first` if this one wins",
                        other.place.describe(sources)
                    ));
                    errors.push(if top { error.within(model.instructions[row.instruction].0) } else { error });
                }
            }
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

struct Checker<'a> {
    model: &'a Model<'a>,
    syntax: usize,
    operands: FxHashMap<usize, Rc<[Cube]>>,
}

impl Checker<'_> {
    fn fit(&mut self, row: &Row) -> Fit {
        let mut conditions: Vec<_> = row.fields.iter().map(|field| self.field(field)).collect();
        conditions
            .push(simplify(row.printed(self.syntax).map(|spelling| Cube(spelling.pattern, Variants::ALL)).collect()));
        for rule in &row.rules {
            if let Rule::Unless(pattern, _) = rule {
                let bits = pattern.mask.ones().map(Word::bit);
                conditions.push(
                    bits.map(|mask| Cube(Pattern { value: !pattern.value & mask, mask }, Variants::ALL)).collect(),
                );
            }
        }
        conditions.retain(|condition| **condition != [ANY]);
        Fit { own: Cube(row.fixed, row.variants), conditions }
    }

    fn field(&mut self, field: &Field) -> Rc<[Cube]> {
        match &field.kind {
            Kind::Value => range(&field.spec),
            Kind::Choice(lists) => match &lists[self.syntax] {
                Some(names) if names.numbers.is_none() => {
                    simplify(names.entries.iter().map(|entry| Cube(entry.pattern, entry.variants)).collect())
                }
                _ => [ANY].into(),
            },
            Kind::Operand(operand) => self.operand(*operand),
            Kind::Flag | Kind::Codec(_) => [ANY].into(),
        }
    }

    fn operand(&mut self, operand: usize) -> Rc<[Cube]> {
        if let Some(known) = self.operands.get(&operand) {
            return known.clone();
        }
        let (mut all, syntax) = (Vec::new(), self.syntax);
        for row in self.model.operands[operand].rows.iter().filter(|row| row.printed(syntax).next().is_some()) {
            let fit = self.fit(row);
            let mut cubes = vec![fit.own];
            for condition in &fit.conditions {
                if cubes.len() * condition.len() <= MAX_CUBES {
                    cubes = cubes.iter().flat_map(|a| condition.iter().filter_map(|b| a.and(*b))).collect();
                }
            }
            all.extend(cubes);
        }
        let all = if all.is_empty() { [ANY].into() } else { simplify(all) };
        self.operands.insert(operand, all.clone());
        all
    }
}

/// The stored values of a bounded field, as aligned blocks.
fn range(spec: &FieldSpec) -> Rc<[Cube]> {
    let stored = |value: i128| (value >> spec.shift) + i128::from(spec.bias);
    let (mut low, high) = (stored(spec.min), stored(spec.max));
    if spec.kind != FieldKind::Signed {
        low = low.max(0);
    }
    let mut cubes = Vec::new();
    while low <= high {
        let free = low.trailing_zeros().min((high - low + 1).ilog2());
        let mask = spec.pieces.scatter(u64::MAX.unbounded_shl(free));
        cubes.push(Cube(Pattern { value: spec.pieces.scatter(low as u64) & mask, mask }, Variants::ALL));
        low += 1 << free;
    }
    simplify(cubes)
}

/// Joins cubes that differ in one bit.
fn simplify(mut cubes: Vec<Cube>) -> Rc<[Cube]> {
    let used = cubes.iter().fold(Word::EMPTY, |all, cube| all | cube.0.mask);
    for bit in used.ones().map(Word::bit) {
        cubes.sort_by_key(|cube| (cube.0.mask, cube.1, cube.0.value & !bit, cube.0.value));
        cubes.dedup();
        cubes.dedup_by(|later, earlier| {
            let twins = *later == Cube(Pattern { value: earlier.0.value ^ bit, ..earlier.0 }, earlier.1);
            if twins {
                earlier.0.mask &= !bit;
            }
            twins
        });
    }
    if cubes.contains(&ANY) || cubes.len() > 8 * MAX_CUBES { [ANY].into() } else { cubes.into() }
}
