//! Facts about mnemonics that the tables lack: a suffix that has no effect, and which sources can be swapped.

use gpuas_mc::isa::{Atom, Reg, Value};
use gpuas_syntax::tree::Text;

use super::table::{ISA, class};

pub(super) fn normalize(atoms: &mut [Atom], text: Text) {
    drop_idle_suffix(atoms, text);
    // `a16` is a register, except after the operands of an image instruction.
    let is_a16 = |atom: &Atom| atom.value == Value::Reg(Reg::new(class::AGPR, 16, 1));
    if let [mnemonic, _, _, _, modifiers @ ..] = atoms
        && let Some(atom) = modifiers.iter_mut().find(|atom| is_a16(atom))
        && is_for_images(mnemonic, text)
    {
        *atom = atom.respelled(&ISA, atom.text(text)).unwrap_or(*atom);
    }
}

pub(super) fn is_for_images(mnemonic: &Atom, text: Text) -> bool {
    let starts_with =
        |start: &str| mnemonic.text(text).get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    starts_with("image_") || starts_with("bvh")
}

/// llvm-mc takes `_e32` to mean "not VOP3", so it may end any mnemonic outside the vector ALU.
fn drop_idle_suffix(atoms: &mut [Atom], text: Text) {
    let Some(first) = atoms.first_mut().filter(|first| !first.is_known_word()) else { return };
    let name = first.text(text).to_ascii_lowercase();
    let stem = name.strip_suffix("_e32").filter(|stem| !stem.starts_with("v_"));
    *first = stem.and_then(|stem| first.respelled(&ISA, stem)).unwrap_or(*first);
}

/// Splits a mnemonic into its stem and its encoding suffix.
pub(super) fn split_encoding(mnemonic: &str) -> (&str, &str) {
    let stem =
        ["_e32", "_e64", "_sdwa", "_e64_dpp", "_dpp"].into_iter().find_map(|suffix| mnemonic.strip_suffix(suffix));
    mnemonic.split_at(stem.unwrap_or(mnemonic).len())
}

/// The operations whose two sources can change places, whatever their type. The legacy minimum and maximum are not
/// among them: with a NaN they give their second source.
const COMMUTATIVE: [&str; 28] = [
    "add",
    "add_nc",
    "dot2acc_f32",
    "fmac_legacy",
    "max_num",
    "min_num",
    "mul_dx9_zero",
    "add_co",
    "and",
    "dot2c_f32",
    "dot2c_i32",
    "dot4c_i32",
    "dot8c_i32",
    "fmac",
    "mac",
    "mac_legacy",
    "max",
    "min",
    "mul",
    "mul_hi_i32",
    "mul_hi_u32",
    "mul_i32",
    "mul_legacy",
    "mul_lo",
    "mul_u32",
    "or",
    "xnor",
    "xor",
];

const TWINS: [[&str; 2]; 6] = [
    ["sub", "subrev"],
    ["sub_nc", "subrev_nc"],
    ["sub_co", "subrev_co"],
    ["lshl", "lshlrev"],
    ["lshr", "lshrrev"],
    ["ashr", "ashrrev"],
];

/// The other relations are symmetric, but for `class`.
const MIRRORED_RELATIONS: [[&str; 2]; 4] = [["lt", "gt"], ["le", "ge"], ["nlt", "ngt"], ["nle", "nge"]];

pub(super) fn exchange(mnemonic: &str) -> Option<String> {
    let (name, encoding) = split_encoding(mnemonic);
    let other_of = |pairs: &[[&'static str; 2]], one| {
        pairs.iter().find(|pair| pair.contains(&one)).map(|pair| pair[usize::from(pair[0] == one)])
    };
    let (operation, kind) = name.strip_prefix("v_")?.rsplit_once('_')?;
    let twin = match operation.split_once('_') {
        Some((compare, relation)) if compare.starts_with("cmp") && relation != "class" => {
            format!("{compare}_{}", other_of(&MIRRORED_RELATIONS, relation).unwrap_or(relation))
        }
        _ if COMMUTATIVE.contains(&operation) => operation.into(),
        _ => other_of(&TWINS, operation)?.into(),
    };
    Some(format!("v_{twin}_{kind}{encoding}"))
}
