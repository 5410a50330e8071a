//! Turns a decoded instruction into an operation that is ready to run. Anything that is not modelled is rejected here.

use gpuas_mc::emulate::{Cause, Fault, Space};
use gpuas_mc::isa::{Inst, Machine};

use super::REGISTERS;
use super::float::{self, Convert, Float, FloatSource, integer_range};
use super::flow::{Condition, Jump, Mask, Nesting, Relation, Select, Test};
use super::formats::Format;
use super::integer::{self, BitField, Integer};
use super::lanes::{Ballot, Combine, Pattern, Reduce, Shuffle, Special, special_register};
use super::memory::{Address, Atomic, Transfer, atomic_update};
use super::operands::{Place, Register, Source};
use crate::checks::ATOMIC_CACHE;
use crate::codecs::{float8_value, low_mask};
use crate::fields::{Fields, packed_channels};
use crate::table::{choice, constant, inst, name, tag};

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Integer(Integer),
    Float(Float),
    Convert(Convert),
    Select(Select),
    Mask(Mask),
    Jump(Jump),
    Ballot(Ballot),
    Shuffle(Shuffle),
    Reduce(Reduce),
    Special(Register, Special),
    Transfer(Transfer),
    Atomic(Atomic),
    AdjustStack(Source),
    /// Waits and memory barriers: every access has already taken effect.
    Nothing,
    Barrier,
    Stop,
}

/// The error says what is not modelled, as a phrase that follows the instruction's name.
type Lowered<T> = Result<T, &'static str>;

const WHOLLY: &str = "";
const ZERO: Source = Source::constant(0, 16);
const ALWAYS: Condition = Condition { test: Test::Always, inverted: false };

pub fn lower(machine: Machine, inst: &Inst) -> Result<Op, Fault> {
    if inst.id == inst::TRAP {
        return Err(Fault::new(Cause::Trap, "the program has run into a `trap`"));
    }
    Fields(inst).op().map_err(|detail| {
        let name = machine.isa.instruction_name(inst.id);
        Fault::not_modelled(format_args!("`{name}`{detail}"))
    })
}

