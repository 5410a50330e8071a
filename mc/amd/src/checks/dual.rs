//! Checks VGPR bank conflicts in a dual (VOPD) instruction, whose two operations share the register file's ports.

use gpuas_mc::emulate::Fields;
use gpuas_mc::isa::{Chip, Encoding, Inst, Machine, Reg, Violation};

use super::bus::two_values_at_most;
use crate::table::choice::dual_operation as op;
use crate::table::{class, constant, generation, name};

/// Argument indexes. Operation Y's arguments follow operation X's.
const DESTINATION: usize = 1;
const FIRST: usize = 2;
const SECOND: usize = 3;
const Y: usize = 4;

/// For each port, the argument that an operation reads through it.
fn ports(opcode: u64) -> [Option<usize>; 3] {
    match opcode {
        op::V_DUAL_MOV_B32 => [Some(FIRST), None, None],
        op::V_DUAL_FMAMK_F32 => [Some(FIRST), None, Some(SECOND)],
        op::V_DUAL_FMAC_F32 | op::V_DUAL_DOT2ACC_F32_F16 | op::V_DUAL_DOT2ACC_F32_BF16 => {
            [FIRST, SECOND, DESTINATION].map(Some)
        }
        _ => [Some(FIRST), Some(SECOND), None],
    }
}

/// For each port: its banks, a message and a label.
const RULES: [(u8, &str, &str); 3] = [
    (4, "the first sources of a dual instruction must be in different banks", "a bank is the number modulo 4"),
    (4, "the second sources of a dual instruction must be in different banks", "a bank is the number modulo 4"),
    (2, "of the two values that a dual instruction adds, one must be even and the other odd", "this is added too"),
];

/// Each port that both operations use, with the argument of each.
fn shared_ports(chip: &Chip, opcodes: [u64; 2]) -> impl Iterator<Item = (usize, [usize; 2])> {
    // GFX12 reads the source of a second move through another port.
    let is_exempt = chip.is_since(generation::GFX12) && opcodes == [op::V_DUAL_MOV_B32; 2];
    let [x, y] = opcodes.map(ports);
    (0..RULES.len()).filter(move |_| !is_exempt).filter_map(move |port| Some((port, [x[port]?, y[port]?])))
}

/// The vector registers of a dual instruction whose numbers must differ modulo some number.
pub fn kept_apart(machine: &Machine, inst: &Inst) -> Vec<([Reg; 2], u8)> {
    const FIELDS: [[u16; 3]; 2] = [[name::D, name::A, name::B], [name::Y_D, name::Y_A, name::Y_B]];
    let Ok(Encoding { word, .. }) = machine.encode(inst, Default::default()) else { return Vec::new() };
    let opcodes =
        [constant::X_OPCODE, constant::Y_OPCODE].map(|field| (word & field).at(0) >> field.at(0).trailing_zeros());
    let register = |side: usize, place: usize| {
        Fields(inst).registers(FIELDS[side][place - DESTINATION]).find(|reg| reg.class == class::VGPR)
    };
    let rules = shared_ports(machine.chip, opcodes).map(|(port, places)| (places, RULES[port].0));
    let rules = rules.chain([([DESTINATION; 2], 2)]);
    rules.filter_map(|([x, y], banks)| Some(([register(0, x)?, register(1, y)?], banks))).collect()
}

/// Takes the opcode, the destination and the two sources of X, and then those of Y.
pub fn dual_banks(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    let &[x_op, x_d, x_a, x_b, y_op, y_d, y_a, y_b] = arguments else { return Ok(()) };
    // The field of Y's destination begins with the lowest bit of X's.
    let operations = [[x_op, x_d, x_a, x_b], [y_op, y_d ^ 1, y_a, y_b]];
    let register = |side: usize, place: usize| {
        operations[side][place].checked_sub(if place == FIRST { constant::VGPR } else { 0 })
    };
    for (port, [first, second]) in shared_ports(chip, [x_op, y_op]) {
        let (banks, message, label) = RULES[port];
        if register(0, first).zip(register(1, second)).is_some_and(|(x, y)| x.abs_diff(y) % u64::from(banks) == 0) {
            let other = Some((first, "in the same bank as this"));
            return Err(Violation { message, blame: (Y + second, label), other, warning: None });
        }
    }
    let has = |wanted: &[u64]| wanted.contains(&x_op) || wanted.contains(&y_op);
    // llvm-mc counts the implicit mask separately from an explicit `vcc_lo` source.
    let vcc = has(&[op::V_DUAL_CNDMASK_B32]).then_some([constant::VCC, 2]);
    let literal = if has(&[op::V_DUAL_FMAAK_F32, op::V_DUAL_FMAMK_F32]) { constant::LITERAL } else { constant::VGPR };
    two_values_at_most(chip, vcc, &[literal, 1, x_a, 1, y_a, 1]).map_err(|violation| {
        let (place, label) = violation.blame;
        Violation { blame: (if place == 2 { FIRST } else { Y + FIRST }, label), ..violation }
    })
}
