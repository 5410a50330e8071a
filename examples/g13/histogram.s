// Adds to bins[b] how often the byte b occurs among the first n. Each threadgroup counts in its own
// memory, and then adds its counts to the bins.
//
//   gpuemu examples/g13/histogram.s --uniform n=5 --buffer bytes=u8:1,3,3,0,3 --buffer 'bins=u32:0*256' --print bins

.cpu g13

BINS = 256

.kernel histogram
.param bytes, ptr
.param bins, ptr
.param n, u32
.workgroup_size BINS
.shared counts, 4 * BINS
.alias i, r1
.alias count, r2
.alias bin, r3
.alias bin_half, r3l
.alias byte, r0h
    get_sr i, sr80 (thread_position_in_grid.x)
    get_sr bin, sr51 (thread_index_in_threadgroup)
    mov_imm r0l, 0
    mov count, 0
    threadgroup_store i32, x, count, counts, bin_half
    threadgroup_barrier

    if_icmp r0l, ult, i, n, 1
        device_load 0, i8, x, byte, bytes, i, unsigned
        mov count, 1
        wait 0
        threadgroup_atomic add, None, counts, byte, count, 0, 2, 128, 0
    pop_exec r0l, 1
    threadgroup_barrier

    threadgroup_load i32, x, count, counts, bin_half
    if_icmp r0l, nueq, count, 0, 1
        atomic add, 0, None, bins, bin, unsigned, count, 1, 0, 1, 4, 2
    pop_exec r0l, 1
.endkernel
