// loaded.s as a `.kernel` block, which must come to the same register settings.
.amdgcn_target "amdgcn-mesa-mesa3d--gfx601"
.amdgpu_lds flag, 4, 4
.amdgpu_lds tile, 1024, 16
.kernel main
    .override scratch_bytes, 16
    s_mov_b32 s4, SCRATCH_RSRC_DWORD0
    s_mov_b32 s5, SCRATCH_RSRC_DWORD1
    v_mov_b32 v4, flag@abs32@lo
    v_mov_b32 v5, tile@abs32@lo+8
    s_getpc_b64 s[6:7]
    s_add_u32 s6, s6, second@rel32@lo+4
    s_addc_u32 s7, s7, second@rel32@hi+12
    s_endpgm
.endkernel
.rodata
.p2align 4
first:  .long 0x11111111
second: .long 0x22222222
        .quad first
