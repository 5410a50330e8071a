//! What the tables do not say about mnemonics: a suffix that means nothing, and which sources can change places.

use gpuas_mc::isa::{Atom, Reg, Value};
use gpuas_syntax::tree::Text;

use super::table::{ISA, class};

pub(super) fn normalize(atoms: &mut [Atom], text: Text) {
    drop_idle_suffix(atoms, text);
    // `a16` is a register, except after the operands of an image instruction.
    let is_a16 = |atom: &Atom| atom.value == Value::Reg(Reg::new(class::AGPR, 16, 1));
    if let [mnemonic, _, _, _, modifiers @ ..] = atoms
        && let Some(atom) = modifiers.iter_mut().find(|atom| is_a16(atom))
        && mnemonic.text(text).get(..6).is_some_and(|start| start.eq_ignore_ascii_case("image_"))
    {
        *atom = atom.respelled(&ISA, atom.text(text)).unwrap_or(*atom);
    }
}

/// llvm-mc takes `_e32` to mean "not VOP3", so it may end any mnemonic outside the vector ALU.
fn drop_idle_suffix(atoms: &mut [Atom], text: Text) {
    let Some(first) = atoms.first_mut().filter(|first| !first.is_known_word()) else { return };
    let name = first.text(text).to_ascii_lowercase();
    let stem = name.strip_suffix("_e32").filter(|stem| !stem.starts_with("v_"));
    *first = stem.and_then(|stem| first.respelled(&ISA, stem)).unwrap_or(*first);
}

/// A mnemonic without its `_e32` or `_e64`, and that.
pub(super) fn split_encoding(mnemonic: &str) -> (&str, &str) {
    let stem = mnemonic.strip_suffix("_e32").or(mnemonic.strip_suffix("_e64")).unwrap_or(mnemonic);
    mnemonic.split_at(stem.len())
}

/// The legacy minimum and maximum are not here: with a NaN they give their second source.
const COMMUTATIVE: [&str; 19] = [
    "v_add_f32",
    "v_add_i32",
    "v_and_b32",
    "v_mac_f32",
    "v_mac_legacy_f32",
    "v_max_f32",
    "v_max_i32",
    "v_max_u32",
    "v_min_f32",
    "v_min_i32",
    "v_min_u32",
    "v_mul_f32",
    "v_mul_hi_i32_i24",
    "v_mul_hi_u32_u24",
    "v_mul_i32_i24",
    "v_mul_legacy_f32",
    "v_mul_u32_u24",
    "v_or_b32",
    "v_xor_b32",
];

const TWINS: [[&str; 2]; 5] = [
    ["v_sub_f32", "v_subrev_f32"],
    ["v_sub_i32", "v_subrev_i32"],
    ["v_lshl_b32", "v_lshlrev_b32"],
    ["v_lshr_b32", "v_lshrrev_b32"],
    ["v_ashr_i32", "v_ashrrev_i32"],
];

/// The other relations are symmetric, but for `class`.
const MIRRORED_RELATIONS: [[&str; 2]; 4] = [["lt", "gt"], ["le", "ge"], ["nlt", "ngt"], ["nle", "nge"]];

pub(super) fn exchange(mnemonic: &str) -> Option<String> {
    let (name, encoding) = split_encoding(mnemonic);
    let other_of = |pairs: &[[&'static str; 2]], one| {
        pairs.iter().find(|pair| pair.contains(&one)).map(|pair| pair[usize::from(pair[0] == one)])
    };
    let twin = match name.split('_').collect::<Vec<_>>()[..] {
        ["v", compare, relation, kind] if compare.starts_with("cmp") && relation != "class" => {
            format!("v_{compare}_{}_{kind}", other_of(&MIRRORED_RELATIONS, relation).unwrap_or(relation))
        }
        _ if COMMUTATIVE.contains(&name) => name.into(),
        _ => other_of(&TWINS, name)?.into(),
    };
    Some(twin + encoding)
}
