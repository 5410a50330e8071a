//! The workarounds that resolve a hardware hazard, and the warning that asks for one.

use gpuas_mc::flow::{NodeId, Step};
use gpuas_mc::hazard::{DISPUTED, HAZARDS, Hazard, Insertion, Remedy};
use gpuas_mc::isa::{Chip, OperandValue, Reg};

use crate::codecs::{Counter, dependency};
use crate::hazards::facts::{Facts, describe, mark};
use crate::hazards::waits::{NO_WAIT, single_wait};
use crate::registers::NULL;
use crate::table::{class, constant, inst, name, tag};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cure {
    /// A wait until this counter of `s_waitcnt_depctr` is zero.
    Settle(Counter),
    /// A wait until this counter of operations is zero.
    Drain(usize),
    ScalarMove,
    /// GFX10 drops a `v_nop` before it has any effect.
    VectorMove,
    VectorNop,
}

impl Cure {
    /// The instruction to insert, with its facts for the hazard rules. A move copies `spare` to itself.
    fn instruction(self, dependencies: u64, spare: Reg) -> (Insertion, Facts<'static>) {
        let (id, tags, values) = match self {
            Self::Settle(_) => {
                (inst::S_WAITCNT_DEPCTR, tag::WAIT, vec![(name::DEPENDENCIES, OperandValue::Coded(dependencies))])
            }
            Self::Drain(counter) => {
                let Insertion(id, values) = single_wait(counter, 0);
                (id, tag::WAIT, values)
            }
            Self::ScalarMove => {
                let operands = [(name::D, OperandValue::Reg(NULL)), (name::A, OperandValue::Coded(constant::INLINE))];
                (inst::S_MOV_B32, tag::SALU, operands.into())
            }
            Self::VectorMove => {
                (inst::V_MOV_B32, tag::VALU, [name::D, name::A].map(|name| (name, OperandValue::Reg(spare))).into())
            }
            Self::VectorNop => (inst::V_NOP, tag::VALU, Vec::new()),
        };
        let wait = std::array::from_fn(|counter| if self == Self::Drain(counter) { 0 } else { NO_WAIT[counter] });
        let marks = if self == Self::ScalarMove { mark::WRITES_SCALAR } else { 0 };
        (
            Insertion(id, values),
            Facts { number: dependencies as u16, marks, wait: Some(wait), ..Facts::added(id, tags) },
        )
    }
}

/// An instruction that triggers a hardware hazard.
pub struct Finding {
    pub first: NodeId,
    /// The register that the two instructions share, if any.
    pub reg: Option<Reg>,
    /// Phrases for what the first and second instructions do. If there is a register, its name follows each.
    pub text: (&'static str, &'static str),
    /// LLVM's and Mesa's name for the hazard.
    pub name: &'static str,
    pub cure: Cure,
    pub agreed: bool,
}

impl Finding {
    /// Merges the findings into one hazard, and returns it with the instructions that count as inserted before this
    /// one.
    pub fn resolve(chip: &Chip, mut all: Vec<Self>, step: &Step<Facts>) -> Option<(Hazard, Vec<Facts<'static>>)> {
        // Automatic mode obeys disputed rules too.
        let is_binding = step.mode.automatic || all.iter().any(|finding| finding.agreed);
        all.retain(|finding| finding.agreed || step.mode.automatic || !is_binding);
        let main = all.first()?;

        let (mut dependencies, mut cures) = (Counter::no_wait(dependency::on(chip)), Vec::new());
        for Self { cure, .. } in &all {
            if let Cure::Settle(counter) = cure {
                dependencies &= !counter.mask();
            }
            let is_same = |other: &Cure| other == cure || matches!((other, cure), (Cure::Settle(_), Cure::Settle(_)));
            if !cures.iter().any(is_same) {
                cures.push(*cure);
            }
        }
        let source = step.facts.uses.iter().find(|used| used.reads && used.reg.class == class::VGPR);
        let spare = Reg::new(class::VGPR, source.map_or(0, |used| used.reg.index), 1);
        let (lines, added): (_, Vec<_>) = cures.into_iter().map(|cure| cure.instruction(dependencies, spare)).unzip();

        let (first, then) = main.text;
        let (message, cause) = match main.reg.map(describe) {
            Some(register) => {
                (format!("{then} {register} too soon after {first} it"), format!("{first} {register} here"))
            }
            None => (format!("{then} too soon after {first}"), format!("{first} here")),
        };
        let hazard = Hazard {
            node: step.node,
            code: "W0916",
            group: if main.agreed { HAZARDS } else { DISPUTED },
            message,
            label: format!("on {} this runs into the fault {}", chip.name, main.name),
            causes: vec![(main.first, cause)],
            remedy: Remedy::Insert(lines),
        };
        Some((hazard, if is_binding { added } else { Vec::new() }))
    }
}
