// Descriptors that set every field between them, metadata of every type, and what a linker must patch.
.amdgcn_target "amdgcn-amd-amdhsa--gfx601"
.amdhsa_code_object_version 5
.globl first, second, counter, limit
.protected second, limit
.weak optional
.comm common, 12, 3
.macro address symbol, kind, offset=0
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, \symbol@\kind@lo+4+\offset
    s_addc_u32 s5, s5, \symbol@\kind@hi+12+\offset
.endm
.p2align 8
.type first, @function
first:
    v_mov_b32 v12, s20
    address helper, rel32
    address pointers, rel32, 8
    address limit, rel32
    address counter, gotpcrel32
    address optional, gotpcrel32
    address common, gotpcrel32
    address __init_array_start, gotpcrel32
    address __init_array_end, gotpcrel32
    s_endpgm
.size first, . - first
.p2align 8
.type second, @function
second:
    s_endpgm
.size second, . - second
.section .text.helper,"ax",@progbits
.p2align 2
helper:
    s_setpc_b64 s[30:31]
.section .data.rel.ro,"aw",@progbits
.p2align 3
pointers: .quad helper, counter + 4, limit
.section .init_array.5,"aw",@init_array
.p2align 3
.quad helper
.data
counter: .long .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_stepping
.rodata
limit: .long max(3, 9, 4), or(1, 4), alignto(13, 8), totalnumvgprs(0, 7), extrasgprs(1, 0, 0), extrasgprs(0, 1, 0)
.irp count, 0, 3, 48, 49, 56, 57, 64, 72, 80, 81, 100
    .long occupancy(10, 4, 256, 5, 10, \count, 0), occupancy(10, 4, 256, 5, 9, 0, \count)
.endr
.p2align 6
.amdhsa_kernel first
    .amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
    .amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
    .amdhsa_group_segment_fixed_size 1000
    .amdhsa_kernarg_size 1008
    .amdhsa_uses_dynamic_stack 1
    .amdhsa_system_sgpr_workgroup_id_x 0
    .amdhsa_system_sgpr_workgroup_id_z 1
    .amdhsa_system_sgpr_workgroup_info 1
    .amdhsa_system_vgpr_workitem_id 1
    .amdhsa_float_round_mode_32 1
    .amdhsa_float_denorm_mode_32 1
    .amdhsa_float_denorm_mode_16_64 2
    .amdhsa_dx10_clamp 0
    .amdhsa_exception_fp_denorm_src 1
    .amdhsa_exception_fp_ieee_overflow 1
    .amdhsa_exception_fp_ieee_underflow 1
    .amdhsa_exception_fp_ieee_inexact 1
    .amdhsa_user_sgpr_private_segment_buffer 1
    .amdhsa_user_sgpr_dispatch_ptr 1
    .amdhsa_user_sgpr_queue_ptr 1
    .amdhsa_user_sgpr_dispatch_id 1
    .amdhsa_user_sgpr_private_segment_size 1
.end_amdhsa_kernel
.amdhsa_kernel second
    .amdhsa_next_free_vgpr late * 2
    .amdhsa_next_free_sgpr late
    .amdhsa_user_sgpr_count 16
    .amdhsa_reserve_vcc 0
    .amdhsa_group_segment_fixed_size 1000
    .amdhsa_private_segment_fixed_size 1004
    .amdhsa_system_sgpr_private_segment_wavefront_offset 1
    .amdhsa_system_sgpr_workgroup_id_x 0
    .amdhsa_system_sgpr_workgroup_id_y 1
    .amdhsa_system_sgpr_workgroup_info 1
    .amdhsa_ieee_mode 0
    .amdhsa_float_round_mode_32 1
    .amdhsa_float_round_mode_16_64 2
    .amdhsa_float_denorm_mode_16_64 2
    .amdhsa_exception_fp_ieee_invalid_op 1
    .amdhsa_exception_fp_denorm_src 1
    .amdhsa_exception_fp_ieee_div_zero 1
    .amdhsa_exception_fp_ieee_underflow 1
    .amdhsa_exception_int_div_zero 1
    .amdhsa_user_sgpr_private_segment_buffer 1
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_user_sgpr_queue_ptr 1
    .amdhsa_user_sgpr_flat_scratch_init 1
    .amdhsa_user_sgpr_private_segment_size 1
.end_amdhsa_kernel
.set late, 61
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.printf: ["1:1:4:%d; // é\n"] ; an assembler's comment
// and another
amdhsa.kernels:
  - .symbol: first.kd
    .name: first
    .kernarg_segment_size: 0x10
    .kernarg_segment_align: '8'
    .group_segment_fixed_size: 70000
    .private_segment_fixed_size: 300
    .wavefront_size: 64
    .sgpr_count: 12
    .vgpr_count: 3
    .max_flat_workgroup_size: 256
    .args:
      - { .name: !str n, .size: 8, .offset: 0, .value_kind: global_buffer, .is_const: true, .type_name: 'float*' }
extra: { 7: -3, -200: 0x100000000, half: 0.5, flag: no, none: [], digits: !str 12 }
...
.end_amdgpu_metadata
