//! Turns a decoded instruction into an operation that is ready to run. Anything that is not modelled is rejected here.

use gpuas_mc::emulate::{Cause, Facts, Fault, Fields, Late, Memory, Step, Wait};
use gpuas_mc::isa::float::Format;
use gpuas_mc::isa::{Inst, Machine, OperandValue, Reg};

use super::launch::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::wave::{Allocation, EXEC, Scalar, Wave, scalar_index};
use crate::codecs::inline_value;
use crate::hazards::Event;
use crate::hazards::waits::{self, COUNTERS, KM, LGKM, STORES};
use crate::object::allocation::lanes;
use crate::table::{class, feature, name, tag};

pub type Op = Box<dyn Fn(&mut Wave, &mut Memory) -> Result<Step, Fault> + Send + Sync>;
pub type Lowered<T = Op> = Result<T, Fault>;

/// An operation after which the next instruction follows, unless it sets [`Wave::next`].
pub fn op(run: impl Fn(&mut Wave, &mut Memory) -> Result<(), Fault> + Send + Sync + 'static) -> Lowered {
    Ok(Box::new(move |wave, memory| run(wave, memory).map(|()| Step::Next)))
}

/// An operation that cannot fail.
pub fn simple(run: impl Fn(&mut Wave) + Send + Sync + 'static) -> Lowered {
    op(move |wave, _| {
        run(wave);
        Ok(())
    })
}

/// How an operand reads a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    Float(Format),
    Word,
    Unsigned64,
    Signed64,
}

