//! The checks of a whole kernel. Each code's explanation has a wrong and a right example too.

use crate::{GFX9, SASS, example, messages, report};

#[test]
fn a_register_is_unwritten_only_if_no_path_writes_it() {
    for (body, expected) in [
        ("v_mov_b32 v1, v0|v_mov_b32 v2, s2", ""),
        ("v_mov_b32 v1, v2", "W0384@4"),
        ("s_cbranch_execz 1f|v_mov_b32 v2, 0|1: v_mov_b32 v1, v2", ""),
        ("v_mov_b32 v1, v2|v_mov_b32 v2, 0", "W0384@4"),
        ("v_cndmask_b32 v1, 0, v0, vcc", "W0384@4"),
        ("v_writelane_b32 v1, 5, 0", ""),
    ] {
        assert_eq!(messages(&format!("{GFX9}|.kernel k|{body}|s_endpgm|.endkernel")), expected, "{body}");
    }
}

#[test]
fn what_compilers_read_without_writing_draws_no_warning() {
    for (chip, body, more) in [
        ("gfx803", "ds_swizzle_b32 v0, v0", ""),
        ("gfx942", "v_mov_b32 v2, 0|v_pk_add_f32 v[0:1], v[2:3], v[2:3]", ".amdhsa_accum_offset 4|"),
    ] {
        let descriptor =
            format!(".amdhsa_kernel k|.amdhsa_next_free_vgpr 4|.amdhsa_next_free_sgpr 8|{more}.end_amdhsa_kernel");
        let source = format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--{chip}\"|.p2align 8|k:|{body}|s_endpgm|.rodata|.p2align 6|{descriptor}"
        );
        assert_eq!(messages(&source), "", "{body}");
    }
}

#[test]
fn a_function_that_is_no_entry_point_has_no_count() {
    let source = |rsrc1| {
        format!(
            ".cpu gfx600|.section .AMDGPU.config|.long 0xb848, {rsrc1}|.text|.type f, @function|f: v_mov_b32 v9, 0|s_endpgm"
        )
    };
    assert_eq!([0, 0xaf0040].map(|rsrc1| messages(&source(rsrc1))), ["", "W0380@6"]);
}

#[test]
fn offsets_stay_inside_parameters_and_shared_memory() {
    for (body, expected) in [
        ("MOV R0, c[0x0][c]|STS [60], R0", ""),
        ("MOV R0, c[0x0][c + 4]", "W0383@7"),
        ("STS [64], RZ", "W0383@7"),
        ("LDS.64 R0, [4]", "W0383@7"),
        ("MOV R0, c", "W0387@7"),
    ] {
        assert_eq!(
            messages(&format!("{SASS}|.kernel k|.param c, u32|.shared 64|{body}|EXIT|.endkernel")),
            expected,
            "{body}"
        );
    }
}

#[test]
fn counts_include_the_code_that_a_kernel_reaches() {
    let amd = report(&format!("{GFX9}|.kernel k|s_branch tail|.endkernel|tail: v_mov_b32 v40, 0|s_endpgm"));
    assert_eq!(amd["registers"]["vgprs"], 41);
}

#[test]
fn aliases_may_share_a_register_in_turn() {
    let source = |body| format!("{SASS}|.alias x, R1|.alias y, R1|{body}");
    assert_eq!(messages(&source("MOV x, 1|STS [RZ], x|MOV y, 2|STS [RZ], y")), "");
    assert_eq!(messages(&source("MOV x, 1|MOV y, 2|STS [RZ], x|STS [RZ], y")), "W0386@7");
    let complementary = "MOV x, 1|MOV y, 2|STS [RZ], y|@P0 MOV x, 3|@!P0 MOV x, 4|@P1 STS [RZ], x";
    assert_eq!(messages(&source(complementary)), "");
}

#[test]
fn the_sgemm_examples_name_no_register_by_its_number() {
    let number = regex_lite::Regex::new(r"\b[RPvs](\d|\[)").unwrap();
    for source in ["maxwell/sgemm.s", "gfx900/sgemm.s"].map(example) {
        assert!(source.lines().count() < 150 && !number.is_match(&source), "{:?}", number.find(&source));
    }
}
