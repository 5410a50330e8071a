.amdgcn_target "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"
.kernel k
    .param out, ptr
    .param count, u32
    .param later, u32
    .workgroup_size 64
    .override scratch_bytes, 16
    .amdgpu_preload count
    v_accvgpr_write_b32 a4, s4
    global_store_dword v5, a4, s[2:3]
    s_endpgm
.endkernel
