//! The flags and instructions of gfx1250 and gfx1251, as llvm-mc 22 knows them, so that they are refused by name.

/// By the low byte of `e_flags`.
#[rustfmt::skip]
const CHIPS: &[(u32, &str)] = &[
        (0x49, "gfx1250"), (0x5a, "gfx1251"),
];

pub fn chip_of_flags(flags: u32) -> Option<&'static str> {
    CHIPS.iter().find(|(number, _)| *number == flags & 0xff).map(|(_, name)| *name)
}

/// The mnemonics of gfx1250 that no supported chip has. A `*` matches any text.
pub(super) const MNEMONICS: &str = "cluster_* tensor_* ds_atomic_* ds_load_tr*
    s_add_pc_i64 s_call_i64 s_get_shader_cycles_u64 s_monitor_sleep s_set_vgpr_msb s_setprio_inc_wg s_wakeup_barrier
    v_*_nc_u64 v_mad_nc_* v_mad_u32 v_mul_u64 v_max_i64 v_max_u64 v_min_i64 v_min_u64 v_add_max_* v_add_min_*
    v_fmaak_f64 v_fmamk_f64 v_perm_pk16_* v_permlane_* v_sat_pk4_* v_tanh_* v_fma_mix*_bf16 v_cos_bf16 v_exp_bf16
    v_log_bf16 v_rcp_bf16 v_rsq_bf16 v_sin_bf16 v_sqrt_bf16 v_cvt_*f16_*8 v_cvt_pk_*8_f16 v_cvt_sr_*8_f16 v_cvt_sr_pk_*";