pub struct Lowering<'a> {
    pub machine: Machine,
    pub allocation: Allocation,
    pub inst: &'a Inst,
    pub fields: Fields<'a>,
    /// The instruction's name, which is the same in every generation.
    pub name: &'static str,
    pub pc: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(machine: Machine, allocation: Allocation, inst: &'a Inst, pc: usize) -> Self {
        Self { machine, allocation, inst, fields: Fields(inst), name: machine.isa.instruction_name(inst.id), pc }
    }

    pub fn lower(&self, facts: &mut Facts) -> Lowered {
        self.add_waits(facts);
        match self.name.split('_').next().unwrap_or_default() {
            _ if self.inst.has(tag::INVALIDATES | tag::WAIT | tag::PREFETCH) => simple(|_| {}),
            _ if self.inst.has(tag::DUAL) => self.dual(),
            _ if self.inst.has(tag::MATRIX) && self.is_rdna() => self.wave_matrix(),
            _ if self.inst.has(tag::SMEM) => self.scalar_memory(),
            _ if self.inst.has(tag::MATRIX) => self.matrix(),
            _ if self.inst.has(tag::INTERPOLATION) => Err(self.unknown()),
            "s" => self.program_flow().or_else(|| self.scalar_float()).unwrap_or_else(|| self.scalar()),
            "v" => {
                self.lanes().or_else(|| self.mixed()).or_else(|| self.scalar_float()).unwrap_or_else(|| self.vector())
            }
            "ds" => self.data_share(),
            "buffer" | "tbuffer" => self.buffer(),
            "flat" | "global" | "scratch" => self.flat(),
            _ => Err(self.unknown()),
        }
    }

    fn add_waits(&self, facts: &mut Facts) {
        let chip = self.machine.chip;
        let event = Event::of(chip, self.inst).filter(|_| self.inst.has(tag::VMEM | tag::DS | tag::SMEM));
        facts.late = event.and_then(|event| event.finishes).map(|queue| {
            let remedy = match (queue.counter(), waits::are_split(chip)) {
                (KM, _) => "`s_wait_kmcnt 0`",
                (LGKM, true) => "an `s_wait_dscnt` that covers it",
                (_, true) => "an `s_wait_loadcnt` that covers it",
                (LGKM, _) if queue.keeps_order() => "an `s_waitcnt lgkmcnt` that covers it",
                (LGKM, _) => "`s_waitcnt lgkmcnt(0)`",
                _ => "an `s_waitcnt vmcnt` that covers it",
            };
            let counter = Some(queue.counter() as u8);
            Late { queue: counter.filter(|_| queue.keeps_order()), counter, other_counter: None, remedy }
        });
        if self.inst.has(tag::WAIT) {
            let limits = (0..COUNTERS).zip(waits::limits(chip, self.inst)).filter(|&(counter, _)| counter != STORES);
            let wait = |(counter, limit): (usize, u8)| Wait {
                counter: counter as u8,
                limit: limit.min(waits::max_of(chip, counter)),
            };
            facts.waits.extend(limits.map(wait));
        }
        // Merging into half of a register is not a read, since the other half may still be in flight.
        let merged = facts.touches.iter_mut().filter(|touch| touch.writes && self.inst.has(tag::MERGES_HALF));
        merged.for_each(|touch| touch.reads = false);
    }

    pub fn generation(&self) -> u8 {
        self.machine.chip.generation
    }

    pub fn is_since(&self, generation: u8) -> bool {
        self.machine.chip.is_since(generation)
    }

    pub fn is_rdna(&self) -> bool {
        self.machine.chip.has(feature::RDNA)
    }

    /// The number of lanes in the wave.
    pub fn lane_count(&self) -> usize {
        lanes(self.machine.chip) as usize
    }

    /// The first `bits` of `exec`.
    pub fn exec(bits: usize) -> Scalar {
        if bits == 32 { Scalar::Word(EXEC) } else { Scalar::Pair(EXEC) }
    }

    pub fn unknown(&self) -> Fault {
        self.refused("")
    }

    /// `detail` follows the name in a sentence.
    pub fn refused(&self, detail: &str) -> Fault {
        Fault::not_modelled(format_args!("`{}`{detail}", self.name))
    }

    pub fn register(&self, field: u16) -> Lowered<Reg> {
        self.fields.register(field).ok_or_else(|| self.unknown())
    }

    pub fn is_vector(&self, field: u16) -> bool {
        self.fields.register(field).is_some_and(|reg| matches!(reg.class, class::VGPR | class::AGPR))
    }

    /// The index of a vector or accumulator register.
    pub fn vector_at(&self, field: u16) -> Lowered<usize> {
        let reg = self.register(field)?;
        if !self.is_vector(field) {
            return Err(self.refused(" with this source"));
        }
        self.allocation.index(reg).ok_or_else(|| {
            let given = if reg.class == class::AGPR { self.allocation.agprs } else { self.allocation.vgprs };
            let (name, noun) = (self.machine.register_name(reg), self.machine.chip.class(reg.class).noun);
            Fault::new(
                Cause::BadAccess,
                format!("`{name}` is beyond the {given} {noun}s that the kernel's descriptor asks for"),
            )
        })
    }

    /// None if the form has no such register.
    pub fn optional_vector(&self, field: u16) -> Lowered<Option<usize>> {
        self.fields.register(field).map(|_| self.vector_at(field)).transpose()
    }

    pub fn scalar_at(&self, field: u16) -> Lowered<usize> {
        scalar_index(self.register(field)?).ok_or_else(|| self.refused(" with this register"))
    }

    /// A scalar register or a constant; 0 if the form has none.
    pub fn scalar_source(&self, field: u16, reading: Reading) -> Lowered<Scalar> {
        let is_wide = matches!(reading, Reading::Unsigned64 | Reading::Signed64 | Reading::Float(Format::F64));
        match self.fields.register(field) {
            Some(reg) if reg.class == class::NULL => Ok(Scalar::Constant(0)),
            Some(reg) if reg.class == class::STATUS => Ok(Scalar::Status(reg.index.into())),
            // The base and the limit of each. Read as 32 bits, they are the low half.
            Some(reg) if reg.class == class::APERTURE && reg.index < 4 => {
                let address = [SHARED_APERTURE, PRIVATE_APERTURE][usize::from(reg.index / 2)]
                    + u64::from(reg.index % 2) * 0xffff_ffff;
                Ok(Scalar::Constant(if is_wide { address } else { address & 0xffff_ffff }))
            }
            Some(reg) if reg.count > 1 => self.scalar_at(field).map(Scalar::Pair),
            Some(_) => self.scalar_at(field).map(Scalar::Word),
            None => Ok(Scalar::Constant(self.constant(field, reading)? & if is_wide { u64::MAX } else { 0xffff_ffff })),
        }
    }

    /// The bits of a constant, and whether they are the code of an inline one.
    fn constant_bits(&self, field: u16) -> Option<(u64, bool)> {
        let operand = self.inst.operands.iter().find(|operand| operand.name == field && operand.part == name::X)?;
        let is_inline =
            matches!(operand.value, OperandValue::Coded(_)) && self.machine.isa.field(operand.field).width < 16;
        Some((self.fields.part(field, name::X)?, is_inline))
    }

    pub fn is_inline_float(&self, field: u16) -> bool {
        self.constant_bits(field)
            .is_some_and(|(code, is_inline)| is_inline && code >= crate::table::constant::INLINE_FLOATS)
    }

    fn constant(&self, field: u16, reading: Reading) -> Lowered<u64> {
        let Some((bits, is_inline)) = self.constant_bits(field) else { return Ok(0) };
        match reading {
            Reading::Float(format) if is_inline => inline_value(bits, format),
            Reading::Word if is_inline => inline_value(bits, Format::F32),
            _ if is_inline => inline_value(bits, Format::F64),
            Reading::Float(Format::F64) => Some(bits << 32),
            Reading::Signed64 => Some(bits as i32 as u64),
            _ => Some(bits & 0xffff_ffff),
        }
        .ok_or_else(|| self.refused(" with this constant"))
    }
}
