//! Constants that the hardware reads as another number. The conversions are those of LLVM's AMDGPUOperandSyntax.

use gpuas_tests::{from_hex, listing, plain};

use crate::{GFX600, code, warnings};

fn misreadings(source: &str) -> Vec<String> {
    let found = warnings(&[], source);
    assert!(found.iter().all(|warning| warning.group() == Some("misread-constant")), "{source}");
    found.iter().map(|warning| warning.message().to_owned()).collect()
}

/// `line` with `value` for its `K`: written out, and as a symbol that is defined before and after.
fn three_ways(line: &str, value: &str) -> [String; 3] {
    [line.replace('K', value), format!("K = {value}\n{line}"), format!("{line}\nK = {value}")]
}

#[test]
fn a_value_that_changes_draws_a_warning_however_it_is_given() {
    for (line, value, becomes) in [
        ("s_mov_b64 s[4:5], K", "-100", "0x00000000ffffff9c"),
        ("s_and_b64 s[4:5], s[4:5], K", "~63", "0x00000000ffffffc0"),
        ("s_bfe_u64 s[0:1], K, s3", "-17", "0x00000000ffffffef"),
        ("s_bitcmp1_b64 K, s3", "-17", "0x00000000ffffffef"),
        ("v_cmpx_lt_u64 vcc, K, v[0:1]", "-17", "0x00000000ffffffef"),
        ("v_cmp_lt_i64 vcc, K, v[0:1]", "0xfffffff0", "-16"),
        ("s_bfe_i64 s[0:1], K, s3", "0xffefffff", "-1048577"),
        ("s_ashr_i64 s[0:1], K, s3", "2147483648", "-2147483648"),
        ("s_flbit_i32_i64 s0, K", "0xffffffff", "-1"),
        ("s_movk_i32 s9, K", "40000", "-25536"),
        ("s_cmovk_i32 s9, K", "32768", "-32768"),
        ("s_addk_i32 s9, K", "65535", "-1"),
        ("s_mulk_i32 s9, K", "40000", "-25536"),
        ("s_cmpk_lt_i32 s9, K", "40000", "-25536"),
        ("v_mul_u32_u24 v0, K, v1", "-3", "16777213"),
        ("v_mul_hi_u32_u24 v0, K, v1", "0x1000193", "403"),
        ("v_mul_i32_i24 v0, K, v1", "10000000", "-6777216"),
        ("v_mul_f32 v0, K, v1", "2", "2.0"),
        ("v_add_f32 v0, K, v1", "-1", "-1.0"),
        ("v_cmp_lt_f32 vcc, K, v1", "255", "255.0"),
        ("v_madak_f32 v0, v1, v2, K", "3", "3.0"),
        ("v_madmk_f32 v0, v1, K, v2", "3", "3.0"),
        ("v_rcp_f64 v[0:1], K", "3", "3.0"),
        ("v_cvt_f32_f16 v0, K", "3", "3.0"),
    ] {
        for source in three_ways(line, value) {
            let found = misreadings(&source);
            assert!(matches!(&found[..], [message] if message.contains(becomes)), "{source}: {found:?}");
        }
    }
    for source in [
        "s_mov_b64 exec, ALL\nALL = -1",
        "s_mov_b64 exec, lit(-1)",
        "v_cvt_f32_f16 v0, K\nK = 0x40000000",
        "v_mul_f32 v0, -0x40400000, v1",
        "v_mul_f32 v0, 16777216, v1",
        "v_mad_f32 v0, v1, |2|, v2",
        "v_fma_f64 v[0:1], v[0:1], neg(2), v[0:1]",
        "v_div_scale_f32 v0, vcc, 1, v1, v2",
        "v_mad_u32_u24 v0, v1, -3, v2",
    ] {
        assert_eq!(misreadings(source).len(), 1, "{source}");
    }
}

#[test]
fn a_value_that_arrives_draws_none() {
    for (line, value) in [
        ("s_mov_b64 s[4:5], K", "0xffffff9c"),
        ("s_mov_b32 s4, K", "-100"),
        ("s_lshl_b64 s[0:1], s[0:1], K", "-100"),
        ("v_cmp_lt_i64 vcc, K, v[0:1]", "-100"),
        ("s_ashr_i64 s[0:1], K, s3", "0x7fffffff"),
        ("s_movk_i32 s4, K", "-32768"),
        ("s_cmpk_lt_u32 s9, K", "40000"),
        ("v_mul_i32_i24 v0, K, v1", "0xffffff9c"),
        ("v_mul_u32_u24 v0, K, v1", "16777215"),
        ("v_mul_f32 v0, K, v1", "0"),
        ("v_mul_f32 v0, K, v1", "0x800000"),
        ("v_rcp_f64 v[0:1], K", "0xbff80000"),
        ("v_cvt_f32_f16 v0, K", "0x3c00"),
    ] {
        for source in three_ways(line, value) {
            assert_eq!(misreadings(&source), [""; 0], "{source}");
        }
    }
    for source in [
        "ALL = -1\ns_mov_b64 exec, ALL",
        "v_cmp_lt_u64 vcc, -16, v[0:1]",
        "s_movk_i32 s4, 0xff9c",
        "v_mul_f32 v0, 0x2, v1",
        "v_cndmask_b32 v0, 0, -1, s[0:1]",
        "v_cndmask_b32 v0, 1, v1, vcc",
        "v_ldexp_f64 v[0:1], v[0:1], -3",
        "v_cmp_class_f32 s[0:1], v0, 3",
        "v_cvt_f32_i32 v0, 3",
        "v_mad_u32_u24 v0, v1, v2, -3",
        "s_mov_b64 s[0:1], elsewhere@rel32@lo-4",
    ] {
        let object = gpuas::Assembler::new(gpuas_tests::target(GFX600)).assemble("k.s", source).unwrap();
        assert!(object.warnings().is_empty(), "{source}");
    }
}

/// The bytes and the plain text are llvm-mc's.
#[test]
fn a_listing_says_what_the_hardware_reads() {
    for (hex, as_llvm, as_source) in [
        ("ff00427d9cffffff", "v_cmp_lt_i64_e32 vcc, 0xffffff9c, v[0:1]", "vcc, -0x64, "),
        ("82020010", "v_mul_f32_e32 v0, 2, v1", "v0, 0x2, "),
        ("c1020010", "v_mul_f32_e32 v0, -1, v1", "v0, 0xffffffff, "),
        ("c15e007e", "v_rcp_f64_e32 v[0:1], -1", "v[0:1], 0xffffffffffffffff"),
    ] {
        let (bytes, text) = (from_hex(hex), listing(GFX600, &from_hex(hex)).unwrap());
        assert_eq!(plain(GFX600, &bytes).unwrap().trim(), as_llvm);
        assert!(text.contains(as_source) && misreadings(&text).is_empty(), "{text}");
        assert_eq!(code(&text), bytes);
    }
}
