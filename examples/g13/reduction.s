// sums[g] = the sum of the 256 values that threadgroup g covers. Each of its eight SIMD groups adds up
// its own 32, and the first then adds up those eight.
//
//   gpuemu examples/g13/reduction.s --grid 512 --uniform n=300 --buffer values=u32:0..300 --buffer sums=u32:0,0 --print sums

.cpu g13

SIMD_GROUPS = 8

.kernel reduction
.param values, ptr
.param sums, ptr
.param n, u32
.workgroup_size 32 * SIMD_GROUPS
.shared partial, 4 * SIMD_GROUPS
.alias i, r1
.alias total, r2
.alias thread, r3l
.alias simd_group, r3h
    get_sr i, sr80 (thread_position_in_grid.x)
    get_sr thread, sr51 (thread_index_in_threadgroup)
    get_sr simd_group, sr53 (simdgroup_index_in_threadgroup)
    mov_imm r0l, 0
    mov total, 0
    if_icmp r0l, ult, i, n, 1
        device_load 0, i32, x, total, values, i, unsigned
    pop_exec r0l, 1
    wait 0

    simd_iadd total, total
    threadgroup_store i32, x, total, partial, simd_group
    threadgroup_barrier

    if_icmp r0l, ult, thread, SIMD_GROUPS, 1
    jmp_exec_none done
        threadgroup_load i32, x, total, partial, thread
        simd_iadd total, total
        get_sr i, sr0 (threadgroup_position_in_grid.x)
        if_icmp r0l, ueq, thread, 0, 1
            device_store 0, i32, x, total, sums, i, unsigned, 0
        pop_exec r0l, 1
done:
    pop_exec r0l, 1
.endkernel
