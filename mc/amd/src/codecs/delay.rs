//! The operand of `s_delay_alu`.

use gpuas_mc::isa::{Codec, Coded, LineBuffer, Operands, Refusal, Shown, Value};

use super::{expect, unknown};

/// What an instruction waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delay {
    /// The result of the Nth previous vector instruction, for N from 1 to 4.
    Vector(u8),
    /// The result of the Nth previous transcendental instruction, for N from 1 to 3.
    Transcendental(u8),
    /// A number of scalar ALU cycles, from 1 to 3.
    Scalar(u8),
}

/// The first delay applies to the next instruction. The second applies the given number of instructions after that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delays(pub Delay, pub Option<(u8, Delay)>);

const DELAYS: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];
const SKIPS: &[&str] = &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

/// Each field with its first bit, its mask and the names of its values.
const FIELDS: [(&str, u8, u64, &[&str]); 3] =
    [("instid0", 0, 15, DELAYS), ("instskip", 4, 7, SKIPS), ("instid1", 7, 15, DELAYS)];

impl Delays {
    pub const MOST_SKIPPED: u8 = SKIPS.len() as u8 - 1;

    /// The `instskip` field: the distance between the two instructions that the operand applies to.
    pub fn skip_of(operand: u64) -> u8 {
        (operand >> FIELDS[1].1 & FIELDS[1].2) as u8
    }

    pub fn operand(self) -> u64 {
        let code = |delay| match delay {
            Delay::Vector(back) => back,
            Delay::Transcendental(back) => 4 + back,
            Delay::Scalar(cycles) => 8 + cycles,
        };
        let values = [code(self.0), self.1.map_or(0, |(skip, _)| skip), self.1.map_or(0, |(_, delay)| code(delay))];
        FIELDS.iter().zip(values).map(|(field, value)| u64::from(value) << field.1).sum()
    }
}

pub const DELAY: Codec = Codec {
    noun: "a delay, such as `instid0(VALU_DEP_1)`",
    words: &{
        let mut words = [""; FIELDS.len() + DELAYS.len() + SKIPS.len()];
        let (fields, values) = words.split_at_mut(FIELDS.len());
        fields.copy_from_slice(&[FIELDS[0].0, FIELDS[1].0, FIELDS[2].0]);
        values.split_at_mut(DELAYS.len()).0.copy_from_slice(DELAYS);
        values.split_at_mut(DELAYS.len()).1.copy_from_slice(SKIPS);
        words
    },
    read,
    print,
};

fn read(line: &mut Operands) -> Result<Coded, Refusal> {
    if matches!(line.peek().value, Value::Int { .. } | Value::End) {
        return Err(Refusal::Other);
    }
    let (mut value, mut given) = (0, 0);
    loop {
        let missing = FIELDS.iter().filter(|&&(_, shift, ..)| given >> shift & 1 == 0);
        let Some(&(_, shift, _, names)) = missing.clone().find(|field| line.eat(field.0)) else {
            return Err(unknown(line, "a part that is not yet given", missing.map(|field| field.0)));
        };
        expect(line, "(")?;
        let place = names.iter().position(|name| line.eat(name));
        value |= (place.ok_or_else(|| unknown(line, "a name", names.iter().copied()))? as u64) << shift;
        given |= 1 << shift;
        expect(line, ")")?;
        if !line.eat("|") {
            return Ok(Coded::all(value));
        }
    }
}

fn print(shown: &Shown, out: &mut LineBuffer) -> bool {
    let (mut separator, mut rest) = ("", shown.value);
    for (field, shift, mask, names) in FIELDS {
        let value = shown.value >> shift & mask;
        let Some(name) = names.get(value as usize) else { return false };
        if value != 0 {
            out.extend([separator, field, "(", name, ")"]);
            (separator, rest) = (" | ", rest & !(mask << shift));
        }
    }
    if shown.value == 0 {
        out.push('0');
    }
    rest == 0
}
