// Fills a buffer with one value, a word for each thread. For AMD GFX6.
.cpu gfx600
.include "buffer.inc"

.kernel clear
.param destination, ptr
.param value, u32
.workgroup_size 64
    s_load_dwordx2 s[4:5], s[0:1], destination / 4
    s_load_dword s3, s[0:1], value / 4
    buffer_descriptor s6, s7
    s_lshl_b32 s2, s2, 6
    v_add_i32 v0, vcc, s2, v0
    v_lshlrev_b32 v0, 2, v0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v1, s3
store:
    buffer_store_dword v1, v0, s[4:7], 0 offen
    s_endpgm
.endkernel
