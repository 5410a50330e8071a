//! What is said about a line that another generation, or another order of sources, would take.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;

use gpuas_tests::{assemble, to_hex};

use crate::{GFX600, code};

/// The whole message, and the text of its fix.
fn complaint(line: &str) -> (String, Option<String>) {
    let error = assemble(GFX600, line).unwrap_err();
    (error.render(false), error.diagnostics()[0].fix().map(|fix| fix.replacement().to_owned()))
}

#[test]
fn only_the_very_same_instruction_is_a_fix() {
    for (other, own) in [
        ("v_cmp_lg_u32", "v_cmp_ne_u32"),
        ("V_CMPX_TRU_I64_E64", "v_cmpx_t_i64_e64"),
        ("s_cmp_ne_u32", "s_cmp_lg_u32"),
        ("v_add_co_u32_e32", "v_add_i32_e32"),
        ("v_subrev_co_ci_u32", "v_subbrev_u32"),
        ("ds_load_2addr_stride64_b64", "ds_read2st64_b64"),
        ("buffer_atomic_min_i64", "buffer_atomic_smin_x2"),
    ] {
        assert_eq!(complaint(other).1.as_deref(), Some(own));
    }
    for (other, words) in [
        ("v_fmac_f32", "`v_fma_f32`, which needs the destination again"),
        ("v_cmp_ne_f32", "`v_cmp_neq_f32`, which is true for a NaN"),
        ("s_load_b64", "`s_load_dwordx2`, whose constant offset counts dwords"),
        ("v_add_nc_u32", "`v_add_i32`, which also writes a carry"),
        ("v_lshlrev_b64", "`v_lshl_b64`, which takes the value first"),
        ("ds_cmpstore_rtn_b32", "`ds_cmpst_rtn_b32`, which takes the value to compare first"),
        ("v_xnor_b32", "`v_xor_b32`"),
        ("v_or3_b32_e64", "start with GFX9"),
        ("s_and_saveexec_b32", "a mask has 64 bits"),
        ("v_mul_f16", "it needs gfx801"),
    ] {
        let (message, fix) = complaint(other);
        assert!(message.contains(words) && fix.is_none(), "{message}");
    }
}

#[test]
fn sources_are_swapped_only_where_that_computes_the_same() {
    for (line, swapped) in [
        ("v_mul_f32 v0, v1, 3.0", Some("v_mul_f32 v0, 3.0, v1")),
        ("v_sub_i32 v0, vcc, v1, 300", Some("v_subrev_i32 v0, vcc, 300, v1")),
        ("v_lshlrev_b32_e32 v0, v1, s0", Some("v_lshl_b32_e32 v0, s0, v1")),
        ("v_cmp_nlt_f32 vcc, v1, 3.0", Some("v_cmp_ngt_f32 vcc, 3.0, v1")),
        ("v_cmpx_ne_u32 v1, 300", Some("v_cmpx_ne_u32 300, v1")),
        ("v_min_legacy_f32 v0, v1, 3.0", None),
        ("v_ldexp_f32 v0, v1, 100", None),
        ("v_cmp_class_f32 vcc, v1, 0x1f8", None),
        ("v_cndmask_b32 v0, v1, 300, vcc", None),
        ("v_mul_f32 v0, -v1, 3.0", None),
        ("v_mul_f32 v0, s1, 3.0", None),
    ] {
        assert_eq!(complaint(line).1.as_deref(), swapped, "{line}");
    }
}

#[test]
fn a_half_that_is_too_wide_is_called_so() {
    assert!(complaint("v_cvt_f32_f16 v3, 0x40000000").0.contains("does not fit 16 bits"));
}

/// The bytes are llvm-mc's.
#[test]
fn e32_may_end_any_mnemonic_that_is_not_vop3() {
    for (line, hex) in [
        ("s_mov_b64_e32 s[2:3], 7", "870482be"),
        ("S_NOP_E32 0", "000080bf"),
        ("s_waitcnt_e32 vmcnt(0)", "700f8cbf"),
        ("s_load_dword_e32 s0, s[0:1], 0", "000100c0"),
        ("ds_read_b32_e32 v0, v1", "0000d8d801000000"),
        ("exp_e32 mrt0 v0, v0, v0, v0", "0f0000f800000000"),
    ] {
        assert_eq!(to_hex(&code(line)), hex);
    }
    for line in ["s_mov_b64_e64 s[2:3], 7", "v_mad_f32_e32 v0, v0, v0, v0"] {
        assert!(assemble(GFX600, line).is_err(), "{line}");
    }
}

/// For a later chip, llvm-mc takes GFX6's name for an instruction and prints the chip's own.
#[test]
#[ignore = "needs llvm-mc-22"]
fn every_name_that_llvm_changes_leads_back() {
    let vectors = std::fs::read_to_string(gpuas_tests::data("gfx6/vectors.tsv")).unwrap();
    let mut source = tempfile::NamedTempFile::new().unwrap();
    let lines: Vec<_> =
        vectors.lines().filter(|row| row.starts_with("both")).filter_map(|row| row.split('\t').nth(3)).collect();
    for (number, line) in lines.iter().enumerate() {
        writeln!(source, "line{number}:\n{line}").unwrap();
    }
    let stem = |line: &str| line.split_whitespace().next().unwrap_or_default().replace("_e32", "").replace("_e64", "");
    let mut renamed = BTreeMap::new();
    for cpu in ["-mcpu=gfx1100", "-mcpu=gfx1200"] {
        let output = Command::new("llvm-mc-22").args(["-triple=amdgcn", cpu]).arg(source.path()).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        for (number, text) in printed.split("line").filter_map(|part| part.split_once(":\n")) {
            renamed.insert(stem(text), stem(lines[number.parse::<usize>().unwrap()]));
        }
    }
    renamed.retain(|later, own| !later.is_empty() && later != own);
    assert!(renamed.len() > 80, "{renamed:?}");
    for (later, own) in renamed {
        let (message, _) = complaint(&later);
        assert!(message.contains(&format!("GFX6 has `{own}`")), "{own}: {message}");
    }
}
