//! Evaluates operators on integers.

use gpuas_syntax::diag::{Diagnostic, Result};
use gpuas_syntax::tree::{BinaryOp, UnaryOp};
use gpuas_syntax::{Dialect, Span};

pub(super) fn unary(op: UnaryOp, value: i64) -> i64 {
    match op {
        UnaryOp::Plus => value,
        UnaryOp::Minus => value.wrapping_neg(),
        UnaryOp::Complement => !value,
        UnaryOp::Not => i64::from(value == 0),
    }
}

/// `span` is that of the right operand.
pub(super) fn binary(dialect: &'static Dialect, op: BinaryOp, left: i64, right: i64, span: Span) -> Result<i64> {
    let unsigned = dialect.c_arithmetic;
    let (left_bits, right_bits) = (left as u64, right as u64);
    let order = if unsigned { left_bits.cmp(&right_bits) } else { left.cmp(&right) };
    let truth = |holds: bool| if unsigned { i64::from(holds) } else { -i64::from(holds) };
    Ok(match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Subtract => left.wrapping_sub(right),
        BinaryOp::Multiply => left.wrapping_mul(right),
        BinaryOp::Divide | BinaryOp::Remainder if right == 0 => {
            return Err(Diagnostic::error("E0302", span, "division by zero").label("this is 0"));
        }
        BinaryOp::Divide if unsigned => (left_bits / right_bits) as i64,
        BinaryOp::Divide => left.wrapping_div(right),
        BinaryOp::Remainder if unsigned => (left_bits % right_bits) as i64,
        BinaryOp::Remainder => left.wrapping_rem(right),
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if right_bits > 63 => {
            let message = format!("a 64-bit value cannot be shifted by {right}");
            return Err(Diagnostic::error("E0303", span, message).label("expected 0 to 63"));
        }
        BinaryOp::ShiftLeft => left << right,
        BinaryOp::ShiftRight => (left_bits >> right) as i64,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::OrNot => left | !right,
        BinaryOp::Equal => truth(order.is_eq()),
        BinaryOp::NotEqual => truth(order.is_ne()),
        BinaryOp::Less => truth(order.is_lt()),
        BinaryOp::LessOrEqual => truth(order.is_le()),
        BinaryOp::Greater => truth(order.is_gt()),
        BinaryOp::GreaterOrEqual => truth(order.is_ge()),
        BinaryOp::LogicalAnd => i64::from(left != 0 && right != 0),
        BinaryOp::LogicalOr => i64::from(left != 0 || right != 0),
    })
}
