//! Advice on what to write instead of a word that only other chips have. A `*` matches any text.

use std::ops::Range;

use crate::table::generation::{CDNA1, CDNA2, CDNA3, GFX6, GFX7, GFX8, GFX9, GFX10, GFX11, GFX12};

pub(super) const END: u8 = u8::MAX;

/// The generations for which it holds (the accelerators come before GFX10), the words, and the advice. The first that fits is given.
pub(super) type Table = &'static [(Range<u8>, &'static str, &'static str)];

pub(super) const LACKING: Table = &[
    (
        GFX6..GFX7,
        "flat_load_* flat_store_* flat_atomic_*",
        "FLAT instructions start with GFX7; use a buffer instruction with `addr64`",
    ),
    (GFX6..GFX7, "global_*", "global instructions start with GFX9; use a buffer instruction with `addr64`"),
    (
        GFX7..GFX9,
        "global_*",
        "global instructions start with GFX9; use a `flat_` one, with the whole address in a register pair",
    ),
    (GFX6..GFX9, "scratch_*", "scratch instructions start with GFX9; use a buffer instruction"),
    (
        GFX6..GFX8,
        "v_*_dpp row_* quad_perm wave_*",
        "DPP starts with GFX8; `ds_swizzle_b32` exchanges values between lanes",
    ),
    (
        GFX6..GFX8,
        "v_*_sdwa dst_sel src*_sel",
        "SDWA starts with GFX8; `v_bfe_u32` and `v_bfi_b32` move parts of a register",
    ),
    (GFX8..GFX9, "op_sel", "`op_sel` starts with GFX9; SDWA selects the halves of a register"),
    (GFX6..GFX9, "v_pk_*", "packed arithmetic starts with GFX9; work on one half at a time"),
    (GFX9..CDNA2, "v_pk_*_f32 v_pk_mov_b32", "packed floats start with gfx90a; write an instruction for each register"),
    (GFX6..CDNA1, "v_dot*", "dot products need gfx906 or an accelerator; multiply and add one pair at a time"),
    (
        GFX6..CDNA1,
        "v_mfma_* v_smfmac_* v_accvgpr_*",
        "matrix instructions start with gfx908; multiply and add one value at a time",
    ),
    (
        CDNA1..GFX10,
        "v_mfma_* v_smfmac_*",
        "each accelerator has its own shapes; `gpuas --reference` lists those of this one",
    ),
    (GFX6..GFX11, "v_wmma_* v_swmmac_*", "WMMA starts with GFX11; the accelerators have `v_mfma_` instructions"),
    (
        CDNA1..CDNA2,
        "v_accvgpr_mov_b32",
        "copy through a vector register, with `v_accvgpr_read_b32` and `v_accvgpr_write_b32`",
    ),
    (GFX6..CDNA3, "v_mov_b64", "use `v_mov_b32` for each half"),
    (GFX6..CDNA3, "v_lshl_add_u64", "shift, then add the halves with a carry"),
    (
        GFX6..GFX9,
        "v_add3_u32 v_lshl_add_u32 v_add_lshl_u32 v_lshl_or_b32 v_and_or_b32 v_or3_b32 v_xad_u32",
        "these start with GFX9; write the two steps one after the other",
    ),
    (GFX6..CDNA1, "v_xnor_b32", "use `v_xor_b32`, and then `v_not_b32`"),
    (GFX6..GFX9, "s_mul_hi_*", "use `v_mul_hi_u32` or `v_mul_hi_i32`, and then `v_readfirstlane_b32`"),
    (GFX6..GFX9, "s_call_b64", "use `s_getpc_b64`, add the distance, and call with `s_swappc_b64`"),
    (GFX9..GFX10, "v_movrel*", "index vector registers with `s_set_gpr_idx_on`, `v_mov_b32` and `s_set_gpr_idx_off`"),
    (GFX6..GFX8, "s_set_gpr_idx_*", "index vector registers with `v_movrels_b32` and `v_movreld_b32`"),
    (GFX8..END, "v_cmps*", "use `v_cmp_`, which signals an invalid operation if the instruction has `clamp`"),
    (GFX8..END, "addr64", "`addr64` ends with GFX7; use a `flat_` or `global_` instruction"),
    (GFX9..GFX11, "tba* tma*", "read the trap addresses with `s_getreg_b32`, as in `hwreg(HW_REG_TBA_LO)`"),
    (CDNA3..GFX10, "image_*", "from CDNA3 on there are no images; use a buffer or global instruction"),
    (
        CDNA2..GFX10,
        "exp v_interp_* image_sample_* image_gather* gds *lds_direct",
        "from CDNA2 on, the accelerators have nothing for graphics",
    ),
    (GFX6..GFX11, "v_dual_*", "dual issue starts with GFX11"),
    (GFX6..GFX8, "s_store_* s_buffer_store_*", "scalar stores start with GFX8; use a buffer store"),
    (GFX6..GFX10, "s_*_saveexec_b32 s_*_wrexec_b32", "waves of 32 lanes start with GFX10; here a mask has 64 bits"),
    (
        GFX6..GFX10,
        "s_wait_*cnt s_waitcnt_*cnt",
        "this chip waits with `s_waitcnt`, whose counters are `vmcnt`, `expcnt` and `lgkmcnt`",
    ),
    (GFX6..GFX12, "s_*_f16 s_*_f32 s_cvt_*", "scalar float instructions start with gfx1150"),
    (GFX6..GFX9, "*_d16*", "load into a whole register, and move the half with a vector instruction"),
    (
        CDNA3..GFX10,
        "glc slc scc",
        "CDNA3 has `sc0` and `sc1` for the scope and `nt` for non-temporal; an atomic returns its value with `sc0`",
    ),
    (GFX6..CDNA3, "sc0 sc1 nt", "before CDNA3 there are `glc` and `slc`; an atomic returns its value with `glc`"),
    // RDNA
    (
        GFX10..END,
        "v_mfma_* v_smfmac_* v_accvgpr_*",
        "only the accelerators have these; from GFX11 on there is `v_wmma_`",
    ),
    (GFX11..GFX12, "v_swmmac_*", "sparse matrices start with GFX12"),
    (
        GFX10..END,
        "v_mov_b64 v_pk_*_f32 v_pk_mov_b32",
        "only the accelerators have these; write an instruction for each register",
    ),
    (GFX10..END, "s_set_gpr_idx_*", "index vector registers with `v_movrels_b32` and `v_movreld_b32`"),
    (GFX10..END, "row_bcast wave_*", "DPP stays within a row of 16 lanes; `v_permlanex16_b32` reaches the other row"),
    (GFX6..GFX10, "dpp8 row_share row_xmask", "these lane controls start with GFX10"),
    (
        GFX10..END,
        "flat_scratch*",
        "from GFX10 on the address of scratch is a hardware register, as in `hwreg(HW_REG_FLAT_SCR_LO)`",
    ),
    (
        GFX10..END,
        "s_store_* s_buffer_store_* s_*atomic_*",
        "scalar stores and atomics end with RDNA1; use a global or buffer instruction",
    ),
    (GFX11..END, "v_*_sdwa dst_sel src*_sel", "SDWA ends with GFX10; `v1.l` and `v1.h` name the halves of a register"),
    (
        GFX11..END,
        "v_interp_p1* v_interp_mov_*",
        "from GFX11 on, load the parameters with `lds_param_load`, and then use `v_interp_p10_f32`",
    ),
    (
        GFX11..END,
        "s_memtime s_memrealtime",
        "read `HW_REG_SHADER_CYCLES`, or ask with `s_sendmsg_rtn_b64` for `MSG_RTN_GET_REALTIME`",
    ),
    (GFX10..GFX12, "s_wait_*cnt", "this chip waits with `s_waitcnt`, and for stores with `s_waitcnt_vscnt null, 0`"),
    (GFX12..END, "s_waitcnt_*cnt", "GFX12 has a wait for each counter, such as `s_wait_loadcnt` and `s_wait_storecnt`"),
    (GFX6..GFX12, "s_barrier_*", "before GFX12, `s_barrier` both signals and waits"),
    (GFX12..END, "s_barrier", "GFX12 splits it into `s_barrier_signal -1` and `s_barrier_wait -1`"),
    (
        GFX10..GFX12,
        "buffer_wbinvl1* buffer_inv global_inv",
        "use `buffer_gl0_inv`, and for the whole device also `buffer_gl1_inv`",
    ),
    (
        GFX12..END,
        "buffer_wbinvl1* buffer_inv buffer_gl*_inv",
        "use `global_inv` with a scope, such as `scope:SCOPE_DEV`",
    ),
    (GFX12..END, "s_cmpk_*", "use `s_cmp_` with a literal"),
    (GFX12..END, "glc slc dlc", CACHING_ON_GFX12),
    (GFX12..END, "gds ds_gws_* ds_ordered_count", "GFX12 has no global data share"),
];

