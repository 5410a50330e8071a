//! Automatic mode: assigns barriers first, then the waits for them, then stall counts, and last reuse flags and yield
//! hints.
//!
//! It is more conservative than the checker, and follows the rules of nouveau, uam and NAK: each instruction sets its
//! own barriers, and no unit is assumed to read late. Only in a `.schedule` block are instructions dual-issued, and
//! branch stalls as short as ptxas's.

use std::rc::Rc;

use gpuas_mc::backend::pipeline::Pairing;
use gpuas_mc::flow::{Dataflow, NodeId, Step, Transfer, solve};
use gpuas_mc::hazard::{Added, Edit};
use rustc_hash::FxHashMap;

use super::Code;
use super::barriers::{InFlight, Trust, bit, own_barrier};
use super::facts::{Facts, LONGEST_STALL};
use super::issue::ALWAYS_YIELDS;
use super::sharing::choose_barriers;
use super::timetable::Timetable;
use crate::control::Control;
use crate::sass::tag;

const YIELDS: u8 = 5;

/// How far the next user of a slot of the reuse cache may be.
const REUSE_REACH: usize = 4;

pub(super) fn edits(code: &mut Code) -> Vec<Edit> {
    let order: Vec<NodeId> = (0..code.controls.len() as NodeId).filter(|&node| code.issued(node).is_some()).collect();
    let written: Vec<Control> = order.iter().map(|&node| *code.control(node)).collect();
    choose_barriers(code, &order);
    add_waits(code, &order);
    let delays = count_stalls(code, &order);
    add_hints(code, &order);
    let edit = |(&node, written): (&NodeId, Control)| {
        let before = delays.get(&node).map_or_else(Vec::new, |&cycles| fillers(code, cycles));
        let control = *code.control(node);
        if !code.is_open(node) && control == written && before.is_empty() {
            return None;
        }
        let reuse =
            if control.reuse == written.reuse { String::new() } else { format!(", reuse flags {:#x}", control.reuse) };
        Some(Edit {
            instruction: code.graph.nodes[node as usize].instruction as usize,
            set: (code.architecture.control_bits)(control),
            note: if code.program.options.listing {
                format!("control code {}{reuse}", code.spell(control))
            } else {
                String::new()
            },
            before,
        })
    };
    order.iter().zip(written).filter_map(edit).collect()
}

/// NOPs that stall for `cycles` in total.
fn fillers(code: &Code, cycles: u64) -> Vec<Rc<Added>> {
    let (machine, bytes) = (code.program.selection.machine, code.architecture.word as u8);
    let filler = |passed: u64| {
        let stall = (cycles - passed).min(LONGEST_STALL.into()) as u8;
        let word = code.architecture.filler?(Control { stall, ..Control::UNSCHEDULED });
        Some(Rc::new(Added { word, bytes, text: machine.text(&machine.decode(word, bytes.into())?)? }))
    };
    (0..cycles).step_by(LONGEST_STALL.into()).filter_map(filler).collect()
}

impl Code<'_> {
    pub(super) fn is_open(&self, node: NodeId) -> bool {
        let node = self.graph.nodes[node as usize];
        node.written && self.program.instructions[node.instruction as usize].is_open
    }

    fn is_scheduled(&self, node: NodeId) -> bool {
        let node = self.graph.nodes[node as usize];
        node.written && node.mode.is_scheduled
    }

    /// Whether the two may issue in one cycle.
    fn may_pair(&self, first: NodeId, second: NodeId) -> bool {
        let (facts, next) = (self.graph.facts(first), self.graph.facts(second));
        let is_in_one_block = self.graph.block_of(first) == self.graph.block_of(second);
        self.architecture.timing.has_dual_issue
            && self.is_scheduled(first)
            && self.is_scheduled(second)
            && facts.pairing() == Pairing::First
            && next.may_end_pair()
            && is_in_one_block
    }

    pub(super) fn control(&mut self, node: NodeId) -> &mut Control {
        self.controls[node as usize].get_or_insert(Control::UNSCHEDULED)
    }

    /// Whether control may go where the graph cannot be trusted to follow, as to the hardware that reads a shader's outputs.
    fn leaves_sight(&self, node: NodeId) -> bool {
        match self.graph.flow(node).transfer {
            Transfer::Jump => self.graph.target(node).is_none(),
            Transfer::Call | Transfer::IndirectCall | Transfer::Return | Transfer::Pop(_) | Transfer::Exit => true,
            Transfer::None | Transfer::Push(_) => false,
        }
    }
}

struct Waits<'a> {
    code: &'a Code<'a>,
}

impl Dataflow for Waits<'_> {
    /// The barriers that an instruction must wait for.
    type Finding = (NodeId, u8);
    type Facts = Facts;
    type State = InFlight;

    fn step(&self, state: &mut InFlight, step: Step<Facts>, found: &mut Vec<(NodeId, u8)>) {
        let Some(issued) = self.code.issued(step.node) else { return };
        state.wait(issued.control.wait | issued.facts.waits);
        if self.code.is_open(step.node) {
            // A fence or a cache invalidation must wait for the loads before it.
            let drains = self.code.leaves_sight(step.node) || issued.facts.has(tag::FENCE | tag::CACHE_CONTROL);
            let mut mask = 0;
            while let Some(entry) =
                if drains { state.all().last().copied() } else { state.blocker(issued, Trust::Barriers) }
            {
                let barrier = bit(self.code.issued(entry.node).and_then(|cause| own_barrier(cause, entry)));
                // If there is no barrier, the programmer wrote that control code, and the checker reports it.
                mask |= barrier;
                state.wait(barrier);
                state.forget(entry);
            }
            found.push((step.node, mask));
        }
        state.start(issued, Trust::Barriers);
    }

    fn join(&self, into: &mut InFlight, from: &InFlight) -> bool {
        into.join(from)
    }
}

