//! Orders the instructions of a `.schedule` block: a list scheduler over their dependences.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::backend::pipeline::{Behaviour, Kind, Pairing};
use crate::flow::{Cell, Effects};

pub struct Item<'a> {
    pub effects: &'a Effects,
    /// No instruction may be moved across it.
    pub is_fence: bool,
    /// It stays behind the item before it.
    pub follows_previous: bool,
}

#[derive(Clone, Default)]
struct Task {
    /// The later tasks that depend on it, each with the cycles that must lie between the two.
    successors: Vec<(usize, u32)>,
    /// The number of predecessors that have not issued yet.
    waiting_for: usize,
    /// The cycles from its issue to the end, along the longest chain.
    height: u32,
    /// The same height, counting only the latencies of variable-latency results.
    late_height: u32,
    earliest: u32,
}

/// The state for building the dependence graph.
#[derive(Default)]
struct Dependences {
    tasks: Vec<Task>,
    /// For each cell, its last writer and the readers since.
    users: FxHashMap<Cell, (Option<usize>, Vec<usize>)>,
    /// The last instruction in each memory queue.
    queues: [Option<usize>; u8::BITS as usize],
    /// The last instruction that explicitly sets or waits for a barrier.
    last_barrier: Option<usize>,
    /// The last fence or explicit wait. No later instruction may move above it.
    gate: Option<usize>,
    last_fence: usize,
}

impl Dependences {
    fn add(&mut self, items: &[Item], index: usize) {
        let Item { effects, is_fence, follows_previous } = items[index];
        let (behaviour, of) = (&effects.behaviour, |earlier: usize| &items[earlier].effects.behaviour);
        let mut earlier: Vec<(usize, u16)> = Vec::new();
        for touch in &effects.touches {
            for (writer, readers) in touch.cells.clone().filter_map(|cell| self.users.get(&cell)) {
                earlier.extend(writer.map(|writer| (writer, of(writer).latency)));
                earlier.extend(readers.iter().filter(|_| touch.writes).map(|&reader| (reader, of(reader).hold)));
            }
        }
        effects.reads().for_each(|cell| self.users.entry(cell).or_default().1.push(index));
        effects.writes().for_each(|cell| _ = self.users.insert(cell, (Some(index), Vec::new())));
        let mut in_order = Vec::from_iter(self.gate.into_iter().chain(follows_previous.then(|| index - 1)));
        for (_, last) in self.queues.iter_mut().enumerate().filter(|(bit, _)| behaviour.queues() >> bit & 1 == 1) {
            in_order.extend(last.replace(index));
        }
        // Keep these in order: an explicit wait also covers later instructions, and an explicit barrier also covers
        // earlier instructions in its unit.
        let waits = behaviour.waits.iter().any(Option::is_some);
        if waits || behaviour.is_late && behaviour.stall.is_some() {
            in_order.extend(self.last_barrier.replace(index));
        }
        let is_fence =
            is_fence || behaviour.is_indexed || matches!(behaviour.kind, Kind::Wait | Kind::Control | Kind::Other);
        if is_fence {
            in_order.extend(std::mem::replace(&mut self.last_fence, index)..index);
        }
        if is_fence || waits {
            self.gate = Some(index);
        }
        for (from, cycles) in earlier.into_iter().chain(in_order.into_iter().map(|from| (from, 0))) {
            self.tasks[from].successors.push((index, cycles.into()));
            self.tasks[index].waiting_for += 1;
        }
    }
}

