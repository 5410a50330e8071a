//! What the scheduling rules need to know about an instruction.

use gpuas_mc::isa::{Inst, Machine, OperandValue, Reg, Word};
use smallvec::SmallVec;

use super::logic::Logic;
use super::operands::{Cacheable, Guard, Register};
use super::unit::Unit;
use crate::sass::operands::{guard_of, number};
use crate::sass::{class, name, tag};

pub const LONGEST_STALL: u8 = 15;
/// The cycles from setting a barrier until a wait can see it.
pub const BARRIER_LATENCY: u8 = 2;
pub const REUSE_SLOTS: usize = 3;

/// Whether a barrier counts an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counting {
    Never,
    /// Its latency is fixed, though some releases of ptxas give it barriers.
    Needless,
    /// Some releases of ptxas give it none. Automatic mode does.
    Advisable,
    Required,
}

pub type Registers = SmallVec<[Register; 8]>;

pub struct Facts {
    /// The instruction's id in its instruction set.
    pub id: u16,
    tags: u64,
    pub counting: Counting,
    pub unit: Unit,
    /// The instructions of a queue finish in order.
    pub queue: Unit,
    /// The instructions of a read queue read their sources in order.
    pub read_queue: Unit,
    /// Whether compilers let a later instruction of its queue overwrite its registers, though it has barriers.
    pub may_be_followed: bool,
    /// Whether compilers wait for its own barrier, though they have waited for a later one of its queue.
    pub needs_own_barrier: bool,
    /// Whether compilers still let it overwrite the pending result of an instruction that needs its own barrier.
    pub follows_counted: bool,
    pub guard: Guard,
    /// The registers read, including the guard's predicate.
    pub reads: Registers,
    /// Whether the guard is all that reads its predicate.
    only_guard_reads: bool,
    pub writes: Registers,
    pub logic: Option<Logic>,
    /// Whether it branches only if every thread would.
    pub is_unanimous: bool,
    /// Whether it is a branch that hand-written code uses to skip the waits for loads.
    pub may_skip_waits: bool,
    pub cacheable: [Option<Cacheable>; REUSE_SLOTS],
    /// The barriers that a `DEPBAR` waits for in full.
    pub waits: u8,
    /// The barrier of a `DEPBAR.LE`, and how many of its users may be left.
    pub partial_wait: Option<(u8, u8)>,
    /// How many cycles after it issues it reads its registers, at the soonest.
    pub lateness: u8,
    /// Whether it needs its sources as early as a guard does. A test of the condition code does, and a carry does not.
    pub reads_early: bool,
    /// Whether it is `P2R` or `R2P`.
    pub packs_predicates: bool,
    pub emits_vertex: bool,
    /// A misaligned register range whose length depends on the instruction's shape.
    pub misaligned: Option<Reg>,
    /// The cycles that its results take, where its shape decides that.
    pub latency: u8,
    /// Whether it closes a group of copies, which a `DEPBAR.LE SB0` waits for.
    pub closes_group: bool,
    /// Whether the next instruction has to wait for it, though it may have no result.
    pub holds_up_next: bool,
}

impl Facts {
    /// What the tags and the registers tell. An architecture adds the rest, and finds the reuse flags in a word.
    pub fn new(machine: &Machine, inst: &Inst, reuse_of: fn(Word) -> u8) -> Self {
        let (unit, guard) = (Unit::tagged(inst), guard_of(inst));
        let mut facts = Self {
            id: inst.id,
            tags: inst.tags,
            unit,
            queue: unit,
            read_queue: unit,
            may_be_followed: true,
            needs_own_barrier: false,
            follows_counted: true,
            may_skip_waits: false,
            guard,
            reads: Registers::new(),
            only_guard_reads: true,
            writes: Registers::new(),
            logic: None,
            is_unanimous: false,
            cacheable: [None; REUSE_SLOTS],
            waits: 0,
            partial_wait: None,
            lateness: 0,
            reads_early: unit == Unit::Flow,
            packs_predicates: false,
            emits_vertex: false,
            misaligned: None,
            latency: 0,
            closes_group: false,
            holds_up_next: false,
            counting: if inst.has(tag::VARIABLE_LATENCY) { Counting::Required } else { Counting::Never },
        };
        for used in machine.uses(inst) {
            for register in Register::all(used.reg) {
                if used.reads {
                    add(&mut facts.reads, register);
                    facts.only_guard_reads &= used.name == name::LEAD || register != guard.predicate();
                }
                if used.writes {
                    add(&mut facts.writes, register);
                }
            }
        }
        facts.add_cacheable(machine, inst, reuse_of);
        facts
    }

    /// In the tables a reuse flag comes next after its register.
    fn add_cacheable(&mut self, machine: &Machine, inst: &Inst, reuse_of: fn(Word) -> u8) {
        let mut last_source = None;
        for operand in &inst.operands {
            match operand.value {
                OperandValue::Reg(reg) if reg.class == class::GPR => last_source = Some(reg),
                OperandValue::Choice(_) if operand.part == name::REUSE => {
                    let slot = reuse_of(machine.isa.field(operand.field).mask()).trailing_zeros() as usize;
                    if let Some((slot, reg)) = self.cacheable.get_mut(slot).zip(last_source) {
                        *slot = Register::all(reg).next().map(|first| Cacheable { first, count: reg.count });
                    }
                }
                _ => {}
            }
        }
    }

    /// For a `DEPBAR`.
    pub fn add_waits(&mut self, inst: &Inst) {
        let small = |name, part| number(inst, name, part).map(|value| value as u8);
        self.waits = small(name::ALL, name::SET).unwrap_or(0);
        self.partial_wait = small(name::BARRIER, name::NUMBER).zip(small(name::PENDING, name::PENDING));
    }

    pub fn has(&self, tags: u64) -> bool {
        self.tags & tags != 0
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.counting, Counting::Advisable | Counting::Required)
    }

    pub fn queue_for(&self, is_result: bool) -> Unit {
        if is_result { self.queue } else { self.read_queue }
    }

    /// Whether it reads and writes after the earlier instructions of its queue have.
    pub fn keeps_order(&self) -> bool {
        self.counting != Counting::Never && self.queue != Unit::System
    }

    /// The registers read, except the guard, which is tested at issue.
    pub fn sources(&self) -> impl Iterator<Item = Register> + '_ {
        self.reads.iter().copied().filter(|&register| !self.only_guard_reads || register != self.guard.predicate())
    }

    /// The predicates written, each as the guard that tests it.
    pub fn written_predicates(&self) -> impl Iterator<Item = Guard> + '_ {
        self.writes.iter().filter_map(|register| register.as_guard())
    }
}

fn add(list: &mut Registers, register: Register) {
    if !list.contains(&register) {
        list.push(register);
    }
}
