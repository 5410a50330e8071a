// y[i] = a * x[i] + y[i], for each i below n.
.amdgcn_target "amdgcn-amd-amdhsa--gfx600"
.kernel saxpy                   // starts with s[0:1] = the parameters, s2 = the workgroup, v0 = the work-item
    .param x, ptr
    .param y, ptr
    .param a, f32
    .param n, u32
    .workgroup_size 64
    .alias xs, s[4:7]           // buffer descriptors: address, length, format
    .alias ys, s[8:11]
    s_load_dwordx2 s[4:5], s[0:1], x/4          // scalar loads count in words
    s_load_dwordx2 s[8:9], s[0:1], y/4
    s_load_dwordx2 s[12:13], s[0:1], a/4        // a and n
    v_mad_u32_u24 v0, s2, 64, v0                // i
    v_lshlrev_b32 v0, 2, v0
    s_waitcnt lgkmcnt(0)
    s_lshl_b32 s6, s13, 2                       // the hardware drops accesses past n
    s_mov_b32 s7, 0x27fac                       // 32-bit floats
    s_mov_b64 s[10:11], s[6:7]
    buffer_load_dword v1, v0, xs, 0 offen
    buffer_load_dword v2, v0, ys, 0 offen
    s_waitcnt vmcnt(0)
    v_mac_f32 v2, s12, v1
    buffer_store_dword v2, v0, ys, 0 offen
    s_endpgm
.endkernel
