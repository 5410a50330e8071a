//! What AMD's instructions compute, beyond those that compilers use. The values are worked out from the vendor's definitions.

use crate::{LaneCase, gpuemu, numbers};

/// `v9` in each lane, after `lines` have run with the lane's number in `v0` and the sources in `v1` to `v3`.
#[track_caller]
fn lanes(cpu: &str, sources: [u32; 3], lines: &str) -> Vec<u32> {
    let [a, b, c] = sources;
    let start = format!(
        ".cpu {cpu}; .hazards auto; s_load_dwordx4 s[4:7], s[0:1], 0; v_mov_b32 v1, {a}; v_mov_b32 v2, {b}; v_mov_b32 v3, {c}; v_mov_b32 v9, 0xaaaabbbb"
    );
    let end = "s_mov_b64 exec, -1; v_lshlrev_b32 v8, 2, v0; global_store_dword v8, v9, s[4:5]; s_endpgm";
    let run = gpuemu(
        "-Wno-misread-constant --buffer 0=u32:0*64 --buffer 1=u8:0..256 --print 0",
        &format!("{start}; {lines}; {end}"),
    );
    run.text().split_whitespace().map(|value| value.parse().unwrap()).collect()
}

#[test]
fn parts_halves_and_packed_values() {
    let bits = f32::to_bits;
    for (cpu, line, sources, result) in [
        (
            "gfx900",
            "v_add_u32_sdwa v9, sext(v1), v2 dst_sel:BYTE_1 src0_sel:BYTE_2 src1_sel:WORD_0",
            [0x00ff_0000, 5, 0],
            0xaaaa_04bb,
        ),
        ("gfx900", "v_mov_b32_sdwa v9, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT", [0x80, 0, 0], 0xffff_8000),
        ("gfx900", "v_add_u32 v9, v1, v2 clamp", [!1, 5, 0], !0),
        ("gfx900", "v_add_f16 v9, v1, v2", [0x3c00, 0x4000, 0], 0x4200),
        ("gfx900", "v_fma_f16 v9, v1, -v2, 1.0 op_sel:[1,0,0,1]", [0x4000_0000, 0x4200, 0], 0xc500_bbbb),
        (
            "gfx900",
            "v_pk_add_f16 v9, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] neg_hi:[0,1]",
            [0x4000_3c00, 0x4400_4200, 0],
            0xc200_4500,
        ),
        ("gfx900", "v_pk_sub_i16 v9, v1, v2 clamp", [0x8000_0005, 0x0001_0007, 0], 0x8000_fffe),
        ("gfx900", "v_pk_lshlrev_b16 v9, v1, v2", [0x0004_0001, 0x0003_0003, 0], 0x0030_0006),
        (
            "gfx900",
            "v_mad_mix_f32 v9, v1, v2, |v3| op_sel:[1,0,0] op_sel_hi:[1,0,1]",
            [0x4000_0000, bits(1.5), 0xbc00],
            bits(4.0),
        ),
        ("gfx906", "v_fma_mixhi_f16 v9, v1, v2, v3", [bits(2.0), bits(1.5), bits(1.0)], 0x4400_bbbb),
        ("gfx906", "v_dot4_i32_i8 v9, v1, v2, v3", [0xff02_0304, 0x0501_0101, 100], 104),
        ("gfx906", "v_dot2_f32_f16 v9, v1, v2, v3", [0x4000_3c00, 0x4400_4200, bits(0.5)], bits(11.5)),
        ("gfx908", "v_mov_b32 v9, 1; v_dot8c_i32_i4 v9, v1, v2", [0xf2, 0x33, 0], 4),
        ("gfx900", "v_msad_u8 v9, v1, v2, v3", [0x0102_0304, 0x0400_0001, 10], 16),
        ("gfx900", "v_cvt_pkrtz_f16_f32 v9, v1, v2", [bits(1.0009), bits(1e9), 0], 0x7bff_3c00),
        ("gfx900", "v_cvt_f16_f32 v9, v1", [bits(6e-8), 0, 0], 1),
        ("gfx900", "v_cubeid_f32 v9, v1, v2, v3", [bits(1.0), bits(-3.0), bits(2.0)], bits(3.0)),
        ("gfx900", "v_mul_legacy_f32 v9, v1, v2", [0, bits(f32::INFINITY), 0], 0),
        ("gfx942", "v_cvt_f32_fp8 v9, v1", [0x48, 0, 0], bits(2.0)),
        ("gfx950", "v_cvt_f32_fp8 v9, v1", [0x48, 0, 0], bits(4.0)),
        ("gfx942", "v_cvt_pk_bf8_f32 v9, v1, v2 op_sel:[0,0,1]", [bits(1.0), bits(-3.0), 0], 0xc640_bbbb),
        ("gfx950", "v_cvt_pk_bf16_f32 v9, v1, v2", [0x3f80_8000, 0x3f81_8000, 0], 0x3f82_3f80),
        ("gfx950", "v_bitop3_b32 v9, v1, v2, v3 bitop3:0x1e", [0xf0, 0xcc, 0xaa], 0x1e),
        (
            "gfx900",
            "s_bfe_i32 s8, 0xf50, 4; s_quadmask_b32 s8, 0x10f0; s_wqm_b32 s9, s8; v_mov_b32 v9, s9",
            [0; 3],
            0xf,
        ),
    ] {
        assert_eq!(lanes(cpu, sources, line)[0], result, "{line}");
    }
}

