// Calls, recursion, tables, pointers in data, LDS and scratch: most of what a compiler asks of an assembler.
__constant float weights[8] = {0.5f, 0.25f, 0.125f, 3.0f, -1.0f, 7.5f, 0.3f, 9.0f};
__constant char *__constant names[2] = {"even", "odd"};
__attribute__((weak)) __global int counter = 5;

__attribute__((visibility("default"))) extern float outside(float x);

static __attribute__((noinline)) int collatz(int n) { return n <= 1 ? 0 : 1 + collatz(n & 1 ? 3 * n + 1 : n / 2) * n; }

__kernel void mix(__global float *out, __global const int *in, int n) {
    __local float tile[64];
    float spill[40];
    uint i = __builtin_amdgcn_workitem_id_x();
    for (int k = 0; k < 40; k++) spill[k] = in[k] * weights[k & 7];
    tile[i] = spill[in[i] % 40] + names[n & 1][i & 3];
    __builtin_amdgcn_s_barrier();
    out[i] = outside(tile[63 - i]) + collatz(n) + counter;
}

__kernel void scale(__global double *y, double n) { y[__builtin_amdgcn_workitem_id_x()] /= n; }
