//! Assigns register numbers: greedily in a few orders, then by moving one piece at a time while the cost improves.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use gpuas_syntax::diag::{Diagnostic, Result};

use super::constraints::Constraints;
use super::{Declaration, OVERLAP, Problem};
use crate::flow::Cell;
use crate::isa::Reg;

const MOST_SWEEPS: usize = 8;

/// Declared cells that need consecutive registers, because some operand uses them together.
struct Piece<'a> {
    cells: Range<usize>,
    declared: &'a Declaration,
    /// The numbers at which it can start, in order.
    starts: Vec<u16>,
}

/// The cost of a placement. The fields are in order of importance.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    overlaps: u64,
    in_flight: u64,
    bank_conflicts: u64,
    end: u16,
}

pub(super) struct Assignment<'a, 'b> {
    problem: &'a Problem<'b>,
    constraints: &'a Constraints,
    numbers: Vec<Option<u16>>,
}

impl<'a, 'b> Assignment<'a, 'b> {
    pub fn best(
        problem: &'a Problem<'b>,
        constraints: &'a Constraints,
        warn: &mut dyn FnMut(Diagnostic),
    ) -> Result<Vec<u16>> {
        let mut assignment = Self { problem, constraints, numbers: vec![None; constraints.variables.len()] };
        let mut groups: BTreeMap<_, Vec<Piece>> = BTreeMap::new();
        for declared in problem.declarations {
            groups.entry((declared.scope, declared.file.class)).or_default().extend(assignment.pieces(declared));
        }
        for pieces in groups.values() {
            assignment.place_group(pieces);
            assignment.check(pieces, warn)?;
        }
        Ok(assignment.numbers.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn pieces(&self, declared: &'a Declaration) -> Vec<Piece<'a>> {
        let (variables, end) = (&self.constraints.variables, declared.cells.end as usize);
        let usable = (declared.file.usable)(self.problem.code.cells.selection.machine.chip);
        let firsts = (declared.cells.start as usize..end)
            .filter(|&cell| variables[cell].first_use.is_some() && !variables[cell].is_glued);
        let piece = |first: usize| {
            let cells = first..(first + 1..end).find(|&cell| !variables[cell].is_glued).unwrap_or(end);
            let fits = |&start: &u16| {
                let is_aligned =
                    |(cell, number): (usize, u16)| number % u16::from(variables[cell].alignment.max(1)) == 0;
                usize::from(start) + cells.len() <= usable.into() && cells.clone().zip(start..).all(is_aligned)
            };
            let starts = match &declared.pool {
                Some(pool) => pool.numbers.iter().copied().filter(fits).collect(),
                None => (0..usable).filter(fits).collect(),
            };
            Piece { cells, declared, starts }
        };
        firsts.map(piece).collect()
    }

    fn number(&self, cell: Cell) -> Option<u16> {
        match cell.checked_sub(self.problem.first_virtual()) {
            Some(index) => self.numbers[index as usize],
            None => self.problem.code.cells.register(cell).map(|reg| reg.index),
        }
    }

    fn set(&mut self, piece: &Piece, start: Option<u16>) {
        piece.cells.clone().zip(0..).for_each(|(cell, step)| self.numbers[cell] = start.map(|start| start + step));
    }

    /// The cost of each possible start for an unplaced piece, except the starts that its pool has already assigned.
    fn costs(&self, piece: &Piece, group: &[Piece]) -> Vec<(Cost, u16)> {
        let mut costs = vec![Cost::default(); piece.starts.iter().max().map_or(0, |&last| usize::from(last) + 1)];
        let banks = usize::from(piece.declared.file.banks).max(1);
        let mut conflicts = vec![0; banks];
        for (step, variable) in self.constraints.variables[piece.cells.clone()].iter().enumerate() {
            let start = |cell: Cell| usize::from(self.number(cell)?).checked_sub(step);
            for start in variable.neighbours.ones().filter_map(|cell| start(cell as Cell)) {
                costs.get_mut(start).into_iter().for_each(|cost| cost.overlaps += 1);
            }
            for (number, modulus) in
                variable.apart.iter().filter_map(|&(cell, modulus)| Some((self.number(cell)?, usize::from(modulus))))
            {
                let first = (usize::from(number) + modulus - step % modulus) % modulus;
                costs.iter_mut().skip(first).step_by(modulus).for_each(|cost| cost.overlaps += 1);
            }
            for start in variable.in_flight.iter().filter_map(|&cell| start(cell)) {
                costs.get_mut(start).into_iter().for_each(|cost| cost.in_flight += 1);
            }
            for (number, weight) in
                variable.rivals.iter().filter_map(|&(cell, weight)| Some((self.number(cell)?, weight)))
            {
                conflicts[(usize::from(number) + banks - step % banks) % banks] += weight;
            }
        }
        let pool = |piece: &Piece| piece.declared.pool.as_ref().map(|pool| pool.span);
        let mates = pool(piece).into_iter().flat_map(|own| group.iter().filter(move |other| pool(other) == Some(own)));
        let taken: Vec<u16> = mates.filter_map(|other| self.numbers[other.cells.start]).collect();
        let cost = |&start: &u16| {
            let (bank_conflicts, end) = (conflicts[usize::from(start) % banks], start + piece.cells.len() as u16);
            (Cost { bank_conflicts, end, ..costs[usize::from(start)] }, start)
        };
        piece.starts.iter().filter(|start| !taken.contains(start)).map(cost).collect()
    }

    /// Moves a piece to its best position. Returns whether it moved.
    fn place(&mut self, piece: &Piece, group: &[Piece], minds_banks: bool) -> bool {
        let old = self.numbers[piece.cells.start];
        self.set(piece, None);
        let weigh =
            |&(cost, _): &(Cost, u16)| Cost { bank_conflicts: cost.bank_conflicts * u64::from(minds_banks), ..cost };
        let start = self.costs(piece, group).into_iter().min_by_key(weigh).map(|(_, start)| start);
        self.set(piece, start);
        start != old
    }

    /// The cost of a piece's current position, or `None` if it is unplaced.
    fn cost_now(&mut self, piece: &Piece, group: &[Piece]) -> Option<Cost> {
        let start = self.numbers[piece.cells.start]?;
        self.set(piece, None);
        let cost = self.costs(piece, group).into_iter().find(|&(_, own)| own == start);
        self.set(piece, Some(start));
        cost.map(|(cost, _)| cost)
    }

    fn total(&mut self, group: &[Piece]) -> Cost {
        group.iter().fold(Cost::default(), |total, piece| {
            let cost = self.cost_now(piece, group).unwrap_or(Cost { overlaps: u32::MAX.into(), ..Cost::default() });
            Cost {
                overlaps: total.overlaps + cost.overlaps,
                in_flight: total.in_flight + cost.in_flight,
                bank_conflicts: total.bank_conflicts + cost.bank_conflicts,
                end: total.end.max(cost.end),
            }
        })
    }

    fn place_group(&mut self, group: &[Piece]) {
        let variable = |index: usize| &self.constraints.variables[group[index].cells.start];
        let room = |index: usize| {
            self.costs(&group[index], group).iter().filter(|(cost, _)| cost.overlaps + cost.in_flight == 0).count()
        };
        let order_by = |key: &dyn Fn(usize) -> (Reverse<usize>, u64)| {
            let keys: BTreeMap<_, _> = (0..group.len()).map(|index| ((key(index), index), ())).collect();
            keys.into_keys().map(|(_, index)| index).collect::<Vec<_>>()
        };
        let (size, first_use) =
            (|index: usize| Reverse(group[index].cells.len()), |index| variable(index).first_use.unwrap_or(0).into());
        let orders = [
            order_by(&|index| (size(index), first_use(index))),
            order_by(&|index| (size(index), !(variable(index).neighbours.count_ones(..) as u64))),
            order_by(&|index| (Reverse(0), first_use(index))),
            order_by(&|index| (Reverse(0), room(index) as u64)),
        ];
        let has_banks = group.first().is_some_and(|piece| piece.declared.file.banks != 0);
        let mut best: Option<(Cost, Vec<Option<u16>>)> = None;
        for (order, minds_banks) in
            orders.iter().flat_map(|order| [(order, false), (order, true)]).filter(|way| has_banks || !way.1)
        {
            group.iter().for_each(|piece| self.set(piece, None));
            order.iter().for_each(|&index| _ = self.place(&group[index], group, minds_banks));
            for _ in 0..MOST_SWEEPS {
                if order.iter().filter(|&&index| self.place(&group[index], group, true)).count() == 0 {
                    break;
                }
            }
            let cost = self.total(group);
            if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                best = Some((cost, group.iter().map(|piece| self.numbers[piece.cells.start]).collect()));
            }
        }
        group
            .iter()
            .zip(best.into_iter().flat_map(|(_, starts)| starts))
            .for_each(|(piece, start)| self.set(piece, start));
    }

    /// Pool registers may overlap other registers, since the source is responsible for when each is in use.
    fn check(&mut self, group: &[Piece], warn: &mut dyn FnMut(Diagnostic)) -> Result<()> {
        for piece in group {
            let cell = self.problem.first_virtual() + piece.cells.start as Cell;
            let number = match self.cost_now(piece, group) {
                Some(Cost { overlaps: 0, .. }) => continue,
                Some(_) if piece.declared.pool.is_some() => self.numbers[piece.cells.start],
                _ => return Err(self.constraints.refusal(self.problem, piece.declared.file, Some(cell))),
            };
            let mut neighbours =
                self.constraints.variables[piece.cells.start].neighbours.ones().map(|other| other as Cell);
            let Some((other, number)) =
                neighbours.find(|&other| other < cell && self.number(other) == number).zip(number)
            else {
                continue;
            };
            let register =
                self.problem.code.cells.selection.machine.register_name(Reg::new(piece.declared.file.class, number, 1));
            let (name, other) = (self.problem.name(cell), self.problem.name(other));
            let message = format!("`{name}` shares `{register}` with a value that may be live at the same time");
            let label = format!("no register of this range is free of `{other}` and the like");
            warn(Diagnostic::warning("W0373", OVERLAP, piece.declared.span, message).label(label));
        }
        Ok(())
    }
}
