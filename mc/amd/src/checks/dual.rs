//! The two operations of a dual instruction share the ports of the register file.

use gpuas_mc::isa::{Chip, Violation};

use super::bus::two_values_at_most;
use crate::table::choice::dual_operation as op;
use crate::table::{constant, generation};

/// The places among the arguments. Y's come after X's.
const DESTINATION: usize = 1;
const FIRST: usize = 2;
const SECOND: usize = 3;
const Y: usize = 4;

/// For each port: the argument that an operation reads through it, and that one's register.
fn ports(operation: &[u64]) -> [Option<(usize, u64)>; 3] {
    let register = |place: usize| Some((place, operation[place]));
    let first = operation[FIRST].checked_sub(constant::VGPR).map(|register| (FIRST, register));
    match operation[0] {
        op::V_DUAL_MOV_B32 => [first, None, None],
        op::V_DUAL_FMAMK_F32 => [first, None, register(SECOND)],
        op::V_DUAL_FMAC_F32 | op::V_DUAL_DOT2ACC_F32_F16 | op::V_DUAL_DOT2ACC_F32_BF16 => {
            [first, register(SECOND), register(DESTINATION)]
        }
        _ => [first, register(SECOND), None],
    }
}

/// Takes the opcode, the destination and the two sources of X, and then those of Y.
pub fn dual_banks(chip: &Chip, arguments: &[u64]) -> Result<(), Violation> {
    const RULES: [(u64, &str, &str); 3] = [
        (4, "the first sources of a dual instruction must be in different banks", "a bank is the number modulo 4"),
        (4, "the second sources of a dual instruction must be in different banks", "a bank is the number modulo 4"),
        (2, "of the two values that a dual instruction adds, one must be even and the other odd", "this is added too"),
    ];
    let &[x_op, x_d, x_a, x_b, y_op, y_d, y_a, y_b] = arguments else { return Ok(()) };
    // The field of Y's destination begins with the lowest bit of X's.
    let (x, y) = (ports(&[x_op, x_d, x_a, x_b]), ports(&[y_op, y_d ^ 1, y_a, y_b]));
    // GFX12 reads the source of a second move through another port.
    let is_exempt = chip.is_since(generation::GFX12) && [x_op, y_op] == [op::V_DUAL_MOV_B32; 2];
    for ((banks, message, label), ports) in RULES.into_iter().zip(x.into_iter().zip(y)).filter(|_| !is_exempt) {
        if let (Some((first, x)), Some((second, y))) = ports
            && x % banks == y % banks
        {
            let other = Some((first, "in the same bank as this"));
            return Err(Violation { message, blame: (Y + second, label), other, warning: None });
        }
    }
    let has = |wanted: &[u64]| wanted.contains(&x_op) || wanted.contains(&y_op);
    let vcc = has(&[op::V_DUAL_CNDMASK_B32]).then_some([constant::VCC, 1]);
    let literal = if has(&[op::V_DUAL_FMAAK_F32, op::V_DUAL_FMAMK_F32]) { constant::LITERAL } else { constant::VGPR };
    two_values_at_most(chip, vcc, &[literal, 1, x_a, 1, y_a, 1]).map_err(|violation| {
        let (place, label) = violation.blame;
        Violation { blame: (if place == 2 { FIRST } else { Y + FIRST }, label), ..violation }
    })
}
