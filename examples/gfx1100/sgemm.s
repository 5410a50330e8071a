// c = alpha * transpose(a) * b, where a is k x n, b is k x n and c is n x n, all row by row and under 4 GiB. n is a
// multiple of 64, and k one of 8. Two waves of 32 make a tile of 64 x 64, and each lane 8 x 8 of that.
//
//     gpuas sgemm.s -o sgemm.o --report
//
// The next 8 rows of a and b go to one half of LDS while the other half is read, and the next row comes from there into
// one set of registers while the other set is multiplied. gpuas inserts the waits and the delays.
.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
.hazards auto

TILE = 64
DEPTH = 8                       // rows that one turn of the loop uses
ROW = 4 * TILE                  // bytes
HALF = 2 * DEPTH * ROW          // the rows of a, then those of b

// Eight lanes share a row.
.macro fetch
  .rept 2, i
    global_load_b128 staged_a[4*\i:4*\i+3], to_a, pointers[2:3] offset:\i*ROW/2
    global_load_b128 staged_b[4*\i:4*\i+3], to_b, base_b offset:\i*ROW/2
  .endr
.endm

// One barrier is enough: a wave that passes it has finished with the half that the next turn overwrites.
.macro publish
  .rept 2, i
    ds_store_b128 to_tile, staged_a[4*\i:4*\i+3] offset:\i*ROW/2
    ds_store_b128 to_tile, staged_b[4*\i:4*\i+3] offset:\i*ROW/2 + DEPTH*ROW
  .endr
    v_xor_b32 to_tile, HALF, to_tile
    s_barrier
.endm

// A lane has two groups of four columns, half a tile apart, and likewise rows.
.macro read_row row
  .rept 2, i
    ds_load_b128 of_a\(\row % 2)[4*\i:4*\i+3], from_a offset:\row*ROW + \i*ROW/2
    ds_load_b128 of_b\(\row % 2)[4*\i:4*\i+3], from_b offset:\row*ROW + \i*ROW/2 + DEPTH*ROW
  .endr
.endm

// The two operations of a dual instruction must take each source from another bank, and one result must be even and the
// other odd. So a sum is paired with its neighbour on the diagonal, whose row and column both differ in the lowest bit.
.macro diagonal set, y, x
    v_dual_fmac_f32 sum[8*\y + \x], of_a\set[\y], of_b\set[\x] :: v_dual_fmac_f32 sum[8*(\y + 1) + (\x ^ 1)], of_a\set[\y + 1], of_b\set[\x ^ 1]
.endm

.macro multiply set
  .rept 32, i
    diagonal \set, \(\i / 8 * 2), \(\i % 8)
  .endr
.endm

.kernel sgemm, local_labels
    .param c, ptr
    .param a, ptr
    .param b, ptr
    .param n, u32
    .param k, u32
    .param alpha, f32
    .workgroup_size 64
    .shared tiles, 2 * HALF, 2 * HALF
    .override system_sgpr_workgroup_id_y, 1
    .amdgpu_input parameters, parameters
    .amdgpu_input group_x, workgroup_x
    .amdgpu_input group_y, workgroup_y
    .amdgpu_input lane, workitem_x
    .register v sum[64], of_a0[8], of_b0[8], of_a1[8], of_b1[8], staged_a[8], staged_b[8]
    .register v row, to_a, to_b, to_c, to_tile, from_a, from_b
    .register s pointers[4], base_b[2], pitch, stride, left, scale, corner_x, corner_y

    s_load_b128 pointers, parameters, c
    s_load_b64 base_b, parameters, b
    s_load_b32 pitch, parameters, n
    s_load_b32 left, parameters, k
    s_load_b32 scale, parameters, alpha
    s_mul_i32 corner_x, group_x, ROW
    s_mul_i32 corner_y, group_y, ROW
    v_lshrrev_b32 row, 3, lane
    v_and_b32 from_b, 7, lane
    v_lshlrev_b32 from_a, 4, row
    v_lshlrev_b32 from_b, 4, from_b
    v_lshl_add_u32 to_tile, row, 8, from_b
    s_lshl_b32 pitch, pitch, 2
    v_mad_u32_u24 to_a, row, pitch, from_b
    v_add_nc_u32 to_b, corner_x, to_a
    v_add_nc_u32 to_a, corner_y, to_a
    fetch
    v_lshl_add_u32 row, group_y, 4, row         // in groups of four
    v_lshlrev_b32 row, 2, row
    v_mad_u32_u24 to_c, row, pitch, from_b
    v_add_nc_u32 to_c, corner_x, to_c
  .rept 32, i
    v_dual_mov_b32 sum[2*\i], 0 :: v_dual_mov_b32 sum[2*\i + 1], 0
  .endr
    publish
    read_row 0

turn:
    s_sub_u32 left, left, DEPTH
    s_mul_i32 stride, pitch, DEPTH
    s_cmp_lg_u32 left, 0
    s_cselect_b32 stride, stride, 0             // the last turn fetches its own rows again
    v_add_nc_u32 to_a, stride, to_a
    v_add_nc_u32 to_b, stride, to_b
    fetch
  .rept DEPTH, j
    .if \j == DEPTH - 1
      publish
      v_xor_b32 from_a, HALF, from_a
      v_xor_b32 from_b, HALF, from_b
    .endif
    read_row \((\j + 1) % DEPTH)
    multiply \(\j % 2)
  .endr
    s_cbranch_scc1 turn

    s_mul_i32 stride, pitch, 28                 // from row 4 to row 32
  .rept 8, y
    .rept 4, i, 4 * \y
      v_dual_mul_f32 sum[2*\i], scale, sum[2*\i] :: v_dual_mul_f32 sum[2*\i + 1], scale, sum[2*\i + 1]
    .endr
    .if \y == 4
      v_add_nc_u32 to_c, stride, to_c
    .endif
    global_store_b128 to_c, sum[8*\y:8*\y+3], pointers[0:1]
    global_store_b128 to_c, sum[8*\y+4:8*\y+7], pointers[0:1] offset:ROW/2
    v_add_nc_u32 to_c, pitch, to_c
  .endr
    s_endpgm
.endkernel
