//! Allocates scoreboard barriers in automatic mode.
//!
//! Sharing a barrier is always safe, and can only make a wait longer. So an instruction takes the barrier that delays
//! the waits least. Loads of one queue finish in order, so those that are used together share one at no cost. Time is
//! counted in instructions.

use gpuas_mc::flow::{NodeId, Transfer};
use rustc_hash::FxHashMap;

use super::Code;
use super::facts::Facts;
use super::operands::Register;
use super::unit::Unit;
use crate::control::Control;
use crate::sass::tag;

/// For a register that is not used again.
const NEVER: u32 = u32::MAX / 2;
/// A later pass knows what the one before left in flight at the end of each loop.
const MOST_PASSES: usize = 3;
/// Between loads of one queue, a delay this short does not justify a separate barrier.
const TRIFLE: u32 = 2;

/// For each register, when it is next read or written, and when it is next written.
#[derive(Clone)]
struct Future {
    used: [u32; Register::COUNT],
    written: [u32; Register::COUNT],
}

/// When an instruction's results are first used, and when its sources are first overwritten.
#[derive(Clone, Copy)]
struct Deadlines {
    results: u32,
    sources: u32,
}

/// The loop head that a backward branch leads to.
fn head_of(code: &Code, node: NodeId) -> Option<NodeId> {
    let target = code.graph.target(node).filter(|&to| to < node && code.graph.flow(node).transfer == Transfer::Jump)?;
    (target..node).find(|&first| code.issued(first).is_some())
}

/// Looks ahead in the order of memory, and once around each loop.
fn deadlines(code: &Code, order: &[NodeId]) -> Vec<Deadlines> {
    let mut found = vec![Deadlines { results: NEVER, sources: NEVER }; order.len()];
    let mut heads: FxHashMap<NodeId, Option<(u32, Box<Future>)>> =
        order.iter().filter_map(|&node| Some((head_of(code, node)?, None))).collect();
    for _ in 0..2 {
        let mut future = Future { used: [NEVER; Register::COUNT], written: [NEVER; Register::COUNT] };
        for (place, &node) in order.iter().enumerate().rev() {
            let (facts, now) = (code.graph.facts(node), place as u32);
            if let Some((start, then)) = head_of(code, node).and_then(|head| heads.get(&head)?.as_ref()) {
                let pairs = future.used.iter_mut().zip(&then.used).chain(future.written.iter_mut().zip(&then.written));
                pairs.for_each(|(own, again)| *own = (*own).min(again + now - start));
            }
            found[place] = Deadlines {
                results: facts
                    .writes
                    .iter()
                    .map(|register| future.used[usize::from(register.0)])
                    .min()
                    .unwrap_or(NEVER),
                sources: facts.sources().map(|register| future.written[usize::from(register.0)]).min().unwrap_or(NEVER),
            };
            facts.reads.iter().chain(&facts.writes).for_each(|register| future.used[usize::from(register.0)] = now);
            facts.writes.iter().for_each(|register| future.written[usize::from(register.0)] = now);
            if let Some(head) = heads.get_mut(&node) {
                *head = Some((now, Box::new(future.clone())));
            }
        }
    }
    found
}

/// What a barrier counts.
#[derive(Clone, Copy)]
struct Load {
    queue: Unit,
    done: u32,
    /// The time of the first wait for it.
    needed: u32,
}

impl Load {
    /// How much later the first of the two waits ends, if both share a barrier.
    fn delay_with(self, other: Self) -> u32 {
        let first = if self.needed <= other.needed { self } else { other };
        let excused = if self.queue == other.queue { TRIFLE } else { 0 };
        self.done.max(other.done).saturating_sub(first.needed.max(first.done) + excused)
    }
}

#[derive(Clone, Copy)]
struct Barriers([Option<Load>; Control::BARRIERS as usize]);

