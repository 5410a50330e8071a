//! An instruction's 21-bit control code, and the prefix that SASS writes it as.

use std::ops::Range;

use gpuas_mc::isa::{LineBuffer, Word};
use gpuas_syntax::Span;
use gpuas_syntax::diag::Diagnostic;

use crate::sass::constant::{CONTROL_READ, CONTROL_REUSE, CONTROL_STALL, CONTROL_WAIT, CONTROL_WRITE, CONTROL_YIELD};

/// What the scheduler is told about one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Control {
    /// Cycles before the next instruction may issue, 0 to 15.
    pub stall: u8,
    /// Set for envy's `yl`, and clear for maxas's `Y`.
    pub keep_running: bool,
    /// The barrier that counts this instruction until its result is written.
    pub write_barrier: Option<u8>,
    /// The barrier that counts this instruction until its sources are read.
    pub read_barrier: Option<u8>,
    /// A bit for each barrier to wait for first.
    pub wait: u8,
    /// A bit for each slot of the reuse cache.
    pub reuse: u8,
}

/// A part of a prefix that is wrong, and what belongs there.
pub type Fault = (Range<usize>, &'static str);

/// The text between two colons of a prefix, and where it stands.
type Part<'a> = (&'a [u8], Range<usize>);

const NO_BARRIER: u8 = 7;
const FIXED_LATENCY: &str = "this instruction has a fixed latency, so it cannot set a barrier; write `-`";

pub(crate) const AUTOMATIC: &str = "after `.hazards auto` gpuas works them out";

pub(crate) fn missing_prefix(span: Span) -> Diagnostic {
    Diagnostic::error("E0603", span, "this instruction has no control code")
        .label("expected a prefix such as `--:-:-:-:6`")
        .note("its fields are wait mask, read barrier, write barrier, yield and stall count")
        .note(AUTOMATIC)
}

#[inline]
fn fields(text: &str, mut start: usize) -> Option<[Part<'_>; 5]> {
    let mut parts = text.as_bytes().split(|&byte| byte == b':').map(|part| {
        let place = start..start + part.len();
        start = place.end + 1;
        (part, place)
    });
    let fields = [parts.next()?, parts.next()?, parts.next()?, parts.next()?, parts.next()?];
    parts.next().is_none().then_some(fields)
}

#[inline]
fn keeps_running((hint, place): Part) -> Result<bool, Fault> {
    match hint {
        b"-" => Ok(true),
        b"Y" | b"y" => Ok(false),
        _ => Err((place, "the yield hint is `Y` or `-`")),
    }
}

impl Control {
    pub const BITS: u32 = CONTROL_REUSE.0[0].ilog2() + 1;
    pub const BARRIERS: u8 = 6;
    /// The control code that nouveau writes for unscheduled code, and that ptxas writes on padding.
    pub const UNSCHEDULED: Self =
        Self { stall: 0, keep_running: false, write_barrier: None, read_barrier: None, wait: 0, reuse: 0 };

    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        let part = |mask: Word| ((bits & mask.0[0] as u32) >> mask.first()) as u8;
        let barrier = |mask| Some(part(mask)).filter(|&number| number != NO_BARRIER);
        Self {
            stall: part(CONTROL_STALL),
            keep_running: part(CONTROL_YIELD) != 0,
            write_barrier: barrier(CONTROL_WRITE),
            read_barrier: barrier(CONTROL_READ),
            wait: part(CONTROL_WAIT),
            reuse: part(CONTROL_REUSE),
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        let part = |mask: Word, value: u8| u32::from(value) << mask.first();
        part(CONTROL_STALL, self.stall)
            | part(CONTROL_YIELD, self.keep_running.into())
            | part(CONTROL_WRITE, self.write_barrier.unwrap_or(NO_BARRIER))
            | part(CONTROL_READ, self.read_barrier.unwrap_or(NO_BARRIER))
            | part(CONTROL_WAIT, self.wait)
            | part(CONTROL_REUSE, self.reuse)
    }

    /// The barriers that it sets.
    pub fn barriers(self) -> impl Iterator<Item = u8> {
        self.read_barrier.into_iter().chain(self.write_barrier)
    }

