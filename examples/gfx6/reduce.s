// sums[g] = the sum of the 256 values of workgroup g, by halving a table in local data share (LDS).
.amdgcn_target "amdgcn-amd-amdhsa--gfx600"
.amdhsa_code_object_version 4   // the newest that Debian 12's ROCm takes

GROUP_SIZE = 256
FLOAT_BUFFER = 0x27fac

// Fills s[first:first+3] with the descriptor of an array of floats.
.macro buffer first, pointer, bytes
    s_load_dwordx2 s[\first:\first+1], parameters, \pointer/4
    s_mov_b32 s[\first+2], \bytes
    s_mov_b32 s[\first+3], FLOAT_BUFFER
.endm

// Stores each active work-item's sum, and waits until the whole workgroup has.
.macro publish
    ds_write_b32 slot, sum offset:partial
    s_waitcnt lgkmcnt(0)
    s_barrier
.endm

.kernel reduce
    .param values, ptr
    .param sums, ptr
    .param n, u32
    .workgroup_size GROUP_SIZE
    .shared partial, 4 * GROUP_SIZE
    .alias parameters, s[0:1]
    .alias group, s2
    .alias item, v0
    .alias slot, v1
    .alias sum, v2
    .alias other, v3

    s_load_dword s3, parameters, n/4
    s_waitcnt lgkmcnt(0)
    s_lshl_b32 s3, s3, 2
    buffer 4, values, s3        // values past n read as zero
    buffer 8, sums, -1
    s_mov_b32 m0, -1            // m0 limits LDS addresses
    s_mul_i32 s3, group, 4 * GROUP_SIZE
    v_lshlrev_b32 slot, 2, item
    v_add_i32 other, vcc, s3, slot
    s_waitcnt lgkmcnt(0)
    buffer_load_dword sum, other, s[4:7], 0 offen
    s_waitcnt vmcnt(0)
    publish

.irp half, 128, 64, 32, 16, 8, 4, 2, 1
    v_cmpx_gt_u32 vcc, \half, item              // the upper half drops out
    ds_read_b32 other, slot offset:partial + 4 * \half
    s_waitcnt lgkmcnt(0)
    v_add_f32 sum, sum, other
  .if \half > 1
    publish
  .endif
.endr

    s_lshl_b32 s3, group, 2                     // only work-item 0 is left
    buffer_store_dword sum, off, s[8:11], s3
    s_endpgm
.endkernel
