//! How instructions behave, for register allocation, scheduling and the report.

use gpuas_mc::backend::pipeline::{Behaviour, File, Guard, Kind, Offset, Pipeline, Space};
use gpuas_mc::isa::{Chip, Inst, Machine, OperandValue, Reg};

use crate::hazards::waits::{EXP, NO_WAIT, limits};
use crate::hazards::{Event, SCALAR_CYCLES, TRANSCENDENTAL_CYCLES, VECTOR_CYCLES, passes};
use crate::object::allocation::{extra_sgprs, has_one_file, lanes, most_sgprs, occupancy};
use crate::object::{entries, far_target, may_replay};
use crate::table::{ISA, class, feature, generation, inst, name, tag};
use crate::uses::is_global;

/// The cycles that a wave of 64 takes on a SIMD of 16 lanes. Before GFX10 a wave cannot issue more often.
const GCN_ISSUE: u16 = 4;
const EXPORT: u16 = 16;
// Usual latencies, for a cache that hits. They are assumptions, and not limits.
const SCALAR_LOAD: u16 = 40;
const LDS: u16 = 64;
const MEMORY: u16 = 320;

const fn vector_file(name: &'static str, class: u8, usable: fn(&Chip) -> u16) -> File {
    let alignment = |chip: &_, count| if has_one_file(chip) && count > 1 { 2 } else { 1 };
    File { alignment, is_masked: true, ..File::new(name, class, usable) }
}

const FILES: &[File] = &[
    vector_file("vgprs", class::VGPR, |chip| chip.class(class::VGPR).size),
    File {
        alignment: File::aligned_to_size,
        ..File::new("sgprs", class::SGPR, |chip| most_sgprs(chip, extra_sgprs(chip, true, true, true)) as u16)
    },
    vector_file("agprs", class::AGPR, |chip| chip.class(class::AGPR).size),
];

pub static PIPELINE: Pipeline = Pipeline {
    watched: &[class::M0, class::VCC],
    occupancy_unit: "waves for each SIMD",
    register_nouns: ["VGPRs", "SGPRs"],
    reserved: |selection, class, counts| match class {
        class::SGPR => {
            extra_sgprs(selection.machine.chip, counts.of(class::VCC) != 0, false, may_replay(selection)) as u32
        }
        _ => 0,
    },
    far_target,
    ..Pipeline::new(FILES, behaviour, entries, occupancy)
};

pub fn may_lead_far(inst: &Inst) -> bool {
    inst.has(tag::READS_PC | tag::BRANCH | tag::CALL)
}

fn timing(chip: &Chip, inst: &Inst, reads_lds: bool) -> Behaviour {
    const UNSEEN: u64 = tag::GETREG
        | tag::SETREG
        | tag::MESSAGE
        | tag::TRACE
        | tag::READS_PC
        | tag::EXPORT
        | tag::INTERPOLATION
        | tag::LOADS_PARAMETER
        | tag::INVALIDATES;
    // A SIMD of RDNA has 32 lanes.
    let is_rdna = chip.has(feature::RDNA);
    let (scalar, vector) = if is_rdna { (1, lanes(chip) as u16 / 32) } else { (GCN_ISSUE, GCN_ISSUE) };
    let late = |kind, latency| Behaviour { is_late: true, ..Behaviour::new(kind, scalar, latency) };
    let is_double = || inst.has(tag::VALU) && ISA.instruction_name(inst.id).contains("f64");
    let is_long_product = matches!(
        inst.id,
        inst::V_MUL_LO_U32 | inst::V_MUL_HI_U32 | inst::V_MUL_HI_I32 | inst::V_MAD_U64_U32 | inst::V_MAD_I64_I32
    );
    // `depth` is the RDNA latency of an instruction that issues in one cycle.
    let (kind, cycles, depth) = match () {
        _ if inst.has(tag::WAIT | tag::NOP) => (Kind::Wait, scalar, 1),
        _ if inst.has(tag::BRANCH | tag::INDIRECT | tag::CALL | tag::EXIT | tag::TRAP) => (Kind::Control, scalar, 1),
        _ if inst.has(tag::BARRIER) => (Kind::Barrier, scalar, 1),
        _ if inst.has(UNSEEN) || reads_lds || inst.has(tag::DS) && is_global(inst) => (Kind::Other, scalar, 1),
        _ if inst.has(tag::SMEM) => return late(Kind::Constant, SCALAR_LOAD),
        _ if inst.has(tag::DS) => return late(Kind::Shared, LDS),
        _ if inst.has(tag::IMAGE) => return late(Kind::Texture, MEMORY),
        _ if inst.has(tag::VMEM | tag::FLAT) => return late(Kind::Global, MEMORY),
        _ if inst.has(tag::MATRIX) => {
            return Behaviour::new(Kind::Matrix, GCN_ISSUE * passes(inst), GCN_ISSUE * (passes(inst) + 3));
        }
        _ if is_rdna && is_double() => (Kind::Slow, 16 * vector, VECTOR_CYCLES),
        _ if inst.has(tag::TRANSCENDENTAL) => (Kind::Slow, 4 * vector, TRANSCENDENTAL_CYCLES - 3),
        _ if is_long_product || is_double() => (Kind::Slow, 4 * vector, VECTOR_CYCLES),
        _ if inst.has(tag::VALU) => (Kind::Arithmetic, vector, VECTOR_CYCLES),
        // For example `s_setprio`, whose only effect is on state that its operands do not show.
        _ if inst.operands.iter().all(|operand| operand.access == gpuas_mc::isa::Access::In) => {
            (Kind::Other, scalar, 1)
        }
        _ => (Kind::Scalar, scalar, SCALAR_CYCLES),
    };
    Behaviour::new(kind, cycles, cycles + if is_rdna { depth as u16 - 1 } else { 0 })
}

