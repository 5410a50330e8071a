//! What the scheduling rules need to know about an instruction, all of it from the tables.

use arrayvec::ArrayVec;

use crate::isa::{Access, Inst, OperandValue, Reg};
use crate::target::maxwell::bundle;
use crate::target::maxwell::registers::{TRUE, ZERO};
use crate::target::maxwell::table::{ISA, class, inst, name, tag};

pub const LONGEST_STALL: u8 = 15;
pub const REGISTER_LATENCY: u8 = 6;
pub const PREDICATE_LATENCY: u8 = 13;
/// From setting a barrier until a wait can see it.
pub const BARRIER_LATENCY: u8 = 2;
pub const REUSE_SLOTS: usize = 3;

pub const ALU: u64 = tag::ALU | tag::SLOW_ALU;
pub const MEMORY: u64 = tag::GLOBAL_MEMORY | tag::LOCAL_MEMORY | tag::SHARED_MEMORY;
const READS_4_LATE: u64 =
    tag::GLOBAL_MEMORY | tag::LOCAL_MEMORY | tag::TEXTURE | tag::SURFACE | tag::CONVERSION | tag::TRANSCENDENTAL;
const READS_2_LATE: u64 = tag::SHARED_MEMORY | tag::CONSTANT_MEMORY | tag::ATTRIBUTE;
const UNITS: u64 = ALU
    | READS_4_LATE
    | READS_2_LATE
    | tag::DOUBLE
    | tag::HALF
    | tag::MULTIPLIER
    | tag::SYSTEM
    | tag::BARRIER
    | tag::FLOW;

/// One register of any class: the general ones, then the predicates, then the condition code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u16);

impl Register {
    const PREDICATES: u16 = 256;
    const FLAGS: u16 = 264;
    pub const COUNT: usize = Self::FLAGS as usize + 1;

    /// Those of a run, without the zero register and the true predicate.
    fn all(reg: Reg) -> impl Iterator<Item = Self> {
        let (base, end) = match reg.class {
            class::GPR => (0, ZERO),
            class::PRED => (Self::PREDICATES, TRUE),
            class::CC => (Self::FLAGS, 1),
            _ => (0, 0),
        };
        (reg.index..end.min(reg.index + u16::from(reg.count))).map(move |index| Self(base + index))
    }

    pub fn is_general(self) -> bool {
        self.0 < Self::PREDICATES
    }

    pub fn is_flags(self) -> bool {
        self.0 == Self::FLAGS
    }

    pub fn reg(self) -> Reg {
        match self.0 {
            Self::FLAGS => Reg::new(class::CC, 0, 1),
            index @ Self::PREDICATES.. => Reg::new(class::PRED, index - Self::PREDICATES, 1),
            index => Reg::new(class::GPR, index, 1),
        }
    }
}

/// The guard's four bits: a predicate, and whether it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard(u8);

impl Guard {
    pub const ALWAYS: Self = Self(TRUE as u8);

    /// Whether they test one predicate in opposite ways.
    pub fn excludes(self, other: Self) -> bool {
        self.0 ^ other.0 == 8 && self.0 & 7 != Self::ALWAYS.0
    }

    /// What is still known about it once `writes` have changed.
    pub fn after(self, writes: &[Register]) -> Self {
        if writes.contains(&Register(Register::PREDICATES + u16::from(self.0 & 7))) { Self::ALWAYS } else { self }
    }
}

/// A source that the reuse cache can keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cacheable {
    pub first: Register,
    count: u8,
}

impl Cacheable {
    pub fn is_among(self, registers: &[Register]) -> bool {
        registers.iter().any(|register| (self.first.0..self.first.0 + u16::from(self.count)).contains(&register.0))
    }
}

