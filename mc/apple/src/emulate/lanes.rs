//! Operations across lanes, and the special registers.

use gpuas_mc::emulate::Threads;

use super::LANES;
use super::float::{integer_range, narrow, sticky_sum, widen};
use super::flow::Condition;
use super::operands::{Lanes, Register, RegisterFile, Source, lanes};

const QUAD: usize = 4;

/// The bits of the quad or SIMD group that `lane` is in, moved down to bit 0.
fn bits_of_group(bits: u32, lane: usize, width: usize) -> u32 {
    bits >> (lane - lane % width) & u32::MAX >> (LANES - width)
}

#[derive(Clone, Copy, Debug)]
pub struct Ballot {
    pub dst: Register,
    pub condition: Condition,
    pub width: usize,
}

impl Ballot {
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8]) {
        let votes = self.condition.evaluate(file, uniforms) & file.exec;
        file.write(self.dst, &lanes(|lane| bits_of_group(votes, lane, self.width)));
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Pattern {
    Index,
    Xor,
    Up,
    Down,
    RotateUp,
}

impl Pattern {
    /// The position that `position` reads from. It may lie outside the group.
    fn apply(self, position: usize, amount: usize, width: usize) -> usize {
        match self {
            Self::Index => amount,
            Self::Xor => position ^ amount,
            Self::Up => position.wrapping_sub(amount),
            Self::Down => position + amount,
            Self::RotateUp => position.wrapping_sub(amount) % width,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub dst: Register,
    pub value: Source,
    pub amount: Source,
    pub pattern: Pattern,
    pub width: usize,
}

impl Shuffle {
    /// The hardware permutes each quad by one amount, the OR of its four lanes'. Then each lane chooses a quad.
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8]) {
        let (values, amounts) = (file.read(self.value, uniforms), file.read(self.amount, uniforms));
        let result = lanes(|lane| {
            let position = lane % self.width;
            let wanted = self.pattern.apply(position, amounts[lane] as usize, self.width);
            if wanted >= self.width {
                return values[lane];
            }
            let quad = lane - position + wanted - wanted % QUAD;
            let amount = amounts[quad..quad + QUAD].iter().fold(0, |all, amount| all | amount) as usize % QUAD;
            values[quad + self.pattern.apply(lane % QUAD, amount, QUAD) % QUAD]
        });
        file.write(self.dst, &result);
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Combine {
    /// The operation and its identity value.
    Integer(fn(i64, i64) -> i64, i64),
    Float(fn(f64, f64) -> f64, f64),
}

impl Combine {
    /// From the operation's number in the encoding, for a result of `bits` bits. True if it is signed.
    pub fn new(code: u64, bits: u32) -> Option<(Self, bool)> {
        use crate::table::constant::*;
        let signed = matches!(code, MIN_S | MAX_S);
        let (least, most) = integer_range(bits, signed);
        let combine = match code {
            BIT_AND => Self::Integer(|a, b| a & b, -1),
            BIT_OR => Self::Integer(|a, b| a | b, 0),
            BIT_XOR => Self::Integer(|a, b| a ^ b, 0),
            IADD => Self::Integer(|a, b| a + b, 0),
            MIN_S | MIN_U => Self::Integer(i64::min, most),
            MAX_S | MAX_U => Self::Integer(i64::max, least),
            FADD => Self::Float(sticky_sum, 0.0),
            FMUL => Self::Float(|a, b| a * b, 1.0),
            MIN_F => Self::Float(f64::min, f64::INFINITY),
            MAX_F => Self::Float(f64::max, f64::NEG_INFINITY),
            _ => return None,
        };
        Some((combine, signed))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reduce {
    pub dst: Register,
    pub source: Source,
    pub combine: Combine,
    pub width: usize,
    pub prefix: bool,
}

impl Reduce {
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8]) {
        let result = match self.combine {
            Combine::Integer(combine, identity) => self
                .fold(file.exec, &file.read_wide(self.source, uniforms), identity, combine)
                .map(|value| value as u32),
            Combine::Float(combine, identity) => {
                let values = file.read(self.source, uniforms).map(|value| widen(value, self.source.bits));
                let rounded = |a, b| widen(narrow(combine(a, b), 32), 32);
                self.fold(file.exec, &values, identity, rounded).map(|value| narrow(value, self.dst.bits))
            }
        };
        file.write(self.dst, &result);
    }

    /// Combines the active lanes of each group, in order.
    fn fold<T: Copy>(&self, exec: u32, values: &Lanes<T>, identity: T, combine: impl Fn(T, T) -> T) -> Lanes<T> {
        let mut result = [identity; LANES];
        for start in (0..LANES).step_by(self.width) {
            let mut total = None;
            for lane in (start..start + self.width).filter(|lane| exec & 1 << lane != 0) {
                result[lane] = total.unwrap_or(identity);
                total = Some(total.map_or(values[lane], |total| combine(total, values[lane])));
            }
            if !self.prefix {
                result[start..start + self.width].fill(total.unwrap_or(identity));
            }
        }
        result
    }
}

/// Gives a lane's value from the threads and the active lanes.
pub type Special = fn(&Threads, u32, usize) -> u32;

fn active_below(exec: u32, lane: usize, width: usize) -> u32 {
    (bits_of_group(exec, lane, width) & ((1 << (lane % width)) - 1)).count_ones()
}

/// The special registers that a compute dispatch gives a value.
pub fn special_register(number: u64) -> Option<Special> {
    Some(match number {
        0 => |threads, _, _| threads.threadgroup[0],
        1 => |threads, _, _| threads.threadgroup[1],
        2 => |threads, _, _| threads.threadgroup[2],
        4 => |threads, _, _| threads.size[0],
        5 => |threads, _, _| threads.size[1],
        6 => |threads, _, _| threads.size[2],
        8 => |threads, _, _| threads.full_size[0],
        9 => |threads, _, _| threads.full_size[1],
        10 => |threads, _, _| threads.full_size[2],
        20 => |_, _, _| 0,
        48 => |threads, _, lane| threads.position_in_threadgroup(lane)[0],
        49 => |threads, _, lane| threads.position_in_threadgroup(lane)[1],
        50 => |threads, _, lane| threads.position_in_threadgroup(lane)[2],
        51 => |threads, _, lane| threads.first + lane as u32,
        52 => |_, _, lane| lane as u32,
        53 => |threads, _, _| threads.index,
        56 => |_, exec, lane| active_below(exec, lane, QUAD),
        57 => |_, exec, lane| bits_of_group(exec, lane, QUAD).count_ones(),
        58 => |_, exec, lane| active_below(exec, lane, LANES),
        59 => |_, exec, _| exec.count_ones(),
        63 => |_, _, _| 1,
        80 => |threads, _, lane| threads.position_in_grid(lane)[0],
        81 => |threads, _, lane| threads.position_in_grid(lane)[1],
        82 => |threads, _, lane| threads.position_in_grid(lane)[2],
        _ => return None,
    })
}
