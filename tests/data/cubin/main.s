// Calls what callee.ptx defines.
.cpu sm_50
.syntax sass
.extern twice, total

.bss
last: .zero 4

.kernel main
.param value, f32
.shared stage, 64
    --:-:-:-:1  MOV R1, c[0x0][0x20] ;
    --:-:-:-:6  MOV R4, c[0x0][value] ;
    --:-:-:Y:f  JCAL twice ;
    --:-:-:-:1  MOV32I R2, 32@lo(total) ;
    --:-:-:-:1  MOV32I R3, 32@hi(total) ;
    --:-:-:-:1  MOV32I R6, 32@lo(last) ;
    --:-:-:-:6  MOV32I R7, 32@hi(last) ;
    --:-:-:-:1  STS [stage+8], R4 ;
    --:-:-:-:1  STG.E [R2], R4 ;
    --:-:-:-:1  STG.E [R6], R4 ;
    --:-:-:Y:f  EXIT ;
.endkernel
