//! How the two syntaxes spell registers.

use gpuas_mc::isa::{Hooks, LineBuffer, Machine, Reg, register_number};

use super::bundle;
use super::table::{class, syntax};
use crate::sass::{TRUE, ZERO};

pub static HOOKS: Hooks = Hooks {
    register_file,
    fetch: Some(bundle::fetch),
    finish: Some(bundle::finish_line),
    store: Some(bundle::store),
    refine_uses: super::uses::refine,
    ..Hooks::new(register, print_register)
};

fn register(word: &[u8], &Machine { syntax, .. }: &Machine) -> Option<Reg> {
    let (class, digits) = match (syntax, word) {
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
    register_number(digits).filter(|(_, rest)| rest.is_empty()).map(|(index, _)| Reg::new(class, index, 1))
}

fn register_file(word: &str, &Machine { syntax, .. }: &Machine) -> Option<Reg> {
    let class = match (syntax, word) {
        (syntax::ENVY, "$r") | (syntax::SASS, "R") => class::GPR,
        (syntax::ENVY, "$p") | (syntax::SASS, "P") => class::PRED,
        _ => return None,
    };
    Some(Reg::new(class, 0, 1))
}

fn print_register(reg: Reg, &Machine { syntax, .. }: &Machine, out: &mut LineBuffer) {
    if syntax == syntax::ENVY {
        let file = match reg.class {
            class::CC => return out.push_str("cc"),
            class::GPR => 'r',
            class::PRED => 'p',
            _ => 's',
        };
        out.push('$');
        out.push(file);
    } else {
        match (reg.class, reg.index) {
            (class::GPR, ZERO) => return out.push_str("RZ"),
            (class::PRED, TRUE) => return out.push_str("PT"),
            (class::CC, _) => return out.push_str("CC"),
            (class::GPR, _) => out.push('R'),
            (class::PRED, _) => out.push('P'),
            _ => out.push_str("SR"),
        }
    }
    out.push_decimal(reg.index);
}
