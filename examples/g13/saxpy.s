// ys[i] = a * xs[i] + ys[i], for i below n.
//
//   gpuemu examples/g13/saxpy.s --uniform a=2 --uniform n=4 --buffer xs=f32:1,2,3,4 --buffer ys=f32:10,20,30,40 --print ys

.cpu g13

.kernel saxpy
.param xs, ptr
.param ys, ptr
.param a, f32
.param n, u32
.alias i, r1
    get_sr i, sr80 (thread_position_in_grid.x)
    mov_imm r0l, 0                          // the mask stack starts empty
    if_icmp r0l, ult, i, n, 1
        device_load 0, i32, x, r2, xs, i, unsigned
        device_load 0, i32, x, r3, ys, i, unsigned
        wait 0
        fmadd32 r3, a, r2.discard, r3
        device_store 0, i32, x, r3, ys, i, unsigned, 0
    pop_exec r0l, 1
.endkernel
