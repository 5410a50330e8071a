//! The hazards between two instructions that need a certain kind of instruction between them.

use Verdict::{Disputed, Lasts, Over};
use gpuas_mc::isa::Chip;

use super::cure::Cure;
use super::has_double_pass;
use crate::codecs::dependency::{SA_SDST, VA_SDST, VA_VCC, VA_VDST, VM_VSRC};
use crate::hazards::facts::{Facts, Touch, mark};
use crate::hazards::waits::{LGKM, STORES};
use crate::table::generation::{GFX10, GFX11, GFX12};
use crate::table::{class, feature, inst, name, tag};

/// How an instruction between the two affects the hazard.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Lasts,
    /// Only one of LLVM and Mesa considers the hazard resolved.
    Disputed,
    Over,
}

/// What has run since the first instruction. A rule counts only what it needs.
#[derive(Clone, Copy, Default)]
pub struct Since {
    count: u8,
    /// The count includes the first instruction.
    transcendentals: u8,
    pub branches: u8,
}

impl Since {
    pub fn of(first: &Facts) -> Self {
        Self { transcendentals: first.has(tag::TRANSCENDENTAL).into(), ..Self::default() }
    }

    /// Whether every hazard that exists after `other` also exists after this.
    pub fn covers(self, other: Self) -> bool {
        self.count <= other.count && self.transcendentals == other.transcendentals && self.branches >= other.branches
    }

    /// Counts the instruction if `does_count`, and returns whether the count has reached `enough`.
    fn counts(&mut self, does_count: bool, enough: u8) -> bool {
        self.count = (self.count + u8::from(does_count)).min(enough);
        self.count == enough
    }
}

type Is = fn(&Facts) -> bool;
type Uses = fn(&Touch) -> bool;

pub struct Pair {
    pub name: &'static str,
    pub chips: fn(&Chip) -> bool,
    /// The pair is tracked only in a program that has an instruction with one of these tags.
    pub only_with: u64,
    pub first: Is,
    pub then: Is,
    /// What each must do with one register, if they must share one.
    pub through: Option<(Uses, Uses)>,
    /// Whether a vector instruction must have read that register before both.
    pub follows_a_read: bool,
    /// How many branches must lie between the two instructions.
    pub branches: u8,
    /// Whether LLVM and Mesa both treat this as the first or second instruction of the pair.
    pub is_agreed: fn(&Facts, Option<&Touch>) -> bool,
    pub after: fn(between: &Facts, &mut Since) -> Verdict,
    pub cure: Cure,
    pub text: (&'static str, &'static str),
}

const VALU: Is = |facts| facts.has(tag::VALU);
const SALU: Is = |facts| facts.has(tag::SALU);
const ALU: Is = |facts| facts.has(tag::VALU | tag::SALU | tag::INDIRECT | tag::CALL);
const READS_SCALAR: Uses = |used| used.reads && used.is_scalar();
const WRITES_SCALAR: Uses = |used| used.writes && used.is_scalar();
const READS_VECTOR: Uses = |used| used.reads && used.is_vector();
const WRITES_VECTOR: Uses = |used| used.writes && used.is_vector();

fn verdict(is_over: bool, is_disputed: bool) -> Verdict {
    match () {
        _ if is_over => Over,
        _ if is_disputed => Disputed,
        _ => Lasts,
    }
}

fn drains_any(facts: &Facts) -> bool {
    facts.wait.is_some_and(|wait| wait.contains(&0))
}

/// A buffer or image instruction, or a scalar load.
fn has_descriptor_or_is_scalar(facts: &Facts) -> bool {
    facts.has(tag::SMEM) || facts.has(tag::VMEM) && facts.uses.iter().any(|used| used.name == name::RESOURCE)
}

