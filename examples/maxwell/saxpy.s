// y[i] = a * x[i] + y[i] for i < n, in SASS.
//
//     gpuas saxpy.s -o saxpy.cubin
//
// A prefix is wait mask : read barrier : write barrier : yield : stall count.
.cpu sm_50
.syntax sass

// The driver puts this in constant bank 0, before the parameters.
.equ block_size, 0x8

.kernel saxpy
.param n, u32
.param a, f32
.param x, ptr
.param y, ptr
    --:-:1:-:1  S2R R0, SR_CTAID.X ;
    --:-:2:-:2  S2R R2, SR_TID.X ;

    // i = block * block_size + thread, from products of 16-bit halves.
    01:-:-:-:1  XMAD.MRG R3, R0, c[0x0][block_size].H1, RZ ;
    02:-:-:-:6  XMAD R2, R0, c[0x0][block_size], R2 ;
    --:-:-:-:6  XMAD.PSL.CBCC R0, R0.H1, R3.H1, R2 ;
    --:-:-:Y:d  ISETP.GE.U32.AND P0, PT, R0, c[0x0][n], PT ;
    --:-:-:Y:d  @P0 EXIT ;

    --:-:-:-:1  SHL R2, R0, 0x2 ;
    --:-:-:-:5  SHR.U32 R0, R0, 0x1e ;
    --:-:-:-:6  IADD R4.CC, R2, c[0x0][x] ;
    --:-:-:-:6  IADD.X R5, R0, c[0x0][x+4] ;
    --:-:-:-:6  IADD R2.CC, R2, c[0x0][y] ;
    --:-:-:-:6  IADD.X R3, R0, c[0x0][y+4] ;
    --:-:1:-:1  LDG.E R4, [R4] ;
    --:-:2:-:2  LDG.E R6, [R2] ;
    03:-:-:-:6  FFMA R0, R4, c[0x0][a], R6 ;
    --:-:-:-:1  STG.E [R2], R0 ;
    --:-:-:Y:f  EXIT ;
.endkernel
