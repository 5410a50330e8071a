//! Finds results that are used before their `wait`, and registers that are read after `.discard`.

use std::collections::BTreeMap;
use std::ops::Range;

use gpuas_mc::backend::common;
use gpuas_mc::flow::{Dataflow, Flow, NodeId, Step, Transfer};
use gpuas_mc::hazard::{HAZARDS, Hazard, Insertion, Remedy};
use gpuas_mc::isa::{self, Chip, Inst, Machine, OperandValue, Reg};

use super::REGISTERS;
use super::fields::Fields;
use super::registers::Halves;
use super::table::choice::hint::DISCARD;
use super::table::{class, inst, name, tag};

pub fn flow(_: &Chip, inst: &Inst) -> Flow {
    let transfers = [
        (tag::BRANCH, Transfer::Jump),
        (tag::CALL, Transfer::Call),
        (tag::RET, Transfer::Return),
        (tag::STOP, Transfer::Exit),
    ];
    let transfer = common::transfer(inst, &transfers);
    Flow { transfer, conditional: transfer == Transfer::Jump }
}

/// A half of a general register, or after those a state register.
type Cell = usize;

const STATE_REGISTERS: usize = 256;

fn cells(reg: Reg) -> Option<Range<Cell>> {
    let state = |file: usize| 2 * REGISTERS + file * STATE_REGISTERS + usize::from(reg.index);
    match reg.class {
        class::TEXTURE_STATE => Some(state(0)..state(0) + 1),
        class::SAMPLER_STATE => Some(state(1)..state(1) + 1),
        _ => Halves::of(reg).filter(|halves| !halves.uniform).map(|halves| halves.start..halves.end),
    }
}

struct CellUse {
    reg: Reg,
    cells: Range<Cell>,
    reads: bool,
    writes: bool,
    discards: bool,
}

pub struct Facts {
    /// The reads come first.
    uses: Vec<CellUse>,
    /// The wait group in which its results arrive.
    starts: Option<usize>,
    waits_for: Option<usize>,
    /// Whether it calls code that cannot be seen, which may write any register.
    calls_unknown: bool,
}

impl Facts {
    pub fn of(machine: &Machine, inst: &Inst) -> Self {
        let fields = Fields(inst);
        let describe = |isa::Use { reg, name: field, reads, writes }| {
            let discards = fields.part(field, name::HINT) == DISCARD || fields.part(field, name::DISCARD) != 0;
            Some(CellUse { reg, cells: cells(reg)?, reads, writes, discards })
        };
        let mut uses: Vec<CellUse> = machine.uses(inst).into_iter().filter_map(describe).collect();
        uses.sort_by_key(|used| !used.reads);
        let group = fields.number(name::GROUP) as usize;
        Self {
            uses,
            starts: fields.has(tag::LATE).then_some(group),
            waits_for: (inst.id == inst::WAIT).then_some(group),
            calls_unknown: fields.has(tag::CALL) && fields.register(name::ADDRESS).is_some(),
        }
    }
}

/// Cells, each with an instruction that put it there.
type Marks = BTreeMap<Cell, NodeId>;

#[derive(Clone, Default)]
pub struct State {
    /// For each wait group.
    pending: [Marks; 2],
    discarded: Marks,
}

pub struct Waits(pub Machine);

impl Waits {
    fn unready(&self, node: NodeId, used: &CellUse, cause: NodeId, group: usize) -> Hazard {
        let name = self.0.register_name(used.reg);
        let (verb, label) = if used.reads {
            ("used", format!("`{name}` may not have arrived yet"))
        } else {
            ("overwritten", format!("the earlier result may arrive after this, and replace `{name}`"))
        };
        Hazard {
            node,
            code: "W0960",
            group: HAZARDS,
            message: format!("`{name}` is {verb} before `wait {group}`"),
            label,
            causes: vec![(cause, format!("its value is requested here, in wait group {group}"))],
            remedy: Remedy::Insert(vec![Insertion(inst::WAIT, vec![(name::GROUP, OperandValue::Int(group as i64))])]),
        }
    }

    fn discarded(&self, node: NodeId, used: &CellUse, cause: NodeId) -> Hazard {
        Hazard {
            node,
            code: "W0961",
            group: HAZARDS,
            message: format!("`{}` is read after `.discard`", self.0.register_name(used.reg)),
            label: "its value is undefined here".into(),
            causes: vec![(cause, "discarded here".into())],
            remedy: Remedy::Change("remove that `.discard`: it belongs on the last use only".into(), None),
        }
    }
}

fn first_mark(marks: &Marks, used: &CellUse) -> Option<NodeId> {
    marks.range(used.cells.clone()).next().map(|(_, &node)| node)
}

impl Dataflow for Waits {
    type Finding = Hazard;
    type Facts = Facts;
    type State = State;

    fn step(&self, state: &mut State, Step { node, facts, .. }: Step<Facts>, found: &mut Vec<Hazard>) {
        for used in &facts.uses {
            for (group, pending) in state.pending.iter_mut().enumerate() {
                if let Some(cause) = first_mark(pending, used) {
                    found.push(self.unready(node, used, cause, group));
                    pending.clear();
                }
            }
            if let Some(cause) = first_mark(&state.discarded, used).filter(|_| used.reads) {
                found.push(self.discarded(node, used, cause));
                used.cells.clone().for_each(|cell| _ = state.discarded.remove(&cell));
            }
        }
        let cells_of =
            |which: fn(&&CellUse) -> bool| facts.uses.iter().filter(which).flat_map(|used| used.cells.clone());
        state.discarded.extend(cells_of(|used| used.discards).map(|cell| (cell, node)));
        for cell in cells_of(|used| used.writes) {
            state.discarded.remove(&cell);
            if let Some(group) = facts.starts {
                state.pending[group].insert(cell, node);
            }
        }
        if let Some(group) = facts.waits_for {
            state.pending[group].clear();
        }
        if facts.calls_unknown {
            state.discarded.clear();
        }
    }

    fn join(&self, into: &mut State, from: &State) -> bool {
        let mut changed = false;
        let pending = into.pending.iter_mut().zip(&from.pending);
        for (into, from) in pending.chain([(&mut into.discarded, &from.discarded)]) {
            let before = into.len();
            from.iter().for_each(|(&cell, &node)| _ = into.entry(cell).or_insert(node));
            changed |= into.len() > before;
        }
        changed
    }
}
