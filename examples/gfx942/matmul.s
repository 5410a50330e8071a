// C = A × B, for halves in and floats out. Workgroup (x, y) is one wave, and makes the 16×16 tile at column 16x, row 16y.
// A and C are stored by rows and B by columns. All sizes are multiples of 16, and each matrix is below 4 GiB.
// gpuas inserts the waits: `gpuas --listing - matmul.s -o matmul.o` shows them.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942:xnack-"
.hazards auto

TILE = 16

.kernel matmul
    .param left, ptr
    .param right, ptr
    .param product, ptr
    .param columns, u32         // of B and C
    .param depth, u32           // the columns of A and the rows of B; not 0
    .workgroup_size 64
    .override system_sgpr_workgroup_id_y, 1
    .amdgpu_preload             // the parameters arrive after their address, and the workgroup after them
    .alias left_base, s[2:3]
    .alias right_base, s[4:5]
    .alias product_base, s[6:7]
    .alias width, s8
    .alias remaining, s9
    .alias tile_x, s10
    .alias tile_y, s11
    .alias lane, v0
    .alias place, v1            // the lane's row of A, and its column of B and C
    .alias quarter, v2          // it holds four values of each from here on, across `place`
    .alias column, v3
    .alias left_at, v4
    .alias right_at, v5
    .alias left_halves, v[6:7]
    .alias right_halves, v[8:9]
    .alias product_at, v10
    .alias sums, a[0:3]

    v_and_b32 place, TILE - 1, lane
    v_lshrrev_b32 quarter, 4, lane
    v_lshlrev_b32 quarter, 2, quarter
    v_lshl_add_u32 left_at, tile_y, 4, place
    v_mul_lo_u32 left_at, left_at, remaining
    v_add_lshl_u32 left_at, left_at, quarter, 1
    v_lshl_add_u32 column, tile_x, 4, place
    v_mul_lo_u32 right_at, column, remaining
    v_add_lshl_u32 right_at, right_at, quarter, 1
.irp row, 0, 1, 2, 3
    v_accvgpr_write_b32 a\row, 0
.endr

.Lnext:
    global_load_dwordx2 left_halves, left_at, left_base
    global_load_dwordx2 right_halves, right_at, right_base
    v_add_u32 left_at, 2 * TILE, left_at
    v_add_u32 right_at, 2 * TILE, right_at
    v_mfma_f32_16x16x16_f16 sums, left_halves, right_halves, sums
    s_sub_u32 remaining, remaining, TILE
    s_cmp_lg_u32 remaining, 0
    s_cbranch_scc1 .Lnext

    v_lshl_add_u32 product_at, tile_y, 4, quarter
    v_mul_lo_u32 product_at, product_at, width
    v_add_lshl_u32 product_at, product_at, column, 2
.irp row, 0, 1, 2, 3
    global_store_dword product_at, a\row, product_base
    v_lshl_add_u32 product_at, width, 2, product_at
.endr
    s_endpgm
.endkernel
