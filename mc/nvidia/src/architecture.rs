//! What the shared code needs to know about an instruction set.

use std::sync::LazyLock;

use gpuas_mc::backend::{Selection, Target};
use gpuas_mc::isa::tables::Pattern;
use gpuas_mc::isa::{Inst, Machine};

use crate::control::Control;
use crate::cubin::relocation::Type;
use crate::cubin::usage::Usage;
use crate::schedule::{Facts, Latencies};

pub struct Architecture {
    pub target: &'static Target,
    /// Bytes in an instruction.
    pub word: u64,
    /// Code is a whole number of these. One that is longer than an instruction begins with a control word.
    pub bundle: u64,
    /// Code is fetched in blocks of this size.
    pub code_block: u64,
    /// The driver's share of constant bank 0, which the parameters follow.
    pub parameters: u32,
    /// The types that fill a field of an instruction.
    pub relocations: &'static LazyLock<Vec<Type>>,
    /// Notes what an instruction at an offset needs, beyond what its tags and registers tell.
    pub note_usage: fn(&mut Usage, u32, &Inst),
    pub latencies: Latencies,
    pub facts: fn(&Machine, &Inst) -> Facts,
    /// None at a control word.
    pub control_at: fn(code: &[u8], offset: usize) -> Option<Control>,
    /// The bits of a word, or beside it, that give it a control code.
    pub control_bits: fn(Control) -> Pattern,
    /// The syntax in which a control code is a prefix.
    pub sass: u8,
}

impl Architecture {
    pub fn of(machine: &Machine) -> &'static Self {
        let own = crate::ARCHITECTURES.iter().find(|known| std::ptr::eq(known.target.isa, machine.isa));
        own.expect("only their own backends and listers call the shared code")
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
