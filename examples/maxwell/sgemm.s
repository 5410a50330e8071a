// c = alpha * transpose(a) * b, where a is k x n, b is k x n and c is n x n, all row by row and under 4 GiB. n is a
// multiple of 64 and k one of 8, both below 65,536. A block of 64 threads makes a tile of 64 x 64, each thread 8 x 8.
//
//     gpuas sgemm.s -o sgemm.cubin --report
//
// Two things are double-buffered: the next 8 rows of a and b go to one half of shared memory while the other half is
// read, and the next row comes from there into one set of registers while the other set is multiplied.
.cpu sm_52
.syntax sass
.hazards auto

TILE = 64
DEPTH = 8                       // rows that one turn of the loop uses
ROW = 4 * TILE                  // bytes
HALF = 2 * DEPTH * ROW          // the rows of a, then those of b

// The first warp fetches from a and the second from b. Four threads share a row.
.macro fetch guard
  .rept 4, i
    \guard LDG.E.CI.128 staged[4*\i], [source + 64*\i] ;
  .endr
    IADD source[0].CC, source[0], stride ;
    IADD.X source[1], source[1], RZ ;
.endm

.macro publish guard
  .rept 4, i
    \guard STS.128 [to_tile + 64*\i], staged[4*\i] ;
  .endr
    BAR.SYNC 0 ;
    LOP.XOR to_tile, to_tile, HALF ;
.endm

// A thread has two groups of four columns, half a tile apart, and likewise rows.
.macro read_row row
  .rept 2, i
    LDS.U.128 of_a\(\row % 2)[4*\i], [from_a + \row*ROW + \i*ROW/2] ;
    LDS.U.128 of_b\(\row % 2)[4*\i], [from_b + \row*ROW + \i*ROW/2] ;
  .endr
.endm

// In a zigzag, so that each FFMA finds a factor in the reuse cache. The first takes its two from different banks.
.macro multiply set
  .rept 8, y
    .rept 8, step
      x = (\step ^ (7 * (\y % 2))) ^ 1
      FFMA sum[8*\y + x], of_a\set[\y], of_b\set[x], sum[8*\y + x] ;
    .endr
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
    .register R sum[64], of_a0[8], of_b0[8], of_a1[8], of_b1[8], staged[16], result[4], source[2], target[2]
    .register R thread, block_x, block_y, row, column, index, stride, leap, end, to_tile, from_a, from_b
    .register P is_b, more

    S2R thread, SR_TID.X ;
    S2R block_x, SR_CTAID.X ;
    S2R block_y, SR_CTAID.Y ;
  .schedule
    ISETP.GE.AND is_b, PT, thread, 32, PT ;
    SHR.U32 row, thread, 2 ;
    LOP.AND column, thread, 3 ;
    SHL to_tile, row, 8 ;
    ISCADD to_tile, column, to_tile, 4 ;
    SEL index, block_x, block_y, is_b ;
    ISCADD column, index, column, 4 ;           // in groups of four floats
    LOP.AND row, row, DEPTH - 1 ;
    MOV stride, c[0x0][n] ;
    SHR.U32 index, stride, 2 ;
    XMAD index, row, index, column ;
    SHL stride, stride, 5 ;                     // the bytes of 8 rows
    MOV source[0], c[0x0][a] ;
    MOV source[1], c[0x0][a+4] ;
    @is_b MOV source[0], c[0x0][b] ;
    @is_b MOV source[1], c[0x0][b+4] ;
    ISCADD source[0].CC, index, source[0], 4 ;
    IADD.X source[1], source[1], RZ ;
    MOV index, c[0x0][k] ;
    XMAD index, index, c[0x0][n], RZ ;
    ISCADD end, index, source[0], 2 ;
    fetch
    SHR.U32 from_a, thread, 3 ;
    SHL from_a, from_a, 4 ;
    LOP.AND from_b, thread, 7 ;
    ISCADD from_b, from_b, DEPTH * ROW, 4 ;
  .rept 64, i
    MOV sum[\i], RZ ;
  .endr
    publish
    read_row 0
  .endschedule

turn:
  .schedule
    ISETP.NE.AND more, PT, source[0], end, PT ;
    fetch @more
  .rept DEPTH, j
    .if \j == DEPTH - 1
      publish @more
      LOP.XOR from_a, from_a, HALF ;
      LOP.XOR from_b, from_b, HALF ;
    .endif
    read_row \((\j + 1) % DEPTH)
    multiply \(\j % 2)
  .endr
    @more BRA turn ;
  .endschedule

  .schedule
    SHR.U32 row, thread, 3 ;
    ISCADD row, block_y, row, 4 ;               // in groups of four, as is the column
    LOP.AND column, thread, 7 ;
    ISCADD column, block_x, column, 4 ;
    XMAD index, row, c[0x0][n], column ;
    LEA target[0].CC, index, c[0x0][c], 4 ;
    LEA.HI.X target[1], index, c[0x0][c+4], RZ, 4 ;
    SHR.U32 stride, stride, 3 ;                 // one row
    XMAD leap, stride, 29, RZ ;                // from row 3 to row 32
    XMAD.PSL leap, stride.H1, 29, leap ;
  .rept 8, y
    .rept 2, i
      .rept 4, x
        FMUL result[\x], sum[8*\y + 4*\i + \x], c[0x0][alpha] ;
      .endr
      STG.E.128 [target + \i*ROW/2], result ;
    .endr
    .if \y == 3
      IADD target[0].CC, target[0], leap ;
    .else
      IADD target[0].CC, target[0], stride ;
    .endif
    IADD.X target[1], target[1], RZ ;
  .endr
  .endschedule
    EXIT ;
.endkernel
