//! The record that describes a program to deko3d, with the values that uam gives it.

use gpuas_mc::backend::bits::{Bits, bits};

use super::super::shader::header::{self, Header, ISOLINES, QUADS, registers_for_outputs};
use crate::cubin::kernel::{LOCAL_UNIT, Resources};
use crate::cubin::paths::STACK_UNIT;
use crate::cubin::stage::Stage;
use crate::cubin::usage::WARP;

pub const RECORD_BYTES: usize = 64;

const fn word(byte: usize) -> Bits {
    bits(byte, 0, 32)
}

const TYPE: Bits = word(0);
pub const ENTRY: Bits = word(4);
pub const REGISTERS: Bits = word(8);
pub const CONSTANTS_OFFSET: Bits = word(0xc);
pub const CONSTANT_BYTES: Bits = word(0x10);
const SCRATCH_BYTES: Bits = word(0x14);
/// The words that say where things lie in the file.
pub const LAYOUT: [Bits; 3] = [ENTRY, CONSTANTS_OFFSET, CONSTANT_BYTES];

// The rest depends on the stage.

/// The entry of a second vertex program.
pub const OTHER_ENTRY: Bits = word(0x18);

const TESS_DOMAIN: Bits = bits(0x18, 0, 2);
const TESS_SPACING: Bits = bits(0x18, 4, 2);
const TESS_PRIMITIVES: Bits = bits(0x18, 8, 2);
// Values of `TESS_PRIMITIVES`.
const POINTS: u32 = 0;
const LINES: u32 = 1;
const TRIANGLES_CCW: u32 = 2;
const TRIANGLES_CW: u32 = 3;

/// The flags of each stage, with their places among the header's options.
const FLAGS: [(Stage, Bits, Bits); 4] = [
    (Stage::Geometry, bits(0x18, 0, 1), header::VIEWPORT_RELATIVE),
    (Stage::Fragment, bits(0x19, 0, 1), header::EARLY_TESTS),
    (Stage::Fragment, bits(0x1a, 0, 1), header::POST_DEPTH_COVERAGE),
    (Stage::Fragment, bits(0x1b, 0, 1), header::PER_SAMPLE),
];
/// A value for one of the engine's registers, whose meaning is not known.
const FRAGMENT_TUNING: Bits = word(0x2c);
/// Turns off the coarse depth tests that a shader's depth can contradict.
const ZCULL_MASK: Bits = bits(0x30, 0, 16);
/// For each value of `depth_layout`.
const ZCULL_MASKS: [u32; 4] = [0x11, 0x10, 0x01, 0];

const WORKGROUP_SIZE: [Bits; 3] = [word(0x18), word(0x1c), word(0x20)];
const SHARED_BYTES: Bits = word(0x24);
const LOCAL_BYTES: Bits = word(0x28);
const CALL_STACK_BYTES: Bits = word(0x30);
const BARRIERS: Bits = word(0x34);

/// In the order of deko3d's numbers.
const TYPES: [Stage; 6] =
    [Stage::Vertex, Stage::Fragment, Stage::Geometry, Stage::TessControl, Stage::TessEvaluation, Stage::Compute];
const LEAST_REGISTERS: u32 = 4;
const SHARED_UNIT: u32 = 256;
const LEAST_COMPUTE_STACK: u32 = 0x800;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Record(pub [u8; RECORD_BYTES]);

/// What a compute shader needs in order to be started.
#[derive(Clone, Copy)]
pub struct Launch {
    pub workgroup_size: [u32; 3],
    pub shared_bytes: u32,
    pub resources: Resources,
}

/// Each word of a record.
pub fn words() -> impl Iterator<Item = Bits> {
    (0..RECORD_BYTES).step_by(4).map(word)
}

impl Record {
    fn new(stage: Stage, registers: u32, local_bytes: u32, stack_bytes: u32) -> Self {
        let mut record = Record([0; RECORD_BYTES]);
        record.set(TYPE, TYPES.iter().take_while(|&&other| other != stage).count() as u32);
        record.set(REGISTERS, registers);
        record.set(SCRATCH_BYTES, WARP * local_bytes + stack_bytes);
        record
    }

    pub fn get(&self, field: Bits) -> u32 {
        field.get(&self.0) as u32
    }

    pub fn set(&mut self, field: Bits, value: u32) {
        field.set(&mut self.0, value.into());
    }

