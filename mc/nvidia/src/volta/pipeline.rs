//! How instructions behave, for register allocation, scheduling and the report.

use gpuas_mc::backend::Needs;
use gpuas_mc::backend::pipeline::{Behaviour, File, Guard, Kind, Pipeline};
use gpuas_mc::emulate::Fields;
use gpuas_mc::isa::{Chip, Inst, Machine};
use gpuas_syntax::Span;

use super::table::{class, generation, inst, name, property, tag};
use super::{ARCHITECTURE, facts, timing, word};
use crate::cubin;
use crate::cubin::usage::MOST_THREADS;
use crate::occupancy::Multiprocessor;
use crate::sass::operands::offset;
use crate::sass::{TRUE, UNIFORM_ZERO, ZERO};

const FILES: &[File] = &[
    File {
        alignment: File::aligned_to_size,
        banks: 2,
        ports: 2,
        ..File::new("registers", class::GPR, |_| ZERO - ARCHITECTURE.reserved_registers as u16)
    },
    File::new("predicates", class::PRED, |_| TRUE),
    File {
        alignment: File::aligned_to_size,
        ..File::new("uniform_registers", class::UGPR, |chip| if has_uniforms(chip) { UNIFORM_ZERO } else { 0 })
    },
    File::new("uniform_predicates", class::UPRED, |chip| if has_uniforms(chip) { TRUE } else { 0 }),
];

pub static PIPELINE: Pipeline = Pipeline {
    reserved: |_, class, _| if class == class::GPR { ARCHITECTURE.reserved_registers } else { 0 },
    control_code: word::CONTROL_CODE,
    outline: Some(outline),
    ..Pipeline::new(FILES, behaviour, cubin::entries, occupancy)
};

fn has_uniforms(chip: &Chip) -> bool {
    chip.generation >= generation::TURING
}

/// The most that a multiprocessor can give to its blocks.
pub fn shared_bytes(chip: &Chip) -> u32 {
    let kibibytes = match chip.get(property::SM) {
        75 => 64,
        80 | 87 => 164,
        86 | 89 => 100,
        90 => 228,
        _ => 96,
    };
    kibibytes << 10
}

fn occupancy(chip: &Chip, needs: &Needs) -> u32 {
    let (warps, blocks) = match chip.get(property::SM) {
        75 => (32, 16),
        86 | 87 => (48, 16),
        89 => (48, 24),
        _ => (64, 32),
    };
    let is_early = chip.generation < generation::AMPERE;
    let multiprocessor = Multiprocessor {
        warps,
        blocks,
        threads_in_block: MOST_THREADS,
        registers: 64 << 10,
        registers_in_block: 64 << 10,
        register_unit: 256,
        gives_registers_to_warps: true,
        warp_unit: 4,
        shared_bytes: shared_bytes(chip),
        shared_unit: if is_early { 256 } else { 128 },
        reserved_shared_bytes: if is_early { 0 } else { 1024 },
    };
    multiprocessor.occupancy(needs)
}

fn outline(_: &Machine, inst: &Inst) -> Behaviour {
    let is_plain_shared =
        matches!(inst.id, inst::LDS | inst::STS) && !Fields(inst).has_part(name::ADDRESS, name::SCALE);
    Behaviour { offset: offset(inst, is_plain_shared), ..Behaviour::default() }
}

fn behaviour(machine: &Machine, inst: &Inst) -> Behaviour {
    let bits = machine.encode(inst, Span::default()).map(|encoding| encoding.word).unwrap_or_default();
    let mut behaviour = facts::of(machine, inst).behaviour(&timing::TIMING, machine.chip, word::control_of(bits));
    (behaviour.keeps, behaviour.offset) = (word::reuse_of(bits), outline(machine, inst).offset);
    behaviour.crosses_lanes =
        matches!(inst.id, inst::SHFL | inst::FSWZADD | inst::MOVM) || inst.has(tag::TEXTURE | tag::MATRIX);
    if inst.id == inst::MOV && Fields(inst).number(name::MASK) != 0xf {
        behaviour.guard = Guard::Sometimes;
    }
    if matches!(inst.id, inst::LD | inst::ST | inst::ATOM | inst::LDGSTS)
        || inst.has(tag::UNIFORM) && inst.has(tag::GLOBAL_MEMORY)
    {
        behaviour.other_queues = Kind::Shared.queues();
    }
    behaviour
}
