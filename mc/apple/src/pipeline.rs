//! How instructions behave, for register allocation, scheduling and the report.

use gpuas_mc::Kernel;
use gpuas_mc::backend::pipeline::{Behaviour, File, Kind, Pipeline};
use gpuas_mc::backend::{Entry, Needs};
use gpuas_mc::isa::{Inst, Machine};

use super::fields::Fields;
use super::table::{class, inst, name, tag};
use super::{MAX_THREADS, REGISTERS};

const LANES: u32 = 32;
// Usual latencies. They are assumptions, and not limits.
const ARITHMETIC: u16 = 2;
const SLOW: u16 = 8;
const SHARED: u16 = 30;
const MEMORY: u16 = 200;
/// For each register count, the threads that a core can hold, according to Mesa.
const THREADS: [(u32, u32); 10] =
    [(52, 1024), (56, 896), (64, 832), (68, 768), (72, 704), (80, 640), (92, 576), (104, 512), (116, 448), (128, 384)];

const FILES: &[File] = &[File {
    halves: Some(class::HALF),
    // As Mesa aligns vectors.
    alignment: File::aligned_to_size,
    is_masked: true,
    ..File::new("registers", class::FULL, |_| REGISTERS as u16)
}];

pub static PIPELINE: Pipeline = Pipeline {
    occupancy_unit: "SIMD groups for each core",
    interlocks: true,
    reads_entries: false,
    ..Pipeline::new(FILES, behaviour, |_, _, kernels| kernels.iter().map(entry).collect(), |_, needs| occupancy(needs))
};

fn entry(kernel: &Kernel) -> Entry {
    let entry = Entry::of_block(kernel);
    Entry { room: vec![(class::FULL, entry.needs.registers[0])], filled: Some(Vec::new()), ..entry }
}

fn occupancy(needs: &Needs) -> u32 {
    let room = THREADS
        .iter()
        .find(|(registers, _)| needs.registers[0] <= *registers)
        .map_or(0, |(_, threads)| threads / LANES);
    needs.waves(LANES, MAX_THREADS).map(|groups| room / groups * groups).max().unwrap_or(0)
}

fn behaviour(_: &Machine, inst: &Inst) -> Behaviour {
    let changes_lanes = inst.operand(name::DEPTH).is_some();
    let crosses_lanes = inst.has(tag::CROSSES_LANES) || inst.id == inst::TEXTURE_SAMPLE;
    let (kind, issue, latency) = match inst.id {
        _ if inst.has(tag::BRANCH | tag::CALL | tag::RET | tag::STOP) || changes_lanes => (Kind::Control, 1, 1),
        _ if inst.has(tag::UNEXPLAINED) => (Kind::Other, 1, 1),
        inst::WAIT => (Kind::Wait, 1, 1),
        inst::THREADGROUP_BARRIER => (Kind::Barrier, 1, 1),
        inst::DEVICE_LOAD | inst::DEVICE_STORE | inst::ATOMIC | inst::STACK_LOAD | inst::STACK_STORE => {
            (Kind::Global, 1, MEMORY)
        }
        inst::THREADGROUP_LOAD | inst::THREADGROUP_STORE | inst::THREADGROUP_ATOMIC => (Kind::Shared, 1, SHARED),
        inst::TEXTURE_SAMPLE | inst::TEXTURE_LOAD => (Kind::Texture, 1, MEMORY),
        inst::RCP
        | inst::RSQRT
        | inst::RSQRT_SPECIAL
        | inst::SIN_PT_1
        | inst::SIN_PT_2
        | inst::LOG2
        | inst::EXP2
        | inst::CONVERT => (Kind::Slow, 4, SLOW),
        // The description lists the arithmetic instructions first.
        _ if inst.id <= inst::FCMPSEL || crosses_lanes => (Kind::Arithmetic, 1, ARITHMETIC),
        _ => (Kind::Other, 1, ARITHMETIC),
    };
    let (group, is_late) = (Fields(inst).number(name::GROUP) as u8, inst.has(tag::LATE));
    let mut behaviour =
        Behaviour { changes_lanes, crosses_lanes, merges: true, is_late, ..Behaviour::new(kind, issue, latency) };
    behaviour.signals.extend(is_late.then_some((group, latency)));
    if inst.id == inst::WAIT {
        behaviour.waits[usize::from(group)] = Some(0);
    }
    behaviour
}
