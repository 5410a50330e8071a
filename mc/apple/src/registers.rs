//! How registers are spelled: `r4`, `r4l`, `u2_u3`, `r1h_r2l_r2h`, `ts0`.

use gpuas_mc::isa::{Hooks, LineBuffer, Machine, Reg, register_number};

use super::table::class;

pub const HOOKS: Hooks = Hooks {
    register_file,
    refine_uses: super::fields::refine_uses,
    ..Hooks::new(|word, _| register(word), |reg, _, out| print_register(reg, out))
};

pub fn register(word: &[u8]) -> Option<Reg> {
    let (first, mut rest) = member(word)?;
    let mut run = first;
    while let Some(more) = rest.strip_prefix(b"_") {
        let (next, after) = member(more)?;
        run = join(run, next).unwrap_or(Reg::new(class::SCATTERED, 0, 1));
        rest = after;
    }
    rest.is_empty().then_some(run)
}

/// The register that `text` starts with, and the text after it.
#[inline(always)]
fn member(text: &[u8]) -> Option<(Reg, &[u8])> {
    let (class, rest) = match text {
        [b'r', rest @ ..] => (class::FULL, rest),
        [b'u', rest @ ..] => (class::UNIFORM, rest),
        [b't', b's', rest @ ..] => (class::TEXTURE_STATE, rest),
        [b's', b's', rest @ ..] => (class::SAMPLER_STATE, rest),
        [b'c', b'f', rest @ ..] => (class::COEFFICIENT, rest),
        [b's', b'r', rest @ ..] => (class::SPECIAL, rest),
        b"pc" => return Some((Reg::new(class::PC, 0, 1), &[])),
        _ => return None,
    };
    let (index, rest) = register_number(rest)?;
    let half = |class, side| Reg::new(class, index.saturating_mul(2) | u16::from(side == b'h'), 1);
    Some(match (class, rest) {
        (class::FULL, [side @ (b'l' | b'h'), rest @ ..]) => (half(class::HALF, *side), rest),
        (class::UNIFORM, [side @ (b'l' | b'h'), rest @ ..]) => (half(class::UNIFORM_HALF, *side), rest),
        _ => (Reg::new(class, index, 1), rest),
    })
}

fn register_file(word: &str, _: &Machine) -> Option<Reg> {
    let class = match word {
        "r" => class::FULL,
        "u" => class::UNIFORM,
        _ => return None,
    };
    Some(Reg::new(class, 0, 1))
}

fn join(run: Reg, next: Reg) -> Option<Reg> {
    let end = run.index.checked_add(run.count.into())?;
    if next.class == run.class && next.index == end {
        return Some(Reg { count: run.count.checked_add(1)?, ..run });
    }
    let full_then_half = (run.class, run.count, next.class) == (class::FULL, 1, class::HALF) && next.index / 2 == end;
    full_then_half.then(|| Reg::new(class::FULL_AND_HALF, next.index - 2, 1))
}

fn print_register(reg: Reg, out: &mut LineBuffer) {
    for offset in 0..u64::from(reg.count) {
        if offset > 0 {
            out.push('_');
        }
        let index = u64::from(reg.index) + offset;
        match reg.class {
            class::HALF | class::FULL => out.push('r'),
            class::UNIFORM_HALF | class::UNIFORM => out.push('u'),
            class::TEXTURE_STATE => out.push_str("ts"),
            class::SAMPLER_STATE => out.push_str("ss"),
            class::COEFFICIENT => out.push_str("cf"),
            class::SPECIAL => out.push_str("sr"),
            class::FULL_AND_HALF => {
                out.push('r');
                out.push_decimal(index / 2);
                out.push('_');
                return print_register(Reg::new(class::HALF, reg.index.saturating_add(2), 1), out);
            }
            class::PC => return out.push_str("pc"),
            _ => return out.push_str("r0_r2"),
        }
        let is_half = matches!(reg.class, class::HALF | class::UNIFORM_HALF);
        out.push_decimal(index >> u8::from(is_half));
        if is_half {
            out.push(if index % 2 == 0 { 'l' } else { 'h' });
        }
    }
}

/// Consecutive 16-bit halves of the general registers or of the uniforms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Halves {
    pub uniform: bool,
    pub start: usize,
    pub end: usize,
}

impl Halves {
    /// `None` for the registers that hold no data, such as `ts0`.
    pub fn of(reg: Reg) -> Option<Self> {
        let (index, count) = (usize::from(reg.index), usize::from(reg.count));
        let (start, length) = match reg.class {
            class::HALF | class::UNIFORM_HALF => (index, count),
            class::FULL | class::UNIFORM => (2 * index, 2 * count),
            class::FULL_AND_HALF => (index & !1, 3 + index % 2),
            _ => return None,
        };
        let uniform = matches!(reg.class, class::UNIFORM | class::UNIFORM_HALF);
        Some(Self { uniform, start, end: start + length })
    }
}
