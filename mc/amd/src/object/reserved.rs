//! The scalar registers after a kernel's own, which hold `vcc`, `xnack_mask` and `flat_scratch`.

use gpuas_mc::backend::Selection;
use gpuas_mc::isa::{Chip, Inst, Machine, Slot, Use};
use gpuas_mc::{Context, Kernel};

use super::allocation::extra_sgprs;
use super::settings::may_replay;
use crate::table::{class, name, tag};

/// The highest reserved register that is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reserved {
    None,
    Vcc,
    XnackMask,
    FlatScratch,
}

impl Reserved {
    pub fn sgprs(self, selection: &Selection) -> u64 {
        let xnack = self == Self::XnackMask || may_replay(selection);
        extra_sgprs(selection.machine.chip, self >= Self::Vcc, self == Self::FlatScratch, xnack)
    }

    pub fn most(chip: &Chip) -> Self {
        if chip.class(class::FLAT_SCRATCH).size == 0 { Self::Vcc } else { Self::FlatScratch }
    }

    /// The registers that a kernel must reserve. This is the maximum if it cannot be determined, because the kernel
    /// branches to other code or holds words that do not decode.
    pub fn by(cx: &Context, kernel: &Kernel) -> Self {
        let (machine, code) = (cx.selection.machine, cx.code_so_far(kernel));
        let most = Self::most(machine.chip);
        let (mut offset, mut reserved) = (0, if cx.branches_out(kernel) { most } else { Self::None });
        while offset < code.len() && reserved < most {
            let Slot::Word { word, .. } = machine.fetch(code, offset) else { return most };
            let Some(inst) = machine.decode(word, code.len() - offset) else { return most };
            reserved = reserved.max(Self::by_instruction(&machine, &inst));
            offset += usize::from(inst.bytes);
        }
        reserved
    }

    fn by_instruction(machine: &Machine, inst: &Inst) -> Self {
        if inst.has(tag::CALL | tag::INDIRECT) {
            return Self::most(machine.chip);
        }
        Self::named_by(machine, inst)
    }

    /// The reserved registers that one instruction uses, ignoring any code that it branches to.
    pub fn named_by(machine: &Machine, inst: &Inst) -> Self {
        let by_use = |used: &Use| match used.reg.class {
            class::VCC => Self::Vcc,
            class::XNACK_MASK => Self::XnackMask,
            // A FLAT access can reach scratch only if other instructions have set the pair.
            class::FLAT_SCRATCH if used.name != name::SCRATCH => Self::FlatScratch,
            _ => Self::None,
        };
        machine.uses(inst).iter().map(by_use).max().unwrap_or(Self::None)
    }
}
