//! What the hazard rules need to know about an instruction, taken from its tags and operands.

use arrayvec::ArrayVec;
use bumpalo::Bump;
use gpuas_mc::isa::{Access, Chip, Inst, LineBuffer, Machine, Operand, OperandValue, Reg};

use super::queues::Event;
use super::rules::{RuleSet, Rules};
use super::waits::{Wait, are_split, limits};
use crate::codecs::dependency::VA_VDST;
use crate::codecs::{Counter, HardwareBits};
use crate::registers::{EXEC, M0, VCCZ, lane_mask, print_register};
use crate::table::{ISA, class, feature, generation, inst, name, tag};
use crate::uses::{accumulates, is_global, is_high_half, scope};

/// Pseudo register classes, for resources that the hazard rules treat as registers but the tables do not.
pub mod stand_in {
    pub const FIRST: u8 = gpuas_mc::isa::tables::MAX_CLASSES as u8;
    /// A hardware register, by its number.
    pub const HARDWARE: u8 = FIRST;
    pub const ANY_HARDWARE: u8 = FIRST + 1;
    /// A bit of MODE.
    pub const VSKIP: u8 = FIRST + 2;
    pub const LDS: u8 = FIRST + 3;
    /// The memory that an address or descriptor refers to, identified by its first scalar register.
    pub const MEMORY: u8 = FIRST + 4;
    /// The part of GDS that orders wavefronts.
    pub const WAVE_SYNC: u8 = FIRST + 5;
    /// The unit that multiplies doubles.
    pub const DOUBLE_UNIT: u8 = FIRST + 6;
}

/// Flags that only the RDNA workarounds need.
pub mod mark {
    /// The instruction writes a scalar result, even if that is `null` or `scc`.
    pub const WRITES_SCALAR: u8 = 1;
    /// A buffer instruction whose offset has bit 1 or bit 2.
    pub const ODD_OFFSET: u8 = 2;
    pub const FLOAT_ATOMIC: u8 = 4;
    pub const STORES_TO_SYSTEM: u8 = 8;
    /// A load of parameters that waits until accesses to memory have read their registers.
    pub const WAITS_FOR_SOURCES: u8 = 16;
}

const MODE: u8 = 1;
pub const TRAPSTS: Reg = Reg::new(stand_in::HARDWARE, 3, 1);
const VSKIP_BIT: u8 = 28;
/// Where a trap handler finds the queue, by HSA's convention.
const TRAP_ARGUMENT: Reg = Reg::new(class::SGPR, 0, 2);

pub struct Facts<'a> {
    pub id: u16,
    pub tags: u64,
    /// Stored in an arena, since a large program has a million of these.
    pub uses: &'a [Touch],
    /// The number in an instruction such as `s_nop` or a branch, the passes of a matrix instruction, or a parameter's `wait_vdst`.
    pub number: u16,
    pub marks: u8,
    pub wait: Option<Wait>,
    pub bytes: u8,
    pub event: Option<Event>,
    /// The wait-state rules in which some operand can be the first access (`opens`) or the second (`closes`).
    pub opens: RuleSet,
    pub closes: RuleSet,
}

#[derive(Clone, Copy)]
pub struct Touch {
    pub reg: Reg,
    /// The table's name for the operand.
    pub name: u16,
    pub reads: bool,
    pub writes: bool,
    /// False if that depends on a value at run time, such as an address or `m0`.
    pub certain: bool,
    /// Which half of the register it uses, if it names one.
    pub is_high: Option<bool>,
    pub opens: RuleSet,
    pub closes: RuleSet,
}

impl Touch {
    pub const fn new(reg: Reg, name: u16, reads: bool, writes: bool) -> Self {
        Self { reg, name, reads, writes, certain: true, is_high: None, opens: 0, closes: 0 }
    }

    const fn of_stand_in(class: u8, index: u16, reads: bool, writes: bool) -> Self {
        Self::new(Reg::new(class, index, 1), name::LANES, reads, writes)
    }