#[test]
fn the_modes_round_flush_and_scale() {
    let (one, tiny) = (1_f32.to_bits(), 1e-10_f32.to_bits());
    for (mode, line, sources, result) in [
        (0x001, "v_add_f32 v9, v1, v2", [one, tiny, 0], one + 1),
        (0x002, "v_sub_f32 v9, v1, v2", [one, tiny, 0], one - 1),
        (0x002, "v_sub_f32 v9, v1, v1", [one, 0, 0], 1 << 31),
        (0x003, "v_cvt_f32_u32 v9, v1", [!0, 0, 0], 0x4f7f_ffff),
        (
            0x004,
            "v_cvt_f64_f32 v[4:5], v1; v_mul_f64 v[6:7], v[4:5], v[4:5]; v_fma_f64 v[9:10], v[6:7], 1.0, 1.0",
            [tiny, 0, 0],
            1,
        ),
        (0x000, "v_mul_f32 v9, 0.5, v1", [0x0080_0000, 0, 0], 0),
        (0x030, "v_mul_f32 v9, 0.5, v1", [0x0080_0000, 0, 0], 0x0040_0000),
        (0x000, "v_add_f32 v9, v1, v1 mul:4", [one, 0, 0], 8_f32.to_bits()),
        (0x200, "v_add_f32 v9, v1, v1 mul:4", [one, 0, 0], 2_f32.to_bits()),
        (0x100, "v_add_f32 v9, v1, v1 clamp", [0x7fc0_0000, 0, 0], 0),
    ] {
        assert_eq!(
            lanes("gfx900", sources, &format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), {mode}; {line}"))[0],
            result,
            "{line}"
        );
    }
}

#[test]
fn lanes_take_from_each_other() {
    const KEPT: u32 = 0xaaaa_bbbb;
    let cases: [LaneCase; 12] = [
        ("v_mov_b32 v9, v0 quad_perm:[1,0,3,2]", |lane| lane ^ 1),
        ("v_mov_b32 v9, v0 row_shl:3", |lane| if lane % 16 < 13 { lane + 3 } else { KEPT }),
        ("v_mov_b32 v9, v0 row_shr:3 bound_ctrl:1", |lane| if lane % 16 < 3 { 0 } else { lane - 3 }),
        ("v_mov_b32 v9, v0 row_ror:1 bank_mask:1 row_mask:2", |lane| {
            [KEPT, 31, 16, 17, 18, KEPT][lane.clamp(15, 20) as usize - 15]
        }),
        ("v_mov_b32 v9, v0 wave_rol:1", |lane| (lane + 1) % 64),
        ("v_mov_b32 v9, v0 row_half_mirror", |lane| lane / 8 * 8 + 7 - lane % 8),
        ("v_mov_b32 v9, v0 row_newbcast:5", |lane| lane / 16 * 16 + 5),
        ("s_mov_b32 exec_lo, 0; v_mov_b32 v9, v0 wave_shr:1", |lane| if lane > 32 { lane - 1 } else { KEPT }),
        ("ds_swizzle_b32 v9, v0 offset:swizzle(SWAP, 16)", |lane| lane ^ 16),
        ("v_lshl_add_u32 v4, v0, 2, 4; ds_permute_b32 v9, v4, v0", |lane| (lane + 63) % 64),
        ("v_mov_b32 v4, v0; v_permlane32_swap_b32 v9, v4", |lane| lane.checked_sub(32).unwrap_or(KEPT)),
        ("v_mov_b32 v5, v0; s_set_gpr_idx_on 4, gpr_idx(SRC0); v_mov_b32 v9, v1; s_set_gpr_idx_off", |lane| lane),
    ];
    for (line, expected) in cases {
        assert_eq!(lanes("gfx950", [0; 3], line), (0..64).map(expected).collect::<Vec<_>>(), "{line}");
    }
}

