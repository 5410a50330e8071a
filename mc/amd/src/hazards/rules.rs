//! The wait-state rules: instruction pairs for which the hardware has no interlock. The rules for matrix results are in
//! `matrix`. RDNA has none.

use KeptBy::{All, Llvm, Mesa};
use gpuas_mc::isa::{Chip, Inst, OperandValue};

use super::facts::{TRAPSTS, Touch, stand_in};
use crate::table::generation::{CDNA1, CDNA2, CDNA3, GFX6, GFX7, GFX8, GFX9};
use crate::table::{class, feature, inst, name, tag};
use crate::uses::{is_global, leaves_part_alone, packs_high_half};

/// One bit for each of [`RULES`].
pub type RuleSet = u32;

type Role = fn(&Inst, &Touch) -> bool;

/// Some wait states must lie between a `first` and a `then` that use the same register.
pub struct Rule {
    first: Role,
    then: Role,
    /// Each column gives a first generation, the number of wait states, and which compilers follow the rule.
    waits: &'static [(u8, u8, KeptBy)],
    /// What `first` does to the register, and what `then` does.
    pub text: (&'static str, &'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeptBy {
    /// Both LLVM and Mesa, or LLVM alone for the accelerators.
    All,
    Llvm,
    Mesa,
}

const VECTOR_WRITES: &str = "a vector instruction writes";
const SCALAR_WRITES: &str = "a scalar instruction writes";

pub const RULES: [Rule; 32] = [
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::SMEM) && used.reads,
        waits: &[(GFX6, 4, All), (GFX7, 0, All)],
        text: (VECTOR_WRITES, "a scalar load reads"),
    },
    Rule {
        first: scalar_writes_scalar,
        then: |inst, used| inst.has(tag::SMEM) && used.name == name::RESOURCE,
        waits: &[(GFX6, 4, All), (GFX7, 0, All)],
        text: (SCALAR_WRITES, "a scalar buffer load's descriptor includes"),
    },
    Rule {
        first: scalar_writes_scalar,
        then: |inst, used| inst.has(tag::SMEM) && used.name == name::OFFSET && inst.operand(name::RESOURCE).is_some(),
        waits: &[(GFX6, 4, Llvm), (GFX7, 0, All)],
        text: (SCALAR_WRITES, "a scalar buffer load takes its offset from"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::VMEM) && used.reads && used.is_scalar(),
        waits: &[(GFX6, 5, Mesa), (GFX8, 5, All)],
        text: (VECTOR_WRITES, "a vector memory instruction reads"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |_, used| used.name == name::LANE,
        waits: &[(GFX6, 4, All)],
        text: (VECTOR_WRITES, "the lane is selected by"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::SCALES_BY_VCC) && used.name == name::MASK,
        waits: &[(GFX6, 4, All)],
        text: (VECTOR_WRITES, "`v_div_fmas` reads"),
    },
    Rule {
        first: sets_hardware_register,
        then: |_, used| used.reg.class == stand_in::HARDWARE && used.reads,
        waits: &[(GFX6, 2, All)],
        text: ("`s_setreg` writes", "`s_getreg` reads"),
    },
    Rule {
        first: sets_hardware_register,
        then: sets_hardware_register,
        waits: &[(GFX6, 1, All), (GFX8, 2, All)],
        text: ("`s_setreg` writes", "another `s_setreg` writes"),
    },
    Rule {
        first: |_, used| used.reg.class == stand_in::ANY_HARDWARE && used.writes,
        then: |_, used| used.reg.class == stand_in::ANY_HARDWARE,
        waits: &[(GFX6, 2, Mesa)],
        text: ("`s_setreg` changes", "`s_getreg` or `s_setreg` uses"),
    },
    Rule {
        first: |_, used| used.reg.class == stand_in::VSKIP && used.writes,
        then: |_, used| used.reg.class == stand_in::VSKIP && used.reads,
        waits: &[(GFX6, 2, Mesa)],
        text: ("`s_setreg` writes", "a vector instruction depends on"),
    },
    Rule {
        first: sets_hardware_register,
        then: |_, used| used.reg == TRAPSTS && !used.reads && !used.writes,
        waits: &[(GFX8, 1, All)],
        text: ("`s_setreg` writes", "the return from a trap uses"),
    },
    Rule {
        first: |inst, used| inst.has(tag::INTERPOLATION) && used.writes,
        then: |inst, used| inst.has(tag::READS_LANE) && used.reg.class == class::VGPR,
        waits: &[(GFX6, 1, Mesa), (GFX7, 0, All)],
        text: ("an interpolation writes", "one lane is read from"),
    },
    Rule {
        first: scalar_writes_m0,
        then: |inst, used| used.reg.class == class::M0 && (inst.has(tag::MESSAGE | tag::TRACE) || is_global(inst)),
        waits: &[(GFX6, 1, Mesa), (GFX8, 1, All)],
        text: (SCALAR_WRITES, "a message or GDS instruction reads"),
    },
    Rule {
        first: scalar_writes_m0,
        then: |inst, used| used.name == name::IMPLICIT_M0 && takes_place_from_m0(inst),
        waits: &[(GFX9, 1, All)],
        text: (SCALAR_WRITES, "an index or an LDS address is taken from"),
    },
    Rule {
        first: |inst, used| {
            inst.has(tag::STORE)
                && used.name == name::DATA
                && used.reg.count > 2
                && !inst.has(tag::SMEM | tag::IMAGE)
                && !matches!(inst.operand(name::SOFFSET), Some(OperandValue::Reg(_)))
        },
        then: |inst, used| inst.has(tag::VALU) && used.writes && used.is_vector(),
        waits: &[(GFX6, 1, Mesa), (GFX7, 1, All), (CDNA3, 2, All)],
        text: ("a store of more than 64 bits reads", "a vector instruction overwrites"),
    },
    Rule {
        first: |inst, used| inst.has(tag::DS) && used.reg.class == stand_in::WAVE_SYNC,
        then: |inst, used| inst.has(tag::EXIT) && used.reg.class == stand_in::WAVE_SYNC,
        waits: &[(GFX6, 2, Llvm)],
        text: ("`ds_ordered_count` or a `ds_gws` instruction uses", "`s_endpgm` gives up"),
    },
    // DPP
    Rule {
        first: vector_writes_vector,
        then: |inst, used| inst.has(tag::DPP) && used.name == name::A,
        waits: &[(GFX8, 2, All)],
        text: (VECTOR_WRITES, "DPP reads"),
    },
    Rule {
        first: |_, used| used.writes && used.certain && used.reg.class == class::VGPR,
        then: |inst, used| inst.has(tag::DPP) && used.reg.class == class::VGPR,
        waits: &[(GFX8, 2, Llvm)],
        text: ("an instruction writes", "a DPP instruction uses"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::DPP) && used.reg.class == class::EXEC,
        waits: &[(GFX8, 5, All)],
        text: (VECTOR_WRITES, "DPP depends on"),
    },
    // What comes before a matrix instruction, and CDNA1's moves to and from the accumulator registers
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::MATRIX | tag::SWAPS_LANES) && used.reg.class == class::EXEC,
        waits: &[(CDNA1, 4, All)],
        text: (VECTOR_WRITES, "a matrix instruction or a swap of lanes depends on"),
    },
    Rule {
        first: |inst, used| vector_writes_vector(inst, used) && !inst.has(tag::DOT),
        then: |inst, used| inst.has(tag::MATRIX | tag::SWAPS_LANES) && used.reads && used.is_vector(),
        waits: &[(CDNA2, 2, All)],
        text: (VECTOR_WRITES, "a matrix instruction or a swap of lanes reads"),
    },
    Rule {
        first: |inst, used| vector_writes_vector(inst, used) && used.reg.class == class::VGPR,
        then: |inst, used| (inst.has(tag::MATRIX) || inst.id == inst::V_ACCVGPR_WRITE_B32) && used.reads,
        waits: &[(CDNA1, 2, All), (CDNA2, 0, All)],
        text: (VECTOR_WRITES, "the matrix unit reads"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.id == inst::V_ACCVGPR_WRITE_B32 && used.reg.class == class::EXEC,
        waits: &[(CDNA1, 4, All), (CDNA2, 0, All)],
        text: (VECTOR_WRITES, "`v_accvgpr_write_b32` depends on"),
    },
    Rule {
        first: |inst, used| inst.id == inst::V_ACCVGPR_WRITE_B32 && used.writes,
        then: |_, used| used.reg.class == class::AGPR && used.reads && used.name != name::C,
        waits: &[(CDNA1, 3, All), (CDNA2, 0, All)],
        text: ("`v_accvgpr_write_b32` writes", "the matrix unit reads"),
    },
    Rule {
        first: |inst, used| inst.id == inst::V_ACCVGPR_WRITE_B32 && used.writes,
        then: |inst, used| inst.has(tag::MATRIX) && used.name == name::C,
        waits: &[(CDNA1, 1, All), (CDNA2, 0, All)],
        text: ("`v_accvgpr_write_b32` writes", "a matrix instruction adds"),
    },
    Rule {
        first: |inst, used| inst.id == inst::V_ACCVGPR_READ_B32 && used.writes,
        then: |inst, used| inst.has(tag::VMEM | tag::DS) && used.reads && used.reg.class == class::VGPR,
        waits: &[(CDNA1, 2, All), (CDNA2, 0, All)],
        text: ("`v_accvgpr_read_b32` writes", "a memory instruction reads"),
    },
    // The results that CDNA3 does not forward at once
    Rule {
        first: |inst, used| inst.has(tag::TRANSCENDENTAL) && used.writes,
        then: |inst, used| inst.has(tag::VALU) && !inst.has(tag::TRANSCENDENTAL) && used.reads,
        waits: &[(CDNA3, 1, All)],
        text: ("a transcendental instruction writes", "another kind of vector instruction reads"),
    },
    Rule {
        first: |inst, used| used.writes && used.reg.class == class::VGPR && leaves_part_alone(inst),
        then: |inst, used| inst.has(tag::VALU) && used.reg.class == class::VGPR,
        waits: &[(CDNA3, 1, All)],
        text: ("a vector instruction writes part of", "a vector instruction uses"),
    },
    Rule {
        first: |inst, used| used.writes && packs_high_half(inst),
        then: |inst, used| inst.has(tag::VALU) && used.reg.class == class::VGPR,
        waits: &[(CDNA3, 1, Llvm)],
        text: ("a packed instruction writes", "a vector instruction uses"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::VALU) && used.reads && used.name != name::LANES,
        waits: &[(CDNA3, 2, All)],
        text: (VECTOR_WRITES, "a vector instruction reads"),
    },
    Rule {
        first: vector_writes_vector,
        then: |inst, used| inst.has(tag::READS_LANE) && used.name == name::A,
        waits: &[(CDNA3, 1, All)],
        text: (VECTOR_WRITES, "one lane is read from"),
    },
    Rule {
        first: vector_writes_scalar,
        then: |inst, used| inst.has(tag::READS_LANE | tag::WRITES_LANE) && used.reg.class == class::EXEC,
        waits: &[(CDNA3, 4, All)],
        text: (VECTOR_WRITES, "an access to one lane depends on"),
    },
];

