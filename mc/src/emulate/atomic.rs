//! The atomic operations that all targets share.

use super::float::{Bfloat, Float, Half, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unsigned,
    Signed,
    Float { flushes: bool },
    Halves,
    Bfloats,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    SubtractFrom,
    Minimum,
    Maximum,
    /// Counts up to the operand, and then from 0.
    Increment,
    /// Counts down to 0, and then from the operand.
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    /// The second operand is what the old value must equal.
    CompareAndSwap,
    /// Clears the bits of the first operand, and sets those of the second.
    MaskAndOr,
    /// Subtracts the first operand if it can, and else adds the second.
    Wrap,
    /// Subtracts if it can.
    SubtractOrKeep,
    SubtractOrZero,
}

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    pub operation: Operation,
    pub number: Number,
    /// 4 or 8.
    pub bytes: usize,
}

impl Atomic {
    /// The new value. No argument has bits beyond its width.
    pub fn apply(self, old: u64, value: u64, second: u64) -> u64 {
        use Operation::*;
        let pair = |half: fn(Self, [u64; 3], bool) -> u64| {
            half(self, [old, value, second], false)
                | half(self, [old, value, second].map(|bits| bits >> 16), false) << 16
        };
        let spare = 64 - 8 * self.bytes as u32;
        let is_less = match self.number {
            Number::Float { flushes } if self.bytes == 4 => {
                return self.on_floats::<f32>([old, value, second], flushes);
            }
            Number::Float { flushes } => return self.on_floats::<f64>([old, value, second], flushes),
            Number::Halves => return pair(Self::on_floats::<Half>),
            Number::Bfloats => return pair(Self::on_floats::<Bfloat>),
            Number::Signed => (value << spare).cast_signed() < (old << spare).cast_signed(),
            Number::Unsigned => value < old,
        };
        match self.operation {
            Add => old.wrapping_add(value),
            Subtract => old.wrapping_sub(value),
            SubtractFrom => value.wrapping_sub(old),
            Minimum | Maximum => {
                if is_less == (self.operation == Minimum) {
                    value
                } else {
                    old
                }
            }
            Increment => {
                if old >= value {
                    0
                } else {
                    old + 1
                }
            }
            Decrement => {
                if old == 0 || old > value {
                    value
                } else {
                    old - 1
                }
            }
            And => old & value,
            Or => old | value,
            Xor => old ^ value,
            Exchange => value,
            CompareAndSwap => {
                if old == second {
                    value
                } else {
                    old
                }
            }
            SubtractOrKeep => old.checked_sub(value).unwrap_or(old),
            SubtractOrZero => old.saturating_sub(value),
            MaskAndOr => old & !value | second,
            Wrap => old.checked_sub(value).unwrap_or(old.wrapping_add(second)),
        }
    }

    fn on_floats<F: Float>(self, operands: [u64; 3], flushes: bool) -> u64 {
        let flush = |value: F| if flushes { value.flushed() } else { value };
        let [old, value, second] = operands.map(|bits| flush(F::of_bits(bits)));
        let new = match self.operation {
            Operation::Minimum => old.least(value),
            Operation::Maximum => old.greatest(value),
            Operation::CompareAndSwap if old.wide() != second.wide() => old,
            Operation::CompareAndSwap | Operation::Exchange => value,
            _ => old.sum(value, Rounding::Nearest),
        };
        flush(new).bits()
    }
}
