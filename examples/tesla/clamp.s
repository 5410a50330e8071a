// Clamps data[tid] to the range from -1 to 2.5, in cudasm syntax. The address of the data is at s[0x10].
//
//     gpuas clamp.s --format cubin-text -o clamp.cubin
.cpu g80
.syntax cudasm

.entry clamp
{
.smem 20
.reg 2
    cvt.u32.u16 $r0, $r0.lo
    shl.u32 $r0, $r0, 2
    add.u32 $r0, s[0x10], $r0
    mov.u32 $r1, g[$r0]
    max.f32 $r1, $r1, c1[0x0]
    min.f32 $r1, $r1, c1[0x4]
    mov.end.u32 g[$r0], $r1

.constseg 1:0
{
    d.f32 -1.0f, 2.5f
}
}