#[test]
fn buffers_have_bounds_and_formats_and_flat_addresses_reach_lds() {
    let descriptor = "s_mov_b64 s[8:9], s[6:7]; s_mov_b32 s10, 16; s_mov_b32 s11, 0x27fac; v_lshlrev_b32 v4, 2, v0";
    let cases: [LaneCase; 6] = [
        ("buffer_load_dwordx2 v[8:9], v4, s[8:11], 0 offen", |lane| {
            if lane < 3 { 0x0706_0504 + lane * 0x0404_0404 } else { 0 }
        }),
        ("buffer_load_sbyte_d16_hi v9, off, s[8:11], 0 offset:3", |_| 0x0003_bbbb),
        ("tbuffer_load_format_xy v[8:9], off, s[8:11], 4 format:[BUF_DATA_FORMAT_8_8,BUF_NUM_FORMAT_USCALED]", |_| {
            5_f32.to_bits()
        }),
        ("s_mov_b32 m0, 0; buffer_load_ubyte v0, s[8:11], 0 offen lds; ds_read_b32 v9, v4", |lane| {
            if lane < 16 { lane } else { 0 }
        }),
        (
            "s_mov_b64 s[12:13], src_shared_base; v_mov_b32 v5, s13; flat_store_dword v[4:5], v0; ds_read_b32 v9, v4",
            |lane| lane,
        ),
        ("v_mov_b32 v4, 0; ds_write_b32 v4, v4; v_mov_b32 v5, 1.0; ds_add_rtn_f32 v9, v4, v5", |lane| {
            (lane as f32).to_bits()
        }),
    ];
    for (line, expected) in cases {
        assert_eq!(
            lanes("gfx900", [0; 3], &format!("{descriptor}; {line}")),
            (0..64).map(expected).collect::<Vec<_>>(),
            "{line}"
        );
    }
}

/// With each lane's number in A and in B, an item of D tells which lanes it comes from. The layouts are the vendor's.
#[test]
fn matrix_results_are_laid_out_by_block_row_and_column() {
    let cases: [LaneCase; 4] = [
        ("v_mfma_f32_4x4x1_16b_f32 a[0:3], v1, v1, 0; v_accvgpr_read_b32 v9, a2", |lane| (lane / 4 * 4 + 2) * lane),
        ("v_mfma_f32_4x4x1_16b_f32 a[0:3], v1, v1, 0 cbsz:4 abid:1 blgp:1; v_accvgpr_read_b32 v9, a2", |lane| {
            6 * (lane % 32)
        }),
        ("v_mfma_f32_32x32x1_2b_f32 a[0:31], v1, v1, 1.0; v_accvgpr_read_b32 v9, a21", |lane| {
            (41 + lane / 32 * 4) * (32 + lane % 32) + 1
        }),
        ("v_mfma_f32_16x16x4_f32 a[0:3], v1, v1, 0; v_accvgpr_read_b32 v9, a1", |lane| {
            (0..4).map(|k| (lane / 16 * 4 + 1 + 16 * k) * (lane % 16 + 16 * k)).sum()
        }),
    ];
    for (line, expected) in cases {
        let found = lanes("gfx942", [0; 3], &format!("v_cvt_f32_u32 v1, v0; {line}; v_cvt_u32_f32 v9, v9"));
        assert_eq!(numbers(found), numbers((0..64).map(expected)), "{line}");
    }
}
