//! How the two syntaxes spell registers.

use gpuas_mc::isa::{Hooks, LineBuffer, Machine, Reg};

use super::bundle;
use super::table::{class, syntax};
use crate::sass::registers as sass;

pub static HOOKS: Hooks = Hooks {
    register_file,
    fetch: Some(bundle::fetch),
    finish: Some(bundle::finish_line),
    store_beside: Some(bundle::store),
    refine_uses: super::uses::refine,
    ..Hooks::new(register, print_register)
};

fn register(word: &[u8], &Machine { syntax, .. }: &Machine) -> Option<Reg> {
    match (syntax, word) {
        (syntax::SASS, _) => sass::read(word),
        (_, [b'$', b'r', digits @ ..]) => sass::numbered(class::GPR, digits),
        (_, [b'$', b'p', digits @ ..]) => sass::numbered(class::PRED, digits),
        (_, [b'$', b's', digits @ ..]) => sass::numbered(class::SPECIAL, digits),
        _ => None,
    }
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
    let file = match reg.class {
        _ if syntax == syntax::SASS => return sass::print(reg, out),
        class::CC => return out.push_str("cc"),
        class::GPR => 'r',
        class::PRED => 'p',
        _ => 's',
    };
    out.push('$');
    out.push(file);
    out.push_decimal(reg.index);
}
