//! Dual issue: two operations that both read their sources before either writes.

use gpuas_mc::emulate::merge_lanes;
use gpuas_mc::isa::{Inst, Operand, OperandValue};

use super::lower::{Lowered, Lowering, simple};
use super::vector::{Computation, meaning_of};
use crate::table::{class, name, tag};

impl Lowering<'_> {
    /// Lowers one half as the equivalent standalone instruction, and returns it with its result register.
    fn operation(&self, text: &str, fields: [u16; 3]) -> Option<Lowered<(Computation, usize)>> {
        let mnemonic = text.split_whitespace().next()?.replace("dual_", "").replace("dot2acc", "dot2c");
        let mut alone = Inst::default();
        alone.id = self.machine.readers(self.machine.isa.word(&mnemonic)).next()?.instruction;
        alone.tags = tag::VALU | if mnemonic.contains("dot") { tag::DOT } else { 0 };
        alone.operands.extend(self.inst.operands.iter().filter_map(|&operand| {
            let name = match (fields.iter().position(|&field| field == operand.name)?, operand.value) {
                (0, _) => name::D,
                (1, _) => name::A,
                (_, OperandValue::Reg(reg)) if reg.class == class::VCC => name::MASK,
                (_, OperandValue::Reg(_)) => name::B,
                _ => name::K,
            };
            Some(Operand { name, ..operand })
        }));
        let lowering = Lowering::new(self.machine, self.allocation, &alone, self.pc);
        let computation = lowering.computation(meaning_of(&lowering.name[2..], 0)?);
        Some(computation.and_then(|computation| Ok((computation, lowering.vector_at(name::D)?))))
    }

    pub fn dual(&self) -> Lowered {
        let text = self.machine.text(self.inst).unwrap_or_default();
        let (x, y) = text.split_once("::").ok_or_else(|| self.unknown())?;
        let (x, first) = self.operation(x, [name::D, name::A, name::B]).ok_or_else(|| self.unknown())??;
        let (y, second) = self.operation(y, [name::Y_D, name::Y_A, name::Y_B]).ok_or_else(|| self.unknown())??;
        simple(move |wave| {
            let lanes = x.run(wave, [0; 3]);
            let kept = wave.workspace.results.words[0];
            y.run(wave, [0; 3]);
            merge_lanes(&mut wave.vectors[first], &kept, lanes);
            merge_lanes(&mut wave.vectors[second], &wave.workspace.results.words[0], lanes);
        })
    }
}
