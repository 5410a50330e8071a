//! Checks the stall counts between a fixed-latency result, or the setting of a barrier, and its use.

use gpuas_mc::flow::NodeId;
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Remedy};

use super::barriers::bit;
use super::facts::{BARRIER_LATENCY, LONGEST_STALL};
use super::issue::ALWAYS_YIELDS;
use super::operands::Register;
use super::predicates::{Condition, Known};
use super::unit::Unit;
use super::{Code, Issued};
use crate::control::Control;
use crate::sass::tag;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    /// In the threads where the condition holds.
    Write(Register, Condition),
    Barrier(u8),
}

#[derive(Clone, Copy)]
struct Entry {
    event: Event,
    node: NodeId,
    age: u8,
    /// The most cycles that any instruction has to leave after it.
    lifetime: u8,
    /// The barriers that were set after it. A wait for one outlasts its latency.
    outlasted_by: u8,
}

impl Entry {
    fn distance_to(&self, code: &Code, Issued { facts, control, .. }: Issued, known: &Known) -> u8 {
        match self.event {
            Event::Write(register, condition)
                if facts.reads.contains(&register) && !condition.excludes(known.when_using(facts, register)) =>
            {
                (code.architecture.timing.distance)(code.chip(), code.graph.facts(self.node), register, Some(facts))
            }
            Event::Barrier(number) if control.wait & bit(Some(number)) != 0 => BARRIER_LATENCY,
            _ => 0,
        }
    }
}

#[derive(Clone, Default)]
pub struct Recent(Vec<Entry>);

impl Recent {
    pub fn step(&mut self, code: &Code, issued: Issued, known: &Known, found: &mut Vec<Hazard>) {
        self.0.retain(|entry| entry.outlasted_by & issued.control.wait == 0);
        if issued.facts.has(tag::EXITS) && !code.graph.flow(issued.node).conditional {
            // uam waits for every barrier here. Missing one does no harm unless it guards an output.
            let gives_output = |node| code.graph.facts(node).writes.iter().any(|&result| issued.needs(result));
            self.0.retain(|entry| gives_output(entry.node));
        }
        let shortfalls =
            self.0.iter().map(|entry| (entry.distance_to(code, issued, known).saturating_sub(entry.age), *entry));
        if let Some((missing @ 1.., entry)) = shortfalls.max_by_key(|&(missing, _)| missing) {
            found.extend(code.issued(entry.node).map(|cause| hazard(code, issued, cause, entry, missing)));
            self.pass(missing);
        }
        let Issued { node, facts, control, .. } = issued;
        for entry in &mut self.0 {
            if let Event::Write(register, _) = entry.event {
                let is_slow_enough = register.is_general() || !facts.unit.may_be_fast();
                entry.outlasted_by |= if is_slow_enough { bit(control.write_barrier) } else { 0 };
            }
        }
        let writes = facts.writes.iter().map(|&register| {
            let lifetime = (code.architecture.timing.distance)(code.chip(), facts, register, None);
            (Event::Write(register, known.given(facts.guard)), lifetime)
        });
        let barriers = control.barriers().map(|number| (Event::Barrier(number), BARRIER_LATENCY));
        for (event, lifetime) in writes.chain(barriers).filter(|&(_, lifetime)| lifetime != 0) {
            self.0.retain(|entry| entry.event != event);
            let is_counted = facts.unit == Unit::Matrix && matches!(event, Event::Write(..));
            let outlasted_by = if is_counted { bit(control.write_barrier) } else { 0 };
            self.0.push(Entry { event, node, age: 0, lifetime, outlasted_by });
        }
        self.pass(issued.cycles());
    }

    pub fn restate(&mut self, new: impl Fn(Condition) -> Condition) {
        for entry in &mut self.0 {
            if let Event::Write(_, condition) = &mut entry.event {
                *condition = new(*condition);
            }
        }
    }

    fn pass(&mut self, cycles: u8) {
        self.0.retain_mut(|entry| {
            entry.age += cycles;
            entry.age < entry.lifetime
        });
    }

    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for entry in &other.0 {
            let Some(known) = self.0.iter_mut().find(|known| known.event == entry.event) else {
                self.0.push(*entry);
                has_changed = true;
                continue;
            };
            let is_longer = entry.lifetime - entry.age > known.lifetime - known.age;
            has_changed |= is_longer || known.outlasted_by & !entry.outlasted_by != 0;
            let younger = if is_longer { *entry } else { *known };
            *known = Entry { outlasted_by: known.outlasted_by & entry.outlasted_by, ..younger };
        }
        has_changed
    }
}

fn hazard(code: &Code, user: Issued, cause: Issued, entry: Entry, missing: u8) -> Hazard {
    let (what, made, used) = match entry.event {
        Event::Write(register, _) => (format!("`{}`", code.name(register)), "writes", "reads"),
        Event::Barrier(number) => (code.barrier_name(number), "sets", "waits for"),
    };
    let control = Control { stall: LONGEST_STALL.min(cause.control.stall + missing), ..cause.control };
    let (has, needs) = (entry.age, entry.age + missing);
    let is_as_uam_exits = matches!(entry.event, Event::Barrier(_)) && user.facts.has(tag::EXITS);
    Hazard {
        node: user.node,
        code: "W0932",
        group: if is_as_uam_exits { DISPUTED } else { HAZARDS },
        message: format!("{what} needs {needs} cycles, and the stall counts add up to {has}"),
        label: format!("{used} {what}"),
        causes: vec![(cause.node, format!("{made} {what}"))],
        remedy: if control.stall - cause.control.stall < missing {
            Remedy::Change(format!("stall for {missing} more between the two, with `NOP`s if need be"), None)
        } else {
            let keep_running =
                control.keep_running && (control.stall < ALWAYS_YIELDS || code.architecture.timing.has_dual_issue);
            code.change(
                Issued { control: Control { keep_running, ..control }, ..cause },
                "stall longer: change the control code there",
            )
        },
    }
}
