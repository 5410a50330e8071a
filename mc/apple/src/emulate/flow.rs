//! Comparisons, selects, the execution-mask stack and jumps.

use gpuas_mc::emulate::{Cause, Fault};

use super::Simd;
use super::float::FloatSource;
use super::operands::{Register, RegisterFile, Source, lane_mask, lanes};

#[derive(Clone, Copy, Debug)]
pub enum Test {
    Always,
    Integer(Relation, Source, Source),
    Float(Relation, FloatSource, FloatSource),
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Equal,
    Less,
    Greater,
    AtLeast,
    AtMost,
    /// The comparison that a minimum needs: less than, or only b is NaN.
    LessOrNumber,
    GreaterOrNumber,
}

impl Relation {
    fn mask<T: PartialOrd>(self, a: &[T], b: &[T], is_nan: impl Fn(&T) -> bool) -> u32 {
        let only_b_is_nan = |i: usize| is_nan(&b[i]) && !is_nan(&a[i]);
        match self {
            Self::Equal => lane_mask(|i| a[i] == b[i]),
            Self::Less => lane_mask(|i| a[i] < b[i]),
            Self::Greater => lane_mask(|i| a[i] > b[i]),
            Self::AtLeast => lane_mask(|i| a[i] >= b[i]),
            Self::AtMost => lane_mask(|i| a[i] <= b[i]),
            Self::LessOrNumber => lane_mask(|i| a[i] < b[i] || only_b_is_nan(i)),
            Self::GreaterOrNumber => lane_mask(|i| a[i] > b[i] || only_b_is_nan(i)),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub test: Test,
    pub inverted: bool,
}

impl Condition {
    /// A bit for each lane where it holds, active or not.
    pub fn evaluate(&self, file: &RegisterFile, uniforms: &[u8]) -> u32 {
        let holds = match self.test {
            Test::Always => u32::MAX,
            Test::Integer(relation, a, b) => {
                relation.mask(&file.read_wide(a, uniforms), &file.read_wide(b, uniforms), |_| false)
            }
            Test::Float(relation, a, b) => {
                relation.mask(&a.read(file, uniforms), &b.read(file, uniforms), |value| value.is_nan())
            }
        };
        if self.inverted { !holds } else { holds }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Select {
    pub dst: Register,
    pub condition: Condition,
    pub choices: [Source; 2],
}

impl Select {
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8]) {
        let holds = self.condition.evaluate(file, uniforms);
        let [x, y] = self.choices.map(|source| file.read(source, uniforms));
        file.write(self.dst, &lanes(|i| if holds & 1 << i == 0 { y[i] } else { x[i] }));
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Nesting {
    If,
    Else,
    While,
    Pop,
}

#[derive(Clone, Copy, Debug)]
pub struct Mask {
    pub nesting: Nesting,
    pub levels: u32,
    pub condition: Condition,
}

impl Mask {
    /// Acts on inactive lanes too, but not on those that have no thread.
    pub fn run(&self, file: &mut RegisterFile, uniforms: &[u8], present: u32) {
        let (holds, levels) = (self.condition.evaluate(file, uniforms), self.levels);
        let before = file.read(Register::R0L.into(), uniforms);
        let after = lanes(|lane| {
            let (depth, fails) = (before[lane], !holds >> lane & 1);
            match (self.nesting, depth) {
                (Nesting::If, 0) | (Nesting::Else, 1) => fails,
                (Nesting::If, _) => (depth + levels) & 0xffff,
                (Nesting::Else, 0) => levels,
                (Nesting::While, _) if depth < levels => fails * levels,
                (Nesting::Else | Nesting::While, _) => depth,
                (Nesting::Pop, _) => depth.saturating_sub(levels),
            }
        });
        file.write_lanes(Register::R0L, &after, present);
        file.exec = lane_mask(|lane| after[lane] == 0) & present;
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Jump {
    IfAny(i64),
    IfNone(i64),
    Call(i64),
    CallIndirect(Register),
    Return(Register),
}

/// Deeper calls than this can still return, as long as a lane is active.
const REMEMBERED_CALLS: usize = 1024;

impl Simd<'_> {
    /// Gives the address to go on at; `next` is that of the following instruction.
    pub(super) fn jump(&mut self, jump: &Jump, next: usize) -> Result<usize, Fault> {
        let (here, any) = (self.pc as i64, self.file.exec != 0);
        let target = match *jump {
            Jump::IfAny(distance) if any => here + distance,
            Jump::IfNone(distance) if !any => here + distance,
            Jump::IfAny(_) | Jump::IfNone(_) => return Ok(next),
            Jump::Call(distance) => {
                self.link(next);
                here + distance
            }
            Jump::CallIndirect(register) => {
                let Some(target) = self.common_address(register)? else { return Ok(next) };
                self.link(next);
                target
            }
            Jump::Return(register) => {
                let caller = self.returns.pop_back().map(|address| address as i64);
                let target = self.common_address(register)?.or(caller);
                target.ok_or_else(|| Fault::new(Cause::Trap, "no lane is active to give the return address"))?
            }
        };
        self.shader.code.landing(target)
    }

    fn link(&mut self, next: usize) {
        self.file.write(Register::R1, &lanes(|_| next as u32));
        if self.returns.len() == REMEMBERED_CALLS {
            self.returns.pop_front();
        }
        self.returns.push_back(next);
    }

    /// The value that all active lanes hold.
    fn common_address(&self, register: Register) -> Result<Option<i64>, Fault> {
        let addresses = self.file.read(register.into(), &[]);
        let Some(first) = self.file.active().next() else { return Ok(None) };
        match self.file.active().find(|&lane| addresses[lane] != addresses[first]) {
            None => Ok(Some(addresses[first].into())),
            Some(lane) => {
                Err(Fault::new(Cause::NotModelled, "a jump to different addresses in different lanes is not modelled")
                    .in_lane(lane))
            }
        }
    }
}
