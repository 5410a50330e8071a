//! The results that one pass over a source hands to the next: register numbers, the order of scheduled blocks, and the
//! registers that a kernel uses in code outside its own body.

use std::hash::BuildHasher;

use gpuas_objfmt::SectionId;
use gpuas_syntax::diag::Diagnostic;
use gpuas_syntax::{SourceMap, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::named_registers::Named;
use super::{Context, Messages, object};
use crate::allocate::Problem;
use crate::backend::Backend;
use crate::flow::{Cells, Code, Effects, NodeId, RegisterCounts};
use crate::isa::Reg;

use crate::lint::{Detail, Mention, Survey};

/// What is known about an instruction, beyond its bits.
#[derive(Default)]
pub(super) struct Notes {
    /// Set for an instruction that is scheduled, or whose registers are not allocated yet.
    pub effects: Option<Effects>,
    pub names: Vec<Named>,
}

#[derive(Default)]
pub(super) struct Plan {
    /// Whether this pass has learnt something that requires another pass.
    pub has_grown: bool,
    pub numbers: Option<Vec<u16>>,
    /// A hash of the instructions for which the registers were allocated.
    digest: u64,
    /// The warnings from register allocation.
    warnings: Vec<Diagnostic>,
    orders: Vec<Vec<u32>>,
    blocks_read: usize,
    /// By the number of a kernel.
    reached: FxHashMap<usize, RegisterCounts>,
}

/// The data that one pass collects.
#[derive(Default)]
pub(super) struct Trace {
    /// By the number of an instruction.
    effects: FxHashMap<u32, Effects>,
    names: Vec<(u32, Reg, Span)>,
    /// Each operand whose register was chosen.
    pub chosen: Vec<(Span, Reg)>,
    pub digest: u64,
    /// The numbers of the kernels whose registers were counted, and those counts.
    counted: FxHashMap<usize, RegisterCounts>,
}

impl Trace {
    pub fn add_line(&mut self, digest: u64) {
        self.digest = FxBuildHasher.hash_one((self.digest, digest));
    }
}

impl Plan {
    pub fn next_reading(self) -> Self {
        Self { has_grown: false, blocks_read: 0, ..self }
    }

    pub fn has_blocks(&self) -> bool {
        self.blocks_read != 0
    }

    /// Returns a block's order. Register allocation assumes one order, so that order is reused afterwards.
    pub fn order(&mut self, length: usize, is_fixed: bool, choose: &dyn Fn() -> Vec<u32>) -> Vec<u32> {
        let known = self.orders.get(self.blocks_read).filter(|order| is_fixed && order.len() == length);
        let order = known.cloned().unwrap_or_else(choose);
        self.orders.resize(self.orders.len().max(self.blocks_read + 1), Vec::new());
        self.orders[self.blocks_read].clone_from(&order);
        self.blocks_read += 1;
        order
    }
}

impl Context {
    /// Stores the notes for the instruction that has just been emitted.
    pub(super) fn keep_notes(&mut self, Notes { effects, names }: Notes) {
        let (index, is_probing) = (self.sections.records.len() as u32 - 1, self.symbols.named.is_probing());
        self.trace.effects.extend(effects.filter(|_| is_probing).map(|effects| (index, effects)));
        for named @ Named { span, real, origin, .. } in names {
            if !named.is_declared() {
                self.trace.names.push((index, real, origin));
            } else if self.options.definitions {
                self.trace.chosen.push((span, real));
            }
        }
    }

    /// The operands that were written as names, if any two names have referred to the same register.
    pub(super) fn mentions(&self) -> Vec<Mention> {
        let mention = |&(index, reg, name): &(u32, Reg, Span)| Mention {
            place: self.sections.locate(self.sections.records.get(index as usize).position),
            reg,
            name,
        };
        self.trace.names.iter().filter(|_| self.symbols.named.have_overlapped).map(mention).collect()
    }

    /// Adds the registers of other code that the current kernel reaches to its `own` counts.
    pub fn with_reached(&mut self, own: RegisterCounts) -> RegisterCounts {
        let counts = self.plan.reached.get(&self.kernels.len()).map_or(own, |reached| own.with(reached));
        self.trace.counted.insert(self.kernels.len(), counts);
        counts
    }

    pub(super) fn has_counted_kernels(&self) -> bool {
        self.can_read_again && !self.trace.counted.is_empty()
    }

    /// Plans another pass if a kernel reaches more registers than were counted.
    pub(super) fn check_counts(&mut self, survey: &Survey) {
        let numbers: FxHashMap<_, _> = self.kernels.iter().map(|kernel| &kernel.name).zip(0..).collect();
        for kernel in survey.kernels.iter().filter(|_| self.can_read_again) {
            let Some((&number, counted)) =
                numbers.get(&kernel.entry.name).and_then(|number| self.trace.counted.get_key_value(number))
            else {
                continue;
            };
            let beyond = survey.cells.beyond(&survey.counts(kernel), counted);
            if beyond != RegisterCounts::default() {
                let reached = self.plan.reached.entry(number).or_default();
                (*reached, self.plan.has_grown) = (reached.with(&beyond), true);
            }
        }
    }

    /// Runs after the first layout. Returns false if this pass had unallocated registers, so its code must be
    /// discarded.
    pub(super) fn settle_registers(
        &mut self,
        backend: &mut dyn Backend,
        flat: &[SectionId],
        sources: &SourceMap,
    ) -> bool {
        let Some(first) = self.symbols.named.declarations.first().map(|first| first.span) else { return true };
        let digest = FxBuildHasher.hash_one((self.trace.digest, self.sections.records.len()));
        if self.plan.numbers.is_some() {
            self.plan.warnings.clone().into_iter().for_each(|warning| self.messages.report(warning));
            if digest != self.plan.digest && !self.messages.has_faults() {
                let error =
                    Diagnostic::error("E0372", first, "the code depends on the registers that are chosen for it");
                self.messages
                    .report(error.label("a condition, a count or an index changed once these had their numbers"));
            }
            return true;
        }
        let mut messages = Messages::default();
        let object = object::build(self, backend, flat, Vec::new(), &mut messages).object;
        messages.list.into_iter().for_each(|message| self.messages.report(message));
        if self.messages.has_faults() {
            return false;
        }
        let (instructions, cells, leaves_results) =
            (self.sections.placed(), Cells::new(&self.selection), backend.leaves_results(self));
        let graph = self.program(&object, &instructions, sources).effects(&cells, Detail::Full);
        let effects = |node: NodeId| {
            let place = graph.nodes[node as usize];
            self.trace.effects.get(&place.instruction).filter(|_| place.written).unwrap_or(graph.facts(node))
        };
        let (code, mut warnings) = (Code { cells: &cells, graph: &graph, effects: &effects }, Vec::new());
        let problem = Problem {
            code,
            declarations: &self.symbols.named.declarations,
            instructions: &instructions,
            leaves_results,
        };
        match problem.solve(&mut |warning| warnings.push(warning)) {
            Ok(numbers) => {
                self.plan =
                    Plan { has_grown: true, numbers: Some(numbers), digest, warnings, ..std::mem::take(&mut self.plan) }
            }
            Err(error) => self.messages.report(error),
        }
        false
    }
}