    const fn uncertain(self) -> Self {
        Self { certain: false, ..self }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.reg.class, class::VGPR | class::AGPR)
    }

    pub fn is_scalar(&self) -> bool {
        !self.is_vector() && self.reg.class < stand_in::FIRST
    }

    /// A bit for each of its registers that is an SGPR, a half of `vcc` or a trap temporary.
    pub fn scalar_bits(&self) -> u128 {
        let first = match self.reg.class {
            class::SGPR => 0,
            class::VCC => 106,
            class::TTMP => 108,
            _ => return 0,
        };
        u128::MAX.unbounded_shr(128 - u32::from(self.reg.count)) << (first + self.reg.index)
    }
}

impl<'a> Facts<'a> {
    pub fn of(machine: &Machine, inst: &Inst, rules: &Rules, arena: &'a Bump) -> Self {
        let mut found = Gathered { inst, uses: ArrayVec::new(), number: 0 };
        found.add_operands(machine);
        let (chip, is_rdna) = (machine.chip, machine.chip.has(feature::RDNA));
        if rules.keeps_all && !is_rdna && inst.has(tag::VALU | tag::VMEM | tag::DS | tag::EXPORT) {
            found.uses.push(Touch::of_stand_in(stand_in::VSKIP, 0, true, false));
        }
        // Only LLVM counts exec among the scalar operands of a memory instruction.
        if chip.has(feature::RDNA1) && inst.has(tag::VMEM | tag::DS) {
            found.uses.push(Touch::new(lane_mask(chip, EXEC), name::LANES, true, false));
        } else if rules.keeps_all && inst.has(tag::VMEM) && chip.is_since(generation::GFX8) && !is_rdna {
            found.uses.push(Touch::new(EXEC, name::LANES, true, false).uncertain());
        }
        found.add_implied(machine.chip);
        let (uses, mut opens, mut closes) = (arena.alloc_slice_copy(&found.uses), 0, 0);
        for used in &mut *uses {
            (used.opens, used.closes) = rules.roles(inst, used);
            (opens, closes) = (opens | used.opens, closes | used.closes);
        }
        let event = Event::of(machine.chip, inst);
        let wait = inst.has(tag::WAIT | tag::INTERPOLATION).then(|| limits(chip, inst));
        let (number, marks) = (found.number, if is_rdna { marks(inst) } else { 0 });
        Self { id: inst.id, tags: inst.tags, uses, number, marks, wait, bytes: inst.bytes, event, opens, closes }
    }

    /// For an instruction that automatic mode adds, and whose registers do not matter.
    pub const fn added(id: u16, tags: u64) -> Self {
        Self { id, tags, uses: &[], number: 0, marks: 0, wait: None, bytes: 4, event: None, opens: 0, closes: 0 }
    }

    pub fn is(&self, marks: u8) -> bool {
        self.marks & marks != 0
    }

    pub fn writes(&self, class: u8) -> bool {
        self.uses.iter().any(|used| used.writes && used.reg.class == class)
    }

    /// Whether it waits until a counter of operations is zero.
    pub fn drains(&self, counter: usize) -> bool {
        self.wait.is_some_and(|wait| wait[counter] == 0)
    }

    /// Whether it waits until a counter of `s_waitcnt_depctr` is zero.
    pub fn settles(&self, counter: Counter) -> bool {
        self.id == inst::S_WAITCNT_DEPCTR && counter.limit(self.number.into()) == 0
    }

    /// How many vector instructions may have yet to write their results when it begins, if it has a limit.
    pub fn vector_limit(&self) -> Option<u8> {
        match self.id {
            _ if self.has(tag::VMEM | tag::DS | tag::EXPORT) => Some(0),
            _ if self.has(tag::LOADS_PARAMETER) => Some(self.number as u8),
            inst::S_WAITCNT_DEPCTR => Some(VA_VDST.limit(self.number.into())),
            _ => None,
        }
        .filter(|&limit| limit != VA_VDST.max)
    }

    pub fn has(&self, tags: u64) -> bool {
        self.tags & tags != 0
    }
}

struct Gathered<'a> {
    inst: &'a Inst,
    /// The capacity is set by an image instruction that lists its addresses.
    uses: ArrayVec<Touch, 24>,
    number: u16,
}

