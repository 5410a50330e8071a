//! Queries on a decoded instruction: its operands, the registers that it uses, and its control flow.

use gpuas_mc::disassemble::{Destination, Kind, Lister, Names};
use gpuas_mc::flow::Transfer;
use gpuas_mc::isa::{Dissected, Use, Written};

use crate::{Disassembler, Form, Instruction, Register, Value};

/// Where control goes after an [`Instruction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flow {
    /// To the next instruction. An instruction that only pushes an address on the hardware stack has this flow, but
    /// also has a branch target.
    Next,
    /// To the branch target or, if there is none, to an address in a register or on the hardware stack.
    Branch,
    /// Into a subroutine, and back to the next instruction.
    Call,
    /// Out of a subroutine.
    Return,
    /// The thread ends.
    End,
}

struct AnyLabel;

impl Names for AnyLabel {
    fn label(&self, _: Destination) -> Option<&str> {
        Some("branch_target")
    }
}

impl Instruction<'_> {
    /// The mnemonic in the instruction's [`text`](Self::text), without dotted modifiers.
    pub fn mnemonic(&self) -> Option<&str> {
        let (machine, id) = (self.selection.machine, self.decoded()?.id);
        let words = || self.text().into_iter().flat_map(|text| text.split([' ', '\t', '.', ';']));
        let readers = |word: &str| machine.readers(machine.isa.word(word));
        // A prefix such as `join` may be a mnemonic elsewhere.
        let own = words().find(|word| readers(word).any(|row| row.instruction == id));
        own.or_else(|| words().find(|word| readers(word).len() > 0))
    }

    /// Splits the instruction into its form and its operands, from left to right. [`Form::encode`] reproduces the same
    /// bytes from these operands, or a modified instruction from others. Modifiers and the control code belong to the
    /// form.
    ///
    /// ```
    /// use gpuas::{Disassembler, Target};
    ///
    /// let mut code = 0x06000501_u32.to_le_bytes();
    /// let disassembler = Disassembler::new(&Target::new().cpu("gfx600"))?;
    /// let (form, mut operands) = disassembler.decode(&code, 0).unwrap().parts().unwrap();
    /// assert_eq!(form.template(), "v_add_f32_e32 ?, ?, ?");
    /// operands[1] = 1.0.into();
    /// form.encode(&operands, &mut code, 0)?;
    /// assert_eq!(disassembler.plain(&code), "v_add_f32_e32 v0, 1.0, v2\n");
    /// # Ok::<(), gpuas::Error>(())
    /// ```
    pub fn parts(&self) -> Option<(Form, Vec<Value>)> {
        let mut lister = Lister::new(self.selection.machine);
        let (item, line) = lister.line(self.code, self.offset(), &AnyLabel);
        let line = Some(line.as_str().trim()).filter(|_| item.kind == Kind::Instruction)?;
        let Dissected { operands, .. } = Dissected::of(self.selection.machine, line)?;
        let form = Form::new(self.selection.machine, &Written::template(line, &operands)).ok()?;
        let target = self.branch_target().unwrap_or(0);
        Some((form, operands.iter().map(|operand| Value::of(operand.value, target)).collect()))
    }

    /// The registers that the instruction reads, including implicit ones. Constants such as `RZ` are left out.
    pub fn reads(&self) -> Vec<Register> {
        self.registers(|used| used.reads)
    }

    /// The registers that the instruction writes, including implicit ones.
    pub fn writes(&self) -> Vec<Register> {
        self.registers(|used| used.writes)
    }

    fn registers(&self, is_wanted: fn(&Use) -> bool) -> Vec<Register> {
        let mut registers = Vec::new();
        for used in self.decoded().iter().flat_map(|inst| self.selection.machine.uses(inst)).filter(is_wanted) {
            if !registers.contains(&Register(used.reg)) {
                registers.push(Register(used.reg));
            }
        }
        registers
    }

    /// Where control goes after the instruction. Bytes that do not decode give [`Flow::Next`].
    pub fn flow(&self) -> Flow {
        match self.transfer().transfer {
            Transfer::None | Transfer::Push(_) => Flow::Next,
            Transfer::Jump | Transfer::Pop(_) => Flow::Branch,
            Transfer::Call | Transfer::IndirectCall => Flow::Call,
            Transfer::Return => Flow::Return,
            Transfer::Exit => Flow::End,
        }
    }

    /// Whether a branch, call, return or end is conditional, and so may fall through to the next instruction.
    pub fn is_conditional(&self) -> bool {
        self.flow() != Flow::Next && self.transfer().conditional
    }

    fn transfer(&self) -> gpuas_mc::flow::Flow {
        let flow = |inst| (self.selection.target.flow)(self.selection.machine.chip, &inst);
        self.decoded().map_or(gpuas_mc::flow::Flow::NEXT, flow)
    }
}

impl Disassembler {
    /// A register as the syntax spells it. `None` if the chip has no such register.
    pub fn register_name(&self, register: Register) -> Option<String> {
        self.0.machine.has_register(register.0).then(|| self.0.machine.register_name(register.0))
    }

    /// The operands in a line of a listing.
    #[doc(hidden)]
    pub fn dissect(&self, line: &str) -> Option<Dissected> {
        Dissected::of(self.0.machine, line)
    }
}