fn vector_writes_scalar(inst: &Inst, used: &Touch) -> bool {
    inst.has(tag::VALU) && used.writes && used.is_scalar()
}

fn vector_writes_vector(inst: &Inst, used: &Touch) -> bool {
    inst.has(tag::VALU) && !inst.has(tag::MATRIX) && used.writes && used.is_vector()
}

fn scalar_writes_scalar(inst: &Inst, used: &Touch) -> bool {
    inst.has(tag::SALU) && used.writes && used.is_scalar()
}

fn scalar_writes_m0(inst: &Inst, used: &Touch) -> bool {
    inst.has(tag::SALU) && used.writes && used.reg.class == class::M0
}

fn sets_hardware_register(_: &Inst, used: &Touch) -> bool {
    used.reg.class == stand_in::HARDWARE && used.writes
}

fn takes_place_from_m0(inst: &Inst) -> bool {
    inst.has(tag::RELATIVE_SOURCE | tag::RELATIVE_RESULT | tag::VALU | tag::VMEM)
        || matches!(inst.id, inst::DS_READ_ADDTID_B32 | inst::DS_WRITE_ADDTID_B32)
}

/// The most wait states that a rule needs.
const LONGEST: usize = 5;

/// The rules as they are on one chip.
pub struct Rules {
    pub waits: [u8; RULES.len()],
    pub agreed: RuleSet,
    pub keeps_all: bool,
    /// The rules that are checked.
    kept: RuleSet,
    /// LLVM looks back past a later write of the register, and Mesa stops there.
    pub outlasting_a_write: RuleSet,
    /// For each count of wait states, the rules that need more.
    pub lasting: [RuleSet; LONGEST],
}

