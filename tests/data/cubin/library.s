// Defines what caller.ptx uses: scale(x) = x * gain[1], which also counts its calls.
.cpu sm_50
.syntax sass

.data
.globl hits
hits: .long 5

.rodata
.globl gain
gain: .float 1.0, 2.0, 4.0, 8.0

.func scale
    --:-:-:-:1  MOV32I R6, 32@lo(hits) ;
    --:-:-:-:1  MOV32I R7, 32@hi(hits) ;
    --:-:-:-:6  MOV32I R20, 0x1 ;
    --:1:-:-:2  RED.E.ADD [R6], R20 ;
    01:-:-:-:6  FMUL R4, R4, c[0x3][gain+4] ;
    --:-:-:Y:f  RET ;
.endfunc
