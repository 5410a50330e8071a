//! What the hazard rules need to know about an instruction, taken from its tags and operands.

use arrayvec::ArrayVec;

use super::counters::Event;
use super::wait_states::{self, RuleSet};
use crate::isa::{Access, Inst, LineBuffer, OperandValue, Reg};
use crate::target::gfx6::codecs::HardwareBits;
use crate::target::gfx6::registers::{VCC, VCCZ, print_register};
use crate::target::gfx6::table::{class, name, syntax, tag};

/// Stand-ins for what is no register to the tables: a hardware register by its number, and MODE's vskip bit.
pub const HARDWARE: u8 = 30;
pub const VSKIP: u8 = 31;

const MODE: u8 = 1;
const VSKIP_BIT: u8 = 28;

pub struct Facts {
    pub tags: u64,
    pub uses: ArrayVec<Use, 8>,
    /// The operand of `s_waitcnt` or `s_nop`.
    pub number: u16,
    pub bytes: u8,
    pub event: Option<Event>,
    /// The wait-state rules in which some operand comes first, and second.
    pub opens: RuleSet,
    pub closes: RuleSet,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub reg: Reg,
    /// The table's name for the operand.
    pub name: u16,
    pub reads: bool,
    pub writes: bool,
    pub opens: RuleSet,
    pub closes: RuleSet,
}

impl Facts {
    pub fn of(inst: &Inst) -> Self {
        let mut facts = Self {
            tags: inst.tags,
            uses: ArrayVec::new(),
            number: 0,
            bytes: inst.bytes,
            event: Event::of(inst),
            opens: 0,
            closes: 0,
        };
        let mut add = |reg, name, reads, writes| {
            let mut used = Use { reg, name, reads, writes, opens: 0, closes: 0 };
            (used.opens, used.closes) = wait_states::roles(inst, &used);
            (facts.opens, facts.closes) = (facts.opens | used.opens, facts.closes | used.closes);
            facts.uses.push(used);
        };
        let has = |tags| inst.tags & tags != 0;
        for operand in &inst.operands {
            let (reads, writes) = (operand.access != Access::Out, operand.access != Access::In);
            match (operand.value, operand.name) {
                // No rule concerns the implicit read of exec.
                (OperandValue::Reg(_), name::LANES) if !writes => {}
                (OperandValue::Reg(reg), _) if reg.class == class::STATUS => {}
                (OperandValue::Reg(reg), _) if writes && has(tag::RETURNS_HALF) => {
                    add(reg, operand.name, true, false);
                    add(Reg { count: reg.count.div_ceil(2), ..reg }, name::D, false, true);
                }
                (OperandValue::Reg(reg), _) => add(reg, operand.name, reads, writes),
                (OperandValue::Coded(code), name::HARDWARE) => {
                    let (bits, sets) = (HardwareBits::of(code), has(tag::SETREG));
                    add(Reg::new(HARDWARE, bits.register.into(), 1), operand.name, !sets, sets);
                    if sets && bits.register == MODE && (bits.offset..bits.offset + bits.width).contains(&VSKIP_BIT) {
                        add(Reg::new(VSKIP, 0, 1), operand.name, false, true);
                    }
                }
                (OperandValue::Coded(code), name::COUNTERS) => facts.number = code as u16,
                (OperandValue::Int(value), name::VALUE) => facts.number = value as u16,
                _ => {}
            }
        }
        if inst.operands.iter().any(|operand| operand.value == OperandValue::Reg(VCCZ)) {
            add(VCCZ, name::CONDITION, true, false);
            add(VCC, name::CONDITION, true, false);
        }
        if has(tag::VALU | tag::VMEM | tag::DS | tag::EXPORT) {
            add(Reg::new(VSKIP, 0, 1), name::LANES, true, false);
        }
        facts
    }

    pub fn has(&self, tags: u64) -> bool {
        self.tags & tags != 0
    }
}

/// The registers that two runs share.
pub fn overlap(a: Reg, b: Reg) -> Option<Reg> {
    let (first, end) = (a.index.max(b.index), (a.index + u16::from(a.count)).min(b.index + u16::from(b.count)));
    (a.class == b.class && first < end).then(|| Reg::new(a.class, first, (end - first) as u8))
}

/// For messages.
pub fn describe(reg: Reg) -> String {
    match reg.class {
        HARDWARE => "the hardware register".into(),
        VSKIP => "MODE's vskip bit".into(),
        _ => {
            let mut text = LineBuffer::default();
            print_register(reg, syntax::LLVM, &mut text);
            format!("`{}`", text.as_str())
        }
    }
}
