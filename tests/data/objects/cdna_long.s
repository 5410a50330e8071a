// cdna_block.s, spelt out for llvm-mc.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-"
.globl k
.type k, @function
.p2align 8
k:  s_load_dword s2, s[0:1], 0
    s_load_dword s3, s[0:1], 4
    s_load_dword s4, s[0:1], 8
    s_waitcnt lgkmcnt(0)
    s_branch .Lpreloaded
.p2align 8
.Lpreloaded:
    v_accvgpr_write_b32 a4, s4
    global_store_dword v5, a4, s[2:3]
    s_endpgm
.size k, . - k
.rodata
.p2align 6
.amdhsa_kernel k
    .amdhsa_next_free_vgpr 13
    .amdhsa_accum_offset 8
    .amdhsa_next_free_sgpr 6
    .amdhsa_private_segment_fixed_size 16
    .amdhsa_enable_private_segment 1
    .amdhsa_kernarg_size 16
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_user_sgpr_kernarg_preload_length 3
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.target: amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .args:
      - { .name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global }
      - { .name: count, .offset: 8, .size: 4, .value_kind: by_value }
      - { .name: later, .offset: 12, .size: 4, .value_kind: by_value }
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 16
    .wavefront_size: 64
    .sgpr_count: 12
    .vgpr_count: 13
    .agpr_count: 5
    .max_flat_workgroup_size: 64
    .reqd_workgroup_size: [64, 1, 1]
.end_amdgpu_metadata
