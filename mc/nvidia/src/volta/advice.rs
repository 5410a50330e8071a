//! Advice for Maxwell instructions that Volta and later chips lack.

use gpuas_mc::backend::Missing;

/// Mnemonics that Volta dropped, and what takes their place.
const EARLIER: &[(&[&str], &str)] = &[
    (&["SSY", "SYNC", "PBK", "BRK", "PCNT", "CONT"], "use a convergence barrier: `BSSY`, `BREAK` and `BSYNC`"),
    (&["CAL", "JCAL", "PRET"], "`CALL` calls, and the return address goes in registers"),
    (&["MOV32I"], "`MOV` takes any 32-bit immediate"),
    (&["IADD", "IADD32I"], "use `IADD3` with `RZ`; carries go through predicates"),
    (&["IMUL", "IMUL32I", "XMAD"], "`IMAD` multiplies at full speed"),
    (&["ISCADD", "ISCADD32I"], "`LEA` shifts and adds"),
    (&["LOP", "LOP32I"], "use `LOP3.LUT`: its table is 0xc0 for `AND`, 0xfc for `OR` and 0x3c for `XOR`"),
    (&["SHL", "SHR"], "use `SHF.L.U32 d, a, n, RZ` or `SHF.R.U32.HI d, RZ, n, a`"),
    (&["BFE", "BFI"], "use `SHF` with `SGXT`, or `BMSK` with `LOP3`"),
    (&["PSETP", "PSET"], "`PLOP3.LUT` combines predicates"),
    (&["ISET", "ICMP", "FCMP", "DSET", "DMNMX"], "compare into a predicate, and use `SEL` or `FSEL`"),
    (&["RRO"], "`MUFU` needs no preparation, but takes an angle in turns"),
    (&["KIL"], "`KILL` discards a pixel"),
];

pub fn missing(mnemonic: &str) -> Option<Missing> {
    let (_, instead) =
        EARLIER.iter().find(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(mnemonic)))?;
    Some(Missing::because(format!("this instruction ended with Pascal; {instead}")))
}
