// Adds the first n words of `values` to `total`. Each warp sums its own by shuffles, and one of its threads adds that.
// gpuas chooses the registers and the control codes; `gpuas --listing - reduce.s -o reduce.cubin` shows them.

.cpu sm_90
.hazards auto

.set BLOCK_WIDTH, 0x0
.set DESCRIPTOR, 0x208

.kernel reduce
    .param values, ptr
    .param total, ptr
    .param n, u32
    .register R index, block, lane, sum, other, address[2]
    .register UR width, count, memory[2]
    .register P wanted

    S2R index, SR_TID.X ;
    S2R block, SR_CTAID.X ;
    S2R lane, SR_LANEID ;
    LDC.64 address, c[0x0][values] ;
    ULDC width, c[0x0][BLOCK_WIDTH] ;
    ULDC count, c[0x0][n] ;
    ULDC.64 memory, c[0x0][DESCRIPTOR] ;
    IMAD index, block, width, index ;
    MOV sum, RZ ;
    ISETP.LT.U32.AND wanted, PT, index, count, PT ;
    IMAD.WIDE.U32 address, index, 0x4, address ;
    @wanted LDG.E sum, desc[memory][address.64] ;

    // No branch has parted the warp, so all its threads are here.
.irp distance, 16, 8, 4, 2, 1
    SHFL.BFLY PT, other, sum, \distance, 0x1f ;
    IADD3 sum, sum, other, RZ ;
.endr

    ISETP.EQ.AND wanted, PT, lane, RZ, PT ;
    LDC.64 address, c[0x0][total] ;
    @wanted ATOMG.E.ADD.STRONG.GPU PT, RZ, desc[memory][address.64], sum ;
    EXIT ;
.endkernel