impl Gathered<'_> {
    fn add_operands(&mut self, machine: &Machine) {
        for used in machine.uses(self.inst) {
            // Only exports and GDS read exec late, and only GFX12 has an instruction that writes scc late.
            let is_idle = used.name == name::LANES && !used.writes
                || used.reg.class == class::STATUS && used.reg != VCCZ && !are_split(machine.chip);
            // A result that fills half of a register is merged when it arrives.
            let merges =
                || self.inst.has(tag::MERGES_HALF) || self.inst.has(tag::WRITES_HALF) && !accumulates(self.inst);
            let touch = Touch::new(used.reg, used.name, used.reads && !(used.writes && merges()), used.writes);
            if !is_idle {
                let has_halves = used.reg.class == class::VGPR && machine.chip.is_since(generation::GFX11);
                let is_high = has_halves.then(|| half(self.inst, &touch)).flatten();
                self.add_register(machine.chip, Touch { is_high, ..touch });
            }
        }
        for operand in &self.inst.operands {
            match (operand.value, operand.name) {
                (OperandValue::Target(distance), name::TO) => self.number = ((distance - 4) / 4) as u16,
                (OperandValue::Coded(code), name::HARDWARE) => self.add_hardware(HardwareBits::of(code)),
                (OperandValue::Coded(code), name::CODE | name::DEPENDENCIES | name::DELAYS) => {
                    self.number = code as u16
                }
                (
                    OperandValue::Int(value),
                    name::VALUE | name::CODE | name::DEPENDENCIES | name::DELAYS | name::WAIT_VDST,
                ) => {
                    self.number = value as u16;
                }
                _ => {}
            }
        }
        if self.inst.has(tag::MATRIX) {
            self.number = passes(self.inst);
        }
    }

    fn add_register(&mut self, chip: &Chip, used: Touch) {
        self.uses.push(used);
        let is_relative = match used.name {
            name::A => self.inst.has(tag::RELATIVE_SOURCE),
            name::D => self.inst.has(tag::RELATIVE_RESULT),
            _ => false,
        };
        if is_relative {
            let (class, end) = (used.reg.class, used.reg.index + u16::from(used.reg.count));
            let above = chip.class(class).size.saturating_sub(end);
            self.uses.push(Touch { reg: Reg::new(class, end, above as u8), ..used.uncertain() });
        }
        let is_address = matches!(used.name, name::BASE | name::RESOURCE) && used.reg.class == class::SGPR;
        if is_address && self.inst.has(tag::SMEM | tag::STORE) {
            let stores = self.inst.has(tag::STORE);
            self.uses.push(Touch::of_stand_in(stand_in::MEMORY, used.reg.index, !stores, stores).uncertain());
        }
    }

    fn add_hardware(&mut self, bits: HardwareBits) {
        let sets = self.inst.has(tag::SETREG);
        self.uses.push(Touch::of_stand_in(stand_in::HARDWARE, bits.register.into(), !sets, sets));
        self.uses.push(Touch::of_stand_in(stand_in::ANY_HARDWARE, 0, !sets, sets));
        if sets && bits.register == MODE && (bits.offset..bits.offset + bits.width).contains(&VSKIP_BIT) {
            self.uses.push(Touch::of_stand_in(stand_in::VSKIP, 0, false, true));
        }
    }

    fn add_implied(&mut self, chip: &Chip) {
        const WATCHES_EXEC: u64 =
            tag::DPP | tag::MATRIX | tag::MOVES_ACCUMULATOR | tag::SWAPS_LANES | tag::READS_LANE | tag::WRITES_LANE;
        let reads_directly = self.uses.iter().any(|used| used.reg.class == class::LDS_DIRECT);
        let uses_lds = self.inst.has(tag::DS | tag::FLAT) && !self.inst.has(tag::PERMUTES)
            || reads_directly
            || self.inst.has(tag::BARRIER)
            || self.inst.id == inst::BUFFER_STORE_LDS_DWORD;
        let loads_lds = self.inst.has(tag::LOADS_LDS);
        if self.inst.has(tag::EXPORT) || self.inst.has(WATCHES_EXEC) && !chip.has(feature::RDNA) || is_global(self.inst)
        {
            self.uses.push(Touch::new(lane_mask(chip, EXEC), name::LANES, true, false));
        }
        if (uses_lds || loads_lds) && !is_global(self.inst) {
            self.uses.push(Touch::of_stand_in(stand_in::LDS, 0, uses_lds, loads_lds).uncertain());
        }
        if reads_directly && chip.generation >= generation::GFX9 {
            self.uses.push(Touch::new(M0, name::IMPLICIT_M0, true, false));
        }
        if self.inst.id == inst::S_SET_GPR_IDX_ON {
            let halves = [0, 128].map(|first| Touch::new(Reg::new(class::VGPR, first, 128), name::D, true, true));
            self.uses.extend(halves.map(Touch::uncertain));
        }
        if self.inst.has(tag::LEAVES_TRAP) {
            self.uses.push(Touch::new(TRAPSTS, name::LANES, false, false));
        }
        if self.inst.has(tag::ORDERED | tag::WAVE_SYNC | tag::EXIT) {
            self.uses.push(Touch::of_stand_in(stand_in::WAVE_SYNC, 0, false, false));
        }
        if self.inst.has(tag::TRAP) {
            self.uses.push(Touch::new(TRAP_ARGUMENT, name::A, true, false).uncertain());
        }
    }
}

