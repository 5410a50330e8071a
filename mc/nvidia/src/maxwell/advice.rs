//! Advice for instructions that Maxwell lacks.

use gpuas_mc::backend::Missing;

/// Mnemonics of Volta and later, and what Maxwell does in their place.
const LATER: &[(&[&str], &str)] = &[
    (&["BSSY", "BSYNC", "BREAK", "BMOV", "WARPSYNC"], "use the stack: `SSY` and `SYNC`, or `PBK` and `BRK`"),
    (&["CALL"], "`CAL` and `JCAL` call, and keep the return address on a stack"),
    (&["FSEL"], "`SEL` selects any word"),
    (&["PLOP3"], "`PSETP` combines predicates"),
    (&["FRND"], "`F2F` with `.ROUND`, `.FLOOR`, `.CEIL` or `.TRUNC` rounds a float"),
    (&["IABS"], "`I2I` takes `|x|`"),
    (&["BREV"], "`BFE` with `.BREV` reverses bits"),
    (&["ATOMG"], "`ATOM` takes a global address"),
    (&["KILL"], "`KIL` discards a pixel"),
    (&["HMMA", "IMMA", "DMMA", "BMMA", "HGMMA", "IGMMA", "LDSM", "STSM", "MOVM"], "there are no tensor cores"),
    (&["LDGSTS", "LDGDEPBAR"], "copy through registers, with `LDG` and `STS`"),
    (&["REDUX", "MATCH"], "use `SHFL` and `VOTE`"),
    (
        &[
            "S2UR", "R2UR", "UMOV", "ULDC", "ULEA", "ULOP", "ULOP3", "UIADD3", "UIMAD", "UISETP", "USEL", "USHF",
            "USHL", "USHR", "UPRMT", "UFLO", "UPOPC", "UPLOP3", "UPSETP", "UP2UR", "UR2UP", "VOTEU", "BRXU", "JMXU",
        ],
        "there are no uniform registers",
    ),
    (
        &["BMSK", "SGXT", "F2FP", "F2IP", "I2FP", "I2IP", "HMNMX2", "VIADD", "VIMNMX", "ERRBAR", "NANOSLEEP", "YIELD"],
        "no one instruction does the same",
    ),
];

pub fn missing(mnemonic: &str) -> Option<Missing> {
    let (_, instead) = LATER.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(mnemonic)))?;
    Some(Missing::because(format!("this instruction is for Volta or later; on Maxwell {instead}")))
}

pub fn wider(mnemonic: &str) -> Option<String> {
    let joint = if mnemonic.ends_with('2') { "_" } else { "" };
    let suffix = if mnemonic.starts_with(char::is_uppercase) { "32I" } else { "32i" };
    Some([mnemonic, joint, suffix].concat())
}

pub fn misplaced(operand: &str) -> Option<&'static str> {
    match operand.as_bytes() {
        [b'S', b'R', b'_', ..] => Some("a special register is no operand here; read it into a register with `S2R`"),
        [b'$', b'a'..=b'z', b'a'..=b'z', ..] => {
            Some("a special register is no operand here; read it into a register with `s2r`")
        }
        _ => None,
    }
}
