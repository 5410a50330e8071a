//! The register allocator for the registers that `.register` declares. It never spills.

mod assign;
mod constraints;
mod in_flight;

use std::ops::Range;

use assign::Assignment;
use constraints::Constraints;
use fixedbitset::FixedBitSet;
use gpuas_syntax::Span;
use gpuas_syntax::diag::{Diagnostic, Group, Result};

use crate::backend::pipeline::File;
use crate::flow::{Cell, Code, Live, Liveness, NodeId, Transfer, Written};
use crate::lint::{UNWRITTEN, UNWRITTEN_REGISTER};
use crate::{Placed, quoted};

pub const CODES: &str = include_str!("codes.md");
pub const OVERLAP: Group = Group { name: "register-overlap", by_default: true };

/// A name for one register or a run, whose numbers are to be chosen.
pub struct Declaration {
    pub name: String,
    pub span: Span,
    pub file: &'static File,
    /// Counted from the first virtual cell. A range starts at a multiple of 4.
    pub cells: Range<Cell>,
    /// The kernel that it belongs to, counted from 1.
    pub scope: usize,
    pub pool: Option<Pool>,
}

/// The register numbers that a name may take. As in maxas, two names in one pool never share a number.
#[derive(Clone)]
pub struct Pool {
    /// Identifies the pool.
    pub span: Span,
    pub numbers: Vec<u16>,
}

pub struct Problem<'a> {
    pub code: Code<'a>,
    pub declarations: &'a [Declaration],
    pub instructions: &'a [Placed],
    /// Whether the hardware may read registers when the program exits.
    pub leaves_results: bool,
}

impl Problem<'_> {
    fn first_virtual(&self) -> Cell {
        self.code.cells.count()
    }

    fn virtual_count(&self) -> usize {
        self.declarations.last().map_or(0, |last| last.cells.end as usize)
    }

    fn declaration(&self, cell: Cell) -> Option<&Declaration> {
        let index = cell.checked_sub(self.first_virtual())?;
        self.declarations.get(self.declarations.partition_point(|declared| declared.cells.end <= index))
    }

    fn class(&self, cell: Cell) -> Option<u8> {
        self.declaration(cell)
            .map(|declared| declared.file)
            .or_else(|| self.code.cells.file(cell))
            .map(|file| file.class)
    }

    fn name(&self, cell: Cell) -> String {
        match self.declaration(cell) {
            Some(declared) if declared.cells.len() == 1 => declared.name.clone(),
            Some(declared) => format!("{}[{}]", declared.name, cell - self.first_virtual() - declared.cells.start),
            None => self.code.cells.name(cell),
        }
    }

    fn placed(&self, node: NodeId) -> &Placed {
        &self.instructions[self.code.graph.nodes[node as usize].instruction as usize]
    }

    fn nodes(&self) -> Range<NodeId> {
        0..self.code.graph.nodes.len() as NodeId
    }

    /// Rejects code whose register use cannot be determined from its operands.
    fn check_sight(&self, liveness: &Liveness, lost: &[NodeId]) -> Result<()> {
        let refuse =
            |node, message: String, label| Diagnostic::error("E0372", self.placed(node).span, message).label(label);
        if let Some(node) = self.nodes().find(|&node| (self.code.effects)(node).behaviour.is_indexed) {
            let message = "registers cannot be chosen for code that holds this instruction".into();
            return Err(refuse(node, message, "its operands do not show all the registers that it uses")
                .note("name them with `.alias`"));
        }
        let mut fault = None;
        liveness.walk(&mut |node, live| {
            if self.code.graph.flow(node).transfer == Transfer::Call && lost.binary_search(&node).is_ok() {
                let own = |cell: &Cell| (self.code.effects)(node).writes().all(|written| written != *cell);
                let kept = live.cells().filter(|&cell| cell >= self.first_virtual()).filter(own).min();
                fault = fault.or(kept.map(|cell| (node, cell)));
            }
        });
        fault.map_or(Ok(()), |(node, cell)| {
            let message = format!("{} is live across a call that gpuas cannot follow", quoted(&self.name(cell)));
            Err(refuse(node, message, "the callee may overwrite any register")
                .note("give it a register that the callee keeps, with `.alias`"))
        })
    }

    /// For each declared cell, its register's number.
    pub fn solve(&self, warn: &mut dyn FnMut(Diagnostic)) -> Result<Vec<u16>> {
        let (graph, first_virtual) = (self.code.graph, self.first_virtual() as usize);
        let lost = graph.ways_out_of_sight();
        let jumps_anywhere = lost.iter().any(|&node| graph.flow(node).transfer == Transfer::Jump);
        let (mut is_read, mut is_written) = (FixedBitSet::new(), FixedBitSet::new());
        for effects in self.nodes().map(self.code.effects) {
            effects.reads().for_each(|cell| is_read.grow_and_insert(cell as usize));
            effects.writes().for_each(|cell| is_written.grow_and_insert(cell as usize));
        }
        // Any physical register may be live on entry.
        let given = first_virtual + if jumps_anywhere { self.virtual_count() } else { 0 };
        let written = Written::of(self.code, &|_, state| {
            if !state.contains(0) {
                state.grow(given);
                state.insert_range(..given);
            }
        });
        let mut reported = FixedBitSet::with_capacity(first_virtual + self.virtual_count());
        for &(node, cell) in written.first_uses.iter().filter(|&&(node, cell)| (self.code.effects)(node).needs(cell)) {
            let Some(declared) =
                self.declaration(cell).filter(|_| !self.placed(node).mode.silent && !reported.put(cell as usize))
            else {
                continue;
            };
            let message = format!("{} is read, and nothing has written it", quoted(&self.name(cell)));
            let warning = Diagnostic::warning(UNWRITTEN_REGISTER, UNWRITTEN, self.placed(node).span, message);
            warn(warning.label("on no path that leads here").also(declared.span, "declared here"));
        }
        let unseen = |node: NodeId, live: &mut Live| {
            let (flow, block) = (graph.flow(node), || &graph.blocks[graph.block_of(node) as usize]);
            let is_last = node as usize + 1 == graph.nodes.len();
            let hands_over = match flow.transfer {
                Transfer::Exit => self.leaves_results,
                Transfer::Return => graph.edges(block()).len() == usize::from(flow.conditional),
                Transfer::Call | Transfer::Jump => lost.binary_search(&node).is_ok(),
                _ => is_last && self.leaves_results,
            };
            if hands_over {
                let results = is_written.ones().take_while(|&cell| cell < first_virtual);
                let anything = is_read.ones().filter(|_| flow.transfer == Transfer::Jump);
                results.chain(anything).for_each(|cell| live.insert(cell as Cell));
            }
        };
        let effects = |node| (self.code.effects)(node);
        let liveness = Liveness::of(Code { effects: &effects, ..self.code }, &written, &unseen);
        self.check_sight(&liveness, &lost)?;
        Assignment::best(self, &Constraints::of(self, &liveness)?, warn)
    }
}
