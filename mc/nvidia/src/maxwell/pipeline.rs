//! How instructions behave, for register allocation, scheduling and the report.

use gpuas_mc::backend::Needs;
use gpuas_mc::backend::pipeline::{Behaviour, File, Guard, Kind, Pipeline};
use gpuas_mc::emulate::Fields;
use gpuas_mc::isa::{Chip, Inst, Machine};
use gpuas_syntax::Span;

use super::table::{class, inst, name, property, syntax, tag};
use super::{bundle, facts, timing};
use crate::cubin;
use crate::cubin::usage::MOST_THREADS;
use crate::occupancy::Multiprocessor;
use crate::sass::operands::offset;
use crate::sass::{TRUE, ZERO};

pub const FILES: &[File] = &[
    File { alignment: File::aligned_to_size, banks: 4, ..File::new("registers", class::GPR, |_| ZERO) },
    File::new("predicates", class::PRED, |_| TRUE),
];

pub static PIPELINE: Pipeline = Pipeline {
    syntax: Some(syntax::SASS),
    control_code: bundle::CONTROL_CODE,
    outline: Some(outline),
    ..Pipeline::new(FILES, behaviour, cubin::entries, occupancy)
};

fn occupancy(chip: &Chip, needs: &Needs) -> u32 {
    let sm = chip.get(property::SM);
    let multiprocessor = Multiprocessor {
        warps: 64,
        blocks: 32,
        threads_in_block: MOST_THREADS,
        registers: 64 << 10,
        registers_in_block: if matches!(sm, 53 | 62) { 32 << 10 } else { 64 << 10 },
        register_unit: 256,
        gives_registers_to_warps: true,
        warp_unit: if sm == 60 { 2 } else { 4 },
        shared_bytes: if matches!(sm, 52 | 61) { 96 << 10 } else { 64 << 10 },
        shared_unit: 256,
        reserved_shared_bytes: 0,
    };
    multiprocessor.occupancy(needs)
}

fn outline(_: &Machine, inst: &Inst) -> Behaviour {
    Behaviour { offset: offset(inst, matches!(inst.id, inst::LDS | inst::STS)), ..Behaviour::default() }
}

fn behaviour(machine: &Machine, inst: &Inst) -> Behaviour {
    let word = machine.encode(inst, Span::default()).map(|encoding| encoding.word).unwrap_or_default();
    let mut behaviour = facts::of(machine, inst).behaviour(&timing::TIMING, machine.chip, bundle::control_of(word));
    (behaviour.keeps, behaviour.offset) = (bundle::reuse_of(word), outline(machine, inst).offset);
    behaviour.crosses_lanes = matches!(inst.id, inst::SHFL | inst::FSWZADD) || inst.has(tag::TEXTURE);
    if matches!(inst.id, inst::MOV | inst::MOV32I) && Fields(inst).find(name::MASK).is_some_and(|lanes| lanes != 0xf) {
        behaviour.guard = Guard::Sometimes;
    }
    if matches!(inst.id, inst::LD | inst::ST | inst::ATOM) {
        behaviour.other_queues = Kind::Shared.queues();
    }
    behaviour
}