pub struct Facts {
    id: u16,
    tags: u64,
    pub guard: Guard,
    pub reads: ArrayVec<Register, 14>,
    pub writes: ArrayVec<Register, 8>,
    pub cacheable: [Option<Cacheable>; REUSE_SLOTS],
    /// The barriers that a `DEPBAR` waits for in full.
    pub waits: u8,
    /// The barrier of a `DEPBAR.LE`, and how many of its users may be left.
    pub partial_wait: Option<(u8, u8)>,
}

impl Facts {
    pub fn of(inst: &Inst) -> Self {
        let number = |name, part| match inst.part(name, part) {
            Some(OperandValue::Int(value)) if inst.id == inst::DEPBAR => Some(value as u8),
            _ => None,
        };
        let mut facts = Self {
            id: inst.id,
            tags: inst.tags,
            guard: if inst.tags & tag::GUARDED == 0 { Guard::ALWAYS } else { Guard((inst.word >> 16) as u8 & 15) },
            reads: ArrayVec::new(),
            writes: ArrayVec::new(),
            cacheable: [None; REUSE_SLOTS],
            waits: 0,
            partial_wait: None,
        };
        if inst.id == inst::DEPBAR {
            facts.waits = number(name::ALL, name::SET).unwrap_or(0);
            facts.partial_wait = number(name::BARRIER, name::NUMBER).zip(number(name::PENDING, name::PENDING));
        }
        let mut last_source = None;
        for operand in &inst.operands {
            match operand.value {
                OperandValue::Reg(reg) => {
                    if operand.access != Access::Out {
                        add(&mut facts.reads, reg);
                    }
                    if operand.access != Access::In {
                        add(&mut facts.writes, reg);
                    }
                    last_source = (reg.class == class::GPR).then_some(reg).or(last_source);
                }
                // In the tables a reuse flag comes next after its register.
                OperandValue::Choice(_) if operand.part == name::REUSE => {
                    let slot = bundle::reuse_of(ISA.field(operand.field).mask()).trailing_zeros() as usize;
                    if let Some((slot, reg)) = facts.cacheable.get_mut(slot).zip(last_source) {
                        *slot = Register::all(reg).next().map(|first| Cacheable { first, count: reg.count });
                    }
                }
                _ => {}
            }
        }
        facts
    }

    pub fn has(&self, tags: u64) -> bool {
        self.tags & tags != 0
    }

    pub fn is_variable(&self) -> bool {
        self.has(tag::VARIABLE_LATENCY)
    }

    /// ptxas counts cycles for `VMAD`, though it can set a barrier.
    pub fn may_go_without_barrier(&self) -> bool {
        self.id == inst::VMAD
    }

    /// Whether it reads and writes after the earlier instructions of its unit have.
    pub fn keeps_order(&self) -> bool {
        self.is_variable() && !self.has(tag::SYSTEM)
    }

    /// `MUFU` shares its unit with the conversions.
    pub fn unit(&self) -> u8 {
        let units = if self.has(ALU) {
            ALU
        } else if self.has(tag::TRANSCENDENTAL) {
            tag::CONVERSION
        } else {
            self.tags & UNITS
        };
        units.trailing_zeros() as u8
    }

    /// The cycles that must pass between a fixed-latency write of `register` and this instruction.
    pub fn distance_from(&self, register: Register) -> u8 {
        match () {
            _ if register.is_flags() => REGISTER_LATENCY,
            _ if !register.is_general() => PREDICATE_LATENCY,
            _ if self.has(READS_4_LATE) => REGISTER_LATENCY - 4,
            _ if self.has(READS_2_LATE) => REGISTER_LATENCY - 2,
            _ => REGISTER_LATENCY,
        }
    }

    pub fn general_reads(&self) -> impl Iterator<Item = Register> + '_ {
        self.reads.iter().copied().filter(|register| register.is_general())
    }
}

fn add<const N: usize>(list: &mut ArrayVec<Register, N>, reg: Reg) {
    for register in Register::all(reg) {
        if !list.contains(&register) {
            let added = list.try_push(register);
            debug_assert!(added.is_ok(), "no instruction uses so many registers");
        }
    }
}
