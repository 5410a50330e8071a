// sums[g] = the sum of the 64 values of workgroup g. The lanes hand sums to each other with DPP, so it needs no LDS.
.amdgcn_target "amdgcn-amd-amdhsa--gfx900:xnack-"

WAVE_SIZE = 64

// Adds the sum of another lane to each lane's own.
.macro add_from control:vararg
    s_nop 1                     // DPP cannot read what one of the last two instructions wrote
    v_add_f32 sum, sum, sum \control
.endm

.kernel reduce
    .param values, ptr
    .param sums, ptr
    .param n, u32
    .workgroup_size WAVE_SIZE
    .alias parameters, s[0:1]
    .alias group, s2
    .alias count, s3
    .alias from, s[4:5]
    .alias to, s[6:7]
    .alias lane, v0
    .alias offset_bytes, v1
    .alias sum, v2

    s_load_dwordx4 s[4:7], parameters, values
    s_load_dword count, parameters, n
    v_lshl_add_u32 v3, group, 6, lane
    v_lshlrev_b32 offset_bytes, 2, v3
    v_mov_b32 sum, 0                                // values past n count as zero
    s_waitcnt lgkmcnt(0)
    v_cmp_gt_u32 vcc, count, v3
    s_mov_b64 exec, vcc
    global_load_dword sum, offset_bytes, from
    s_mov_b64 exec, -1
    s_waitcnt vmcnt(0)

.irp distance, 1, 2, 4, 8
    add_from row_shr:\distance bound_ctrl:1         // a lane with no source adds zero
.endr
    add_from row_bcast:15 row_mask:0b1010           // the last lane of a row has its sum: row 0 to 1, and 2 to 3
    add_from row_bcast:31 row_mask:0b1100           // and the lower half to the upper

    s_lshl_b64 exec, 1, WAVE_SIZE - 1               // only the last lane stores
    v_lshlrev_b32 offset_bytes, 2, group
    global_store_dword offset_bytes, sum, to
    s_endpgm
.endkernel
