//! The constraints on register allocation: which registers interfere, which must be consecutive, and which are used by
//! the same instruction.

use fixedbitset::FixedBitSet;
use gpuas_syntax::diag::{Diagnostic, Result};

use super::{Problem, in_flight};
use crate::backend::pipeline::File;
use crate::flow::{Cell, Live, Liveness, NodeId, banks};

/// A bank conflict's weight is multiplied by this for each enclosing loop.
const LOOP_WEIGHT: u64 = 8;
const DEEPEST_LOOP: u32 = 6;
const MOST_NAMES_SHOWN: usize = 40;

/// The constraints on one declared cell.
#[derive(Clone, Default)]
pub(super) struct Variable {
    /// Where it is first used.
    pub first_use: Option<NodeId>,
    /// Whether an operand takes it together with the one before.
    pub is_glued: bool,
    /// What its number must be a multiple of, or 0.
    pub alignment: u8,
    /// The cells that interfere with this one.
    pub neighbours: FixedBitSet,
    /// The cells whose register it should not have, since they are in flight.
    pub in_flight: Vec<Cell>,
    /// The cells whose number it cannot have modulo some number.
    pub apart: Vec<(Cell, u8)>,
    /// The cells whose bank it should not have, each with a weight.
    pub rivals: Vec<(Cell, u64)>,
}

pub(super) struct Constraints {
    pub variables: Vec<Variable>,
    first: Cell,
    /// For each register file, the node with the highest register pressure, and the cells that are live after it.
    peaks: Vec<(NodeId, Vec<Cell>)>,
}

impl Constraints {
    pub fn of(problem: &Problem, liveness: &Liveness) -> Result<Self> {
        let files = problem.code.cells.selection.target.pipeline.files;
        let variables = vec![Variable::default(); problem.virtual_count()];
        let mut constraints =
            Self { variables, first: problem.first_virtual(), peaks: vec![(0, Vec::new()); files.len()] };
        let classes: Vec<_> =
            (0..constraints.first + constraints.variables.len() as Cell).map(|cell| problem.class(cell)).collect();
        constraints.find_peaks(problem, liveness, &classes)?;
        let chip = problem.code.cells.selection.machine.chip;
        liveness.walk(&mut |node, live| {
            let effects = (problem.code.effects)(node);
            for &(places, modulus) in &effects.apart {
                let [a, b] = places.map(|place| effects.touches[place].cells.start);
                constraints.both(a, b, |variable, other| variable.apart.push((other, modulus)));
            }
            for touch in &effects.touches {
                let file = problem.declaration(touch.cells.start).map(|declared| declared.file);
                for cell in touch.cells.clone() {
                    let Some((variable, file)) = constraints.variable(cell).zip(file) else { continue };
                    variable.first_use = Some(variable.first_use.map_or(node, |first| first.min(node)));
                    if cell == touch.cells.start {
                        variable.alignment = variable.alignment.max((file.alignment)(chip, touch.cells.len() as u8));
                    } else {
                        variable.is_glued = true;
                    }
                }
                // A wide result may be written in parts, before all the sources are read.
                let sources = || effects.reads().filter(|_| touch.cells.len() > 1);
                for cell in touch.cells.clone().filter(|_| touch.writes) {
                    let others = live.cells().chain(effects.writes()).chain(sources());
                    for other in
                        others.filter(|&other| other != cell && classes[other as usize] == classes[cell as usize])
                    {
                        constraints
                            .both(cell, other, |variable, other| variable.neighbours.grow_and_insert(other as usize));
                    }
                }
            }
        });
        for (cell, busy) in in_flight::clashes(problem) {
            if cell != busy && classes[cell as usize] == classes[busy as usize] {
                constraints.both(cell, busy, |variable, other| {
                    if !variable.in_flight.contains(&other) {
                        variable.in_flight.push(other);
                    }
                });
            }
        }
        constraints.add_rivals(problem);
        Ok(constraints)
    }

    fn variable(&mut self, cell: Cell) -> Option<&mut Variable> {
        self.variables.get_mut(cell.checked_sub(self.first)? as usize)
    }

    fn both(&mut self, a: Cell, b: Cell, note: impl Fn(&mut Variable, Cell)) {
        for (own, other) in [(a, b), (b, a)] {
            self.variable(own).into_iter().for_each(|variable| note(variable, other));
        }
    }

