// A pixel shader for Mesa's loader: the interpolated colour in attribute 0, dimmed, with full alpha.
.amdgcn_target "amdgcn-mesa-mesa3d--gfx601"

.macro interpolate result, channel
    v_interp_p1_f32 \result, i, attr0.\channel
    v_interp_p2_f32 \result, j, attr0.\channel
    v_mul_f32 \result, 0.75, \result
.endm

.kernel pixel
    .amdgpu_stage ps
    .override user_sgpr_count, 4    // as many as the driver passes; the primitive's mask follows them
    .alias primitive, s4
    .alias i, v0                    // the barycentric coordinates of the pixel's centre
    .alias j, v1
    .alias red, v2
    .alias green, v3
    .alias blue, v4

    s_mov_b32 m0, primitive
    interpolate red, x
    interpolate green, y
    interpolate blue, z
    v_cvt_pkrtz_f16_f32 v0, red, green
    v_cvt_pkrtz_f16_f32 v1, blue, 1.0
    exp mrt0 v0, v0, v1, v1 done compr vm
    s_endpgm
.endkernel