const CACHING_ON_GFX12: &str = "GFX12 has `th:` and `scope:`; an atomic returns its value with `th:TH_ATOMIC_RETURN`";

/// For a mnemonic that the chip has, with the operands that it takes elsewhere.
pub(super) const CHANGED: Table = &[
    (
        GFX9..GFX10,
        "v_add_u32 v_sub_u32 v_subrev_u32 v_add_i32 v_sub_i32",
        "from GFX9 on this has no carry; the instructions with one end in `_co_u32`",
    ),
    (
        GFX8..GFX9,
        "v_add_u32 v_sub_u32 v_subrev_u32",
        "on GFX8 this also writes a carry mask, such as `vcc`, named after the destination",
    ),
    (
        GFX6..GFX8,
        "v_add_i32 v_sub_i32",
        "before GFX8 this also writes a carry mask, such as `vcc`, named after the destination",
    ),
    (CDNA1..CDNA2, "v_mfma_*", "on gfx908 the addend and the result must be accumulator registers"),
    (GFX7..GFX9, "flat_*", "before GFX9 a FLAT instruction has no offset; add it to the address"),
    (GFX10..END, "v_cmpx_*", "from GFX10 on this writes only `exec`, and names no mask"),
    (GFX10..END, "v_add_u32 v_sub_u32 v_subrev_u32", "this has no carry; the instructions with one end in `_co_u32`"),
];

/// For a modifier that the chip has, on a line that cannot take it.
pub(super) const MISPLACED: Table = &[
    (
        GFX8..GFX10,
        "row_* quad_perm wave_* bank_mask bound_ctrl",
        "DPP takes a 32-bit encoding whose sources are vector registers, and one lane control",
    ),
    (
        GFX8..GFX10,
        "dst_sel dst_unused src*_sel",
        "SDWA takes a 32-bit encoding, with no literal and no operand of 64 bits",
    ),
    (GFX9..GFX10, "-", "only a float operand takes a sign; packed instructions have `neg_lo` and `neg_hi`"),
    (CDNA3..GFX10, "glc slc scc", "CDNA3 has `sc0` and `sc1` for the scope and `nt` for non-temporal"),
    (GFX6..CDNA3, "sc0 sc1 nt", "before CDNA3 there are `glc` and `slc`"),
    (
        GFX10..END,
        "row_* quad_perm dpp8 bank_mask bound_ctrl",
        "DPP takes a vector register as the first source, and one lane control",
    ),
    (GFX10..END, "-", "only a float operand takes a sign; packed instructions have `neg_lo` and `neg_hi`"),
    (GFX12..END, "glc slc dlc", CACHING_ON_GFX12),
];