    pub fn stage(&self) -> Result<Stage, String> {
        let kind = self.get(TYPE);
        TYPES.get(kind as usize).copied().ok_or_else(|| format!("its program has the unknown type {kind}"))
    }

    pub fn of_compute(Launch { workgroup_size, shared_bytes, resources }: Launch) -> Self {
        let local = resources.local_bytes.next_multiple_of(LOCAL_UNIT);
        let stack = resources.call_stack_bytes.next_multiple_of(STACK_UNIT).max(LEAST_COMPUTE_STACK);
        let mut record = Record::new(Stage::Compute, resources.registers.max(LEAST_REGISTERS), local, stack);
        WORKGROUP_SIZE.into_iter().zip(workgroup_size).for_each(|(field, size)| record.set(field, size));
        record.set(SHARED_BYTES, shared_bytes.next_multiple_of(SHARED_UNIT));
        record.set(LOCAL_BYTES, local);
        record.set(CALL_STACK_BYTES, stack);
        record.set(BARRIERS, resources.barriers);
        record
    }

    pub fn launch(&self) -> Launch {
        let [registers, barriers, local_bytes, call_stack_bytes] =
            [REGISTERS, BARRIERS, LOCAL_BYTES, CALL_STACK_BYTES].map(|field| self.get(field));
        Launch {
            workgroup_size: WORKGROUP_SIZE.map(|field| self.get(field)),
            shared_bytes: self.get(SHARED_BYTES),
            resources: Resources { registers, barriers, local_bytes, call_stack_bytes },
        }
    }

    /// `used` counts the registers that the code names.
    pub fn of_graphics(stage: Stage, header: &Header, used: u32) -> Self {
        let registers = match header.get(header::REGISTERS) {
            0 => used.max(registers_for_outputs(header.output_registers())).max(LEAST_REGISTERS),
            given => given,
        };
        let mut record = Record::new(stage, registers, header.local_bytes(), header.get(header::CALL_STACK_BYTES));
        for (_, field, option) in FLAGS.into_iter().filter(|flag| flag.0 == stage) {
            record.set(field, header.get(option));
        }
        match stage {
            Stage::TessEvaluation if header.has(header::DOMAIN) => {
                let primitives = match header.get(header::DOMAIN) {
                    _ if header.has(header::POINT_MODE) => POINTS,
                    ISOLINES => LINES,
                    _ if header.has(header::WINDING) => TRIANGLES_CW,
                    _ => TRIANGLES_CCW,
                };
                record.set(TESS_DOMAIN, header.get(header::DOMAIN) - ISOLINES);
                record.set(TESS_SPACING, header.get(header::SPACING));
                record.set(TESS_PRIMITIVES, primitives);
            }
            Stage::Fragment => {
                let writes_depth = header.has(header::WRITES_DEPTH);
                let has_many_targets = header.target_count() >= 3 && !writes_depth;
                record.set(FRAGMENT_TUNING, if has_many_targets { 0x2080_6080 } else { 0x087f_6080 });
                if writes_depth {
                    record.set(ZCULL_MASK, ZCULL_MASKS[header.get(header::DEPTH_LAYOUT) as usize]);
                }
            }
            _ => {}
        }
        record
    }

    /// Gives a header the options that come closest to this record.
    pub fn add_options(&self, stage: Stage, header: &mut Header, used: u32) {
        for (_, field, option) in FLAGS.into_iter().filter(|flag| flag.0 == stage) {
            header.set(option, self.get(field));
        }
        let registers = self.get(REGISTERS);
        if registers != Record::of_graphics(stage, header, used).get(REGISTERS) {
            header.set(header::REGISTERS, registers.min(header::REGISTERS.max() as u32));
        }
        match stage {
            Stage::TessEvaluation => {
                header.set(header::DOMAIN, (self.get(TESS_DOMAIN) + ISOLINES).min(QUADS));
                header.set(header::SPACING, self.get(TESS_SPACING));
                header.set(header::POINT_MODE, (self.get(TESS_PRIMITIVES) == POINTS).into());
                header.set(header::WINDING, (self.get(TESS_PRIMITIVES) == TRIANGLES_CW).into());
            }
            Stage::Fragment if header.has(header::WRITES_DEPTH) => {
                let layout = ZCULL_MASKS.iter().position(|&mask| mask == self.get(ZCULL_MASK));
                header.set(header::DEPTH_LAYOUT, layout.unwrap_or(0) as u32);
            }
            _ => {}
        }
    }
}
