//! What RDNA's instructions compute, beyond those that compilers use. The values are worked out from the vendor's definitions.

use crate::{LaneCase, gpuemu, numbers};

/// `v9` in each lane of one wave, after `lines` have run with the lane's number in `v0` and the sources in `v1` to `v3`.
#[track_caller]
fn lanes(cpu: &str, [a, b, c]: [u32; 3], lines: &str) -> Vec<u32> {
    let count = if cpu.contains("64+") { 64 } else { 32 };
    let start = format!(
        "s_load_dwordx2 s[4:5], s[0:1], 0; v_mov_b32 v1, {a}; v_mov_b32 v2, {b}; v_mov_b32 v3, {c}; v_mov_b32 v9, 0xaaaabbbb"
    );
    let end = "s_mov_b64 exec, -1; v_lshlrev_b32 v8, 2, v0; global_store_dword v8, v9, s[4:5]; s_endpgm";
    let source = format!(".cpu \"{cpu}\"; .hazards auto; {start}; {lines}; {end}");
    let run = gpuemu(&format!("-Wno-misread-constant --buffer 0=u32:0*{count} --print 0"), &source);
    run.text().split_whitespace().map(|value| value.parse().unwrap()).collect()
}

#[test]
fn halves_duals_and_new_arithmetic() {
    let bits = f32::to_bits;
    for (cpu, line, sources, result) in [
        ("gfx1030", "v_add_f16 v9, v1, v2", [0x3c00, 0x4000, 0], 0xaaaa_4200),
        ("gfx1100", "v_add_f16 v9.h, v1.h, v2.l", [0x3c00_0000, 0x4000, 0], 0x4200_bbbb),
        ("gfx1100", "v_fma_f16 v9.l, v1.h, -v2.l, v3.h", [0x4000_0000, 0x4200, 0x3c00_0000], 0xaaaa_c500),
        ("gfx1100", "v_mov_b32 v9, v3; v_fmac_f16 v9.h, v1.l, v2.l", [0x4000, 0x4000, 0x3c00_0007], 0x4500_0007),
        ("gfx1100", "v_swap_b16 v9.l, v1.h", [0x1234_5678, 0, 0], 0xaaaa_1234),
        ("gfx1100", "v_dual_mov_b32 v2, v1 :: v_dual_lshlrev_b32 v9, v2, v3", [9, 2, 5], 20),
        (
            "gfx1200",
            "v_dual_mov_b32 v6, 0 :: v_dual_fmamk_f32 v9, v1, 0x40400000, v2",
            [bits(2.0), bits(1.0), 0],
            bits(7.0),
        ),
        ("gfx1100", "v_dot4_i32_iu8 v9, v1, v2, v3 neg_lo:[1,0,0]", [0xff02, 0xff03, 300], 51),
        ("gfx1100", "v_maxmin_i32 v9, v1, v2, v3", [!0, 4, 3], 3),
        ("gfx1100", "v_fma_dx9_zero_f32 v9, v1, v2, v3", [0, bits(f32::INFINITY), bits(2.0)], bits(2.0)),
        ("gfx1100", "v_mov_b32 v9, 0; v_pk_fmac_f16 v9, 0x40004000, v1", [0x3c00_4000, 0, 0], 0x4000_4400),
        ("gfx1200", "v_maximum_f32 v9, v1, v2", [bits(1.0), 0x7fc0_0000, 0], 0x7fc0_0000),
        (
            "gfx1200",
            "s_mov_b32 s8, 2.0; s_fmaak_f32 s8, s8, s8, 0x40400000; v_s_sqrt_f32 s9, 4.0; s_mul_f32 s8, s8, s9; v_mov_b32 v9, s8",
            [0; 3],
            bits(14.0),
        ),
        ("gfx1150", "s_cmp_lt_f32 1.0, 2.0; s_cselect_b32 s8, 5, 6; v_mov_b32 v9, s8", [0; 3], 5),
    ] {
        assert_eq!(lanes(cpu, sources, line)[0], result, "{line}");
    }
}

