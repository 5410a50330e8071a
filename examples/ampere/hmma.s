// One tile on the tensor cores, by one warp: d = a * b, where a has 16 rows and b has 8 columns of `depth` halves each.
// The rows of a and the columns of b lie one after another, and d is 16 rows of 8 floats. `depth` is a multiple of 16.

.cpu sm_80
.hazards auto

.set DESCRIPTOR, 0x118

.kernel tile
    .workgroup_size 32
    .param a, ptr
    .param b, ptr
    .param d, ptr
    .param depth, u32
    .register R lane, row, column, left, first, size, upper[2], lower[2], right[2], of_a[4], of_b[2], sums[4]
    .register UR memory[2]
    .register P more

    // Four lanes share a row of each 8 x 8 block, and each holds two neighbours in it.
    S2R lane, SR_LANEID ;
    ULDC.64 memory, c[0x0][DESCRIPTOR] ;
    MOV left, c[0x0][depth] ;
    MOV size, 0x2 ;
    SHF.R.U32.HI row, RZ, 0x2, lane ;
    LOP3.LUT column, lane, 0x3, RZ, 0xc0, !PT ;
    IADD3 column, column, column, RZ ;
    IMAD first, row, left, column ;
    IMAD.WIDE.U32 upper, first, size, c[0x0][a] ;
    IMAD.WIDE.U32 right, first, size, c[0x0][b] ;
    IMAD.WIDE.U32 lower, left, 8 * 2, upper ;
    CS2R sums[0], SRZ ;
    CS2R sums[2], SRZ ;

step:
    LDG.E of_a[0], desc[memory][upper.64] ;
    LDG.E of_a[1], desc[memory][lower.64] ;
    LDG.E of_a[2], desc[memory][upper.64+16] ;
    LDG.E of_a[3], desc[memory][lower.64+16] ;
    LDG.E of_b[0], desc[memory][right.64] ;
    LDG.E of_b[1], desc[memory][right.64+16] ;
    IADD3 left, left, -16, RZ ;
.irp pointer, upper, lower, right
    IMAD.WIDE.U32 \pointer, size, 16, \pointer ;
.endr
    ISETP.GT.AND more, PT, left, RZ, PT ;
    HMMA.16816.F32 sums, of_a, of_b, sums ;
    @more BRA `(step) ;

    MOV size, 0x8 ;
    IMAD.WIDE.U32 upper, lane, size, c[0x0][d] ;
    STG.E.64 desc[memory][upper.64], sums[0] ;
    STG.E.64 desc[memory][upper.64+8*8*4], sums[2] ;
    EXIT ;
.endkernel
