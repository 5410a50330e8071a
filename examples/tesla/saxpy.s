// y[i] = a * x[i] + y[i] for i < n, in envy syntax.
//
//     gpuas saxpy.s -o saxpy.cubin
.cpu g80

// The hardware fills these in at launch, and puts the thread's index in $r0l.
.equ #block_size 0x2
.equ #block_index 0xc

.kernel saxpy
.param x, ptr
.param y, ptr
.param a, f32
.param n, u32
    mov b16 $r0h u16 s[#block_index]
    cvt u32 $r1 u16 $r0l
    add $r0 (mul u16 u16 s[#block_size] $r0h) $r1
    set $c0 # le u32 b32 s[#n] $r0
    (lg $c0) ret

    shl b32 $r0 $r0 2
    add b32 $r1 b32 s[#x] $r0
    add b32 $r0 b32 s[#y] $r0
    ld b32 $r1 g14[$r1]
    ld b32 $r2 g14[$r0]
    add f32 $r2 (mul b32 s[#a] $r1) $r2
    exit st b32 g14[$r0] $r2
.endkernel
