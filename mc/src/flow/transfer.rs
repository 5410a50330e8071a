//! Where control goes after an instruction.

/// A target works this out from an instruction's tags and guard. The place comes from its branch target operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    pub transfer: Transfer,
    /// Whether the transfer may not happen, so that the next instruction runs instead.
    pub conditional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    None,
    /// A jump. If it has no branch target, its destination is unknown.
    Jump,
    /// Comes back to the next instruction, if it comes back at all.
    Call,
    /// A call whose branch target is only a base for a register. The graph treats it as a call with no target.
    IndirectCall,
    Return,
    Exit,
    /// Puts its branch target on the hardware's stack, as an entry of this kind, and goes on.
    Push(u8),
    /// Goes to the topmost entry of this kind.
    Pop(u8),
}

impl Flow {
    pub const NEXT: Self = Self { transfer: Transfer::None, conditional: false };

    pub fn goes_on(self) -> bool {
        self.conditional
            || matches!(self.transfer, Transfer::None | Transfer::Call | Transfer::IndirectCall | Transfer::Push(_))
    }
}
