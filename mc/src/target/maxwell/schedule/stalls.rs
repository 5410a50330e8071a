//! The stall counts between a fixed-latency result, or the setting of a barrier, and its use.

use super::barriers::{bit, has_variable_latency};
use super::facts::{BARRIER_LATENCY, Guard, PREDICATE_LATENCY, REGISTER_LATENCY, Register};
use super::{Code, Issued};
use crate::hazard::{HAZARDS, Hazard, NodeId};
use crate::target::maxwell::control::Control;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Write(Register, Guard),
    Barrier(u8),
}

impl Event {
    /// The most cycles that any instruction has to leave after it.
    fn lifetime(self) -> u8 {
        match self {
            Self::Write(register, _) if register.is_general() || register.is_flags() => REGISTER_LATENCY,
            Self::Write(..) => PREDICATE_LATENCY,
            Self::Barrier(_) => BARRIER_LATENCY,
        }
    }

    fn distance_to(self, Issued { facts, control, .. }: Issued) -> u8 {
        match self {
            Self::Write(register, guard) if facts.reads.contains(&register) && !guard.excludes(facts.guard) => {
                facts.distance_from(register)
            }
            Self::Barrier(number) if control.wait & bit(Some(number)) != 0 => BARRIER_LATENCY,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    event: Event,
    node: NodeId,
    age: u8,
    /// The barriers that were set after it. A wait for one outlasts a register's latency.
    outlasted_by: u8,
}

#[derive(Clone, Default)]
pub struct Recent(Vec<Entry>);

impl Recent {
    pub fn step(&mut self, code: &Code, issued: Issued, found: &mut Vec<Hazard>) {
        self.0.retain(|entry| entry.outlasted_by & issued.control.wait == 0);
        let shortfalls = self.0.iter().map(|entry| (entry.event.distance_to(issued).saturating_sub(entry.age), *entry));
        if let Some((missing @ 1.., entry)) = shortfalls.max_by_key(|&(missing, _)| missing) {
            found.extend(code.issued(entry.node).map(|cause| hazard(code, issued, cause, entry, missing)));
            self.pass(missing);
        }
        let Issued { node, facts, control } = issued;
        for entry in &mut self.0 {
            if let Event::Write(register, guard) = &mut entry.event {
                entry.outlasted_by |= if register.is_general() { bit(control.write_barrier) } else { 0 };
                *guard = guard.after(&facts.writes);
            }
        }
        let results = if has_variable_latency(issued) { &[] } else { &facts.writes[..] };
        let writes = results.iter().map(|&register| Event::Write(register, facts.guard.after(&facts.writes)));
        for event in writes.chain(control.barriers().map(Event::Barrier)) {
            self.0.retain(|entry| entry.event != event);
            self.0.push(Entry { event, node, age: 0, outlasted_by: 0 });
        }
        self.pass(issued.cycles());
    }

    fn pass(&mut self, cycles: u8) {
        self.0.retain_mut(|entry| {
            entry.age += cycles;
            entry.age < entry.event.lifetime()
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
            has_changed |= entry.age < known.age || known.outlasted_by & !entry.outlasted_by != 0;
            let younger = if entry.age < known.age { *entry } else { *known };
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
    let control = Control { stall: cause.control.stall + missing, ..cause.control };
    let (has, needs) = (entry.age, entry.age + missing);
    Hazard {
        node: user.node,
        code: "W0932",
        group: HAZARDS,
        message: format!("{what} needs {needs} cycles, and the stall counts add up to {has}"),
        label: format!("{used} {what}"),
        causes: vec![(cause.node, format!("{made} {what}"))],
        remedy: code.change(Issued { control, ..cause }, "stall longer: change the control code there"),
    }
}
