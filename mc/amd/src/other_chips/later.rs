//! The chips and instructions of later generations, as llvm-mc 22 knows them, so that they are refused by name.

/// By the low byte of `e_flags`.
#[rustfmt::skip]
const CHIPS: &[(u32, &str)] = &[
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"), (0x52, "gfx10-1-generic"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"), (0x3e, "gfx1034"), (0x3d, "gfx1035"),
    (0x45, "gfx1036"), (0x53, "gfx10-3-generic"),

    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x54, "gfx11-generic"),

    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"), (0x59, "gfx12-generic"),
];

pub fn chip_of_flags(flags: u32) -> Option<&'static str> {
    CHIPS.iter().find(|(number, _)| *number == flags & 0xff).map(|(_, name)| *name)
}

/// A `*` stands for any text. Newest first, so that a name is met before a wider pattern of an older generation.
pub(super) const BY_GENERATION: [(&str, &str); 3] = [
    (
        "GFX12",
        "buffer_atomic_cond_sub_u32 buffer_atomic_sub_clamp_u32 cluster_* tensor_*
         ds_atomic_* ds_bpermute_fi_b32 ds_bvh_stack_push* ds_cond_sub_* ds_direct_load ds_load_tr* ds_param_load
         ds_sub_clamp_* image_atomic_add_flt image_atomic_pk_* image_bvh8_* image_bvh_dual_*
         s_*load_b96 s_*load_i8 s_*load_i16 s_*load_u8 s_*load_u16 s_*prefetch_data* s_prefetch_inst*
         s_add_u64 s_sub_u64 s_mul_u64 s_*_nc_u64 s_add_pc_i64 s_call_i64 s_alloc_vgpr s_barrier_* s_get_barrier_state
         s_get_shader_cycles_u64 s_monitor_sleep s_set_vgpr_msb s_setprio_inc_wg s_sleep_var s_wait_alu s_wakeup_barrier
         v_*_nc_u64 v_mad_co_* v_mad_nc_* v_mad_u32 v_mul_u64 v_max_i64 v_max_u64 v_min_i64 v_min_u64
         v_add_max_* v_add_min_* v_*_num_f16 v_*_num_f32 v_maximum_* v_minimum_* v_maximumminimum_* v_minimummaximum_*
         v_maximum3_f16 v_minimum3_f16 v_fmaak_f64 v_fmamk_f64 v_perm_pk16_* v_permlane_* v_permlane*_var_b32
         v_s_* v_sat_pk4_* v_tanh_* v_fma_mix*_bf16 v_cos_bf16 v_exp_bf16 v_log_bf16 v_rcp_bf16 v_rsq_bf16
         v_sin_bf16 v_sqrt_bf16 v_cvt_*f16_*8 v_cvt_pk_*8_f16 v_cvt_sr_*8_f16 v_cvt_sr_pk_*",
    ),
    (
        "GFX11",
        "buffer_atomic_csub_u32 ds_*_gs_reg_rtn ds_bvh_stack_rtn_b32 ds_load_addtid_b32 ds_store_addtid_b32
         lds_direct_load lds_param_load s_*_not0_* s_and_not1_wrexec_b64 s_delay_alu s_pack_hl_b32_b16 s_sendmsg_rtn_*
         s_set_inst_prefetch_distance s_wait_event v_*_dx9_zero_f32 v_maxmin_* v_minmax_*
         v_and_b16 v_or_b16 v_xor_b16 v_not_b16 v_mov_b16 v_swap_b16 v_cndmask_b16 v_cvt_i32_i16 v_cvt_u32_u16
         v_cvt_pk_i16_f32 v_cvt_pk_u16_f32 v_cvt_pk_norm_*_f16 v_interp_p10_* v_interp_p2_*f16_f32 v_permlane64_b32",
    ),
    (
        "GFX10",
        "buffer_atomic_csub buffer_gl0_inv buffer_gl1_inv image_*_g16 image_bvh* image_msaa_load
         s_clause s_code_end s_denorm_mode s_get_waveid_in_workgroup s_gl1_inv s_inst_prefetch s_movrelsd_2_b32
         s_round_mode s_subvector_loop_* s_ttracedata_imm s_version s_wait_idle s_waitcnt_depctr
         v_*_nc_i16 v_*_nc_u16 v_fma_legacy_f32 v_fmac_legacy_f32 v_fmaak_f16 v_fmac_f16 v_fmamk_f16 v_illegal
         v_movrelsd_2_b32 v_permlane16_b32 v_permlanex16_b32 v_pipeflush v_swaprel_b32 v_xor3_b32",
    ),
];
