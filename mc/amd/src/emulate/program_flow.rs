//! Branches, calls, barriers and the hardware registers.

use gpuas_mc::emulate::{Barrier, Cause, Fault, Step};
use gpuas_mc::isa::OperandValue;

use super::launch::{CODE_ADDRESS, PRIVATE_APERTURE, SHARED_APERTURE};
use super::lower::{Lowered, Lowering, Reading, op, simple};
use super::wave::{M0, Mode, Scalar};
use crate::codecs::{DEALLOC_VGPRS, HardwareBits};
use crate::table::generation::{GFX11, GFX12};
use crate::table::{inst, name, tag};

const MODE: u8 = 1;
const MEMORY_BASES: u8 = 15;
const FLAT_SCRATCH_LOW: u8 = 20;
const FLAT_SCRATCH_HIGH: u8 = 21;
const SHADER_CYCLES: u8 = 29;

impl Lowering<'_> {
    pub fn program_flow(&self) -> Option<Lowered> {
        let ends_with =
            |step| Ok(Box::new(move |_: &mut super::Wave, _: &mut gpuas_mc::emulate::Memory| Ok(step)) as super::Op);
        Some(match self.inst.id {
            inst::S_NOP | inst::S_SLEEP | inst::S_WAKEUP | inst::S_SETPRIO | inst::S_ICACHE_INV => simple(|_| {}),
            inst::S_INCPERFLEVEL | inst::S_DECPERFLEVEL | inst::S_TTRACEDATA => simple(|_| {}),
            inst::S_CLAUSE | inst::S_INST_PREFETCH | inst::S_VERSION | inst::S_SLEEP_VAR | inst::S_TTRACEDATA_IMM => {
                simple(|_| {})
            }
            inst::S_SENDMSG if self.is_since(GFX11) && self.fields.number(name::CODE) == DEALLOC_VGPRS => {
                simple(|_| {})
            }
            inst::S_ROUND_MODE | inst::S_DENORM_MODE => {
                let (bits, shift) =
                    (self.fields.number(name::VALUE) as u32 & 15, 4 * u8::from(self.inst.id == inst::S_DENORM_MODE));
                simple(move |wave| wave.mode.0 = wave.mode.0 & !(15 << shift) | bits << shift)
            }
            inst::S_BARRIER_SIGNAL | inst::S_BARRIER_WAIT => self.split_barrier(),
            inst::S_CODE_END => Err(Fault::new(Cause::Trap, "the program has run into an `s_code_end`")),
            // No debugger is attached.
            _ if self.name.starts_with("s_cbranch_cdbg") => simple(|_| {}),
            inst::S_ENDPGM => ends_with(Step::Stop),
            inst::S_BARRIER => ends_with(Step::Barrier(Barrier { pc: self.pc as u32, ..Barrier::default() })),
            inst::S_TRAP => Err(Fault::new(Cause::Trap, "the program has run into an `s_trap`")),
            inst::S_BRANCH | inst::S_CALL_B64 | inst::S_GETPC_B64 | inst::S_SETPC_B64 | inst::S_SWAPPC_B64 => {
                self.jump()
            }
            _ if self.fields.register(name::CONDITION).is_some() && self.inst.has(tag::BRANCH) => self.jump(),
            _ if self.inst.has(tag::GETREG | tag::SETREG) => self.hardware_register(),
            inst::S_SET_GPR_IDX_OFF => simple(|wave| wave.mode.0 &= !Mode::INDEXING),
            inst::S_SET_GPR_IDX_ON | inst::S_SET_GPR_IDX_IDX | inst::S_SET_GPR_IDX_MODE => self.set_index(),
            _ => return None,
        })
    }

    /// The waves synchronise at the wait, not at the signal. Only the workgroup barrier is modelled.
    fn split_barrier(&self) -> Lowered {
        let is_wait = self.inst.id == inst::S_BARRIER_WAIT;
        let number = if is_wait {
            Scalar::Constant(self.fields.number(name::VALUE))
        } else {
            self.scalar_source(name::A, Reading::Word)?
        };
        if !matches!(number, Scalar::Constant(number) if number as i16 == -1) {
            return Err(self.refused(" with this barrier"));
        }
        let barrier = Barrier { pc: self.pc as u32, ..Barrier::default() };
        Ok(Box::new(move |wave, _| match std::mem::replace(&mut wave.has_signalled, !is_wait) {
            _ if !is_wait => Ok(Step::Next),
            true => Ok(Step::Barrier(barrier)),
            false => Err(Fault::new(Cause::Barrier, "this waits for a barrier that the wave has not signalled")),
        }))
    }

    fn jump(&self) -> Lowered {
        let after = (self.pc + usize::from(self.inst.bytes)) as u64;
        let target = match self.inst.operand(name::TO) {
            Some(OperandValue::Target(distance)) => {
                Scalar::Constant((CODE_ADDRESS + self.pc as u64).wrapping_add_signed(distance))
            }
            Some(OperandValue::Int(words)) => {
                Scalar::Constant((CODE_ADDRESS + after).wrapping_add_signed(4 * i64::from(words as i16)))
            }
            _ if self.inst.id == inst::S_GETPC_B64 => Scalar::Constant(CODE_ADDRESS + after),
            _ => self.scalar_source(name::A, Reading::Unsigned64)?,
        };
        // With no condition or link, each is the constant 0.
        let (condition, link) =
            (self.scalar_source(name::CONDITION, Reading::Word)?, self.scalar_source(name::D, Reading::Unsigned64)?);
        let wanted =
            u64::from(matches!(self.inst.id, inst::S_CBRANCH_SCC1 | inst::S_CBRANCH_VCCZ | inst::S_CBRANCH_EXECZ));
        op(move |wave, _| {
            if wave.read(condition) == wanted {
                wave.next = wave.kernel.code.landing(wave.read(target).wrapping_sub(CODE_ADDRESS).cast_signed())?;
                wave.write(link, CODE_ADDRESS + after);
            }
            Ok(())
        })
    }

    fn hardware_register(&self) -> Lowered {
        let HardwareBits { register, offset, width } = HardwareBits::of(self.fields.number(name::HARDWARE));
        let mask = (u32::MAX >> (32 - width)) << offset;
        let (place, source) =
            (self.scalar_source(name::D, Reading::Word)?, self.scalar_source(name::A, Reading::Word)?);
        let source = self.fields.find(name::VALUE).map_or(source, Scalar::Constant);
        match (register, self.inst.has(tag::SETREG)) {
            (MODE, false) => simple(move |wave| wave.write(place, ((wave.mode.0 & mask) >> offset).into())),
            (MODE, true) => op(move |wave, _| {
                wave.mode.0 = wave.mode.0 & !mask | (wave.read(source) as u32) << offset & mask;
                if wave.mode.0 & Mode::SKIPS_VECTORS == 0 { Ok(()) } else { Err(Fault::not_modelled("the mode VSKIP")) }
            }),
            // Scratch is where the launch puts it.
            (FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH, true) if self.is_rdna() && !self.is_since(GFX12) => simple(|_| {}),
            (SHADER_CYCLES, false) if self.is_rdna() => {
                simple(move |wave| wave.write(place, ((wave.time as u32 & mask) >> offset).into()))
            }
            (MEMORY_BASES, false) if !self.is_since(GFX12) => {
                let bases = (SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48) as u32;
                simple(move |wave| wave.write(place, ((bases & mask) >> offset).into()))
            }
            _ => Err(self.refused(" of this hardware register")),
        }
    }

    /// m0 holds the index in its low byte, and from bit 12 the operands that it is added to.
    fn set_index(&self) -> Lowered {
        let index = self.inst.operand(name::A).map(|_| self.scalar_source(name::A, Reading::Word)).transpose()?;
        let (modes, turns_on) = (self.fields.find(name::MODES), self.inst.id == inst::S_SET_GPR_IDX_ON);
        simple(move |wave| {
            if let Some(index) = index {
                wave.scalars[M0] = wave.scalars[M0] & !0xff | wave.read(index) as u32 & 0xff;
            }
            if let Some(modes) = modes {
                wave.scalars[M0] = wave.scalars[M0] & !0xf000 | (modes as u32) << 12;
            }
            wave.mode.0 |= if turns_on { Mode::INDEXING } else { 0 };
        })
    }
}
