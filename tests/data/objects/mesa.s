// Code headers with each field set, under both of its names.
.globl first
.amdgpu_hsa_kernel first
.p2align 8
first:
.amd_kernel_code_t
    amd_code_version_major = 1929286904
    amd_code_version_minor = 3858573808
    amd_machine_kind = 48872
    amd_machine_version_major = 21472
    amd_machine_version_minor = 59608
    amd_machine_version_stepping = 32208
    kernel_code_entry_byte_offset = 722174612169
    kernel_code_prefetch_byte_size = 668269324225
    granulated_workitem_vgpr_count = 57
    granulated_wavefront_sgpr_count = 1
    priority = 1
    float_mode = 161
    priv = 1
    enable_dx10_clamp = 0
    debug_mode = 1
    enable_ieee_mode = 0
    enable_wgp_mode = 0
    enable_mem_ordered = 0
    enable_fwd_progress = 0
    enable_sgpr_private_segment_wave_byte_offset = 0
    user_sgpr_count = 27
    enable_trap_handler = 0
    enable_sgpr_workgroup_id_x = 1
    enable_sgpr_workgroup_id_y = 0
    enable_sgpr_workgroup_id_z = 1
    enable_sgpr_workgroup_info = 0
    enable_vgpr_workitem_id = 0
    enable_exception_msb = 0
    granulated_lds_size = 28
    enable_exception = 20
    enable_sgpr_private_segment_buffer = 1
    enable_sgpr_dispatch_ptr = 0
    enable_sgpr_queue_ptr = 1
    enable_sgpr_kernarg_segment_ptr = 0
    enable_sgpr_dispatch_id = 1
    enable_sgpr_flat_scratch_init = 0
    enable_sgpr_private_segment_size = 1
    enable_sgpr_grid_workgroup_count_x = 0
    enable_sgpr_grid_workgroup_count_y = 1
    enable_sgpr_grid_workgroup_count_z = 0
    enable_wavefront_size32 = 0
    enable_ordered_append_gds = 0
    private_element_size = 3
    is_ptr64 = 0
    is_dynamic_callstack = 1
    is_debug_enabled = 0
    is_xnack_enabled = 1
    workitem_private_segment_byte_size = 2411458183
    workgroup_group_segment_byte_size = 45777792
    gds_segment_byte_size = 1975064696
    kernarg_segment_byte_size = 549365198192
    workgroup_fbarrier_count = 1538671208
    wavefront_sgpr_count = 55136
    workitem_vgpr_count = 27736
    reserved_vgpr_first = 337
    reserved_vgpr_count = 38473
    reserved_sgpr_first = 11073
    reserved_sgpr_count = 49209
    debug_wavefront_private_segment_offset_sgpr = 21809
    debug_private_segment_buffer_sgpr = 59945
    kernarg_segment_alignment = 34
    group_segment_alignment = 26
    private_segment_alignment = 18
    wavefront_size = 6
    call_convention = 849597186
    runtime_loader_kernel_symbol = 840297506810
.end_amd_kernel_code_t
    v_mov_b32 v9, s17
    s_endpgm
.long .kernel.vgpr_count, .kernel.sgpr_count, .option.machine_version_stepping
.p2align 8
.amdgpu_hsa_kernel second
second:
.amd_kernel_code_t
    kernel_code_version_major = 3858573808
    kernel_code_version_minor = 1492893416
    machine_kind = 21472
    machine_version_major = 59608
    machine_version_minor = 32208
    machine_version_stepping = 4809
    compute_pgm_rsrc1_vgprs = 49
    compute_pgm_rsrc1_sgprs = 9
    compute_pgm_rsrc1_priority = 1
    compute_pgm_rsrc1_float_mode = 154
    compute_pgm_rsrc1_priv = 0
    compute_pgm_rsrc1_dx10_clamp = 1
    compute_pgm_rsrc1_debug_mode = 0
    compute_pgm_rsrc1_ieee_mode = 1
    compute_pgm_rsrc1_wgp_mode = 0
    compute_pgm_rsrc1_mem_ordered = 0
    compute_pgm_rsrc1_fwd_progress = 0
    compute_pgm_rsrc2_scratch_en = 1
    compute_pgm_rsrc2_user_sgpr = 19
    compute_pgm_rsrc2_trap_handler = 1
    compute_pgm_rsrc2_tgid_x_en = 0
    compute_pgm_rsrc2_tgid_y_en = 1
    compute_pgm_rsrc2_tgid_z_en = 0
    compute_pgm_rsrc2_tg_size_en = 1
    compute_pgm_rsrc2_tidig_comp_cnt = 0
    compute_pgm_rsrc2_excp_en_msb = 0
    compute_pgm_rsrc2_lds_size = 276
    compute_pgm_rsrc2_excp_en = 13
.end_amd_kernel_code_t
    s_endpgm
.long .kernel.vgpr_count
.amd_kernel_code_t
    wavefront_sgpr_count = late + 1
    is_ptr64 = 1
    enable_sgpr_dispatch_ptr = 1
    enable_sgpr_kernarg_segment_ptr = 1
    call_convention = -2
.end_amd_kernel_code_t
.set late, 30
.section .AMDGPU.config
.long 0xb848, 0xac0041
.amd_amdgpu_isa "amdgcn-mesa-mesa3d--gfx601"