fn add_waits(code: &mut Code, order: &[NodeId]) {
    for (node, mask) in solve(code.graph, &Waits { code }) {
        code.control(node).wait = mask;
    }
    for &[node, next] in order.array_windows() {
        if code.graph.facts(node).holds_up_next && code.is_open(next) {
            code.control(next).wait |= bit(code.control(node).write_barrier);
        }
    }
}

/// Assigns stall counts. Control flow stalls long enough that nothing is in flight at a branch target, so address order
/// is the only order to follow. Returns the extra cycles needed before an instruction that do not fit in a stall count.
fn count_stalls(code: &mut Code, order: &[NodeId]) -> FxHashMap<NodeId, u64> {
    let mut delays = FxHashMap::default();
    let (mut timetable, mut now, mut previous) = (Timetable::new(code.architecture.timing, code.chip()), 0, None);
    for &node in order {
        let Some(issued) = code.issued(node) else { continue };
        let (is_open, is_scheduled) = (code.is_open(node), code.is_scheduled(node));
        // Explicit stall counts cannot be raised, so everything must have settled before such an instruction.
        let earliest = timetable.earliest(issued).max(if is_open || is_scheduled { 0 } else { timetable.settled });
        let leaves = issued.facts.has(tag::BRANCH | tag::CALL | tag::RETURNS);
        let earliest = earliest.max(if leaves { timetable.settled.saturating_sub(LONGEST_STALL.into()) } else { 0 });
        // Only a `.schedule` block may lengthen the explicit stall before it, since reordering changes its first
        // instruction.
        if let Some((previous, _)) = previous.filter(|&(_, is_timed)| is_timed || is_scheduled) {
            let pairs = earliest < now && code.may_pair(previous, node) && code.control(previous).stall == 1;
            let (start, control) = (if pairs { now - 1 } else { earliest.max(now) }, code.control(previous));
            let stall = u64::from(control.stall) + start - now;
            control.stall = stall.min(LONGEST_STALL.into()) as u8;
            (control.keep_running, now) = (control.keep_running || pairs, start);
            let place = code.graph.nodes[node as usize];
            if stall > LONGEST_STALL.into() && place.written && place.mode.automatic {
                delays.insert(node, stall - u64::from(LONGEST_STALL));
            }
        }
        timetable.add(issued, now);
        if is_open || is_scheduled {
            let least = (code.architecture.timing.least_stall)(
                issued.facts,
                timetable.settled.saturating_sub(now) as u8,
                is_scheduled,
            );
            code.control(node).stall = issued.control.stall.max(least);
        }
        now += u64::from(code.issued(node).map_or(0, |issued| issued.cycles()));
        previous = code.graph.nodes[node as usize].written.then_some((node, is_open || is_scheduled));
    }
    delays
}

/// The slots whose sources a later instruction of `rest` can take from the cache.
fn worth_keeping(code: &Code, facts: &Facts, rest: &[NodeId]) -> u8 {
    let is_plain = |facts: &Facts| !facts.has(tag::GUARDED | tag::VARIABLE_LATENCY | tag::HALF);
    let keeps = |slot: usize| {
        let source = facts.cacheable[slot].filter(|source| is_plain(facts) && !source.is_among(&facts.writes))?;
        for later in rest.iter().map_while(|&node| code.issued(node)) {
            if let Some(again) = later.facts.cacheable[slot] {
                return (again == source && is_plain(later.facts)).then_some(1 << slot);
            }
            // Only an instruction that dual-issues with arithmetic is known to preserve the reuse cache.
            if !code.architecture.timing.has_dual_issue
                || later.facts.pairing() != Pairing::Second
                || source.is_among(&later.facts.writes)
                || later.cycles() >= YIELDS
            {
                break;
            }
        }
        None
    };
    (0..facts.cacheable.len()).filter_map(keeps).sum()
}

fn add_hints(code: &mut Code, order: &[NodeId]) {
    for (place, &node) in order.iter().enumerate() {
        let (graph, is_open, is_scheduled) = (code.graph, code.is_open(node), code.is_scheduled(node));
        let (facts, place_in_graph) = (graph.facts(node), graph.nodes[node as usize]);
        if !(is_open || place_in_graph.written && place_in_graph.mode.sets_reuse) {
            continue;
        }
        let (rest, end) = (&order[place + 1..], graph.blocks[graph.block_of(node) as usize].nodes.end);
        let kept =
            worth_keeping(code, facts, &rest[..rest.iter().take(REUSE_REACH).take_while(|&&next| next < end).count()]);
        let control = code.control(node);
        if control.stall < ALWAYS_YIELDS && control.keep_running {
            control.reuse |= kept;
        }
        if is_open || is_scheduled {
            let keeps_sources = control.reuse != 0 && !facts.has(tag::TEXTURE);
            control.keep_running &= control.stall < if keeps_sources { ALWAYS_YIELDS } else { YIELDS };
        }
    }
}