    fn add_rivals(&mut self, problem: &Problem) {
        let mut depths = vec![0; problem.code.graph.nodes.len()];
        problem.code.graph.loops().into_iter().flatten().for_each(|node| depths[node as usize] += 1);
        let sets_flags = |node| problem.placed(node).is_open || problem.placed(node).mode.sets_reuse;
        banks::each_pair(problem.code, &sets_flags, &mut |node, a, b| {
            let weight = LOOP_WEIGHT.pow(DEEPEST_LOOP.min(depths[node as usize]));
            self.both(a, b, |variable, other| match variable.rivals.iter_mut().find(|rival| rival.0 == other) {
                Some(rival) => rival.1 += weight,
                None => variable.rivals.push((other, weight)),
            });
        });
    }

    fn find_peaks(&mut self, problem: &Problem, liveness: &Liveness, classes: &[Option<u8>]) -> Result<()> {
        let selection = &problem.code.cells.selection;
        let mut most = 0;
        liveness.walk(&mut |_, live| most = most.max(live.cells().len()));
        // If more cells are live than the chip has registers, only the point of peak pressure matters.
        let mut least = if most > self.first as usize { most } else { 0 };
        liveness.walk(&mut |node, live: &Live| {
            if live.cells().len() < least {
                return;
            }
            least += usize::from(least != 0);
            for (file, peak) in selection.target.pipeline.files.iter().zip(&mut self.peaks) {
                let own = || live.cells().filter(|&cell| classes[cell as usize] == Some(file.class));
                if own().count() > peak.1.len() && own().any(|cell| cell >= self.first) {
                    *peak = (node, own().collect());
                }
            }
        });
        let is_pooled = |cell: &Cell| problem.declaration(*cell).is_some_and(|declared| declared.pool.is_some());
        for (file, (_, cells)) in selection.target.pipeline.files.iter().zip(&self.peaks) {
            if cells.iter().filter(|cell| !is_pooled(cell)).count() > (file.usable)(selection.machine.chip).into() {
                return Err(self.refusal(problem, file, None));
            }
        }
        Ok(())
    }

    /// `misfit` is the cell that could not be placed even though there are enough registers.
    pub fn refusal(&self, problem: &Problem, file: &File, misfit: Option<Cell>) -> Diagnostic {
        let selection = &problem.code.cells.selection;
        let index = selection.target.pipeline.files.iter().position(|own| own.class == file.class).unwrap_or(0);
        let (node, mut cells) = self.peaks[index].clone();
        cells.sort_unstable();
        let (chip, count) = (selection.machine.chip, cells.len());
        let (noun, usable) = (chip.class(file.class).noun, (file.usable)(chip));
        let message = match misfit {
            Some(cell) if !self.variables[(cell - self.first) as usize].apart.is_empty() => {
                format!("no {noun} for `{}` is both free and in a bank that its instructions allow", problem.name(cell))
            }
            Some(cell) => format!("no {noun} is free for `{}` wherever it is live", problem.name(cell)),
            None => format!("{count} values are live at once, and {} has {usable} {noun}s", chip.name),
        };
        let start = |cell| problem.declaration(cell).map(|declared| declared.cells.start);
        let runs: Vec<&[Cell]> =
            cells.chunk_by(|&a, &b| a + 1 == b && start(a).is_some() && start(a) == start(b)).collect();
        let describe = |run: &&[Cell]| match (problem.name(run[0]), problem.name(run[run.len() - 1]).rsplit_once('[')) {
            (first, Some((_, last))) if run.len() > 1 => format!("{}:{last}", first.trim_end_matches(']')),
            (first, _) => first,
        };
        let mut names: Vec<String> = runs.iter().take(MOST_NAMES_SHOWN).map(describe).collect();
        names.extend((runs.len() > MOST_NAMES_SHOWN).then(|| format!("and {} more", runs.len() - MOST_NAMES_SHOWN)));
        let error = Diagnostic::error("E0370", problem.placed(node).span, message)
            .label(format!("{count} are live after this"))
            .note(format!("they are {}", names.join(", ")))
            .note("gpuas never spills: shorten a value's life, or keep some in memory");
        match misfit.and_then(|cell| problem.declaration(cell)) {
            Some(declared) => error.also(declared.span, "declared here"),
            None => error,
        }
    }
}
