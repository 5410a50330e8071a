// y[i] = a * x[i] + y[i] for each i below n, with the control codes written out.
//
//     gpuas saxpy.s -o saxpy.cubin
//     gpuemu saxpy.cubin --grid 128 --threadgroup 64 --arg 100 --arg 2 --arg f32:0..128 --arg f32:5*128
//
// A control code is wait mask : read barrier : write barrier : yield : stall count.

.cpu sm_90

// Where the driver puts the size of a block, and the descriptor of ordinary global memory.
.set BLOCK_WIDTH, 0x0
.set DESCRIPTOR, 0x208

.kernel saxpy
    .param n, u32
    .param a, f32
    .param x, ptr
    .param y, ptr

    --:-:1:-:1  S2R R0, SR_TID.X ;
    --:-:1:-:1  S2R R1, SR_CTAID.X ;
    --:-:2:-:1  LDC.64 R2, c[0x0][x] ;
    --:-:3:-:1  LDC.64 R4, c[0x0][y] ;
    --:-:-:-:1  ULDC UR6, c[0x0][BLOCK_WIDTH] ;
    --:-:-:-:1  ULDC.64 UR8, c[0x0][n] ;               // and `a`, which follows it
    --:-:-:-:2  ULDC.64 UR4, c[0x0][DESCRIPTOR] ;
    01:-:-:Y:5  IMAD R0, R1, UR6, R0 ;
    --:-:-:Y:d  ISETP.GE.U32.AND P0, PT, R0, UR8, PT ;
    06:-:-:-:5  @P0 EXIT ;
    --:-:-:-:2  IMAD.WIDE.U32 R2, R0, 0x4, R2 ;
    --:-:-:Y:6  IMAD.WIDE.U32 R4, R0, 0x4, R4 ;
    --:-:1:-:1  LDG.E R6, desc[UR4][R2.64] ;
    --:-:1:-:2  LDG.E R7, desc[UR4][R4.64] ;
    01:-:-:Y:5  FFMA R7, R6, UR9, R7 ;
    --:-:-:-:1  STG.E desc[UR4][R4.64], R7 ;
    --:-:-:-:5  EXIT ;
.endkernel
