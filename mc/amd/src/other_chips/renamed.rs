//! Instructions under other names: those of other generations, and those of AMD's manual and CLRX.

use std::ops::Range;

use super::advice::END;
use crate::table::generation::{GFX6, GFX8, GFX9, GFX10};

pub(super) struct Renamed {
    /// A `*` stands for the same text in both.
    other: &'static str,
    own: &'static str,
    /// Why the name cannot simply be replaced, or nothing.
    pub difference: &'static str,
    pub generations: Range<u8>,
}

impl Renamed {
    pub fn own_name(&self, name: &str) -> Option<String> {
        // The rows for buffers serve the other kinds of memory too.
        let kind = ["flat_", "global_", "scratch_"].into_iter().find(|kind| name.starts_with(kind));
        if let Some(kind) = kind.filter(|_| self.other.starts_with("buffer_")) {
            return Some(self.own_name(&name.replacen(kind, "buffer_", 1))?.replacen("buffer_", kind, 1));
        }
        match self.other.split_once('*') {
            Some((start, end)) => Some(self.own.replace('*', name.strip_prefix(start)?.strip_suffix(end)?)),
            None => (self.other == name).then(|| self.own.into()),
        }
    }

    const fn on(self, generations: Range<u8>) -> Self {
        Self { generations, ..self }
    }
}

const fn same(other: &'static str, own: &'static str) -> Renamed {
    like(other, own, "")
}

const fn like(other: &'static str, own: &'static str, difference: &'static str) -> Renamed {
    Renamed { other, own, difference, generations: GFX6..GFX10 }
}

/// The other rows are for GCN and CDNA, as RDNA's tables have both names of an instruction.
const ALL: Range<u8> = GFX6..END;

const DWORDS: &str = "whose constant offset counts dwords, not bytes";
const CARRY: &str = "which also writes a carry mask, named after the destination";
const VALUE_FIRST: &str = "which takes the value first and the shift second";
const SHIFT_FIRST: &str = "which takes the shift first and the value second";
const FUSED: &str = "which rounds once";
const NANS: &str = "which may treat a NaN otherwise";