    /// Reads maxas's form or CuAssembler's.
    pub fn parse(text: &str, may_set_barriers: bool) -> Result<Self, Fault> {
        match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(inside) => Self::parse_bracketed(inside, may_set_barriers),
            None => Self::parse_plain(text, may_set_barriers),
        }
    }

    /// Reads the inside of `[B0----5:R0:W1:Y:S06]`, which counts barriers from 0.
    fn parse_bracketed(text: &str, may_set_barriers: bool) -> Result<Self, Fault> {
        let expected = "a control code has five fields, as in `[B------:R-:W-:-:S01]`";
        let [wait, read, write, hint, stall] = fields(text, 1).ok_or((0..text.len() + 2, expected))?;
        let barrier = |letter: u8, (part, place): Part| match *part {
            [first, b'-'] if first == letter => Ok(None),
            [first, digit @ b'0'..=b'5'] if first == letter => {
                if may_set_barriers {
                    Ok(Some(digit - b'0'))
                } else {
                    Err((place, FIXED_LATENCY))
                }
            }
            _ => Err((place, "expected `R` and then `W`, each with a barrier from `0` to `5`, or `-` for none")),
        };
        let marks = wait.0.strip_prefix(b"B").filter(|marks| marks.len() == usize::from(Self::BARRIERS));
        let add = |mask: u8, (number, &mark): (u8, &u8)| match mark {
            b'-' => Some(mask),
            _ => (mark == b'0' + number).then_some(mask | 1 << number),
        };
        let mask = marks.and_then(|marks| (0..).zip(marks).try_fold(0, add));
        let count = stall.0.strip_prefix(b"S").and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        Ok(Self {
            wait: mask.ok_or((wait.1, "a wait mask has six places, each with its barrier or `-`, as in `B0----5`"))?,
            read_barrier: barrier(b'R', read)?,
            write_barrier: barrier(b'W', write)?,
            keep_running: keeps_running(hint)?,
            stall: count.filter(|&count| count < 16).ok_or((stall.1, "a stall count is `S00` to `S15`"))?,
            reuse: 0,
        })
    }

    /// Reads `WW:R:W:Y:S`, which counts barriers from 1.
    #[inline]
    fn parse_plain(text: &str, may_set_barriers: bool) -> Result<Self, Fault> {
        let expected = "a control code has five fields, wait:read:write:yield:stall, as in `--:-:-:-:1`";
        let [wait, read, write, hint, stall] = fields(text, 0).ok_or((0..text.len(), expected))?;
        let hex = |digit: u8| char::from(digit).to_digit(16).map(|value| value as u8);
        let barrier = |(part, place): Part| match *part {
            [b'-'] => Ok(None),
            [digit @ b'1'..=b'6'] if may_set_barriers => Ok(Some(digit - b'1')),
            [b'1'..=b'6'] => Err((place, FIXED_LATENCY)),
            _ => Err((place, "a barrier is `1` to `6`, or `-` for none")),
        };
        Ok(Self {
            wait: match *wait.0 {
                [b'-', b'-'] => 0,
                [high @ b'0'..=b'3', low] if let Some(low) = hex(low) => (high - b'0') << 4 | low,
                _ => return Err((wait.1, "a wait mask is two hex digits from `00` to `3f`, or `--` for none")),
            },
            read_barrier: barrier(read)?,
            write_barrier: barrier(write)?,
            keep_running: keeps_running(hint)?,
            stall: match *stall.0 {
                [digit] if let Some(count) = hex(digit) => count,
                _ => return Err((stall.1, "a stall count is one hex digit, from `0` to `f`")),
            },
            reuse: 0,
        })
    }

    /// Writes `WW:R:W:Y:S`, which leaves out the reuse flags.
    pub fn print(self, out: &mut LineBuffer) {
        let digit = |value: u8| b"0123456789abcdef"[usize::from(value & 15)];
        let barrier = |number: Option<u8>| number.map_or(b'-', |number| digit(number + 1));
        let [high, low] = if self.wait == 0 { [b'-'; 2] } else { [digit(self.wait >> 4), digit(self.wait)] };
        let (read, write) = (barrier(self.read_barrier), barrier(self.write_barrier));
        let hint = if self.keep_running { b'-' } else { b'Y' };
        for byte in [high, low, b':', read, b':', write, b':', hint, b':', digit(self.stall)] {
            out.push(char::from(byte & 127));
        }
    }
}
