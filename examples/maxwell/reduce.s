// Adds in[i] for i < n to *total. Each block of 256 threads sums its share in shared memory.
//
//     gpuas reduce.s -o reduce.cubin
.cpu sm_50
.syntax sass

.equ THREADS, 256

.kernel reduce
.param in, ptr
.param total, ptr
.param n, u32
.workgroup_size THREADS
.shared partial, 4 * THREADS
.alias sum, R0
.alias other, R1
.alias thread, R4
.alias index, R5
.alias slot, R6
.alias stride, R7
    --:-:1:-:1  S2R index, SR_CTAID.X ;
    --:-:2:-:1  S2R thread, SR_TID.X ;
    --:-:-:-:1  MOV sum, RZ ;
    --:-:-:-:1  MOV32I stride, THREADS / 2 ;
    03:-:-:-:1  ISCADD index, index, thread, 0x8 ;
    --:-:-:-:5  SHL slot, thread, 0x2 ;
    --:-:-:-:2  ISETP.LT.U32.AND P0, PT, index, c[0x0][n], PT ;
    --:-:-:-:2  SHR.U32 R3, index, 0x1e ;
    --:-:-:-:6  ISCADD R2.CC, index, c[0x0][in], 0x2 ;
    --:-:-:-:6  IADD.X R3, R3, c[0x0][in+4] ;
    --:-:1:-:2  @P0 LDG.E sum, [R2] ;
    01:2:-:-:2  STS [slot+partial], sum ;

    // The threads below `stride` each add one value from above it.
halve:
    02:-:-:Y:f  BAR.SYNC 0x0 ;
    --:-:-:Y:f  MEMBAR.CTA ;
    --:-:-:-:2  ISETP.LT.U32.AND P0, PT, thread, stride, PT ;
    --:-:-:-:6  ISCADD index, stride, slot, 0x2 ;
    --:-:-:-:6  SHR.U32 stride, stride, 0x1 ;
    --:-:1:-:2  @P0 LDS other, [index+partial] ;
    --:-:-:-:2  ISETP.NE.AND P1, PT, stride, RZ, PT ;
    01:-:-:-:6  @P0 IADD sum, sum, other ;
    --:2:-:-:5  @P0 STS [slot+partial], sum ;
    --:-:-:Y:d  @P1 BRA halve ;

    --:-:-:Y:d  ISETP.NE.AND P0, PT, thread, RZ, PT ;
    --:-:-:Y:d  @P0 EXIT ;
    --:-:-:-:1  MOV R2, c[0x0][total] ;
    --:-:-:-:6  MOV R3, c[0x0][total+4] ;
    --:-:-:-:1  RED.E.ADD [R2], sum ;
    --:-:-:Y:f  EXIT ;
.endkernel
