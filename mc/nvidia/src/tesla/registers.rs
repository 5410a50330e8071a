//! How registers are spelled, and where an instruction can start.

use gpuas_mc::isa::{Hooks, LineBuffer, Machine, Reg, Slot, register_number};

use super::cudasm;
use super::table::{class, syntax};

pub(super) const HOOKS: Hooks = Hooks {
    register_file,
    normalize: Some(cudasm::normalize),
    fetch: Some(fetch),
    ..Hooks::new(register, print_register)
};

fn register(word: &[u8], &Machine { syntax, .. }: &Machine) -> Option<Reg> {
    let (class, rest) = match (syntax, word.strip_prefix(b"$")?) {
        (_, [b'r', rest @ ..]) => (class::GENERAL, rest),
        (syntax::ENVY, [b'c', rest @ ..]) | (syntax::CUDASM, [b'p', rest @ ..]) => (class::FLAGS, rest),
        (syntax::ENVY, [b'a', rest @ ..]) | (syntax::CUDASM, [b'o', b'f', b's', rest @ ..]) => (class::ADDRESS, rest),
        (syntax::ENVY, [b't', rest @ ..]) => (class::TEXTURE, rest),
        (syntax::ENVY, [b's', rest @ ..]) => (class::SAMPLER, rest),
        (syntax::CUDASM, [b'o', rest @ ..]) => (class::OUTPUT, rest),
        _ => return None,
    };
    let (number, suffix) = register_number(rest)?;
    // A huge number is still a register, and is reported as out of range.
    let number = number.min(u16::MAX / 2);
    let (class, index, count) = match suffix {
        [] => (class, number, 1),
        _ if (syntax, class) != (syntax::ENVY, class::GENERAL) => return None,
        [side @ (b'l' | b'h')] => (class::HALVES, number * 2 + u16::from(*side == b'h'), 1),
        [b'd'] => (class, number, 2),
        [b'q'] => (class, number, 4),
        _ => return None,
    };
    Some(Reg::new(class, index, count))
}

fn register_file(word: &str, &Machine { syntax, .. }: &Machine) -> Option<Reg> {
    let class = match (syntax, word) {
        (_, "$r") => class::GENERAL,
        (syntax::ENVY, "$c") | (syntax::CUDASM, "$p") => class::FLAGS,
        (syntax::ENVY, "$a") | (syntax::CUDASM, "$ofs") => class::ADDRESS,
        _ => return None,
    };
    Some(Reg::new(class, 0, 1))
}

fn print_register(reg: Reg, &Machine { syntax, .. }: &Machine, out: &mut LineBuffer) {
    let envy = syntax == syntax::ENVY;
    let (file, number, suffix) = match reg.class {
        class::HALVES => ('r', reg.index / 2, Some(if reg.index.is_multiple_of(2) { 'l' } else { 'h' })),
        class::FLAGS => (if envy { 'c' } else { 'p' }, reg.index, None),
        class::ADDRESS if !envy => {
            out.push_str("$ofs");
            return out.push_decimal(reg.index);
        }
        class::ADDRESS => ('a', reg.index, None),
        class::OUTPUT => ('o', reg.index, None),
        class::TEXTURE => ('t', reg.index, None),
        class::SAMPLER => ('s', reg.index, None),
        _ if envy && reg.count == 2 => ('r', reg.index, Some('d')),
        _ if envy && reg.count == 4 => ('r', reg.index, Some('q')),
        _ => ('r', reg.index, None),
    };
    out.push('$');
    out.push(file);
    out.push_decimal(number);
    if let Some(suffix) = suffix {
        out.push(suffix);
    }
}

/// Bit 0 marks a long instruction, which the hardware only fetches at a multiple of 8.
fn fetch(code: &[u8], offset: usize, _: &Machine) -> Slot {
    let rest = code.get(offset..).unwrap_or_default();
    match (rest.first_chunk::<4>(), rest.first_chunk::<8>()) {
        (Some(&word), _) if word[0] & 1 == 0 => {
            Slot::Word { word: u64::from(u32::from_le_bytes(word)).into(), unknown: 4 }
        }
        (_, Some(&word)) if offset.is_multiple_of(8) => {
            Slot::Word { word: u64::from_le_bytes(word).into(), unknown: 8 }
        }
        _ => Slot::Data(rest.len().min(4)),
    }
}
