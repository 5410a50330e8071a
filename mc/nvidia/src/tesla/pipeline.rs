//! How instructions behave, for register allocation, scheduling and the report.

use gpuas_mc::Kernel;
use gpuas_mc::backend::pipeline::{Behaviour, File, Guard, Kind, Pipeline};
use gpuas_mc::backend::{Entry, Needs};
use gpuas_mc::emulate::Fields;
use gpuas_mc::flow::Transfer;
use gpuas_mc::isa::{Chip, Inst, Machine, Reg};

use super::kernel::MOST_THREADS;
use super::table::{class, inst, name, property, tag};
use crate::occupancy::Multiprocessor;

/// The cycles that a warp takes to issue on 8 lanes.
const ISSUE: u16 = 4;
// Usual latencies. They are assumptions, and not limits.
const ARITHMETIC: u16 = 24;
const SHARED: u16 = 38;
const MEMORY: u16 = 440;

const FILES: &[File] = &[
    // Only the first 64 have halves, and fit a short instruction or one with an immediate; `$r63` may stand for zero there.
    File {
        halves: Some(class::HALVES),
        alignment: File::aligned_to_size,
        ..File::new("registers", class::GENERAL, |_| 63)
    },
    File::new("flags", class::FLAGS, |chip| chip.class(class::FLAGS).size),
];

pub static PIPELINE: Pipeline = Pipeline {
    interlocks: true,
    reads_entries: false,
    ..Pipeline::new(FILES, behaviour, |_, _, kernels| kernels.iter().map(entry).collect(), occupancy)
};

/// A register past the count reads as zero, and compilers use that.
fn entry(kernel: &Kernel) -> Entry {
    let entry = Entry::of_block(kernel);
    let is_counted = kernel.overrides.iter().all(|given| given.name != "registers");
    Entry { filled: is_counted.then(|| vec![Reg::new(class::GENERAL, 0, 1)]), ..entry }
}

fn occupancy(chip: &Chip, needs: &Needs) -> u32 {
    let (warps, registers) = if chip.get(property::SM) < 12 { (24, 8192) } else { (32, 16384) };
    let multiprocessor = Multiprocessor {
        warps,
        blocks: 8,
        threads_in_block: MOST_THREADS as u32,
        registers,
        registers_in_block: registers,
        register_unit: registers / 32,
        gives_registers_to_warps: false,
        warp_unit: 2,
        shared_bytes: 16 << 10,
        shared_unit: 512,
        reserved_shared_bytes: 0,
    };
    multiprocessor.occupancy(needs)
}

fn behaviour(machine: &Machine, inst: &Inst) -> Behaviour {
    let (kind, issue, latency) = match inst.id {
        _ if super::flow::of(machine.chip, inst).transfer != Transfer::None || inst.has(tag::JOINS) => {
            (Kind::Control, ISSUE, ISSUE)
        }
        inst::JOINAT | inst::PRERET | inst::QUADON | inst::QUADPOP | inst::DISCARD | inst::TRAP | inst::BRKPT => {
            (Kind::Control, ISSUE, ISSUE)
        }
        inst::BAR => (Kind::Barrier, ISSUE, ISSUE),
        inst::EMIT | inst::RESTART | inst::NOP | inst::PMEVENT | inst::ST_OUTPUT | inst::MOV_FROM_SPECIAL => {
            (Kind::Other, ISSUE, ARITHMETIC)
        }
        inst::LD_SHARED | inst::LD_LOCK | inst::ST_SHARED => (Kind::Shared, ISSUE, SHARED),
        inst::LD_CONSTANT => (Kind::Constant, ISSUE, SHARED),
        _ if inst.has(tag::MEMORY) => (Kind::Global, ISSUE, MEMORY),
        _ if inst.has(tag::TEXTURE) => (Kind::Texture, ISSUE, MEMORY),
        inst::RCP | inst::RSQRT | inst::LG2 | inst::SIN | inst::COS | inst::EX2 => {
            (Kind::Slow, 4 * ISSUE, 2 * ARITHMETIC)
        }
        inst::FMA | inst::ADD_F64 | inst::MUL_F64 | inst::MIN_F64 | inst::MAX_F64 | inst::SET_F64 => {
            (Kind::Slow, 8 * ISSUE, 2 * ARITHMETIC)
        }
        _ => (Kind::Arithmetic, ISSUE, ARITHMETIC),
    };
    let skips_lanes = inst.id == inst::MOV && Fields(inst).find(name::LANES).is_some_and(|lanes| lanes != 0xf);
    Behaviour {
        guard: if inst.has(tag::CONDITIONAL) || skips_lanes { Guard::Sometimes } else { Guard::Always },
        other_queues: if inst.has(tag::READS_SHARED) { Kind::Shared.queues() } else { 0 },
        // The coordinates of a texture are read from the registers of its result.
        is_indexed: inst.has(tag::TEXTURE),
        crosses_lanes: inst.id == inst::QUADOP,
        is_late: latency == MEMORY,
        merges: true,
        ..Behaviour::new(kind, issue, latency)
    }
}
