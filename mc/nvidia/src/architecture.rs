//! What the shared code needs to know about an instruction set.

use std::sync::LazyLock;

use gpuas_mc::backend::{Selection, Target};
use gpuas_mc::isa::tables::Pattern;
use gpuas_mc::isa::{Chip, Inst, Machine, Word};

use crate::control::Control;
use crate::cubin::info::Record;
use crate::cubin::relocation::Type;
use crate::cubin::usage::Usage;
use crate::schedule::{Facts, Timing};

pub struct Architecture {
    pub target: &'static Target,
    /// Bytes in an instruction.
    pub word: u64,
    /// The size of a bundle. Code is a whole number of bundles, and a bundle longer than one instruction starts with a
    /// control word.
    pub bundle: u64,
    /// Code is fetched in blocks of this size.
    pub code_block: u64,
    /// The driver's share of constant bank 0, which the parameters follow.
    pub parameters: fn(&Chip) -> u32,
    /// The registers that a thread needs beyond those that its code names.
    pub reserved_registers: u32,
    /// Whether a section's header may have 0 for its count of registers.
    pub may_omit_register_count: bool,
    /// The bytes at the start of shared memory that are the system's.
    pub reserved_shared: fn(&Chip) -> u32,
    /// Whether calls and branches use a stack, which the driver has to make room for.
    pub has_call_stack: bool,
    /// The `.nv.info` records that ptxas writes for every function, and those specific to this architecture.
    pub records: fn(&Chip, &Usage) -> Vec<Record>,
    /// Whether ptxas writes relocations in their later style, from CUDA 12 on.
    pub has_late_relocations: fn(&Chip) -> bool,
    /// The relocation types that fill a field of an instruction.
    pub relocations: &'static LazyLock<Vec<Type>>,
    /// Notes what an instruction at an offset needs, beyond what its tags and registers tell. False if that is nothing.
    pub note_usage: fn(&mut Usage, u32, &Inst) -> bool,
    pub timing: &'static Timing,
    pub facts: fn(&Machine, &Inst) -> Facts,
    /// None at a control word.
    pub control_at: fn(code: &[u8], offset: usize) -> Option<Control>,
    /// The bits of a word, or beside it, that give it a control code.
    pub control_bits: fn(Control) -> Pattern,
    /// Builds a NOP, if automatic mode may need one for a stall that is too long for a control code.
    pub filler: Option<fn(Control) -> Word>,
    /// The syntax in which a control code is a prefix.
    pub sass: u8,
}

impl Architecture {
    pub fn of(machine: &Machine) -> &'static Self {
        let own = crate::ARCHITECTURES.iter().find(|known| std::ptr::eq(known.target.isa, machine.isa));
        own.expect("only their own backends and listers call the shared code")
    }

    /// Where the parameters begin in constant bank 0.
    pub fn first_parameter(machine: &Machine) -> u32 {
        (Self::of(machine).parameters)(machine.chip)
    }

    /// Where a kernel's own shared memory begins. In a relocatable file that is left to the linker.
    pub fn first_shared_byte(machine: &Machine, is_relocatable: bool) -> u32 {
        if is_relocatable { 0 } else { (Self::of(machine).reserved_shared)(machine.chip) }
    }

    pub fn selection(&self, machine: Machine) -> Selection {
        Selection { target: self.target, machine, triple: None, settings: Default::default() }
    }

    pub fn is_control_word(&self, offset: u64) -> bool {
        self.bundle > self.word && offset.is_multiple_of(self.bundle)
    }

    /// The offset of the instruction that a label at `offset` stands for.
    pub fn instruction_from(&self, offset: u64) -> u64 {
        if self.is_control_word(offset) { offset + self.word } else { offset }
    }
}
