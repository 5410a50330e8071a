//! How the two syntaxes spell registers.

use super::bundle;
use super::table::{class, syntax};
use crate::isa::{Hooks, Reg, push_digits};

/// The register that reads as zero and discards what is written to it.
pub const ZERO: u16 = 255;
/// The predicate that is always true.
pub const TRUE: u16 = 7;

pub static HOOKS: Hooks = Hooks {
    register,
    register_file: |_, _| None,
    register_lists: false,
    print_register,
    normalize: None,
    fetch: Some(bundle::fetch),
    finish: Some(bundle::finish_line),
};

fn register(word: &str, syntax: u8) -> Option<Reg> {
    let (class, digits) = match (syntax, word.as_bytes()) {
        (syntax::ENVY, [b'$', b'r', digits @ ..]) => (class::GPR, digits),
        (syntax::ENVY, [b'$', b'p', digits @ ..]) => (class::PRED, digits),
        (syntax::ENVY, [b'$', b's', digits @ ..]) => (class::SPECIAL, digits),
        (syntax::SASS, b"RZ") => return Some(Reg::new(class::GPR, ZERO, 1)),
        (syntax::SASS, b"PT") => return Some(Reg::new(class::PRED, TRUE, 1)),
        (syntax::SASS, [b'R', digits @ ..]) => (class::GPR, digits),
        (syntax::SASS, [b'P', digits @ ..]) => (class::PRED, digits),
        (syntax::SASS, [b'S', b'R', digits @ ..]) => (class::SPECIAL, digits),
        _ => return None,
    };
    let append = |number: u16, digit: &u8| {
        digit.is_ascii_digit().then(|| number.saturating_mul(10).saturating_add(u16::from(digit - b'0')))
    };
    let index = digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())?;
    Some(Reg::new(class, index, 1))
}

fn print_register(reg: Reg, syntax: u8, out: &mut String) {
    let spelled = |envy, sass| if syntax == syntax::ENVY { envy } else { sass };
    let file = match (reg.class, reg.index) {
        (class::GPR, ZERO) if syntax == syntax::SASS => return out.push_str("RZ"),
        (class::PRED, TRUE) if syntax == syntax::SASS => return out.push_str("PT"),
        (class::CC, _) => return out.push_str(spelled("cc", "CC")),
        (class::GPR, _) => spelled("$r", "R"),
        (class::PRED, _) => spelled("$p", "P"),
        _ => spelled("$s", "SR"),
    };
    push_digits::<10>(out, file, reg.index.into(), 1);
}
