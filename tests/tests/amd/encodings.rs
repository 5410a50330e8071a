//! Bytes and text. Expected bytes come from llvm-mc 22 unless a test names another source.

use std::collections::BTreeSet;

use gpuas_tests::{assemble, from_hex, listing, plain, to_hex};

use crate::{GFX600, code, warnings};

#[track_caller]
fn assert_both(rows: &[(&str, &str)]) {
    for (text, hex) in rows {
        assert_eq!(to_hex(&code(text)), *hex, "{text}");
        assert_eq!(plain(GFX600, &from_hex(hex)).unwrap().trim(), *text);
    }
}

#[test]
fn vectors_hold() {
    gpuas_tests::check_vectors("gfx6/vectors.tsv");
}

#[test]
fn the_vectors_have_every_opcode_of_llvm() {
    let vectors = std::fs::read_to_string(gpuas_tests::data("gfx6/vectors.tsv")).unwrap();
    let groups: BTreeSet<_> =
        vectors.lines().filter(|row| row.starts_with("both")).map(|row| row.rsplit('\t').next()).collect();
    assert_eq!(groups.len(), 815);
}

#[test]
fn rejects_are_refused() {
    gpuas_tests::check_rejects("gfx6/rejects.tsv");
}

/// The bytes are clrxasm's.
#[test]
fn the_opcodes_that_only_clrx_knows() {
    assert_both(&[
        ("s_mov_regrd_b32 s3, s5", "053383be"),
        ("s_getreg_regrd_b32 s3, hwreg(HW_REG_MODE, 2, 3)", "811003ba"),
        ("v_mov_fed_b32_e32 v3, v5", "0513067e"),
        ("v_mov_fed_b32_e64 v3, s5", "030012d305000000"),
        ("v_qsad_u8 v[2:3], v[4:5], v6, v[8:9]", "0200e4d2040d2204"),
        ("buffer_atomic_rsub v1, v2, s[4:7], s9 offen offset:12 glc", "0c50d0e002010109"),
        ("buffer_atomic_rsub_x2 v[1:2], v3, s[4:7], s9 idxen", "002050e103010109"),
    ]);
}

#[test]
fn text_that_llvm_prints_with_a_loss() {
    assert_both(&[
        ("s_waitcnt 0xc07f", "7fc08cbf"),
        ("v_nop_e64", "000000d300000000"),
        ("s_branch 65535", "ffff82bf"),
        ("ds_swizzle_b32 v0, v1 offset:32767", "ff7fd4d801000000"),
        ("s_setreg_imm32_b32 hwreg(HW_REG_MODE), 0x3f800000", "01f880ba0000803f"),
    ]);
}

#[test]
fn listings_keep_the_spare_bits_that_aco_sets() {
    for (hex, line) in [
        ("7fc08cbf", "s_waitcnt lgkmcnt(0) @bits(0xc000)"),
        ("000030e080010080", "buffer_load_dword v1, off, s[0:3], 0 @bits(0x8000000000)"),
        ("010200f800808080", "exp param0 v0, off, off, off @bits(0x8080800000000000)"),
        ("8d0400f800010000", "exp mrtz v0, v0, v1, v1 compr @bits(0x2)"),
    ] {
        let text = listing(GFX600, &from_hex(hex)).unwrap();
        assert!(text.contains(line), "{text}");
        assert_eq!(to_hex(&code(&text)), hex);
    }
}

#[test]
fn what_llvm_silently_cuts_is_refused() {
    for line in [
        "buffer_load_dword v0, off, s[0:3], 0 offset:4096",
        "image_load v0, v1, s[0:7] dmask:0x10",
        "s_nop 0x10000",
        "s_waitcnt 0x10000",
        "s_waitcnt vmcnt(0) vmcnt(1)",
        "s_sleep 1.0",
        "v_div_scale_f32 v0, vcc, v1, v2, v3 clamp",
        "v_div_scale_f32 v0, vcc, v1, |v2|, v3",
        "s_mov_b32 scc, s0",
        "s_load_dword vccz, s[0:1], 0",
        "v_cmp_eq_u32 scc, v0, v1",
        "exp mrt0 v0, v1, v2, v3 compr",
    ] {
        assert!(assemble(GFX600, line).is_err(), "{line}");
    }
}

#[test]
fn a_symbol_cannot_share_the_literal_with_another_value() {
    for line in ["s_add_u32 s0, a, b", "s_add_u32 s0, a, 100", "s_add_u32 s0, 100, a", "v_madak_f32 v0, a, v1, 0"] {
        assert!(assemble(GFX600, &format!("{line}\na = 1000\nb = 2000")).is_err(), "{line}");
    }
}

#[test]
fn a_half_is_never_an_inline_float() {
    assert_eq!(code("v_cvt_f32_f16 v0, 1.0"), from_hex("ff16007e003c0000"));
    assert_eq!(code("s_setreg_imm32_b32 hwreg(HW_REG_MODE), 1.0"), from_hex("01f880ba0000803f"));
}

#[test]
fn doubtful_operands_draw_a_warning() {
    let groups =
        |line| warnings(&[], line).iter().map(|warning| warning.group().unwrap().to_owned()).collect::<Vec<_>>();
    assert_eq!(groups("buffer_load_dwordx3 v[0:2], off, s[0:3], 0"), ["later-chip"]);
    assert_eq!(groups("v_rcp_f64 v[0:1], 0.1").len(), 1);
    assert!(groups("v_rcp_f64 v[0:1], 1.5").is_empty());
}

#[test]
fn common_mistakes_are_named() {
    let is_missed = |&(line, culprit, words): &(&str, &str, &str)| {
        let error = assemble(GFX600, line).unwrap_err();
        let (span, text) = (&error.diagnostics()[0].spans()[0], error.render(false));
        let holds = line[span.column() - 1..span.end_column() - 1].contains(culprit) && text.contains(words);
        (!holds).then_some(text)
    };
    let mistakes = [
        ("flat_load_dword v0, v[0:1]", "flat_load_dword", "start with GFX7"),
        ("v_floor_f64 v[0:1], v[2:3]", "v_floor_f64", "it needs gfx700"),
        ("s_mov_b64 s[0:1], flat_scratch", "flat_scratch", "it needs gfx700"),
        ("s_mov_b64 s[0:1], xnack_mask", "xnack_mask", "it needs gfx801"),
        ("s_add_u32 s0, s1, v0", "v0", "v_readfirstlane_b32"),
        ("s_add_u32 s0, 100, 101", "101", "only one literal"),
        ("v_add_f32 v0, 1.5, -v1", "1.5", "needs a literal"),
        ("v_and_b32 v0, abs(v1), v2", "v1", "not a float"),
        ("v_and_b32 v0, v1, v2 clamp", "clamp", "not a float"),
        ("v_cmp_eq_u32 s0, v0, v1", "s0", "64-bit mask"),
        ("buffer_load_dword v1, v2, s[4:7], s1", "v2", "needs `offen` or `idxen`"),
        ("buffer_load_dword v1, off, s[4:7], s1 offen", "off", "one address register"),
        ("buffer_load_dword v1, off, s[4:7], s1 tfe", "v1", "one register too few"),
        ("buffer_load_dword v1, off, s[4:7], s1 lds", "v1", "no data operand"),
        ("image_load v[0:1], v2, s[4:11] dmask:1", "v[0:1]", "each bit of `dmask`"),
        ("image_gather4 v[0:3], v2, s[4:11], s[0:3] dmask:3", "3", "1, 2, 4 or 8"),
    ];
    assert_eq!(mistakes.iter().filter_map(is_missed).collect::<String>(), "");
}