impl Rules {
    /// Unless `keeps_all` is set, only the rules on which LLVM and Mesa agree are kept.
    pub fn of(chip: &Chip, keeps_all: bool) -> Self {
        let own = RULES.each_ref().map(|rule| {
            let column = rule.waits.iter().rfind(|column| chip.is_since(column.0) && !chip.has(feature::RDNA));
            column.map_or((0, All), |&(_, waits, kept_by)| (waits, kept_by))
        });
        let those = |holds: &dyn Fn(u8, KeptBy) -> bool| {
            own.iter().enumerate().map(|(index, &(waits, kept_by))| RuleSet::from(holds(waits, kept_by)) << index).sum()
        };
        Self {
            waits: own.map(|(waits, _)| waits),
            agreed: those(&|_, kept_by| kept_by == All),
            keeps_all,
            kept: those(&|waits, kept_by| waits > 0 && (keeps_all || kept_by == All)),
            outlasting_a_write: those(&|_, kept_by| kept_by != Mesa),
            lasting: std::array::from_fn(|passed| those(&|waits, _| usize::from(waits) > passed)),
        }
    }

    /// The rules in which an operand can be the first access, and those in which it can be the second.
    #[inline(always)]
    pub fn roles(&self, inst: &Inst, used: &Touch) -> (RuleSet, RuleSet) {
        let (mut opens, mut closes) = (0, 0);
        // The loop unrolls into the rules' own tests.
        for (index, rule) in RULES.iter().enumerate() {
            if self.kept >> index & 1 == 1 {
                opens |= RuleSet::from((rule.first)(inst, used)) << index;
                closes |= RuleSet::from((rule.then)(inst, used)) << index;
            }
        }
        (opens, closes)
    }
}
