//! How registers are spelled, and where an instruction can start.

use super::cudasm;
use super::table::{class, syntax};
use crate::isa::{Hooks, Reg, Slot, push_digits};

pub(super) const HOOKS: Hooks = Hooks {
    register,
    register_file: |_, _| None,
    register_lists: false,
    print_register,
    normalize: Some(cudasm::normalize),
    fetch: Some(fetch),
    finish: None,
};

fn register(word: &str, syntax: u8) -> Option<Reg> {
    let name = word.strip_prefix('$')?;
    let (file, rest) = name.split_at(name.bytes().position(|byte| byte.is_ascii_digit())?);
    let (digits, suffix) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    // A huge number is still a register, and is reported as out of range.
    let number = digits.parse::<u16>().unwrap_or(u16::MAX).min(u16::MAX / 2);
    let (class, index, count) = match (syntax, file, suffix) {
        (_, "r", "") => (class::GENERAL, number, 1),
        (syntax::ENVY, "r", "l") => (class::HALVES, number * 2, 1),
        (syntax::ENVY, "r", "h") => (class::HALVES, number * 2 + 1, 1),
        (syntax::ENVY, "r", "d") => (class::GENERAL, number, 2),
        (syntax::ENVY, "r", "q") => (class::GENERAL, number, 4),
        (syntax::ENVY, "c", "") | (syntax::CUDASM, "p", "") => (class::FLAGS, number, 1),
        (syntax::ENVY, "a", "") | (syntax::CUDASM, "ofs", "") => (class::ADDRESS, number, 1),
        (syntax::ENVY, "t", "") => (class::TEXTURE, number, 1),
        (syntax::ENVY, "s", "") => (class::SAMPLER, number, 1),
        (syntax::CUDASM, "o", "") => (class::OUTPUT, number, 1),
        _ => return None,
    };
    Some(Reg::new(class, index, count))
}

fn print_register(reg: Reg, syntax: u8, out: &mut String) {
    let envy = syntax == syntax::ENVY;
    let (file, number, suffix) = match reg.class {
        class::HALVES => ("r", reg.index / 2, ["l", "h"][usize::from(reg.index % 2)]),
        class::FLAGS => (if envy { "c" } else { "p" }, reg.index, ""),
        class::ADDRESS => (if envy { "a" } else { "ofs" }, reg.index, ""),
        class::OUTPUT => ("o", reg.index, ""),
        class::TEXTURE => ("t", reg.index, ""),
        class::SAMPLER => ("s", reg.index, ""),
        _ if envy && reg.count == 2 => ("r", reg.index, "d"),
        _ if envy && reg.count == 4 => ("r", reg.index, "q"),
        _ => ("r", reg.index, ""),
    };
    out.push('$');
    push_digits::<10>(out, file, number.into(), 1);
    out.push_str(suffix);
}

/// Bit 0 marks a long instruction, which the hardware only fetches at a multiple of 8.
fn fetch(code: &[u8], offset: usize, _syntax: u8) -> Slot {
    let rest = code.get(offset..).unwrap_or_default();
    match (rest.first_chunk::<4>(), rest.first_chunk::<8>()) {
        (Some(&word), _) if word[0] & 1 == 0 => Slot::Word { word: u32::from_le_bytes(word).into(), unknown: 4 },
        (_, Some(&word)) if offset.is_multiple_of(8) => {
            Slot::Word { word: u64::from_le_bytes(word).into(), unknown: 8 }
        }
        _ => Slot::Data(rest.len().min(4)),
    }
}