fn offset(machine: &Machine, inst: &Inst) -> Option<Offset> {
    let OperandValue::Int(number) = inst.operand(name::OFFSET)? else { return None };
    match (inst.operand(name::BASE), inst.operand(name::ADDRESS)) {
        (Some(OperandValue::Reg(base)), _) if inst.has(tag::SMEM) => {
            let bytes = if machine.chip.generation < generation::GFX8 { 4 * number } else { number };
            Some(Offset { space: Space::Parameters, bytes, base: Some(base), align: 1 })
        }
        (_, Some(OperandValue::Reg(base))) if inst.has(tag::DS) && !inst.has(tag::PERMUTES) && !is_global(inst) => {
            Some(Offset { space: Space::Shared, bytes: number, base: Some(base), align: 1 })
        }
        _ => None,
    }
}

fn behaviour(machine: &Machine, inst: &Inst) -> Behaviour {
    let uses = machine.uses(inst);
    let is = |reg: Reg, class| reg.class == class;
    // DPP may skip lanes, and a result that selects its half leaves the other.
    let selects_half = inst.operand(name::SELECT).is_some() && !inst.has(tag::PACKED)
        || ISA.instruction_name(inst.id).contains("_mix");
    let keeps_a_part = inst.has(tag::DPP) || selects_half;
    let mut behaviour = Behaviour {
        changes_lanes: uses.iter().any(|used| is(used.reg, class::EXEC) && used.writes),
        crosses_lanes: inst.has(
            tag::DPP
                | tag::PERMUTES
                | tag::READS_LANE
                | tag::WRITES_LANE
                | tag::PERMLANE
                | tag::SWAPS_LANES
                | tag::MATRIX,
        ),
        guard: if keeps_a_part { Guard::Sometimes } else { Guard::Always },
        merges: keeps_a_part
            || inst.has(
                tag::WRITES_LANE
                    | tag::MERGES_HALF
                    | tag::WRITES_HALF
                    | tag::PERMLANE
                    | tag::SDWA
                    | tag::SALU
                    | tag::IMAGE,
            ),
        is_indexed: inst.has(tag::RELATIVE_SOURCE | tag::RELATIVE_RESULT | tag::SETS_INDEX_MODE),
        may_lead_far: may_lead_far(inst),
        offset: offset(machine, inst),
        ..timing(machine.chip, inst, uses.iter().any(|used| is(used.reg, class::LDS_DIRECT)))
    };
    if inst.has(tag::DUAL) {
        behaviour.apart.extend(crate::checks::kept_apart(machine, inst));
    }
    if inst.has(tag::FLAT | tag::LOADS_LDS) || inst.id == inst::BUFFER_STORE_LDS_DWORD {
        behaviour.other_queues |= Kind::Shared.queues();
    }
    // Scalar and vector accesses may alias.
    if inst.has(tag::STORE) && !inst.has(tag::DS) {
        behaviour.other_queues |= Kind::Global.queues() | Kind::Constant.queues();
    }
    let queues =
        Event::of(machine.chip, inst).into_iter().flat_map(|event| event.finishes.into_iter().chain(event.reads));
    behaviour.signals.extend(
        queues.map(|queue| (queue.counter() as u8, if queue.counter() == EXP { EXPORT } else { behaviour.latency })),
    );
    if inst.has(tag::WAIT | tag::INTERPOLATION) {
        let own = limits(machine.chip, inst).into_iter().zip(NO_WAIT);
        behaviour.waits.iter_mut().zip(own).for_each(|(wait, (limit, none))| *wait = (limit != none).then_some(limit));
    }
    behaviour
}