#[test]
fn values_move_among_lanes() {
    let of_32: [LaneCase; 6] = [
        ("v_mov_b32 v9, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
        ("v_mov_b32 v9, v0 row_share:3", |lane| lane & 16 | 3),
        ("v_add3_u32 v9, v0, v0, 1 row_xmask:5", |lane| (lane ^ 5) + lane + 1),
        ("s_mov_b32 s8, 0x89abcdef; v_permlanex16_b32 v9, v0, s8, 0x01234567", |lane| lane ^ 31),
        ("s_mov_b32 exec_lo, 1; v_mov_b32 v9, v0 row_share:3 fi:1", |lane| if lane == 0 { 3 } else { 0xaaaa_bbbb }),
        ("s_mov_b32 vcc_hi, 7; v_cmp_gt_u32 vcc_lo, 4, v0; v_add_nc_u32 v9, vcc_lo, vcc_hi", |_| 22),
    ];
    let of_64: [LaneCase; 2] = [
        ("v_permlane64_b32 v9, v0", |lane| lane ^ 32),
        ("v_mov_b32 v4, 4 * 33; ds_bpermute_b32 v9, v4, v0", |lane| lane & 32 | 1),
    ];
    for (cpu, count, cases) in [("gfx1100", 32, &of_32[..]), ("gfx1100:wavefrontsize64+", 64, &of_64)] {
        for &(line, expected) in cases {
            assert_eq!(numbers(lanes(cpu, [0; 3], line)), numbers((0..count).map(expected)), "{line}");
        }
    }
}

/// Each byte of A holds its row, and each of B its column plus one. The places are those of AMD's matrix instruction calculator.
#[test]
fn matrix_results_are_laid_out_by_generation_and_wave() {
    let fill = "v_and_b32 v4, 15, v0; v_mul_lo_u32 v4, v4, 0x01010101; .rept 4, i; v_mov_b32 v[16 + \\i], v4; v_add_nc_u32 v[20 + \\i], 0x01010101, v4; .endr";
    let cases: [(&str, LaneCase); 5] = [
        ("gfx1100", ("v_wmma_i32_16x16x16_iu8 v[24:31], v[16:19], v[20:23], 0", |lane| 6 + lane / 16)),
        (
            "gfx1100:wavefrontsize64+",
            ("v_wmma_i32_16x16x16_iu8 v[24:27], v[16:19], v[20:23], 0", |lane| 12 + lane / 16),
        ),
        ("gfx1200", ("v_wmma_i32_16x16x16_iu8 v[24:31], v[16:17], v[20:21], 0", |lane| 3 + lane / 16 * 8)),
        (
            "gfx1200:wavefrontsize64+",
            ("v_wmma_i32_16x16x16_iu8 v[24:27], v16, v20, 0", |lane| 3 + lane / 32 * 4 + lane / 16 % 2 * 8),
        ),
        (
            "gfx1200",
            (
                ".rept 8, i; v_mov_b32 v[24 + \\i], 0; .endr; v_swmmac_i32_16x16x32_iu8 v[24:31], v[16:17], v[20:23], v1",
                |lane| 3 + lane / 16 * 8,
            ),
        ),
    ];
    for (cpu, (line, row)) in cases {
        let found = lanes(cpu, [0x4444_4444, 0, 0], &format!("{fill}; {line}; v_mov_b32 v9, v27"));
        let expected = (0..found.len() as u32).map(|lane| 16 * row(lane) * (lane % 16 + 1));
        assert_eq!(numbers(&found), numbers(expected), "{cpu}: {line}");
    }
}

#[test]
fn declared_registers_keep_to_the_banks_of_dual_issue() {
    let lines = ".register v a, b, c, d, e, f; v_mov_b32 a, 1; v_mov_b32 b, 2; v_mov_b32 c, 4; v_mov_b32 d, 8; \
        v_dual_mov_b32 e, a :: v_dual_add_nc_u32 f, c, d; v_dual_mov_b32 a, b :: v_dual_lshlrev_b32 c, e, f; \
        v_dual_mov_b32 b, d :: v_dual_add_nc_u32 e, c, a; v_add_nc_u32 v9, e, b";
    assert_eq!(lanes("gfx1100", [0; 3], lines)[0], 34);
}

#[test]
fn a_wait_for_a_barrier_needs_its_signal_and_a_load_its_own_counter() {
    gpuemu("", ".cpu gfx1200; s_barrier_wait -1; s_endpgm").fails(1, "has not signalled");
    let early = ".cpu gfx1200; s_load_b32 s4, s[0:1], 0; s_wait_dscnt 0; s_mov_b32 s5, s4; s_endpgm";
    gpuemu("--buffer 0=u32:0", early).fails(1, "s_wait_kmcnt 0");
}