fn half(inst: &Inst, used: &Touch) -> Option<bool> {
    let is_loaded = used.writes && inst.has(tag::MERGES_HALF) && !inst.has(tag::IMAGE);
    let name = || ISA.instruction_name(inst.id);
    is_high_half(inst, used.name).or_else(|| (is_loaded && !name().contains("format")).then(|| name().contains("_hi")))
}

fn marks(inst: &Inst) -> u8 {
    const SYSTEM: u64 = crate::table::constant::SYSTEM;
    let writes_scalar = |operand: &Operand| {
        matches!(operand.value, OperandValue::Reg(reg) if reg.class != class::VGPR) && operand.access != Access::In
    };
    let stores = inst.has(tag::VMEM) && inst.has(tag::STORE) && !inst.has(tag::INVALIDATES);
    let atomic = stores.then(|| ISA.instruction_name(inst.id).split_once("atomic_")).flatten().map(|(_, rest)| rest);
    let offset = inst.operand(name::OFFSET).filter(|_| inst.has(tag::VMEM) && inst.operand(name::RESOURCE).is_some());
    let all = [
        (mark::WRITES_SCALAR, inst.operands.iter().any(writes_scalar)),
        (mark::ODD_OFFSET, matches!(offset, Some(OperandValue::Int(offset)) if offset & 6 != 0)),
        (mark::FLOAT_ATOMIC, atomic.is_some_and(|rest| rest.starts_with('f'))),
        (mark::STORES_TO_SYSTEM, stores && atomic.is_none() && scope(inst) == SYSTEM),
        (mark::WAITS_FOR_SOURCES, inst.operand(name::WAIT_VSRC) == Some(OperandValue::Int(0))),
    ];
    all.into_iter().filter(|(_, holds)| *holds).map(|(mark, _)| mark).sum()
}

/// The number of passes of a matrix instruction.
pub fn passes(inst: &Inst) -> u16 {
    let has_bytes = |format| matches!(inst.operand(format), Some(OperandValue::Int(0 | 1)));
    let Some(OperandValue::Int(passes)) = inst.operand(name::LATENCY) else { return 0 };
    (passes as u16) << u8::from(has_bytes(name::FORMAT_OF_A) || has_bytes(name::FORMAT_OF_B))
}

/// The registers that two runs share.
pub fn overlap(a: Reg, b: Reg) -> Option<Reg> {
    let (first, end) = (a.index.max(b.index), (a.index + u16::from(a.count)).min(b.index + u16::from(b.count)));
    (a.class == b.class && first < end).then(|| Reg::new(a.class, first, (end - first) as u8))
}

/// Names a register or pseudo register for messages.
pub fn describe(reg: Reg) -> String {
    match reg.class {
        stand_in::HARDWARE => "the hardware register".into(),
        stand_in::ANY_HARDWARE => "the set of hardware registers".into(),
        stand_in::VSKIP => "MODE's vskip bit".into(),
        stand_in::LDS => "LDS".into(),
        stand_in::MEMORY => format!("the memory that `s{}` leads to", reg.index),
        stand_in::WAVE_SYNC => "GDS".into(),
        stand_in::DOUBLE_UNIT => "the unit for doubles".into(),
        _ => {
            let mut text = LineBuffer::default();
            print_register(reg, &mut text);
            format!("`{}`", text.as_str())
        }
    }
}