fn require(holds: bool, otherwise: &'static str) -> Lowered<()> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Fields<'_> {
    fn op(self) -> Lowered<Op> {
        use integer::Operation as Int;
        require(!self.has(tag::UNEXPLAINED), " with these unexplained bits")?;
        let field = |kind| self.integer(Int::Field { kind, mask: low_mask(self.number(name::WIDTH)) });
        let (a, b) = (self.float_source(name::A), self.float_source(name::B));
        let distance = self.part(name::TO, name::TO) as i64;
        let indirect = self.register(name::ADDRESS).and_then(Register::whole);
        match self.0.id {
            inst::MOV_IMM => {
                let sources = [Source::constant(self.number(name::VALUE) as u32, 32), ZERO, ZERO];
                Ok(Op::Integer(Integer { operation: Int::Copy, dst: self.dst()?, sources }))
            }
            inst::GET_SR => {
                let read = special_register(self.number(name::SPECIAL)).ok_or(" of this special register")?;
                Ok(Op::Special(self.dst()?, read))
            }
            inst::IADD | inst::ISUB => self.sum([self.source(name::A), Source::constant(1, 16), self.source(name::B)]),
            inst::IMADD | inst::IMSUB => self.sum([name::A, name::B, name::C].map(|field| self.source(field))),
            inst::CONVERT => self.convert(),
            inst::BFI => field(BitField::Insert),
            inst::BFEIL => field(BitField::ExtractLow),
            inst::EXTR => field(BitField::ExtractPair),
            inst::SHLHI => field(BitField::LeftHigh),
            inst::SHRHI => field(BitField::RightHigh),
            inst::ASR => self.integer(Int::SignedShift { lift: 0 }),
            inst::ASRH => self.integer(Int::SignedShift { lift: 32 }),
            inst::MOV | inst::BITOP_MOV_A => self.integer(Int::Copy),
            inst::AND | inst::OR | inst::XOR | inst::NAND | inst::NOR | inst::XNOR | inst::NOT | inst::BITOP => {
                self.integer(Int::Logic { table: self.number(name::TABLE) as u32 })
            }
            inst::BITREV => self.integer(Int::Reverse),
            inst::POPCOUNT => self.integer(Int::CountOnes),
            inst::FFS => self.integer(Int::HighestBit),
            inst::INTL => self.integer(Int::Interleave),

            inst::FMADD32 => self.fused([a, b, self.float_source(name::C)], 32),
            inst::FMADD16 => self.fused([a, b, self.float_source(name::C)], 16),
            inst::FADD32 => self.fused([a, FloatSource::constant(1.0), b], 32),
            inst::FADD16 => self.fused([a, FloatSource::constant(1.0), b], 16),
            // Adding -0 leaves the sign of a zero product as it is.
            inst::FMUL32 => self.fused([a, b, FloatSource::constant(-0.0)], 32),
            inst::FMUL16 => self.fused([a, b, FloatSource::constant(-0.0)], 16),
            inst::FLOOR => self.function(f64::floor),
            inst::CEIL => self.function(f64::ceil),
            inst::TRUNC => self.function(f64::trunc),
            inst::RINT => self.function(f64::round_ties_even),
            inst::RCP => self.function(f64::recip),
            inst::RSQRT => self.function(|x| x.sqrt().recip()),
            inst::RSQRT_SPECIAL => self.function(float::rsqrt_special),
            inst::SIN_PT_1 => self.function(float::fold_angle),
            inst::SIN_PT_2 => self.function(float::sine_over_angle),
            inst::LOG2 => self.function(f64::log2),
            inst::EXP2 => self.function(f64::exp2),

            inst::ICMPSEL => self.select(self.integer_condition()?),
            inst::FCMPSEL => self.select(self.float_condition()?),
            inst::ICMP_BALLOT | inst::ICMP_QUAD_BALLOT => self.ballot(self.integer_condition()?),
            inst::FCMP_BALLOT | inst::FCMP_QUAD_BALLOT => self.ballot(self.float_condition()?),
            inst::PUSH_EXEC | inst::UPDATE_EXEC => self.mask(Nesting::If, ALWAYS),
            inst::IF_ICMP => self.mask(Nesting::If, self.integer_condition()?),
            inst::IF_FCMP => self.mask(Nesting::If, self.float_condition()?),
            inst::ELSE_ICMP => self.mask(Nesting::Else, self.integer_condition()?),
            inst::ELSE_FCMP => self.mask(Nesting::Else, self.float_condition()?),
            inst::WHILE_ICMP => self.mask(Nesting::While, self.integer_condition()?),
            inst::WHILE_FCMP => self.mask(Nesting::While, self.float_condition()?),
            inst::POP_EXEC => self.mask(Nesting::Pop, ALWAYS),
            inst::JMP_EXEC_ANY => Ok(Op::Jump(Jump::IfAny(distance))),
            inst::JMP_EXEC_NONE => Ok(Op::Jump(Jump::IfNone(distance))),
            inst::CALL => Ok(Op::Jump(indirect.map_or(Jump::Call(distance), Jump::CallIndirect))),
            inst::RET => Ok(Op::Jump(Jump::Return(indirect.ok_or(WHOLLY)?))),
            inst::STOP => Ok(Op::Stop),
            inst::WAIT | inst::MEMORY_BARRIER => Ok(Op::Nothing),
            inst::THREADGROUP_BARRIER => Ok(Op::Barrier),

            inst::DEVICE_LOAD | inst::DEVICE_STORE => self.transfer(Space::Device),
            inst::THREADGROUP_LOAD | inst::THREADGROUP_STORE => self.transfer(Space::Threadgroup),
            inst::STACK_LOAD | inst::STACK_STORE => self.transfer(Space::Stack),
            inst::UNIFORM_STORE => self.transfer(Space::Uniform),
            inst::ATOMIC => self.atomic(Space::Device),
            inst::THREADGROUP_ATOMIC => self.atomic(Space::Threadgroup),
            inst::STACK_ADJUST => {
                let words = Source::constant(self.number(name::AMOUNT) as u32, 32);
                Ok(Op::AdjustStack(self.register(name::AMOUNT).and_then(Source::of).unwrap_or(words)))
            }
            _ if self.has(tag::SHUFFLE) => self.shuffle(),
            _ if self.has(tag::REDUCTION) => self.reduce(),
            _ => Err(WHOLLY),
        }
    }

    fn dst(self) -> Lowered<Register> {
        self.register(name::DST).and_then(Register::whole).ok_or(WHOLLY)
    }

    /// A field that the instruction lacks reads as 0.
    fn source(self, field: u16) -> Source {
        let immediate = Source::constant(self.part(field, name::VALUE) as u32 & 0xffff, 16);
        let source = self.register(field).and_then(Source::of).unwrap_or(immediate);
        Source { signed: self.part(field, name::SX) != 0, ..source }
    }

    fn float_source(self, field: u16) -> FloatSource {
        let source = match self.source(field) {
            Source { place: Place::Constant(code), .. } => {
                FloatSource::constant(float8_value(code as u8) as f32).source
            }
            source => source,
        };
        FloatSource { source, abs: self.part(field, name::ABS) != 0, neg: self.part(field, name::NEG) != 0 }
    }

    fn integer(self, operation: integer::Operation) -> Lowered<Op> {
        let sources = [name::A, name::B, name::C].map(|field| self.source(field));
        Ok(Op::Integer(Integer { operation, dst: self.dst()?, sources }))
    }

    fn sum(self, sources: [Source; 3]) -> Lowered<Op> {
        let (dst, shift) = (self.dst()?, self.number(name::SHIFT) as u32);
        let narrow = dst.bits < 64 && sources.iter().all(|source| source.bits < 64);
        let clamp = (self.number(name::SAT) != 0 && shift == 0 && narrow)
            .then(|| integer_range(dst.bits, sources.iter().any(|source| source.signed)));
        let subtract = matches!(self.0.id, inst::ISUB | inst::IMSUB);
        Ok(Op::Integer(Integer { operation: integer::Operation::MultiplyAdd { subtract, shift, clamp }, dst, sources }))
    }

    fn float(self, operation: float::Operation) -> Lowered<Op> {
        Ok(Op::Float(Float { operation, dst: self.dst()?, saturate: self.number(name::SAT) != 0 }))
    }

    fn fused(self, sources: [FloatSource; 3], precision: u32) -> Lowered<Op> {
        self.float(float::Operation::MultiplyAdd { sources, precision })
    }

    fn function(self, function: fn(f64) -> f64) -> Lowered<Op> {
        self.float(float::Operation::Function(function, self.float_source(name::A)))
    }

    fn convert(self) -> Lowered<Op> {
        use choice::conversion::*;
        use choice::conversion_rounding::*;
        let (mode, round, source) = (self.number(name::MODE), self.number(name::ROUND), self.source(name::A));
        let (bits, to_float) = match mode {
            U8_TO_F | S8_TO_F => (8, true),
            F_TO_U16 | F_TO_S16 => (16, false),
            U16_TO_F | S16_TO_F => (16, true),
            F_TO_U32 | F_TO_S32 => (32, false),
            U32_TO_F | S32_TO_F => (32, true),
            _ => return Err(" with this mode"),
        };
        require(matches!(round, RTZ | RTE), " with this rounding")?;
        require(to_float || !matches!(source.place, Place::Constant(_)), " of an immediate to an integer")?;
        Ok(Op::Convert(Convert {
            dst: self.dst()?,
            source,
            to_float,
            bits,
            signed: matches!(mode, S8_TO_F | F_TO_S16 | S16_TO_F | F_TO_S32 | S32_TO_F),
            nearest: round == RTE,
        }))
    }

    fn integer_condition(self) -> Lowered<Condition> {
        use choice::integer_condition::*;
        let (code, inverted) = self.condition();
        let relation = match code {
            UEQ | SEQ => Relation::Equal,
            ULT | SLT => Relation::Less,
            UGT | SGT => Relation::Greater,
            _ => return Err(" with this condition"),
        };
        let [a, b] =
            [name::A, name::B].map(|field| Source { signed: matches!(code, SEQ | SLT | SGT), ..self.source(field) });
        Ok(Condition { test: Test::Integer(relation, a, b), inverted })
    }

    /// The condition that is tested, and whether the result is inverted.
    fn condition(self) -> (u64, bool) {
        let code = self.number(name::CONDITION);
        (code & !constant::INVERTED, code & constant::INVERTED != 0)
    }

    fn float_condition(self) -> Lowered<Condition> {
        use choice::float_condition::*;
        let (code, inverted) = self.condition();
        let relation = match code {
            EQ => Relation::Equal,
            LT => Relation::Less,
            GT => Relation::Greater,
            LTN => Relation::LessOrNumber,
            GTE => Relation::AtLeast,
            LTE => Relation::AtMost,
            GTN => Relation::GreaterOrNumber,
            _ => return Err(" with this condition"),
        };
        let test = Test::Float(relation, self.float_source(name::A), self.float_source(name::B));
        Ok(Condition { test, inverted })
    }

    fn select(self, condition: Condition) -> Lowered<Op> {
        Ok(Op::Select(Select { dst: self.dst()?, condition, choices: [self.source(name::X), self.source(name::Y)] }))
    }

    fn mask(self, nesting: Nesting, condition: Condition) -> Lowered<Op> {
        Ok(Op::Mask(Mask { nesting, levels: self.number(name::LEVELS) as u32, condition }))
    }

    fn width(self) -> usize {
        self.number(name::LANES) as usize
    }

    fn ballot(self, condition: Condition) -> Lowered<Op> {
        Ok(Op::Ballot(Ballot { dst: self.dst()?, condition, width: self.width() }))
    }

    fn shuffle(self) -> Lowered<Op> {
        let (value, amount) = (self.source(name::A), self.source(name::B));
        require(value.bits < 64 && amount.bits < 64, " of a register pair")?;
        let pattern = match self.number(name::PATTERN) {
            constant::INDEX => Pattern::Index,
            constant::XOR => Pattern::Xor,
            constant::UP => Pattern::Up,
            constant::DOWN => Pattern::Down,
            _ => Pattern::RotateUp,
        };
        Ok(Op::Shuffle(Shuffle { dst: self.dst()?, value, amount, pattern, width: self.width() }))
    }

    fn reduce(self) -> Lowered<Op> {
        let (dst, source) = (self.dst()?, self.source(name::A));
        let (combine, signed) = Combine::new(self.number(name::COMBINE), dst.bits).ok_or(WHOLLY)?;
        require(source.bits < 64, " of a register pair")?;
        require(!matches!((combine, source.place), (Combine::Float(..), Place::Constant(_))), " of an immediate")?;
        let (source, prefix) = (Source { signed, ..source }, self.number(name::PREFIX) != 0);
        Ok(Op::Reduce(Reduce { dst, source, combine, width: self.width(), prefix }))
    }

    fn address(self, space: Space, stride: usize) -> Address {
        let offset = self.source(name::OFFSET);
        let signed = match space {
            Space::Threadgroup => matches!(offset.place, Place::Constant(_)),
            _ => self.part(name::OFFSET, name::EXTEND) | self.number(name::UNSIGNED) == 0,
        };
        Address { space, base: self.source(name::BASE), offset: Source { signed, ..offset }, stride: stride as i64 }
    }

    fn transfer(self, space: Space) -> Lowered<Op> {
        use choice::memory_format::{F16, I16, RG11B10F_RTZ, RGB9E5_RTZ};
        let (code, shift, store) = (self.number(name::FORMAT), self.number(name::SHIFT), !self.has(tag::LOAD));
        let format = Format::new(code)
            .filter(|_| store || !matches!(code, RG11B10F_RTZ | RGB9E5_RTZ))
            .ok_or(" in this format")?;
        let data = self.register(name::DATA).and_then(Register::first).ok_or(" with an empty mask")?;
        require(format != Format::Raw(4) || data.bits == 32, " of `i32` with 16-bit registers")?;
        require(!store || code != F16 || data.bits == 16, " of `f16` from 32-bit registers")?;
        require(space != Space::Uniform || (code, data.bits) == (I16, 16), " of anything but `i16` halves")?;
        require(space == Space::Device || shift == 0, " with a shift")?;

        let packed = packed_channels(code);
        let mask = packed.map_or(self.number(name::MASK), |channels| (1 << channels) - 1);
        require(!store || mask == self.number(name::MASK), " of only some packed channels")?;
        require(data.after(mask.count_ones() as usize).index <= 2 * REGISTERS, " past the last register")?;
        let stride = match space {
            Space::Stack => 1,
            _ if packed.is_some() => 4,
            _ => format.bytes() << shift.min(2),
        };
        let address = self.address(space, stride);
        Ok(Op::Transfer(Transfer { store, address, format, packed: packed.is_some(), mask, data }))
    }

    fn atomic(self, space: Space) -> Lowered<Op> {
        let code = self.number(name::OP);
        let update = atomic_update(code).ok_or(" with this operation")?;
        require(space != Space::Device || ATOMIC_CACHE.contains(&self.number(name::CACHE)), " with this last operand")?;
        let dst = self.dst().ok();
        require(dst.is_none_or(|dst| dst.bits == 32), " with a 16-bit result")?;
        Ok(Op::Atomic(Atomic { address: self.address(space, 4), update, data: self.source(name::DATA), dst }))
    }
}