/// This pair also supplies the default fields of the other pairs.
const ON_RDNA1: Pair = Pair {
    name: "VMEMtoScalarWriteHazard",
    chips: |chip| chip.has(feature::RDNA1),
    only_with: u64::MAX,
    first: |facts| facts.has(tag::VMEM | tag::DS),
    then: |facts| facts.has(tag::SALU | tag::SMEM),
    through: Some((READS_SCALAR, WRITES_SCALAR)),
    follows_a_read: false,
    branches: 0,
    is_agreed: |_, _| true,
    after: |facts, _| verdict(facts.has(tag::VALU) || facts.settles(VM_VSRC), drains_any(facts)),
    cure: Cure::Settle(VM_VSRC),
    text: ("a memory instruction reads", "a scalar instruction overwrites"),
};

const LDS_THEN_MEMORY: Pair = Pair {
    name: "LdsBranchVmemWARHazard",
    first: |facts| facts.has(tag::DS),
    then: |facts| facts.has(tag::VMEM),
    through: None,
    branches: 1,
    is_agreed: |facts, _| !facts.has(tag::FLAT | tag::INVALIDATES | tag::LOADS_LDS),
    after: |facts, since| {
        since.branches |= u8::from(facts.has(tag::BRANCH));
        verdict(facts.has(tag::VMEM | tag::DS) || facts.drains(STORES), false)
    },
    cure: Cure::Drain(STORES),
    text: ("LDS is used before a branch", "memory is used"),
    ..ON_RDNA1
};

const COMPARE_THEN_PERMLANE: Pair = Pair {
    name: "VcmpxPermlaneHazard",
    only_with: tag::PERMLANE,
    first: |facts| facts.has(tag::VALU) && facts.writes(class::EXEC),
    then: |facts| facts.has(tag::PERMLANE),
    through: None,
    after: |facts, _| verdict(facts.has(tag::VALU) && facts.id != inst::V_NOP, false),
    cure: Cure::VectorMove,
    text: ("a comparison sets `exec`", "lanes are permuted"),
    ..ON_RDNA1
};

const SCALAR_WRITE: Pair = Pair {
    name: "VALUMaskWriteHazard",
    chips: has_double_pass,
    first: SALU,
    then: ALU,
    through: Some((WRITES_SCALAR, READS_SCALAR)),
    follows_a_read: true,
    is_agreed: |facts, used| !facts.has(tag::BRANCH) && used.is_some_and(|used| used.name != name::CONDITION),
    after: |facts, _| verdict(facts.settles(SA_SDST), false),
    cure: Cure::Settle(SA_SDST),
    text: ("a scalar instruction overwrites", "an instruction reads"),
    ..ON_RDNA1
};

const VECTOR_WRITE: Pair = Pair {
    first: VALU,
    through: Some((|used| WRITES_SCALAR(used) && used.reg.class != class::VCC, READS_SCALAR)),
    is_agreed: |facts, _| facts.has(tag::VALU),
    after: |facts, _| verdict(facts.settles(VA_SDST), may_wait_for_vectors(facts)),
    cure: Cure::Settle(VA_SDST),
    text: ("a vector instruction overwrites", "an instruction reads"),
    ..SCALAR_WRITE
};

const VCC_WRITE: Pair = Pair {
    through: Some((|used| used.writes && used.reg.class == class::VCC, READS_SCALAR)),
    after: |facts, _| verdict(facts.settles(VA_VCC), may_wait_for_vectors(facts)),
    cure: Cure::Settle(VA_VCC),
    ..VECTOR_WRITE
};

/// Whether Mesa assumes that the instruction waits for the scalar results of vector instructions.
fn may_wait_for_vectors(facts: &Facts) -> bool {
    let names_scalar = || facts.uses.iter().any(|used| used.scalar_bits() != 0);
    facts.has(tag::SMEM) || facts.vector_limit() == Some(0) || !facts.has(tag::VALU) && names_scalar()
}