fn tasks(items: &[Item]) -> Vec<Task> {
    let mut dependences = Dependences { tasks: vec![Task::default(); items.len()], ..Dependences::default() };
    (0..items.len()).for_each(|index| dependences.add(items, index));
    let mut tasks = dependences.tasks;
    for (index, item) in items.iter().enumerate().rev() {
        let behaviour = &item.effects.behaviour;
        // A variable-latency result may be needed just after the block.
        let own =
            if behaviour.is_late && item.effects.writes().next().is_some() { behaviour.latency.into() } else { 0 };
        let (mut height, mut late_height) = (behaviour.issue.into(), own);
        for &(next, cycles) in &tasks[index].successors {
            height = u32::max(height, cycles + tasks[next].height);
            // Only true dependences count here. Otherwise arithmetic would be reordered just to free a register.
            if behaviour.is_late || cycles > behaviour.hold.into() {
                late_height = late_height.max(if behaviour.is_late { cycles } else { 0 } + tasks[next].late_height);
            }
        }
        (tasks[index].height, tasks[index].late_height) = (height, late_height);
    }
    tasks
}

fn leaves_cache(behaviour: &Behaviour) -> bool {
    behaviour.pairing == Pairing::Second && behaviour.is_late && behaviour.kind != Kind::Barrier
}

/// Whether `next` fills every slot, and so risks a bank conflict unless it comes straight after `first`.
fn reuses(first: &Effects, next: &Effects) -> bool {
    next.slots.iter().flatten().count() >= 3
        && first.slots.iter().zip(next.slots).any(|(&own, other)| own.is_some() && own == other)
}

/// Returns the items' indexes in issue order. The source's order is kept unless another is better, since it is often
/// chosen for the reuse cache.
pub fn order(items: &[Item]) -> Vec<u32> {
    let (mut tasks, behaviour) = (tasks(items), |index: usize| &items[index].effects.behaviour);
    let mut ready: Vec<usize> = (0..items.len()).filter(|&index| tasks[index].waiting_for == 0).collect();
    let cost =
        |index: usize| if behaviour(index).pairing == Pairing::Second { 0 } else { u32::from(behaviour(index).issue) };
    let mut work_left: u32 = (0..items.len()).map(cost).sum();
    let (mut order, mut now, mut open_pair) = (Vec::with_capacity(items.len()), 0, None);
    let mut reuser: Option<usize> = None;
    loop {
        let waiting =
            reuser.filter(|&next| tasks[next].waiting_for == 0 && tasks[next].earliest <= now && ready.contains(&next));
        let spoils_reuse = |index: usize| waiting.is_some_and(|next| next != index) && !leaves_cache(behaviour(index));
        let pairs_at = |index: usize| {
            let may_pair = behaviour(index).pairing == Pairing::Second && !spoils_reuse(index);
            open_pair.filter(|&cycle| may_pair && tasks[index].earliest <= cycle)
        };
        let start = |index: usize| pairs_at(index).unwrap_or(tasks[index].earliest.max(now));
        let rank = |index: usize| {
            let Task { height, late_height, .. } = tasks[index];
            // An instruction that can dual-issue waits for a partner, since it then costs nothing.
            let wastes_slot = behaviour(index).pairing == Pairing::Second && pairs_at(index).is_none();
            let urgency = if height >= work_left { height } else { 0 };
            (start(index), Reverse(urgency), spoils_reuse(index), wastes_slot, Reverse(late_height), index)
        };
        let Some(place) = (0..ready.len()).min_by_key(|&place| rank(ready[place])) else { return order };
        let index = ready.swap_remove(place);
        let cycle = start(index);
        now = now.max(cycle + u32::from(behaviour(index).issue));
        open_pair = (behaviour(index).pairing == Pairing::First).then_some(cycle);
        if !leaves_cache(behaviour(index)) {
            reuser = Some(index + 1)
                .filter(|&next| items.get(next).is_some_and(|next| reuses(items[index].effects, next.effects)));
        }
        work_left -= cost(index);
        order.push(index as u32);
        for (next, cycles) in std::mem::take(&mut tasks[index].successors) {
            let task = &mut tasks[next];
            (task.earliest, task.waiting_for) = (task.earliest.max(cycle + cycles), task.waiting_for - 1);
            ready.extend((task.waiting_for == 0).then_some(next));
        }
    }
}