impl Barriers {
    fn add(&mut self, barrier: usize, load: Load) {
        let Some(own) = self.0.get_mut(barrier) else { return };
        *own = Some(own.map_or(load, |old| Load {
            done: old.done.max(load.done),
            needed: old.needed.min(load.needed),
            ..load
        }));
    }

    /// Chooses a barrier for a load. `before` is its barrier in the last pass, which other choices may rely on.
    /// Barriers below `first` are reserved.
    fn take(&mut self, load: Load, before: Option<u8>, first: usize) -> u8 {
        let rank = |&barrier: &usize| {
            let (delay, kinship) = self.0[barrier]
                .map_or((0, 1), |old| (old.delay_with(load), if old.queue == load.queue { 0 } else { 2 }));
            (delay, before != Some(barrier as u8), kinship)
        };
        let barrier = (first..self.0.len()).min_by_key(rank).unwrap_or(0);
        self.add(barrier, load);
        barrier as u8
    }
}

pub(super) fn choose_barriers(code: &mut Code, order: &[NodeId]) {
    let (deadlines, mut carried) = (deadlines(code, order), FxHashMap::default());
    for pass in 0..MOST_PASSES {
        carried = choose(code, order, &deadlines, &carried, pass != 0);
        if carried.is_empty() {
            break;
        }
    }
}

/// For the head of each loop, when its branch is taken and what is in flight then.
type Carried = FxHashMap<NodeId, (u32, Barriers)>;

fn choose(code: &mut Code, order: &[NodeId], deadlines: &[Deadlines], carried: &Carried, is_repeat: bool) -> Carried {
    let (mut barriers, mut left) = (Barriers([None; _]), Carried::default());
    // A partial wait for copy groups requires that they have barrier 0 to themselves.
    let first = order.iter().any(|&node| code.graph.facts(node).closes_group).into();
    for ((&node, &Deadlines { results, sources }), now) in order.iter().zip(deadlines).zip(0..) {
        if let Some((then, loads)) = carried.get(&node) {
            for (barrier, load) in loads.0.iter().enumerate().filter_map(|(barrier, load)| Some((barrier, (*load)?))) {
                let [done, needed] = [load.done, load.needed].map(|time| (time + now).saturating_sub(*then));
                barriers.add(barrier, Load { done, needed, ..load });
            }
        }
        if let Some(head) = head_of(code, node).filter(|_| barriers.0.iter().any(Option::is_some)) {
            left.insert(head, (now, barriers));
        }
        let facts: &Facts = code.graph.facts(node);
        barriers.0.iter_mut().for_each(|load| _ = load.take_if(|load| load.needed <= now));
        let written = Load { queue: facts.queue, done: now + u32::from(facts.usual_latency()), needed: results };
        let read = Load { done: now + u32::from(super::behaviour::SOURCES_READ), needed: sources, ..written };
        if !code.is_open(node) {
            let Control { write_barrier, read_barrier, .. } = *code.control(node);
            write_barrier.into_iter().for_each(|barrier| barriers.add(barrier.into(), written));
            read_barrier.into_iter().for_each(|barrier| barriers.add(barrier.into(), read));
            continue;
        }
        let control = code.control(node);
        let before = if is_repeat { *control } else { Control::UNSCHEDULED };
        *control = Control { stall: 1, keep_running: true, reuse: control.reuse, ..Control::UNSCHEDULED };
        if facts.closes_group {
            *(if facts.has(tag::UNIFORM) { &mut control.read_barrier } else { &mut control.write_barrier }) = Some(0);
        } else if facts.is_variable() {
            let has_results = !facts.writes.is_empty() || facts.holds_up_next;
            control.write_barrier = has_results.then(|| barriers.take(written, before.write_barrier, first));
            if facts.sources().next().is_some() && (!has_results || sources < results) {
                control.read_barrier = Some(barriers.take(read, before.read_barrier, first));
            }
        }
    }
    left
}
