//! What one instruction did.

use std::fmt;

use super::{Fault, Group, Memory, Model, Step, Threads};

#[derive(Clone, Debug)]
pub struct Event {
    pub threads: Threads,
    pub pc: usize,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// With the new value of each lane that has a thread.
    Register {
        name: String,
        lanes: Vec<u32>,
    },
    Exec(u64),
    Memory {
        place: String,
        size: usize,
        value: u32,
    },
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Register { name, lanes } => {
                write!(f, "{name} =")?;
                lanes.chunk_by(u32::eq).try_for_each(|run| match run.len() {
                    1 => write!(f, " {:#x}", run[0]),
                    count => write!(f, " {:#x}*{count}", run[0]),
                })
            }
            Self::Exec(lanes) => write!(f, "exec = {lanes:#010x}"),
            Self::Memory { place, size, value } => write!(f, "[{place}] = {value:#0width$x}", width = 2 + 2 * size),
        }
    }
}

/// Runs one instruction, and compares the group before and after.
pub(super) fn traced_step(
    model: &Model,
    threads: Threads,
    group: &mut dyn Group,
    memory: &mut Memory,
    observer: &mut dyn FnMut(&Event) -> bool,
) -> (Result<Step, Fault>, bool) {
    let (pc, exec, before) = (group.pc(), group.exec(), group.registers().to_vec());
    memory.journal = Some(Vec::new());
    let step = group.step(memory);
    let registers = before.chunks(model.lanes).zip(group.registers().chunks(model.lanes)).enumerate();
    let mut changes: Vec<Change> = registers
        .filter(|(_, (old, new))| old != new)
        .map(|(index, (_, new))| Change::Register {
            name: format!("{}{index}", model.register_prefix),
            lanes: new[..threads.count].to_vec(),
        })
        .collect();
    changes.extend((group.exec() != exec).then(|| Change::Exec(group.exec())));
    changes.extend(memory.journal.take().unwrap_or_default());
    let go_on = step == Ok(Step::End) || observer(&Event { threads, pc, changes });
    (step, go_on)
}
