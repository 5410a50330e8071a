// Two routines that compiled shaders call, in the manner of nouveau's built-in library. For NVIDIA Maxwell.
.cpu sm_50
.section #code

// $r0 = $r0 / $r1, roughly
divide:
    sched (st 0x2 wr 0x0) (st 0x6 wt 0x1) (st 0xf)
    mufu rcp $r1 $r1
    fmul $r0 $r0 $r1
    ret

// $r0 = 1 / $r0, roughly
reciprocal:
    sched (st 0x2 wr 0x0) (st 0xf wt 0x1) (st 0x0)
    mufu rcp $r0 $r0
    ret
    nop 0
