// The dot product of two arrays of floats, for one warp, with no control codes: gpuas works them out.
// `gpuas --listing - auto-dot.s -o auto-dot.o` shows what it chose.

.cpu sm_50
.syntax sass
.hazards auto

// The parameters, where CUDA puts them.
.set LEFT, 0x140
.set RIGHT, 0x148
.set RESULT, 0x150
.set COUNT, 0x158

.alias index, R0
.alias sum, R1
.alias left, R2
.alias left_high, R3
.alias right, R4
.alias right_high, R5
.alias value, R6
.alias other, R7

dot:
    S2R index, SR_TID.X ;
    MOV sum, RZ ;
    PBK gather ;
next:
    ISETP.GE.U32.AND P0, PT, index, c[0x0][COUNT], PT ;
    @P0 BRK ;
    LEA left.CC, index, c[0x0][LEFT], 2 ;
    LEA.HI.X left_high, index, c[0x0][LEFT + 4], RZ, 2 ;
    LEA right.CC, index, c[0x0][RIGHT], 2 ;
    LEA.HI.X right_high, index, c[0x0][RIGHT + 4], RZ, 2 ;
    LDG.E value, [left] ;
    LDG.E other, [right] ;
    IADD index, index, 32 ;
    FFMA sum, value, other, sum ;
    BRA next ;

gather:
.irp distance, 16, 8, 4, 2, 1
    SHFL.BFLY PT, other, sum, \distance, 0x1f ;
    FADD sum, sum, other ;
.endr
    MOV left, c[0x0][RESULT] ;
    MOV left_high, c[0x0][RESULT + 4] ;
    STG.E [left], sum ;
    EXIT ;