/// GFX12 has the same hazard after any read by a vector instruction, and in waves of either size.
const fn on_gfx12(pair: Pair, then: Is, after: fn(&Facts, &mut Since) -> Verdict) -> Pair {
    // Mesa follows only an instruction's first result.
    let is_agreed = |facts: &Facts, used: Option<&Touch>| {
        !facts.has(tag::BRANCH) && used.is_some_and(|used| used.name == name::D || !used.writes)
    };
    Pair { name: "VALUReadSGPRHazard", chips: |chip| chip.is_since(GFX12), then, is_agreed, after, ..pair }
}

pub const PAIRS: &[Pair] = &[
    // RDNA1
    Pair {
        // LLVM looks only at the results that are named.
        is_agreed: |_, used| used.is_some_and(|used| !used.writes || used.name != name::LANES),
        ..ON_RDNA1
    },
    Pair {
        name: "SMEMtoVectorWriteHazard",
        first: |facts| facts.has(tag::SMEM),
        then: VALU,
        after: |facts, _| {
            let is_scalar_work = facts.has(tag::SALU) && facts.is(mark::WRITES_SCALAR);
            verdict(facts.drains(LGKM) || is_scalar_work, facts.has(tag::SETREG | tag::INDIRECT))
        },
        cure: Cure::ScalarMove,
        text: ("a scalar load reads", "a vector instruction overwrites"),
        ..ON_RDNA1
    },
    Pair {
        name: "VcmpxExecWARHazard",
        first: |facts| {
            let reads_exec = || facts.uses.iter().any(|used| used.reads && used.reg.class == class::EXEC);
            !facts.has(tag::VALU)
                && (reads_exec() || matches!(facts.id, inst::S_CBRANCH_EXECZ | inst::S_CBRANCH_EXECNZ))
        },
        then: COMPARE_THEN_PERMLANE.first,
        through: None,
        is_agreed: |facts, _| facts.has(tag::SALU | tag::VALU) && !facts.has(tag::BRANCH),
        after: |facts, _| {
            verdict(facts.has(tag::VALU) && facts.is(mark::WRITES_SCALAR) || facts.settles(SA_SDST), false)
        },
        cure: Cure::Settle(SA_SDST),
        text: ("another kind of instruction reads `exec`", "a vector instruction sets `exec`"),
        ..ON_RDNA1
    },
    LDS_THEN_MEMORY,
    Pair {
        first: LDS_THEN_MEMORY.then,
        then: LDS_THEN_MEMORY.first,
        only_with: tag::DS,
        text: ("memory is used before a branch", "LDS is used"),
        ..LDS_THEN_MEMORY
    },
    COMPARE_THEN_PERMLANE,
    // All of GFX10
    Pair {
        name: "FPAtomicToDenormModeHazard",
        chips: |chip| chip.generation == GFX10,
        first: |facts| facts.is(mark::FLOAT_ATOMIC),
        then: |facts| facts.id == inst::S_DENORM_MODE,
        through: None,
        is_agreed: |_, _| false,
        after: |facts, since| {
            since.count += if facts.has(tag::NOP) { (facts.number % 16) as u8 } else { 0 };
            verdict(facts.has(tag::VALU | tag::WAIT) || since.counts(true, 3), false)
        },
        cure: Cure::VectorNop,
        text: ("an atomic on floats begins", "the mode for denormals changes"),
        ..ON_RDNA1
    },
    Pair {
        name: "of scalar stores",
        chips: |chip| chip.generation == GFX10,
        first: |facts| facts.has(tag::SMEM) && facts.has(tag::STORE),
        then: |facts| facts.has(tag::SMEM) && facts.is(mark::WRITES_SCALAR),
        through: None,
        is_agreed: |_, _| false,
        after: |facts, _| verdict(facts.drains(LGKM), false),
        cure: Cure::Drain(LGKM),
        text: ("a scalar store begins", "a scalar load begins"),
        ..ON_RDNA1
    },
    // From GFX11 on
    Pair {
        chips: |chip| chip.is_since(GFX11),
        after: |facts, _| verdict(facts.has(tag::VALU) && facts.id != inst::V_NOP, facts.id == inst::V_NOP),
        ..COMPARE_THEN_PERMLANE
    },
    Pair {
        name: "VALUTransUseHazard",
        chips: |chip| chip.has(feature::TRANS_USE_BUG),
        first: |facts| facts.has(tag::TRANSCENDENTAL),
        then: VALU,
        through: Some((WRITES_VECTOR, READS_VECTOR)),
        after: |facts, since| {
            since.transcendentals += u8::from(facts.has(tag::TRANSCENDENTAL));
            let is_far = since.counts(facts.has(tag::VALU), 6) || since.transcendentals == 3;
            let is_waited_for = facts.vector_limit() == Some(0);
            verdict(is_far || is_waited_for && !facts.has(tag::LOADS_PARAMETER), is_waited_for)
        },
        cure: Cure::Settle(VA_VDST),
        text: ("a transcendental instruction writes", "a vector instruction reads"),
        ..ON_RDNA1
    },
    Pair {
        name: "LdsDirectVALUHazard",
        chips: |chip| chip.is_since(GFX11),
        only_with: tag::LOADS_PARAMETER,
        first: VALU,
        then: |facts| facts.has(tag::LOADS_PARAMETER),
        through: Some((Touch::is_vector, WRITES_VECTOR)),
        after: |facts, since| {
            // Transcendental instructions finish out of order, so once one has issued, only a limit of zero guarantees
            // anything.
            since.transcendentals |= u8::from(facts.has(tag::TRANSCENDENTAL));
            let covered = if since.transcendentals == 0 { since.count } else { 0 };
            let is_waited_for = facts.vector_limit().is_some_and(|limit| limit <= covered);
            verdict(is_waited_for || since.counts(facts.has(tag::VALU), VA_VDST.max), false)
        },
        cure: Cure::Settle(VA_VDST),
        text: ("a vector instruction uses", "a parameter is loaded into"),
        ..ON_RDNA1
    },
    Pair {
        name: "LdsDirectVMEMHazard",
        chips: |chip| chip.is_since(GFX11),
        only_with: tag::LOADS_PARAMETER,
        then: |facts| facts.has(tag::LOADS_PARAMETER),
        through: Some((Touch::is_vector, WRITES_VECTOR)),
        after: |facts, _| {
            let is_waited_for = facts.settles(VM_VSRC) || facts.is(mark::WAITS_FOR_SOURCES);
            verdict(facts.has(tag::VALU | tag::EXPORT) || is_waited_for, drains_any(facts))
        },
        text: ("a memory instruction uses", "a parameter is loaded into"),
        ..ON_RDNA1
    },
    Pair {
        name: "of WMMA",
        chips: |chip| chip.is_since(GFX11),
        first: |facts| facts.has(tag::MATRIX),
        then: |facts| facts.has(tag::MATRIX),
        through: Some((WRITES_VECTOR, |used| matches!(used.name, name::A | name::B | name::INDEX))),
        after: |facts, _| verdict(facts.has(tag::VALU), false),
        cure: Cure::VectorNop,
        text: ("a matrix instruction writes", "a matrix instruction multiplies"),
        ..ON_RDNA1
    },
    SCALAR_WRITE,
    VECTOR_WRITE,
    VCC_WRITE,
    on_gfx12(SCALAR_WRITE, ALU, |facts, since| {
        let is_far = since.counts(facts.has(tag::SALU) && !facts.has(tag::BRANCH), 10);
        verdict(facts.settles(SA_SDST), is_far || has_descriptor_or_is_scalar(facts))
    }),
    on_gfx12(VECTOR_WRITE, VALU, |facts, _| {
        verdict(facts.settles(VA_SDST) || has_descriptor_or_is_scalar(facts), may_wait_for_vectors(facts))
    }),
    on_gfx12(VCC_WRITE, VALU, |facts, _| {
        verdict(facts.settles(VA_VCC) || has_descriptor_or_is_scalar(facts), may_wait_for_vectors(facts))
    }),
];