/// The first row that leads to one of the chip's mnemonics is used.
pub(super) const RENAMED: &[Renamed] = &[
    // Scalar ALU
    same("s_cmp_ne_*", "s_cmp_lg_*").on(ALL),
    same("s_cmpk_ne_*", "s_cmpk_lg_*"),
    same("s_and_not1_*", "s_andn2_*"),
    same("s_or_not1_*", "s_orn2_*"),
    same("s_cls_*", "s_flbit_*"),
    same("s_clz_i32_u*", "s_flbit_i32_b*"),
    same("s_ctz_*", "s_ff1_*"),
    same("s_add_co_ci_u32", "s_addc_u32"),
    same("s_sub_co_ci_u32", "s_subb_u32"),
    same("s_add_co_*", "s_add_*"),
    same("s_sub_co_*", "s_sub_*"),
    same("s_addk_co_i32", "s_addk_i32"),
    same("s_*_pc_i64", "s_*pc_b64"),
    same("s_rfe_i64", "s_rfe_b64"),
    // Scalar loads
    like("s_*load_b32", "s_*load_dword", DWORDS).on(GFX6..GFX8),
    same("s_*load_b32", "s_*load_dword"),
    like("s_*load_b64", "s_*load_dwordx2", DWORDS).on(GFX6..GFX8),
    same("s_*load_b64", "s_*load_dwordx2"),
    like("s_*load_b128", "s_*load_dwordx4", DWORDS).on(GFX6..GFX8),
    same("s_*load_b128", "s_*load_dwordx4"),
    like("s_*load_b256", "s_*load_dwordx8", DWORDS).on(GFX6..GFX8),
    same("s_*load_b256", "s_*load_dwordx8"),
    like("s_*load_b512", "s_*load_dwordx16", DWORDS).on(GFX6..GFX8),
    same("s_*load_b512", "s_*load_dwordx16"),
    // Vector ALU
    same("v_*_nc_u32", "v_*_u32").on(GFX9..GFX10),
    same("v_*_nc_i32", "v_*_i32").on(GFX9..GFX10),
    same("v_*_nc_u16", "v_*_u16"),
    same("v_*_nc_i16", "v_*_i16"),
    like("v_*_nc_u32", "v_*_u32", CARRY),
    like("v_*_nc_i32", "v_*_u32", CARRY),
    like("v_*_nc_u32", "v_*_i32", CARRY),
    like("v_*_nc_i32", "v_*_i32", CARRY),
    like("v_add_u32", "v_add_i32", CARRY),
    like("v_sub_u32", "v_sub_i32", CARRY),
    like("v_subrev_u32", "v_subrev_i32", CARRY),
    like("v_add_i32", "v_add_u32", CARRY),
    like("v_sub_i32", "v_sub_u32", CARRY),
    same("v_add_co_ci_u32", "v_addc_co_u32"),
    same("v_sub*_co_ci_u32", "v_subb*_co_u32"),
    same("v_add_co_ci_u32", "v_addc_u32"),
    same("v_sub*_co_ci_u32", "v_subb*_u32"),
    like("v_lshl_*", "v_lshlrev_*", SHIFT_FIRST).on(ALL),
    like("v_lshr_*", "v_lshrrev_*", SHIFT_FIRST).on(ALL),
    like("v_ashr_*", "v_ashrrev_*", SHIFT_FIRST).on(ALL),
    like("v_mac_f32", "v_fmac_f32", FUSED).on(ALL),
    like("v_mad_f32", "v_fma_f32", FUSED).on(ALL),
    like("v_madak_f32", "v_fmaak_f32", FUSED).on(ALL),
    like("v_madmk_f32", "v_fmamk_f32", FUSED).on(ALL),
    like("v_mad_mix*", "v_fma_mix*", FUSED).on(ALL),
    like("v_fma_mix*", "v_mad_mix*", "which rounds twice"),
    like("v_min_legacy_f32", "v_min_f32", NANS).on(ALL),
    like("v_max_legacy_f32", "v_max_f32", NANS).on(ALL),
    same("v_*_legacy_f16", "v_*_f16").on(GFX8..GFX9),
    same("v_*_legacy_u16", "v_*_u16").on(GFX8..GFX9),
    same("v_*_legacy_i16", "v_*_i16").on(GFX8..GFX9),
    like("v_*rev_b64", "v_*_b64", VALUE_FIRST),
    like("v_ashrrev_i64", "v_ashr_i64", VALUE_FIRST),
    like("v_fmac_f*", "v_fma_f*", "which needs the destination again as its third source"),
    like("v_fmaak_f32", "v_fma_f32", "which takes no literal"),
    like("v_fmamk_f32", "v_fma_f32", "which takes no literal"),
    like("v_*_num_f32", "v_*_f32", NANS).on(ALL),
    like("v_*_num_f64", "v_*_f64", NANS).on(ALL),
    like("v_*_num_f16", "v_*_f16", NANS).on(ALL),
    same("v_mul_dx9_zero_f32", "v_mul_legacy_f32"),
    same("v_cls_i32", "v_ffbh_i32"),
    same("v_clz_i32_u32", "v_ffbh_u32"),
    same("v_ctz_i32_b32", "v_ffbl_b32"),
    same("v_cvt_floor_i32_f32", "v_cvt_flr_i32_f32"),
    same("v_cvt_nearest_i32_f32", "v_cvt_rpi_i32_f32"),
    same("v_cvt_pk_norm_*", "v_cvt_pknorm_*"),
    same("v_cvt_pk_rtz_f16_f32", "v_cvt_pkrtz_f16_f32"),
    same("v_qsad_u8", "v_qsad_pk_u16_u8"),
    same("v_qsad_pk_u16_u8", "v_qsad_u8"),
    same("v_mqsad_u8", "v_mqsad_pk_u16_u8"),
    // Comparisons. Integers have `ne` and `t`; floats have `neq`, `lg` and `tru`.
    like("v_cmp*_ne_f32", "v_cmp*_neq_f32", "which is true for a NaN; with `lg` for `neq` it is false").on(ALL),
    like("v_cmp*_ne_f64", "v_cmp*_neq_f64", "which is true for a NaN; with `lg` for `neq` it is false").on(ALL),
    same("v_cmp_lg_*", "v_cmp_ne_*").on(ALL),
    same("v_cmpx_lg_*", "v_cmpx_ne_*").on(ALL),
    same("v_cmp_neq_*", "v_cmp_ne_*").on(ALL),
    same("v_cmpx_neq_*", "v_cmpx_ne_*").on(ALL),
    same("v_cmp_tru_*", "v_cmp_t_*"),
    same("v_cmpx_tru_*", "v_cmpx_t_*"),
    same("v_cmp_t_*", "v_cmp_tru_*"),
    like("v_cmpx_t_*", "v_cmpx_tru_*", "which writes a mask as well as `exec`"),
    // Data share
    same("ds_load_2addr_stride64_*", "ds_read2st64_*"),
    same("ds_load_2addr_*", "ds_read2_*"),
    same("ds_load_*", "ds_read_*"),
    same("ds_store_2addr_stride64_*", "ds_write2st64_*"),
    same("ds_store_2addr_*", "ds_write2_*"),
    same("ds_store_*", "ds_write_*"),
    same("ds_storexchg_2addr_stride64_*", "ds_wrxchg2st64_*"),
    same("ds_storexchg_2addr_*", "ds_wrxchg2_*"),
    same("ds_storexchg_*", "ds_wrxchg_*"),
    like("ds_cmpstore_*", "ds_cmpst_*", "which takes the value to compare first and the new value second").on(ALL),
    like("ds_cmpst_*", "ds_cmpstore_*", "which takes the new value first and the value to compare second").on(ALL),
    same("ds_subrev_*", "ds_rsub_*"),
    like("ds_min_num_*", "ds_min_*", NANS),
    like("ds_max_num_*", "ds_max_*", NANS),
    // Buffers
    like("buffer_wbinvl1*", "buffer_inv", "which takes a scope: `sc0` for the workgroup, `sc1` for the device"),
    like("buffer_invl2", "buffer_inv", "which takes a scope: `sc0 sc1` for the system"),
    like("buffer_inv", "buffer_wbinvl1_vol", "which has no scope"),
    like("buffer_load_lds_*", "buffer_load_*", "which goes to LDS if it has the modifier `lds`"),
    same("buffer_load_u8", "buffer_load_ubyte"),
    same("buffer_load_i8", "buffer_load_sbyte"),
    same("buffer_load_u16", "buffer_load_ushort"),
    same("buffer_load_i16", "buffer_load_sshort"),
    same("buffer_store_b8", "buffer_store_byte"),
    same("buffer_store_b16", "buffer_store_short"),
    same("buffer_*_b32", "buffer_*_dword"),
    same("buffer_*_b64", "buffer_*_dwordx2"),
    same("buffer_*_b96", "buffer_*_dwordx3"),
    same("buffer_*_b128", "buffer_*_dwordx4"),
    same("buffer_atomic_*_b32", "buffer_atomic_*"),
    same("buffer_atomic_*_b64", "buffer_atomic_*_x2"),
    same("buffer_atomic_*_u32", "buffer_atomic_*"),
    same("buffer_atomic_*_u64", "buffer_atomic_*_x2"),
    same("buffer_atomic_*_u32", "buffer_atomic_u*"),
    same("buffer_atomic_*_u64", "buffer_atomic_u*_x2"),
    same("buffer_atomic_*_i32", "buffer_atomic_s*"),
    same("buffer_atomic_*_i64", "buffer_atomic_s*_x2"),
    same("buffer_atomic_*_f32", "buffer_atomic_f*"),
    same("buffer_atomic_*_f64", "buffer_atomic_f*_x2"),
    like("buffer_atomic_*_num_f32", "buffer_atomic_f*", NANS),
    like("buffer_atomic_*_num_f64", "buffer_atomic_f*_x2", NANS),
    // Images and exports
    same("image_atomic_*_uint", "image_atomic_*"),
    same("image_atomic_*_uint", "image_atomic_u*"),
    same("image_atomic_*_int", "image_atomic_s*"),
    same("image_atomic_*_flt", "image_atomic_f*"),
    like("image_atomic_*_num_flt", "image_atomic_f*", NANS),
    same("export", "exp"),
];
